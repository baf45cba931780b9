"""The double's index: what Zoekt stores for a repository, and how it words a file's matches."""

import hashlib
import re
from base64 import b64encode
from bisect import bisect_right

from tests.plugins.zoekt.language import Match

MAX_FILE_BYTES = 2 << 20


class Branches(dict):
    """`{branch: {path: text}}` in place of a project's files. The first branch is the default."""


class Project:
    def __init__(self, name, files, symbols):
        self.name, self.symbols = name, symbols
        trees = files if isinstance(files, Branches) else {None: files}
        self.branches = [branch for branch in trees if branch]
        versions = {}
        for branch, tree in trees.items():
            for path, content in tree.items():
                data = content.encode() if isinstance(content, str) else content
                versions.setdefault((path, data), []).extend([branch] if branch else [])
        self.documents = [Document(self, path, data, branches) for (path, data), branches in versions.items()]

    def listed(self):
        branches = [{"Name": name, "Version": hashlib.sha1(name.encode()).hexdigest()} for name in self.branches]
        return {
            "Repository": {"Name": self.name, "Branches": branches or None, "HasSymbols": self.symbols},
            "IndexMetadata": {"IndexTime": "2026-08-07T10:49:21.048246497Z"},
            "Stats": {"Documents": len(self.documents)},
        }


class Document:
    def __init__(self, project, path, data, branches):
        self.project, self.branches = project, branches
        self.path = re.sub("[\ud800-\udfff]", "\ufffd", path)
        if len(data) > MAX_FILE_BYTES:
            data = b"NOT-INDEXED: exceeds the maximum size limit"
        elif 0 < len(data) < 3:
            data = b"NOT-INDEXED: contains too few trigrams"
        elif b"\0" in data:
            data = b"NOT-INDEXED: contains binary content"
        self.text = data.decode("utf-8", "surrogateescape")
        self._starts = [0, *(found.end() for found in re.finditer("\n", self.text))]
        self.symbols = list(self._python_symbols()) if project.symbols and path.endswith(".py") else []

    def on_branch(self, pattern):
        if pattern == "HEAD":
            return bool(self.branches) and self.project.branches[0] in self.branches
        return any(pattern in branch for branch in self.branches)

    def reply(self, matches, options):
        """The file's entry, and how many matches Zoekt counts for it."""
        kept = []
        for match in sorted((match for match in matches if not match.in_name), key=lambda m: (m.start, -m.end)):
            if not kept or kept[-1].end <= match.start:
                kept.append(match)
        entry = {"FileName": self.path, "Repository": self.project.name, "Score": len(kept)}
        entry |= {"Branches": self.branches} if self.branches else {}
        entry |= {"Content": _b64(self.text)} if options.get("Whole") and self.text else {}
        context = options.get("NumContextLines", 0)
        if options.get("ChunkMatches"):
            by_name = {"Content": _b64(self.path), "FileName": True, "Ranges": [{}], "ContentStart": {"LineNumber": 1}}
            entry["ChunkMatches"] = self._chunks(kept, context) if kept else [by_name]
            return entry, len(kept) or 1
        by_name = {"Line": _b64(self.path), "LineNumber": 0, "FileName": True}
        entry["LineMatches"] = self._line_matches(kept) if kept else [by_name]
        return entry, len(entry["LineMatches"])

    def _python_symbols(self):
        owner = ""
        for found in re.finditer(r"(?m)^( *)(class|def) (\w+)", self.text):
            parent = owner if found[1] else ""
            owner = owner if found[1] else found[3] * (found[2] == "class")
            kind = "class" if found[2] == "class" else "member" if parent else "function"
            yield Match(*found.span(3), symbol={"Sym": found[3], "Kind": kind, "Parent": parent})

    def _line(self, offset):
        return bisect_right(self._starts, offset)

    def _lines(self, first, last):
        return self.text[self._starts[first - 1] : self._starts[last] if last < len(self._starts) else None]

    def _place(self, offset, line):
        return {"LineNumber": line, "Column": offset - self._starts[line - 1] + 1}

    def _line_matches(self, matches):
        offsets = (at for match in matches for at in range(match.start, match.end) if self.text[at] != "\n")
        numbers = dict.fromkeys(map(self._line, offsets))
        return [{"Line": _b64(self._lines(line, line)), "LineNumber": line, "FileName": False} for line in numbers]

    def _chunks(self, matches, context):
        groups = []
        for match in matches:
            first, last = self._line(match.start), self._line(max(match.start, match.end - 1))
            if not groups or groups[-1][-1][2] + context < first - context:
                groups.append([])
            groups[-1].append((match, first, last))
        return [self._chunk(group, max(1, group[0][1] - context), group[-1][2] + context) for group in groups]

    def _chunk(self, group, first, last):
        symbols = [match.symbol for match, _, _ in group]
        return {
            "Content": _b64(self._lines(first, last)),
            "ContentStart": {"LineNumber": first, "Column": 1},
            "Ranges": [{"Start": self._place(m.start, top), "End": self._place(m.end, end)} for m, top, end in group],
            "SymbolInfo": symbols if any(symbols) else None,
            "FileName": False,
        }


def _b64(text):
    return b64encode(text.encode("utf-8", "surrogateescape")).decode()
