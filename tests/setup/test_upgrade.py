"""What users stored with the first release opens whole.

`first_release/home.json` is a home folder before and after that release ran `init -y` for Claude Code and Codex, and
answered two questions with `ask`. Only the paths, and with them the record's digests, were changed.
"""

import hashlib
import json
import sys
from collections.abc import Mapping
from pathlib import Path

import pytest
import yaml

from grepmux.config.loader import load_config
from grepmux.host.plugins import load_plugins
from tests.support.model import ScriptedModel
from tests.support.trees import write_tree

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the user's files are given by their places on Linux")

STORED = Path(__file__).parent / "first_release"
HOME = json.loads((STORED / "home.json").read_text())
RECORD = ".local/state/grepmux/init.json"
CLIENTS = ("--client", "claude-code", "--client", "codex", "--yes")


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture
def ann(user, monkeypatch):
    moved = {name: text.replace("/home/ann", str(user.home)) for name, text in HOME["after"].items()}
    for name, text in HOME["after"].items():
        moved[RECORD] = moved[RECORD].replace(digest(text), digest(moved[name]))
    user.project = write_tree(user.home, moved) / "shop"
    monkeypatch.chdir(user.project)
    return user


def plain(value):
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def test_every_setting_keeps_its_value(ann):
    text = (STORED / "every_setting.yaml").read_text().replace("/home/ann", str(ann.home))
    write_tree(ann.home, {"every.yaml": text, "ca.pem": "", "env/pyvenv.cfg": ""})
    config, written = load_config(ann.home / "every.yaml", load_plugins().kinds, {}), yaml.safe_load(text)
    backends, http = written.pop("backends"), written.pop("http")
    assert {key: plain(getattr(config, key)) for key in written} == written
    assert {key: plain(getattr(config.http, key)) for key in http} == http
    assert {
        backend.name: {
            key: plain(getattr(backend.common if hasattr(backend.common, key) else backend.settings, key))
            for key in backends[backend.name]
        }
        for backend in config.backends
    } == backends


def test_init_mends_its_entries_and_keeps_the_configuration(ann):
    assert ann.init(*CLIENTS).status == 0
    entry = ann.json(".mcp.json")["mcpServers"]["grepmux"]
    assert entry["args"] == ["serve", "--native", "main"], "it serves the tools of what it replaced"
    assert entry["env"] == {"OPENGROK_TOKEN": "${OPENGROK_TOKEN}"}
    assert "--root" not in ann.path(".codex/config.toml").read_text()
    assert ann.config.read_text() == HOME["after"][".config/grepmux/backends.yaml"]
    ripgrep, *_, opengrok = load_config(ann.config, load_plugins().kinds, {"OPENGROK_TOKEN": "fake-token"}).backends
    assert ripgrep.settings.max_result_chars == 1234
    assert (opengrok.settings.token, opengrok.settings.default_projects) == ("fake-token", ("shop", "lib"))


@pytest.mark.parametrize("mended", [False, True])
def test_remove_undoes_what_the_first_release_did(ann, mended):
    if mended:
        ann.init(*CLIENTS)
    assert ann.init("--remove", "--yes").status == 0
    assert {name: data.decode() for name, data in ann.files().items() if data is not None} == HOME["before"]


async def test_a_thread_is_shown_as_it_was_and_goes_on(ann, connect):
    (file,) = ann.home.glob(".local/state/grepmux/threads/*.json")
    turns = json.loads(file.read_text())["turns"]
    with ScriptedModel() as model:
        model.then("cart.py:1")
        async with connect(ann.project, backends={"explore": {"url": model.url, "model": model.name}}) as gateway:
            assert (await gateway.call("ask", thread=file.stem)).text == HOME["last reply"].rstrip()
            assert not (await gateway.call("ask", thread=file.stem, question="Who calls it?")).is_error
    assert model.requests[0].said_by("user") == ["Where is the total?", "What does it return?", "Who calls it?"]
    assert json.loads(file.read_text())["turns"][:2] == turns
