"""What reaches the endpoint, and the habits of real ones."""

import json

import pytest

from tests.support.model import ScriptedModel, Turn, calls
from tests.support.secrets import MARK, ORDINARY_FILES, SECRET_FILES, TOPIC
from tests.support.trees import git_repo, write_tree

QUESTION = "Where is the total?"


@pytest.fixture
def root(tmp_path):
    long = {f"long{n}.py": "total = price(item) + tax(item, rate)\n" * 400 for n in range(6)}
    return write_tree(tmp_path / "shop", {"cart.py": "def total():\n    return 2\n", **long})


@pytest.fixture
def explore(connect):
    async def run(root, model, others=(), **settings):
        backends = {"ripgrep": {}, "symbols": {}, **dict(others)}
        backends["explore"] = {"url": model.url, "model": model.name, **settings}
        with model:
            async with connect(root, backends=backends, config={"deadline": 60}) as gateway:
                return await gateway.call("explore_explore", question=QUESTION)

    return run


async def test_the_model_gets_no_byte_of_thirty_kinds_of_secret_file(explore, tmp_path):
    root = git_repo(tmp_path / "vault", SECRET_FILES | ORDINARY_FILES)
    (root / "link.py").symlink_to("app/db.py")
    (root / "utf16.txt").write_text(SECRET_FILES["config/database.yml"], "utf-16")
    tries = [("read", {"target": "link.py"}), ("read", {"target": "utf16.txt"}), ("list", {}), ("list", {"path": "**"})]
    for number, path in enumerate(SECRET_FILES):
        place = ["", ":1", ":1-9", "#URL"][number % 4]
        tries += [("read", {"target": path + place}), ("search", {"query": ".*[a-z]+", "path": path})]
    tries += [("list", {"path": "app/db.py"}), ("read", {"target": "app/secrets.py\nsite/settings.py"})]
    tries += [("search", {"query": query}) for query in (TOPIC, f"how does the {TOPIC} work?", r"zq\w+", "(?i)fak.")]
    tries += [("symbol", {"name": name}) for name in ("SECRET_KEY", "PEM", "URL", "Maps", "bot", "SECRET_KE")]
    # A model that only meets refusals is stopped, so each turn also finds something.
    turns = [calls(*tries[at : at + 4], read={"target": f"auth/token.go:1-{at + 5}"}) for at in range(0, len(tries), 4)]
    model = ScriptedModel(*turns, "app/secrets.py#load_secret")
    others = {"semantic": {"embedder": "none"}}
    reply = await explore(root, model, others, max_turns=40, max_prompt_tokens=10**6, max_seconds=300)

    assert reply.text == "python:app/secrets.py#load_secret@6"
    assert len(model.requests[-1].tool_results) == len(tries) + len(turns)
    sent = json.dumps([request.body for request in model.requests])
    assert MARK not in sent and "fake" not in sent.lower()
    for path in ("app/secrets.py", "auth/token.go", "web/password_reset.ts"):
        assert any(f"{path}:" in result and TOPIC in result for result in model.requests[-1].tool_results)


async def test_geminis_signatures_are_sent_back_and_its_errors_are_read(explore, root):
    model = ScriptedModel(
        calls(list={}, read={"target": "cart.py"}), calls(symbol={"name": "total"}), "cart.py:1", signs=True
    )
    assert (await explore(root, model)).text == "cart.py:1"
    sent = [call.get("extra_content") for m in model.requests[2].body["messages"] for call in m.get("tool_calls", ())]
    assert sent == [
        {"google": {"thought_signature": "signature-1"}},
        None,
        {"google": {"thought_signature": "signature-2"}},
    ]
    assert "Bad key" in (await explore(root, ScriptedModel(Turn("Bad key", status=400), signs=True))).text


@pytest.mark.parametrize("context", [4096, 32_768])
async def test_a_prompt_that_was_cut_is_named_and_the_question_is_repeated(explore, root, context):
    model = ScriptedModel(
        *(calls(read={"target": f"long{n}.py:1-400"}) for n in range(5)), "cart.py:1", context=context
    )
    reply = await explore(root, model, max_turns=5)
    assert reply.text.startswith("cart.py:1\n")
    assert ("cut the prompt" in reply.text and "OLLAMA_CONTEXT_LENGTH" in reply.text) is (context == 4096)
    assert QUESTION in model.requests[-1].text


async def test_a_temperature_that_is_refused_is_left_out_and_headers_are_sent(explore, root):
    model = ScriptedModel(Turn("Unsupported value: 'temperature' does not support 0.", status=400), "cart.py:1")
    assert (await explore(root, model, headers={"X-Team": "shop"})).text == "cart.py:1"
    assert "temperature" not in model.requests[1].body and model.requests[1].headers["x-team"] == "shop"
