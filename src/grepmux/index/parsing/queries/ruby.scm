(comment) @comment
(do_block) @body

(class name: (_) @path) @definition.class
(module name: (_) @path) @definition.module
(module body: (body_statement (method name: (_) @name) @definition.method))
(method name: (_) @name) @definition.function
((singleton_method object: (_) @owner name: (_) @name) @definition.method (#set! skip "self"))
(alias name: (_) @name) @definition.method
((call method: (identifier) @_macro arguments: (argument_list . [(simple_symbol) (string)] @name)) @definition.method
  (#any-of? @_macro "define_method" "define_singleton_method" "alias_method")
  (#not-match? @name "#[{]"))
((call !receiver method: (identifier) @_macro arguments: (argument_list (simple_symbol) @name)) @definition.property
  (#any-of? @_macro "attr" "attr_reader" "attr_writer" "attr_accessor"))
((assignment left: (constant) @name right: (call receiver: (constant) @_maker)) @definition.class
  (#any-of? @_maker "Struct" "Class" "Data"))
(assignment left: [(constant) @name (scope_resolution) @path (left_assignment_list (constant) @name)]) @definition.constant
(operator_assignment left: (constant) @name) @definition.constant
(assignment left: [(global_variable) (class_variable)] @name) @definition.variable

((call method: (identifier) @_require arguments: (argument_list (string (string_content) @reference.import)))
  (#any-of? @_require "require" "require_relative"))
(call method: [(identifier) (constant)] @reference.call)
(body_statement (identifier) @reference.call)
(constant) @reference
