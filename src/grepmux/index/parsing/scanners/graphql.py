"""GraphQL: the types of a schema with their fields, and named operations and fragments."""

from itertools import pairwise

from grepmux.index.parsing.marks import SCOPE, Marks
from grepmux.index.parsing.scanners.tokens import Tokens, token_pattern

# A description is a string above what it describes, so it is read as a comment.
_TOKEN = token_pattern(
    rb'#[^\n]*|"""(?:\\"""|.)*?(?:"""|\Z)|"(?:\\.|[^"\\\n])*+"(?=[ \t\r]*\n\s*\w)', rb'"(?:\\.|[^"\\\n])*+"'
)
_TYPES = {b"type": "class", b"input": "struct", b"interface": "interface", b"enum": "enum"}
_KINDS = {
    **_TYPES,
    **dict.fromkeys((b"union", b"scalar"), "type"),
    **dict.fromkeys((b"query", b"mutation", b"subscription", b"fragment"), "function"),
    b"directive": "macro",
}
_BEFORE_A_NAME = (b"@", b"=", b"|", b"&", b"on", b"implements", b":")


def scan(code: bytes, marks: Marks) -> None:
    tokens = Tokens(_TOKEN, code, marks)

    def is_last(at: int) -> bool:
        is_followed = tokens[at + 1] in (*_KINDS, b"extend", b"schema")
        return tokens[at] == b"{" or (is_followed and tokens[at] not in (*_BEFORE_A_NAME, *_KINDS, b"extend"))

    for statement in tokens.split(tokens.all, is_last):
        first, last = statement[0], statement[-1]
        at = first + (tokens[first] == b"extend")
        keyword, body = tokens[at], last if tokens[last] == b"{" else None
        if keyword in _KINDS:
            name = at + 1 + (tokens[at + 1] == b"@" and keyword == b"directive")
            tokens.define(SCOPE if at > first else _KINDS[keyword], name, first, last, body)
        if keyword in _TYPES and body is not None:
            _scan_members(tokens, tokens.inside(body), is_enum=keyword == b"enum")


def _scan_members(tokens: Tokens, within: range, *, is_enum: bool) -> None:
    def is_member(at: int) -> bool:
        is_named = tokens.is_word(at) and tokens[at - 1] != b"@"
        return is_named and (is_enum or tokens[at + 1] in (b":", b"("))

    for name, following in pairwise([*filter(is_member, tokens.level(within)), within.stop]):
        kind = "constant" if is_enum else "method" if tokens[name + 1] == b"(" else "property"
        tokens.define(kind, name, name, following - 1)
