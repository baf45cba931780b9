"""`dep:<package>`."""

import json
import sys
from importlib.metadata import version

import pytest

from tests.support.trees import git_repo, write_tree

BACKENDS = {"ripgrep": {}}
SITE = ".venv/lib/python3.11/site-packages"
EXPLOSIVE = "word = 1\nraise SystemExit('imported')\n"


def wheel(name, release, *paths):
    info = f"{name}-{release}.dist-info"
    record = "".join(f"{path},,\n" for path in (*paths, f"{info}/METADATA", "../../../bin/tool"))
    files = {**dict.fromkeys(paths, EXPLOSIVE), f"{info}/METADATA": f"Version: {release}\n", f"{info}/RECORD": record}
    return {f"{SITE}/{path}": text for path, text in files.items()}


def npm(folder, release):
    return {f"{folder}/package.json": json.dumps({"version": release}), f"{folder}/dist/index.js": "word\n"}


@pytest.fixture
def shop(tmp_path):
    root = git_repo(tmp_path / "shop", {".gitignore": ".venv\nnode_modules\ndist\n", "main.py": "word\n"})
    files = {
        **wheel("Py_Thing", "1.2", "thing/__init__.py", "thing/_api.py"),
        **wheel("six", "1.16", "six.py"),
        **wheel("twin", "3.0", "twin/__init__.py", "_twin/core.py"),
        **wheel("acme_cloud_a", "4.0", "acme/cloud/a/__init__.py"),
        **wheel("acme_cloud_b", "5.0", "acme/cloud/b.py"),
        **wheel("mine", "0.1", "__editable___mine_finder.py"),
        f"{SITE}/mine-0.1.dist-info/direct_url.json": '{"dir_info": {"editable": true}}',
        f"{SITE}/legacy-0.9-py3.11.egg-info/top_level.txt": "old\n",
        f"{SITE}/old/__init__.py": EXPLOSIVE,
        ".venv/bin/tool": "word\n",
        **npm("node_modules/left-pad", "1.3.0"),
        **npm("node_modules/@acme/ui", "2.0.0"),
        **npm("node_modules/.pnpm/linked@6.0.0/node_modules/linked", "6.0.0"),
        **npm("node_modules/.pnpm/@deep+one@7.0.0/node_modules/@deep/one", "7.0.0"),
    }
    write_tree(root, files)
    (root / "node_modules/linked").symlink_to(".pnpm/linked@6.0.0/node_modules/linked")
    return root


@pytest.mark.parametrize(
    ("name", "release", "paths"),
    [
        ("py-thing", "1.2", ["__init__.py", "_api.py"]),
        ("thing", "1.2", ["__init__.py", "_api.py"]),
        ("six", "1.16", ["six.py"]),
        ("twin", "3.0", ["_twin/core.py", "twin/__init__.py"]),
        ("acme-cloud-a", "4.0", ["__init__.py"]),
        ("acme-cloud-b", "5.0", ["b.py"]),
        ("acme.cloud.b", "5.0", ["b.py"]),
        ("acme", "", ["cloud/a/__init__.py", "cloud/b.py"]),
        ("legacy", "0.9", ["__init__.py"]),
        ("left-pad", "1.3.0", ["dist/index.js"]),
        ("@acme/ui", "2.0.0", ["dist/index.js"]),
        ("linked", "6.0.0", ["dist/index.js"]),
        ("@deep/one", "7.0.0", ["dist/index.js"]),
    ],
)
async def test_a_package_is_searched_alone_and_its_hits_can_be_read(connect, shop, name, release, paths):
    async with connect(shop, backends=BACKENDS) as gateway:
        reply = await gateway.call("search", query="word", repo=f"dep:{name}")
        places = sorted(line for line in reply.text.split("\n")[1:] if line.startswith("dep:"))
        assert places == [f"dep:{name}:{path}" for path in paths]
        assert release in reply.text.split("\n")[0]
        assert "1: word" in (await gateway.call("read", target=places[0])).text


async def test_a_real_package_in_a_configured_environment(connect, tmp_path):
    root = write_tree(tmp_path / "app", {"a.py": ""})
    async with connect(root, backends=BACKENDS, config={"environments": [sys.prefix]}) as gateway:
        reply = await gateway.call("search", query="def request(", repo="dep:httpx")
    assert "dep:httpx:_api.py" in reply.text and version("httpx") in reply.text


async def test_a_patched_module_is_noticed(connect, shop):
    async with connect(shop, backends=BACKENDS) as gateway:
        await gateway.call("search", query="word", repo="dep:six")
        write_tree(shop, {f"{SITE}/six.py": "word = 'patched'\n"})
        assert "patched" in (await gateway.call("search", query="word", repo="dep:six")).text


async def test_another_installed_version_is_mentioned(connect, shop):
    write_tree(shop, npm("node_modules/six", "9.9.9"))
    async with connect(shop, backends=BACKENDS) as gateway:
        assert "has 9.9.9" in (await gateway.call("search", query="word", repo="dep:six")).text


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("thng", "Did you mean 'thing'?"),
        ("mine", "editable"),
        ("", "package's name"),
        *((name, "not installed") for name in ("..", ".", "../../..", "@acme/..", "/etc", "*", "thing/../six")),
    ],
)
async def test_what_is_not_a_package_is_refused(connect, shop, name, cause):
    async with connect(shop, backends=BACKENDS) as gateway:
        reply = await gateway.call("search", query="word", repo=f"dep:{name}")
    assert reply.is_error and cause in reply.text


async def test_links_and_records_never_lead_outside(connect, shop, tmp_path):
    outside = write_tree(tmp_path / "outside", {"package.json": "{}", "s.py": "word secret\n"})
    (shop / "node_modules/away").symlink_to(outside)
    (shop / SITE / "gone").symlink_to(outside)
    (shop / SITE / "lone.py").symlink_to(outside / "s.py")
    (shop / SITE / "thing/link.py").symlink_to(outside / "s.py")
    write_tree(
        shop, {f"{SITE}/sly-1.dist-info/RECORD": f"../../../../../outside/s.py,,\n{outside}/s.py,,\ngone/s.py,,\n"}
    )
    async with connect(shop, backends=BACKENDS) as gateway:
        replies = [
            await gateway.call("search", query="word", repo=f"dep:{name}") for name in ("away", "gone", "lone", "sly")
        ]
        replies += [await gateway.call("read", target=f"dep:thing:{path}") for path in ("link.py", "../six.py")]
    assert all(reply.is_error and "word secret" not in reply.text for reply in replies)


async def test_an_environment_that_is_linked_in_must_be_named(connect, shop, tmp_path):
    app = write_tree(tmp_path / "app", {"a.py": ""})
    (app / ".venv").symlink_to(shop / ".venv")
    async with connect(app, backends=BACKENDS) as gateway:
        assert "`environments`" in (await gateway.call("search", query="word", repo="dep:six")).text
    async with connect(app, backends=BACKENDS, config={"environments": [str(app / ".venv")]}) as gateway:
        assert "dep:six:six.py" in (await gateway.call("search", query="word", repo="dep:six")).text
