; What Objective-C adds to c.scm. A method is named by the first word of its selector.
(block_literal) @local
(method_definition (compound_statement) @body)
(instance_variables) @body

(class_interface . (identifier) @name . "(") @scope
(class_implementation . (identifier) @name . "(") @scope
(class_interface "@interface" . (identifier) @name . "(") @definition.none
(class_implementation "@implementation" . (identifier) @name . "(") @definition.none
((class_interface "@interface" . (identifier) @name) @definition.class (#set! headline))
((class_implementation "@implementation" . (identifier) @name) @definition.class (#set! headline))
((protocol_declaration "@protocol" . (identifier) @name) @definition.interface (#set! headline))
(method_declaration ["-" "+"] . (method_type)? . (identifier) @name) @definition.method
(method_definition ["-" "+"] . (method_type)? . (identifier) @name) @definition.method
(property_declaration (struct_declaration (struct_declarator . (_) @declarator))) @definition.property
(instance_variable (struct_declaration (struct_declarator . (_) @declarator))) @definition.property
((implementation_definition (function_definition declarator: (_) @declarator) @definition.function) (#set! global))

(message_expression receiver: (_) . method: (identifier) @reference.call)
(message_expression receiver: (identifier) @reference)
(class_interface superclass: (identifier) @reference)
(protocol_reference_list (identifier) @reference)
