"""Compares `search` with the union of `rg --hidden` and `git grep` on real repositories.

    python -m tests.bench.file_set ~/src/httpx ~/src/tokio

Every query is asked twice: with no index yet, and after `grepmux index`.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import anyio

from grepmux.testing import connect
from tests.support.results import lines_of, rg_lines

REGEXES = ["TODO", "Copyright", "node_modules", "[Tt]imeout", "https?://github", "^#!", "version *[:=]", "é|→|“"]
"""Each means the same to both programs."""


def git_lines(folder, regex):
    command = ["git", "grep", "-nzIE", "-e", regex]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    return [(os.fsdecode(path), int(line)) for path, line in re.findall(rb"([^\0]*)\0(\d+)\0.*\n", done.stdout)]


async def differences(folder, cache, expected):
    """Prints each query whose answer differs or is not complete, and counts them."""
    count = 0
    async with connect(folder, env={"GREPMUX_CACHE_DIR": cache}, config={"deadline": 120}) as gateway:
        for regex, lines in expected.items():
            pages = await gateway.pages("search", query=regex, mode="regex", case="sensitive", limit=200)
            found = set(lines_of(pages))
            # A submodule that is not checked out rightly makes the reply partial.
            if found != lines or not (pages[-1]["complete"] or "not checked out" in pages[-1]["skipped"]):
                count += 1
                print(f"{regex}: missing {sorted(lines - found)[:5]}, extra {sorted(found - lines)[:5]}")
                print(f"  complete: {pages[-1]['complete']}, skipped: {pages[-1]['skipped']}")
    return count


async def compare(folder):
    by_rg = {regex: set(rg_lines(folder, "-e", regex)) for regex in REGEXES}
    expected = {regex: lines | set(git_lines(folder, regex)) for regex, lines in by_rg.items()}
    with tempfile.TemporaryDirectory() as cache:
        differing = await differences(folder, cache, expected)
        config = Path(cache, "backends.yaml")
        config.write_text("backends: {ripgrep: {}, symbols: {}}")
        indexing = [sys.executable, "-m", "grepmux", "index", f"--config={config}", f"--root={folder}"]
        subprocess.run(indexing, env=os.environ | {"GREPMUX_CACHE_DIR": cache}, capture_output=True, check=True)
        differing += await differences(folder, cache, expected)
    total, seen_by_rg = (sum(map(len, lines.values())) for lines in (expected, by_rg))
    print(f"| {folder.name} | {total} | {total - seen_by_rg} | {differing} of {2 * len(REGEXES)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    folders = parser.parse_args().folders
    print("| Repository | Lines | Found by git alone | Answers that differ |\n" + "|---" * 4 + "|")
    for folder in folders:
        anyio.run(compare, folder.expanduser())


if __name__ == "__main__":
    main()
