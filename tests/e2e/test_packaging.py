"""The package as users get it: resolved for each platform, and installed outside the checkout with its dependencies.

These tests reach the package index.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from uv import find_uv_bin

from grepmux import __version__
from grepmux.cli.parser import build_parser
from tests.support import engines
from tests.support.trees import git_repo, write_tree

program = engines.program

TOP = Path(__file__).parents[2]
OLDEST, NEWEST = "3.11", "3.15"
SHOP = {
    "pay.py": 'def charge(card):\n    """Take the payment, and try again if the bank declines."""\n    return card\n',
    "cart.py": "from pay import charge\n\n\ndef checkout(cart):\n    return charge(cart.card)\n",
}


def run(*argv, status=0, **options):
    done = subprocess.run([*map(str, argv)], capture_output=True, encoding="utf-8", check=False, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr * bool(status)


def wheels_for(platform, python, *flags):
    target = ["--python-platform", platform, "--python-version", python, "--python", sys.executable]
    resolving = [find_uv_bin(), "pip", "compile", TOP / "pyproject.toml", "--only-binary", ":all:", *target, *flags]
    return set(re.findall(r"(?m)^([\w-]+)==", run(*resolving, env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "13.0"})))


@pytest.mark.parametrize("python", [OLDEST, "3.14", NEWEST])
@pytest.mark.parametrize(
    "platform",
    [
        "x86_64-unknown-linux-gnu",
        "aarch64-unknown-linux-gnu",
        "x86_64-unknown-linux-musl",
        "x86_64-apple-darwin",
        "aarch64-apple-darwin",
        "x86_64-pc-windows-msvc",
    ],
)
def test_wheels_alone_resolve(platform, python):
    assert "tree-sitter-python" in wheels_for(platform, python)
    if "musl" not in platform:
        full = wheels_for(platform, python, "--extra", "full")
        assert ("ast-grep-py" in full) == (python != NEWEST)
        assert ("onnxruntime" in full) == (python == OLDEST or (python != NEWEST and "darwin" not in platform))


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    """The command, and whether it has the `full` extra: the wheel is installed without it, the git URL with it."""
    folder = tmp_path_factory.mktemp("installed")
    project, uv = folder / "project", find_uv_bin()
    for name in ("src", "plugins"):
        shutil.copytree(TOP / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    files = ("pyproject.toml", "README.md", "LICENSE", ".gitignore")
    git_repo(project, {name: (TOP / name).read_bytes() for name in files})
    requirement = f"grepmux[full] @ git+{project.as_uri()}"
    if request.param == "wheel":
        run(uv, "build", "--python", sys.executable, "--out-dir", folder / "dist", project)
        (requirement,) = (folder / "dist").glob("*.whl")
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    run(uv, "tool", "install", "--compile-bytecode", "--python", sys.executable, requirement, env=os.environ | places)
    shutil.rmtree(project, ignore_errors=True)
    library = Path(sysconfig.get_path("purelib", vars={"base": folder / "tools/grepmux"}))
    assert (library / f"grepmux-{__version__}.dist-info/licenses/LICENSE").is_file()
    is_full = (library / "onnxruntime").is_dir()
    assert is_full == (request.param == "git")
    return shutil.which("grepmux", path=folder / "bin"), is_full


@pytest.mark.usefixtures("program")
async def test_an_installed_copy_does_the_main_job(installed, tmp_path):
    grepmux, is_full = installed
    root = git_repo(tmp_path / "shop", SHOP)
    server = StdioServerParameters(command=grepmux, args=["serve"], cwd=root, env=dict(os.environ))
    async with Client(server) as client:

        async def files_for(tool, **arguments):
            reply = (await client.call_tool(tool, {**arguments, "format": "json"})).content[0].text
            page = json.loads(reply)
            assert page["complete"], reply
            return [hit["path"] for hit in page["hits"]]

        assert await files_for("search", query=r"def check\w+") == ["cart.py"]
        assert await files_for("symbol", name="charge") == ["pay.py", "cart.py"]
        run(grepmux, "index", cwd=root)
        assert (await files_for("search", query="what happens when the bank declines a payment?"))[0] == "pay.py"
        status = (await client.call_tool("status", {})).content[0].text
        assert ("onnxruntime" in status) != is_full, status
        shape = (await client.call_tool("search", {"query": "charge($A.card)", "mode": "structural"})).content[0].text
        assert ("cart.py" if is_full else "full") in shape


def test_an_installed_copy_has_every_plugin_and_is_well(installed, tmp_path):
    grepmux, _ = installed
    root = write_tree(tmp_path / "shop", SHOP)
    assert run(grepmux, "--version") == f"grepmux {__version__}\n"
    kinds = json.loads(run(grepmux, "schema"))["properties"]["backends"]["properties"]
    assert {plugin.parent.name for plugin in TOP.glob("plugins/*/grepmux_*")} <= set(kinds)
    assert "FAIL" not in run(grepmux, "doctor", cwd=root)


def test_the_registrys_entry_starts_this_version():
    entry = json.loads((TOP / "server.json").read_text())
    (package,) = entry["packages"]
    assert entry["version"] == package["version"] == __version__
    verb, *flags = package["packageArguments"]
    for flag in flags:
        for value in flag.get("choices", ["."]):
            build_parser(verb["value"]).parse_args([verb["value"], flag["name"], value])
