; What JavaScript's grammar names differently from TypeScript's. The rest is in ecmascript.scm.
(field_definition property: (_) @name value: [(arrow_function) (function_expression)]) @definition.method
(field_definition property: (_) @name) @definition.property

(class_heritage (identifier) @reference)
