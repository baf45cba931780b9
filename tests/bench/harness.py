"""What the benchmarks share: trees of real source, a gateway over stdio, and ratios to a baseline in the same run."""

import hashlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import asynccontextmanager
from glob import glob
from pathlib import Path

import anyio

from grepmux.testing import connect

DEFAULT_BACKENDS = {"ripgrep": {}, "symbols": {}, "semantic": {"embedder": "none"}}
GREPMUX = str(Path(sys.executable).with_name("grepmux"))
WORK = Path(os.environ.get("GREPMUX_BENCH_DIR") or Path(tempfile.gettempdir()) / "grepmux-bench")
_ENDINGS = (".py", ".go", ".c", ".h", ".js", ".ts", ".rs", ".java")
_LARGE = 20_000
_MAX_FILE_BYTES = 256 << 10


def _sources():
    """GREPMUX_BENCH_SOURCES, else the source that comes with Python, its packages and Go."""
    if named := os.environ.get("GREPMUX_BENCH_SOURCES"):
        return [Path(folder) for folder in named.split(os.pathsep)]
    folders = [Path(sysconfig.get_path("stdlib")), Path(sysconfig.get_path("purelib"))]
    if shutil.which("go"):
        folders.insert(1, Path(subprocess.check_output(["go", "env", "GOROOT"], text=True).strip()) / "src")
    return folders


def _distinct_files():
    seen, files = set(), []
    for number, source in enumerate(_sources()):
        for file in sorted(source.rglob("*")):
            if file.suffix in _ENDINGS and file.is_file() and 0 < file.stat().st_size <= _MAX_FILE_BYTES:
                digest = hashlib.sha1(file.read_bytes()).digest()
                if digest not in seen:
                    seen.add(digest)
                    files.append((file, Path(f"part{number}") / file.relative_to(source)))
    if len(files) < _LARGE:
        sys.exit(f"Found {len(files)} distinct source files, of {_LARGE}. Name more folders in GREPMUX_BENCH_SOURCES.")
    return files[:_LARGE]


def _made_once(name, files):
    folder = WORK / name
    if not (folder / ".git" / "HEAD").exists():
        for source, path in files():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / path)
        subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    return folder


def source_tree(size):
    """A git folder (with no commit) of `size` distinct real files: an even sample, in runs of 20, of the largest."""

    def sample():
        return [file for n, file in enumerate(_distinct_files()) if n // 20 % (_LARGE // size) == 0][:size]

    return _made_once(f"tree{size // 1000}k", sample)


def standard_library():
    """A copy of Python's standard library, without its tests and site-packages."""
    top = Path(sysconfig.get_path("stdlib"))
    left_out = {"site-packages", "test", "tests", "idle_test"}
    files = ((file, file.relative_to(top)) for file in top.rglob("*.py"))
    return _made_once("stdlib", lambda: [(file, path) for file, path in files if left_out.isdisjoint(path.parts)])


def cache_for(tree):
    """A cache that is kept between runs, so that warm figures need not wait for the index each time."""
    return WORK / f"cache-{Path(tree).name}"


@asynccontextmanager
async def server(*roots, backends=None, cache=None, config=None):
    """A gateway over real stdio. With no `cache` it starts cold."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cold:
        env = {"GREPMUX_CACHE_DIR": str(cache or cold)}
        async with connect(
            *roots, backends=backends or DEFAULT_BACKENDS, config=config, stdio=True, env=env
        ) as gateway:
            yield gateway


def environment(tree, backends=DEFAULT_BACKENDS):
    """For a command that shares the cache of `warm_server`."""
    config = WORK / "backends.yaml"
    config.write_text(json.dumps({"backends": backends}))
    return os.environ | {"GREPMUX_CONFIG": str(config), "GREPMUX_CACHE_DIR": str(cache_for(tree))}


@asynccontextmanager
async def warm_server(tree, backends=DEFAULT_BACKENDS):
    """A server whose indexes are built and loaded, and whose background work has ended."""
    if "symbols" in backends:
        timed_run([GREPMUX, "index"], cwd=tree, env=environment(tree, backends))
    async with server(tree, backends=backends, cache=cache_for(tree)) as gateway:
        while "PARTIAL" in (await gateway.call("search", query="warm the index")).text.partition("\n")[0]:
            await anyio.sleep(1)
        while await cpu_during(3) > 0.05:
            pass
        yield gateway


async def cpu_during(seconds):
    before = cpu_seconds(server_process())
    await anyio.sleep(seconds)
    return abs(cpu_seconds(server_process()) - before)


def timed_run(argv, cwd=None, env=None):
    """Wall seconds of a program whose output is read to the end, as a caller of it would."""
    started = time.perf_counter()
    done = subprocess.run(argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    return time.perf_counter() - started


def bare_rg(tree, *arguments):
    return timed_run(["rg", "-n", *arguments, "."], cwd=tree)


async def timed_call(gateway, tool, **arguments):
    """Wall seconds of a call that must succeed in full."""
    started = time.perf_counter()
    reply = await gateway.call(tool, **arguments)
    seconds = time.perf_counter() - started
    assert not reply.is_error, reply.text
    assert "PARTIAL" not in reply.text.partition("\n")[0], reply.text[:300]
    return seconds


async def medians(measure, baseline, rounds=11):
    """Median seconds of an async `measure` and a plain `baseline`, run in turn after one round to warm up."""
    pairs = [(await measure(), baseline()) for _ in range(rounds + 1)][1:]
    return statistics.median(own for own, _ in pairs), statistics.median(base for _, base in pairs)


def print_row(path, own, baseline, goal, unit="ms"):
    """One row of a Markdown table: the path, both figures, their ratio, the goal, and whether it holds."""
    scale = 1000 if unit == "ms" else 1
    verdict = "" if goal is None or own / baseline <= goal else " (missed)"
    figures = f"{own * scale:,.1f} {unit} | {baseline * scale:,.1f} {unit}"
    print(f"| {path} | {figures} | {own / baseline:.2f}{verdict} | {goal or ''} |", flush=True)


def print_heading():
    print("| Path | grepmux | Baseline | Ratio | Goal |\n|---|---|---|---|---|")


def server_process():
    """The id of the `grepmux serve` that this process started last. Linux only."""
    children = [pid for task in Path("/proc/self/task").iterdir() for pid in (task / "children").read_text().split()]
    return max(int(pid) for pid in children if b"serve" in Path(f"/proc/{pid}/cmdline").read_bytes())


def _while_it_lives(file):
    """A thread or a process may end between being listed and being read."""
    try:
        return Path(file).read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def family(pid):
    """A process and its descendants. Linux only."""
    children = [int(child) for file in glob(f"/proc/{pid}/task/*/children") for child in _while_it_lives(file).split()]
    return [pid, *(member for child in children for member in family(child))]


def resident_mb(pid):
    """The memory of a process and its descendants, shared pages counted once. Linux only."""
    rollups = (_while_it_lives(f"/proc/{member}/smaps_rollup") for member in family(pid))
    return sum(int(text.split("Pss:")[1].split()[0]) for text in rollups if "Pss:" in text) / 1024


def cpu_seconds(pid):
    """The CPU time of a process and its descendants. Linux only."""
    fields = (_while_it_lives(f"/proc/{member}/stat").rpartition(")")[2].split() for member in family(pid))
    return sum(int(own[11]) + int(own[12]) for own in fields if own) / os.sysconf("SC_CLK_TCK")
