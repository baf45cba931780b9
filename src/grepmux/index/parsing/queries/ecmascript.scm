; Shared by JavaScript, TypeScript and TSX. Each nested pattern adds milliseconds to compiling, so most are flat.
(comment) @comment
(decorator) @decorator
(export_statement) @wrapper
(lexical_declaration . (variable_declarator) .) @wrapper
(variable_declaration . (variable_declarator) .) @wrapper
(expression_statement (assignment_expression)) @wrapper
[(statement_block) (class_body)] @body
(arrow_function body: (_) @body) @local
[(function_expression) (generator_function) (class_static_block) (for_statement) (for_in_statement) (while_statement)
 (if_statement) (try_statement) (switch_statement)] @local

(function_declaration name: (_) @name) @definition.function
(generator_function_declaration name: (_) @name) @definition.function
(class_declaration name: (_) @name) @definition.class
(method_definition name: (_) @name) @definition.method

(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression) (generator_function)])
  @definition.function
(variable_declarator name: (identifier) @name value: (class)) @definition.class
(pair key: [(property_identifier) (string)] @name value: [(arrow_function) (function_expression) (generator_function)])
  @definition.method

((assignment_expression left: (_) @path right: [(arrow_function) (function_expression) (generator_function)])
  @definition.method
  (#match? @path "^[\\w$.]+\\.prototype\\.[\\w$]+$")
  (#set! skip "prototype"))
((assignment_expression left: (_) @path right: [(arrow_function) (function_expression) (generator_function)])
  @definition.function
  (#match? @path "^(?!module\\.exports$)[\\w$.#]+$")
  (#set! skip "module exports this window globalThis"))
((assignment_expression left: (_) @path right: (assignment_expression) @_chain) @definition.function
  (#match? @path "^(?!(module\\.)?exports$)[\\w$.]+$")
  (#match? @_chain "^([\\w$.]+\\s*=\\s*)+(async\\s+)?function\\b")
  (#set! skip "module exports this window globalThis prototype")
  (#set! chain))
((assignment_expression left: (_) @path right: (class)) @definition.class
  (#match? @path "^(?!module\\.exports$)[\\w$.]+$")
  (#set! skip "module exports this window globalThis"))
((assignment_expression left: (_) @path) @definition.variable
  (#match? @path "^(module\\.)?exports\\.[\\w$]+$")
  (#set! skip "module exports"))
((assignment_expression left: (_) @path) @definition.property
  (#match? @path "^this\\.[\\w$#]+$")
  (#set! skip "this")
  (#set! constructor "constructor"))

; These count only where no pattern above has named them: module.exports = function parse() {}
([(function_expression name: (_) @name) (generator_function name: (_) @name)] @definition.function (#set! fallback))
((class name: (_) @name) @definition.class (#set! fallback))
(export_statement "default" @name value: [(arrow_function) (function_expression !name)]) @definition.function
(export_statement "default" @name value: (class !name)) @definition.class

; const x = require("x") imports.
((variable_declarator name: (identifier) @name @reference.import value: (call_expression) @_call) @definition.none
  (#match? @_call "^require\\([^()]*\\)$"))
(lexical_declaration "const" (variable_declarator name: (identifier) @name) @definition.constant)
(variable_declarator name: (identifier) @name) @definition.variable
(export_statement
  (lexical_declaration
    (variable_declarator
      name: (_ [(identifier) @name (shorthand_property_identifier_pattern) @name (_ value: (identifier) @name)]))
    @definition.constant))

(variable_declarator name: (identifier) @name value: (object)) @scope
(pair key: (property_identifier) @name value: (object)) @scope
((assignment_expression left: (member_expression) @name right: (object)) @scope
  (#set! skip "module exports prototype this"))

(call_expression function: [(identifier) @reference.call (_ property: (_) @reference.call)])
(new_expression constructor: [(identifier) @reference.call (_ property: (_) @reference.call)])
(decorator (identifier) @reference.call)
(import_specifier name: (identifier) @reference.import)
(import_clause [(identifier) @reference.import (namespace_import (identifier) @reference.import)])
(export_specifier name: (identifier) @reference.import)
(member_expression property: (_) @reference.attribute)
