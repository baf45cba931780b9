"""Every use of a name in a file's code.

A parse tags calls, attributes, imports and types. A bare use, such as a function passed as an argument, is found as a
whole word outside comments and strings.
"""

import re

from grepmux.api import Reference, Source

_DOUBLE = r'"""(?s:.*?)"""|"(?:\\.|[^"\\\n])*"'
_SINGLE = r"'''(?s:.*?)'''|'(?:\\.|[^'\\\n])*'"
_SLASHES = r"//.*|/\*(?s:.*?)\*/"
# Elsewhere a single quote holds one character, or starts one of Rust's lifetimes.
_C_LIKE = rf"{_SLASHES}|{_DOUBLE}|'(?:\\[^'\n]*|[^'\\\n])'"
_NOT_CODE = {
    **dict.fromkeys(("python", "ruby", "elixir"), rf"#.*|{_DOUBLE}|{_SINGLE}"),
    **dict.fromkeys(("javascript", "typescript", "tsx", "php"), rf"{_SLASHES}|{_DOUBLE}|{_SINGLE}"),
    "bash": r"(?<!\S)#.*|'[^'\n]*'",
    "lua": rf"--\[\[(?s:.*?)\]\]|--.*|{_DOUBLE}|{_SINGLE}",
    "go": rf"{_C_LIKE}|`[^`]*`",
}


def uses_in(source: Source, name: str) -> list[Reference]:
    """In any case, in the file's order."""
    parsed, text, folded = source.parsed, source.text, name.lower()
    found = {(use.line, use.column): use for use in parsed.references if use.name.lower() == folded}
    defined = {(definition.line, definition.column) for definition in parsed.definitions}
    pattern = rf"{_NOT_CODE.get(parsed.language or '', _C_LIKE)}|(?<!\w)((?i:{re.escape(name)}))(?!\w)"
    line, column, position = 1, 1, 0
    for word in re.finditer(pattern, text):
        if word[1]:
            passed, position = text[position : word.start()], word.start()
            _, line_break, on_this_line = passed.rpartition("\n")
            line += passed.count("\n")
            column = (1 if line_break else column) + len(on_this_line.encode("utf-8", "replace"))
            if (line, column) not in defined:
                found.setdefault((line, column), Reference(word[1], "reference", line, column))
    return [found[place] for place in sorted(found)]
