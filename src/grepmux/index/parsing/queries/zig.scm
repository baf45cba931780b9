(comment) @comment

((variable_declaration "const" . (identifier) @name (builtin_function (builtin_identifier) @_import)) @definition.none
  (#eq? @_import "@import"))
(variable_declaration
  "const" . (identifier) @name
  [(struct_declaration "{" @body) (union_declaration "{" @body) (opaque_declaration "{" @body)]) @definition.struct
(variable_declaration
  "const" . (identifier) @name [(enum_declaration "{" @body) (error_set_declaration "{" @body)]) @definition.enum
(function_declaration name: (_) @name) @definition.function
(test_declaration (string (string_content) @name) (block) @body) @definition.function
(test_declaration (block) @local)
(comptime_declaration (block) @local)
(enum_declaration (container_field name: (_) @name) @definition.constant)
(error_set_declaration (identifier) @name @definition.constant)
(container_field name: (_) @name) @definition.property
(variable_declaration "const" . (identifier) @name) @definition.constant
(variable_declaration "var" . (identifier) @name) @definition.variable

(call_expression function: [(identifier) @reference.call (field_expression member: (_) @reference.call)])
(field_expression member: (_) @reference.attribute)
(field_expression object: (identifier) @reference)
(_ type: (identifier) @reference)
(pointer_type (identifier) @reference)
(slice_type (identifier) @reference)
(nullable_type (identifier) @reference)
(error_union_type (identifier) @reference)
(struct_initializer . (identifier) @reference)
