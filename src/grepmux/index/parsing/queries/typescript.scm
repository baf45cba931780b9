; What TypeScript adds to ecmascript.scm.
(ambient_declaration) @wrapper

(abstract_class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(type_alias_declaration name: (_) @name) @definition.type
(enum_declaration name: (_) @name) @definition.enum
(enum_body [(property_identifier) @name @definition.constant (enum_assignment name: (_) @name) @definition.constant])
(internal_module name: (_) @path) @definition.module
(module name: [(string) @name (identifier) @name (nested_identifier) @path]) @definition.module

(function_signature name: (_) @name) @declaration.function
(abstract_method_signature name: (_) @name) @definition.method
(class_body (method_signature name: (_) @name) @definition.method)
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @definition.method
(public_field_definition name: (_) @name) @definition.property
(interface_body
  [(method_signature name: (_) @name) @definition.method (property_signature name: (_) @name) @definition.property])
(type_alias_declaration
  value: (object_type
    [(method_signature name: (_) @name) @definition.method (property_signature name: (_) @name) @definition.property]))
([(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name)
  (optional_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name)] @definition.property
  (#set! constructor "constructor"))

(extends_clause value: (identifier) @reference)
(type_query (identifier) @reference)
(type_identifier) @reference
