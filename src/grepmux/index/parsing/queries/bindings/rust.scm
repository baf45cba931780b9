[(function_item) (closure_expression) (block) (for_expression) (match_arm) (if_expression) (while_expression)] @scope

(parameter pattern: (_) @parameter)
(closure_parameters) @parameter
(let_declaration pattern: (_) @variable)
(let_condition pattern: (_) @variable)
(for_expression pattern: (_) @variable)
(match_pattern [(tuple_struct_pattern) (struct_pattern) (tuple_pattern)] @variable)

(use_declaration argument: (scoped_identifier) @import.path)
(use_declaration argument: (use_as_clause path: (_) @import.path alias: (_) @import.alias))
(scoped_use_list
  path: (_) @import.module
  list: (use_list [(identifier) @import.path
                   (scoped_identifier) @import.path
                   (use_as_clause path: (_) @import.path alias: (_) @import.alias)]))
