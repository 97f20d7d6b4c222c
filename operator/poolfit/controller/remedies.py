"""Looks for the remedies of broken minValues beside the reconcile, which then only attaches them."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from weakref import ref

from poolfit.analysis.analyzer import Analysis
from poolfit.analysis.remedies import lacks_values, min_values_remedies, with_remedies
from poolfit.cluster.records.pools import Pool
from poolfit.cluster.view import InvalidView, PoolView
from poolfit.controller.instruments import Instruments
from poolfit.controller.publish.status import entries
from poolfit.pools.model import PoolModel

log = logging.getLogger(__name__)

# A pool whose Nodes come and go gets a new model each time.
_PAUSE_SECONDS = 2


@dataclass(frozen=True, slots=True)
class _Found:
    model: ref[PoolModel]
    template: object
    remedies: Mapping[str, str]


class Remedies:
    def __init__(self, instruments: Instruments) -> None:
        self._errors = instruments.reconcile_errors
        self._found: dict[str, _Found] = {}
        self._wanted: dict[str, tuple[PoolView, PoolModel]] = {}
        self._has_searched: set[str] = set()
        self._has_work = asyncio.Event()

    def attach(self, views: Mapping[str, PoolView | InvalidView], analysis: Analysis) -> Analysis:
        """One that is being looked for again stays meanwhile, unless the pool itself was edited."""
        broken = {
            name: view
            for name, report in analysis.reports.items()
            if isinstance(view := views.get(name), PoolView) and lacks_values(report)
        }
        self._found = {
            name: found
            for name, found in self._found.items()
            if name in broken and found.template == broken[name].inputs.launch.template
        }
        reports = {name: with_remedies(analysis.reports[name], f.remedies) for name, f in self._found.items()}
        # After a restart the stored ones stay until they are found again, so that nothing is written twice.
        for name in broken.keys() - self._found.keys() - self._has_searched:
            reports[name] = with_remedies(analysis.reports[name], _stored(broken[name].pool))
        self._has_searched = (self._has_searched | self._found.keys()) & broken.keys()
        self._wanted = {
            name: (view, analysis.models[name])
            for name, view in broken.items()
            if name not in self._found or self._found[name].model() is not analysis.models[name]
        }
        return replace(analysis, reports={**analysis.reports, **reports})

    def start(self) -> None:
        """Once the statuses are written."""
        if self._wanted:
            self._has_work.set()

    async def run(self, on_change: Callable[[], None]) -> None:
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            for name in list(self._wanted):
                if name in self._wanted and await self._search(name, *self._wanted[name]):
                    on_change()
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _search(self, name: str, view: PoolView, model: PoolModel) -> bool:
        """Returns whether the answer is new."""
        if (earlier := self._found.get(name)) and earlier.model() is model:
            return False
        try:
            remedies = await asyncio.to_thread(min_values_remedies, view)
        except Exception:  # the status is whole without one
            self._errors.inc()
            log.exception("could not look for a remedy for NodePool/%s", name)
            remedies = {}
        self._found[name] = _Found(ref(model), view.inputs.launch.template, remedies)
        return remedies != (earlier.remedies if earlier else None)


def _stored(pool: Pool) -> dict[str, str]:
    """By key, the remedies in its status, if that is of its present spec."""
    status = pool.status
    findings = entries(status, "findings") if status.get("observedGeneration") == pool.generation else ()
    return {str(f.get("key", "")): f["remedy"] for f in findings if isinstance(f.get("remedy"), str)}
