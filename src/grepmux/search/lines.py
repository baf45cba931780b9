"""Fetches the lines, the outlines and the context of the files that are about to be shown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import anyio

from grepmux.api import GrepmuxError, LineSource, ParsedFile, State, gather, printable, split_lines
from grepmux.host.running import Report
from grepmux.repos.local import LocalRepository
from grepmux.repos.repositories import Repositories
from grepmux.repos.selection import Selection
from grepmux.search.merge import FileHit, Key, lines_in, united
from grepmux.search.plan import Ask

_OUTLINE_SECONDS = 4.0


@dataclass(frozen=True, slots=True)
class LineLoader:
    repositories: Repositories
    selection: Selection

    async def with_lines(self, wanted: Sequence[tuple[FileHit, int]]) -> tuple[list[FileHit], list[Report]]:
        """The files, each with at least that many of its first lines at hand, and what went wrong."""
        groups: dict[tuple[Ask, str], list[tuple[FileHit, int]]] = {}
        for file, lines in wanted:
            if file.source is not None and lines > 0 and lines_in(file.spans) < file.counted:
                groups.setdefault((file.source, file.repo), []).append((file, lines))
        fetched = await gather(lambda key: self._fetch(*key, groups[key]), groups)
        loaded = {file.key: file for files, _ in fetched for file in files}
        return [loaded.get(file.key, file) for file, _ in wanted], [report for _, report in fetched if report]

    async def outlines(self, files: Iterable[FileHit]) -> dict[Key, ParsedFile]:
        """A hit is right without its outline, so one that is late is done without."""
        found: dict[Key, ParsedFile] = {}

        async def outline(group: tuple[LocalRepository, list[str]]) -> None:
            repository, paths = group
            parsed = await repository.index.outlines(paths)
            found.update({(repository.name, path): outline for path, outline in parsed.items()})

        with anyio.move_on_after(_OUTLINE_SECONDS):
            await gather(outline, self.by_repository(files))
        return found

    async def texts(self, files: Sequence[FileHit]) -> dict[Key, Sequence[str]]:
        """All lines of each file that can be read, for context."""
        texts = await gather(self._text, files)
        return {file.key: lines for file, lines in zip(files, texts, strict=True) if lines is not None}

    def by_repository(self, files: Iterable[FileHit]) -> list[tuple[LocalRepository, list[str]]]:
        """The paths of the local ones among these files."""
        local, paths = self.selection.local_by_name, dict[str, list[str]]()
        for file in files:
            if file.is_local and file.repo in local:
                paths.setdefault(file.repo, []).append(file.path)
        return [(local[name], own) for name, own in paths.items()]

    async def _fetch(
        self, ask: Ask, name: str, wanted: Sequence[tuple[FileHit, int]]
    ) -> tuple[list[FileHit], Report | None]:
        running, most = ask.running, max(lines for _, lines in wanted)
        assert isinstance(running.backend, LineSource)
        if ask.is_remote:
            repo = self.repositories.projects.project_of(running, name)
        else:
            repo = self.selection.local_by_name[name].repo
        paths = [file.path for file, _ in wanted]
        outcome = await running.attempt(partial(running.backend.lines, ask.request, repo, paths, most))
        files, changed = [], []
        for file, _ in wanted:
            spans = (outcome.value or {}).get(file.path, ())
            # Fewer lines than were asked for are all that there are now.
            counted = lines_in(spans) if lines_in(spans) < most else max(file.counted, lines_in(spans))
            changed += [file.path] if counted != file.counted else []
            files.append(file._replace(counted=counted, spans=united(file.spans, spans)))
        if outcome.error is not None:
            return files, outcome.report
        detail = f"the results changed during the search, in {printable(changed[0])}; search again" if changed else ""
        return files, Report(running.name, State.PARTIAL, detail) if changed else None

    async def _text(self, file: FileHit) -> Sequence[str] | None:
        if file.is_local and (local := self.selection.local_by_name.get(file.repo)):
            return await anyio.to_thread.run_sync(local.lines, file.path) if await local.is_served(file.path) else None
        projects = self.repositories.projects
        for running in (running for running in projects.backends if running.name in file.backends):
            try:
                remote = self.repositories.remote(running, projects.project_of(running, file.repo))
                return split_lines(await remote.text(file.path))
            except GrepmuxError:
                continue
        return None
