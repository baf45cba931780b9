"""ripgrep as the search program.

One pass that prints the lines costs what bare `rg -n` costs. Where a term is so common that the output will run to many
megabytes, that pass is dropped within moments for one that only counts, and lines are then fetched a page at a time.
Every file is searched as text, since ripgrep would stop at any NUL. The scanner drops the binary ones.
"""

import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from anyio import to_thread

from grepmux.api import BadInput, Completed, Mode, Query, Unavailable, gather
from grepmux.api.regex_tokens import invalid
from grepmux.kit.children import ChildProcesses
from grepmux.kit.queues import FairQueue
from grepmux.repos.scan.commands import Command, commands
from grepmux.repos.scan.contents import Content
from grepmux.repos.scan.engine import Found
from grepmux.repos.scan.patterns import ripgrep_arguments
from grepmux.repos.scan.printed import PRINT_LINES, blocks_in, spans_in, spans_in_json
from grepmux.repos.scan.printout import Printout
from grepmux.repos.scan.queues import Queues
from grepmux.repos.scan.walk import Walk, by_folder

_COMMON = ("--no-config", "--null", "--color=never", "--no-mmap", "--no-ignore-messages", "--path-separator=/")
# rg's own limits let one regex take 100 MB to compile, and 1,000 MB in each thread to run.
_REGEX_LIMITS = ("--regex-size-limit=48M", "--dfa-size-limit=16M")
_MAX_MEMORY = (160 + 24 * min(12, os.cpu_count() or 1)) << 20
_MAX_PRINTED = 24 << 20
_MAX_LISTED = 256 << 20
_MAX_KEPT = 8 << 20
_COUNT = re.compile(r"\0(\d+)\r?\n")
_LINES_AT_ONCE = 300
_FILES_FOR_THREADS = 64
_USUAL_SCAN_SECONDS = 0.15
_SECONDS_A_PRINTED_BYTE = 1e-8
_FETCH_SECONDS = 0.025


def _prints_too_much(scan_seconds: float, size: int, seconds: float) -> bool:
    """Whether printing on at this rate costs more than starting anew to count, and then fetching lines."""
    expected = size * max(1, scan_seconds / max(seconds, 0.001))
    return size > 64 << 10 and expected * _SECONDS_A_PRINTED_BYTE > seconds + _FETCH_SECONDS


class Ripgrep:
    """Implements `Engine`."""

    walks = True
    misreads = frozenset((Content.UTF32,))

    def __init__(self, binary: str, children: ChildProcesses, queues: Queues) -> None:
        self.binary = binary
        self._children = children
        self._queues = queues
        self._scan_seconds: dict[Path | None, float] = {}
        self._printout: Printout | None = None

    async def describe(self) -> str:
        done = await self._children.collect([self.binary, "--version"], queue=self._queues.fetches)
        if not done.stdout.startswith(b"ripgrep"):
            raise Unavailable(f"{self.binary} is not ripgrep. Point `binary` at rg, or leave it out.")
        return " ".join(done.stdout.decode(errors="replace").split()[:2])

    async def run(self, arguments: Sequence[str], cwd: Path, max_output: int) -> Completed:
        argv, queue = [self.binary, *_REGEX_LIMITS, *arguments], self._queues.regex_scans
        return await self._children.collect(argv, queue=queue, cwd=cwd, max_output=max_output, max_memory=_MAX_MEMORY)

    async def files(self, walks: Sequence[Walk]) -> list[tuple[list[str], Mapping[str, str]]]:
        listed: dict[int, tuple[list[str], Mapping[str, str]]] = {}
        for command in commands(walks):
            done = await self._run(None, ["--files"], command, self._queues.fetches)
            names, troubles = os.fsdecode(b"\0" + done.stdout)[:-1], _troubles(command, done)
            if len(command.walks) == 1:
                listed[id(command.walks[0])] = names.split("\0./")[1:], troubles
                continue
            by_walk = by_folder(names.split("\0")[1:], [walk.prefix for walk in command.walks])
            listed |= {id(walk): (by_walk[walk.prefix], troubles) for walk in command.walks}
        return [listed[id(walk)] for walk in walks]

    async def count(
        self, query: Query, walks: Sequence[Walk], files: Sequence[str], *, is_common: bool = False
    ) -> Found:
        started, found, blocks = time.time_ns(), Found(), dict[str, bytes]()
        if is_common:
            # Side by side, one run searches while another still reads its arguments.
            for own in await gather(partial(self._count_only, query), commands(walks, files)):
                found.add(own)
            return found
        may_print = not query.multiline
        for command in commands(walks, files):
            began, done = time.monotonic(), None
            if may_print:
                too_much = partial(_prints_too_much, self._scan_seconds.get(command.folder, _USUAL_SCAN_SECONDS))
                done = await self._run(query, PRINT_LINES, command, self._queues.for_scan(query), too_much)
            if done is None or done.truncated:
                may_print = False
                found.add(await self._count_only(query, command))
            else:
                blocks |= {command.in_full(name): block for name, block in blocks_in(done.stdout)}
                found.troubles |= _troubles(command, done)
                may_print = sum(map(len, blocks.values())) <= _MAX_KEPT
            if command.folder not in self._scan_seconds or not any(walk.pruned for walk in command.walks):
                self._scan_seconds[command.folder] = time.monotonic() - began
        found.counts |= {file: block.count(b"\n") + 1 for file, block in blocks.items()}
        if sum(found.counts.values()) <= _LINES_AT_ONCE:
            found.spans = {file: spans_in(file, block) for file, block in blocks.items()}
        elif may_print:
            self._printout = Printout(query, started, blocks)
        return found

    async def holding(self, query: Query, walks: Sequence[Walk]) -> Found:
        found = Found()
        for command in commands(walks):
            done = await self._run(query, ["--files-with-matches"], command, self._queues.scans)
            names = os.fsdecode(done.stdout).split("\0")[:-1]
            found.add(Found(dict.fromkeys(map(command.in_full, names), 1), troubles=_troubles(command, done)))
        return found

    async def lines(self, query: Query, files: Sequence[str], most: int) -> Found:
        blocks = self._printout.current(query, files, most) if self._printout else {}
        found, rest = Found(), [file for file in files if file not in blocks]
        flags = [*(["--json"] if query.multiline else PRINT_LINES), f"--max-count={most}"]
        flags += ["--threads=1"] if len(rest) < _FILES_FOR_THREADS else []
        for command in commands((), rest):
            done = await self._run(query, flags, command, self._queues.for_fetch(query))
            found.troubles |= _troubles(command, done)
            if query.multiline:
                found.spans |= await to_thread.run_sync(spans_in_json, done.stdout)
            else:
                blocks.update(blocks_in(done.stdout))
        found.spans |= {file: spans_in(file, block) for file, block in blocks.items()}
        return found

    async def _count_only(self, query: Query, command: Command) -> Found:
        # Across lines, --count counts matches. So the lines are printed, cut to nothing.
        flags = ["--heading", "--line-number", "--max-columns=1"] if query.multiline else ["--count"]
        done = await self._run(query, [*flags, "--with-filename"], command, self._queues.for_scan(query))
        if query.multiline:
            counts = {command.in_full(name): block.count(b"\n") + 1 for name, block in blocks_in(done.stdout)}
        else:
            fields = _COUNT.split(os.fsdecode(done.stdout))
            names = map(command.in_full, fields[:-1:2]) if command.walks else fields[:-1:2]
            counts = dict(zip(names, map(int, fields[1::2]), strict=True))
        return Found(counts, troubles=_troubles(command, done))

    async def _run(
        self,
        query: Query | None,
        flags: Sequence[str],
        command: Command,
        queue: FairQueue,
        give_up: Callable[[int, float], bool] | None = None,
    ) -> Completed:
        """Raises unless rg went through all the files, or was given up on."""
        is_regex = query is not None and query.mode is Mode.REGEX
        matching = ["--text", *(_REGEX_LIMITS if is_regex else ()), *ripgrep_arguments(query)] if query else []
        done = await self._children.collect(
            [self.binary, *_COMMON, *matching, *flags, *command.arguments],
            queue=queue,
            cwd=command.folder,
            max_output=_MAX_PRINTED if give_up or "--json" in flags else _MAX_LISTED,
            max_memory=_MAX_MEMORY if is_regex else None,
            give_up=give_up,
        )
        if done.truncated and not give_up:
            raise BadInput("The matches are too long to be held. Narrow the search with path, or match less text.")
        is_of_files = done.returncode == 2 and (bool(done.stdout) or any(_complaints(command, done)))
        if not done.truncated and done.returncode not in (0, 1) and not is_of_files:
            raise _failure(done, is_regex)
        return done


def _complaints(command: Command, done: Completed) -> dict[str, str]:
    """rg's errors by the file that each is about. Any other is under the empty name."""
    found = {}
    for line in filter(None, done.stderr.splitlines()):
        parts = re.fullmatch(r"(?:rg: )?((?:\.|[A-Za-z]:)?/.*?): (?:IO error .*: )?(PCRE2.*|(?:(?!: ).)*)", line)
        found[command.in_full(parts[1]) if parts else ""] = parts[2] if parts else line[:300]
    return found


def _troubles(command: Command, done: Completed) -> dict[str, str]:
    complaints = _complaints(command, done) or ({"": "rg failed with no message"} if done.returncode == 2 else {})
    # A file that vanished during the walk is no gap in the answer.
    return {name: cause for name, cause in complaints.items() if not cause.endswith("(os error 2)")}


def _failure(done: Completed, is_regex: bool) -> Exception:
    said = done.stderr.strip()
    if "not allowed in a regex" in said:
        return BadInput("This query must match a line end. Pass multiline=true, or search for one line of it.")
    if "size limit" in said or "too large" in said:
        return BadInput("The query is too large for ripgrep. Shorten it or its counts, or pass case=sensitive.")
    if said.endswith("MB of memory"):
        return BadInput(f"The regex was stopped, as {said}. Simplify it, or narrow the search with path.")
    if is_regex and done.returncode == 2 and (cause := re.search(r"(?m)^error: (.*)|(PCRE2.*)", said)):
        return invalid(cause[1] or cause[2])
    return Unavailable(f"rg failed (exit {done.returncode}): {said[:300] or 'no message'}")
