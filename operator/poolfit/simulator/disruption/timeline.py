"""When the steps that replace a pool's drifted Nodes happen, under its budgets and their schedules."""

import heapq
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate

from poolfit.cluster.records.nodes import is_starting
from poolfit.pools.bits import union
from poolfit.pools.usable import UsablePool
from poolfit.simulator.disruption.budgets import UNLIMITED, Budgets, Reason
from poolfit.simulator.disruption.candidates import Candidate
from poolfit.simulator.disruption.loop import Disruption, Step
from poolfit.simulator.disruption.schedules import seconds_of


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


def timeline_of(
    disruption: Disruption, pool: UsablePool, at_first: Iterable[Candidate], timing: Timing
) -> Timeline | None:
    """None where none goes, or not all within a year. A step uses the budget until its Node is gone."""
    nodes = [each.node for each in at_first if each.pool is pool and not is_starting(each.node)]
    unready = sum(node.readiness in ("False", "Unknown") for node in nodes)
    budgets = Budgets(pool.model.subject, pool.model.inputs.launch.disruption, timing.start // 60)
    phases = {
        reason: [
            ((b.of(len(nodes)) if b else UNLIMITED) - unready, at)
            for b, at in budgets.phases(reason, len(nodes))
        ]
        for reason in Reason
    }
    now = begin = timing.start % 60
    ends: list[int] = []
    changes, paused, most = [], 0, 0
    for step in disruption.steps:
        for candidate in (each for each in step.removed if each.pool is pool and each.drift):
            own = phases[Reason.EMPTY if step.reason == Reason.EMPTY else Reason.DRIFTED]
            while (start := _first_allowed(own, len(ends), now)) is None or (ends and ends[0] <= start):
                if not ends:
                    return None
                now = max(now, heapq.heappop(ends))
            paused += 0 if ends else start - now
            now, end = start, start + _seconds_of(step, candidate, timing)
            heapq.heappush(ends, end)
            most = max(most, len(ends))
            changes += [(now, len(step.added) * (candidate is step.removed[0])), (end, -1)]
    if not changes:
        return None
    most_extra = max(accumulate(change for _, change in sorted(changes)))
    return Timeline(max(ends) - begin, paused, max(most_extra, 0), most)


def _first_allowed(phases: list[tuple[int, int]], under_way: int, now: int) -> int | None:
    """The second from which one more may start beside those."""
    if not (minutes := union(at for allowed, at in phases if allowed > under_way) >> now // 60):
        return None
    wait = (minutes & -minutes).bit_length() - 1
    return (now // 60 + wait) * 60 if wait else now


def _seconds_of(step: Step, candidate: Candidate, timing: Timing) -> int:
    """It is drained once its replacements are initialized. A pod that may not be evicted is awaited."""
    startup = max((timing.startup_in(node.pool) for node, _ in step.added), default=0)
    grace = candidate.pool.model.inputs.launch.template.spec.termination_grace_period
    return startup + (seconds_of(str(grace or "24h")) if candidate.of_pods else timing.drain)
