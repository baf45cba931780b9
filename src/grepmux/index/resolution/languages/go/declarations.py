"""Go's scopes, types and method sets."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from posixpath import dirname

from tree_sitter import Node

from grepmux.index.resolution import inference
from grepmux.index.resolution.languages.go.packages import (
    declared_in_package,
    find_package,
    package_files,
    package_name,
)
from grepmux.index.resolution.model import (
    ANYTHING,
    PLAIN,
    UNKNOWN,
    Declaration,
    Entity,
    Environment,
    Foreign,
    Form,
    Instance,
    Kind,
    Meaning,
    Module,
    Values,
    container,
    either,
)
from grepmux.index.resolution.nodes import child, descendants, enclosing, first, last, parts, type_of
from grepmux.index.resolution.source_file import SourceFile, words

FUNCTIONS = words("function_declaration method_declaration func_literal function_type method_elem")
_PARAMETERS = words("parameter_declaration variadic_parameter_declaration")
_ASSIGNING = words("short_var_declaration range_clause receive_statement type_switch_statement")
_PLAIN_TYPES = words(
    "bool byte rune string int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 uintptr float32 float64 "
    "complex64 complex128 len cap copy"
)
_INTERFACES = words("Locker FileInfo DirEntry Signal TB")
"""The exceptions in the packages that otherwise have none."""
_BUILT_IN = _PLAIN_TYPES | words("any error append make new close delete panic recover min max clear nil true false")


class GoDeclarations(SourceFile):
    NAMES = words("identifier type_identifier field_identifier package_identifier label_name")
    SCOPES = FUNCTIONS | words(
        "block if_statement for_statement expression_switch_statement type_switch_statement expression_case "
        "type_case default_case communication_case type_spec"
    )

    def _declare(self, name: Node) -> Declaration | None:
        node = name.parent
        assert node
        kind = node.type
        if kind == "expression_list":
            return self._assigned(name, node)
        if kind == "type_elem" and (method := enclosing(name, FUNCTIONS)):
            receiver = child(method, "receiver")
            is_bound = receiver is not None and name.end_byte <= receiver.end_byte
            return Declaration(self, name, Kind.TYPE_PARAMETER, node, method) if is_bound else None
        if name not in node.children_by_field_name("name"):
            return None
        scope, written = self.scope_around(node), child(node, "type")
        if kind == "function_declaration":
            return Declaration(self, name, Kind.FUNCTION, node, scope)
        if kind == "method_declaration":
            return Declaration(self, name, Kind.FUNCTION, node, find_owner=lambda: self._receiver(node))
        if kind == "method_elem":
            return Declaration(self, name, Kind.FUNCTION, node, find_owner=lambda: self._holder(node))
        if kind == "type_spec":
            return Declaration(self, name, Kind.TYPE, node, scope)
        found = Declaration(self, name, Kind.VARIABLE, node, scope, lambda: self.type(written))
        if kind == "field_declaration":
            found.scope, found.find_owner = None, lambda: self._holder(node)
        elif kind in ("type_alias", "type_parameter_declaration"):
            found.kind = Kind.TYPE_ALIAS if kind == "type_alias" else Kind.TYPE_PARAMETER
        elif kind in _PARAMETERS:
            found.holds_from = body.start_byte if (body := child(scope, "body")) else scope.end_byte
            if kind.startswith("variadic"):
                found.infer = lambda: container("slice", self.type(written))
        elif kind in ("var_spec", "const_spec"):
            found.holds_from = 0 if scope == self.root else node.end_byte
            found.infer = lambda: self._specified(name, node)
        else:
            return None
        return found

    def _specified(self, name: Node, spec: Node) -> Values:
        position = spec.children_by_field_name("name").index(name)
        # A constant with no value repeats the one before it.
        while not child(spec, "type", "value") and spec.prev_named_sibling:
            spec = spec.prev_named_sibling
        return self.type(child(spec, "type")) if child(spec, "type") else self._nth(child(spec, "value"), position)

    def _assigned(self, name: Node, names: Node) -> Declaration | None:
        node = names.parent
        if node is None or node.type not in _ASSIGNING or child(node, "left", "alias") != names:
            return None
        if not any(part.type == ":=" for part in node.children):
            return None
        position, right = parts(names).index(name), child(node, "right", "value")
        infer: Callable[[], Values] = lambda: self._nth(right, position)  # noqa: E731
        if node.type == "range_clause":
            infer = lambda: self.ranged(self.value(right), position)  # noqa: E731
        start = (right or node).end_byte
        return Declaration(self, name, Kind.VARIABLE, node, self.scope_around(names), infer, holds_from=start)

    def _nth(self, right: Node | None, position: int) -> Values:
        given = parts(right) if type_of(right) == "expression_list" else [right] if right else []
        if len(given) != 1:
            return self.value(given[position]) if position < len(given) else ANYTHING
        values = self.value(given[0])
        if any(isinstance(one, Foreign) and one.name == "tuple" for one in values):
            return inference.item(values, position)
        return ANYTHING if position else values

    def ranged(self, values: Values, position: int) -> Values:
        values = self.underlying(values)
        if any(isinstance(one, Foreign) and one.name == "slice" for one in values):
            return inference.type_argument(values, 0) if position else PLAIN
        return inference.type_argument(values, position)

    def underlying(self, values: Values) -> Values:
        """The slice, map or function that a named type is."""
        return either(
            inference.substitute(one.type.file.type(child(one.type.node, "type")), inference.environment_of(one))
            if isinstance(one, Instance) and _body(one.type) is None
            else (one,)
            for one in inference.concrete(values)
        )

    def _receiver(self, method: Node) -> Declaration | None:
        written = child(first(child(method, "receiver")), "type")
        return next((one.type for one in self.type(written) if isinstance(one, Instance)), None)

    def _holder(self, member: Node) -> Declaration | None:
        body = enclosing(member, ("struct_type", "interface_type"))
        return self._type_with_body(body) if body else None

    def _type_with_body(self, body: Node) -> Declaration:
        name = child(body.parent, "name") if type_of(body.parent) == "type_spec" else None
        return (self.declared(name) if name else None) or Declaration(self, body, Kind.TYPE, body)

    def in_scope(self, scope: Node, name: str, use: Node, role: str) -> Sequence[Entity]:
        # A later `:=` in the same block only assigns. At the top, the package's other files count as well.
        return super().in_scope(scope, name, use, role)[:1] if scope != self.root else ()

    def outside(self, name: str, use: Node, role: str) -> list[Entity]:
        if name in self._imports:
            return [self._imports[name]]
        found: list[Entity] = [*self.declared_in(self.root, name)]
        found += (one for one in declared_in_package(self.project, *self._package, name) if one not in found)
        for key, package in self._imports.items():
            if not found and key.startswith(".") and isinstance(package, Module):
                found += package.find(name)
        if found or name not in _BUILT_IN:
            return found or [UNKNOWN]
        return [Foreign(name, is_plain=name in _PLAIN_TYPES, is_imported=True)]

    @cached_property
    def _package(self) -> tuple[str, str]:
        return dirname(self.path), package_name(self.project, self.path)

    @cached_property
    def _imports(self) -> dict[str, Module | Foreign]:
        found = {}
        for statement in parts(self.root, "import_declaration"):
            for spec in (node for node in descendants(statement) if node.type == "import_spec"):
                path, alias = self.text(child(spec, "path"))[1:-1], self.text(child(spec, "name"))
                name, package = self._package_at(path)
                found[f".{path}" if alias == "." else alias or name] = package
        return found

    def _package_at(self, path: str) -> tuple[str, Module | Foreign]:
        unknown: tuple[str, Module | Foreign] = "", Foreign()
        return self.project.remembered("go import", path, lambda: find_package(self.project, path), unknown)

    def _type(self, node: Node) -> Values:
        kind = node.type
        if kind in ("type_identifier", "identifier", "qualified_type", "selector_expression", "generic_type"):
            named = child(node, "type") or node
            entities = self.meaning(child(named, "name", "field") or named).entities
            values = inference.objects_of(entities, self.types(child(node, "type_arguments")))
            return tuple(UNKNOWN if isinstance(one, Foreign) and one.name == "any" else one for one in values)
        if kind == "pointer_type":
            # A pointer to an interface has no methods.
            values = self.type(first(node))
            return tuple(
                Foreign(one.name, one.arguments, True, one.is_plain) if isinstance(one, Foreign) else one
                for one in values
            )
        if kind in ("parenthesized_type", "type_elem", "type_constraint", "negated_type"):
            return either(map(self.type, parts(node)))
        if kind in ("slice_type", "array_type", "implicit_length_array_type"):
            return container("slice", self.type(child(node, "element")))
        if kind == "map_type":
            return container("map", self.type(child(node, "key")), self.type(child(node, "value")))
        if kind == "channel_type":
            return container("chan", self.type(last(node)))
        if kind in ("struct_type", "interface_type"):
            return (Instance(self._type_with_body(node)),)
        return self.function(node) if kind == "function_type" else ANYTHING

    def type_parameters(self, node: Node) -> list[Declaration]:
        holder = child(node, "type_parameters", "receiver")
        names = (one for one in descendants(holder) if one.type in self.NAMES)
        return [found for found in map(self.declared, names) if found and found.kind is Kind.TYPE_PARAMETER]

    def member_environment(self, member: Declaration, holder: Instance) -> Environment:
        if member.node.type != "method_declaration":
            return super().member_environment(member, holder)
        return dict(zip(self.type_parameters(member.node), holder.arguments, strict=False))

    def own_members(self, owner: Declaration, name: str) -> list[Declaration]:
        return self.remembered("members", (owner.key, name), lambda: self._own_members(owner, name), [])

    def _own_members(self, owner: Declaration, name: str) -> list[Declaration]:
        if found := super().own_members(owner, name):
            return found
        for written in self._embedded(owner):
            own = child(child(written, "type") or written, "name") or child(written, "type") or written
            if self.text(own) == name:
                # An embedded field has the name of its type, and is a use of that type too.
                return [Declaration(self, own, Kind.VARIABLE, written, None, partial(self.type, written))]
        if owner.scope != self.root or self.is_interface(owner):
            return []
        paths = [
            path for path in package_files(self.project, *self._package) if owner.text in self.project.read(path).text
        ]
        methods = (one for file in self.project.files(paths, name) for one in file.declarations(name))
        return [one for one in methods if one.node.type == "method_declaration" and one.owner == owner]

    def _embedded(self, declaration: Declaration) -> list[Node]:
        body = _body(declaration)
        fields = [one for one in parts(first(body, "field_declaration_list")) if not child(one, "name")]
        return [node for one in (*fields, *parts(body, "type_elem")) if (node := first(one))]

    def _bases(self, declaration: Declaration) -> Values:
        if _body(declaration) is None:
            return tuple(one for one in self.type(child(declaration.node, "type")) if isinstance(one, Instance))
        return either(map(self.type, self._embedded(declaration)))

    @property
    def prefers_nearest_base(self) -> bool:
        return True

    def required_members(self, declaration: Declaration) -> list[str] | None:
        body = _body(declaration)
        if type_of(body) != "interface_type":
            return None
        return [self.text(child(method, "name")) for method in parts(body, "method_elem")]

    def has_subtypes(self, declaration: Declaration) -> bool:
        return self.is_interface(declaration)

    def stands_for(self, owner: Declaration, member: Declaration, foreign: Foreign) -> bool:
        is_method = member.kind is Kind.FUNCTION and member.text[:1].isupper()
        return is_method and (foreign.name in _INTERFACES or not (foreign.is_exact or foreign.is_plain))

    def can_reach(self, target: Declaration, meaning: Meaning) -> bool:
        is_visible = target.text[:1].isupper() or dirname(target.file.path) == dirname(self.path)
        # No expression is a package.
        is_misplaced = meaning.form is Form.MEMBER and not target.find_owner and UNKNOWN in meaning.receiver
        return is_visible and not is_misplaced and super().can_reach(target, meaning)

    def parameters(self, function: Node) -> list[Node]:
        return _one_for_each_name(child(function, "parameters"))

    def takes(self, function: Node, count: int) -> bool:
        parameters = self.parameters(function)
        is_variadic = bool(parameters) and parameters[-1].type.startswith("variadic")
        return count >= len(parameters) - 1 if is_variadic else count == len(parameters)

    def when_called(self, value: Instance) -> Values:
        return () if value.is_static else self.underlying((value,))

    def _result(self, function: Node) -> Values:
        written = child(function, "result")
        if type_of(written) != "parameter_list":
            return self.type(written)
        results = [self.type(child(one, "type")) for one in _one_for_each_name(written)]
        return results[0] if len(results) == 1 else container("tuple", *results)


def _body(declaration: Declaration) -> Node | None:
    """The `struct {...}` or `interface {...}` of a type."""
    body = child(declaration.node, "type") or declaration.node
    return body if body.type in ("struct_type", "interface_type") else None


def _one_for_each_name(listed: Node | None) -> list[Node]:
    return [one for one in parts(listed) for _ in one.children_by_field_name("name") or [one]]
