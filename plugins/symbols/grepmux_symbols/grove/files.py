"""`outline`, `source` and `check`: the tools that read one file."""

from typing import Any

from grepmux.api import BadInput, NotFound, ToolResult
from grepmux_symbols.grove.places import File, Places
from grepmux_symbols.grove.symbols import Id, named, no_such_name, of_kind, read_id, symbol
from grepmux_symbols.limits import fitted

_BRIEF = ("kind", "name", "parent", "line")
_TIERS = {0: _BRIEF, 1: ("id", *_BRIEF, "col", "signature")}
_MOST_CANDIDATES = 50


class FileTools:
    def __init__(self, places: Places, max_chars: int) -> None:
        self._places, self._max_chars = places, max_chars

    async def outline(self, arguments: dict[str, Any]) -> ToolResult:
        file = await self._places.file(arguments["file"])
        symbols = [symbol(file, found) for found in of_kind(file, arguments.get("kind"))]
        if keys := _TIERS.get(arguments["detail"]):
            symbols = [{key: whole[key] for key in keys if key in whole} for whole in symbols]
        return ToolResult(fitted(symbols, None, self._max_chars), empty=not symbols)

    async def source(self, arguments: dict[str, Any]) -> str:
        if arguments.get("id"):
            file, wanted = await self._file_of(arguments["id"])
        elif arguments.get("file") and arguments.get("name"):
            file, wanted = await self._places.file(arguments["file"]), Id("", arguments["name"], None)
        else:
            raise BadInput("Give `id`, or both `file` and `name`.")
        candidates = named(file.parsed.definitions, wanted.name)
        if not candidates:
            raise NotFound(no_such_name(file, wanted.name))
        chosen, *others = [found for found in candidates if found.line == wanted.line][:1] or candidates
        text = file.data[chosen.start_byte : chosen.end_byte].decode("utf-8", "ignore")
        result = {"id": symbol(file, chosen)["id"], "source": text}
        if others:
            result["other_candidates"] = [symbol(file, found)["id"] for found in others[:_MOST_CANDIDATES]]
        if len(others) > _MOST_CANDIDATES:
            result["more_candidates"] = len(others) - _MOST_CANDIDATES
        return fitted(result, "source", self._max_chars)

    async def check(self, arguments: dict[str, Any]) -> ToolResult:
        file = await self._places.file(arguments["file"])
        keys = ("kind", "line", "col", "start_byte", "end_byte", "text")
        defects = [dict(zip(keys, found, strict=True)) for found in file.parsed.defects]
        # As with grove's own verb, the command line exits with 1 when there are defects.
        return ToolResult(fitted(defects, None, self._max_chars), empty=bool(defects))

    async def _file_of(self, text: str) -> tuple[File, Id]:
        errors = []
        for reading in read_id(text):
            try:
                return await self._places.file(reading.path), reading
            except NotFound as error:
                errors.append(error)
        raise errors[0] if errors else BadInput("The id is too long. Take one from `outline`.")
