[(function_definition) (method_declaration) (anonymous_function) (arrow_function)] @scope

(simple_parameter name: (_) @parameter)
(variadic_parameter name: (_) @parameter)
(property_promotion_parameter name: (_) @parameter)
(catch_clause name: (_) @variable)
(assignment_expression left: [(variable_name) (list_literal)] @variable)
(foreach_statement "as" [(variable_name) (pair) (list_literal) (by_ref)] @variable)
(global_declaration) @outer

(namespace_use_clause . [(name) (qualified_name)] @import.path alias: (_)? @import.alias)
