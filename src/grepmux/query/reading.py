"""How a user's text becomes a query: as a literal, a regex, a sentence or a symbol."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile

from grepmux.api import BadInput, Mode, Query
from grepmux.query.limits import check_text

_MAX_KEYWORDS = 8

_REGEX_SIGNS = re.compile(
    r"\\[bBwWdDsSpP.()\[\]{}|*+?^$]|\.[*+]|\.\{\d|\(\?[a-z:<=!]|\[\^.+\]|\[[^\]]*(?:a-z|A-Z|0-9|a-f)[^\]]*\]|\][*+{]"
    r"|^\^.|[^\s$]\$$|[^\s|]\|[^\s|=]"
)
_STRONG_REGEX_SIGNS = re.compile(r"\\[bwds]|\.[*+]|^\^|[^\s|]\|[^\s|=]")
_WORD = re.compile(r"""[("'`]*[^\W\d][\w'’./-]*(?:\(\))?[)"'`]*[.,:;!?]*""")
_OPERATOR = re.compile(r"(?:^|\s)(?:[-+*/|&:<>=!]?=+|[=-]>|&&|\|\||[{}])(?:\s|$)|[;{]$")
_DECLARATION = re.compile(
    r"(?:(?:pub|public|private|protected|static|export|default|async)\s+)*(?:def|defp|defmodule|class|fn|func|fun"
    r"|function|struct|enum|trait|impl|interface|type|const|let|var|val|void|new|import|use|return|raise|throw|await)"
    r"\s+\S+$|from\s+\S+\s+import\b|import\s+\S+\s+(?:as|from)\s"
)
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after all an and any are as at be been before being between but by can code could did do does done
        for from happen happens has have how i if implemented in into is it its me my no not of on or our should show
        so that the their them then there these they this those to up us used was we were what when where whether which
        while who why will with work works would you""",
    )
)


@dataclass(frozen=True, slots=True)
class Reading:
    """One way to take the text. A sentence has both: its exact occurrences come before the ranked files."""

    exact: Query | None
    ranked: Query | None = None
    note: str = ""

    @property
    def query(self) -> Query:
        found = self.ranked or self.exact
        assert found is not None
        return found


def read_query(text: str, mode: str, case: str) -> list[Reading]:
    """The readings to try in turn. A second one, in `auto`, is for text that could be either literal or regex."""
    check_text(text, "query", blank_is_fine=mode in ("literal", "regex"))
    if mode == "regex":
        if "\n" in text.rstrip("\r\n") or "\\n" in re.sub(r"\\[^n]|\[[^\]]*\]", "", text):
            raise BadInput("A regex matches within one line. To match across lines, use ripgrep_search with multiline.")
        return [_regex(text.rstrip("\r\n"), case)]
    if mode == "semantic":
        return [Reading(None, _sentence(text))]
    literal = _literal(text, case)
    if mode == "literal":
        return [literal]
    if _is_sentence(text.strip()):
        return [Reading(_literal(text.strip(), case).exact, _sentence(text))]
    if "\n" in text or not re.search(r"[\\*+?|^$\[]", text) or not _is_valid(regex := _regex(text, case)):
        return [literal]
    return [regex, literal] if _REGEX_SIGNS.search(text) else [literal, *([regex] if _may_be_regex(text) else [])]


def named_in(query: Query) -> str | None:
    """The name that an exact query is about, if any: `send` for `send`, `def send`, `client.send(`."""
    found = re.search(r"(?:^|[\s.:>])([^\W\d]\w*[?!]?)\s*\(?\)?$", query.text[-200:].replace("\\b", ""))
    return found[1] if found else None


def _is_sensitive(letters: str, case: str) -> bool:
    return case == "sensitive" or (case == "smart" and letters != letters.lower())


def _literal(text: str, case: str) -> Reading:
    lines = [line for line in re.split(r"\r?\n", text) if line.strip()] or [text.strip("\r\n")]
    line = max((line.strip() for line in lines), key=len) if len(lines) > 1 else lines[0]
    note = f"searched the longest of the query's {len(lines)} lines" if len(lines) > 1 else ""
    return Reading(Query(line, Mode.LITERAL, _is_sensitive(line, case)), note=note)


def _regex(text: str, case: str) -> Reading:
    letters = re.sub(r"\\[pPxu]\{[^}]*\}|\\x\w\w|\\[pP]\w|\\.|\(\?P?<\w+>", "", text)
    return Reading(Query(text, Mode.REGEX, _is_sensitive(letters, case)))


def _is_valid(regex: Reading) -> bool:
    # ripgrep refuses these, where Python takes them as plain text.
    bare = re.sub(
        r"\\[pPxu]\{[^}]*\}|\\[^\w]|\\[bBwWdDsSAztr]|\\x\w\w|\{\d+(?:,\d*)?\}|\[[^\]]+\]", "", regex.query.text
    )
    if "{" in bare or "\\" in bare:
        return False
    try:
        # One that matches an empty line, as `a||b` does, would match every line.
        return regex.query.find("") is None or regex.query.text.startswith("^")
    except BadInput:
        return False


def _may_be_regex(text: str) -> bool:
    return re.search(r"\w[?+*]\w|\w\?$|\w\)[?+*]|\[[a-zA-Z]{2,3}\]\w", text) is not None


def _is_sentence(text: str) -> bool:
    tokens = text.split()
    words = [token for token in tokens if len(token) < 80 and _WORD.fullmatch(token)]
    if len(words) < 2 or 2 * len(words) <= len(tokens) or _DECLARATION.match(text) or not _keywords(text):
        return False
    if _STRONG_REGEX_SIGNS.search(text):
        return len(words) >= 7
    return len(words) >= 5 or not (_OPERATOR.search(text) or _REGEX_SIGNS.search(text))


def _sentence(text: str) -> Query:
    query = Query(" ".join(text.split()), Mode.SEMANTIC, case_sensitive=False)
    return replace(query, keywords=_keywords(text) or (query.text.lower(),))


def _shared_start(one: str, other: str) -> str:
    return "".join(a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _keywords(text: str) -> tuple[str, ...]:
    from Stemmer import Stemmer

    stem = Stemmer("english").stemWord
    words = [word for word in re.findall(r"\w{2,80}", text.lower()) if word not in _STOP_WORDS]
    # A stem is matched as a substring, so it must be a prefix of its word and not too short to mean anything.
    stems = (_shared_start(word, stem(word)) if word.isalpha() else word for word in words)
    distinct = list(dict.fromkeys(short if len(short) > 3 else word for short, word in zip(stems, words, strict=True)))
    longest = sorted(distinct, key=len, reverse=True)[:_MAX_KEYWORDS]
    return tuple(word for word in distinct if word in longest)
