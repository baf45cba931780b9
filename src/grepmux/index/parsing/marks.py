"""Runs a language's query and keeps what it captured, as byte offsets. docs/languages.md lists the captures."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node, Query, QueryCursor

from grepmux.api import Reference
from grepmux.index.parsing.declarators import read_declarator

SCOPE = "scope"
"""The kind of a block that names its members and defines nothing: a Rust `impl`, a Swift `extension`."""

_STRETCHES = ("comment", "decorator", "doc", "body", "local", "wrapper")
_LAST_NAME = re.compile(rb"[^.:\\\s]+$")
_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>|(?<=\w)\[[^\[\]]*\]|(?<=\w)\([^()]*\)")
_OWNER_WORD = re.compile(r"(?<!['\w])(?!(?:mut|dyn|const|typename|template)\b)[\w$]+")
_QUOTES = b":'\"` \n"


@dataclass(slots=True)
class Candidate:
    """What may become a definition, once its place among the others is known."""

    kind: str
    name: str
    name_start: int
    start: int
    end: int
    body: int | None = None
    owner: tuple[str, ...] = ()
    settings: Mapping[str, str | None] = field(default_factory=dict)
    rank: int = 0
    """Of two patterns that capture one name, the earlier wins."""
    is_declaration: bool = False
    is_damaged: bool = False


@dataclass(slots=True)
class Marks:
    """All by start offset: a candidate's and a scope's is that of its name."""

    candidates: dict[int, Candidate] = field(default_factory=dict)
    scopes: dict[int, Candidate] = field(default_factory=dict)
    references: dict[int, Reference] = field(default_factory=dict)
    stretches: dict[str, dict[int, int]] = field(default_factory=lambda: {role: {} for role in _STRETCHES})
    """End offsets, for each capture that marks a plain stretch of text."""


class _Meaning(NamedTuple):
    role: str
    kind: str


class Marker:
    def __init__(self, query: Query) -> None:
        self._query = query
        labels = map(query.capture_name, range(query.capture_count))
        self._meanings = {label: _Meaning(*label.partition(".")[::2]) for label in labels}
        self._settings = [query.pattern_settings(pattern) for pattern in range(query.pattern_count)]

    def mark(self, root: Node, code: bytes) -> Marks:
        marks = Marks()
        references, meanings, new = marks.references, self._meanings, tuple.__new__
        ranks: dict[int, int] = {}
        for pattern, captures in QueryCursor(self._query).matches(root):
            for label, nodes in captures.items():
                role, kind = meanings[label]
                if role == "reference":
                    # Most matches are references, so this branch is inlined, and skips NamedTuple's slow constructor.
                    for node in captures.get("name", nodes):
                        start, end = node.byte_range
                        if start < end and ranks.setdefault(start, pattern) >= pattern:
                            ranks[start] = pattern
                            row, column = node.start_point
                            use = code[start:end].decode("utf-8", "ignore"), kind or "reference", row + 1, column + 1
                            references[start] = new(Reference, use)
                elif role in ("definition", "declaration", SCOPE):
                    held = marks.scopes if role == SCOPE else marks.candidates
                    found = self._candidate(kind or role, nodes[0], captures, pattern, code)
                    if found and held.setdefault(found.name_start, found).rank >= pattern:
                        found.is_declaration |= role == "declaration"
                        held[found.name_start] = found
                elif role in marks.stretches:
                    marks.stretches[role].update([node.byte_range for node in nodes])
        return marks

    def _candidate(
        self, kind: str, node: Node, captures: dict[str, list[Node]], pattern: int, code: bytes
    ) -> Candidate | None:
        settings = self._settings[pattern]
        owner, is_declaration = b"", False
        if "name" in captures:
            start, end = captures["name"][0].byte_range
        elif "path" in captures:
            first, end = captures["path"][0].byte_range
            last = _LAST_NAME.search(code, max(first, end - 200), end)
            start = last.start() if last else first
            owner = code[first:start]
        elif "declarator" in captures:
            declared = read_declarator(captures["declarator"][0])
            if declared is None:
                return None
            start, end, owner = declared.start, declared.end, code[declared.owner_start : declared.start]
            if declared.is_function and kind in ("variable", "property"):
                kind, is_declaration = "function", True
            if kind == "function" and owner:
                kind = "method"
        else:
            return None
        if "owner" in captures:
            owner = b".".join([*(code[part.start_byte : part.end_byte] for part in captures["owner"]), owner])
        written = code[start:end]
        if kind == SCOPE:
            name = ".".join(_owner_names(written, settings))
        else:
            if not written.isalnum() and (bare := written.strip(_QUOTES + (settings.get("strip") or "").encode())):
                start, written = start + written.index(bare), bare
            name = " ".join(written.decode("utf-8", "ignore").split())
        if not name:
            return None
        body = captures["body"][0] if "body" in captures else node.child_by_field_name("body")
        return Candidate(
            kind,
            name,
            start,
            *node.byte_range,
            body.start_byte if body else None,
            _owner_names(owner, settings) if owner else (),
            settings,
            pattern,
            is_declaration,
            node.has_error,
        )


def _owner_names(written: bytes, settings: Mapping[str, str | None]) -> tuple[str, ...]:
    """`&'a net::Pool<T>` is `("net", "Pool")`."""
    text, removed = written[:500].decode("utf-8", "ignore"), 1
    while removed:
        text, removed = _TYPE_ARGUMENTS.subn("", text)
    skipped = (settings.get("skip") or "").split()
    return tuple(word for word in _OWNER_WORD.findall(text) if word not in skipped)
