"""The text index spares files and never loses a line, whatever the query, the encoding or the state of its cache."""

import os
import random
import shutil
import sqlite3
from contextlib import closing

import anyio
import pytest

from grepmux.api import BadInput, Call, Mode, Query, escape_regex
from grepmux.index import service as service_module
from grepmux.index.freshness import watcher
from grepmux.index.text import store, text_index
from grepmux.repos.scan import counting, plan, walk
from grepmux.repos.scan.scanner import TextScanner
from tests.index.rig import repo_at
from tests.support.programs import require
from tests.support.trees import git, git_repo, write_tree

WORDS = [
    *("retry", "Socket", "kelvin", "\u212aelvin", "mass", "ma\u017f\u017f", "stra\u00dfe", "STRA\u1e9eE", "load_user"),
    *("\u0130stanbul", "istanbul", "\u0131slak", "ΟΔΟΣ", "οδος", "οδοσ", "Привет", "привет", "café", "cafe\u0301"),
    *(
        "用户登录",
        "失败重试",
        "a.b(c)",
        "x[i]*2",
        "tab\there",
        "\ufb01le",
        "file",
        "\u01c5ak",
        "\u00b5sec",
        "\u03bcsec",
    ),
]
ENCODINGS = [*["utf-8"] * 5, "utf-8-sig", "utf-16", "utf-32", "gb18030", "cp1252", "cp1251"]


def prose(seed, lines=40):
    chance = random.Random(seed)
    return "".join(f"value_{chance.getrandbits(40):x} = compute({number})\n" for number in range(lines))


def sources(count, start=0):
    return {f"d{n % 9}/f{n}.txt": f"{prose(n)}only_in_{n}_here\n" for n in range(start, start + count)}


async def indexed(service, *folders):
    """Wait until nothing is pending that is worth a build."""
    await anyio.sleep(0.03)
    await service._text.load(map(repo_at, folders))
    if build := service._text.start_build():
        await build.result()


async def candidates(service, folder, text):
    return sorted((await service.narrow([repo_at(folder)], Query(text)))[folder].coverage.left)


async def found(service, folder, query):
    return dict((await service._scanner.count(repo_at(folder), query)).lines)


def text_store(cache):
    (path,) = cache.glob("index/text-*.sqlite")
    return path


def run_sql(cache, script):
    with closing(sqlite3.connect(text_store(cache))) as connection:
        connection.executescript(script)


def segments_in(cache):
    """How many texts each segment holds."""
    with closing(sqlite3.connect(text_store(cache))) as connection:
        return dict(connection.execute("SELECT id, length(digests) / ? FROM segments", [store.DIGEST_BYTES]))


@pytest.fixture(params=["watched", "swept"])
def either_way(request, monkeypatch):
    if request.param == "swept":
        monkeypatch.setattr(watcher, "_is_local", lambda root: False)
    monkeypatch.setattr(text_index, "sweep_pays", lambda *extent, loaded=True: True)


def random_file(chance):
    lines = [" ".join(chance.choices(WORDS, k=chance.randint(1, 2))) for _ in range(chance.randint(1, 2))]
    text = prose(chance.random(), 15) + chance.choice(["\n", "\r\n"]).join(lines) + chance.choice(["", "\n"])
    data = text.encode(chance.choice(ENCODINGS), "ignore")
    return data + chance.choice([b""] * 8 + [b"\0", b"\xff", b"\0\1\2\3" * 40])


def random_regex(chance, depth=0):
    word = chance.choice(WORDS)
    start = chance.randrange(len(word) // 2)
    piece = escape_regex(chance.choice([word, word, word[start:], word[: len(word) - start], word.upper()]))
    if depth > 1 or chance.random() < 0.25:
        return piece
    one, other = random_regex(chance, depth + 1), random_regex(chance, depth + 1)
    shapes = [
        *("{0}|{1}", "(?:{0})?{1}", "{0}(?:{1})*", "(?:{0}).*(?:{1})", r"(?:{0})\s+(?:{1})", "(?i:{0})", "({0})+"),
        *("^(?:{0})", "(?:{0})$", r"\b(?:{0})", "{2}?", "(?:{0}|)", r"(?:{0})(?!{2})", "(?x) (?:{0}) # {2}x\n"),
        *("(?:{0}){{0,2}} ", r"(?:{0})\r?\n(?:{1})", "[kK]elvin|{0}", r"\x6d\x61ss|{0}"),
    ]
    return chance.choice(shapes).format(one, other, piece)


@pytest.mark.parametrize("seed", range(int(os.environ.get("GREPMUX_PROPERTY_SEEDS", "1"))))
async def test_the_index_never_loses_a_line(tmp_path, open_service, seed):
    require("rg")
    chance = random.Random(seed)
    root = write_tree(tmp_path / "r", {f"f{n}.{chance.choice(['py', 'dat'])}": random_file(chance) for n in range(120)})
    repo, with_hits, narrowed = repo_at(root), 0, 0
    async with open_service() as service:
        await indexed(service, root)
        plain = TextScanner(service._children, service._jobs)
        for _ in range(120):
            mode = chance.choice([Mode.LITERAL, Mode.REGEX, Mode.REGEX])
            text = random_regex(chance) if mode is Mode.REGEX else chance.choice([str, str.upper])(chance.choice(WORDS))
            query = Query(text, mode, chance.random() < 0.5, word=chance.random() < 0.2, multiline=r"\n" in text)
            try:
                expected = (await plain.count(repo, query)).lines
            except BadInput:
                continue
            assert await found(service, root, query) == expected, query
            coverage = (await service.narrow([repo], query))[root].coverage
            with_hits += bool(expected)
            narrowed += coverage is not None and len(coverage.left) < 60
    assert with_hits > 60 and narrowed > 50


async def test_every_change_is_seen_at_once(tmp_path, open_service, either_way):
    root = git_repo(tmp_path / "r", {**sources(120), ".gitignore": "build/\n", "logo.png": b"\0\1\2" * 99})
    needle = Query("needle_text")
    async with open_service() as service:
        await indexed(service, root)
        assert "d7/f7.txt" in (few := await candidates(service, root, "only_in_7_here")) and len(few) < 30
        write_tree(root, {"unread.png": b"\0\1\2" * 99})
        counts = await service._scanner.count(repo_at(root), needle)
        assert (counts.lines, counts.searched, counts.skipped["binary"]) == ({}, 121, 2)
        write_tree(root, dict.fromkeys(["d1/f1.txt", "new/a.txt", "build/b.txt", "logo.png"], "needle_text\n"))
        assert sorted(await found(service, root, needle)) == ["d1/f1.txt", "logo.png", "new/a.txt"]
        git(root, "add", "-f", "build/b.txt")
        (root / "d1").rename(root / "moved")
        (root / "logo.png").unlink()
        assert sorted(await found(service, root, needle)) == ["build/b.txt", "moved/f1.txt", "new/a.txt"]
        write_tree(root, {".gitignore": "build/\nnew/\n"})
        (root / "moved").rename(root / "build/moved")
        assert sorted(await found(service, root, needle)) == ["build/b.txt"]
        os.link(root / "d2/f2.txt", tmp_path / "elsewhere")
        (tmp_path / "elsewhere").write_text("needle_text\n")
        (root / "build/b.txt").unlink()
        (root / "build/b.txt").symlink_to(tmp_path / "elsewhere")
        assert sorted(await found(service, root, needle)) == ["d2/f2.txt"]


async def test_other_gateways_and_worktrees_reuse_the_index(tmp_path, cache, open_service):
    root = git_repo(tmp_path / "r", sources(150))
    git(root, "worktree", "add", "-q", other := tmp_path / "other")
    async with open_service() as service:
        await indexed(service, root)
    made = segments_in(cache)
    write_tree(root, {"d3/f3.txt": "edited while no gateway ran\n"})
    async with open_service() as service:
        await service._text.load([repo_at(root)])
        assert service.describe_text(repo_at(root)).startswith("text index: 149 files, and 1 that are scanned")
        assert await found(service, root, Query("no gateway")) == {"d3/f3.txt": 1}
        await indexed(service, other)
        assert len(await candidates(service, other, "only_in_3_here")) < 30
    assert [texts for own, texts in segments_in(cache).items() if own not in made] == [1]


async def test_many_small_roots_share_segments_and_one_inotify_instance(tmp_path, cache, open_service):
    roots = [write_tree(tmp_path / f"r{n}", sources(2, 2 * n)) for n in range(150)]

    def instances():
        return sum("inotify" in os.path.realpath(f"/proc/self/fd/{name}") for name in os.listdir("/proc/self/fd"))

    before = instances()
    async with open_service() as service:
        await indexed(service, *roots)
        write_tree(roots[9], {"new.txt": "only_in_20_here\n"})
        counts = await service._scanner.count_all(list(map(repo_at, roots)), Query("only_in_20_here"))
        assert [(n, *own.lines) for n, own in enumerate(counts) if own.lines] == [(9, "new.txt"), (10, "d2/f20.txt")]
        assert (instances() - before, len(segments_in(cache)), service.problems()) == (1, 1, [])


async def test_many_edits_leave_few_segments(tmp_path, cache, open_service, monkeypatch):
    monkeypatch.setattr(text_index, "WORTH_A_BUILD", 5)
    monkeypatch.setattr(text_index, "_SPARE_SEGMENTS", 2)
    monkeypatch.setattr(store, "_GRACE_SECONDS", 0)
    root = write_tree(tmp_path / "r", {})
    async with open_service() as service:
        for turn in range(4):
            write_tree(root, sources(10, 10 * turn))
            await indexed(service, root)
        assert len(segments_in(cache)) == 1
        assert await found(service, root, Query("only_in_13_here")) == {"d4/f13.txt": 1}


async def test_a_command_uses_a_stored_index_only_where_that_pays(tmp_path, open_service, monkeypatch):
    root = write_tree(tmp_path / "r", sources(110))
    async with open_service() as service:
        await indexed(service, root)
    write_tree(root, {"d1/f1.txt": "only_in_2_here\n"})
    monkeypatch.setattr(service_module, "_WORTH_OPENING_BYTES", 0)
    with Call("cli").active():
        async with open_service() as service:
            assert await service.narrow([repo_at(root)], Query("only_in_2_here")) == {}
            monkeypatch.setattr(text_index, "sweep_pays", lambda *extent, loaded: True)
            assert len(await candidates(service, root, "only_in_2_here")) < 30
            assert sorted(await found(service, root, Query("only_in_2_here"))) == ["d1/f1.txt", "d2/f2.txt"]


DAMAGE = {
    "garbage": lambda cache: text_store(cache).write_bytes(b"not a database" * 500),
    "cut short": lambda cache: os.truncate(text_store(cache), 20_000),
    "foreign": lambda cache: run_sql(cache, "DROP TABLE blocks; DROP TABLE trees; CREATE TABLE trees (leaf)"),
    "bits lost": lambda cache: run_sql(cache, "UPDATE blocks SET data = zeroblob(length(data))"),
    "other sizes": lambda cache: run_sql(cache, "UPDATE segments SET bits = bits - 1"),
    "bad manifest": lambda cache: run_sql(cache, "UPDATE trees SET manifest = substr(manifest, 1, 900), files = 'x'"),
    "deleted": shutil.rmtree,
}


@pytest.mark.parametrize("damage", DAMAGE)
async def test_a_damaged_index_is_rebuilt_and_searches_are_right_meanwhile(tmp_path, cache, open_service, damage):
    root = write_tree(tmp_path / "r", sources(110))

    async def check(service):
        for _ in range(2):
            assert await found(service, root, Query("only_in_8_here")) == {"d8/f8.txt": 1}
            await indexed(service, root)
        assert len(await candidates(service, root, "only_in_8_here")) < 30
        assert service.problems() == []

    async with open_service() as service:
        await indexed(service, root)
        run_sql(cache, "PRAGMA wal_checkpoint(TRUNCATE)")
        DAMAGE[damage](cache)
        await check(service)
    if damage == "deleted" or text_store(cache).read_bytes().startswith(b"SQLite"):
        DAMAGE[damage](cache)
    async with open_service() as service:
        await check(service)


async def test_prune_drops_the_text_index_of_a_folder_that_is_gone(tmp_path, open_service):
    kept, gone = write_tree(tmp_path / "kept", sources(100)), write_tree(tmp_path / "gone", sources(100, 100))
    async with open_service() as service:
        await indexed(service, kept)
        await indexed(service, gone)
        shutil.rmtree(gone)
        (item,) = await service.prune(execute=True)
        assert (item.what, item.reason, item.size > 0) == (f"text index of {gone}", "the folder is gone", True)
        assert await service.prune(execute=False) == []
        assert len(await candidates(service, kept, "only_in_8_here")) < 30


@pytest.mark.parametrize("way", ["named", "walked"])
async def test_a_common_word_is_counted_as_the_scan_counts_it(tmp_path, open_service, monkeypatch, way):
    monkeypatch.setattr(counting, "_FILES_OF_A_COMMON_TEXT", 50)
    monkeypatch.setattr(plan, "_MANY_FILES", 50 if way == "walked" else 500)
    monkeypatch.setattr(walk, "PATH_CHARACTERS", 4000)
    odd = {"7\n8\n": "compute\n", "wide.txt": "compute\n".encode("utf-32"), "data.bin": b"\0\1\2\3compute\0" * 99}
    root = write_tree(tmp_path / "r", sources(110) | odd)
    async with open_service() as service:
        await indexed(service, root)
        write_tree(root, {"d1/f1.txt": b"\0\1\2\3compute\0" * 99})
        expected = dict.fromkeys(sources(110).keys() - {"d1/f1.txt"}, 40) | {"7\n8\n": 1, "wide.txt": 1}
        assert await found(service, root, Query("compute")) == expected


async def test_a_file_in_the_index_s_place_is_left_alone(tmp_path, cache, open_service):
    root, place = write_tree(tmp_path / "r", sources(110)), store.store_path(cache)
    write_tree(place.parent, {place.name: "my notes", "text-mine.sqlite": "more notes"})
    for file in place.parent.iterdir():
        os.utime(file, (0, 0))
    async with open_service() as service:
        await indexed(service, root)
        assert await found(service, root, Query("only_in_8_here")) == {"d8/f8.txt": 1}
        assert await service.prune(execute=True) == []
        assert "Move it" in " ".join(service.problems())
    assert (place.read_text(), place.with_name("text-mine.sqlite").read_text()) == ("my notes", "more notes")
