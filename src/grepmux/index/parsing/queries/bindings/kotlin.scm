[(function_declaration) (secondary_constructor) (anonymous_function) (lambda_literal) (block) (for_statement)
 (catch_block)] @scope

(parameter . (identifier) @parameter)
(catch_block (identifier) @parameter)
(variable_declaration . (identifier) @variable)

(import (qualified_identifier) @import.path (identifier)? @import.alias)
