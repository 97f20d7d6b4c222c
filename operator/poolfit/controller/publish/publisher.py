"""Which pools to publish again, and when. One pool's failure stops no other."""

import asyncio
import logging
import math
import time
from collections.abc import Iterable, Mapping

from poolfit.analysis.analyzer import Analysis
from poolfit.api.v1alpha1.status import PoolReport
from poolfit.cluster.records.pools import Pool
from poolfit.cluster.totals import swap
from poolfit.cluster.view import InvalidView, PoolView
from poolfit.controller.instruments import Instruments
from poolfit.controller.leader import Leadership
from poolfit.controller.publish.metrics import Exported
from poolfit.controller.publish.status import marked_stale
from poolfit.controller.publish.writer import StatusWriter
from poolfit.kube.errors import AccessError
from poolfit.kube.retry import Backoff
from poolfit.pools.spec.resolve import pool_requirements
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels

log = logging.getLogger(__name__)

# A busy server takes a second over one write, most of it waiting.
_WRITES_AT_ONCE = 5


class Publisher:
    """Holds the latest report of each pool, for the metrics and for the status."""

    def __init__(
        self,
        writer: StatusWriter,
        leadership: Leadership,
        instruments: Instruments,
        *,
        all_instance_types: bool,
    ) -> None:
        self.exported: dict[str, Exported] = {}
        self._writer = writer
        self._leadership = leadership
        self._instruments = instruments
        self._all_instance_types = all_instance_types
        self._uids: dict[str, str] = {}
        self._attempted: dict[str, tuple[object, ...]] = {}
        self._due: dict[str, float] = {}
        self._backoffs: dict[str, Backoff] = {}

    @property
    def next_due(self) -> float:
        """When a pool is to be tried again though nothing has changed."""
        return min(self._due.values(), default=math.inf)

    async def publish(
        self, views: Mapping[str, PoolView | InvalidView], analysis: Analysis, staleness: str | None
    ) -> None:
        for name in self._uids.keys() - views.keys():
            for by_pool in (self.exported, self._uids, self._attempted, self._due, self._backoffs):
                by_pool.pop(name, None)
            self._writer.forget(name)
        for name, view in views.items():
            self._uids[name] = view.pool.uid
            if report := analysis.reports.get(name):
                types = None if self._all_instance_types else _types_of_note(view)
                limits = view.inputs.launch.limits if isinstance(view, PoolView) else ResourceList()
                self.exported[name] = Exported(report, types, limits)
        outcomes: dict[str, PoolReport | Exception] = {**analysis.failures, **analysis.reports}
        await self._visit_all(((view.pool, outcomes[name]) for name, view in views.items()), staleness)

    async def mark_stale(self, pools: Mapping[str, Pool], staleness: str) -> None:
        """The last reports again, for when no new ones can be computed."""
        last = (
            (pool, exported.report)
            for name, exported in self.exported.items()
            if (pool := pools.get(name)) and pool.uid == self._uids[name]
        )
        await self._visit_all(last, staleness)

    async def _visit_all(
        self, outcomes: Iterable[tuple[Pool, PoolReport | Exception]], staleness: str | None
    ) -> None:
        left = iter(list(outcomes))

        async def work() -> None:
            for pool, outcome in left:
                await self._visit(pool, outcome, staleness)

        async with asyncio.TaskGroup() as tasks:
            for _ in range(_WRITES_AT_ONCE):
                tasks.create_task(work())

    async def _visit(self, pool: Pool, outcome: PoolReport | Exception, staleness: str | None) -> None:
        # With the term, because whatever a standby has only computed it must write once it leads.
        attempt = pool, isinstance(outcome, PoolReport) and outcome, staleness, self._leadership.term
        name = pool.name
        if self._attempted.get(name) == attempt and time.monotonic() < self._due.get(name, math.inf):
            return
        self._attempted.pop(name, None)  # until it is done, since kopf cancels a slow write as it stops
        try:
            if isinstance(outcome, Exception):
                raise outcome
            report = marked_stale(outcome, staleness) if staleness else outcome
            delay = await self._writer.publish(pool, report) if self._leadership.is_leading else None
            self._backoffs.pop(name, None)
        except Exception as error:
            self._instruments.reconcile_errors.inc()
            log.error(
                "could not publish NodePool/%s: %s", name, error, exc_info=not isinstance(error, AccessError)
            )
            delay = self._backoffs.setdefault(name, Backoff()).seconds_after(error)
        self._attempted[name] = attempt
        swap(self._due, name, None if delay is None else time.monotonic() + delay)


def _types_of_note(view: PoolView | InvalidView) -> frozenset[str]:
    """Those that run, and those that the pool names."""
    if isinstance(view, InvalidView):
        return frozenset()
    named = pool_requirements(view.inputs.launch.template).named_values(labels.INSTANCE_TYPE)
    return named.union(view.totals.instance_types)
