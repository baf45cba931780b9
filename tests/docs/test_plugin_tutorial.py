"""The tutorial's two packages, built as wheels, installed beside grepmux and queried as the page says."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.trees import write_tree

TOP = Path(__file__).parents[2]
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```$", (TOP / "docs/plugins.md").read_text("utf-8"), re.MULTILINE | re.DOTALL)
FILES = {named[1]: body for _, body in BLOCKS if (named := re.match(r"# (\S+\.\w+)\n", body))}


def python(*arguments, cwd, site=None, **variables):
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", **variables} | ({"PYTHONPATH": str(site)} if site else {})
    argv = [sys.executable, *map(str, arguments)]
    done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, encoding="utf-8", timeout=300)
    return done.returncode, done.stdout + done.stderr


def install(source, work):
    """Into a folder of its own. The build backend and ast-grep come from the development environment."""
    status, output = python("-m", "build", "--wheel", "--no-isolation", "--outdir", work / "dist", source, cwd=work)
    assert status == 0, output
    flags = ["--no-index", "--no-deps", "--target", work / "site"]
    status, output = python("-m", "pip", "install", *flags, *(work / "dist").iterdir(), cwd=work)
    assert status == 0, output
    return work / "site"


def shown(word):
    """The arguments of the page's grepmux command that holds `word`, and the output below it."""
    at = next(at for at, (language, body) in enumerate(BLOCKS) if language == "sh" and word in body)
    return shlex.split(BLOCKS[at][1].splitlines()[-1]), BLOCKS[at + 1][1]


def test_the_first_plugin_works_as_written(tmp_path):
    folder = write_tree(tmp_path / "snippets", {name: body for name, body in FILES.items() if "/" not in name})
    site = install(folder, tmp_path)
    assert python("make_database.py", cwd=folder) == (0, "")
    command, output = shown("round_to_cents")
    assert python("-m", *command, cwd=folder, site=site) == (0, output)
    status, report = python("-m", "pytest", "-q", cwd=folder, site=site)
    assert status == 0 and "1 passed" in report, report


def test_the_excerpts_are_the_examples_code():
    excerpts = {name: body.partition("\n")[2] for name, body in FILES.items() if "/" in name}
    assert len(excerpts) == 2 and all(body in (TOP / name).read_text("utf-8") for name, body in excerpts.items())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return install(TOP / "examples/grepmux-astgrep", tmp_path_factory.mktemp("astgrep"))


def test_astgrep_answers_as_the_page_shows_and_keeps_the_contract(site, tmp_path):
    shop = shutil.copytree(TOP / "examples/shop", tmp_path / "shop")
    config = write_tree(tmp_path, {"backends.yaml": "backends: {ripgrep: {}, astgrep: {}}"}) / "backends.yaml"
    command, output = shown("astgrep_search")
    assert python("-m", *command, cwd=shop, site=site, GREPMUX_CONFIG=str(config)) == (0, output)
    assert '"kind-astgrep"' in python("-m", "grepmux", "schema", cwd=shop, site=site)[1]
    tests = shutil.copytree(TOP / "examples/grepmux-astgrep/tests", tmp_path / "tests")
    status, report = python("-m", "pytest", "-q", cwd=tests, site=site)
    assert status == 0 and "passed" in report, report
