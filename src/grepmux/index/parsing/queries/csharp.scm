[(comment) (documentation_comment)] @comment
(attribute_list) @decorator
[(accessor_list) (arrow_expression_clause)] @body

(namespace_declaration name: (_) @path) @definition.module
((file_scoped_namespace_declaration name: (_) @path) @definition.module (#set! rest))
(class_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(record_declaration (parameter_list (parameter name: (_) @name) @definition.property))
(struct_declaration name: (_) @name) @definition.struct
(interface_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(enum_member_declaration name: (_) @name) @definition.constant
(delegate_declaration name: (_) @name) @definition.type
(method_declaration name: (_) @name) @definition.method
(constructor_declaration name: (_) @name) @definition.method
(destructor_declaration name: (_) @name) @definition.method
(operator_declaration operator: _ @name) @definition.method
(conversion_operator_declaration type: (_) @name) @definition.method
(local_function_statement name: (_) @name) @definition.function
(property_declaration name: (_) @name) @definition.property
(indexer_declaration "this" @name) @definition.property
(event_declaration name: (_) @name) @definition.property
(event_field_declaration (variable_declaration (variable_declarator name: (_) @name))) @definition.property
((field_declaration (modifier) @_const (variable_declaration (variable_declarator name: (_) @name))) @definition.constant
  (#eq? @_const "const"))
(field_declaration (variable_declaration (variable_declarator name: (_) @name))) @definition.property

(invocation_expression
  function: [(identifier) @reference.call
             (generic_name (identifier) @reference.call)
             (member_access_expression name: [(identifier) @reference.call (generic_name (identifier) @reference.call)])
             (member_binding_expression name: (identifier) @reference.call)])
(object_creation_expression type: [(identifier) @reference.call (generic_name (identifier) @reference.call)])
(using_directive [(identifier) @reference.import (qualified_name name: (identifier) @reference.import)])
(member_access_expression name: (identifier) @reference.attribute)
(member_binding_expression name: (identifier) @reference.attribute)
(base_list (identifier) @reference)
(type_argument_list (identifier) @reference)
(generic_name (identifier) @reference)
(attribute name: (identifier) @reference)
(method_declaration returns: (identifier) @reference)
(_ type: (identifier) @reference)
