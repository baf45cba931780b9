"""Protocol Buffers: messages, enums, services and their members."""

from grepmux.index.parsing.marks import PACKAGE, SCOPE, Marks
from grepmux.index.parsing.scanners.tokens import DEEPEST, Tokens, token_pattern

_TOKEN = token_pattern(rb"//[^\n]*|/\*.*?(?:\*/|\Z)", rb""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'""")
_KINDS = {b"message": "struct", b"enum": "enum", b"service": "interface", b"rpc": "method"}
_NO_FIELDS = (b"option", b"syntax", b"edition", b"reserved", b"extensions", b"import")


def scan(code: bytes, marks: Marks) -> None:
    tokens = Tokens(_TOKEN, code, marks)
    _scan_block(tokens, tokens.all, b"", 0)


def _scan_block(tokens: Tokens, within: range, holder: bytes, depth: int) -> None:
    for statement in tokens.split(within, lambda at: tokens[at] in (b";", b"{")):
        first, last = statement[0], statement[-1]
        keyword, body = tokens[first], last if tokens[last] == b"{" else None
        equals = next((at for at in statement if tokens[at] == b"="), None)
        if keyword == b"package" and not depth:
            tokens.define(PACKAGE, first + 1, first, last).name = "".join(map(tokens.name, statement[1:-1]))
        elif keyword in _NO_FIELDS:
            continue
        elif equals is not None and equals > first:
            kind = "constant" if holder == b"enum" else "property" if body is None else "struct"
            tokens.define(kind, equals - 1, first, last, body)
        elif keyword in _KINDS:
            tokens.define(_KINDS[keyword], first + 1, first, last, body)
        elif keyword == b"extend":
            tokens.define(SCOPE, max(first, last - 1), first, last, body)
        elif keyword == b"oneof":
            # Its fields belong to the message, so it ends with its own name.
            tokens.define("property", first + 1, first, first)
        if body is not None and depth < DEEPEST:
            _scan_block(tokens, tokens.inside(body), keyword, depth + 1)
