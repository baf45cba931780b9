"""GitLab's REST API as its documentation and source describe it. It has met no real server."""

import re
from urllib.parse import unquote

from tests.plugins.hosts.double import TOKEN, HostDouble, as_json, children

_NOT_FOUND = as_json({"message": "404 Not Found"}, 404)
_SOME_STOP_WORDS = ("a", "an", "and", "as", "at", "for", "if", "in", "is", "it", "no", "not", "of", "on", "or", "this")


class GitLabDouble(HostDouble):
    """`engine` is the index that the server has besides basic search: `zoekt`, `advanced` or None."""

    def __init__(self, projects, *, engine=None):
        super().__init__(projects)
        self.engine = engine
        self.searches_left = 10**6
        self.undoes_escapes = False
        """Like a proxy that turns `%2F` into `/`."""

    def searches(self):
        return self.asked("/search")

    def serve(self, route, params, headers):
        if headers.get("PRIVATE-TOKEN") != TOKEN:
            return as_json({"message": "401 Unauthorized"}, 401)
        names = list(self.projects)
        match [unquote(part) for part in (unquote(route) if self.undoes_escapes else route).split("/")[1:]]:
            case ["api", "v4", "user"]:
                return as_json({"id": 1})
            case ["api", "v4", "projects"] if params.get("membership") == "true":
                return self.paged(route, params, [self._about(name) for name in names if self.projects[name].member])
            case ["api", "v4", "search"]:
                return self._search(route, params, names, whole_group=True)
            case ["api", "v4", "groups", group, what] if inside := [n for n in names if n.startswith(f"{group}/")]:
                if what == "search":
                    return self._search(route, params, inside, whole_group=True)
                deep = params.get("include_subgroups") == "true"
                return self.paged(
                    route, params, [self._about(n) for n in inside if deep or "/" not in n[len(group) + 1 :]]
                )
            case ["api", "v4", "projects", key, *rest] if (
                name := names[int(key) - 1] if key.isdigit() else self.named(key)
            ):
                return self._project(route, params, name, rest)
        return _NOT_FOUND

    def _about(self, name):
        return {"id": list(self.projects).index(name) + 1, "path_with_namespace": name, "default_branch": "main"}

    def _project(self, route, params, name, rest):
        tree = self.projects[name].tree(params.get("ref"))
        match rest:
            case []:
                return as_json(self._about(name))
            case ["search"]:
                return self._search(route, params, [name], whole_group=False)
            case ["repository", *_] if not self.projects[name].readable:
                return as_json({"message": "403 Forbidden"}, 403)
            case ["repository", "files", path, "raw"] if path in (tree or ()):
                return 200, {"Content-Type": "text/plain"}, tree[path]
            case ["repository", "tree"] if paths := children(tree or (), params.get("path", "")):
                while params.get("recursive") == "true" and (deeper := _deeper(tree, paths)):
                    paths += deeper
                rows = [
                    {"path": p.rstrip("/"), "type": "tree" if p[-1] == "/" else "blob", "mode": "100644"} for p in paths
                ]
                return self.paged(route, params, rows, last=False)
        return _NOT_FOUND

    def _search(self, route, params, names, *, whole_group):
        self.searches_left -= 1
        if self.searches_left < 0:
            return as_json({"message": {"error": "This endpoint has been requested too many times."}}, 429)
        engine, query = params.get("search_type") or self.engine or "basic", params["search"].strip()
        if engine not in ("basic", self.engine) or (engine == "basic" and whole_group):
            return as_json({"message": "Scope supported only with advanced search or exact code search"}, 400)
        if engine != "zoekt" and {"regex", "exclude_forks"} & set(params):
            return as_json({"error": "regex supported only with exact code search"}, 400)
        rows = []
        for name in () if _is_abusive(query, params.get("ref", "x")) else names:
            project = self.projects[name]
            hidden = (project.archived and params.get("include_archived") != "true") or (
                project.fork and engine == "zoekt" and params.get("exclude_forks") != "false"
            )
            if project.readable and not (whole_group and hidden):
                tree = project.tree(params.get("ref") if engine == "basic" else None) or {}
                texts = {path: data.decode(errors="replace") for path, data in tree.items() if b"\0" not in data}
                found = _basic(query, texts, params) if engine == "basic" else _indexed(query, texts, engine)
                rows += [_row(self._about(name)["id"], path, texts[path], line) for path, line in found]
        status, headers, body = self.paged(route, params, rows)
        return status, headers | {"X-Search-Type": engine}, body


def _deeper(tree, paths):
    return [below for path in paths if path[-1] == "/" for below in children(tree, path[:-1]) if below not in paths]


def _is_abusive(query, ref):
    parts, terms = query.split("|"), query.split()
    tiny = any(len(part.strip()) < 2 or part.strip() in _SOME_STOP_WORDS for part in parts)
    return tiny or len(parts) > 5 or len(terms) > 64 or max(map(len, terms)) > 100 or re.search(r"[^\w+/.!-]", ref)


def _basic(query, texts, params):
    """git grep ignores the case of ASCII letters only. It stops 100 matches past the page's start."""
    filters = [term for term in query.split() if re.match("-?(filename|path|extension):.", term)]
    text = " ".join(term for term in query.split() if term not in filters).encode().lower()
    texts = {path: texts[path] for path in texts if all(term.partition(":")[2] in path for term in filters)}
    lines = [
        (p, n) for p in sorted(texts) for n, line in enumerate(texts[p].split("\n"), 1) if text in line.encode().lower()
    ]
    cutoff = 100 + int(params["per_page"]) * (int(params["page"]) - 1)
    return [(path, 1) for path in texts if text in path.encode().lower()] + lines[:cutoff]


def _indexed(query, texts, engine):
    """One excerpt a file. To Zoekt each term is a regex, whose case counts if it has a capital."""
    terms = query.split() if engine == "zoekt" else [rf"\b{word}\b" for word in re.findall(r"\w+", query.lower())]
    patterns = [re.compile(term, re.IGNORECASE if term == term.lower() else 0) for term in terms]
    matching = {
        path: text for path, text in texts.items() if len(text) < 1 << 20 and all(p.search(text) for p in patterns)
    }
    return [(path, text.count("\n", 0, patterns[0].search(text).start()) + 1) for path, text in matching.items()]


def _row(project_id, path, text, line):
    start = max(1, line - 2)
    data = "".join(f"{row}\n" for row in text.removesuffix("\n").split("\n")[start - 1 : line + 2])
    return {"path": path, "project_id": project_id, "ref": "main", "startline": start, "data": data}
