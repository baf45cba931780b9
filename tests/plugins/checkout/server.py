"""The real `git http-backend` behind a password on loopback, with a double of GitHub's or GitLab's listing API."""

import base64
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.support.loopback import LoopbackDouble

PASSWORD = "right-secret"


class GitServer(LoopbackDouble):
    """Serves the repositories below `folder`. `api` is `v3` for GitHub Enterprise and `v4` for GitLab."""

    def __init__(self, folder, api="v3", page_size=100):
        super().__init__(_Handler)
        self.folder, self.api, self.page_size = folder, api, page_size
        self.url = f"http://{self._address}"
        self.requests = []
        """The path and the headers of each."""
        self.moved = {}
        """Where requests for a repository are redirected to."""
        self.api_status = 200
        self.holding, self.held = False, threading.Event()
        """While `holding`, a pack stops half way, and `held` is set."""

    def template(self, login=f"me:{PASSWORD}@"):
        return f"http://{login}{self._address}/{{repo}}"

    def names(self, group):
        found = (*(self.folder / group).glob("**/.git"), *(self.folder / group).glob("*/HEAD"))
        return sorted({path.parent.relative_to(self.folder).as_posix().removesuffix("/.git") for path in found})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server.double, urlsplit(self.path)
        server.requests.append((url.path, dict(self.headers)))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        scheme, _, proof = self.headers.get("Authorization", "").partition(" ")
        if url.path.startswith("/api/"):
            return self._list(server, url, (scheme, proof) == ("Bearer", PASSWORD))
        if scheme != "Basic" or base64.b64decode(proof).decode().partition(":")[2] != PASSWORD:
            return self._send(401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        for name, target in server.moved.items():
            if url.path.startswith(f"/{name}/"):
                return self._send(301, headers={"Location": self.path.replace(f"/{name}", target, 1)})
        return self._run_git(server, url, body)

    do_POST = do_GET

    def _run_git(self, server, url, body):
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "HTTP_GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True, check=False).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        status = int(headers.pop("Status", "200").split()[0])
        if server.holding and b"PACK" in content:
            self._send(status, content[: content.index(b"PACK") + 40], headers | {"Content-Length": len(content)})
            server.held.set()
            server._stopping.wait(60)
        else:
            self._send(status, content, headers)

    def _list(self, server, url, signed_in):
        version, kind, group, what = [*url.path.split("/")[2:], "", "", ""][:4]
        query, github = dict(parse_qsl(url.query)), server.api == "v3"
        if version != server.api:
            return self._send(404, b'{"message": "Not Found"}')
        if not signed_in or server.api_status != 200:
            return self._send(server.api_status if signed_in else 401, b'{"message": "Not now"}')
        names = server.names(unquote(group))
        if (kind, what) != (("orgs", "repos") if github else ("groups", "projects")) or not names:
            return self._send(404, b'{"message": "Not Found"}')
        if query.get("include_subgroups") != "true":
            names = [name for name in names if name.rpartition("/")[0] == unquote(group)]
        page, size = int(query.get("page", 1)), min(int(query.get("per_page", 20)), server.page_size)
        items = [{"full_name" if github else "path_with_namespace": name} for name in names]
        more = (
            {"Link": f'<{server.url}{url.path}?page={page + 1}>; rel="next"'} if github else {"X-Next-Page": page + 1}
        )
        headers = {"Content-Type": "application/json", **(more if page * size < len(names) else {})}
        return self._send(200, json.dumps(items[(page - 1) * size : page * size]).encode(), headers)

    def _send(self, status, content=b"", headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
