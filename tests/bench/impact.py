"""Whether `symbol` with `show: impact` names a test file that fails when a function is broken.

    python -m tests.bench.impact PROJECT PYTHON [--source src] [--functions 20] [--seed 1]

PROJECT is a Python project whose tests PYTHON can run with pytest. Each function is broken in a copy, by raising at
its start. One that no test notices is passed over, since no answer about it could be right.
"""

import argparse
import ast
import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import mean

import anyio

from grepmux.testing.client import connect

BREAK = "raise SystemExit('broken')"


def functions(project, source):
    """Path, line of the name, and the first statement, of each function and method."""
    for file in sorted((project / source).rglob("*.py")):
        tree = ast.parse(file.read_bytes())
        for holder in (tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))):
            for node in holder.body:
                is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
                if is_function and node.body[0].lineno > node.lineno and not is_test(file):
                    yield file.relative_to(project).as_posix(), node


def is_test(path):
    return Path(path).name.startswith("test_")


def failing(options, copy, files, *flags):
    """The tests that fail or cannot be collected."""
    command = [options.python, "-m", "pytest", "-q", "-rfE", "--tb=no", "-p", "no:cacheprovider", *flags, *files]
    env = {**os.environ, "PYTHONPATH": str(copy / options.source), "PYTHONDONTWRITEBYTECODE": "1"}
    run = subprocess.run(command, cwd=copy, env=env, capture_output=True, text=True, check=False)
    named = [
        line.split(" - ")[0].partition(" ")[2]
        for line in run.stdout.splitlines()
        if line.startswith(("FAILED", "ERROR"))
    ]
    return named or (["the whole run"] if run.returncode not in (0, 5) else [])


async def measure(options, copy):
    shutil.copytree(options.project, copy)
    broken = failing(options, copy, [], "--continue-on-collection-errors")
    skipped = [f"--deselect={test}" if "::" in test else f"--ignore={test}" for test in broken]
    assert not failing(options, copy, [], *skipped), "Some tests fail although nothing is broken."
    candidates = list(functions(copy, options.source))
    random.Random(options.seed).shuffle(candidates)
    results = []
    async with connect(options.project, backends={"symbols": {"deadline": 120}}) as gateway:
        for path, node in candidates:
            pages = await gateway.pages("symbol", name=f"{path}:{node.lineno}", show="impact", limit=100)
            tests = sorted({hit["path"] for page in pages for hit in page["hits"] if is_test(hit["path"])})
            original, first = (copy / path).read_text(), node.body[0]
            lines = original.split("\n")
            start = min([first.lineno, *(mark.lineno for mark in getattr(first, "decorator_list", ()))])
            lines.insert(start - 1, " " * first.col_offset + BREAK)
            (copy / path).write_text("\n".join(lines))
            runnable = [test for test in tests if test not in broken]
            is_found = bool(runnable and failing(options, copy, runnable, "-x", *skipped))
            if is_found or failing(options, copy, [], "-x", *skipped):
                results.append((is_found, len(tests)))
                print(
                    f"{'found' if is_found else 'MISSED'} {path}:{node.lineno} {node.name}: {len(tests)} test files",
                    flush=True,
                )
            (copy / path).write_text(original)
            if len(results) == options.functions:
                break
    found, named = zip(*results, strict=True)
    total = sum(map(is_test, copy.rglob("*.py")))
    print(f"{sum(found)} of {len(found)} name a failing test file; they name {mean(named):.1f} of {total} on average")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("python")
    parser.add_argument("--source", default="src", help="the folder to put on the import path")
    parser.add_argument("--functions", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    with tempfile.TemporaryDirectory() as folder:
        anyio.run(measure, parser.parse_args(), Path(folder, "project"))
