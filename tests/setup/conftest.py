"""A throw-away user: a home, a project, and `grepmux init` run in them."""

import io
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from grepmux.cli import init
from grepmux.cli.parser import build_parser
from grepmux.config.locations import user_config_file
from grepmux.setup.record import Record
from tests.support.trees import write_tree

_OWN_PREFIXES = ("XDG_", "GREPMUX_", "OPENGROK_", "OPENCODE_", "LGREP_", "VOYAGE_", "CLAUDE_", "CODEX_", "ZOEKT_")
_SURROUNDINGS = ("GEMINI_", "SSL_", "SSH_", "HF_", "GIT_SSL", "GIT_SSH", "GIT_ASKPASS", "GIT_CONFIG_GLOBAL")


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@dataclass
class User:
    home: Path
    project: Path
    capsys: pytest.CaptureFixture
    monkeypatch: pytest.MonkeyPatch

    @property
    def config(self):
        return user_config_file()

    def init(self, *flags, typed=""):
        self.monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        status = init.run(build_parser("init").parse_args(["init", *map(str, flags)]))
        return Outcome(status, *self.capsys.readouterr())

    def agree(self, *flags):
        """Run init as one who types yes to the project's settings, and takes the usual answer to the rest."""
        with self.monkeypatch.context() as patch:
            patch.setattr("builtins.input", lambda question: print(question) or "y" * ("asks to" in question))
            return self.init(*flags)

    def write(self, files):
        """Paths are from the project, or from home after `~/`. A dict is written as JSON."""
        for name, content in files.items():
            text = json.dumps(content, indent=2) + "\n" if isinstance(content, dict) else content
            write_tree(self.home if name.startswith("~/") else self.project, {name.removeprefix("~/"): text})

    def path(self, name):
        return self.home / name[2:] if name.startswith("~/") else self.project / name

    def json(self, name):
        return json.loads(self.path(name).read_text())

    def files(self):
        """Every file and folder but grepmux's own state."""
        state = Record().folder
        paths = [
            path for path in self.home.rglob("*") if not (path.is_relative_to(state) or state.is_relative_to(path))
        ]
        return {path.relative_to(self.home).as_posix(): path.read_bytes() if path.is_file() else None for path in paths}


@pytest.fixture
def user(tmp_path, monkeypatch, capsys):
    home = tmp_path.resolve() / "home"
    project = home / "src" / "shop"
    project.mkdir(parents=True)
    for name in [
        name for name in os.environ if name.startswith(_OWN_PREFIXES + _SURROUNDINGS) or name.upper().endswith("_PROXY")
    ]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.chdir(project)
    return User(home, project, capsys, monkeypatch)
