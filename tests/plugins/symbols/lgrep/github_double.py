"""GitHub's tree and raw-file endpoints on loopback, after its REST documentation."""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

from tests.support.loopback import LoopbackDouble

RESET = 1_800_000_000
"""08:00 UTC."""


class GitHubDouble(LoopbackDouble):
    """Serves `{"owner/name": {ref: {path: text}}}`."""

    def __init__(self, repos, token=None):
        self.repos, self.token = repos, token
        self.requests = []
        self.authorizations = set()
        self.moved_to = None
        """Where requests for files are redirected."""
        self.truncated = False
        self.extra_entries = []
        self.allowance = None
        """How many requests are left before the rate limit."""
        self._lock = threading.Lock()
        double = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with double._lock:
                    status, headers, body = double._answer(
                        self.path, self.headers.get("Authorization"), self.headers["Accept"]
                    )
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *arguments):
                pass

        super().__init__(Handler)
        url = f"http://{self._address}"
        self.settings = {"github_api_url": f"{url}/api", "github_raw_url": f"{url}/raw"}

    def _answer(self, target, authorization, accept):
        self.authorizations.add(authorization)
        self.requests.append(unquote(target))
        path, _, query = target.partition("?")
        if self.moved_to and "/git/trees/" not in path:
            return 302, {"Location": self.moved_to + target}, b""
        if self.allowance is not None:
            self.allowance -= 1
            if self.allowance < 0 and path.startswith("/api"):
                return _error(403, "API rate limit exceeded", {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": RESET})
            if self.allowance < 0:
                return 429, {"Retry-After": 60}, b"429: Too Many Requests"
        if authorization and authorization != f"token {self.token}":
            return _error(401, "Bad credentials")
        # A private repository looks like none at all.
        for repo, refs in self.repos.items() if authorization or not self.token else ():
            for ref, files in refs.items():
                if (unquote(path), query) == (f"/api/repos/{repo}/git/trees/{ref}", "recursive=1"):
                    return 200, {"Content-Type": "application/json"}, json.dumps(self._tree(files)).encode()
                if (name := unquote(path).removeprefix(f"/raw/{repo}/{ref}/")) in files:
                    return 200, {"Content-Type": "text/plain"}, files[name].encode()
                name = unquote(path).removeprefix(f"/api/repos/{repo}/contents/")
                if name in files and unquote(query) == f"ref={ref}":
                    encoded = {"encoding": "base64", "content": base64.b64encode(files[name].encode()).decode()}
                    return 200, {}, (files[name] if ".raw" in accept else json.dumps(encoded)).encode()
        return _error(404, "Not Found")

    def _tree(self, files):
        folders = sorted({path.rpartition("/")[0] for path in files} - {""})
        entries = [{"path": folder, "mode": "040000", "type": "tree", "sha": "0" * 40} for folder in folders]
        for path, text in files.items():
            data = text.encode()
            sha = hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()
            entries.append({"path": path, "mode": "100644", "type": "blob", "sha": sha, "size": len(data)})
        return {"sha": "1" * 40, "tree": entries + self.extra_entries, "truncated": self.truncated}


def _error(status, message, headers=None):
    return status, {"Content-Type": "application/json", **(headers or {})}, json.dumps({"message": message}).encode()
