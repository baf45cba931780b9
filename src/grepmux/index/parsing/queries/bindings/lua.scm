[(function_declaration) (function_definition) (block) (for_statement)] @scope

((assignment_statement
  (variable_list . (identifier) @import.alias)
  (expression_list . (function_call name: (identifier) @_require arguments: (arguments (string) @import.module))))
  (#eq? @_require "require"))

(parameters) @parameter
(variable_declaration [(variable_list) @variable (assignment_statement (variable_list) @variable)])
(for_generic_clause (variable_list) @variable)
(for_numeric_clause name: (_) @variable)
