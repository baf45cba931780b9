"""GitHub's traps."""

import pytest

from grepmux_github.settings import GitHubSettings
from tests.plugins.hosts.double import Hosted, as_json
from tests.plugins.hosts.github_double import LARGEST_INDEXED
from tests.support.results import lines_of
from tests.support.trees import git_repo

CODE = {"src/a.py": "def load_config(path, retries=3):\n    pass\n", "lib/b.py": "reload_configs()  # repo:x OR y\n"}


@pytest.fixture
def kind():
    return "github"


@pytest.mark.parametrize(
    ("query", "mode", "words", "path"),
    [
        ("fig(path, retries=3", "literal", ['"retries" "path"'], "src/a.py"),
        (r"def load_config\(\w+", "regex", ['"load_config"'], "src/a.py"),
        ("# repo:x OR y", "literal", ['"repo"'], "lib/b.py"),
        ("retries|absent", "regex", ['"retries"', '"absent"'], "src/a.py"),
    ],
)
async def test_only_words_are_sent_and_the_text_decides(host, gateway_on, query, mode, words, path):
    server = host({"acme/shop": CODE})
    async with gateway_on(server, max_scan_files=0) as gateway:
        assert lines_of(await gateway.pages("search", query=query, mode=mode)) == [(path, 1)]
    assert server.searches() == [f"{text} repo:acme/shop fork:true" for text in words]


@pytest.mark.parametrize(("most", "paths"), [(100, ["lib/b.py", "src/a.py"]), (1, ["src/a.py"])])
async def test_parts_of_words_are_found_by_reading_a_small_scope(host, gateway_on, most, paths):
    async with gateway_on(host({"acme/shop": CODE}), max_scan_files=most) as gateway:
        pages = await gateway.pages("search", query="load_config")
    assert lines_of(pages) == [(path, 1) for path in paths]
    assert not pages[0]["complete"]


@pytest.mark.parametrize("query", [r"\(\)", r"load_\w+", "aaa|bbb|ccc|ddd|eee|retries"])
async def test_a_query_that_it_cannot_express_spends_no_search(host, gateway_on, query):
    server = host({"acme/shop": CODE})
    async with gateway_on(server, max_scan_files=1) as gateway:
        refused = await gateway.call("search", query=query, mode="regex")
        narrowed = await gateway.pages("search", query=query, mode="regex", path="lib" if query[0] != "a" else "src")
    assert "cannot express" in refused.text
    assert lines_of(narrowed)
    assert not server.searches()


async def test_another_branch_is_never_answered_from_the_default_one(host, gateway_on):
    async with gateway_on(host({"acme/shop": Hosted(CODE, {"v2": CODE})}), max_scan_files=1) as gateway:
        assert "only the default branch" in (await gateway.call("search", query="retries", repo="acme/shop@v2")).text
        assert "src/a.py" in (await gateway.call("search", query="retries", repo="acme/shop@main")).text


async def test_what_the_index_omits_is_found_by_the_advised_call(host, connect, tmp_path):
    files = {"big.py": "x = 1\n" * (LARGEST_INDEXED // 6) + "rare_word = 1\n"}
    server = host({"acme/shop": files})
    git_repo(tmp_path / "acme/shop.git", files)
    rewrite = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{tmp_path}/.insteadOf",
        "GIT_CONFIG_VALUE_0": f"{server.url}/",
    }
    backends = {"ripgrep": {}, "github": server.settings(), "checkout": {"url_template": server.url + "/{repo}.git"}}
    async with connect(backends=backends, config={"deadline": 60}, env=rewrite, stdio=True) as gateway:
        empty = (await gateway.call("search", query="rare_word")).text
        advised = empty.partition('repo="')[2].partition('"')[0]
        (exact,) = await gateway.pages("search", query="rare_word", repo=advised)
    assert "not exhaustive" in empty
    assert exact["complete"]
    assert lines_of([exact]) == [("big.py", LARGEST_INDEXED // 6 + 1)]


async def test_a_spent_limit_is_not_tried_and_the_cache_still_answers(host, gateway_on):
    server = host({"acme/shop": CODE})
    server.searches_left = 1
    async with gateway_on(server) as gateway:
        first = await gateway.call("search", query="retries")
        refused = await gateway.call("search", query="pass")
        again = await gateway.call("search", query="retries", output="files")
    assert "src/a.py" in first.text
    assert "src/a.py" in again.text
    assert "rate limit for searches" in refused.text
    assert len(server.searches()) == len(server.asked("/git/trees")) == 1


@pytest.mark.parametrize("secondary", [False, True])
async def test_a_403_may_be_a_rate_limit(host, gateway_on, secondary):
    server = host({"acme/shop": CODE})
    server.searches_left, server.reset_in = 0, 1000
    if secondary:
        server.answers["/search"] = as_json({"message": "You have exceeded a secondary rate limit."}, 403)
    async with gateway_on(server) as gateway:
        text = (await gateway.call("search", query="retries")).text
    assert int(text.partition("Try again in ")[2].split()[0]) == pytest.approx(60 if secondary else 1000, abs=2)


async def test_a_time_out_is_partial_and_is_not_cached(host, gateway_on):
    server = host({"acme/shop": CODE})
    server.times_out = True
    async with gateway_on(server) as gateway:
        assert "timed out" in (await gateway.call("search", query="retries")).text
        server.times_out = False
        assert "PARTIAL" not in (await gateway.call("search", query="retries", output="files")).text


async def test_a_search_past_the_cap_is_partial_and_a_path_narrows_it(host, gateway_on):
    files = {f"many/f{number}.txt": "common\n" for number in range(1100)} | {
        "few/a.txt": "common\n",
        "x/few": "common\n",
    }
    async with gateway_on(host({"acme/shop": files})) as gateway:
        assert "only 1,000 files" in (await gateway.call("search", query="common", limit=5)).text
        assert lines_of(await gateway.pages("search", query="common", path="few")) == [("few/a.txt", 1), ("x/few", 1)]
        listed = await gateway.pages("list", repo="acme/shop", path="many", limit=2000)
    assert sum(len(page["hits"]) for page in listed) == 1100


async def test_a_cut_tree_and_an_empty_repository(host, gateway_on):
    server = host({"acme/shop": CODE, "acme/new": {}})
    server.tree_limit = 1
    async with gateway_on(server) as gateway:
        assert "at most 100,000" in (await gateway.call("list", repo="acme/shop", path="*.py")).text
        assert not (await gateway.call("list", repo="acme/new", path="*.py")).is_error


@pytest.mark.parametrize(("people", "qualifier"), [((), "org:acme"), (("acme",), "user:acme")])
async def test_an_owner_with_many_repositories_takes_one_search(host, gateway_on, people, qualifier):
    projects = {f"acme/r{number}": {"a.py": "other\n"} for number in range(230)} | {"acme/z": Hosted(CODE, fork=True)}
    server = host(projects, people=people)
    async with gateway_on(server, default_projects="acme/*") as gateway:
        assert lines_of(await gateway.pages("search", query="retries"), "acme/z") == [("src/a.py", 1)]
    assert server.searches() == [f'"retries" {qualifier} fork:true']


async def test_a_renamed_repository(host, gateway_on):
    server = host({"acme/shop": CODE})
    server.renamed["acme/old"] = "acme/shop"
    async with gateway_on(server, default_projects="acme/old") as gateway:
        assert lines_of(await gateway.pages("search", query="retries"), "acme/shop") == [("src/a.py", 1)]


async def test_a_refused_native_query_gives_githubs_reason(host, gateway_on):
    async with gateway_on(host({"acme/shop": CODE})) as gateway:
        assert (
            "refused the search: cannot be searched" in (await gateway.call("github_search", query="a repo:x/y")).text
        )


@pytest.mark.parametrize(
    ("typed", "api", "variable"),
    [
        ("https://github.com/", "https://api.github.com", "GITHUB_TOKEN"),
        ("https://api.github.com", "https://api.github.com", "GITHUB_TOKEN"),
        ("acme.ghe.com", "https://api.acme.ghe.com", "GITHUB_TOKEN"),
        ("git.example.com", "https://git.example.com/api/v3", "GH_ENTERPRISE_TOKEN"),
        ("https://git.example.com/api/v3", "https://git.example.com/api/v3", "GH_ENTERPRISE_TOKEN"),
    ],
)
def test_addresses_and_their_tokens(typed, api, variable):
    assert GitHubSettings(url=typed).url == api
    assert (
        GitHubSettings.variable_for("token", {"url": typed}, {"GITHUB_TOKEN": "a", "GH_ENTERPRISE_TOKEN": "b"})
        == variable
    )
