"""The headings of Markdown, reStructuredText, AsciiDoc and plain text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_MARKDOWN = (".md", ".markdown", ".mdx", ".mdown", ".mkdn")
_UNDERLINED = (*_MARKDOWN, ".rst", ".txt")
_HASH_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_EQUALS_HEADING = re.compile(r"(={1,6})[ \t]+(\S.*)")
_RULE = re.compile(r"([=\-~^*#+])\1{2,}\s*$")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")


class Heading(NamedTuple):
    line: int
    level: int
    title: str


def headings(path: str, lines: Sequence[str]) -> Iterator[Heading]:
    """In the file's order; none for a file of another kind."""
    path = path.lower()
    is_markdown = path.endswith(_MARKDOWN)
    marked = _HASH_HEADING if is_markdown else _EQUALS_HEADING if path.endswith((".adoc", ".asciidoc")) else None
    underlined = path.endswith(_UNDERLINED)
    if not (marked or underlined):
        return
    # reStructuredText gives each style of rule the next level when it first appears.
    levels = {"=": 1, "-": 2} if is_markdown else {}
    fence = ""
    for number, line in enumerate(lines, 1):
        if fence:
            fence = "" if line.lstrip().startswith(fence) else fence
        elif is_markdown and (opening := _FENCE.match(line)):
            fence = opening[1]
        elif is_markdown and number == 1 and line == "---" and "---" in lines[1:]:
            fence = line
        elif marked and (heading := marked.match(line)):
            title = heading[2].rstrip()
            unclosed = title.rstrip("#")
            yield Heading(number, len(heading[1]), unclosed.rstrip() if unclosed.endswith(" ") else title)
        elif underlined and number < len(lines) and _RULE.match(rule := lines[number]) and line.strip():
            above = lines[number - 2] if number > 1 else ""
            if not above.strip() and not _RULE.match(line) and (rule[0] in "=-" or not is_markdown):
                yield Heading(number, levels.setdefault(rule[0], len(levels) + 1), line.strip())
            elif above == rule and not is_markdown:
                yield Heading(number - 1, levels.setdefault(rule[:2], len(levels) + 1), line.strip())
