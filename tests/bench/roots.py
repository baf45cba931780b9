"""300 small roots against the same files as one root: `python -m tests.bench.roots`."""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import anyio

from tests.bench.harness import WORK, cpu_during, server, standard_library, timed_call, timed_run

ROOTS, FILES_A_ROOT, RUNS = 300, 20, 9
SEARCHES = {
    "a rare literal": {"query": "HAVE_ARGUMENT"},
    "no hits": {"query": "nowhere_at_all_zq"},
    "a regex": {"query": r"def \w+_traceback\(", "mode": "regex"},
    "a common word, with its page of lines": {"query": "self"},
}


def trees():
    """One clone that holds 300 folders, and 300 clones with the same files."""
    one, many = WORK / "one-root", WORK / "many-roots"
    if not (one / ".git").exists():
        sources = [file for file in sorted(standard_library().rglob("*.py")) if file.stat().st_size < 60_000]
        for number in range(ROOTS * FILES_A_ROOT):
            source = sources[number % len(sources)]
            for top in (one, many):
                folder = top / f"r{number // FILES_A_ROOT}" / f"d{number % 3}"
                folder.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, folder / f"{number}_{source.name}")
        for folder in (*many.iterdir(), one):
            subprocess.run("git init -q --template= && git add -A", shell=True, cwd=folder, check=True)
    return [one], sorted(many.iterdir())


async def warm(roots):
    seconds = {}
    async with server(*roots, cache=WORK / "cache-roots", config={"deadline": 120}) as gateway:
        await gateway.call("search", query="warm the index")
        while await cpu_during(3) > 0.05:
            pass
        for name, arguments in SEARCHES.items():
            seconds[name] = statistics.median([await timed_call(gateway, "search", **arguments) for _ in range(RUNS)])
    return seconds


def one_shot(roots):
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "backends.yaml")
        config.write_text(f"backends: {{ripgrep: {{}}}}\nroots: {[str(root) for root in roots]}\n")
        argv = [sys.executable, "-m", "grepmux", "search", "--config", config, "HAVE_ARGUMENT"]
        return statistics.median(timed_run(argv, cwd=folder) for _ in range(5))


async def main():
    one, many = trees()
    base, split = await warm(one), await warm(many)
    base["the one-shot command"], split["the one-shot command"] = one_shot(one), one_shot(many)
    for name in base:
        print(
            f"{name}: {split[name] / base[name]:.2f} ({split[name] * 1000:.0f} ms against {base[name] * 1000:.0f} ms)"
        )


if __name__ == "__main__":
    anyio.run(main)
