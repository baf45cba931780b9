"""Objective-C++ has no grammar. Its `@` blocks are read as Objective-C, and what stands between them as C++."""

import re
from collections.abc import Callable
from dataclasses import replace

from grepmux.api import ParsedFile
from grepmux.index.parsing.embedded import Embedded
from grepmux.index.parsing.preprocessor import hide, preprocess, without_comments_and_strings
from grepmux.kit.components import blanked

Parse = Callable[[str], ParsedFile]

_BLOCK = r"(?ms)^[ \t]*@(?:(?:class|protocol|import)\b[\w ,.]*;|(?:interface|implementation|protocol)\b.*?(?:@end|\Z))"
_HEADER_OF_FIELDS = re.compile(rb"@(?:interface|implementation)[\w\s:<>,]*(?:\(\w*\)[\w\s<>,]*)?\{")
_MESSAGE = re.compile(rb"\[ *(?:\([^()\[\]]*\) *)?[\w.>-]++\s+[A-Za-z_]\w*+\s*+(?::[^\[\]]*+)?\]")
_DEEPEST_MESSAGE = 6


def with_cpp_definitions(whole: ParsedFile, text: str, parse_objc: Parse, parse_cpp: Parse) -> ParsedFile:
    """`whole` is the file read as Objective-C. Its references and macros are kept."""
    code = preprocess(text.encode("utf-8", "replace"), "objc")[0]
    between, blocks = hide(_BLOCK, code)
    definitions = [
        *(found for found in whole.definitions if found.kind == "macro"),
        *parse_objc(_blocks_without_bodies(code, blocks).decode("utf-8", "replace")).definitions,
        *parse_cpp(_as_cpp(between).decode("utf-8", "replace")).definitions,
    ]
    definitions.sort(key=lambda found: (found.start_byte, -found.end_byte))
    # Each grammar rejects the other's syntax, so their errors say nothing.
    return Embedded("objc", text).placed(replace(whole, definitions=definitions, defects=()), text)


def _blocks_without_bodies(code: bytes, blocks: list[tuple[int, int]]) -> bytes:
    """Most of the C++ in a block stands in the bodies of its methods."""
    kept, bare = bytearray(blanked(code)), without_comments_and_strings(code)
    for start, end in blocks:
        kept[start:end] = code[start:end]
        fields = _HEADER_OF_FIELDS.search(bare, start, end)
        depth = opened = 0
        for brace in re.compile(rb"[{}]").finditer(bare, start, end):
            if brace[0] == b"{":
                depth, opened = depth + 1, opened if depth else brace.end()
            elif depth and not (depth := depth - 1) and not (fields and opened == fields.end()):
                kept[opened : brace.start()] = blanked(code[opened : brace.start()])
    return bytes(kept)


def _as_cpp(code: bytes) -> bytes:
    """A message becomes a number, and a block's type a pointer to a function."""
    code = re.sub(rb'@(?=["(\d])', b" ", code).replace(b"(^", b"(*")
    for _ in range(_DEEPEST_MESSAGE):
        code = _MESSAGE.sub(lambda found: b"0" + blanked(found[0][1:]), code)
    return code
