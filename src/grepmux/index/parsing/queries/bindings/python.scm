[(function_definition) (lambda) (list_comprehension) (set_comprehension) (dictionary_comprehension)
 (generator_expression)] @scope

[(parameters) (lambda_parameters)] @parameter
(assignment left: [(identifier) (pattern_list) (tuple_pattern) (list_pattern)] @variable)
(for_statement left: (_) @variable)
(for_in_clause left: (_) @variable)
(as_pattern_target) @variable
(named_expression name: (_) @variable)
[(global_statement) (nonlocal_statement)] @outer

(import_statement name: (dotted_name) @import.module)
(import_statement name: (aliased_import name: (_) @import.module alias: (_) @import.alias))
(import_from_statement module_name: (_) @import.module name: (dotted_name) @import.name)
(import_from_statement module_name: (_) @import.module name: (aliased_import name: (_) @import.name alias: (_) @import.alias))
(import_from_statement module_name: (_) @import.module (wildcard_import) @import.name)
