"""The searches that name the files to read. Sourcegraph has no cursor, so it is asked for names alone, all at once."""

from collections.abc import Mapping, MutableMapping
from typing import NamedTuple

from anyio import to_thread

from grepmux.api import Mode, SearchRequest, Unsupported, language_of
from grepmux.kit.hosts.catalog import HostProject, Target
from grepmux.kit.hosts.client import HostClient
from grepmux.kit.hosts.paging import File, Found, wanted
from grepmux_sourcegraph.atoms import EVERY_KIND, field
from grepmux_sourcegraph.stream import Answer, ask, timeout

MOST_FILES = 20_000

_MOST_LARGE_FILES = 20
_RANKED_MATCHES = "500"
# What the index holds in place of a file's text.
_TOO_LARGE = field("content", "^NOT-INDEXED: .*(?:size|larger|too many trigrams)")


class Area(NamedTuple):
    """The files that one query covers."""

    client: HostClient
    filters: str
    targets: Mapping[str, Target] | None
    """By the folded name of their project. None stands for whatever the filters keep."""

    async def ask(self, pattern: str, count: str = "all") -> Answer:
        parts = (self.filters, EVERY_KIND, f"type:file select:file count:{count}", timeout(), pattern)
        return await ask(self.client, " ".join(filter(None, parts)), most=MOST_FILES)

    def files(self, answer: Answer) -> list[File]:
        files = []
        for match in answer.matches:
            name = str(match["repository"])
            target = Target(name, HostProject(name)) if self.targets is None else self.targets.get(name.casefold())
            if target and "path" in match:
                files.append(File(target, str(match["path"]), str(match.get("commit") or "")))
        return files


class Search(NamedTuple):
    area: Area
    pattern: str
    wider: "Search | None" = None
    """To be asked if it finds nothing."""

    async def take(self, request: SearchRequest) -> Found:
        is_ranked = request.query.mode is Mode.KEYWORDS
        answer = await self.area.ask(self.pattern, _RANKED_MATCHES if is_ranked else "all")
        if is_ranked:
            # Only the best few files are wanted, so a limit on matches is no gap.
            answer = answer._replace(skipped=[gap for gap in answer.skipped if "match-limit" not in gap])
        if answer.refusal and not answer.matches and not answer.skipped:
            raise Unsupported(f"Sourcegraph refused the search: {answer.refusal}.")
        return Found(self.area.files(answer), [self.wider] if self.wider and not answer.matches else (), answer.trouble)


class LargeFiles(NamedTuple):
    """Sourcegraph does not report the files that are too large to index. They can be found, and read like any other."""

    area: Area
    answers: MutableMapping[str, Answer]

    async def take(self, request: SearchRequest) -> Found:
        answer = self.answers.get(self.area.filters) or await self.area.ask(f"case:yes {_TOO_LARGE}")
        if not answer.trouble:
            self.answers[self.area.filters] = answer
        files = await to_thread.run_sync(wanted, request, self.area.files(answer))
        # Most of the others are pictures and archives.
        source = [file for file in files if language_of(file.path)]
        read = source if len(source) <= _MOST_LARGE_FILES else []
        return Found(
            read,
            trouble=answer.trouble,
            left_out="" if read == source else f"does not index {len(source):,} large source files",
            skipped={"too large for Sourcegraph": len(files) - len(read)} if len(files) > len(read) else {},
        )
