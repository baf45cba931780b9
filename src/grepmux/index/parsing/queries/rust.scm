[(line_comment) (block_comment)] @comment
(attribute_item) @decorator
(closure_expression) @local

(function_item name: (_) @name) @definition.function
(function_signature_item name: (_) @name) @definition.function
(struct_item name: (_) @name) @definition.struct
(union_item name: (_) @name) @definition.struct
(enum_item name: (_) @name) @definition.enum
(enum_variant name: (_) @name) @definition.constant
(field_declaration name: (_) @name) @definition.property
(trait_item name: (_) @name) @definition.trait
(type_item name: (_) @name) @definition.type
(associated_type name: (_) @name) @definition.type
(mod_item name: (_) @name) @definition.module
(macro_definition name: (_) @name) @definition.macro
((const_item name: (_) @name) @definition.constant (#not-eq? @name "_"))
(static_item name: (_) @name) @definition.variable
(impl_item type: (_) @name) @scope

; The items that a macro wraps are only tokens to the grammar. They are parsed again alone, and where that fails, as in
; `lazy_static!`, a keyword before a name has to do.
((macro_invocation (token_tree) @items)
  (#match? @items "^.\\s*(//.*\\s*)*(#|(pub|fn|impl|struct|enum|trait|mod|const|static|type|use|unsafe|async|extern)\\b|\\w+! *\\{|macro_rules)"))
((token_tree "static" . (identifier) @_ref . (identifier) @name @definition.variable) (#eq? @_ref "ref") (#set! tokens))
((token_tree "static" . (mutable_specifier)? . (identifier) @name @definition.variable . ":") (#set! tokens))
((token_tree ["pub" ";" "{" (token_tree)] . "const" . (identifier) @name @definition.constant . [":" "="]) (#set! tokens))
((token_tree "type" . (identifier) @name @definition.type . ["=" "<"]) (#set! tokens))
((token_tree "mod" . (identifier) @name @definition.module) (#set! tokens))
((token_tree "fn" . (identifier) @name @definition.function) (#set! tokens))
((token_tree "struct" . (identifier) @name @definition.struct) (#set! tokens))
((token_tree "enum" . (identifier) @name @definition.enum) (#set! tokens))
((token_tree "trait" . (identifier) @name @definition.trait) (#set! tokens))

(call_expression
  function: [(identifier) @reference.call
             (field_expression field: (_) @reference.call)
             (scoped_identifier name: (_) @reference.call)])
(generic_function
  function: [(identifier) @reference.call
             (field_expression field: (_) @reference.call)
             (scoped_identifier name: (_) @reference.call)])
(macro_invocation macro: [(identifier) @reference.call (scoped_identifier name: (_) @reference.call)])
(token_tree (identifier) @reference.call . (token_tree . "("))
(use_declaration argument: [(identifier) @reference.import (scoped_identifier name: (_) @reference.import)])
(use_list [(identifier) @reference.import (scoped_identifier name: (_) @reference.import)])
(use_as_clause path: [(identifier) @reference.import (scoped_identifier name: (_) @reference.import)])
(field_expression field: (field_identifier) @reference.attribute)
(scoped_identifier (identifier) @reference)
(type_identifier) @reference
