"""How the text of a `search` becomes a query: as a literal, a regex, both, a shape or a sentence."""

import re
from dataclasses import replace

from grepmux.api import BadInput, Mode, Query, clip, escape_regex
from grepmux.kit import regexes
from grepmux.query.dialects import (
    call_meant,
    from_basic,
    has_filters,
    has_regex_signs,
    has_strong_regex_signs,
    repaired,
)
from grepmux.query.frames import is_trace
from grepmux.query.limits import MAX_QUERY, MAX_REPORT, check_text
from grepmux.query.names import read_name
from grepmux.query.prose import is_report, is_sentence, question
from grepmux.query.request import Reading

_LONGEST_QUOTATION = 2000
"""A longer report is not looked for word by word."""
_CODE_OPERATOR = re.compile(
    r"\(\)|\+\+|\*\*|\?\.|\?\?|&&|\|\||[+*|^]=| [*+?|^] |\$[\w{(]|\w\^\w|\w\*[ ,)>]|\w\?[:),]|\\\d"
)
"""As a regex these are valid, and match what nobody meant."""
_MEMBER = re.compile(r"(?:\w+(?:\.|::))*[A-Z]\w*(?:\.|::|#)\w+")
_ONLY_WILDCARDS = re.compile(r"(?:[^\\+?*()\[\]{}^$]|\.[*+])*")


def read_query(
    text: str, mode: str = "auto", case: str = "smart", *, word: bool = False, multiline: bool = False
) -> Reading:
    is_prose = mode in ("auto", "semantic") and len(text.split(None, 20)) > 20
    check_text(text, "query", blank_is_fine=mode in ("literal", "regex"), limit=MAX_REPORT if is_prose else MAX_QUERY)
    if mode == "semantic":
        return Reading(text, Mode.SEMANTIC, ranked=question(text))
    if mode == "structural":
        return Reading(text, Mode.STRUCTURAL, (Query(text.strip(), Mode.STRUCTURAL),))
    text = text.replace("\r\n", "\n").strip("\n")
    if mode == "regex":
        reading = Reading(text, Mode.REGEX, (_regex(text, case, multiline),))
    elif mode == "literal":
        reading = Reading(text, Mode.LITERAL, (_literal(text, case),))
    else:
        reading = replace(_auto(text, case, multiline), member=member_in(text))
    if not word:
        return reading
    exact = tuple(replace(query, word=True) for query in reading.exact)
    return replace(reading, exact=exact, literal=reading.literal and replace(reading.literal, word=True))


def named_in(query: Query) -> str | None:
    """The name that an exact query is about, if any: `send` for `send`, `def send`, `client.send(`."""
    found = re.search(r"(?:^|[\s.:>])([^\W\d]\w*[?!]?)\s*\(?\)?$", query.text[-200:].replace("\\b", ""))
    return found[1] if found and not query.multiline and query.mode is not Mode.STRUCTURAL else None


def member_in(text: str) -> Query | None:
    return read_name(text) if len(text) <= 200 and _MEMBER.fullmatch(text) else None


def _auto(text: str, case: str, multiline: bool) -> Reading:
    lines = [line for line in text.split("\n") if line.strip()]
    if len(text) > MAX_QUERY:
        return Reading(
            text, Mode.SEMANTIC, ranked=question(text), note=f"read {MAX_QUERY:,} of {len(text):,} characters"
        )
    if is_trace(text):
        return Reading(text, Mode.SEMANTIC, (_literal(lines[0].strip(), case),) * (len(lines) == 1), question(text))
    if len(lines) > 1:
        in_a_row = _lines_in_a_row(lines, case)
        if is_report(lines):
            return Reading(text, Mode.SEMANTIC, (in_a_row,) * (len(text) <= _LONGEST_QUOTATION), question(text))
        return Reading(text, Mode.LITERAL, (in_a_row,), advice="for code that is only similar, pass mode=semantic")
    text, advice = lines[0], call_meant(lines[0])
    is_foreign = advice and (has_filters(text) or text.strip()[0] in "\"'`/")
    if not is_foreign and is_sentence(text.strip()):
        return Reading(text, Mode.SEMANTIC, (_literal(text.strip(), case),), question(text), advice=advice)
    literal, patterns = _literal(text, case), _regex_readings(text)
    if not patterns:
        return Reading(text, Mode.LITERAL, (literal,), advice=advice)
    # One scan finds every reading. A regex made of wildcards alone finds its own text too.
    own_text = [] if patterns == [text] and _ONLY_WILDCARDS.fullmatch(text) else [escape_regex(text)]
    joined = patterns[0] if len(patterns + own_text) == 1 else "|".join([*own_text, *(f"(?:{p})" for p in patterns)])
    regex = replace(_regex(joined, case, multiline), case_sensitive=_is_sensitive(_letters_of(text), case))
    note = "" if patterns[-1] == text else f"read as the regex {clip(patterns[-1], width=120)}"
    mode = Mode.REGEX if has_regex_signs(text) or note else Mode.LITERAL
    return Reading(text, mode, (regex,), None, replace(literal, case_sensitive=regex.case_sensitive), note, advice)


def _regex_readings(text: str) -> list[str]:
    """The regexes that one line may stand for, if they differ from its literal. The likeliest is last."""
    is_meant = has_strong_regex_signs(text)
    if escape_regex(text) == text or (not is_meant and not has_regex_signs(text) and _CODE_OPERATOR.search(text)):
        return []
    candidates = [repaired(text) if is_meant else text, from_basic(text)]
    return [pattern for pattern in dict.fromkeys(candidates) if pattern and _is_worth_searching(pattern, is_meant)]


def _is_worth_searching(pattern: str, is_meant: bool) -> bool:
    try:
        regexes.check(pattern)
    except regexes.TooLarge:
        if is_meant:
            raise
        return False
    except BadInput:
        return False
    # One that matches nothing at all, as `a||b` does, would match every line.
    return not regexes.can_match_empty(pattern) or pattern.startswith("^") or pattern.endswith("$") or pattern == ".*"


def _regex(pattern: str, case: str, dot_matches_line_end: bool) -> Query:
    pattern = pattern.replace("\n", "\\n")
    regexes.check(pattern)
    across_lines = dot_matches_line_end or regexes.names_line_end(pattern)
    sensitive = _is_sensitive(_letters_of(pattern), case)
    return Query("(?s)" * dot_matches_line_end + pattern, Mode.REGEX, sensitive, multiline=across_lines)


def _literal(text: str, case: str) -> Query:
    if "\n" in text:
        return Query(escape_regex(text).replace("\n", "\\n"), Mode.REGEX, _is_sensitive(text, case), multiline=True)
    return Query(text, Mode.LITERAL, _is_sensitive(text, case))


def _lines_in_a_row(lines: list[str], case: str) -> Query:
    pattern = r"[ \t]*\n\s*".join(escape_regex(line.strip()) for line in lines)
    return Query(pattern, Mode.REGEX, _is_sensitive("".join(lines), case), multiline=True)


def _letters_of(pattern: str) -> str:
    return re.sub(r"\\[pPxu]\{[^}]*\}|\\x\w\w|\\[pP]\w|\\.|\(\?P?<\w+>", "", pattern)


def _is_sensitive(letters: str, case: str) -> bool:
    return case == "sensitive" or (case == "smart" and letters != letters.lower())
