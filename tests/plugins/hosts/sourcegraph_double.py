"""Sourcegraph's stream and raw routes as its documentation and source describe them. It has met no real server."""

import html
import json
import re
from urllib.parse import unquote

import re2

from tests.plugins.hosts.double import TOKEN, HostDouble, children, commit_of

LARGEST_INDEXED = 1 << 20
_FIELDS = ("repo", "file", "content", "case", "type", "select", "count", "timeout", "fork", "archived")
_TEXT = {"Content-Type": "text/plain; charset=utf-8"}


class _Alert(Exception):
    pass


class SourcegraphDouble(HostDouble):
    def __init__(self, projects):
        super().__init__(projects)
        self.skipped = []
        """Added to the last `progress` of each search of text."""
        self.ends = True

    def searches(self):
        return [params["q"] for params in self.asked("/.api/search/stream")]

    def serve(self, route, params, headers):
        if headers.get("Authorization") != f"token {TOKEN}":
            return 401, _TEXT, b"Invalid access token.\n"
        if route == "/.api/search/stream" and headers["Accept"] == "text/event-stream":
            return 200, {"Content-Type": "text/event-stream"}, self._stream(params).encode()
        place, _, path = unquote(route)[1:].partition("/-/raw/")
        name, _, ref = place.partition("@")
        tree = self.projects[name].tree(ref) or {} if name in self.projects else {}
        if path in tree:
            return 200, _TEXT, tree[path]
        names = [entry.removeprefix(f"{path}/") for entry in children(tree, path)]
        return (200, _TEXT, html.escape("\n".join(names)).encode()) if names else (404, _TEXT, b"not found\n")

    def _stream(self, params):
        try:
            matches, skipped, of_text = self._search(params)
            events = [
                ("filters", []),
                ("matches", matches[:3]),
                ("progress", {"skipped": []}),
                ("matches", matches[3:]),
            ]
            events.append(("progress", {"done": True, "skipped": skipped + (self.skipped if of_text else [])}))
        except _Alert as alert:
            events, of_text = [("alert", {"title": alert.args[0], "description": alert.args[1]})], False
        text = "".join(f"event: {name}\ndata: {json.dumps(data)}\n\n" for name, data in events)
        return text + ("event: done\ndata: {}\n\n" if self.ends or not of_text else 'event: matches\ndata: [{"ty')

    def _search(self, params):
        given = _parsed(params["q"], params["t"])
        flags = "" if given["case"] == ["yes"] else "(?i)"
        patterns = [_compiled(f"(?m){flags}{pattern}") for pattern in given["content"]]
        ref = next((value.partition("@")[2] for value in given["repo"] if "@" in value), "")
        names = [
            n for n in self.projects if all(_compiled("(?i)" + r.partition("@")[0]).search(n) for r in given["repo"])
        ]
        names = [n for n in names if not self.projects[n].fork or given["fork"] == ["yes"]]
        names = [n for n in names if not self.projects[n].archived or given["archived"] == ["yes"]]
        if not names:
            raise _Alert("No repositories found", "Try using a different `repo:<regexp>` filter to see results")
        if any(self.projects[name].tree(ref) is None for name in names):
            raise _Alert("Some repositories could not be searched", f"The revision {ref} does not exist")
        matches = [{"type": "repo", "repository": name} for name in names if given["select"] == ["repo"]]
        paths = [_compiled(flags + pattern) for pattern in given["file"]]
        for name in () if matches else names:
            commit = commit_of(ref) if ref in self.projects[name].branches else ref or commit_of("main")
            for path, data in reversed(self.projects[name].tree(ref).items()):
                text = _indexed_text(data)
                if all(pattern.search(path) for pattern in paths) and all(pattern.search(text) for pattern in patterns):
                    lines = (
                        {"type": "content", "chunkMatches": _chunks(patterns[0], text)}
                        if patterns and not given["select"]
                        else {}
                    )
                    matches.append({"type": "path", "repository": name, "path": path, "commit": commit, **lines})
        count = given["count"][0] if given["count"] else "500"
        limits = {
            "shard-match-limit": len(matches) if count == "all" else int(count),
            "display": int(params["display"]),
        }
        skipped = [
            {"reason": why, "title": "result limit hit", "severity": "info"}
            for why, most in limits.items()
            if most < len(matches)
        ]
        return matches[: min(limits.values())], skipped, bool(patterns)


def _parsed(query, pattern_type):
    """A value in quotes is plain text, and a bare one ends at a space or at a bracket that it did not open."""
    given = {name: [] for name in _FIELDS}
    for term in re.findall(r'(?:\w+:)?"(?:\\.|[^"\\])*"|\S+', query):
        name, _, value = term.partition(":") if term.partition(":")[0] in _FIELDS else ("content", "", term)
        if value.startswith('"') or (name == "content" and pattern_type != "regexp"):
            value = re2.escape(value.strip('"'))
        elif value.count("(") != value.count(")") or value.startswith("'"):
            raise _Alert("Unable To Process Query", "unbalanced expression")
        if term != "AND":
            given[name].append(value)
    if repeated := [name for name in _FIELDS[3:] if len(given[name]) > 1]:
        raise _Alert("Unable To Process Query", f"field {repeated[0]} may not be used more than once")
    return given


def _compiled(pattern):
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise _Alert("Unable To Process Query", f"error parsing regexp: {error}") from None


def _indexed_text(data):
    if len(data) > LARGEST_INDEXED:
        return "NOT-INDEXED: exceeds the maximum size limit"
    return "NOT-INDEXED: contains binary content" if b"\0" in data else data.decode(errors="replace")


def _chunks(pattern, text):
    lines = enumerate(text.split("\n"))
    return [{"content": line, "contentStart": {"line": number}} for number, line in lines if pattern.search(line)]
