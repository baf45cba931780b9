"""`grepmux init --url`."""

import sys
import tomllib

import pytest

from grepmux.setup import jsonc
from tests.setup.test_init import EVERY_CLIENT, FILES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the user's files are given by their places on Linux")

URL = "https://code.example.com/mcp"


def entries(user):
    return {
        client: (tomllib.loads if client == "codex" else jsonc.parse)(user.path(name).read_text())[table]["grepmux"]
        for client, (name, _, table) in FILES.items()
        if client != "claude-desktop"
    }


def bearer(reference):
    return {"headers": {"Authorization": f"Bearer {reference}"}}


@pytest.mark.parametrize("earlier", [False, True], ids=["new", "in place of a local gateway"])
def test_each_client_gets_the_address_and_the_tokens_variable_in_its_own_form(user, monkeypatch, earlier):
    before = user.files()
    if earlier:
        monkeypatch.setenv("GREPMUX_CACHE_DIR", "cache")
        user.init(*EVERY_CLIENT, "--yes")
    monkeypatch.setenv("GREPMUX_TOKEN", "fake-value")
    outcome = user.init(*EVERY_CLIENT, "--url", "https://code.example.com/", "--yes")
    assert outcome.status == 0 and "Connectors" in outcome.out
    assert entries(user) == {
        "claude-code": {"type": "http", "url": URL, **bearer("${GREPMUX_TOKEN:-}")},
        "cursor": {"url": URL, **bearer("${env:GREPMUX_TOKEN}")},
        "vscode": {"type": "http", "url": URL, **bearer("${env:GREPMUX_TOKEN}")},
        "codex": {"url": URL, "bearer_token_env_var": "GREPMUX_TOKEN", "startup_timeout_sec": 30},
        "gemini": {"httpUrl": URL, **bearer("${GREPMUX_TOKEN}")},
        "opencode": {"type": "remote", "url": URL, "timeout": 60_000, **bearer("{env:GREPMUX_TOKEN}")},
    }
    assert "Already set up" in user.init(*EVERY_CLIENT, "--url", URL, "--yes").out
    user.init(*EVERY_CLIENT, "--url", URL, "--no-token", "--yes")
    assert "TOKEN" not in str(entries(user))
    user.init("--remove", "--yes")
    assert user.files() == before


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--url", "code.example.com"], "must be an address"),
        (["--url", "https://me:fake@code.example.com"], "must not hold credentials"),
        (["--url", URL, "--token-variable", "abc-123"], "not a token"),
        (["--url", URL, "--native", "all"], "has its own"),
        (["--no-token"], "Name it with --url"),
        (["--url", URL], "takes no URL"),
    ],
)
def test_what_cannot_work_is_refused(user, flags, cause):
    before = user.files()
    outcome = user.init("--client", "claude-desktop", "--yes", *flags)
    assert outcome.status == 2 and cause in outcome.err and user.files() == before
