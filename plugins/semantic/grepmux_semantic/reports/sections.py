"""Tells the parts of a report apart, and drops what its template and its tracker put there."""

import re
from collections.abc import Iterator
from enum import IntEnum


class Section(IntEnum):
    TITLE = 0
    PROSE = 1
    CODE = 2
    """Also commands and their output."""
    ERROR = 3
    """The message of an exception or a compiler."""
    FRAME = 4
    """A line of a stack trace."""


_LONGEST_LINE = 1500
_LONGEST_TITLE = 200
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_FENCE = re.compile(r"\s*(?:```|~~~|\{\{\{$|\}\}\}$|\{(?:code|noformat)\b)")
_HEADING = re.compile(r"\s*(?:#{1,6}\s+(.*)|\*\*([^*]+)\*\*:?\s*$|([A-Z][a-zA-Z ]{2,30}):?\s*$)")
_TEMPLATE_HEADING = re.compile(
    r"(?i)\b(?:descri(?:be|ption)|expect|actual|observed|current|reproduc|steps|behaviou?r|context|summary|solution"
    r"|alternatives|request|screenshots?|example|output|what (?:did|is|are|happened)|problem|motivation|details)"
)
_SETUP_HEADING = re.compile(
    r"(?i)\b(?:versions?|environment|platform|operating system|system|install\w*|information|checklist|search before"
    r"|code of conduct|willing)\b"
)
_BOILERPLATE = re.compile(
    r"(?i)\s*(?:[-*] \[[ x]\]|(?:hi|hello|thanks?|thank you|cheers)\b.{0,25}$|a clear and concise|add any other context"
    r"|_no response_|\(last modified|[-*]?\s*(?:os|browser|platform|[\w. ]{0,20}version)\b[^.]{0,3}[:\[\d].{0,40}$)"
)
_FRAME = re.compile(
    r"""\s*(?:File "[^"]+", line \d|at \S.*(?::\d+|\(\w+ \w+\))|#\d+ +\S|\d+: +\S+::|from \S+:\d+:in"""
    r"|\S+\.\w{1,4}:\d+(?::in | \+0x|$))"
)
_ERROR = re.compile(r"(?:Error|Exception|Warning)\b:|(?i:\b(?:error(?:\[\w+\])?|panic|fatal|warning): |panicked at)")
_CODE_LINE = re.compile(
    r"\t| {4}|\s*(?:>>>|\$ |In \[|(?:def|class|import|fn|func|let|const|var|return) \S+\s*(?:[(:={]|$)|from \S+ import"
    r"|[\w.]+ ?= ?\S|[\w.]+\(.*\)\s*$|[@#]\w)|.*[{;(\[]\s*$"
)
_SENTENCE = re.compile(r"(?:\b[a-z]+,? ){6}")


def sections_of(text: str) -> Iterator[tuple[Section, str]]:
    """Each line that says something, with the part that it plays."""
    lines = [line for line in _COMMENT.sub("", text).replace("\u200b", "").splitlines() if line.strip()]
    if lines and len(lines[0]) > _LONGEST_TITLE:
        # Its line breaks may have been lost. The first sentence then stands for the title.
        end = re.search(r"[.?!:] |[。？！]", lines[0][20:_LONGEST_TITLE])
        cut = 20 + end.end() if end else lines[0].rfind(" ", 0, _LONGEST_TITLE // 2) + 1
        lines[:1] = [
            lines[0][:cut],
            *re.findall(rf"(?s).{{1,{_LONGEST_LINE}}}(?:\s|$)|.{{{_LONGEST_LINE}}}", lines[0][cut:]),
        ]
    fenced = about_setup = titled = False
    for line in (line[:_LONGEST_LINE] for line in lines):
        heading = None if fenced else _HEADING.match(line)
        if _FENCE.match(line) and line.count("```") < 2:
            fenced = not fenced
        elif _FRAME.match(line) or line.lstrip().startswith("Traceback ("):
            titled = True
            yield Section.FRAME, line
        elif not titled and not fenced and not (heading and _TEMPLATE_HEADING.search(line) and len(line.split()) < 4):
            titled = True
            yield Section.TITLE, line
        elif heading and (_SETUP_HEADING.search(line) or _TEMPLATE_HEADING.search(line)):
            about_setup = not _TEMPLATE_HEADING.search(line)
        elif _BOILERPLATE.match(line) or (about_setup and not heading and len(line) < 60 and not _ERROR.search(line)):
            continue
        else:
            about_setup = False
            is_code = fenced or (_CODE_LINE.match(line) and not _SENTENCE.search(line))
            yield Section.ERROR if _ERROR.search(line) else Section.CODE if is_code else Section.PROSE, line
