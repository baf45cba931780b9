[(function_declaration) (method_declaration) (func_literal) (block) (for_statement) (if_statement)
 (expression_switch_statement) (type_switch_statement)] @scope

(parameter_declaration (identifier) @parameter)
(variadic_parameter_declaration (identifier) @parameter)
(short_var_declaration left: (_) @variable)
(range_clause left: (_) @variable)
(type_switch_statement alias: (_) @variable)
(var_spec (identifier) @variable)
(const_spec (identifier) @variable)

(import_spec name: (package_identifier)? @import.alias path: (_) @import.module)
