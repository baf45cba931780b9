[(function_definition) (compound_statement) (for_statement)] @scope

(parameter_declaration declarator: (_) @parameter)
(declaration declarator: (_) @variable)
