[(method) (singleton_method) (block) (do_block) (lambda)] @scope

[(method_parameters) (block_parameters) (lambda_parameters)] @parameter
(exception_variable) @variable
(assignment left: [(identifier) (left_assignment_list)] @variable)
(for pattern: (_) @variable)
