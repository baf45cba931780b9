"""`grepmux search` as a stand-in for grep: its flags, every page at once, and its plain output formats."""

import argparse
import os
import sys
from collections.abc import AsyncIterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import anyio

from grepmux.api import BadInput, Mode, Query, Repo, Role, ToolResult, escape_regex
from grepmux.gateway import Gateway
from grepmux.query.request import Search
from grepmux.query.shape import Shape
from grepmux.render.hits import HitLayout
from grepmux.render.results import first_line, render
from grepmux.repos.locations import location
from grepmux.search.fill import FileOnPage
from grepmux.search.result import ResultPage
from grepmux.search.survey import matches_in
from grepmux.tools import search as search_tool
from grepmux.tools.registry import unified_arguments


async def run_search(gateway: Gateway, args: argparse.Namespace) -> tuple[ToolResult, Sequence[Query]]:
    """What to print, and the queries whose matches a terminal highlights."""
    arguments = unified_arguments("search", search_tool.SCHEMA, _tool_arguments(args))
    search = search_tool.search_of(arguments, gateway.roots)
    queries = [query for query in search.reading.exact if query.mode is not Mode.STRUCTURAL]
    shape, roots = Shape.of(arguments), gateway.roots
    if not (args.all or args.vimgrep or args.names):
        return await search_tool.answer(gateway.searches, search, arguments, roots), queries
    pages = [page async for page in _pages(gateway, search, shape, arguments.get("cursor"))]
    last = pages[-1]
    if shape.json or not (args.vimgrep or args.names):
        text = "\n".join(render(page, shape, roots).text for page in pages)
    else:
        lines = [line for page in pages for shown in page.files for line in await _plain(page, shown, queries, roots)]
        text = "\n".join(lines)
        if not last.account.complete:
            print(gateway.config.secrets.mask(first_line(last, roots)), file=sys.stderr)
    return ToolResult(text, empty=last.is_empty, complete=last.account.complete), queries


def _tool_arguments(args: argparse.Namespace) -> dict[str, Any]:
    names = [*search_tool.SCHEMA["properties"], "glob"]
    given = {name: value for name in names if (value := getattr(args, name)) not in (None, [])}
    paths = [*([given.pop("query")] if args.patterns and "query" in given else []), *args.paths]
    if args.patterns:
        is_literal = given.get("mode") == "literal"
        several = (f"(?:{escape_regex(pattern) if is_literal else pattern})" for pattern in args.patterns)
        given["query"] = args.patterns[0] if len(args.patterns) == 1 else "|".join(several)
        given["mode"] = given.get("mode", "regex") if len(args.patterns) == 1 else "regex"
    if "query" not in given:
        raise BadInput(
            "Give the text to look for. Quote text with spaces, and put `--` before text that starts with a dash."
        )
    for path in paths:
        # As for grep, a path counts from the working directory, which need not be a root's top.
        if not os.path.exists(path) and not set(path) & set("*?[{:/"):
            raise BadInput(f"There is no file or folder '{path}'. If it is part of the query, quote the whole query.")
        given["path"] = [*given.get("path", ()), os.path.abspath(path) if os.path.exists(path) else path]
    return given | ({"output": args.names} if args.names else {})


async def _pages(gateway: Gateway, search: Search, shape: Shape, cursor: str | None) -> AsyncIterator[ResultPage]:
    # Ranked files have no last page, only worse ones.
    layout_for = partial(HitLayout, search=search, roots=gateway.roots, endless=not search.reading.ranked)
    while True:
        page = await gateway.searches.page(search, shape, cursor, layout_for)
        yield page
        has_exact_lines = not search.reading.ranked or any(shown.file.total for shown in page.files)
        if not (cursor := page.cursor) or not has_exact_lines:
            return


async def _plain(page: ResultPage, shown: FileOnPage, queries: Sequence[Query], roots: Sequence[Repo]) -> list[str]:
    """A file's lines as grep prints them. For a sentence these are its exact occurrences alone."""
    file, local = shown.file, page.selection.local_by_name.get(shown.file.repo)
    if queries and page.search.reading.ranked and not file.total:
        return []
    path = location(file.repo, file.path, roots, remote_only=shown.remote_only)
    if local and file.is_local and Path.cwd().is_relative_to(local.repo.root):
        path = os.path.relpath(local.repo.root / file.path)
    if page.search.output != "lines":
        return [f"{path}:{file.total}" if page.search.output == "count" else path]
    spans = [span for span in shown.spans if span.role is not Role.CHUNK or not queries]
    numbered = sorted(pair for span in spans for pair in span.excerpt or ((span.start, span.text),))
    if local and any("…" in (text[:1], text[-1:]) for _, text in numbered):
        whole = await anyio.to_thread.run_sync(local.lines, file.path) or ()
        numbered = [(number, whole[number - 1] if number <= len(whole) else text) for number, text in numbered]
    return [f"{path}:{number}:{column}:{text}" for number, text in numbered for column in _columns(text, queries)]


def _columns(line: str, queries: Sequence[Query]) -> list[int]:
    """Where each match starts, in bytes from 1, as editors expect."""
    starts = [start for query in queries for start, _ in matches_in(query, line)]
    return [1 + len(line[:start].encode("utf-8", "replace")) for start in starts] or [1]
