"""Users: their quotas, the audit log, and changes while the service runs."""

import json
import stat
from collections import Counter

import anyio
import pytest

from tests.plugins.mcp.script import Script, until
from tests.server.http.service import TOKEN, post_call, running_service, write_config
from tests.server.http.test_access import refused_start
from tests.support.trees import write_tree


def token_of(name):
    return f"fake-token-of-{name}-0123"


def users(*names, repos=("shop",), **more):
    return {name: {"token": token_of(name), "repos": repos, **more} for name in names}


@pytest.fixture
def shop(tmp_path):
    return write_tree(tmp_path / "shop", {"a.py": "needle = 1\n"})


def audited(folder):
    return [json.loads(line) for line in (folder / "audit").read_text().splitlines()]


async def test_fifty_users_lose_no_call_while_one_floods(tmp_path, shop):
    names = [f"user{number}" for number in range(50)]
    # Fewer slots than users, so that they have to wait in line too.
    settings = {"users": users(*names, "flood"), "max_concurrent_calls": 24, "audit_log": "audit"}
    flood, answers = Counter(), []

    async def keep_flooding(http):
        while True:
            flood[(await post_call(http, token_of("flood"), query="needle")).status_code] += 1

    async def work(http, name):
        for _ in range(2):
            answers.append((await post_call(http, token_of(name), query="needle")).text)

    async with (
        running_service(tmp_path, roots=[shop], deadline=40, http=settings) as service,
        service.http() as theirs,
        service.http() as ours,
        anyio.create_task_group() as flooding,
    ):
        for _ in range(30):
            flooding.start_soon(keep_flooding, theirs)
        await until(lambda: flood[429])
        async with anyio.create_task_group() as working:
            for name in names:
                working.start_soon(work, ours, name)
        flooding.cancel_scope.cancel()
    assert len(answers) == 100
    assert [text for text in answers if "needle = 1" not in text or "complete" not in text] == []
    assert set(flood) <= {200, 429}
    refusals = [line for line in audited(tmp_path) if line["outcome"] == "refused"]
    assert {line["user"] for line in refusals} == {"flood"} and len(refusals) < flood[429]


async def test_the_rate_is_each_users_own(tmp_path, shop):
    settings = {"users": users("slow", calls_per_minute=2) | users("other"), "token": TOKEN, "calls_per_minute": 3}
    async with running_service(tmp_path, roots=[shop], http=settings) as service, service.http() as http:
        for token, allowed in ((token_of("slow"), 2), (token_of("other"), 3), (TOKEN, 4)):
            replies = [await post_call(http, token, "list") for _ in range(4)]
            assert [reply.status_code for reply in replies] == [200] * allowed + [429] * (4 - allowed)
        refused = await post_call(http, token_of("slow"), "list")
        assert "2 calls a minute" in refused.text and 1 < int(refused.headers["retry-after"]) <= 30
        async with service.client(token=token_of("slow")) as client:
            assert (await client.list_tools()).tools


async def test_the_audit_log_has_who_what_and_how_but_no_query_and_no_secret(tmp_path, shop):
    settings = {"users": users("ann"), "audit_log": "audit"}
    async with running_service(tmp_path, roots=[shop], http=settings) as service, service.http() as http:
        await post_call(http, token_of("ann"), query="needle")
        await post_call(http, token_of("ann"), query="private_words")
        await post_call(http, token_of("ann"), "read", target="private_words.py")
        await post_call(http, token_of("ann"), "private words")
        await post_call(http, "private-token", query="needle")
        lines = audited(tmp_path)
        assert "private" not in str(lines) and "needle" not in str(lines) and "fake-token" not in str(lines)
        assert stat.S_IMODE((tmp_path / "audit").stat().st_mode) == 0o600
        (tmp_path / "audit").rename(tmp_path / "audit.1")
        await post_call(http, token_of("ann"), "list")
    assert lines[0]["repos"] == lines[1]["repos"] == ["shop"]
    assert [(line["user"], line["tool"], line["outcome"]) for line in lines + audited(tmp_path)] == [
        ("ann", "search", "ok"),
        ("ann", "search", "empty"),
        ("ann", "read", "error"),
        ("ann", "?", "error"),
        (None, None, "refused"),
        ("ann", "list", "ok"),
    ]


async def test_users_and_tokens_change_without_a_restart(tmp_path, shop):
    secret = write_tree(tmp_path, {"bob.token": "\ufeffbobs-first-token\r\n"}) / "bob.token"
    bob = {"bob": {"token_file": "bob.token", "repos": "shop"}}
    tokens = [token_of("ann"), "bobs-first-token", "bobs-second-token", token_of("cy"), "none"]
    async with (
        running_service(tmp_path, roots=[shop], http={"users": users("ann") | bob}) as service,
        service.http() as http,
    ):

        async def accepted():
            return [token for token in tokens if (await post_call(http, token, "list")).status_code == 200]

        assert await accepted() == tokens[:2]
        secret.write_text("bobs-second-token")
        assert await accepted() == [tokens[0], tokens[2]]
        config = write_config(tmp_path, http={"users": users("cy") | bob})
        assert await accepted() == tokens[2:4]
        secret.unlink()
        assert await accepted() == [tokens[3]]
        config.write_text("http: {users: [")
        assert await accepted() == [tokens[3]]
        assert "the earlier ones still apply" in service.log.read_text()
        config.write_text("")
        assert await accepted() == [], "losing the last user does not open the service"


async def test_a_confined_user_gets_no_metrics_and_no_backends_instructions(tmp_path, shop):
    backends = {"ripgrep": {}, "checkout": {}}
    settings = {"users": users("ann") | users("admin", repos="*")}
    async with running_service(tmp_path, roots=[shop], backends=backends, http=settings) as service:
        for name, sees_all in (("ann", False), ("admin", True)):
            async with service.http(token_of(name)) as http, service.client("legacy", token_of(name)) as client:
                assert ("grepmux_backend" in (await http.get("/metrics")).text) is sees_all
                assert ("fetches that git repository" in client.instructions) is sees_all


async def test_a_user_cannot_cancel_anothers_call(tmp_path, shop):
    script = Script(tmp_path / "script.log")
    backends, settings = {"up": {**script.settings, "deadline": 60}}, {"users": users("ann", "bob", repos="*")}
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}

    async def cancel_as_bob(service):
        await until(lambda: script.events("call"))
        async with service.http(token_of("bob")) as http:
            assert (await http.post("/mcp", json=cancel, headers={"Mcp-Session-Id": "s"})).status_code == 202

    async with (
        running_service(tmp_path, roots=[shop], backends=backends, http=settings) as service,
        service.http() as http,
        anyio.create_task_group() as tasks,
    ):
        http.headers["Mcp-Session-Id"] = "s"
        tasks.start_soon(cancel_as_bob, service)
        assert "seconds" in (await post_call(http, token_of("ann"), "up_sleep", seconds=1)).text


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"users": users("ann") | {"bob": users("ann")["ann"]}}, "'bob' has the same token as 'ann'"),
        ({"token": TOKEN, "audit_log": "no/such/folder"}, "cannot be written"),
    ],
)
async def test_it_does_not_start_with_settings_that_it_cannot_keep(tmp_path, settings, cause):
    assert cause in await refused_start(tmp_path, "0", **settings)
