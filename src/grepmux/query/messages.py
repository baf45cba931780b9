"""Log and error messages with their values filled in, and the lines of code that may have formatted them."""

import re

from grepmux.api import Mode, Query

_LONGEST_MESSAGE = 600
_MOST_WORDS = 12
_QUESTION = re.compile(r"(?i)^(?:how|what|where|why|which|who|when|does|is there|show me)\b|\?$")
_PREFIX = re.compile(
    r"^(?:[\s|:-]*(?:[\d:.,/TZ+-]{6,}|\[[^\]]*\]|(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FATAL|CRITICAL|TRACE)\b(?::[\w.]+:)?"
    r"|[\w.$]*(?:Error|Exception|Warning)\w*:|[a-z]\w*(?:\.\w+)+(?::\d+)?(?= ?[:-] )|panic:|error:))+[\s|:-]*"
)
_VALUE = re.compile(r"\S*\d\S*|'[^']*'|\"[^\"]*\"|\S*[/@\\]\S*")
_STRING = re.compile(r"\"((?:\\.|[^\"\\])*)\"|'((?:\\.|[^'\\])*)'|`([^`]*)`")
_PLACEHOLDER = re.compile(r"[$#]?\{[^{}]*\}|\\\([^()]*\)|%(?:\(\w+\)|\d+\$|\[\d+\])?[-+#\d.*l]*[a-zA-Z@]|\$\w+|\\[nrt]")


def is_log_line(line: str) -> bool:
    """Whether a line with too few words for a sentence is still a message: it has a log's prefix, or values."""
    if _PREFIX.match(line) and " " in line and _words_of(line):
        return len(_words_of(line)) >= 2
    has_value = re.search(r"(?:^|[ =])(?:[\d#][\w.:-]*|/[\w./-]+)[,.:)]?(?: |$)", line)
    return bool(has_value) and len(_words_of(line)) >= 2 and not re.search(r"\w[(\[]|[;{}]| = ", line)


def message_query(text: str) -> Query | None:
    """A search for the lines that hold two of a message's words in order. None for text that is no message."""
    words = _words_of(text)[:_MOST_WORDS]
    if len(text) > _LONGEST_MESSAGE or "\n" in text or _QUESTION.search(text) or len(words) < 2:
        return None
    # A word between two others may be a value.
    pairs = [(one, other) for gap in (1, 2) for one, other in zip(words, words[gap:], strict=False)]
    telling = [f"{one}.+{other}" for one, other in pairs if len(one) + len(other) >= 7]
    return Query("|".join(dict.fromkeys(telling)), Mode.REGEX) if telling else None


def formatted_share(message: str, code: str) -> float:
    """How much of a message the strings in some lines of code account for, from 0 to 1.

    A string counts only if all its fixed parts are in the message, in their order.
    """
    covered: set[int] = set()
    strings = [found[1] or found[2] or found[3] or "" for found in _STRING.finditer(code)]
    # A line of a string that spans several has no quotes around it.
    strings += [line.strip(" \t\"'`\\") for line in code.split("\n") if len(line.split()) >= 3]
    for string in strings:
        places, position = list[int](), 0
        for part in _PLACEHOLDER.split(string):
            if (position := message.find(fixed := re.sub(r"\\(.)|%(%)", r"\1\2", part).strip(), position)) < 0:
                break
            places += range(position, position + len(fixed))
            position += len(fixed)
        else:
            covered.update(places)
    prefix = _PREFIX.match(message)
    bare = _VALUE.sub(lambda value: " " * len(value[0]), message)
    letters = [n for n, char in enumerate(bare) if char.isalpha() and n >= (prefix.end() if prefix else 0)]
    matched = sum(position in covered for position in letters)
    return matched / len(letters) if matched >= 8 else 0.0


def _words_of(message: str) -> list[str]:
    return re.findall(r"[^\W\d_]{2,}", _VALUE.sub(" ", _PREFIX.sub("", message)))
