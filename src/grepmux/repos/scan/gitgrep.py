"""`git grep -P` as the search program, so that a machine without ripgrep still searches.

It runs with `--no-index`, which walks the folder as ripgrep does. It knows no `.ignore` files.
"""

import os
import re
from collections.abc import Sequence

import anyio

from grepmux.api import BadInput, Completed, Counts, Mode, Query, Repo, Span, Unavailable
from grepmux.kit.children import ChildProcesses
from grepmux.repos.scan.engine import Walk
from grepmux.repos.scan.probes import LineDecoder, binary_among, is_regular

INSTALL_RIPGREP = "Install ripgrep: `apt install ripgrep`, `brew install ripgrep` or `winget install ripgrep`."
_SETTINGS = ("core.fsmonitor=false", "grep.fullName=false", "grep.column=false", "submodule.recurse=false")
_MAX_OUTPUT = 256 << 20
_NOTHING = "(?!)"


class GitGrep:
    """Implements `Engine`."""

    reads_utf16 = False

    def __init__(self, binary: str, children: ChildProcesses, scans: anyio.Semaphore) -> None:
        self.binary = binary
        self._children = children
        self._scans = scans

    async def describe(self) -> str:
        done = await self._children.collect([self.binary, "--version"], queue=self._scans)
        return f"git grep -P ({done.stdout.decode(errors='replace').strip()})"

    async def files(self, walk: Walk) -> list[str]:
        done = await self._grep(walk.repo, ["--files-without-match", "-e", _NOTHING, *_walk_arguments(walk)])
        return [path for path in os.fsdecode(done.stdout).split("\0") if path and is_regular(walk.repo.root, path)]

    async def count(self, walk: Walk, query: Query) -> Counts:
        done = await self._grep(walk.repo, ["--count", *_match_arguments(query), *_walk_arguments(walk)])
        counts = _parse_counts(done.stdout)
        for path in await anyio.to_thread.run_sync(binary_among, walk.repo.root, list(counts)):
            del counts[path]
        return Counts(counts, trouble=f"git grep: {done.stderr.splitlines()[0]}" if done.stderr.strip() else "")

    async def count_in(self, repo: Repo, query: Query, paths: Sequence[str]) -> dict[str, int]:
        return _parse_counts((await self._grep(repo, ["--count", *_match_arguments(query), *_named(paths)])).stdout)

    async def lines(self, repo: Repo, query: Query, paths: Sequence[str], most: int) -> dict[str, list[Span]]:
        done = await self._grep(repo, ["--line-number", *_match_arguments(query), *_named(paths)])
        found: dict[str, list[Span]] = {}
        decoders: dict[str, LineDecoder] = {}
        for line in re.finditer(rb"([^\0]+)\0(\d+)\0([^\n]*)\n", done.stdout):
            path, number = os.fsdecode(line[1]), int(line[2])
            if path not in found:
                found[path], decoders[path] = [], LineDecoder(f"{repo.root}/{path}", query)
            if len(found[path]) < most:
                found[path].append(Span(number, number, decoders[path].text(line[3])))
        return found

    async def _grep(self, repo: Repo, arguments: Sequence[str]) -> Completed:
        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        # --text, because git also takes a file for binary when .gitattributes merely turns its diff off.
        argv = [self.binary, *settings, "grep", "--no-index", "-P", "--text", "--null", "--no-color", *arguments]
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        done = await self._children.collect(
            argv, queue=self._scans, cwd=repo.root, env={**env, "LC_ALL": "C.UTF-8"}, max_output=_MAX_OUTPUT
        )
        if done.truncated:
            raise Unavailable(f"git grep wrote more than can be held. {INSTALL_RIPGREP}")
        if done.returncode in (0, 1):
            return done
        if "-e option" in done.stderr:
            cause = done.stderr.strip().rpartition("': ")[2]
            raise BadInput(f"Invalid regex: {cause}. Fix it, or pass mode=literal to search for the text.")
        raise Unavailable(f"git grep -P failed: {done.stderr.strip()[:300]}. {INSTALL_RIPGREP}")


def _walk_arguments(walk: Walk) -> list[str]:
    rules = "--exclude-standard" if walk.obey_ignore_rules else "--no-exclude-standard"
    return [rules, "--", ".", *(f":(exclude,literal){folder}" for folder in walk.pruned)]


def _named(paths: Sequence[str]) -> list[str]:
    return ["--no-exclude-standard", "--", *(f":(literal){path}" for path in paths)]


def _match_arguments(query: Query) -> list[str]:
    pattern = rf"(?<!\w){query.pattern}(?!\w)" if query.mode is Mode.SYMBOL else query.pattern
    # The verbs give ripgrep's meaning to `$` before a CR, and to \w and \b beyond ASCII.
    return [*(() if query.case_sensitive else ("--ignore-case",)), "-e", f"(*ANYCRLF)(*UCP){pattern}"]


def _parse_counts(output: bytes) -> dict[str, int]:
    return {path: int(count) for path, count in re.findall(r"([^\0]+)\0(\d+)\n", os.fsdecode(output))}
