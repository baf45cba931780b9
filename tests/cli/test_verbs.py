"""The command, run as a user runs it."""

import json
import os
import subprocess
import sys

import pytest

from grepmux import __version__
from tests.support.results import cursor_in
from tests.support.trees import git_repo, write_tree


@pytest.fixture
def shop(tmp_path):
    return git_repo(tmp_path / "shop", {"a.py": "def pay():\n    return '--dry-run'\n", "b.py": "pay()\n"})


@pytest.fixture
def grepmux(shop, tmp_path):
    config = write_tree(tmp_path, {"local.yaml": "backends: {ripgrep: , symbols: }"}) / "local.yaml"

    def run(*arguments, cwd=shop, **env):
        variables = {**os.environ, "GREPMUX_CONFIG": str(config), **env}
        argv = [sys.executable, "-m", "grepmux", *map(str, arguments)]
        return subprocess.run(argv, cwd=cwd, env=variables, capture_output=True, text=True, timeout=120, check=False)

    return run


async def test_a_verb_prints_what_its_tool_returns(grepmux, connect, shop):
    cases = {
        ("search", "pay", "--context", "1"): ("search", {"query": "pay", "context": 1}),
        ("search", "--json", "--", "--dry-run"): ("search", {"query": "--dry-run", "format": "json"}),
        ("symbol", "pay", "--show", "references"): ("symbol", {"name": "pay", "show": "references"}),
        ("read", "a.py#pay", "b.py"): ("read", {"target": "a.py#pay\nb.py"}),
        ("list", "*.py", "--outline"): ("list", {"path": "*.py", "outline": True}),
        ("call", "search", '{"query": "pay"}'): ("search", {"query": "pay"}),
    }
    async with connect(shop) as gateway:
        for argv, (tool, arguments) in cases.items():
            done = grepmux(*argv)
            assert (done.returncode, done.stdout) == (0, (await gateway.call(tool, **arguments)).text + "\n")


@pytest.mark.parametrize(
    ("argv", "status", "message"),
    [
        (["search", "absent"], 1, ""),
        (["search", "(", "--mode", "regex"], 2, "Invalid regex"),
        (["search", "x", "--root", "/no/such"], 2, "no such folder"),
        (["search", "x", "--config", "/no/such.yaml"], 2, "no such file"),
        (["search", "--dry-run"], 2, "put `--` before"),
        (["serach"], 2, "Did you mean 'search'?"),
        (["call", "search", "{query}"], 2, "not valid JSON"),
    ],
)
def test_exit_status_is_greps(grepmux, argv, status, message):
    done = grepmux(*argv)
    assert done.returncode == status
    assert message in done.stderr


def test_no_hits_from_an_incomplete_search_is_no_status_1(grepmux, tmp_path):
    config = write_tree(tmp_path, {"two.yaml": "backends: {ripgrep: , rg: {kind: ripgrep, binary: missing-rg}}"})
    done = grepmux("search", "absent", "--config", config / "two.yaml")
    assert (done.returncode, "PARTIAL" in done.stdout) == (2, True)


def test_a_cursor_goes_from_one_command_to_the_next(grepmux):
    first = grepmux("search", "pay", "--limit", 1)
    assert grepmux("search", "pay", "--limit", 1, "--cursor", cursor_in(first.stdout)).stdout.endswith(
        "b.py\n1: pay()\n"
    )


def test_where_the_configuration_and_the_roots_come_from(grepmux, shop, tmp_path):
    def status(*argv, **env):
        found = json.loads(grepmux("status", "--json", *argv, **env).stdout)
        return found["config"], found["roots_from"], [root["name"] for root in found["roots"]]

    (shop / "backends.yaml").write_text("this is: [never read")
    web = write_tree(tmp_path / "web", {})
    assert status(GREPMUX_CONFIG="") == (None, "the working directory", ["shop"])
    assert status(CLAUDE_PROJECT_DIR=str(web))[1:] == ("CLAUDE_PROJECT_DIR", ["web"])
    if sys.platform == "linux":
        own = write_tree(tmp_path / "xdg/grepmux", {"backends.yaml": f"roots: {{site: {web}}}"}) / "backends.yaml"
        env = {"GREPMUX_CONFIG": "", "XDG_CONFIG_HOME": str(tmp_path / "xdg"), "CLAUDE_PROJECT_DIR": str(shop)}
        assert status(**env) == (str(own), "the configuration", ["site"])
        assert status("--root", shop, "--root", web, **env)[1:] == ("--root", ["shop", "site"])


@pytest.mark.parametrize("where", ["/", "home", "home with git"])
def test_the_wrong_folder_is_not_scanned(grepmux, tmp_path, where):
    home = (git_repo if "git" in where else write_tree)(tmp_path / "home", {"diary.txt": "needle\n"})
    for verb in (["search", "needle"], ["list"], ["read", "diary.txt"]):
        done = grepmux(*verb, cwd="/" if where == "/" else home, HOME=str(home))
        assert (done.returncode, done.stdout) == (2, "")
        assert "--root DIR" in done.stderr


def test_index_and_prune(grepmux, shop, tmp_path):
    gone = write_tree(tmp_path / "gone", {"c.py": "def c(): pass\n"})
    assert "shop: 2 files" in grepmux("index", "--root", shop, "--root", gone).stdout
    (gone / "c.py").unlink()
    gone.rmdir()
    for _ in range(2):
        assert grepmux("prune").stdout.startswith("Would delete")
    assert str(gone) in grepmux("prune", "--execute").stdout
    assert str(gone) not in grepmux("prune").stdout


def test_tools_warns_of_a_mistyped_choice(grepmux, tmp_path):
    (tmp_path / "typo.yaml").write_text("native: mian\n")
    assert "Did you mean 'main'?" in grepmux("tools", "--config", str(tmp_path / "typo.yaml")).stderr


def test_a_closed_output_is_named(shop):
    reading, writing = os.pipe()
    os.close(reading)
    argv = [sys.executable, "-u", "-m", "grepmux", "init", "--client", "cursor", "--dry-run"]
    done = subprocess.run(argv, cwd=shop, stdout=writing, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr.startswith("Error: the output was closed")) == (2, True)


def test_version_tools_and_completion(grepmux, tmp_path):
    assert grepmux("--version").stdout == f"grepmux {__version__}\n"
    assert {"search", "ripgrep_search_count"} <= {
        tool["name"] for tool in json.loads(grepmux("tools", "--json").stdout)
    }
    assert "complete " in grepmux("completion", "bash").stdout
    line, out = "grepmux search x --mode se", tmp_path / "completions"
    grepmux(_ARGCOMPLETE="1", COMP_LINE=line, COMP_POINT=str(len(line)), _ARGCOMPLETE_STDOUT_FILENAME=str(out))
    assert out.read_text().strip() == "semantic"
