(comment) @comment
(attribute_list) @decorator

(namespace_definition name: (_) @path body: (_)) @definition.module
(namespace_definition name: (_) @name !body) @package
(class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(trait_declaration name: (_) @name) @definition.trait
(enum_declaration name: (_) @name) @definition.enum
(enum_case name: (_) @name) @definition.constant
(function_definition name: (_) @name) @definition.function
(method_declaration name: (_) @name) @definition.method
(const_declaration (const_element . (name) @name)) @definition.constant
(property_declaration (property_element name: (variable_name (name) @name))) @definition.property
((property_promotion_parameter name: (variable_name (name) @name)) @definition.property
  (#set! constructor "__construct"))
((function_call_expression
  function: (name) @_define
  arguments: (arguments . (argument [(string) (encapsed_string)] @name))) @definition.constant
  (#eq? @_define "define"))
(expression_statement
  (assignment_expression
    left: (variable_name (name) @name)
    right: [(anonymous_function body: (_) @body) (arrow_function body: (_) @body)])) @definition.function
(program (expression_statement (assignment_expression left: (variable_name (name) @name))) @definition.variable)

(function_call_expression function: [(name) @reference.call (qualified_name (name) @reference.call)])
(member_call_expression name: (name) @reference.call)
(nullsafe_member_call_expression name: (name) @reference.call)
(scoped_call_expression name: (name) @reference.call)
(object_creation_expression [(name) @reference.call (qualified_name (name) @reference.call)])
(namespace_use_clause . [(name) @reference.import (qualified_name (name) @reference.import)])
(member_access_expression name: (name) @reference.attribute)
(nullsafe_member_access_expression name: (name) @reference.attribute)
(scoped_call_expression scope: (name) @reference)
(class_constant_access_expression (name) @reference)
(base_clause (name) @reference)
(class_interface_clause (name) @reference)
(use_declaration (name) @reference)
(named_type (name) @reference)
(qualified_name (name) @reference)
