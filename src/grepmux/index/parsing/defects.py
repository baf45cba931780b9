"""The syntax errors of a tree."""

from tree_sitter import Node

from grepmux.api import Defect
from grepmux.index.parsing.source import SourceText

_TEXT_CHARS = 60


def find_defects(root: Node, source: SourceText) -> list[Defect]:
    """In the file's order. An error inside another is not listed again."""
    defects = []
    waiting = [root] if root.has_error else []
    while waiting:
        node = waiting.pop()
        faulty = [] if node.is_error else [child for child in node.children if child.has_error or child.is_error]
        if faulty:
            waiting += reversed(faulty)
            continue
        start, end = node.byte_range
        if node.is_error:
            kind, text = "error", source.text(start, min(end, start + 4 * _TEXT_CHARS))
        else:
            # A missing token may be one that the tree hides, such as the end of a statement.
            kind, text, start = "missing", node.type if node.is_missing else "", end
        defects.append(Defect(kind, *source.position(start), start, end, text[:_TEXT_CHARS]))
    return defects
