"""Python's own parser is the judge, on Python's own library."""

import ast
import sysconfig
from pathlib import Path

from grepmux.api import decode
from grepmux.index.parsing.languages import BUILT_IN
from grepmux.index.parsing.parser import Parser

LIBRARY = Path(sysconfig.get_path("stdlib"))
# Many installations leave the tests out, and they would triple the time.
LEFT_OUT = {"site-packages", "dist-packages", "test", "tests", "idle_test"}


def definitions_by_ast(node, prefix=""):
    """Dotted name, line of the name, first line and last line."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            first = min(part.lineno for part in [child, *child.decorator_list])
            yield prefix + child.name, child.lineno, first, child.end_lineno
            yield from definitions_by_ast(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from definitions_by_ast(child, prefix)


def test_functions_and_classes_are_those_of_ast():
    parser, expected, found = Parser(BUILT_IN), set(), set()
    for path in LIBRARY.rglob("*.py"):
        if LEFT_OUT.isdisjoint(path.relative_to(LIBRARY).parts):
            data = path.read_bytes()
            expected |= {(path, *place) for place in definitions_by_ast(ast.parse(data))}
            found |= {
                (path, definition.qualified, definition.line, definition.first_line, definition.last_line)
                for definition in parser.parse(path.name, decode(data)).definitions
                if definition.kind in ("function", "method", "class")
            }
    assert len(expected) > 10_000
    assert len(expected - found) <= len(expected) / 1000, sorted(expected - found)[:20]
    assert len(found - expected) <= len(expected) / 1000, sorted(found - expected)[:20]
