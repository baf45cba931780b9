"""The copy that opencode gets, and odd endings of a run. A script replays output recorded from opencode 1.19.5."""

import os
import shutil
from pathlib import Path

import pytest

from tests.plugins.checkout.hosting import contents
from tests.support.secrets import SECRET_BY_CONTENT
from tests.support.trees import write_tree

RECORDED = Path(__file__).with_name("recorded")


@pytest.fixture
def replaying(host, tmp_path):
    def backends(recording, then=""):
        text = (
            f'#!/bin/sh\n[ "$1" = debug ] && exec echo {{}}\ncat "{RECORDED}/opencode-events-{recording}.jsonl"\n{then}'
        )
        program = write_tree(tmp_path, {"replay": text}) / "replay"
        program.chmod(0o755)
        return host.backends(opencode=str(program))

    return backends


def copied():
    (folder,) = Path(os.environ["GREPMUX_CACHE_DIR"]).glob("snapshots/*/files")
    files = {path.relative_to(folder).as_posix(): data for path, data in contents(folder).items()}
    return folder, {path: data for path, data in files.items() if not path.startswith(".git/")}


async def test_the_copy_is_filtered_and_follows_the_root(connect, replaying, tmp_path):
    kept = {"src/auth.py": b"a = 1\n", "same.txt": b"same\n", "was_file": b"1\n", "was_folder/a": b"2\n", "b\nc": b"3"}
    withheld = ["sub/.opencode/p.js", ".OpenCode/p.js", "sub/Opencode.JSONC", "opencode.json.", ".GIT/config", "a.pem"]
    odd = {"image.png": b"\x89PNG\0", "huge.txt": b"x\n" * (9 << 20)}
    root = write_tree(tmp_path / "shop", kept | dict.fromkeys(withheld, "x") | odd)
    async with connect(root, backends=replaying("ok")) as gateway:
        reply = await gateway.call("ask", question="Where?")
        assert reply.text.endswith(
            "1 citation checked | files over 16 MB were not shown to the model: 1\n\n"
            "Tokens are checked in src/auth.py:1."
        )
        folder, files = copied()
        assert files == kept
        unchanged = (folder / "same.txt").stat().st_ino

        before = (root / "src/auth.py").stat()
        (root / "was_file").unlink()
        shutil.rmtree(root / "was_folder")
        changed = {"src/auth.py": b"b = 2\n", "was_file/a": b"4\n", "was_folder": b"5\n"}
        write_tree(root, changed | {"b\nc": b"\0"})
        os.utime(root / "src/auth.py", ns=(before.st_atime_ns, before.st_mtime_ns))
        await gateway.call("ask", question="Where?")
        assert copied() == (folder, changed | {"same.txt": b"same\n"})
        assert (folder / "same.txt").stat().st_ino == unchanged


async def test_an_unwritable_cache_degrades_with_a_warning(connect, replaying, shop):
    write_tree(os.environ["GREPMUX_CACHE_DIR"], {"snapshots": "a file where the folder should be"})
    async with connect(shop, backends=replaying("ok")) as gateway:
        reply = await gateway.call("ask", question="Where?")
    assert "opencode worked in a temporary one" in reply.text
    assert "src/auth.py:1 [unverified: no such file in the repository]" in reply.text


@pytest.mark.parametrize(
    ("recording", "then", "said"),
    [
        ("ask-rejected", "", "opencode ended without an answer (last: read o.txt"),
        ("ok", r"printf '\033[91mout of memory' >&2; exit 3", "(exit 3): Tokens are checked in src/auth.py:1. out of"),
    ],
)
async def test_a_run_that_ends_badly_is_an_error(connect, replaying, shop, recording, then, said):
    async with connect(shop, backends=replaying(recording, then)) as gateway:
        reply = await gateway.call("ask", question="x" * 200_000)
    assert reply.is_error
    assert said in reply.text


async def test_a_file_that_gains_a_secret_or_was_copied_under_a_laxer_rule_leaves_the_copy(connect, replaying, shop):
    path, secret = next(iter(SECRET_BY_CONTENT.items()))
    write_tree(shop, {path: "harmless\n"})
    async with connect(shop, backends=replaying("ok")) as gateway:
        await gateway.call("ask", question="Where?")
        folder, files = copied()
        assert path in files
        write_tree(shop, {path: secret})
        await gateway.call("ask", question="Where?")
        assert path not in copied()[1]

        changed_at = (shop / path).stat().st_ctime_ns
        os.utime(write_tree(folder, {path: secret}) / path, ns=(changed_at, changed_at))
        next(folder.parent.glob("checked-for-secrets-*")).unlink()
        await gateway.call("ask", question="Where?")
        assert path not in copied()[1]
