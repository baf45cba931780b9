"""`definition`: a name's definitions, or what the index says that the word at a position means."""

import re
from typing import Any

from grepmux.api import BadInput, Meant, Mode, Query, ToolResult, printable
from grepmux_symbols.grove.places import File, Places
from grepmux_symbols.grove.replies import Gathered, Item, reply
from grepmux_symbols.grove.symbols import last_name, located, named, symbol

_POSITION = re.compile(r"(.+):(\d{1,9}):(\d{1,9})", re.DOTALL)
_WORD = re.compile(r"[\w$]+")


class DefinitionTool:
    def __init__(self, places: Places, max_chars: int) -> None:
        self._places, self._max_chars = places, max_chars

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
        name, offset = _word_at(file, int(parts[2]), int(parts[3]))
        meant = await self._places.index(file.repo).meaning(file.path, offset)
        files = {one.path: one for one in await self._places.load(file.repo, list({one.path for one in meant}))}
        items = [_item(files[one.path], one) for one in meant if one.path in files]
        if items and not meant[0].is_import:
            return name, Gathered(items)
        gathered = await self._by_name(name, folder)
        gathered.items = sorted(gathered.items, key=lambda item: item["file"] != file.shown) or items
        return name, gathered


def _item(file: File, meant: Meant) -> Item:
    """A definition as the index lists it, else a local variable or an import."""
    before = file.data[: meant.start_byte]
    line, column = before.count(b"\n") + 1, meant.start_byte - before.rfind(b"\n")
    for found in file.parsed.definitions:
        if (found.line, found.column) == (line, column):
            return symbol(file, found)
    name = file.data[meant.start_byte : meant.end_byte].decode("utf-8", "ignore")
    kind = "import" if meant.is_import else "local"
    return located(file, name, line, column, meant.start_byte, meant.end_byte, kind=kind)


def _word_at(file: File, line: int, column: int) -> tuple[str, int]:
    """The name at a position, and the byte at which it starts."""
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
    return name, file.offset(line, len(text[:start].encode()) + 1)
