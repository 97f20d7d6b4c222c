"""The pods that Karpenter may not evict: by its own annotation, and by their PodDisruptionBudgets."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property

from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.records.policies.budgets import Budget
from poolfit.cluster.view import ClusterView
from poolfit.scheduling.selectors import ObjectLabels
from poolfit.scheduling.taints import Taint, Toleration, tolerated
from poolfit.scheduling.topology import PodSelector
from poolfit.simulator.disruption.blockers import Blocker, Rule
from poolfit.simulator.topology import Pods
from poolfit.simulator.world import World

_DISRUPTED = (Taint(key="karpenter.sh/disrupted", effect="NoSchedule"),)


class _Selecting:
    """Which PodDisruptionBudgets select a pod."""

    def __init__(self, budgets: Mapping[str, Budget]) -> None:
        self._budgets = budgets
        self._keys: dict[ObjectLabels, tuple[list[str], bool]] = {}

    def keys_of(self, given: ObjectLabels) -> tuple[list[str], bool]:
        """And whether the input leaves that open for another."""
        if given not in self._keys:
            keys = self._by_namespace.get(given.namespace, ())
            answers = {key: given.match(self._budgets[key].selector) for key in keys}
            self._keys[given] = [key for key, answer in answers.items() if answer], None in answers.values()
        return self._keys[given]

    @cached_property
    def _by_namespace(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for key in sorted(self._budgets):
            keys[key.partition("/")[0]].append(key)
        return keys


class Drains:
    """For the Nodes that are being deleted, before any pod is placed."""

    def __init__(self, view: ClusterView) -> None:
        self._view, self._keys_of = view, _Selecting(view.budgets).keys_of
        self._needs_every_pod = cache(self._has_none_to_spare)

    def waits_for(self, shape: PodShape) -> bool:
        """With no end."""
        workload, budgets = shape.workload, self._view.budgets
        if not workload or shape.is_terminating or tolerated(_DISRUPTED, workload.requirements.tolerations):
            return False
        keys, _ = self._keys_of(workload.labels)
        if _is_kept_for_good(shape, [budgets[key] for key in keys]):
            return True
        may_go = shape.is_unready and any(budgets[key].lets_unready_go for key in keys)
        return not may_go and any(map(self._needs_every_pod, keys))

    def _has_none_to_spare(self, key: str) -> bool:
        """Even once the pods that wait are Ready."""
        view, budget = self._view, self._view.budgets[key]
        if budget.allowed or budget.min_available is None:
            return False
        running = (entry for usage in view.usage or () for entry in usage.shapes.items())
        pods = [*((shape.role, n) for shape, n in running if not shape.is_terminating), *view.pending.items()]
        return budget.allows_of(sum(n for role, n in pods if key in self._keys_of(role.labels)[0])) <= 0


def _is_kept_for_good(shape: PodShape, budgets: Sequence[Budget]) -> bool:
    return shape.do_not_disrupt or len(budgets) > 1 or any(budget.never_allows for budget in budgets)


class Evictions:
    """For a world whose pods only move."""

    def __init__(self, world: World) -> None:
        self._world, self._budgets = world, world.view.budgets
        self._keys_of = _Selecting(self._budgets).keys_of
        self._allowances: dict[str, int] = {}

    def blockers(self, shape: PodShape) -> Iterator[Blocker]:
        if shape.is_terminating:
            return
        if shape.do_not_disrupt:
            yield Blocker(Rule.POD_ANNOTATION, shape.owner)
        if not (keys := self._keys_of(shape.role.labels)[0]) or not self._is_evicted(shape):
            return
        subject = f"PodDisruptionBudget/{keys[0]}"
        if len(keys) > 1:
            yield Blocker(Rule.SEVERAL_POD_BUDGETS, subject, tuple(keys), shape.owner)
        elif self._allowed(keys[0]) <= 0 and not (
            shape.is_unready and self._budgets[keys[0]].lets_unready_go
        ):
            yield Blocker(Rule.POD_BUDGET, subject, facts=shape.owner)

    def is_doubtful(self, shape: PodShape) -> bool:
        """A budget selects by a label that the input does not show."""
        return self._keys_of(shape.role.labels)[1]

    def is_never_evicted(self, shape: PodShape) -> bool:
        """Karpenter plans no place for such a pod, even where a grace period ends it."""
        keys = self._keys_of(shape.role.labels)[0] if self._is_evicted(shape) else []
        return _is_kept_for_good(shape, [self._budgets[key] for key in keys])

    def past_budgets(self, pods: Sequence[ObjectLabels]) -> list[bool]:
        """For each of these pods, whether it breaks a budget to evict it after those before it."""
        left: dict[str, int] = {}
        found = []
        for given in pods:
            keys = self._keys_of(given)[0] if given.keys else []  # the scheduler gives a bare pod no budget
            left |= {key: left.get(key, self._allowed(key)) - 1 for key in keys}
            found.append(any(left[key] < 0 for key in keys))
        return found

    def _is_evicted(self, shape: PodShape) -> bool:
        """Karpenter leaves a static pod, and one that could come straight back."""
        if workload := shape.workload:
            return not tolerated(_DISRUPTED, workload.requirements.tolerations)
        tolerations = self._of_daemon_sets.get(shape.owner)
        return tolerations is not None and not tolerated(_DISRUPTED, tolerations)

    def _allowed(self, key: str) -> int:
        if (budget := self._budgets[key]).allowed is not None:
            return budget.allowed
        if key not in self._allowances:
            self._allowances[key] = self._by_spec(key.partition("/")[0], budget)
        return self._allowances[key]

    def _by_spec(self, namespace: str, budget: Budget) -> int:
        selector = PodSelector(
            namespaces=frozenset({namespace}), namespace_labels=None, labels=budget.selector
        )
        placed, is_doubtful = self._world.topology.placed(Pods((selector,)))
        unready = sum(count for shape, count in placed.items() if shape.is_unready)
        return sys.maxsize if is_doubtful else budget.allows_of(sum(placed.values())) - unready

    @cached_property
    def _of_daemon_sets(self) -> dict[str, Sequence[Toleration]]:
        pool = next(iter(self._world.pools.by_name.values()), None)
        return {
            f"DaemonSet/{daemon.key}": daemon.tolerations for daemon in (pool.view.daemons if pool else ())
        }
