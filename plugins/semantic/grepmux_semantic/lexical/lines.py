"""What part each line plays, by the marks that most languages share."""

import re
from collections.abc import Sequence

from grepmux_semantic.lexical.parsed_text import Symbol
from grepmux_semantic.lexical.record import LineKind

_START = re.compile(
    r"\s*(?:(//|/\*|\*(?:[\s/]|$)|#(?![\[a-z])|--(?:[\s|\[-]|$)|;;|%%|\{-|\(\*\s)"
    r"|((?:import|use|using|alias|require(?:_relative|_once)?|package|namespace)[ (]['\"<\w({*]"
    r"|from \S+ import |#\s*include))"
)
_DOCSTRING = re.compile(r"""\s*(?:@\w*doc\s+)?(?:~[sS]|[rR])?(\"\"\"|''')""")
_TEST_MODULES = ("test", "tests")


def kinds_of(lines: Sequence[str], definitions: Sequence[Symbol]) -> bytearray:
    """A `LineKind` for each line, by its number."""
    kinds = bytearray(1)
    kinds.extend(found.lastindex or 0 if found else 0 for found in map(_START.match, lines))
    opened, quotes, documents = 0, "", False
    for number, line in [pair for pair in enumerate(lines, 1) if '"""' in pair[1] or "'''" in pair[1]]:
        if not quotes:
            opened, quotes, documents = number, '"""' if '"""' in line else "'''", bool(_DOCSTRING.match(line))
            if line.count(quotes) % 2:
                continue
        elif quotes not in line:
            continue
        if documents:
            kinds[opened : number + 1] = [LineKind.COMMENT] * (number + 1 - opened)
        quotes = ""
    for one in definitions:
        if one.kind == "module" and one.name in _TEST_MODULES:
            stretch = slice(one.first_line, one.last_line + 1)
            kinds[stretch] = [LineKind.TEST] * len(kinds[stretch])
    return kinds
