[(comment) (block_comment)] @comment
(annotation) @decorator
[(block) (indented_block) (lambda_expression) (case_block) (instance_expression)] @local

(class_definition name: (_) @name) @definition.class
(object_definition name: (_) @name) @definition.class
(trait_definition name: (_) @name) @definition.trait
(enum_definition name: (_) @name) @definition.enum
(simple_enum_case name: (_) @name) @definition.constant
(full_enum_case name: (_) @name) @definition.class
(package_object name: (_) @name) @definition.module
(package_clause name: (_) @path body: (_)) @definition.module
(type_definition name: (_) @name) @definition.type
(given_definition name: (_) @name) @definition.constant
(extension_definition
  parameters: (parameters (parameter type: (_) @name))) @scope
(function_definition name: (_) @name) @definition.function
(function_declaration name: (_) @name) @definition.function
(class_definition "case" (class_parameters (class_parameter name: (_) @name) @definition.property))
(class_parameter ["val" "var"] name: (_) @name) @definition.property
(val_definition
  pattern: [(identifier) @name (identifiers (identifier) @name) (tuple_pattern (identifier) @name)]) @definition.variable
(var_definition pattern: (identifier) @name) @definition.variable
(val_declaration name: (_) @name) @definition.variable
(var_declaration name: (_) @name) @definition.variable

(call_expression function: [(identifier) @reference.call (field_expression field: (_) @reference.call)])
(generic_function function: [(identifier) @reference.call (field_expression field: (_) @reference.call)])
(instance_expression [(type_identifier) @reference.call (generic_type (type_identifier) @reference.call)])
(infix_expression operator: (identifier) @reference.call)
(import_declaration (identifier) @reference.import .)
(namespace_selectors [(identifier) @reference.import (arrow_renamed_identifier name: (_) @reference.import)])
(field_expression field: (_) @reference.attribute)
(type_identifier) @reference
(package_clause name: (_) @name !body) @package
