"""GitLab's searches. A few projects are searched one by one with git grep; many by group, where an index allows it."""

from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any, NamedTuple

from grepmux.api import GrepmuxError, HttpReply, Mode, SearchRequest, Unsupported
from grepmux.kit.hosts.addresses import quoted_path
from grepmux.kit.hosts.catalog import Target
from grepmux.kit.hosts.client import CATALOG_SECONDS, SEARCH_SECONDS, HostClient
from grepmux.kit.hosts.paging import File, Found, Step, Together
from grepmux.kit.hosts.terms import Terms
from grepmux_gitlab.terms import terms_for

INEXPRESSIBLE = "GitLab cannot express this query: it needs a word in each of a few alternatives. Add one"
TIMED_OUT = "GitLab's search timed out. Add a word, or narrow it with repo."

_PAGE = 100
_AT_ONCE = 4
# Any engine but Zoekt refuses `regex` and `exclude_forks`.
_OPTIONS: Mapping[str, Mapping[str, str]] = {
    "basic": {},
    "advanced": {"include_archived": "true"},
    "zoekt": {"include_archived": "true", "exclude_forks": "false", "regex": "true"},
}
_NEXT_ENGINE = {"zoekt": "advanced", "advanced": "basic"}


async def ask(client: HostClient, route: str, params: Mapping[str, str]) -> HttpReply:
    allow = (400, 404, 408)
    return await client.get(
        f"{route}/search", {"scope": "blobs", **params}, keep=SEARCH_SECONDS, allow=allow, is_search=True
    )


def rows_in(client: HostClient, reply: HttpReply) -> list[Mapping[str, Any]]:
    with client.understood():
        return [
            {
                "path": str(row["path"]),
                "project_id": str(row["project_id"]),
                "data": str(row.get("data") or ""),
                "startline": int(row.get("startline") or 1),
            }
            for row in reply.json()
        ]


class ProjectSearch(NamedTuple):
    """One page of a basic search, which every tier has and which reads the repository itself."""

    client: HostClient
    target: Target
    text: str
    page: int = 1

    async def take(self, request: SearchRequest) -> Found:
        ref = {"ref": self.target.ref} if self.target.ref else {}
        params = {**_params("basic", self.text, self.page), **ref}
        reply = await ask(self.client, f"/projects/{self.target.project.id}", params)
        if reply.status != 200:
            cause = TIMED_OUT if reply.status == 408 else f"GitLab refused the search: {reply.reason or reply.status}."
            return Found(trouble=f"{self.target.name}: {cause}")
        rows = rows_in(self.client, reply)
        if not rows and self.page == 1:
            return Found(trouble=await self._why_unreadable(ref))
        # Each request stops soon after its own page, so the headers deny that there is another.
        following = [self._replace(page=self.page + 1)] if len(rows) >= _PAGE else []
        return Found([File(self.target, row["path"], excerpt=row["data"]) for row in rows], following)

    async def _why_unreadable(self, ref: Mapping[str, str]) -> str:
        """GitLab finds nothing in code that we may not read, or at a revision that it lacks."""
        route = f"/projects/{self.target.project.id}/repository/tree"
        reply = await self.client.get(route, {**ref, "per_page": "1"}, keep=CATALOG_SECONDS, allow=(403, 404))
        if reply.status == 403:
            return f"The token may not read the code of {self.target.name}. Give it the role Reporter."
        if ref and (reply.status == 404 or reply.json() == []):
            return f"GitLab has no revision {self.target.name}. Check the @ref."
        return ""


class OneByOne(NamedTuple):
    client: HostClient
    targets: Sequence[Target]
    alternatives: Sequence[Terms]
    most: int

    async def take(self, request: SearchRequest) -> Found:
        texts = terms_for("basic", self.alternatives)
        if not texts:
            raise Unsupported(f"{INEXPRESSIBLE}.")
        first, *rest = [
            ProjectSearch(self.client, target, text) for target in self.targets[: self.most] for text in texts
        ]
        # The first may fill the page by itself.
        steps: list[Step] = [first, *(Together(rest[at : at + _AT_ONCE]) for at in range(0, len(rest), _AT_ONCE))]
        if len(self.targets) <= self.most:
            return Found((), steps)
        trouble = (
            f"This GitLab searches one project at a time, so only {self.most} of {len(self.targets):,} were searched. "
            "Name some with repo, or keep them cloned with the checkout backend's sync."
        )
        return Found((), steps, trouble)


class GroupSearch(NamedTuple):
    """One page of a search in a group's index. Without `text`, it finds out which engine the group has."""

    group: str
    fallback: OneByOne
    engines: MutableMapping[str, str]
    """By group, the first engine that it has not refused."""
    engine: str = ""
    text: str = ""
    page: int = 1

    async def take(self, request: SearchRequest) -> Found:
        client, targets, alternatives, _ = self.fallback
        if not self.text:
            engine = self.engines.get(self.group, "zoekt")
            texts = terms_for(engine, alternatives, ranked=request.query.mode is Mode.KEYWORDS)
            steps: list[Step] = [self._replace(engine=engine, text=text) for text in texts]
            return Found((), steps if steps and engine != "basic" else [self.fallback])
        again = Found((), [self._replace(engine="", text="")])
        if self.page == 1 and self.engines.get(self.group, "zoekt") != self.engine:
            return again
        route = f"/groups/{quoted_path(self.group, safe='')}"
        reply = await ask(client, route, _params(self.engine, self.text, self.page))
        if reply.status == 408:
            return Found(trouble=TIMED_OUT)
        if reply.status != 200 and self.page > 1:
            raise GrepmuxError(f"GitLab's search failed: {reply.reason or reply.status}. Try again.")
        if reply.status != 200:
            # A person's projects are in no group.
            self.engines[self.group] = "basic" if reply.status == 404 else _NEXT_ENGINE[self.engine]
            return again
        by_id, rows = {target.project.id: target for target in targets}, rows_in(client, reply)
        files = [
            File(by_id[key], row["path"], excerpt=row["data"]) for row in rows if (key := row["project_id"]) in by_id
        ]
        more = rows and (
            reply.headers.get("x-next-page") or ("x-next-page" not in reply.headers and len(rows) >= _PAGE)
        )
        return Found(files, [self._replace(page=self.page + 1)] if more else ())


def _params(engine: str, text: str, page: int) -> dict[str, str]:
    return {"search": text, "search_type": engine, **_OPTIONS[engine], "per_page": str(_PAGE), "page": str(page)}
