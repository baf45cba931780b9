; What C++ adds to c.scm.
(template_declaration) @wrapper
(lambda_expression) @local

(class_specifier name: (_) @declarator body: (_)) @definition.class
(namespace_definition name: (_) @path) @definition.module
(namespace_alias_definition name: (_) @name) @definition.module
(alias_declaration name: (_) @name) @definition.type
(concept_definition name: (_) @name) @definition.interface
(friend_declaration (declaration)) @local
((function_definition declarator: (_) @declarator (field_initializer_list) @body) @definition.function (#set! top))

(call_expression
  function: [(qualified_identifier name: [(identifier) @reference.call
                                          (qualified_identifier name: (identifier) @reference.call)])
             (field_expression field: (template_method name: (_) @reference.call))])
(template_function name: (identifier) @reference.call)
(new_expression type: (type_identifier) @reference.call)
(using_declaration (qualified_identifier name: (identifier) @reference.import))
(qualified_identifier [(namespace_identifier) (identifier)] @reference)
