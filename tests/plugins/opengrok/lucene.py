"""OpenGrok's tokenizers and the part of Lucene's classic query syntax that the double understands."""

from dataclasses import dataclass

import regex

_WORD_OR_NUMBER = r"[\p{L}_][\p{L}\p{N}_]*|[0-9]+\.[0-9]+|[0-9]+"
LINE_TOKEN = regex.compile(_WORD_OR_NUMBER + r"|[@$%^&\-+=?.:]")
"""The tokens that the line finder knows: fewer than the index does."""
FULL_TOKEN = regex.compile(LINE_TOKEN.pattern + r"|[!\[\]{}*/|#<>(),;~]")
SYMBOL_TOKEN = regex.compile(r"[A-Za-z_][A-Za-z0-9_.]*")
_STOP_WORDS = regex.compile(r"a|an|and|are|as|at|be|by|for|if|in|is|it|no|not|of|on|or|that|the|this|to|with|[/:.]")
_LEXEME = regex.compile(
    r'\s*(?:(?P<phrase>"(?:\\.|[^"\\])*")|(?P<regex>/(?:\\.|[^/\\])*/)|(?P<mark>[()+!-]|\^\d+)'
    r'|(?P<field>\w+):|(?P<term>(?:\\.|[^\s()"/:^\[\]{}~!\\])+))',
    regex.DOTALL,
)
_MAX_CLAUSES = 1024


class ParseError(Exception):
    """The server answers 400."""


def tokens(field, text):
    if field == "path":
        return [token.lower() for pair in regex.findall(r"([^/][^/.\s]*)(?:(\.)|\s)?", text) for token in pair if token]
    if field in ("defs", "refs"):
        return SYMBOL_TOKEN.findall(text)
    found = [token.lower() for token in FULL_TOKEN.findall(text)]
    return [token for token in found if not _STOP_WORDS.fullmatch(token)] if field == "hist" else found


@dataclass
class Sequence:
    """Tokens in a row, each given by a pattern: a term, a wildcard, a regex or a phrase."""

    field: str
    patterns: list

    def starts(self, found):
        distinct = set(found)
        first, *rest = ({*filter(pattern.fullmatch, distinct)} for pattern in self.patterns)
        return (
            at
            for at in range(len(found) - len(rest) if first else 0)
            if found[at] in first and all(found[at + step] in allowed for step, allowed in enumerate(rest, 1))
        )

    def matches(self, document):
        return next(self.starts(document.get(self.field, [])), None) is not None

    def leaves(self):
        return [self]


@dataclass
class Boolean:
    must: list
    should: list
    must_not: list
    boosted: bool = False

    def matches(self, document):
        if any(clause.matches(document) for clause in self.must_not):
            return False
        if self.must:
            return all(clause.matches(document) for clause in self.must)
        return any(clause.matches(document) for clause in self.should)

    def leaves(self):
        # The line finder does not look inside a boosted query.
        return [] if self.boosted else [leaf for clause in self.must + self.should for leaf in clause.leaves()]


def parse(field, text, leading_wildcards=True):
    """The query for one request parameter. A bad `/regex/` raises `regex.error`, which the server answers with 500."""
    if field == "path" and not (text.startswith("/") and text.endswith("/")):
        text = regex.sub(r"(\\.)|([:/])", lambda found: found[1] or "\\" + found[2], text)
    text = text.replace("::", r"\:\:").strip()
    lexemes, position = [], 0
    while position < len(text):
        if not (found := _LEXEME.match(text, position)):
            raise ParseError
        lexemes.append((found.lastgroup, found[found.lastgroup]))
        position = found.end()
    if len(lexemes) > 2 * _MAX_CLAUSES:
        raise ParseError
    lexemes.reverse()
    query = _clauses(field, lexemes, leading_wildcards)
    if lexemes:
        raise ParseError
    return query


def _clauses(field, lexemes, leading_wildcards):
    clauses = []
    while not clauses or (lexemes and lexemes[-1] != ("mark", ")")):
        occur = "must"
        if clauses and lexemes[-1] in (("term", "OR"), ("term", "AND")) and lexemes.pop()[1] == "OR":
            occur = "should"
            clauses[-1][0] = "must_not" if clauses[-1][0] == "must_not" else "should"
        if lexemes and lexemes[-1] in (("mark", "-"), ("mark", "!"), ("mark", "+"), ("term", "NOT")):
            occur = "must" if lexemes.pop()[1] == "+" else "must_not"
        own_field = lexemes.pop()[1] if lexemes and lexemes[-1][0] == "field" else field
        clause = _clause(own_field, lexemes, leading_wildcards)
        if lexemes and lexemes[-1][0] == "mark" and lexemes[-1][1].startswith("^"):
            lexemes.pop()
            clause = clause and Boolean([clause], [], [], boosted=True)
        clauses.append([occur, clause])
    by_occur = [[clause for how, clause in clauses if clause and how == of] for of in ("must", "should", "must_not")]
    return Boolean(*by_occur) if any(by_occur) else None


def _clause(field, lexemes, leading_wildcards):
    if not lexemes:
        raise ParseError
    kind, text = lexemes.pop()
    if (kind, text) == ("mark", "("):
        inner = _clauses(field, lexemes, leading_wildcards)
        if not lexemes:
            raise ParseError
        lexemes.pop()
        return inner
    if kind in ("mark", "field") or text in ("AND", "OR", "NOT"):
        raise ParseError
    cased = text if field in ("defs", "refs") else text.lower()
    if kind == "regex":
        return Sequence(field, [regex.compile(regex.sub(r"(\\.)|([$^])", _plain_anchor, cased[1:-1]))])
    pieces = regex.findall(r"\\.|.", cased, regex.DOTALL)
    if kind == "term" and {"*", "?"} & set(pieces):
        if pieces[0] in "*?" and not leading_wildcards:
            raise ParseError
        wild = "".join({"*": ".*", "?": "."}.get(piece) or regex.escape(piece[-1]) for piece in pieces)
        return Sequence(field, [regex.compile(wild)])
    plain = regex.sub(r"\\(.)", r"\1", text[1:-1] if kind == "phrase" else text)
    patterns = [regex.compile(regex.escape(token)) for token in tokens(field, plain)]
    if not patterns:
        return None
    return Sequence(field, patterns) if kind == "phrase" else Boolean([Sequence(field, [p]) for p in patterns], [], [])


def _plain_anchor(found):
    return found[1] or "\\" + found[2]
