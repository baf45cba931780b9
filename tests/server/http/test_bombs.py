"""No regex, sent in any mode or to any tool, takes a service's memory or keeps its other users waiting."""

import re
import sys
from contextlib import suppress
from pathlib import Path

import anyio
import pytest

from grepmux.api import gather
from tests.server.http.service import call_json, running_service
from tests.support.programs import require
from tests.support.trees import git_repo

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

MOST_MEGABYTES = 500
TOO_LARGE = "((a{1000}){1000}){100}.*b"
# Each line is tried from each of its characters, and each try backtracks far, but within PCRE2's own limit.
SLOW = r"(?=a)(a|aa){1,18}\d"
WIDE_GLOB, SLOW_GLOB = "{a,b}" * 40, "*a" * 40 + "b"
FILES = {"long.txt": ("a" * 900 + "\n") * 2000, f"{'a' * 200}.py": "pass\n", "small/b.py": "needle = 1\n"}
USERS = {name: {"token": f"fake-token-of-{name}-0123", "repos": "*"} for name in ("bomber", "other")}
BACKENDS = {"ripgrep": {}, "symbols": {}, "structural": {}, "semantic": {"embedder": "none"}}


def megabytes(pid):
    """Of a process and its descendants. A page that several share counts once, as under a control group's cap."""
    with suppress(OSError):
        own = re.search(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())
        children = [pid for file in Path(f"/proc/{pid}/task").glob("*/children") for pid in file.read_text().split()]
        return (int(own[1]) / 1024 if own else 0) + sum(map(megabytes, children))
    return 0


def bombs_for(tool):
    """The arguments of each call, and whether the tool must run the text as a regex."""
    declared, required = tool.input_schema.get("properties", {}), tool.input_schema.get("required", ())
    texts = [name for name in declared if name in ("query", "q", "pattern", "name", "nameContains", "code")]
    globs = [name for name in declared if name in ("glob", "file_pattern") or (name, tool.name) == ("path", "search")]
    usual = {name: "needle" if name in texts else "." for name in required}
    for name in texts:
        for mode in declared["mode"]["enum"] if tool.name == "search" else [None]:
            for bomb in (TOO_LARGE, SLOW):
                extra = {"mode": mode} if mode else {}
                yield usual | {name: bomb} | extra, mode in ("auto", "regex") or tool.name.startswith("ripgrep_")
    for name in globs:
        for bomb in (WIDE_GLOB, SLOW_GLOB):
            yield usual | {name: [bomb] if declared[name].get("type") == "array" else bomb}, False


async def test_bombs_are_refused_or_cut_short_while_another_user_is_answered(tmp_path):
    require("rg")
    settings = {"roots": [git_repo(tmp_path / "r", FILES)], "backends": BACKENDS, "native": "all", "deadline": 5}
    async with (
        running_service(tmp_path / "s", **settings, http={"users": USERS, "calls_per_minute": 10**6}) as service,
        service.client(token=USERS["bomber"]["token"], validate_tool_results=False) as bomber,
        service.client(token=USERS["other"]["token"]) as other,
    ):
        tools = (await bomber.list_tools()).tools
        bombs = [(tool.name, *bomb) for tool in tools for bomb in bombs_for(tool)]
        for more in ({"multiline": True}, {"word": True}, {"output": "count"}, {"repo": "r@main"}):
            bombs += [("search", {"query": TOO_LARGE, "mode": "regex", **more}, True)]
        peak, replies, answered, at_once = 0, [], 0, anyio.Semaphore(6)

        async def send(bomb):
            async with at_once:
                with anyio.fail_after(120):
                    return await bomber.call_tool(*bomb[:2])

        async def send_all():
            replies.extend(await gather(send, bombs))

        async def watch():
            nonlocal peak
            while not replies:
                peak = max(peak, megabytes(service.process.pid))
                await anyio.sleep(0.05)

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(send_all)
            tasks.start_soon(watch)
            while not replies:
                for query in ("needle", r"ne+dle\b"):
                    page = await call_json(other, "search", query=query, mode="regex")
                    assert page["complete"] and [hit["path"] for hit in page["hits"]] == ["small/b.py"]
                    answered += 1
    print(f"{len(bombs)} bombs to {len({bomb[0] for bomb in bombs})} tools, {peak:.0f} MB, {answered} other searches")
    assert answered > 2 and 20 < peak < MOST_MEGABYTES
    for (tool, arguments, is_run), reply in zip(bombs, replies, strict=True):
        text = reply.content[0].text
        assert "fault in grepmux" not in text, (tool, arguments, text)
        assert not is_run or re.search("too large|size limit|timed out|look-around", text), (tool, arguments, text)
