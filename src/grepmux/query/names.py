"""Names as people write them, read into queries."""

import re

from grepmux.api import BadInput, Mode, Query
from grepmux.query.limits import check_text


def read_name(name: str) -> Query:
    """`A.b`, `A::b`, `A/b`, `A#b`, `A->b` and `b()` all name `b`."""
    check_text(name, "name", blank_is_fine=False)
    parts = [part for part in re.split(r"::|->|[./#\\]|(?<=\w):", name.strip().removesuffix("()")) if part]
    if not parts or "\n" in name.strip() or (" " in parts[-1] and not parts[-1].startswith("operator")):
        raise BadInput(f"'{name[:80]}' is not a name. Give one such as `send` or `Client.send`, or use search.")
    return Query(parts[-1], Mode.SYMBOL, qualifier=tuple(parts[:-1]))


def split_names(text: str) -> list[str]:
    """The names in a list of them, split at the commas and line ends that stand outside brackets."""
    names, start, depth = [], 0, 0
    for mark in re.finditer(r"operator\s*[^\w\s(]+|[-=]>|[][(){}<>,\n]", text):
        if mark[0] in ",\n" and not depth:
            names.append(text[start : mark.start()])
            start = mark.end()
        depth = max(0, depth + (mark[0] in "([{<") - (mark[0] in ")]}>"))
    return [name.strip() for name in [*names, text[start:]] if name.strip()]
