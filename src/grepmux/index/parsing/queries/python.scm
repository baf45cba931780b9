(comment) @comment
(decorator) @decorator
(lambda) @local

(class_definition name: (identifier) @name) @definition.class
(function_definition name: (identifier) @name) @definition.function
(block . (expression_statement . (string) @doc .))

(assignment left: (identifier) @name) @definition.variable
(assignment left: [(pattern_list (identifier) @name) (tuple_pattern (identifier) @name)]) @definition.variable

(call function: [(identifier) @reference.call (attribute attribute: (identifier) @reference.call)])
(attribute attribute: (identifier) @reference.attribute)
