"""`grepmux init`: the entry, the instructions, the care with the user's files, and the way back."""

import os
import shlex
import shutil
import stat
import sys
import tomllib

import pytest
import yaml

from grepmux.cli.init import CLIENTS
from grepmux.cli.parser import build_parser
from grepmux.setup import jsonc
from grepmux.setup.clients import known_clients
from grepmux.setup.record import Record

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the user's files are given by their places on Linux")

DESKTOP = "~/.config/Claude/claude_desktop_config.json"
FILES = {
    "claude-code": (".mcp.json", "~/.claude.json", "mcpServers"),
    "claude-desktop": (DESKTOP, DESKTOP, "mcpServers"),
    "cursor": (".cursor/mcp.json", "~/.cursor/mcp.json", "mcpServers"),
    "vscode": (".vscode/mcp.json", "~/.config/Code/User/mcp.json", "servers"),
    "codex": (".codex/config.toml", "~/.codex/config.toml", "mcp_servers"),
    "gemini": (".gemini/settings.json", "~/.gemini/settings.json", "mcpServers"),
    "opencode": ("opencode.json", "~/.config/opencode/opencode.json", "mcp"),
}
EVERY_CLIENT = [word for name in CLIENTS for word in ("--client", name)]
COMMENTED = """\
{
  // my servers
  "servers": {
    "db": {"command": "db-mcp"}, /* keep */
  },
  "inputs": []
}
"""
TOML = """\
# my settings
model = "o4"

[mcp_servers.db] # the database
command = "db-mcp"

# profiles follow
[profiles.fast]
model = "mini"
"""


def command(user, client, scope=0):
    text = user.path(FILES[client][scope]).read_text()
    entry = (tomllib.loads if client == "codex" else jsonc.parse)(text)[FILES[client][2]]["grepmux"]
    return entry["command"] if client == "opencode" else [entry["command"], *entry["args"]]


def test_the_flag_offers_the_known_clients(tmp_path):
    assert [client.name for client in known_clients(tmp_path)] == list(CLIENTS) == list(FILES)


@pytest.mark.parametrize("client", CLIENTS)
def test_each_client_gets_an_absolute_command_and_the_unified_tools_alone(user, client):
    assert user.init("--client", client, "--yes").status == 0
    program, *arguments = command(user, client)
    assert os.path.isabs(program) and os.access(program, os.X_OK)
    root = {"claude-desktop": str(user.project), "cursor": "${workspaceFolder}", "vscode": "${workspaceFolder}"}
    assert arguments == ["serve", *(["--root", root[client]] if client in root else []), "--native", "none"]


def test_an_entry_for_every_project_follows_the_open_one(user):
    user.init(*EVERY_CLIENT, "--scope", "user", "--yes")
    assert {client: command(user, client, 1)[3:-2] for client in CLIENTS} == {
        "claude-code": [],
        "claude-desktop": [str(user.project)],
        "cursor": ["${workspaceFolder}"],
        "vscode": [],
        "codex": [],
        "gemini": [],
        "opencode": [],
    }
    assert list(user.project.iterdir()) == []


def test_clients_are_found_by_their_programs_and_their_files(user, monkeypatch):
    user.write({"~/bin/codex": "", "~/.cursor/extensions/x": "", ".mcp.json": {}})
    user.path("~/bin/codex").chmod(0o755)
    monkeypatch.setenv("PATH", str(user.home / "bin"))
    assert user.init("--dry-run").out.startswith("Clients: claude-code, cursor, codex\n")


def test_with_no_client_it_says_how_to_name_one(user, monkeypatch):
    monkeypatch.setenv("PATH", str(user.home))
    outcome = user.init("--yes")
    assert outcome.status == 2 and "--client" in outcome.err


@pytest.mark.parametrize("scope", ["project", "user"])
def test_a_second_run_changes_nothing_and_remove_restores_every_byte(user, scope):
    user.write({".vscode/mcp.json": COMMENTED, ".codex/config.toml": TOML, "CLAUDE.md": "# Rules"})
    user.write({"~/.claude.json": '{"numStartups":3}', "~/.codex/config.toml": TOML})
    before = user.files()
    flags = (*EVERY_CLIENT, "--scope", scope, "--skill", "--ignore-file", "--yes")
    assert user.init(*flags).status == 0
    after, backups = user.files(), list(Record().backups.iterdir())
    assert "Already set up." in user.init(*flags).out
    assert (user.files(), list(Record().backups.iterdir())) == (after, backups) and after != before
    assert user.init("--remove", "--scope", scope, "--yes").status == 0
    assert user.files() == before
    assert "Nothing to remove." in user.init("--remove", "--scope", scope, "--yes").out


def test_remove_keeps_what_the_user_added_since(user):
    original = {".vscode/mcp.json": COMMENTED, ".codex/config.toml": TOML, "AGENTS.md": "# Rules\n"}
    user.write(original)
    user.init("--client", "vscode", "--client", "codex", "--ignore-file", "--yes")
    additions = {".vscode/mcp.json": "// later\n", ".codex/config.toml": "# later\n", "AGENTS.md": "Later.\n"}
    for name, line in (additions | {".grepmuxignore": "big/\n"}).items():
        user.path(name).write_text(user.path(name).read_text() + line)
    outcome = user.init("--remove", "--yes")
    assert {name: user.path(name).read_text() for name in original} == {n: original[n] + additions[n] for n in original}
    assert ".grepmuxignore stays" in outcome.out and user.path(".grepmuxignore").exists()


def test_remove_works_without_the_record(user):
    user.write({".vscode/mcp.json": COMMENTED, "AGENTS.md": "# Rules\n"})
    before = user.files()
    user.init("--client", "vscode", "--yes")
    shutil.rmtree(Record().folder)
    user.init("--remove", "--yes")
    assert user.files() == before


def test_instructions_stay_while_another_client_reads_them(user):
    user.init("--client", "codex", "--client", "cursor", "--yes")
    user.init("--remove", "--client", "codex", "--yes")
    assert sorted(path.name for path in user.project.iterdir()) == [".cursor", "AGENTS.md"]


def test_claude_desktop_gains_and_loses_a_root_for_each_project(user, monkeypatch):
    other = user.home / "src" / "lib"
    other.mkdir()
    user.init("--client", "claude-desktop", "--yes")
    monkeypatch.chdir(other)
    user.init("--client", "claude-desktop", "--yes")
    assert command(user, "claude-desktop")[2:-2] == ["--root", str(user.project), "--root", str(other)]
    user.init("--remove", "--yes")
    assert command(user, "claude-desktop")[2:-2] == ["--root", str(user.project)]
    assert "Nothing to remove." in user.init("--remove", "--yes").out
    user.init("--remove", "--yes", "--root", user.project)
    assert not user.path(DESKTOP).exists()


def test_a_stale_entry_is_corrected_and_the_users_keys_stay(user):
    stale = {"command": "/gone/grepmux", "args": ["serve", "--root", "/gone/shop"], "env": {"A": "b"}, "timeout": 9}
    user.write({".mcp.json": {"mcpServers": {"grepmux": stale}}})
    user.init("--client", "claude-code", "--yes")
    entry = user.json(".mcp.json")["mcpServers"]["grepmux"]
    assert (entry["args"], entry["env"], entry["timeout"]) == (["serve", "--native", "none"], {"A": "b"}, 9)


def test_an_entry_for_a_teams_gateway_is_not_touched(user):
    user.write({".mcp.json": {"mcpServers": {"grepmux": {"type": "http", "url": "https://code.example.com/mcp"}}}})
    before = user.path(".mcp.json").read_text()
    assert "connects to a URL" in user.init("--client", "claude-code", "--yes").out
    user.init("--remove", "--yes")
    assert user.path(".mcp.json").read_text() == before


@pytest.mark.parametrize(
    ("flags", "typed", "status"), [(["--dry-run"], "", 0), (["--dry-run", "--yes"], "", 0), ([], "n\n", 1), ([], "", 2)]
)
def test_the_diff_is_shown_and_nothing_is_written_without_consent(user, flags, typed, status):
    outcome = user.init("--client", "cursor", *flags, typed=typed)
    assert outcome.status == status and '+    "grepmux": {' in outcome.out
    assert [path.name for path in user.home.rglob("*")] == ["src", "shop"]


def test_the_diff_shows_no_other_servers_secret(user):
    other = '{"mcpServers": {"x": {"args": ["--api-key", "s3cret1", "--token=s3cret2", "pg://u:s3cret3@h"], '
    user.write({".mcp.json": other + '"headers": {"Authorization": "Bearer s3cret4"}, "env": {"GH_PAT": "s3cret5"}}}}'})
    shown = user.init("--client", "claude-code", "--dry-run").out
    assert "s3cret" not in shown and '"GH_PAT": "***"' in shown


@pytest.mark.parametrize(
    ("client", "name", "content", "cause"),
    [
        ("cursor", ".cursor/mcp.json", '{\n"mcpServers": {"a": 1 "b": 2}}', "line 2 is not valid JSON"),
        ("cursor", ".cursor/mcp.json", '{"mcpServers": []}', "not a table of servers"),
        ("cursor", ".cursor/mcp.json", '{"mcpServers": {}, "mcpServers": {}}', "twice"),
        ("cursor", ".cursor/mcp.json", "{}".encode("utf-16"), "not UTF-8"),
        ("codex", ".codex/config.toml", "[mcp_servers\n", "not valid TOML"),
        ("cursor", "AGENTS.md", "<!-- grepmux:start -->\nmine\n", "grepmux:end"),
        ("cursor", ".agents/skills/grepmux/SKILL.md", "mine", "init did not write"),
    ],
)
def test_a_file_with_a_fault_is_left_alone_and_the_others_are_done(user, client, name, content, cause):
    user.write({name: content})
    before = user.path(name).read_bytes()
    outcome = user.init("--client", client, "--client", "gemini", "--skill", "--yes")
    assert outcome.status == 2 and f"Left {name} alone" in outcome.err and cause in outcome.err
    assert user.path(name).read_bytes() == before and command(user, "gemini")


def test_a_file_keeps_its_bom_line_ends_mode_and_link_and_has_a_private_backup(user):
    stored = b'\xef\xbb\xbf{\r\n  "a": 1\r\n}\r\n'
    user.write({"~/dotfiles/mcp.json": stored, "~/.cursor/x": ""})
    real = user.path("~/dotfiles/mcp.json")
    real.chmod(0o640)
    user.path("~/.cursor/mcp.json").symlink_to(real)
    user.init("--client", "cursor", "--scope", "user", "--yes")
    written = real.read_bytes()
    assert b"grepmux" in written and written.startswith(stored[:14]) and written.count(b"\n") == written.count(b"\r\n")
    assert user.path("~/.cursor/mcp.json").is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    [backup] = Record().backups.iterdir()
    assert backup.read_bytes() == stored and stat.S_IMODE(backup.stat().st_mode) == 0o600


def test_a_projects_link_to_an_outside_file_is_not_followed(user):
    user.write({"~/notes.md": "mine\n"})
    user.path("AGENTS.md").symlink_to(user.path("~/notes.md"))
    assert "outside the project" in user.init("--client", "cursor", "--yes").err
    assert user.path("~/notes.md").read_text() == "mine\n"


def test_a_file_that_changes_while_the_user_reads_the_diff_is_not_overwritten(user, monkeypatch):
    user.write({".mcp.json": "{}"})
    monkeypatch.setattr("builtins.input", lambda _: user.write({".mcp.json": '{"new": 1}'}) or "y")
    outcome = user.init("--client", "claude-code")
    assert outcome.status == 2 and "another program changed it" in outcome.err
    assert user.json(".mcp.json") == {"new": 1}


def test_a_folder_that_cannot_be_written_is_reported(user):
    user.write({".cursor": "a file"})
    outcome = user.init("--client", "cursor", "--yes")
    assert outcome.status == 2 and "cannot be written" in outcome.err


@pytest.mark.parametrize("form", ["link", "import"])
def test_instructions_that_two_clients_share_get_one_block(user, form):
    user.write({"AGENTS.md": "# Rules\n"})
    user.path("CLAUDE.md").symlink_to("AGENTS.md") if form == "link" else user.write({"CLAUDE.md": "@AGENTS.md\n"})
    user.init("--client", "claude-code", "--client", "codex", "--yes")
    assert user.path("AGENTS.md").read_text().count("grepmux:start") == 1
    assert user.path("CLAUDE.md").is_symlink() or user.path("CLAUDE.md").read_text() == "@AGENTS.md\n"


def test_opencode_keeps_reading_the_files_that_it_read(user):
    user.write({"CLAUDE.md": "# Rules\n", "opencode.jsonc": "{\n  // mine\n}\n"})
    user.init("--client", "opencode", "--yes")
    assert sorted(path.name for path in user.project.iterdir()) == ["CLAUDE.md", "opencode.jsonc"]
    assert all("grepmux" in path.read_text() for path in user.project.iterdir())


def test_an_old_block_is_brought_up_to_date_in_place(user):
    user.write({"AGENTS.md": "top\n<!-- grepmux:start -->\nstale\n<!-- grepmux:end -->\nbottom\n"})
    user.init("--client", "cursor", "--yes")
    text = user.path("AGENTS.md").read_text()
    assert text.startswith("top\n<!--") and text.endswith("-->\nbottom\n") and "stale" not in text


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--root", "~"], "is not a project"),
        (["--root", "nope"], "not a folder"),
        (["--config", "no.yaml"], "not exist"),
    ],
)
def test_a_wrong_place_is_refused(user, flags, cause):
    before = user.files()
    outcome = user.init("--client", "cursor", "--yes", *flags)
    assert outcome.status == 2 and cause in outcome.err and user.files() == before


def test_a_named_configuration_and_its_variables_reach_the_entry(user):
    user.write({"~/team.yaml": "# ${UNUSED}\nbackends:\n  opengrok: {url: 'https://og', token: '${TEAM_TOKEN:-}'}\n"})
    user.init(*EVERY_CLIENT, "--config", user.path("~/team.yaml"), "--yes")
    assert command(user, "cursor")[-2:] == ["--config", str(user.path("~/team.yaml"))]
    passed = {
        client: entry.get("env") or entry["environment"]
        for client, (name, _, table) in FILES.items()
        if client not in ("codex", "claude-desktop")
        for entry in [user.json(name)[table]["grepmux"]]
    }
    assert passed == {
        "claude-code": {"TEAM_TOKEN": "${TEAM_TOKEN:-}"},
        "cursor": {"TEAM_TOKEN": "${env:TEAM_TOKEN}"},
        "vscode": {"TEAM_TOKEN": "${env:TEAM_TOKEN}"},
        "gemini": {"TEAM_TOKEN": "${TEAM_TOKEN}"},
        "opencode": {"TEAM_TOKEN": "{env:TEAM_TOKEN}"},
    }
    assert 'env_vars = ["TEAM_TOKEN"]' in user.path(".codex/config.toml").read_text()


def test_the_skills_commands_are_valid(user):
    user.init("--client", "claude-code", "--skill", "--yes")
    text = user.path(".claude/skills/grepmux/SKILL.md").read_text()
    commands = [shlex.split(line) for line in text.partition("```sh\n")[2].partition("```")[0].splitlines()]
    verbs = {build_parser().parse_args(words[1:]).verb for words in commands}
    assert verbs == {"search", "symbol", "read", "list", "history"}
    assert yaml.safe_load(text.split("---\n")[1])["name"] == "grepmux"
