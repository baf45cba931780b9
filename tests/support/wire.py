"""A gateway process spoken to in raw JSON-RPC, for what the SDK's client would hide."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.trees import write_tree


class Wire:
    def __init__(self, process):
        self.process = process
        self._next_id = 0

    def send(self, method, **params):
        self._next_id += 1
        self._write({"id": self._next_id, "method": method, "params": params})
        return self._next_id

    def notify(self, method, **params):
        self._write({"method": method, "params": params})

    def call(self, tool, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def receive(self):
        """The next result. Every line must be a protocol message."""
        while "id" not in (message := json.loads(self.process.stdout.readline())):
            assert message["jsonrpc"] == "2.0"
        return message

    def text(self):
        return self.receive()["result"]["content"][0]["text"]

    def shake_hands(self, revision="2025-11-25"):
        self.send("initialize", protocolVersion=revision, capabilities={}, clientInfo={"name": "test", "version": "1"})
        result = self.receive()["result"]
        self.notify("notifications/initialized")
        return result

    def _write(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        self.process.stdin.flush()


@contextmanager
def wire(root, config, **env):
    file = write_tree(Path(root).parent, {"wire.yaml": json.dumps(config)}) / "wire.yaml"
    argv = [sys.executable, "-m", "grepmux", "serve", "--root", str(root), "--config", str(file)]
    with subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | env
    ) as process:
        try:
            yield Wire(process)
        finally:
            process.kill()


def install_plugins(folder, **modules):
    """Lay out modules as an installed distribution with their entry points. Put the folder on PYTHONPATH."""
    points = "[grepmux]\n" + "".join(f"{name} = {name}\n" for name in modules)
    info = {"demo-1.dist-info/METADATA": "Name: demo\nVersion: 1\n", "demo-1.dist-info/entry_points.txt": points}
    return str(write_tree(folder, info | {f"{name}.py": source for name, source in modules.items()}))


def eventually(condition, seconds=60):
    until = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < until:
        time.sleep(0.05)
    return result
