"""Sets aside what a grammar cannot read wherever it may stand: above all, C's directives.

Text is only ever overwritten, so every offset in the result holds for the original.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from grepmux.index.parsing.dialects import c_rewrites, objc_rewrites
from grepmux.index.parsing.macros import macro_uses
from grepmux.index.parsing.marks import Candidate
from grepmux.kit.components import blanked

_COMMENT_OR_STRING = re.compile(
    rb"""//(?:\\\r?\n|[^\n])*+|/\*.*?(?:\*/|\Z)|"(?<=R")([^\s()\\"]{0,16})\(.*?\)\1"|"(?:\\.|[^"\\\n])*+\""""
    rb"""|'(?:\\.[^'\n]{0,8}|[^'\\\n])'""",
    re.DOTALL,
)
_DIRECTIVE = re.compile(rb"^[ \t]*+(#)[ \t]*(\w*)((?:\\\r?\n|[^\n])*+)", re.MULTILINE)
_SPACE_BEFORE_BRACE = re.compile(rb"(?<=[^\s{]) (?= *\})")
_HAN_OR_HANGUL = re.compile(rb"(?:\xe3[\x90-\xbf]|[\xe4-\xe9\xeb\xec].|\xea[\xb0-\xbf]|\xed[\x80-\x9e]).")
_MACRO_HEAD = re.compile(rb"(?:\s|\\\r?\n)*+([\w$]+)(?:\([^)]*\))?")


@dataclass(slots=True)
class _Conditional:
    start: int
    """Of the branch that is open."""
    is_dead: bool
    branches: list[tuple[int, int]] = field(default_factory=list)


def preprocess(data: bytes, preprocessor: str | None) -> tuple[bytes, list[Candidate]]:
    """The code that the grammar should see, and the macros that it defines."""
    if b"\0" in data:
        # Several grammars take a NUL for the end of the file.
        data = data.replace(b"\0", b" ")
    if preprocessor in ("c", "objc"):
        return _without_directives(data, is_objc=preprocessor == "objc")
    if preprocessor == "kotlin":
        # The grammar lacks these letters. Katakana has the same length in UTF-8.
        data = data if data.isascii() else _HAN_OR_HANGUL.sub("ア".encode(), data)
        # The grammar wants a line end before the `}` of a class. A carriage return is one, and moves no line number.
        return _SPACE_BEFORE_BRACE.sub(b"\r", data) if b" }" in data else data, []
    return _with_all_branches(data) if preprocessor and b"#el" in data else data, []


def _with_all_branches(data: bytes) -> bytes:
    """C#'s grammar reads one branch of an `#if` and skips the rest. Where each holds whole members, show it all."""
    code, bare = bytearray(data), without_comments_and_strings(data)
    conditionals: list[list[re.Match[bytes]]] = []
    for directive in _DIRECTIVE.finditer(bare):
        if directive[2] == b"if":
            conditionals.append([directive])
        elif conditionals and directive[2] in (b"elif", b"else", b"endif"):
            conditionals[-1].append(directive)
            if directive[2] == b"endif":
                lines = conditionals.pop()
                branches = [bare[first.end() : second.start()].strip() for first, second in pairwise(lines)]
                if all(_is_whole(branch) and branch[:1] not in b"{;=" for branch in branches):
                    for line in lines:
                        code[line.start() : line.end()] = blanked(data[line.start() : line.end()])
    return bytes(code)


def _without_directives(data: bytes, *, is_objc: bool) -> tuple[bytes, list[Candidate]]:
    code = bytearray(data)
    bare = bytearray(without_comments_and_strings(data))
    macros: list[Candidate] = []
    conditionals: list[_Conditional] = []

    def blank(start: int, end: int) -> None:
        code[start:end] = bare[start:end] = blanked(data[start:end])

    for directive in _DIRECTIVE.finditer(text := bytes(bare)):
        word, start, end = directive[2], directive.start(1), directive.end()
        if word == b"define" and (head := _MACRO_HEAD.match(text, directive.start(3), end)):
            last = start + len(text[start:end].replace(b"\v", b" ").rstrip())
            body = head.end() if head[0].endswith(b")") else last
            macros.append(
                Candidate("macro", head[1].decode(), head.start(1), start, last, body, settings={"global": None})
            )
        blank(start, end)
        if word.startswith(b"if"):
            conditionals.append(_Conditional(end, directive[3].strip() == b"0"))
        elif conditionals and (word.startswith(b"el") or word == b"endif"):
            current = conditionals[-1]
            if current.is_dead:
                blank(current.start, start)
            else:
                current.branches.append((current.start, start))
            current.start, current.is_dead = end, False
            if word == b"endif" and len(branches := conditionals.pop().branches) > 1:
                # Whole declarations can follow one another, so every platform's are found. Fragments cannot.
                fragments = [branch for branch in branches if not _is_whole(bytes(bare[slice(*branch)]))]
                for fragment in fragments[1:]:
                    blank(*fragment)
    for start, end, word in (objc_rewrites if is_objc else c_rewrites)(bytes(bare)):
        code[start:end] = bare[start:end] = word + blanked(data[start + len(word) : end])
    # In `@property (copy) BOOL on`, the type would pass for a macro after a function's parameters.
    for start, end in macro_uses(bytes(bare).replace(b"@property", b"   return") if is_objc else bytes(bare)):
        code[start:end] = blanked(data[start:end])
    return bytes(code), macros


def hide(pattern: str, data: bytes) -> tuple[bytes, list[tuple[int, int]]]:
    """The code without what a regex matches, and where it matched."""
    stretches = [found.span() for found in re.finditer(pattern.encode(), data)] if pattern else []
    if not stretches:
        return data, []
    code = bytearray(data)
    for start, end in stretches:
        code[start:end] = blanked(data[start:end])
    return bytes(code), stretches


def without_comments_and_strings(data: bytes) -> bytes:
    return _COMMENT_OR_STRING.sub(_hollowed, data)


def _hollowed(found: re.Match[bytes]) -> bytes:
    """A comment as white space that does not end a directive, and a literal as a number."""
    text = found[0]
    return blanked(text).replace(b"\n", b"\v") if text[0] == 0x2F else b"0".ljust(len(text))


def _is_whole(branch: bytes) -> bool:
    is_balanced = branch.count(b"{") == branch.count(b"}") and branch.count(b"(") == branch.count(b")")
    return is_balanced and branch.rstrip()[-1:] in (b"", b";", b"}", b",")
