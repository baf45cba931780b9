"""The tools that show files, outlines and single symbols."""

from collections.abc import Sequence
from typing import Any

from grepmux.api import BadInput, NotFound, ParsedFile, Source, did_you_mean, printable
from grepmux.kit.gaps import files
from grepmux_symbols.lgrep.ids import candidates, ids_of, readings, symbol
from grepmux_symbols.lgrep.results import Result
from grepmux_symbols.lgrep.scopes import Scope, Scopes
from grepmux_symbols.limits import most_that_fit, to_json

_FILES_A_STEP = 25
_MAX_IDS = 500
_MAX_OTHER_CANDIDATES = 10
_ROOM_FOR_THE_REST = 600


class UnknownSymbol(NotFound):
    """lgrep answers this as a result, not as a failed call."""


class Browsing:
    def __init__(self, scopes: Scopes, max_chars: int) -> None:
        self._scopes, self._max_chars = scopes, max_chars

    async def get_file_tree(self, path: str, max_files: int) -> Result:
        scope = await self._scopes.of(path)
        found = scope.files(await scope.index.snapshot())
        value = {"files": [scope.shown(file) for file in found[:max_files]], "total_files": len(found)}
        return Result(value, "files", (scope.repo.note, _capped(len(found), max_files)))

    async def get_file_outline(self, path: str, repo_root: str | None = None) -> Result:
        top = await self._scopes.of(repo_root) if repo_root else None
        file = await self._scopes.file(top, path) if top else await self._scopes.only_file(path)
        parsed = (await file.index.outlines([file.path])).get(file.path)
        if parsed is None:
            raise BadInput(f"{printable(path)} is binary, unreadable or too large to parse. Search its text instead.")
        name = top.shown(file.path) if top and top.repo == file.repo else file.label
        warning = "" if parsed.language else "no grammar parses this kind of file"
        return Result(_outline(file.label, name, parsed), "symbols", (warning,))

    async def get_repo_outline(self, path: str, max_files: int) -> Result:
        scope = await self._scopes.of(path)
        sources = await scope.source_files(scope.files(await scope.index.snapshot()))
        chosen, outlines, unparsed, size = sources[:max_files], [], 0, 0
        for start in range(0, len(chosen), _FILES_A_STEP):
            step = chosen[start : start + _FILES_A_STEP]
            parsed = await scope.index.outlines(step)
            unparsed += len(step) - len(parsed)
            for file in filter(parsed.__contains__, step):
                outline = _outline(scope.absolute(file), scope.shown(file), parsed[file])
                # Past the reply's size an outline is only counted.
                outlines.append(outline if size > self._max_chars else self._within_reply(outline, "symbols"))
                size += 0 if size > self._max_chars else len(to_json(outlines[-1]))
        value = {
            "repo_path": scope.label,
            "files": outlines,
            "total_files": len(outlines),
            "total_symbols": sum(outline["symbol_count"] for outline in outlines),
        }
        skipped = f"{files(unparsed)} binary, unreadable or too large to parse" if unparsed else ""
        return Result(value, "files", (scope.repo.note, _capped(len(sources), max_files), skipped))

    async def get_symbol(self, symbol_id: str, path: str) -> Result:
        found = await self._symbol(await self._scopes.of(path), symbol_id, {})
        return Result({"symbol": self._within_reply(found, "source")})

    async def get_symbols(self, symbol_ids: Sequence[str], path: str) -> Result:
        if len(symbol_ids) > _MAX_IDS:
            raise BadInput(f"symbol_ids holds {len(symbol_ids):,} ids; the limit is {_MAX_IDS}. Ask in parts.")
        scope, symbols = await self._scopes.of(path), []
        read: dict[str, Source | None] = {}
        for symbol_id in symbol_ids:
            try:
                symbols.append(self._within_reply(await self._symbol(scope, symbol_id, read), "source"))
            except BadInput as error:
                symbols.append({"id": symbol_id, "error": "not_found", "detail": str(error)})
        return Result({"symbols": symbols}, "symbols")

    async def _symbol(self, scope: Scope, symbol_id: str, read: dict[str, Source | None]) -> dict[str, Any]:
        """`read` holds the files that this call has read already."""
        cause = "An id has the form file:kind:name, as search_symbols and the outlines give it."
        for reading in readings(symbol_id.strip()):
            try:
                if reading.file not in read:
                    file = await self._scopes.file(scope, reading.file)
                    read[reading.file] = (await file.index.sources([file.path])).get(file.path)
            except NotFound:
                cause = f"{scope.label} has no file {printable(reading.file)}. Find the name with search_symbols."
                continue
            if (source := read[reading.file]) is None:
                raise BadInput(f"{printable(reading.file)} is binary, unreadable or too large to parse.")
            definitions = source.parsed.definitions
            try:
                meant = candidates(reading, definitions)
            except NotFound as error:
                raise UnknownSymbol(str(error)) from None
            if not meant:
                cause = did_you_mean(reading.name, (definition.qualified for definition in definitions))
                break
            found, *others = meant
            ids = ids_of(reading.file, definitions)
            body = source.text.encode("utf-8", "replace")[found.start_byte : found.end_byte].decode("utf-8", "replace")
            more = {"other_candidates": [ids[other] for other in others[:_MAX_OTHER_CANDIDATES]]} if others else {}
            return {**symbol(found, ids[found], reading.file), **more, "source": body}
        raise UnknownSymbol(f"Symbol not found: {printable(symbol_id[:300])}. {cause}".strip())

    def _within_reply(self, item: dict[str, Any], key: str) -> dict[str, Any]:
        """`item`, with its list or text `key` cut if it could not fit a reply even alone."""
        room = self._max_chars - _ROOM_FOR_THE_REST
        if len(to_json(item)) <= room:
            return item

        def first(count: int) -> dict[str, Any]:
            part = item[key][:count]
            whole_lines = part[: part.rfind("\n") + 1] or part if isinstance(part, str) else part
            return {**item, key: whole_lines, "truncated": True}

        return first(most_that_fit(len(item[key]), first, room))


def _outline(file_path: str, name_in_ids: str, parsed: ParsedFile) -> dict[str, Any]:
    symbols = [symbol(found, symbol_id) for found, symbol_id in ids_of(name_in_ids, parsed.definitions).items()]
    return {"file_path": file_path, "symbols": symbols, "symbol_count": len(symbols)}


def _capped(total: int, max_files: int) -> str:
    return f"{files(total - max_files)} more; raise max_files or narrow path" if total > max_files else ""
