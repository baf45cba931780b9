"""The default embedder, with the real model."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from huggingface_hub import hf_hub_download

from tests.plugins.semantic.sample import WORDS_ONLY, ask, native, paths, report, service, until

MORE = {
    "web/mailer.py": 'def deliver(recipient, subject):\n    """Send an email over SMTP."""\n    smtp.post(recipient)\n',
    "web/billing.py": "def charge_card(card, amount):\n    return stripe.payment(card, amount, currency)\n",
    "web/photos.py": "def thumbnail(image, width, height):\n    return image.resize(width, height).jpeg()\n",
}
NO_SHARED_WORD = {
    "notify somebody's inbox": "web/mailer.py",
    "take money from a customer": "web/billing.py",
    "scale pictures down": "web/photos.py",
}


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    """Also fetches the model, so that no test's deadline has to cover a download."""
    folder = tmp_path_factory.mktemp("model")
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", name), folder)
    return folder


async def test_the_model_answers_what_words_cannot(connect, tmp_path, model_folder):
    root = service(tmp_path, MORE)
    async with connect(root, backends=WORDS_ONLY) as gateway:
        for question, path in NO_SHARED_WORD.items():
            assert path not in paths(await ask(gateway, question))
    async with connect(root, backends={"ripgrep": {}, "semantic": {"embedder": "local"}}, stdio=True) as gateway:

        async def embedded():
            return report(await ask(gateway, "anything")) == ("ok", "")

        await until(embedded)
        assert {question: paths(await ask(gateway, question))[0] for question in NO_SHARED_WORD} == NO_SHARED_WORD
        best = (await ask(gateway, "Where are credentials dropped on a redirect?"))["hits"][0]
        assert best["spans"][0]["symbol"] == "Client.redirect_headers"
        assert paths(await ask(gateway, "zzqx")) == []


def test_a_first_question_on_the_command_line_uses_the_model(tmp_path, model_folder):
    root, config = service(tmp_path, MORE), tmp_path / "backends.yaml"
    config.write_text(json.dumps({"deadline": 120, "backends": {"semantic": {"model": str(model_folder)}}}))
    argv = [sys.executable, "-m", "grepmux", "search", "--config", config, "scale pictures down"]
    lines = subprocess.run(argv, cwd=root, capture_output=True, text=True, check=False).stdout.split("\n")
    assert lines[2:3] == ["web/photos.py"], lines


async def test_a_model_in_a_folder_embeds_only_what_is_new(connect, tmp_path, model_folder):
    root = service(tmp_path, MORE)
    backends = {"semantic": {"embedder": "local", "model": str(model_folder), "native": "all"}}
    async with connect(root, backends=backends) as gateway:
        assert (await native(gateway, "index_semantic", path=str(root)))["total_tokens"] > 200
    async with connect(root, backends=backends) as gateway:
        assert (await native(gateway, "index_semantic", path=str(root)))["total_tokens"] == 0
        found = await native(gateway, "search_semantic", q="scale pictures down", hybrid=False)
    assert (found["engine"], found["results"][0]["file_path"]) == ("vector", "web/photos.py")


@pytest.mark.parametrize("model", ["folder", "nobody/nothing"])
async def test_a_model_that_cannot_be_had_costs_one_line(connect, tmp_path, monkeypatch, model):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    settings = {"embedder": "local", "model": str(tmp_path) if model == "folder" else model}
    async with connect(service(tmp_path), backends={"ripgrep": {}, "semantic": settings}) as gateway:

        async def failed():
            answer = await ask(gateway, "expired cookies")
            assert answer["complete"] and paths(answer)[0] == "web/cookies.py"
            return report(answer)[1].startswith("no embeddings") and report(answer)[1]

        detail = await until(failed)
        status = (await gateway.call("status")).text
    assert ("has no tokenizer.json" if model == "folder" else "cannot download nobody/nothing") in detail
    assert "\n" not in detail and "ranked by their words" in status


async def test_another_revision_of_a_model_shares_no_vectors(connect, tmp_path, model_folder):
    root, folder = service(tmp_path), shutil.copytree(model_folder, tmp_path / "model")
    backends = {"semantic": {"embedder": "local", "model": str(folder), "native": "all"}}
    async with connect(root, backends=backends) as gateway:
        tokens = (await native(gateway, "index_semantic", path=str(root)))["total_tokens"]
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    vocabulary = tokenizer["model"]["vocab"]
    vocabulary["cookie"], vocabulary["client"] = vocabulary["client"], vocabulary["cookie"]
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    async with connect(root, backends=backends) as gateway:
        assert (await native(gateway, "index_semantic", path=str(root)))["total_tokens"] == tokens > 0


@pytest.mark.parametrize("library", ["onnxruntime", "tokenizers", "huggingface_hub"])
async def test_without_its_libraries_questions_go_by_words(connect, tmp_path, monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)
    async with connect(service(tmp_path), backends={"ripgrep": {}, "semantic": {"embedder": "local"}}) as gateway:
        answer = await ask(gateway, "expired cookies")
        assert f"{library} is not installed" in (await gateway.call("status")).text
    assert paths(answer)[0] == "web/cookies.py" and report(answer) == ("ok", "") and answer["complete"]


def test_without_its_libraries_commands_succeed_and_download_nothing(tmp_path):
    root, config, hub = service(tmp_path), tmp_path / "backends.yaml", tmp_path / "hub"
    config.write_text(json.dumps({"backends": {"ripgrep": {}, "semantic": {"embedder": "local"}}}))
    program = "import runpy, sys; sys.modules['onnxruntime'] = None; runpy.run_module('grepmux', run_name='__main__')"
    env = {**os.environ, "HF_HUB_CACHE": str(hub)}

    def run(*arguments):
        argv = [sys.executable, "-c", program, *arguments, "--config", config]
        done = subprocess.run(argv, cwd=root, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert "9 files" in run("index")
    assert "onnxruntime is not installed" in run("doctor")
    assert not hub.exists()
