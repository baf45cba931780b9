"""`grepmux serve --http` as a process of its own, on a free loopback port."""

import json
import os
import re
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio
import httpx2
from anyio.abc import Process
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

GREPMUX = [sys.executable, "-m", "grepmux"]
TOKEN = "s3cret-of-the-team-0123"


@dataclass
class Service:
    process: Process
    base: str
    log: Path
    token: str | None

    @property
    def url(self):
        return f"{self.base}/mcp"

    @property
    def address(self):
        return self.base.removeprefix("http://")

    def http(self, token=None):
        """A plain HTTP client that has this token, else the shared one."""
        token = token or self.token
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx2.AsyncClient(base_url=self.base, headers=headers, timeout=90, trust_env=False, verify=False)

    @asynccontextmanager
    async def client(self, mode="auto", token=None, **options):
        async with (
            self.http(token) as http,
            Client(streamable_http_client(self.url, http_client=http), mode=mode, **options) as client,
        ):
            yield client


def write_config(folder, **config):
    """JSON is YAML. Without `backends`, ripgrep alone runs."""
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "backends.yaml"
    file.write_text(json.dumps({"backends": {"ripgrep": {}}, **config}, default=str))
    return file


@asynccontextmanager
async def running_service(folder, *, address="0", env=None, **config):
    """Its configuration, cache and log are in `folder`. Other keywords are the configuration's top-level keys."""
    argv = [*GREPMUX, "serve", "--config", str(write_config(folder, **config)), "--http", address]
    log = folder / "service.log"
    environment = {
        **os.environ,
        "GREPMUX_CACHE_DIR": str(folder / "cache"),
        "GREPMUX_STATE_DIR": str(folder / "state"),
        **(env or {}),
    }
    with log.open("wb") as output:
        process = await anyio.open_process(argv, stdout=output, stderr=output, env=environment)
    try:
        with anyio.fail_after(90):
            while not (found := re.search(r"serves (\S+)/mcp\n", log.read_text())):
                assert process.returncode is None, log.read_text()
                await anyio.sleep(0.03)
        yield Service(process, found[1], log, config.get("http", {}).get("token"))
    finally:
        with anyio.move_on_after(10, shield=True), suppress(ProcessLookupError):
            process.terminate()
            await process.wait()
        if process.returncode is None:
            process.kill()


async def post_call(http, token, tool="search", **arguments):
    """One call as a bare request, to see its status and headers."""
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    headers = {"Accept": "application/json, text/event-stream", "Authorization": f"Bearer {token}"}
    return await http.post("/mcp", json=body, headers=headers)


async def call_json(client, tool, **arguments):
    result = await client.call_tool(tool, {**arguments, "format": "json"})
    assert not result.is_error, result.content[0].text
    return json.loads(result.content[0].text)


def lines_of(page):
    return [(hit["repo"], hit["path"], span["start"]) for hit in page["hits"] for span in hit["spans"]]
