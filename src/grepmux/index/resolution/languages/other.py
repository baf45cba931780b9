"""Any other language: scopes and imports by its `bindings` queries, and `this` by the index's definitions."""

import re
from collections.abc import Iterator
from functools import cached_property, partial
from posixpath import splitext

from tree_sitter import Node

from grepmux.api import Binding, Definition
from grepmux.index.resolution import inference
from grepmux.index.resolution.layout import closest
from grepmux.index.resolution.model import (
    UNKNOWN,
    Alias,
    Declaration,
    Entity,
    File,
    Form,
    Kind,
    Meaning,
    Module,
    Values,
    either,
    follow,
)
from grepmux.index.resolution.scopes import occurrences
from grepmux.index.resolution.source_file import SourceFile, words

_FAMILIES = {"kotlin": "jvm", "scala": "jvm", "cpp": "c", "objc": "c"}
_KINDS = {
    **dict.fromkeys(words("class interface struct enum trait type module"), Kind.TYPE),
    **dict.fromkeys(words("function method macro"), Kind.FUNCTION),
}
_SELF = words("this $this self static Self")
_EXPLICIT_SELF = words("php lua bash")
"""In these a bare name is never a member of the class around it."""
_DYNAMIC = words("php ruby lua bash elixir")
_ACCESS = re.compile(rb"([\w$]*)\s*(?:[?!&]*(?<!\.)\.|\??->|::)\s*\Z")
_ACCESS_BY_LANGUAGE = {
    "php": re.compile(rb"([\w$]*)\s*(?:\??->|::)\s*\$?\Z"),
    "lua": re.compile(rb"(\w*)\s*(?:(?<!\.)\.|:)\s*\Z"),
}


class OtherFile(SourceFile):
    CONSTRUCTORS = words("__construct initialize init")

    @property
    def family(self) -> str:
        return _FAMILIES.get(self.language, self.language)

    @property
    def is_dynamic(self) -> bool:
        return self.language in _DYNAMIC

    def is_name(self, node: Node, start: int, end: int) -> bool:
        return True

    def names(self, name: str, within: Node | None = None) -> Iterator[Node]:
        word, within = name.encode("utf-8", "replace"), within or self.root
        found = occurrences(self.code, word, within.start_byte, within.end_byte) if word else ()
        return (self.node_at(at, at + len(word)) for at in found)

    @cached_property
    def _definitions(self) -> dict[int, Definition]:
        """By the first byte of the node that holds the name."""
        starts = [0, *(found.end() for found in re.finditer(b"\n", self.code))]
        places = (
            (starts[one.line - 1] + one.column - 1, one)
            for one in self.project.definitions(self.path)
            if one.line <= len(starts)
        )
        return {self.node_at(at, at + len(one.name.encode())).start_byte: one for at, one in places}

    @cached_property
    def _bindings(self) -> dict[str, list[Binding]]:
        found: dict[str, list[Binding]] = {}
        for binding in self.project.parser.bindings(self.path, self.project.read(self.path).text):
            found.setdefault(binding.name, []).append(binding)
        return found

    def _declare(self, name: Node) -> Declaration | None:
        own = self._definitions.get(name.start_byte)
        if own is None:
            return None
        node = self.node_at(own.start_byte, own.end_byte)
        found = Declaration(self, name, _KINDS.get(own.kind, Kind.VARIABLE), node, self.root)
        if own.kind in ("method", "property") or (own.parent and self._named(own.parent, Kind.TYPE)):
            found.find_owner = lambda: next(iter(self._type_named(own.parent or "")), None)
        return found

    def _named(self, qualified: str, kind: Kind | None = None) -> list[Declaration]:
        starts = self._by_qualified.get(qualified, ())
        chosen = (at for at in starts if kind in (None, _KINDS.get(self._definitions[at].kind)))
        names = (self.node_at(at, at + len(self._definitions[at].name.encode())) for at in chosen)
        return [found for found in map(self.declared, names) if found]

    @cached_property
    def _by_qualified(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for at, definition in self._definitions.items():
            found.setdefault(definition.qualified, []).append(at)
        return found

    def _type_named(self, qualified: str) -> list[Declaration]:
        return self._named(qualified, Kind.TYPE) or self._in_file_named(qualified.rpartition(".")[2])

    def _in_file_named(self, name: str) -> list[Declaration]:
        """Most languages keep a class in a file of its name."""
        snake = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
        endings = dict.fromkeys([splitext(self.path)[1], *((".h", ".hpp") if self.family == "c" else ())])
        paths = [
            path
            for stem in {name, snake}
            for ending in endings
            for path in self.project.layout.files_ending(stem + ending)
        ]
        if len(paths) != 1:
            return []
        return [one for file in self.project.files(paths) for one in file.declarations(name) if one.kind is Kind.TYPE]

    def meaning(self, name: Node) -> Meaning:
        text = self.text(name).lstrip("$")
        if found := self.declared(name):
            return Meaning([found])
        before = self.code[max(0, name.start_byte - 100) : name.start_byte]
        is_marked = before.rstrip().endswith((b".", b">", b":", b"$"))
        access = _ACCESS_BY_LANGUAGE.get(self.language, _ACCESS).search(before) if is_marked else None
        imported = [one for own in self._bindings.values() for one in own if one.original == text]
        if on_line := [one for one in imported if one.line == name.start_point.row + 1]:
            return Meaning(self._imported(on_line[0]))
        if access is None:
            return self._bare(text, name)
        written = access[1].decode()
        is_chained = before[: access.start()].rstrip().endswith((b".", b"->"))
        if written in _SELF:
            return self._member(self.this(next(self._types_around(name), None)), text)
        holder = self._bare(written.lstrip("$"), name) if written and not is_chained else Meaning([UNKNOWN])
        return self._member(inference.values_of(holder.entities), text)

    def _member(self, receiver: Values, text: str) -> Meaning:
        found = inference.member_meaning(receiver, text)
        return Meaning(found.entities, Form.MEMBER, found.receiver, is_guess=len(found.entities) > 1)

    def _bare(self, text: str, use: Node) -> Meaning:
        visible = [one for one in self._bindings.get(text, ()) if use.start_byte in one.scope]
        is_variable = self.code[use.start_byte - 1 : use.start_byte] == b"$" or self.text(use).startswith("$")
        if self.language in ("php", "bash") and not is_variable:
            visible = [one for one in visible if one.kind == "import"]
        if binding := min(visible, key=lambda one: (len(one.scope), one.start_byte > use.start_byte), default=None):
            if binding.kind == "import":
                return Meaning(self._imported(binding))
            own = self.node_at(binding.start_byte, binding.end_byte)
            local = self.declared(own) or Declaration(self, own, Kind.VARIABLE, own, own)
            # In most languages `name(...)` may call a method even where a variable has that name.
            is_call = self.code[use.end_byte : use.end_byte + 1] == b"(" and self.text(use) == text
            if not is_call or self.language in _EXPLICIT_SELF:
                return Meaning([local])
        for owner in () if self.language in _EXPLICIT_SELF else self._types_around(use):
            found = self._member(self.this(owner), text)
            if UNKNOWN not in found.entities:
                return found
        if own_file := self._named(text):
            return Meaning(own_file, is_guess=len(own_file) > 1)
        if text[:1].isupper() and (named := self._in_file_named(text)):
            return Meaning(named)
        return Meaning([UNKNOWN], Form.BARE if self.language in _EXPLICIT_SELF else Form.MEMBER, is_global=True)

    def _types_around(self, node: Node) -> Iterator[Declaration]:
        around = [one for one in self._definitions.values() if one.start_byte <= node.start_byte < one.end_byte]
        for definition in reversed(around):
            is_type = _KINDS.get(definition.kind) is Kind.TYPE
            if name := definition.qualified if is_type else definition.parent:
                yield from self._type_named(name)[:1]

    def _imported(self, binding: Binding) -> list[Entity]:
        module = re.sub(r"::|[.\\]", "/", binding.module).strip("/")
        endings = (splitext(self.path)[1], ".java", "/init.lua")
        names = f"{module}/{binding.original}".strip("/").split("/")
        # The first names of a namespace are often no folders.
        for tail in ("/".join(names[at:]) for at in range(max(1, len(names) - 1))):
            if paths := closest(
                [path for ending in endings for path in self.project.layout.files_ending(tail + ending)], self.path
            ):
                files = list(self.project.files(paths))
                if not binding.original:
                    return [Module(paths[0], partial(_declared_in, files))]
                found = [one for one in _declared_in(files, binding.original) if one.kind is Kind.TYPE]
                return follow(found) or [UNKNOWN]
        return [UNKNOWN]

    def alias_at(self, name: Node) -> Alias | None:
        text, line = self.text(name), name.start_point.row + 1
        renamed = (one for own in self._bindings.values() for one in own if one.original == text != one.name)
        return next((Alias(one.name) for one in renamed if one.line == line), None)

    def outside(self, name: str, use: Node, role: str) -> list[Entity]:
        return [UNKNOWN]

    def own_members(self, owner: Declaration, name: str) -> list[Declaration]:
        own = self._definitions.get(owner.name.start_byte)
        return self._named(f"{own.qualified}.{name}") if own else []

    def _bases(self, declaration: Declaration) -> Values:
        """The types that its header names. The language may add others, as a mixin or a partial class does."""
        own = self._definitions[declaration.name.start_byte]
        header = re.sub(r"\([^()]*\)|<[^<>]*>", "", own.signature.partition(own.name)[2])
        named = (self._bare(word, declaration.name).entities for word in re.findall(r"\b[A-Z]\w*", header))
        return either(inference.objects_of(entities) for entities in named if declaration not in entities)

    def subtype_at(self, name: Node) -> Declaration | None:
        line = name.start_point.row + 1
        for definition in self._definitions.values():
            is_in_header = definition.line <= line <= definition.line + 2 and definition.start_byte <= name.start_byte
            if is_in_header and self.text(name) in definition.signature and _KINDS.get(definition.kind) is Kind.TYPE:
                return next(iter(self._named(definition.qualified, Kind.TYPE)), None)
        return None

    def is_called(self, name: Node) -> bool:
        return self.language in ("ruby", "bash") or self.code[name.end_byte : name.end_byte + 2].lstrip()[:1] in (
            b"(",
            b"{",
            b"<",
        )


def _declared_in(files: list[File], name: str) -> list[Declaration]:
    return [one for file in files for one in file.declarations(name)]
