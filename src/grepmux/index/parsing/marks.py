"""Runs a language's query and keeps what it captured, as byte offsets. queries/README.md lists the captures."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from tree_sitter import Node, Query

from grepmux.index.parsing.budget import Budget
from grepmux.index.parsing.declarators import read_declarator

SCOPE = "scope"
"""The kind of a block that names its members and defines nothing: a Rust `impl`, a Swift `extension`."""
PACKAGE = "package"
"""The kind of a `package` line, which is no definition either."""

_STRETCHES = ("comment", "decorator", "doc", "body", "local", "wrapper", "items")
_LAST_NAME = re.compile(rb"[^.:\\\s]+$")
_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>|(?<=\w)\[[^\[\]]*\]|(?<=\w)\([^()]*\)")
_OWNER_WORD = re.compile(r"(?<!['\w])(?!(?:mut|dyn|const|typename|template)\b)[\w$]+")
_MODIFIERS = re.compile(rb"(?:\w[\w()]* +)+\Z")
_HEADER_TOKENS = 200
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


@dataclass(slots=True)
class Marks:
    """All by start offset: a candidate's and a scope's is that of its name."""

    candidates: dict[int, Candidate] = field(default_factory=dict)
    scopes: dict[int, Candidate] = field(default_factory=dict)
    references: dict[int, tuple[int, int, str]] = field(default_factory=dict)
    """The pattern, the end and the kind."""
    stretches: dict[str, dict[int, int]] = field(default_factory=lambda: {role: {} for role in _STRETCHES})
    """End offsets, for each capture that marks a plain stretch of text."""


class Marker:
    def __init__(self, query: Query) -> None:
        self._query = query
        labels = map(query.capture_name, range(query.capture_count))
        # `definition.class` is a role and a kind; `reference` alone is both.
        self._meanings = {label: (label.partition(".")[0], label.rpartition(".")[2]) for label in labels}
        self._settings = [query.pattern_settings(pattern) for pattern in range(query.pattern_count)]

    def mark(self, root: Node, code: bytes, budget: Budget) -> Marks:
        marks = Marks()
        references, meanings = marks.references, self._meanings
        for pattern, captures in budget.matches(self._query, root):
            for label in captures:
                role, kind = meanings[label]
                if role == "reference":
                    for node in captures.get("name") or captures[label]:
                        start, end = node.byte_range
                        if start not in references or references[start][0] > pattern:
                            references[start] = pattern, end, kind
                elif role in ("definition", "declaration", SCOPE, PACKAGE):
                    held = marks.scopes if role in (SCOPE, PACKAGE) else marks.candidates
                    found = self._candidate(kind, captures[label][0], captures, pattern, code)
                    if found and held.setdefault(found.name_start, found).rank >= pattern:
                        found.is_declaration |= role == "declaration"
                        held[found.name_start] = found
                elif role in marks.stretches:
                    marks.stretches[role].update([node.byte_range for node in captures[label]])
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
            declared = read_declarator(captures["declarator"][0], node)
            if declared is None:
                return None
            start, end, owner = declared.start, declared.end, code[declared.owner_start : declared.start]
            if declared.is_function and kind in ("variable", "property"):
                kind, is_declaration = "function", True
            if kind == "function" and declared.is_member:
                kind = "method"
        else:
            return None
        if "owner" in captures:
            owner = b".".join([*(code[part.start_byte : part.end_byte] for part in captures["owner"]), owner])
        written = code[start:end]
        if kind in (SCOPE, PACKAGE):
            name = ".".join(_owner_names(written, settings))
        else:
            if not written.isalnum() and (bare := written.strip(_QUOTES + (settings.get("strip") or "").encode())):
                start, written = start + written.index(bare), bare
            name = " ".join(written.decode("utf-8", "ignore").split())
        if not name:
            return None
        body = captures["body"][0] if "body" in captures else node.child_by_field_name("body")
        span = node.byte_range
        if "tokens" in settings:
            if code[start - 1 : start] == b"#":
                return None
            span, body = _item_in_tokens(node, code)
        body_start = body.start_byte if body else None
        if "rest" in settings:
            span, body_start = (span[0], len(code)), end
        elif "headline" in settings:
            body_start = min(at for at in (code.find(b"\n", end), body_start, span[1]) if at is not None and at >= 0)
        return Candidate(
            kind,
            name,
            start,
            *span,
            body_start,
            _owner_names(owner, settings) if owner else (),
            settings,
            pattern,
            is_declaration,
        )


def _item_in_tokens(name: Node, code: bytes) -> tuple[tuple[int, int], Node | None]:
    """The span and the body of an item that is only a run of tokens: from its modifiers to its `{...}` or `;`."""
    has_value = False
    modifiers = _MODIFIERS.search(code, max(0, name.start_byte - 80), name.start_byte)
    start, token = modifiers.start() if modifiers else name.start_byte, name.next_sibling
    for _ in range(_HEADER_TOKENS):
        if token is None:
            break
        first = code[token.start_byte : token.start_byte + 1]
        has_value |= token.type == "=" and b"static" in code[start : name.start_byte]
        if first == b";" or (first == b"{" and not has_value):
            return (start, token.end_byte), token if first == b"{" else None
        token = token.next_sibling
    return (start, name.end_byte), None


def _owner_names(written: bytes, settings: Mapping[str, str | None]) -> tuple[str, ...]:
    """`&'a net::Pool<T>` is `("net", "Pool")`."""
    text, removed = written[:500].decode("utf-8", "ignore"), 1
    while removed:
        text, removed = _TYPE_ARGUMENTS.subn("", text)
    skipped = (settings.get("skip") or "").split()
    return tuple(word for word in _OWNER_WORD.findall(text) if word not in skipped)
