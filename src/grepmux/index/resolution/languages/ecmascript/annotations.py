"""TypeScript's written types, and the signatures and bases of both languages."""

from collections.abc import Sequence

from tree_sitter import Node

from grepmux.index.resolution import inference
from grepmux.index.resolution.languages.ecmascript.declarations import (
    CLASSES,
    FUNCTIONS,
    SIGNATURES,
    EcmaScriptDeclarations,
)
from grepmux.index.resolution.model import (
    ANYTHING,
    PLAIN,
    Declaration,
    Foreign,
    Instance,
    Kind,
    Values,
    container,
    either,
)
from grepmux.index.resolution.nodes import child, descendants, enclosing, first, has_token, last, parts, type_of
from grepmux.index.resolution.source_file import words

_WRAPPERS = words("type_annotation parenthesized_type readonly_type constraint optional_type default_type")
_SAME_MEMBERS = words("Partial Required Readonly Pick Omit NonNullable Awaited")
_PRIMITIVES = words("string number boolean symbol bigint")


class EcmaScriptAnnotations(EcmaScriptDeclarations):
    def _type(self, node: Node) -> Values:
        kind = node.type
        if kind in _WRAPPERS:
            return self.type(last(node))
        if kind in ("union_type", "intersection_type"):
            return either(map(self.type, parts(node)))
        if kind in ("type_identifier", "nested_type_identifier"):
            return self._named_type(node, ())
        if kind == "generic_type":
            return self._named_type(child(node, "name") or node, self.types(child(node, "type_arguments")))
        if kind == "array_type":
            return container("Array", self.type(first(node)))
        if kind == "tuple_type":
            if parts(node, "rest_type"):
                return container("Array", ANYTHING)
            return container("tuple", *(self.type(child(part, "type") or part) for part in parts(node)))
        if kind in ("predefined_type", "literal_type", "template_literal_type"):
            text = self.text(node)
            is_plain = kind != "predefined_type" or text in _PRIMITIVES
            return () if text in ("null", "undefined", "void", "never") else PLAIN if is_plain else ANYTHING
        if kind == "object_type":
            return (Instance(self.type_with_body(node)),)
        if kind == "this_type":
            body = enclosing(node, ("class_body", "interface_body"))
            return self.this(self.type_with_body(body) if body else None)
        if kind == "type_query":
            return self.value(first(node))
        if kind == "lookup_type" and type_of(first(last(node))) == "string":
            return inference.member_values(self.type(first(node)), self.text(last(node))[1:-1])
        return self.function(node) if kind in SIGNATURES else ANYTHING

    def _named_type(self, node: Node, arguments: tuple[Values, ...]) -> Values:
        entities = self.meaning(child(node, "name") or node).entities
        types = [one for one in entities if not isinstance(one, Declaration) or self.fits(one, "type")]
        if arguments and any(isinstance(one, Foreign) and one.name in _SAME_MEMBERS for one in types):
            return arguments[0]
        kept = [one for one in types if not (isinstance(one, Declaration) and one.kind is Kind.MODULE)]
        return inference.objects_of(kept, arguments) or ANYTHING

    def _bases(self, declaration: Declaration) -> Values:
        node = declaration.node
        if node.type in FUNCTIONS:
            return ANYTHING if any(word in self.code for word in (b"inherits", b"Prototype", b".prototype =")) else ()
        if node.type == "object":
            return either(self.value(first(spread)) for spread in parts(node, "spread_element"))
        bases = [self.type(base) for base in parts(first(node, "extends_type_clause"))]
        for clause in parts(first(node, "class_heritage")):
            if clause.type == "implements_clause":
                bases += map(self.type, parts(clause))
            else:
                extended = self.value(child(clause, "value") if clause.type == "extends_clause" else clause)
                bases.append(inference.objects_of(extended, self.types(child(clause, "type_arguments"))))
        return either(bases)

    def looks_further(self, members: Sequence[Declaration]) -> bool:
        # `this.name = ...` sets a base's field of that name, or calls its setter.
        return all(member.node.type == "assignment_expression" and member.kind is Kind.VARIABLE for member in members)

    def required_members(self, declaration: Declaration) -> list[str] | None:
        if declaration.node.type not in ("interface_declaration", "object_type"):
            return None
        members = parts(child(declaration.node, "body") or declaration.node, "method_signature", "property_signature")
        names = (child(member, "name") for member in members if not has_token(member, "?"))
        return [self.text(name) for name in names if type_of(name) in self.NAMES]

    def when_called(self, value: Instance) -> Values:
        if value.is_static:
            is_function = value.type.node.type in FUNCTIONS
            return self.function(value.type.node) if is_function else inference.member_values((value,), "constructor")
        found = []
        for holder in inference.lineage(value):
            if isinstance(holder, Instance):
                node, file = holder.type.node, holder.type.file
                own = either(map(file.function, parts(child(node, "body") or node, "call_signature")))
                found.append(inference.substitute(own, inference.environment_of(holder)))
        return either(found)

    def parameters(self, function: Node) -> list[Node]:
        if single := child(function, "parameter"):
            return [single]
        return [one for one in super().parameters(function) if type_of(child(one, "pattern")) != "this"]

    def parameter_type(self, function: Node, position: int) -> Values:
        parameters = self.parameters(function)
        if parameters and position >= len(parameters) - 1 and self._is_rest(parameters[-1]):
            return inference.item(self.type(child(parameters[-1], "type")), None)
        return super().parameter_type(function, position)

    def takes(self, function: Node, count: int) -> bool:
        # Only overloads are told apart: their implementation accepts what any of them does.
        if child(function, "body"):
            before = (function.parent if type_of(function.parent) == "export_statement" else function) or function
            before = before.prev_named_sibling or function
            signature = child(before, "declaration") or before
            is_same = self.text(child(signature, "name")) == self.text(child(function, "name"))
            return not (is_same and signature.type.endswith("_signature"))
        parameters = self.parameters(function)
        least = sum(one.type == "required_parameter" and not self._is_rest(one) for one in parameters)
        return least <= count and (count <= len(parameters) or any(map(self._is_rest, parameters)))

    def _is_rest(self, parameter: Node) -> bool:
        return (child(parameter, "pattern") or parameter).type == "rest_pattern"

    def _result(self, function: Node) -> Values:
        if written := child(function, "return_type", "type"):
            return self.type(written)
        body = child(function, "body")
        if body is None or "generator" in function.type or has_token(function, "*"):
            return ANYTHING
        inner = descendants(body, FUNCTIONS | CLASSES | {"expression_statement", "lexical_declaration"})
        returned = (first(node) for node in inner if node.type == "return_statement")
        values = either(map(self.value, filter(None, returned))) if body.type == "statement_block" else self.value(body)
        values = values or ANYTHING
        return (
            container("Promise", inference.unwrapped(values, ("Promise",))) if has_token(function, "async") else values
        )
