"""Fetching a repository's source files through GitHub's REST API, with no clone, and saying what is missing."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import anyio
from anyio import to_thread

from grepmux.api import (
    BadInput,
    GrepmuxError,
    HttpReply,
    HttpService,
    NotFound,
    Unavailable,
    category_of,
    current_call,
    printable,
)
from grepmux.kit.gaps import files
from grepmux.kit.http import host_of
from grepmux_symbols.lgrep.copies import KEY_PREFIX, Copy
from grepmux_symbols.settings import SymbolsSettings

_REPO = re.compile(r"[A-Za-z0-9][\w-]{0,99}/(?!\.\.?\Z)[\w.-]{1,100}", re.ASCII)
_BAD_REF = re.compile(r"[\0- \x7f~^:?*\[\\\ud800-\udfff]|\.\.|//|^[/.]|/\.|/\Z")
_BAD_PATH = re.compile(r"(?:^|/)(?:\.{0,2}|\.git)(?:/|\Z)|[\0\\\ud800-\udfff]", re.IGNORECASE)
_PUBLIC_API_HOST = "api.github.com"
_PUBLIC_RAW = "https://raw.githubusercontent.com"
_LINK_MODE = "120000"
_MAX_FILE_BYTES = 4 << 20
_AT_ONCE = 8
_REQUEST_SECONDS = 30
_FAILURES_IN_A_ROW = 2 * _AT_ONCE
_EXPLAINED = (401, 403, 404, 409, 422, 429)


class RateLimited(Unavailable):
    """No further request is worth making."""


class Fetched(NamedTuple):
    tree_truncated: bool
    rate_limited: bool
    source_files: int
    """How many the tree lists."""
    gaps: str


def key_of(repo: str, ref: str) -> str:
    if not _REPO.fullmatch(repo):
        raise BadInput(f"repo must be owner/name, such as encode/httpx; got '{printable(repo[:200])}'.")
    if not 0 < len(ref) <= 250 or _BAD_REF.search(ref):
        raise BadInput(f"'{printable(ref[:200])}' is no branch, tag or commit. Leave ref out for the default branch.")
    return f"{KEY_PREFIX}{repo}@{ref}"


class Download:
    """One run. Files that the copy already holds are not fetched again, so a run that was cut short resumes."""

    def __init__(self, settings: SymbolsSettings, repo: str, ref: str, token: str | None) -> None:
        self._repo, self._ref, self._has_token = repo, ref, bool(token)
        headers = {"Authorization": f"token {token.strip()}"} if token else {}
        api_url = settings.github_api_url
        raw_url = settings.github_raw_url or (_PUBLIC_RAW if host_of(api_url) == _PUBLIC_API_HOST else None)
        self._has_raw_host = raw_url is not None
        self._api = settings.http_service(api_url, headers={**headers, "Accept": "application/vnd.github+json"})
        if raw_url is None:
            headers["Accept"] = "application/vnd.github.raw+json"
        elif not _is_same_service(api_url, raw_url):
            # The user's own headers may hold credentials too.
            headers, settings = {}, replace(settings, headers={})
        self._raw = settings.http_service(raw_url or api_url, headers=headers, max_reply_bytes=_MAX_FILE_BYTES)
        self._fetched = 0
        self._failures: list[GrepmuxError] = []
        self._failures_in_a_row = 0

    async def into(self, copy: Copy, is_source: Callable[[str], object], max_files: int) -> Fetched:
        try:
            tree = await self._tree()
            sources = {entry["path"]: entry for entry in tree["tree"] if _is_file(entry) and is_source(entry["path"])}
            fit = [path for path, entry in sources.items() if _can_keep(path, entry)]
            chosen = sorted(fit, key=lambda path: (category_of(path), path))[:max_files]
            wanted = await to_thread.run_sync(_keep_only, copy, {path: sources[path].get("sha") for path in chosen})
            queue = iter(wanted)
            async with anyio.create_task_group() as tasks:
                for _ in range(_AT_ONCE):
                    tasks.start_soon(self._work, copy, queue, len(wanted))
        finally:
            with anyio.CancelScope(shield=True):
                await self._api.close()
                await self._raw.close()
        gaps = []
        if tree.get("truncated"):
            gaps.append("GitHub truncated the tree, so files are missing. The checkout backend fetches all of them")
        if len(chosen) < len(fit):
            gaps.append(f"{files(len(fit) - len(chosen))} left out by max_files={max_files}")
        if len(fit) < len(sources):
            gaps.append(f"{files(len(sources) - len(fit))} left out as too large to parse or unsafely named")
        limit = next((error for error in self._failures if isinstance(error, RateLimited)), None)
        if self._failures:
            gaps.append(f"{files(len(wanted) - self._fetched)} not downloaded: {limit or self._failures[0]}")
        fetched = Fetched(bool(tree.get("truncated")), limit is not None, len(sources), "; ".join(gaps))
        await to_thread.run_sync(copy.record, fetched.gaps)
        return fetched

    async def _tree(self) -> Mapping[str, Any]:
        path = f"/repos/{self._repo}/git/trees/{quote(self._ref)}"
        tree = (await self._get(self._api, path, f"{self._repo} at {self._ref}", [("recursive", "1")])).json()
        if not isinstance(tree, dict) or not isinstance(tree.get("tree"), list):
            raise Unavailable(f"{self._api.url} did not answer with a tree. Check github_api_url.")
        return tree

    async def _file(self, path: str) -> HttpReply:
        if self._has_raw_host:
            return await self._get(self._raw, quote(f"/{self._repo}/{self._ref}/{path}"), printable(path), [])
        return await self._get(
            self._raw, quote(f"/repos/{self._repo}/contents/{path}"), printable(path), [("ref", self._ref)]
        )

    async def _work(self, copy: Copy, queue: Iterator[str], total: int) -> None:
        for path in queue:
            if self._failures_in_a_row >= _FAILURES_IN_A_ROW:
                return
            try:
                reply = await self._file(path)
                await to_thread.run_sync(copy.write, copy.files / path, reply.body)
            except OSError as error:
                self._fail(Unavailable(f"{printable(path)} cannot be saved in {copy.folder} ({error.strerror})."))
            except GrepmuxError as error:
                self._fail(error)
            else:
                self._fetched += 1
                if self._failures_in_a_row < _FAILURES_IN_A_ROW:
                    self._failures_in_a_row = 0
                await current_call().progress(self._fetched, total, f"downloading {self._repo}")

    def _fail(self, error: GrepmuxError) -> None:
        self._failures.append(error)
        self._failures_in_a_row += _FAILURES_IN_A_ROW if isinstance(error, RateLimited) else 1

    async def _get(self, service: HttpService, path: str, what: str, params: list[tuple[str, str]]) -> HttpReply:
        try:
            with anyio.fail_after(_REQUEST_SECONDS):
                reply = await service.request("GET", path, params=params, allow=_EXPLAINED)
        except TimeoutError:
            raise Unavailable(f"{service.url} did not answer within {_REQUEST_SECONDS} s. Try again.") from None
        if reply.status == 429 or (reply.status == 403 and _is_rate_limit(reply)):
            more = "" if self._has_token else " A github_token raises the limit."
            raise RateLimited(f"GitHub's rate limit is used up. Call again {_when(reply.headers)}.{more}")
        if reply.status in (401, 403):
            step = "Check github_token and its rights." if self._has_token else "Pass a github_token."
            raise Unavailable(f"GitHub refused {what} ({reply.status}). {step}")
        if reply.status == 409:
            raise NotFound(f"{self._repo} is empty.")
        if reply.status in _EXPLAINED:
            raise NotFound(f"GitHub has no {what}. Check the names; a private repository needs a github_token.")
        return reply


def _is_same_service(api_url: str, raw_url: str) -> bool:
    """Whether the raw host belongs to the GitHub that issued the token. An Enterprise server may use a subdomain."""
    api, raw = host_of(api_url), host_of(raw_url)
    if api_url.startswith("https:") and not raw_url.startswith("https:"):
        return False
    return raw == host_of(_PUBLIC_RAW) if api == _PUBLIC_API_HOST else raw in (api, f"raw.{api}")


def _is_rate_limit(reply: HttpReply) -> bool:
    spent = reply.headers.get("x-ratelimit-remaining") == "0"
    return spent or "retry-after" in reply.headers or b"rate limit" in reply.body.lower()


def _when(headers: Mapping[str, str]) -> str:
    with suppress(KeyError, ValueError):
        return f"in {int(headers['retry-after'])} s"
    with suppress(KeyError, ValueError, OverflowError, OSError):
        return time.strftime("after %H:%M UTC", time.gmtime(int(headers["x-ratelimit-reset"])))
    return "in a few minutes"


def _is_file(entry: object) -> bool:
    if not isinstance(entry, dict) or not isinstance(entry.get("path"), str):
        return False
    return entry.get("type") == "blob" and entry.get("mode") != _LINK_MODE


def _can_keep(path: str, entry: Mapping[str, Any]) -> bool:
    """A tree's paths come from a stranger, and none may lead out of the copy."""
    size = entry.get("size")
    unsafe = _BAD_PATH.search(path) or (os.name == "nt" and ":" in path)
    return not unsafe and not (isinstance(size, int) and size > _MAX_FILE_BYTES)


def _keep_only(copy: Copy, blobs: Mapping[str, object]) -> list[str]:
    """Delete every file but these versions of these paths, and give the paths that are then missing."""
    kept = set()
    for folder, _, names in os.walk(copy.files, topdown=False):
        for file in (Path(folder, name) for name in names):
            path = file.relative_to(copy.files).as_posix()
            with suppress(FileNotFoundError):
                data = file.read_bytes()
                if hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest() == blobs.get(
                    path
                ):
                    kept.add(path)
                else:
                    file.unlink()
        if Path(folder) != copy.files:
            with suppress(OSError):
                os.rmdir(folder)
    missing = [path for path in blobs if path not in kept]
    # Should this run be killed, later answers must not pass for complete.
    copy.record("the download has not finished; call index_symbols_repo again" if missing else "")
    return missing
