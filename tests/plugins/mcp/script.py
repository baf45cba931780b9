"""The test's side of `scripted_server.py`."""

import json
import sys
from functools import partial
from pathlib import Path

import anyio

from tests.support import waiting


class Script:
    def __init__(self, log, manner="plain"):
        self.log = log
        server = Path(__file__).with_name("scripted_server.py")
        self.settings = {"kind": "mcp", "command": sys.executable, "args": ["-S", str(server), str(log), manner]}

    def events(self, kind):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [event for event in map(json.loads, lines) if event["event"] == kind]

    def go(self):
        """Let a `slow` server finish its start."""
        Path(f"{self.log}.go").touch()


until = partial(waiting.until, seconds=30)


async def tools_of(gateway, wanted="up_echo"):
    """The gateway's tools by name, once `wanted` is among them."""
    with anyio.fail_after(30):
        while wanted not in (tools := await gateway.tools()):
            await anyio.sleep(0.05)
    return tools


def states_of(reply):
    return {backend["name"]: backend["state"] for backend in reply.json()["backends"]}
