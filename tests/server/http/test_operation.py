"""The service under load, in a pool of replicas, and on its way down."""

import anyio
import httpx2
import pytest
from mcp.shared.exceptions import MCPError
from prometheus_client.parser import text_string_to_metric_families

from tests.plugins.mcp.script import Script, until
from tests.server.http.service import call_json, lines_of, running_service
from tests.support.trees import write_tree
from tests.support.waiting import is_running


@pytest.fixture
def shop(tmp_path):
    write_tree(tmp_path / "shop", {f"src/m{number:02}.py": "needle = 1\nother\n" * 6 for number in range(30)})
    return tmp_path / "shop"


@pytest.fixture
def script(tmp_path):
    return Script(tmp_path / "script.log")


def with_script(tmp_path, shop, script, **http):
    backends = {"ripgrep": {}, "up": {**script.settings, "deadline": 60}}
    return running_service(tmp_path / "service", roots=[shop], backends=backends, http=http)


async def metrics_of(service):
    async with service.http() as http:
        families = text_string_to_metric_families((await http.get("/metrics")).text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


async def test_a_cursor_from_one_replica_continues_on_another(tmp_path, shop):
    async with (
        running_service(tmp_path / "one", roots=[shop]) as one,
        running_service(tmp_path / "two", roots=[shop]) as two,
        one.client() as first,
        two.client("legacy") as second,
    ):
        pages = [await call_json(first, "search", query="needle", limit=7)]
        while cursor := pages[-1]["cursor"]:
            pages.append(
                await call_json((first, second)[len(pages) % 2], "search", query="needle", limit=7, cursor=cursor)
            )
    assert len(pages) >= 5
    expected = [("shop", f"src/m{number:02}.py", line) for number in range(30) for line in range(1, 12, 2)]
    assert sorted(line for page in pages for line in lines_of(page)) == expected


async def test_metrics_show_latency_errors_and_the_breaker(tmp_path, shop):
    backends = {"ripgrep": {}, "dead": Script(tmp_path / "dead.log", "dying").settings}
    async with running_service(tmp_path / "service", roots=[shop], backends=backends) as service:
        before = await metrics_of(service)
        async with service.client() as client:
            for _ in range(4):
                await call_json(client, "search", query="needle")
        after = await metrics_of(service)
    assert before["grepmux_backend_errors_total", "dead"] == before["grepmux_backend_breaker_open", "dead"] == 0
    assert (after["grepmux_backend_errors_total", "dead"], after["grepmux_backend_errors_total", "ripgrep"]) == (3, 0)
    assert after["grepmux_backend_requests_total", "dead", "paused"] == 1
    assert (after["grepmux_backend_breaker_open", "dead"], after["grepmux_backend_breaker_open", "ripgrep"]) == (1, 0)
    assert after["grepmux_backend_latency_seconds_count", "ripgrep"] >= 4
    assert after["grepmux_backend_latency_seconds_sum", "ripgrep"] > 0


async def test_a_call_over_the_limit_is_refused_until_a_client_hangs_up(tmp_path, shop, script):
    async with with_script(tmp_path, shop, script, max_concurrent_calls=2) as service, service.client() as client:
        async with client.listen(tools_list_changed=True), anyio.create_task_group() as sleepers:
            for _ in range(2):
                sleepers.start_soon(client.call_tool, "up_sleep", {"seconds": 60})
            await until(lambda: len(script.events("call")) == 2)
            with pytest.raises(MCPError, match=r"busy with 2 calls \(http.max_concurrent_calls\)"):
                await client.call_tool("search", {"query": "needle"})
            assert (await client.list_tools()).tools
            metrics = await metrics_of(service)
            assert (metrics["grepmux_http_calls_running",], metrics["grepmux_http_refusals_total", "busy"]) == (2, 1)
            sleepers.cancel_scope.cancel()
        await until(lambda: len(script.events("cancelled")) == 2)
        assert (await call_json(client, "search", query="needle"))["hits"]


async def test_an_older_client_cancels_its_own_call_and_no_other(tmp_path, shop, script):
    async with (
        with_script(tmp_path, shop, script) as service,
        service.client("legacy") as patient,
        service.client("legacy") as hasty,
        anyio.create_task_group() as waiting,
    ):
        waiting.start_soon(patient.call_tool, "up_sleep", {"seconds": 60})
        await until(lambda: script.events("call"))
        async with anyio.create_task_group() as giving_up:
            giving_up.start_soon(hasty.call_tool, "up_sleep", {"seconds": 60})
            await until(lambda: len(script.events("call")) == 2)
            giving_up.cancel_scope.cancel()
        await until(lambda: script.events("cancelled"))
        assert (await call_json(hasty, "search", query="needle"))["hits"]
        assert [event["id"] for event in script.events("cancelled")] == [script.events("call")[1]["id"]]
        waiting.cancel_scope.cancel()
    assert "Traceback" not in service.log.read_text()


async def test_housekeeping_deletes_nothing(tmp_path, shop):
    backends = {"symbols": {"native": "all"}}
    async with (
        running_service(tmp_path / "service", roots=[shop], backends=backends) as service,
        service.client() as client,
    ):
        result = await client.call_tool("symbols_prune_symbols", {"dry_run": False})
    assert "HTTP" in result.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_sigterm_lets_short_calls_finish_and_ends_long_ones_with_an_error(tmp_path, shop, script, mode):
    outcomes = {}

    async def sleep(client, seconds):
        try:
            outcomes[seconds] = (await client.call_tool("up_sleep", {"seconds": seconds})).content[0].text
        except MCPError as error:
            outcomes[seconds] = error.message

    async with with_script(tmp_path, shop, script, drain_seconds=4) as service:
        async with service.client(mode, validate_tool_results=False) as client, anyio.create_task_group() as calls:
            for seconds in (2, 60):
                calls.start_soon(sleep, client, seconds)
            await until(lambda: len(script.events("call")) == 2)
            service.process.terminate()
            await until(lambda: 2 in outcomes)
            with pytest.raises(httpx2.ConnectError):
                await metrics_of(service)
        assert await service.process.wait() == 0
    assert '"seconds": 2' in outcomes[2]
    assert "shutting down" in outcomes[60]
    assert not is_running(script.events("start")[0]["pid"])
    assert "Traceback" not in service.log.read_text()


async def test_a_subscription_does_not_hold_up_the_drain(tmp_path, shop):
    async with (
        running_service(tmp_path / "service", roots=[shop], http={"drain_seconds": 600}) as service,
        service.client() as client,
        client.listen(tools_list_changed=True),
    ):
        service.process.terminate()
        with anyio.fail_after(30):
            assert await service.process.wait() == 0
