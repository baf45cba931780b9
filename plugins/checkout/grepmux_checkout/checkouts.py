"""When to fetch: for an unknown repository, a missing folder, a new ref or a copy past its TTL, and at no other time.

A warm call costs a few `stat`s. A fetch is a job, so it outlives the deadline of the call that started it.
"""

import math
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import anyio
from anyio import to_thread

from grepmux.api import GrepmuxError, Job, Origin, Pruned, Repo, Services
from grepmux_checkout.git import Git, GitFailed
from grepmux_checkout.legacy import legacy_clone
from grepmux_checkout.manifest import Entry, Key
from grepmux_checkout.mirror import Mirror, fetched_at, is_whole
from grepmux_checkout.remotes import Remote, check_ref, remote_named
from grepmux_checkout.settings import CheckoutSettings
from grepmux_checkout.store import DAY, Store, age_of

# How long a call waits for a refresh before it uses the old copy, which leaves most of its deadline for the search.
_REFRESH_PATIENCE = 3.0
_USE_RECORDED_EVERY = 3600
_FAILURE_KEPT = 600


@dataclass(frozen=True, slots=True)
class _Fetch:
    job: Job[Repo]
    started: float


class Checkouts:
    def __init__(self, settings: CheckoutSettings, services: Services, git: Git) -> None:
        self._settings, self._jobs, self._git = settings, services.jobs, git
        self.folder = (settings.dir or services.cache_dir / "repos").expanduser().absolute()
        self._stores: list[Store] = []
        self._spare: tempfile.TemporaryDirectory[str] | None = None
        # A failed fetch stays here until a caller has seen it, or a slow failure would look like an endless clone.
        self._fetches: dict[Key, _Fetch] = {}

    async def provide(self, name: str, ref: str | None, *, patient: bool) -> Repo:
        """A `patient` caller waits for a refresh to end, and another gets the old copy if that takes long."""
        remote = remote_named(name, self._settings)
        if ref is not None:
            check_ref(ref)
        key = (remote.folder, ref)
        store, entry = self._find(key)
        if entry and self._is_current(store, entry):
            self._fetches.pop(key, None)
            await self._record_use(store, entry)
            return _repo(store, replace(entry, repo=name))
        fetch = self._fetches.get(key)
        if fetch is None or (
            fetch.job.done and time.time() - fetch.started > self._settings.fetch_timeout + _FAILURE_KEPT
        ):
            job = self._jobs.start((self, key), partial(self._update, remote, ref, time.time()))
            fetch = self._fetches[key] = _Fetch(job, time.time())
        try:
            if entry is None or patient or fetch.job.done:
                return await fetch.job.result()
            with anyio.move_on_after(fetch.started + _REFRESH_PATIENCE - time.time()):
                return await fetch.job.result()
            return _repo(store, entry, f"is a copy from {age_of(entry.fetched_at)} ago; a refresh is under way")
        finally:
            if fetch.job.done and self._fetches.get(key) is fetch:
                del self._fetches[key]

    def provided(self) -> list[Repo]:
        found: dict[str, Repo] = {}
        for store in self._all_stores():
            for entry in store.manifest.entries().values():
                # The folder may be shared with a backend for another host, or the allow-list may have changed.
                with suppress(GrepmuxError):
                    if remote_named(entry.repo, self._settings).folder == entry.folder and store.has(entry):
                        found[entry.name] = _repo(store, entry)
        return list(found.values())

    @property
    def fetching(self) -> int:
        return sum(not fetch.job.done for fetch in self._fetches.values())

    @property
    def warnings(self) -> list[str]:
        return [f"New checkouts: each {store.note}." for store in self._stores if store.note]

    async def prune(self, *, execute: bool) -> Sequence[Pruned]:
        return await self._all_stores()[0].prune(self._settings.keep_days, execute=execute)

    def close(self) -> None:
        if self._spare:
            self._spare.cleanup()

    def _all_stores(self) -> list[Store]:
        """The configured one, then the temporary one that stands in once that has failed."""
        self._stores = self._stores or [Store(self.folder.resolve())]
        return self._stores

    def _find(self, key: Key) -> tuple[Store, Entry | None]:
        for store in reversed(self._all_stores()):
            if entry := store.find(key):
                break
        return store, entry

    def _is_current(self, store: Store, entry: Entry) -> bool:
        return (entry.pinned or self._is_recent(entry.fetched_at)) and is_whole(store.git_dir(entry.folder))

    def _is_recent(self, moment: float) -> bool:
        return abs(time.time() - moment) < self._settings.ttl_days * DAY

    async def _record_use(self, store: Store, entry: Entry) -> None:
        def touch(entries: dict[Key, Entry]) -> None:
            if entry.key in entries:
                entries[entry.key] = replace(entries[entry.key], used_at=time.time())

        if time.time() - entry.used_at > _USE_RECORDED_EVERY:
            with suppress(OSError), anyio.move_on_after(1):
                await store.manifest.change(touch)

    async def _update(self, remote: Remote, ref: str | None, asked_at: float) -> Repo:
        try:
            repo = await self._update_somewhere(remote, ref, asked_at)
            self._fetches.pop((remote.folder, ref), None)
            return repo
        except (GitFailed, OSError) as error:
            cause = f"cannot write: {error.strerror or error}" if isinstance(error, OSError) else str(error)
            store, entry = self._find((remote.folder, ref))
            if entry is not None:
                await self._record_use(store, entry)
                return _repo(store, entry, _not_refreshed(entry, cause))
            disk = isinstance(error, OSError)
            step = "Free some space, or set `dir`" if disk else "Check the name, the network and your git credentials"
            raise GrepmuxError(f"Cannot fetch {remote.name} from {remote.address}: {cause}. {step}.") from None

    async def _update_somewhere(self, remote: Remote, ref: str | None, asked_at: float) -> Repo:
        stores = self._all_stores()
        try:
            return await self._update_in(stores[0], remote, ref, asked_at)
        except OSError as error:
            if self._spare is None:
                self._spare = tempfile.TemporaryDirectory(prefix="grepmux-", ignore_cleanup_errors=True)
                note = f"is kept in a temporary folder, as {self.folder} cannot be written ({error.strerror})"
                stores.append(Store(Path(self._spare.name).resolve(), note))
        return await self._update_in(stores[1], remote, ref, asked_at)

    async def _update_in(self, store: Store, remote: Remote, ref: str | None, asked_at: float) -> Repo:
        async with store.changing(remote.folder):
            old = store.find((remote.folder, ref))
            if old and self._is_current(store, old):
                return _repo(store, old)  # Another gateway was quicker.
            mirror = Mirror(self._git, store.git_dir(remote.folder), remote)
            commit: str | None
            failure = None
            try:
                commit = await self._fetch_commit(mirror, remote, ref, asked_at)
            except GitFailed as error:
                # A ref that is new here may have come with an earlier fetch.
                commit = await mirror.commit_of(ref) if is_whole(mirror.git_dir) else None
                if commit is None:
                    raise
                failure = str(error)
            entry = Entry(remote.name, remote.folder, ref, commit, fetched_at(mirror.git_dir), time.time())
            tree = store.tree(entry)
            if not tree.is_dir():
                await mirror.write_tree(commit, tree)
            entry = replace(entry, submodules=await mirror.count_submodules(commit, tree))
            await store.record(entry)
            return _repo(store, entry, _not_refreshed(entry, failure) if failure and not entry.pinned else "")

    async def _fetch_commit(self, mirror: Mirror, remote: Remote, ref: str | None, asked_at: float) -> str:
        if not is_whole(mirror.git_dir):
            old = await to_thread.run_sync(legacy_clone, remote.name, self._settings)
            if old is None or not await mirror.adopt(old):
                await mirror.clone(blobless=self._settings.blobless)
            elif self._is_recent(old.fetched_at) and (commit := await mirror.commit_of(ref)):
                return commit
        # Calls for several refs that arrive together share one fetch.
        if not asked_at <= fetched_at(mirror.git_dir) <= math.ceil(time.time()):
            # `history` needs the old contents, which no fetch brings into a clone that was made without them.
            incomplete = mirror.is_blobless and not self._settings.blobless
            await (mirror.clone(blobless=False) if incomplete else mirror.fetch())
        commit = await mirror.commit_of(ref) or await mirror.fetch_by_name(ref)
        if commit is None:
            raise await mirror.unknown(ref)
        return commit


def _not_refreshed(entry: Entry, cause: str) -> str:
    return f"is a copy from {age_of(entry.fetched_at)} ago, as the refresh failed ({cause[:240]})"


def _repo(store: Store, entry: Entry, warning: str = "") -> Repo:
    count = entry.submodules
    submodules = f"has {count} submodule{'s' * (count > 1)}, not fetched" if count else ""
    note = "; ".join(filter(None, (warning, store.note, submodules)))
    git_dir = store.git_dir(entry.folder)
    return Repo(
        entry.name,
        store.tree(entry),
        Origin.CHECKOUT,
        entry.ref,
        entry.commit,
        git_dir,
        note and f"{entry.name} {note}",
    )
