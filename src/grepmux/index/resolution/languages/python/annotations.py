"""Python's annotations, classes and signatures."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tree_sitter import Node

from grepmux.index.resolution import inference
from grepmux.index.resolution.languages.python.declarations import FUNCTIONS, PythonDeclarations
from grepmux.index.resolution.model import (
    ANYTHING,
    Declaration,
    Entity,
    Foreign,
    Instance,
    Meaning,
    TypeVariable,
    Values,
    container,
    either,
)
from grepmux.index.resolution.nodes import child, descendants, enclosing, first, last, parts
from grepmux.index.resolution.source_file import words

_TRANSPARENT = words("Annotated ClassVar Final Required NotRequired InitVar Mapped")
_EMPTY_BASES = words("object Generic Protocol ABC")
_RENAMED = {"List": "list", "Dict": "dict", "Set": "set", "Tuple": "tuple", "FrozenSet": "frozenset"}
_QUOTED = re.compile(r"([\w.]+)(\[.*\])?")


class PythonAnnotations(PythonDeclarations):
    def dotted(self, names: Sequence[str], at: Node) -> Meaning:
        """The meaning of the last of these names, which are written with dots at a place."""
        meaning = Meaning(self.lookup(names[0], at))
        for name in names[1:]:
            meaning = inference.member_meaning(inference.values_of(meaning.entities), name)
        return meaning

    def _type(self, node: Node) -> Values:
        kind = node.type
        if kind == "none":
            return ()
        if kind in ("type", "parenthesized_expression", "binary_operator", "union_type", "tuple"):
            return either(map(self.type, parts(node)))
        if kind in ("identifier", "attribute", "member_type"):
            name = node if kind == "identifier" else last(node)
            return self._applied(self.meaning(name).entities, (), node) if name else ANYTHING
        if kind in ("generic_type", "subscript"):
            head, *arguments = parts(node)
            name = last(head) if head.type == "attribute" else head
            arguments = parts(arguments[0]) if kind == "generic_type" else arguments
            if name and name.type == "identifier":
                return self._applied(self.meaning(name).entities, arguments, node)
        if kind == "string":
            quoted = (_QUOTED.fullmatch(one.strip()) for one in self.text(node).strip("'\"").split("|"))
            return either(self._quoted(one, node) if one else ANYTHING for one in quoted)
        return ANYTHING

    def _quoted(self, written: re.Match[str], at: Node) -> Values:
        if written[1] == "None":
            return ()
        entities = self.dotted(written[1].split("."), at).entities
        is_ours = all(isinstance(entity, Declaration) for entity in entities)
        return self._applied(entities, (), at) if is_ours or not written[2] else ANYTHING

    def _applied(self, entities: Sequence[Entity], arguments: Sequence[Node], at: Node) -> Values:
        types = tuple(self.type(argument) for argument in arguments if self.text(argument) != "...")
        name = entities[0].name if entities and isinstance(entities[0], Foreign) else ""
        if name in ("Optional", "Union"):
            return either(types)
        if name in _TRANSPARENT or name in ("Any", "object"):
            return types[0] if types else ANYTHING
        if name == "Self":
            owner = enclosing(at, ("class_definition",))
            return self.this(self.class_at(owner) if owner else None)
        if name in ("type", "Type") and not any(isinstance(one, TypeVariable) for one in either(types)):
            return self.classes_of(either(types))
        if name in ("Coroutine", "Callable"):
            return container("Awaitable", types[-1]) if types and name == "Coroutine" else ANYTHING
        if name:
            is_repeated = len(types) < len(arguments)
            is_plain = isinstance(entities[0], Foreign) and entities[0].is_plain and not types
            return (Foreign("list" if is_repeated else _RENAMED.get(name, name), types, is_plain=is_plain),)
        return inference.objects_of(entities, types)

    def classes_of(self, values: Values) -> Values:
        return (
            either((replace(one, is_static=True),) if isinstance(one, Instance) else ANYTHING for one in values)
            or ANYTHING
        )

    def variable_as_type(self, variable: Declaration) -> Values:
        return self.type(child(variable.node, "right")) if variable.node.type == "assignment" else ANYTHING

    def _written_bases(self, node: Node) -> Values:
        return either(self.type(one) for one in parts(child(node, "superclasses")) if one.type != "keyword_argument")

    def _bases(self, declaration: Declaration) -> Values:
        bases = self._written_bases(declaration.node)
        return tuple(base for base in bases if not (isinstance(base, Foreign) and base.name in _EMPTY_BASES))

    def type_parameters(self, node: Node) -> list[Declaration]:
        if written := child(node, "type_parameters"):
            names = (
                next((one for one in descendants(part) if one.type == "identifier"), part) for part in parts(written)
            )
            return [found for found in map(self.declared, names) if found]
        bases = [base for base in self._written_bases(node) if isinstance(base, Instance | Foreign)]
        used = either(argument for base in bases for argument in base.arguments)
        return [one.parameter for one in used if isinstance(one, TypeVariable)]

    def looks_further(self, members: Sequence[Declaration]) -> bool:
        # `self.name = ...` sets a base's attribute of that name, or calls its property.
        return all(member.scope is None for member in members)

    def required_members(self, declaration: Declaration) -> list[str] | None:
        if not any(
            isinstance(base, Foreign) and base.name == "Protocol" for base in self._written_bases(declaration.node)
        ):
            return None
        inner = descendants(child(declaration.node, "body"), FUNCTIONS)
        return [self.text(child(node, "name")) for node in inner if node.type == "function_definition"]

    def when_called(self, value: Instance) -> Values:
        return inference.member_values((value,), "__init__" if value.is_static else "__call__")

    def parameters(self, function: Node) -> list[Node]:
        return super().parameters(function)[1 if self.receiver(function) else 0 :]

    def receiver_type(self, function: Node) -> Values:
        written = child(first(child(function, "parameters")), "type")
        return self.type(written) if written and self.receiver(function) else ()

    def _result(self, function: Node) -> Values:
        if function.type == "lambda":
            return self.value(child(function, "body"))
        if written := child(function, "return_type"):
            return self.type(written)
        inner = list(descendants(child(function, "body"), FUNCTIONS | {"class_definition", "call", "assignment"}))
        if yields := [first(node) for node in inner if node.type == "yield"]:
            return container("Iterator", either(map(self.value, yields)))
        returned = [first(node) for node in inner if node.type == "return_statement"]
        # A method that returns nothing here may be a stub for subclasses to fill in.
        return either(self.value(node) for node in returned if node) or ANYTHING
