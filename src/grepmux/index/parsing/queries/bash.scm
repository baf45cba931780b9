(comment) @comment
(declaration_command . (variable_assignment) .) @wrapper
[(for_statement) (c_style_for_statement) (while_statement) (subshell) (command_substitution)] @local

(function_definition name: (_) @name) @definition.function
; LANG=C sort sets the variable for one command.
(command (variable_assignment name: (variable_name) @name) @definition.none)
(variable_assignment name: (variable_name) @name) @definition.variable
((command name: (command_name) @_alias argument: [(word) @name (concatenation . (word) @name)]) @definition.macro
  (#eq? @_alias "alias")
  (#match? @name "^[^=]+=$")
  (#set! strip "="))

((command name: (command_name) @_source . argument: (word) @reference.import) (#any-of? @_source "source" "."))
(command_name (word) @reference.call)
(simple_expansion (variable_name) @reference)
(expansion (variable_name) @reference)
