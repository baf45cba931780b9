((call target: (identifier) @_def) @scope (#any-of? @_def "def" "defp" "defmacro" "defmacrop" "test"))
(stab_clause) @scope

((call
  target: (identifier) @_def
  (arguments . [(call (arguments) @parameter) (binary_operator left: (call (arguments) @parameter))]))
  (#any-of? @_def "def" "defp" "defmacro" "defmacrop"))
(stab_clause left: (_) @parameter)
(binary_operator left: (_) @variable operator: ["=" "<-"])
