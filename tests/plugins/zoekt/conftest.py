"""Each test that takes `url` runs against the double, and against a real Zoekt if one is named.

GREPMUX_TEST_ZOEKT_URL is a zoekt-webserver. GREPMUX_TEST_ZOEKT_INDEX is the folder that it serves, into which the
corpus is indexed; that needs zoekt-index, zoekt-git-index and universal-ctags (or CTAGS_COMMAND) on PATH.
"""

import os
import subprocess
import time

import httpx
import pytest

from tests.plugins.zoekt.corpus import PROJECTS, WITHOUT_SYMBOLS
from tests.plugins.zoekt.double import ZoektDouble
from tests.plugins.zoekt.shards import Branches
from tests.support.trees import git, write_tree


@pytest.fixture(scope="session", params=["double", "live"])
def url(request, tmp_path_factory):
    if request.param == "double":
        with ZoektDouble(PROJECTS, without_symbols=WITHOUT_SYMBOLS) as server:
            yield server.url
        return
    address, index = os.environ.get("GREPMUX_TEST_ZOEKT_URL"), os.environ.get("GREPMUX_TEST_ZOEKT_INDEX")
    if not address or not index:
        pytest.skip("set GREPMUX_TEST_ZOEKT_URL and GREPMUX_TEST_ZOEKT_INDEX to test against a real Zoekt")
    folder = tmp_path_factory.mktemp("zoekt")
    for name, files in PROJECTS.items():
        _index(
            folder / name, files, ["-index", index, "-disable_ctags" if name in WITHOUT_SYMBOLS else "-require_ctags"]
        )
    _wait_for_corpus(address)
    yield address


def _index(folder, files, options):
    if not isinstance(files, Branches):
        subprocess.run(["zoekt-index", *options, write_tree(folder, files)], check=True, capture_output=True)
        return
    git(write_tree(folder, {}), "init", "-q")
    git(folder, "config", "zoekt.name", folder.name)
    for branch, tree in files.items():
        git(folder, "switch", "-q", "--orphan", branch)
        git(write_tree(folder, tree), "add", "-A")
        git(folder, "commit", "-q", "-m", branch)
    command = ["zoekt-git-index", *options, "-incremental=false", "-branches", ",".join(files), folder]
    subprocess.run(command, check=True, capture_output=True)


def _wait_for_corpus(address):
    for _ in range(100):
        time.sleep(0.5)
        listed = httpx.post(f"{address}/api/list", json={"Q": ""}).json()["List"]["Repos"] or ()
        if {entry["Repository"]["Name"] for entry in listed} >= set(PROJECTS):
            return
    pytest.fail(f"{address} does not serve the folder in GREPMUX_TEST_ZOEKT_INDEX")
