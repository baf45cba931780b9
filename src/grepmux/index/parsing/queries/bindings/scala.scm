[(function_definition) (lambda_expression) (block) (indented_block) (for_expression) (case_clause)] @scope

(parameter name: (_) @parameter)
(binding name: (_) @parameter)
(lambda_expression parameters: (identifier) @parameter)
(val_definition pattern: (_) @variable)
(var_definition pattern: (_) @variable)
(enumerator . (_) @variable)
(case_clause pattern: [(case_class_pattern) (tuple_pattern) (typed_pattern)] @variable)
