"""A repository with four commits, and a caller of `history`."""

from contextlib import asynccontextmanager

import pytest

from tests.tools.history.repos import ADD, SUB, commit, new_repo


@pytest.fixture
def shop(tmp_path):
    """`add` is lines 1 to 4 of calc.py and `sub` lines 7 and 8."""
    root = new_repo(tmp_path / "shop")
    commit(root, "Write add", {"calc.py": ADD.replace("check", "log"), "docs/a.md": "one\n"}, "2024-01-01")
    commit(root, "Write sub", {"calc.py": f"{ADD.replace('check', 'log')}\n\n{SUB}"}, "2024-02-01")
    commit(root, "Check the total\n\nFixes the ÜBER overflow (x).", {"calc.py": f"{ADD}\n\n{SUB}"}, "2024-03-01")
    commit(root, "Reword the docs", {"docs/a.md": "two\n"}, "2024-04-01")
    return root


class History:
    def __init__(self, gateway):
        self.gateway = gateway

    async def __call__(self, target=None, **arguments):
        return await self.gateway.call("history", target=target, **arguments)

    async def json(self, target=None, **arguments):
        reply = await self(target, format="json", **arguments)
        assert not reply.is_error, reply.text
        return reply.json()

    async def subjects(self, target=None, **arguments):
        return [found["message"].split("\n")[0] for found in (await self.json(target, **arguments))["commits"]]

    async def pages(self, target=None, **arguments):
        texts = [(await self(target, **arguments)).text]
        while 'cursor="' in texts[-1].split("\n")[0]:
            reply = await self(target, **arguments, cursor=texts[-1].split('cursor="')[1].split('"')[0])
            assert not reply.is_error, reply.text
            texts.append(reply.text)
        return texts


@pytest.fixture
def history(connect):
    @asynccontextmanager
    async def opened(*roots, **backends):
        async with connect(*roots, backends={"ripgrep": {}, **backends}) as gateway:
            yield History(gateway)

    return opened
