"""`name@ref` for a local root."""

import os
import subprocess
import time
from pathlib import Path

import anyio
import pytest

from grepmux.repos.copies import Copies
from grepmux.repos.git import export
from tests.git.traps import DAMAGE, set_traps, state_of
from tests.support.trees import git, git_repo, write_tree

BACKENDS = {"ripgrep": {}}


def commit(root, files):
    git(write_tree(root, files), "add", "-Af")
    git(root, "commit", "-qm", "Change")


@pytest.fixture
def shop(tmp_path):
    root = git_repo(tmp_path / "shop", {"a.py": "word = 'one'\n", "lib/b.py": "word = 'lib one'\n"})
    git(root, "tag", "-a", "-m", "First", "v1")
    git(root, "switch", "-qc", "feature/side")
    commit(root, {"a.py": "\nword = 'side'\n"})
    git(root, "switch", "-q", "main")
    return write_tree(root, {"a.py": "word = 'unsaved'\n"})


async def found(gateway, repo, query="word"):
    reply = await gateway.call("search", query=query, repo=repo, format="json")
    assert not reply.is_error, reply.text
    return {(hit["repo"], hit["path"]): hit["spans"][0]["text"] for hit in reply.json()["hits"]}


async def test_each_ref_has_its_own_files(connect, shop):
    short = git(shop, "rev-parse", "--short", "feature/side")
    names = {"shop": "unsaved", "shop@v1": "one", "shop@feature/side": "side", f"shop@{short}": "side"}
    async with connect(shop, backends=BACKENDS) as gateway:
        hits = await found(gateway, ",".join([*names, "shop@feature/side~1"]))
        read = await gateway.call("read", target="shop@feature/side:a.py")
    for name, text in {**names, "shop@feature/side~1": "one"}.items():
        assert hits[name, "a.py"] == f"word = '{text}'"
    assert "2: word = 'side'" in read.text


async def test_a_moved_branch_is_noticed(connect, shop):
    async with connect(shop, backends=BACKENDS) as gateway:
        assert (await found(gateway, "shop@main"))["shop@main", "a.py"] == "word = 'one'"
        commit(shop, {"a.py": "word = 'two'\n"})
        assert (await found(gateway, "shop@main"))["shop@main", "a.py"] == "word = 'two'"


async def test_a_branch_that_only_the_remote_has(connect, shop, tmp_path):
    git(tmp_path, "clone", "-q", shop, "clone")
    async with connect(tmp_path / "clone", backends=BACKENDS) as gateway:
        assert (await found(gateway, "clone@feature/side"))["clone@feature/side", "a.py"] == "word = 'side'"


@pytest.mark.parametrize("ref", ["mian", "--output=x", "main:a.py", ":/Start", "v1..main", "^main", "a b", "x" * 5000])
async def test_an_unknown_ref_is_an_error_with_near_names(connect, shop, ref):
    async with connect(shop, backends=BACKENDS) as gateway:
        reply = await gateway.call("search", query="word", repo=f"shop@{ref}")
    assert reply.is_error and "has no branch, tag or commit" in reply.text and "main" in reply.text


async def test_a_root_outside_git(connect, tmp_path):
    async with connect(write_tree(tmp_path / "plain", {"a": "word"}), backends=BACKENDS) as gateway:
        reply = await gateway.call("search", query="word", repo="plain@main")
    assert reply.is_error and "not in a git repository" in reply.text


async def test_a_root_below_the_top_gets_only_its_folder(connect, shop):
    async with connect(shop / "lib", backends=BACKENDS) as gateway:
        assert await found(gateway, "lib@v1") == {("lib@v1", "b.py"): "word = 'lib one'"}


async def test_every_committed_file_is_there_as_stored(connect, shop, monkeypatch):
    monkeypatch.setattr(export, "_BATCH_BYTES", 1000)
    rules = {".gitattributes": "hidden.py export-ignore\nsubst.py export-subst\n", ".gitignore": "ignored.py\n"}
    files = {
        "hidden.py": "mark",
        "ignored.py": "mark",
        "subst.py": "mark $Format:%H$",
        "new\nline": "mark",
        "-x": "mark",
    }
    commit(shop, {**rules, **files, "large.txt": "filler\n" * 50_000 + "mark"})
    async with connect(shop, backends=BACKENDS) as gateway:
        hits = await found(gateway, "shop@main", "mark")
    assert sorted(hits.values()) == sorted([*files.values(), "mark"])


async def test_nothing_is_written_or_run(connect, shop):
    sprung = set_traps(shop)
    before = state_of(shop)
    async with connect(shop, backends=BACKENDS) as gateway:
        assert len(await found(gateway, "shop@v1")) == 2
    assert state_of(shop) == before and not sprung.exists()


async def test_links_cannot_lead_outside(connect, shop, tmp_path):
    outside = write_tree(tmp_path / "outside", {"secret.txt": "word secret\n"})
    links = {"away": outside, "via": "away/secret.txt", "up": "..", "loop": "loop", "inside.py": "lib/b.py"}
    for name, target in links.items():
        (shop / name).symlink_to(target)
    commit(shop, {})
    async with connect(shop, backends=BACKENDS) as gateway:
        search = await gateway.call("search", query="word", repo="shop@main")
        refused = [
            await gateway.call("read", target=f"shop@main:{path}") for path in ("via", "away/secret.txt", "up/label")
        ]
        inside = await gateway.call("read", target="shop@main:inside.py")
    assert "secret" not in search.text and "leaves out 4 outward or broken links" in search.text
    assert all(reply.is_error for reply in refused)
    assert "lib one" in inside.text


async def test_a_commit_with_impossible_names_writes_nothing_outside(connect, shop, tmp_path):
    def store(*command, text):
        done = subprocess.run(["git", *command], cwd=shop, input=text, text=True, capture_output=True, check=True)
        return done.stdout.strip()

    outside = write_tree(tmp_path / "outside", {})
    blob, link = (store("hash-object", "-w", "--stdin", text=text) for text in ("word\n", str(outside)))
    inner = store("mktree", text=f"100644 blob {blob}\tescaped\n")
    entries = [f"040000 tree {inner}\t{name}" for name in ("..", ".git", "twin")]
    tree = store("mktree", text="\n".join([*entries, f"120000 blob {link}\ttwin", f"100644 blob {blob}\tfine", ""]))
    git(shop, "tag", "odd", git(shop, "commit-tree", "-m", "Odd", tree))
    async with connect(shop, backends=BACKENDS) as gateway:
        reply = await gateway.call("search", query="word", repo="shop@odd")
    assert "shop@odd:fine" in reply.text and "3 unusable file names" in reply.text
    assert not list(outside.iterdir())


async def test_a_cache_that_cannot_be_written_costs_a_warning(connect, shop, tmp_path):
    (tmp_path / "file").write_text("")
    async with connect(shop, backends=BACKENDS, env={"GREPMUX_CACHE_DIR": str(tmp_path / "file/cache")}) as gateway:
        reply = await gateway.call("search", query="word", repo="shop@v1")
    assert "word = 'one'" in reply.text and "cache folder cannot be written" in reply.text


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
async def test_a_damaged_copy_is_noticed_by_a_running_gateway_and_a_new_one(connect, shop, damage):
    def spoil():
        damage(next(Path(os.environ["GREPMUX_CACHE_DIR"]).glob("copies-1/*/files/lib/b.py")))

    async with connect(shop, backends=BACKENDS) as gateway:
        whole = await found(gateway, "shop@v1")
        assert len(whole) == 2
        spoil()
        assert await found(gateway, "shop@v1") == whole
    spoil()
    async with connect(shop, backends=BACKENDS) as gateway:
        assert await found(gateway, "shop@v1") == whole


async def test_a_damaged_copy_of_a_package_is_made_again(connect, shop):
    write_tree(shop, {".venv/lib/python3.11/site-packages/single.py": "word = 'package'\n"})
    async with connect(shop, backends=BACKENDS) as gateway:
        whole = await found(gateway, "dep:single")
        next(Path(os.environ["GREPMUX_CACHE_DIR"]).glob("copies-1/*/files/single.py")).write_text("")
        assert await found(gateway, "dep:single") == whole == {("dep:single", "single.py"): "word = 'package'"}


async def fill(folder):
    await anyio.sleep(0.01)
    write_tree(folder, {"a": "text"})
    return ""


async def test_gateways_that_race_share_one_copy(tmp_path):
    made = []

    async def make():
        made.append(await Copies(tmp_path).make("key", "shop", fill))

    async with anyio.create_task_group() as tasks:
        for _ in range(4):
            tasks.start_soon(make)
    assert len(set(made)) == 1 and len(list(tmp_path.glob("*/*"))) == 1


async def test_a_cancelled_or_damaged_copy_is_made_again(tmp_path):
    copies = Copies(tmp_path)
    with anyio.move_on_after(0.001):
        await copies.make("key", "shop", fill)
    assert await copies.find("key") is None and not list(tmp_path.glob("*/*"))
    copy = await copies.make("key", "shop", fill)
    copy.folder.rename(copy.folder.with_name("moved"))
    assert await copies.find("key") is None
    assert ((await copies.make("key", "shop", fill)).folder / "a").read_text() == "text"


async def test_prune_takes_only_old_copies_of_its_own(tmp_path):
    copies = Copies(tmp_path)
    old, fresh = [(await copies.make(name, name, fill)).folder.parent for name in ("old", "fresh")]
    foreign = [write_tree(old.parent / name, {"mine": "keep"}) for name in ("notes", "0" * 32, "partial-mine")]
    for folder in (old, *foreign):
        os.utime(folder, (time.time() - 8 * 86400,) * 2)
    assert [(pruned.what, pruned.reason) for pruned in await copies.prune(execute=False)] == [
        ("copy of old", "unused for 8 days")
    ]
    assert old.exists()
    await copies.prune(execute=True)
    assert set(old.parent.iterdir()) == {fresh, *foreign}


async def test_many_tags_do_not_hide_the_branches_from_an_unknown_ref(connect, shop):
    for number in range(40):
        git(shop, "tag", f"0.{number}")
    async with connect(shop, backends=BACKENDS) as gateway:
        assert "main" in (await gateway.call("search", query="word", repo="shop@trunk")).text
        assert "Did you mean 'v1'?" in (await gateway.call("search", query="word", repo="shop@V1")).text
