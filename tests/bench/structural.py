"""Compares structural search with ast-grep's own command.

    python -m tests.bench.structural agree python=~/src/httpx typescript=~/src/rxjs go=~/src/zap rust=~/src/tokio
    python -m tests.bench.structural speed ~/src/linux c 'kref_put_mutex($A, $B, $C)'

`agree` compares the first and the last line of every match. `speed` times a running gateway after its first search.
"""

import argparse
import json
import statistics
import subprocess
import sysconfig
import time
from pathlib import Path

import anyio

from grepmux.testing import connect

BACKENDS = {"ripgrep": {}, "symbols": {}, "structural": {"deadline": 120}}
PATTERNS = {
    "python": [
        "raise $E($$$) from $C",
        "isinstance($A, $B)",
        "with pytest.raises($E): $$$",
        "def $F(self, $$$) -> None: $$$",
        "[$X for $X in $Y if $C]",
    ],
    "typescript": [
        "new Observable($$$)",
        "$A.subscribe($$$)",
        "if ($C) { throw $E; }",
        "$A ?? $B",
        "export function $F<$$$T>($$$): $R { $$$ }",
    ],
    "go": [
        "if err != nil { $$$ }",
        "defer $A.Unlock()",
        "append($A, $B...)",
        "for $K, $V := range $M { $$$ }",
        "assert.Equal(t, $A, $B, $$$)",
    ],
    "rust": [
        "$A.lock().unwrap()",
        "unsafe { $$$ }",
        "impl Drop for $T { $$$ }",
        "if let Some($A) = $B { $$$ }",
        "assert_eq!($$$)",
    ],
}


def theirs(folder, language, pattern):
    """`{(path, first line): last line}`. Hidden files are searched, as grepmux does."""
    program = Path(sysconfig.get_path("scripts")) / "ast-grep"
    flags = [f"--pattern={pattern}", f"--lang={language}", "--json=stream", "--no-ignore=hidden"]
    done = subprocess.run([program, "run", *flags, "--custom-languages=ignore"], cwd=folder, capture_output=True)
    ranges = [(match["file"], match["range"]) for match in map(json.loads, done.stdout.splitlines())]
    return dict(sorted(((path, place["start"]["line"] + 1), place["end"]["line"] + 1) for path, place in ranges))


async def ours(gateway, language, pattern):
    pages = await gateway.pages("search", query=pattern, mode="structural", language=language, limit=200)
    hits = [hit for page in pages for hit in page["hits"]]
    return {(hit["path"], span["start"]): span["end"] for hit in hits for span in hit["spans"]}


async def agree(projects):
    print("| Project | Pattern | ast-grep | grepmux | Equal |\n" + "|---" * 5 + "|")
    for language, _, place in (project.partition("=") for project in projects):
        folder = Path(place).expanduser()
        async with connect(folder, backends=BACKENDS) as gateway:
            for pattern in PATTERNS[language]:
                expected, found = theirs(folder, language, pattern), await ours(gateway, language, pattern)
                print(f"| {folder.name} | `{pattern}` | {len(expected)} | {len(found)} | {found == expected} |")


async def speed(folder, language, pattern):
    started = time.perf_counter()
    expected = theirs(folder, language, pattern)
    command = time.perf_counter() - started
    seconds = []
    async with connect(folder, backends=BACKENDS) as gateway:
        for _ in range(6):
            started = time.perf_counter()
            found = await ours(gateway, language, pattern)
            seconds.append(time.perf_counter() - started)
    warm = statistics.median(seconds[1:])
    print(f"`{pattern}`: {len(found)} matches, {len(expected)} by ast-grep, which takes {command:.2f} s")
    print(f"first search: {seconds[0] / command:.3f} of that; later ones: {warm / command:.3f} ({warm * 1000:.0f} ms)")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("agree").add_argument("projects", nargs="+", metavar="LANGUAGE=FOLDER")
    timing = verbs.add_parser("speed")
    for name in ("folder", "language", "pattern"):
        timing.add_argument(name)
    chosen = parser.parse_args()
    if chosen.verb == "agree":
        anyio.run(agree, chosen.projects)
    else:
        anyio.run(speed, Path(chosen.folder).expanduser(), chosen.language, chosen.pattern)


if __name__ == "__main__":
    main()
