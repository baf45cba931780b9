[(function_declaration) (generator_function_declaration) (function_expression) (generator_function) (arrow_function)
 (method_definition) (statement_block) (for_statement) (for_in_statement) (catch_clause)] @scope

(import_statement (import_clause (identifier) @import.default) source: (_) @import.module)
(import_statement (import_clause (namespace_import (identifier) @import.alias)) source: (_) @import.module)
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @import.name alias: (_)? @import.alias)))
  source: (_) @import.module)
(export_statement
  (export_clause (export_specifier name: (_) @import.name alias: (_)? @import.alias))
  source: (_) @import.module)
(export_statement "*" @import.name source: (_) @import.module)
((variable_declarator
  name: [(identifier) @import.alias
         (object_pattern [(shorthand_property_identifier_pattern) @import.name
                          (pair_pattern key: (_) @import.name value: (identifier) @import.alias)])]
  value: (call_expression function: (identifier) @_require arguments: (arguments (string) @import.module)))
  (#eq? @_require "require"))

(formal_parameters) @parameter
(arrow_function parameter: (_) @parameter)
(catch_clause parameter: (_) @parameter)
(variable_declarator name: (_) @variable)
(for_in_statement left: (_) @variable)
