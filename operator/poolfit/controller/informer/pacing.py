"""Lets an analysis go before pod events, which in a storm would leave it a sixth of the process."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterator

import aiohttp

_POLL_SECONDS = 0.02
# kopf parses all that it is given before anything else can run, and would take 1 MiB at a time.
_CHUNK_BYTES = 64 * 1024


class Pacer:
    """Events are held back for no longer than they have flowed, and never past `longest_seconds` at once."""

    def __init__(self, longest_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._longest = self._credit = longest_seconds
        self._clock = clock
        self._held_until = clock()

    @property
    def is_holding(self) -> bool:
        return self._clock() < self._held_until

    @contextlib.contextmanager
    def holding(self) -> Iterator[None]:
        start = self._clock()
        self._credit = min(self._credit + start - self._held_until, self._longest)
        self._held_until = start + self._credit
        try:
            yield
        finally:
            self._held_until = min(self._held_until, self._clock())
            self._credit -= self._held_until - start


class PacedContent:
    """As much of a response's content as kopf and aiohttp use. What is held back waits in the socket."""

    def __init__(self, content: aiohttp.StreamReader, pacer: Pacer) -> None:
        self._content = content
        self._pacer = pacer

    def __getattr__(self, name: str) -> object:
        return getattr(self._content, name)

    async def iter_chunked(self, _: int) -> AsyncIterator[bytes]:
        async for chunk in self._content.iter_chunked(_CHUNK_BYTES):
            yield chunk
            await asyncio.sleep(0)
            while self._pacer.is_holding:  # noqa: ASYNC110 (a hold also ends by the clock)
                await asyncio.sleep(_POLL_SECONDS)
