"""What the doubles of the three code hosts share: projects, a log of requests, and canned answers."""

import hashlib
import json
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.loopback import LoopbackDouble

TOKEN = "right-token-0123456789"


@dataclass
class Hosted:
    """A project. `files` and each of `branches` map a path to text or bytes."""

    files: dict
    branches: dict = field(default_factory=dict)
    fork: bool = False
    archived: bool = False
    member: bool = True
    """Whether it is among the token's own."""
    readable: bool = True

    def tree(self, ref=None):
        """Bytes by path; None for an unknown ref."""
        trees = {"main": self.files, **self.branches}
        trees |= {commit_of(name): files for name, files in trees.items()} | {"HEAD": self.files}
        files = trees.get(ref or "main")
        return None if files is None else {p: d if isinstance(d, bytes) else d.encode() for p, d in files.items()}


class HostDouble(LoopbackDouble):
    """`projects` maps a name to a `Hosted` or to its files. Attributes may be changed while it runs."""

    def __init__(self, projects):
        self.projects = {name: p if isinstance(p, Hosted) else Hosted(p) for name, p in projects.items()}
        self.requests = []
        """Each `(route, parameters, headers)` received."""
        self.answers = {}
        """Canned `(status, headers, body)` by a part of the route."""
        super().__init__(_Handler)
        self.url = f"http://{self._address}"

    def settings(self, **more):
        return {"url": self.url, "token": TOKEN, **more}

    def asked(self, part):
        """The parameters of each request whose route holds `part`."""
        return [params for route, params, _ in self.requests if part in route]

    def named(self, name):
        return next((own for own in self.projects if own.lower() == name.lower()), None)

    def answer(self, target, headers):
        parts = urlsplit(target)
        params = dict(parse_qsl(parts.query, keep_blank_values=True))
        self.requests.append((parts.path, params, headers))
        if len(target) > 8192:
            return 414, {}, b""
        canned = [answer for part, answer in self.answers.items() if part in parts.path]
        return canned[0] if canned else self.serve(parts.path, params, headers)

    def paged(self, route, params, rows, *, last=True):
        page, size = int(params.get("page", 1)), min(100, int(params.get("per_page", 20)))
        links = (
            {"next": page + 1, **({"last": -(-len(rows) // size)} if last else {})} if page * size < len(rows) else {}
        )
        link = ", ".join(f'<{self.url}{route}?{urlencode(params | {"page": n})}>; rel="{r}"' for r, n in links.items())
        return as_json(
            rows[(page - 1) * size : page * size], headers={"Link": link, "X-Next-Page": links.get("next", "")}
        )


def commit_of(branch):
    return hashlib.sha1(branch.encode()).hexdigest()


def as_json(value, status=200, headers=None):
    return status, {"Content-Type": "application/json; charset=utf-8", **(headers or {})}, json.dumps(value).encode()


def children(tree, folder):
    """The paths directly in a folder; that of a folder ends in `/`."""
    prefix = f"{folder}/" if folder else ""
    return sorted({prefix + "".join(p[len(prefix) :].partition("/")[:2]) for p in tree if p.startswith(prefix)})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        status, headers, body = self.server.double.answer(self.path, self.headers)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        """Keep test output clean."""
