"""What a change did to each definition of a file.

The verdict comes from comparing each definition's own text by name. A diff would not do: it charges a shared
decorator or closing brace to the neighbour, and takes a definition that has only moved for a changed one.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from grepmux.api import Definition, split_lines
from grepmux.repos.git.patches import Edit

ADDED, REMOVED, MODIFIED, NEW_SIGNATURE = "added", "removed", "modified", "signature changed"
_VALUES = ("constant", "variable", "property")
_MAX_HEADER_LINES = 200


@dataclass(frozen=True, slots=True)
class SymbolChange:
    symbol: str | None
    """None for lines outside every definition."""
    status: str
    line: int | None
    """In the new version; None if it was removed."""
    added: int = 0
    removed: int = 0
    signature: str | None = None
    """The new one, if it changed."""
    members: tuple[str, ...] = ()
    """The definitions within one that was added or removed as a whole, by their names below it."""


class Version:
    """One version of a file."""

    def __init__(self, text: str, definitions: Sequence[Definition]) -> None:
        self.lines = split_lines(text)
        in_methods = {line for found in definitions if found.kind == "method" for line in _span(found)}
        # A field that a constructor sets is a line of the constructor.
        self.definitions = [found for found in definitions if found.kind != "property" or found.line not in in_methods]
        self.by_name: dict[str, list[Definition]] = {}
        self._owners: dict[int, Definition] = {}
        for found in self.definitions:
            self.by_name.setdefault(found.qualified, []).append(found)
        for found in sorted(self.definitions, key=lambda found: (found.first_line - found.last_line, found.start_byte)):
            self._owners.update(dict.fromkeys(_span(found), found))

    def owner(self, line: int) -> str | None:
        """The innermost definition around a line."""
        return self._owners[line].qualified if line in self._owners else None

    def own_text(self, name: str | None) -> list[str]:
        """Without its members and its blank lines. None stands for what lies outside every definition."""
        if name is None:
            return [text for line, text in enumerate(self.lines, 1) if line not in self._owners and text.strip()]
        # Several definitions may share a line, so the one with the name always counts.
        own = [n for one in self.by_name[name] for n in _span(one) if n == one.line or self.owner(n) == name]
        return [text for line in own if line <= len(self.lines) and (text := self.lines[line - 1].rstrip())]

    def signatures(self, name: str) -> dict[str, str]:
        """Each overload's, by a form that layout does not change."""
        callables = (found for found in self.by_name[name] if found.kind not in _VALUES)
        return {re.sub(r",?\s*(?=[)\]>])|\s", "", self._header(found)): found.signature for found in callables}

    def _header(self, found: Definition) -> str:
        """A long signature is cut short, so its parameters are read from the text."""
        if "…" not in found.signature:
            return found.signature
        text, depth = "\n".join(self.lines[found.line - 1 : found.last_line][:_MAX_HEADER_LINES]), 0
        for bracket in re.finditer("[()]", text):
            depth += 1 if bracket[0] == "(" else -1
            if depth == 0 and found.name in text[: bracket.start()]:
                return text[: bracket.end()] + re.split(r"[{\n]", text[bracket.end() :], maxsplit=1)[0]
        return found.signature


def compare_definitions(edits: Sequence[Edit], old: Version, new: Version) -> list[SymbolChange]:
    """In the order of the new version, with those that were removed last."""
    wholes = _wholes(new, old), _wholes(old, new)
    added = Counter(wholes[0].get(name or "", name) for edit in edits for name in map(new.owner, edit.new))
    removed = Counter(wholes[1].get(name or "", name) for edit in edits for name in map(old.owner, edit.old))
    changes = []
    if old.own_text(None) != new.own_text(None) or not (old.definitions or new.definitions):
        places = [line for edit in edits for line in edit.new if new.owner(line) is None]
        places += [edit.new.start for edit in edits if any(old.owner(line) is None for line in edit.old)]
        changes.append(SymbolChange(None, MODIFIED, min(places, default=1), added[None], removed[None]))
    for name, (first, *_) in new.by_name.items():
        if name in old.by_name and old.own_text(name) != new.own_text(name):
            before, after = old.signatures(name), new.signatures(name)
            fresh = [text for form, text in after.items() if form not in before]
            # An overload that was only added or dropped changes no other's signature.
            signature = fresh[0] if fresh and before.keys() - after.keys() else None
            status = NEW_SIGNATURE if signature else MODIFIED
            changes.append(SymbolChange(name, status, first.line, added[name], removed[name], signature))
    for side, status, whole in ((new, ADDED, wholes[0]), (old, REMOVED, wholes[1])):
        members: dict[str, list[str]] = {}
        for name, outer in whole.items():
            members.setdefault(outer, []).extend([name.removeprefix(f"{outer}.")] if name != outer else [])
        for name, inner in members.items():
            line = side.by_name[name][0].line if side is new else None
            changes.append(SymbolChange(name, status, line, added[name], removed[name], members=tuple(inner)))
    return sorted(changes, key=lambda change: (change.line is None, change.line or 0))


def _wholes(side: Version, other: Version) -> dict[str, str]:
    """For each name that only `side` has, the outermost such definition around it, which may be itself."""
    wholes: dict[str, str] = {}
    for name in sorted(side.by_name.keys() - other.by_name.keys(), key=lambda name: side.by_name[name][0].start_byte):
        found = side.by_name[name][0]
        # A Go method is named after its type, but stands apart from it.
        parent = found.parent or ""
        within = parent in wholes and any(found.line in _span(one) for one in side.by_name[parent])
        wholes[name] = wholes[parent] if within else name
    return wholes


def _span(found: Definition) -> range:
    return range(found.first_line, found.last_line + 1)
