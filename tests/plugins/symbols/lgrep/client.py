"""Calling lgrep's tools through a gateway."""

import json
from contextlib import asynccontextmanager


@asynccontextmanager
async def lgrep(connect, root, **settings):
    """Gives `call(tool, **arguments)`, which returns the JSON. `path` defaults to the root."""
    async with connect(root, backends={"symbols": {"native": "all", **settings}}) as gateway:

        async def call(tool, *, fails=False, **arguments):
            takes_path = tool not in ("list_repos", "prune_symbols", "index_symbols_repo")
            reply = await gateway.call(f"symbols_{tool}", **({"path": str(root)} if takes_path else {}) | arguments)
            assert reply.is_error == fails, reply.text
            assert len(reply.text) <= settings.get("max_result_chars", 50_000)
            return json.loads(reply.text)

        yield call


def ids(symbols):
    return [symbol["id"] for symbol in symbols]
