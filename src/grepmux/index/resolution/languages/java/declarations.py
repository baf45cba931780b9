"""Java's scopes, imports and packages."""

from collections.abc import Sequence
from functools import cached_property
from posixpath import dirname

from tree_sitter import Node

from grepmux.index.resolution import inference
from grepmux.index.resolution.layout import closest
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
    container,
    either,
)
from grepmux.index.resolution.nodes import child, enclosing, first, has_token, last, parts, type_of
from grepmux.index.resolution.source_file import SourceFile, words

TYPES = words("class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration")
BODIES = words("class_body interface_body enum_body annotation_type_body")
CONSTRUCTORS = words("constructor_declaration compact_constructor_declaration")
_METHODS = CONSTRUCTORS | {"method_declaration", "annotation_type_element_declaration"}
_LOCALS = words("formal_parameter catch_formal_parameter resource enhanced_for_statement instanceof_expression")
PLAIN_TYPES = words(
    "String StringBuilder Integer Long Short Byte Double Float Boolean Character Math System Path File Instant "
    "Duration LocalDate LocalDateTime BigDecimal BigInteger UUID URI URL Pattern Matcher Locale ByteBuffer"
)


class JavaDeclarations(SourceFile):
    NAMES = words("identifier type_identifier")
    SCOPES = (TYPES | BODIES | _METHODS) | words(
        "block constructor_body lambda_expression for_statement enhanced_for_statement catch_clause switch_block "
        "switch_rule try_with_resources_statement"
    )

    def _declare(self, name: Node) -> Declaration | None:
        node = name.parent
        assert node
        kind = node.type
        if kind == "type_parameter":
            bounds = parts(first(node, "type_bound"))
            infer = (lambda: either(map(self.type, bounds))) if bounds else None
            return Declaration(self, name, Kind.TYPE_PARAMETER, node, self.scope_around(node), infer)
        if kind == "inferred_parameters" or (kind == "lambda_expression" and child(node, "parameters") == name):
            function, position = self.scope_around(name), parts(node).index(name)
            return Declaration(
                self, name, Kind.VARIABLE, node, function, lambda: self.lambda_parameter(function, position)
            )
        is_pattern = kind in ("type_pattern", "record_pattern_component") and name.type == "identifier"
        if child(node, "name") != name and not is_pattern:
            return None
        if kind in TYPES or kind in _METHODS:
            found = Declaration(
                self, name, Kind.TYPE if kind in TYPES else Kind.FUNCTION, node, self.scope_around(node)
            )
        elif kind in _LOCALS or is_pattern or kind in ("variable_declarator", "enum_constant"):
            found = Declaration(self, name, Kind.VARIABLE, node, self.scope_around(name), lambda: self._variable(node))
            found.holds_from = name.start_byte
        else:
            return None
        scope = found.scope
        if scope and (scope.type in BODIES or scope.type == "record_declaration"):
            body = child(scope, "body") or scope
            found.scope, found.find_owner = None, lambda: self.type_with_body(body)
        return found

    def _variable(self, node: Node) -> Values:
        if node.type == "enum_constant":
            return (Instance(self.type_with_body(node.parent)),) if node.parent else ANYTHING
        if node.type == "catch_formal_parameter":
            return either(map(self.type, parts(first(node, "catch_type"))))
        holder = (node.parent or node) if node.type == "variable_declarator" else node
        untagged = [part for part in parts(holder) if part.type != "modifiers"]
        written = child(holder, "type", "right") or untagged[0]
        if self.text(written) == "var":
            values = self.value(child(node, "value"))
            return inference.item(values, None) if node.type == "enhanced_for_statement" else values
        is_array = holder.type == "spread_parameter" or child(node, "dimensions")
        return container("array", self.type(written)) if is_array else self.type(written)

    def type_with_body(self, body: Node) -> Declaration:
        """An anonymous class is known by its body."""
        name = child(body.parent, "name") if type_of(body.parent) in TYPES else None
        return (self.declared(name) if name else None) or Declaration(self, body, Kind.TYPE, body)

    def type_around(self, node: Node) -> Declaration | None:
        body = enclosing(node, BODIES)
        return self.type_with_body(body) if body else None

    def fits(self, declaration: Declaration, role: str) -> bool:
        if declaration.node.type in CONSTRUCTORS:
            return role == "constructor"
        if role == "call":
            # A record's component is also its accessor.
            return declaration.kind is Kind.FUNCTION or (
                declaration.node.type == "formal_parameter" and not declaration.scope
            )
        if role == "type":
            return declaration.kind in (Kind.TYPE, Kind.TYPE_PARAMETER)
        return not role or (role == "value" and declaration.kind is not Kind.FUNCTION)

    def in_scope(self, scope: Node, name: str, use: Node, role: str) -> Sequence[Entity]:
        if scope.type not in BODIES:
            seen = super().in_scope(scope, name, use, role)
            return [one for one in seen if isinstance(one, Declaration) and self.fits(one, role)][-1:]
        members = inference.member_meaning(self.this(self.type_with_body(scope)), name, role).entities
        return [member for member in members if member != UNKNOWN]

    def outside(self, name: str, use: Node, role: str) -> list[Entity]:
        return self.remembered("outside", (name, role), lambda: self._imported(name, role), [UNKNOWN])

    def _imported(self, name: str, role: str) -> list[Entity]:
        single = [one for names, _ in self._imports if names[-1] == name for one in self.dotted(names, role)]
        if known := [one for one in single if one != UNKNOWN]:
            return known
        found = self._package_member(self._package, name) if role != "call" else []
        for names in (names for names, is_wildcard in self._imports if is_wildcard and not found):
            holder = inference.values_of(self.dotted(names[:-1]))
            found += (
                one for one in inference.member_meaning(holder, name, role).entities if isinstance(one, Declaration)
            )
        if found or role == "call" or single:
            return found or [UNKNOWN]
        if name[:1].islower():
            return (
                self.dotted([name])
                if name in ("java", "javax") or self.project.layout.folders_ending(name)
                else [UNKNOWN]
            )
        # A class of the repository that is not found here may be in another JVM language.
        is_ours = any(self.project.layout.files_ending(name + ending) for ending in (".kt", ".scala", ".groovy"))
        return [UNKNOWN if is_ours or name.isupper() else Foreign(name, (), True, name in PLAIN_TYPES, True)]

    def dotted(self, names: Sequence[str], role: str = "") -> list[Entity]:
        """What a fully qualified name means."""
        entities: list[Entity] = [self._package_named(names[0])]
        for at, name in enumerate(names[1:], 2):
            found = inference.member_meaning(inference.values_of(entities), name, role if at == len(names) else "type")
            entities = list(found.entities)
        return entities

    def _package_named(self, package: str) -> Module:
        def find(name: str) -> list[Entity]:
            if found := self._package_member(package, name):
                return found
            if name[:1].islower():
                return [self._package_named(f"{package}.{name}")]
            is_ours = self.project.layout.folders_ending(package.replace(".", "/"))
            return [UNKNOWN if is_ours else Foreign(name, (), True, name in PLAIN_TYPES, True)]

        return Module(package, find)

    def _package_member(self, package: str, name: str) -> list[Entity]:
        project = self.project

        def declared(paths: list[str], holding: str = "") -> list[Entity]:
            files = (file for file in project.files(paths, holding) if isinstance(file, JavaDeclarations))
            return [one for file in files if file._package == package for one in file.declared_in(file.root, name)]

        def search() -> list[Entity]:
            named = project.layout.files_ending(f"{name}.java")
            in_place = [path for path in named if f"/{dirname(path)}".endswith("/" + package.replace(".", "/"))]
            found = declared(closest(in_place, self.path) or named)
            if found or package != self._package or name in PLAIN_TYPES or not name[:1].isupper():
                return found
            # A class that is not public may be in any file of its package.
            folders = {dirname(self.path), *project.layout.folders_ending(package.replace(".", "/"))}
            beside = [path for folder in sorted(folders) for path in project.layout.in_folder(folder, ".java")]
            return [
                one for word in ("class", "interface", "enum", "record") for one in declared(beside, f"{word} {name}")
            ]

        return project.remembered("java", (dirname(self.path), package, name), search, [])

    @cached_property
    def _package(self) -> str:
        return self.text(last(first(self.root, "package_declaration")))

    @cached_property
    def _imports(self) -> list[tuple[list[str], bool]]:
        """The parts of each imported name, and whether the last is `*`."""
        return [
            ([*self.text(first(node)).split("."), *(["*"] if is_wildcard else [])], is_wildcard)
            for node in parts(self.root, "import_declaration")
            for is_wildcard in [has_token(node, "asterisk")]
        ]

    def _type(self, node: Node) -> Values:
        kind = node.type
        if kind in ("type_identifier", "scoped_type_identifier", "generic_type"):
            named = parts(node)[0] if kind == "generic_type" else node
            entities = self.meaning(last(named) or named).entities
            values = inference.objects_of(entities, self.types(first(node, "type_arguments")))
            return tuple(UNKNOWN if isinstance(one, Foreign) and one.name == "Object" else one for one in values)
        if kind == "array_type":
            return container("array", self.type(child(node, "element")))
        if kind in ("wildcard", "annotated_type"):
            return ANYTHING if first(node, "super") else self.type(last(node))
        is_primitive = kind in ("integral_type", "floating_point_type", "boolean_type")
        return (Foreign(self.text(node), is_exact=True, is_plain=True),) if is_primitive else ANYTHING

    def _bases(self, declaration: Declaration) -> Values:
        node = declaration.node
        if node.type in BODIES:
            holder = node.parent
            return (
                self._variable(holder)
                if holder and holder.type == "enum_constant"
                else self.type(child(holder, "type"))
            )
        listed = parts(first(first(node, "super_interfaces", "extends_interfaces")))
        return either(map(self.type, [*parts(child(node, "superclass")), *listed]))

    def is_interface(self, declaration: Declaration) -> bool:
        return declaration.node.type == "interface_declaration"

    def lambda_parameter(self, function: Node, position: int) -> Values:
        raise NotImplementedError
