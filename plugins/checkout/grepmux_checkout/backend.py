"""The `checkout` backend. It searches nothing itself: the local backends serve what it fetches."""

from collections.abc import Sequence

from grepmux.api import Answer, Backend, BackendContext, Health, Pruned, Question, Repo, Tool, current_call
from grepmux_checkout.checkouts import Checkouts
from grepmux_checkout.git import Git
from grepmux_checkout.native import ask_codebase
from grepmux_checkout.opencode import Opencode
from grepmux_checkout.progress import reporting
from grepmux_checkout.remotes import has_repository_form, without_credentials
from grepmux_checkout.settings import CheckoutSettings
from grepmux_checkout.snapshots import Snapshots
from grepmux_checkout.store import DAY


class CheckoutBackend(Backend):
    """A `RepoProvider`, an `Answerer` and a `Pruner`."""

    instructions = "repo=owner/name[@ref] on any tool fetches that git repository, so there is no need to clone it."
    only_locates = False

    def __init__(self, context: BackendContext[CheckoutSettings]) -> None:
        self._settings, self._services = context.settings, context.services
        self.ask_wait = self._settings.ask_wait
        self._git = Git(self._services.children, self._settings.fetch_timeout)
        self._checkouts = Checkouts(self._settings, self._services, self._git)
        self._snapshots = Snapshots(self._services, self._git)
        self._opencode = Opencode(self._settings, self._services, self._snapshots)

    async def close(self) -> None:
        self._checkouts.close()
        self._snapshots.close()

    async def tools(self) -> Sequence[Tool]:
        return [ask_codebase(self._settings, self._services, self._checkouts, self._opencode)]

    async def health(self) -> Health:
        """Asks no remote and no model."""
        git = (await self._git.run("--version")).strip().replace(" version", "")
        fetching = f", {count} being fetched" if (count := self._checkouts.fetching) else ""
        summary = (
            f"{git}, from {without_credentials(self._settings.url_template)}; "
            f"checkouts in {self._checkouts.folder}: {len(self.provided())}{fetching}; "
            f"opencode: {self._opencode.program or 'not installed, so it cannot answer questions'}"
        )
        missing = self.cannot_answer()
        return Health(summary, (*self._checkouts.warnings, *([missing] if missing else [])))

    def provides(self, name: str) -> bool:
        return has_repository_form(name)

    async def provide(self, name: str, ref: str | None) -> Repo:
        # A command ends with its reply, so a refresh left in the background would never finish.
        return await self._checkouts.provide(name, ref, patient=current_call().waits)

    def provided(self) -> Sequence[Repo]:
        return self._checkouts.provided()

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
