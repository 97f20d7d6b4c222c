"""When the steps that replace a pool's drifted Nodes happen, under its budgets and their schedules."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from poolfit.cluster.records.nodes import is_starting
from poolfit.pools.bits import union
from poolfit.pools.usable import UsablePool
from poolfit.quantities.durations import seconds_of
from poolfit.simulator.disruption.budgets import Budgets, Reason
from poolfit.simulator.disruption.candidates import Candidate
from poolfit.simulator.disruption.loop import Disruption, Step


@dataclass(frozen=True, slots=True)
class Timing:
    """In seconds."""

    start: int
    """Since 1970."""
    startup: int
    drain: int
    measured: Mapping[str, int] = field(default_factory=dict)
    """By Karpenter's pool, the start-up that its NodeClaims show. It wins."""

    def is_measured(self, pool: UsablePool) -> bool:
        return pool.model.inputs.follows in self.measured

    def startup_in(self, pool: UsablePool) -> int:
        return self.measured.get(pool.model.inputs.follows or "", self.startup)


@dataclass(frozen=True, slots=True)
class Timeline:
    seconds: int
    paused_seconds: int
    """In which nothing is under way."""
    most_extra: int
    """Nodes, above those at the start."""
    most_at_once: int
    """Nodes that are being replaced."""


class _Change(NamedTuple):
    second: int
    nodes: int
    """Of the pool's initialized ones, of which a budget may be a share."""
    under_way: int


def timeline_of(
    disruption: Disruption, pool: UsablePool, at_first: Iterable[Candidate], timing: Timing
) -> Timeline | None:
    """None where none goes, or not all within a year. A step uses the budget until its Node is gone."""
    own = [each.node for each in at_first if each.pool is pool and not is_starting(each.node)]
    own += (each.node for each in disruption.undrained if each.pool is pool)
    nodes, unready = len(own), sum(node.deleting or node.readiness in ("False", "Unknown") for node in own)
    budgets = Budgets(pool.model.subject, pool.model.inputs.launch.disruption, timing.start // 60)
    now = begin = timing.start % 60
    coming: list[_Change] = []
    extra: list[tuple[int, int]] = []
    under_way = most = paused = 0
    for step, candidate in _drifted_in(disruption, pool):
        reason = Reason.EMPTY if step.reason == Reason.EMPTY else Reason.DRIFTED
        while True:
            start = _first_allowed(budgets, reason, nodes, unready + under_way, now)
            if start is not None and not (coming and coming[0].second <= start):
                break
            if not coming:
                return None
            change = heapq.heappop(coming)
            now, nodes, under_way = change.second, nodes + change.nodes, under_way + change.under_way
        paused += 0 if under_way else start - now
        now, under_way = start, under_way + 1
        most = max(most, under_way)
        added = [node for node, _ in step.added] if candidate is step.removed[0] else []
        ready = now + max((timing.startup_in(node.pool) for node in added), default=0)
        end = ready + _drain_of(candidate, timing)
        heapq.heappush(coming, _Change(ready, sum(node.pool is pool for node in added), 0))
        heapq.heappush(coming, _Change(end, -1, -1))
        extra += [(now, len(added)), (end, -1)]
    if not extra:
        return None
    most_extra = max(0, *accumulate(change for _, change in sorted(extra)))
    return Timeline(max(extra)[0] - begin, paused, most_extra, most)


def _drifted_in(disruption: Disruption, pool: UsablePool) -> Iterator[tuple[Step, Candidate]]:
    for step in disruption.steps:
        yield from ((step, each) for each in step.removed if each.pool is pool and each.drift)


def _first_allowed(budgets: Budgets, reason: Reason, nodes: int, used: int, now: int) -> int | None:
    """The second from which the budgets allow more than is used."""
    phases = budgets.phases(reason, nodes)
    if not (
        minutes := union(at for budget, at in phases if not budget or budget.of(nodes) > used) >> now // 60
    ):
        return None
    wait = (minutes & -minutes).bit_length() - 1
    return (now // 60 + wait) * 60 if wait else now


def _drain_of(candidate: Candidate, timing: Timing) -> int:
    """A pod that may not be evicted stays until the grace period ends, which in Auto Mode is a day."""
    grace = candidate.pool.model.inputs.launch.template.spec.termination_grace_period
    return seconds_of(str(grace or "24h")) if candidate.of_pods else timing.drain
