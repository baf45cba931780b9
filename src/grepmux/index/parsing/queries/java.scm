[(line_comment) (block_comment)] @comment
[(annotation) (marker_annotation)] @decorator

(package_declaration [(identifier) (scoped_identifier)] @name) @package
(class_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(record_declaration parameters: (formal_parameters (formal_parameter name: (_) @name) @definition.property))
(interface_declaration name: (_) @name) @definition.interface
(annotation_type_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(enum_constant name: (_) @name) @definition.constant
(module_declaration name: (_) @name) @definition.module
(method_declaration name: (_) @name) @definition.method
(constructor_declaration name: (_) @name) @definition.method
(compact_constructor_declaration name: (_) @name) @definition.method
(annotation_type_element_declaration name: (_) @name) @definition.method
(field_declaration (variable_declarator name: (_) @name)) @definition.variable
(constant_declaration (variable_declarator name: (_) @name)) @definition.constant
(object_creation_expression (class_body) @local)

(method_invocation name: (_) @reference.call)
(method_reference "::" (identifier) @reference.call)
(object_creation_expression
  type: [(type_identifier) @reference.call
         (generic_type (type_identifier) @reference.call)
         (scoped_type_identifier (type_identifier) @reference.call .)])
(import_declaration (scoped_identifier name: (_) @reference.import))
(field_access field: (identifier) @reference.attribute)
(annotation name: (identifier) @reference)
(marker_annotation name: (identifier) @reference)
(type_identifier) @reference
