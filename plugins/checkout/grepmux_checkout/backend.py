"""The `checkout` backend. It searches nothing itself: the local backends serve what it fetches."""

from collections.abc import Sequence
from pathlib import Path

from grepmux.api import Answer, Backend, BackendContext, Health, Pruned, Question, Repo, Synced, Tool, current_call
from grepmux.kit.git import Git
from grepmux_checkout.checkouts import Checkouts
from grepmux_checkout.native import ask_codebase
from grepmux_checkout.opencode import Opencode
from grepmux_checkout.progress import reporting
from grepmux_checkout.remotes import has_repository_form, name_at, without_credentials
from grepmux_checkout.settings import CheckoutSettings
from grepmux_checkout.snapshots import Snapshots
from grepmux_checkout.store import DAY
from grepmux_checkout.sync import Sync


class CheckoutBackend(Backend):
    """A `RepoProvider`, a `Syncer`, a `GitHost`, an `Answerer` and a `Pruner`."""

    instructions = "repo=owner/name[@ref] on any tool fetches that git repository, so there is no need to clone it."
    only_locates = False

    def __init__(self, context: BackendContext[CheckoutSettings]) -> None:
        self._settings, self._services = context.settings, context.services
        self.ask_wait = self._settings.ask_wait
        self._checkouts = Checkouts(self._settings, self._services)
        self._sync = Sync(self._settings, self._services.jobs, self._checkouts)
        self._snapshots = Snapshots(self._services)
        self._opencode = Opencode(self._settings, self._services, self._snapshots)

    async def open(self) -> None:
        if not current_call().waits:
            self._sync.start()

    async def close(self) -> None:
        await self._sync.close()
        self._checkouts.close()
        self._snapshots.close()

    async def tools(self) -> Sequence[Tool]:
        return [ask_codebase(self._settings, self._services, self._checkouts, self._opencode)]

    async def health(self) -> Health:
        """Asks no remote and no model."""
        version = await Git(self._services.children, Path(), "the gateway's folder").output("--version")
        may_see = current_call().may_see
        count = sum(may_see(repo.name) for repo in self.provided())
        fetching = sum(map(may_see, self._checkouts.fetching))
        sync = await self._sync.health()
        git = version.decode(errors="replace").strip().replace(" version", "")
        parts = (
            f"{git}, from {without_credentials(self._settings.url_template)}",
            f"checkouts in {self._checkouts.folder}: {count}{f', {fetching} being fetched' if fetching else ''}",
            sync.summary,
            f"opencode: {self._opencode.program or 'not installed, so it cannot answer questions'}",
        )
        # Whoever syncs an organisation for searching need not want a model too.
        missing = None if self._settings.sync else self.cannot_answer()
        return Health(
            "; ".join(filter(None, parts)), (*self._checkouts.warnings, *sync.problems, *filter(None, [missing]))
        )

    def provides(self, name: str) -> bool:
        return has_repository_form(name, self._settings)

    async def provide(self, name: str, ref: str | None) -> Repo:
        # A command ends with its reply, so a refresh left in the background would never finish.
        return await self._checkouts.provide(name, ref, patient=current_call().waits)

    def provided(self) -> Sequence[Repo]:
        return self._checkouts.provided()

    def project_at(self, remote_url: str) -> str | None:
        return name_at(remote_url, self._settings)

    async def synced(self) -> Synced:
        return await self._sync.synced()

    def cannot_answer(self) -> str | None:
        return self._opencode.missing()

    async def answer(self, question: Question) -> Answer:
        async with reporting(self._settings.timeout) as status:
            return await self._opencode.answer(question, status)

    async def prune(self, *, execute: bool) -> Sequence[Pruned]:
        # A copy that was taken within the time limit may have a run in it.
        keep_copies = max(self._settings.keep_days * DAY, self._settings.timeout)
        return [
            *await self._checkouts.prune(execute=execute),
            *await self._snapshots.prune(keep_copies, execute=execute),
        ]
