"""The text index against bare `rg -n` in the same run, and against Zoekt. Linux only.

    python -m tests.bench.text_index [--text-only] [--parts PART,...] [FOLDER...]

Without a folder it takes the trees of 2,000 and 20,000 files. A larger folder, such as the source of Linux, is held to
the goals for Linux. The parts are `build`, `calls`, `first` and `zoekt`, which needs `zoekt-index` and
`zoekt-webserver` on PATH. `calls` appends to one file and restores it. `--text-only` leaves out the parses and the
word index, which take minutes to make for Linux.
"""

import argparse
import os
import re
import socket
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import anyio
import httpx

from tests.bench import harness
from tests.bench.harness import bare_rg, medians, print_row, timed_call

RARE, RARE_REGEX, COMMON, NO_LITERAL = "getaddrinfo", r"getaddrinfo\W+\w+", "return", r"^[A-Z]{12,}\s"
SEARCHES = {
    "a rare literal, smart case": ({"query": RARE}, (0.8, 0.2, 0.1)),
    "a rare literal, sensitive case": ({"query": RARE, "case": "sensitive"}, (0.8, 0.2, 0.1)),
    "a regex with a rare literal": ({"query": RARE_REGEX}, (0.8, 0.25, 0.15)),
    "a very common word": ({"query": COMMON}, (1.2, 0.8, 0.8)),
    "a regex with no literal": ({"query": NO_LITERAL}, (1.4, 1.15, 1.15)),
}
"""The arguments, and the goals for 2,000 files, 20,000 files and Linux."""
AFTER_AN_EDIT, WHILE_IT_INDEXES = (1.0, 0.25, 0.1), (None, 3, 3)
TEXT_ONLY = {"ripgrep": {}}


class Bench:
    def __init__(self, tree, backends):
        self.tree, self.backends = tree, backends
        listed = subprocess.check_output(["rg", "--files", "--null"], cwd=tree).split(b"\0")[:-1]
        self.files = sorted(tree / os.fsdecode(name) for name in listed)
        self.megabytes = sum(file.stat().st_size for file in self.files) / 1e6
        self.column = (len(self.files) > 2_000) + (len(self.files) > 20_000)
        self.rounds = (21, 11, 5)[self.column]
        self.scan = partial(bare_rg, tree, RARE)

    def row(self, path, *figures, **options):
        print_row(f"{len(self.files):,} files: {path}", *figures, **options)

    async def build(self):
        """From a server's start, with an empty cache, until the whole index is in use."""
        scan = statistics.median(self.scan() for _ in range(5))
        with tempfile.TemporaryDirectory() as cache:
            async with harness.server(self.tree, backends=self.backends, cache=cache) as gateway:
                started = time.perf_counter()
                await _until_the_text_is_indexed(gateway)
                self.row("the text index is ready, against a scan", time.perf_counter() - started, scan, 60, unit="s")
                # The manifest is saved last.
                await anyio.sleep(1)
            size = _megabytes(Path(cache).glob("index/text-*"))
        self.row("the text index, against the source", size, self.megabytes, 0.2, unit="MB")

    async def calls(self):
        async with harness.warm_server(self.tree, self.backends) as gateway:
            await _until_the_text_is_indexed(gateway)
            for name, (arguments, goals) in SEARCHES.items():
                search = partial(timed_call, gateway, "search", **arguments)
                pair = await medians(search, partial(bare_rg, self.tree, arguments["query"]), self.rounds)
                self.row(name, *pair, goals[self.column])
            self.row("a rare literal just after an edit", *await self._after_edits(gateway), AFTER_AN_EDIT[self.column])
            await anyio.sleep(1)
            cpu, memory = await harness.cpu_during(5), harness.resident_mb(harness.server_process())
        self.row(f"memory; {cpu:.2f} s of CPU in 5 idle seconds", memory, 600, 1, unit="MB")
        await self._command()

    async def first(self):
        for name, query in (("a rare literal", RARE), ("a very common word", COMMON)):
            rounds = [(await self._first_search(query), bare_rg(self.tree, query)) for _ in range(3)]
            pair = map(statistics.median, zip(*rounds, strict=True))
            self.row(f"the first search while everything indexes, {name}", *pair, WHILE_IT_INDEXES[self.column])

    async def zoekt(self):
        """The baseline is Zoekt: its own JSON API, which the client here calls directly, and then as a backend."""
        folder = harness.WORK / f"zoekt-{self.tree.name}"
        if not any(folder.glob("*.zoekt")):
            argv = ["zoekt-index", "-disable_ctags", "-index", folder, self.tree]
            self.row("Zoekt's index is ready, against a scan", harness.timed_run(argv), self.scan(), None, unit="s")
        self.row("Zoekt's index, against the source", _megabytes(folder.iterdir()), self.megabytes, None, unit="MB")
        with _zoekt_server(folder) as client:
            async with (
                harness.warm_server(self.tree, self.backends) as gateway,
                harness.server(backends={"zoekt": {"url": str(client.base_url)}}) as through_zoekt,
            ):
                await _until_the_text_is_indexed(gateway)
                for name, query in (("a rare literal", RARE), ("a regex with one", RARE_REGEX), ("a word", COMMON)):
                    search = partial(timed_call, gateway, "search", query=query)
                    own, bare = await medians(search, partial(_ask_zoekt, client, query), self.rounds)
                    self.row(f"{name}, against Zoekt's API", own, bare, None)
                    routed = [await _seconds(through_zoekt.call("search", query=query)) for _ in range(self.rounds)]
                    self.row(f"{name}, against Zoekt as a backend", own, statistics.median(routed), None)

    async def _after_edits(self, gateway):
        edited = next(file for file in self.files[len(self.files) // 2 :] if file.suffix in (".c", ".go", ".py"))
        original = edited.read_bytes()

        async def edit_and_search():
            with edited.open("a") as stream:
                stream.write("\n")
            return await timed_call(gateway, "search", query=RARE)

        try:
            return await medians(edit_and_search, self.scan, self.rounds)
        finally:
            edited.write_bytes(original)

    async def _command(self):
        argv, env = [harness.GREPMUX, "search", RARE], harness.environment(self.tree, self.backends)

        async def command():
            return harness.timed_run(argv, self.tree, env)

        with tempfile.TemporaryDirectory() as cache:
            # The command keeps the parses of its page there, and makes no text index.
            without = env | {"GREPMUX_CACHE_DIR": cache}
            pair = await medians(command, partial(harness.timed_run, argv, self.tree, without), 5)
        self.row("`grepmux search`, against the same with no stored index", *pair, 1)

    async def _first_search(self, query):
        async with harness.server(self.tree) as gateway:
            await gateway.tools()
            # An agent's first call comes once the indexing is under way.
            await anyio.sleep(3)
            return await timed_call(gateway, "search", query=query)


async def _until_the_text_is_indexed(gateway):
    while not re.search(r"text index: [\d,]+ files, and \d\d? that", (await gateway.call("status")).text):
        await anyio.sleep(0.25)


async def _seconds(call):
    started = time.perf_counter()
    assert not (reply := await call).is_error, reply.text
    return time.perf_counter() - started


def _megabytes(files):
    return sum(file.stat().st_size for file in files) / 1e6


@contextmanager
def _zoekt_server(index):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    argv = ["zoekt-webserver", "-rpc", "-index", index, "-listen", address]
    untraced = os.environ | {"JAEGER_DISABLED": "true", "OPENTELEMETRY_DISABLED": "true"}
    with subprocess.Popen(argv, env=untraced, stderr=subprocess.DEVNULL) as process:
        try:
            retrying = httpx.HTTPTransport(retries=8)
            with httpx.Client(base_url=f"http://{address}", transport=retrying, timeout=60) as client:
                while client.post("/api/search", json={"Q": RARE}).json()["Result"]["Crashes"]:
                    time.sleep(0.2)
                yield client
        finally:
            process.terminate()


def _ask_zoekt(client, query):
    """Seconds for a page of 30 files. With its default limits, Zoekt stops before it has counted a common word."""
    started = time.perf_counter()
    request = {"Q": f"content:{query}", "Opts": {"MaxDocDisplayCount": 30, "MaxMatchDisplayCount": 120}}
    assert client.post("/api/search", json=request).json()["Result"]["Files"]
    return time.perf_counter() - started


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--text-only", action="store_true")
    parser.add_argument("--parts", default="build,calls,first")
    parser.add_argument("folders", nargs="*", type=lambda name: Path(name).resolve())
    options = parser.parse_args()
    harness.print_heading()
    for tree in options.folders or map(harness.source_tree, (2_000, 20_000)):
        bench = Bench(tree, TEXT_ONLY if options.text_only else harness.DEFAULT_BACKENDS)
        for part in options.parts.split(","):
            await getattr(bench, part)()


if __name__ == "__main__":
    anyio.run(main)
