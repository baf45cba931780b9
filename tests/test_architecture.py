"""The arrows point one way, and a start stays light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

TOP = Path(__file__).parent.parent
# A part imports only those before it.
LAYERS = [
    "api",
    "kit",
    "query",
    "repos",
    "index",
    "config",
    "host",
    "search",
    "tools",
    "gateway",
    "server",
    "setup",
    "cli",
    "testing",
]


def _imports(file):
    """The modules that a file imports when it runs; those for type checking alone are left out."""
    pending = [ast.parse(file.read_text("utf-8"))]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            pending += ast.iter_child_nodes(node)


@pytest.mark.parametrize("layer", LAYERS)
def test_the_core_imports_downwards_and_never_a_plugin(layer):
    source = TOP / "src/grepmux"
    files = [*(source / layer).rglob("*.py"), *source.glob(f"{layer}.py")]
    allowed = ("grepmux", *(f"grepmux.{name}" for name in LAYERS[: LAYERS.index(layer) + 1]))
    own = [(file.name, name) for file in files for name in _imports(file) if name.startswith("grepmux")]
    assert files
    assert [(file, name) for file, name in own if ".".join(name.split(".")[:2]) not in allowed] == []


@pytest.mark.parametrize("package", sorted(TOP.glob("plugins/*/grepmux_*")), ids=lambda path: path.name)
def test_a_plugin_imports_only_the_api_the_kit_and_itself(package):
    own = {name for file in package.rglob("*.py") for name in _imports(file) if name.startswith("grepmux")}
    others = {name for name in own if name.split(".")[0] != package.name and not name.startswith("grepmux.kit.")}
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
