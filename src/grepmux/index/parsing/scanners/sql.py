"""SQL of any dialect: what `CREATE` makes, and the columns of tables."""

import re
from itertools import islice, pairwise

from grepmux.index.parsing.marks import Marks
from grepmux.index.parsing.scanners.tokens import Tokens, token_pattern

_COMMENT = rb"--[^\n]*|/\*.*?(?:\*/|\Z)"
_ESCAPING_STRING = rb"'(?:\\.|''|[^'\\])*+'"
_OTHER_STRINGS = rb'"[^"\n]*+"|`[^`\n]*+`|\[[A-Za-z_][\w $#-]*+\]|(?P<tag>\$(?:[A-Za-z_]\w*)?\$).*?(?P=tag)'
_WORD = rb"[A-Za-z_#\x80-\xff][\w#\x80-\xff]*+(?:\$\w+)*+|@\w+@"
_STANDARD = token_pattern(_COMMENT, rb"[eE]%s|'(?:''|[^'])*+'|%s" % (_ESCAPING_STRING, _OTHER_STRINGS), _WORD)
# MySQL escapes with backslashes, has `#` comments, and uses `$$` to end a statement rather than to quote one.
_MYSQL = token_pattern(_COMMENT + rb"|#[^\n]*", _ESCAPING_STRING + rb'|"[^"\n]*+"|`[^`\n]*+`', _WORD)
_IS_MYSQL = re.compile(rb"(?im)^delimiter\s|^(?:create|insert)\b[\w ]*`|^\) *engine\b")

_KINDS = {
    **dict.fromkeys((b"FUNCTION", b"PROCEDURE", b"PROC", b"AGGREGATE", b"MACRO"), "function"),
    **dict.fromkeys((b"TYPE", b"DOMAIN"), "type"),
    **dict.fromkeys((b"SCHEMA", b"PACKAGE"), "module"),
    **dict.fromkeys((b"TRIGGER", b"EVENT"), "trigger"),
    b"TABLE": "table",
    b"VIEW": "view",
    b"INDEX": "index",
    b"SEQUENCE": "variable",
}
_NEVER_MODIFIERS = frozenset(b"; ( ON TO AS FOR FROM WITH USER ROLE DATABASE EXTENSION POLICY RULE PUBLICATION".split())
_BEFORE_THE_NAME = frozenset(b"IF NOT EXISTS CONCURRENTLY BODY ONLY TRIGGER".split())
_NO_COLUMNS = frozenset(b"CONSTRAINT PRIMARY FOREIGN UNIQUE CHECK LIKE".split())
_COLUMNS_OR_CLAUSES = frozenset(b"KEY INDEX FULLTEXT SPATIAL EXCLUDE PERIOD".split())
_BEFORE_THE_BODY = (b"AS", b"IS", b"BEGIN")
_LOOPS_AND_BRANCHES = (b"IF", b"LOOP", b"WHILE", b"REPEAT", b"FOR")


def scan(code: bytes, marks: Marks) -> None:
    pattern = _MYSQL if _IS_MYSQL.search(code) else _STANDARD
    tokens = Tokens(pattern, code, marks)
    _scan_statements(tokens)
    for at in tokens.all:
        if tokens.is_string(at) and tokens[at].startswith(b"$"):
            # A routine's body is a string. What it creates when it is called is no definition, but `DO` runs at once.
            quote = tokens[at].index(b"$", 1) + 1
            body = Tokens(pattern, code, marks, range(tokens.start(at) + quote, tokens.end(at) - quote))
            if tokens[at - 1].upper() == b"DO":
                _scan_statements(body)
        elif tokens.is_string(at) and tokens[at][:1] in b'"`[':
            marks.references[tokens.start(at) + 1] = 0, tokens.end(at) - 1, "reference"


def _scan_statements(tokens: Tokens) -> None:
    starts = [at for at in tokens.all if tokens[at].upper() in (b"CREATE", b"ALTER") or _ends_batch(tokens, at)]
    reached = 0
    for place, first in enumerate(starts):
        if first < reached:
            continue
        # Where no `;` ends a statement, the next one at the left margin does.
        later = (starts[index] for index in range(place + 1, len(starts)))
        limit = next((at for at in later if _is_at_margin(tokens, at) or _follows_semicolon(tokens, first, at)), None)
        within = range(first, len(tokens.all) if limit is None else limit)
        if tokens[first].upper() == b"CREATE":
            reached = _scan_create(tokens, within)
        elif tokens[first].upper() == b"ALTER" and tokens[first + 1].upper() == b"TABLE":
            _scan_added_columns(tokens, within)


def _scan_create(tokens: Tokens, within: range) -> int:
    """Returns the token at which the statement ends."""
    first, keyword = within.start, _keyword(tokens, within)
    if keyword is None:
        return first
    kind, (owner, name) = _KINDS[tokens[keyword].upper()], _dotted_name(tokens, keyword + 1)
    if name not in within or tokens[name].upper() == b"ON":
        return first
    is_package = tokens[keyword].upper() == b"PACKAGE"
    rest = range(name, within.stop)
    last = within[-1] if is_package else _last_token(tokens, rest, has_blocks=kind in ("function", "trigger"))
    has_columns = kind in ("table", "type")
    openers = (b"(", b"AS") if has_columns else _BEFORE_THE_BODY
    body = next((at for at in tokens.level(range(name + 1, last)) if tokens[at].upper() in openers), None)
    tokens.define(kind, name, first, last, None if kind == "type" else body, owner)
    if has_columns and body is not None and tokens[columns := body + (kind == "type" and tokens[body] != b"(")] == b"(":
        for column in tokens.split(tokens.inside(columns), lambda at: tokens[at] == b","):
            if _is_column(tokens, column[0]):
                tokens.define("property", column[0], column[0], column[-1])
    if is_package:
        members = [at for at in tokens.level(rest) if tokens[at].upper() in (b"FUNCTION", b"PROCEDURE")]
        for member, following in pairwise([*members, within.stop]):
            end = _last_token(tokens, range(member, following), has_blocks=True)
            body = next((at for at in tokens.level(range(member, end)) if tokens[at].upper() in _BEFORE_THE_BODY), None)
            tokens.define("function", member + 1, member, end, body)
    return last


def _scan_added_columns(tokens: Tokens, within: range) -> None:
    owner, table = _dotted_name(tokens, within.start + 2)
    rest = range(table + 1, _last_token(tokens, within, has_blocks=False) + 1)
    for action in tokens.split(rest, lambda at: tokens[at] == b","):
        name = next((at for at in action[1:] if tokens[at].upper() not in (b"COLUMN", *_BEFORE_THE_NAME)), None)
        if tokens[action[0]].upper() == b"ADD" and name is not None and _is_column(tokens, name):
            tokens.define("property", name, action[0], action[-1], owner=(*owner, tokens.name(table)))


def _keyword(tokens: Tokens, within: range) -> int | None:
    """The word that says what is created, past such words as `OR REPLACE` and `DEFINER=...`."""
    for at in islice(within, 1, 24):
        if tokens[at].upper() in _KINDS:
            return at
        if tokens[at].upper() in _NEVER_MODIFIERS:
            break
    return None


def _dotted_name(tokens: Tokens, at: int) -> tuple[list[str], int]:
    while tokens[at].upper() in _BEFORE_THE_NAME and tokens[at + 1] not in (b"(", b"."):
        at += 1
    owner = []
    while tokens[at + 1] == b".":
        # `@extschema@` is a placeholder that PostgreSQL fills in.
        owner += [] if tokens[at].startswith(b"@") else [tokens.name(at)]
        at += 2
    return owner, at


def _last_token(tokens: Tokens, within: range, *, has_blocks: bool) -> int:
    """The `;` that ends a statement. In a routine that is the one after the `END` of its outermost `BEGIN`."""
    depth, in_declarations = 0, False
    for at in tokens.level(within):
        word, before, after = (tokens[near].upper() for near in (at, at - 1, at + 1))
        if word == b";" and depth <= 0 and not in_declarations:
            return at
        if not has_blocks:
            continue
        if word in (b"AS", b"IS", b"DECLARE") and not depth and tokens.is_word(at + 1):
            in_declarations |= after not in (b"NOT", b"NULL", b"DISTINCT", b"RETURN")
        elif word == b"CASE" and before != b"END":
            depth += 1
        elif word == b"BEGIN" and not after.startswith(b"TRAN"):
            depth, in_declarations = depth + 1, in_declarations and after == b"TRY"
        elif word == b"END" and after not in _LOOPS_AND_BRANCHES:
            depth -= 1
            if depth <= 0 and not in_declarations and after in (b"$", b"/"):
                return at
    return within[-1]


def _is_column(tokens: Tokens, at: int) -> bool:
    word = tokens[at].upper()
    is_clause = word in _COLUMNS_OR_CLAUSES and (
        tokens[at + 1].upper() in (b"KEY", b"INDEX", b"USING", b"FOR")
        or any(tokens[at + ahead] == b"(" and not tokens[at + ahead + 1].isdigit() for ahead in (1, 2))
    )
    return word not in _NO_COLUMNS and not is_clause and not word.startswith(b"'")


def _ends_batch(tokens: Tokens, at: int) -> bool:
    return tokens[at].upper() in (b"GO", b"/", b"DELIMITER") and _is_at_margin(tokens, at)


def _is_at_margin(tokens: Tokens, at: int) -> bool:
    return tokens.code[tokens.start(at) - 1 : tokens.start(at)] in (b"", b"\n")


def _follows_semicolon(tokens: Tokens, first: int, at: int) -> bool:
    """Routines hold statements of their own, so this ends only the other statements."""
    keyword = _keyword(tokens, range(first, at))
    return tokens[at - 1] == b";" and (
        keyword is None or _KINDS[tokens[keyword].upper()] not in ("function", "trigger", "module")
    )
