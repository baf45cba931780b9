"""`git grep -P` as the search program, so that a machine without ripgrep still searches.

git's own walk knows no `.ignore` file and stays out of nested repositories, so it is given each file by name.
It cannot match across lines, which is done in this process.
"""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from anyio import from_thread, to_thread

from grepmux.api import LINE_WIDTH, BadInput, Mode, Query, Span, Unavailable, decode
from grepmux.api.regex_tokens import invalid
from grepmux.kit.children import ChildProcesses
from grepmux.kit.git import Git
from grepmux.kit.queues import FairQueue
from grepmux.repos.scan.contents import MAX_DECODED, Content
from grepmux.repos.scan.engine import Found
from grepmux.repos.scan.patterns import pcre_pattern
from grepmux.repos.scan.printed import LineDecoder, clipped
from grepmux.repos.scan.queues import Queues
from grepmux.repos.scan.rules import walked
from grepmux.repos.scan.walk import Walk, batches, prefix_of

INSTALL_RIPGREP = "Install ripgrep: `apt install ripgrep`, `brew install ripgrep` or `winget install ripgrep`."
_MAX_OUTPUT = 256 << 20
_MAX_REGEX_MEMORY = 512 << 20
# git compares each file with each name that it was given.
_FILES_A_RUN = 400


class GitGrep:
    """Implements `Engine`."""

    walks = False
    misreads = frozenset((Content.MARKED, Content.UTF32))

    def __init__(self, binary: str, children: ChildProcesses, queues: Queues) -> None:
        self.binary = binary
        self._children = children
        self._queues = queues

    async def describe(self) -> str:
        done = await self._children.collect([self.binary, "--version"], queue=self._queues.fetches)
        return f"git grep -P ({done.stdout.decode(errors='replace').strip()})"

    async def files(self, walks: Sequence[Walk]) -> list[tuple[list[str], Mapping[str, str]]]:
        return await to_thread.run_sync(lambda: [walked(walk) for walk in walks])

    async def count(
        self, query: Query, walks: Sequence[Walk], files: Sequence[str], *, is_common: bool = False
    ) -> Found:
        if query.multiline:
            return await to_thread.run_sync(_across_lines, query, files)
        found = Found()
        for prefix, output in await self._grep(query, ["--count"], files, self._queues.for_scan(query), found):
            found.counts |= {prefix + name: int(n) for name, n in re.findall(r"([^\0]+)\0(\d+)\n", os.fsdecode(output))}
        return found

    async def holding(self, query: Query, walks: Sequence[Walk]) -> Found:
        return Found()

    async def lines(self, query: Query, files: Sequence[str], most: int) -> Found:
        if query.multiline:
            return await to_thread.run_sync(_across_lines, query, files)
        found, flags = Found(), ["--line-number", "--column"]
        decoders: dict[str, LineDecoder] = {}
        for prefix, output in await self._grep(query, flags, files, self._queues.for_fetch(query), found):
            for line in re.finditer(rb"([^\0]+)\0(\d+)\0(\d+)\0([^\n]*)\n", output):
                file, number = prefix + os.fsdecode(line[1]), int(line[2])
                if file not in found.spans:
                    found.spans[file], decoders[file] = [], LineDecoder(file)
                if len(found.spans[file]) < most:
                    found.spans[file].append(Span(number, number, decoders[file].text(line[4], int(line[3]) - 1)))
        return found

    async def _grep(
        self, query: Query, flags: Sequence[str], files: Sequence[str], queue: FairQueue, found: Found
    ) -> list[tuple[str, bytes]]:
        """The output of each run, with the folder that its names are relative to. Troubles go to `found`."""
        is_regex = query.mode is Mode.REGEX
        # In brackets a pattern is tried on each line alone, so that it cannot look into the next.
        pattern = ["(", "-e", pcre_pattern(query), ")"] if is_regex else ["-e", pcre_pattern(query)]
        flags = [*flags, *(() if query.case_sensitive else ("--ignore-case",)), *pattern]
        outputs, pending = [], list(batches(sorted(files), _FILES_A_RUN))
        while pending:
            batch = pending.pop()
            folder = Path(os.path.commonpath([os.path.dirname(file) for file in batch]))
            git, prefix = Git(self._children, folder), prefix_of(folder)
            names = [file[len(prefix) :] for file in batch]
            argv = git.argv("grep", "--no-index", "--no-exclude-standard", "-Pz", "--text", "--no-color", *flags)
            done = await self._children.collect(
                [self.binary, *argv[1:], "--", *names],
                queue=queue,
                cwd=folder,
                # No repository is needed, and a broken one must not stop the search.
                env=git.env | {"GIT_DIR": os.devnull},
                max_output=_MAX_OUTPUT,
                max_memory=_MAX_REGEX_MEMORY if is_regex else None,
            )
            said = done.stderr.strip()
            if done.truncated:
                raise Unavailable(f"git grep wrote more than can be held. {INSTALL_RIPGREP}")
            if done.returncode in (0, 1) and not said:
                outputs.append((prefix, done.stdout))
            elif "-e option" in said:
                raise invalid(said.rpartition("': ")[2])
            elif done.returncode not in (0, 1) and "match failed" not in said:
                raise Unavailable(f"git grep -P failed: {said[:300] or 'no message'}. {INSTALL_RIPGREP}")
            elif len(batch) > 1:
                # git gives up on all files when one is too much for PCRE2, and does not say which.
                pending += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
            elif os.path.lexists(batch[0]):
                cause = said.splitlines()[0].rpartition(": ")[2]
                found.troubles[batch[0]] = f"PCRE2: {cause}" if "match failed" in said else cause
        return outputs


def _across_lines(query: Query, files: Sequence[str]) -> Found:
    query.find("")
    found = Found()
    for file in files:
        from_thread.check_cancelled()
        try:
            with open(file, "rb") as stream:
                if os.fstat(stream.fileno()).st_size > MAX_DECODED:
                    raise BadInput(f"too large to match across lines without rg. {INSTALL_RIPGREP}")
                spans = query.spans(decode(stream.read()))
        except FileNotFoundError:
            continue
        except (OSError, BadInput) as error:
            found.troubles[file] = getattr(error, "strerror", None) or str(error)
            continue
        if spans:
            found.counts[file] = sum(span.end - span.start + 1 for span in spans)
            found.spans[file] = [clipped(span, _column(query, span)) for span in spans]
    return found


def _column(query: Query, span: Span) -> int:
    with suppress(BadInput):
        if len(span.text) > LINE_WIDTH:
            return query.find("\n".join(line for _, line in span.excerpt) or span.text) or 0
    return 0
