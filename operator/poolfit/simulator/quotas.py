"""How many new pods the ResourceQuotas of their namespace admit."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.policies.quotas import charge_of
from poolfit.cluster.view import ClusterView
from poolfit.quantities import ResourceList


class Exceeded(NamedTuple):
    """The amount of one quota that admits the fewest pods."""

    admitted: int
    is_doubtful: bool
    """The quota has a scope, or files may lack the LimitRange that would state the amount."""
    quota: str
    name: str
    each: int | None
    """What a pod takes of it. None where a container does not state it."""


class Quotas:
    def __init__(self, view: ClusterView) -> None:
        self._view = view
        self._templates = {t.run_by or t.workload.owner: t for t in view.templates if not t.is_running_pod}
        self._keys: dict[str, list[str]] = defaultdict(list)
        for key in sorted(view.quotas):
            self._keys[key.partition("/")[0]].append(key)
        self._left: dict[str, ResourceList] = {}

    def copy(self) -> "Quotas":
        twin = copy(self)
        twin._left = dict(self._left)
        return twin

    def cover(self, workload: WorkloadShape) -> bool:
        return workload.labels.namespace in self._keys

    def full_for(self, namespace: str, size: ResourceList) -> str | None:
        """One with no scope that admits no more pod of that size."""
        keys = (key for key in self._keys.get(namespace, ()) if not self._view.quotas[key].is_scoped)
        charge = charge_of(size, size)
        return next(
            (
                key
                for key in keys
                if any(0 < charge.amount(n) > left for n, left in self._left_of(key).items())
            ),
            None,
        )

    def take(self, workload: WorkloadShape, count: int, limits: ResourceList | None = None) -> None:
        """A negative count gives back. The limits are its template's, unless they are given."""
        for key in self._keys.get(workload.labels.namespace, ()):
            charge = self._charge(workload.owner, workload.requirements.footprint, limits)
            self._left[key] = self._left_of(key) - charge * count

    def exceeded(self, workload: WorkloadShape, count: int) -> Exceeded | None:
        found = (entry for entry in self._each_amount(workload) if entry.admitted < count)
        return min(found, key=lambda entry: (entry.is_doubtful, entry.admitted), default=None)

    def _each_amount(self, workload: WorkloadShape) -> Iterator[Exceeded]:
        template = self._templates.get(workload.owner)
        for key in self._keys.get(workload.labels.namespace, ()):
            quota, charge = (
                self._view.quotas[key],
                self._charge(workload.owner, workload.requirements.footprint),
            )
            for name in sorted(quota.hard):
                if template and name in template.unstated:
                    yield Exceeded(0, quota.is_scoped or not self._view.is_complete, key, name, None)
                elif each := charge.amount(name):
                    yield Exceeded(max(self._left_of(key)[name], 0) // each, quota.is_scoped, key, name, each)

    def _charge(self, owner: str, requests: ResourceList, limits: ResourceList | None = None) -> ResourceList:
        """A pod's own limits are not kept. With no template they count as its requests, the least."""
        if limits is None:
            limits = self._templates[owner].limits if owner in self._templates else requests
        return charge_of(requests, limits)

    def _left_of(self, key: str) -> ResourceList:
        if key not in self._left:
            quota = self._view.quotas[key]
            is_counted = quota.hard.keys() <= quota.used.keys()
            used = quota.used if is_counted else self._used_in(key.partition("/")[0]) | quota.used
            self._left[key] = quota.hard - used
        return self._left[key]

    def _used_in(self, namespace: str) -> ResourceList:
        view, pods = self._view, Counter[tuple[str, ResourceList]]()
        for usage in view.usage or ():
            for shape, count in usage.shapes.items():
                if shape.role.labels.namespace == namespace:
                    pods[shape.owner, shape.footprint] += count
        for workload, count in (*view.pending.items(), *view.held.items()):
            if workload.labels.namespace == namespace:
                pods[workload.owner, workload.requirements.footprint] += count
        return ResourceList.total(self._charge(*pod) * count for pod, count in pods.items())
