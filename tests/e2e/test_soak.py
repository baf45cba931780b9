"""Three gateways share a cache while a tree of over 3,000 files changes, calls are cancelled and backends die.

Every reply that says it is complete must equal ripgrep's on the same files. GREPMUX_SOAK_STEPS makes the run longer,
and GREPMUX_SOAK_SEED another.
"""

import os
import random
import re
import sys
from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path

import anyio

from grepmux.api import gather
from grepmux.index.freshness import watcher
from grepmux.index.text import text_index
from tests.plugins.opengrok.double import OpenGrokDouble
from tests.support.programs import require
from tests.support.results import lines_of, rg_lines
from tests.support.trees import git, git_repo, write_tree
from tests.support.wire import wire

NAMES = ["alpha", "beta", "gamma", "delta"]
LOCAL = {"ripgrep": {}, "symbols": {}, "semantic": {"embedder": "none"}}
QUIET_FILES = 3100


class Tree:
    """A repository, and the ways in which it changes."""

    def __init__(self, folder, rng):
        self._rng = rng
        self.sources = {f"src/m{number}.py": self._module() for number in range(30)}
        quiet = {self._quiet_path(number): self._note() for number in range(QUIET_FILES)}
        self.root = git_repo(folder, self.sources | quiet)
        git(self.root, "branch", "side")

    def lines(self, *flags):
        """What ripgrep finds, and what git finds in the tracked files that ignore rules hide from ripgrep."""
        hidden = git(self.root, "ls-files", "--cached", "--ignored", "--exclude-standard").split()
        globs = [f"--glob={path}" for path in hidden]
        return sorted({*rg_lines(self.root, *flags), *(rg_lines(self.root, *globs, *flags) if globs else ())})

    def edit(self):
        write_tree(self.root, {self._source_path(): self._module()})

    def rewrite(self):
        write_tree(self.root, {self._source_path(): self._module() for _ in range(20)})

    def rewrite_enough_for_a_new_segment(self):
        numbers = self._rng.sample(range(QUIET_FILES), 2 * text_index.WORTH_A_BUILD)
        write_tree(self.root, {self._quiet_path(number): self._note() for number in numbers})
        self.mention_in_a_quiet_file()

    def mention_in_a_quiet_file(self):
        """The index had ruled this file out for every name."""
        write_tree(self.root, {self._quiet_module(): self._module()})

    def write_through_a_hard_link(self):
        link = self.root.parent / "link"
        os.link(self.root / self._quiet_module(), link)
        link.write_text(self._module())
        link.unlink()

    def rename(self):
        self._some_source().replace(self.root / self._source_path())

    def rename_a_folder(self):
        write_tree(self.root, {f"lib/m{self._rng.randrange(3)}.py": self._module()})
        (self.root / "lib").rename(self.root / f"lib{self._rng.getrandbits(30)}")

    def delete(self):
        self._some_source().unlink()

    def switch_branch(self):
        git(self.root, "add", "-A")
        git(self.root, "commit", "-q", "--allow-empty", "-m", "Step")
        git(self.root, "checkout", "-q", "side" if git(self.root, "branch", "--show-current") == "main" else "main")

    def change_ignore_rules(self):
        write_tree(self.root, {f"src/m{number}.py": self._module() for number in self._rng.sample(range(40, 50), 3)})
        file, pattern = self._rng.choice([".gitignore", ".git/info/exclude"]), f"m*{self._rng.randrange(10)}.py"
        write_tree(self.root, {file: self._rng.choice([pattern, "m4?.py"])})

    def overflow_the_event_queue(self):
        limit = Path("/proc/sys/fs/inotify/max_queued_events")
        for number in range(int(limit.read_text()) if limit.exists() else 0):
            os.utime(self.root / self._quiet_path(number % 2))
        self.mention_in_a_quiet_file()

    CHANGES = (
        *(edit, rewrite, rewrite_enough_for_a_new_segment, mention_in_a_quiet_file, write_through_a_hard_link),
        *(rename, rename_a_folder, delete, switch_branch, change_ignore_rules, overflow_the_event_queue),
    )

    def _module(self):
        parts = ["\n", "def {}():\n    return 1\n", "x = {}()\n", "retry(the_{}_upload)  # retry the upload\n"]
        count = self._rng.randrange(4, 12)
        return "".join(self._rng.choice(parts).format(self._rng.choice(NAMES)) for _ in range(count))

    def _note(self):
        return "".join(f"n{self._rng.getrandbits(60):o} = 1\n" for _ in range(20))

    def _quiet_path(self, number):
        return f"notes/d{number % 40}/n{number}.{'txt' if number % 10 else 'py'}"

    def _quiet_module(self):
        return self._quiet_path(self._rng.randrange(0, QUIET_FILES, 10))

    def _source_path(self):
        return f"src/m{self._rng.randrange(40)}.py"

    def _some_source(self):
        return self._rng.choice(sorted(self.root.glob("src/*.py")))


STEPS = int(os.environ.get("GREPMUX_SOAK_STEPS", 2 * len(Tree.CHANGES)))


class Pager:
    def __init__(self, gateway, tool, arguments):
        self.pages, self.is_complete = [], True
        self.gateway, self._tool, self.arguments = gateway, tool, arguments

    async def turn(self):
        """False once there is no next page, or a page did not claim to be complete."""
        if not self.is_complete or (self.pages and not self.pages[-1]["cursor"]):
            return False
        cursor = {"cursor": self.pages[-1]["cursor"]} if self.pages else {}
        reply = await self.gateway.call(self._tool, **self.arguments, **cursor, format="json")
        self.is_complete = not reply.is_error and reply.json()["complete"]
        if self.is_complete:
            hits = [hit for hit in reply.json()["hits"] if not hit.get("remote_only")]
            exact = [{**hit, "spans": [span for span in hit["spans"] if span["role"] != "chunk"]} for hit in hits]
            self.pages.append({"hits": exact, "cursor": reply.json()["cursor"]})
        return self.is_complete

    def check(self, tree, expected, old_pages=0):
        """The first `old_pages` were served before the last change, so they may hold lines that are gone."""
        gone = set(lines_of(self.pages[:old_pages])).difference(expected)
        assert [line for line in lines_of(self.pages) if line not in gone] == expected, self.arguments
        for hit in (hit for page in self.pages[old_pages:] for hit in page["hits"]):
            lines = (tree.root / hit["path"]).read_text().split("\n")
            assert all(lines[span["start"] - 1] == span["text"] for span in hit["spans"])


def _calls(name):
    """Tool, arguments, and ripgrep's flags for the same lines."""
    return [
        ("search", {"query": rf"x = {name}\(|the_{name}_\w+", "mode": "regex"}, [rf"x = {name}\(|the_{name}_\w+"]),
        ("search", {"query": "retry the upload", "limit": 99}, ["retry the upload"]),
        ("symbol", {"name": name}, ["-w", name]),
        ("symbol", {"name": name, "show": "definitions"}, [f"^def {name}"]),
    ]


def _kill_one_while_it_indexes(root):
    with wire(root, {"backends": LOCAL}) as victim:
        victim.shake_hands()
        victim.call("search", query="retry the upload")
        victim.call("search", query="alpha")
        victim.receive()


async def _until_the_text_is_indexed(gateway):
    with anyio.fail_after(300):
        while not re.search(r"text index: 3,\d{3} files", (await gateway.call("status")).text):
            await gateway.call("search", query="alpha")
            await anyio.sleep(0.3)


async def test_a_complete_reply_equals_ripgrep(connect, tmp_path, monkeypatch):
    rng = random.Random(int(os.environ.get("GREPMUX_SOAK_SEED", "8")))
    tree, outcomes = Tree(tmp_path / "shop", rng), Counter()
    # An rg that dies half way through its output whenever a file says so.
    dying, flag = tmp_path / "rg", tmp_path / "die"
    dying.write_text(
        f'#!/bin/sh\n[ -e {flag} ] || exec {require("rg")} "$@"\n{require("rg")} "$@" | head -c 99\nkill -9 $$\n'
    )
    dying.chmod(0o755)
    # The gateway in this process has no watcher, and uses its index all the same.
    monkeypatch.setattr(watcher, "_is_local", lambda root: False)
    monkeypatch.setattr(text_index, "sweep_pays", lambda *extent, loaded=True: True)

    async def finish(pager, flags, kind, old_pages=0):
        while await pager.turn():
            pass
        outcomes[kind, pager.is_complete] += 1
        if pager.is_complete:
            pager.check(tree, tree.lines(*flags), old_pages)

    async def ask(early, name):
        """`early` got its first page before the change, and a second pager of the same search gets its own after."""
        late = Pager(early.gateway, "search", early.arguments)
        await late.turn()
        has_next_page = bool(early.pages and early.pages[0]["cursor"])
        pagers = [(late, [name], "fresh"), *[(early, [name], "across a change", 1)] * has_next_page]
        await gather(lambda own: finish(*own), pagers)
        for tool, arguments, flags in _calls(name):
            await finish(Pager(early.gateway, tool, arguments), flags, "fresh")

    with OpenGrokDouble({"shop-main": tree.sources}) as grok:
        setups = [
            (LOCAL, False),
            (LOCAL | {"ripgrep": {"binary": str(dying)}}, True),
            (LOCAL | {"opengrok": {"url": grok.url, "repos": {"shop-main": "shop"}}}, True),
        ]
        async with AsyncExitStack() as stack:
            opening = (connect(tree.root, backends=own, stdio=apart, config={"deadline": 40}) for own, apart in setups)
            gateways = [await stack.enter_async_context(each) for each in opening]
            await gather(_until_the_text_is_indexed, gateways)
            changes = []
            for step in range(STEPS):
                with anyio.move_on_after(rng.random() / 100):
                    await rng.choice(gateways).call("symbol", name=rng.choice(NAMES))
                name = rng.choice(NAMES)
                pagers = [Pager(gateway, "search", {"query": name, "limit": 9}) for gateway in gateways]
                await gather(Pager.turn, pagers)
                if step % 30 == 3 and sys.platform != "win32":
                    _kill_one_while_it_indexes(tree.root)
                flag.unlink(missing_ok=True)
                grok.answers.clear()
                if step % 10 == 8:
                    flag.touch()
                    grok.answers["/api/v1/search"] = (503, {}, b"")
                changes = changes or rng.sample(Tree.CHANGES, len(Tree.CHANGES))
                changes.pop()(tree)
                await gather(lambda own: ask(*own), [(pager, name) for pager in pagers])
    assert outcomes["fresh", True] >= 8 * STEPS, outcomes
    assert all(outcomes[key] for key in [("fresh", False), ("across a change", True), ("across a change", False)])
    assert not re.search(r"^\?\? (?!src/|lib\d|\.gitignore)", git(tree.root, "status", "--porcelain"), re.MULTILINE)
