"""GitHub's REST API as its documentation describes it. It has met no real server."""

import hashlib
import re
import time
from urllib.parse import unquote

from tests.plugins.hosts.double import TOKEN, HostDouble, as_json, children

LARGEST_INDEXED = 384 * 1024
_NOT_FOUND = as_json({"message": "Not Found"}, 404)
_QUALIFIERS = ("repo", "org", "user", "path", "filename", "extension", "fork")


class GitHubDouble(HostDouble):
    def __init__(self, projects, *, people=()):
        super().__init__(projects)
        self.people = people
        self.renamed = {}
        self.searches_left, self.reset_in = 10**6, 60
        self.times_out = False
        self.tree_limit = 100_000

    def searches(self):
        return [params["q"] for params in self.asked("/search/code")]

    def serve(self, route, params, headers):
        if headers.get("Authorization", f"Bearer {TOKEN}") != f"Bearer {TOKEN}":
            return as_json({"message": "Bad credentials"}, 401)
        if "Authorization" not in headers and route in ("/search/code", "/user/repos"):
            return as_json({"message": "Requires authentication"}, 401)
        match unquote(route).split("/", 5)[1:]:
            case ["rate_limit"]:
                return as_json({"resources": {}})
            case ["search", "code"]:
                return self._limited(params, "text-match" in headers["Accept"])
            case ["user", "repos"]:
                return self.paged(route, params, [self._about(n) for n, p in self.projects.items() if p.member])
            case ["orgs" | "users" as kind, owner, "repos"] if (kind == "users") == (owner in self.people):
                rows = [self._about(name) for name in self.projects if name.lower().startswith(f"{owner.lower()}/")]
                return self.paged(route, params, rows) if rows else _NOT_FOUND
            case ["repos", owner, name] if f"{owner}/{name}" in self.renamed:
                return 301, {"Location": f"{self.url}/repos/{self.renamed[f'{owner}/{name}']}"}, b""
            case ["repos", owner, name, *rest] if name := self.named(f"{owner}/{name}"):
                return self._repository(name, "/".join(rest), params, "raw" in headers["Accept"])
        return _NOT_FOUND

    def _about(self, name):
        owner = {"type": "User" if name.partition("/")[0] in self.people else "Organization"}
        return {"full_name": name, "default_branch": "main", "owner": owner, "clone_url": f"{self.url}/{name}.git"}

    def _repository(self, name, rest, params, raw):
        project, plain = self.projects[name], {"Content-Type": "application/vnd.github.raw+json"}
        if not rest:
            return as_json(self._about(name))
        if rest.startswith("git/blobs/"):
            blobs = (data for ref in (None, *project.branches) for data in project.tree(ref).values())
            data = next((data for data in blobs if _sha(data) == rest.rpartition("/")[2]), None)
            return _NOT_FOUND if data is None or not raw else (200, plain, data)
        if rest.startswith("git/trees/") and (tree := project.tree(rest.removeprefix("git/trees/"))) is not None:
            rows = [
                {"path": p, "type": "blob", "mode": "100644", "sha": _sha(d), "size": len(d)} for p, d in tree.items()
            ]
            whole = as_json({"tree": rows[: self.tree_limit], "truncated": len(rows) > self.tree_limit})
            return whole if tree else as_json({"message": "Git Repository is empty."}, 409)
        if rest.startswith("contents") and (tree := project.tree(params.get("ref"))):
            path = rest.removeprefix("contents").strip("/")
            if path in tree:
                return (200, plain, tree[path]) if raw else as_json({"type": "file", "path": path, "sha": "0"})
            rows = [
                {"path": p.rstrip("/"), "type": "dir" if p[-1] == "/" else "file", "sha": "0"}
                for p in children(tree, path)
            ]
            return as_json(rows[:1000]) if rows else _NOT_FOUND
        return _NOT_FOUND

    def _limited(self, params, fragments):
        self.searches_left -= 1
        limits = {
            "x-ratelimit-remaining": max(0, self.searches_left),
            "x-ratelimit-reset": int(time.time()) + self.reset_in,
        }
        if self.searches_left < 0:
            return as_json({"message": "API rate limit exceeded for user ID 1."}, 403, limits)
        status, headers, body = self._search(params, fragments)
        return status, headers | limits, body

    def _search(self, params, fragments):
        terms, given = [], {name: [] for name in _QUALIFIERS}
        for qualifier, value, term in re.findall(r'(\w+):(\S+)|("[^"]*"|\S+)', params["q"]):
            given[qualifier].append(value) if qualifier in given else terms.append(term or f"{qualifier} {value}")
        phrases = [words for term in terms if (words := _words(term))]
        page, size = int(params["page"]), min(100, int(params["per_page"]))
        if not phrases or len(" ".join(terms)) > 256 or {"AND", "OR", "NOT"} & set(terms) or (page - 1) * size >= 1000:
            return as_json({"message": "Validation Failed", "errors": [{"message": "The query is invalid"}]}, 422)
        owners = [
            owner for kind in ("org", "user") for owner in given[kind] if (kind == "user") == (owner in self.people)
        ]
        scoped = given["repo"] or given["org"] or given["user"]
        names = [name for name in self.projects if not scoped or name in given["repo"] or name.split("/")[0] in owners]
        if not names:
            return as_json({"message": "Validation Failed", "errors": [{"message": "cannot be searched"}]}, 422)
        found = [
            (name, path, data)
            for name in names
            if not self.projects[name].archived and (given["fork"] == ["true"] or not self.projects[name].fork)
            for path, data in self.projects[name].tree().items()
            if len(data) < LARGEST_INDEXED and b"\0" not in data and _passes(path, given)
            if all(phrase in _words(data.decode(errors="replace")) for phrase in phrases)
        ]
        found.sort(key=lambda file: _sha(file[1].encode()))
        items = [_item(*file, phrases[0], fragments) for file in found[:1000][(page - 1) * size : page * size]]
        return as_json({"total_count": len(found), "incomplete_results": self.times_out, "items": items})


def _words(text):
    return "".join(f" {word} " for word in re.findall(r"\w+", text.lower()))


def _passes(path, given):
    return (
        all(path.startswith(folder.strip("/") + "/") for folder in given["path"])
        and all(name in path.rpartition("/")[2] for name in given["filename"])
        and all(path.endswith(f".{ending}") for ending in given["extension"])
    )


def _item(name, path, data, phrase, fragments):
    lines = [line for line in data.decode(errors="replace").split("\n") if phrase in _words(line)]
    shown = {"text_matches": [{"fragment": line} for line in lines[:2]]} if fragments else {}
    return {"path": path, "sha": _sha(data), "repository": {"full_name": name}, **shown}


def _sha(data):
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()
