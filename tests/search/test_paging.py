"""Paging an exact search to its end gives every matching line exactly once."""

import random
import shutil
import sysconfig
from pathlib import Path

import pytest

from grepmux.api import Unavailable
from tests.support.remote import Remote, with_remotes
from tests.support.results import cursor_in, lines_in_text, lines_of, rg_lines, states_of, text_pages
from tests.support.trees import git_repo, write_tree


@pytest.fixture(scope="module")
def real_code(tmp_path_factory):
    root = tmp_path_factory.mktemp("real") / "lib"
    for package in ("asyncio", "email", "json"):
        source = Path(sysconfig.get_path("stdlib")) / package
        shutil.copytree(source, root / package, ignore=shutil.ignore_patterns("__pycache__"))
    return git_repo(root, {".github/ci.yml": "run: self\n", ".gitignore": "/json/tool.py\n"})


@pytest.mark.parametrize(
    ("arguments", "flags"),
    [
        ({"query": "self", "mode": "literal"}, ["-i", "self"]),
        ({"query": "Future", "limit": 3}, ["Future"]),
        ({"query": r"def \w+_\w+\(", "mode": "regex", "max_tokens": 3000}, [r"def \w+_\w+\("]),
        ({"query": "e", "case": "sensitive", "path": "json"}, ["--glob=!/{asyncio,email,.github,.gitignore}", "e"]),
    ],
)
async def test_real_code_gives_ripgreps_lines(connect, real_code, arguments, flags):
    async with connect(real_code) as gateway:
        pages = await gateway.pages("search", **arguments)
    expected = rg_lines(real_code, *flags)
    assert lines_of(pages) == expected
    assert all(page["complete"] and page["total"]["lines"] == len(expected) for page in pages)


async def test_text_pages_hold_every_line_within_the_budget(connect, real_code):
    async with connect(real_code) as gateway:
        pages = await text_pages(gateway, "search", query="raise", mode="literal")
    assert len(pages) > 3
    assert lines_in_text(pages) == rg_lines(real_code, "-i", "raise")
    assert max(len(page.encode()) for page in pages) < 8000


def _random_files(rng, count):
    lines = ["needle = 1", "def needle_of(x):", "    pass", "hay", "# a needle", ""]
    folders = ["", "src/", "tests/", "docs/"]
    sizes = [0, 1, 2, 5, 30, 400]
    return {
        f"{rng.choice(folders)}f{number}.py": "".join(rng.choice(lines) + "\n" for _ in range(rng.choice(sizes)))
        for number in range(count)
    }


def _needles(files):
    return sorted(
        (path, n) for path, text in files.items() for n, line in enumerate(text.split("\n"), 1) if "needle" in line
    )


@pytest.mark.parametrize("seed", range(12))
async def test_any_arrival_order_and_any_failure(connect, tmp_path, seed):
    rng = random.Random(seed)
    local, far, doomed = (_random_files(rng, rng.choice([3, 12, 45])) for _ in range(3))
    root = write_tree(tmp_path / "shop", local)
    stale = {path: "needle, since deleted\n" + text for path, text in local.items() if rng.random() < 0.6}
    only_remote = {"gone/old.py": "needle\n"}
    arguments = {"query": "needle", "limit": rng.choice([2, 7, 50]), "max_tokens": rng.choice([4000, 20_000])}
    sizes, fail_from_page = [rng.choice([1, 4, 100]) for _ in range(3)], rng.choice([0, 1])

    async def run():
        delays = [rng.random() / 200 for _ in range(3)]
        remotes = with_remotes(
            mirror=(Remote({"main": stale | only_remote}, sizes[0], delays[0]), {"repos": {"main": "shop"}}),
            other=Remote({"far": far}, sizes[1], delays[1]),
            flaky=Remote({"doomed": doomed}, sizes[2], delays[2], Unavailable("down"), fail_from_page),
        )
        async with connect(root, **remotes) as gateway:
            return await gateway.pages("search", **arguments)

    pages = await run()
    assert lines_of(pages, "shop") == sorted([*rg_lines(root, "needle"), ("gone/old.py", 1)])
    assert lines_of(pages, "far") == _needles(far)
    reached = lines_of(pages, "doomed")
    assert len(set(reached)) == len(reached)
    assert pages[-1]["complete"] == (states_of(pages[-1])["flaky"] == "ok")
    assert reached == _needles(doomed) or not pages[-1]["complete"]
    assert await run() == pages


async def test_one_huge_hit(connect, tmp_path):
    root = write_tree(tmp_path / "r", {"big.txt": "".join(f"needle {n}\n" for n in range(3000))})
    async with connect(root) as gateway:
        pages = await text_pages(gateway, "search", query="needle", max_tokens=500)
    assert " of 3000 lines" in pages[0]
    assert max(map(len, pages)) <= 2000
    assert lines_in_text(pages) == [("big.txt", n) for n in range(1, 3001)]


async def test_a_term_so_common_that_it_is_only_counted(connect, tmp_path):
    files = {f"f{n}.txt": "needle and a little more text\n" * 60_000 for n in range(16)}
    root = write_tree(
        tmp_path / "r", files | {"image.bin": b"needle\0", "late.log": "needle\n" + "x\n" * 90_000 + "\0"}
    )
    async with connect(root) as gateway:
        page = (await gateway.call("search", query="needle", format="json")).json()
    assert page["total"] == {"files": 17, "lines": 960_001, "exact": True}
    assert len(lines_of([page])) == 1000


@pytest.fixture
def many(tmp_path):
    return write_tree(tmp_path / "r", {f"f{n:02}.py": f"needle = {n}\nneedle += 1\n" for n in range(40)})


async def test_a_cursor_works_in_another_process_whatever_the_pages_sizes(connect, many):
    async with connect(many) as first:
        one = (await first.call("search", query="needle", limit=3, format="json")).json()
        two = await first.call("search", query="needle", limit=5, cursor=one["cursor"])
        three = await first.call("search", query="needle", limit=4, cursor=cursor_in(two.text))
    async with connect(many, stdio=True) as second:
        assert await second.call("search", query="needle", limit=4, cursor=cursor_in(two.text)) == three
    assert "f08.py" in three.text


async def test_served_pages_are_frozen_but_a_new_call_searches_afresh(connect, many):
    async with connect(many) as gateway:
        cursor = cursor_in((await gateway.call("search", query="needle", limit=3)).text)
        second = await gateway.call("search", query="needle", limit=3, cursor=cursor)
        (many / "f04.py").write_text("\n\nneedle = 'new'\n")
        assert await gateway.call("search", query="needle", limit=3, cursor=cursor) == second
        assert "3: needle = 'new'" in (await gateway.call("search", query="needle", limit=40)).text


async def test_a_later_page_never_shows_stale_text(connect, many):
    async with connect(many) as gateway:
        cursor = cursor_in((await gateway.call("search", query="needle", limit=3)).text)
        (many / "f03.py").write_text("\n\nneedle = 'new'\n")
        (many / "f04.py").unlink()
        page = await gateway.call("search", query="needle", limit=3, cursor=cursor)
    assert lines_in_text([page.text]) == [("f03.py", 3), ("f05.py", 1), ("f05.py", 2), ("f06.py", 1), ("f06.py", 2)]


async def test_a_replay_that_differs_says_so(connect, many):
    async with connect(many) as gateway:
        cursor = cursor_in((await gateway.call("search", query="needle", limit=3)).text)
    (many / "f01.py").unlink()
    async with connect(many) as gateway:
        reply = await gateway.call("search", query="needle", limit=3, cursor=cursor)
    assert reply.is_error
    assert "results changed" in reply.text


@pytest.mark.parametrize(
    ("change", "message"), [({"query": "other"}, "another search"), ({"cursor": "k3f9"}, "not a cursor")]
)
async def test_a_wrong_cursor_names_its_cause(connect, many, change, message):
    async with connect(many) as gateway:
        cursor = cursor_in((await gateway.call("search", query="needle", limit=3)).text)
        reply = await gateway.call("search", **{"query": "needle", "cursor": cursor, **change})
    assert reply.is_error
    assert message in reply.text
