"""The one task that recomputes stale pools from the current state."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Callable, Mapping
from typing import NoReturn

from poolfit.analysis.analyzer import Analyzer
from poolfit.analysis.blocked_workloads import BlockedWorkload
from poolfit.api.v1alpha1.status import Finding
from poolfit.cluster.state import ClusterState
from poolfit.controller.admission import shaping_objects
from poolfit.controller.discovery import PoolDiscovery
from poolfit.controller.held_nodes import HeldNodes
from poolfit.controller.instruments import Instruments
from poolfit.controller.leader import Leadership
from poolfit.controller.publish.metrics import (
    BlockedCollector,
    ClusterCollector,
    LeaderOnly,
    NamespaceCollector,
    PoolCollector,
)
from poolfit.controller.publish.publisher import Publisher
from poolfit.controller.publish.status import FEW_TYPES
from poolfit.controller.publish.workload_events import WorkloadEvents
from poolfit.controller.publish.writer import StatusWriter
from poolfit.controller.remedies import Remedies
from poolfit.controller.settings import Settings
from poolfit.controller.turns import Turns
from poolfit.kube.retry import Backoff
from poolfit.pools.model import PoolModel

log = logging.getLogger(__name__)

_COALESCE_SECONDS = 0.2
_POLL_SECONDS = 0.05
# Some findings come and go with the age of a Node or an Event.
_AGEING_SECONDS = 60
_STALENESS_POLL_SECONDS = 1


class Reconciler:
    """Analyses the cluster when it has changed, and hands the reports to the publisher."""

    def __init__(
        self,
        cluster: ClusterState,
        writer: StatusWriter,
        events: WorkloadEvents,
        discovery: PoolDiscovery | None,
        leadership: Leadership,
        instruments: Instruments,
        settings: Settings,
    ) -> None:
        self._cluster = cluster
        self._publisher = Publisher(
            writer, leadership, instruments, all_instance_types=settings.all_instance_type_metrics
        )
        self._events = events
        self._discovery = discovery
        self._leadership = leadership
        self._term = 0
        self._instruments = instruments
        rows = max(settings.status_capacity_rows, FEW_TYPES)
        self._analyzer = Analyzer(None if settings.all_instance_type_metrics else rows)
        self._turns = Turns()
        self._was_stale = False
        self.remedies = Remedies(instruments)
        self._findings: tuple[Finding, ...] = ()
        self._blocked: tuple[BlockedWorkload, ...] = ()
        self._discovery_backoff = Backoff()
        self._discovery_due = math.inf
        self._leaving: set[str] = set()
        self.held_nodes = HeldNodes(instruments, settings.consolidation_interval_seconds)
        self.has_run = False
        self.last_models: tuple[object, Mapping[str, PoolModel]] | None = None
        """Of the last whole pass, with the objects that shaped them."""

    async def run(
        self, wake: asyncio.Event, problem: Callable[[], str | None], staleness: Callable[[], str | None]
    ) -> NoReturn:
        """Nothing is computed while there is a problem. A status says so while there is staleness."""
        while True:
            await self._until_whole(problem, staleness)
            wake.clear()
            with self.held_nodes.paused():
                await self._reconcile(said := staleness())
            if not self.has_run:  # only now, so that the first scrape with any pool has them all
                self._register_metrics()
                self.has_run = True
            if self._turns.postponed:
                continue
            due = min(self._publisher.next_due, self._discovery_due, self.held_nodes.due)
            due = min(due, time.monotonic() + _AGEING_SECONDS)
            while not wake.is_set() and (left := due - time.monotonic()) > 0 and staleness() == said:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(min(left, _STALENESS_POLL_SECONDS)):
                        await wake.wait()
            await asyncio.sleep(_COALESCE_SECONDS)

    def _register_metrics(self) -> None:
        collectors = (
            PoolCollector(self._publisher.exported),
            ClusterCollector(lambda: self._findings),
            BlockedCollector(lambda: self._blocked),
            NamespaceCollector(self._cluster.namespace_requests),
        )
        self._instruments.registry.register(LeaderOnly(lambda: self._leadership.is_leading, *collectors))

    async def _until_whole(
        self, problem: Callable[[], str | None], staleness: Callable[[], str | None]
    ) -> None:
        """A state that is being repaired is part old and part new, and no cluster ever looked like it."""
        while problem():
            if cause := staleness():
                self._was_stale = True
                await self._publisher.mark_stale(self._cluster.pools, cause)
            await asyncio.sleep(_POLL_SECONDS)

    async def _reconcile(self, staleness: str | None) -> None:
        with self._instruments.reconcile_duration.time():
            if self._term != self._leadership.term:  # a standby creates and deletes no pool
                self._term, self._cluster.discovery_is_stale = self._leadership.term, True
            has_changed = self._cluster.has_changed
            await self._discover()
            self.held_nodes.follow(self._cluster.pools, has_changed=has_changed or self._cluster.has_changed)
            is_search_due = self.held_nodes.due <= time.monotonic()
            self._cluster.now = int(time.time())
            cluster = self._cluster.view(with_usage=is_search_due)
            shaping = shaping_objects(self._cluster)
            # A pool on its way out gets no last status that says its source is missing.
            views = {name: view for name, view in cluster.pools.items() if name not in self._leaving}
            # In a thread, so that probes and scrapes are answered meanwhile.
            # After an outage, a report that is kept would be old and no longer say so.
            self._turns.begin(cluster.pools, whole=self._was_stale)
            self._was_stale = staleness is not None
            analysis = await asyncio.to_thread(
                self._analyzer.analyze,
                cluster,
                tolerate=Exception,
                held=self.held_nodes.of(self._cluster.pools),
                postpone=self._turns.postpone,
            )
            self._turns.postponed = analysis.postponed
            self.last_models = None if analysis.postponed else (shaping, analysis.models)
            self._log_changes(analysis.findings)
            self._findings, self._blocked = analysis.findings, analysis.blocked
            # An Event cannot say that it is stale.
            self._events.follow(analysis.blocked if self._leadership.is_leading and not staleness else ())
            await self._publisher.publish(views, self.remedies.attach(views, analysis), staleness)
            if not analysis.postponed:
                self.remedies.start()
            if is_search_due and not analysis.postponed:
                self.held_nodes.start(cluster, analysis.models)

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

    def _log_changes(self, findings: tuple[Finding, ...]) -> None:
        """These have no object to carry them, so the log is where their messages are."""
        before, after = ({(f.code, f.subject): f for f in group} for group in (self._findings, findings))
        for code, subject in sorted(after.keys() - before.keys()):
            log.warning("%s: %s", code, after[code, subject].message)
        for code, subject in sorted(before.keys() - after.keys()):
            log.info("%s no longer holds for %s", code, subject)
