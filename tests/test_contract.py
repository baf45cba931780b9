"""Every first-party plugin passes the contract suite, and the suite catches the mistakes that it is for."""

import itertools
import sys
from dataclasses import replace
from importlib.metadata import distribution

import pytest

from grepmux.api import BackendKind, Hit, Mode, Span, Unavailable, split_lines
from grepmux.testing import SAMPLE, SAMPLE_NAME, check_contract
from tests.plugins.opengrok.double import OpenGrokDouble
from tests.plugins.zoekt.double import ZoektDouble
from tests.support.model import ScriptedModel
from tests.support.programs import require
from tests.support.trees import write_tree

ALWAYS = {"is_documented", "reports_health", "closes_without_opening", "leaves_the_root_alone"}
SEARCHES = ALWAYS | {"spans_are_the_files_lines", "pages_replay", "works_after_a_cancelled_search"}
EXACT = SEARCHES | {"finds_every_line_once", "takes_a_query_as_text", "matches_a_regex"}
REMOTE = EXACT | {"finds_a_definition", "lists_its_projects", "reads_files", "lists_files"}
DOWN = "failure_is_no_empty_answer"
LOCAL = {
    "ripgrep": ({}, EXACT),
    "symbols": ({}, SEARCHES | {"finds_a_definition"}),
    "semantic": ({"embedder": "none"}, SEARCHES | {"answers_a_question", "builds_its_index"}),
    "checkout": ({}, ALWAYS | {"prunes_only_when_told"}),
}


def test_no_first_party_kind_is_left_out():
    own = {point.name for point in distribution("grepmux").entry_points if point.group == "grepmux"}
    in_their_own_tests = {"structural", "github", "gitlab", "sourcegraph"}
    assert own == {*LOCAL, "lsp", "opengrok", "zoekt", "explore", "mcp", *in_their_own_tests}


@pytest.mark.parametrize("kind", LOCAL)
async def test_a_local_kind(kind):
    settings, expected = LOCAL[kind]
    assert set(await check_contract(kind, settings)) >= expected | {"describes_its_tools"}


@pytest.mark.parametrize("profile", ["old", "new"])
async def test_opengrok(profile):
    with OpenGrokDouble({SAMPLE_NAME: dict(SAMPLE)}, profile=profile) as server, OpenGrokDouble({}) as locked:
        locked.login = "page"
        assert set(await check_contract("opengrok", {"url": server.url}, down={"url": locked.url})) >= REMOTE | {DOWN}


async def test_zoekt():
    with ZoektDouble({SAMPLE_NAME: dict(SAMPLE)}) as server, ZoektDouble({}, rpc=False) as deaf:
        assert set(await check_contract("zoekt", {"url": server.url}, down={"url": deaf.url})) >= REMOTE | {DOWN}


async def test_lsp():
    require("pyright-langserver")
    assert set(await check_contract("lsp")) >= ALWAYS


async def test_explore():
    with ScriptedModel() as model:
        assert set(await check_contract("explore", {"url": model.url, "model": model.name})) >= ALWAYS


async def test_mcp_with_another_gateway(tmp_path):
    root = write_tree(tmp_path / SAMPLE_NAME, SAMPLE)
    write_tree(tmp_path, {"far.yaml": "backends: {ripgrep: {}, symbols: {}, structural: {}}\n"})
    settings = {
        "command": sys.executable,
        "args": ["-m", "grepmux", "serve", "--root", root, "--config", tmp_path / "far.yaml"],
        "env": {"GREPMUX_CACHE_DIR": tmp_path / "cache"},
    }
    assert set(await check_contract("mcp", settings)) >= REMOTE


def scanning(fault=lambda hits, request: hits, summary="Scans the sample"):
    """A right backend whose answer passes through `fault`."""

    async def search(request, context):
        hits = []
        for path, text in SAMPLE.items():
            lines = enumerate(split_lines(text), 1)
            if spans := tuple(Span(n, n, line) for n, line in lines if request.query.find(line) is not None):
                hits.append(Hit(request.repos[0].name, path, spans))
        return fault(hits, request)

    return BackendKind.from_function("scan", search, modes=[Mode.LITERAL, Mode.REGEX], summary=summary)


def with_spans(change):
    return lambda hits, request: [replace(hit, spans=tuple(map(change, hit.spans))) for hit in hits]


def writes_an_index(hits, request):
    (request.repos[0].root / ".index").write_text("")
    return hits


def fails(hits, request):
    raise Unavailable("it is down")


def rotates(turns):
    return lambda hits, request: hits[next(turns) % 2 :]


async def test_one_function_is_enough():
    assert set(await check_contract(scanning())) == EXACT


@pytest.mark.parametrize(
    ("kind", "breach"),
    [
        (scanning(summary=""), "is_documented: the kind has no summary"),
        (scanning(with_spans(lambda s: replace(s, start=s.start - 1))), "lines count from 1"),
        (scanning(with_spans(lambda s: replace(s, text=s.text + "\n"))), "spans_are_the_files_lines: .* starts with"),
        (scanning(lambda hits, _: [replace(h, path="./" + h.path) for h in hits]), "no path from the repository's top"),
        (scanning(lambda hits, _: hits[:20]), "finds_every_line_once: .* misses"),
        (scanning(lambda hits, r: [] if "(" in r.query.text else hits), r"takes_a_query_as_text: .*foo\("),
        (scanning(lambda hits, r: [] if r.query.text.endswith("$") else hits), "matches_a_regex"),
        (scanning(rotates(itertools.count())), "pages_replay"),
        (scanning(writes_an_index), r"leaves_the_root_alone: it changed \['.index'\]"),
        (scanning(fails), "it is down"),
        ("nope", "No installed plugin offers 'nope'"),
    ],
)
async def test_a_mistake_is_caught_and_named(kind, breach):
    with pytest.raises(AssertionError, match=breach):
        await check_contract(kind)


async def test_an_engine_that_is_down_may_not_answer_no_hits():
    with pytest.raises(AssertionError, match=DOWN):
        await check_contract(scanning(), down={})
