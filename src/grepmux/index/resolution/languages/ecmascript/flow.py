"""Which conditions hold at a place in a script."""

from collections.abc import Iterator

from tree_sitter import Node

from grepmux.index.resolution.nodes import ancestors, child, holds, last, parts, type_of

_EXITS = ("return_statement", "throw_statement", "continue_statement", "break_statement")


def passed_checks(node: Node) -> Iterator[Node]:
    """The expressions that have come out true whenever a node runs, the nearest first."""
    for around in ancestors(node):
        operator = type_of(child(around, "operator"))
        if holds(child(around, "consequence"), node):
            yield from _true_parts(child(around, "condition"), outcome=True)
        elif holds(child(around, "alternative"), node):
            yield from _true_parts(child(around, "condition"), outcome=False)
        elif operator in ("&&", "||") and holds(child(around, "right"), node):
            yield from _true_parts(child(around, "left"), outcome=operator == "&&")
        elif around.type == "statement_block":
            for earlier in reversed(parts(around, "if_statement")):
                if earlier.end_byte <= node.start_byte and _leaves(child(earlier, "consequence")):
                    yield from _true_parts(child(earlier, "condition"), outcome=False)


def _true_parts(condition: Node | None, *, outcome: bool) -> Iterator[Node]:
    operator = type_of(child(condition, "operator"))
    if operator == "!":
        yield from _true_parts(child(condition, "argument"), outcome=not outcome)
    elif type_of(condition) == "parenthesized_expression" or operator == ("&&" if outcome else "||"):
        yield from (one for part in reversed(parts(condition)) for one in _true_parts(part, outcome=outcome))
    elif condition and outcome:
        yield condition


def _leaves(statement: Node | None) -> bool:
    return type_of(last(statement) if type_of(statement) == "statement_block" else statement) in _EXITS
