"""Finds the name in a C declarator, which nests too deeply for a query: `*(*handlers[3])(int)`."""

import re
from itertools import islice
from typing import NamedTuple

from tree_sitter import Node

_MACRO = re.compile(rb"[A-Z][A-Z0-9_]{2,}")
_NAMES = frozenset(
    {"identifier", "field_identifier", "type_identifier", "primitive_type", "destructor_name", "operator_name"}
)
_NAMED_BY_FIELD = frozenset({"qualified_identifier", "template_function", "template_method", "template_type"})
_DERIVED = frozenset(f"{kind}_declarator" for kind in ("function", "pointer", "block_pointer", "array", "reference"))
_UNLABELLED = frozenset({"parenthesized_declarator", "reference_declarator", "attributed_declarator", "dependent_name"})


class Declared(NamedTuple):
    owner_start: int
    """Where `A::B::` begins; equal to `start` for a plain name."""
    start: int
    end: int
    is_function: bool
    """As opposed to a pointer to one."""
    is_member: bool


def read_declarator(declarator: Node, declaration: Node) -> Declared | None:
    if declarator.type == "function_declarator" and declaration.child_by_field_name("type") is None:
        callee = declarator.children[0]
        if _MACRO.fullmatch(callee.text or b"") and not _is_constructor(declaration, callee):
            return _named_by_arguments(declarator) if declaration.child_by_field_name("body") else None
    node: Node | None = declarator
    innermost, owner_start = "", None
    while node is not None:
        kind = node.type
        if kind in _NAMES or kind == "operator_cast":
            start, end = node.byte_range
            if kind == "operator_cast":
                innermost, end = "function_declarator", _parameters_start(node)
            first = start if owner_start is None else owner_start
            return Declared(first, start, end, innermost == "function_declarator", first < start)
        if kind == "pointer_type_declarator" or kind in _DERIVED:
            innermost = kind
        if kind == "qualified_identifier" and owner_start is None:
            owner_start = node.start_byte
        if kind in _UNLABELLED:
            node = next((child for child in node.named_children if child.type != "ms_call_modifier"), None)
        else:
            node = node.child_by_field_name("name" if kind in _NAMED_BY_FIELD else "declarator")
    return None


def _named_by_arguments(call: Node) -> Declared | None:
    """`TEST(suite, name) {...}` defines `suite.name`."""
    words = list(islice(re.finditer(rb"\w+", call.text or b""), 3))
    first, last, start = words[min(1, len(words) - 1)], words[-1], call.start_byte
    return Declared(start + first.start(), start + last.start(), start + last.end(), True, False)


def _is_constructor(declaration: Node, name: Node) -> bool:
    members = declaration.parent
    holder = members.parent if members else None
    owner = holder.child_by_field_name("name") if holder else None
    return owner is not None and owner.text == name.text


def _parameters_start(cast: Node) -> int:
    return cast.start_byte + len((cast.text or b"").partition(b"(")[0].rstrip())
