"""What forbids Karpenter to drain a node: budgets of pods and of pools, and its own annotation."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from poolfit.analysis.verdict.engine import Engine
from poolfit.analysis.wording import listed
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.budgets import Budget
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.scheduling.labels import DO_NOT_DISRUPT
from poolfit.scheduling.selectors import ObjectLabels
from poolfit.scheduling.taints import Taint, tolerated
from poolfit.scheduling.topology import PodSelector

_DISRUPTED = (Taint(key="karpenter.sh/disrupted", effect="NoSchedule"),)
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


def pool_budget(disruption: Mapping[str, Any]) -> Blocker | None:
    """One that never lets a node go for being underused."""
    budgets = disruption.get("budgets")
    for index, budget in enumerate(budgets if isinstance(budgets, list) else ()):
        if isinstance(budget, dict) and re.fullmatch("0+%?", str(budget.get("nodes"))):
            reasons = budget.get("reasons")
            applies = reasons is None or (isinstance(reasons, list) and "Underutilized" in reasons)
            if applies and _is_always_active(budget):
                field = f"spec.disruption.budgets[{index}]"
                why = f"the pool's {field} allows 0 nodes at all times"
                return Blocker(field, f"{why}. Raise it, or limit its schedule or reasons")
    return None


def _is_always_active(budget: Mapping[str, Any]) -> bool:
    if budget.get("schedule") is None:
        return True
    duration = re.fullmatch(r"(?:([0-9]{1,9})h)?(?:([0-9]{1,9})m)?(?:0s)?", str(budget.get("duration")))
    minutes = 60 * int(duration[1] or 0) + int(duration[2] or 0) if duration else 0
    schedule = " ".join(str(budget["schedule"]).split())
    return any(period <= minutes and re.fullmatch(form, schedule) for form, period in _PERIODS.items())


class Evictions:
    """For one view."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._budgets = engine, engine.cluster.budgets
        self._by_labels: dict[ObjectLabels, Blocker | None] = {}

    def blockers(self, usage: NodeUsage) -> Iterator[Blocker]:
        if usage.state.node.do_not_disrupt:
            yield Blocker(DO_NOT_DISRUPT, f"the Node has the annotation {DO_NOT_DISRUPT}. Remove it")
        for shape in usage.shapes:
            if shape.is_terminating:
                continue
            if shape.do_not_disrupt:
                why = f"a pod of {shape.owner} has the annotation {DO_NOT_DISRUPT}"
                yield Blocker(shape.owner, f"{why}. Remove it, or give such pods a pool of their own")
            elif (workload := shape.workload) and (blocker := self._of_workload(workload)):
                yield blocker

    def _of_workload(self, workload: WorkloadShape) -> Blocker | None:
        given = workload.labels
        if given not in self._by_labels:
            self._by_labels[given] = self._of_labels(given)
        blocker = self._by_labels[given]
        # Karpenter does not evict a pod that could come straight back.
        return None if not blocker or tolerated(_DISRUPTED, workload.requirements.tolerations) else blocker

    def _of_labels(self, given: ObjectLabels) -> Blocker | None:
        keys = [
            k for k in self._by_namespace.get(given.namespace, ()) if given.match(self._budgets[k].selector)
        ]
        if len(keys) > 1:
            names = f"PodDisruptionBudgets {listed(keys, most=3)}"
            return Blocker(names, f"{names} select the same pod, which cannot then be evicted. Keep only one")
        if keys and self._is_exhausted(given.namespace, self._budgets[keys[0]]):
            name = f"PodDisruptionBudget/{keys[0]}"
            return Blocker(name, f"{name} allows no disruption. Loosen it, or run more healthy replicas")
        return None

    def _is_exhausted(self, namespace: str, budget: Budget) -> bool:
        if budget.is_exhausted is not None:
            return budget.is_exhausted and not budget.lets_some_go
        placed, is_doubtful = self._engine.peers.selected(
            PodSelector(namespaces=frozenset({namespace}), namespace_labels=None, labels=budget.selector)
        )
        healthy = sum(pods for _, shape, pods in placed if not shape.is_terminating)
        return not is_doubtful and budget.allows_none_of(healthy)

    @cached_property
    def _by_namespace(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for key in sorted(self._budgets):
            keys[key.partition("/")[0]].append(key)
        return keys
