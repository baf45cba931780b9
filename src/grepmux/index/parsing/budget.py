"""Calls to tree-sitter that give up: some shapes of text take it quadratic time, and a thread cannot be stopped."""

from time import thread_time

from tree_sitter import Node, Parser, Query, QueryCursor

_SECONDS = 3.0
_SECONDS_A_MEGABYTE = 10.0
"""About ten times what the slowest real code takes."""

_WATCHED_BYTES = 64 * 1024
"""Watching slows parsing down, and below this size even quadratic time is bearable."""

_DEEPEST = 300
"""A query holds a state for each open node, so a chain of thousands of calls would be quadratic too."""


class Budget:
    """The CPU time that one text may take, so a busy machine does not change the result. Raises `TimeoutError`."""

    def __init__(self, size: int) -> None:
        self._seconds = _SECONDS + _SECONDS_A_MEGABYTE * size / 2**20
        self._deadline = thread_time() + self._seconds
        self._is_large = size > _WATCHED_BYTES

    def parse(self, parser: Parser, code: bytes) -> Node:
        self._check()
        if not self._is_large:
            return parser.parse(code).root_node
        view = memoryview(code)
        try:
            return parser.parse(lambda offset, _: view[offset:], progress_callback=self._is_spent).root_node
        except ValueError:
            self._check()
            raise

    def matches(self, query: Query, root: Node) -> list[tuple[int, dict[str, list[Node]]]]:
        cursor = QueryCursor(query)
        cursor.set_max_start_depth(_DEEPEST)
        if not (self._is_large or root.has_error):
            return cursor.matches(root)
        found = cursor.matches(root, progress_callback=self._is_spent)
        self._check()
        return found

    def _is_spent(self, *_: object) -> bool:
        return thread_time() > self._deadline

    def _check(self) -> None:
        if self._is_spent():
            raise TimeoutError(f"parsing took over {self._seconds:.0f} s")
