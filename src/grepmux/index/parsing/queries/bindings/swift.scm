[(function_declaration) (init_declaration) (subscript_declaration) (lambda_literal) (for_statement) (if_statement)
 (statements)] @scope

(parameter name: (simple_identifier) @parameter)
(lambda_parameter name: (simple_identifier) @parameter)
(property_declaration (pattern) @variable)
(for_statement item: (_) @variable)
(if_statement bound_identifier: (_) @variable)
(guard_statement bound_identifier: (_) @variable)
