"""The backend at its own interface: words, matches across lines, and the files that better backends leave it."""

import random
from contextlib import asynccontextmanager
from types import SimpleNamespace

import anyio
import pytest

from grepmux.api import Mode, Origin, Query, Repo, SearchRequest, decode
from grepmux.api.hits import Coverage
from grepmux.kit.children import ChildProcesses
from grepmux.kit.jobs import JobRunner
from grepmux.repos.scan.narrowing import Narrowed
from grepmux.repos.scan.scanner import TextScanner
from grepmux_ripgrep.backend import RipgrepBackend
from grepmux_ripgrep.settings import RipgrepSettings
from tests.support import engines
from tests.support.trees import write_tree

program = engines.program
pytestmark = pytest.mark.usefixtures("program")


@asynccontextmanager
async def serving(folder, files):
    async with anyio.create_task_group() as tasks:
        scanner = TextScanner(ChildProcesses("test"), JobRunner(tasks))
        context = SimpleNamespace(settings=RipgrepSettings(), services=SimpleNamespace(scanner=lambda _: scanner))
        yield RipgrepBackend(context), scanner, Repo("r", write_tree(folder / "r", files), Origin.ROOT)


async def spans_by_file(backend, request):
    """Every span, after checking that the counts are their lines."""
    page = await backend.search(request, None)
    counted = page.counted.get("r", {})
    spans = await backend.lines(request, request.repos[0], list(counted), 1000)
    assert {path: sum(span.end - span.start + 1 for span in own) for path, own in spans.items()} == counted
    return {**spans, **{hit.path: list(hit.spans) for hit in page.hits}}


@pytest.mark.parametrize(
    "query",
    [
        Query("ab", word=True),
        Query("b é", word=True, case_sensitive=False),
        Query("a|ab", Mode.REGEX, word=True),
        Query("ab", Mode.SYMBOL),
        Query(r"b\na", Mode.REGEX, multiline=True),
        Query(r"b\n", Mode.REGEX, multiline=True),
        Query(r"^a.*\n\s+b", Mode.REGEX, multiline=True),
        Query(r"(?s)é.*?é", Mode.REGEX, multiline=True),
        Query(r"b$\n^a", Mode.REGEX, multiline=True),
        Query(r"ab\n(?=a)", Mode.REGEX, multiline=True),
        Query(r"ab\na", Mode.REGEX, multiline=True, word=True),
        Query("b\na", multiline=True),
        Query("ab", multiline=True),
    ],
    ids=lambda query: query.text,
)
async def test_the_scan_gives_the_spans_of_the_query_itself(tmp_path, query):
    rng, tree = random.Random(5), {}
    for number, (codec, end) in enumerate(
        [("utf-8", "\n"), ("utf-8", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n")] * 2
    ):
        lines = [" ".join(rng.choices(["a", "b", "ab", "", "é", "abé"], k=rng.randint(1, 3))) for _ in range(60)]
        tree[f"{number}.txt"] = (end.join(lines) + end * (number > 3)).encode(codec)
    expected = {path: spans for path, data in tree.items() if (spans := query.spans(decode(data)))}
    async with serving(tmp_path, tree) as (backend, _, repo):
        assert await spans_by_file(backend, SearchRequest(query, (repo,))) == expected != {}


async def test_the_lines_of_a_page_end_with_a_whole_match(tmp_path):
    async with serving(tmp_path, {"a.txt": "a\nb\n" * 5}) as (backend, _, repo):
        request = SearchRequest(Query(r"a\nb", Mode.REGEX, multiline=True), (repo,))
        spans = (await backend.lines(request, repo, ["a.txt"], 3))["a.txt"]
    assert [(span.start, span.end) for span in spans] == [(1, 2), (3, 4)]


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        ({"shortlist": {"r": ["a", "b", "gone"]}}, "ab"),
        ({"decided": {"r": [Coverage(only={"a"})]}}, "bc"),
        ({"decided": {"r": [Coverage(left={"a", "c"}), Coverage(only={"c"})]}}, "a"),
        ({"decided": {"r": [Coverage()]}}, ""),
    ],
)
async def test_only_what_is_left_is_scanned(tmp_path, scope, expected):
    async with serving(tmp_path, dict.fromkeys("abc", "needle\n")) as (backend, _, repo):
        assert sorted(await spans_by_file(backend, SearchRequest(Query("needle"), (repo,), **scope))) == [*expected]


async def test_an_index_chooses_the_files_and_the_scan_decides(tmp_path):
    tree = {"a": "café\n", "b": "café\n".encode("cp1252"), "c": "tea\n", "ruled-out": "café\n"}
    async with serving(tmp_path, tree) as (backend, scanner, repo):
        known = Narrowed(await scanner.listing(repo), Coverage(left=["a", "b", "c"]), binary=(), irregular=["b"])

        async def narrow(repos, query):
            return {repo.root: known}

        scanner.index = SimpleNamespace(narrow=narrow)
        assert sorted(await spans_by_file(backend, SearchRequest(Query("café"), (repo,)))) == ["a", "b"]
        assert (await backend.search(SearchRequest(Query("absent"), (repo,)), None)).searched == 4


async def test_a_list_of_files_longer_than_a_command_line(tmp_path):
    names = [f"{'d' * 200}/{number}{'f' * 200}" for number in range(700)]
    async with serving(tmp_path, dict.fromkeys(names, "needle\n")) as (_, scanner, repo):
        assert (await scanner.count(repo, Query("needle"), only=names)).lines == dict.fromkeys(names, 1)


async def test_whether_a_file_is_in_the_set(tmp_path):
    async with serving(tmp_path, {".gitignore": ".env\n", ".env": "", "src/a.py": ""}) as (_, scanner, repo):
        assert [await scanner.holds(repo, path) for path in ("src/a.py", ".env", "src", "b")] == [
            True,
            False,
            False,
            False,
        ]
        write_tree(repo.root, {"src/.ignore": "a.py\n", "new/b.py": ""})
        assert [await scanner.holds(repo, path) for path in ("src/a.py", "new/b.py")] == [False, True]
