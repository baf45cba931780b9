"""`grepmux init` for a user of the replaced servers."""

import os
import sys
import tomllib

import pytest
import yaml

from grepmux.config.loader import load_config
from grepmux.host.plugins import load_plugins

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the user's files are given by their places on Linux")

DESKTOP = "~/.config/Claude/claude_desktop_config.json"
URL = "https://og.example.com/source"
OPENGROK = {
    "command": "node",
    "args": ["/opt/og/dist/index.js"],
    "env": {
        "OPENGROK_URL": URL,
        "OPENGROK_TOKEN": "og-s3cret",
        "OPENGROK_DEFAULT_PROJECT": "shop, lib",
        "OPENGROK_TIMEOUT_MS": "9000",
    },
}
FIVE = {
    "rg": {
        "command": "npx",
        "args": ["-y", "@atef_andrus/mcp-ripgrep@1.2.0", "--allow-dir", "../lib", "--max-result-chars=1234"],
    },
    "og": OPENGROK,
    "lgrep": {"command": "uvx", "args": ["lgrep"], "env": {"VOYAGE_API_KEY": "pa-s3cret", "LGREP_LOG_LEVEL": "DEBUG"}},
    "grove": {"command": "/usr/local/bin/grove", "args": ["serve"]},
    "ask": {
        "command": "node",
        "args": ["/opt/opencode-mcp/dist/index.js"],
        "env": {"OPENCODE_REPOS_DIR": "repos", "OPENCODE_REPO_TTL_DAYS": "7"},
    },
}
OTHER = {"files": {"command": "npx", "args": ["@modelcontextprotocol/server-filesystem", "/src/grove"]}}


def loaded(user, **env):
    config = load_config(user.config, load_plugins().kinds, {**os.environ, **env})
    return {backend.name: backend.settings for backend in config.backends}


def written(user):
    return yaml.safe_load(user.config.read_text())["backends"]


def servers(user, name=".mcp.json"):
    return user.json(name)["mcpServers"]


def test_five_servers_become_one_entry_and_one_configuration(user):
    user.write({".mcp.json": {"mcpServers": FIVE | OTHER}, "~/src/lib/a.py": ""})
    before = user.files()
    outcome = user.agree("--client", "claude-code")
    assert outcome.status == 0 and list(servers(user)) == ["files", "grepmux"]
    roots = ["--root", ".", "--root", str(user.home / "src/lib")]
    assert servers(user)["grepmux"]["args"] == ["serve", *roots, "--native", "main"]

    backends = loaded(user, OPENGROK_TOKEN="from-the-shell")
    assert list(backends) == ["ripgrep", "symbols", "semantic", "structural", "opengrok", "checkout"]
    assert backends["ripgrep"].max_result_chars == 1234
    assert backends["semantic"].embedder == "voyage"
    assert (backends["checkout"].dir, backends["checkout"].ttl_days) == (user.project / "repos", 7)
    assert (backends["opengrok"].url, backends["opengrok"].token) == (URL, "from-the-shell")
    assert ["shop", "lib"] in written(user)["opengrok"].values() and 9000 in written(user)["opengrok"].values()
    assert loaded(user)["opengrok"].token is None, "the gateway starts before the user has set the variable"

    assert not any(b"s3cret" in (data or b"") for data in user.files().values()) and "s3cret" not in outcome.out
    assert "Set OPENGROK_TOKEN" in outcome.out and "LGREP_LOG_LEVEL" in outcome.out and "to Voyage" in outcome.out

    assert "Already set up." in user.agree("--client", "claude-code").out
    user.init("--remove", "--yes")
    assert user.files() == before


def test_a_secret_that_is_set_stays_a_plain_reference(user, monkeypatch):
    monkeypatch.setenv("OPENGROK_TOKEN", "og-s3cret")
    user.write({".cursor/mcp.json": {"mcpServers": {"og": OPENGROK}}})
    assert "Set OPENGROK_TOKEN" not in user.agree("--client", "cursor").out
    assert written(user)["opengrok"]["token"] == "${OPENGROK_TOKEN}"
    assert servers(user, ".cursor/mcp.json")["grepmux"]["env"] == {"OPENGROK_TOKEN": "${env:OPENGROK_TOKEN}"}


def test_a_secret_moves_within_the_users_own_file(user):
    user.write({DESKTOP: {"mcpServers": {"og": OPENGROK}}})
    assert "s3cret" not in user.init("--client", "claude-desktop", "--yes").out + user.config.read_text()
    assert list(servers(user, DESKTOP)) == ["grepmux"]
    assert servers(user, DESKTOP)["grepmux"]["env"]["OPENGROK_TOKEN"] == "og-s3cret"


@pytest.mark.parametrize(
    ("old", "variable"), [("${env:MY_OG}", "MY_OG"), ("${input:og}", "OPENGROK_TOKEN")], ids=["variable", "prompt"]
)
def test_a_clients_own_reference_is_kept(user, old, variable):
    entry = OPENGROK | {"env": {"OPENGROK_URL": URL, "OPENGROK_TOKEN": old}}
    user.write({".vscode/mcp.json": {"servers": {"og": entry}}})
    user.agree("--client", "vscode")
    assert user.json(".vscode/mcp.json")["servers"]["grepmux"]["env"] == {variable: old}
    assert loaded(user, **{variable: "given"})["opengrok"].token == "given"


@pytest.mark.parametrize(
    "env",
    [
        {"OPENGROK_URL": URL, "OPENGROK_TOKEN": "${OG:-s3cret}"},
        {"OPENGROK_URL": "https://me:s3cret@og.example.com"},
        {"OPENGROK_URL": URL, "HTTPS_PROXY": "http://me:s3cret@proxy"},
        {"OPENGROK_URL": URL, "OPENGROK_USERNAME": "me", "OPENGROK_PASSWORD": "s3cret"},
    ],
)
def test_no_form_of_secret_is_copied(user, env):
    user.write({".mcp.json": {"mcpServers": {"og": OPENGROK | {"env": env}}}})
    outcome = user.agree("--client", "claude-code")
    assert list(servers(user)) == ["grepmux"]
    assert "s3cret" not in outcome.out + user.config.read_text() + user.path(".mcp.json").read_text()


def test_a_server_that_other_projects_use_is_retired_only_on_request(user):
    local = {"projects": {str(user.project): {"mcpServers": {"grove": FIVE["grove"]}}}}
    user.write({"~/.claude.json": {"mcpServers": {"og": OPENGROK}, **local}})
    before = user.files()
    assert "which your other projects use" in user.init("--client", "claude-code", "--yes").out
    assert list(servers(user, "~/.claude.json")) == ["og"] and "grove" not in user.path("~/.claude.json").read_text()
    assert written(user)["opengrok"]["url"] == URL and "s3cret" not in user.path(".mcp.json").read_text()
    user.init("--client", "claude-code", "--yes", "--retire")
    assert "mcpServers" not in user.json("~/.claude.json")
    user.init("--remove", "--yes")
    assert user.files() == before


def test_each_retirement_is_a_question(user):
    user.write({".mcp.json": {"mcpServers": {"og": OPENGROK, "grove": FIVE["grove"]}}})
    outcome = user.init("--client", "claude-code", typed="y\nno\nwhat\n\ny\n")
    assert 'Retire "og" (opengrok-mcp) in .mcp.json? [Y/n]' in outcome.out
    assert list(servers(user)) == ["og", "grepmux"]


def test_a_retired_entry_comes_back_into_a_file_that_was_edited_since(user):
    old = '[mcp_servers.og]\ncommand = "opengrok-mcp"\nenv_vars = ["OPENGROK_TOKEN"]\n'
    old += f'env = {{ OPENGROK_URL = "{URL}" }}\n'
    user.write({".codex/config.toml": old})
    file = user.path(".codex/config.toml")
    user.agree("--client", "codex")
    [(name, entry)] = tomllib.loads(file.read_text())["mcp_servers"].items()
    assert (name, entry["env_vars"]) == ("grepmux", ["OPENGROK_TOKEN"])
    file.write_text('model = "o4"\n' + file.read_text())
    user.init("--remove", "--yes")
    assert tomllib.loads(file.read_text()) == {"model": "o4", **tomllib.loads(old)}


def test_the_users_configuration_wins_and_keeps_its_comments(user):
    mine = "# mine\nbackends:\n  ripgrep: {Max-Result-Chars: 5}  # small\n  docs: {kind: mcp, command: docs}\n"
    user.write(
        {"~/.config/grepmux/backends.yaml": mine, ".mcp.json": {"mcpServers": {"rg": FIVE["rg"], "og": OPENGROK}}}
    )
    outcome = user.agree("--client", "claude-code")
    assert user.config.read_text().startswith(mine) and "keeps its own `max_result_chars`" in outcome.out
    assert list(loaded(user)) == ["ripgrep", "docs", "opengrok"] and loaded(user)["ripgrep"].max_result_chars == 5


def test_a_second_opengrok_server_gets_its_own_backend_and_variable(user):
    second = OPENGROK | {"env": {"OPENGROK_URL": "https://other.example.com", "OPENGROK_TOKEN": "two-s3cret"}}
    user.write({DESKTOP: {"mcpServers": {"og": OPENGROK, "again": OPENGROK, "other": second}}})
    user.init("--client", "claude-desktop", "--yes")
    backends = loaded(user, **servers(user, DESKTOP)["grepmux"]["env"])
    assert [(backends[name].url, backends[name].token) for name in list(backends)[4:]] == [
        (URL, "og-s3cret"),
        ("https://other.example.com", "two-s3cret"),
    ]


def test_an_opengrok_that_ran_by_default_goes_on_running(user, monkeypatch):
    monkeypatch.setenv("OPENGROK_URL", URL)
    user.write({".mcp.json": {"mcpServers": {"ask": FIVE["ask"]}}})
    user.agree("--client", "claude-code")
    monkeypatch.delenv("OPENGROK_URL")
    assert loaded(user)["opengrok"].url == URL


def test_grove_explore_brings_its_model(user):
    user.write({".mcp.json": {"mcpServers": {"grove": {"command": "grove-explore", "args": ["serve"]}}}})
    user.write({".grove/config.json": {"explore": {"base_url": "http://localhost:9/v1", "model": "small"}}})
    user.agree("--client", "claude-code")
    assert (loaded(user)["explore"].url, loaded(user)["explore"].model) == ("http://localhost:9/v1", "small")


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ({"command": "npx", "args": ["opengrok-mcp"]}, "`url` was not found"),
        (FIVE["ask"] | {"env": {"OPENCODE_REPO_TTL_DAYS": "soon"}}, "ttl_days must be a number"),
    ],
)
def test_a_server_whose_settings_cannot_be_carried_stays(user, entry, reason):
    user.write({".mcp.json": {"mcpServers": {"old": entry}}})
    assert reason in user.init("--client", "claude-code", "--yes", "--retire").out
    assert list(servers(user)) == ["old", "grepmux"] and not user.config.exists()


@pytest.mark.parametrize("fault", ["~/.config/grepmux/backends.yaml", "~/.config/grepmux"])
def test_nothing_is_retired_while_the_configuration_cannot_be_written(user, fault):
    user.write({fault: "backends: [\n", ".mcp.json": {"mcpServers": {"og": OPENGROK}}})
    assert user.agree("--client", "claude-code").status == 2
    assert servers(user)["og"] == OPENGROK


def test_the_configuration_stays_until_the_last_project_leaves(user):
    user.write({".mcp.json": {"mcpServers": {"og": OPENGROK}}, "~/src/lib/a.py": ""})
    user.agree("--client", "claude-code")
    user.agree("--client", "claude-code", "--root", "~/src/lib")
    assert "still starts grepmux" in user.init("--remove", "--yes").out and user.config.exists()
    user.init("--remove", "--yes", "--root", "~/src/lib")
    assert not user.config.exists()


@pytest.mark.parametrize(
    ("entry", "retired"),
    [
        ({"type": "remote", "url": "http://localhost:6285/mcp"}, True),
        ({"command": ["uvx", "--from", "git+https://github.com/Sharper-Flow/lgrep.git", "lgrep"]}, True),
        ({"command": ["python3", "-m", "lgrep.server"]}, True),
        ({"command": ["cmd", "/c", "npx", "-y", "@atef_andrus/mcp-ripgrep"]}, True),
        ({"command": ["C:\\bin\\grove.exe", "serve"]}, True),
        ({"command": ["lgrep"], "enabled": False}, False),
        ({"command": ["node", "/src/grove/tools/server.js"]}, False),
        ({"command": ["mcp-server-git", "--repository", "/src/lgrep"]}, False),
    ],
)
def test_a_server_is_known_by_its_program(user, entry, retired):
    user.write({"opencode.json": {"mcp": {"lgrep": entry}}})
    user.init("--client", "opencode", "--yes")
    assert ("lgrep" not in user.json("opencode.json")["mcp"]) is retired


@pytest.mark.parametrize(("program", "carried"), [("/opt/bin/opencode", True), ("./tools/opencode", False)])
def test_a_project_cannot_put_a_program_of_its_own_into_the_users_configuration(user, program, carried):
    user.write({".mcp.json": {"mcpServers": {"ask": FIVE["ask"] | {"env": {"OPENCODE_BIN": program}}}}})
    outcome = user.agree("--client", "claude-code")
    assert (program in user.config.read_text(), "Not carried over" not in outcome.out) == (carried, carried)
