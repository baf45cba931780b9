"""`explore_explore`: a scripted model, with the real gateway behind its tool calls."""

import json
import threading
import time

import pytest

from tests.support.model import ScriptedModel, Turn, calls
from tests.support.trees import git_repo, write_tree

FILES = {
    "src/cart.py": "class Cart:\n    def total(self):\n        return RATE * 2\n\n\nRATE = 3\n",
    "config/app.yaml": "name: shop\nrate: 3\n",
    ".env": "RATE=hunter2\n",
    ".gitignore": "ignored.py\n",
    "ignored.py": "RATE = 'hunter2'\n",
}


@pytest.fixture
def root(tmp_path):
    return git_repo(tmp_path / "shop", FILES)


def backends(model, **settings):
    return {"ripgrep": {}, "symbols": {}, "explore": {"url": model.url, "model": model.name} | settings}


@pytest.fixture
def explore(connect, root):
    async def run(*script, otherwise=None, **settings):
        with ScriptedModel(*script, otherwise=otherwise) as model:
            async with connect(root, backends=backends(model, **settings)) as gateway:
                return await gateway.call("explore_explore", question="Where is the total?"), model.requests

    return run


def reading_on(request):
    """A model that never stops, and never repeats itself."""
    if not request.tools:
        return "src/cart.py:2"
    return calls(read={"target": f"src/cart.py:1-{len(request.tool_results) + 1}"})


async def test_the_model_uses_the_gateways_tools_and_gets_locations_back(explore):
    reply, requests = await explore(
        calls(search={"query": "RATE"}, symbol={"name": "Cart.total"}, list={"path": "src"}),
        calls(read={"target": "python:cart.py#total@2"}),
        "<think>config/app.yaml:1</think>src/cart.py#Cart.total@2\nconfig/app.yaml:2",
        api_key="key-123456",
    )
    assert reply.text == "python:src/cart.py#total@2\nconfig/app.yaml:2"
    found, defined, listed, read = requests[2].tool_results
    assert "src/cart.py:3: return RATE * 2  <in Cart.total>" in found
    assert "src/cart.py:2: def total(self):  <definition of Cart.total>" in defined
    assert "cart.py" in listed
    assert "return RATE * 2" in read
    assert requests[0].tools == ["list", "read", "search", "symbol"]
    assert requests[0].said_by("user") == ["Where is the total?"]
    assert requests[0].headers["authorization"] == "Bearer key-123456"
    sent = {key: requests[0].body.get(key) for key in ("model", "temperature", "max_tokens", "tool_choice", "stream")}
    assert sent == {"model": "m1", "temperature": 0, "max_tokens": 1024, "tool_choice": "auto", "stream": None}


async def test_locations_that_fail_are_dropped_and_a_miscounted_line_is_corrected(explore, root):
    outside = write_tree(root.parent, {"outside.py": "x = 1\n"}) / "outside.py"
    failing = [f"{outside}:1", "../outside.py:1", "src/cart.py:7", "src/gone.py:1", "python:src/cart.py#refund@2"]
    holding = ["1. `src/cart.py#total@40` adds up", "src/cart.py:2", "- app.yaml:1-2"]
    reply, _ = await explore("src/cart.py:1 <final_answer>\n" + "\n".join([*failing, *holding]) + "</final_answer>")
    assert reply.text == "python:src/cart.py#total@2\nconfig/app.yaml:1\n(note: 5 locations failed the check)"


async def test_the_model_sees_no_secret_no_ignored_file_and_no_other_repository(connect, root):
    other = write_tree(root.parent / "other", {"rate.py": "RATE = 'hunter2'\n"})
    (root / "innocent.txt").symlink_to(root / ".env")
    targets = [
        ".env",
        "./.env:1",
        "src/cart.py\n.env",
        "innocent.txt",
        "ignored.py",
        "other:rate.py",
        f"{other}/rate.py",
    ]
    searches = [
        ("search", {"query": "RATE", "repo": "other", "ignored": True}),
        ("search", {"query": "RATE=", "path": ".env"}),
        ("search", {"query": "RATE =", "path": "other:rate.py"}),
        ("search", {"query": "RATE =", "path": str(other)}),
        ("search", {"query": "RATE=", "path": "innocent.txt"}),
        ("list", {"path": str(other)}),
        ("symbol", {"name": "RATE"}),
    ]
    with ScriptedModel(calls(*searches), calls(*(("read", {"target": t}) for t in targets)), "cart.py#RATE") as model:
        async with connect(root, other, backends=backends(model)) as gateway:
            unclear = await gateway.call("explore_explore", question="Rate?")
            assert unclear.is_error
            assert "Pass one of these as repo: shop, other" in unclear.text
            reply = await gateway.call("explore_explore", question="Rate?", repo="shop")
            assert reply.text.startswith("shop:src/cart.py:6 (`RATE`)")
    results = model.requests[2].tool_results
    assert len(results) == len(searches) + len(targets)
    assert "src/cart.py:6" in results[0]
    assert "hunter2" not in model.requests[2].text
    assert "rate.py" not in results[5]


async def test_a_models_mistakes_are_told_to_it(explore):
    mistakes = calls(("bash", {"command": "ls"}), ("search", "{oops"), ("read", "[]"), ("symbol", {"query": "x"}))
    reply, requests = await explore(mistakes, "<tool_call>read src/cart.py:1</tool_call>", "src/cart.py:3")
    assert reply.text == "src/cart.py:3"
    said = ["no tool 'bash'", "must be a JSON object", "must be a JSON object", "needs the argument 'name'"]
    for expected, result in zip(said, requests[1].tool_results, strict=True):
        assert expected in result
    for call in requests[1].body["messages"][2]["tool_calls"]:
        assert isinstance(json.loads(call["function"]["arguments"]), dict)
    assert "written as text" in requests[2].said_by("user")[-1]


async def test_the_turns_are_bounded_with_a_reminder(explore):
    reply, requests = await explore(otherwise=reading_on, max_turns=4)
    assert reply.text == "src/cart.py:2\n(note: the search was stopped after 4 turns (max_turns))"
    assert [bool(request.tools) for request in requests] == [True] * 4 + [False]
    assert ["Two rounds" in request.text for request in requests] == [False, False, True, True, True]


async def test_the_time_is_bounded(explore):
    def slowly(request):
        time.sleep(0.2)
        return reading_on(request)

    reply, requests = await explore(otherwise=slowly, max_seconds=0.1)
    assert "stopped after 0.1 s" in reply.text
    assert len(requests) == 2


async def test_the_tokens_are_bounded_by_the_endpoints_count_or_by_an_estimate(explore, root):
    counted = Turn(tool_calls=(("list", {}),), prompt_tokens=30_000)
    reply, requests = await explore(counted, "src/cart.py:2")
    assert "stopped at 28,000 tokens" in reply.text
    assert not requests[1].tools

    write_tree(root, {f"long{n}.txt": "some words on a line\n" * 2000 for n in range(8)})
    reads = tuple(("read", {"target": f"long{n}.txt:1-2000"}) for n in range(8))
    reply, requests = await explore(Turn(tool_calls=reads, prompt_tokens=None), "long0.txt:2", max_prompt_tokens=3000)
    assert "stopped at 3,000 tokens" in reply.text
    assert 8000 < len(requests[1].text) < 4 * 3000 + 500


async def test_a_model_that_goes_in_circles_is_stopped(explore):
    reply, requests = await explore(otherwise=lambda request: calls(list={}) if request.tools else "none")
    assert reply.text == "The model found no location.\n(note: the search was stopped as it found nothing new)"
    assert len(requests) == 5


@pytest.mark.parametrize(
    ("turn", "said"),
    [
        (Turn("wrong key key-123456", status=401), "answered 401: wrong key ***. Check api_key."),
        (Turn("no such model", status=404), "no such model. Check model"),
        (Turn("context too long", status=400), "context too long"),
        (Turn(status=503), "answered 503"),
        (Turn(body=b"<html>Sign in</html>"), "sent no chat completion"),
        (Turn(body=b'{"choices": []}'), "sent no chat completion"),
        (Turn("<think>Hmm, src/cart.py:1", finish_reason="length"), "Raise max_output_tokens"),
        (Turn("<tool_call>src/cart.py:1</tool_call>"), "gave no answer"),
        (Turn(hold=threading.Event()), "gave no answer in 2 s"),
    ],
)
async def test_a_failure_is_an_error_and_never_an_empty_list(explore, turn, said):
    reply, _ = await explore(otherwise=turn, api_key="key-123456", timeout=2 if turn.hold else 60)
    assert reply.is_error
    assert said in reply.text


async def test_the_newer_name_of_the_output_limit_is_used_where_it_is_demanded(explore):
    reply, requests = await explore(Turn("Use 'max_completion_tokens' instead.", status=400), "src/cart.py:2")
    assert reply.text == "src/cart.py:2"
    assert (requests[1].body.get("max_tokens"), requests[1].body["max_completion_tokens"]) == (None, 1024)


async def test_status_and_errors_name_the_endpoint(connect, root):
    model = ScriptedModel()
    async with connect(root, backends=backends(model)) as gateway:
        with model:
            assert f"m1 at {model.url}" in (await gateway.call("status")).text
            assert "blank" in (await gateway.call("explore_explore", question=" ")).text
        reply = await gateway.call("explore_explore", question="Where?")
        assert reply.is_error
        assert f"Cannot connect to {model.url}" in reply.text
        assert f"Cannot connect to {model.url}" in (await gateway.call("status")).text
