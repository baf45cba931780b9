"""Keeps the repositories of the setting `sync` cloned and current, and says which of them cannot be trusted.

A server goes round them in the background. A command goes round once, and fetches only those that are due. Gateways
that share the folder share the fetches too.
"""

import math
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import anyio

from grepmux.api import Call, GrepmuxError, Health, Job, Jobs, Repo, Synced, current_call, gather
from grepmux_checkout.checkouts import Checkout, Checkouts, FetchFailed
from grepmux_checkout.groups import HostApi, Members, group_of
from grepmux_checkout.mirror import EmptyRepository
from grepmux_checkout.remotes import Remote, folder_name, is_allowed, is_synced, remote_named, without_credentials
from grepmux_checkout.settings import CheckoutSettings
from grepmux_checkout.store import DAY, age_of

_AT_ONCE = 4
_MENDING_PATIENCE = 2.0
_SLACK_SECONDS = 600
"""A copy counts as old when it has missed a round by this much, as after a restart or a laptop's sleep."""
_GONE = "its host no longer lists it"
_MAX_PROBLEMS = 10


class _Served(NamedTuple):
    checkout: Checkout
    repo: Repo


class Sync:
    def __init__(self, settings: CheckoutSettings, jobs: Jobs, checkouts: Checkouts) -> None:
        self._settings, self._jobs, self._checkouts = settings, jobs, checkouts
        self._interval = settings.sync_minutes * 60
        self._api = HostApi(settings)
        self._globs = {pattern: group for pattern in settings.sync if (group := group_of(pattern))}
        self._members: dict[str, Members] = {}
        self._wanted: dict[str, tuple[Remote, str]] | None = None
        """By name, each repository with its folder. None until the stored listings have been read."""
        self._unusable: dict[str, str] = {}
        """Why a name cannot be fetched at all, or a glob's last listing failed."""
        self._failures: dict[str, str] = {}
        """By name, why the last fetch failed."""
        self._round_seconds = 0.0
        self._empty: set[str] = set()
        self._served: dict[str, _Served] = {}
        self._rounds: Job[None] | None = None
        self._command_round: Job[None] | None = None

    def start(self) -> None:
        if self._settings.sync and self._rounds is None:
            self._rounds = self._jobs.start((self, "rounds"), self._keep_current)

    async def close(self) -> None:
        if self._rounds:
            self._rounds.cancel()

    async def synced(self) -> Synced:
        if self._settings.sync and current_call().waits:
            self._command_round = self._command_round or self._jobs.start(self, partial(self._round, self._interval))
            await self._command_round.result()
        elif self._rounds and self._rounds.done:
            # Only a fault ends them. This call reports it, and the next one finds them going again.
            ended, self._rounds = self._rounds, None
            self.start()
            await ended.result()
        return await self._state()

    async def health(self) -> Health:
        if not self._settings.sync:
            return Health()
        state, call = await self._state(), current_call()
        count = sum(call.may_see(repo.name) for repo in state.repos)
        public = " (public ones only, as there is no token)" if self._globs and not self._api.has_token else ""
        trouble = dict.fromkeys(self._gone(math.inf), _GONE) | dict(state.missing)
        problems = [f"{name}: {why}" for name, why in trouble.items() if call.may_see(name)]
        more = [f"{len(problems) - _MAX_PROBLEMS} more are not current."] if len(problems) > _MAX_PROBLEMS else []
        summary = f"{count} synced every {self._settings.sync_minutes:g} min{public}"
        return Health(summary, (*problems[:_MAX_PROBLEMS], *more))

    async def _keep_current(self) -> None:
        # The work is the gateway's, whichever user's call happened to start it.
        with Call().active():
            while True:
                await self._round(self._interval / 2)
                await anyio.sleep(self._interval)

    async def _round(self, max_age: float) -> None:
        started = time.monotonic()
        self._repositories()
        for group in set(self._globs.values()):
            await self._list(group, max_age)
        self._wanted = None
        self._unusable = {name: cause for name, cause in self._unusable.items() if name in self._globs}
        remotes, limit, done = [remote for remote, _ in self._repositories().values()], anyio.Semaphore(_AT_ONCE), []

        async def refresh(remote: Remote) -> None:
            async with limit:
                await self._refresh(remote, max_age)
            done.append(remote)
            await current_call().progress(len(done), len(remotes), "syncing repositories")

        await gather(refresh, remotes)
        self._round_seconds = time.monotonic() - started

    async def _list(self, group: str, max_age: float) -> None:
        members = max(self._members[group], Members.load(self._file_of(group)), key=lambda found: found.listed_at)
        failure = ""
        if not 0 <= time.time() - members.listed_at < max_age:
            try:
                members = members.followed_by(await self._api.repositories(group), self._settings.keep_days * DAY)
                members.save(self._file_of(group))
            except GrepmuxError as error:
                failure = f"cannot be listed: {str(error).rstrip('.')}"
        self._members[group] = members
        for pattern in (pattern for pattern, its_group in self._globs.items() if its_group == group):
            self._unusable[pattern] = failure

    async def _refresh(self, remote: Remote, max_age: float) -> None:
        try:
            cause = (await self._checkouts.update(remote, None, max_age, time.time() - max_age)).failure
            self._empty.discard(remote.name)
        except EmptyRepository:
            cause = ""
            self._empty.add(remote.name)
        except GrepmuxError as error:
            cause = error.cause if isinstance(error, FetchFailed) else str(error)
        # Without its own address, a failure of the whole host reads the same for all, and is reported once.
        self._failures[remote.name] = cause.replace(remote.address, "...")[:240]

    def _repositories(self) -> dict[str, tuple[Remote, str]]:
        if self._wanted is None:
            settings, self._wanted = self._settings, {}
            for group in set(self._globs.values()) - self._members.keys():
                self._members[group] = Members.load(self._file_of(group))
            plain = [name for name in settings.sync if name not in self._globs and not name.startswith("!")]
            listed = [
                name for members in self._members.values() for name in members.names if is_allowed(name, settings)
            ]
            for name in sorted(
                {name.lower(): name for name in (*plain, *listed) if is_synced(name, settings)}.values()
            ):
                try:
                    remote = remote_named(name, settings)
                    self._wanted[name] = remote, remote.folder
                except GrepmuxError as error:
                    self._unusable[name] = str(error)
        return self._wanted

    def _file_of(self, group: str) -> Path:
        source = f"{without_credentials(self._settings.url_template)} {self._settings.api_url} {self._api.has_token}"
        return self._checkouts.stores()[0].home / "groups" / f"{folder_name(group, f'{source} {group}')}.json"

    def _gone(self, within: float) -> list[str]:
        gone = (item for members in self._members.values() for item in members.gone.items())
        settings, wanted = self._settings, self._repositories()
        recent = (name for name, moment in gone if time.time() - moment < within and name not in wanted)
        return [name for name in recent if is_synced(name, settings) and is_allowed(name, settings)]

    async def _state(self) -> Synced:
        wanted = self._repositories()
        served = self._on_disk()
        known_intact = partial(self._checkouts.seals.known_intact, trusted_for=math.inf)  # Each round checks in full.
        doubtful = {name for name, (_, repo) in served.items() if not known_intact(repo.root, repo.revision or "")}
        if doubtful:
            doubtful -= await self._mend(doubtful)
            served = self._on_disk()
        missing = dict.fromkeys(self._gone(DAY), _GONE)
        missing |= {name: cause for name, cause in self._unusable.items() if cause}
        repos, now, overdue = [], time.time(), 2 * self._interval + _SLACK_SECONDS
        for pattern, group in self._globs.items():
            if now - self._members[group].listed_at > overdue + self._round_seconds:
                missing.setdefault(pattern, "still being listed; ask again soon")
        for name in wanted:
            cause = self._failures.get(name)
            if name in self._empty:
                continue
            if name not in served or name in doubtful:
                missing[name] = f"cannot be fetched ({cause})" if cause else "still being fetched; ask again soon"
                continue
            repos.append(served[name].repo)
            fetched = served[name].checkout.entry.fetched_at
            if cause:
                missing[name] = f"searched as of {age_of(fetched)} ago, as the refresh failed ({cause})"
            elif now - fetched > overdue + self._round_seconds:
                missing[name] = f"searched as of {age_of(fetched)} ago; a refresh is under way"
        return Synced(repos, missing)

    def _on_disk(self) -> dict[str, _Served]:
        """What the manifests list. A `Repo` is kept while its entry is, as making hundreds would outlast the search."""
        found = {}
        for store in self._checkouts.stores():
            entries = store.manifest.entries()
            for name, (_, folder) in self._repositories().items():
                if entry := entries.get((folder, None)):
                    kept = self._served.get(name)
                    if kept is None or kept.checkout.entry is not entry:
                        kept = _Served(Checkout(store, entry), Checkout(store, entry).repo())
                    found[name] = kept
        self._served = found
        return found

    async def _mend(self, names: set[str]) -> set[str]:
        """Check these trees, and write the damaged ones again. Returns those that are sound by now."""
        wanted, served = self._repositories(), self._served

        async def sound(name: str) -> bool:
            if await self._checkouts.is_intact(*served[name].checkout[:2]):
                return True
            # This also waits for an update that is being written just now.
            job = self._jobs.start((self, name), partial(self._checkouts.update, wanted[name][0], None, math.inf, 0))
            with anyio.move_on_after(math.inf if current_call().waits else _MENDING_PATIENCE):
                try:
                    return bool(await job.result())
                except GrepmuxError as error:
                    self._failures[name] = error.cause if isinstance(error, FetchFailed) else str(error)
            return False

        order = sorted(names)
        return {name for name, is_sound in zip(order, await gather(sound, order), strict=True) if is_sound}
