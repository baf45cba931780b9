(function_definition) @scope

(declaration_command ["local" "declare"] [(variable_name) @variable (variable_assignment name: (_) @variable)])
(for_statement variable: (_) @variable)
