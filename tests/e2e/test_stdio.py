"""The protocol and the processes, over real stdio."""

import json
import os
import signal
import sys
import time

import anyio
import pytest

from grepmux.api import gather
from tests.support.programs import require
from tests.support.trees import write_tree
from tests.support.waiting import is_running
from tests.support.wire import eventually, install_plugins, wire

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

NOISY = """
import os, subprocess
from grepmux.api import BackendKind, Hit, Span, hookimpl
print("noise on import")

async def search(request, context):
    print("noise in a search")
    os.write(1, b"noise below Python\\n")
    subprocess.run("echo noise from a child; cat", shell=True)
    return [Hit("notes", "n.txt", (Span(1, 1, request.query.text),))]

@hookimpl
def grepmux_backend_kinds():
    return [BackendKind.from_function("noisy", search, remote=True)]
"""
SLEEPY = """
import os, subprocess
from grepmux.api import BackendKind, hookimpl

async def search(request, context):
    pids = os.environ["PIDS"]
    if request.query.text == "stray":
        subprocess.Popen(["sh", "-c", 'echo $$ >> "$0"; exec sleep 600', pids], start_new_session=True)
    await context.services.children.run(["sh", "-c", 'sleep 600 & echo $$ $! >> "$0"; wait', pids])

@hookimpl
def grepmux_backend_kinds():
    return [BackendKind.from_function("sleepy", search)]
"""


@pytest.fixture
def shop(tmp_path):
    return write_tree(tmp_path / "shop", {"a.py": "needle = 1\n"})


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
def test_revisions_with_a_handshake_and_two_calls_at_once(shop, revision):
    with wire(shop, {"backends": {"ripgrep": {}}}) as gateway:
        hello = gateway.shake_hands(revision)
        sent = {gateway.call("search", query="needle"), gateway.call("read", target="a.py")}
        replies = [gateway.receive(), gateway.receive()]
    assert (hello["protocolVersion"], hello["serverInfo"]["name"]) == (revision, "grepmux")
    assert 0 < len(hello["instructions"]) < 2000
    assert {reply["id"] for reply in replies} == sent
    assert all("needle = 1" in reply["result"]["content"][0]["text"] for reply in replies)


async def test_the_stateless_revision(connect, shop):
    async with connect(shop, stdio=True, mode="auto") as gateway:
        assert gateway.client.protocol_version == "2026-07-28"
        assert all(tool.annotations.read_only_hint for tool in (await gateway.tools()).values())
        assert "1: needle = 1" in (await gateway.call("search", query="needle")).text


def test_noisy_and_broken_plugins_leave_the_protocol_alone(shop, tmp_path):
    site = install_plugins(
        tmp_path / "site", noisy=NOISY, broken="import no_such_library", quitter="raise SystemExit(3)"
    )
    with wire(shop, {"backends": {"ripgrep": {}, "noisy": {}, "broken": {"any": 1}}}, PYTHONPATH=site) as gateway:
        gateway.shake_hands()
        gateway.call("search", query="needle")
        found = gateway.text()
        gateway.call("status")
        status = gateway.text()
        gateway.process.stdin.close()
        assert gateway.process.stdout.read() == ""
        assert gateway.process.wait() == 0
    assert "notes:n.txt" in found
    assert "PARTIAL: broken failed: the plugin 'broken' failed to load (ModuleNotFoundError" in found
    assert "problem: the plugin 'quitter' failed to load" in status


def test_a_client_that_stops_reading_is_an_ordinary_end(shop, capfd):
    with wire(shop, {"backends": {"ripgrep": {}}}) as gateway:
        gateway.shake_hands()
        gateway.process.stdout.close()
        gateway.send("tools/list")
        time.sleep(1)
        gateway.process.stdin.close()
        assert gateway.process.wait(60) == 0
    assert "Traceback" not in capfd.readouterr().err


@needs_proc
@pytest.mark.parametrize("ending", ["cancel", "EOF", "SIGTERM", "SIGKILL"])
def test_no_descendant_is_left(shop, tmp_path, ending):
    site, pids = install_plugins(tmp_path / "site", sleepy=SLEEPY), write_tree(tmp_path, {"pids": ""}) / "pids"
    with wire(shop, {"backends": {"sleepy": {}}, "deadline": 600}, PYTHONPATH=site, PIDS=str(pids)) as gateway:
        gateway.shake_hands()
        request = gateway.call("search", query="x" if ending == "cancel" else "stray")
        assert eventually(lambda: len(pids.read_text().split()) == (2 if ending == "cancel" else 3))
        assert all(map(is_running, pids.read_text().split()))
        if ending == "cancel":
            gateway.notify("notifications/cancelled", requestId=request)
        elif ending == "EOF":
            gateway.process.stdin.close()
        else:
            gateway.process.send_signal(getattr(signal, ending))
        assert eventually(lambda: not any(map(is_running, pids.read_text().split())))
        if ending == "cancel":
            gateway.call("read", target="a.py")
            assert gateway.text().endswith("1: needle = 1")


@needs_proc
async def test_fifty_searches_at_once_in_a_huge_file(connect, tmp_path):
    root, running = write_tree(tmp_path / "r", {}), tmp_path / "running"
    with (root / "huge.txt").open("w") as file:
        file.writelines(("hay " * 24 + "end\n") * 10_000 for _ in range(20))
        file.write("needle\n")
    running.mkdir()
    counting = tmp_path / "rg"
    counting.write_text(f'#!/bin/sh\ntouch {running}/$$\nexec {require("rg")} "$@"\n')
    counting.chmod(0o755)
    peak = 0

    async def watch():
        nonlocal peak
        while True:
            peak = max(peak, sum(map(is_running, os.listdir(running))))
            await anyio.sleep(0.02)

    backends = {"ripgrep": {"binary": str(counting)}}
    async with (
        connect(root, backends=backends, config={"deadline": 300}, stdio=True) as gateway,
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(watch)
        replies = await gather(lambda n: gateway.call("search", query="hay" if n % 2 else "needle"), range(50))
        tasks.cancel_scope.cancel()
    (root / "huge.txt").unlink()
    assert 0 < peak <= 12
    for number, reply in enumerate(replies):
        assert (" of 200000 lines" if number % 2 else "200001: needle") in reply.text


def test_an_ignored_environment_costs_nothing(shop):
    write_tree(shop, {".gitignore": ".venv\n"} | {f".venv/p{n // 100}/m{n}.py": "needle = 2\n" for n in range(3000)})
    with wire(shop, {"backends": {"ripgrep": {}, "symbols": {}}}) as gateway:
        gateway.shake_hands()
        gateway.call("symbol", name="absent", format="json")
        assert json.loads(gateway.text())["searched"] == 2
