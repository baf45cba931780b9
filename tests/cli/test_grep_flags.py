"""`grepmux search` with grep's flags."""

import os
import subprocess
import sys

import pytest

from tests.support.programs import require
from tests.support.trees import git_repo

FILES = {f"src/m{n}.py": f"def pay{n}():\n    return é + pay(pay)\n# Pay day\n" for n in range(70)}
FILES |= {"doc/a.md": "pay.\n" + "x" * 3000 + " pay\n", "doc/b.md": "repay\nnow\n"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return git_repo(tmp_path_factory.mktemp("flags") / "shop", FILES)


def run(shop, *argv):
    return subprocess.run(argv, cwd=shop, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)


def grep(shop, *argv):
    return run(shop, "grep", *argv)


def grepmux(shop, *argv):
    return run(shop, sys.executable, "-m", "grepmux", "search", *argv)


@pytest.mark.parametrize(
    "flags",
    [
        ["--vimgrep", "-sw", "pay"],
        ["--vimgrep", "-F", "pay.", "-n", "doc"],
        ["-l", "-i", "-e", "PAY DAY", "-e", "repay", "-g", "!m1*"],
        ["-c", "-s", "-t", "py", "pay", "src", "doc"],
        ["-l", "-U", r"repay\nnow"],
    ],
    ids=" ".join,
)
def test_plain_output_is_ripgreps(shop, flags):
    ours, theirs = grepmux(shop, *flags), run(shop, require("rg"), "--no-config", *flags)
    assert (ours.returncode, sorted(ours.stdout.splitlines())) == (0, sorted(theirs.stdout.splitlines()))


def test_greps_own_filters_select_greps_files(shop):
    for flags in (["--include=*.md"], ["--exclude=m1*", "--exclude-dir=doc"]):
        ours, theirs = (one(shop, "-r", "-l", *flags, "pay", "src", "doc") for one in (grepmux, grep))
        assert sorted(ours.stdout.split()) == sorted(theirs.stdout.split()) != []


def test_all_prints_every_line_under_one_first_line(shop):
    first, *lines = grepmux(shop, "pay", "--all", "-A1").stdout.splitlines()
    assert "213 lines in 72 files" in first and "cursor" not in first
    assert sum(line.partition(": ")[0].isdigit() for line in lines) == 213


def test_no_hits_print_nothing_and_an_unquoted_query_is_named(shop):
    assert [(done := grepmux(shop, "-l", "absent")).returncode, done.stdout] == [1, ""]
    assert "quote the whole query" in grepmux(shop, "pay", "day").stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_highlights_the_match(shop):
    ours, theirs = os.openpty()
    env = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    subprocess.run([sys.executable, "-m", "grepmux", "search", "epa"], cwd=shop, stdout=theirs, env=env, check=True)
    assert "r\x1b[1;31mepa\x1b[0my" in os.read(ours, 4096).decode()
