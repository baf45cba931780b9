"""Every speed goal, as a ratio to its baseline in the same run, at 2,000 and 20,000 files of real source. Linux only.

    python -m tests.bench.speed [PART...]

The parts are `calls`, `processes`, `cold`, `index` and `idle`. Trees and caches are kept in GREPMUX_BENCH_DIR.
"""

import itertools
import re
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import anyio

from tests.bench import harness, index
from tests.bench.harness import (
    GREPMUX,
    bare_rg,
    cpu_during,
    environment,
    medians,
    print_row,
    timed_call,
    timed_run,
    warm_server,
)
from tests.bench.semantic import QUESTIONS
from tests.support.wire import Wire

SIZES = (2_000, 20_000)
RARE, SCATTERED = "socket_timeout", "getaddrinfo"
"""In the large tree, a handful of files hold the first, and more than a page of large files the second."""
SEARCHES = {
    "rare literal": SCATTERED,
    "common literal": "return",
    "rare regex": r"def \w+_timeout\(",
    "common regex": r"if \w+ [!=]= ",
}
BARE_SERVER = """
from mcp.server import MCPServer
server = MCPServer("bare")
@server.tool()
def echo(text: str) -> str:
    return text
server.run()
"""


async def calls(size):
    tree, files = harness.source_tree(size), f"{size:,} files"
    async with warm_server(tree) as gateway:
        # By default a lower-case query ignores case, which bare rg does not.
        for case, (name, query) in itertools.product(("smart", "sensitive"), SEARCHES.items()):
            search = partial(timed_call, gateway, "search", query=query, case=case)
            pair = await medians(search, partial(bare_rg, tree, query), 21)
            print_row(f"Warm `search`, {name}, {case} case, {files}", *pair, 1.25)
        names, scan = iter(index.function_names(tree, 22)), partial(bare_rg, tree, RARE)
        pair = await medians(lambda: timed_call(gateway, "symbol", name=next(names), show="definitions"), scan, 21)
        print_row(f"Warm `symbol`, definitions, {files}", *pair, 0.25 if size == SIZES[-1] else None)
        names = iter(index.function_names(tree, 22, seed=1))
        pair = await medians(lambda: timed_call(gateway, "symbol", name=next(names)), scan, 21)
        print_row(f"Warm `symbol` with references, {files}", *pair, 0.5 if size == SIZES[-1] else None)
        questions = itertools.cycle(QUESTIONS)
        pair = await medians(lambda: timed_call(gateway, "search", query=next(questions)), scan, len(QUESTIONS) - 1)
        print_row(f"Warm question, {files}", *pair, 0.5 if size == SIZES[-1] else None)
        print_row(f"Next page, {files}", *await pages(gateway), 0.3)


async def cold(size):
    tree = harness.source_tree(size)
    for name, query in (("rare literal", RARE), ("a full page to parse", SCATTERED)):
        rounds = [(await first_search(tree, query), bare_rg(tree, query)) for _ in range(5)]
        pair = map(statistics.median, zip(*rounds, strict=True))
        print_row(f"First `search` while it indexes, {name}, {size:,} files", *pair, 3)


async def pages(gateway):
    """Seconds for the second and the first page. The words differ, so that no page is remembered."""
    rounds = []
    for word in ("self", "error", "string", "value", "None", "else", "name", "type", "data", "import", "len"):
        started = time.perf_counter()
        text = (await gateway.call("search", query=word)).text
        first = time.perf_counter() - started
        cursor = re.search(r'cursor="([^"]+)"', text)[1]
        rounds.append((await timed_call(gateway, "search", query=word, cursor=cursor), first))
    return map(statistics.median, zip(*rounds, strict=True))


async def first_search(tree, query):
    async with harness.server(tree) as gateway:
        await gateway.tools()
        # An agent's first call comes once the indexing is under way.
        await anyio.sleep(3)
        return await timed_call(gateway, "search", query=query)


def start_to_tools(argv, cwd, env):
    started = time.perf_counter()
    with subprocess.Popen(argv, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        wire = Wire(process)
        wire.shake_hands()
        wire.send("tools/list")
        assert wire.receive()["result"]["tools"]
        return time.perf_counter() - started


async def processes(size):
    tree, files = harness.source_tree(size), f"{size:,} files"
    env = environment(tree)
    timed_run([GREPMUX, "index"], cwd=tree, env=env)

    async def start():
        return start_to_tools([GREPMUX, "serve"], tree, env)

    async def command():
        return timed_run([GREPMUX, "search", RARE], tree, env)

    bare = partial(start_to_tools, [sys.executable, "-c", BARE_SERVER], tree, env)
    print_row(f"Start to `tools/list`, {files}", *await medians(start, bare), 1.3)
    pair = await medians(command, lambda: timed_run([sys.executable, "-c", "pass"]) + bare_rg(tree, RARE))
    print_row(f"`grepmux search`, whole process, {files}", *pair, 3 if size == SIZES[-1] else None)


async def idle():
    async with warm_server(harness.source_tree(SIZES[0])) as gateway:
        for query in (*SEARCHES.values(), *QUESTIONS):
            await timed_call(gateway, "search", query=query)
        await anyio.sleep(1)
        cpu, memory = await cpu_during(20), harness.resident_mb(harness.server_process())
    print_row("Memory without the model, 2,000 files", memory, 150, 1, unit="MB")
    print(f"\nAn idle server used {cpu:.2f} s of CPU in 20 s.")


async def main(parts):
    harness.print_heading()
    for part, size in itertools.product((calls, processes), SIZES):
        if part.__name__ in parts:
            await part(size)
    if "cold" in parts:
        await cold(SIZES[-1])
    if "index" in parts:
        with tempfile.TemporaryDirectory() as folder:
            await index.cold_index_and_second_worktree(Path(folder))
            await index.growth(Path(folder), *map(harness.source_tree, SIZES))
    if "idle" in parts:
        await idle()


if __name__ == "__main__":
    anyio.run(main, sys.argv[1:] or ("calls", "processes", "cold", "index", "idle"))
