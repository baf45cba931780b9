"""`symbols`, `map` and `callers`: the tools that walk a folder."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from grepmux.api import Definition, Mode, Query, Reference, ToolResult
from grepmux_symbols.grove.places import File, Places
from grepmux_symbols.grove.replies import Item, listed, reply
from grepmux_symbols.grove.symbols import holders, last_name, line_text, of_kind, parent_of, symbol, use

_ENTRY_KEYS = {"id": "id", "kind": "kind", "name": "name", "parent": "parent", "line": "row", "signature": "signature"}


class _NameFilter:
    def __init__(self, arguments: dict[str, Any]) -> None:
        name = (arguments.get("name") or "").strip()
        self._folded, self._is_part = name.casefold(), arguments["nameContains"]
        # A name's white space is normalised, so only a word of it is sure to be in the text.
        self.query = Query(max(name.split(), key=len), Mode.LITERAL, case_sensitive=False) if name else None

    def keeps(self, name: str) -> bool:
        return self._folded in name.casefold() if self._is_part else self._folded in ("", name.casefold())


class FolderTools:
    def __init__(self, places: Places, max_chars: int) -> None:
        self._places, self._max_chars = places, max_chars

    async def symbols(self, arguments: dict[str, Any]) -> ToolResult:
        names, kind, with_uses = _NameFilter(arguments), arguments.get("kind"), arguments["refs"]
        use_kind = (kind or "call").strip().lower()

        def symbols_of(file: File) -> list[Item]:
            items = [symbol(file, found) for found in of_kind(file, kind) if names.keeps(found.name)]
            uses = file.parsed.references if with_uses else ()
            items += (use(file, found) for found in uses if found.kind == use_kind and names.keeps(found.name))
            return sorted(items, key=itemgetter("line", "col"))

        walk = await self._places.walk(arguments["dir"], names.query)
        return reply(
            await self._places.gather(walk, symbols_of, self._max_chars, references=with_uses), self._max_chars
        )

    async def map(self, arguments: dict[str, Any]) -> ToolResult:
        names = _NameFilter(arguments)

        def entries_of(file: File) -> Iterator[Item]:
            calls = _calls(file)
            called: defaultdict[Definition | None, set[str]] = defaultdict(set)
            for call, holder in zip(calls, holders(file, calls, file.parsed.definitions), strict=True):
                called[holder].add(call.name)
            for found in of_kind(file, arguments.get("kind")):
                if names.keeps(found.name):
                    whole, references = symbol(file, found), sorted(called[found] - {found.name})
                    entry = {key: whole[old] for old, key in _ENTRY_KEYS.items() if old in whole}
                    yield {"file": file.shown, "entry": entry | ({"references": references} if references else {})}

        walk = await self._places.walk(arguments["dir"], names.query)
        # A file's path is written once for all its entries, so more of them fit than their size suggests.
        gathered = await self._places.gather(walk, entries_of, 2 * self._max_chars, references=True)
        return reply(gathered, self._max_chars, _by_file)

    async def callers(self, arguments: dict[str, Any]) -> ToolResult:
        name = last_name(arguments["name"])
        walk = await self._places.walk(arguments["dir"], Query(name, Mode.SYMBOL))
        gathered = await self._places.gather(walk, lambda file: _sites(file, name), self._max_chars, references=True)
        gathered.items.sort(key=lambda site: site["source"] != "structural")
        return reply(gathered, self._max_chars)


def _calls(file: File) -> list[Reference]:
    return [found for found in file.parsed.references if found.kind == "call"]


def _by_file(items: list[Item], notice: Item) -> object:
    files = groupby(items, itemgetter("file"))
    return listed([{"file": file, "entries": [item["entry"] for item in group]} for file, group in files], notice)


def _sites(file: File, name: str) -> Iterator[Item]:
    """The calls of a name, and its first whole-word mention on each other line that does not define it."""
    sites = [found for found in _calls(file) if found.name == name]
    taken = {found.line for found in sites} | {found.line for found in file.parsed.definitions if found.name == name}
    word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    for number, line in enumerate(file.text.split("\n"), 1):
        if name in line and number not in taken and (mention := word.search(line)):
            sites.append(Reference(name, "text", number, len(line[: mention.start()].encode("utf-8", "replace")) + 1))
    sites.sort(key=lambda site: (site.line, site.column))
    functions = [found for found in file.parsed.definitions if found.kind in ("function", "method")]
    for site, function in zip(sites, holders(file, sites, functions), strict=True):
        where = {"in_function": "::".join(filter(None, (parent_of(function), function.name)))} if function else {}
        text, source = line_text(file, site.line, site.column), "structural" if site.kind == "call" else "textual"
        yield {"file": file.shown, "line": site.line, "col": site.column, **where, "text": text, "source": source}
