"""Which assignments to a variable can reach a use of it, and which tests hold there."""

from collections.abc import Sequence

from tree_sitter import Node

from grepmux.index.resolution.model import Declaration
from grepmux.index.resolution.nodes import ancestors, child, enclosing, holds, last, type_of

_BLOCKS = ("block", "module")
_EXITS = ("return_statement", "raise_statement", "continue_statement", "break_statement")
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


def is_true_at(test: Node, use: Node) -> bool:
    """Whether an expression has come out true whenever a later one runs."""
    is_negated = type_of(test.parent) == "not_operator"
    for around in ancestors(test.parent if is_negated and test.parent else test):
        if around.type == "boolean_operator" and type_of(child(around, "operator")) == ("or" if is_negated else "and"):
            if holds(around, use):
                return True
        elif is_negated:
            leaves = around.type == "if_statement" and type_of(last(child(around, "consequence"))) in _EXITS
            return leaves and holds(around.parent, use) and not holds(child(around, "consequence"), use)
        elif around.type == "assert_statement":
            return holds(around.parent, use)
        else:
            return around.type in ("if_statement", "elif_clause") and holds(child(around, "consequence"), use)
    return False


def _done_at(assignment: Declaration) -> int:
    return (child(assignment.node, "right") or assignment.node).end_byte
