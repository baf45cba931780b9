"""What a script imports and exports, as an ES module or in CommonJS."""

from collections.abc import Iterable
from functools import cached_property

from tree_sitter import Node

from grepmux.api import Mode, Query
from grepmux.api.query import escape_regex
from grepmux.index.resolution import inference
from grepmux.index.resolution.languages.ecmascript.modules import NODE_MODULES, find_files, is_library
from grepmux.index.resolution.model import ANYTHING, UNKNOWN, Alias, Declaration, Entity, Foreign, Kind, Module, follow
from grepmux.index.resolution.nodes import ancestors, child, enclosing, first, has_token, last, parts, type_of
from grepmux.index.resolution.source_file import SourceFile, words

IMPORT_PARTS = words(
    "import_specifier export_specifier import_clause namespace_import namespace_export import_require_clause"
)
EXPORTS = ("exports", "module.exports")


class EcmaScriptExports(SourceFile):
    def declare_import(self, name: Node, parent: Node) -> Declaration | None:
        """Only the name that results is declared: `b` in `a as b`."""
        if child(parent, "alias") not in (None, name):
            return None
        scope = None if "export" in parent.type else self.scope_around(parent)
        return Declaration(self, name, Kind.IMPORT, parent, scope, find_imported=lambda: self.imported_by(parent))

    def imported_by(self, part: Node) -> list[Entity]:
        statement = enclosing(part, ("import_statement", "export_statement"))
        source, original = child(part, "source") or child(statement, "source"), self.text(child(part, "name"))
        if source is None:
            return self.lookup(original, part)
        if part.type == "import_require_clause":
            return self.required(source)
        modules = self.module(source)
        if part.type.startswith("namespace"):
            return modules
        return list(inference.member_meaning(inference.values_of(modules), original or "default").entities)

    def module(self, source: Node) -> list[Entity]:
        specifier = self.text(source)[1:-1]
        if paths := find_files(self.project, self.path, specifier):

            def find(name: str) -> list[Entity]:
                return [entity for file in self.project.files(paths) for entity in file.exported(name)]

            return [Module(paths[0], find)]
        if is_library(self.project, self.path, specifier):
            is_plain = specifier.removeprefix("node:").partition("/")[0] in NODE_MODULES - {"util", "events"}
            return [Foreign(specifier, is_exact=True, is_plain=is_plain, is_imported=True)]
        return [UNKNOWN]

    def required(self, source: Node) -> list[Entity]:
        """What `require` gives: the one thing that a module exports, or the module."""
        modules = self.module(source)
        whole = [entity for module in modules if isinstance(module, Module) for entity in module.find("module.exports")]
        return [entity for entity in whole if isinstance(entity, Declaration)] or modules

    def loaded_source(self, node: Node | None) -> Node | None:
        """The specifier, if this is `require("a")` or `await import("a")`."""
        node = last(node) if type_of(node) == "await_expression" else node
        is_load = type_of(node) == "call_expression" and self.text(child(node, "function")) in ("require", "import")
        return first(child(node, "arguments"), "string") if is_load else None

    def exported(self, name: str) -> list[Entity]:
        return self.remembered("export", name, lambda: follow(self._exported(name)), [])

    def _exported(self, name: str) -> list[Entity]:
        if name == "module.exports":
            return [entity for node in self._whole_exports for entity in self._entities_of(node)]
        found: list[Entity] = [one for one in self.declarations(name) if self._is_exported(one)]
        if name == "default":
            found += (entity for node in self._default_exports for entity in self._entities_of(node))
            return found or self.exported("module.exports")
        for source in () if found else self._reexported:
            for module in self.module(source):
                found += (one for one in module.find(name) if one != UNKNOWN) if isinstance(module, Module) else ()
        for node in () if found else self._whole_exports:
            found += inference.member_meaning(self.value(node), name).entities
        return found

    def _is_exported(self, found: Declaration) -> bool:
        if found.scope is None:
            is_assigned = self.text(child(found.name.parent, "object")) in EXPORTS
            return is_assigned or found.node.type in ("export_specifier", "namespace_export")
        statement = enclosing(found.name, ("export_statement",)) if found.scope == self.root else None
        return statement is not None and not has_token(statement, "default")

    def _entities_of(self, node: Node) -> list[Entity]:
        """What an exported declaration or expression stands for."""
        while node.type == "assignment_expression" and (right := child(node, "right")):
            node = right
        if node.type == "identifier":
            return self.lookup(self.text(node), node)
        if (name := child(node, "name")) and (found := self.declared(name)):
            return [found]
        if source := self.loaded_source(node):
            return self.required(source)
        keyword = next((part for part in node.parent.children if part.type == "default"), None) if node.parent else None
        if keyword:
            return [self.default_at(keyword)]
        return list(self.value(node) or ANYTHING)

    def default_at(self, keyword: Node) -> Declaration:
        """`export default` of something with no name, which the index lists under that word."""
        value = child(keyword.parent, "value") or keyword
        return Declaration(self, keyword, Kind.VARIABLE, value, infer=lambda: self.value(value))

    @cached_property
    def _default_exports(self) -> list[Node]:
        statements = [node for node in parts(self.root, "export_statement") if has_token(node, "default")]
        return [node for statement in statements if (node := child(statement, "declaration", "value"))]

    @cached_property
    def _whole_exports(self) -> list[Node]:
        """What `module.exports =` or `export =` is given."""
        found = [parts(node)[-1] for node in parts(self.root, "export_statement") if has_token(node, "=")]
        for name in self.names("exports"):
            assignment = name.parent and name.parent.parent
            is_set = self.text(name.parent) == "module.exports" and type_of(assignment) == "assignment_expression"
            if is_set and child(assignment, "left") == name.parent and (right := child(assignment, "right")):
                found.append(right)
        return found

    @cached_property
    def _reexported(self) -> list[Node]:
        statements = [node for node in parts(self.root, "export_statement") if has_token(node, "*")]
        return [source for statement in statements if (source := child(statement, "source"))]

    def alias_at(self, name: Node) -> Alias | None:
        parent = name.parent
        assert parent
        if alias := child(parent, "alias"):
            return (
                self._named_export(self.text(alias)) if parent.type == "export_specifier" else Alias(self.text(alias))
            )
        if parent.type == "pair_pattern" and type_of(value := child(parent, "value")) == "identifier":
            return Alias(self.text(value))
        if parent.type == "import_clause" or (parent.type == "export_specifier" and self.text(name) == "default"):
            return self._named_export("default") if parent.type == "export_specifier" else None
        holder = parent.parent
        if parent.type == "member_expression" and self.loaded_source(child(parent, "object")):
            return Alias(self.text(child(holder, "name"))) if type_of(holder) == "variable_declarator" else None
        if parent.type == "pair" and child(parent, "value") == name and holder in self._whole_exports:
            return Alias.exported(self.text(child(parent, "key")))
        left = child(parent, "left") if parent.type == "assignment_expression" else None
        if left and child(parent, "right") == name and self.text(child(left, "object")) in EXPORTS:
            return self._named_export(self.text(child(left, "property")))
        exported = [*self._default_exports, *self._whole_exports]
        is_default = name in exported or (
            parent in exported and name in (child(parent, "name"), child(parent, "right"))
        )
        is_default = is_default or name.type == "default" or (holder in exported and child(parent, "name") == name)
        return self._named_export("default") if is_default else None

    def _named_export(self, word: str) -> Alias:
        if word != "default":
            return Alias.exported(word)
        *folders, name = self.path.split("/")
        stem, bare = name.partition(".")[0], ""
        if stem == "index":
            stem, bare = f"(?:index|{escape_regex(folders[-1] if folders else self.project.name)})", "|['\"][./]+['\"]"
        else:
            stem = escape_regex(stem)
        return Alias("", Query(f"['\"/]{stem}[./a-z]*['\"]{bare}", Mode.REGEX))

    def default_imports(self) -> Iterable[Declaration]:
        names = [
            first(first(node, "import_clause", "import_require_clause"))
            for node in parts(self.root, "import_statement")
        ]
        names += (
            child(name.parent, "alias", "name")
            for name in self.names("default")
            if type_of(name.parent) in IMPORT_PARTS
        )
        for name in self.names("require"):
            holder = next((around for around in ancestors(name) if around.type != "call_expression"), None)
            names.append(child(holder, "name") or child(child(holder, "left"), "property"))
        return [found for name in names if name and name.type in self.NAMES and (found := self.declared(name))]
