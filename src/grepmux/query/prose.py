"""Telling words from code, and taking the keywords of a sentence."""

import re
from itertools import compress, takewhile

from grepmux.api import Mode, Query
from grepmux.query.dialects import has_regex_signs, has_strong_regex_signs
from grepmux.query.limits import MAX_QUERY
from grepmux.query.messages import is_log_line

_MAX_KEYWORDS = 8
_MAX_LINES_OF_CODE = 40
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Thai, Japanese, Chinese and Korean, whose words cannot be split at spaces."""
_WORD = re.compile(r"""[("'`¿¡]*[^\W\d][\w'’./\u0300-\U0010ffff-]*(?:\(\))?[)"'`]*[.,:;!?]*""")
_PLAIN_WORD = re.compile(r"[^\W\d_][^\W\dA-Z_]*[.,?!]?")
_OPERATOR = re.compile(r"(?:^|\s)(?:[-+*/|&:<>=!]?=+|[=-]>|&&|\|\||[{}])(?:\s|$)|[;{]$")
_COMMENT = re.compile(r"\s*(?:#(?!#)|//|/?\*|--|\"\"\"|''')")
_DECLARATION = re.compile(
    r"(?:(?:pub|public|private|protected|static|export|default|async)\s+)*(?:def|defp|defmodule|class|fn|func|fun"
    r"|function|struct|enum|trait|impl|interface|type|const|let|var|val|void|new|import|use|return|raise|throw|await)"
    r"\s+\S+$|from\s+\S+\s+import\b|import\s+\S+\s+(?:as|from)\s|for\s+\S+(?:,\s*\S+)*\s+(?:in|of)\s+\S+$"
    r"|(?:except|with)\s.+\sas\s+\w+:?$"
)
_CODE_WORDS = frozenset(
    """and as assert async await bool break case catch char class const continue def defer del double elif else elsif
    except export extends false False final float fn for from func function go if impl implements in instanceof int is
    lambda let long mut new nil None not null or package private protected pub public raise return self static struct
    switch this throw throws true True try typeof unless unsigned until var void while with yield""".split()
)
_STOP_WORDS = frozenset(
    """a about after all an and any are as at be been before being between but by can code could did do does done
    for from happen happens has have how i if implemented in into is it its me my no not of on or our should show
    so that the their them then there these they this those to up us used was we were what when where whether which
    while who why will with work works would you""".split()
)


def is_sentence(line: str) -> bool:
    tokens = line.split()
    if len(re.findall(f"[{_UNSPACED}]", line)) >= 4 and not _OPERATOR.search(line):
        return not has_strong_regex_signs(line)
    if is_log_line(line) and not has_strong_regex_signs(line) and not _is_statement(line, tokens):
        return True
    words = [token for token in tokens if len(token) < 80 and _WORD.fullmatch(token)]
    if len(words) < 2 or 2 * len(words) <= len(tokens) or _is_statement(line, tokens) or not _words_of(line):
        return False
    if has_strong_regex_signs(line):
        return len(words) >= 7
    return len(words) >= 5 or not (_OPERATOR.search(line) or has_regex_signs(line))


def is_report(lines: list[str]) -> bool:
    """Whether several lines are something that a person wrote, and not a piece of code to find as it stands."""
    if len(lines) > _MAX_LINES_OF_CODE or any(line.lstrip().startswith(("```", "## ", "### ")) for line in lines):
        return True
    uncommented = [line.strip() for line in lines if not _COMMENT.match(line)]
    is_prose = [is_sentence(line) and not re.search(r"^.{0,30}[=({]|[;,]$", line) for line in uncommented]
    has_long_sentence = any(len(line.split()) >= 4 for line in compress(uncommented, is_prose))
    return has_long_sentence or (bool(is_prose) and all(is_prose))


def question(text: str) -> Query:
    """The query that ranks files by meaning. Of a long report it keeps the start and the end, where the trace is."""
    text = text.strip().replace("\r\n", "\n")
    if len(text) > MAX_QUERY:
        text = f"{text[: MAX_QUERY * 5 // 8]}\n{text[-(MAX_QUERY * 3 // 8 - 1) :]}"
    title = text.partition("\n")[0]
    keywords = _keywords(title if len(_words_of(title)) >= 3 else text) or (title.lower(),)
    return Query(text if "\n" in text else " ".join(text.split()), Mode.SEMANTIC, False, keywords)


def _is_statement(line: str, tokens: list[str]) -> bool:
    """`if not settings.USE_TZ` is made of words, but all except one are keywords or names."""
    ordinary = [token for token in tokens if token not in _CODE_WORDS and _PLAIN_WORD.fullmatch(token)]
    return bool(_DECLARATION.match(line)) or (tokens[0] in _CODE_WORDS and len(ordinary) <= 1)


def _words_of(text: str) -> list[str]:
    spaced = re.findall(r"\w{2,80}", re.sub(f"[{_UNSPACED}]", " ", text.lower()))
    pairs = re.findall(f"(?=([{_UNSPACED}]{{2}}))", text)
    return [word for word in (*spaced, *pairs) if word not in _STOP_WORDS]


def _keywords(text: str) -> tuple[str, ...]:
    from snowballstemmer import stemmer

    stem, words = stemmer("english").stemWord, _words_of(text)
    # A stem is matched as a substring, so it must be a prefix of its word and not too short to mean anything.
    stems = (_shared_start(word, stem(word)) if word.isalpha() else word for word in words)
    distinct = list(dict.fromkeys(short if len(short) > 3 else word for short, word in zip(stems, words, strict=True)))
    longest = sorted(distinct, key=len, reverse=True)[:_MAX_KEYWORDS]
    return tuple(word for word in distinct if word in longest)


def _shared_start(one: str, other: str) -> str:
    return "".join(a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))
