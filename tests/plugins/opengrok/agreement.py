"""What must hold for the sample projects on any OpenGrok: the double's two profiles, and a real one."""

import pytest

from tests.plugins.opengrok.paging import all_lines, all_pages, ripgrep_lines
from tests.plugins.opengrok.sample import PROJECTS
from tests.support.programs import require
from tests.support.trees import write_tree

LITERALS = [
    *("parseConfig", "Config", "fig(path, retries=3", "parseConfig(path)", "std::vector<int>", "a < b & c", "->"),
    *("--dry-run", "foo(", "a OR", "src/net", '"', "404", "0xFF", "1.5", ".2.", "AND", "()", '"quoted"'),
    *("after_feed", "ends here", "latin_fn", "wide_word", "οδος", "größe", "タワ", "odd_name", "common line 11"),
    *("🚀 lift", "open_shop(now)"),
]
REGEXES = [r"return 41$", r"^def \w+\(", r"(load|parse)_?[cC]onfig\b", r"ends here$", r"\d+\.\d+", r"line 1[01]"]
CLIENT = "shop/src/net/client.py"


class SampleChecks:
    """A subclass supplies the `url` fixture."""

    @pytest.fixture
    def open_gateway(self, connect, tmp_path, url):
        (tmp_path / "empty").mkdir()
        settings = {"url": url, "default_projects": list(PROJECTS), "headers": {"X-Forwarded-For": "127.0.0.1"}}
        return lambda: connect(tmp_path / "empty", backends={"opengrok": settings}, config={"deadline": 60})

    async def test_it_finds_the_lines_that_ripgrep_finds(self, open_gateway, tmp_path):
        require("rg")
        for project, files in PROJECTS.items():
            write_tree(tmp_path / "source" / project, files)
        cases = [(text, "literal") for text in LITERALS] + [(text, "regex") for text in REGEXES]
        async with open_gateway() as gateway:
            for query, mode in cases:
                repo = "bulk" if "line 1" in query else "shop,tools"
                expected = ripgrep_lines(tmp_path / "source", repo.split(","), query, mode, "ignore")
                assert await all_lines(gateway, query=query, mode=mode, case="ignore", repo=repo) == expected, query
                assert expected or query == "foo("

    async def test_lines_come_whole_and_in_their_own_encoding(self, open_gateway):
        expected = {
            "latin_fn": "def latin_fn(): return 'déjà'",
            "last_line": "last_line ends here",
            "return 41": "return 41",
            "b & c": 'if a < b & c: parseConfig("x")',
        }
        async with open_gateway() as gateway:
            for query, text in expected.items():
                (page,) = await all_pages(gateway, query=query, mode="literal")
                assert [span["text"] for hit in page["hits"] for span in hit["spans"]] == [text]

    @pytest.mark.parametrize(
        ("filters", "expected"),
        [
            ({"path": "src"}, ["shop/src/net/client.py", "shop/src/use.py"]),
            ({"path": "src/*.py"}, ["shop/src/use.py"]),
            ({"path": "*.{txt,sh}"}, ["shop/net/src/notes.txt", "tools/deep/er/run.sh"]),
            ({"path": "*lien*,!tools"}, [CLIENT]),
            ({"language": "python"}, [CLIENT, "shop/src/use.py"]),
            ({"repo": "tools"}, ["tools/deep/er/run.sh"]),
        ],
    )
    async def test_filters(self, open_gateway, filters, expected):
        async with open_gateway() as gateway:
            assert sorted({path for path, _ in await all_lines(gateway, query="parseConfig", **filters)}) == expected

    async def test_a_symbol_has_its_definition_and_every_whole_word_use(self, open_gateway):
        async with open_gateway() as gateway:
            (page,) = await all_pages(gateway, "symbol", name="parseConfig")
            spans = [
                (f"{h['repo']}/{h['path']}", s["start"], s["role"], s["symbol"])
                for h in page["hits"]
                for s in h["spans"]
            ]
            assert spans[0] == (CLIENT, 9, "definition", "parseConfig")
            assert sorted(spans[1:]) == [
                ("shop/net/src/notes.txt", 1, "reference", None),
                (CLIENT, 6, "reference", "Client.send"),
                ("shop/src/use.py", 1, "reference", None),
                ("tools/deep/er/run.sh", 2, "reference", None),
            ]
            assert await all_lines(gateway, "symbol", name="Client.send", show="definitions") == [(CLIENT, 5)]
            assert await all_lines(gateway, "symbol", name="Other.send", show="definitions") == []
            assert await all_lines(gateway, "symbol", name="request", show="definitions") == []
            assert await all_lines(gateway, "symbol", name="Config") == []

    async def test_a_sentence_is_searched_by_its_keywords(self, open_gateway):
        async with open_gateway() as gateway:
            (page,) = await all_pages(gateway, query="where is the config loaded with retries after a hurricane")
        assert page["complete"]
        assert page["hits"][0]["path"] == "src/net/client.py"

    async def test_read(self, open_gateway):
        async with open_gateway() as gateway:
            assert "load_config(path, retries=3)" in (await gateway.call("read", target="shop:src/net/client.py")).text
            assert "odd_name" in (await gateway.call("read", target="shop:odd/-dash: é.txt")).text
            assert "odd_name" in (await gateway.call("opengrok_get_file", file_path="shop/odd/a b#c%20;d?.txt")).text
            assert "wide_word here" in (await gateway.call("read", target="shop:odd/wide.txt")).text
            for target in ("shop:nope.py", "shop@nope:src/use.py"):
                reply = await gateway.call("read", target=target)
                assert reply.is_error
                assert "nope" in reply.text

    async def test_list(self, open_gateway):
        async with open_gateway() as gateway:
            top = await gateway.call("list", repo="tools", path=".")
            folder = await gateway.call("list", repo="shop", path="odd")
            by_glob = (await gateway.call("list", repo="shop", path="*.py", format="json")).json()
        assert "deep/" in top.text
        assert "test_client.py" in top.text
        assert "a b#c%20;d?.txt" in folder.text
        assert "-dash: é.txt" in folder.text
        assert sorted(hit["path"] for hit in by_glob["hits"]) == ["odd/latin.py", "src/net/client.py", "src/use.py"]

    async def test_history_needs_no_token(self, open_gateway):
        async with open_gateway() as gateway:
            of_file = await gateway.call("history", target="shop:src/net/client.py")
            of_folder = await gateway.call("history", target="shop:src", since="2024-02-01")
            by_message = await gateway.call("history", repo="shop", query="on <slow> disk")
        assert of_file.text.index("Retry the load") < of_file.text.index("Open the shop")
        for reply in (of_folder, by_message):
            assert "Retry the load" in reply.text
            assert "2024-03-04" in reply.text
            assert "Open the shop" not in reply.text

    async def test_native_search(self, open_gateway):
        async with open_gateway() as gateway:
            found = await gateway.call("opengrok_search", **{"def": "parseConfig", "full": ""})
            commits = await gateway.call("opengrok_search", hist="retry")
            emoji = await gateway.call("opengrok_search", full="lift_off")
            none = await gateway.call("opengrok_search", full="Config")
        assert found.text.startswith("1 matching file in shop, tools, bulk, showing 1-1\n")
        assert "/shop/src/net/client.py\n  9: def parseConfig(path):" in found.text
        assert "Retry the load" in commits.text
        assert "1: \ufffd lift_off" in emoji.text
        assert not none.is_error
        assert "whole tokens" in none.text

    @pytest.mark.parametrize(
        ("pattern", "expected"),
        [
            ("client.py", ["/" + CLIENT, "/tools/test_client.py"]),
            ("SRC/NET", ["/" + CLIENT]),
            ("test_*.py", ["/tools/test_client.py"]),
            ("src/*.py", ["/shop/src/use.py"]),
            ("/shop/**/*.{cpp,png}", ["/shop/odd/logo.png", "/shop/src/main.cpp"]),
            (".gitignore", ["/shop/.gitignore"]),
            ("ient.p", ["/" + CLIENT, "/tools/test_client.py"]),
        ],
    )
    async def test_native_find_file(self, open_gateway, pattern, expected):
        async with open_gateway() as gateway:
            reply = await gateway.call("opengrok_find_file", path_pattern=pattern)
        assert reply.text.splitlines()[1:] == expected

    @pytest.mark.parametrize(
        ("arguments", "explanation"),
        [
            ({"full": "x", "projects": ["shop", "shpo"]}, "no project 'shpo'"),
            ({"full": "x", "type": "cpp"}, "Did you mean 'cxx'?"),
            ({"full": "parseConfig("}, "Lucene syntax"),
            ({"full": "/[/"}, "unexpected end-of-string"),
            ({"full": " "}, "at least one of"),
            ({"full": "x" * 200_000}, "limit"),
        ],
        ids=["project", "type", "syntax", "regex", "empty", "huge"],
    )
    async def test_a_bad_native_search_is_explained(self, open_gateway, arguments, explanation):
        async with open_gateway() as gateway:
            reply = await gateway.call("opengrok_search", **arguments)
        assert reply.is_error
        assert explanation in reply.text
