[(lambda_expression) (for_range_loop) (catch_clause)] @scope

(optional_parameter_declaration declarator: (_) @parameter)
(for_range_loop declarator: (_) @variable)
