"""Sockets that hold the service open without using it."""

from contextlib import AsyncExitStack, suppress

import anyio

from tests.plugins.mcp.script import Script, until
from tests.server.http.service import TOKEN, post_call, running_service

HEAD = b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900\r\n"
STALLS = {
    "nothing": (b"", b""),
    "slow headers": (HEAD, b"X"),
    "slow body": (HEAD + f"Authorization: Bearer {TOKEN}\r\n\r\n".encode(), b" "),
    "slow body after a refusal": (HEAD + b"\r\n", b" "),
    "slow second request": (b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n", b"G"),
}


async def connect(service):
    host, _, port = service.address.partition(":")
    return await anyio.connect_tcp(host, int(port))


async def wait_until_closed(stream, closed, name, drip=b""):
    with suppress(anyio.EndOfStream, anyio.BrokenResourceError):
        while True:
            with anyio.move_on_after(0.5):
                await stream.receive()
                continue
            if drip:
                await stream.send(drip)
    closed.append(name)


async def test_silent_and_slow_sockets_are_closed_but_a_long_call_is_not(tmp_path):
    closed = []
    backends = {"up": {**Script(tmp_path / "script.log").settings, "deadline": 60}}

    async def stall(service, name):
        async with await connect(service) as stream:
            await stream.send(STALLS[name][0])
            await wait_until_closed(stream, closed, name, STALLS[name][1])

    async with running_service(tmp_path, roots=[tmp_path], backends=backends, http={"token": TOKEN}) as service:
        with anyio.fail_after(40):
            async with anyio.create_task_group() as tasks, service.http() as http:
                for name in STALLS:
                    tasks.start_soon(stall, service, name)
                assert "seconds" in (await post_call(http, TOKEN, "up_sleep", seconds=6)).text
    assert sorted(closed) == sorted(STALLS)
    assert "Traceback" not in service.log.read_text()


async def test_silent_sockets_are_capped_and_keep_no_client_out(tmp_path):
    closed = []
    async with (
        running_service(tmp_path, roots=[tmp_path], http={"token": TOKEN, "max_connections": 10}) as service,
        AsyncExitStack() as stack,
        anyio.create_task_group() as tasks,
    ):
        for number in range(40):
            tasks.start_soon(wait_until_closed, await stack.enter_async_context(await connect(service)), closed, number)
        await until(lambda: len(closed) >= 30)
        assert sorted(closed) == list(range(30)), "the oldest go at once, and the others have their few seconds"
        async with service.http() as http:
            assert (await post_call(http, TOKEN, "list")).status_code == 200
        tasks.cancel_scope.cancel()
