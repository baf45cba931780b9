"""Zoekt's query language, for the double. A parsed query is a function from a document to its matches, or None."""

import re
from typing import NamedTuple

import re2

from grepmux.api import language_of

_FIELDS = {"c": "content", "f": "file", "r": "repo", "b": "branch", "t": "type"}
_FIELD = re.compile(r"(content|file|repo|branch|type|case|lang|sym|regex|[cfrbt]):")
_WORD = re.compile(r'(?:"(?:\\.|[^"\\])*"|\\.|[^\s"\\])+', re.DOTALL)


class Refused(Exception):
    """A query that Zoekt answers with 400."""


class Match(NamedTuple):
    start: int
    end: int
    in_name: bool = False
    symbol: dict | None = None


def parse(query):
    tokens = _tokens(query)
    node = _sequence(tokens, "auto")
    if tokens:
        raise Refused("query: extra tokens found at end input")
    return node


def go_regex(pattern, sensitive=True):
    """RE2 has the syntax of Go's regexes, and like them never backtracks."""
    options = re2.Options()
    options.case_sensitive, options.log_errors = bool(sensitive), False
    try:
        return re2.compile(f"(?m){pattern}", options)
    except re2.error as error:
        raise Refused(f"error parsing regexp: {error.args[0].decode()}") from None


def _tokens(query):
    tokens, rest = [], query.lstrip(" \t")
    while rest and rest[0] != "\n":
        found = None if rest[0] == "-" else _WORD.match(rest)
        if not found and rest[0] != "-":
            raise Refused("query: unterminated quoted string")
        tokens.append(found[0] if found else "-")
        rest = rest[len(tokens[-1]) :].lstrip(" \t")
    return tokens + ([rest] if rest else [])


def _sequence(tokens, case):
    depth, level = 0, []
    for token in tokens:
        depth += (token == "(") - (token == ")")
        if depth < 0:
            break
        level += [token] * (depth == 0)
    case = next((token[5:] for token in level if token.startswith("case:")), case)
    choices = [[]]
    while tokens and tokens[0] != ")" and tokens[0][0] != "\n":
        if tokens[0] == "or":
            tokens.pop(0)
            choices.append([])
        else:
            choices[-1].append(_term(tokens, case))

    def node(document):
        found = [matches for terms in choices if (matches := _all(terms, document)) is not None]
        if not found:
            return None
        return [] if "type:filename" in level else [match for matches in found for match in matches]

    return node


def _all(terms, document):
    matches = []
    for term in terms:
        if (found := term(document)) is None:
            return None
        matches += found
    return matches


def _term(tokens, case):
    token = tokens.pop(0)
    if token == "-":
        inner = _term(tokens, case)
        return lambda document: [] if inner(document) is None else None
    if token == "(":
        inner = _sequence(tokens, case)
        if not tokens or tokens.pop(0) != ")":
            raise Refused("query: missing close paren")
        return inner
    prefix = _FIELD.match(token)
    field = _FIELDS.get(prefix[1], prefix[1]) if prefix else "regex"
    value = re.sub(r'(?s)"((?:\\.|[^"\\])*)"|\\.', _unquote, token[prefix.end() if prefix else 0 :])
    return _atom(field, value, case)


def _unquote(found):
    return found[0] if found[1] is None else re.sub(r"(?s)\\(.)", r"\1", found[1])


def _atom(field, value, case):
    if field in ("case", "type"):
        return lambda document: []
    if field == "lang":
        return lambda document: [] if language_of(document.path) == value.lower() else None
    if field == "branch":
        return lambda document: [] if document.on_branch(value) else None
    sensitive = field == "repo" or case == "yes" or (case == "auto" and re.search(r"(?<!\\)[A-Z]", value))
    if plain := re.fullmatch(r"\(\?i\)(\w+)", value):
        # Zoekt's own fault: the flag is lost and the capitals stay.
        value = plain[1].upper()
    pattern = go_regex(value, sensitive)
    if field == "repo":
        return lambda document: [] if pattern.search(document.project.name) else None
    if field == "sym":
        return lambda document: [match for match in document.symbols if pattern.search(match.symbol["Sym"])] or None

    def find(document):
        in_name = _find(pattern, document.path, True) if field != "content" else []
        return in_name + (_find(pattern, document.text, False) if field != "file" else []) or None

    return find


def _find(pattern, text, in_name):
    matches = []
    # Go reads each byte that is not UTF-8 as U+FFFD.
    for found in pattern.finditer(re.sub("[\udc80-\udcff]", "\ufffd", text)):
        # Go reports no empty match right after another match.
        if found[0] or not matches or matches[-1].end != found.start():
            matches.append(Match(found.start(), found.end(), in_name))
    return matches
