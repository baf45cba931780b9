"""Python's scopes, and the statements that bind a name."""

import builtins
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from tree_sitter import Node

from grepmux.index.resolution import inference
from grepmux.index.resolution.languages.python.modules import find_module
from grepmux.index.resolution.model import (
    ANYTHING,
    UNKNOWN,
    Alias,
    Declaration,
    Entity,
    Foreign,
    Instance,
    Kind,
    Module,
    Value,
    Values,
    container,
    either,
    follow,
)
from grepmux.index.resolution.nodes import ancestors, child, descendants, enclosing, first, holds, parts, type_of
from grepmux.index.resolution.source_file import SourceFile, words

FUNCTIONS = words("function_definition lambda")
PARAMETER_LISTS = words("parameters lambda_parameters")
_COMPREHENSIONS = words("list_comprehension set_comprehension dictionary_comprehension generator_expression")
_PATTERNS = words("pattern_list tuple_pattern list_pattern tuple list parenthesized_expression")
_SPLATS = words("list_splat_pattern dictionary_splat_pattern list_splat")
_IMPORTS = words("import_statement import_from_statement")
_PLAIN_BUILTINS = words("str bytes bytearray int float bool complex open repr len range format chr hex")
_TYPE_VARIABLES = words("TypeVar ParamSpec")


class PythonDeclarations(SourceFile):
    NAMES = words("identifier")
    SCOPES = FUNCTIONS | _COMPREHENSIONS | {"class_definition"}

    def _declare(self, name: Node) -> Declaration | None:
        parent = name.parent
        assert parent
        kind = parent.type
        if kind in ("function_definition", "class_definition") and child(parent, "name") == name:
            return self._definition(name, parent)
        if kind in ("dotted_name", "aliased_import") and (statement := enclosing(name, _IMPORTS)):
            return self._import(name, parent, statement)
        if kind == "attribute":
            return self._attribute(name, parent)
        if kind in ("type", "generic_type"):
            return self._type_name(name)
        if kind in ("dotted_name", "splat_pattern") or (kind == "as_pattern" and first(parent) != name):
            is_capture = len(parts(parent)) == 1 and type_of(parent.parent) != "class_pattern"
            return self._variable(name, parent, None) if is_capture or kind == "as_pattern" else None
        return self._parameter(name, parent) or self._assigned(name, name)

    def _definition(self, name: Node, node: Node) -> Declaration:
        found = self._placed(Declaration(self, name, Kind.TYPE, node))
        if node.type == "function_definition":
            found.kind = Kind.FUNCTION
            marks = self.decorators(node)
            if any(mark.endswith("property") for mark in marks):
                found.infer, found.is_typed = lambda: self.result(node), True
            elif marks & {"setter", "deleter"}:
                found.infer = tuple
        return found

    def _placed(self, found: Declaration) -> Declaration:
        """Give a declaration its scope and, in a class, its owner."""
        is_definition = found.node.type in ("function_definition", "class_definition")
        scope = self.scope_around(found.node if is_definition else found.name)
        while found.node.type == "named_expression" and scope.type in _COMPREHENSIONS:
            scope = self.scope_around(scope)
        if scope.type == "class_definition":
            found.find_owner, found.holds_from = lambda: self.class_at(scope), found.node.end_byte
        elif scope.type == "function_definition":
            found.holds_from = (child(scope, "body") or scope).start_byte
            if self._outer_names:
                moved = self._outer_names.get((scope.id, self.text(found.name)))
                scope = self.root if moved == "global_statement" else self.scope_around(scope) if moved else scope
                found.holds_from = 0 if moved else found.holds_from
        found.scope = scope
        return found

    @cached_property
    def _outer_names(self) -> dict[tuple[int, str], str]:
        """The names that `global` and `nonlocal` list, by their function."""
        found: dict[tuple[int, str], str] = {}
        for keyword in (b"global ", b"nonlocal "):
            at = self.code.find(keyword)
            while at >= 0:
                statement = self.node_at(at, at + len(keyword))
                if statement.type in ("global_statement", "nonlocal_statement"):
                    scope = self.scope_around(statement)
                    found |= {(scope.id, self.text(name)): statement.type for name in parts(statement)}
                at = self.code.find(keyword, at + 1)
        return found

    def _variable(self, name: Node, node: Node, infer: Callable[[], Values] | None) -> Declaration:
        return self._placed(Declaration(self, name, Kind.VARIABLE, node, infer=infer))

    def _parameter(self, name: Node, parent: Node) -> Declaration | None:
        node = parent if parent.type in _SPLATS else name
        if node.parent and node.parent.type.endswith("_parameter") and first(node.parent) == node:
            node = node.parent
        if node.parent is None or node.parent.type not in PARAMETER_LISTS or node.parent.parent is None:
            return None
        function, written = node.parent.parent, child(node, "type")

        def infer() -> Values:
            if parent.type in _SPLATS:
                return container("list" if parent.type == "list_splat_pattern" else "dict", self.type(written))
            if first(node.parent) == node and (receiver := self.receiver(function)):
                return receiver
            return self.type(written) if written else self.unannotated(name, function)

        start = (child(function, "body") or function).start_byte
        return Declaration(self, name, Kind.VARIABLE, node, function, infer, holds_from=start, is_typed=bool(written))

    def _assigned(self, name: Node, target: Node) -> Declaration | None:
        """The declaration, if `target` is assigned to."""
        positions: list[int | None] = []
        statement = target.parent
        while statement and statement.type in _PATTERNS | _SPLATS:
            if statement.type != "parenthesized_expression":
                has_splat = statement.type in _SPLATS or parts(statement, *_SPLATS)
                positions.insert(0, None if has_splat else parts(statement).index(target))
            target, statement = statement, statement.parent
        if statement is None or (whole := self._assigned_value(target, statement)) is None:
            return None

        def infer() -> Values:
            values = whole()
            for position in positions:
                values = ANYTHING if position is None else inference.item(values, position)
            return values

        found = self._variable(name, statement, infer)
        written, right = child(statement, "type"), child(statement, "right")
        if written and self.text(written).endswith("TypeAlias"):
            found.kind, found.infer = Kind.TYPE_ALIAS, lambda: self.type(right)
        elif written and not self.text(written).endswith("Final"):
            found.infer, found.is_typed = lambda: self.type(written), True
        elif self.text(child(right, "function")).rpartition(".")[2] in _TYPE_VARIABLES:
            options = parts(child(right, "arguments"), "keyword_argument")
            bound = next((child(one, "value") for one in options if self.text(child(one, "name")) == "bound"), None)
            found.kind, found.infer = Kind.TYPE_PARAMETER, lambda: self.type(bound)
        elif found.find_owner and type_of(right) == "call":
            found.infer = lambda: either(map(self._as_attribute, infer()))
        elif found.find_owner:
            # A class that is named in another's body, such as `form_class`, is there for subclasses to replace.
            found.infer = lambda: inference.or_subtypes(infer())
        return found

    def _as_attribute(self, value: Value) -> Values:
        """An object in a class's body may be a descriptor, such as a model's foreign key, and so stand for another."""
        if isinstance(value, Instance) and not value.is_static:
            ancestry = inference.lineage(value)
            has_getter = UNKNOWN not in inference.member_meaning((value,), "__get__").entities
            return (
                (value, UNKNOWN) if has_getter or not all(isinstance(one, Instance) for one in ancestry) else (value,)
            )
        is_opaque = isinstance(value, Foreign) and not value.is_plain and value.name not in self.FINAL_TYPES
        return ANYTHING if is_opaque else (value,)

    def _assigned_value(self, target: Node, statement: Node) -> Callable[[], Values] | None:
        if statement.type == "assignment" and child(statement, "left") == target:
            return lambda: self.value(child(statement, "right"))
        if statement.type == "named_expression" and child(statement, "name") == target:
            return lambda: self.value(child(statement, "value"))
        if statement.type in ("for_statement", "for_in_clause") and child(statement, "left") == target:
            return lambda: self.elements(self.value(child(statement, "right")))
        if statement.type == "as_pattern_target" and (pattern := statement.parent):
            if type_of(pattern.parent) == "except_clause":
                return lambda: self.type(first(pattern))
            return lambda: self.entered(self.value(first(pattern)))
        return None

    def _attribute(self, name: Node, node: Node) -> Declaration | None:
        """`self.name = ...` declares a member."""
        receiver = child(node, "object")
        if receiver is None or receiver == name or receiver.type != "identifier":
            return None
        found = self._assigned(name, node)
        method = enclosing(node, ("function_definition",)) if found else None
        if found is None or method is None or (scope := self.scope_around(method)).type != "class_definition":
            return None
        own = first(child(method, "parameters"))
        if self.text(first(own) or own) != self.text(receiver) or "staticmethod" in self.decorators(method):
            return None
        found.scope, found.find_owner = None, lambda: self.class_at(scope)
        return found

    def _type_name(self, name: Node) -> Declaration | None:
        node = name
        while node.parent and node.parent.type in ("type", "generic_type", "constrained_type"):
            if first(node.parent) != node:
                return None
            node = node.parent
        holder = node.parent
        if holder and holder.type == "type_alias_statement" and first(holder) == node:
            found = self._variable(name, holder, lambda: self.type(parts(holder)[-1]))
            found.kind = Kind.TYPE_ALIAS
            return found
        if holder and holder.type == "type_parameter" and type_of(holder.parent) in self.SCOPES:
            bound = parts(first(node, "constrained_type"))[1:]
            infer = (lambda: self.type(bound[0])) if bound else None
            return Declaration(self, name, Kind.TYPE_PARAMETER, node, holder.parent, infer)
        return None

    def _import(self, name: Node, parent: Node, statement: Node) -> Declaration | None:
        if parent.type == "aliased_import":
            path = child(parent, "name")
        elif parent.parent == statement and first(parent) == name and child(statement, "module_name") != parent:
            path = name
        else:
            return None
        found = Declaration(self, name, Kind.IMPORT, statement)
        found.find_imported = lambda: self.imported_by(statement, self.text(path))
        return self._placed(found)

    def imported_by(self, statement: Node, name: str) -> list[Entity]:
        source = child(statement, "module_name")
        modules = find_module(self.project, self.path, self.text(source).replace(" ", "") if source else name)
        return list(inference.member_meaning(inference.values_of(modules), name).entities) if source else modules

    def alias_at(self, name: Node) -> Alias | None:
        holder = name.parent and name.parent.parent
        if holder is None or holder.type != "aliased_import":
            return None
        word = self.text(child(holder, "alias"))
        return Alias.exported(word) if self.scope_around(holder) == self.root else Alias(word)

    def scopes_seen_from(self, use: Node) -> Iterator[Node]:
        is_nested = False
        for around in ancestors(use):
            if around.type in self.SCOPES:
                body = child(around, "body")
                if around.type != "class_definition" or not is_nested:
                    yield around
                is_nested = is_nested or (around.type in FUNCTIONS and holds(body, use))
        yield self.root

    def outside(self, name: str, use: Node, role: str) -> list[Entity]:
        if found := self._from_wildcards(name):
            return found
        if hasattr(builtins, name):
            return [Foreign(name, is_exact=True, is_plain=name in _PLAIN_BUILTINS, is_imported=True)]
        return [UNKNOWN]

    def exported(self, name: str) -> list[Entity]:
        return follow(self.declared_in(self.root, name)) or self._from_wildcards(name)

    def _from_wildcards(self, name: str) -> list[Entity]:
        def search() -> list[Entity]:
            for module in reversed(self._wildcards):
                found = follow(module.find(name)) if isinstance(module, Module) else []
                if any(entity != UNKNOWN for entity in found):
                    return found
            return []

        return self.remembered("wildcard", name, search, [])

    @cached_property
    def _wildcards(self) -> Sequence[Entity]:
        if b"import *" not in self.code:
            return ()
        statements = descendants(self.root, self.SCOPES | _IMPORTS | {"expression_statement"})
        sources = [child(node, "module_name") for node in statements if first(node, "wildcard_import")]
        return [module for source in sources for module in find_module(self.project, self.path, self.text(source))]

    def class_at(self, node: Node) -> Declaration | None:
        name = child(node, "name") if node.type == "class_definition" else None
        return self.declared(name) if name else None

    def decorators(self, definition: Node) -> set[str]:
        """Their last names."""
        holder = definition.parent if type_of(definition.parent) == "decorated_definition" else None
        return {self.text(mark).partition("(")[0].rpartition(".")[2].strip("@ ") for mark in parts(holder, "decorator")}

    def receiver(self, function: Node) -> Values:
        """What the first parameter is, if the function is a method."""
        owner, marks = self.class_at(self.scope_around(function)), self.decorators(function)
        if owner is None or function.type == "lambda" or "staticmethod" in marks:
            return ()
        is_static = "classmethod" in marks or self.text(child(function, "name")) in ("__new__", "__init_subclass__")
        return self.this(owner, is_static=is_static)

    def unannotated(self, name: Node, function: Node) -> Values:
        """What a parameter with no annotation is."""
        raise NotImplementedError

    def elements(self, values: Values) -> Values:
        raise NotImplementedError

    def entered(self, values: Values) -> Values:
        """What `with` makes of a value."""
        raise NotImplementedError
