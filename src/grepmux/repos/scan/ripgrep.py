"""ripgrep as the search program.

One pass that prints the lines costs what bare `rg -n` costs. Where a term is so common that the output will run to many
megabytes, that pass is dropped within moments for one that only counts, and lines are then fetched a page at a time.
"""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import anyio

from grepmux.api import BadInput, Completed, Counts, Mode, Query, Repo, Span, Unavailable, language_of
from grepmux.kit.children import ChildProcesses
from grepmux.repos.gitfiles import git_dir_of
from grepmux.repos.scan.engine import Walk
from grepmux.repos.scan.printout import Printout
from grepmux.repos.scan.probes import LineDecoder, binary_among

_COMMON = ("--no-config", "--null", "--color=never", "--no-mmap", "--no-ignore-messages", "--path-separator=/")
_PRINT_LINES = ("--heading", "--with-filename", "--line-number", "--column", "--byte-offset", "--max-columns=1000")
_COUNT_LINES = ("--count", "--with-filename")
_OMITTED = re.compile(rb"\[Omitted long (?:matching line|line with \d+ matches)\]\r?")
_BLOCK_GAP = re.compile(rb"\n\r?\n")
_MAX_PRINTED = 24 << 20
_MAX_LISTED = 256 << 20
_MAX_KEPT = 8 << 20
_LINES_AT_ONCE = 300
_USUAL_SCAN_SECONDS = 0.15
_SECONDS_A_PRINTED_BYTE = 1e-8
_FETCH_SECONDS = 0.025


def _pours(scan_seconds: float, size: int, seconds: float) -> bool:
    """Whether printing on at this rate costs more than starting anew to count, and then fetching lines."""
    expected = size * max(1, scan_seconds / max(seconds, 0.001))
    return size > 64 << 10 and expected * _SECONDS_A_PRINTED_BYTE > seconds + _FETCH_SECONDS


class Ripgrep:
    """Implements `Engine`."""

    reads_utf16 = True

    def __init__(self, binary: str, children: ChildProcesses, scans: anyio.Semaphore, fetches: anyio.Semaphore) -> None:
        self.binary = binary
        self._children = children
        self._scans = scans
        self._fetches = fetches
        self._scan_seconds: dict[Path, float] = {}
        self._printout: Printout | None = None

    async def describe(self) -> str:
        done = await self._children.collect([self.binary, "--version"], queue=self._fetches)
        if not done.stdout.startswith(b"ripgrep"):
            raise Unavailable(f"{self.binary} is not ripgrep. Point `binary` at rg, or leave it out.")
        return " ".join(done.stdout.decode(errors="replace").split()[:2])

    async def files(self, walk: Walk) -> list[str]:
        argv = [self.binary, *_COMMON, "--files", *_walk_arguments(walk)]
        done = await self._children.collect(argv, queue=self._scans, cwd=walk.repo.root, max_output=_MAX_LISTED)
        if done.truncated or done.returncode not in (0, 1, 2) or (done.returncode == 2 and not _unreadable(done)[1]):
            raise _failure(done)
        return os.fsdecode(b"\0" + done.stdout)[:-1].split("\0./")[1:]

    async def count(self, walk: Walk, query: Query) -> Counts:
        repo, started, self._printout = walk.repo, time.time_ns(), None
        pours = partial(_pours, self._scan_seconds.get(repo.root, _USUAL_SCAN_SECONDS))
        arguments = [*_PRINT_LINES, "--stats", *_walk_arguments(walk)]
        done = await self._search(repo, query, arguments, self._scans, _MAX_PRINTED, pours)
        counts = await self._count_only(walk, query) if done.truncated else self._printed(repo, query, done, started)
        if not walk.pruned or repo.root not in self._scan_seconds:
            self._scan_seconds[repo.root] = (time.time_ns() - started) / 1e9
        return counts

    def _printed(self, repo: Repo, query: Query, done: Completed, started: int) -> Counts:
        stats = re.search(rb"\n\d+ matches\r?\n(?:.*\n){2}(\d+) files searched", done.stdout[-400:])
        if stats is None:
            raise _failure(done)
        blocks, spans = dict(_blocks(done.stdout)), None
        counts = {path: block.count(b"\n") + 1 for path, block in blocks.items()}
        if sum(counts.values()) <= _LINES_AT_ONCE:
            spans = {path: _spans(repo, query, path, block) for path, block in blocks.items()}
        elif len(done.stdout) <= _MAX_KEPT:
            self._printout = Printout(repo.root, query, started, blocks)
        return Counts(counts, int(stats[1]), trouble=_unreadable(done)[0], spans=spans)

    async def _count_only(self, walk: Walk, query: Query) -> Counts:
        # With a plain --count, rg hides a file whose first NUL comes late, though `rg -n` prints its lines.
        arguments = [*_COUNT_LINES, "--binary", *_walk_arguments(walk)]
        done = await self._search(walk.repo, query, arguments, self._scans, _MAX_LISTED)
        if done.truncated:
            raise _failure(done)
        counts = _parse_counts(done.stdout)
        if unknown := [path for path in counts if language_of(path) is None]:
            for path in await anyio.to_thread.run_sync(binary_among, walk.repo.root, unknown):
                del counts[path]
        return Counts(counts, trouble=_unreadable(done)[0])

    async def count_in(self, repo: Repo, query: Query, paths: Sequence[str]) -> dict[str, int]:
        arguments = [*_COUNT_LINES, "--text", "--", *(f"./{path}" for path in paths)]
        return _parse_counts((await self._search(repo, query, arguments, self._fetches, _MAX_LISTED)).stdout)

    async def lines(self, repo: Repo, query: Query, paths: Sequence[str], most: int) -> dict[str, list[Span]]:
        blocks = self._printout.current(repo.root, query, paths, most) if self._printout else {}
        if rest := [f"./{path}" for path in paths if path not in blocks]:
            arguments = [*_PRINT_LINES, "--text", f"--max-count={most}", "--threads=1", "--", *rest]
            done = await self._search(repo, query, arguments, self._fetches, _MAX_LISTED)
            if done.truncated:
                raise _failure(done)
            blocks.update(_blocks(done.stdout))
        return {path: _spans(repo, query, path, block) for path, block in blocks.items()}

    async def _search(
        self,
        repo: Repo,
        query: Query,
        arguments: Sequence[str],
        queue: anyio.Semaphore,
        max_output: int,
        give_up: Callable[[int, float], bool] | None = None,
    ) -> Completed:
        async def run(*engine: str) -> Completed:
            argv = [self.binary, *_COMMON, *engine, *_match_arguments(query), *arguments]
            return await self._children.collect(
                argv, queue=queue, cwd=repo.root, max_output=max_output, give_up=give_up
            )

        done = await run()
        if done.returncode == 2 and not done.stdout and not _unreadable(done)[1]:
            # Look-around and back-references need PCRE2, which most builds have.
            retried = await run("--pcre2") if "--pcre2" in done.stderr else done
            if retried.returncode == 2 and not retried.stdout:
                raise _refusal(done, query)
            return retried
        if done.returncode not in (0, 1, 2) and not done.truncated:
            raise _failure(done)
        return done


def _walk_arguments(walk: Walk) -> list[str]:
    arguments = ["--hidden", "--glob=!.git"]
    arguments += ["--glob=!/" + re.sub(r"[][{}*?\\ ]", r"\\\g<0>", folder) + "/" for folder in walk.pruned]
    if not walk.obey_ignore_rules:
        arguments.append("--no-ignore")
    elif git_dir_of(walk.repo.root) is None:
        arguments += ["--no-require-git", "--no-ignore-parent"]
    return [*arguments, "--", "./"]


def _match_arguments(query: Query) -> list[str]:
    arguments = ["--case-sensitive" if query.case_sensitive else "--ignore-case"]
    if query.mode is Mode.SYMBOL:
        arguments.append("--word-regexp")
    if query.mode is Mode.REGEX and "$" in query.text and "\\r" not in query.text:
        arguments.append("--crlf")
    # As two arguments: rg 13 drops a leading `=` from the joined form.
    return [*arguments, "--regexp", query.pattern]


def _blocks(output: bytes) -> Iterator[tuple[str, bytes]]:
    """Each file's path and its lines. A name may hold anything but NUL, and a printed line is never empty."""
    position = 0
    while (name_end := output.find(b"\0", position)) >= 0:
        gap = _BLOCK_GAP.search(output, name_end)
        name, block = output[position:name_end], output[name_end + 1 : gap.start() if gap else -1]
        if block.endswith((b")", b")\r")):
            # rg's own last words on a file whose first NUL comes late.
            block = block.partition(name + b": WARNING: stopped searching binary file")[0].rstrip(b"\n")
        if block:
            yield os.fsdecode(name[2:]), block
        position = gap.end() if gap else len(output)


def _spans(repo: Repo, query: Query, path: str, block: bytes) -> list[Span]:
    decoder = LineDecoder(f"{repo.root}/{path}", query)
    spans = []
    for line in block.split(b"\n"):
        fields = re.match(rb"(\d+):(?:(\d+):)?(\d+):", line)
        if fields is None:
            continue
        number, column, raw = int(fields[1]), int(fields[2] or 1) - 1, line[fields.end() :]
        text = (
            decoder.long_text(number, int(fields[3]), column) if _OMITTED.fullmatch(raw) else decoder.text(raw, column)
        )
        spans.append(Span(number, number, text))
    return spans


def _parse_counts(output: bytes) -> dict[str, int]:
    return {path: int(count) for path, count in re.findall(r"\./([^\0]*)\0(\d+)\r?\n", os.fsdecode(output))}


def _unreadable(done: Completed) -> tuple[str, bool]:
    """What to say of the files that rg could not read, and whether it complained of files at all."""
    complaints = [line.removeprefix("rg: ") for line in done.stderr.splitlines() if "(os error " in line]
    # A file that vanished during the walk is no gap in the answer.
    real = sorted(line.removeprefix("./") for line in complaints if not line.endswith("(os error 2)"))
    return f"could not read {len(real)} of the files ({real[0]})" if real else "", bool(complaints)


def _refusal(done: Completed, query: Query) -> Exception:
    if "not allowed in a regex" in done.stderr:
        return BadInput("A regex matches within one line. To match across lines, use ripgrep_search with multiline.")
    if "size limit" in done.stderr:
        return BadInput("The query is too large for ripgrep. Shorten it, or pass case=sensitive.")
    if query.mode is not Mode.REGEX:
        return _failure(done)
    cause = re.search(r"^error: (.*)", done.stderr, re.MULTILINE)
    reason = cause[1] if cause else done.stderr.strip()[:300]
    return BadInput(f"Invalid regex: {reason}. Fix it, or pass mode=literal to search for the text.")


def _failure(done: Completed) -> Unavailable:
    if done.truncated:
        return Unavailable("rg wrote more than can be held. Narrow the search with path.")
    return Unavailable(f"rg failed (exit {done.returncode}): {done.stderr.strip()[:300] or 'no message'}")
