"""The lines of one file that hold a name, each with its verdict. Blocking."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from grepmux.api import Located, is_installed, split_lines
from grepmux.index.resolution import mentions
from grepmux.index.resolution.census import Census
from grepmux.index.resolution.model import UNKNOWN, Alias, Declaration, Entity, File, Kind, Meaning
from grepmux.index.resolution.nodes import ancestors
from grepmux.index.resolution.project import OutOfTime, Project
from grepmux.index.resolution.scopes import occurrences
from grepmux.index.resolution.verdicts import Verdict, judge


class Targets(NamedTuple):
    """The definitions whose uses are wanted."""

    declarations: frozenset[Declaration]
    places: frozenset[tuple[str, int]]
    """The keys of those."""
    is_unique: bool = False
    """The repository has no other definition of their name."""
    is_open: bool = False
    """Some definition is unknown or has no tree, so that no line of code can be ruled out."""


class Use(NamedTuple):
    verdict: Verdict
    offset: int = -1
    """Of the name, if the file has a tree."""
    text: str = ""
    """The line, if it may be a use."""
    is_text: bool = False
    """Nothing but its spelling speaks for it: it is in a string, or in a file that is not code."""

    @property
    def weight(self) -> tuple[Verdict, bool]:
        return self.verdict, not self.is_text


@dataclass(slots=True)
class FileUses:
    lines: dict[int, Use] = field(default_factory=dict)
    aliases: set[Alias] = field(default_factory=set)
    """Those that other files may use."""
    is_rushed: bool = False
    """Time ran out, so the lines were not resolved."""


def uses_in(project: Project, path: str, word: str, targets: Targets) -> FileUses:
    """An empty `word` asks for the uses under whatever names the file gives to default imports."""
    try:
        if file := project.file(path):
            return _resolved(project, file, word, targets)
    except OutOfTime:
        return FileUses(by_name(project, path, word), is_rushed=True)
    return FileUses(by_name(project, path, word))


def by_name(project: Project, path: str, word: str) -> dict[int, Use]:
    """The verdicts that need no tree."""
    is_prose, is_text = mentions.is_prose(path), project.parser.language_for(path) is None
    return {
        number: Use(Verdict.MENTION)
        if is_prose or mentions.is_remark(path, line)
        else Use(Verdict.POSSIBLE, text=line, is_text=is_text)
        for number, line in (mentions.word_lines(project.read(path).text, word) if word else ())
    }


def _resolved(project: Project, file: File, word: str, targets: Targets) -> FileUses:
    found, text = FileUses(), project.read(file.path).text
    data = text.encode("utf-8", "replace")
    words = [word] if word else [one.text for one in file.default_imports() if targets.declarations & {*one.imported}]
    for name in words:
        encoded = name.encode("utf-8", "replace")
        for line, start in _numbered(data, occurrences(data, encoded)):
            if project.is_late:
                raise OutOfTime
            end = start + len(encoded)
            node = file.node_at(start, end)
            # What the parser set aside, such as a template or a macro, may be code too.
            verdict = _verdict(file, node, start, end, targets) if file.code[start:end] == encoded else Verdict.POSSIBLE
            use = Use(verdict, start, is_text=verdict is Verdict.POSSIBLE and _is_text(file, node, start, end))
            if line not in found.lines or found.lines[line].weight < use.weight:
                found.lines[line] = use
            if verdict is Verdict.SURE and (alias := file.alias_at(node)):
                found.aliases.update([alias] if alias.holders else ())
                words += [alias.word] if alias.word and alias.word not in words else []
    if shown := [line for line, use in found.lines.items() if use.verdict >= Verdict.POSSIBLE]:
        lines = split_lines(text)
        found.lines |= {line: found.lines[line]._replace(text=lines[line - 1]) for line in shown}
    return found


def _numbered(data: bytes, offsets: Iterator[int]) -> Iterator[tuple[int, int]]:
    line, position = 1, 0
    for offset in offsets:
        line, position = line + data.count(b"\n", position, offset), offset
        yield line, offset


def _verdict(file: File, node: Node, start: int, end: int, targets: Targets) -> Verdict:
    if mentions.is_comment(node):
        return Verdict.MENTION
    # Code that is nested too deeply to follow is like any other that cannot be resolved.
    with suppress(RecursionError):
        if string := mentions.string_around(node):
            if meaning := file.meaning_in_string(string, start, end):
                verdict = _judged(meaning, file, targets) if meaning.entities else Verdict.MENTION
                return min(verdict, Verdict.POSSIBLE) if meaning.is_guess else verdict
            return Verdict.POSSIBLE if mentions.may_name_code(file, string, start) else Verdict.MENTION
        if (file.path, node.start_byte) in targets.places:
            return Verdict.SURE
        is_broken = file.root.has_error and any(around.is_error for around in (node, *ancestors(node)))
        if file.is_name(node, start, end) and node.parent:
            verdict = _judged(file.meaning(node), file, targets)
            if _defines(file, node) and not is_broken:
                return Verdict.OTHER
        else:
            # It is a keyword, or a part of a longer name.
            verdict = Verdict.OTHER if node.child_count == 0 and not targets.is_open else Verdict.POSSIBLE
        return max(verdict, Verdict.POSSIBLE) if is_broken else verdict
    return Verdict.POSSIBLE


def _is_text(file: File, node: Node, start: int, end: int) -> bool:
    string = mentions.string_around(node)
    with suppress(RecursionError):
        return string is not None and file.meaning_in_string(string, start, end) is None
    return False


def _judged(meaning: Meaning, file: File, targets: Targets) -> Verdict:
    verdict = (
        judge(meaning, file, targets.declarations, is_unique=targets.is_unique)
        if targets.declarations
        else Verdict.OTHER
    )
    return max(verdict, Verdict.POSSIBLE) if targets.is_open else verdict


def _defines(file: File, name: Node) -> bool:
    """Whether it is the name of another function or type, even one that overrides or overloads."""
    found = file.declared(name)
    return found is not None and found.kind in (Kind.FUNCTION, Kind.TYPE) and found.node.type != "pair"


def targets_of(project: Project, definitions: Sequence[Located], census: Census) -> Targets:
    own = [one for one in definitions if not is_installed(one.path)]
    found: list[Entity] = []
    try:
        for path, definition in own:
            declaration = project.declaration(path, definition) if path in project.layout else None
            found += declaration.imported if declaration else [UNKNOWN]
    except (OutOfTime, RecursionError):
        found.append(UNKNOWN)
    known = [one for one in found if isinstance(one, Declaration)]
    is_open = not known or len(known) < len(found) or census is Census.UNFINISHED
    return Targets(frozenset(known), frozenset(one.key for one in known), census is Census.ALONE, is_open)
