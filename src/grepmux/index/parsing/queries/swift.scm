[(comment) (multiline_comment)] @comment
(modifiers (attribute) @decorator)
[(computed_property) (willset_didset_block)] @body @local
[(lambda_literal) (statements)] @local

(class_declaration declaration_kind: "extension" name: (_) @name) @scope
(class_declaration declaration_kind: ["class" "actor"] name: (_) @name) @definition.class
(class_declaration declaration_kind: "struct" name: (_) @name) @definition.struct
(class_declaration declaration_kind: "enum" name: (_) @name) @definition.enum
(enum_entry name: (_) @name) @definition.constant
(protocol_declaration name: (_) @name) @definition.interface
(typealias_declaration "typealias" . (type_identifier) @name) @definition.type
(associatedtype_declaration "associatedtype" . (type_identifier) @name) @definition.type
(function_declaration name: _ @name "(") @definition.function
(protocol_function_declaration name: _ @name "(") @definition.method
(init_declaration "init" @name) @definition.method
(deinit_declaration "deinit" @name) @definition.method
(subscript_declaration "subscript" @name) @definition.method
(macro_declaration (simple_identifier) @name) @definition.macro
(source_file
  (property_declaration (value_binding_pattern "let") (pattern (simple_identifier) @name)) @definition.constant)
(property_declaration (pattern [(simple_identifier) @name (pattern (simple_identifier) @name)])) @definition.variable
(protocol_property_declaration (pattern (simple_identifier) @name)) @definition.property

(call_expression
  . [(simple_identifier) @reference.call
     (navigation_expression (navigation_suffix (simple_identifier) @reference.call))
     (prefix_expression (simple_identifier) @reference.call)])
(constructor_expression (user_type (type_identifier) @reference.call))
(import_declaration (identifier (simple_identifier) @reference.import .))
(navigation_suffix (simple_identifier) @reference.attribute)
(type_identifier) @reference
