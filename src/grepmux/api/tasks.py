"""Running several things at once, with plain results and plain errors."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def sole_error(error: Exception) -> Exception:
    """The first real error within the groups that task groups wrap errors in."""
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return error


async def gather(work: Callable[[_Item], Awaitable[_Result]], items: Iterable[_Item]) -> list[_Result]:
    """`work` on all items at once. Results are in the items' order; the first error cancels the rest and is raised."""
    import anyio

    todo = list(items)
    if len(todo) <= 1:
        return [await work(item) for item in todo]
    results: dict[int, _Result] = {}

    async def run(position: int) -> None:
        results[position] = await work(todo[position])

    try:
        async with anyio.create_task_group() as tasks:
            for position in range(len(todo)):
                tasks.start_soon(run, position)
    except ExceptionGroup as group:
        raise sole_error(group) from None
    return [results[position] for position in range(len(todo))]
