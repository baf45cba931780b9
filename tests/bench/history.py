"""`history` on real repositories: `code` against `git log -S`, and the size of a branch's account against its diff.

python -m tests.bench.history CLONE...

The texts and the branches are drawn with a fixed seed. A branch is the second parent of a merge, or else a run of
commits, that changes 8 to 12 files. Universal Ctags judges whether the account names every function that changed.
"""

import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import anyio

from grepmux.testing import connect

_TEXTS, _BRANCHES = 8, 8
_GOAL = 0.2


def git(clone, *arguments):
    return subprocess.run(["git", *arguments], cwd=clone, capture_output=True, check=True).stdout.decode(
        errors="replace"
    )


def texts_of(clone, rng):
    """Whole lines and single names that some commit added."""
    commits = git(clone, "rev-list", "--no-merges", "HEAD").split()
    while True:
        added = re.findall(r"(?m)^\+[ \t]+(.*?([A-Za-z_]{12,}).{0,40})$", git(clone, "show", rng.choice(commits)))
        if added:
            yield rng.choice(rng.choice(added))[:100]


def branches_of(clone, rng):
    merges = [line.split() for line in git(clone, "log", "--merges", "--format=%P").splitlines()]
    line = git(clone, "rev-list", "--first-parent", "HEAD").split()
    runs = [(line[at + 3], line[at]) for at in range(len(line) - 3)]
    for base, end, *_ in [*rng.sample(merges, min(300, len(merges))), *rng.sample(runs, min(300, len(runs)))]:
        related = not subprocess.run(["git", "merge-base", base, end], cwd=clone, capture_output=True).returncode
        if related and 8 <= len(git(clone, "diff", "--name-only", f"{base}...{end}").splitlines()) <= 12:
            yield f"{base[:12]}...{end[:12]}"


def functions_of(clone, commit, path):
    """The name and text of each function whose end Ctags knows."""
    data = subprocess.run(["git", "show", f"{commit}:{path}"], cwd=clone, capture_output=True).stdout
    with tempfile.NamedTemporaryFile(suffix=Path(path).suffix) as file:
        Path(file.name).write_bytes(data)
        tags = subprocess.check_output(["ctags", "--output-format=json", "--fields=+ne", "-f", "-", file.name])
    return {
        (tag["name"], b"\n".join(filter(bytes.strip, data.split(b"\n")[tag["line"] - 1 : tag["end"]])))
        for tag in map(json.loads, tags.splitlines())
        if tag.get("kind") in ("function", "func", "method", "member") and "end" in tag
    }


def changed_functions(clone, branch):
    start, end = branch.split("...")
    base = git(clone, "merge-base", start, end).strip()
    for line in git(clone, "diff", "--name-status", "-M", branch).splitlines():
        _, *paths = line.split("\t")
        yield from {name for name, _ in functions_of(clone, base, paths[0]) ^ functions_of(clone, end, paths[-1])}


async def whole_text(gateway, **arguments):
    texts = [(await gateway.call("history", **arguments)).text]
    while cursor := re.search(r'cursor="(.*?)"', texts[-1].partition("\n")[0]):
        texts.append((await gateway.call("history", **arguments, cursor=cursor[1])).text)
    return "".join(texts)


async def main(clones):
    equal, ratios, named = [], [], []
    for clone in clones:
        rng = random.Random(16)
        async with connect(clone, backends={}) as gateway:
            for _, text in zip(range(_TEXTS), texts_of(clone, rng), strict=False):
                pages = await gateway.pages("history", code=text)
                found = [commit["revision"] for page in pages for commit in page["commits"]]
                equal.append(found == git(clone, "log", "--format=%H", f"-S{text}").split())
                print(
                    f"{clone.name}: {text!r}: {len(found)} commits on {len(pages)} pages, equal: {equal[-1]}",
                    flush=True,
                )
            for _, branch in zip(range(_BRANCHES), branches_of(clone, rng), strict=False):
                account = await whole_text(gateway, commit=branch)
                sizes = len(account.encode()), len(git(clone, "diff", branch).encode())
                for name in changed_functions(clone, branch):
                    named.append(name in re.findall(r"\w+", account))
                    if not named[-1]:
                        print(f"{clone.name}: {branch} does not name {name}")
                ratios.append(sizes[0] / sizes[1])
                print(f"{clone.name}: {branch}: {sizes[0]:,} of {sizes[1]:,} bytes, {ratios[-1]:.2f}", flush=True)
    print(f"\ncode gives the commits of git log -S for {sum(equal)} of {len(equal)} texts")
    print(f"the accounts name {sum(named)} of the {len(named)} functions that Ctags sees changed")
    under = sum(ratio < _GOAL for ratio in ratios)
    print(f"bytes against the diff: median {statistics.median(ratios):.2f}, worst {max(ratios):.2f}")
    print(f"{under} of {len(ratios)} branches are under {_GOAL}")


if __name__ == "__main__":
    anyio.run(main, [Path(folder).resolve() for folder in sys.argv[1:]])
