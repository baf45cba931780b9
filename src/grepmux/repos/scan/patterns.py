"""What a query asks of a search program."""

import re
from collections.abc import Sequence
from functools import lru_cache

from grepmux.api import Mode, Query, escape_regex
from grepmux.api.dialect import Dialect, has_word_edges, needs_pcre, written
from grepmux.kit.regexes import (
    AllOf,
    Assertion,
    Char,
    CharSet,
    Condition,
    Literal,
    Node,
    Unknown,
    nodes,
    parse,
    required,
)

_LEAST_LITERAL = 3
_MAX_LITERALS = 20


def is_whole_word(query: Query) -> bool:
    return query.word or query.mode is Mode.SYMBOL


@lru_cache(maxsize=16)
def ripgrep_arguments(query: Query) -> Sequence[str]:
    """Raises `BadInput` for a regex that is invalid or too large."""
    arguments = ["--case-sensitive" if query.case_sensitive else "--ignore-case"]
    arguments += ["--multiline"] if query.multiline else []
    is_pcre = query.mode is Mode.REGEX and (needs_pcre(query.text) or has_word_edges(query.text))
    pattern = written(query.pattern, Dialect.PCRE if is_pcre else Dialect.RUST, crlf=query.multiline)
    if _has_word_ends(query):
        # Unlike --word-regexp, this also holds beside a byte that is no UTF-8.
        pattern = rf"\b{pattern}\b"
    elif is_whole_word(query):
        arguments.append("--word-regexp")
    if query.mode is Mode.REGEX and "$" in query.text and "\\r" not in query.text:
        arguments.append("--crlf")
    # As two arguments: rg 13 drops a leading `=` from the joined form.
    return [*arguments, *(["--pcre2"] if is_pcre else []), "--regexp", pattern]


def pcre_pattern(query: Query) -> str:
    pattern = written(query.pattern, Dialect.PCRE)
    pattern = rf"(?<!\w)(?:{pattern})(?!\w)" if is_whole_word(query) else pattern
    # The verbs give ripgrep's meaning to `$` before a CR, and to \w and \b beyond ASCII.
    return f"(*ANYCRLF)(*UCP)(?m){pattern}"


def depends_on_encoding(query: Query) -> bool:
    """Whether the raw bytes of a file in Latin-1, GBK or the like may lack a match that its text has."""
    if is_whole_word(query) and not _has_word_ends(query):
        return True
    return (
        any(map(_looks_past_ascii, nodes(parse(query.text))))
        if query.mode is Mode.REGEX
        else not query.pattern.isascii()
    )


def checks_word_edges(query: Query) -> bool:
    """Whether raw bytes may give a match that the text does not have, as `caf` is a word of `caf\\xe9`."""
    return is_whole_word(query) or (query.mode is Mode.REGEX and r"\b" in query.text)


def ascii_clue(query: Query) -> Query | None:
    """A quick query that the raw bytes of every matching file match, if there is one that few others do."""
    literals = _best_literals(required(query.pattern))
    if not literals or len(literals) > _MAX_LITERALS or min(len(each.text) for each in literals) < _LEAST_LITERAL:
        return None
    is_sensitive = query.case_sensitive and not any(literal.ignore_case for literal in literals)
    return Query("|".join(escape_regex(literal.text) for literal in literals), Mode.REGEX, is_sensitive)


def _has_word_ends(query: Query) -> bool:
    is_text = query.mode in (Mode.LITERAL, Mode.SYMBOL)
    return is_text and is_whole_word(query) and re.fullmatch(r"(?as)\w(?:.*\w)?", query.text) is not None


def _looks_past_ascii(node: Node) -> bool:
    match node:
        case Char(char):
            return not char.isascii()
        case CharSet(_, chars):
            return chars is None or not "".join(chars).isascii()
        case Assertion(source):
            return source not in ("^", "$", r"\A", r"\z", r"\b")
    return isinstance(node, Unknown)


def _best_literals(condition: Condition) -> list[Literal]:
    """ASCII literals of which a text that meets the condition holds one. Empty if there are none."""
    if isinstance(condition, Literal):
        return [Literal(max(re.split(r"[^ -~]", condition.text), key=len), condition.ignore_case)]
    choices = [_best_literals(part) for part in condition.parts]
    if isinstance(condition, AllOf):
        return max(choices, key=lambda each: min((len(literal.text) for literal in each), default=0), default=[])
    return [literal for choice in choices for literal in choice] if all(choices) else []
