"""GitHub's code search. It knows whole words in any case and drops punctuation, so only words are sent, in quotes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from grepmux.api import BadInput, Mode, PathFilter, SearchRequest
from grepmux.kit.hosts.catalog import Target
from grepmux.kit.hosts.client import SEARCH_SECONDS, HostClient
from grepmux.kit.hosts.paging import File, Found
from grepmux.kit.hosts.terms import Terms, fewest

MOST_RESULTS = 1000
TIMED_OUT = "GitHub's search timed out. Try again, or narrow it with repo or path."

_PAGE = 100
_MOST_SEARCHES = 5
_MOST_WORDS = 4
_MOST_CHARACTERS = 240
_PLAIN_PATH = re.compile(r"\w[\w./-]*", re.ASCII)


class Reply(NamedTuple):
    total: int
    timed_out: bool
    items: Sequence[Mapping[str, Any]]


async def ask(client: HostClient, query: str, page: int, per_page: int) -> Reply:
    reply = await client.get(
        "/search/code",
        {"q": query, "per_page": str(per_page), "page": str(page)},
        keep=SEARCH_SECONDS,
        accept="application/vnd.github.text-match+json",
        allow=(422,),
        is_search=True,
    )
    with client.understood():
        said = reply.json()
        if reply.status == 422:
            cause = " ".join(str(error.get("message", "")) for error in said.get("errors", ())) or reply.reason
            raise BadInput(f"GitHub refused the search: {cause[:300].rstrip('.')}. Simplify it, or check repo.")
        if said["incomplete_results"]:
            client.forget("/search/code")
        return Reply(int(said["total_count"]), bool(said["incomplete_results"]), list(said["items"]))


def file_of(item: Mapping[str, Any], target: Target) -> File:
    excerpt = "\0".join(match["fragment"] for match in item.get("text_matches", ()))
    return File(target, str(item["path"]), str(item["sha"]), excerpt)


class Search(NamedTuple):
    """One page of one search."""

    client: HostClient
    targets: Sequence[Target]
    words: Sequence[str]
    qualifiers: str
    narrower: "Sequence[Search]" = ()
    """To be asked in its place if it finds more than a page of files."""
    wider: "Sequence[Search]" = ()
    """To be asked if it finds none."""
    page: int = 1

    async def take(self, request: SearchRequest) -> Found:
        query = " ".join([*(f'"{word}"' for word in self.words), self.qualifiers, "fork:true"])
        reply = await ask(self.client, query, self.page, _PAGE)
        by_name = {target.project.name.casefold(): target for target in self.targets}
        with self.client.understood():
            named = ((item, by_name.get(item["repository"]["full_name"].casefold())) for item in reply.items)
            files = [file_of(item, target) for item, target in named if target]
        trouble = TIMED_OUT if reply.timed_out else ""
        if reply.total > _PAGE and self.narrower:
            return Found(files if request.paths else (), self.narrower, trouble)
        if not reply.total:
            return Found((), self.wider, trouble)
        if reply.total > MOST_RESULTS and request.query.mode is not Mode.KEYWORDS:
            trouble = f"GitHub gives only {MOST_RESULTS:,} files a search. Add a word, repo or path."
        more = reply.items and self.page * _PAGE < min(reply.total, MOST_RESULTS)
        return Found(files, [self._replace(page=self.page + 1)] if more else (), trouble)


def word_choices(alternatives: Sequence[Terms]) -> list[tuple[str, ...]]:
    """The words of each search: those that are surely whole, else those that may be."""
    return fewest((_fitting(terms.whole or terms.likely) for terms in alternatives), _MOST_SEARCHES)


def searches(
    client: HostClient, request: SearchRequest, alternatives: Sequence[Terms], targets: Sequence[Target], scope: str
) -> list[Search]:
    if request.query.mode is Mode.KEYWORDS:
        words, qualifiers = _fitting(alternatives[0].likely), f"{scope} {_within(request.paths)}".strip()
        wider = [Search(client, targets, words[:1], qualifiers)] if len(words) > 1 else []
        return [Search(client, targets, words[:3], qualifiers, wider=wider)]
    found = []
    for words in word_choices(alternatives):
        search = Search(client, targets, words, f"{scope} {_within(request.paths)}".strip())
        more = _fitting([*words, *alternatives[0].likely]) if len(alternatives) == 1 else words
        places = [f"{scope} {place}" for place in _folder_or_file(request.paths)] or [search.qualifiers]
        narrower = [search._replace(words=more, qualifiers=qualifiers) for qualifiers in places]
        found.append(search if narrower == [search] else search._replace(narrower=narrower))
    return found


def _fitting(words: Sequence[str]) -> tuple[str, ...]:
    kept: list[str] = []
    for word in dict.fromkeys(words):
        if len(kept) < _MOST_WORDS and sum(map(len, [*kept, word])) <= _MOST_CHARACTERS:
            kept.append(word)
    return tuple(kept)


def _within(paths: PathFilter) -> str:
    """Qualifiers that keep at least the filter's files. `path:` takes only a folder, and no glob."""
    if len(paths.includes) != 1:
        return ""
    glob, prefix = paths.includes[0].lstrip("/"), "".join(paths.prefixes)
    folder = prefix.rpartition("/")[0] if glob == prefix else prefix
    ending = re.search(r"\*\.([A-Za-z0-9]+)$", glob)
    qualifiers = (f"path:{folder}" if _PLAIN_PATH.fullmatch(folder) else "", f"extension:{ending[1]}" if ending else "")
    return " ".join(filter(None, qualifiers))


def _folder_or_file(paths: PathFilter) -> list[str]:
    """A plain path may be either, and no one search covers both."""
    if len(paths.includes) != 1 or not _PLAIN_PATH.fullmatch(path := paths.includes[0]) or path.endswith("/"):
        return []
    return [f"path:{path}", f"filename:{path.rpartition('/')[2]} {_within(paths)}".strip()]
