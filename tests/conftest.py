"""Every test runs apart from the user's own configuration, cache and credentials."""

import os

import pytest

from grepmux.testing import client

_REPLACED_SERVERS = ("OPENGROK_", "OPENCODE_", "LGREP_", "VOYAGE_", "ASK_CODEBASE_")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def _apart_from_the_user(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("user")
    for name in os.environ:
        if name.startswith(_REPLACED_SERVERS) or name in ("GREPMUX_CONFIG", "CLAUDE_PROJECT_DIR"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GREPMUX_CACHE_DIR", str(folder / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / "config"))


@pytest.fixture
def connect():
    """`async with connect(root, backends={...}) as gateway`. All gateways of one test share a cache."""
    return client.connect
