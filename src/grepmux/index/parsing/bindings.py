"""Local names and imports, each with the bytes in which it holds. docs/languages.md lists the captures."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from grepmux.api import Binding

_IDENTIFIERS = frozenset(
    {"identifier", "simple_identifier", "name", "variable_name", "implicit_parameter", "field_identifier"}
    | {"shorthand_property_identifier_pattern", "shorthand_field_identifier"}
)
_NOT_BOUND_FIELDS = frozenset({"type", "key", "default", "default_value", "parameters", "size", "target", "alias"})
_NOT_PATTERNS = re.compile("attribute$|subscript|member_|scoped_|selector_|index_|annotation|decorator|^dot$|^unary_")
_DEFAULTED = re.compile("default_parameter|assignment_pattern|init_declarator|(optional|required|keyword)_parameter")
"""Nodes whose `value` or `right` is a default, not a part of the pattern."""
_IMPORT_PARTS = ("import.module", "import.name", "import.alias")
_PATH = re.compile(r"(.*?)(?:\.|::|\\)?([^.:\\]+)$", re.DOTALL)


def find_bindings(matches: list[dict[str, list[Node]]], size: int) -> list[Binding]:
    """A variable outside every scope is left out: it is a definition."""
    scopes = sorted(
        (range(*node.byte_range) for captures in matches for node in captures.get("scope", ())),
        key=lambda scope: (scope.start, -scope.stop),
    )
    names = sorted((found for captures in matches for found in _named(captures)), key=lambda found: found[0].start_byte)
    whole, bindings = range(size + 1), {}
    opened, stack = 0, [whole]
    for node, kind, name, module, original in names:
        start, end = node.byte_range
        while opened < len(scopes) and scopes[opened].start <= start:
            stack.append(scopes[opened])
            opened += 1
        while start not in stack[-1]:
            stack.pop()
        if kind == "import" or stack[-1] is not whole:
            row, column = node.start_point
            found = Binding(name, kind, row + 1, column + 1, start, end, stack[-1], module, original)
            if kind == "import" or start not in bindings:
                bindings[start] = found
    outer = {(found.name, found.scope) for found in bindings.values() if found.kind == "outer"}
    return [found for found in bindings.values() if (found.name, found.scope) not in outer]


def _named(captures: dict[str, list[Node]]) -> Iterator[tuple[Node, str, str, str, str]]:
    for kind in ("parameter", "variable", "outer"):
        for pattern in captures.get(kind, ()):
            yield from ((node, kind, _text(node), "", "") for node in _identifiers(pattern))
    module, original, alias = (_text(captures[key][0]) if key in captures else "" for key in _IMPORT_PARTS)
    if "import.path" in captures and (path := _PATH.match(_text(node := captures["import.path"][0]))):
        # In `a.b.C` the last name is the imported one.
        module, original = ".".join(filter(None, (module, path[1]))), path[2]
    elif "import.default" in captures:
        node = captures["import.default"][0]
        original, alias = "default", _text(node)
    elif "import.name" in captures:
        node = captures["import.name"][0]
    elif "import.module" in captures:
        node = captures["import.module"][0]
    else:
        return
    node = captures.get("import.alias", [node])[0]
    yield node, "import", alias or original or _local_name(module), module, original


def _local_name(module: str) -> str:
    """`net/http` binds `http`, and `os.path` stays whole."""
    return re.sub(r"/v\d+$", "", module).rpartition("/")[2]


def _identifiers(pattern: Node) -> Iterator[Node]:
    """The names that a pattern binds, without its types, keys and default values."""
    waiting = [pattern]
    while waiting:
        node = waiting.pop()
        if node.type in _IDENTIFIERS and not node.named_child_count:
            yield node
        for index, child in enumerate(node.named_children):
            field = node.field_name_for_named_child(index)
            is_default = field in ("value", "right") and _DEFAULTED.search(node.type)
            if not (is_default or field in _NOT_BOUND_FIELDS or _NOT_PATTERNS.search(child.type)):
                waiting.append(child)


def _text(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "ignore").strip("'\"`")
