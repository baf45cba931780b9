"""`definition`: a name's definitions, or what the word at a position means. It follows no types."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from anyio import to_thread

from grepmux.api import BadInput, Binding, Definition, Mode, Query, Services, ToolResult, printable
from grepmux_symbols.grove.modules import module_files
from grepmux_symbols.grove.places import File, Places
from grepmux_symbols.grove.replies import Gathered, Item, reply
from grepmux_symbols.grove.symbols import last_name, located, named, symbol

_POSITION = re.compile(r"(.+):(\d{1,9}):(\d{1,9})", re.DOTALL)
_WORD = re.compile(r"[\w$]+")
_RECEIVER = re.compile(r"((?:[\w$]+(?:\.|::))*[\w$]+)?\s*(?:(?<!\.)\??\.|->|::)\s*\Z")
_DEFAULT_EXPORT = re.compile(
    r"^\s*(?:export\s+default|module\.exports\s*=)\s*(?:(?:abstract|async|class|function)\b[\s*]*)*([\w$]+)", re.M
)
_SELF = frozenset({"self", "this", "$this", "cls", "Self", "static"})
_MEMBERS = ("method", "property")
_MOST_FILES = 200


class _Word(NamedTuple):
    name: str
    offset: int
    receiver: str | None
    """What stands before its dot: None for a bare name, empty for an expression."""


class Resolver:
    def __init__(self, services: Services, places: Places, max_chars: int) -> None:
        self._services, self._places, self._max_chars = services, places, max_chars

    async def definition(self, arguments: dict[str, Any]) -> ToolResult:
        if arguments.get("at"):
            name, gathered = await self._at(arguments["at"], arguments["dir"])
        elif arguments.get("name"):
            name, gathered = arguments["name"], await self._by_name(arguments["name"], arguments["dir"])
        else:
            raise BadInput("Give `name`, or `at` as file:line:col.")
        return reply(
            gathered, self._max_chars, lambda items, notice: {"resolved": name, "definitions": items, **notice}
        )

    async def _by_name(self, name: str, folder: str) -> Gathered:
        def definitions_of(file: File) -> list[Item]:
            return [symbol(file, found) for found in named(file.parsed.definitions, name)]

        word = max(last_name(name).split(), key=len)
        walk = await self._places.walk(folder, Query(word, Mode.SYMBOL if word.isidentifier() else Mode.LITERAL))
        return await self._places.gather(walk, definitions_of, self._max_chars)

    async def _at(self, position: str, folder: str) -> tuple[str, Gathered]:
        parts = _POSITION.fullmatch(position.strip())
        if parts is None:
            raise BadInput(f"`at` must be file:line:col, counted from 1, not '{printable(position[:100])}'.")
        file = await self._places.file(parts[1])
        word = _word_at(file, int(parts[2]), int(parts[3]))
        here = [found for found in file.parsed.definitions if _starts_at(file, found, word.offset)]
        if here:
            return word.name, Gathered([symbol(file, here[0])])
        bindings = await self._services.bindings(file.path, file.text)
        binding = _binding(bindings, word.name if word.receiver is None else word.receiver, word.offset)
        if word.receiver is None:
            # In `import {a as b}`, the position may be on `a`.
            binding = binding or next((found for found in bindings if found.original == word.name), None)
        if items := await self._in_scope(file, word, binding, bindings):
            return word.name, Gathered(items)
        is_import = binding is not None and word.receiver is None
        name = binding.original if binding and is_import and binding.original not in ("", "default") else word.name
        gathered = await self._by_name(name, folder)
        gathered.items.sort(key=lambda item: item["file"] != file.shown)
        if binding and is_import and not gathered.items:
            gathered.items.append(_bound(file, binding, "import"))
        return word.name, gathered

    async def _in_scope(
        self, file: File, word: _Word, binding: Binding | None, bindings: Sequence[Binding]
    ) -> list[Item]:
        """What the file itself and its imports say of a word."""
        if word.receiver in _SELF:
            return [symbol(file, found) for found in _visible(file, word, members=True)]
        if binding is None:
            if word.receiver is not None:
                owned = named(file.parsed.definitions, f"{word.receiver}.{word.name}") if word.receiver else []
                return [symbol(file, found) for found in owned]
            visible = [symbol(file, found) for found in _visible(file, word, members=False)]
            return visible or await self._through_wildcards(file, bindings, word.name, set())
        if binding.kind != "import":
            if word.receiver is not None:
                return []
            defined = [found for found in file.parsed.definitions if _starts_at(file, found, binding.start_byte)]
            return [symbol(file, defined[0]) if defined else _bound(file, binding, "local")]
        if word.receiver is None:
            return await self._imported(file, binding.module, binding.original or "default", set())
        if binding.original in ("", "default"):
            return await self._imported(file, binding.module, word.name, set())
        # The receiver is an imported class, or a module imported from its package.
        member = await self._imported(file, binding.module, f"{binding.original}.{word.name}", set())
        module = binding.module + ("" if binding.module.endswith(".") else ".") + binding.original
        return member or await self._imported(file, module, word.name, set())

    async def _imported(self, importer: File, module: str, name: str, seen: set[tuple[str, str]]) -> list[Item]:
        """The definitions of a dotted name in a module, through its re-exports. `seen` ends a cycle of those."""
        snapshot = await self._places.index(importer.repo).snapshot()
        known, (first, dot, rest) = [*snapshot.digests, *snapshot.pending], name.partition(".")
        paths = await to_thread.run_sync(module_files, importer.path, module, known)
        if importer.parsed.language in ("java", "kotlin", "php", "csharp"):
            # Where a file holds one class, an import names the file.
            paths += await to_thread.run_sync(module_files, importer.path, f"{module}.{first}", known)
        for file in await self._places.load(importer.repo, paths[:_MOST_FILES]):
            if (file.path, name) in seen:
                continue
            seen.add((file.path, name))
            exported = _DEFAULT_EXPORT.search(file.text) if first == "default" else None
            wanted = exported[1] if exported else first
            if defined := [found for found in file.parsed.definitions if found.qualified == wanted + dot + rest]:
                return [symbol(file, found) for found in defined]
            if file.parsed.language == "go":
                continue
            bindings = await self._services.bindings(file.path, file.text)
            if (again := _binding(bindings, wanted, 0)) and again.kind == "import":
                return await self._imported(file, again.module, (again.original or "default") + dot + rest, seen)
            if items := await self._through_wildcards(file, bindings, name, seen):
                return items
        return []

    async def _through_wildcards(
        self, file: File, bindings: Sequence[Binding], name: str, seen: set[tuple[str, str]]
    ) -> list[Item]:
        for binding in bindings:
            if binding.original == "*" and (items := await self._imported(file, binding.module, name, seen)):
                return items
        return []


def _word_at(file: File, line: int, column: int) -> _Word:
    where = f"{printable(file.shown)}:{line}:{column}"
    if not 1 <= line <= len(file.lines) or column < 1:
        raise BadInput(f"{where} is outside the file. Lines and columns count from 1.")
    text = file.lines[line - 1].decode("utf-8", "ignore")
    index = len(file.lines[line - 1][: column - 1].decode("utf-8", "ignore"))
    found = next((word for word in _WORD.finditer(text) if word.start() <= index <= word.end()), None)
    if found is None or column > len(file.lines[line - 1]) + 1:
        raise BadInput(f"No identifier at {where}. Columns count bytes from 1.")
    start, name = found.start(), found[0]
    if file.parsed.language in ("php", "bash") and name.startswith("$") and len(name) > 1:
        start, name = start + 1, name[1:]
    if file.parsed.language in ("ruby", "elixir") and text[found.end() : found.end() + 1] in ("?", "!"):
        name += text[found.end()]
    dot = _RECEIVER.search(text[max(0, found.start() - 200) : found.start()])
    if dot and file.parsed.language == "php" and dot[0].rstrip().endswith("."):
        dot = None
    return _Word(name, file.offset(line, len(text[:start].encode()) + 1), (dot[1] or "") if dot else None)


def _starts_at(file: File, found: Definition, offset: int) -> bool:
    return file.offset(found.line, found.column) == offset


def _binding(bindings: Sequence[Binding], name: str, offset: int) -> Binding | None:
    """In the innermost scope that binds the name, the last binding up to the offset, else the first after it."""
    holding = [found for found in bindings if found.name == name and offset in found.scope]
    innermost = min((len(found.scope) for found in holding), default=0)
    holding = [found for found in holding if len(found.scope) == innermost]
    before = [found for found in holding if found.start_byte <= offset]
    return before[-1] if before else holding[0] if holding else None


def _visible(file: File, word: _Word, *, members: bool) -> list[Definition]:
    """The file's definitions of a word that belong to what is around it, from the inside out."""
    definitions = file.parsed.definitions
    around = [found for found in definitions if found.start_byte <= word.offset < found.end_byte]
    # In these languages a bare name is never a member of the class around it.
    is_explicit = file.parsed.language in ("python", "javascript", "typescript", "tsx", "go", "rust", "php", "lua")
    candidates = [found for found in definitions if found.name == word.name]
    if members or is_explicit:
        candidates = [found for found in candidates if (found.kind in _MEMBERS) == members]
    owners = [owner for found in reversed(around) for owner in (found.qualified, found.parent)]
    for owner in [*filter(None, owners), *([] if members else [None])]:
        if owned := [found for found in candidates if found.parent == owner]:
            return owned
    return []


def _bound(file: File, binding: Binding, kind: str) -> Item:
    return located(file, binding.name, binding.line, binding.column, binding.start_byte, binding.end_byte, kind=kind)
