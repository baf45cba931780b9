"""Moving about in a syntax tree."""

from collections.abc import Collection, Iterator

from tree_sitter import Node


def child(node: Node | None, *fields: str) -> Node | None:
    """The child in the first of these fields that has one."""
    for field in fields if node else ():
        if node and (found := node.child_by_field_name(field)):
            return found
    return None


def parts(node: Node | None, *types: str) -> list[Node]:
    """The named children, without comments; if `types` are given, only those."""
    if node is None:
        return []
    if types:
        return [part for part in node.named_children if part.type in types]
    return [part for part in node.named_children if not part.is_extra]


def first(node: Node | None, *types: str) -> Node | None:
    return next(iter(parts(node, *types)), None)


def last(node: Node | None, *types: str) -> Node | None:
    return next(reversed(parts(node, *types)), None)


def type_of(node: Node | None) -> str:
    return node.type if node else ""


def has_token(node: Node | None, *tokens: str) -> bool:
    return node is not None and any(part.type in tokens for part in node.children)


def ancestors(node: Node) -> Iterator[Node]:
    around = node.parent
    while around is not None:
        yield around
        around = around.parent


def enclosing(node: Node, types: Collection[str]) -> Node | None:
    return next((around for around in ancestors(node) if around.type in types), None)


def holds(outer: Node | None, inner: Node) -> bool:
    return outer is not None and outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def descendants(node: Node | None, skipping: Collection[str] = ()) -> Iterator[Node]:
    """The named nodes below, in the text's order. Those of the `skipping` types are not entered."""
    waiting = parts(node)[::-1]
    while waiting:
        found = waiting.pop()
        yield found
        if found.type not in skipping:
            waiting += found.named_children[::-1]
