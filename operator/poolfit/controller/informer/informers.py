"""Keeps the state current: a reflector for each kind, their retries, and a probe of the API."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, TypeVar

from poolfit.analysis.wording import listed
from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import POD, WATCHED
from poolfit.cluster.state import ClusterState
from poolfit.controller.informer.reflector import Reflector
from poolfit.controller.informer.store import Store
from poolfit.controller.instruments import Instruments
from poolfit.kube.client import KubeApi
from poolfit.kube.credentials import AccessError
from poolfit.kube.errors import ApiError
from poolfit.kube.retry import Backoff, is_transient, retrying

log = logging.getLogger(__name__)

T = TypeVar("T")

_PROBE_SECONDS = 3
_LONGEST_RETRY_SECONDS = 2  # nothing is published until reads work again
_LAG_CHECKS_PER_LIMIT = 3
_LONGEST_LAG_PERIOD_SECONDS = 10
# While it restarts, an API server answers 403 and 404 for a moment before its authorizer and CRDs are loaded.
_REFUSALS_BEFORE_GIVING_UP = 8


class Informers:
    """A reflector for each kind, and whether together they are current."""

    def __init__(
        self,
        api: KubeApi,
        cluster: ClusterState,
        instruments: Instruments,
        on_change: Callable[[], None],
        max_lag_seconds: float,
    ) -> None:
        period = min(max_lag_seconds / _LAG_CHECKS_PER_LIMIT, _LONGEST_LAG_PERIOD_SECONDS)
        self.reflectors = {
            kind: Reflector(api, Store(kind, cluster, on_change), instruments, period, self._on_restore)
            for kind in WATCHED
        }
        self._api = api
        self._cluster = cluster
        self._instruments = instruments
        self._on_change = on_change
        self._max_lag = max_lag_seconds
        self._unreachable: str | None = None
        self._first_lists_done = False
        for kind, reflector in self.reflectors.items():
            instruments.objects.labels(kind.title).set_function(partial(len, reflector.store))
            instruments.unreadable.labels(kind.title).set_function(partial(len, cluster.unreadable[kind]))
            instruments.watch_lag.labels(kind.title).set_function(partial(self._lag, kind))

    def problem(self) -> str | None:
        """Why the state may be part old and part new, so that nothing may be computed from it."""
        problems = (reflector.problem() for reflector in self.reflectors.values())
        return self._unreachable or next(filter(None, problems), None)

    def staleness(self) -> str | None:
        """What a status must say of its own age, if anything. None too while no status could be written."""
        behind = [kind.name for kind in self.reflectors if self._lag(kind) > self._max_lag]
        if not behind or self._unreachable:
            return None
        return (
            f"the watch on {listed(behind, most=3)} is more than {self._max_lag:g} seconds behind the cluster"
        )

    async def first_lists(self, check: Callable[[], Awaitable[None]]) -> None:
        """The barrier: nothing may be published until this returns. A refusal in `check` is final too."""
        await self.persist("read the version", self._probe)
        for kind, reflector in self.reflectors.items():
            await self._persist_for(kind, "list", reflector.list_afresh)
        await check()
        self._first_lists_done = True
        counts = ", ".join(
            f"{len(reflector.store)} {kind.name}" for kind, reflector in self.reflectors.items()
        )
        log.info("first sync complete: %s", counts)

    async def run(self, resync_seconds: float, restore_signal_handlers: Callable[[], None]) -> None:
        """For ever, after the first lists. kopf replaces the signal handlers each time that it starts."""

        async def keep_watching(kind: Kind[Any]) -> NoReturn:
            while True:
                await self._persist_for(
                    kind, "watch", partial(self.reflectors[kind].follow, restore_signal_handlers)
                )

        async def keep_listing(kind: Kind[Any]) -> NoReturn:
            while True:
                await asyncio.sleep(resync_seconds)
                await self._persist_for(kind, "list", self.reflectors[kind].resync)

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_probing())
            for kind in self.reflectors:
                tasks.create_task(keep_watching(kind))
                tasks.create_task(keep_listing(kind))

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

    async def _persist_for(self, kind: Kind[Any], verb: str, attempt: Callable[[], Awaitable[None]]) -> None:
        try:
            await self.persist(f"{verb} {kind.name}", attempt)
        except ApiError as error:
            if not kind.can_do_without(error.status):
                raise
            self.reflectors[kind].do_without(error)

    async def _keep_probing(self) -> NoReturn:
        """An open watch does not show an outage, so this asks."""
        while True:
            await self.persist("reach the API", self._probe)
            if not (self.problem() or self.staleness()):
                self._instruments.last_sync.set(time.time())
            await asyncio.sleep(_PROBE_SECONDS)

    async def _probe(self) -> None:
        try:
            version = await self._api.kubernetes_version()
        except AccessError as error:
            self._unreachable = str(error)
            raise
        self._unreachable, rules = None, self._cluster.rules
        self._cluster.set_kubernetes_version(version)
        # A pod's record holds what it requests by the rules that it was read under.
        if self._first_lists_done and replace(self._cluster.rules, version=rules.version) != rules:
            self.reflectors[POD].start_over()
        self._on_change()

    def _on_restore(self, kind: Kind[Any]) -> None:
        log.warning("%s have gone back in time, as after a restore of etcd; listing all again", kind.name)
        for reflector in self.reflectors.values():
            reflector.start_over_after_restore()

    def _lag(self, kind: Kind[Any]) -> float:
        return self.reflectors[kind].lag.seconds(time.monotonic())
