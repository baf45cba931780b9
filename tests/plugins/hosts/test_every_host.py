"""What holds for GitHub, GitLab and Sourcegraph alike."""

import random
from importlib import import_module

import pytest

from grepmux.api import BackendContext, Coverage, Page, Query, Repo, SearchRequest
from grepmux.testing import SAMPLE, check_contract
from tests.plugins.hosts.double import TOKEN, Hosted, as_json
from tests.plugins.zoekt.corpus import CART, MIXED, PROJECTS
from tests.plugins.zoekt.test_agreement import REGEXES, random_regex, seeded_literals
from tests.support.results import lines_of, paths_of, rg_lines, states_of
from tests.support.trees import git, git_repo, write_tree

SHOP = {"src/cart.py": CART, "src/net/a b&c.py": "total = 1\n", "docs/guide.md": "A payment guide."}
MANY = {f"src/f{number:03}.py": f"wide_word = {number}\n" for number in range(260)}


def file_requests(server):
    return len(server.asked("/git/blobs/") + server.asked("/raw"))


async def test_the_contract(host, kind):
    settings = host({"acme/sample": dict(SAMPLE)}).settings(default_projects=["acme/*"])
    passed = await check_contract(kind, settings, down={**settings, "token": "wrong"}, project="acme/sample")
    assert {"finds_every_line_once", "finds_a_definition", "answers_a_question", "lists_files"} <= set(passed)


async def test_literals_and_regexes_give_ripgreps_lines(host, gateway_on, tmp_path):
    files, chance = PROJECTS[MIXED], random.Random(17)
    folder = write_tree(tmp_path, files)
    cases = [(text, "literal", case) for text, case in seeded_literals(files.values(), 60)]
    patterns = [*REGEXES, *(random_regex(chance) for _ in range(30))]
    cases += [(pattern, "regex", chance.choice(["sensitive", "ignore"])) for pattern in patterns]
    with_hits = 0
    async with gateway_on(host({"acme/mixed": files})) as gateway:
        for query, mode, case in cases:
            flags = ["--crlf", "-s" if case == "sensitive" else "-i", *(["-F"] if mode == "literal" else [])]
            pages = await gateway.pages("search", query=query, mode=mode, case=case, limit=200)
            assert lines_of(pages) == rg_lines(folder, *flags, "-e", query), (query, case)
            with_hits += bool(lines_of(pages))
    assert with_hits > 90


async def test_whole_words_and_matches_across_lines(host, gateway_on):
    crlf = "try:\r\n    pay()\r\nexcept OSError:\r\n    pass\r\n"
    async with gateway_on(host({"acme/shop": {**SHOP, "crlf.py": crlf, "sub.py": "subtotal\n"}})) as gateway:
        words = await gateway.pages("search", query="total", word=True)
        (across,) = await gateway.pages("search", query=r"except \w+:\n\s+pass", mode="regex")
    assert lines_of(words) == [("src/cart.py", 2), ("src/cart.py", 8), ("src/net/a b&c.py", 1)]
    assert [(span["start"], span["end"]) for hit in across["hits"] for span in hit["spans"]] == [(3, 4)]


async def test_a_hit_has_its_line_and_its_definition(host, gateway_on):
    async with gateway_on(host({"acme/shop": SHOP})) as gateway:
        (found,) = await gateway.pages("search", query="sum(self.prices)")
        (defined,) = await gateway.pages("symbol", name="Cart.total", show="definitions")
    assert [(span["start"], span["symbol"]) for span in found["hits"][0]["spans"]] == [(3, "Cart.total")]
    assert [(span["start"], span["end"]) for hit in defined["hits"] for span in hit["spans"]] == [(2, 3)]


async def test_a_sentence_finds_the_file_with_its_words(host, gateway_on):
    async with gateway_on(host({"acme/shop": SHOP})) as gateway:
        found = await gateway.call("search", query="where is a payment retried with a growing delay", format="json")
    assert paths_of(found.json())[0] == "src/cart.py"


async def test_only_an_index_that_tells_what_it_skips_is_complete(host, gateway_on, kind):
    async with gateway_on(host({"acme/shop": SHOP})) as gateway:
        (page,) = await gateway.pages("search", query="checkout")
        empty = (await gateway.call("search", query="absent_word")).text
    tells = kind == "sourcegraph"
    assert (page["complete"], states_of(page)[kind]) == (tells, "ok" if tells else "approximate")
    assert (f"not exhaustive: {kind}" in empty.partition("\n")[0]) != tells
    assert ("sync: [acme/shop]" in empty) != tells
    assert "PARTIAL" not in empty


async def test_a_page_spends_only_what_it_needs_and_paging_reaches_all(host, gateway_on):
    server = host({"acme/wide": MANY})
    async with gateway_on(server) as gateway:
        await gateway.call("search", query="wide_word", limit=5)
        searches = [query for query in server.searches() if "wide_word" in str(query)]
        assert (len(searches), file_requests(server)) == (1, 25)
        pages = await gateway.pages("search", query="wide_word", limit=100)
    assert lines_of(pages) == [(path, 1) for path in MANY]
    assert file_requests(server) == len(MANY)


async def test_read_and_list(host, gateway_on):
    project = Hosted(SHOP, {"release/2": {"src/cart.py": "second\n"}})
    async with gateway_on(host({"acme/shop": project})) as gateway:
        assert "total = 1" in (await gateway.call("read", target="acme/shop:src/net/a b&c.py")).text
        assert "payment guide" in (await gateway.call("read", target="acme/shop:docs/guide.md")).text
        assert "second" in (await gateway.call("read", target="src/cart.py", repo="acme/shop@release/2")).text
        assert "a b&c.py" in (await gateway.call("list", repo="acme/shop", path="src/net")).text
        assert paths_of((await gateway.pages("list", repo="acme/shop", path="*.md"))[0]) == ["docs/guide.md"]
        assert lines_of(await gateway.pages("search", query="second", repo="acme/shop@release/2")) == [
            ("src/cart.py", 1)
        ]
        for target in ("src/none.py", "src/net"):
            assert (await gateway.call("read", target=target, repo="acme/shop")).is_error
        unknown = await gateway.call("search", query="second", repo="acme/shop@v9")
    assert unknown.is_error or "PARTIAL" in unknown.text
    assert "revision" in unknown.text


async def test_default_projects_and_one_beyond_them(host, gateway_on):
    projects = {
        "acme/shop": SHOP,
        "acme/lib": {"a.py": "total\n"},
        "other/lib": Hosted({"b.py": "total\n"}, member=False),
    }
    async with gateway_on(host(projects), default_projects=["acme/*"]) as gateway:
        (usual,) = await gateway.pages("search", query="total")
        named = await gateway.pages("search", query="total", repo="other/lib")
        assert "total" in (await gateway.call("read", target="other/lib:b.py")).text
        mistyped = await gateway.call("search", query="total", repo="acme/shpo")
    assert {hit["repo"] for hit in usual["hits"]} == {"acme/shop", "acme/lib"}
    assert lines_of(named, "other/lib") == [("b.py", 1)]
    assert mistyped.is_error
    assert "acme/shop" in mistyped.text


@pytest.mark.parametrize("wrong", ["acme/shpo", "acne/*"])
async def test_a_mistyped_default_is_named(host, gateway_on, wrong):
    async with gateway_on(host({"acme/shop": SHOP}), default_projects=["acme/shop", wrong]) as gateway:
        found, status = await gateway.call("search", query="checkout"), await gateway.call("status")
    assert all(part in found.text for part in ("PARTIAL", wrong, "src/cart.py"))
    assert wrong in status.text


@pytest.fixture
def search_beside_a_clone(host, connect, kind, tmp_path):
    async def search(remote, **arguments):
        prefix = "127.0.0.1/" * (kind == "sourcegraph")
        server = host({f"{prefix}acme/shop": SHOP, f"{prefix}acme/lib": {"a.py": "checkout()\n"}})
        root = git_repo(tmp_path / "shop", {**SHOP, "src/cart.py": "\n" + CART})
        git(root, "remote", "add", "origin", remote)
        async with connect(root, backends={"ripgrep": {}, kind: server.settings()}) as gateway:
            (page,) = await gateway.pages("search", query="checkout(", mode="literal", **arguments)
        found = {(hit["repo"].removeprefix(prefix), hit["path"], hit["spans"][0]["start"]) for hit in page["hits"]}
        return found, server

    return search


@pytest.mark.parametrize("remote", ["git@127.0.0.1:acme/shop.git", "https://me@127.0.0.1/Acme/Shop"])
async def test_a_clone_is_merged_with_its_project(search_beside_a_clone, remote):
    found, _ = await search_beside_a_clone(remote)
    assert found == {("shop", "src/cart.py", 7), ("acme/lib", "a.py", 1)}


async def test_a_clones_files_cost_no_request(search_beside_a_clone):
    _, server = await search_beside_a_clone("git@127.0.0.1:acme/shop.git")
    assert file_requests(server) == 1


async def test_a_host_that_is_asked_alone_reads_a_clones_files_too(search_beside_a_clone, kind):
    found, _ = await search_beside_a_clone("git@127.0.0.1:acme/shop.git", backends=kind)
    assert found == {("shop", "src/cart.py", 7), ("acme/lib", "a.py", 1)}


async def test_a_bad_token_and_a_rate_limit_have_their_own_messages(host, gateway_on):
    server = host({"acme/shop": SHOP})
    async with gateway_on(server, token="wrong-token-0123456789") as gateway:
        for reply in (await gateway.call("search", query="total"), await gateway.call("status")):
            assert "refused the token" in reply.text
            assert "wrong-token" not in reply.text
    async with gateway_on(server) as gateway:
        await gateway.call("read", target="acme/shop:src/cart.py")
        server.answers["/search"] = (429, {"Retry-After": "40"}, b"")
        replies = [await gateway.call("search", query="total")]
        asked = len(server.requests)
        replies += [await gateway.call("search", query=f"other_{number}") for number in range(4)]
        assert len(server.requests) == asked
        assert "class Cart" in (await gateway.call("read", target="acme/shop:src/cart.py")).text
    assert all("rate limit for searches" in reply.text for reply in replies)
    assert "in 40 s" in replies[0].text


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((200, {"Content-Type": "text/html"}, b"<html>Sign in"), "login page"),
        (as_json({"odd": 1}), "did not answer as"),
        ((502, {}, b""), "502"),
        (as_json({"message": "SAML enforcement"}, 403), "SAML"),
    ],
)
async def test_a_failed_search_is_no_empty_answer(host, gateway_on, answer, cause):
    server = host({"acme/shop": SHOP})
    server.answers["/search"] = answer
    async with gateway_on(server) as gateway:
        reply = await gateway.call("search", query="total")
    assert reply.is_error
    assert cause in reply.text


async def test_a_file_that_cannot_be_read_is_named(host, gateway_on):
    server = host({"acme/shop": {"a.py": "needle\n", "big.py": "needle\n" + "hay\n" * 6000}})
    async with gateway_on(server, max_reply_bytes=20_000) as gateway:
        text = (await gateway.call("search", query="needle")).text
    assert all(part in text for part in ("PARTIAL", "big.py could not be read", "acme/shop:a.py"))


async def test_the_token_follows_no_redirect_to_another_host(host, gateway_on):
    server, other = host({"acme/shop": SHOP}), host({"acme/shop": SHOP})
    server.answers["/search"] = (302, {"Location": other.url + "/search"}, b"")
    async with gateway_on(server) as gateway:
        assert "redirects to" in (await gateway.call("search", query="total")).text
    assert not other.requests


@pytest.mark.parametrize(
    ("kind", "env", "sent"),
    [
        ("github", {"GH_ENTERPRISE_TOKEN": TOKEN, "GH_TOKEN": "for-the-cloud"}, True),
        ("github", {"GITHUB_ENTERPRISE_TOKEN": TOKEN, "GH_HOST": "127.0.0.1"}, True),
        ("github", {"GH_TOKEN": TOKEN, "GITHUB_TOKEN": TOKEN}, False),
        ("github", {"GH_ENTERPRISE_TOKEN": TOKEN, "GH_HOST": "ghe.invalid"}, False),
        ("gitlab", {"GITLAB_ACCESS_TOKEN": TOKEN}, True),
        ("gitlab", {"GITLAB_TOKEN": TOKEN, "GITLAB_HOST": "gitlab.invalid"}, False),
        ("sourcegraph", {"SRC_ACCESS_TOKEN": TOKEN}, True),
        ("sourcegraph", {"SRC_ACCESS_TOKEN": TOKEN, "SRC_ENDPOINT": "https://sourcegraph.invalid"}, False),
    ],
)
async def test_a_token_in_the_environment_goes_only_to_its_own_host(host, connect, kind, env, sent):
    server = host({"acme/shop": SHOP})
    async with connect(backends={kind: {"url": server.url}}, env=env) as gateway:
        reply = await gateway.call("search", query="checkout")
    assert ("src/cart.py" if sent else "needs a token") in reply.text
    assert any(TOKEN in str(headers) for _, _, headers in server.requests) == sent


async def test_the_native_tool_gives_true_line_numbers_and_pages(host, gateway_on, kind):
    more = {"project": "acme/shop"} if kind == "gitlab" else {}
    async with gateway_on(host({"acme/shop": {**SHOP, **MANY}})) as gateway:
        found = (await gateway.call(f"{kind}_search", query="prices", **more)).text
        pages = [
            (await gateway.call(f"{kind}_search", query="wide_word", limit=3, page=n, **more)).text for n in (1, 2)
        ]
    assert "acme/shop:src/cart.py" in found
    assert "3:         return sum(self.prices)" in found
    assert "next: page=2" in pages[0]
    assert len({line for page in pages for line in page.split("\n") if line.startswith("acme/shop:")}) == 6


async def test_a_project_that_is_synced_is_not_asked_about(host, kind):
    server = host({"acme/shop": SHOP})
    (offered,) = import_module(f"grepmux_{kind}").grepmux_backend_kinds()
    backend = offered.create(BackendContext(kind, offered.settings(**server.settings()), None))
    request = SearchRequest(Query("total"), (Repo("acme/shop"),), decided={"Acme/Shop": [Coverage()]})
    assert await backend.search(request, None) == Page()
    assert not server.requests
