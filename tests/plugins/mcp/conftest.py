import pytest

from tests.plugins.mcp.script import Script
from tests.support.trees import write_tree


@pytest.fixture
def root(tmp_path):
    write_tree(tmp_path / "shop", {"a.py": "needle = 1\n"})
    return tmp_path / "shop"


@pytest.fixture
def script(tmp_path):
    return Script(tmp_path / "script.log")
