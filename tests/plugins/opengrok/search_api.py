"""The double's index, and its answer to `/api/v1/search`, with the faults of real servers."""

import codecs
import html
import re
import zlib
from dataclasses import dataclass, field

from tests.plugins.opengrok import lucene

TYPES = {"py": "python", "go": "golang", "cpp": "cxx", "c": "c", "js": "javascript", "java": "java", "sh": "sh"}
PLACEHOLDER = {"line": "...", "lineNumber": ""}
_FIELDS = {"full": "full", "def": "defs", "symbol": "refs", "path": "path", "hist": "hist", "type": "type"}
_DEFINITION = re.compile(r"\b(def|class|func|function|fn) (\w+)(?:\(([^)]*)\))?")
_LINE_END = re.compile("\r\n|[\n\r\v\f\x85\u2028\u2029]")
_MATCH_CAP = 10


@dataclass
class Document:
    key: str
    data: bytes
    log: list
    """Its commits, each as the one line that the server searches."""
    fields: dict = field(default_factory=dict)
    definitions: list = field(default_factory=list)
    """The name, line and kind of each, as ctags would give them: arguments count."""

    def __post_init__(self):
        wide = self.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = self.data.decode("utf-16" if wide else "utf-8", "replace")
        kind = "file" if "\0" in text else TYPES.get(self.key.rpartition(".")[2], "plain")
        kind = "troff" if text.startswith(".TH") else kind
        code = "" if kind in ("file", "plain", "troff") else text
        words = lucene.LINE_TOKEN.findall(text.lower()) if kind == "troff" else lucene.tokens("full", text)
        for number, line in enumerate(code.split("\n"), 1):
            if found := _DEFINITION.search(line):
                self.definitions.append((found[2], number, "class" if found[1] == "class" else "function"))
                self.definitions += [(name, number, "argument") for name in re.findall(r"\w+", found[3] or "")]
        self.fields = {
            "full": [] if kind == "file" else words,
            "defs": [name for name, _, _ in self.definitions],
            "refs": re.findall(r"[A-Za-z_]\w*", re.sub(r"(?:#|//).*|\"[^\"\n]*\"", "", code)),
            "path": lucene.tokens("path", self.key),
            "hist": lucene.tokens("hist", " ".join(self.log)),
            "type": [kind],
        }


def search(documents, params, *, old, leading_wildcards, most=None):
    """The JSON answer over the documents of the chosen projects. `params` maps a name to its value."""
    asked = {name: params[key] for key, name in _FIELDS.items() if params.get(key)}
    if not asked:
        raise lucene.ParseError
    parsed = [lucene.parse(name, text, leading_wildcards) for name, text in asked.items()]
    found = [document for document in documents if all(query and query.matches(document.fields) for query in parsed)]
    found = found[:most]
    leaves = [leaf for query in parsed if query for leaf in query.leaves()]
    start, count = int(params.get("start", 0)), int(params.get("maxresults", 1000 if old else 125))
    results = {}
    for document in found[start : start + count]:
        if hits := _hits(document, leaves, "def" in params, capped=old and len(found) > 100):
            kept = hits if old else hits[: int(params.get("maxhitsperfile", 0)) or None]
            results[document.key] = [_with_tag(hit, document, leaves) if not old else hit for hit in kept]
    if old:
        results = dict(sorted(results.items(), key=lambda item: zlib.crc32(item[0].encode())))
    end = start + len(results) - 1 if old else max(start, min(start + count, len(found)) - 1)
    return {"time": 1, "resultCount": len(found), "startDocument": start, "endDocument": end, "results": results}


def _hits(document, leaves, definitions_only, capped):
    # Whatever the file's encoding, lines are read as UTF-8.
    text = document.data.decode("utf-8", "replace")[: 1 << 20 if capped else None]
    matches = _matches(text, [leaf for leaf in leaves if leaf.field in ("full", "defs", "refs")])
    defined = {number for number, _ in _defined(document, leaves)}
    if capped and len(matches) >= _MATCH_CAP and (last := lucene.LINE_TOKEN.search(text, matches[_MATCH_CAP - 1][1])):
        # The scan stops one token later, even in the middle of a line.
        text = text[: last.end()]
    by_line = {}
    for start, end in matches[: _MATCH_CAP if capped else None]:
        by_line.setdefault(text.rfind("\n", 0, start) + 1, []).append((start, end))
    hits = []
    for line_start, spans in by_line.items():
        # A form feed or a lone carriage return counts as a line here, unlike in grep and ctags.
        number = len(_LINE_END.findall(text, 0, line_start)) + 1
        if number in defined or not definitions_only:
            last = spans[-1][1]
            line_end = text.find("\n", last)
            line_end = max(last, min(len(text), last + 100) - 1) if line_end < 0 else line_end
            hits.append({"line": _marked(text, line_start, line_end, spans), "lineNumber": str(number)})
            defined.discard(number)
    lines = document.data.decode("utf-8", "replace").split("\n")
    hits += [{"line": "<html>" + html.escape(lines[n - 1], False), "lineNumber": str(n)} for n in sorted(defined)]
    for entry in document.log:
        for span in _matches(entry, [leaf for leaf in leaves if leaf.field == "hist"]):
            hits.append({"line": _marked(entry, 0, len(entry), [span]).replace("\n", " "), "lineNumber": ""})
    return hits or ([] if matches else [PLACEHOLDER])


def _matches(text, leaves):
    found = list(lucene.LINE_TOKEN.finditer(text)) if leaves else []
    spans = set()
    for leaf in leaves:
        words = [token[0] if leaf.field in ("defs", "refs") else token[0].lower() for token in found]
        spans |= {(found[at].start(), found[at + len(leaf.patterns) - 1].end()) for at in leaf.starts(words)}
    return sorted(spans)


def _marked(text, start, end, spans):
    pieces = []
    for first, last in spans:
        if first >= start:
            pieces += [html.escape(text[start:first], False), "<b>", html.escape(text[first:last], False), "</b>"]
            start = last
    line = "".join([*pieces, html.escape(text[start:end], False)])
    # Only the first half of a surrogate pair is sent.
    return re.sub("[\U00010000-\U0010ffff]", lambda char: chr(0xD7C0 + (ord(char[0]) >> 10)), line)


def _defined(document, leaves):
    return [
        (number, kind)
        for name, number, kind in document.definitions
        for leaf in leaves
        if leaf.field in ("full", "defs", "refs")
        and leaf.matches({leaf.field: [name.lower() if leaf.field == "full" else name]})
    ]


def _with_tag(hit, document, leaves):
    return {**hit, "tag": {str(number): kind for number, kind in _defined(document, leaves)}.get(hit["lineNumber"])}
