(comment) @comment
(decorator) @decorator

(class_definition name: (identifier) @name) @definition.class
(function_definition name: (identifier) @name) @definition.function
(block . (expression_statement . (string) @doc))
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @definition.type

(assignment
  left: [(identifier) @name (pattern_list (identifier) @name) (tuple_pattern (identifier) @name)]) @definition.variable
((assignment left: (attribute object: (identifier) @_self attribute: (identifier) @name)) @definition.property
  (#eq? @_self "self")
  (#set! constructor "__init__"))

(call function: [(identifier) @reference.call (attribute attribute: (identifier) @reference.call)])
(decorator [(identifier) @reference.call (attribute attribute: (identifier) @reference.call)])
(import_statement name: [(dotted_name (identifier) @reference.import .)
                         (aliased_import name: (dotted_name (identifier) @reference.import .))])
(import_from_statement name: [(dotted_name (identifier) @reference.import)
                              (aliased_import name: (dotted_name (identifier) @reference.import))])
(class_definition superclasses: (argument_list [(identifier) @reference (subscript value: (identifier) @reference)]))
(type [(identifier) @reference
       (generic_type (identifier) @reference)
       (binary_operator (identifier) @reference)
       (subscript (identifier) @reference)])
(except_clause [(identifier) @reference (tuple (identifier) @reference) (as_pattern . (identifier) @reference)])
(raise_statement . (identifier) @reference)
(attribute attribute: (identifier) @reference.attribute)
