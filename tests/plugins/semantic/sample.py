"""A small web service to ask questions of, and ways to ask."""

import json

import anyio

from tests.support.trees import write_tree

WORDS_ONLY = {"ripgrep": {}, "semantic": {"embedder": "none"}}

FILES = {
    "web/client.py": '''\
"""Sends requests."""

import socket


class Client:
    """A session with one server."""

    def __init__(self, host):
        self.host = host
        self.pool = []
        self.history = []
        self.closed = False

    def send(self, request):
        """Send a request, and follow any redirect."""
        connection = socket.create_connection((self.host, 80))
        connection.sendall(request.encode())
        response = connection.recv(4096)
        self.history.append(response)
        return response

    def redirect_headers(self, request, location):
        """The headers for the next hop."""
        headers = dict(request.headers)
        size = len(headers)
        if location.host != self.host:
            # Another origin must not see the credentials, so they are dropped.
            headers.pop("Authorization", None)
        self.history.append(size)
        return headers

    def close(self):
        for connection in self.pool:
            connection.shutdown()
        self.pool.clear()
        self.history.clear()
        self.closed = True
''',
    "web/cookies.py": '''\
class CookieJar:
    """Keeps cookies between requests."""

    def remove_expired(self, now):
        self.cookies = [cookie for cookie in self.cookies if cookie.expires > now]
        raise ValueError("the cookie jar is already sealed")
''',
    "web/encoding.py": '''\
import gzip


def compress_body(body, level=6):
    """Gzip a response body."""
    return gzip.compress(body, level)
''',
    "web/ctx.go": "package web\n\n// Values that travel with a call.\nfunc WithValue(key string) {\n\tstore(key)\n}\n",
    "web/threadpool.c": "static int workers;\n\nvoid start(void) {\n  workers = 4;\n}\n",
    "lib/Retry.hs": "module Retry where\n\nimport Data.List\n\nbackoffDelay :: Int -> Int\nbackoffDelay n = 2 ^ n\n",
    "tests/test_client.py": '''\
def test_credentials_dropped_on_redirect(client, request):
    """Credentials are dropped on a redirect."""
    assert "Authorization" not in client.redirect_headers(request, "elsewhere")
''',
    "docs/guide.md": """\
# Guide

Create a client and send a request.

## Publishing a release

Tag the commit, then upload the signed wheel to the package index.
""",
    "deploy/app.yaml": "replicas: 3\nautoscaling:\n  minimum_pods: 2\n  maximum_pods: 9\n",
}


def service(folder, more=None):
    root = folder / "service"
    write_tree(root, {**FILES, **(more or {})})
    return root


async def ask(gateway, question, **arguments):
    """On a busy machine even a few files take longer to index than a question waits."""

    async def indexed():
        answer = await ask_once(gateway, question, **arguments)
        return all(backend["state"] != "indexing" for backend in answer["backends"]) and answer

    return await until(indexed)


async def ask_once(gateway, question, **arguments):
    reply = await gateway.call("search", **{"query": question, "mode": "semantic", "format": "json", **arguments})
    assert not reply.is_error, reply.text
    return reply.json()


def paths(answer):
    return [hit["path"] for hit in answer["hits"]]


def report(answer):
    """The semantic backend's state and detail."""
    own = next(backend for backend in answer["backends"] if backend["name"] == "semantic")
    return own["state"], own["detail"]


async def native(gateway, tool, **arguments):
    reply = await gateway.call(f"semantic_{tool}", **arguments)
    result = json.loads(reply.text)
    assert reply.is_error == (list(result) == ["error"])
    return result


async def until(condition, seconds=60):
    """The first true value of an async function."""
    with anyio.fail_after(seconds):
        while not (value := await condition()):
            await anyio.sleep(0.05)
    return value
