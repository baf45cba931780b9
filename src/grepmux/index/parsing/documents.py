"""Outlines of documents and configuration files: headings, and the keys of YAML and TOML.

They are made when a file is read or listed, and never indexed, so that a heading or a key does not pass for the
definition of a name in code. Lines are scanned rather than parsed, since templates make many such files invalid.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grepmux.api import Definition, clip, language_of, split_lines
from grepmux.index.parsing.headings import headings
from grepmux.index.parsing.source import SourceText

_DEEPEST = 40
_QUOTED = r""""(?:\\.|[^"\\\n])*+"|'[^'\n]*+'"""
_YAML_LINE = re.compile(rf"""( *+)((?:- +)*+)(?:({_QUOTED}|[^\s#{{\["'][^#]{{0,300}}?) ?:(?:\s+|$))?(.*)""")
_YAML_TEXT_STARTS = re.compile(r"""(?:[&!]\S+ +)*[|>"'\[{]""")
_TOML_PART = re.compile(rf"[\w-]++|{_QUOTED}")
_TOML_KEY = rf"(?:{_TOML_PART.pattern})(?: *\. *(?:{_TOML_PART.pattern}))*+"
_TOML_TOKEN = re.compile(
    rf"(?m)^[ \t]*+(?:\[\[? *(?P<table>{_TOML_KEY}) *\]\]?(?=[ \t\r]*(?:#|$))|(?P<key>{_TOML_KEY})[ \t]*=)"
    rf"""|(?s:\"\"\"(?:\\.|[^\\])*?\"{{3,5}}|'''.*?'{{3,5}})|{_QUOTED}|#.*|(?P<bracket>[][{{}}])"""
)
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)|<[^<>]*>|\{#[\w-]+\}")


class _Entry(NamedTuple):
    line: int
    level: int
    """It runs until the next entry whose level is no deeper."""
    names: tuple[str, ...] = ()
    """Empty for a line that only ends the entries before it."""


def document_outline(path: str, text: str) -> list[Definition]:
    """The sections of a document or a configuration file, in its order; empty for any other file."""
    if "\r" in text and "\n" not in text:
        # To a search, a file with the line ends of classic Mac OS is one line.
        return [
            found._replace(line=1, column=found.start_byte + found.column, first_line=1, last_line=1)
            for found in document_outline(path, text.replace("\r", "\n"))
        ]
    lines, language = split_lines(text), language_of(path)
    if language in ("yaml", "toml"):
        entries = _yaml_keys(lines) if language == "yaml" else _toml_keys(text)
        return _nested(list(entries), "key", text, lines)
    found = [_Entry(line, level, (_plain(title),)) for line, level, title in headings(path, lines)]
    return _nested(found, "heading", text, lines)


def sections_named(outline: Sequence[Definition], wanted: str) -> list[Definition]:
    """The sections that a title, a dotted path or a link's anchor (`getting-started`) names. The closest form wins."""
    wanted = wanted.strip().lstrip("# ")
    anchor = _anchor(wanted)
    return (
        [found for found in outline if found.qualified == wanted and found.kind == "key"]
        or [
            found
            for found in outline
            if f".{found.qualified}".endswith(f".{wanted}") and len(wanted) >= len(found.name)
        ]
        or [found for found in outline if anchor and _anchor(found.name) == anchor]
        or [
            found
            for found in outline
            if anchor and f"-{_anchor(found.qualified, '-')}".endswith(f"-{_anchor(wanted, '-')}")
        ]
    )


def _anchor(title: str, dot: str = "") -> str:
    return "-".join(
        re.sub(r"[^\w\s]", "", re.sub(r"[-/>#]|%20", " ", title.casefold()).replace(".", dot and " ")).split()
    )


def _plain(title: str) -> str:
    return (
        " ".join(_LINK.sub(lambda link: link[1] or "", title[:500]).replace("`", "").replace("**", "").split()) or title
    )


def _nested(entries: Sequence[_Entry], kind: str, text: str, lines: Sequence[str]) -> list[Definition]:
    starts = SourceText(text).line_starts
    outline: list[Definition] = []
    opened: list[tuple[int, int]] = []
    """The level of each open section, and its place in the outline."""
    for line, level, names in [*entries, _Entry(len(lines) + 1, -1)]:
        last = line - 1
        if opened and opened[-1][0] >= level:
            # A comment above a key belongs to that key.
            while last > 1 and lines[last - 1].lstrip()[:1] in (("", "#") if kind == "key" else ("",)):
                last -= 1
        while opened and opened[-1][0] >= level:
            at = opened.pop()[1]
            end = max(last, outline[at].line)
            outline[at] = outline[at]._replace(last_line=end, end_byte=starts[end] - 1)
        if names and len(opened) < _DEEPEST:
            qualified = ".".join([*(outline[at].qualified for _, at in opened[-1:]), *names])
            column = max(0, lines[line - 1].encode("utf-8", "replace").find(names[-1].encode("utf-8", "replace"))) + 1
            header = lines[line - 1].strip() if names[-1][:1] in lines[line - 1] else names[-1]
            opened.append((level, len(outline)))
            outline.append(
                Definition(
                    names[-1], qualified, kind, line, column, line, line, starts[line - 1], 0, clip(header, width=120)
                )
            )
    return outline


def _yaml_keys(lines: Sequence[str]) -> Iterator[_Entry]:
    """Of a list, only the items that start with a `name` or an `id` are listed, under that name."""
    skip_below: int | None = None
    for number, line in enumerate(lines, 1):
        if line.lstrip()[:1] in ("", "#") or not (parts := _YAML_LINE.match(line)):
            continue
        indent, dashes, key, value = len(parts[1]), parts[2], parts[3], parts[4]
        if skip_below is not None and indent > skip_below:
            continue
        skip_below = None
        if line.startswith(("---", "...")):
            yield _Entry(number, -1)
        elif dashes or line.strip() == "-":
            name = value.partition(" #")[0].strip().strip("\"'") if key in ("name", "id") else ""
            # A list may stand at the indentation of its key.
            yield _Entry(number, 2 * indent + 1, (name,) if name else ())
            skip_below = indent
        elif key:
            yield _Entry(number, 2 * indent, (key.strip("\"'"),) if key.strip("\"'<") else ())
            skip_below = indent if _YAML_TEXT_STARTS.match(value) else None


def _toml_keys(text: str) -> Iterator[_Entry]:
    depth, line, counted = 0, 1, 0
    for token in _TOML_TOKEN.finditer(text):
        if token["bracket"]:
            depth = max(0, depth + (1 if token["bracket"] in "[{" else -1))
        elif not depth and (written := token["table"] or token["key"]):
            line, counted = line + text.count("\n", counted, token.start()), token.start()
            names = tuple(part.strip("\"'") or part for part in _TOML_PART.findall(written))
            yield _Entry(line, 0 if token["table"] else 1, names)
