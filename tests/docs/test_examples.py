"""The docs' examples work, and their links lead somewhere.

A `yaml` block with `backends`, `roots` or `http` at its top must load. In a `console` block, each `$ grepmux ...` runs
in a copy of examples/shop and must print the lines below it, where `...` stands for any text. A block that names the
branch `expiry` runs on that branch. Other blocks are not run.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from grepmux.config.loader import load_config
from grepmux.host.plugins import load_plugins
from tests.support.programs import require
from tests.support.trees import git, write_tree

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", *sorted((TOP / "docs").rglob("*.md"))]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
CONFIG = "backends:\n  ripgrep:\n  symbols:\n  structural:\n  semantic: {embedder: none}\n"
TUTORIAL_KINDS = re.compile(r"^  (?:astgrep|snippets):.*\n", re.MULTILINE)


def blocks(language, wanted=""):
    found = []
    for page in PAGES:
        text = page.read_text("utf-8")
        for block in FENCE.finditer(text):
            body = re.sub(f"(?m)^{block[1]}", "", block[3])
            if block[2] == language and re.search(wanted, body, re.MULTILINE):
                line = text.count("\n", 0, block.start()) + 1
                found.append(pytest.param(body, id=f"{page.relative_to(TOP).as_posix()}:{line}"))
    return found


@pytest.mark.parametrize("text", [*blocks("yaml", "^(backends|roots|http):"), pytest.param(None, id="backends.yaml")])
def test_a_configuration_loads(text, tmp_path, monkeypatch):
    text = text or (TOP / "backends.yaml").read_text("utf-8")
    env = {name: "https://example.com" if "URL" in name else "dummy" for name in re.findall(r"\$\{(\w+)\}", text)}
    file = write_tree(tmp_path, {"backends.yaml": TUTORIAL_KINDS.sub("", text)}) / "backends.yaml"
    monkeypatch.setattr(Path, "is_dir", lambda _: True)  # the reader's folders are not on this machine
    plugins = load_plugins()
    assert not [backend.broken for backend in load_config(file, plugins.kinds, env).backends if backend.broken]


def steady(text):
    """Without what differs from run to run: commit hashes, dates and durations."""
    text = re.sub(r"\b(?:[0-9a-f]{7}|[0-9a-f]{40})\b", "HASH", re.sub(r"\b\d{4}-\d\d-\d\d\b", "DATE", text))
    return re.sub(r"[ \t]+$", "", re.sub(r"\b[\d.,]+ m?s\b", "TIME", text), flags=re.MULTILINE).strip()


def shows(example, printed):
    pattern = ".*".join(map(re.escape, re.split(r"\n? *\.\.\.\n?", steady(example))))
    return re.fullmatch(pattern, steady(printed), re.DOTALL) is not None


def test_an_example_must_match_what_is_printed():
    assert shows("a@1234abc: 3 ms\n...\nz", "a@abc1234: 12 ms\nb\nc\nz\n")
    assert not shows("a\nb", "a\nb\nc") and not shows("a\n...\nz", "a\nb")


@pytest.mark.parametrize("session", blocks("console"))
def test_a_command_prints_what_the_page_shows(session, tmp_path):
    if "ripgrep_" in session or "doctor" in session:
        require("rg")
    shop = shutil.copytree(TOP / "examples/shop", tmp_path / "shop", ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for step in (["init", "-q", "-b", "main"], ["add", "-A"], ["commit", "-q", "-m", "Open the shop"]):
        git(shop, *step)
    if "expiry" in session:
        prices = shop / "shop/prices.py"
        prices.write_text(prices.read_text("utf-8").replace("(cents, coupon):", "(cents, coupon, today):"), "utf-8")
        git(shop, "switch", "-q", "-c", "expiry")
        git(shop, "commit", "-q", "-a", "-m", "Let coupons expire")
    home = write_tree(tmp_path / "home", {"backends.yaml": CONFIG})
    env = os.environ | {"HOME": str(home), "XDG_STATE_HOME": str(home), "GREPMUX_CONFIG": str(home / "backends.yaml")}
    before, *steps = re.split(r"^\$ ", session, flags=re.MULTILINE)
    assert steps and not before.strip(), "a console block starts with `$ grepmux`"
    for step in steps:
        command, _, example = step.replace("\\\n", " ").partition("\n")
        program, *arguments = shlex.split(command, comments=True)
        assert program == "grepmux", "other programs belong in a `sh` block"
        argv = [sys.executable, "-m", "grepmux", *arguments]
        done = subprocess.run(argv, cwd=shop, env=env, input="", capture_output=True, encoding="utf-8", timeout=120)
        assert shows(example, done.stdout + done.stderr), f"$ {command}\n{done.stdout}{done.stderr}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(TOP).as_posix())
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "x", FENCE.sub("", page.read_text("utf-8")))
    dead = []
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)]+))?\)", prose):
        target = page.parent / path if path else page
        dead += [f"{path}#{anchor}"] if not target.exists() or (anchor and anchor not in anchors(target)) else []
    assert not dead
