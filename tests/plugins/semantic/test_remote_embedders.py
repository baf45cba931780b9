"""Voyage and OpenAI-compatible services, against a double."""

import json
import subprocess
import sys
import time

import pytest

from tests.plugins.semantic.double import EmbeddingsDouble
from tests.plugins.semantic.sample import ask, native, paths, report, service, until
from tests.support.trees import write_tree

MANY = {f"parts/part_{n}.py": f"def part_{n}(first, second):\n    return first + second * {n}\n" for n in range(150)}


def backends(double, **more):
    return {"ripgrep": {}, "semantic": {**double.settings, "native": "all", **more}}


def documents(double):
    return [body for body in double.requests if body.get("input_type") == "document"]


async def test_voyage_is_asked_in_batches_across_files(connect, tmp_path):
    root = service(tmp_path, MANY)
    with EmbeddingsDouble() as double:
        async with connect(root, backends=backends(double)) as gateway:
            built = await native(gateway, "index_semantic", path=str(root))
            answer = await ask(gateway, "shrink bandwidth")
    assert paths(answer)[0] == "web/encoding.py" and report(answer) == ("ok", "")
    assert built["file_count"] == 159 and built["total_tokens"] > 0
    assert len(documents(double)) <= 6 and any("def compress_body(" in text for text in double.embedded)
    options = {"model": "voyage-code-3", "truncation": True, "encoding_format": "base64"}
    assert double.requests[-1] == {"input": ["shrink bandwidth"], "input_type": "query", **options}


async def test_an_openai_service_never_gets_voyages_key(connect, tmp_path, monkeypatch):
    monkeypatch.setenv("VOYAGE_API_KEY", "pa-for-voyage-alone")
    with EmbeddingsDouble(key=None, voyage=False) as double:
        settings = backends(double, query_prefix="query: ", document_prefix="passage: ")
        async with connect(service(tmp_path), backends=settings) as gateway:
            await native(gateway, "index_semantic", path="service")
            assert paths(await ask(gateway, "shrink bandwidth"))[0] == "web/encoding.py"
    assert double.requests[-1] == {"input": ["query: shrink bandwidth"], "model": "tiny"}
    assert all(text.startswith("passage: ") for text in double.embedded[:-1])


async def test_an_edit_or_a_second_worktree_costs_only_new_passages(connect, tmp_path):
    root, copy = service(tmp_path), service(tmp_path / "copy")
    with EmbeddingsDouble() as double:
        async with connect(root, backends=backends(double)) as gateway:
            await native(gateway, "index_semantic", path=str(root))
        double.embedded.clear()
        client = copy / "web/client.py"
        client.write_text(client.read_text().replace("connection.shutdown()", "connection.hang_up()"))
        async with connect(copy, backends=backends(double)) as gateway:
            await native(gateway, "index_semantic", path=str(copy))
    assert len(double.embedded) == 1 and "hang_up" in double.embedded[0]


async def test_a_refused_key_is_not_retried_or_shown(connect, tmp_path):
    with EmbeddingsDouble() as double:
        async with connect(service(tmp_path), backends=backends(double, voyage_api_key="pa-wrong-key")) as gateway:
            for question in ("expired cookies", "cookies that expired", "old cookies"):
                answer = await ask(gateway, question)
                assert answer["complete"] and paths(answer)[0] == "web/cookies.py"
    assert report(answer) == ("ok", f"no embeddings: {double.url} answered 401. Check VOYAGE_API_KEY")
    assert len(documents(double)) == 1 and len(double.requests) <= 2


async def test_voyage_without_a_key_says_so(connect, tmp_path, monkeypatch):
    monkeypatch.delenv("VOYAGE_API_KEY", raising=False)
    with EmbeddingsDouble() as double:
        settings = {"ripgrep": {}, "semantic": {"embedder": "voyage", "url": double.url}}
        async with connect(service(tmp_path), backends=settings) as gateway:
            assert "Set VOYAGE_API_KEY" in (await gateway.call("status")).text
            assert "Set VOYAGE_API_KEY" in report(await ask(gateway, "expired cookies"))[1]
    assert not double.requests


@pytest.mark.parametrize(("status", "headers", "wait"), [(429, {"Retry-After": "2"}, 2), (503, {}, 1)])
async def test_a_passing_failure_is_retried_after_a_wait(connect, tmp_path, status, headers, wait):
    times = []

    def fail_once(body):
        times.append(time.monotonic())
        return (status, headers, {"detail": "Try later"}) if len(times) == 1 else None

    with EmbeddingsDouble() as double:
        double.intercept = fail_once
        async with connect(service(tmp_path), backends=backends(double)) as gateway:
            assert (await native(gateway, "index_semantic", path="service"))["total_tokens"] > 0
    assert times[1] - times[0] >= wait and double.requests[0] == double.requests[1]


async def test_a_rate_limit_costs_one_line_and_no_finished_work(connect, tmp_path):
    root = service(tmp_path, MANY)
    with EmbeddingsDouble() as double:
        limit = (429, {"Retry-After": "900"}, {"detail": "Rate limit"})
        double.intercept = lambda body: limit if len(double.requests) > 2 else None
        async with connect(root, backends=backends(double)) as gateway:
            assert "429" in (await native(gateway, "index_semantic", path=str(root)))["error"]
            answer = await ask(gateway, "expired cookies")
        assert answer["complete"] and paths(answer)[0] == "web/cookies.py" and "rate limit" in report(answer)[1]
        finished, double.intercept = len(double.embedded), lambda body: None
        async with connect(root, backends=backends(double)) as gateway:
            await native(gateway, "index_semantic", path=str(root))
    assert 100 < finished < len(double.embedded) == len(set(double.embedded))


async def test_a_slow_service_does_not_cost_the_answer(connect, tmp_path):
    with EmbeddingsDouble() as double:
        async with connect(service(tmp_path), backends=backends(double), config={"deadline": 3}) as gateway:
            await native(gateway, "index_semantic", path="service")
            double.delay = 2.5
            answer = await ask(gateway, "expired cookies")
            assert paths(answer)[0] == "web/cookies.py"
            assert report(answer) == ("ok", "no embeddings: voyage-code-3 is slow to answer")

            async def remembered():
                return report(await ask(gateway, "expired cookies")) == ("ok", "")

            await until(remembered)
    assert double.embedded.count("expired cookies") == 1


async def test_a_batch_over_the_token_limit_is_halved(connect, tmp_path):
    root = service(tmp_path, {"wordy.py": "def wordy():\n" + "    some_call(with_an_argument, and_another)\n" * 50})
    with EmbeddingsDouble() as double:
        double.most_tokens = 300
        async with connect(root, backends=backends(double)) as gateway:
            assert "error" not in await native(gateway, "index_semantic", path=str(root))
    assert any(text.startswith("wordy.py\ndef wordy") for text in double.embedded)


@pytest.mark.parametrize("reply", [{"data": []}, {"data": [{"embedding": "???"}]}, ["a", "list"], {"data": [None]}])
async def test_a_reply_without_vectors_is_named(connect, tmp_path, reply):
    with EmbeddingsDouble() as double:
        double.intercept = lambda body: (200, {}, reply)
        async with connect(service(tmp_path), backends=backends(double)) as gateway:
            assert "sent no vector" in report(await ask(gateway, "expired cookies"))[1]


async def test_a_model_that_changes_its_width_is_named(connect, tmp_path):
    root = service(tmp_path)
    with EmbeddingsDouble() as double:
        async with connect(root, backends=backends(double)) as gateway:
            await native(gateway, "index_semantic", path=str(root))
            double.width = 256
            assert "changed in size" in report(await ask(gateway, "expired cookies"))[1]
            write_tree(root, {"web/new.py": "def remove_stale_cookies(jar, now):\n    return jar.sweep(now)\n"})
            answer = await ask(gateway, "stale cookies")
    assert "web/new.py" in paths(answer) and "changed in size" in report(answer)[1]


FREE_TIER = (
    "You have not yet added your payment method in the billing page and will have reduced rate limits of 3 RPM and "
    "10K TPM. To unlock our standard rate limits, please add a payment method in the billing page."
)
WORDY = {
    f"wordy/{n}.py": f"def wordy_{n}():\n" + "    some_call(with_an_argument, and_another)\n" * 50 for n in range(20)
}


@pytest.mark.parametrize("said", [FREE_TIER, "Slow down"])
async def test_batches_shrink_below_a_limit_of_tokens_a_minute(connect, tmp_path, said):
    with EmbeddingsDouble() as double:
        double.intercept = lambda body: len("".join(body["input"])) > 30_000 and (429, {}, {"detail": said})
        async with connect(service(tmp_path, WORDY), backends=backends(double)) as gateway:
            assert "error" not in await native(gateway, "index_semantic", path="service")
    assert sum(text.count("some_call") == 50 for text in double.embedded) == 20


async def test_batches_shrink_to_the_hundred_inputs_that_gemini_takes(connect, tmp_path):
    message = "* BatchEmbedContentsRequest.requests: at most 100 requests can be in one batch\n"
    refusal = (400, {}, [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}])
    body = "    total = first + second\n" * 8
    files = {f"long/{n}.py": "".join(f"def step_{n}_{m}():\n{body}" for m in range(100)) for n in range(3)}
    with EmbeddingsDouble(voyage=False) as double:
        double.intercept = lambda body: len(body["input"]) > 100 and refusal
        async with connect(service(tmp_path, files), backends=backends(double)) as gateway:
            assert "error" not in await native(gateway, "index_semantic", path="service")
    assert sum(len(body["input"]) > 100 for body in double.requests) == 1 and len(double.embedded) > 300


def command(root, double, *arguments):
    config = root.parent / "backends.yaml"
    config.write_text(json.dumps({"backends": backends(double)}))
    argv = [sys.executable, "-m", "grepmux", *arguments, "--config", str(config)]
    return subprocess.run(argv, cwd=root, capture_output=True, text=True)


def test_a_spent_quota_is_reported_and_not_retried(tmp_path):
    error = {"message": "You exceeded your current quota", "type": "insufficient_quota", "code": "insufficient_quota"}
    with EmbeddingsDouble(voyage=False) as double:
        double.intercept = lambda body: (429, {}, {"error": error})
        done = command(service(tmp_path), double, "index")
    assert done.returncode == 2 and "the quota is spent" in done.stdout + done.stderr
    assert len(double.requests) == 1


def test_a_first_question_on_the_command_line_uses_vectors(tmp_path):
    rival = {"web/a.py": "# payload\n# colour\n", "web/z.py": "# payload\n# gzip\n"}
    with EmbeddingsDouble() as double:
        done = command(service(tmp_path, MANY | rival), double, "search", "shrink that payload please", "--json")
    found = paths(json.loads(done.stdout))
    assert found.index("web/z.py") < found.index("web/a.py")


async def test_a_service_gets_the_configured_headers_through_the_proxy(connect, tmp_path):
    with EmbeddingsDouble() as double:
        proxy = double.url.removesuffix("/v1")
        settings = backends(double, url="http://embeddings.invalid/v1", proxy=proxy, headers={"X-Team": "search"})
        async with connect(service(tmp_path), backends=settings) as gateway:
            assert "error" not in await native(gateway, "index_semantic", path="service")
    assert (double.headers["Host"], double.headers["X-Team"]) == ("embeddings.invalid", "search")
