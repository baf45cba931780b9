"""Finds the name in a C declarator, which nests too deeply for a query: `*(*handlers[3])(int)`."""

from typing import NamedTuple

from tree_sitter import Node

_NAMES = frozenset(
    {"identifier", "field_identifier", "type_identifier", "primitive_type", "destructor_name", "operator_name"}
)
_NAMED_BY_FIELD = frozenset({"qualified_identifier", "template_function", "template_method", "template_type"})
_DERIVED = frozenset({"function_declarator", "pointer_declarator", "array_declarator", "reference_declarator"})
_UNLABELLED = frozenset({"parenthesized_declarator", "reference_declarator", "attributed_declarator", "dependent_name"})


class Declared(NamedTuple):
    owner_start: int
    """Where `A::B::` begins; equal to `start` for a plain name."""
    start: int
    end: int
    is_function: bool
    """As opposed to a pointer to one."""


def read_declarator(declarator: Node) -> Declared | None:
    node: Node | None = declarator
    innermost, owner_start = "", None
    while node is not None:
        kind = node.type
        if kind in _NAMES or kind == "operator_cast":
            start, end = node.byte_range
            if kind == "operator_cast":
                innermost, end = "function_declarator", _parameters_start(node)
            return Declared(start if owner_start is None else owner_start, start, end, innermost[:8] == "function")
        if kind in _DERIVED:
            innermost = kind
        if kind == "qualified_identifier" and owner_start is None:
            owner_start = node.start_byte
        if kind in _UNLABELLED:
            node = next((child for child in node.named_children if child.type != "ms_call_modifier"), None)
        else:
            node = node.child_by_field_name("name" if kind in _NAMED_BY_FIELD else "declarator")
    return None


def _parameters_start(cast: Node) -> int:
    return cast.start_byte + len((cast.text or b"").partition(b"(")[0].rstrip())
