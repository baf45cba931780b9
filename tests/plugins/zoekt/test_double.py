"""The double against exchanges that were recorded from Zoekt."""

import json
from base64 import b64decode
from pathlib import Path

import httpx
import pytest

from tests.plugins.zoekt.double import ZoektDouble
from tests.plugins.zoekt.shards import Branches

RECORDED = json.loads((Path(__file__).parent / "exchanges.json").read_text())
SHOP = "git.example.com/acme/shop"
# What survives these limits depends on Zoekt's ranking and on its order of documents.
RANKED = {"max_doc_display", "max_match_display", "shard_max_match"}


def files_of(folder):
    corpus = RECORDED["corpus_base64"]
    return {path.split("/", 1)[1]: b64decode(data) for path, data in corpus.items() if path.startswith(f"{folder}/")}


def place(location):
    return location["LineNumber"], location["Column"]


def essence(file):
    lines = sorted((line["LineNumber"], line["Line"], line["FileName"]) for line in file.get("LineMatches", ()))
    chunks = sorted(
        (
            place(chunk["ContentStart"]),
            chunk["Content"],
            [(place(r["Start"]), place(r["End"])) for r in chunk["Ranges"]],
        )
        for chunk in file.get("ChunkMatches", ())
    )
    return file["Repository"], file["FileName"], file.get("Branches"), file.get("Content"), lines, chunks


def summary(name, answer):
    if "Error" in answer:
        return "error"
    if "List" in answer:
        return sorted(
            (
                about["Name"],
                [b["Name"] for b in about["Branches"] or ()],
                about["HasSymbols"],
                entry["Stats"]["Documents"],
            )
            for entry in answer["List"]["Repos"]
            for about in [entry["Repository"]]
        )
    result = answer["Result"]
    counts = [result["FileCount"], result["ShardsSkipped"], result["Crashes"], result["FilesSkipped"] > 0]
    if name in RANKED:
        return counts, len(result["Files"]), name == "shard_max_match" or result["MatchCount"]
    return counts, result["MatchCount"], result["Files"] and sorted(map(essence, result["Files"]))


@pytest.fixture(scope="module")
def client():
    projects = {SHOP: Branches(main=files_of("shop")), "tools": files_of("tools")}
    with ZoektDouble(projects, without_symbols=projects) as server, httpx.Client(base_url=server.url) as client:
        yield server, client


@pytest.mark.parametrize(
    "exchange",
    [exchange for exchange in RECORDED["exchanges"] if exchange["request"]["path"].startswith("/api/")],
    ids=lambda exchange: exchange["name"],
)
def test_the_double_answers_as_zoekt_did(client, exchange):
    server, http = client
    server.rpc = exchange["server_has_rpc"]
    request, recorded = exchange["request"], exchange["response"]
    body = request["body"]
    reply = http.request(
        request["method"], request["path"], content=json.dumps(body) if isinstance(body, dict) else body
    )
    assert (reply.status_code, reply.headers["content-type"]) == (recorded["status"], recorded["content_type"])
    if "json" in recorded:
        assert summary(exchange["name"], reply.json()) == summary(exchange["name"], recorded["json"])
