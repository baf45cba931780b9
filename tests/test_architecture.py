"""The arrows point one way, and a start stays light."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

TOP = Path(__file__).parent.parent
# A part imports only those before it.
LAYERS = [
    "api",
    "kit",
    "query",
    "config",
    "host",
    "repos",
    "index",
    "search",
    "render",
    "tools",
    "gateway",
    "server",
    "setup",
    "cli",
    "testing",
]


def _imports(file):
    """The modules that a file imports: at its top, in a function, or for type checking alone."""
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


@pytest.mark.parametrize("layer", LAYERS)
def test_the_core_imports_downwards_and_never_a_plugin(layer):
    source = TOP / "src/grepmux"
    files = [*(source / layer).rglob("*.py"), *source.glob(f"{layer}.py")]
    allowed = ("grepmux", *(f"grepmux.{name}" for name in LAYERS[: LAYERS.index(layer) + 1]))
    own = [(file.name, name) for file in files for name in _imports(file) if name.startswith("grepmux")]
    assert files
    assert [(file, name) for file, name in own if ".".join(name.split(".")[:2]) not in allowed] == []


def test_every_part_of_the_core_has_a_layer():
    parts = {path.stem for path in (TOP / "src/grepmux").iterdir() if path.name[0] != "_" and path.name != "py.typed"}
    assert parts == set(LAYERS)


def test_no_modules_import_each_other_in_a_circle():
    folders = [TOP / "src", *TOP.glob("plugins/*")]
    files = {".".join(f.relative_to(top).with_suffix("").parts): f for top in folders for f in top.rglob("*.py")}
    # A package's `__init__` imports its modules on first use, and they import its names.
    graph = {name: set(_imports(file)) & set(files) for name, file in files.items() if not name.endswith("__init__")}
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)


def test_no_stage_of_a_search_imports_a_later_one():
    stages = ["plan", "gather", "clues", "merge", "lines", "survey", "rank", "page", "fill", "result", "pipeline"]
    for position, stage in enumerate(stages):
        used = {name.removeprefix("grepmux.search.") for name in _imports(TOP / f"src/grepmux/search/{stage}.py")}
        assert used & set(stages[position:]) == set(), stage


@pytest.mark.parametrize("package", sorted(TOP.glob("plugins/*/grepmux_*")), ids=lambda path: path.name)
def test_a_plugin_imports_only_the_api_the_kit_and_itself(package):
    own = {name for file in package.rglob("*.py") for name in _imports(file) if name.startswith("grepmux")}
    others = {name for name in own if name.split(".")[0] != package.name and not name.startswith("grepmux.kit")}
    assert others == {"grepmux.api"}


def test_listing_the_tools_loads_nothing_heavy(tmp_path):
    (tmp_path / "all.yaml").write_text(
        "backends: {ripgrep: , symbols: , semantic: , checkout: , opengrok: {url: 'http://127.0.0.1:1'}}"
    )
    script = """
import sys, anyio
from grepmux.gateway import open_gateway
async def main():
    async with open_gateway("all.yaml", ["."]) as gateway:
        assert len(await gateway.tools.listing()) > 20
anyio.run(main)
print(sorted({"mcp", "httpx", "numpy", "onnxruntime", "tree_sitter", "tokenizers"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "[]\n"
