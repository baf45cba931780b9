"""Bytes to lines, the same way in every backend, so that all agree with `grep -n`."""

import codecs
import re

from grepmux.api.files import language_of

LINE_WIDTH = 200
"""How many characters of a long line a reply shows."""

BINARY_PROBE = 8000
"""How many bytes at a file's start tell whether it is binary. git looks at as many."""

WIDE_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
"""The marks of UTF-16 and UTF-32. That of UTF-32 LE starts like that of UTF-16 LE."""

# Below this, chardet has only a few accents to go by, and those are most often Western.
_LEAST_CONFIDENCE = 0.06
_CONTROL_BYTES = bytes([*range(7), *range(14, 27), *range(28, 32)])


def is_binary(data: bytes, path: str = "") -> bool:
    """Whether the file `path`, which starts with `data`, is no text.

    A binary file has a NUL near its start and other control bytes around it. A stray NUL leaves a file text, and a
    file with the name of source code may have more of them. UTF-16 and UTF-32 with a BOM are text.
    """
    head = data[:BINARY_PROBE]
    if b"\0" not in head or head.startswith(WIDE_BOMS):
        return False
    controls = len(head) - len(head.translate(None, _CONTROL_BYTES))
    return controls > (8 + len(head) // 50 if language_of(path) else len(head) // 200)


def encoding_of(data: bytes) -> str:
    """The codec of a file: UTF-8, even with a few damaged bytes, or else the one that chardet names."""
    text = data.decode(errors="replace")
    if 3 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore")) and not data.startswith(WIDE_BOMS):
        return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    import chardet

    # Code is mostly ASCII, which would drown the lines that tell. The first two may declare the encoding.
    telling = (line for number, line in enumerate(data.splitlines()) if number < 2 or not line.isascii())
    found = chardet.detect(data if data.startswith(WIDE_BOMS) else b"\n".join(telling).replace(b"\0", b""))
    return found["encoding"] if found["encoding"] and found["confidence"] >= _LEAST_CONFIDENCE else "cp1252"


def decode(data: bytes) -> str:
    """A file's text, without its BOM. Never fails."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode(encoding_of(data), "replace")


def split_lines(text: str) -> list[str]:
    """Lines as grep counts them: only `\\n` ends one, and a `\\r` before it is dropped."""
    lines = text.replace("\r\n", "\n").split("\n")
    if not lines[-1]:
        lines.pop()
    return lines


def clip(line: str, around: int = 0, width: int = LINE_WIDTH) -> str:
    """At most `width` characters of `line`, keeping the index `around` in view; `…` marks each cut."""
    if len(line) <= width:
        return line
    start = 0 if around < width * 2 // 3 else min(around - width // 3, len(line) - width)
    end = start + width
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")


def printable(name: str) -> str:
    """A file name on one line of valid UTF-8: `\\n` for a line break, `\\xNN` for other odd bytes."""
    return name if name.isprintable() else re.sub("[\0-\x1f\x7f\ud800-\udfff]", _escape, name)


def spellings(path: str) -> list[str]:
    """What a typed path may mean: itself; the name that `printable` wrote so; the same with Windows separators."""
    unescaped = re.sub(r"\\(?:n|x([0-9a-f]{2}))", _unescape, path)
    return [name for name in dict.fromkeys([path, unescaped, path.replace("\\", "/")]) if "\0" not in name]


def _unescape(found: re.Match[str]) -> str:
    byte = int(found[1], 16) if found[1] else ord("\n")
    return chr(0xDC00 + byte if byte > 0x7F else byte)


def _escape(found: re.Match[str]) -> str:
    return "\\n" if found[0] == "\n" else f"\\x{ord(found[0]) & 0xFF:02x}"
