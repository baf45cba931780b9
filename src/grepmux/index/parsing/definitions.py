"""Nests a file's candidates, which settles their dotted names and kinds, and drops local variables."""

from dataclasses import dataclass, field

from grepmux.api import Definition
from grepmux.index.parsing.chunks import Block
from grepmux.index.parsing.headers import Headers
from grepmux.index.parsing.marks import PACKAGE, SCOPE, Candidate, Marks
from grepmux.index.parsing.source import SourceText

_LOCAL = "local"
_DATA = frozenset({"constant", "variable", "property"})
_CODE = frozenset({"function", "method", _LOCAL})
_TYPES = frozenset({"class", "interface", "struct", "enum", "trait", SCOPE})
_DEEPEST = 40


@dataclass(slots=True)
class _Frame:
    """Something that is open at the current offset."""

    found: Candidate
    kind: str
    qualified: str
    blocks: list[Block]
    members: set[str] = field(default_factory=set)


def build_definitions(source: SourceText, code: bytes, marks: Marks) -> tuple[list[Definition], list[Block]]:
    """The definitions in the file's order, and the tree of blocks that chunks are cut at."""
    headers = Headers(source, code, marks)
    top = _Frame(Candidate("module", "", -1, -1, len(source.data) + 1), "module", "", [])
    stack = [top]
    definitions: list[Definition] = []
    declarations: set[int] = set()
    package, defined_before_package = "", 0
    for found in _in_order(marks):
        if found.kind == PACKAGE:
            # Scala writes one package as several lines in a row. PHP may start another after some definitions.
            package = (
                f"{package}.{found.name}" if package and len(definitions) == defined_before_package else found.name
            )
            defined_before_package = len(definitions)
            continue
        while stack[-1].found.end <= found.start:
            stack.pop()
        outer = _holder(stack, found)
        if outer is None:
            continue
        if found.kind == _LOCAL:
            stack.append(_Frame(found, _LOCAL, outer.qualified, outer.blocks))
            continue
        kind = _kind(found, outer)
        qualified = ".".join(filter(None, (outer.qualified, *found.owner, found.name)))
        if kind in ("variable", "property") and qualified in outer.members and "every" not in found.settings:
            continue
        outer.members.add(qualified)
        header = headers.read(found, kind)
        last_line = source.line(header.end - 1)
        block = Block(source.line(header.comment_start), last_line, qualified, kind not in _CODE, [])
        if kind not in _DATA or last_line - block.first_line > 10:
            stack[-1].blocks.append(block)
        if len(stack) < _DEEPEST:
            stack.append(_Frame(found, kind, qualified, block.inner))
        if kind == SCOPE:
            continue
        if found.is_declaration and outer.kind not in _TYPES:
            declarations.add(len(definitions))
        line, column = source.position(found.name_start)
        span = source.line(header.start), last_line, header.start, header.end
        texts = header.signature, header.doc, header.decorators, package
        definitions.append(Definition(found.name, qualified, kind, line, column, *span, *texts))
    return _without_forward_declarations(definitions, declarations), top.blocks


def _in_order(marks: Marks) -> list[Candidate]:
    """Outer before inner; on the same bytes, a definition before its scope, and both before a local stretch."""
    stretches = (Candidate(_LOCAL, "", end, start, end) for start, end in marks.stretches[_LOCAL].items())
    candidates = (found for found in marks.candidates.values() if found.kind != "none")
    everything = [*candidates, *marks.scopes.values(), *stretches]
    return sorted(everything, key=lambda found: (found.start, -found.end, found.name_start))


def _holder(stack: list[_Frame], found: Candidate) -> _Frame | None:
    """What `found` belongs to; None when it is not to be listed."""
    depth = len(stack) - 1
    if found.kind == _LOCAL:
        return stack[depth] if stack[depth].kind not in _CODE else None
    if found.kind == SCOPE and stack[depth].found.name_start == found.name_start:
        return None
    if "fallback" in found.settings and stack[depth].kind != _LOCAL and stack[depth].found.end == found.end:
        return None
    while depth and _stands_beside(found, stack[depth].found):
        depth -= 1
    outer = stack[depth]
    if constructor := found.settings.get("constructor"):
        return stack[depth - 1] if outer.kind == "method" and outer.found.name == constructor else None
    if outer.kind in _CODE and (found.kind in _DATA or found.is_declaration or "top" in found.settings):
        return None
    return stack[0] if "global" in found.settings else outer


def _stands_beside(found: Candidate, around: Candidate) -> bool:
    """Whether `found` only shares a statement with `around`: `a, b = ...`, `a = b = 1`, `struct s {...} a`."""
    if around.kind == _LOCAL:
        return False
    if found.end == around.end and (found.start == around.start or "chain" in around.settings):
        return True
    if found.kind in _TYPES:
        return found.name_start < around.name_start
    return found.kind == "variable" and around.kind in _DATA


def _kind(found: Candidate, outer: _Frame) -> str:
    if found.kind == "function" and outer.kind in _TYPES:
        return "method"
    if found.kind == "variable":
        if found.name.isupper() and len(found.name) > 1:
            return "constant"
        if outer.kind in _TYPES:
            return "property"
    return found.kind


def _without_forward_declarations(definitions: list[Definition], declarations: set[int]) -> list[Definition]:
    """A prototype or an overload's signature stands for a definition only where the file has no better."""
    if not declarations:
        return definitions
    defined = {found.qualified for at, found in enumerate(definitions) if at not in declarations}
    docs = {definitions[at].qualified: definitions[at].doc for at in sorted(declarations)[::-1] if definitions[at].doc}
    return [
        found if found.doc or at in declarations else found._replace(doc=docs.get(found.qualified, ""))
        for at, found in enumerate(definitions)
        if at not in declarations or found.qualified not in defined
    ]
