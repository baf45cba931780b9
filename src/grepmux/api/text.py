"""Bytes to lines, the same way in every backend, so that all agree with `grep -n`."""

import codecs
import re

LINE_WIDTH = 200
"""How many characters of a long line a reply shows."""

BINARY_PROBE = 64 * 1024
"""ripgrep's first buffer: a NUL within it makes it skip the whole file."""

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_LEGACY = ["cp949", "cp932", "euc_jp", "gb18030", "big5", "cp1251", "koi8_r", "cp1253", "cp1252"]


def is_binary(data: bytes) -> bool:
    """Whether a file that starts with `data` is no text. UTF-16 with a BOM is text."""
    return not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and b"\0" in data[:BINARY_PROBE]


def encoding_of(data: bytes) -> str:
    """The codec of a file: by its BOM, as UTF-8, by its `coding:` comment, else a guess among the legacy ones."""
    for bom, name in _BOMS:
        if data.startswith(bom):
            return name
    if _decodes(data, "utf-8"):
        return "utf-8"
    if declared := re.search(rb"coding[:=][ \t]*[\"']?([-\w.]+)", data[:200]):
        name = declared[1].decode()
        if _decodes(data, name) and b"a\n".decode(name, "replace") == "a\n":
            return name
    return _guess_legacy(data)


def decode(data: bytes) -> str:
    """A file's text, without its BOM. Never fails, and never moves a line break."""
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


def _decodes(data: bytes, codec: str) -> bool:
    try:
        data.decode(codec)
    except (UnicodeError, LookupError):
        return False
    return True


def _guess_legacy(data: bytes) -> str:
    sample = b"\n".join(line[:2000] for line in data[: 1 << 22].split(b"\n") if not line.isascii())[: 1 << 16]
    as_utf8 = sample.decode("utf-8", "replace")
    damaged = as_utf8.count("\ufffd")
    if len(re.findall("[^\0-\x7f\ufffd]", as_utf8)) >= 2 * damaged:
        return "utf-8"
    # Statistical detectors fail on a few characters, so the two clear cases come first:
    # accents stand alone among ASCII letters, and Korean decodes to nothing but Hangul.
    runs = re.findall(rb"[\x80-\xff]+", sample)
    western = "cp1252" if _decodes(data, "cp1252") else "latin-1"
    if sum(map(len, runs)) < 1.5 * len(runs):
        return western
    if _decodes(data, "euc_kr") and not re.search("[\u3040-\u9fff\uf900-\ufaff]", sample.decode("euc_kr", "replace")):
        return "cp949"
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_LEGACY).best()
    return best.encoding if best else western
