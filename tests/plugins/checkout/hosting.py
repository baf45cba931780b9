"""A git host on local disk, and ways to watch and hold up what git does with it."""

import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.trees import git, git_repo, write_tree
from tests.support.waiting import until


class GitHost:
    """Holds `acme/lib`: `colour()` returns a colour that tells `main`, `dev` and the tag `v2` apart."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder / "host"
        self.dir = folder / "checkouts"
        self.store = self.dir / ".grepmux"
        self.settings = {"url_template": f"{self.folder.as_uri()}/{{repo}}", "dir": str(self.dir)}
        self.lib = git_repo(self.folder / "acme/lib", {"src/lib.py": source("amber"), "README.md": "A library.\n"})
        git(self.lib, "tag", "-a", "-m", "Two", "v2")
        git(self.lib, "switch", "-q", "-c", "dev")
        self.commit({"src/lib.py": "\n\n" + source("green")})
        git(self.lib, "switch", "-q", "main")
        self.commit({"src/lib.py": source("blue")})
        self._trace = folder / "git-trace"
        self._gate = folder / "gate"
        self.git_config = folder / "gitconfig"
        self.git_config.write_text("")
        monkeypatch.setenv("GIT_TRACE", str(self._trace))
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(self.git_config))
        monkeypatch.setenv("OPENCODE_MANIFEST_DIR", str(folder / "old-home"))

    def backends(self, **settings):
        return {"ripgrep": {}, "checkout": self.settings | settings}

    def commit(self, files):
        write_tree(self.lib, files)
        git(self.lib, "add", "-A", "-f")
        git(self.lib, "commit", "-q", "-m", "Change")
        return git(self.lib, "rev-parse", "HEAD")

    def git_commands(self):
        """The git commands that have run since the last look."""
        return re.findall(r"trace: built-in: git (\S+)", self._take_trace())

    def fetches(self):
        """How often the host was asked since the last look."""
        return len(re.findall(f"built-in: git upload-pack '?{re.escape(str(self.folder))}", self._take_trace()))

    def _take_trace(self):
        trace = self._trace.read_text(errors="replace") if self._trace.exists() else ""
        self._trace.write_text("")
        return trace

    def hold_transfers(self):
        """From now until `release`, a transfer stops after its first bytes."""
        script = self.git_config.with_name("slow-pack")
        script.write_text(
            f'#!/bin/sh\n"$@" | {{ dd bs=1 count=64 2>/dev/null; echo $$ > "{self._gate}.pid"\n'
            f'while [ ! -e "{self._gate}" ]; do sleep 0.05; done; cat; }}\n'
        )
        script.chmod(0o755)
        git(self.folder, "config", "--file", self.git_config, "uploadpack.packObjectsHook", script)

    async def held_transfer(self):
        """The process id of a transfer, once it has stopped."""
        file = self._gate.with_suffix(".pid")
        await until(lambda: file.exists() and file.read_text().strip())
        return int(file.read_text())

    def release(self):
        self._gate.touch()

    def manifest(self):
        return json.loads((self.store / "manifest.json").read_text())

    def age(self, days, *keys, ref=...):
        """Move the manifest's times into the past, for one ref or all."""
        manifest = self.manifest()
        then = datetime.now(UTC) - timedelta(days=days, minutes=1)
        for entry in manifest["checkouts"]:
            if ref in (..., entry["ref"]):
                entry.update(dict.fromkeys(keys or ["fetched_at"], then.isoformat()))
        (self.store / "manifest.json").write_text(json.dumps(manifest))
        for stamp in self.store.glob("*/git/grepmux-fetched"):
            os.utime(stamp, (then.timestamp(), then.timestamp()))


def source(colour):
    return f'def colour():\n    return "{colour}"\n'


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


async def colour_of(gateway, repo):
    reply = await gateway.call("search", query='return "', repo=repo, mode="literal", format="json")
    assert not reply.is_error, reply.text
    (hit,) = reply.json()["hits"]
    return hit["spans"][0]["text"].split('"')[1]


def command(backends, root, *arguments):
    """The argv of a `grepmux` command with these backends."""
    config = root.with_name("command.yaml")
    config.write_text(json.dumps({"backends": backends}))
    return [Path(sys.executable).with_name("grepmux"), *arguments, "--config", config, "--root", root]


def run_command(backends, root, *arguments):
    return subprocess.run(command(backends, root, *arguments), capture_output=True, text=True, check=False, timeout=120)
