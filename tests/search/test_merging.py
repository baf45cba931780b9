"""Local roots and remote projects as one answer."""

import pytest

from grepmux.api import BackendKind, Hit, Mode, Span
from tests.support.remote import Remote, with_remotes
from tests.support.results import lines_of, paths_of, states_of
from tests.support.trees import write_tree


@pytest.fixture
def shop(tmp_path):
    return write_tree(tmp_path / "shop", {"a.py": "# new\n\ndef pay():\n    return needle\n", "clean.py": "x = 1\n"})


def _mirror():
    files = {"a.py": "def pay():\n    return needle\n", "clean.py": "needle = 1\n", "old.py": "needle = 0\n"}
    return Remote({"shop-main": files, "far": {"a.py": "needle\n"}}), {"repos": {"shop-main": "shop"}}


async def test_the_working_tree_overrides_the_index(connect, shop):
    async with connect(shop, **with_remotes(grok=_mirror())) as gateway:
        page = (await gateway.call("search", query="needle", format="json")).json()
        text = (await gateway.call("search", query="needle")).text
        opened = [
            (await gateway.call("read", target=target)).text for target in ("shop:old.py", "old.py", "far:a.py:1")
        ]
    hits = {(hit["repo"], hit["path"]): hit for hit in page["hits"]}
    assert set(hits) == {("shop", "a.py"), ("shop", "old.py"), ("far", "a.py")}
    assert hits["shop", "a.py"]["backends"] == ["ripgrep", "grok"]
    assert [(span["start"], span["symbol"]) for span in hits["shop", "a.py"]["spans"]] == [(4, "pay")]
    assert hits["shop", "old.py"]["remote_only"]
    assert "remote lines dropped, as the working tree lacks them: 1" in text
    assert "shop:old.py  (only in grok" in text
    assert [reply.partition("\n")[2] for reply in opened] == ["1: needle = 0", "1: needle = 0", "1: needle"]


async def test_a_moved_line_is_corrected_without_a_local_backend(connect, shop):
    async with connect(shop, **with_remotes(grok=_mirror())) as gateway:
        pages = await gateway.pages("search", query="needle", repo="shop", backends="grok")
    assert lines_of(pages) == [("a.py", 4), ("old.py", 1)]
    assert states_of(pages[0]) == {"ripgrep": "skipped", "symbols": "skipped", "grok": "ok"}


async def test_unmapped_projects_stay_apart_under_distinct_names(connect, shop):
    one, two = (
        Remote({"shop": {"a.py": "needle\n"}, "lib": {"a.py": "needle\n"}}),
        Remote({"lib": {"a.py": "needle 2\n"}}),
    )
    async with connect(shop, **with_remotes(one=one, two=two)) as gateway:
        page = (await gateway.call("search", query="needle", format="json")).json()
        assert sorted(hit["repo"] for hit in page["hits"]) == ["lib", "one.shop", "shop", "two.lib"]
        assert (await gateway.call("read", target="two.lib:a.py")).text.endswith("1: needle 2")
        only = (await gateway.call("search", query="needle", repo="one.shop", format="json")).json()
        unknown = await gateway.call("search", query="needle", repo="lbi")
    assert [hit["repo"] for hit in only["hits"]] == ["one.shop"]
    assert unknown.is_error
    assert "Did you mean 'lib'?" in unknown.text


async def test_a_remote_name_may_look_like_a_part(connect, shop):
    async with connect(shop, **with_remotes(grok=Remote({"far": {"a b#c.txt": "one\n", "v:12": "two\n"}}))) as gateway:
        texts = [(await gateway.call("read", target=name)).text for name in ("far:a b#c.txt", "far:v:12", "far:v:12:1")]
    assert [text.rpartition(" ")[2] for text in texts] == ["one", "two", "two"]


async def test_a_remote_path_cannot_lead_out_of_the_root(connect, shop):
    (shop.parent / "secret.txt").write_text("\n\nneedle\nprivate\n")
    remote = Remote({"shop": {"../secret.txt": "needle\n"}}), {"repos": {"shop": "shop"}}
    async with connect(shop, **with_remotes(grok=remote)) as gateway:
        assert "private" not in (await gateway.call("search", query="needle", context=2)).text


async def test_filters_and_context_apply_to_backends_that_lack_them(connect, shop):
    remote = Remote({"far": {"src/a.py": "one\nneedle\nthree\n", "src/a.go": "needle\n", "b.py": "needle\n"}})
    async with connect(shop, **with_remotes(grok=remote)) as gateway:
        reply = await gateway.call("search", query="needle", path="src", language="py", context=1)
    assert reply.text.partition("\n\n")[2] == "far:src/a.py\n1- one\n2: needle\n3- three"


async def test_a_backend_with_only_regex_serves_symbols_and_sentences(connect, shop):
    files = {"auth.py": "drop_credentials(redirect)\npay()\npayment()\n", "other.py": "redirect\n"}
    remote = Remote({"far": files}, modes=frozenset({Mode.REGEX}))
    async with connect(shop, **with_remotes(grok=remote)) as gateway:
        assert lines_of(await gateway.pages("symbol", name="pay"), "far") == [("auth.py", 2)]
        ranked = await gateway.pages("search", query="where are credentials dropped on a redirect?")
    assert paths_of(ranked[0]) == ["auth.py", "other.py"]


async def test_a_backend_that_cannot_serve_the_mode_makes_the_reply_partial(connect, shop):
    remote = Remote({"far": {}}, modes=frozenset({Mode.LITERAL}))
    async with connect(shop, **with_remotes(grok=remote)) as gateway:
        everywhere = (await gateway.call("search", query="need.e", mode="regex", format="json")).json()
        here = (await gateway.call("search", query="need.e", mode="regex", repo="shop", format="json")).json()
    assert (everywhere["complete"], states_of(everywhere)["grok"]) == (False, "partial")
    assert (here["complete"], states_of(here)["grok"]) == (True, "skipped")


async def test_one_function_is_a_backend(connect, shop):
    async def search(request, context):
        return [Hit("notes", f"{n}.md", (Span(1, 1, request.query.text),)) for n in range(5)]

    kind = BackendKind.from_function("notes", search, remote=True)
    async with connect(shop, backends={"ripgrep": {}, "notes": {}}, plugins=[kind]) as gateway:
        pages = await gateway.pages("search", query="needle", path="!3.md", limit=2)
    assert [paths_of(page) for page in pages] == [["a.py", "0.md"], ["1.md", "2.md"], ["4.md"]]
