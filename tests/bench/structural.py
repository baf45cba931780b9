"""Compares structural search with ast-grep's own command.

    python -m tests.bench.structural agree python=~/src/httpx typescript=~/src/rxjs go=~/src/zap rust=~/src/tokio
    python -m tests.bench.structural speed

`agree` compares the first and the last line of every match. `speed` times a running server whose text index is built.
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
from tests.bench import harness

BACKENDS = {"ripgrep": {}, "structural": {"deadline": 120}}
"""Without `symbols`, so that a run need not wait until the whole tree is parsed."""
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
RARE = [("python", "$S.set_inheritable($A)"), ("python", "make_archive($$$)"), ("go", "setLinger($A, $B)")]


def command(language, pattern):
    """Hidden files are searched, as grepmux does."""
    program = Path(sysconfig.get_path("scripts")) / "ast-grep"
    flags = [f"--pattern={pattern}", f"--lang={language}", "--json=stream", "--no-ignore=hidden"]
    return [program, "run", *flags, "--custom-languages=ignore"]


def theirs(folder, language, pattern):
    """`{(path, first line): last line}`."""
    done = subprocess.run(command(language, pattern), cwd=folder, capture_output=True)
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


async def wait_until_idle():
    used = None
    while used is None or used > 0.05:
        before = harness.cpu_seconds(harness.server_process())
        await anyio.sleep(2)
        used = abs(harness.cpu_seconds(harness.server_process()) - before)


async def compare_times(gateway, tree, language, pattern):
    """The command runs once, since it takes many seconds."""
    found = await ours(gateway, language, pattern)
    await wait_until_idle()
    started = time.perf_counter()
    expected = theirs(tree, language, pattern)
    baseline = time.perf_counter() - started
    assert expected and found == expected, pattern
    arguments = {"query": pattern, "mode": "structural", "language": language}
    own = statistics.median([await harness.timed_call(gateway, "search", **arguments) for _ in range(5)])
    harness.print_row(f"`{pattern}` in {language}, {len(expected)} matches", own, baseline, 0.2)


async def speed(size):
    tree = harness.source_tree(size)
    harness.print_heading()
    async with harness.server(tree, backends=BACKENDS, cache=harness.cache_for(tree)) as gateway:
        for language, pattern in RARE:
            await compare_times(gateway, tree, language, pattern)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("agree").add_argument("projects", nargs="+", metavar="LANGUAGE=FOLDER")
    verbs.add_parser("speed").add_argument("--files", type=int, default=20_000)
    chosen = parser.parse_args()
    if chosen.verb == "agree":
        anyio.run(agree, chosen.projects)
    else:
        anyio.run(speed, chosen.files)


if __name__ == "__main__":
    main()
