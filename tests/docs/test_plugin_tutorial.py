"""The example packages, built as wheels, installed beside grepmux and queried as the page says."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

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


def test_the_plugins_for_the_first_api_are_as_they_were_released():
    """Others' plugins were copied from these. If one breaks, mend grepmux and leave the example alone."""
    sources = [FILES["grepmux_snippets.py"], FILES["test_snippets.py"]]
    sources += [path.read_text("utf-8") for path in sorted(TOP.glob("examples/grepmux-astgrep/*/*.py"))]
    assert hashlib.sha256("".join(sources).encode()).hexdigest()[:16] == "d23a6082775e5271"


def test_the_second_plugin_works_as_written(tmp_path):
    ((name, body),) = [(name, body) for name, body in FILES.items() if "/" in name]
    assert body.partition("\n")[2] in (TOP / name).read_text("utf-8")
    folder = shutil.copytree(TOP / "examples/grepmux-make", tmp_path / "make", ignore=shutil.ignore_patterns("__py*"))
    site = install(folder, tmp_path)
    command, output = shown("grepmux-make")
    assert python("-m", *command, cwd=folder, site=site) == (0, output)
    status, report = python("-m", "pytest", "-q", cwd=folder / "tests", site=site)
    assert status == 0 and "1 passed" in report, report


def test_a_plugin_for_the_first_api_still_loads_and_answers(tmp_path):
    site = install(TOP / "examples/grepmux-astgrep", tmp_path)
    shop = shutil.copytree(TOP / "examples/shop", tmp_path / "shop")
    config = write_tree(tmp_path, {"backends.yaml": "backends: {ripgrep: {}, astgrep: {}}"}) / "backends.yaml"
    command = ["grepmux", "call", "astgrep_search", '{"pattern": "raise PaymentError($$$)", "language": "python"}']
    output = (
        "raise PaymentError($$$): 2 of 2 matches | searched 5 python files\n"
        'shop/payments.py:17: raise PaymentError("the bank did not answer")  <charge>\n'
        'shop/payments.py:22: raise PaymentError( "the cart is empty: add an item before you check out", )'
        "  <checkout>\n"
    )
    assert python("-m", *command, cwd=shop, site=site, GREPMUX_CONFIG=str(config)) == (0, output)
    assert '"kind-astgrep"' in python("-m", "grepmux", "schema", cwd=shop, site=site)[1]
    tests = shutil.copytree(TOP / "examples/grepmux-astgrep/tests", tmp_path / "tests")
    status, report = python("-m", "pytest", "-q", cwd=tests, site=site)
    assert status == 0 and "passed" in report, report
