"""All that a semantic backend holds once it is used. Importing this loads numpy."""

import os
from collections.abc import Sequence
from pathlib import Path

from anyio import to_thread

from grepmux.api import GrepmuxError, Health, Page, Progress, Repo, SearchRequest, Services, State, Token
from grepmux_semantic.activity import Activity
from grepmux_semantic.embedding.provider import Provider
from grepmux_semantic.inquiry import Inquiry
from grepmux_semantic.project import Project
from grepmux_semantic.pruning import Pruning, is_due
from grepmux_semantic.settings import SemanticSettings
from grepmux_semantic.store import Store

_PAGE_FILES = 30
_MOST_PROJECTS = 20
_TIDY_SECONDS = 14 * 86400


class Engine:
    def __init__(self, settings: SemanticSettings, services: Services, activity: Activity) -> None:
        self.store = Store(services.cache_dir / "semantic")
        self.provider = (
            None if settings.embedder == "none" or settings.missing_library else Provider(settings, services)
        )
        self.projects: dict[Path, Project] = {}
        """By folder, the latest used last."""
        self._settings, self._services, self._activity = settings, services, activity

    def project(self, repo: Repo) -> Project:
        project = self.projects.pop(repo.root, None) or Project(
            repo, self._settings, self._services, self.store, self._activity, self.provider
        )
        # One folder may go by several names, such as a branch and its commit.
        project.repo = repo
        roots = {root.root for root in self._services.roots}
        guests = [folder for folder, other in self.projects.items() if folder not in roots and not other.watching]
        for folder in guests[:-_MOST_PROJECTS]:
            self.unload(folder)
        self.projects[repo.root] = project
        return project

    def unload(self, folder: Path) -> None:
        if project := self.projects.pop(folder, None):
            project.stop()

    async def forget(self, folder: Path) -> None:
        """Unload a repository, and wait until its jobs have written their last."""
        if project := self.projects.get(folder):
            self.unload(folder)
            await project.stopped()

    def inquiry(self, text: str, repos: Sequence[Repo]) -> Inquiry:
        return Inquiry(text, [self.project(repo) for repo in repos], self.provider)

    def pruning(self, grace: float | None = None) -> Pruning:
        loaded = {os.fsencode(folder): project.keys() for folder, project in self.projects.items()}
        return Pruning(self.store, loaded, self._settings.prune_min_age if grace is None else grace)

    async def tidy(self) -> None:
        """Every edit leaves its old entries behind, so once in a while drop those that are long out of use."""
        if await to_thread.run_sync(is_due, self.store.path.with_name("last-tidied"), _TIDY_SECONDS):
            pruning = self.pruning(max(_TIDY_SECONDS, self._settings.prune_min_age))
            orphans = await to_thread.run_sync(pruning.orphans)
            await to_thread.run_sync(pruning.delete, [orphan for orphan in orphans if orphan.folder is None])

    async def search(self, request: SearchRequest, token: Token) -> Page:
        """The token lists the files served so far, so that a ranking that has shifted repeats and loses none."""
        served = [(repo, path) for repo, path in token or ()]
        answer = await self.inquiry(request.query.text, request.repos).answer(request.keeps, _PAGE_FILES, set(served))
        state, remarks = State.OK, [*answer.remarks, self.store.problem]
        if answer.behind:
            state, remarks = State.INDEXING, [answer.progress]
        elif answer.trouble:
            state, remarks = State.PARTIAL, [answer.trouble]
        elif request.ignored:
            state, remarks = State.PARTIAL, ["ignored files are not in its index"]
        served += [(hit.repo, hit.path) for hit in answer.hits]
        return Page(
            answer.hits,
            served if answer.more and answer.hits else None,
            state,
            "; ".join(dict.fromkeys(filter(None, remarks))),
            skipped={"excluded from ranking": answer.excluded},
        )

    async def build(self, repo: Repo, progress: Progress) -> Project:
        project = self.project(repo)
        if self.provider is not None:
            self.provider.resume()
        await project.build(progress)
        if project.vectors is not None and project.vectors.trouble:
            stopped = f"Embedding stopped: {project.vectors.trouble}. What is finished is kept"
            raise GrepmuxError(f"{stopped}, and questions are ranked by their words meanwhile.")
        return project

    def health(self) -> Health:
        projects = self.projects.values()
        problems = [self.store.problem, *(project.watch_trouble for project in projects)]
        troubles = [project.vectors.trouble for project in projects if project.vectors]
        if trouble := next(filter(None, [self.provider and self.provider.trouble, *troubles]), ""):
            problems.append(f"embeddings are missing, so questions are ranked by their words: {trouble}")
        return Health(
            "; ".join(f"{one.repo.name}: {one.describe()}" for one in projects), tuple(filter(None, problems))
        )

    async def close(self) -> None:
        for folder in list(self.projects):
            self.unload(folder)
        if self.provider is not None:
            await self.provider.embedder.close()
        await to_thread.run_sync(self.store.close)
