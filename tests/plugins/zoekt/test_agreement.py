"""On the same files, Zoekt's results equal ripgrep's."""

import os
import random

import pytest

from grepmux.api import PathFilter, Repo, is_binary, split_lines
from grepmux_zoekt.backend import ZoektBackend
from grepmux_zoekt.settings import ZoektSettings
from tests.plugins.zoekt.corpus import MIXED, PROJECTS
from tests.plugins.zoekt.searching import every_line, every_page, ripgrep_lines
from tests.support.results import rg_lines
from tests.support.trees import write_tree

FUZZ_ROUNDS = int(os.environ.get("GREPMUX_TEST_FUZZ_ROUNDS", "150"))
REGEXES = [
    *r"""^foo foo$ ^$ ^\s*$ \s+$ (?i)foo (?i:FO)o [Ff] [Ff][Oo][Oo] \bé \w+ße\b \bfoo\b \Boo ^\w+$ \d \p{Han}+
    \p{Cyrillic}{6} [[:upper:]]{3} [^a-z\s]{4} foo\s+bar foo[^x]*retries \x{1F642} \u00e9 .{40,} (\w{2,40}\s){3}
    (?P<name>f)\(x\) "|' \\n (?s)foo.*404 (?m)^404 (?U)a.+b x* foo| []] [\^$] \S\s\S \W\W\W (a{1,600}){1,2}""".split(),
    "(?x) parse Config",
]
ATOMS = [
    *r"""foo Foo bar é ß 4 e o _ . . \w \W \s \S \d \D \. \( \\ " ' - : [a-f] [^a-z] [é日] [\w.] [^\s] \pL \p{Lu}
    [[:digit:]] \t \x20 \x{e9} or""".split(),
    " ",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_tree(tmp_path_factory.mktemp("mixed"), PROJECTS[MIXED])


def seeded_literals(texts, count):
    chance = random.Random(200)
    lines = [
        line for text in texts for line in split_lines(text.removeprefix("\ufeff")) if line.strip() and "\r" not in line
    ]
    for number in range(count):
        line = chance.choice(lines)
        start = chance.randrange(len(line))
        yield line[start : start + chance.randint(1, 24)], "ignore" if number % 3 == 0 else "sensitive"


def random_regex(chance, depth=0):
    def piece():
        if chance.random() < 0.15:
            return chance.choice([r"\b", r"\B"]) + chance.choice(ATOMS)
        grouped = depth < 2 and chance.random() < 0.2
        opening = chance.choice(["(", "(?:", "(?i:"])
        atom = f"{opening}{random_regex(chance, depth + 1)})" if grouped else chance.choice(ATOMS)
        return atom + chance.choice(["", "", "", "?", "{2}", *([] if grouped else ["*", "+", "+?", "{1,3}", "{2,}"])])

    def branch():
        body = "".join(piece() for _ in range(chance.randint(1, 3)))
        return "^" * (not depth and chance.random() < 0.15) + body + "$" * (not depth and chance.random() < 0.15)

    return "|".join(branch() for _ in range(chance.choice([1, 1, 1, 2])))


async def compare(gateway, folder, repo, cases):
    """How many of the cases had hits."""
    with_hits = 0
    for query, mode, case in cases:
        expected = ripgrep_lines(folder, repo, query, mode, case)
        assert expected is not None, query
        assert await every_line(gateway, query=query, mode=mode, case=case, repo=repo) == expected, (query, case)
        with_hits += bool(expected)
    return with_hits


async def test_200_seeded_literals(connect, tmp_path, url, folder):
    cases = [(text, "literal", case) for text, case in seeded_literals(PROJECTS[MIXED].values(), 200)]
    async with connect(tmp_path, backends={"zoekt": {"url": url}}) as gateway:
        assert await compare(gateway, folder, MIXED, cases) == 200


async def test_regexes_on_which_the_dialects_differ(connect, tmp_path, url, folder):
    cases = [(pattern, "regex", case) for pattern in REGEXES for case in ("sensitive", "ignore")]
    async with connect(tmp_path, backends={"zoekt": {"url": url}}) as gateway:
        assert await compare(gateway, folder, MIXED, cases) > len(cases) * 0.8


async def test_seeded_random_regexes(connect, tmp_path, url, folder):
    chance = random.Random(8)
    cases = [(random_regex(chance), "regex", chance.choice(["sensitive", "ignore"])) for _ in range(FUZZ_ROUNDS)]
    async with connect(tmp_path, backends={"zoekt": {"url": url}}) as gateway:
        assert await compare(gateway, folder, MIXED, cases) > len(cases) / 3


async def test_no_text_escapes_its_quotes_or_is_refused(connect, tmp_path, url):
    """Whatever passes as a regex here must reach Zoekt as a query that it accepts."""
    chance = random.Random(9)
    scraps = [
        *"\\\"'()[]{}|*+?^$.-:,=!<>#& \t\x7fé",
        *r"(? (?< (?P< \p \x \1 \b \k {2} {1,2000} [: :] or repo: a 0 i x".split(),
    ]
    async with connect(tmp_path, backends={"zoekt": {"url": url}}) as gateway:
        for number in range(2 * FUZZ_ROUNDS):
            query = "".join(chance.choices(scraps, k=chance.randint(1, 8)))
            mode = "literal" if number % 4 == 0 else "regex"
            reply = await gateway.call("search", query=query, mode=mode, repo=MIXED, path="d0/f0.txt", format="json")
            if reply.is_error:
                assert "Zoekt" not in reply.text and "regex" in reply.text and mode == "regex", (query, reply.text)
            else:
                assert {(hit["repo"], hit["path"]) for hit in reply.json()["hits"]} <= {(MIXED, "d0/f0.txt")}, query


async def test_200_seeded_literals_on_whatever_a_real_server_holds(connect, tmp_path):
    address = os.environ.get("GREPMUX_TEST_ZOEKT_URL") or pytest.skip("set GREPMUX_TEST_ZOEKT_URL to test a real Zoekt")
    backend = ZoektBackend(ZoektSettings(url=address))
    repo = Repo(os.environ.get("GREPMUX_TEST_ZOEKT_REPO") or (await backend.projects())[0].name)
    paths = (await backend.files(repo, PathFilter.parse("*.py,*.go,*.java,*.ts,*.c,*.md,*.txt"))).paths
    chosen = [path for path in paths if path.isascii() and PathFilter.entries(path) == [path]][:30]
    async with connect(write_tree(tmp_path / "root", {}), backends={"zoekt": {"url": address}}) as gateway:
        # A file that Zoekt knows by name alone has no lines.
        pages = await every_page(
            gateway, query="^", mode="regex", repo=repo.name, path=",".join(chosen), output="files"
        )
        files = {hit["path"]: await backend.read(repo, hit["path"]) for page in pages for hit in page["hits"]}
        await backend.close()
        files = {
            path: data
            for path, data in files.items()
            if not is_binary(data) and data.decode(errors="ignore").encode() == data
        }
        copy = write_tree(tmp_path / "copy", files)
        for text, case in seeded_literals((data.decode() for data in files.values()), 200):
            found = await every_line(
                gateway, query=text, mode="literal", case=case, repo=repo.name, path=",".join(files)
            )
            assert [line for line in found if line[1] in files] == ripgrep_lines(copy, repo.name, text, "literal", case)


@pytest.mark.parametrize(
    ("query", "flag"),
    [
        *((pattern, "-U") for pattern in (r"foo\n\w+", r"\n\n", r"[a-z]\s*\n\s*\S", r"^foo$\n.*\n", r"o\n(?!x)\W")),
        *((pattern, "-w") for pattern in ("foo", "é", "Foo|404", r"a\.b")),
    ],
)
async def test_whole_words_and_matches_across_lines(connect, tmp_path, url, query, flag):
    clean = {path: text.replace("\r\n", "\n") for path, text in PROJECTS[MIXED].items()}
    expected = rg_lines(write_tree(tmp_path / "copy", clean), flag, "--engine=auto", "-s", "-e", query)
    async with connect(backends={"zoekt": {"url": url}}) as gateway:
        pages = await every_page(gateway, query=query, mode="regex", case="sensitive", repo=MIXED, word=flag == "-w")
    spans = [(hit["path"], span) for page in pages for hit in page["hits"] for span in hit["spans"]]
    assert sorted((path, n) for path, span in spans for n in range(span["start"], span["end"] + 1)) == expected != []
