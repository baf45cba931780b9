"""`grepmux doctor`, as a command."""

import re
import subprocess
import sys

import yaml

from tests.plugins.opengrok.double import OpenGrokDouble
from tests.plugins.zoekt.double import ZoektDouble
from tests.support.programs import require

CODE = {"pay.py": "def charge_card(card):\n    return card\n"}
LOCAL = {"ripgrep": {}, "symbols": {}, "semantic": {"embedder": "none"}, "structural": {}}


def doctor(user, backends, cwd=None):
    user.write({"~/backends.yaml": yaml.safe_dump({"backends": backends}, sort_keys=False)})
    argv = [sys.executable, "-m", "grepmux", "doctor", "--config", user.path("~/backends.yaml")]
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, timeout=120)
    parts = re.findall(r"^(ok|warn|FAIL) +([^:\n]+)(.*(?:\n {8}.*)*)", done.stdout, re.MULTILINE)
    return done.returncode, {name: (verdict, text) for verdict, name, text in parts}


def test_each_backend_answers_a_real_query_and_is_timed(user):
    require("rg")
    user.write(CODE)
    with OpenGrokDouble({"far": CODE}) as opengrok, ZoektDouble({"farther": CODE}) as zoekt:
        status, found = doctor(user, LOCAL | {"opengrok": {"url": opengrok.url}, "zoekt": {"url": zoekt.url}})
    asked = {
        "ripgrep": 'literal "charge_card"',
        "symbols": 'symbol "charge_card"',
        "semantic": 'semantic "charge_card"',
    }
    for name, query in (asked | dict.fromkeys(("opengrok", "zoekt"), 'literal "return"')).items():
        assert found[name][0] == "ok" and re.search(rf"{query}: 1 file, \d+ ms", found[name][1]), found[name]
    assert status == 0


def test_a_backend_that_fails_gets_its_fix_and_the_others_are_still_tried(user):
    require("rg")
    user.write({"notes.txt": "Plain words only.\n"})
    with OpenGrokDouble({"far": CODE}, basic=("me", "right")) as opengrok, ZoektDouble({}, rpc=False) as zoekt:
        locked = {"url": opengrok.url, "username": "me", "password": "wr0ng-s3cret"}
        status, found = doctor(user, {"opengrok": locked, "zoekt": {"url": zoekt.url}, **LOCAL})
    assert status == 2 and [found[name][0] for name in ("opengrok", "zoekt", *LOCAL)] == ["FAIL"] * 2 + ["ok"] * 4
    assert "credentials" in found["opengrok"][1] and "-rpc" in found["zoekt"][1] and "s3cret" not in str(found)


def test_a_healthy_server_whose_search_fails_or_finds_nothing_is_not_ok(user):
    with OpenGrokDouble({"far": CODE}) as broken, OpenGrokDouble({"far": {"a.txt": "x"}}) as bare:
        broken.answers["/api/v1/search"] = (503, {}, b"")
        backends = {name: {"kind": "opengrok", "url": server.url} for name, server in (("a", broken), ("b", bare))}
        status, found = doctor(user, backends)
    assert (status, found["a"][0], found["b"][0], found["root shop"][0]) == (2, "FAIL", "warn", "warn")
    assert "503" in found["a"][1] and "indexed your projects" in found["b"][1]


def test_with_no_root_it_says_how_to_set_one(user):
    status, found = doctor(user, LOCAL, cwd=user.home)
    assert status == 2 and found["gateway"][0] == "FAIL" and "--root" in found["gateway"][1]


def test_the_clients_entries_are_checked(user):
    stale = {"grepmux": {"command": "/gone/grepmux", "args": ["serve"]}, "old": {"command": "lgrep"}}
    user.write({**CODE, ".cursor/mcp.json": {"mcpServers": stale}, ".gemini/settings.json": {}})
    user.init("--client", "claude-code", "--yes")
    status, found = doctor(user, {"ripgrep": {}})
    assert status == 0 and found["client claude-code"] == ("ok", ": entry in .mcp.json")
    assert "/gone/grepmux, which is gone" in found["client cursor"][1] and '"old" (lgrep)' in found["client cursor"][1]
    assert "grepmux init --client gemini" in found["client gemini"][1]


def test_language_servers_are_named_but_not_run(user, monkeypatch):
    user.write({**CODE, "~/bin/gopls": f"#!/bin/sh\ntouch {user.home}/ran\n"})
    user.path("~/bin/gopls").chmod(0o755)
    monkeypatch.setenv("PATH", str(user.home / "bin"), prepend=":")
    verdict, text = doctor(user, {"ripgrep": {}})[1]["language servers on PATH"]
    assert verdict == "ok" and "gopls" in text and "`lsp: {}`" in text and not user.path("~/ran").exists()


def test_an_entry_for_a_service_needs_its_token_and_a_folder_without_code_is_no_failure(user, monkeypatch):
    clients = ("claude-code", "cursor", "codex", "opencode", "gemini")
    user.init("--url", "https://code.example.com", *(f"--client={name}" for name in clients), "--yes")
    monkeypatch.delenv("GREPMUX_TOKEN", raising=False)
    status, found = doctor(user, LOCAL)
    assert status == 0 and all("GREPMUX_TOKEN, which is not set" in found[f"client {name}"][1] for name in clients)
    monkeypatch.setenv("GREPMUX_TOKEN", "a-token")
    found = doctor(user, LOCAL)[1]
    assert {found[f"client {name}"][0] for name in clients} == {"ok"}
