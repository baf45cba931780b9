import pytest

from tests.support.remote import Remote, with_remotes
from tests.support.results import paths_of, text_pages
from tests.support.trees import write_tree

CODE = "LIMIT = 3\n\n\nclass A:\n    def b(self, x):\n        def inner():\n            pass\n"


@pytest.fixture
def shop(tmp_path):
    return write_tree(
        tmp_path / "shop", {"a.py": CODE} | {f"src/{part}/f{n}.py": "" for part in "xy" for n in range(30)}
    )


async def test_with_no_path_it_gives_the_repositories_and_their_top_level(connect, shop):
    async with connect(shop, **with_remotes(grok=Remote({"far": {"lib/c.py": CODE, "d.py": ""}}))) as gateway:
        assert (await gateway.call("list")).text == (
            "top level: 61 files | complete\nlocal repositories: shop\ngrok repositories: far\n\na.py\nsrc/  (60 files)"
        )
        assert (await gateway.call("list", repo="far")).text.endswith("\nfar:d.py\nfar:lib/")
        assert (await gateway.call("list", path="far:lib", outline=True)).text.endswith("  5-7: def b(self, x)")
        everywhere = (await gateway.call("list", path="{a,c}.py", format="json")).json()
    assert [(hit["repo"], hit["path"]) for hit in everywhere["hits"]] == [("shop", "a.py"), ("far", "lib/c.py")]


async def test_a_large_folder_is_summed_up_in_text_and_whole_in_json(connect, shop):
    async with connect(shop) as gateway:
        assert (await gateway.call("list", path="src")).text.endswith("\nsrc/x/  (30 files)\nsrc/y/  (30 files)")
        pages = await gateway.pages("list", path="src", limit=25)
        assert "selects no file" in (await gateway.call("list", path="*.rs")).text
    assert [len(page["hits"]) for page in pages] == [25, 25, 10]
    assert len({path for page in pages for path in paths_of(page)}) == 60


async def test_an_outline(connect, shop):
    async with connect(shop) as gateway:
        text = (await gateway.call("list", path="a.py", outline=True)).text
        page = (await gateway.call("list", path="a.py", outline="true", format="json")).json()
    assert text.endswith("\na.py\n1: LIMIT = 3\n4-7: class A\n  5-7: def b(self, x)")
    assert [span["symbol"] for span in page["hits"][0]["spans"]] == ["LIMIT", "A", "A.b", "A.b.inner"]


async def test_outlines_page_without_loss(connect, tmp_path):
    sizes = {"a.py": 5, "b.py": 400, "c.py": 90, "d.py": 1}
    root = write_tree(
        tmp_path / "r", {p: "".join(f"def {p[0]}{n}(): pass\n" for n in range(s)) for p, s in sizes.items()}
    )
    async with connect(root) as gateway:
        pages = await text_pages(gateway, "list", outline=True, max_tokens=600)
    listed = [line.partition("def ")[2] for page in pages for line in page.split("\n") if "def " in line]
    assert listed == [f"{path[0]}{n}()" for path, size in sizes.items() for n in range(size)]
    assert max(map(len, pages)) < 2400
