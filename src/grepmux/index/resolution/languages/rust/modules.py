"""Rust's paths and `use` declarations."""

from collections.abc import Iterator, Sequence
from posixpath import dirname

from tree_sitter import Node

from grepmux.index.resolution import inference
from grepmux.index.resolution.languages.rust import crates
from grepmux.index.resolution.layout import joined
from grepmux.index.resolution.model import UNKNOWN, Alias, Declaration, Entity, Foreign, Kind, Module, Values, follow
from grepmux.index.resolution.nodes import ancestors, child, descendants, enclosing, first, holds, last, parts, type_of
from grepmux.index.resolution.source_file import SourceFile, words

PATHS = words("scoped_identifier scoped_type_identifier")
PLAIN_TYPES = words("String PathBuf Path Duration Instant OsString OsStr File Formatter")
_PRELUDE = PLAIN_TYPES | words(
    "std core alloc Option Some None Result Ok Err Vec Box Default Clone Copy From Into TryFrom TryInto Iterator "
    "IntoIterator AsRef ToString Fn FnMut FnOnce Drop Send Sync Sized PartialEq Eq PartialOrd Ord Extend FromIterator"
)


class RustModules(SourceFile):
    def declare_import(self, name: Node) -> Declaration | None:
        """The name that a `use` binds: the last of a path, or its alias."""
        node = name.parent if type_of(name.parent) in PATHS and child(name.parent, "name") == name else name
        holder = node and node.parent
        if node is None or holder is None:
            return None
        if holder.type in ("use_as_clause", "extern_crate_declaration") and child(holder, "alias") == name:
            node = child(holder, "path", "name") or node
        elif holder.type == "scoped_use_list" and first(child(holder, "list"), "self"):
            pass
        elif holder.type not in ("use_declaration", "use_list"):
            return None
        path = node
        return Declaration(
            self, name, Kind.IMPORT, holder, self.scope_around(holder), find_imported=lambda: self.path_to(path)
        )

    def alias_at(self, name: Node) -> Alias | None:
        holder = name.parent.parent if name.parent and name.parent.type in PATHS else name.parent
        word = self.text(child(holder, "alias")) if type_of(holder) == "use_as_clause" else "_"
        return None if word == "_" else Alias.exported(word)

    def path_to(self, node: Node, role: str = "") -> list[Entity]:
        """What a path means, with the prefix that an enclosing `use a::{...}` gives it."""
        kind, text = node.type, self.text(node)
        if kind in PATHS:
            before, name = child(node, "path"), self.text(child(node, "name"))
            if before is None:
                return self._crate_named(name)
            return self.step(self.path_to(before, "type"), name, role)
        if kind in ("generic_type", "generic_type_with_turbofish", "bracketed_type"):
            return list(self.type(node))
        listed = enclosing(node, ("use_list",))
        if listed and (prefix := child(listed.parent, "path")):
            return (
                self.path_to(prefix, "type") if kind == "self" else self.step(self.path_to(prefix, "type"), text, role)
            )
        return self.first_step(text, node, role)

    def first_step(self, name: str, at: Node, role: str) -> list[Entity]:
        if name in ("crate", "$crate"):
            return self._files_module(crates.roots_of(self.project, self.path))
        if name in ("self", "super"):
            own = self._module(self._module_around(at))
            return [own] if name == "self" else list(own.find("super"))
        return self.lookup(name, at, role)

    def step(self, before: Sequence[Entity], name: str, role: str) -> list[Entity]:
        found = inference.member_meaning(self.as_qualifier(before), name, "path").entities
        return [one for one in found if not isinstance(one, Declaration) or self.fits(one, role)] or [UNKNOWN]

    def as_qualifier(self, entities: Sequence[Entity]) -> Values:
        """What stands before `::`, as something that has members."""
        types = [
            one
            for one in entities
            if isinstance(one, Declaration) and one.kind in (Kind.TYPE_ALIAS, Kind.TYPE_PARAMETER)
        ]
        return inference.objects_of(types) if types else inference.values_of(entities)

    def module_of(self, item: Node) -> list[Entity]:
        """The module that a `mod` item declares."""
        if body := child(item, "body"):
            return [self._module(body)]
        before = item.prev_named_sibling
        while before and before.type in ("attribute_item", "line_comment"):
            if self.text(first(first(before))) == "path":
                place = joined(dirname(self.path), self.text(child(first(before), "value")).strip('"'))
                return self._files_module([place])
            before = before.prev_named_sibling
        return self._submodule(item, self.text(child(item, "name")))

    def _submodule(self, inside: Node, name: str) -> list[Entity]:
        inline = [self.text(child(around, "name")) for around in ancestors(inside) if around.type == "mod_item"]
        return self._files_module(crates.submodule_files(self.project, self.path, [*reversed(inline), name]))

    def _files_module(self, paths: list[str]) -> list[Entity]:
        def find(name: str) -> list[Entity]:
            return next(filter(None, (file.exported(name) for file in self.project.files(paths))), [])

        return [Module(paths[0], find)] if paths else [UNKNOWN]

    def _module(self, body: Node) -> Module:
        return Module(f"{self.path}:{body.start_byte}", lambda name: self._in_module(body, name))

    def _module_around(self, node: Node) -> Node:
        bodies = (child(around, "body") for around in ancestors(node) if around.type == "mod_item")
        return next((body for body in bodies if body and holds(body, node) and body != node), self.root)

    def exported(self, name: str) -> list[Entity]:
        return self._in_module(self.root, name)

    def _in_module(self, body: Node, name: str) -> list[Entity]:
        if name == "super":
            if body == self.root:
                return self._files_module(crates.parents_of(self.project, self.path))
            return [self._module(self._module_around(body))]
        found = follow(self.declared_in(body, name)) or self._from_globs(body, name)
        # A macro may hold the `mod` item.
        return found or [one for one in self._submodule(first(body) or body, name) if one != UNKNOWN]

    def _from_globs(self, scope: Node, name: str) -> list[Entity]:
        def globs() -> list[Node]:
            inner = (node for use in parts(scope, "use_declaration") for node in descendants(use))
            return [node for node in inner if node.type == "use_wildcard"]

        def search() -> list[Entity]:
            for glob in self.remembered("globs", scope.id, globs, list[Node]()):
                holders = self._globbed_by(glob)
                for one in self.step([holder for holder in holders if not isinstance(holder, Foreign)], name, ""):
                    is_method = isinstance(one, Declaration) and one.find_owner and one.node.type != "enum_variant"
                    if one != UNKNOWN and not is_method:
                        found.append(one)
            return found

        found: list[Entity] = []
        return self.remembered("globbed", (scope.id, name), search, [])

    def _globbed_by(self, glob: Node) -> list[Entity]:
        """What stands before a `*`."""
        path = last(glob) or child(glob.parent and glob.parent.parent, "path")
        return self.remembered("glob", glob.id, lambda: self.path_to(path, "type") if path else [], [])

    def scopes_seen_from(self, use: Node) -> Iterator[Node]:
        for scope in super().scopes_seen_from(use):
            yield scope
            if type_of(scope.parent) == "mod_item":
                return

    def in_scope(self, scope: Node, name: str, use: Node, role: str) -> Sequence[Entity]:
        # The first name of `use a::a` does not mean what that very line binds.
        found = [
            one
            for one in self.declared_in(scope, name)
            if one.holds_from <= use.start_byte
            and not (one.kind is Kind.IMPORT and holds(enclosing(one.name, ("use_declaration",)), use))
        ]
        variables = [one for one in found if one.holds_from and self.fits(one, role)]
        return variables[-1:] or found or self._from_globs(scope, name)

    def outside(self, name: str, use: Node, role: str) -> list[Entity]:
        if role == "macro":
            return [UNKNOWN]
        if name in _PRELUDE or crates.library_named(self.project, name):
            return self._crate_named(name)
        if found := [one for one in self._submodule(use, name) if one != UNKNOWN and role == "type"]:
            return found
        starts_path = role == "type" and name.islower() and use.type != "type_identifier"
        return self._crate_named(name) if starts_path else [UNKNOWN]

    def _crate_named(self, name: str) -> list[Entity]:
        if library := crates.library_named(self.project, name):
            return self._files_module([library])
        has_manifest = self.project.layout.nearest(self.path, "Cargo.toml")
        is_foreign = name in _PRELUDE or has_manifest
        return [Foreign(name, is_exact=True, is_plain=name in PLAIN_TYPES, is_imported=True) if is_foreign else UNKNOWN]
