"""When to fetch: for an unknown repository, a missing folder, a new ref or a copy past its TTL, and at no other time.

A warm call costs a few `stat`s. A fetch is a job, so it outlives the deadline of the call that started it. A tree that
has lost or changed a file is written again from its clone.
"""

import math
import re
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import anyio
from anyio import to_thread

from grepmux.api import GrepmuxError, Job, Origin, Pruned, Repo, Services
from grepmux.kit.hosts.addresses import checked_ref
from grepmux.kit.seals import Seals, seal
from grepmux_checkout.git import GitFailed, RemoteGit
from grepmux_checkout.manifest import Entry, Key
from grepmux_checkout.mirror import Mirror, fetched_at, is_whole
from grepmux_checkout.opencode_mcp import adopt, old_clone
from grepmux_checkout.remotes import Remote, is_synced, remote_named
from grepmux_checkout.settings import CheckoutSettings
from grepmux_checkout.store import DAY, Store, age_of
from grepmux_checkout.trees import update_tree, write_tree

# How long a call waits for a refresh before it uses the old copy, which leaves most of its deadline for the search.
_REFRESH_PATIENCE = 3.0
_USE_RECORDED_EVERY = 3600
_FAILURE_KEPT = 600


class FetchFailed(GrepmuxError):
    """There is no copy, and none could be made."""

    def __init__(self, remote: Remote, cause: str, step: str) -> None:
        super().__init__(f"Cannot fetch {remote.name} from {remote.address}: {cause}. {step}.")
        self.cause = cause


class Checkout(NamedTuple):
    store: Store
    entry: Entry
    failure: str = ""
    """Why it could not be refreshed."""

    def repo(self, warning: str = "") -> Repo:
        store, entry, count = self.store, self.entry, self.entry.submodules
        if self.failure:
            warning = f"is a copy from {age_of(entry.fetched_at)} ago, as the refresh failed ({self.failure[:240]})"
        submodules = f"has {count} submodule{'s' * (count > 1)}, not fetched" if count else ""
        note = "; ".join(filter(None, (warning, store.note, submodules)))
        note = note and f"{entry.name} {note}"
        git_dir = store.git_dir(entry.folder)
        return Repo(entry.name, store.tree(entry), Origin.CHECKOUT, entry.ref, entry.commit, git_dir, note)


@dataclass(frozen=True, slots=True)
class _Fetch:
    name: str
    job: Job[Checkout]
    started: float


class Checkouts:
    def __init__(self, settings: CheckoutSettings, services: Services) -> None:
        self._settings, self._jobs, self._children = settings, services.jobs, services.children
        self.folder = (settings.dir or services.cache_dir / "repos").expanduser().absolute()
        self.seals = Seals()
        self._stores: list[Store] = []
        self._spare: tempfile.TemporaryDirectory[str] | None = None
        # A failed fetch stays here until a caller has seen it, or a slow failure would look like an endless clone.
        self._fetches: dict[Key, _Fetch] = {}

    async def provide(self, name: str, ref: str | None, *, patient: bool) -> Repo:
        """A `patient` caller waits for a refresh to end, and another gets the old copy if that takes long."""
        remote = remote_named(name, self._settings)
        if ref is not None:
            checked_ref(ref)
        key, max_age = (remote.folder, ref), self._settings.ttl_days * DAY
        if is_synced(name, self._settings):
            max_age = min(max_age, self._settings.sync_minutes * 60)
        old = await self._find_intact(key)
        if old and _is_current(old, max_age):
            self._fetches.pop(key, None)
            await self._record_use(old)
            return Checkout(old.store, replace(old.entry, repo=name)).repo()
        fetch = self._fetches.get(key)
        if fetch is None or (
            fetch.job.done and time.time() - fetch.started > self._settings.fetch_timeout + _FAILURE_KEPT
        ):
            job = self._jobs.start((self, key), partial(self.update, remote, ref, max_age, time.time()))
            fetch = self._fetches[key] = _Fetch(name, job, time.time())
        try:
            if old is None or patient or fetch.job.done:
                return (await fetch.job.result()).repo()
            with anyio.move_on_after(fetch.started + _REFRESH_PATIENCE - time.time()):
                return (await fetch.job.result()).repo()
            return old.repo(f"is a copy from {age_of(old.entry.fetched_at)} ago; a refresh is under way")
        finally:
            if fetch.job.done and self._fetches.get(key) is fetch:
                del self._fetches[key]

    async def update(self, remote: Remote, ref: str | None, max_age: float, fetched_since: float) -> Checkout:
        """An intact copy, at most `max_age` seconds old if the remote answers.

        A clone that has been fetched since the moment `fetched_since` is not fetched again.
        """
        try:
            checkout = await self._update_somewhere(remote, ref, max_age, fetched_since)
            self._fetches.pop((remote.folder, ref), None)
        except (GitFailed, OSError) as error:
            cause = f"cannot write: {error.strerror or error}" if isinstance(error, OSError) else str(error)
            if (old := await self._find_intact((remote.folder, ref))) is None:
                raise FetchFailed(remote, cause, _next_step(error)) from None
            checkout = old._replace(failure=cause)
        await self._record_use(checkout)
        return checkout

    def provided(self) -> list[Repo]:
        found: dict[str, Repo] = {}
        for store in self.stores():
            for entry in store.manifest.entries().values():
                # The folder may be shared with a backend for another host, or the allow-list may have changed.
                with suppress(GrepmuxError):
                    if remote_named(entry.repo, self._settings).folder == entry.folder and store.has(entry):
                        found[entry.name] = Checkout(store, entry).repo()
        return list(found.values())

    async def is_intact(self, store: Store, entry: Entry) -> bool:
        return await self.seals.intact(store.tree(entry), store.seal_file(entry), entry.commit)

    @property
    def fetching(self) -> list[str]:
        return [fetch.name for fetch in self._fetches.values() if not fetch.job.done]

    @property
    def warnings(self) -> list[str]:
        return [f"New checkouts: each {store.note}." for store in self._stores if store.note]

    async def prune(self, *, execute: bool) -> Sequence[Pruned]:
        return await self.stores()[0].prune(self._settings.keep_days, execute=execute)

    def close(self) -> None:
        if self._spare:
            self._spare.cleanup()

    def stores(self) -> list[Store]:
        """The configured one, then the temporary one that stands in once that has failed."""
        self._stores = self._stores or [Store(self.folder.resolve())]
        return self._stores

    async def _find_intact(self, key: Key) -> Checkout | None:
        for store in reversed(self.stores()):
            if (entry := store.find(key)) and await self.is_intact(store, entry):
                return Checkout(store, entry)
        return None

    async def _record_use(self, checkout: Checkout) -> None:
        key = checkout.entry.key

        def touch(entries: dict[Key, Entry]) -> None:
            if key in entries:
                entries[key] = replace(entries[key], used_at=time.time())

        if time.time() - checkout.entry.used_at > _USE_RECORDED_EVERY:
            with suppress(OSError), anyio.move_on_after(1):
                await checkout.store.manifest.change(touch)

    async def _update_somewhere(self, remote: Remote, ref: str | None, max_age: float, since: float) -> Checkout:
        stores = self.stores()
        try:
            return await self._update_in(stores[0], remote, ref, max_age, since)
        except OSError as error:
            if self._spare is None:
                self._spare = tempfile.TemporaryDirectory(prefix="grepmux-", ignore_cleanup_errors=True)
                note = f"is kept in a temporary folder, as {self.folder} cannot be written ({error.strerror})"
                stores.append(Store(Path(self._spare.name).resolve(), note))
        return await self._update_in(stores[1], remote, ref, max_age, since)

    async def _update_in(self, store: Store, remote: Remote, ref: str | None, max_age: float, since: float) -> Checkout:
        async with store.changing(remote.folder):
            old = store.find((remote.folder, ref))
            mirror = Mirror(RemoteGit(self._children, self._settings, remote), store.git_dir(remote.folder))
            synced = ref is None and (is_synced(remote.name, self._settings) or bool(old and old.synced))
            failure = ""
            if old and _is_current(Checkout(store, old), max_age):
                # Another gateway was quicker, or only the tree needs mending.
                entry = replace(old, synced=synced)
            else:
                commit, failure = await self._newest_commit(mirror, ref, max_age, since)
                times = fetched_at(mirror.git_dir), time.time()
                entry = Entry(remote.name, remote.folder, ref, commit, *times, synced=synced)
            if not await self.is_intact(store, entry):
                await self._write(store, mirror, old, entry)
            if entry != old:
                entry = replace(entry, submodules=await mirror.count_submodules(entry.commit, store.tree(entry)))
                await store.record(entry)
            return Checkout(store, entry, "" if entry.pinned else failure)

    async def _write(self, store: Store, mirror: Mirror, old: Entry | None, entry: Entry) -> None:
        tree = store.tree(entry)
        try:
            if old and old.tree == entry.tree and await self.is_intact(store, old):
                await mirror.repack()
                await update_tree(mirror, old.commit, entry.commit, tree)
            else:
                await write_tree(mirror, entry.commit, tree)
        except GitFailed as error:
            # Whatever took files from the tree may have taken some from the clone.
            if not mirror.is_damaged(error):
                raise
            await mirror.clone(blobless=self._settings.blobless)
            await mirror.fetch_by_name(entry.ref)
            await write_tree(mirror, entry.commit, tree)
        await to_thread.run_sync(seal, tree, store.seal_file(entry), entry.commit)

    async def _newest_commit(self, mirror: Mirror, ref: str | None, max_age: float, since: float) -> tuple[str, str]:
        """With git's error, if the commit is only the newest that an earlier fetch has brought."""
        try:
            return await self._fetch_commit(mirror, ref, max_age, since), ""
        except GitFailed as error:
            commit = await mirror.commit_of(ref) if is_whole(mirror.git_dir) else None
            if commit is None:
                raise
            return commit, str(error)

    async def _fetch_commit(self, mirror: Mirror, ref: str | None, max_age: float, since: float) -> str:
        if not is_whole(mirror.git_dir):
            old = await to_thread.run_sync(old_clone, mirror.git.remote.name, self._settings)
            if old is None or not await adopt(mirror, old):
                await mirror.clone(blobless=self._settings.blobless)
            elif abs(time.time() - old.fetched_at) < max_age and (commit := await mirror.commit_of(ref)):
                return commit
        # Calls for several refs that arrive together share one fetch.
        if not since <= fetched_at(mirror.git_dir) <= math.ceil(time.time()):
            # `history` needs the old contents, which no fetch brings into a clone that was made without them.
            incomplete = mirror.is_blobless and not self._settings.blobless
            await (mirror.clone(blobless=False) if incomplete else mirror.fetch())
        commit = await mirror.commit_of(ref) or await mirror.fetch_by_name(ref)
        if commit is None:
            raise await mirror.unknown(ref)
        return commit


def _is_current(checkout: Checkout, max_age: float) -> bool:
    entry = checkout.entry
    recent = entry.pinned or abs(time.time() - entry.fetched_at) < max_age
    return recent and is_whole(checkout.store.git_dir(entry.folder))


def _next_step(error: GitFailed | OSError) -> str:
    if isinstance(error, OSError):
        return "Free some space, or set `dir`"
    if re.search(r"certificate (?:verif|problem)|self.signed|untrusted root", str(error), re.IGNORECASE):
        return "If the host has a private authority, set ca_file"
    return "Check the name, the network and your git credentials"
