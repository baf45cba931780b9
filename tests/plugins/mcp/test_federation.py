"""A second gateway, in a process of its own, as a backend of the first."""

import socket
import sys

import anyio
import pytest

from tests.plugins.mcp.script import Script, states_of
from tests.server.http.service import GREPMUX, TOKEN, call_json, lines_of, running_service, write_config
from tests.support.trees import write_tree

CART = "class Cart:\n    def total(self):\n        return needle(self)\n"
SHOP = {"cart.py": CART, **{f"src/m{number:03}.py": "needle = 1\n" * (1 + number % 3) for number in range(130)}}
BILLING = {
    "invoice.py": "class Invoice:\n    def total(self):\n        # Add the sales tax.\n        return needle\n",
    "lib/huge.txt": "needle\n" * 1200,
    "lib/deep/crlf.txt": b"caf\xe9 needle\r\nlast",
    "odd, {names}/a: b#1.txt": "Needle\n",
    "empty.txt": "",
}


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
async def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    write_tree(folder / "shop", {**SHOP, "pushed.py": "needle = 2\n"})
    write_tree(folder / "billing", BILLING)
    config = {"roots": [folder / "shop", folder / "billing"], "http": {"token": TOKEN}, "deadline": 60}
    async with running_service(folder, backends={"ripgrep": {}, "symbols": {}}, **config) as service:
        yield service


@pytest.fixture
async def laptop(connect, team, tmp_path):
    """Its working tree has moved one line of `cart.py`, and lacks `pushed.py`."""
    write_tree(tmp_path / "shop", {**SHOP, "cart.py": "\n\n" + CART})
    federated = {"kind": "mcp", "url": team.url, "token": TOKEN, "repos": {"shop": "shop"}}
    async with connect(
        tmp_path / "shop", backends={"ripgrep": {}, "team": federated}, config={"deadline": 60}
    ) as gateway:
        yield gateway


async def found(gateway, tool="search", **arguments):
    pages = await gateway.pages(tool, **arguments)
    assert all(page["complete"] for page in pages), pages[-1]["backends"]
    return sorted(line for page in pages for line in lines_of(page))


async def test_one_search_over_both_gives_each_line_once(laptop):
    expected = [("shop", f"src/m{n:03}.py", line + 1) for n in range(130) for line in range(1 + n % 3)]
    expected += [("shop", "cart.py", 5), ("shop", "pushed.py", 1), ("billing", "invoice.py", 4)]
    expected += [("billing", "lib/huge.txt", line + 1) for line in range(1200)] + [("billing", "lib/deep/crlf.txt", 1)]
    assert await found(laptop, query="needle", case="sensitive") == sorted(expected)
    (hit,) = (await laptop.call("search", query="needle(self)", format="json")).json()["hits"]
    assert hit["backends"] == ["ripgrep", "team"]


@pytest.mark.parametrize(
    ("arguments", "paths"),
    [
        ({"query": "Needle"}, ["odd, {names}/a: b#1.txt"]),
        ({"query": "needle", "path": "odd*"}, ["odd, {names}/a: b#1.txt"]),
        ({"query": r"ret\w+ needle$", "mode": "regex"}, ["invoice.py"]),
        ({"query": "needle", "repo": "billing", "language": "python"}, ["invoice.py"]),
        ({"query": "needle", "repo": "billing", "path": "lib,!huge.txt"}, ["lib/deep/crlf.txt"]),
        ({"query": "where is the sales tax added", "repo": "billing"}, ["invoice.py"]),
        ({"query": "--no-such-text"}, []),
    ],
)
async def test_modes_and_filters_reach_the_other_gateway(laptop, arguments, paths):
    assert sorted({path for _, path, _ in await found(laptop, **arguments)}) == paths


async def test_its_definitions_keep_their_role_and_extent(laptop):
    reply = await laptop.call("symbol", name="Invoice.total", show="definitions", repo="billing", format="json")
    ((span,),) = (hit["spans"] for hit in reply.json()["hits"])
    assert (span["start"], span["end"], span["role"], span["symbol"]) == (2, 4, "definition", "Invoice.total")


async def test_its_files_are_read_and_listed(laptop):
    async def text(tool, **arguments):
        return (await laptop.call(tool, **arguments)).text

    assert "4:         return needle" in await text("read", target="billing:invoice.py#Invoice.total")
    assert (await text("read", target="billing:lib/deep/crlf.txt")).endswith("1: café needle\n2: last")
    assert "1200: needle" in await text("read", target="billing:lib/huge.txt:1199-1200")
    assert "1: needle = 2" in await text("read", target="shop:pushed.py")
    assert "the file is empty" in await text("read", target="billing:empty.txt")
    assert "Did you mean billing:invoice.py?" in await text("read", target="billing:invoce.py")
    assert "team repositories: billing" in await text("list")
    assert "billing:lib/\n" in await text("list", repo="billing")
    assert (await text("list", path="billing:lib")).splitlines()[2:] == ["billing:lib/deep/", "billing:lib/huge.txt"]
    listed = (await laptop.call("list", repo="billing", path="**/*.txt", format="json")).json()["hits"]
    assert {hit["path"] for hit in listed} == set(BILLING) - {"invoice.py"}


async def test_its_own_tools_are_told_apart(laptop):
    assert "joins searches" in (await laptop.call("status")).text
    assert (await laptop.tools())["team_search"].description.startswith("On the gateway team alone: ")
    assert "billing:invoice.py" in (await laptop.call("team_search", query="Invoice")).text


async def test_bad_queries_never_pause_it(laptop):
    for _ in range(4):
        reply = await laptop.call("search", query="a(", mode="regex", repo="billing")
        assert reply.is_error and "regex" in reply.text
    assert await found(laptop, query="Invoice(", repo="billing") == []


@pytest.mark.parametrize(
    ("settings", "path", "cause"),
    [
        ({"token": "a-wrong-token-0123"}, "/mcp", "answered HTTP 401 Unauthorized. Check `token` or `headers`."),
        ({"headers": {"Authorization": f"Bearer {TOKEN}"}}, "/wrong", "Check `url`; it mostly ends in /mcp"),
        ({"token": TOKEN, "ca_file": "/no/such.pem"}, "/mcp", "Cannot read certificates from /no/such.pem"),
    ],
)
async def test_a_mistake_is_explained_and_is_never_zero_hits(connect, root, team, settings, path, cause):
    backends = {"ripgrep": {}, "team": {"kind": "mcp", "url": team.base + path, **settings}}
    async with connect(root, backends=backends) as gateway:
        reply = await gateway.call("search", query="needle", format="json")
    assert states_of(reply) == {"ripgrep": "ok", "team": "failed"}
    assert cause in reply.text
    assert TOKEN not in reply.text and "a-wrong-token" not in reply.text


async def test_a_name_that_both_have_stays_distinct_unless_it_is_mapped(connect, root, team):
    async with connect(
        root, backends={"ripgrep": {}, "team": {"kind": "mcp", "url": team.url, "token": TOKEN}}
    ) as gateway:
        assert await found(gateway, query="needle", path="a.py,pushed.py") == [
            ("shop", "a.py", 1),
            ("team.shop", "pushed.py", 1),
        ]
        assert "needle = 2" in (await gateway.call("read", target="team.shop:pushed.py")).text


def stdio_gateway(config):
    return {"kind": "mcp", "command": sys.executable, "args": [*GREPMUX[1:], "serve", "--config", str(config)]}


async def test_the_first_search_starts_a_stdio_gateway_and_carries_its_failures_over(connect, root, tmp_path):
    write_tree(tmp_path / "billing", {"b.py": "needle\n"})
    backends = {"ripgrep": {}, "dead": Script(tmp_path / "dead.log", "dying").settings}
    far = stdio_gateway(write_config(tmp_path / "far", roots=[tmp_path / "billing"], backends=backends))
    async with connect(root, backends={"ripgrep": {}, "far": far}, config={"deadline": 60}) as gateway:
        reply = await gateway.call("search", query="needle", format="json")
        status = await gateway.call("status")
    assert lines_of(reply.json()) == [("shop", "a.py", 1), ("billing", "b.py", 1)]
    assert (reply.json()["complete"], states_of(reply)["far"]) == (False, "partial")
    assert "dead failed: " in reply.text
    assert "on that gateway, dead failed" in status.text


async def test_a_configuration_that_starts_itself_stops_at_the_first_copy(root, tmp_path):
    backends = {"ripgrep": {}, "me": stdio_gateway(tmp_path / "backends.yaml")}
    config = write_config(tmp_path, roots=[root], backends=backends, deadline=60)
    done = await anyio.run_process([*GREPMUX, "search", "needle", "--config", str(config)], check=False)
    assert "PARTIAL: me: me failed: A cycle of gateways" in done.stdout.decode()
    assert "1: needle = 1" in done.stdout.decode()


async def test_two_gateways_that_name_each_other_report_the_cycle_and_their_tools_stop_growing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]

    def service(name, other, url, **options):
        write_tree(tmp_path / name / name, {"a.py": "needle\n"})
        backends = {"ripgrep": {}, other: {"kind": "mcp", "url": url}}
        return running_service(tmp_path / name, roots=[tmp_path / name / name], backends=backends, **options)

    async with (
        service("one", "two", f"http://127.0.0.1:{port}/mcp") as one,
        service("two", "one", one.url, address=str(port)),
        one.client() as client,
    ):
        page = await call_json(client, "search", query="needle")
        await anyio.sleep(1)
        names = [tool.name for tool in (await client.list_tools()).tools]
    assert sorted(lines_of(page)) == [("one", "a.py", 1), ("two", "a.py", 1)]
    assert "cycle" in page["backends"][1]["detail"]
    assert "two_search" in names
    assert not [name for name in names if name.startswith("two_one")]


async def test_a_killed_gateway_is_named_and_rejoins_after_its_restart(connect, root, tmp_path):
    write_tree(tmp_path / "billing", {"b.py": "needle\n"})
    config = {"roots": [tmp_path / "billing"]}
    async with (
        running_service(tmp_path / "team", **config) as team,
        connect(root, backends={"ripgrep": {}, "team": {"kind": "mcp", "url": team.url}}) as gateway,
    ):
        before = await found(gateway, query="needle")
        team.process.kill()
        await team.process.wait()
        during = await gateway.call("search", query="needle")
        async with running_service(tmp_path / "team", address=team.address, **config):
            assert await found(gateway, query="needle") == before == [("billing", "b.py", 1), ("shop", "a.py", 1)]
    assert "PARTIAL: team failed: Cannot connect to" in during.text
    assert "1: needle = 1" in during.text


async def test_whole_words_and_matches_across_lines_are_passed_on(laptop):
    assert await found(laptop, query="Invo", word=True, repo="billing") == []
    assert await found(laptop, query="Invoice", word=True, repo="billing") == [("billing", "invoice.py", 1)]
    for query, more, lines in (
        (r"Invoice:\n\s+def", {}, [(1, 2)]),
        (r"Invoice:\n.*needle", {}, []),
        (r"Invoice:.*needle", {"multiline": True}, [(1, 4)]),
    ):
        (page,) = await laptop.pages("search", query=query, mode="regex", repo="billing", **more)
        assert [(span["start"], span["end"]) for hit in page["hits"] for span in hit["spans"]] == lines


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("symbol", {"name": "lib/tax.py#rate", "show": "references"}),
        ("symbol", {"name": "rate", "show": "impact", "depth": 2}),
        ("symbol", {"name": "gross", "show": "callees"}),
        ("search", {"query": "$A * rate()", "mode": "structural"}),
    ],
)
async def test_relations_and_shapes_come_back_as_the_other_gateway_gives_them(connect, tmp_path, tool, arguments):
    tax = "def rate():\n    return 2\n\n\ndef gross(net):\n    return net * rate()\n\n\ndef bill():\n    gross(1)\n"
    root = write_tree(tmp_path / "billing", {"lib/tax.py": tax})
    backends, config = {"ripgrep": {}, "symbols": {}, "structural": {}}, {"deadline": 60}
    async with (
        running_service(tmp_path, backends=backends, roots=[root], http={"token": TOKEN}, **config) as service,
        connect(backends={"team": {"kind": "mcp", "url": service.url, "token": TOKEN}}, config=config) as laptop,
        connect(root, backends=backends, config=config) as local,
    ):
        (theirs,), (ours,) = await laptop.pages(tool, **arguments), await local.pages(tool, **arguments)
    assert [hit["spans"] for hit in theirs["hits"]] == [hit["spans"] for hit in ours["hits"]] != []
