import os
from contextlib import ExitStack, asynccontextmanager

import pytest

from tests.plugins.hosts.github_double import GitHubDouble
from tests.plugins.hosts.gitlab_double import GitLabDouble
from tests.plugins.hosts.sourcegraph_double import SourcegraphDouble

DOUBLES = {"github": GitHubDouble, "gitlab": GitLabDouble, "sourcegraph": SourcegraphDouble}


@pytest.fixture(autouse=True)
def _without_the_users_tokens(monkeypatch):
    for name in os.environ:
        if name.startswith(("GH_", "GITHUB_", "GITLAB_", "SRC_")):
            monkeypatch.delenv(name)


@pytest.fixture(params=DOUBLES)
def kind(request):
    return request.param


@pytest.fixture
def host(kind):
    """Starts the double of the kind under test. A module for one host defines its own `kind`."""
    with ExitStack() as stack:
        yield lambda projects, **options: stack.enter_context(DOUBLES[kind](projects, **options))


@pytest.fixture
def gateway_on(connect, kind):
    """A gateway with no root whose one backend is on a double."""

    @asynccontextmanager
    async def opened(server, **settings):
        async with connect(backends={kind: server.settings(**settings)}, config={"deadline": 60}) as gateway:
            yield gateway

    return opened
