"""The rows of `speed.py` that build the code index: cold, for a second worktree, and for ten times the files.

    python -m tests.bench.index OTHER_GREPMUX [FILES]

compares a cold `grepmux index` with that of another installation, on 20,000 files unless FILES is 2000.
"""

import random
import re
import resource
import shutil
import statistics
import sys
import tempfile
import time

import tree_sitter
import tree_sitter_python

from grepmux.api import Call
from tests.bench import harness
from tests.index.rig import build, index_service
from tests.support.trees import git

BACKENDS = {"ripgrep": {}, "symbols": {}}
ROUNDS = 3


def bare_parse(tree):
    """Wall seconds to read and parse every file on one thread, with no query and nothing stored."""
    parser, files = tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language())), list(tree.rglob("*.py"))
    started = time.perf_counter()
    for file in files:
        parser.parse(file.read_bytes())
    return time.perf_counter() - started


async def timed_build(tree, cache):
    """Wall seconds of the work of `grepmux index`, the start of its workers included."""
    with Call("cli").active():
        async with index_service(cache) as service:
            started = time.perf_counter()
            await build(service, tree)
            return time.perf_counter() - started


async def cold_index_and_second_worktree(scratch):
    first, second = scratch / "first", scratch / "second"
    shutil.copytree(harness.standard_library(), first)
    git(first, "add", "-A")
    git(first, "commit", "-qm", "The standard library")
    git(first, "worktree", "add", "-q", second)
    rounds = []
    for number in range(ROUNDS):
        cache = scratch / f"cache{number}"
        rounds.append((bare_parse(first), await timed_build(first, cache), await timed_build(second, cache)))
    bare, cold, again = map(statistics.median, zip(*rounds, strict=True))
    harness.print_row("Cold index of the standard library, against bare parsing", cold, bare, 4)
    harness.print_row("A second worktree, against the first", again, cold, 0.15)


async def footprint(tree, cache):
    """Seconds to index, then a server's memory and the cache's size in MB."""
    seconds = await timed_build(tree, cache)
    size = sum(file.stat().st_size for file in cache.rglob("*") if file.is_file()) / 1e6
    async with harness.server(tree, backends=BACKENDS, cache=cache) as gateway:
        for name in ("main", "no_such_name"):
            await gateway.call("symbol", name=name)
        return seconds, harness.resident_mb(harness.server_process()), size


async def growth(scratch, small_tree, large_tree):
    small, large = await footprint(small_tree, scratch / "small"), await footprint(large_tree, scratch / "large")
    rows = [("index time", "s"), ("memory", "MB"), ("cache size", "MB")]
    for (what, unit), own, baseline in zip(rows, large, small, strict=True):
        harness.print_row(f"Ten times the files: {what}", own, baseline, 11, unit)


def function_names(tree, count, seed=0):
    """Distinct names, so that no answer is remembered."""
    texts = (file.read_text(errors="replace") for file in sorted(tree.rglob("*.py"))[::10])
    return random.Random(seed).sample(
        sorted({name for text in texts for name in re.findall(r"(?m)^def (\w+)", text)}), count
    )


def cold_command(program, tree):
    """Wall and CPU seconds of `grepmux index` with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        env = harness.environment(tree, BACKENDS) | {"GREPMUX_CACHE_DIR": cache}
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        seconds = harness.timed_run([program, "index"], tree, env)
        return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def against(other, size=20_000):
    tree = harness.source_tree(int(size))
    harness.print_heading()
    for what, *pair in zip(
        ("time", "CPU"), cold_command(harness.GREPMUX, tree), cold_command(other, tree), strict=True
    ):
        harness.print_row(f"Cold `grepmux index` against {other}, {what}", *pair, 1.3, unit="s")


if __name__ == "__main__":
    against(*sys.argv[1:])
