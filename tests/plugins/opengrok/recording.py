"""Records what a real OpenGrok answers about the sample projects, for `test_double.py` to hold the double to.

Run as `python -m tests.plugins.opengrok.recording URL`, against a server on this machine that has indexed `sample.py`.
"""

import json
import re
import sys
from pathlib import Path

import httpx

RECORDED = Path(__file__).with_name("answers-1.11.4.json")

_FULL = [
    *("parseConfig", "Config", "*config*", "parse*", "/.*config/", "/^parse.*$/", "def retries", "-parseConfig"),
    *(
        '"parseConfig(path)"',
        '"( path , retries ="',
        '"()"',
        '"\'"',
        'parseconfig "\'"',
        "std::vector",
        '"std::vector"',
    ),
    *("(parseconfig)^2", "(load_config OR (a b))", "retries:3", "0xFF", '"1.5"', '"1.2.3"', "*οδο*", "größe"),
    *("after_feed", "last_line", "latin_fn", "wide_word", "odd_name", "parseConfig(", "a OR", "src/net", "/[/"),
    *("lift_off", '"open_shop(now)"'),
]
_PATHS = ['"src/net"', "src/net", "src/*", "*.py", '". py"', '".py"', "test_*", ".gitignore", "/shop/src/", "*lien*"]
_SEARCHES = [
    *({"full": text} for text in _FULL),
    *({"path": text} for text in _PATHS),
    *({"def": text} for text in ('"parseConfig"', "parseconfig", "/[pP]arseConfig/", "request")),
    {"symbol": "parseConfig", "type": "python"},
    {"full": "parseConfig", "def": "", "type": "python"},
    {"full": "parseConfig", "type": "cpp"},
    {"full": "open_shop now", "type": "troff OR mandoc"},
    {"full": "parseConfig", "projects": "nope"},
    {"full": "parseConfig", "start": 50},
    {"hist": "*etry*"},
    {"hist": "the"},
    {"full": "common", "path": "f007", "projects": "bulk"},
    {"full": "common", "projects": "bulk", "maxresults": 1},
    {},
]
_CLIENT = "/shop/src/net/client.py"
_GUARDED = [
    *(("/api/v1/history", {"path": path}) for path in (_CLIENT, "/tools", "/shop/nope")),
    ("/api/v1/history", {"path": "/shop", "withFiles": "true", "max": 1}),
    *(("/api/v1/annotation", {"path": path}) for path in (_CLIENT, "/tools/test_client.py")),
    ("/api/v1/file/content", {"path": _CLIENT}),
]
_RAW = [_CLIENT, "/shop/odd/a%20b%23c%2520%3Bd%3F.txt", "/shop/odd/logo.png", "/shop/src", "/shop/nope", "/shop/a%5Cb"]

REQUESTS = [
    *(("/api/v1/search", {"projects": ["shop", "tools"], **params}, False) for params in _SEARCHES),
    *((route, params, trusted) for route, params in _GUARDED for trusted in (False, True)),
    *((route, {}, False) for route in ("/api/v1/projects", "/api/v1/system/ping", "/api/v1/system/indextime")),
    *(("/raw" + path, {}, False) for path in _RAW),
]
"""Each a route, its parameters, and whether the caller is trusted."""


def essence(response):
    """What a client may rely on: no timings, error texts, commit hashes or order of files."""
    answer = {"status": response.status_code, "type": response.headers.get("content-type", "").partition(";")[0]}
    if response.status_code == 200 and answer["type"] == "application/json":
        text = re.sub(r"/bulk/f\d+", "/bulk/ANY", re.sub("[0-9a-f]{40}", "REVISION", response.text))
        answer["json"] = json.loads(re.sub(r'"time": ?\d+,', "", text))
    elif response.status_code == 200:
        answer["latin-1"] = response.content.decode("latin-1")
    return answer


def record(url):
    # This release trusts local callers unless a request looks forwarded.
    forwarded = {"X-Forwarded-For": "127.0.0.1"}
    rows = [
        {"route": route, "params": params, "trusted": trusted}
        | {"answer": essence(httpx.get(url + route, params=params, headers={} if trusted else forwarded))}
        for route, params, trusted in REQUESTS
    ]
    RECORDED.write_text("[\n" + ",\n".join(json.dumps(row, sort_keys=True) for row in rows) + "\n]\n")


if __name__ == "__main__":
    record(sys.argv[1])
