; Shared by C and C++. Directives never reach the grammar: macros come from preprocessor.py.
(comment) @comment

((function_definition declarator: (_) @declarator) @definition.function (#set! top))
(struct_specifier name: (_) @declarator body: (_)) @definition.struct
(union_specifier name: (_) @declarator body: (_)) @definition.struct
((enum_specifier name: (_) @declarator body: (_)) @definition.enum (#not-match? @definition.enum "^enum\\s*:"))
(enumerator name: (_) @name) @definition.constant

(type_definition
  type: [(struct_specifier !name body: (_) @body) (union_specifier !name body: (_) @body)]
  declarator: (type_identifier) @name) @definition.struct
(type_definition type: (enum_specifier !name body: (_) @body) declarator: (type_identifier) @name) @definition.enum
(type_definition declarator: (_) @declarator) @definition.type
((field_declaration declarator: (_) @declarator) @definition.property (#set! every))
((declaration (storage_class_specifier) @_extern declarator: (_) @declarator) @declaration.variable
  (#eq? @_extern "extern"))
((declaration declarator: (_) @declarator) @definition.variable (#set! every))

(call_expression function: [(identifier) @reference.call (field_expression field: (field_identifier) @reference.call)])
(field_expression field: (field_identifier) @reference.attribute)
(type_identifier) @reference
