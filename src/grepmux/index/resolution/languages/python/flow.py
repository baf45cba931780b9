"""Which assignments to a variable can reach a use of it."""

from collections.abc import Sequence

from tree_sitter import Node

from grepmux.index.resolution.model import Declaration
from grepmux.index.resolution.nodes import ancestors, child, enclosing, holds

_BLOCKS = ("block", "module")
_LOOPS = ("for_statement", "while_statement")


def reaching(assignments: Sequence[Declaration], use: Node, scope: Node) -> list[Declaration]:
    """The last one that always runs before the use, those after it that may, and those that a loop brings round."""
    if assignments[0].scope != scope:
        # An inner function may run at any time.
        return list(assignments)
    found = []
    for assignment in reversed([one for one in assignments if _done_at(one) <= use.start_byte]):
        found.append(assignment)
        block = child(assignment.node, "body") if assignment.node.type in _LOOPS else None
        if holds(block or enclosing(assignment.node, _BLOCKS), use):
            break
    for loop in (around for around in ancestors(use) if around.type in _LOOPS):
        if not (found and holds(loop, found[-1].name)):
            found += (one for one in assignments if holds(loop, one.name) and one not in found)
    return found or list(assignments)


def _done_at(assignment: Declaration) -> int:
    return (child(assignment.node, "right") or assignment.node).end_byte
