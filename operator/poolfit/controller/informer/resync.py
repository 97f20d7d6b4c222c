"""What kopf does not say of a kind: when its list is complete, what it has missed, and how late it is."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from http import HTTPStatus

import kopf

from poolfit.controller.informer.lag import Lag
from poolfit.controller.informer.store import NewestChange, StartOver, Store
from poolfit.kube.client import KubeApi, Page
from poolfit.kube.errors import ApiError
from poolfit.kube.versions import latest_versions, next_change

_QUIET_SECONDS = 0.5  # so that a run of doubts costs one list
# kopf replaces a silent watch after 70 seconds. This is for one that it does not have at all.
STUCK_SECONDS = 100


class _Outdated(Exception):
    """kopf is listing still, or again."""


class Resync:
    def __init__(self, api: KubeApi, store: Store, period: float, resync_seconds: float) -> None:
        self.store, self.lag = store, Lag()
        self.is_complete = False
        """Whether the store holds all that a list has named, and that list began after kopf's."""
        self._api, self._kind = api, store.kind
        self._period, self._resync_seconds = min(period, resync_seconds), resync_seconds
        self._is_doubted, self._listed_at = asyncio.Event(), 0
        self._doubted_at = self._compared_at = self._event_at = 0.0
        self._has_heard = False
        self._untold: NewestChange | None = None

    def start_over(self) -> None:
        self.store.forget_versions()
        self.lag.start_over()
        self.doubt()
        self._event_at, self._has_heard = time.monotonic(), False

    def doubt(self) -> None:
        self.is_complete, self._listed_at, self._doubted_at = False, 0, time.monotonic()
        self._is_doubted.set()
        self.lag.ask(self._doubted_at)

    def apply(self, event: kopf.RawEvent) -> None:
        self._event_at = time.monotonic()
        if event["type"] is not None:
            self.lag.reach(int(event["object"]["metadata"]["resourceVersion"]))
        elif self.is_complete or not self._has_heard or self.store.knows(event["object"]):
            self.doubt()  # kopf has begun a list, or is in a second one, and will not say what is gone
        self._has_heard = True
        self.store.observe(event["object"], deleted=event["type"] == "DELETED")
        self._settle()

    async def step(self) -> None:
        """Raises AccessError and StartOver."""
        while (left := self._doubted_at + _QUIET_SECONDS - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(left)
        self._is_doubted.clear()
        if not self._listed_at or time.monotonic() - self._compared_at > self._resync_seconds:
            with suppress(_Outdated):
                self._listed_at = await self.store.compare(self._pages(), self.lag.position)
                self._compared_at = time.monotonic()
        else:
            if self.is_complete:
                await self._measure()
            self._check_progress()
        self._settle()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._period):
                await self._is_doubted.wait()

    def _settle(self) -> None:
        if not self.is_complete and self._listed_at and not self.store.awaited:
            self.is_complete = True
            self.lag.catch_up(self._listed_at)

    async def _pages(self) -> AsyncIterator[Page]:
        async for page in self._api.pages(self._kind, metadata_only=True):
            if self._is_doubted.is_set():
                raise _Outdated
            yield page

    def _check_progress(self) -> None:
        stalled = min(self.lag.seconds(now := time.monotonic()), now - self._event_at)
        if stalled > STUCK_SECONDS:
            raise StartOver(f"kopf has delivered no {self._kind.name} for {STUCK_SECONDS} seconds")
        if (
            stalled > self._period + _QUIET_SECONDS
        ):  # what is waited for may be a deletion that kopf has missed
            self.doubt()

    async def _measure(self) -> None:
        lag, reached, newest = self.lag, self.lag.position, self.store.newest
        lag.ask(time.monotonic())
        latest, stored = await latest_versions(self._api, self._kind, newest and newest.key)
        went_back = latest < reached or (newest and stored and stored < newest.version)
        lag.answer(latest)
        try:
            if lag.position < latest:  # which may be for changes to other kinds alone
                change = await next_change(self._api, self._kind, lag.position)
                lag.reach(latest if change is None else change - 1)
        except ApiError as error:
            if error.status != HTTPStatus.GONE:
                raise
            self.doubt()
        # Versions soon catch up after a restore. What then shows it is a change that no event tells of.
        has_changed = newest and stored != (None if newest.is_deletion else newest.version)
        is_untold = has_changed and lag.position >= latest and newest is self.store.newest
        if went_back or (is_untold and newest is self._untold):  # twice, as an event can be late
            raise StartOver(f"{self._kind.name} have gone back in time, as after a restore of etcd")
        self._untold = newest if is_untold else None
