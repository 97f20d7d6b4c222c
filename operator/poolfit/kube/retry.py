"""The one policy for trying a request again."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import count
from typing import TypeVar

from poolfit.kube.errors import AccessError, ApiError, status_of

T = TypeVar("T")

_FIRST_SECONDS = 1
_LONGEST_SECONDS = 16


class Backoff:
    """The waits after one task's failures in a row: each twice the last, or as long as the server asks."""

    def __init__(self, longest_seconds: float = _LONGEST_SECONDS) -> None:
        self._longest = longest_seconds
        self._next: float = min(_FIRST_SECONDS, longest_seconds)

    def seconds_after(self, error: BaseException | None = None) -> float:
        seconds, self._next = self._next, min(2 * self._next, self._longest)
        return max(seconds, error.retry_after if isinstance(error, ApiError) else 0)


def is_transient(error: AccessError) -> bool:
    """Whether it is an outage or an overload, and not a refusal."""
    if not isinstance(error, ApiError):
        return False
    return error.status is None or error.status in (408, 410, 429) or error.status >= 500


async def retrying(
    attempt: Callable[[], Awaitable[T]], should_retry: Callable[[AccessError], bool], backoff: Backoff
) -> T:
    while True:
        try:
            return await attempt()
        except AccessError as error:
            if not should_retry(error):
                raise
            await asyncio.sleep(backoff.seconds_after(error))


async def patiently(attempt: Callable[[], Awaitable[T]]) -> T:
    """A server that is busy is waited for, since starting a list again would only add to its load."""
    tries = count(1)
    return await retrying(attempt, lambda error: status_of(error) == 429 and next(tries) < 10, Backoff(2))
