"""Ending asyncio tasks."""

import asyncio
import contextlib
from collections.abc import Collection, Coroutine
from typing import Any


async def stopped(tasks: Collection[asyncio.Task[Any]]) -> list[object]:
    """Cancels them, waits for them, and gives what each returned or raised."""
    for task in tasks:
        task.cancel()
    outcomes: list[object] = await asyncio.gather(*tasks, return_exceptions=True)
    for task in tasks:
        # Until asked, a cancelled task holds its frames where Python 3.11's collector cannot see them.
        if task.cancelled():
            with contextlib.suppress(asyncio.CancelledError):
                task.result()
    return outcomes


async def first_to_end(*jobs: Coroutine[Any, Any, object]) -> None:
    """Cancels the others and waits for them. Unlike a TaskGroup, it raises a failure as it is."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await stopped(tasks)
    for task in done:
        task.result()
