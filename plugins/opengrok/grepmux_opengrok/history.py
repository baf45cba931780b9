"""History and blame. Most servers keep both routes for callers with a token, so the log has anonymous fallbacks."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from grepmux.api import Commit, HistoryRequest, Log, NotFound, Repo, Unsupported, printable
from grepmux_opengrok import commits
from grepmux_opengrok.candidates import fetch_window
from grepmux_opengrok.catalog import Catalog, Scope
from grepmux_opengrok.client import REFUSED, Client, quoted
from grepmux_opengrok.pathquery import phrase
from grepmux_opengrok.superset import containing

_MAX_SCANNED_COMMITS = 20_000
_MAX_SEARCHED_FILES = 500
_MALFORMED = (KeyError, TypeError, ValueError, AttributeError, OverflowError, OSError)


class History:
    def __init__(self, client: Client, catalog: Catalog) -> None:
        self._client, self._catalog = client, catalog

    async def log(self, request: HistoryRequest) -> Log:
        repo = request.repo
        if repo.ref:
            raise Unsupported(f"OpenGrok has only the indexed revision's log, not '{repo.ref}'. Leave out the @ref.")
        scope = await self._catalog.scope([repo.name])
        key = scope.key(repo.name, request.path)
        quoted(key)
        log = await self._from_api(request, scope, key)
        if log is None and request.message:
            log = await self._from_index(request.message, scope, key)
        elif log is None:
            log = await self._from_page(key, request.limit)
        notes = [log.missing]
        found = [commit for commit in log.commits if _wanted(request, commit)]
        if request.lines:
            found, note = await self._last_to_change(request, request.lines, found)
            notes.append(note)
        if request.diff:
            notes.append("OpenGrok gives no diffs; read the file at two revisions with name@revision.")
        return Log(found[: request.limit], " ".join(filter(None, notes)))

    async def blame(self, repo: Repo, path: str) -> Sequence[Commit]:
        key = await self._catalog.key(repo.name, path)
        quoted(key)
        params = [("path", key), *([("revision", repo.ref)] if repo.ref else [])]
        reply = await self._client.get("/api/v1/annotation", params, allow=(*REFUSED, 404, 500))
        if reply.status in REFUSED:
            raise Unsupported(f"OpenGrok refused the blame ({reply.status}). {self._client.token_advice()}")
        if reply.status == 404:
            raise _not_found(key)
        if reply.status != 200:
            cause = f"it has no history, or '{repo.ref}' is unknown" if repo.ref else "it has no history"
            raise Unsupported(f"OpenGrok cannot blame {printable(key)}: {cause}.")
        try:
            return [commits.from_annotation(row) for row in self._client.json_of(reply)]
        except _MALFORMED:
            raise self._client.misshapen() from None

    async def _last_to_change(
        self, request: HistoryRequest, lines: tuple[int, int], found: list[Commit]
    ) -> tuple[list[Commit], str]:
        """OpenGrok cannot follow lines back, so blame stands in. Returns the commits kept, and what they are."""
        try:
            blame = await self.blame(request.repo, request.path)
        except Unsupported as error:
            return found, f"These are the commits of the whole file, not of its lines. {error}"
        blamed = {commit.revision for commit in blame[lines[0] - 1 : lines[1]]}
        kept = [commit for commit in found if any(_same_revision(commit.revision, other) for other in blamed)]
        return kept, "OpenGrok knows only the commits that last changed these lines, not earlier ones."

    async def _from_api(self, request: HistoryRequest, scope: Scope, key: str) -> Log | None:
        """None if the server refuses the route."""
        sifted = bool(request.message or request.lines)
        most = _MAX_SCANNED_COMMITS if sifted else request.limit
        params = [("path", key), ("max", str(most)), ("withFiles", "false" if sifted else "true")]
        reply = await self._client.get("/api/v1/history", params, allow=(*REFUSED, 404))
        if reply.status in REFUSED:
            return None
        if reply.status == 404:
            raise _not_found(key)
        if reply.status == 204:
            raise _no_history(key)
        try:
            answer = self._client.json_of(reply)
            found = [
                commits.from_entry(
                    entry, [where[1] for name in entry.get("files") or () if (where := scope.split(name))]
                )
                for entry in answer["entries"]
            ]
            cut = sifted and int(answer.get("total", 0)) > len(found)
        except _MALFORMED:
            raise self._client.misshapen() from None
        return Log(found, f"Only the newest {len(found):,} commits were looked at." if cut else "")

    async def _from_index(self, message: str, scope: Scope, key: str) -> Log:
        advice = self._client.token_advice()
        term = containing(message)
        if term is None:
            raise Unsupported(f"OpenGrok refused its log, and its index finds only words. Add a word. {advice}")
        window = await fetch_window(self._client, scope, {"hist": term, "path": phrase(key)}, 0, _MAX_SEARCHED_FILES)
        found: dict[str, Commit] = {}
        for name, lines in sorted(window.results.files.items()):
            if (where := scope.split(name)) and f"{name}/".startswith(key.rstrip("/") + "/"):
                for commit in filter(None, (commits.from_search_line(line.text) for line in lines)):
                    files = found.get(commit.revision, commit).files
                    found[commit.revision] = replace(commit, files=tuple(dict.fromkeys((*files, where[1]))))
        newest_first = sorted(found.values(), key=lambda c: c.date or datetime.min.replace(tzinfo=UTC), reverse=True)
        limits = "up to 10 matches a file, none for deleted files or words such as 'the'"
        return Log(newest_first, f"OpenGrok refused its log, so these come from its index: {limits}. {advice}")

    async def _from_page(self, key: str, limit: int) -> Log:
        reply = await self._client.get("/history" + quoted(key), [("n", str(limit))], allow=(*REFUSED, 404))
        if reply.status == 404:
            raise NotFound(f"OpenGrok has no {printable(key)}, or keeps no history for it. Find it with list.")
        found = commits.from_page(reply.body.decode("utf-8", "replace"))
        if not found:
            raise Unsupported(f"OpenGrok refused its log. {self._client.token_advice()}")
        return Log(found)


def _wanted(request: HistoryRequest, commit: Commit) -> bool:
    if request.since and commit.date and commit.date < request.since:
        return False
    return not request.message or request.message.casefold() in commit.message.casefold()


def _same_revision(one: str, other: str) -> bool:
    # Numbered revisions are never abbreviated: 12 is not 123.
    return one == other or (min(len(one), len(other)) >= 7 and (one.startswith(other) or other.startswith(one)))


def _not_found(key: str) -> NotFound:
    return NotFound(f"OpenGrok has no {printable(key)}. Find it with list.")


def _no_history(key: str) -> Unsupported:
    return Unsupported(f"OpenGrok keeps no history for {printable(key)}. Its indexer needs a repository and -H.")
