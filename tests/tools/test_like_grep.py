"""Calls in the argument names of the agents' built-in grep get ripgrep's lines."""

import json
import random
import subprocess

import pytest

from tests.support.programs import require
from tests.support.trees import git_repo

WORDS = ["send", "Send", "sender", "re_send", "total", "TOTAL", "x", "naïve", "send(x)", "42", "{", "a.b", ""]
PATTERNS = ["send", "Send", "total|42", r"send\(", r"^\s+total", "x$", r"\bx\b", "NAÏVE", r"\d+", "s.nd", "absent"]
ACROSS_LINES = [r"send\n\s*total", r"42.{1,12}TOTAL", r"x\s+send"]
OPTIONS = {
    "-i": [(True, ["-i"]), (False, [])],
    "-n": [(True, [])],
    "word": [(True, ["-w"])],
    "-A": [(2, ["-A2"])],
    "-B": [(1, ["-B1"])],
    "glob": [("*.py", ["-g*.py"]), ("*.{go,rs}", ["-g*.{go,rs}"]), ("!f1*", ["-g!f1*"])],
    "type": [("py", ["-tpy"]), ("rust", ["-trust"])],
    "path": [("src", []), ("src/deep", [])],
    "head_limit": [(40, [])],
    "output_mode": [("content", []), ("files_with_matches", []), ("count", [])],
}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    rng = random.Random(12)

    def text():
        return "".join(
            "  " * rng.randrange(2) + " ".join(rng.sample(WORDS, 2)) + "\n" for _ in range(rng.randrange(12))
        )

    folders, endings = ["", "src/", "src/deep/", ".hidden/"], ["py", "go", "rs", "md"]
    files = {f"{rng.choice(folders)}f{number}.{rng.choice(endings)}": text() for number in range(24)}
    return git_repo(tmp_path_factory.mktemp("grep") / "r", files)


def random_call(rng):
    call, flags = {"pattern": rng.choice(PATTERNS)}, []
    for name in rng.sample(sorted(OPTIONS), rng.randrange(4)):
        # With both, ripgrep lets a glob overrule the type, which no caller means.
        if not {"glob", "type"} <= {*call, name}:
            call[name], own = rng.choice(OPTIONS[name])
            flags += own
    if not {"-A", "-B"} & set(call) and rng.random() < 0.1:
        call["-C"], flags = 1, [*flags, "-C1"]
    if "glob" in call and rng.random() < 0.5:
        call["include"] = call.pop("glob")
    if "word" not in call and rng.random() < 0.15:
        call |= {"pattern": rng.choice(ACROSS_LINES), "multiline": True}
        flags += ["-U", "--multiline-dotall"]
    return call, flags


def by_ripgrep(tree, call, flags):
    argv = [require("rg"), "--no-config", "--json", "--hidden", *flags, "-g!.git", "-e", call["pattern"]]
    done = subprocess.run([*argv, call.get("path", ".")], cwd=tree, capture_output=True, text=True, check=False)
    found = {"match": set(), "context": set()}
    for event in (event for event in map(json.loads, done.stdout.splitlines()) if event["type"] in found):
        first, path = event["data"]["line_number"], event["data"]["path"]["text"].removeprefix("./")
        found[event["type"]] |= {(path, first + n) for n in range(event["data"]["lines"]["text"].count("\n"))}
    return sorted(found["match"]), found["context"]


async def test_500_calls(connect, tree):
    rng, with_hits = random.Random(5), 0
    async with connect(tree, backends={"ripgrep": {}}) as gateway:
        for _ in range(500):
            call, flags = random_call(rng)
            matching, context = by_ripgrep(tree, call, flags)
            pages = await gateway.pages("search", **call)
            hits = [hit for page in pages for hit in page["hits"]]
            assert all(page["complete"] for page in pages), call
            with_hits += bool(matching)
            if call.get("output_mode", "content") != "content":
                assert sorted(hit["path"] for hit in hits for _ in range(hit["total"])) == [p for p, _ in matching], (
                    call
                )
                continue
            lines = [(hit["path"], n) for hit in hits for s in hit["spans"] for n in s.get("lines", [s["start"]])]
            around = {(hit["path"], int(number)) for hit in hits for number in hit.get("context", ())}
            assert (sorted(lines), around - set(lines)) == (matching, context), call
    assert with_hits > 300
