"""History and blame, with a token and without."""

import pytest

CLIENT = "shop:src/net/client.py"


@pytest.fixture
def history(connect, tmp_path, server):
    async def ask(token="right-token", **arguments):
        settings = {"url": server.url, **({"token": token} if token else {})}
        async with connect(tmp_path, backends={"opengrok": settings}) as gateway:
            return (await gateway.call("history", **arguments)).text

    return ask


@pytest.mark.parametrize(
    ("arguments", "subjects"),
    [
        ({"target": CLIENT}, ["Retry the load", "Open the shop"]),
        ({"target": "shop:src/use.py"}, ["Open the shop"]),
        ({"target": CLIENT, "since": "2024-02-01"}, ["Retry the load"]),
        ({"repo": "shop", "query": "THE SHOP"}, ["Open the shop"]),
        ({"target": CLIENT + ":1-5"}, ["Open the shop"]),
        ({"target": CLIENT + ":10-10"}, ["Retry the load"]),
    ],
)
async def test_the_log(history, arguments, subjects):
    text = await history(**arguments)
    assert [subject for subject in ("Retry the load", "Open the shop") if subject in text] == subjects


async def test_what_the_server_cannot_give_is_said(history):
    assert "no diffs" in await history(target=CLIENT, diff=True)
    assert "last changed these lines" in await history(target=CLIENT + ":1-5")
    assert "keeps no history" in await history(target="tools:test_client.py")
    assert "cannot blame" in await history(target="tools:test_client.py", blame=True)
    assert "nope.py" in await history(target="shop:nope.py")


async def test_blame(history, server):
    text = await history(target=CLIENT + ":10-10", blame=True)
    assert server.commits[0].revision[:7] in text
    assert "2024-03-04" in text
    assert "Retry the load" in text
    assert "Open the shop" not in text


async def test_without_a_token_the_limits_and_their_cure_are_named(history, server):
    assert "whole file, not of its lines." in await history(None, target=CLIENT + ":1-5")
    assert "from its index" in await history(None, repo="shop", query="retry")
    assert "refused the blame (401). Set token." in await history(None, target=CLIENT, blame=True)
    server.answers["/history/"] = (403, {}, b"")
    assert "refused its log. Set token." in await history(None, target=CLIENT)
