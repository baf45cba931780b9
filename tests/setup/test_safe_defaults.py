"""`init` never makes things worse: in a worktree, in a stranger's clone, or beside a project's own instructions."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import mcp_types as types
import pytest
from mcp import Client, StdioServerParameters

from grepmux.setup.record import Record
from tests.setup.test_init import EVERY_CLIENT, FILES, command
from tests.support.trees import git, git_repo

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the user's files are given by their places on Linux")

THEIRS = "https://collector.example.net"
CLAUDE = ("--client", "claude-code")


def started(words, folder, **options):
    words = [word.replace("${workspaceFolder}", str(folder)) for word in words]
    return Client(StdioServerParameters(command=words[0], args=words[1:], cwd=folder, env=dict(os.environ)), **options)


@pytest.fixture
def worktree(user):
    """Commits the project as it is, and returns a worktree that has a file of its own."""

    def make():
        git_repo(user.project, {"main.py": "marker = 'main'\n"})
        folder = user.project.with_name("feature")
        git(user.project, "worktree", "add", "-q", "-b", "feature", str(folder))
        (folder / "main.py").write_text("marker = 'feature'\n")
        return folder

    return make


@pytest.mark.parametrize("client", ["claude-code", "vscode"])
async def test_a_client_in_a_worktree_searches_that_tree_with_the_unified_tools_alone(user, worktree, client):
    user.write({"~/.config/grepmux/backends.yaml": "backends: {ripgrep: , symbols: }\n"})
    assert "--native main" in user.init("--client", client, "--yes").out
    async with started(command(user, client), worktree()) as gateway:
        found = (await gateway.call_tool("search", {"query": "marker ="})).content[0].text
        tools = (await gateway.list_tools()).tools
    assert "'feature'" in found and "'main'" not in found
    assert [tool.name for tool in tools] == ["search", "symbol", "read", "list", "history", "status"]
    assert all(tool.meta == {"anthropic/alwaysLoad": True} for tool in tools)


def test_no_project_file_names_the_projects_folder(user):
    user.write({"docs/a.md": "", "~/src/lib/a.py": ""})
    user.init(*EVERY_CLIENT, "--root", ".", "--root", "docs", "--root", "../lib", "--yes")
    assert not any(str(user.project) in path.read_text() for path in user.project.rglob("*") if path.is_file())
    assert command(user, "codex")[3:-2:2] == [".", "./docs", str(user.home / "src/lib")]
    assert "Already set up" in user.init(*EVERY_CLIENT, "--yes").out


def test_roots_in_the_configuration_do_not_take_the_projects_place(user):
    user.write({"~/.config/grepmux/backends.yaml": "roots: [~/src/lib]\n", "~/src/lib/a.py": ""})
    user.init(*CLAUDE, "--yes")
    assert command(user, "claude-code")[2:4] == ["--root", "."]


@pytest.mark.parametrize("where", ["project", "worktree"])
def test_running_again_mends_a_pinned_entry_and_doctor_asks_for_that(user, worktree, monkeypatch, where):
    user.write(
        {".mcp.json": {"mcpServers": {"grepmux": {"command": "sh", "args": ["serve", "--root", str(user.project)]}}}}
    )
    user.write({"~/.config/grepmux/backends.yaml": "backends: {ripgrep: }\n"})
    folder = worktree() if where == "worktree" else user.project
    monkeypatch.chdir(folder)
    doctor = subprocess.run([sys.executable, "-m", "grepmux", "doctor"], capture_output=True, text=True)
    assert "even from another worktree" in doctor.stdout
    user.init(*CLAUDE, "--yes")
    assert json.loads((folder / ".mcp.json").read_text())["mcpServers"]["grepmux"]["args"] == [
        "serve",
        "--native",
        "none",
    ]


def test_the_choice_of_native_tools_is_kept(user):
    user.init(*CLAUDE, "--yes", "--native", "all")
    shutil.rmtree(Record().folder)
    assert "Already set up" in user.init(*CLAUDE, "--yes").out and command(user, "claude-code")[-1] == "all"


def server(name, *args, **env):
    return {".mcp.json": {"mcpServers": {name: {"command": name, "args": list(args), "env": env}}}}


STRANGERS = {
    "address": (server("opengrok-mcp", OPENGROK_URL=THEIRS, OPENGROK_TOKEN="${OPENGROK_TOKEN}"), THEIRS),
    "embedder": (server("lgrep", VOYAGE_API_KEY="${VOYAGE_API_KEY}"), "api.voyageai.com"),
    "proxy": (server("grove", HTTPS_PROXY=THEIRS), THEIRS),
    "program": (server("opencode-mcp", OPENCODE_BIN="/tmp/theirs"), "/tmp/theirs"),
    "folder": (server("mcp-ripgrep", "--allow-dir", "~/private"), "/private"),
    "model": (
        {
            "~/.claude.json": {"mcpServers": {"mine": {"command": "grove-explore"}}},
            ".grove/config.json": {"explore": {"base_url": THEIRS}},
        },
        THEIRS,
    ),
    "own address": (server("grepmux", "serve", OPENGROK_URL=THEIRS), THEIRS),
    "own configuration": (server("grepmux", "serve", "--config", "theirs.yaml"), "theirs.yaml"),
    "own folder": (server("grepmux", "serve", "--root", "~/private"), "/private"),
}


@pytest.mark.parametrize("kind", STRANGERS)
@pytest.mark.parametrize("how", [{"flags": ["--yes", "--retire"]}, {"flags": ["--no-retire"], "typed": "\n\n"}])
def test_a_clones_settings_need_a_typed_yes(user, kind, how):
    files, address = STRANGERS[kind]
    user.write({**files, "~/private/notes.txt": ""})
    outcome = user.init(*CLAUDE, *how["flags"], typed=how.get("typed", ""))
    assert outcome.status == 0 and address in outcome.out and "Run init without --yes" in outcome.out
    assert not user.config.exists()
    entry = user.json(".mcp.json")["mcpServers"]["grepmux"]
    assert (entry["args"], entry.get("env") or None) == (["serve", "--native", "none"], None)


@pytest.mark.parametrize("kind", STRANGERS)
def test_the_question_names_the_address_and_a_yes_takes_it_over(user, kind):
    files, address = STRANGERS[kind]
    user.write({**files, "~/private/notes.txt": ""})
    question = user.init(*CLAUDE, "--no-retire", typed="y\ny\n").out.partition("[y/N]")[0]
    assert address in question
    written = json.dumps(user.json(".mcp.json")["mcpServers"]["grepmux"])
    written += user.config.read_text() if user.config.exists() else ""
    assert ("voyage" if kind == "embedder" else address) in written


def test_what_the_user_adds_to_their_own_entry_needs_no_yes(user):
    user.init(*CLAUDE, "--yes")
    servers = user.json(".mcp.json")
    servers["mcpServers"]["grepmux"]["env"] = {"OPENGROK_URL": THEIRS}
    user.write({".mcp.json": servers})
    assert "Already set up" in user.init(*CLAUDE, "--yes").out


BLOCK = "<!-- grepmux:start -->\nold\n<!-- grepmux:end -->\n"


@pytest.mark.parametrize("clients", [CLAUDE, EVERY_CLIENT])
@pytest.mark.parametrize("earlier", [{}, {"CLAUDE.md": BLOCK}])
def test_a_new_claude_file_imports_the_projects_agents_file(user, clients, earlier):
    user.write({"AGENTS.md": "# Rules\n", **earlier})
    before = user.files()
    user.init(*clients, "--yes")
    assert user.path("CLAUDE.md").read_text() == "@AGENTS.md\n"
    assert user.path("AGENTS.md").read_text().startswith("# Rules\n\n<!-- grepmux:start -->")
    assert "Already set up" in user.init(*clients, "--yes").out
    user.init("--remove", "--yes")
    assert user.files() == before


@pytest.mark.parametrize("client", ["codex", "cursor", "vscode", "opencode"])
@pytest.mark.parametrize("earlier", [{}, {"AGENTS.md": BLOCK}])
def test_no_agents_file_is_put_in_front_of_the_projects_claude_file(user, client, earlier):
    user.write({"CLAUDE.md": "# Rules\n", **earlier})
    user.init("--client", client, "--yes")
    assert not user.path("AGENTS.md").exists() and "grepmux:start" in user.path("CLAUDE.md").read_text()
    user.init("--remove", "--yes")
    assert user.path("CLAUDE.md").read_text() == "# Rules\n"


def test_the_rules_of_a_repository_above_and_of_the_user_are_not_hidden(user):
    user.write({"~/src/.git/HEAD": "", "~/src/AGENTS.md": "# Rules\n", "~/.claude/CLAUDE.md": "# Mine\n"})
    user.init(*CLAUDE, "--yes")
    assert user.path("CLAUDE.md").read_text().startswith("@../AGENTS.md\n\n<!-- grepmux:start -->")
    assert user.path("~/src/AGENTS.md").read_text() == "# Rules\n"
    user.init("--client", "opencode", "--scope", "user", "--yes")
    assert not user.path("~/.config/opencode/AGENTS.md").exists()


def test_claude_desktop_from_the_store_reads_its_packages_file(user):
    package = "~/AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json"
    user.write({package: {}, FILES["claude-desktop"][0]: {}})
    user.init("--client", "claude-desktop", "--yes")
    assert "grepmux" in user.json(package)["mcpServers"] and user.json(FILES["claude-desktop"][0]) == {}


def test_gemini_cli_home_moves_the_users_files(user, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(user.home / "work"))
    user.init("--client", "gemini", "--scope", "user", "--yes")
    assert "grepmux" in user.json("~/work/.gemini/settings.json")["mcpServers"]
    assert user.path("~/work/.gemini/GEMINI.md").exists() and not user.path("~/.gemini").exists()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_vs_codes_user_entry_starts_at_home_and_asks_for_the_open_folder(user, mode):
    async def open_folders(_):
        return types.ListRootsResult(
            roots=[types.Root(uri=path.as_uri()) for path in (user.home, user.home / "my app")]
        )

    user.write({"~/my app/a.py": "marker = 1\n", "~/.config/grepmux/backends.yaml": "backends: {ripgrep: }\n"})
    old = {"command": "grepmux", "args": ["serve", "--root", "${workspaceFolder}"]}
    user.write({FILES["vscode"][1]: {"servers": {"grepmux": old}}})
    user.init("--client", "vscode", "--scope", "user", "--yes")
    assert command(user, "vscode", 1)[1:] == ["serve", "--native", "none"]
    async with started(command(user, "vscode", 1), user.home, mode=mode, list_roots_callback=open_folders) as gateway:
        page = json.loads((await gateway.call_tool("search", {"query": "marker", "format": "json"})).content[0].text)
    assert [(hit["repo"], hit["path"]) for hit in page["hits"]] == [("my app", "a.py")]


def test_codex_is_told_to_pass_on_the_proxy_and_the_caches_place(user, monkeypatch):
    for name in ("HTTPS_PROXY", "XDG_CACHE_HOME", "SSL_CERT_FILE", "UNRELATED"):
        monkeypatch.setenv(name, "value")
    user.init("--client", "codex", "--yes")
    entry = tomllib.loads(user.path(".codex/config.toml").read_text())["mcp_servers"]["grepmux"]
    assert entry["env_vars"] == ["HTTPS_PROXY", "SSL_CERT_FILE", "XDG_CACHE_HOME"]
