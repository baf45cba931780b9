"""`ask` and its threads. The `explore` backend answers, as it is quick; the tests of `checkout` cover opencode."""

import json
import re
import shutil
import subprocess
import threading

import anyio
import pytest

from tests.plugins.checkout.hosting import GitHost, command, run_command
from tests.support.model import ScriptedModel, Turn
from tests.support.trees import write_tree
from tests.support.waiting import until


@pytest.fixture
def root(tmp_path):
    return write_tree(tmp_path / "shop", {"cart.py": "def total():\n    return 1\n", "long.txt": "line\n" * 2000})


@pytest.fixture
def threads(tmp_path, monkeypatch):
    monkeypatch.setenv("GREPMUX_STATE_DIR", str(tmp_path / "own-state"))
    return tmp_path / "own-state/threads"


@pytest.fixture
def model(threads):
    with ScriptedModel() as scripted:
        yield scripted


def backends(model, **settings):
    return {"ripgrep": {}, "explore": {"url": model.url, "model": model.name} | settings}


def thread_of(reply):
    assert not reply.is_error, reply.text
    return re.match(r'thread="(\w+)"', reply.text)[1]


async def test_ask_is_listed_only_with_a_backend_that_answers(connect, root, model):
    for configured, listed in (({"ripgrep": {}}, False), (backends(model), True), ({"checkout": {}}, True)):
        async with connect(root, backends=configured) as gateway:
            assert ("ask" in [tool.name for tool in (await gateway.client.list_tools()).tools]) == listed


async def test_explore_answers_only_where_there_is_no_opencode(connect, root, model):
    model.then("cart.py#total")
    async with connect(root, backends=backends(model) | {"checkout": {"opencode": "no-such-opencode"}}) as gateway:
        reply = await gateway.call("ask", question="Where?")
        assert reply.text == f'thread="{thread_of(reply)}" | shop | 1 citation checked\n\ncart.py:1 (`total`)'
        assert (await gateway.call("ask", thread=thread_of(reply), format="json")).json() == {
            "thread": thread_of(reply),
            "state": "answered",
            "repo": "shop",
            "revision": None,
            "backend": "explore",
            "answer": "cart.py:1 (`total`)",
            "cut": False,
            "citations": [{"path": "cart.py", "start": 1, "end": 1, "symbol": "total", "problem": None}],
            "notes": [],
        }
    async with connect(root, backends=backends(model) | {"checkout": {"opencode": "false"}}) as gateway:
        assert "opencode could not show" in (await gateway.call("ask", question="Where?")).text
    assert len(model.requests) == 1


async def test_a_slow_answer_is_polled_from_this_gateway_or_another(connect, root, model):
    model.then(Turn("cart.py:2", hold=(hold := threading.Event())))
    slow = backends(model, ask_wait=0.1)
    async with connect(root, backends=slow) as gateway, connect(root, backends=backends(model)) as other:
        first = await gateway.call("ask", question="Where?")
        thread = thread_of(first)
        assert f'call ask with thread="{thread}" alone' in first.text
        await until(lambda: model.requests)
        assert "RUNNING (asking the model" in (await gateway.call("ask", thread=thread)).text
        assert "RUNNING" in (await gateway.call("ask", thread=thread, question="Where?")).text
        for client in (gateway, other):
            assert "still answering" in (await client.call("ask", thread=thread, question="And why?")).text
        with anyio.move_on_after(0.05):
            await gateway.call("ask", thread=thread)
        threading.Timer(0.2, hold.set).start()
        for client in (other, gateway):
            assert (await client.call("ask", thread=thread)).text.endswith("\n\ncart.py:2")
    assert len(model.requests) == 1


async def test_a_thread_outlives_a_restart_a_prune_and_the_cache(connect, root, model, tmp_path, monkeypatch):
    monkeypatch.setenv("GREPMUX_CACHE_DIR", str(write_tree(tmp_path / "own-cache", {})))
    model.then("cart.py:1", "long.txt:5", Turn(status=503), "cart.py:2")
    async with connect(root, backends=backends(model)) as gateway:
        thread = thread_of(await gateway.call("ask", question="First?"))
        await gateway.call("ask", question="Unrelated?")
        failed = await gateway.call("ask", question="Lost?", thread=thread)
        assert failed.is_error
        assert "503" in failed.text
    assert run_command(backends(model), root, "prune", "--execute").returncode == 0
    shutil.rmtree(tmp_path / "own-cache")
    async with connect(root, backends=backends(model)) as gateway:
        assert thread_of(await gateway.call("ask", question="Second?", thread=thread)) == thread
    assert model.requests[-1].said_by("user") == ["First?", "Second?"]
    assert model.requests[-1].said_by("assistant") == ["cart.py:1"]


async def test_a_thread_of_the_first_format_still_opens(connect, root, model, threads):
    turn = {"question": "Old?", "asked_at": 0, "answer": "cart.py:1", "shown": "cart.py:1", "revision": None}
    turn |= {"verdict": "1 citation checked", "citations": [], "notes": [], "error": ""}
    stored = {"version": 1, "repo": "shop", "folder": str(root), "backend": "explore", "conversation": None}
    write_tree(threads, {"t0123456789.json": json.dumps(stored | {"turns": [turn]})})
    model.then("cart.py:2")
    async with connect(root, backends=backends(model)) as gateway:
        assert (await gateway.call("ask", question="New?", thread="t0123456789")).text.endswith("cart.py:2")
    assert model.requests[0].said_by("user") == ["Old?", "New?"]


async def test_a_run_that_its_gateway_took_along_is_said_to_be_interrupted(connect, root, model):
    model.then(Turn("cart.py:1", hold=threading.Event()), "cart.py:2")
    async with connect(root, backends=backends(model, ask_wait=0)) as gateway:
        thread = thread_of(await gateway.call("ask", question="Where?"))
        await until(lambda: model.requests)
    async with connect(root, backends=backends(model)) as gateway:
        polled = await gateway.call("ask", thread=thread)
        assert polled.is_error
        assert "Ask it again" in polled.text
        assert (await gateway.call("ask", thread=thread, question="Where?")).text.endswith("cart.py:2")


async def test_the_command_waits_to_the_end(root, model):
    model.then(Turn("cart.py:2", hold=(hold := threading.Event())))
    argv = command(backends(model, ask_wait=0), root, "ask", "Where?")
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        await until(lambda: model.requests)
        hold.set()
        assert process.stdout.read().endswith("\n\ncart.py:2\n")
    assert process.returncode == 0


async def test_a_slow_clone_is_waited_for_and_a_failed_one_calls_no_model(connect, root, model, tmp_path, monkeypatch):
    host = GitHost(tmp_path, monkeypatch)
    host.hold_transfers()
    model.then("src/lib.py#colour")
    configured = host.backends(opencode="no-such-opencode", deadline=0.2) | backends(model)
    async with connect(root, backends=configured) as gateway:
        with anyio.fail_after(30):
            failed = await gateway.call("ask", question="Where?", repo="acme/nope")
        assert failed.is_error
        assert "does not appear to be a git repository" in failed.text
        assert not model.requests
        threading.Timer(1, host.release).start()
        reply = await gateway.call("ask", question="Where?", repo="acme/lib@dev")
        assert reply.text.endswith("\n\nacme/lib@dev:src/lib.py:3 (`colour`)")
        assert "green" in (await gateway.call("read", target="acme/lib@dev:src/lib.py:3")).text


async def test_mistakes_get_their_cause_and_reach_no_model(connect, root, model, threads, tmp_path):
    model.then("cart.py:1")
    write_tree(threads, {"t0000000000.json": "{", "t1111111111.json": '{"version": 2}', "../t.json": "{}"})
    async with connect(root, backends=backends(model)) as gateway:
        thread = thread_of(await gateway.call("ask", question="Where?"))
        for arguments, said in [
            ({}, "Give a question"),
            ({"question": " \n"}, "blank"),
            ({"question": "x" * 300_000}, "the limit is 250,000"),
            ({"question": "?", "repo": "shop,other"}, "about one repository"),
            ({"question": "?", "repo": "shoop"}, "Did you mean 'shop'?"),
            ({"thread": "t9999999999"}, "no thread 't9999999999'"),
            ({"thread": "../t"}, "no thread '../t'"),
            ({"thread": "t0000000000"}, "damaged"),
            ({"thread": "t1111111111", "question": "?"}, "newer grepmux"),
            ({"thread": thread, "question": "?", "repo": "acme/lib"}, "is about shop"),
        ]:
            reply = await gateway.call("ask", **arguments)
            assert reply.is_error
            assert said in reply.text
    async with connect(write_tree(tmp_path / "other/shop", {"a.py": ""}), backends=backends(model)) as gateway:
        assert f"is about shop in {root}" in (await gateway.call("ask", question="?", thread=thread)).text
    assert len(model.requests) == 1
    assert len(list(threads.glob("*.json"))) == 3


async def test_a_long_answer_is_cut_and_can_be_had_whole(connect, root, model):
    whole = "\n".join(f"long.txt:{line}" for line in range(1, 1001))
    model.then(whole)
    async with connect(root, backends=backends(model)) as gateway:
        reply = await gateway.call("ask", question="Where?")
        assert len(reply.text.encode()) < 8000
        assert whole.startswith(reply.text.partition("\n\n")[2] + "\n")
        needed = re.search(r"CUT: .*max_tokens=(\d+)", reply.text)[1]
        assert (await gateway.call("ask", thread=thread_of(reply), max_tokens=needed)).text.endswith(f"\n\n{whole}")


async def test_an_unwritable_state_folder_degrades_with_a_warning(connect, root, model, threads):
    threads.parent.write_text("a file where the folder should be")
    model.then("cart.py:1", "cart.py:2")
    async with connect(root, backends=backends(model)) as gateway:
        reply = await gateway.call("ask", question="First?")
        assert "cannot be written, so the thread ends with this gateway" in reply.text
        await gateway.call("ask", question="Second?", thread=thread_of(reply))
    assert model.requests[1].said_by("user") == ["First?", "Second?"]
