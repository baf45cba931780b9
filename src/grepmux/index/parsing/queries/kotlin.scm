[(line_comment) (block_comment)] @comment
(annotation) @decorator
[(function_body) (class_body) (enum_class_body)] @body
(secondary_constructor (block) @body)
[(lambda_literal) (anonymous_function) (anonymous_initializer) (getter) (setter) (object_literal)] @local

(package_header (qualified_identifier) @name) @package
(class_declaration "interface" name: (_) @name) @definition.interface
(class_declaration (modifiers (class_modifier "enum")) name: (_) @name) @definition.enum
(class_declaration name: (_) @name) @definition.class
(object_declaration name: (_) @name) @definition.class
(companion_object name: (_) @name) @definition.class
(enum_entry (identifier) @name) @definition.constant
(type_alias type: (_) @name) @definition.type
(function_declaration [(user_type) (nullable_type)] @owner . name: (_) @name) @definition.method
(function_declaration name: (_) @name) @definition.function
(secondary_constructor "constructor" @name) @definition.method
(class_parameter ["val" "var"] . (identifier) @name) @definition.property
(property_declaration [(user_type) (nullable_type)] @owner . (variable_declaration . (identifier) @name))
  @definition.property
(property_declaration (modifiers (property_modifier)) (variable_declaration . (identifier) @name)) @definition.constant
(property_declaration (variable_declaration . (identifier) @name)) @definition.variable

(call_expression . [(identifier) @reference.call (navigation_expression (identifier) @reference.call .)])
(constructor_invocation (user_type (identifier) @reference.call))
(callable_reference (identifier) @reference.call)
(infix_expression . (_) . (identifier) @reference.call)
(import (qualified_identifier (identifier) @reference.import .))
(navigation_expression (identifier) @reference.attribute .)
(user_type (identifier) @reference)
