(comment) @comment
(func_literal) @local
(type_declaration "type" . [(type_spec) (type_alias)]) @wrapper
(const_declaration "const" . (const_spec) .) @wrapper
(var_declaration (var_spec)) @wrapper

(package_clause (package_identifier) @name) @package
(function_declaration name: (_) @name) @definition.function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @definition.method
(type_spec name: (_) @name type: (struct_type (field_declaration_list) @body)) @definition.struct
(type_spec name: (_) @name type: (interface_type "{" @body)) @definition.interface
(type_spec name: (_) @name) @definition.type
(type_alias name: (_) @name) @definition.type
(type_spec type: (interface_type (method_elem name: (_) @name) @definition.method))
(field_declaration (field_identifier) @name) @definition.property
((const_spec (identifier) @name) @definition.constant (#not-eq? @name "_"))
((var_spec (identifier) @name) @definition.variable (#not-eq? @name "_"))

(call_expression function: [(identifier) @reference.call (selector_expression field: (_) @reference.call)])
(import_spec path: (interpreted_string_literal (interpreted_string_literal_content) @reference.import))
(selector_expression field: (_) @reference.attribute)
(type_identifier) @reference
