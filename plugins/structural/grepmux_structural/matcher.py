"""The worker's side: reads files and matches them. ast-grep holds the GIL and cannot be interrupted."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ast_grep_py import SgNode, SgRoot

from grepmux.api import Span, decode, is_binary, split_lines
from grepmux.kit.components import split_component
from grepmux_structural.grammars import COMPONENTS, grammars_for, language_to_search
from grepmux_structural.outcomes import MAX_FILE_BYTES, Outcome
from grepmux_structural.patterns import METAVARIABLE, required_words

_OPEN_FLAGS = os.O_RDONLY | sum(getattr(os, name, 0) for name in ("O_BINARY", "O_NONBLOCK", "O_NOFOLLOW"))
# Alone, `fmt.Println($A)` is a conversion to Go's grammar and `free($A)` a declaration to C's. Neither finds a call.
_AROUND_A_CALL = {"go": "func f() { _ = %s }", "c": "void f() { x = %s; }", "cpp": "void f() { x = %s; }"}
# These grammars take no expression or statement at the top of a file, or read some as declarations there.
_SURROUNDINGS = {
    "csharp": ("class C { void F() { var v = %s; } }",),
    "dart": ("var v = %s;", "void f() { %s }", "void f() { %s; }", "class C { %s }"),
    "hcl": ("v = %s",),
    "lua": ("v = %s",),
    "solidity": ("uint constant v = %s;", "function f() { %s }", "function f() { %s; }", "contract C { %s }"),
    "zig": ("fn f() void { %s; }",),
}
_REFUSALS = {
    "Multiple AST nodes": "it is several statements, or a part of one",
    "Standalone multi": "$$$ needs code around it",
}


class _Compiled(NamedTuple):
    rule: dict[str, Any] | None
    """None if ast-grep refuses the pattern."""
    flaw: str
    """Why it is no sound code. ast-grep still matches some such patterns, like `def $F($$$)`."""


class Matcher:
    def match(self, pattern: str, language: str | None, root: str, paths: Sequence[str]) -> list[Outcome]:
        """An outcome for each file that matches or could not be searched."""
        words = required_words(pattern)
        outcomes = (_search(pattern, words, language, root, path) for path in paths)
        return [outcome for outcome in outcomes if outcome.spans or outcome.obstacle]

    def flaws(self, pattern: str, grammars: Sequence[str]) -> dict[str, str]:
        """Why the pattern does not parse, for each grammar in which it does not."""
        return {grammar: flaw for grammar in grammars if (flaw := _compile(pattern, grammar).flaw)}


def _search(pattern: str, words: Sequence[str], asked: str | None, root: str, path: str) -> Outcome:
    try:
        with open(os.open(os.path.join(root, path), _OPEN_FLAGS), "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        return Outcome(path)
    except OSError as error:
        return Outcome(path, obstacle=f"unreadable ({error.strerror})")
    if is_binary(data, path):
        return Outcome(path)
    if len(data) > MAX_FILE_BYTES:
        return Outcome(path, obstacle=f"over {MAX_FILE_BYTES >> 20} MB")
    text = decode(data)
    if not _holds(text, words):
        return Outcome(path)
    language, obstacle = language_to_search(path, asked), ""
    sources = [(grammar, text) for grammar in grammars_for(path, asked)]
    if language in COMPONENTS:
        component = split_component(text.encode("utf-8", "replace"), f".{language}")
        sources.append((component.language, component.code.decode()))
        if language != "html" and _holds(component.markup.decode(), words):
            obstacle = f"{language} markup, which ast-grep does not read"
    if not sources:
        return Outcome(path, obstacle=f"{language}, which ast-grep does not read")
    # Matches that start on one line are one span.
    last_lines = dict(sorted(lines for grammar, code in sources for lines in _matches(pattern, grammar, code)))
    lines = split_lines(text)
    spans = (
        Span(first, min(last, len(lines)), lines[first - 1])
        for first, last in last_lines.items()
        if first <= len(lines)
    )
    return Outcome(path, tuple(spans), obstacle)


def _holds(text: str, words: Sequence[str]) -> bool:
    folded = text.lower()
    return all(word in folded for word in words)


def _matches(pattern: str, grammar: str, code: str) -> Iterator[tuple[int, int]]:
    """The first and the last line of each match."""
    if rule := _compile(pattern, grammar).rule:
        for node in SgRoot(code, grammar).root().find_all(**rule):
            if grammar == "hcl" and _takes_several_for_one(pattern, node):
                continue
            place = node.range()
            yield place.start.line + 1, max(place.start.line + 1, place.end.line + (place.end.column > 0))


def _takes_several_for_one(pattern: str, match: SgNode) -> bool:
    """HCL's grammar makes one node of all arguments, so `f($A)` would match `f(a, b)`."""
    taken = (match.get_match(name) for name in re.findall(r"(?<!\$)\$([A-Z][A-Z0-9_]*)", pattern))
    return any(node and node.kind() == "function_arguments" and len(node.children()) > 2 for node in taken)


@lru_cache(maxsize=64)
def _compile(pattern: str, grammar: str) -> _Compiled:
    # A `$` is no part of a name in most grammars. `$$$` may also stand for nothing.
    named = METAVARIABLE.sub("x", pattern)
    emptied = METAVARIABLE.sub("x", re.sub(r"\$\$\$[A-Z0-9_]*,?", "", pattern))
    rule: dict[str, Any] = {"pattern": pattern}
    if around := _AROUND_A_CALL.get(grammar):
        call = SgRoot(around % named, grammar).root().find(kind="call_expression")
        if call is not None and call.text() == named.strip() and not _flaw(call):
            rule = {"pattern": {"context": around % pattern, "selector": "call_expression"}}
            if not _refusal(rule, grammar):
                return _Compiled(rule, "")
    if grammar in ("csharp", "dart") and pattern.isidentifier():
        return _Compiled({"kind": "identifier", "regex": f"^{pattern}$"}, "")
    refusal = _refusal(rule, grammar)
    for around in _SURROUNDINGS.get(grammar, ()):
        if kind := _kind_within(around, named, grammar) or _kind_within(around, emptied, grammar):
            within = {"pattern": {"context": around % pattern, "selector": kind}}
            if not _refusal(within, grammar):
                return _Compiled(within if refusal else {"any": [rule, within]}, "")
    if refusal:
        return _Compiled(None, refusal)
    flaws = [_flaw(SgRoot(code + end, grammar).root()) for code in (named, emptied) for end in ("", ";")]
    return _Compiled(rule, flaws[0] if all(flaws) else "")


def _refusal(rule: dict[str, Any], grammar: str) -> str:
    try:
        SgRoot("", grammar).root().find(**rule)
    except RuntimeError as error:
        return next((say for sign, say in _REFUSALS.items() if sign in str(error)), "it holds no code")
    return ""


def _kind_within(around: str, code: str, grammar: str) -> str:
    """The kind of the node that `code` makes up in these surroundings, if that kind singles it out there."""
    root = SgRoot(around % code, grammar).root()
    start, kind = around.index("%s"), ""
    waiting = [] if _flaw(root) else [root]
    while waiting:
        node = waiting.pop()
        if node.range().start.index == start and node.text() in (code, f"{code};") and node.is_named():
            first = root.find(kind=node.kind())
            kind = node.kind() if first is not None and first.range() == node.range() and node.children() else kind
        waiting += node.children()
    return kind


def _flaw(root: SgNode) -> str:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        children = node.children()
        # An error around one whole node is only an expression where the grammar wants a statement.
        if node.kind() == "ERROR" and not (len(children) == 1 and node.text() == root.text().strip()):
            text = root.text()
            unclosed = [pair[0] for pair in ("()", "[]", "{}") if text.count(pair[0]) > text.count(pair[1])]
            return f"a `{unclosed[0]}` is not closed" if unclosed else "it is incomplete or has a syntax error"
        if not children and not node.text() and not node.is_named() and node.kind() != ";":
            return f"a `{node.kind()}` is missing"
        waiting += children
    return ""
