"""A stand-in for OpenGrok: a real HTTP server on loopback, as an anonymous remote caller sees one.

    with OpenGrokDouble({"shop": {"src/a.py": "def f(): ..."}}, profile="old") as server:
        backends = {"opengrok": {"url": server.url}}

The `old` profile is held to answers recorded from release 1.11.4 (`test_double.py`). The `new` one follows the source
and pull requests of 2026 and has met no real server. Attributes may be changed while it runs.
"""

import base64
import html
import json
from contextlib import suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import regex

from tests.plugins.opengrok import history_api, lucene, search_api
from tests.support.loopback import LoopbackDouble

LOGIN_PAGE = '<!DOCTYPE html><html><title>Sign in</title><form><input type="password" name="password"></form></html>'
_MAX_REQUEST = 8192
_PROJECTLESS_CAP = 125


class OpenGrokDouble(LoopbackDouble):
    """`projects` maps a name to `{path: text or bytes}`. The one name `""` makes a server without projects.

    `commits` maps a project to `(ISO date, message, {path: text})`, oldest first. `token` opens the REST routes that
    anonymous callers are refused, `basic` is a `(user, password)` that every route demands, and `tls` is an SSLContext.
    """

    def __init__(self, projects, *, profile="old", commits=None, token=None, basic=None, context="/source", tls=None):
        self.old, self.token, self.basic, self.context = profile == "old", token, basic, context
        self.projects = list(projects)
        self.disk = {_key(name, path): _bytes(data) for name in projects for path, data in projects[name].items()}
        """What `/raw` serves. Change it to make the index stale."""
        self.commits = [
            history_api.Commit(datetime.fromisoformat(date), message, {_key(name, p): _bytes(files[p]) for p in files})
            for name, log in (commits or {}).items()
            for date, message, files in reversed(log)
        ]
        self._documents = [
            search_api.Document(key, data, [commit.line for commit in self._log(key)])
            for key, data in self.disk.items()
        ]
        self.leading_wildcards = True
        self.hang = False
        """Accept requests and never answer."""
        self.login = None
        """`"page"` answers everything with a login form, `"redirect"` with a redirect to one."""
        self.answers = {}
        """Canned `(status, headers, body)` by the start of a route, such as `/raw/`."""
        self.requests = []
        """Each `(route, parameters as pairs, headers)` received."""
        super().__init__(_Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{self._address}{context}"

    def searches(self):
        """The parameters of each search received."""
        return [dict(pairs) for route, pairs, _ in self.requests if route == "/api/v1/search"]

    def answer(self, target, headers):
        """The status, headers and body for a request, or None to drop the connection."""
        parts = urlsplit(target)
        route, pairs = parts.path.removeprefix(self.context), parse_qsl(parts.query, keep_blank_values=True)
        self.requests.append((route, pairs, dict(headers)))
        if self.hang:
            self._stopping.wait()
        if self._stopping.is_set():
            return None
        if self.login == "redirect" and parts.path != "/login":
            return 302, {"Location": "/login"}, b""
        if self.login:
            return _page(200, LOGIN_PAGE)
        sent = headers.get("Authorization")
        if self.basic and sent != "Basic " + base64.b64encode(":".join(self.basic).encode()).decode():
            return 401, {"WWW-Authenticate": 'Basic realm="code"'}, b""
        if canned := [answer for start, answer in self.answers.items() if route.startswith(start)]:
            return canned[0]
        if len(target) > _MAX_REQUEST or "%5C" in parts.path:
            return _page(400)
        if not parts.path.startswith(self.context + "/"):
            return _page(404)
        if route.startswith("/api/v1/"):
            return self._rest(route.removeprefix("/api/v1/"), pairs, self.token and sent == f"Bearer {self.token}")
        return self._web(unquote(route), dict(pairs))

    def _rest(self, route, pairs, trusted):
        params = dict(pairs)
        if route == "search":
            return self._search(params, [value for name, value in pairs if name == "projects"])
        if not trusted and (self.old or route not in ("system/ping", "system/indextime", "history", "annotation")):
            return _page(401)
        if route in ("projects", "projects/indexed"):
            return _json([name for name in self.projects if name])
        if route.startswith("system/"):
            return _json("2026-01-02T03:04:05.000+00:00") if route == "system/indextime" else (200, {}, b"")
        key = params.get("path", "")
        if route not in ("history", "annotation", "file/content") or not (key in self.disk or self._children(key)):
            return _page(404)
        if route == "file/content":
            return (200, {"Content-Type": "text/plain"}, self.disk[key]) if key in self.disk else _page(404)
        log = self._log(key, params.get("revision"))
        if route == "history":
            return _json(history_api.history(log, params)) if log else (204, {}, b"")
        return _json(history_api.annotation(log, key)) if log else _json({"message": "annotation is null"}, 500)

    def _search(self, params, wanted):
        projectless = self.projects == [""]
        documents = [d for d in self._documents if projectless or not wanted or d.key.split("/")[1] in wanted]
        most = _PROJECTLESS_CAP if projectless and self.old else None
        try:
            return _json(
                search_api.search(documents, params, old=self.old, leading_wildcards=self.leading_wildcards, most=most)
            )
        except lucene.ParseError:
            return _page(400)
        except regex.error:
            return _json({"message": "unexpected end-of-string"}, 500)

    def _web(self, route, params):
        if route == "/":
            types = ["", "file", "plain", *search_api.TYPES.values()]
            projects = _select("project", self.projects) if self.projects != [""] else ""
            return _opengrok_page(f'<form id="sbox">{projects}{_select("type", types)}</form>', self.old)
        prefix, _, key = route[1:].partition("/")
        key = "/" + key
        if prefix == "raw" and key in self.disk:
            if "r" not in params:
                return 200, {"Content-Type": "text/plain"}, self.disk[key]
            log = self._log(key, params["r"])
            return (200, {"Content-Type": "text/plain"}, log[0].files[key]) if log else _page(404)
        if prefix == "history" and (log := self._log(key)):
            return _opengrok_page(history_api.page(log[: int(params.get("n", 25))]), self.old)
        if prefix == "xref" and (names := self._children(key)):
            rows = "".join(f'<tr><td><p class="p"/></td><td><a href="{quote(name)}">x</a></td></tr>' for name in names)
            up = '<tr><td></td><td><b><a href="..">..</a></b></td></tr>'
            return _opengrok_page(f'<table id="dirlist"><tbody>{up}{rows}</tbody></table>', self.old)
        return _page(404)

    def _children(self, folder):
        prefix = folder.rstrip("/") + "/"
        return sorted({"".join(key[len(prefix) :].partition("/")[:2]) for key in self.disk if key.startswith(prefix)})

    def _log(self, key, revision=None):
        """The commits that touched a file or folder, newest first, from `revision` back."""
        newest = (at for at, commit in enumerate(self.commits) if commit.revision.startswith(revision or ""))
        return [commit for commit in self.commits[next(newest, len(self.commits)) :] if commit.touches(key)]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        answer = self.server.double.answer(self.path, self.headers)
        if answer is None:
            self.close_connection = True
            return
        status, headers, body = answer
        with suppress(OSError):
            self.send_response(status)
            for name, value in {**headers, "Content-Length": str(len(body))}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *args):
        """Keep test output clean."""


def _key(project, path):
    return f"/{project}/{path}" if project else f"/{path}"


def _bytes(data):
    return data if isinstance(data, bytes) else data.encode()


def _json(value, status=200):
    return status, {"Content-Type": "application/json"}, json.dumps(value).encode()


def _page(status, text="<!doctype html><html><h1>HTTP Status</h1></html>"):
    return status, {"Content-Type": "text/html;charset=utf-8"}, text.encode()


def _opengrok_page(body, old):
    generator = f'<meta name="generator" content="{{OpenGrok {"1.11.4" if old else "1.14.11"} (unknown)" />'
    return _page(200, f"<!DOCTYPE html><html><head>{generator}</head><body>{body}</body></html>")


def _select(name, values):
    options = "".join(f'<option value="{html.escape(value)}">x</option>' for value in values)
    return f'<select class="q" id="{name}"\n name="{name}"><optgroup label="Other">{options}</optgroup></select>'
