"""Runs kopf on the kinds that are served and allowed, and starts it again when they change or it errs."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import Any, NoReturn, TypeVar

import kopf

from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import WATCHED
from poolfit.cluster.state import ClusterState
from poolfit.controller.handlers import STOP_AGAIN_SECONDS, Memo, Webhook, run_kopf, stop_watchers
from poolfit.controller.informer.availability import is_served
from poolfit.controller.informer.resync import Resync
from poolfit.controller.informer.store import StartOver, Store
from poolfit.controller.instruments import Instruments
from poolfit.controller.settings import Settings
from poolfit.kube.client import KubeApi
from poolfit.kube.errors import AccessError, ApiError
from poolfit.kube.retry import Backoff, is_transient, retrying
from poolfit.wording import listed

log = logging.getLogger(__name__)

T = TypeVar("T")

_PROBE_SECONDS, _REFUSED_SECONDS, _KOPF_EXIT_SECONDS = 3, 60, 60
_LONGEST_RETRY_SECONDS = 2  # nothing is published until reads work again
_LAG_CHECKS_PER_LIMIT, _LONGEST_LAG_PERIOD_SECONDS = 3, 10
# While it restarts, an API server answers 403 and 404 for a moment before its authorizer and CRDs are loaded.
_REFUSALS_BEFORE_GIVING_UP = 8


class Informers:
    def __init__(
        self,
        api: KubeApi,
        cluster: ClusterState,
        instruments: Instruments,
        on_change: Callable[[], None],
        settings: Settings,
    ) -> None:
        self._api, self._cluster, self._instruments, self._on_change = api, cluster, instruments, on_change
        self._max_lag = settings.max_watch_lag_seconds
        period = min(self._max_lag / _LAG_CHECKS_PER_LIMIT, _LONGEST_LAG_PERIOD_SECONDS)
        self.resyncs = {
            kind: Resync(api, Store(kind, cluster, on_change), period, settings.resync_interval_seconds)
            for kind in WATCHED
        }
        self.has_started = False
        """From then on a refusal is tried again."""
        self._followed = dict(self.resyncs)
        self._unreachable: str | None = None
        self._not_running: str | None = "the operator is starting"
        self._failures = 0
        for kind, resync in self.resyncs.items():
            instruments.objects.labels(kind.title).set_function(partial(len, resync.store))
            instruments.unreadable.labels(kind.title).set_function(partial(len, cluster.unreadable[kind]))
            instruments.watch_lag.labels(kind.title).set_function(partial(self._lag, kind))

    def problem(self) -> str | None:
        """Why the state may be part old and part new, so that nothing may be computed from it."""
        listing = (f"{k.name} are being listed" for k, r in self._followed.items() if not r.is_complete)
        return self._unreachable or self._not_running or next(listing, None)

    def staleness(self) -> str | None:
        """What a status must say of its own age, if anything. None too while no status could be written."""
        behind = listed((kind.name for kind in WATCHED if self._lag(kind) > self._max_lag), most=3)
        said = f"the watch on {behind} is more than {self._max_lag:g} seconds behind the cluster"
        return said if behind and not self._unreachable else None

    async def run(self, restore_signal_handlers: Callable[[], None], webhook: Webhook | None) -> None:
        """Returns if kopf gets a signal. It takes them as it starts, but would miss one as it stops."""
        memo = Memo(
            self._api.target,
            self._api.request_seconds,
            self._apply,
            restore_signal_handlers,
            self._on_stop,
            webhook,
        )
        while True:
            await self._survey()
            stop_flag = asyncio.Event()
            # Before kopf, so that it does not take them for its own.
            jobs = [asyncio.create_task(job) for job in (self._keep_probing(), *map(self._follow, WATCHED))]
            operator = asyncio.create_task(self._run_kopf(memo, stop_flag))
            try:
                done, _ = await asyncio.wait([*jobs, operator], return_when=asyncio.FIRST_COMPLETED)
                return done.pop().result()
            except StartOver as reason:
                log.warning("listing everything again, because %s", reason)
            finally:
                self._on_stop()
                stop_flag.set()
                await _stop(jobs, operator)

    async def persist(self, task: str, attempt: Callable[[], Awaitable[T]]) -> T:
        """Retry an outage for as long as it lasts. A refusal ends the operator, at start-up at once."""
        refusals = 0

        def should_retry(error: AccessError) -> bool:
            nonlocal refusals
            self._instruments.errors.labels("read").inc()
            refusals = 0 if is_transient(error) else refusals + 1
            if refusals > _REFUSALS_BEFORE_GIVING_UP * self.has_started:
                return False
            self._not_running = self._not_running and str(error)
            log.warning("could not %s, and will try again: %s", task, error)
            return True

        return await retrying(attempt, should_retry, Backoff(_LONGEST_RETRY_SECONDS))

    async def _survey(self) -> None:
        with suppress(StartOver):
            await self.persist("read the version", self._probe)
        kinds = [kind for kind in WATCHED if kind not in self._cluster.refused]
        checks = (
            self._unless_refused(kind, partial(is_served, self._api, kind, is_first=not self.has_started))
            for kind in kinds
        )
        answers = await asyncio.gather(*checks, return_exceptions=True)
        for failure in (answer for answer in answers if isinstance(answer, BaseException)):
            raise failure
        self._followed = {k: self.resyncs[k] for k, served in zip(kinds, answers, strict=True) if served}
        for kind, resync in self.resyncs.items():
            resync.start_over() if kind in self._followed else resync.store.clear()
        self._not_running = None

    async def _unless_refused(self, kind: Kind[Any], attempt: Callable[[], Awaitable[T]]) -> T | None:
        try:
            return await self.persist(f"read {kind.name}", attempt)
        except ApiError as error:
            if not kind.can_do_without(error.status):
                raise
            log.warning("going on without %s: %s", kind.name, error)
            self._cluster.set_refused(kind, is_refused=True)
            return None

    async def _run_kopf(self, memo: Memo, stop_flag: asyncio.Event) -> None:
        try:
            await run_kopf(self._followed, memo, stop_flag)
        except Exception as error:  # as on a 404, when a CRD has gone
            self._instruments.errors.labels("read").inc()
            self._failures += 1
            if self._failures > _REFUSALS_BEFORE_GIVING_UP:
                raise
            raise StartOver(f"kopf has stopped: {type(error).__name__}: {error}") from error

    async def _follow(self, kind: Kind[Any]) -> NoReturn:
        while kind in self._followed and kind not in self._cluster.refused:
            await self._unless_refused(kind, partial(self._step, kind))
        while kind not in self._followed:
            is_refused = kind in self._cluster.refused
            await asyncio.sleep(_REFUSED_SECONDS if is_refused else _PROBE_SECONDS)
            with suppress(AccessError):
                if is_refused:
                    await is_served(self._api, kind)
                    self._cluster.set_refused(kind, is_refused=False)
                if is_refused or await self._api.serves(kind):
                    raise StartOver(f"{kind.name} may now be read")
        raise StartOver(f"{kind.name} can no longer be read")

    async def _step(self, kind: Kind[Any]) -> None:
        try:
            await self.resyncs[kind].step()
        except ApiError as error:
            if kind.optional and error.status == HTTPStatus.NOT_FOUND:
                raise StartOver(f"{kind.name} are no longer served") from error
            raise

    async def _keep_probing(self) -> NoReturn:
        """kopf retries a lost connection in silence, and an open watch does not show an outage."""
        while True:
            await asyncio.sleep(_PROBE_SECONDS)
            await self.persist("reach the API", self._probe)

    async def _probe(self) -> None:
        try:
            version = await self._api.kubernetes_version()
        except AccessError as error:
            self._unreachable = str(error)
            raise
        for resync in self._followed.values() if self._unreachable else ():
            resync.doubt()
        self._unreachable, rules = None, self._cluster.rules
        self._cluster.set_kubernetes_version(version)
        self._on_change()
        # A pod's record holds what it requests by the rules that it was read under.
        if replace(self._cluster.rules, version=rules.version) != rules:
            raise StartOver(f"Kubernetes {version} counts pods differently")
        if not (self.problem() or self.staleness()):
            self._instruments.last_sync.set(time.time())
            self._failures = 0

    def _apply(self, kind: Kind[Any], event: kopf.RawEvent) -> None:
        self._instruments.events.labels(kind.title).inc(event["type"] is not None)
        try:
            self.resyncs[kind].apply(event)
        except Exception:  # kopf would drop it, and the state would be wrong in silence
            self._instruments.errors.labels("event").inc()
            log.exception("could not apply an event on %s", kind.name)

    def _on_stop(self) -> None:
        self._not_running = "everything is being listed again"
        for resync in self._followed.values():
            resync.doubt()

    def _lag(self, kind: Kind[Any]) -> float:
        return self.resyncs[kind].lag.seconds(time.monotonic()) if kind in self._followed else 0


async def _stop(jobs: Collection[asyncio.Task[Any]], operator: asyncio.Task[None]) -> None:
    """Raises TimeoutError if kopf, whose stop flag is set, does not end."""
    tasks = [*jobs, operator]
    async with asyncio.timeout(_KOPF_EXIT_SECONDS):
        while not all(task.done() for task in tasks):
            for job in jobs:
                job.cancel()
            await asyncio.wait(tasks, timeout=STOP_AGAIN_SECONDS)
            await stop_watchers()
    await asyncio.gather(*tasks, return_exceptions=True)
