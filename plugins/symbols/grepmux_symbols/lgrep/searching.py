"""The tools that search a folder for names, uses and text."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, islice
from typing import Any, NamedTuple

from anyio import to_thread

from grepmux.api import (
    BadInput,
    Category,
    Mode,
    Query,
    Reference,
    Services,
    Source,
    category_of,
    clip,
    did_you_mean,
)
from grepmux.kit.gaps import files, gaps
from grepmux_symbols.lgrep.ids import ids_of, is_of_kind, symbol
from grepmux_symbols.lgrep.results import Result
from grepmux_symbols.lgrep.scopes import Scope, Scopes
from grepmux_symbols.lgrep.uses import uses_in

_KINDS = "function method class interface struct enum trait type module macro constant variable property"
MAX_REFERENCES = 100
_MAX_RESULTS = 5000
_MAX_QUERY = 4096
_FILES_A_STEP = 50
_MAX_FILES_FOR_REFERENCES = 2000
_DISCLAIMER = "Matched by name, with no type analysis. For comments, strings and other files use search_text."


class _Use(NamedTuple):
    is_test: bool
    path: str
    digest: str
    reference: Reference


class Searching:
    def __init__(self, services: Services, scopes: Scopes) -> None:
        self._services, self._scopes = services, scopes

    async def search_symbols(self, query: str, path: str, limit: int, kind: str | None = None) -> Result:
        part, kind, limit = _checked(query.strip()), (kind or "").strip().lower(), min(limit, _MAX_RESULTS)
        if kind and kind not in _KINDS.split():
            raise BadInput(f"Unknown kind '{kind[:100]}'. {did_you_mean(kind, _KINDS.split())}")
        scope = await self._scopes.of(path)
        names = await scope.index.names_containing(part, keeps=scope.keeps)
        folded = part.lower()
        ranked = await to_thread.run_sync(_best_files, names.by_path, folded)
        found: list[tuple[tuple[int, int, str], dict[str, Any]]] = []
        examined = 0
        # Files come in the order of their best name, so reading can stop once no later one could make the cut.
        while examined < len(ranked) and sum(rank < ranked[examined] for rank, _ in found) < limit:
            step = [file for *_, file in ranked[examined : examined + _FILES_A_STEP]]
            examined += len(step)
            for file, parsed in (await scope.index.outlines(step)).items():
                found += [
                    (_rank(definition.name.lower(), folded, file), symbol(definition, symbol_id, scope.shown(file)))
                    for definition, symbol_id in ids_of(scope.shown(file), parsed.definitions).items()
                    if folded in definition.name.lower() and (not kind or is_of_kind(definition, kind))
                ]
        results = [result for _, result in sorted(found, key=lambda pair: pair[0])[:limit]]
        more = len(found) - len(results) + sum(len(names.by_path[file]) for *_, file in ranked[examined:])
        cut = f"{'up to ' if kind else ''}{more:,} more match; raise limit or narrow the query" if more else ""
        warnings = (scope.repo.note, gaps(names.pending, names.too_large), names.trouble, cut)
        return Result({"results": results, "total_matches": len(results)}, "results", warnings)

    async def search_text(self, query: str, path: str, max_results: int, case_sensitive: bool) -> Result:
        scope, wanted = await self._scopes.of(path), min(max_results, _MAX_RESULTS)
        text = Query(_checked(query), Mode.LITERAL, case_sensitive)
        counts, trouble = await self._count(scope, text)
        # A file is needed if fewer than the wanted lines come before it.
        needed = [
            file for file, before in zip(counts, accumulate([0, *counts.values()]), strict=False) if before < wanted
        ]
        lines = await self._services.scanner().lines(scope.repo, text, needed, wanted)
        results = [
            {
                "file_path": scope.shown(file),
                "line_number": span.start,
                "line": clip(span.text, text.find(span.text) or 0),
            }
            for file, span in islice(((file, span) for file in needed for span in lines.get(file, ())), wanted)
        ]
        more = sum(counts.values()) - wanted
        cut = f"{more:,} more lines match; raise max_results or narrow the query" if more > 0 else ""
        value = {"results": results, "max_results": max_results, "error": ""}
        return Result(value, "results", (scope.repo.note, trouble, cut))

    async def search_references(
        self, query: str, path: str, limit: int, usage_filter: str, kind: str | None = None
    ) -> Result:
        name, scope = _checked(query.strip()), await self._scopes.of(path)
        counts, trouble = await self._count(scope, Query(name, Mode.SYMBOL, case_sensitive=False))
        holders = sorted(await scope.source_files(counts), key=lambda file: (_is_test(file), file))
        if usage_filter == "tests_only":
            holders.sort(key=_is_test, reverse=True)
        examined = holders[:_MAX_FILES_FOR_REFERENCES]
        uses, unparsed = await _uses(scope, examined, name, kind)
        tests = [use for use in uses if use.is_test]
        if usage_filter == "include_tests":
            uses.sort(key=lambda use: use.path)
        shown = (tests if usage_filter == "tests_only" else uses)[: min(limit, MAX_REFERENCES)]
        sources = await scope.index.sources(list({use.path for use in shown}), references=False)
        results = await to_thread.run_sync(lambda: list(_occurrences(scope, shown, sources)))
        returned_tests = sum(result["is_test_file"] for result in results)
        value = {
            "query": name,
            "usage_filter": usage_filter,
            "total_matches": len(tests if usage_filter == "tests_only" else uses),
            "production_matches": len(uses) - len(tests),
            "test_matches": len(tests),
            "returned_production": len(results) - returned_tests,
            "returned_tests": returned_tests,
            "stale_file_count": len({use.path for use in shown}) - len({result["file_path"] for result in results}),
            "results": results,
            "candidate_names": sorted({use.reference.name for use in uses}),
            "disclaimer": _DISCLAIMER,
        }
        beyond = len(holders) - len(examined)
        cut = f"{files(beyond)} more with this word not counted; narrow path" if beyond else ""
        return Result(value, "results", (scope.repo.note, trouble, gaps(0, unparsed), cut))

    async def _count(self, scope: Scope, query: Query) -> tuple[dict[str, int], str]:
        """Matching lines by file, in the files' order, and why some files could not be searched."""
        counts = await self._services.scanner().count(scope.repo, query, within=scope.within)
        kept = scope.sift(counts.lines, await scope.index.snapshot())
        return {file: counts.lines[file] for file in kept}, counts.trouble


def _checked(query: str) -> str:
    if not query:
        raise BadInput("query is empty. Give the text to look for.")
    if len(query) > _MAX_QUERY:
        raise BadInput(f"query is {len(query):,} characters long; the limit is {_MAX_QUERY:,}. Use a part of it.")
    if "\n" in query or "\0" in query:
        raise BadInput("query holds a line break or a NUL, and matches lie within a line. Use one of its lines.")
    return query


def _rank(name: str, query: str, file: str) -> tuple[int, int, str]:
    """The name itself, then names that start with it, then the rest; within each, source first."""
    return 0 if name == query else 1 if name.startswith(query) else 2, category_of(file), file


def _best_files(names: Mapping[str, Sequence[str]], query: str) -> list[tuple[int, int, str]]:
    return sorted(min(_rank(name, query, file) for name in own) for file, own in names.items())


def _is_test(path: str) -> bool:
    return category_of(path) is Category.TEST


async def _uses(scope: Scope, paths: Sequence[str], name: str, kind: str | None) -> tuple[list[_Use], int]:
    """The references to a name in these files, and how many of the files could not be parsed."""
    uses, parsed = [], 0
    for start in range(0, len(paths), _FILES_A_STEP):
        for file, source in (await scope.index.sources(paths[start : start + _FILES_A_STEP])).items():
            parsed += 1
            named = await to_thread.run_sync(uses_in, source, name)
            uses += [_Use(_is_test(file), file, source.digest, use) for use in named if kind in (None, use.kind)]
    return uses, len(paths) - parsed


def _occurrences(scope: Scope, uses: Sequence[_Use], sources: Mapping[str, Source]) -> Iterator[dict[str, Any]]:
    for is_test, path, digest, reference in uses:
        source, file = sources.get(path), scope.shown(path)
        # The file may have changed since its references were counted.
        if source is None or source.digest != digest:
            continue
        data = source.text.encode("utf-8", "replace")
        rest = data.split(b"\n", reference.line - 1)[-1]
        start, line = len(data) - len(rest) + reference.column - 1, rest.partition(b"\n")[0].removesuffix(b"\r")
        around = [found for found in source.parsed.definitions if found.start_byte <= start < found.end_byte]
        yield {
            "id": f"{file}:occurrence:{reference.name}:{start}",
            "name": reference.name,
            "file_path": file,
            "start_byte": start,
            "end_byte": start + len(reference.name.encode()),
            "line_number": reference.line,
            "line_text": clip(line.decode(), len(line[: reference.column - 1].decode(errors="ignore"))),
            "kind": reference.kind,
            "enclosing_symbol_id": ids_of(file, source.parsed.definitions)[around[-1]] if around else None,
            "is_test_file": is_test,
            "is_stale": False,
        }
