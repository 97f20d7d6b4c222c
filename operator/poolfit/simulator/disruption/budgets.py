"""How many of a pool's Nodes its `spec.disruption.budgets` let Karpenter disrupt together."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from poolfit.cluster.records.nodes import Node, is_starting
from poolfit.simulator.disruption.blockers import Blocker, Rule
from poolfit.simulator.disruption.schedules import ANY_YEAR, EVERY_MINUTE, ScheduleError, active_minutes

UNLIMITED = sys.maxsize
_DEFAULT_NODES = "10%"
_MOST_BUDGETS = 50  # by Karpenter's CRD


class Reason(StrEnum):
    EMPTY = "Empty"
    DRIFTED = "Drifted"
    UNDERUTILIZED = "Underutilized"


@dataclass(frozen=True, slots=True)
class PoolBudget:
    position: int
    amount: int
    is_share: bool
    reasons: frozenset[Reason]
    schedule: str | None
    duration: str
    active: int
    """The minutes of a year."""

    def of(self, nodes: int) -> int:
        return -(-nodes * self.amount // 100) if self.is_share else self.amount


class Budgets:
    """Of one pool. One that the CRD would refuse is passed over."""

    def __init__(self, subject: str, disruption: Mapping[str, Any], start: int = ANY_YEAR) -> None:
        self._subject, self._start = subject, start
        self.unparsed: Blocker | None = None
        """With such a schedule Karpenter disrupts nothing in the pool, for any reason."""
        given = disruption.get("budgets")
        self._all = list(self._read(given[:_MOST_BUDGETS] if isinstance(given, list) else [{}]))

    def of_reason(self, reason: Reason) -> list[PoolBudget]:
        return [budget for budget in self._all if reason in budget.reasons]

    def phases(self, reason: Reason, nodes: int) -> Iterator[tuple[PoolBudget | None, int]]:
        """Each budget that is ever the strictest, with the minutes in which it is. The strictest is first."""
        left = EVERY_MINUTE
        for budget in sorted(self.of_reason(reason), key=lambda b: (b.of(nodes), b.schedule is not None)):
            if budget.schedule is None:
                yield budget, left
                return
            if minutes := left & budget.active:
                yield budget, minutes
                left ^= minutes
            if not left:
                return
        yield None, left

    def allowed(self, reason: Reason, nodes: Iterable[Node], undrained: int = 0) -> int | Blocker:
        """At the best of times, since a schedule that has an end only delays.

        The `undrained` Nodes are being deleted with no end, and use the budget like unready ones.
        """
        counted = [node for node in nodes if not (is_starting(node) or node.deleting)]
        unready = sum(node.readiness in ("False", "Unknown") for node in counted)
        *_, (budget, _) = self.phases(reason, len(counted) + undrained)
        if self.unparsed or not budget:
            return self.unparsed or UNLIMITED
        if not budget.amount:
            return Blocker(Rule.ZERO_BUDGET, self._subject, budget.position, budget)
        most, used = budget.of(len(counted) + undrained), unready + undrained
        if used and most <= used:
            return Blocker(Rule.UNREADY_NODES, self._subject, budget.position, (most, unready, undrained))
        return most - used

    def _read(self, entries: list[Any]) -> Iterator[PoolBudget]:
        for position, entry in enumerate(entries):
            nodes = str(entry.get("nodes", _DEFAULT_NODES)) if isinstance(entry, dict) else ""
            if not (amount := re.fullmatch("([0-9]{1,12})(%?)", nodes)):
                continue
            schedule = None if entry.get("schedule") is None else str(entry["schedule"])
            duration, named = str(entry.get("duration")), entry.get("reasons")
            try:
                active = EVERY_MINUTE if schedule is None else active_minutes(schedule, duration, self._start)
            except ScheduleError as error:
                self.unparsed = Blocker(Rule.BAD_SCHEDULE, self._subject, position, (schedule, str(error)))
                continue
            reasons = frozenset(r for r in Reason if not isinstance(named, list) or r in named)
            yield PoolBudget(position, int(amount[1]), bool(amount[2]), reasons, schedule, duration, active)
