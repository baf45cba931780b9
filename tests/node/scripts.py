"""Runs this folder's scripts against the packages of its `package.json`, wherever those are installed."""

import os
from pathlib import Path

from tests.support.programs import require


def node_script(name):
    """The command and the environment. The packages are found through a program of theirs on PATH."""
    modules = Path(require("mcp-server-everything")).parent.parent
    return [require("node"), str(Path(__file__).with_name(name))], {**os.environ, "NODE_PATH": str(modules)}
