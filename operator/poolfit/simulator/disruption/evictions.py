"""What forbids Karpenter to drain a node: budgets of pods and of pools, and its own annotation."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.policies.budgets import Budget
from poolfit.scheduling.labels import DO_NOT_DISRUPT
from poolfit.scheduling.selectors import ObjectLabels
from poolfit.scheduling.taints import Taint, tolerated
from poolfit.scheduling.topology import PodSelector
from poolfit.simulator.topology import Pods
from poolfit.simulator.world import World
from poolfit.wording import listed

_DISRUPTED = (Taint(key="karpenter.sh/disrupted", effect="NoSchedule"),)
_DEFAULT_BUDGET = "10%"
# The schedules that recur at a fixed period, with that period in minutes.
_PERIODS = {
    r"\*( \*){4}": 1,
    r"@hourly|[0-9]+( \*){4}": 60,
    r"@daily|@midnight|[0-9]+ [0-9]+( \*){3}": 24 * 60,
}


@dataclass(frozen=True, slots=True)
class Blocker:
    """One thing that keeps a node."""

    subject: str
    """Equal for the nodes that one change would free."""
    why: str
    """With the remedy."""
    is_by_estimate: bool = False
    """It rests on types being cheaper that have no prices."""


def pool_budget(disruption: Mapping[str, Any], reason: str) -> Blocker | None:
    """One that never lets a node go for this reason."""
    for index, amount, _ in _lasting_budgets(disruption, reason):
        if not amount:
            field = f"spec.disruption.budgets[{index}]"
            why = f"the pool's {field} allows 0 nodes at all times"
            return Blocker(field, f"{why}. Raise it, or limit its schedule or reasons")
    return None


def nodes_at_once(disruption: Mapping[str, Any], reason: str, nodes: int) -> int | None:
    """How many of so many nodes may be disrupted together. None where no budget always holds."""
    budgets = _lasting_budgets(disruption, reason)
    return min((-(-nodes * n // 100) if is_share else n for _, n, is_share in budgets), default=None)


def _lasting_budgets(disruption: Mapping[str, Any], reason: str) -> Iterator[tuple[int, int, bool]]:
    """Each one's position and amount, and whether that is a percentage."""
    budgets = disruption.get("budgets", [{}])
    for index, budget in enumerate(budgets if isinstance(budgets, list) else ()):
        given = str(budget.get("nodes", _DEFAULT_BUDGET)) if isinstance(budget, dict) else ""
        if amount := re.fullmatch("([0-9]{1,12})(%?)", given):
            reasons = budget.get("reasons")
            if (reasons is None or (isinstance(reasons, list) and reason in reasons)) and _is_always_active(
                budget
            ):
                yield index, int(amount[1]), bool(amount[2])


def _is_always_active(budget: Mapping[str, Any]) -> bool:
    if budget.get("schedule") is None:
        return True
    duration = re.fullmatch(r"(?:([0-9]{1,9})h)?(?:([0-9]{1,9})m)?(?:0s)?", str(budget.get("duration")))
    minutes = 60 * int(duration[1] or 0) + int(duration[2] or 0) if duration else 0
    schedule = " ".join(str(budget["schedule"]).split())
    return any(period <= minutes and re.fullmatch(form, schedule) for form, period in _PERIODS.items())


class Evictions:
    """For one view."""

    def __init__(self, world: World) -> None:
        self._world, self._budgets = world, world.view.budgets
        self.has_doubts = False
        """A budget that it was asked about selects by a label that the input does not show."""
        self._by_labels: dict[ObjectLabels, Blocker | None] = {}

    def blockers(self, usage: NodeUsage, *, by_pods: bool = True) -> Iterator[Blocker]:
        if usage.state.node.do_not_disrupt:
            yield Blocker(DO_NOT_DISRUPT, f"the Node has the annotation {DO_NOT_DISRUPT}. Remove it")
        for shape in usage.shapes if by_pods else ():
            if shape.is_terminating:
                continue
            if shape.do_not_disrupt:
                why = f"a pod of {shape.owner} has the annotation {DO_NOT_DISRUPT}"
                yield Blocker(shape.owner, f"{why}. Remove it, or give such pods a pool of their own")
            elif (workload := shape.workload) and (blocker := self._of_workload(workload)):
                yield blocker

    def past_budgets(self, pods: Sequence[ObjectLabels]) -> list[bool]:
        """For each of these pods, whether it breaks a budget to evict it after those before it."""
        left: dict[str, int] = {}
        found = []
        for given in pods:
            keys = self._keys_of(given) if given.keys else []  # the scheduler gives a bare pod no budget
            left |= {key: left.get(key, self._allowed(key)) - 1 for key in keys}
            found.append(any(left[key] < 0 for key in keys))
        return found

    def _keys_of(self, given: ObjectLabels) -> list[str]:
        keys = self._by_namespace.get(given.namespace, ())
        answers = {key: given.match(self._budgets[key].selector) for key in keys}
        self.has_doubts |= None in answers.values()
        return [key for key, answer in answers.items() if answer]

    def _allowed(self, key: str) -> int:
        budget = self._budgets[key]
        if budget.allowed is not None:
            return budget.allowed
        healthy = self._healthy(key.partition("/")[0], budget)
        return sys.maxsize if healthy is None else budget.allows_of(healthy)

    def _of_workload(self, workload: WorkloadShape) -> Blocker | None:
        given = workload.labels
        if given not in self._by_labels:
            self._by_labels[given] = self._of_labels(given)
        blocker = self._by_labels[given]
        # Karpenter does not evict a pod that could come straight back.
        return None if not blocker or tolerated(_DISRUPTED, workload.requirements.tolerations) else blocker

    def _of_labels(self, given: ObjectLabels) -> Blocker | None:
        keys = self._keys_of(given)
        if len(keys) > 1:
            names = f"PodDisruptionBudgets {listed(keys, most=3)}"
            return Blocker(names, f"{names} select the same pod, which cannot then be evicted. Keep only one")
        if keys and self._is_exhausted(keys[0]):
            name = f"PodDisruptionBudget/{keys[0]}"
            return Blocker(name, f"{name} allows no disruption. Loosen it, or run more healthy replicas")
        return None

    def _is_exhausted(self, key: str) -> bool:
        return self._allowed(key) <= 0 and not self._budgets[key].lets_some_go

    def _healthy(self, namespace: str, budget: Budget) -> int | None:
        selector = PodSelector(
            namespaces=frozenset({namespace}), namespace_labels=None, labels=budget.selector
        )
        placed, is_doubtful = self._world.topology.placed(Pods((selector,)))
        return None if is_doubtful else sum(placed.values())

    @cached_property
    def _by_namespace(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for key in sorted(self._budgets):
            keys[key.partition("/")[0]].append(key)
        return keys
