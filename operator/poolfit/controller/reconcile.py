"""The one task that recomputes stale pools from the current state."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Callable
from typing import NoReturn

from poolfit.analysis.analyzer import Analysis, Analyzer
from poolfit.analysis.pool.resolve import pool_requirements
from poolfit.api.v1alpha1.status import Finding
from poolfit.cluster.state import ClusterState
from poolfit.cluster.totals import swap
from poolfit.cluster.view import InvalidView, PoolView
from poolfit.controller.discovery import PoolDiscovery
from poolfit.controller.instruments import Instruments
from poolfit.controller.leader import Leadership
from poolfit.controller.publish.metrics import (
    ClusterCollector,
    Exported,
    LeaderOnly,
    NamespaceCollector,
    PoolCollector,
)
from poolfit.controller.publish.writer import StatusWriter
from poolfit.controller.settings import Settings
from poolfit.kube.credentials import AccessError
from poolfit.kube.retry import Backoff
from poolfit.scheduling import labels

log = logging.getLogger(__name__)

_COALESCE_SECONDS = 0.2
_POLL_SECONDS = 0.05
_SETTLE_SECONDS = 0.5


class Reconciler:
    """Analyses the cluster when it has changed, and publishes each pool whose report has."""

    def __init__(
        self,
        cluster: ClusterState,
        writer: StatusWriter,
        discovery: PoolDiscovery | None,
        leadership: Leadership,
        instruments: Instruments,
        settings: Settings,
    ) -> None:
        self._cluster = cluster
        self._writer = writer
        self._discovery = discovery
        self._leadership = leadership
        self._term = 0
        self._instruments = instruments
        self._settings = settings
        self._analyzer = Analyzer()
        self._exported: dict[str, Exported] = {}
        self._findings: tuple[Finding, ...] = ()
        self._visited: dict[str, tuple[object, ...]] = {}
        self._due: dict[str, float] = {}
        self._backoffs: dict[str, Backoff] = {}
        self._discovery_backoff = Backoff()
        self._discovery_due = math.inf
        self._leaving: set[str] = set()
        self._node_checks_due = 0.0
        self._node_checks_for: object = None
        self.has_run = False

    async def run(self, wake: asyncio.Event, problem: Callable[[], str | None]) -> NoReturn:
        while True:
            await self._until_whole(problem)
            wake.clear()
            await self._reconcile()
            if not self.has_run:  # only now, so that the first scrape with any pool has them all
                self._instruments.registry.register(
                    LeaderOnly(
                        lambda: self._leadership.is_leading,
                        PoolCollector(self._exported),
                        ClusterCollector(lambda: self._findings),
                        NamespaceCollector(self._cluster.namespace_requests),
                    )
                )
                self.has_run = True
            timeout = min(*self._due.values(), self._discovery_due, self._node_checks_due) - time.monotonic()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(wake.wait(), timeout)
            await asyncio.sleep(_COALESCE_SECONDS)

    async def _until_whole(self, problem: Callable[[], str | None]) -> None:
        """A state that is being repaired is part old and part new, and no cluster ever looked like it."""
        while problem():
            await asyncio.sleep(_POLL_SECONDS)
            if self.has_run and not problem():
                await asyncio.sleep(
                    _SETTLE_SECONDS
                )  # a watch opens first, and only then hears that it is too old

    async def _reconcile(self) -> None:
        with self._instruments.reconcile_duration.time():
            if self._term != self._leadership.term:  # whatever it has only computed, it must now write
                self._term, self._cluster.discovery_is_stale = self._leadership.term, True
                self._visited = dict.fromkeys(self._visited, ())
            await self._discover()
            cluster = self._cluster.view(with_usage=self._are_node_checks_due())
            # A pool on its way out gets no last status that says its source is missing.
            views = {name: view for name, view in cluster.pools.items() if name not in self._leaving}
            # In a thread, so that probes and scrapes are answered meanwhile.
            analysis = await asyncio.to_thread(self._analyzer.analyze, cluster, tolerate=Exception)
            for name in self._visited.keys() - views.keys():
                self._forget(name)
            self._log_changes(analysis.findings)
            self._findings = analysis.findings
            for name, view in views.items():
                state = (view, analysis.reports.get(name))
                if self._visited.get(name) != state or self._due.get(name, math.inf) <= time.monotonic():
                    self._visited[name] = state
                    delay = await self._attempt(view, analysis)
                    swap(self._due, name, None if delay is None else time.monotonic() + delay)

    def _are_node_checks_due(self) -> bool:
        """On the slow period, and when a pool is new or edited."""
        now, specs = time.monotonic(), {(p.uid, p.generation) for p in self._cluster.pools.values()}
        if now < self._node_checks_due and specs == self._node_checks_for:
            return False
        self._node_checks_due, self._node_checks_for = (
            now + self._settings.consolidation_interval_seconds,
            specs,
        )
        return True

    async def _discover(self) -> None:
        is_due = self._cluster.discovery_is_stale or self._discovery_due <= time.monotonic()
        self._cluster.discovery_is_stale = False
        if self._discovery and is_due:
            plan = self._cluster.discovery_plan()
            self._leaving = {pool.name for pool in plan.obsolete}
            is_done = not self._leadership.is_leading or await self._discovery.apply(plan)
            if is_done:
                self._discovery_due, self._discovery_backoff = math.inf, Backoff()
            else:
                self._discovery_due = time.monotonic() + self._discovery_backoff.seconds_after()

    async def _attempt(self, view: PoolView | InvalidView, analysis: Analysis) -> float | None:
        """The seconds until the pool needs another visit, if it does. Its failure stops no other pool."""
        name = view.pool.name
        try:
            if name in analysis.failures:
                raise analysis.failures[name]
            of_note = None if self._settings.all_instance_type_metrics else _types_of_note(view)
            self._exported[name] = Exported(analysis.reports[name], of_note)
            is_leading = self._leadership.is_leading
            delay = await self._writer.publish(view.pool, analysis.reports[name]) if is_leading else None
        except Exception as error:
            self._instruments.reconcile_errors.inc()
            log.error(
                "could not publish NodePool/%s: %s", name, error, exc_info=not isinstance(error, AccessError)
            )
            return self._backoffs.setdefault(name, Backoff()).seconds_after(error)
        self._backoffs.pop(name, None)
        return delay

    def _log_changes(self, findings: tuple[Finding, ...]) -> None:
        """These have no object to carry them, so the log is where their messages are."""
        before, after = ({(f.code, f.subject): f for f in group} for group in (self._findings, findings))
        for code, subject in sorted(after.keys() - before.keys()):
            log.warning("%s: %s", code, after[code, subject].message)
        for code, subject in sorted(before.keys() - after.keys()):
            log.info("%s no longer holds for %s", code, subject)

    def _forget(self, name: str) -> None:
        for by_pool in (self._exported, self._visited, self._due, self._backoffs):
            by_pool.pop(name, None)
        self._writer.forget(name)


def _types_of_note(view: PoolView | InvalidView) -> frozenset[str]:
    """Those that run, and those that the pool names."""
    if isinstance(view, InvalidView):
        return frozenset()
    named = pool_requirements(view.inputs.launch.template).named_values(labels.INSTANCE_TYPE)
    return named.union(view.totals.instance_types)
