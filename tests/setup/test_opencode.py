"""The real opencode, connected by `grepmux init` alone and driven by a scripted model."""

import json
import os
import subprocess
import sys

from tests.support.model import ScriptedModel, calls, opencode_config
from tests.support.programs import require
from tests.support.trees import git, git_repo

OFFLINE = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")


def grepmux(*arguments):
    return subprocess.run([sys.executable, "-m", "grepmux", *arguments], check=True, capture_output=True, text=True)


def test_opencode_searches_through_the_entry_that_init_wrote(user):
    opencode = require("opencode")
    git_repo(user.project, {"src/pay.py": "import time\n\n\ndef charge_card(card):\n    return card\n"})
    user.write({"~/.config/grepmux/backends.yaml": "backends:\n  ripgrep:\n  symbols:\n"})
    assert "opencode" in grepmux("init", "--dry-run").stdout.splitlines()[0]
    grepmux("init", "--client", "opencode", "--skill", "--yes")

    with ScriptedModel(calls(grepmux_search={"query": "charge_card"}), "It is in src/pay.py.") as model:
        settings = opencode_config(model) | {"autoupdate": False, "share": "disabled", "snapshot": False, "lsp": False}
        env = os.environ | {f"OPENCODE_DISABLE_{name}": "1" for name in OFFLINE}
        env |= {"OPENCODE_CONFIG_CONTENT": json.dumps(settings), "PWD": str(user.project)}
        argv = [opencode, "run", "--format", "json", "--pure", "--dir", user.project, "--title", "test"]
        run = subprocess.run(
            argv, input="Where is a card charged?", env=env, capture_output=True, text=True, timeout=180
        )

    assert run.returncode == 0 and "It is in src/pay.py." in run.stdout, run.stdout + run.stderr
    first, second = model.requests
    assert {"grepmux_search", "grepmux_symbol", "grepmux_read"} <= set(first.tools)
    assert "Use the `grepmux` MCP tools" in first.text and "Search and read code with grepmux" in json.dumps(first.body)
    [answer] = second.tool_results
    assert "src/pay.py\n4: def charge_card(card):" in answer and "complete" in answer

    grepmux("init", "--remove", "--yes")
    assert not git(user.project, "status", "--porcelain").strip()
