"""Every way from a name or a path to a repository.

Tools and backends reach code only through here, so this is the one place that decides what a caller may see. A
repository that is forbidden is treated as one that does not exist.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import anyio

from grepmux.api import (
    BadInput,
    Catalog,
    GitHost,
    Hit,
    NotFound,
    Page,
    ProjectFinder,
    Repo,
    RepoProvider,
    State,
    Syncer,
    Unavailable,
    current_call,
    did_you_mean,
    gather,
)
from grepmux.config.roots import HOW_TO_SET_A_ROOT, Roots
from grepmux.host.host import Host
from grepmux.host.running import Report, RunningBackend
from grepmux.repos.confinement import locate
from grepmux.repos.local import Engines, LocalRepository
from grepmux.repos.projects import RemoteProjects
from grepmux.repos.remote import RemoteRepository
from grepmux.repos.selection import Selection
from grepmux.repos.sources import Sources

_MAX_REPOS = 64
# Fetching and catalogs get only a share of the deadline, so that the repositories that are at hand are still searched.
_FETCH_SHARE = 0.7
_CATALOG_SHARE = 0.3


class Repositories:
    def __init__(
        self, roots: Roots, sources_for: Callable[[Sequence[Repo]], Sources], host: Host, engines: Engines
    ) -> None:
        self._sources_for, self._host, self._engines = sources_for, host, engines
        self.set_roots(roots)

    def set_roots(self, roots: Roots) -> None:
        self._roots, self.roots_from = roots.repos, roots.chosen
        self.sources, self.projects = self._sources_for(roots.repos), RemoteProjects(self._host, roots.repos)

    @property
    def roots(self) -> Sequence[Repo]:
        return _visible(self._roots)

    def local(self, repo: Repo) -> LocalRepository:
        current_call().touched.add(repo.name)
        return LocalRepository(repo, self._engines)

    def remote(self, running: RunningBackend, project: Repo) -> RemoteRepository:
        name = self.projects.public_name(running, project.name) + (f"@{project.ref}" if project.ref else "")
        current_call().touched.add(name)
        return RemoteRepository(name, project, running, self._engines.parse)

    async def select(self, repo: str | None, *, patient: bool = False) -> Selection:
        """Raises for a name that nothing knows. A repository that is merely slow or down becomes a gap.

        A `patient` call waits for a fetch to end. So does a command, since the fetch would die with it.
        """
        await gather(RunningBackend.wait_until_open, self._host.backends)
        names = list(dict.fromkeys(name.strip() for name in (repo or "").split(",") if name.strip()))
        if len(names) > _MAX_REPOS:
            raise BadInput(f"repo names {len(names)} repositories; the limit is {_MAX_REPOS}. Ask in several calls.")
        if names:
            parts = await gather(partial(self._named, patient=patient or current_call().waits), names)
        else:
            own = Selection(False, [self.local(root) for root in self.roots])
            parts = [own, await self._synced(), await self._default_projects()]
        mappings = {running.name: self.projects.mapping(running) for running in self.projects.backends}
        return replace(Selection.joined(parts, named=bool(names)), mappings=mappings)

    async def versions(self, selection: Selection, *, exact: bool) -> list[int | None]:
        """For each local repository, a number that changes with its files. None if that cannot be told cheaply."""
        return await self._engines.versions([repository.repo for repository in selection.local], exact=exact)

    async def remotes_in(self, selection: Selection) -> tuple[list[RemoteRepository], list[Report]]:
        """Each remote project of a selection that is not on this machine too, and how the catalogs fared."""
        backends = [running for running in self.projects.backends if running.name in selection.remote]
        unnamed = [running for running in backends if not selection.remote[running.name]]
        catalogs = await self.projects.catalogs(unnamed, share=_FETCH_SHARE)
        found = []
        for running in backends:
            listed = (catalogs[running.name].value or ()) if running.name in catalogs else ()
            projects = selection.remote[running.name] or [Repo(project.name) for project in listed if project.default]
            found += [self.remote(running, project) for project in projects]
        others = [remote for remote in found if remote.name not in selection.local_by_name]
        return others, [outcome.report for outcome in catalogs.values()]

    def publish(self, running: RunningBackend, page: Page) -> Page:
        """A remote backend's page under public names, without the projects that the caller may not see."""
        call, projects = current_call(), {*(hit.repo for hit in page.hits), *page.counted}
        self.projects.note_hits(running, projects)
        names = {own: name for own in projects if call.may_see(name := self.projects.public_name(running, own))}
        call.touched.update(names.values())
        hits = [Hit(names[hit.repo], hit.path, hit.spans) for hit in page.hits if hit.repo in names]
        counted = {names[own]: counts for own, counts in page.counted.items() if own in names}
        if call.repos is not None:
            # A backend that cannot be confined to some projects counts the files of all.
            page = replace(page, searched=None, skipped={}, ruled_out={})
        return replace(page, hits=hits, counted=counted)

    async def local_repo(self, name: str) -> Repo:
        """Implements `Services.resolve`."""
        selection = await self.select(name, patient=True)
        if len(selection.local) == 1:
            return selection.local[0].repo
        if selection.gaps:
            raise Unavailable("; ".join(map(str, selection.gaps)))
        raise BadInput(f"'{name}' is not one repository on this machine. Name a root, `owner/name` or `dep:package`.")

    def locate(self, path: str) -> tuple[Repo, str]:
        """Implements `Services.locate`."""
        provided = [repo for _, provider in self._host.having(RepoProvider) for repo in provider.provided()]
        repo, relative = locate(path, self.roots, _visible([*self.sources.fetched(), *provided]))
        current_call().touched.add(repo.name)
        return repo, relative

    def fetch_name(self, clone_url: str) -> str | None:
        """Implements `Services.fetch_name`."""
        hosts = (pair for pair in self._host.having(GitHost) if isinstance(pair[1], RepoProvider))
        return next((f"{running.name}.{name}" for running, host in hosts if (name := host.project_at(clone_url))), None)

    def no_root(self) -> BadInput:
        if current_call().repos is not None:
            return BadInput(
                "Your access includes no root. Name another repository with repo, or ask the service's operator."
            )
        return BadInput(f"No folder to search: {self.roots_from}. {HOW_TO_SET_A_ROOT}.")

    async def _synced(self) -> Selection:
        call, local, gaps = current_call(), [], []
        for running, syncer in self._host.having(Syncer):
            seconds = math.inf if call.waits else running.deadline * _CATALOG_SHARE
            outcome = await running.attempt(syncer.synced, seconds=seconds, probe=True)
            if outcome.value is None:
                gaps.append(outcome.report)
                continue
            local += [self.local(repo) for repo in _visible(outcome.value.repos)]
            gaps += [Report(running.name, State.PARTIAL, text) for text in _by_cause(outcome.value.missing)]
        return Selection(False, local, gaps=gaps)

    async def _default_projects(self) -> Selection:
        """A confined caller's are named one by one, so that no backend works on, or counts, the others."""
        backends = self.projects.backends
        remote: dict[str, Sequence[Repo]] = {running.name: () for running in backends}
        catalogs = {} if current_call().repos is None else await self.projects.catalogs(backends, share=_CATALOG_SHARE)
        for name, outcome in catalogs.items():
            remote[name] = [Repo(project.name) for project in outcome.value or () if project.default]
            if not remote[name]:
                del remote[name]
        return Selection(False, remote=remote, gaps=[outcome.report for outcome in catalogs.values() if outcome.error])

    async def _named(self, full_name: str, patient: bool) -> Selection:
        if full_name.startswith("dep:"):
            if not current_call().may_see(full_name):
                raise await self._unknown(full_name)
            return Selection(True, [self.local(await self.sources.dependencies.package(full_name))])
        asked, at, ref = full_name.partition("@")
        if at and not ref:
            raise BadInput(f"'{full_name}' has no branch, tag or commit after the @. Add one, or leave out the @.")
        backends = self.projects.backends
        # `checkout.acme/lib` asks for a copy, though a code host has a project of that name.
        for running, provider in self._host.having(RepoProvider):
            if (own := asked.removeprefix(f"{running.name}.")) != asked and provider.provides(own):
                if not current_call().may_see(own):
                    raise await self._unknown(asked)
                return await self._fetched(running, provider, own, ref or None, patient)
        name = next((to for running in backends if (to := self.projects.mapping(running).get(asked))), asked)
        if not current_call().may_see(name):
            raise await self._unknown(asked)
        root = next((root for root in self._roots if root.name == name), None)
        if root and ref:
            with anyio.move_on_after(math.inf if patient else self._engines.deadline * _FETCH_SHARE):
                return Selection(True, [self.local(await self.sources.revisions.tree(root, ref))])
            return Selection(True, gaps=[Report("git", State.INDEXING, f"still unpacking {full_name}; ask again soon")])
        # A code host that a root merely came from is not asked: the root holds more than the host's index does.
        remote = {
            running.name: projects
            for running in backends
            if (
                projects := [
                    Repo(own, ref=ref or None) for own, to in running.config.common.repos.items() if to == name
                ]
            )
        }
        if root or remote:
            return Selection(True, [self.local(root)] if root else [], remote)
        return await self._elsewhere(name, ref or None, patient)

    async def _elsewhere(self, name: str, ref: str | None, patient: bool) -> Selection:
        """A name that is no root: a synced repository, a remote project, or one that can be fetched."""
        if not ref and (synced := (await self._synced()).local_by_name.get(name)):
            return Selection(True, [synced])
        backends = self.projects.backends
        provider = next(((r, offers) for r, offers in self._host.having(RepoProvider) if offers.provides(name)), None)
        at_hand = provider is not None and any(r.name.partition("@")[0] == name for r in provider[1].provided())
        gaps: list[Report] = []
        share = 1.0 if patient else _CATALOG_SHARE if provider else _FETCH_SHARE
        # A name that the kept catalogs lack may be of a new project, so they are fetched again before giving up.
        for kept_for in () if at_hand or not backends else (60, 2):
            catalogs = await self.projects.catalogs(backends, share=share, kept_for=kept_for)
            for running in backends:
                for project in (catalogs[running.name].value or ()) if running.name in catalogs else ():
                    public = self.projects.public_name(running, project.name)
                    if name in (public, f"{running.name}.{project.name}"):
                        return Selection(True, remote={running.name: [Repo(project.name, ref=ref)]})
            if gaps := [outcome.report for outcome in catalogs.values() if outcome.error]:
                break
        if provider:
            return await self._fetched(*provider, name, ref, patient)
        for running, finder in self._host.having(ProjectFinder):
            outcome = await running.attempt(partial(finder.project_named, name.removeprefix(f"{running.name}.")))
            if (found := outcome.value) and current_call().may_see(self.projects.public_name(running, found.name)):
                return Selection(True, remote={running.name: [Repo(found.name, ref=ref)]})
            gaps += [outcome.report] if outcome.error and outcome.report not in gaps else []
        if gaps:
            return Selection(True, gaps=[replace(g, detail=f"{g.detail}, so '{name}' was not found") for g in gaps])
        if blind := [running for running in backends if not isinstance(running.backend, Catalog)]:
            known = (r for r in blind if name.startswith(f"{r.name}.") or self.projects.has_had_hits(r.name, name))
            running = next(known, blind[0])
            own = name.removeprefix(f"{running.name}.")
            return Selection(True, remote={running.name: [Repo(own, ref=ref)]}, unconfirmed=[(running.name, own)])
        raise await self._unknown(name)

    async def _fetched(
        self, running: RunningBackend, provider: RepoProvider, name: str, ref: str | None, patient: bool
    ) -> Selection:
        seconds = math.inf if patient else running.deadline * _FETCH_SHARE
        outcome = await running.attempt(lambda: provider.provide(name, ref), seconds=seconds)
        if outcome.report.state is State.TIMED_OUT:
            return Selection(
                True, gaps=[Report(running.name, State.INDEXING, f"still fetching {name}; ask again soon")]
            )
        if outcome.error is not None and not isinstance(outcome.error, BadInput):
            return Selection(True, gaps=[outcome.report])
        # A provider may know one repository under several spellings.
        if not current_call().may_see((repo := outcome.unwrap()).name):
            raise await self._unknown(name)
        return Selection(True, [self.local(repo)])

    async def _unknown(self, name: str) -> NotFound:
        backends = {running.name: running for running in self.projects.backends}
        known = [root.name for root in self.roots]
        for backend, outcome in (await self.projects.catalogs([*backends.values()], share=_CATALOG_SHARE)).items():
            known += [self.projects.public_name(backends[backend], project.name) for project in outcome.value or ()]
        fetchable = "/" in name and not self._host.having(RepoProvider)
        advice = " To fetch `owner/name`, add the checkout backend." if fetchable else ""
        return NotFound(f"Unknown repo '{name[:200]}'. {did_you_mean(name, known)}{advice}".strip())


def _visible(repos: Sequence[Repo]) -> Sequence[Repo]:
    call = current_call()
    return repos if call.repos is None else [repo for repo in repos if call.may_see(repo.name)]


def _by_cause(missing: Mapping[str, str]) -> list[str]:
    """Why repositories are missing, with those that share a cause named together."""
    call, names = current_call(), dict[str, list[str]]()
    for name, cause in missing.items():
        if call.may_see(name):
            names.setdefault(cause, []).append(name)
        elif "*" in name:
            names["some may be missing"] = ["synced repositories"]
    return [
        f"{', '.join(own[:3])}{f' and {len(own) - 3} more' * (len(own) > 3)}: {cause}" for cause, own in names.items()
    ]
