"""Keeps one kind's store equal to the cluster: a list, then watches, and a list again when in doubt."""

import asyncio
import logging
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, cast

import kopf

from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import POD
from poolfit.controller.informer.handlers import KopfWatch
from poolfit.controller.informer.lag import Lag
from poolfit.controller.informer.store import NewestChange, Store
from poolfit.controller.informer.tasks import first_to_end
from poolfit.controller.instruments import Instruments
from poolfit.kube.client import Json, KubeApi
from poolfit.kube.credentials import AccessError
from poolfit.kube.errors import ApiError, status_of
from poolfit.kube.retry import is_transient
from poolfit.kube.watches import latest_version, latest_versions, next_change

log = logging.getLogger(__name__)

_CRDS_PATH = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_RESYNC_PAGE_SIZE = 100  # nothing waits for that list, and its pages come on top of all else in memory
_ABSENT_SECONDS, _REFUSED_SECONDS = 3, 60
_SHORTEST_WATCH_SECONDS = 0.5


class Reflector:
    """Each method makes one attempt and raises AccessError. Retrying is up to the caller."""

    def __init__(
        self,
        api: KubeApi,
        store: Store,
        instruments: Instruments,
        lag_period_seconds: float,
        on_restore: Callable[[Kind[Any]], None],
    ) -> None:
        self.store = store
        self.lag = Lag()
        self._api = api
        self._kind = kind = store.kind
        self._lag_period = lag_period_seconds
        self._events = instruments.events.labels(kind.title)
        self._event_errors = instruments.errors.labels("event")
        self._listing = asyncio.Lock()
        self._is_listed = self._is_watched = self._is_just_listed = False
        self._is_absent = False
        self._must_list = asyncio.Event()
        self._last_seen: Json | None = None
        """The metadata in the newest event."""
        self._on_restore = on_restore
        self._untold: NewestChange | None = None
        self._version_before_restore = 0
        self._fault: str | None = None

    def problem(self) -> str | None:
        """Why the store may not be whole, if it may not."""
        if self._is_absent or self.store.is_refused:
            return None
        if not self._is_listed or self._must_list.is_set():
            return self._fault or f"{self._kind.name} are being listed"
        return None if self._is_watched else f"{self._kind.name} are not being watched"

    def start_over(self) -> None:
        """Read every object again."""
        self._must_list.set()

    def start_over_after_restore(self) -> None:
        self._version_before_restore = max(self._version_before_restore, self.lag.position)
        self.start_over()

    def do_without(self, refusal: AccessError) -> None:
        if not self.store.is_refused:
            log.warning("going on without %s: %s", self._kind.name, refusal)
        self.store.set_refused(is_refused=True)
        self._empty()

    async def list_afresh(self) -> None:
        """Trusts nothing that is known, not even the order of versions."""
        kind, store = self._kind, self.store
        async with self._listing:
            self._must_list.clear()
            self._is_listed, self._last_seen = False, None
            if kind.optional and await self._crd_is_absent():
                self._is_absent = True
                self.store.set_refused(is_refused=False)
                self._empty()
                return
            self._is_absent = False
            await self._require_a_sound_cache()
            self._fault = None
            # From the cache only once: a later list must not be older than what we have seen.
            pages = self._api.pages(kind, cached=kind is POD and not store.listed_version)
            try:
                await store.relist(pages, afresh=True)
            except ApiError as error:
                if not (self.store.is_refused and error.status == HTTPStatus.FORBIDDEN):
                    raise
                return
            self.lag.start_over(store.listed_version)
            self._is_listed = self._is_just_listed = True
            self.store.set_refused(is_refused=False)

    async def resync(self) -> None:
        """A list beside the watch, which repairs whatever that has missed."""
        async with self._listing:
            if self._is_listed:
                await self.store.relist(self._api.pages(self._kind, size=_RESYNC_PAGE_SIZE))

    async def follow(self, restore_signal_handlers: Callable[[], None]) -> None:
        """One watch, from where the last ended if that can be trusted."""
        try:
            if not (self._is_absent or self.store.is_refused):
                self.lag.ask(time.monotonic())
            since = await self._place_to_resume()
            if since is None:
                self._is_watched = False
                await self.list_afresh()
                since = self.store.listed_version
            if self._is_absent or self.store.is_refused:
                await asyncio.sleep(_ABSENT_SECONDS if self._is_absent else _REFUSED_SECONDS)
            else:
                await self._watch(since, restore_signal_handlers)
        except AccessError as error:
            self._is_watched = False
            # Any other failure may have been a restore. A busy server should not get a list for its trouble.
            self._is_just_listed &= status_of(error) == HTTPStatus.TOO_MANY_REQUESTS
            raise

    async def _place_to_resume(self) -> int | None:
        if not self._is_listed or self._must_list.is_set():
            return None
        if self._is_just_listed:
            return self.store.listed_version
        # A restore of etcd reuses versions. Only if the server still knows the very event that we saw last
        # is its history ours.
        if self._last_seen is None or (version := _version(self._last_seen)) <= self.store.listed_version:
            return None
        try:
            return (
                version if await next_change(self._api, self._kind, version - 1) == self._last_seen else None
            )
        except ApiError as error:
            if error.status not in (HTTPStatus.GONE, HTTPStatus.NOT_FOUND):
                raise
            return None

    async def _watch(self, since: int, restore_signal_handlers: Callable[[], None]) -> None:
        if self._kind.crd and not await self._api.is_discoverable(self._kind):
            self._must_list.set()  # which tells a CRD that is gone from one that is new
            raise ApiError(None, f"API discovery does not list {self._kind.name}")
        opened, earliest_end = asyncio.Event(), time.monotonic() + _SHORTEST_WATCH_SECONDS

        def on_open() -> None:
            self._is_watched, self._is_just_listed = True, False
            opened.set()

        watch = KopfWatch(self._api, self._kind, since, on_open, self._apply)
        await first_to_end(
            watch.run(restore_signal_handlers), self._keep_measuring(opened), self._must_list.wait()
        )
        if not watch.is_spent:
            self._is_watched = False
            await asyncio.sleep(earliest_end - time.monotonic())

    def _apply(self, event: kopf.RawEvent) -> None:
        self._events.inc()
        try:
            metadata = cast(Json, event["object"]["metadata"])
            if self._last_seen is None or _version(metadata) > _version(self._last_seen):
                self._last_seen = metadata
                self.lag.reach(_version(metadata))
            self.store.observe(event["object"], deleted=event["type"] == "DELETED")
        except Exception:  # kopf would drop it, and the state would be wrong in silence
            self._event_errors.inc()
            log.exception("could not apply an event on %s", self._kind.name)

    async def _keep_measuring(self, opened: asyncio.Event) -> None:
        await opened.wait()
        while True:
            try:
                await self._measure()
            except AccessError as error:
                if status_of(error) in (HTTPStatus.GONE, HTTPStatus.NOT_FOUND):
                    self._must_list.set()
                elif not is_transient(error):
                    raise
                # An outage leaves the question open, so the lag grows until there is an answer.
                log.debug("could not measure the lag of %s: %s", self._kind.name, error)
            await asyncio.sleep(self._lag_period)

    async def _measure(self) -> None:
        lag, reached, newest = self.lag, self.lag.position, self.store.newest
        lag.ask(time.monotonic())
        latest, stored = await latest_versions(self._api, self._kind, newest and newest.key)
        if latest < reached or (newest and stored and stored < newest.version):
            self._on_restore(self._kind)
            return
        lag.answer(latest)
        if lag.position < latest:  # which may be for changes to other kinds alone
            change = await next_change(self._api, self._kind, lag.position)
            lag.reach(latest if change is None else _version(change) - 1)
        # Versions soon catch up after a restore. What then shows it is a change that no event tells of.
        has_changed = newest and stored != (None if newest.is_deletion else newest.version)
        is_untold = has_changed and lag.position >= latest and not self._listing.locked()
        if is_untold and newest is self.store.newest is self._untold:  # twice, as an event can be late
            self._on_restore(self._kind)
        self._untold = newest if is_untold else None

    async def _require_a_sound_cache(self) -> None:
        """A server that ran through a restore replays the lost changes, and is blind to the new ones."""
        api, kind = self._api, self._kind
        if (
            not self._version_before_restore
            or (now := await latest_version(api, kind)) >= self._version_before_restore
        ):
            self._version_before_restore = 0
            return
        try:
            change = await next_change(api, kind, now)
            is_ahead = change is not None and _version(change) > await latest_version(api, kind)
        except ApiError as error:
            if error.status != HTTPStatus.GONE:
                raise
            is_ahead = True
        if is_ahead:
            self._fault = f"the cache of {kind.name} is from before a restore of etcd; restart the API server"
            raise ApiError(None, self._fault)

    async def _crd_is_absent(self) -> bool:
        kind = self._kind
        if await self._api.serves(kind):
            return False
        if self._is_absent:
            return True
        # A server that is starting serves no custom kind either, so only the CRD's own absence is proof.
        try:
            crd = await self._api.find(f"{_CRDS_PATH}/{kind.crd}")
        except ApiError as error:
            if not kind.can_do_without(error.status):
                raise
            crd = None
        versions = crd["spec"]["versions"] if crd else ()
        if any(version["name"] == kind.version and version["served"] for version in versions):
            raise ApiError(None, f"{kind.crd} exists but is not served yet")
        log.info("the cluster does not serve %s %s; will follow it if it comes", kind.crd, kind.version)
        return True

    def _empty(self) -> None:
        self._is_listed = self._is_watched = False
        self.store.clear()
        self.lag = Lag()


def _version(metadata: Json) -> int:
    return int(metadata["resourceVersion"])
