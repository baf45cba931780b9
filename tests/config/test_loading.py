"""backends.yaml as people write and save it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest

from grepmux.api import Backend, BackendKind, ConfigError, setting
from grepmux.config.loader import load_config
from grepmux.host.plugins import load_plugins


@dataclass(frozen=True)
class _Settings:
    url: str = setting("Where", env="DEMO_URL")
    token: str | None = setting("Key", None, secret=True)
    retries: int = setting("How often", 1, env="DEMO_RETRIES")
    safe: bool = setting("Whether", True)
    style: Literal["short", "long"] = setting("Which", "short")
    names: tuple[str, ...] = setting("Who", (), env="DEMO_NAMES")
    folder: Path | None = setting("Where to", None)
    headers: Mapping[str, str] = setting("With", {})


KINDS = load_plugins([BackendKind("demo", lambda context: Backend(), _Settings)]).kinds
CLEAN = "# Größe\ndeadline: 3\nbackends:\n  ripgrep:\n  demo:\n    url: http://x\n    style: long\n"


@pytest.fixture
def load(tmp_path):
    def load(content, **env):
        file = tmp_path / "backends.yaml"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(file, KINDS, env)

    return load


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.replace("  ", "\xa0\xa0"),
        CLEAN.replace("deadline: 3", "Deadline : '3'").replace("ripgrep", "Ripgrep").replace("long", "LONG"),
        "---\nx-demo: &d {url: 'http://x'}\n" + CLEAN.replace("url: http://x", "<<: *d"),
    ],
)
def test_ordinary_forms_give_the_clean_result(load, content):
    config, clean = load(content), load(CLEAN)
    assert (config.deadline, config.backends) == (3, clean.backends)
    assert clean.backends[1].settings == _Settings(url="http://x", style="long")


@pytest.mark.parametrize("content", ["", "# nothing\n", "backends:\n", "deadline: 5\n"])
def test_without_backends_the_defaults_run(load, content):
    assert [backend.name for backend in load(content).backends] == ["ripgrep", "symbols", "semantic", "structural"]
    assert load(content, OPENGROK_URL="http://127.0.0.1:1").backends[-1].name == "opengrok"


def test_values_keep_their_declared_types(load, tmp_path):
    content = """
backends:
  one: {kind: demo, url: no, token: 0123, retries: "${N}", safe: off, names: solo, folder: sub, headers: {A: 1.10}}
  two:
    kind: demo
    token: ${UNSET:-}
    headers:
      B: $${kept} ${UNSET:-fallback}
"""
    one, two = (b.settings for b in load(content, N="4", DEMO_URL="from-env", DEMO_NAMES="a, b").backends)
    assert one == _Settings(
        url="no", token="0123", retries=4, safe=False, names=("solo",), folder=tmp_path / "sub", headers={"A": "1.10"}
    )
    assert two == _Settings(url="from-env", names=("a", "b"), headers={"B": "${kept} fallback"})


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("deadline: 3\nbackend: {}\n", 2, "Did you mean 'backends'?"),
        ("backends:\n  demo:\n    url: x\n    tokn: y\n", 4, "Did you mean 'token'?"),
        ("backends:\n  ripgrp: {}\n", 2, "Did you mean 'ripgrep'?"),
        ("backends:\n  ripgrep: {}\n  ripgrep: {}\n", 3, "duplicate key 'ripgrep' (first on line 2)"),
        ("backends:\n\tripgrep: {}\n", 2, "tab"),
        ("backends:\n  demo:\n    url: ${NOWHERE}\n", 3, "NOWHERE is not set"),
        ("backends:\n  demo: {url: ${X}}\n", 2, "in quotes"),
        ("backends:\n  demo: {}\n", 2, "needs `url`. Add it, or set DEMO_URL"),
        ("backends:\n  demo: {url: x, style: medium}\n", 2, "one of short, long"),
        ("backends: [ripgrep]\n", 1, "must be a map"),
        ("\ndeadline: 8s\n", 2, "a number"),
        ("\ndeadline: 0\n", 2, "deadline: must be more than 0"),
        ("roots: [/no/such/folder]\n", 1, "there is no folder /no/such/folder"),
        ('roots: ["C:\\src\\shop"]\n', 1, "backslash"),
        ("native: “all”\n", 1, "typographic quotes"),
        ("roots: " + "[" * 5000, 1, "nested"),
        ("backends: &a {<<: *a}\n", 1, "must be a map"),
    ],
)
def test_a_mistake_gets_its_line_and_cause(load, content, line, cause):
    with pytest.raises(ConfigError) as error:
        load(content)
    assert f"backends.yaml:{line}: " in str(error.value)
    assert cause in str(error.value)


def test_a_syntax_error_does_not_quote_the_secret_beside_it(load):
    with pytest.raises(ConfigError) as error:
        load('http:\n  token: "hunter2-hunter2\n  x: [\n')
    assert "hunter2" not in str(error.value)


def test_a_huge_file_is_refused(load):
    with pytest.raises(ConfigError, match="limit of 256 KB"):
        load("#" * 300_000)


def test_roots_are_named_by_their_folders(load, tmp_path):
    for folder in ("a/shop", "b/shop"):
        (tmp_path / folder).mkdir(parents=True)
    assert list(load("roots: [a/shop, b/shop]").roots) == ["shop", "shop-2"]
    assert load("roots: {web: a/shop}").roots == {"web": tmp_path / "a/shop"}


async def test_a_secret_appears_in_no_reply(connect, tmp_path):
    async def search(request, context):
        raise RuntimeError(f"refused {context.settings.token} at {context.settings.url}")

    (tmp_path / "notes.txt").write_text("needle s3cret-t0ken\n")
    kind = BackendKind.from_function("demo", search, settings=_Settings)
    backends = {"ripgrep": {}, "demo": {"url": "https://me:pass-w0rd@host", "token": "s3cret-t0ken"}}
    async with connect(tmp_path, backends=backends, plugins=[kind]) as gateway:
        text = (await gateway.call("search", query="needle")).text
    assert "refused *** at https://me:***@host" in text
    assert "1: needle ***" in text
