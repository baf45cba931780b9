; Shared by JavaScript, TypeScript and TSX.
(comment) @comment
(decorator) @decorator
(export_statement) @wrapper
(lexical_declaration . (variable_declarator) .) @wrapper
(variable_declaration . (variable_declarator) .) @wrapper
(expression_statement (assignment_expression)) @wrapper
[(arrow_function) (function_expression) (generator_function) (class_static_block)
 (for_statement) (for_in_statement) (while_statement) (if_statement) (try_statement) (switch_statement)] @local

(function_declaration name: (_) @name) @definition.function
(generator_function_declaration name: (_) @name) @definition.function
(class_declaration name: (_) @name) @definition.class
(method_definition
  name: [(property_identifier) (private_property_identifier) (string) (computed_property_name)] @name) @definition.method

(variable_declarator
  name: (identifier) @name
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body) (generator_function body: (_) @body)
          (parenthesized_expression (arrow_function body: (_) @body))]) @definition.function
(variable_declarator name: (identifier) @name value: (class body: (_) @body)) @definition.class
(pair
  key: [(property_identifier) (string)] @name
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)
          (generator_function body: (_) @body)]) @definition.method

((assignment_expression
  left: (member_expression object: (member_expression property: (_) @_prototype) @owner property: (_) @name)
  right: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @definition.method
  (#eq? @_prototype "prototype")
  (#set! skip "prototype"))
((assignment_expression
  left: [(identifier) @name
         (member_expression object: [(identifier) (member_expression) (this)] @owner property: (_) @name)]
  right: [(arrow_function body: (_) @body) (function_expression body: (_) @body)
          (generator_function body: (_) @body)]) @definition.function
  (#not-eq? @name "exports")
  (#set! skip "module exports this window globalThis"))
((assignment_expression left: (member_expression object: (_) @owner property: (_) @name) right: (class)) @definition.class
  (#not-eq? @name "exports")
  (#set! skip "module exports this window globalThis"))
((assignment_expression left: (member_expression object: (_) @_exports property: (_) @name)) @definition.variable
  (#any-of? @_exports "exports" "module.exports"))
((assignment_expression left: (member_expression object: (this) property: (_) @name)) @definition.property
  (#set! constructor "constructor"))

; A function with a name of its own: module.exports = function parse() {}, return function next() {}
(arguments (function_expression name: (_) @name) @definition.function)
(return_statement [(function_expression name: (_) @name) @definition.function (class name: (_) @name) @definition.class])
(parenthesized_expression (function_expression name: (_) @name) @definition.function)
((assignment_expression
  left: (_) @_exports
  right: [(function_expression name: (_) @name) @definition.function (class name: (_) @name) @definition.class])
  (#eq? @_exports "module.exports"))
(export_statement "default" @name value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)])
  @definition.function
(export_statement "default" @name value: (class body: (_) @body)) @definition.class

; const x = require("x") imports.
((variable_declarator
  name: [(identifier) @reference.import (object_pattern (shorthand_property_identifier_pattern) @reference.import)]
  value: (call_expression function: (identifier) @_require))
  (#eq? @_require "require"))
((variable_declarator name: (identifier) @name value: (call_expression function: (identifier) @_require)) @definition.none
  (#eq? @_require "require"))
(lexical_declaration "const" (variable_declarator name: (identifier) @name) @definition.constant)
(variable_declarator name: (identifier) @name) @definition.variable
(export_statement
  (lexical_declaration
    (variable_declarator
      name: [(object_pattern [(shorthand_property_identifier_pattern) @name (pair_pattern value: (identifier) @name)])
             (array_pattern (identifier) @name)]) @definition.constant))

(variable_declarator name: (identifier) @name value: (object)) @scope
(pair key: (property_identifier) @name value: (object)) @scope
((assignment_expression left: (member_expression) @name right: (object)) @scope
  (#set! skip "module exports prototype this"))

(call_expression function: [(identifier) @reference.call (member_expression property: (_) @reference.call)])
(new_expression constructor: [(identifier) @reference.call (member_expression property: (_) @reference.call)])
(decorator (identifier) @reference.call)
(import_specifier name: (identifier) @reference.import)
(import_clause [(identifier) @reference.import (namespace_import (identifier) @reference.import)])
(export_specifier name: (identifier) @reference.import)
(binary_expression "instanceof" right: (identifier) @reference)
(member_expression property: (_) @reference.attribute)
