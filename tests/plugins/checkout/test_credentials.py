"""How git gets its credentials, and where they go."""

import pytest

from grepmux.api import ConfigError
from grepmux_checkout.remotes import name_at
from grepmux_checkout.settings import CheckoutSettings
from grepmux_checkout.tokens import api_token, token_from_environment
from tests.plugins.checkout.hosting import colour_of, contents
from tests.plugins.checkout.server import PASSWORD, GitServer
from tests.support.trees import write_tree


def program(folder, text):
    file = write_tree(folder, {"program": f"#!/bin/sh\n{text}\n"}) / "program"
    file.chmod(0o755)
    return str(file)


async def test_credentials_are_used_never_asked_for_and_never_shown(connect, host, server, shop, tmp_path, monkeypatch):
    monkeypatch.delenv("GIT_ASKPASS", raising=False)
    monkeypatch.setenv("SSH_ASKPASS", program(tmp_path, f"touch {tmp_path}/asked"))
    async with connect(shop, backends=host.backends(url_template=server.template("me:wrong-secret@"))) as gateway:
        texts = [(await gateway.call("list", repo="acme/lib")).text, (await gateway.call("status")).text]
        assert "Authentication failed" in texts[0]
        assert "wrong-secret" not in "".join(texts)
    async with connect(shop, backends=host.backends(url_template=server.template(""))) as gateway:
        assert "terminal prompts disabled" in (await gateway.call("list", repo="acme/lib")).text
        host.git_config.write_text(
            f'[credential]\nhelper = "!f() {{ echo username=me; echo password={PASSWORD}; }}; f"'
        )
        assert await colour_of(gateway, "acme/lib") == "blue"
    host.git_config.write_text("")
    async with connect(shop, backends=host.backends(url_template=server.template())) as gateway:
        assert await colour_of(gateway, "acme/lib@dev") == "green"
    async with connect(shop, backends=host.backends(url_template=server.template(""), token=PASSWORD)) as gateway:
        assert await colour_of(gateway, "acme/lib@v2") == "amber"
    assert not any(PASSWORD.encode() in data for data in contents(host.dir).values())
    assert not (tmp_path / "asked").exists()


async def test_a_ci_jobs_askpass_and_settings_are_used(connect, host, server, shop, tmp_path, monkeypatch):
    variables = {
        "GIT_ASKPASS": program(tmp_path, 'echo "$GIT_PASSWORD"'),
        "GIT_PASSWORD": PASSWORD,
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "http.userAgent",
        "GIT_CONFIG_VALUE_0": "git/ci",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    backends = host.backends(url_template=server.template(""), headers={"X-Team": "search"})
    async with connect(shop, backends=backends) as gateway:
        assert await colour_of(gateway, "acme/lib") == "blue"
    assert {(headers["User-Agent"], headers["X-Team"]) for _, headers in server.requests} == {("git/ci", "search")}


@pytest.mark.parametrize("login", ["url", "token", "askpass"])
async def test_a_redirect_is_followed_only_on_its_own_host(connect, host, server, shop, tmp_path, monkeypatch, login):
    settings = {"url_template": server.template() if login == "url" else server.template("")}
    if login == "token":
        settings["token"] = PASSWORD
    elif login == "askpass":
        monkeypatch.setenv("GIT_ASKPASS", program(tmp_path, f"echo {PASSWORD}"))
    with GitServer(host.folder) as other:
        server.moved = {"acme/renamed": f"{server.url}/acme/lib", "acme/away": f"{other.url}/acme/lib"}
        async with connect(shop, backends=host.backends(**settings)) as gateway:
            assert await colour_of(gateway, "acme/renamed") == "blue"
            assert await colour_of(gateway, "acme/renamed@dev") == "green"
            refused = await gateway.call("search", query="return", repo="acme/away")
    assert refused.is_error and f"redirects to {other.url}/acme/lib" in refused.text
    assert other.requests == []


@pytest.mark.parametrize(
    ("template", "token"),
    [
        ("https://github.com/{repo}.git", "GH_TOKEN"),
        ("git@github.com:{repo}.git", "GH_TOKEN"),
        ("http://github.com/{repo}.git", None),
        ("https://github.com.example.org/{repo}.git", None),
        ("https://ghe.example.com/{repo}.git", "GH_ENTERPRISE_TOKEN"),
        ("https://gitlab.com/{repo}.git", "GITLAB_TOKEN"),
        ("https://gitlab.example.com/{repo}.git", None),
        ("https://{owner}.ghe.com/{repo}.git", None),
        ("/srv/git/{repo}", None),
    ],
)
def test_each_variable_serves_its_own_host(monkeypatch, template, token):
    for name in ("GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN"):
        monkeypatch.setenv(name, name)
    monkeypatch.setenv("GH_HOST", "ghe.example.com")
    monkeypatch.delenv("GITLAB_HOST", raising=False)
    settings = CheckoutSettings(url_template=template)
    assert token_from_environment(settings) == token
    assert api_token(settings, "https://elsewhere.example.com/api/v3") is None


def test_a_workflows_token_is_only_for_the_server_that_runs_it(monkeypatch):
    monkeypatch.delenv("GH_TOKEN", raising=False)
    monkeypatch.setenv("GITHUB_TOKEN", "theirs")
    for server, token in (("https://github.com", "theirs"), ("https://git.example.com", None)):
        monkeypatch.setenv("GITHUB_SERVER_URL", server)
        assert token_from_environment(CheckoutSettings()) == token


def test_a_caller_cannot_choose_the_host_that_gets_a_token():
    with pytest.raises(ConfigError, match="must name one host"):
        CheckoutSettings(url_template="https://{owner}/{name}", token="secret")


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("git@GitHub.com:acme/lib.git", "acme/lib"),
        ("ssh://git@github.com:22/acme/lib", "acme/lib"),
        ("https://me:pw@github.com/acme/lib/", "acme/lib"),
        ("https://github.com/other/lib", None),
        ("https://github.com.example.org/acme/lib", None),
    ],
)
def test_a_clone_address_of_the_same_host_has_a_name(url, name):
    assert name_at(url, CheckoutSettings(allow=("acme/*",))) == name
