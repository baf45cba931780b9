"""What one caller's search can cost the others, and what a service keeps from its callers."""

import sys
from contextlib import suppress
from pathlib import Path

import anyio
import pytest

from grepmux.api import Call, gather
from grepmux.kit.queues import FairQueue
from tests.server.http.service import running_service
from tests.support.programs import require
from tests.support.trees import git_repo, write_tree

TOO_LARGE = "((a{1000}){1000}){100}.*b"
# Each line is tried from each of its characters, and each try backtracks far, but within PCRE2's own limit.
SLOW = r"(?=a)(a|aa){1,18}\d"
NATIVE = ("search", "search_and_replace", "search_count", "search_files")


@pytest.fixture(autouse=True)
def _with_ripgrep():
    require("rg")


async def text_of(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).content[0].text


def resident_megabytes(pid):
    """Of a process and its descendants."""
    with suppress(OSError):
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) / 256
        children = [
            child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
        ]
        return own + sum(map(resident_megabytes, children))
    return 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
async def test_bombs_are_refused_or_cut_short_while_others_are_answered(tmp_path):
    root = write_tree(tmp_path / "r", {"a.txt": ("a" * 900 + "\n") * 2000, "small/b.py": "needle = 1\n"})
    bombs = [("search", {"query": TOO_LARGE, "mode": mode}) for mode in ("auto", "regex")]
    bombs += [
        ("search", {"query": query, "mode": "regex"}) for query in (r"(\w{200}){200}", SLOW, SLOW + "+", SLOW + "{2}")
    ]
    for tool in NATIVE:
        extra = {"replacement": ""} if "replace" in tool else {}
        bombs.append((f"ripgrep_{tool}", {"pattern": TOO_LARGE, "path": ".", **extra}))
    backends = {"ripgrep": {"native": "all"}}
    async with running_service(tmp_path / "s", roots=[root], backends=backends, deadline=5) as service:
        peak, replies, answered = 0, [], 0

        async def send_bombs():
            async with service.client() as client:
                replies.extend(await gather(lambda bomb: text_of(client, bomb[0], **bomb[1]), bombs))

        async def watch():
            nonlocal peak
            while not replies:
                peak = max(peak, resident_megabytes(service.process.pid))
                await anyio.sleep(0.02)

        async with service.client() as other, anyio.create_task_group() as tasks:
            tasks.start_soon(send_bombs)
            tasks.start_soon(watch)
            while not replies:
                for query in ("needle", r"ne+dle\b"):
                    assert "1: needle = 1" in await text_of(other, "search", query=query)
                    answered += 1
    assert answered > 2
    assert 20 < peak < 500
    for reply in replies:
        assert any(word in reply for word in ("too large", "size limit", "timed out")), reply


async def test_a_user_with_many_slow_tasks_keeps_no_other_waiting():
    queue, running = FairQueue(2), []

    async def work(user):
        with Call(user=user).active():
            async with queue.turn():
                running.append(user)
                await anyio.sleep_forever()

    async with anyio.create_task_group() as tasks:
        for user in ["busy"] * 20 + ["other"]:
            tasks.start_soon(work, user)
        await anyio.wait_all_tasks_blocked()
        assert sorted(running) == ["busy", "busy", "other"]
        tasks.cancel_scope.cancel()


async def test_native_tools_keep_ignored_files_from_a_services_callers(tmp_path):
    root = git_repo(tmp_path / "r", {".gitignore": ".env\nout/\n", "a.py": "KEY = None\n"})
    write_tree(root, {".env": "KEY=hidden\n", "out/deep/b.py": "KEY = 'hidden'\n"})
    (root / "link.py").symlink_to(".env")
    ways = [{"noIgnore": True}, {"path": ".env"}, {"path": "link.py"}, {"path": "out"}, {"path": "out/deep/b.py"}]
    ways += [{"glob": ["*"]}, {"followSymlinks": True}]
    async with running_service(tmp_path / "s", roots=[root]) as service, service.client() as client:
        replies = [
            await text_of(client, "ripgrep_search", **{"pattern": "KEY", "path": ".", "includeHidden": True} | way)
            for way in ways
        ]
    assert [reply for reply in replies if "hidden" in reply] == []
    assert all("does not serve" in reply for reply in replies[:5])
    assert all("a.py:1:KEY = None" in reply for reply in replies[5:])


async def test_a_path_that_two_roots_have_must_name_one(connect, tmp_path):
    roots = [write_tree(tmp_path / name, {f"{name}.py": "needle\n"}) for name in ("one", "two")]
    async with connect(*roots, backends={"ripgrep": {}}) as gateway:
        reply = await gateway.call("ripgrep_search", pattern="needle", path=".")
        assert reply.is_error
        assert all(str(root) in reply.text for root in roots)
        for path in (str(roots[1]), "two", "two.py"):
            assert "1:needle" in (await gateway.call("ripgrep_search", pattern="needle", path=path)).text
