"""The scopes of JavaScript and TypeScript, and what declares a name in them."""

from collections.abc import Callable

from tree_sitter import Node

from grepmux.index.resolution import inference
from grepmux.index.resolution.languages.ecmascript.exports import EXPORTS, IMPORT_PARTS, EcmaScriptExports
from grepmux.index.resolution.model import (
    ANYTHING,
    UNKNOWN,
    Declaration,
    Entity,
    Foreign,
    Instance,
    Kind,
    Module,
    Values,
    either,
)
from grepmux.index.resolution.nodes import child, enclosing, first, has_token, parts, type_of
from grepmux.index.resolution.source_file import words

LAMBDAS = words("arrow_function function_expression generator_function")
_DECLARED_FUNCTIONS = words("function_declaration generator_function_declaration function_signature")
METHODS = words("method_definition method_signature abstract_method_signature")
SIGNATURES = words("function_type constructor_type call_signature construct_signature")
FUNCTIONS = LAMBDAS | _DECLARED_FUNCTIONS | METHODS | SIGNATURES
CLASSES = words("class_declaration abstract_class_declaration class")
_TYPES = CLASSES | {"interface_declaration", "enum_declaration"}
FIELDS = words("public_field_definition field_definition property_signature")
PARAMETERS = words("required_parameter optional_parameter")
_PATTERNS = words("object_pattern array_pattern pair_pattern rest_pattern assignment_pattern object_assignment_pattern")
_PLAIN_GLOBALS = words("console Math Date Number String Boolean Symbol RegExp Buffer URL URLSearchParams Error process")
_GLOBALS = _PLAIN_GLOBALS | words(
    "Array ReadonlyArray Map ReadonlyMap WeakMap Set ReadonlySet WeakSet Object JSON Promise PromiseLike Reflect "
    "Iterable AsyncIterable Iterator AsyncIterator IterableIterator Generator AsyncGenerator ArrayLike Record Partial "
    "Required Readonly Pick Omit NonNullable Awaited AbortController AbortSignal document"
)


class EcmaScriptDeclarations(EcmaScriptExports):
    NAMES = words(
        "identifier type_identifier property_identifier private_property_identifier statement_identifier "
        "shorthand_property_identifier shorthand_property_identifier_pattern"
    )
    SCOPES = (FUNCTIONS | _TYPES) | words(
        "statement_block for_statement for_in_statement catch_clause switch_body type_alias_declaration"
    )

    def _declare(self, name: Node) -> Declaration | None:
        parent = name.parent
        assert parent
        kind = parent.type
        if name.type == "default":
            return self.default_at(name)
        if kind in IMPORT_PARTS:
            return self.declare_import(name, parent)
        if kind == "member_expression":
            return self._assigned_member(name, parent)
        if kind in ("object", "enum_body"):
            return self._member(name, name)
        is_named = child(parent, "name", "key", "property") == name
        if is_named and (kind in METHODS or kind in FIELDS or kind in ("pair", "enum_assignment")):
            return self._member(name, parent)
        return (self._definition(name, parent) if is_named else None) or self._bound(name)

    def _definition(self, name: Node, node: Node) -> Declaration | None:
        kind = node.type
        scope = node if kind in LAMBDAS or kind == "class" else self.scope_around(node)
        if type_of(scope.parent) == "ambient_declaration":
            scope = self.root
        if kind in _TYPES:
            return Declaration(self, name, Kind.TYPE, node, scope)
        if kind in _DECLARED_FUNCTIONS or kind in LAMBDAS:
            is_class = self.language == "javascript" and f"{self.text(name)}.prototype".encode() in self.code
            return Declaration(self, name, Kind.TYPE if is_class else Kind.FUNCTION, node, scope)
        if kind == "type_alias_declaration":
            return Declaration(self, name, Kind.TYPE_ALIAS, node, scope, lambda: self.type(child(node, "value")))
        if kind == "type_parameter":
            return Declaration(
                self, name, Kind.TYPE_PARAMETER, node, scope, lambda: self.type(child(node, "constraint"))
            )
        if kind in ("internal_module", "module") and (body := child(node, "body")):
            module = Module(f"{self.path}:{name.start_byte}", lambda inner: self.declared_in(body, inner))
            return Declaration(self, name, Kind.MODULE, node, scope, lambda: (module,))
        return None

    def _member(self, name: Node, node: Node) -> Declaration:
        body, value = node.parent, child(node, "value")
        assert body
        found = Declaration(self, name, Kind.VARIABLE, node, find_owner=lambda: self.type_with_body(body))
        if name.type == "shorthand_property_identifier":
            value = name
        if value and value.type in self.NAMES and (value == name or body in self._whole_exports):
            found.kind, found.find_imported = Kind.IMPORT, lambda: self.lookup(self.text(value), value, "value")
        elif node.type not in METHODS:
            found.infer, found.is_typed = lambda: self._typed_or(node, value), bool(child(node, "type"))
            found.kind = Kind.FUNCTION if type_of(value) in LAMBDAS else Kind.VARIABLE
        elif has_token(node, "get", "set"):
            found.infer = (lambda: self.result(node)) if has_token(node, "get") else tuple
        else:
            found.kind = Kind.FUNCTION
        return found

    def _assigned_member(self, name: Node, left: Node) -> Declaration | None:
        """JavaScript declares by assigning: `this.a = `, `A.prototype.b = `, `exports.c = `."""
        node, receiver = left.parent, child(left, "object")
        if node is None or node.type != "assignment_expression" or child(node, "left") != left or receiver == name:
            return None
        right = child(node, "right")
        found = Declaration(self, name, Kind.VARIABLE, node, infer=lambda: self.value(right))
        if self.text(receiver) in EXPORTS:
            if right and (right.type == "identifier" or self.loaded_source(right)):
                found.kind, found.find_imported = Kind.IMPORT, lambda: self._entities_of(right)
            return found
        is_function = type_of(right) in LAMBDAS
        if self.language != "javascript" or not (is_function or type_of(receiver) == "this"):
            return None
        found.kind = Kind.FUNCTION if is_function else Kind.VARIABLE
        found.find_owner = lambda: next((one.type for one in self.value(receiver) if isinstance(one, Instance)), None)
        return found

    def _bound(self, name: Node) -> Declaration | None:
        """A variable or a parameter, which may stand deep in a pattern."""
        node = name
        while node.parent and node.parent.type in _PATTERNS:
            if node in (child(node.parent, "key"), child(node.parent, "right")):
                return None
            node = node.parent
        holder = node.parent
        assert holder
        kind, scope = holder.type, self.scope_around(node)
        found = Declaration(self, name, Kind.VARIABLE, holder, scope, lambda: self.pattern_value(name))
        if kind == "variable_declarator" and child(holder, "name") == node:
            if type_of(holder.parent) == "variable_declaration":
                found.scope = enclosing(holder, FUNCTIONS) or self.root
            if load := self._loaded(name, node, child(holder, "value")):
                found.kind, found.find_imported = Kind.IMPORT, load
            elif (node == name and type_of(holder.parent) != "lexical_declaration") or has_token(holder.parent, "let"):
                found.infer = lambda: either((self.pattern_value(name), *self._reassigned(found)))
            return found
        if kind in PARAMETERS and child(holder, "pattern") == node:
            if first(holder, "accessibility_modifier") or has_token(holder, "readonly"):
                found.find_owner = lambda: self.type_with_body(scope.parent or scope)
            return found
        is_parameter = kind == "formal_parameters" or child(holder, "parameter") == node
        is_loop = kind == "for_in_statement" and child(holder, "left") == node and child(holder, "kind")
        return found if is_parameter or is_loop else None

    def _loaded(self, name: Node, pattern: Node, value: Node | None) -> Callable[[], list[Entity]] | None:
        """What a variable imports: `a = require("m")`, `{a} = require("m")`, `a = require("m").b`."""
        member = ""
        if type_of(value) == "member_expression" and pattern == name:
            value, member = child(value, "object"), self.text(child(value, "property"))
        elif pattern.type == "object_pattern" and name.parent and pattern in (name.parent, name.parent.parent):
            member = self.text(child(name.parent, "key") or name)
        source = self.loaded_source(value)
        if source is None or (pattern != name and not member):
            return None
        if not member:
            return lambda: self.required(source)
        return lambda: list(inference.member_meaning(inference.values_of(self.module(source)), member).entities)

    def _reassigned(self, variable: Declaration) -> list[Values]:
        if child(variable.node, "type"):
            return []
        uses = [name.parent for name in self.names(variable.text, variable.scope) if child(name.parent, "left") == name]
        return [self.value(child(use, "right")) for use in uses if use and use.type.endswith("assignment_expression")]

    def pattern_value(self, node: Node) -> Values:
        """What a pattern, or a name in one, is given."""
        holder = node.parent
        assert holder
        kind = holder.type
        if kind == "variable_declarator":
            return self._typed_or(holder, child(holder, "value")) if len(parts(holder)) > 1 else ()
        if kind == "for_in_statement":
            return inference.item(self.value(child(holder, "right")), None) if has_token(holder, "of") else ANYTHING
        if kind in PARAMETERS and (child(holder, "type") or self._has_its_default_type(holder)):
            # A caller may pass an object of a subtype in place of the default.
            return inference.or_subtypes(self._typed_or(holder, child(holder, "value")))
        if kind in PARAMETERS or kind in ("formal_parameters", "arrow_function"):
            function, own = self.scope_around(node), holder if kind in PARAMETERS else node
            listed = self.parameters(function)
            return self.callback_argument(function, listed.index(own)) if own in listed else ANYTHING
        if kind == "object_pattern" and node.type != "rest_pattern":
            return inference.member_values(self.pattern_value(holder), self.text(child(node, "key", "left") or node))
        if kind == "array_pattern" and node.type != "rest_pattern":
            commas = [part for part in holder.children if part.type == "," and part.start_byte < node.start_byte]
            return inference.item(self.pattern_value(holder), len(commas))
        return self.pattern_value(holder) if kind in _PATTERNS and kind.partition("_")[0] != "array" else ANYTHING

    def _has_its_default_type(self, parameter: Node) -> bool:
        """A lambda's parameter gets its type from where the lambda stands instead."""
        return child(parameter, "value") is not None and self.scope_around(parameter).type not in LAMBDAS

    def _typed_or(self, node: Node, value: Node | None) -> Values:
        return self.type(child(node, "type")) if child(node, "type") else self.value(value)

    def type_with_body(self, body: Node) -> Declaration:
        """The class, interface or enum that has this body. An object, or an object's type, is a type of its own."""
        node = body.parent if body.parent and body.parent.type in _TYPES else body
        name = child(node, "name")
        return (self.declared(name) if name else None) or Declaration(self, body, Kind.TYPE, node)

    def own_members(self, owner: Declaration, name: str) -> list[Declaration]:
        if self.language == "javascript":
            return [found for found in self.declarations(name) if found.owner == owner]
        # Interfaces and classes of one name merge.
        merged = self.declared_in(owner.scope, owner.text) if owner.scope else []
        own = super().own_members
        return [found for part in dict.fromkeys([owner, *merged]) for found in own(part, name)]

    def fits(self, declaration: Declaration, role: str) -> bool:
        is_type = declaration.kind in (Kind.TYPE_ALIAS, Kind.TYPE_PARAMETER)
        if role == "type":
            return is_type or declaration.kind in (Kind.TYPE, Kind.MODULE)
        return role != "value" or not (is_type or declaration.node.type == "interface_declaration")

    def outside(self, name: str, use: Node, role: str) -> list[Entity]:
        if name in _GLOBALS:
            return [Foreign(name, is_exact=True, is_plain=name in _PLAIN_GLOBALS, is_imported=True)]
        return [UNKNOWN]

    def callback_argument(self, function: Node, position: int) -> Values:
        """What a parameter with no written type is."""
        raise NotImplementedError
