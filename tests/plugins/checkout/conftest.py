import pytest

from tests.plugins.checkout.hosting import GitHost
from tests.plugins.checkout.server import GitServer
from tests.support.trees import write_tree


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setenv("GREPMUX_STATE_DIR", str(tmp_path / "state"))
    return GitHost(tmp_path, monkeypatch)


@pytest.fixture
def shop(tmp_path):
    return write_tree(tmp_path / "shop", {"app.py": "from lib import colour\n\nprint(colour())\n"})


@pytest.fixture
def server(host):
    with GitServer(host.folder, page_size=2) as serving:
        yield serving
