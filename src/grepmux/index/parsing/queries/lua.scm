(comment) @comment
(variable_declaration) @wrapper
(block) @body
[(function_definition) (for_statement) (while_statement) (repeat_statement)] @local

(function_declaration name: (method_index_expression) @path) @definition.method
(function_declaration name: (_) @path) @definition.function
((assignment_statement
  (variable_list . [(identifier) (dot_index_expression)] @path)
  (expression_list . (function_definition))) @definition.function
  (#set! skip "self _G"))
(assignment_statement
  (variable_list . (bracket_index_expression table: (_) @owner field: (string) @name))
  (expression_list . (function_definition))) @definition.function
(field name: [(identifier) (string)] @name value: (function_definition)) @definition.function
; local x = require("x") imports.
((assignment_statement
  (variable_list (identifier) @name)
  (expression_list (function_call name: (identifier) @_require))) @definition.none
  (#eq? @_require "require"))
(assignment_statement (variable_list [(identifier) (dot_index_expression)] @path)) @definition.variable
(field name: (identifier) @name value: (table_constructor)) @scope

((function_call name: (identifier) @_require arguments: (arguments (string (string_content) @reference.import)))
  (#eq? @_require "require"))
(function_call
  name: [(identifier) @reference.call
         (dot_index_expression field: (_) @reference.call)
         (method_index_expression method: (_) @reference.call)])
(dot_index_expression field: (_) @reference.attribute)
