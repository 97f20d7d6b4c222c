"""Looks for the Nodes that are held beside the reconcile, which then only reports them."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from poolfit.cluster.records.pools import Pool
from poolfit.cluster.view import ClusterView
from poolfit.controller.instruments import Instruments
from poolfit.controller.publish.status import entries
from poolfit.findings.consolidation import CONSOLIDATION_BLOCKED
from poolfit.pools.model import PoolModel
from poolfit.schema import field_at
from poolfit.verdicts.nodes.held import Held, held_by_pool, settlement_of
from poolfit.verdicts.nodes.settlement import UNASKED
from poolfit.verdicts.verdicts import Verdicts

log = logging.getLogger(__name__)

# After a search it waits so many times as long, and so takes about a tenth of a core at most.
_PAUSE_FACTOR = 10
_LEAST_PAUSE_SECONDS = 1


class _StoppedError(Exception):
    """The operator is stopping, and a thread cannot be cancelled."""


class HeldNodes:
    def __init__(self, instruments: Instruments, interval_seconds: float) -> None:
        self._errors, self._interval = instruments.reconcile_errors, interval_seconds
        self._found: Mapping[str, Held] | None = None
        self._work: asyncio.Queue[tuple[ClusterView, Mapping[str, PoolModel]]] = asyncio.Queue()
        self._may_go_on, self._is_stopped = threading.Event(), False
        self._pauses = 0
        self._specs: object = None
        self._is_searching, self._is_outdated, self._is_edited = False, False, False
        self._earliest = self._periodic = -math.inf

    def of(self, pools: Mapping[str, Pool]) -> Mapping[str, Held]:
        """After a restart the stored ones stay until the first search ends, which saves a write."""
        return {name: _stored(pool) for name, pool in pools.items()} if self._found is None else self._found

    def follow(self, pools: Mapping[str, Pool], *, has_changed: bool) -> None:
        specs = {(pool.uid, pool.generation) for pool in pools.values()}
        self._is_edited |= specs != self._specs
        self._is_outdated |= has_changed
        self._specs = specs

    @property
    def due(self) -> float:
        """On the period. Sooner after an edit of a pool, and after any change while some Node is held."""
        if self._is_searching:
            return math.inf
        is_urgent = self._is_edited or (self._is_outdated and self._found)
        return self._earliest if is_urgent else max(self._earliest, self._periodic)

    def start(self, view: ClusterView, models: Mapping[str, PoolModel]) -> None:
        self._is_searching, self._is_outdated, self._is_edited = True, False, False
        self._work.put_nowait((view, models))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The search stops at its next trial, and so leaves the interpreter to more urgent work."""
        self._pauses += 1
        self._may_go_on.clear()
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._may_go_on.set()

    async def run(self, on_end: Callable[[], None]) -> None:
        try:
            while True:
                found, seconds = await asyncio.to_thread(self._search, *await self._work.get())
                now, self._found, self._is_searching = time.monotonic(), found, False
                self._earliest = now + max(_PAUSE_FACTOR * seconds, _LEAST_PAUSE_SECONDS)
                self._periodic = now + self._interval
                on_end()
        finally:
            self._is_stopped = True
            self._may_go_on.set()

    def _search(self, view: ClusterView, models: Mapping[str, PoolModel]) -> tuple[Mapping[str, Held], float]:
        start, found = time.thread_time(), {}
        try:
            found = held_by_pool(settlement_of(Verdicts(view, models), UNASKED, self._wait_for_turn))
        except _StoppedError:
            pass
        except Exception:  # the status is whole without it
            self._errors.inc()
            log.exception("could not look for the Nodes that are held")
        return found, time.thread_time() - start

    def _wait_for_turn(self, _done: int, _total: int) -> None:
        if self._is_stopped or (self._may_go_on.wait() and self._is_stopped):
            raise _StoppedError


def _stored(pool: Pool) -> Held:
    status = pool.status
    if status.get("observedGeneration") != pool.generation:
        return Held()
    messages = (
        f.get("message") for f in entries(status, "findings") if f.get("code") == CONSOLIDATION_BLOCKED
    )
    costs = field_at(status, "cost", "held")
    return Held(costs if isinstance(costs, dict) else {}, next((str(each) for each in messages), None))
