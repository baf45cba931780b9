"""The `path` filter, held to git's own reading of globs."""

import random
import subprocess

import pytest

from grepmux.api import BadInput, PathFilter
from tests.support.trees import git_repo

FILES = ["a.py", "src/a.py", "src/x/b.py", "src/x/c.ts", "lib/src/d.py", "tests/t.py", "app/[id]/p.tsx"]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("src", ["src/a.py", "src/x/b.py", "src/x/c.ts"]),
        ("./src/x/", ["src/x/b.py", "src/x/c.ts"]),
        ("src\\a.py", ["src/a.py"]),
        ("a.py", ["a.py", "src/a.py"]),
        ("./a.py", ["a.py"]),
        ("src/*.py", ["src/a.py"]),
        ("src/**/*.{py,ts}, !b.py", ["src/a.py", "src/x/c.ts"]),
        ("**/src", ["src/a.py", "src/x/b.py", "src/x/c.ts", "lib/src/d.py"]),
        ("!src,!*.tsx", ["a.py", "tests/t.py"]),
        ("app/[id]", ["app/[id]/p.tsx"]),
        (".", FILES),
    ],
)
def test_meaning(text, kept):
    assert [path for path in FILES if PathFilter.parse(text).matches(path)] == kept


@pytest.mark.parametrize("text", ["../x", "a/../../x", "{a,b}" * 30, "x" * 5000])
def test_refusals(text):
    with pytest.raises(BadInput):
        PathFilter.parse(text)


def test_seeded_globs_agree_with_gitignore(tmp_path):
    rng, root = random.Random(1), git_repo(tmp_path, {})
    paths = sorted(
        {"/".join([*rng.choices(["a", "b", "ab"], k=rng.randrange(4)), rng.choice(["a.c", "b.h"])]) for _ in range(80)}
    )
    for _ in range(120):
        segments = rng.choices(["a", "b", "*", "**", "?b", "*.c", "[ab]", "[!a]*", "a*"], k=rng.randint(1, 3))
        glob = rng.choice(["", "/"]) + "/".join(segments) + rng.choice(["", "", "/"])
        (root / ".gitignore").write_text(glob + "\n")
        ignored = subprocess.run(["git", "check-ignore", *paths], cwd=root, capture_output=True, text=True, check=False)
        assert [path for path in paths if not PathFilter.parse("!" + glob).matches(path)] == ignored.stdout.split(), (
            glob
        )
        included = PathFilter.parse(glob)
        for path in filter(included.matches, paths):
            assert not included.prefixes or f"{path}/".startswith(tuple(f"{p}/" for p in included.prefixes))
