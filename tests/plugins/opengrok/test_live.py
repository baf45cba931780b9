"""Against a real OpenGrok at GREPMUX_TEST_OPENGROK_URL that has indexed `sample.py`'s projects with history.

With GREPMUX_TEST_OPENGROK_SOURCE, its source root, seeded queries on its other projects are compared with ripgrep too.
"""

import os
import random
import re
from pathlib import Path

import pytest

from grepmux.api import decode, escape_regex, is_binary, split_lines
from tests.plugins.opengrok.agreement import SampleChecks
from tests.plugins.opengrok.paging import all_lines, ripgrep_lines
from tests.plugins.opengrok.sample import PROJECTS

URL = os.environ.get("GREPMUX_TEST_OPENGROK_URL")
SOURCE = os.environ.get("GREPMUX_TEST_OPENGROK_SOURCE")
QUERIES = int(os.environ.get("GREPMUX_TEST_OPENGROK_QUERIES", "40"))

pytestmark = pytest.mark.skipif(not URL, reason="set GREPMUX_TEST_OPENGROK_URL to test against a real OpenGrok")


class TestOnARealServer(SampleChecks):
    @pytest.fixture
    def url(self):
        return URL


def loosened(rng, text):
    """A regex that matches `text` and more. Its longest word stays, so that there is something to look up."""
    kept = max(re.findall(r"\w+", text), key=len)
    regex = ""
    for piece in re.findall(r"\w+|\s+|.", text):
        exact = escape_regex(piece)
        wide = r"\s+" if piece.isspace() else r"\w+" if piece.isalnum() else ".+?"
        regex += exact if piece == kept else rng.choice([exact, exact, exact, wide, f"({exact}|zq)", f"(?:{exact})?"])
    return regex


@pytest.mark.skipif(not SOURCE, reason="set GREPMUX_TEST_OPENGROK_SOURCE to the server's source root")
async def test_seeded_queries_on_real_source_agree_with_ripgrep(connect, tmp_path):
    projects = sorted(folder.name for folder in Path(SOURCE).iterdir() if folder.name not in PROJECTS)
    files = sorted(
        f for name in projects for f in Path(SOURCE, name).rglob("*") if f.is_file() and ".git" not in f.parts
    )
    rng, asked = random.Random(0), 0
    async with connect(tmp_path, backends={"opengrok": {"url": URL}}, config={"deadline": 120}) as gateway:
        while asked < QUERIES:
            data = rng.choice(files).read_bytes()
            line = "" if is_binary(data) else rng.choice(split_lines(decode(data)) or [""]).strip()
            text = line[rng.randrange(len(line) // 2 + 1) :][: rng.randint(8, 30)].strip()
            if len(text) < 8 or not re.search("[A-Za-z]{3}", text):
                continue
            asked += 1
            query, mode = (text, "literal") if asked % 2 else (loosened(rng, text), "regex")
            case = rng.choice(["sensitive", "ignore"])
            found = await all_lines(gateway, query=query, mode=mode, case=case, repo=",".join(projects))
            assert found == ripgrep_lines(SOURCE, projects, query, mode, case), (query, mode, case)
