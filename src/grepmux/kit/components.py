"""Separates the scripts of a Vue, Svelte, Astro or HTML file from its markup. Both keep the file's offsets."""

import re
from typing import NamedTuple

_SPACES = bytes(byte if byte == 0x0A else 0x20 for byte in range(256))
_SCRIPT = re.compile(
    rb"""<!--.*?(?:-->|\Z)|<style\b.*?(?:</style|\Z)"""
    rb"""|<script\b(?P<attributes>(?:"[^"]*+"|'[^']*+'|[^>"'])*+)(?<!/)>(?P<code>.*?)(?:</script|\Z)""",
    re.DOTALL,
)
_FRONT_MATTER = re.compile(rb"\s*---[ \t\r]*\n(.*?)^---", re.DOTALL | re.MULTILINE)
_SCRIPT_KIND = re.compile(rb"""\b(?:lang|type)=["']?(?:text/|application/)?([\w+]+)""")
_SCRIPT_LANGUAGES = {b"ts": "typescript", b"typescript": "typescript", b"tsx": "tsx"}
_JAVASCRIPT = (b"js", b"jsx", b"javascript", b"module", b"babel")


class Component(NamedTuple):
    language: str
    """Of the scripts: javascript, typescript or tsx."""
    code: bytes
    """The file with all but its scripts blanked."""
    markup: bytes
    """The file with its scripts, styles and comments blanked."""


def blanked(data: bytes) -> bytes:
    """As many spaces, with the line ends kept."""
    return data.translate(_SPACES)


def split_component(data: bytes, ending: str) -> Component:
    language = "typescript" if ending == ".astro" else "javascript"
    code, markup = bytearray(blanked(data)), bytearray(data)
    front = _FRONT_MATTER.match(data) if ending == ".astro" else None
    scripts = [front.span(1)] if front else []
    for found in _SCRIPT.finditer(data, front.end() if front else 0):
        markup[found.start() : found.end()] = blanked(found[0])
        kind = declared[1] if (declared := _SCRIPT_KIND.search(found["attributes"] or b"")) else b"js"
        if found["code"] and (kind in _SCRIPT_LANGUAGES or kind in _JAVASCRIPT):
            language = _SCRIPT_LANGUAGES.get(kind, language)
            scripts.append(found.span("code"))
    for start, end in scripts:
        code[start:end], markup[start:end] = data[start:end], blanked(data[start:end])
    return Component(language, bytes(code), bytes(markup))
