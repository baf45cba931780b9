[(method_declaration) (constructor_declaration) (lambda_expression) (block) (for_statement) (enhanced_for_statement)
 (catch_clause) (try_with_resources_statement)] @scope

(formal_parameter name: (_) @parameter)
(spread_parameter (variable_declarator name: (_) @parameter))
(catch_formal_parameter name: (_) @parameter)
(lambda_expression parameters: [(identifier) (inferred_parameters)] @parameter)
(local_variable_declaration (variable_declarator name: (_) @variable))
(enhanced_for_statement name: (_) @variable)
(resource name: (_) @variable)
(instanceof_expression name: (_) @variable)

(import_declaration (scoped_identifier) @import.path .)
