"""A zoekt-webserver on loopback, held to recorded exchanges by test_double.py.

    with ZoektDouble({"shop": {"src/a.py": "def f(): ..."}}) as server:
        server.url

Each project is one shard. As on a real server, the order in which shards answer differs from request to request.
"""

import json
import random
import threading
from http.server import BaseHTTPRequestHandler

from tests.plugins.zoekt.language import Refused, parse
from tests.plugins.zoekt.shards import Project
from tests.support.loopback import LoopbackDouble

_START_PAGE = b"<html><title>Zoekt, en gij zult spinazie eten</title></html>"
_SHORTEST_SEARCH_NANOSECONDS = 1000


class ZoektDouble(LoopbackDouble):
    def __init__(self, projects, *, rpc=True, without_symbols=(), authorization=None):
        """A project's files are `{path: text or bytes}`, or `Branches`. `authorization` is a proxy's demand."""
        self.projects = [Project(name, files, name not in without_symbols) for name, files in projects.items()]
        self.rpc, self.authorization = rpc, authorization
        self.requests = []
        self.statistics = {}
        """Laid over each result, such as `{"ShardsSkipped": 2}`."""
        self.fault = None
        """A status, headers and a body to send in place of any answer."""
        self.awake = threading.Event()
        """Answers wait while this is clear."""
        self.awake.set()
        self._random = random.Random(1)
        super().__init__(_Handler)
        self.url = f"http://{self._address}"

    def __exit__(self, *error):
        self.awake.set()
        super().__exit__(*error)

    def answer(self, method, path, headers, body):
        self.awake.wait()
        if self.fault:
            return self.fault
        if self.authorization and headers.get("Authorization") != self.authorization:
            return 401, {}, b""
        if not self.rpc or not path.startswith("/api/"):
            return 200, {"Content-Type": "text/html; charset=utf-8"}, _START_PAGE
        if method != "POST":
            return _json({"Error": "Only POST is supported"}, 405)
        try:
            arguments = json.loads(body)
            self.requests.append(arguments)
            return _json(self._list(arguments) if path == "/api/list" else self._search(arguments))
        except (Refused, json.JSONDecodeError) as error:
            return _json({"Error": str(error)}, 400)

    def _list(self, arguments):
        query = parse(arguments["Q"])
        kept = (p for p in self.projects if not arguments["Q"] or any(query(doc) is not None for doc in p.documents))
        return {"List": {"Repos": [p.listed() for p in kept], "Crashes": self.statistics.get("Crashes", 0)}}

    def _search(self, arguments):
        options = arguments.get("Opts") or {}
        if not arguments.get("Q"):
            raise Refused("missing query")
        if not all(isinstance(value, int) for value in options.values()):
            raise Refused("json: cannot unmarshal into Go struct field SearchOptions")
        query = parse(arguments["Q"])
        counts = dict.fromkeys(("FileCount", "MatchCount", "FilesSkipped", "ShardsSkipped", "Crashes"), 0)
        files = []
        for project in self._random.sample(self.projects, len(self.projects)):
            if 0 < options.get("MaxWallTime", 0) < _SHORTEST_SEARCH_NANOSECONDS:
                counts["ShardsSkipped"] += 1
            elif counts["MatchCount"] <= options.get("TotalMaxMatchCount", 1_000_000):
                # The shards that this limit leaves out are counted nowhere.
                files += _search_shard(project, query, options, counts)
        files.sort(key=lambda file: -file["Score"])
        shown = _displayed(files[: options.get("MaxDocDisplayCount") or None], options.get("MaxMatchDisplayCount"))
        return {"Result": {**counts, **self.statistics, "Files": shown or None}}


def _search_shard(project, query, options, counts):
    files, in_shard = [], 0
    for position, document in enumerate(project.documents):
        if (matches := query(document)) is None:
            continue
        if in_shard >= options.get("ShardMaxMatchCount", 100_000):
            counts["FilesSkipped"] += len(project.documents) - position
            break
        file, count = document.reply(matches, options)
        files.append(file)
        in_shard += count
    counts["FileCount"] += len(files)
    counts["MatchCount"] += in_shard
    return files


def _displayed(files, room):
    if not room:
        return files
    shown = []
    for file in files:
        key = "ChunkMatches" if "ChunkMatches" in file else "LineMatches"
        kept = []
        for match in file[key]:
            if room > 0:
                kept.append(match | {"Ranges": match["Ranges"][:room]} if "Ranges" in match else match)
                room -= len(match.get("Ranges", "1"))
        shown += [file | {key: kept}] if kept else []
    return shown


def _json(value, status=200):
    return status, {"Content-Type": "application/json"}, json.dumps(value).encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, body = self.server.double.answer(self.command, self.path, self.headers, sent)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *args):
        """Quiet."""
