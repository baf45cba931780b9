"""The checks of the contract. Each returns False where it does not apply, and raises `AssertionError` on a breach."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, fields
from typing import Any

import anyio

from grepmux.api import (
    Backend,
    BackendContext,
    BackendKind,
    Catalog,
    Health,
    Indexer,
    Lister,
    Mode,
    NotFound,
    Page,
    PathFilter,
    Pruner,
    Query,
    Reader,
    Repo,
    Role,
    SearchRequest,
    current_call,
    split_lines,
)
from grepmux.testing.client import Connection
from grepmux.testing.sample import SAMPLE, lines_matching

_MOST_PAGES = 500
_SOUND = ("ok", "skipped", "approximate")
_QUERIES = {
    Mode.LITERAL: Query("needle"),
    Mode.REGEX: Query(r"needle \w+", Mode.REGEX),
    Mode.SYMBOL: Query("apply_discount", Mode.SYMBOL),
    Mode.STRUCTURAL: Query("def apply_discount($$$): $$$", Mode.STRUCTURAL),
    Mode.KEYWORDS: Query("coupon percentage", Mode.KEYWORDS, False, ("coupon", "percentag")),
    Mode.SEMANTIC: Query("how is a coupon taken off the price", Mode.SEMANTIC, False, ("coupon", "taken", "price")),
}


@dataclass(frozen=True)
class Subject:
    """A backend inside a gateway, to be asked directly or through a client."""

    kind: BackendKind
    backend: Backend
    context: BackendContext[Any]
    gateway: Connection
    project: str

    @property
    def repo(self) -> Repo:
        return Repo(self.project) if self.backend.remote else self.context.services.roots[0]

    async def pages(self, mode: Mode) -> list[Page]:
        request = SearchRequest(_QUERIES[mode], (self.repo,))
        pages = [await self.backend.search(request, None)]
        while pages[-1].next_token is not None:
            _expect(len(pages) < _MOST_PAGES, f"a {mode} search does not end: the last page's next_token must be None")
            pages.append(await self.backend.search(request, pages[-1].next_token))
        return pages

    async def expect_lines(self, wanted: list[tuple[str, int]], *, may_refuse: bool = False, **asked: Any) -> None:
        """Page a search to its end through the client, and compare its lines."""
        found, cursor = [], None
        for _ in range(_MOST_PAGES):
            reply = await self.gateway.call("search", repo=self.repo.name, format="json", cursor=cursor, **asked)
            answer = {} if reply.is_error else reply.json()
            if not answer or any(own["state"] not in _SOUND for own in answer["backends"]):
                _expect(may_refuse, f"search {asked} is not complete: {reply.text[:400]}")
                return
            found += [(hit["path"], span["start"]) for hit in answer["hits"] for span in hit["spans"]]
            if not (cursor := answer["cursor"]):
                break
        missing, extra = sorted(set(wanted) - set(found)), sorted(set(found) - set(wanted))
        _expect(sorted(found) == wanted, f"search {asked} misses {missing[:5]} and adds {extra[:5]}")


def _expect(holds: object, breach: str) -> None:
    # Not `assert`, which `python -O` would drop.
    if not holds:
        raise AssertionError(breach)


async def _expect_not_found(call: Awaitable[object], what: str) -> None:
    try:
        await call
    except NotFound:
        return
    raise AssertionError(f"{what} must raise NotFound")


async def is_documented(subject: Subject) -> bool:
    _expect(subject.kind.summary, "the kind has no summary")
    bare = [setting.name for setting in fields(subject.kind.settings) if not setting.metadata.get("doc")]
    _expect(not bare, f"declare {', '.join(bare)} with setting(doc, ...)")
    return True


async def reports_health(subject: Subject) -> bool:
    _expect(isinstance(await subject.backend.health(), Health), "health must return a Health")
    return True


async def describes_its_tools(subject: Subject) -> bool:
    tools = await subject.backend.tools()
    _expect(len({tool.name for tool in tools}) == len(tools), "two tools have the same name")
    for tool in tools:
        _expect(0 < len(tool.description.encode()) < 2048, f"{tool.name} needs a description of under 2 KB")
        _expect(tool.schema.get("type") == "object", f"the schema of {tool.name} must be of an object")
        unknown = set(tool.schema.get("required", ())) - set(tool.schema.get("properties", ()))
        _expect(not unknown, f"{tool.name} requires {sorted(unknown)}, which its schema does not have")
    return bool(tools)


async def builds_its_index(subject: Subject) -> bool:
    if not isinstance(subject.backend, Indexer):
        return False
    _expect(await subject.backend.build_index(subject.repo, current_call().progress), "build_index must say a line")
    return True


async def spans_are_the_files_lines(subject: Subject) -> bool:
    for mode in sorted(subject.backend.modes):
        for hit in (hit for page in await subject.pages(mode) for hit in page.hits):
            _expect(hit.repo == subject.repo.name, f"a hit is in '{hit.repo}', not in '{subject.repo.name}'")
            _expect(hit.path in SAMPLE, f"'{hit.path}' is no path from the repository's top")
            lines = split_lines(SAMPLE[hit.path])
            for span in hit.spans:
                place = f"{hit.path}:{span.start}-{span.end}"
                _expect(1 <= span.start <= span.end <= len(lines), f"{place} is not there; lines count from 1")
                wanted = lines[span.start - 1]
                _expect(span.text == wanted, f"{place} starts with {wanted!r}, not {span.text!r}")
    return bool(subject.backend.modes)


async def pages_replay(subject: Subject) -> bool:
    """Another process rebuilds a cursor's earlier pages by asking again."""
    for mode in sorted(subject.backend.modes):
        ordered = mode is Mode.SEMANTIC
        first, again = [
            [([*page.hits] if ordered else sorted(map(repr, page.hits)), page.counted) for page in pages]
            for pages in (await subject.pages(mode), await subject.pages(mode))
        ]
        _expect(first == again, f"the same {mode} request gave other pages the second time")
    return bool(subject.backend.modes)


async def finds_every_line_once(subject: Subject) -> bool:
    if not subject.backend.modes & {Mode.LITERAL, Mode.REGEX}:
        return False
    for text in ("needle", "apply_discount", "pply_disc", "ééé", "no_such_text"):
        await subject.expect_lines(lines_matching(text), query=text, mode="literal", case="sensitive")
    any_case = lines_matching("apply_discount", ignore_case=True)
    await subject.expect_lines(any_case, query="APPLY_discount", mode="literal", case="ignore")
    in_src = [(path, line) for path, line in any_case if path.startswith("src/") and path.endswith(".py")]
    await subject.expect_lines(in_src, query="apply_discount", mode="literal", path="src", language="python")
    return True


async def takes_a_query_as_text(subject: Subject) -> bool:
    """An engine that cannot search for such a text may say so. It may not answer with the wrong lines."""
    if not subject.backend.modes & {Mode.LITERAL, Mode.REGEX}:
        return False
    for text in ("--dry-run", "foo(", "a OR", "src/net", '"', "404", "100 - coupon) //", "%", "a.b"):
        wanted = lines_matching(re.escape(text))
        await subject.expect_lines(wanted, may_refuse=True, query=text, mode="literal", case="sensitive")
    return True


async def matches_a_regex(subject: Subject) -> bool:
    if Mode.REGEX not in subject.backend.modes:
        return False
    for pattern in (r"def \w+\(self", r"^needle 1\d$", "ends in 41$", "fetch|answer"):
        await subject.expect_lines(lines_matching(pattern), query=pattern, mode="regex", case="sensitive")
    return True


async def finds_a_definition(subject: Subject) -> bool:
    if Mode.SYMBOL not in subject.backend.modes:
        return False
    hits = [hit for page in await subject.pages(Mode.SYMBOL) for hit in page.hits]
    found = {(hit.path, span.start) for hit in hits for span in hit.spans if span.role is Role.DEFINITION}
    # A backend that matches text leaves definitions to the symbol engine.
    by_text = not subject.backend.remote and subject.backend.modes & {Mode.LITERAL, Mode.REGEX} and not found
    _expect(by_text or found == {("src/cart.py", 3)}, f"apply_discount is defined at src/cart.py:3, not at {found}")
    return not by_text


async def answers_a_question(subject: Subject) -> bool:
    modes = sorted(subject.backend.modes & {Mode.KEYWORDS, Mode.SEMANTIC})
    for mode in modes:
        paths = [hit.path for page in await subject.pages(mode) for hit in page.hits]
        _expect("src/cart.py" in paths, f"the {mode} query '{_QUERIES[mode].text}' must find src/cart.py")
    return bool(modes)


async def works_after_a_cancelled_search(subject: Subject) -> bool:
    for mode in sorted(subject.backend.modes)[:1]:
        for seconds in (0, 0.002, 0.01):
            with anyio.move_on_after(seconds):
                await subject.pages(mode)
        _expect(any(page.hits or page.counted for page in await subject.pages(mode)), "it finds nothing afterwards")
    return bool(subject.backend.modes)


async def lists_its_projects(subject: Subject) -> bool:
    if not (subject.backend.remote and isinstance(subject.backend, Catalog)):
        return False
    names = [project.name for project in await subject.backend.projects()]
    _expect(subject.project in names, f"its projects are {names}, without '{subject.project}'")
    return True


async def reads_files(subject: Subject) -> bool:
    if not (subject.backend.remote and isinstance(subject.backend, Reader)):
        return False
    for path in ("src/cart.py", "src/with space.js"):
        data = await subject.backend.read(subject.repo, path)
        _expect(split_lines(data.decode()) == split_lines(SAMPLE[path]), f"{path} is read as {data[:80]!r}")
    await _expect_not_found(subject.backend.read(subject.repo, "src/none.py"), "reading a missing file")
    return True


async def lists_files(subject: Subject) -> bool:
    if not (subject.backend.remote and isinstance(subject.backend, Lister)):
        return False
    entries = sorted((await subject.backend.entries(subject.repo, "src")).paths)
    _expect(entries == ["src/cart.py", "src/net/", "src/with space.js"], f"the entries of src are given as {entries}")
    files = (await subject.backend.files(subject.repo, PathFilter.parse("*.py"))).paths
    _expect({"src/cart.py", "src/net/client.py"} <= set(files), f"the files for *.py are given as {files[:5]}")
    await _expect_not_found(subject.backend.entries(subject.repo, "none"), "listing a missing folder")
    return True


async def prunes_only_when_told(subject: Subject) -> bool:
    if not isinstance(subject.backend, Pruner):
        return False
    first, again = [[item.what for item in await subject.backend.prune(execute=False)] for _ in range(2)]
    _expect(first == again, "prune deleted something without `execute`")
    return True


async def closes_without_opening(subject: Subject) -> bool:
    try:
        await subject.kind.create(subject.context).close()
    except Exception as error:
        raise AssertionError(f"close raised {error!r} on a backend that was never opened") from None
    return True


async def leaves_the_root_alone(subject: Subject) -> bool:
    root = subject.context.services.roots[0].root
    found = {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}
    changed = sorted(path for path in {*found, *SAMPLE} if found.get(path) != SAMPLE.get(path, "\0").encode())
    _expect(not changed, f"it changed {changed[:5]} in the searched folder")
    return True


async def failure_is_no_empty_answer(subject: Subject) -> bool:
    """Run on a backend whose engine is down."""
    reply = await subject.gateway.call("search", query="needle", format="json")
    _expect(reply.is_error or not reply.json()["complete"], "with its engine down it answers as if complete: raise")
    return True


CHECKS: tuple[Callable[[Subject], Awaitable[bool]], ...] = (
    is_documented,
    reports_health,
    describes_its_tools,
    builds_its_index,
    spans_are_the_files_lines,
    pages_replay,
    finds_every_line_once,
    takes_a_query_as_text,
    matches_a_regex,
    finds_a_definition,
    answers_a_question,
    works_after_a_cancelled_search,
    lists_its_projects,
    reads_files,
    lists_files,
    prunes_only_when_told,
    closes_without_opening,
    leaves_the_root_alone,
)
