"""What can be told of a regex in ripgrep's dialect without compiling it.

The tokeniser and the tree live in `grepmux.api`, because `Query` needs them. Everything else imports them from here.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from grepmux.api.regex_tokens import Kind, Token, invalid, members, tokens
from grepmux.api.regex_tree import (
    Assertion,
    Char,
    CharSet,
    Choice,
    Concat,
    Node,
    Repeat,
    TooLarge,
    Unknown,
    expanded_size,
    parse,
)

__all__ = [
    "ANYTHING",
    "AllOf",
    "AnyOf",
    "Assertion",
    "Char",
    "CharSet",
    "Choice",
    "Concat",
    "Condition",
    "Kind",
    "Literal",
    "Node",
    "Repeat",
    "Token",
    "TooLarge",
    "Unknown",
    "can_match_empty",
    "check",
    "expanded_size",
    "names_line_end",
    "nodes",
    "parse",
    "required",
    "tokens",
]

_MAX_SPELLINGS = 16
_MAX_SET = 4
_MAX_UNROLLED = 8


@dataclass(frozen=True, slots=True)
class Literal:
    text: str
    """Never empty, and never with a `\\n` or a `\\r`."""
    ignore_case: bool = False
    """By a flag in the pattern. The query's own case mode comes on top."""


@dataclass(frozen=True, slots=True)
class AllOf:
    parts: "tuple[Condition, ...]"


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: "tuple[Condition, ...]"


Condition: TypeAlias = Literal | AllOf | AnyOf
ANYTHING = AllOf(())
"""The condition that every text meets. It is never a part of another."""


def check(pattern: str) -> None:
    """Raise `BadInput` if ripgrep would refuse the pattern, or it is too large. Look-around is allowed."""
    parse(pattern)
    read = list(tokens(pattern))
    if not any(token.kind in (Kind.LOOK, Kind.REFERENCE) for token in read):
        read += [
            part for token in read if token.kind is Kind.SET and token.text[0] == "[" for part in members(token.text)
        ]
        if cause := next((token.foreign for token in read if token.foreign), ""):
            raise invalid(cause)
    elif not any(token.kind is Kind.OPEN for token in read) and any(token.kind is Kind.REFERENCE for token in read):
        raise invalid("a back-reference has no group to refer to")


def nodes(node: Node) -> Iterator[Node]:
    """A node and all below it."""
    yield node
    match node:
        case Concat(parts) | Choice(parts):
            for part in parts:
                yield from nodes(part)
        case Repeat(body) | Assertion(_, body) | Unknown(_, body) if body is not None:
            yield from nodes(body)


def can_match_empty(pattern: str) -> bool:
    """Whether a match can take no text, as one of `a*`, `x|` or `^` can."""
    return _can_be_empty(parse(pattern))


def names_line_end(pattern: str) -> bool:
    """Whether it has a `\\n` outside a negated class, and so is meant to match across lines."""
    return any(_is_line_end(node) for node in nodes(parse(pattern)))


def required(pattern: str) -> Condition:
    """Literals that every match holds. What is in doubt is left out, so a text that fails it has no match."""
    tree = parse(pattern)
    found = list(nodes(tree))
    # `(*ACCEPT)` ends a match early, and under `(?-u)` a code stands for a byte.
    if any(isinstance(node, Unknown) and node.source.startswith("(*") for node in found) or any(
        token.kind in (Kind.FLAGS, Kind.OPEN) and "u" in token.value for token in tokens(pattern)
    ):
        return ANYTHING
    ignore_case = any(isinstance(node, Char | CharSet) and node.ignore_case for node in found)
    return _condition(tree, ignore_case)


def _can_be_empty(node: Node) -> bool:
    match node:
        case Concat(items):
            return all(map(_can_be_empty, items))
        case Choice(branches):
            return any(map(_can_be_empty, branches))
        case Repeat(body, least):
            return not least or _can_be_empty(body)
    return isinstance(node, Assertion | Unknown)


def _is_line_end(node: Node) -> bool:
    if isinstance(node, CharSet) and node.source[0] == "[" and node.source[1] != "^":
        return any(token.value == "\n" for token in members(node.source))
    return isinstance(node, Char) and node.char == "\n"


def _spellings(node: Node) -> set[str] | None:
    """All the texts that a node can match, if they are few."""
    match node:
        case Char(char):
            return None if char in "\r\n" else {char}
        case CharSet(_, chars):
            return set(chars) if chars and len(chars) <= _MAX_SET and chars.isdisjoint("\r\n") else None
        case Assertion(source):
            # `$` may step over a `\r`.
            return None if source == "$" else {""}
        case Choice(branches):
            texts: set[str] = set()
            for branch in branches:
                if (own := _spellings(branch)) is None or len(texts := texts | own) > _MAX_SPELLINGS:
                    return None
            return texts
        case Concat(items):
            return _joined(map(_spellings, items))
        case Repeat(body, least, most) if most is not None and (least == most <= _MAX_UNROLLED or most == 1):
            once = _spellings(body)
            return once and (once | {""} if least < most else _joined([once] * least))
    return None


def _joined(parts: Iterable[set[str] | None]) -> set[str] | None:
    texts = {""}
    for part in parts:
        if part is None or len(texts) * len(part) > _MAX_SPELLINGS:
            return None
        texts = {left + right for left in texts for right in part}
    return texts


def _condition(node: Node, ignore_case: bool) -> Condition:
    if (texts := _spellings(node)) is not None:
        return _one_of(texts, ignore_case)
    match node:
        case Choice(branches):
            parts = tuple(dict.fromkeys(_condition(branch, ignore_case) for branch in branches))
            return ANYTHING if ANYTHING in parts else AnyOf(parts)
        case Repeat(body, least) if least:
            return _condition(body, ignore_case)
        case Concat(items):
            parts = tuple(dict.fromkeys(part for part in _in_a_row(items, ignore_case) if part != ANYTHING))
            return parts[0] if len(parts) == 1 else AllOf(parts)
    return ANYTHING


def _in_a_row(items: Iterable[Node], ignore_case: bool) -> Iterator[Condition]:
    run = {""}
    for item in items:
        if (own := _spellings(item)) is not None:
            if (longer := _joined([run, own])) is None:
                yield _one_of(run, ignore_case)
            run = longer or own
        elif isinstance(item, Repeat) and item.least and (once := _spellings(item.body)):
            # `ab+c` holds `ab` and `bc`.
            yield _one_of(_joined([run, once]) or run, ignore_case)
            run = once
        else:
            yield _one_of(run, ignore_case)
            yield _condition(item, ignore_case)
            run = {""}
    yield _one_of(run, ignore_case)


def _one_of(texts: set[str], ignore_case: bool) -> Condition:
    literals = tuple(Literal(text, ignore_case) for text in sorted(texts))
    return ANYTHING if "" in texts else literals[0] if len(literals) == 1 else AnyOf(literals)
