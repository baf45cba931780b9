[(method_declaration) (constructor_declaration) (operator_declaration) (local_function_statement) (lambda_expression)
 (block) (for_statement) (foreach_statement) (catch_clause) (using_statement)] @scope

(parameter name: (_) @parameter)
(implicit_parameter) @parameter
(catch_declaration name: (_) @parameter)
(variable_declarator name: (_) @variable)
(foreach_statement left: (_) @variable)
(declaration_expression name: (_) @variable)
(declaration_pattern name: (_) @variable)

(using_directive name: (_) @import.alias (qualified_name) @import.path)
