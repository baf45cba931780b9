"""A regex as a small tree, and the refusal of one that is invalid or too large. Nothing is compiled for that."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeAlias

from grepmux.api.errors import BadInput
from grepmux.api.regex_tokens import Kind, Token, flag_after, invalid, members, tokens

MAX_SIZE = 50_000
"""Characters and sets, with every counted repeat written out. Engines take time and memory in proportion."""
_MAX_DEPTH = 60


class TooLarge(BadInput):
    """A valid regex that would take too much memory to compile."""


@dataclass(frozen=True, slots=True)
class Char:
    char: str
    ignore_case: bool = False
    """By a flag in the pattern itself."""


@dataclass(frozen=True, slots=True)
class CharSet:
    source: str
    """A pattern for this one character: `.`, `\\w`, `[^a-z]`."""
    chars: frozenset[str] | None = None
    """Its members, if it plainly lists at most 128."""
    ignore_case: bool = False


@dataclass(frozen=True, slots=True)
class Assertion:
    """A test that takes no text."""

    source: str
    """`^ $ \\A \\z \\b \\B \\< \\>`, or how a look-around opens: `(?=`, `(?<!`."""
    body: "Node | None" = None
    """Of a look-around."""


@dataclass(frozen=True, slots=True)
class Unknown:
    """A back-reference, a condition or the like. It may match any text, or none."""

    source: str
    body: "Node | None" = None


@dataclass(frozen=True, slots=True)
class Concat:
    items: "tuple[Node, ...]"


@dataclass(frozen=True, slots=True)
class Choice:
    branches: "tuple[Node, ...]"


@dataclass(frozen=True, slots=True)
class Repeat:
    body: "Node"
    least: int
    most: int | None


Node: TypeAlias = Char | CharSet | Assertion | Unknown | Concat | Choice | Repeat


@dataclass
class _Group:
    opening: Token
    ignore_case: bool
    branches: list[list[Node]] = field(default_factory=lambda: [[]])

    def closed(self) -> Node:
        branches = [items[0] if len(items) == 1 else Concat(tuple(items)) for items in self.branches]
        body = branches[0] if len(branches) == 1 else Choice(tuple(branches))
        if self.opening.kind is Kind.LOOK:
            return Assertion(self.opening.text, body)
        is_condition = self.opening.text == "(?" or self.opening.text.startswith("(?(")
        return Unknown(self.opening.text, body) if is_condition else body


@lru_cache(maxsize=32)
def parse(pattern: str) -> Node:
    """The tree, without its groups. Raises `BadInput` if no engine could read the pattern, or it is too large."""
    groups = [_Group(Token(Kind.OPEN, ""), ignore_case=False)]
    repeats = -1  # How many repeats follow the last item; -1 where there is nothing to repeat.
    for token in tokens(pattern):
        group, items = groups[-1], groups[-1].branches[-1]
        if token.kind is Kind.REPEAT:
            if repeats < 0:
                raise invalid(f"nothing stands before the {token.text} to be repeated")
            items.append(_repeated(items.pop(), token))
        elif token.kind in (Kind.OPEN, Kind.LOOK):
            groups.append(_Group(token, flag_after(token, "i", group.ignore_case)))
        elif token.kind is Kind.CLOSE:
            if len(groups) == 1:
                raise invalid("unopened group")
            groups.pop()
            groups[-1].branches[-1].append(group.closed())
        elif token.kind is Kind.FLAGS:
            group.ignore_case = flag_after(token, "i", group.ignore_case)
        elif token.kind is Kind.BAR:
            group.branches.append([])
        else:
            items.append(_leaf(token, group.ignore_case))
        is_start = token.kind in (Kind.OPEN, Kind.LOOK, Kind.FLAGS, Kind.BAR)
        repeats = -1 if is_start else repeats + 1 if token.kind is Kind.REPEAT else 0
        if len(groups) > _MAX_DEPTH or repeats > 2:
            raise invalid("its groups or repeats are nested too deeply")
    if len(groups) > 1:
        raise invalid("unclosed group")
    tree = groups[0].closed()
    if expanded_size(tree) > max(MAX_SIZE, len(pattern)):
        raise TooLarge(
            f"The regex is too large: written out, its repeats pass the limit of {MAX_SIZE:,} characters. "
            "Use + or * in place of the large counts."
        )
    return tree


def expanded_size(node: Node) -> int:
    """How many characters and sets the pattern has when its counted repeats are written out."""
    match node:
        case Concat(parts) | Choice(parts):
            return sum(map(expanded_size, parts)) or 1
        case Repeat(body, least, most):
            # `regex` writes `x+` as `xx*`, so nested ones double.
            return expanded_size(body) * (least + 1 if most is None else max(most, 1))
        case Assertion(_, inner) | Unknown(_, inner) if inner is not None:
            return 1 + expanded_size(inner)
    return 1


def _repeated(body: Node, token: Token) -> Repeat:
    least, most = (count.lstrip("0")[:12] or count[:1] for count in token.value.split(","))
    if most and int(most) < int(least):
        raise invalid(f"the counts in {token.text} are in the wrong order")
    return Repeat(body, int(least), int(most) if most else None)


def _leaf(token: Token, ignore_case: bool) -> Node:
    if token.kind is Kind.CHAR:
        return Char(token.value, ignore_case)
    if token.kind is Kind.SET:
        return CharSet(token.text, _listed(members(token.text)) if token.text[0] == "[" else None, ignore_case)
    return Assertion(token.value) if token.kind is Kind.ASSERTION else Unknown(token.text)


def _listed(read: list[Token]) -> frozenset[str] | None:
    is_plain = read[0].text == "["
    chars: set[str] = set()
    for before, token, after in zip(read, read[1:], read[2:], strict=False):
        if token.kind is Kind.REPEAT and after.kind is Kind.CHAR:
            if before.value > after.value:
                raise invalid(f"the range {before.text}-{after.text} is in the wrong order")
            chars.update(map(chr, range(ord(before.value), ord(after.value))[:129]))
        elif token.kind is Kind.CHAR:
            chars.add(token.value)
        else:
            is_plain = False
    return frozenset(chars) if is_plain and len(chars) <= 128 else None
