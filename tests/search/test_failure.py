"""A failure never looks like no hits."""

import time

import anyio
import pytest

from grepmux.api import Backend, BackendKind, BadInput, Mode, Page, Unavailable
from grepmux.host.breaker import Breaker
from tests.support.remote import Remote, with_remotes
from tests.support.results import paths_of, states_of
from tests.support.trees import write_tree


@pytest.fixture
def shop(tmp_path):
    return write_tree(tmp_path / "shop", {"a.py": "needle = 1\n"})


async def test_healthy_hits_arrive_by_the_deadline_and_the_rest_are_named(connect, shop):
    remotes = with_remotes(hung=(Remote({}, delay=600), {"deadline": 0.3}), buggy=Remote({}, error=KeyError("oops")))
    async with connect(shop, **remotes) as gateway:
        started = time.monotonic()
        found, missing = [(await gateway.call("search", query=query)).text for query in ("needle", "absent")]
    assert time.monotonic() - started < 30
    assert "PARTIAL: hung timed out (0.3 s); buggy failed: KeyError" in found.partition("\n")[0]
    assert "1: needle = 1" in found
    assert "no hits" not in missing
    assert "PARTIAL" in missing


async def test_with_every_backend_down_the_call_is_an_error(connect, shop):
    remotes = with_remotes(local=(), grok=Remote({}, error=Unavailable("connection refused")))
    remotes["backends"]["ripgrep"] = {"binary": str(shop / "no-rg")}
    async with connect(shop, **remotes) as gateway:
        reply = await gateway.call("search", query="needle")
    assert reply.is_error
    assert "grok failed: connection refused" in reply.text
    assert "no-rg" in reply.text


@pytest.mark.parametrize(
    ("error", "states", "asked"),
    [
        (Unavailable("down"), ["failed"] * 3 + ["paused"] * 2, 3),
        (Unavailable("slow down", retry_after=60), ["failed"] + ["paused"] * 4, 1),
        (BadInput("bad syntax"), ["failed"] * 5, 5),
    ],
)
async def test_only_availability_failures_pause_a_backend(connect, shop, error, states, asked):
    remote = Remote({}, error=error)
    async with connect(shop, **with_remotes(grok=remote)) as gateway:
        pages = [(await gateway.call("search", query="needle", format="json")).json() for _ in range(5)]
    assert [states_of(page)["grok"] for page in pages] == states
    assert len(remote.requests) == asked


def test_a_pause_doubles_up_to_two_minutes_and_a_success_ends_it():
    now, pauses = [0.0], []
    breaker = Breaker(lambda: now[0])
    for _ in range(9):
        breaker.failed("down")
        pauses.append(breaker.paused_for)
        now[0] += breaker.paused_for
    assert pauses == [0, 0, 5, 10, 20, 40, 80, 120, 120]
    breaker.succeeded()
    breaker.failed("down")
    assert breaker.paused_for == 0


class _Starting(Backend):
    modes = frozenset({Mode.LITERAL})
    remote = True

    def __init__(self, start):
        self.open = start

    async def search(self, request, token):
        return Page()


async def test_a_slow_start_delays_neither_the_tools_nor_the_search(connect, shop):
    kind = BackendKind("slow", lambda context: _Starting(anyio.sleep_forever))
    async with connect(shop, backends={"ripgrep": {}, "slow": {"deadline": 0.4}}, plugins=[kind]) as gateway:
        assert "search" in await gateway.tools()
        page = (await gateway.call("search", query="needle", format="json")).json()
    assert paths_of(page) == ["a.py"]
    assert page["backends"][1] == {"name": "slow", "state": "indexing", "detail": "still starting; ask again soon"}


async def test_a_backend_that_failed_to_open_is_reported_and_tried_again(connect, shop):
    faults = [OSError("no database")]

    async def start():
        if faults:
            raise faults[0]

    kind = BackendKind("db", lambda context: _Starting(start))
    async with connect(shop, backends={"ripgrep": {}, "db": {}}, plugins=[kind]) as gateway:
        assert "db: failed | could not start: OSError: no database" in (await gateway.call("status")).text
        faults.clear()
        assert (await gateway.call("search", query="needle", format="json")).json()["complete"]


async def test_a_plugin_that_returns_nonsense_fails_alone(connect, shop):
    async def search(request, context):
        return [{"path": "a.py"}]

    async with connect(
        shop, backends={"ripgrep": {}, "odd": {}}, plugins=[BackendKind.from_function("odd", search)]
    ) as gateway:
        page = (await gateway.call("search", query="needle", format="json")).json()
    assert (paths_of(page), states_of(page)["odd"]) == (["a.py"], "failed")


async def test_one_root_that_is_gone_costs_only_its_own_hits(connect, shop, tmp_path):
    gone = write_tree(tmp_path / "gone", {})
    async with connect(shop, gone) as gateway:
        gone.rmdir()
        text = (await gateway.call("search", query="needle")).text
    assert "PARTIAL: ripgrep: the folder of gone" in text
    assert "shop:a.py\n1: needle = 1" in text
