"""The six tools."""

import os
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from anyio import to_thread

from grepmux.api import (
    BackendContext,
    BadInput,
    Completed,
    Scanner,
    Tool,
    ToolResult,
    current_call,
    object_schema,
    parameter,
    printable,
)
from grepmux_ripgrep.native import output
from grepmux_ripgrep.native.arguments import COUNT, FILE_ORDER, FLAG, MATCH, SCOPE, SIZE, TEXT, TEXTS, rg_flags
from grepmux_ripgrep.native.place import Place, exclusion
from grepmux_ripgrep.settings import RipgrepSettings

Arguments = dict[str, Any]
_NO_MATCHES = "No matches found."
_IGNORED_ARE_OFF = "This server does not serve the files that ignore rules hide."
_COMMON = ("--no-config", "--color=never", "--null", "--with-filename", "--path-separator=/")
_MAX_LISTED = 64 << 20
_MAX_EXCLUSIONS = 1000
_SEARCH = {
    **dict.fromkeys(("multiline", "invertMatch", "jsonOutput"), FLAG),
    "maxResults": parameter("integer", "For each file", minimum=0),
    **dict.fromkeys(("contextLines", "beforeContext", "afterContext", "maxColumns"), COUNT),
    "additionalPatterns": TEXTS,
    "sortBy": FILE_ORDER,
}
_REPLACE = {"replacement": TEXT, "multiline": FLAG, "onlyMatching": FLAG, "maxResults": COUNT}
_COUNT = {
    "countMode": parameter("string", enum=["lines", "matches"]),
    "includeZero": FLAG,
    "sortBy": parameter("string", enum=["path", "count", "count-asc"]),
}


@dataclass(frozen=True, slots=True)
class _Run:
    place: Place
    done: Completed
    warnings: Sequence[str]


class _Refused(Exception):
    """rg would not run; its own words are the reply, as upstream has it."""


class NativeTools:
    def __init__(self, context: BackendContext[RipgrepSettings], scanner: Scanner) -> None:
        self._services = context.services
        self._settings = context.settings
        self._scanner = scanner

    def all(self) -> list[Tool]:
        def tool(name: str, description: str, run: Callable[[Arguments], Awaitable[ToolResult]], **own: Any) -> Tool:
            required = [argument for argument in ("pattern", "replacement", "path") if argument in own]
            return Tool(name, description, object_schema(own, *required), partial(_guarded, run), confined=True)

        search = "Raw ripgrep, as path:line:text. For multiline, inverted or several patterns; else prefer search."
        replace = "Preview a regex replacement ($1, ${name}) as path:line:new text. Nothing is written."
        files = "The files that match a regex or, with invertMatch, do not."
        return [
            tool("search", search, self._search, **MATCH, **SCOPE, **_SEARCH),
            tool("search-and-replace", replace, self._replace, **MATCH, **SCOPE, **_REPLACE),
            tool("search-count", "Count a regex's matches, as path:count.", self._count, **MATCH, **SCOPE, **_COUNT),
            tool("search-files", files, self._files, **MATCH, **SCOPE, invertMatch=FLAG, sortBy=FILE_ORDER),
            tool("list-files", "The files that ripgrep would search.", self._list, **SCOPE, sortBy=FILE_ORDER),
            tool("list-file-types", "The values of fileType, with their globs.", self._types, **SIZE),
        ]

    async def _search(self, arguments: Arguments) -> ToolResult:
        before, after = (
            arguments.get(name, arguments.get("contextLines", 0)) for name in ("beforeContext", "afterContext")
        )
        flags = [f"--before-context={before}", f"--after-context={after}"]
        flags += ["--invert-match"] if arguments.get("invertMatch") else []
        if arguments.get("jsonOutput"):
            run = await self._run(arguments, [*flags, "--json"])
            render = partial(output.json_lines, run.done.stdout, run.place, by_path=_by_path(arguments))
            body = await to_thread.run_sync(render) if b'"type":"match"' in run.done.stdout else ""
            return self._reply(arguments, run, body, _NO_MATCHES)
        run = await self._run(arguments, [*flags, *output.LINE_FLAGS, "--stats"])
        body = await to_thread.run_sync(_lines, arguments, run, bool(before or after))
        return self._reply(arguments, run, body, _NO_MATCHES, output.statistics(run.done))

    async def _replace(self, arguments: Arguments) -> ToolResult:
        run = await self._run(arguments, output.LINE_FLAGS)
        body = await to_thread.run_sync(_lines, arguments, run, False)
        return self._reply(arguments, run, body and body + "\n", _NO_MATCHES)

    async def _count(self, arguments: Arguments) -> ToolResult:
        run = await self._run(arguments, ["--count-matches" if arguments.get("countMode") == "matches" else "--count"])
        counts = [(path, int(n)) for path, n in re.findall(r"([^\0]+)\0(\d+)\r?\n", os.fsdecode(run.done.stdout))]
        sign = {"count": -1, "count-asc": 1}.get(arguments.get("sortBy", ""), 0)
        counts.sort(key=lambda entry: (sign * entry[1], output.path_order(entry[0])))
        body = "".join(f"{n}\n" if run.place.file else f"{run.place.shown(path)}:{n}\n" for path, n in counts)
        return self._reply(arguments, run, body.rstrip("\n") if sign else body, _NO_MATCHES)

    async def _files(self, arguments: Arguments) -> ToolResult:
        flag = "--files-without-match" if arguments.get("invertMatch") else "--files-with-matches"
        return await self._paths(arguments, flag, "No matching files found.")

    async def _list(self, arguments: Arguments) -> ToolResult:
        return await self._paths(arguments, "--files", "No files found.")

    async def _types(self, arguments: Arguments) -> ToolResult:
        done = await self._scanner.run_ripgrep(["--no-config", "--type-list"], Path(os.sep), 1 << 20)
        if done.returncode:
            raise _Refused(done.stderr or f"rg ended with status {done.returncode}")
        return ToolResult(output.limited(done.stdout.decode(), self._limit(arguments), capped=False, warnings=()))

    async def _paths(self, arguments: Arguments, flag: str, nothing: str) -> ToolResult:
        run = await self._run(arguments, [flag])
        paths = os.fsdecode(run.done.stdout).split("\0")[:-1]
        paths = sorted(paths, key=output.path_order) if _by_path(arguments) else paths
        return self._reply(arguments, run, "".join(printable(run.place.full(path)) + "\n" for path in paths), nothing)

    async def _run(self, arguments: Mapping[str, Any], flags: Sequence[str]) -> _Run:
        place = Place.of(arguments["path"], self._services)
        refused = await to_thread.run_sync(place.links_to_refuse) if arguments.get("followSymlinks") else []
        # The guards come last, because the last glob that matches decides.
        guards = ["--glob=!.git", *map(exclusion, refused)]
        if not current_call().sees_ignored:
            guards += map(exclusion, await self._ignored(arguments, place, guards))
        done = await self._ripgrep(place, [*flags, *rg_flags(arguments), *guards], self._settings.max_output_bytes)
        warnings = [done.stderr.strip(), *output.binary_notices(done.stdout if "--column" in flags else b"")]
        warnings += [f"{place.shown(link)}: not followed, as it leads outside the roots" for link in refused]
        return _Run(place, done, [warning for warning in warnings if warning])

    async def _ignored(self, arguments: Mapping[str, Any], place: Place, guards: Sequence[str]) -> list[str]:
        """What rg would visit outside the file set. A glob, a link or the path itself can lead it past ignore rules."""
        if arguments.get("noIgnore"):
            raise BadInput(f"{_IGNORED_ARE_OFF} Leave noIgnore out.")
        served: set[str] = set()
        for repo in place.repos if arguments.get("followSymlinks") else place.repos[:1]:
            served.update(os.path.join(repo.root, os.path.normpath(path)) for path in await self._scanner.files(repo))
        scope = rg_flags({name: value for name, value in arguments.items() if name in SCOPE})
        done = await self._ripgrep(place, ["--files", *scope, *guards], _MAX_LISTED)
        visited = [path.removeprefix("./") for path in os.fsdecode(done.stdout).split("\0")[:-1]]
        ignored, has_served = await to_thread.run_sync(place.outside, visited, served)
        if done.truncated or len(ignored) > _MAX_EXCLUSIONS or (ignored and not has_served):
            raise BadInput(f"{_IGNORED_ARE_OFF} Give a path and globs that leave them out.")
        return ignored

    async def _ripgrep(self, place: Place, flags: Sequence[str], max_output: int) -> Completed:
        done = await self._scanner.run_ripgrep([*_COMMON, *flags, "--", place.operand], place.folder, max_output)
        # Exit 2 also stands for one file that could not be searched, which must not cost the other files' matches.
        of_files = done.returncode == 2 and re.search(r"\(os error \d+\)|File system loop|error matching", done.stderr)
        if done.returncode not in (0, 1) and not done.truncated and not done.stdout and not of_files:
            raise _Refused(done.stderr if done.returncode == 2 else f"rg was stopped: {done.stderr or done.returncode}")
        return done

    def _limit(self, arguments: Arguments) -> int:
        return int(arguments.get("maxCharacters", self._settings.max_result_chars))

    def _reply(self, arguments: Arguments, run: _Run, body: str, nothing: str, heading: str = "") -> ToolResult:
        capped = run.done.truncated
        limit = self._limit(arguments) if body else len(nothing)
        text = output.limited(body or ("" if capped else nothing), limit, capped=capped, warnings=run.warnings)
        return ToolResult(heading + text, empty=not body, complete=not capped and run.done.returncode in (0, 1))


async def _guarded(run: Callable[[Arguments], Awaitable[ToolResult]], arguments: Arguments) -> ToolResult:
    try:
        return await run(arguments)
    except _Refused as error:
        return ToolResult(f"Error: {str(error)[:4000]}", is_error=True, error_kind="BadInput")


def _by_path(arguments: Arguments) -> bool:
    return arguments.get("sortBy") in (None, "path")


def _lines(arguments: Arguments, run: _Run, in_groups: bool) -> str:
    lines = output.parse_lines(run.done.stdout, arguments.get("maxColumns"))
    if _by_path(arguments):
        lines.sort(key=lambda line: output.path_order(line.path))
    return output.print_lines(lines, run.place, in_groups=in_groups)
