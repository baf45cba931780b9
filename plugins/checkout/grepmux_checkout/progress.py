"""Tells a waiting caller, at a steady pace, what a long answer is at."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import anyio

from grepmux.api import PROGRESS_INTERVAL, current_call, sole_error


@dataclass(slots=True)
class Status:
    activity: str = "starting"


@asynccontextmanager
async def reporting(limit: float) -> AsyncIterator[Status]:
    """While the block lasts, reports the seconds gone out of `limit`, with the activity that the block has set."""
    status, started = Status(), time.monotonic()

    async def report() -> None:
        while True:
            await anyio.sleep(PROGRESS_INTERVAL)
            elapsed = round(time.monotonic() - started)
            await current_call().progress(elapsed, max(elapsed, limit), status.activity)

    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(report)
            yield status
            tasks.cancel_scope.cancel()
    except ExceptionGroup as errors:
        raise sole_error(errors) from None
