"""The double's old profile answers as a real OpenGrok 1.11.4 did."""

import json

import httpx
import pytest

from tests.plugins.opengrok.double import OpenGrokDouble
from tests.plugins.opengrok.recording import RECORDED, essence
from tests.plugins.opengrok.sample import COMMITS, PROJECTS


@pytest.fixture(scope="module")
def client():
    with OpenGrokDouble(PROJECTS, commits=COMMITS, token="t") as server, httpx.Client(base_url=server.url) as client:
        yield client


@pytest.mark.parametrize("row", json.loads(RECORDED.read_text()), ids=lambda row: f"{row['route']} {row['params']}")
def test_it_answers_as_recorded(client, row):
    headers = {"Authorization": "Bearer t"} if row["trusted"] else {}
    assert essence(client.get(row["route"], params=row["params"], headers=headers)) == row["answer"]
