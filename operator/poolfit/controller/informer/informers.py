"""Keeps the state complete: the first list, lists that repair a watch's gaps, and a probe of the API."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any, NoReturn, TypeVar

from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import NODE_POOL, POD, WATCHED
from poolfit.cluster.state import ClusterState
from poolfit.controller.informer.store import Store
from poolfit.controller.instruments import Instruments
from poolfit.kube.client import PAGE_SIZE, ApiError, KubeApi
from poolfit.kube.credentials import AccessError
from poolfit.kube.retry import Backoff, is_transient, retrying

log = logging.getLogger(__name__)

T = TypeVar("T")

_PROBE_SECONDS = 3
_LONGEST_RETRY_SECONDS = 2  # nothing is published until reads work again
_RESYNC_PAGE_SIZE = 100  # nothing waits for that list, and its pages come on top of all else in memory
_REWATCH_SECONDS = 0.5
_CRDS_PATH = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
# While it restarts, an API server answers 403 and 404 for a moment before its authorizer and CRDs are loaded.
_REFUSALS_BEFORE_GIVING_UP = 8


class Reflector:
    """One kind's store, and the state of the watch and the lists that feed it."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.watching = False
        self.complete = False
        self.absent = False
        """The cluster has no CRD for the kind."""
        self.is_freshly_listed = False
        self.listing = asyncio.Lock()


class Informers:
    """A reflector for each kind, and whether together they are current."""

    def __init__(
        self, api: KubeApi, cluster: ClusterState, instruments: Instruments, on_change: Callable[[], None]
    ) -> None:
        self.reflectors = {kind: Reflector(Store(kind, cluster, on_change)) for kind in WATCHED}
        self._api = api
        self._cluster = cluster
        self._instruments = instruments
        self._on_change = on_change
        self._unreachable: str | None = None
        self._first_lists_done = False

    def problem(self) -> str | None:
        """Why the state may be behind the cluster, if it may."""
        if self._unreachable:
            return self._unreachable
        for kind, reflector in self.reflectors.items():
            if not reflector.complete:
                return f"{kind.name} are being listed"
            if not reflector.watching and not reflector.absent:
                return f"{kind.name} are not being watched"
        return None

    async def first_lists(self, check: Callable[[], Awaitable[None]]) -> None:
        """The barrier: nothing may be published until this returns. A refusal in `check` is final too."""
        await self.persist("read the version", self._probe)
        for kind in self.reflectors:
            await self._list(kind)
            self.reflectors[kind].is_freshly_listed = True
        await self.persist("discover the kinds", self._discover)
        await check()
        self._first_lists_done = True
        counts = ", ".join(
            f"{len(reflector.store)} {kind.name}" for kind, reflector in self.reflectors.items()
        )
        log.info("first sync complete: %s", counts)

    async def version_to_watch_from(self, reflector: Reflector) -> int:
        """For a watch that starts, or that has lost its place and so may have missed anything."""
        reflector.watching = False
        if not reflector.is_freshly_listed:
            reflector.complete = False
            await self._list(reflector.store.kind)
        reflector.is_freshly_listed = False
        return reflector.store.listed_version

    async def keep_listing(self, kind: Kind[Any], period_seconds: float) -> NoReturn:
        while True:
            await asyncio.sleep(period_seconds)
            await self._list(kind, _RESYNC_PAGE_SIZE)

    async def keep_following(self, kind: Kind[Any]) -> NoReturn:
        """List and watch a kind whose CRD may come and go, which kopf could only do by watching every CRD."""
        reflector = self.reflectors[kind]

        async def follow() -> None:
            await self._list(kind)
            if reflector.absent:
                await asyncio.sleep(_PROBE_SECONDS)
                return
            reflector.watching = True
            try:
                async for event in self._api.watch(kind, reflector.store.listed_version):
                    if event["type"] == "ERROR":
                        break
                    self._instruments.events.labels(kind.title).inc()
                    reflector.store.observe(event["object"], deleted=event["type"] == "DELETED")
            except ApiError as error:
                # The next list tells a lost CRD or an outage from a connection that merely ended.
                if error.status not in (None, HTTPStatus.NOT_FOUND):
                    reflector.watching = False
                    raise
            await asyncio.sleep(_REWATCH_SECONDS)

        while True:
            await self.persist(f"watch {kind.name}", follow)

    async def keep_probing(self) -> NoReturn:
        """kopf retries a lost connection for ever, so only a request of our own shows an outage."""
        while True:
            await self.persist("reach the API", self._probe)
            if self.problem() is None:
                self._instruments.last_sync.set(time.time())
            await asyncio.sleep(_PROBE_SECONDS)

    async def _probe(self) -> None:
        try:
            version = await self._api.kubernetes_version()
        except AccessError as error:
            self._unreachable = str(error)
            raise
        self._unreachable = None
        self._cluster.set_kubernetes_version(version)
        self._on_change()

    async def _discover(self) -> None:
        """kopf looks a group up once and ignores a missing one; a new CRD is served before it is listed."""
        groups = await self._api.request("GET", "/apis")
        ours = [kind for kind in self.reflectors if kind.group == NODE_POOL.group]
        is_listed = any(group["name"] == NODE_POOL.group for group in groups["groups"])
        if not is_listed or not all([await self._api.serves(kind) for kind in ours]):
            raise ApiError(None, f"API discovery does not list the kinds of {NODE_POOL.group} yet")

    async def _is_absent(self, kind: Kind[Any]) -> bool:
        if await self._api.serves(kind):
            return False
        if self.reflectors[kind].absent:
            return True
        # A server that is starting serves no custom kind either, so only the CRD's own absence is proof.
        crd = await self._api.find(f"{_CRDS_PATH}/{kind.crd}")
        versions = crd["spec"]["versions"] if crd else ()
        if any(version["name"] == kind.version and version["served"] for version in versions):
            raise ApiError(None, f"{kind.crd} exists but is not served yet")
        log.info("the cluster does not serve %s %s; will follow it if it comes", kind.crd, kind.version)
        return True

    async def _list(self, kind: Kind[Any], size: int = PAGE_SIZE) -> None:
        reflector = self.reflectors[kind]

        async def attempt() -> None:
            async with reflector.listing:
                try:
                    reflector.absent = kind.optional and await self._is_absent(kind)
                    if reflector.absent:
                        reflector.store.clear()
                    else:
                        # Once only: a later list must not be older than the last, which may have expired.
                        cached = kind is POD and not reflector.store.listed_version
                        await reflector.store.relist(self._api.pages(kind, cached=cached, size=size))
                except AccessError:
                    # Only Karpenter's kinds are not watched while they are listed.
                    reflector.complete &= not kind.optional
                    raise
                reflector.complete = True

        await self.persist(f"list {kind.name}", attempt)

    async def persist(self, task: str, attempt: Callable[[], Awaitable[T]]) -> T:
        """Retry an outage for as long as it lasts. A refusal ends the operator, at start-up at once."""
        refusals = 0

        def should_retry(error: AccessError) -> bool:
            nonlocal refusals
            self._instruments.errors.labels("read").inc()
            refusals = 0 if is_transient(error) else refusals + 1
            if refusals > (_REFUSALS_BEFORE_GIVING_UP if self._first_lists_done else 0):
                return False
            log.warning("could not %s, and will try again: %s", task, error)
            return True

        return await retrying(attempt, should_retry, Backoff(_LONGEST_RETRY_SECONDS))
