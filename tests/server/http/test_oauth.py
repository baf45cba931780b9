"""An identity provider's tokens."""

import json
import time

import anyio
import jwt
import pytest

from tests.server.http.provider import RESOURCE, ProviderDouble, new_key
from tests.server.http.service import post_call, running_service
from tests.support.trees import write_tree

GROUPS = {"web": ["shop"], "admins": ["*"]}


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def provider():
    with ProviderDouble() as double:
        yield double


@pytest.fixture(scope="module")
async def service(tmp_path_factory, provider):
    folder = tmp_path_factory.mktemp("oauth")
    write_tree(folder, {"shop/a.py": "needle = 1\n"})
    oauth = {"issuer": provider.issuer, "resource": RESOURCE, "groups": GROUPS}
    async with running_service(folder, roots=[folder / "shop"], http={"oauth": oauth, "audit_log": "audit"}) as running:
        yield running


async def search(service, token):
    async with service.http() as http:
        return await post_call(http, token, query="needle", repo="shop")


async def test_a_signed_token_is_served_as_its_user(service, provider):
    for token in (provider.token(), provider.token(aud=["other", RESOURCE], groups="web", iat=int(time.time()) + 9)):
        assert "needle = 1" in (await search(service, token)).text
        assert token not in service.log.with_name("audit").read_text()
    assert json.loads(service.log.with_name("audit").read_text().splitlines()[-1])["user"] == "oauth:u-1"


BAD_TOKENS = {
    "expired": lambda provider: provider.token(exp=time.time() - 3),
    "never expiring": lambda provider: provider.token(exp=None),
    "not valid yet": lambda provider: provider.token(nbf=time.time() + 300),
    "unsigned": lambda provider: jwt.encode(provider.claims(), None, "none"),
    "signature cut off": lambda provider: provider.token().rpartition(".")[0] + ".",
    "signed by another": lambda provider: provider.token(key=new_key()),
    "shared secret": lambda provider: jwt.encode(provider.claims(), "k" * 32, "HS256", {"kid": "first"}),
    "wrong audience": lambda provider: provider.token(aud="https://other.example.com/mcp"),
    "no audience": lambda provider: provider.token(aud=None),
    "wrong issuer": lambda provider: provider.token(iss=provider.issuer[:-1]),
    "no user": lambda provider: provider.token(sub=None),
    "no token at all": lambda provider: "a.b.c",
}


@pytest.mark.parametrize("kind", BAD_TOKENS)
async def test_a_bad_token_is_refused(service, provider, kind):
    reply = await search(service, BAD_TOKENS[kind](provider))
    assert reply.status_code == 401
    assert 'error="invalid_token"' in reply.headers["www-authenticate"]


async def test_groups_decide_what_is_seen(service, provider):
    for groups in (None, ["guests"], [["web"]]):
        assert (await search(service, provider.token(groups=groups))).status_code == 403
    for groups, status in ((["web"], 403), (["web", "admins"], 200)):
        async with service.http(provider.token(groups=groups)) as http:
            assert (await http.get("/metrics")).status_code == status


async def test_a_client_without_a_token_learns_where_to_sign_in(service, provider):
    path = "/.well-known/oauth-protected-resource/mcp"
    async with service.http() as http:
        refused = await http.post("/mcp", json={})
        metadata = (await http.get(path, headers={"Host": "code.example.com"})).json()
    assert f'resource_metadata="https://code.example.com{path}"' in refused.headers["www-authenticate"]
    assert (metadata["resource"], metadata["authorization_servers"]) == (RESOURCE, [provider.issuer])


async def test_a_new_key_is_fetched_but_not_for_every_unknown_one(service, provider):
    assert (await search(service, provider.token())).status_code == 200
    fetches = len(provider.paths)
    for number in range(10):
        assert (await search(service, provider.token(f"k{number}", provider.keys["first"]))).status_code == 401
    assert len(provider.paths) - fetches <= 4
    provider.keys["second"] = new_key()
    with anyio.fail_after(30):
        while (await search(service, provider.token("second"))).status_code != 200:
            await anyio.sleep(0.3)


async def test_a_provider_that_fails_is_not_blamed_on_the_token(tmp_path, provider):
    oauth = {"issuer": f"{provider.issuer}/typo", "resource": RESOURCE, "groups": GROUPS}
    async with running_service(tmp_path, roots=[tmp_path], http={"oauth": oauth}) as service:
        assert (await search(service, provider.token())).status_code == 503
    assert "Check its spelling, or set jwks_url" in service.log.read_text()
