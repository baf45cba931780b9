import pytest

from tests.support.results import cursor_in, lines_in_text, text_pages
from tests.support.trees import git_repo, write_tree

CLIENT = (
    "import os\n\n\nclass Client:\n    @retry\n    def send(self):\n        return 1\n\n"
    "    def close(self):\n        pass\n"
)
SEND = "5:     @retry\n6:     def send(self):\n7:         return 1"


@pytest.fixture
def shop(tmp_path):
    root = git_repo(tmp_path / "shop", {"src/client.py": CLIENT, "empty.py": "", "logo.png": b"\0PNG"})
    (tmp_path / "outside.txt").write_text("private\n")
    (root / "link.txt").symlink_to(tmp_path / "outside.txt")
    return root


@pytest.mark.parametrize(
    "target",
    [
        "src/client.py:5-7",
        "src/client.py:7",
        "src/client.py:7:9",
        "src/client.py#Client.send",
        "src/client.py#send",
        "src/client.py::Client::send",
        "src/client.py#L5-L7",
        "shop:src/client.py#Client/send",
        "src\\client.py:5-7",
        "./src/client.py:5-7",
        "{root}/src/client.py:6",
    ],
)
async def test_every_form_of_target(connect, shop, target):
    async with connect(shop) as gateway:
        heading, _, body = (await gateway.call("read", target=target.format(root=shop))).text.partition("\n")
    assert heading.startswith("src/client.py:5-7")
    assert body == SEND


async def test_one_bad_target_among_several_costs_one_line(connect, shop):
    async with connect(shop) as gateway:
        reply = await gateway.call("read", target="src/client.py#send\nnope.py\nempty.py")
        page = (await gateway.call("read", target=["src/client.py:1-1", "empty.py"], format="json")).json()
    assert reply.text.startswith("PARTIAL: 1 target failed\nThere is no file 'nope.py'")
    assert SEND in reply.text
    assert reply.text.endswith("empty.py | the file is empty")
    assert [file["text"] for file in page["files"]] == ["import os", ""]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("client.py", "Did you mean src/client.py?"),
        ("src/client.py#sned", "Did you mean Client.send"),
        ("src/client.py:99", "has 10 lines"),
        ("src/client.py:7-5", "runs upwards"),
        ("src", "Use list"),
        ("logo.png", "binary"),
        ("link.txt", "outside"),
        ("../outside.txt", "outside"),
        ("{root}/../outside.txt", "outside"),
        (".git/config", "git's own data"),
        ("shpo:src/client.py", "Did you mean 'shop'?"),
        ("", "A target is"),
    ],
)
async def test_bad_targets(connect, shop, target, message):
    async with connect(shop) as gateway:
        reply = await gateway.call("read", target=target.format(root=shop))
    assert reply.is_error
    assert message in reply.text


async def test_a_long_file_gives_its_outline_and_then_every_line(connect, tmp_path):
    root = write_tree(tmp_path / "r", {"long.py": "".join(f"def f{n}():\n" + "    x = 1\n" * 29 for n in range(50))})
    async with connect(root) as gateway:
        outline, *pages = await text_pages(gateway, "read", target="long.py")
        (root / "long.py").write_text("changed\n" * 5000)
        stale = await gateway.call("read", target="long.py", cursor=cursor_in(pages[0]))
    assert "\n31-60: def f1()\n" in outline
    assert [line for _, line in lines_in_text(pages)] == list(range(1, 1501))
    assert max(map(len, pages)) < 8000
    assert "changed since" in stale.text


async def test_a_file_in_two_roots_needs_its_repository(connect, shop, tmp_path):
    async with connect(shop, write_tree(tmp_path / "web", {"empty.py": "x\n"})) as gateway:
        assert "shop:empty.py or web:empty.py" in (await gateway.call("read", target="empty.py")).text
        assert (await gateway.call("read", target="empty.py", repo="web")).text == "web:empty.py:1-1 | of 1 line\n1: x"


async def test_a_file_too_large_to_hold_is_read_by_range(connect, tmp_path):
    root = write_tree(tmp_path / "r", {"huge.log": ("x" * 99 + "\n") * 400_000 + "the end\n"})
    async with connect(root) as gateway:
        assert (await gateway.call("read", target="huge.log:400001-400009")).text.endswith("\n400001: the end")
