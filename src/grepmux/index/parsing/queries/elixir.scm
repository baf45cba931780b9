; To this grammar everything is a call, so definitions are told by the name that is called.
(comment) @comment
((unary_operator operator: "@" operand: (call target: (identifier) @_attribute)) @comment
  (#any-of? @_attribute "doc" "typedoc"))
((unary_operator operator: "@" operand: (call target: (identifier) @_attribute)) @doc
  (#eq? @_attribute "moduledoc"))
((unary_operator operator: "@" operand: (call target: (identifier) @_attribute)) @decorator
  (#any-of? @_attribute "spec" "impl" "deprecated"))
(do_block) @body
((pair key: (keyword) @_do) @body (#match? @_do "^do:"))

((call target: (identifier) @_def (arguments . (alias) @path)) @definition.module (#eq? @_def "defmodule"))
((call target: (identifier) @_def (arguments . (alias) @path)) @definition.interface (#eq? @_def "defprotocol"))
((call target: (identifier) @_def (arguments . (alias) @owner (keywords . (pair value: (alias) @path)))) @definition.module
  (#eq? @_def "defimpl"))
((call target: (identifier) @_def (arguments . (alias) @name .)) @scope (#eq? @_def "defimpl"))
((call
  target: (identifier) @_def
  (arguments . [(identifier) @name
                (call target: (identifier) @name)
                (binary_operator left: [(identifier) @name (call target: (identifier) @name)] operator: "when")]))
  @definition.function
  (#any-of? @_def "def" "defp" "defdelegate" "defn" "defnp"))
((call
  target: (identifier) @_def
  (arguments . [(identifier) @name
                (call target: (identifier) @name)
                (binary_operator left: [(identifier) @name (call target: (identifier) @name)] operator: "when")]))
  @definition.macro
  (#any-of? @_def "defmacro" "defmacrop" "defguard" "defguardp"))
((unary_operator
  operand: (call
    target: (identifier) @_attribute
    (arguments (binary_operator left: [(identifier) @name (call target: (identifier) @name)] operator: "::"))))
  @definition.type
  (#any-of? @_attribute "type" "typep" "opaque"))
((unary_operator
  operand: (call
    target: (identifier) @_attribute
    (arguments (binary_operator left: [(call target: (identifier) @name)
                                       (binary_operator left: (call target: (identifier) @name))]))))
  @definition.function
  (#any-of? @_attribute "callback" "macrocallback"))
((unary_operator operator: "@" operand: (call target: (identifier) @name)) @definition.constant
  (#not-match? @name "^((module|type)?doc|spec|impl|deprecated|typep?|opaque|(macro)?callback|behaviour|derive)$")
  (#not-match? @name "^(enforce_keys|(before_|after_)?compile|dialyzer|(module|describe)?tag|optional_callbacks)$")
  (#not-match? @name "^(external_resource|on_load|on_definition)$"))
((call
  target: (identifier) @_def
  (arguments [(list [(atom) @name @definition.property (keywords (pair key: (_) @name) @definition.property)])
              (keywords (pair key: (_) @name) @definition.property)]))
  (#any-of? @_def "defstruct" "defexception"))

((call target: (identifier) @_import (arguments . [(alias) @reference.import (dot (tuple (alias) @reference.import))]))
  (#any-of? @_import "alias" "import" "require" "use"))
((call target: [(identifier) @reference.call (dot right: (identifier) @reference.call)])
  (#not-match? @reference.call "^(def(p|module|macrop?|impl|protocol|struct|delegate|guardp?)?|(module|type)?doc|spec)$"))
(binary_operator operator: "|>" right: (identifier) @reference.call)
(alias) @reference
