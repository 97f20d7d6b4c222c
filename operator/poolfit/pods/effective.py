"""Effective requests and limits of an admitted pod, by the formula of k8s.io/component-helpers.

During an in-place resize a pod has three views: its spec, what the kubelet has allocated, and what is
in force. It counts as the largest, but an infeasible resize leaves the spec out.
"""

from collections.abc import Callable
from dataclasses import dataclass

from poolfit.pods.aggregate import aggregate, is_pod_level
from poolfit.pods.spec import NO_RESOURCES, Container, PodSize, Side
from poolfit.pods.status import NO_STATUS, Allocation, PodStatus
from poolfit.pods.versions import Rules
from poolfit.quantities import PODS, ResourceList

_NOTHING = ResourceList()
_ONE_SLOT = ResourceList.of_units({PODS: 1})


def effective(
    side: Side,
    spec: PodSize,
    rules: Rules,
    status: PodStatus = NO_STATUS,
    *,
    missing: ResourceList = _NOTHING,
) -> ResourceList:
    """`missing` stands in for the names that a container does not state."""
    figures = _Figures(side, spec, rules, status, status.resize_is_infeasible, missing)
    containers = figures.largest_of_totals() if rules.resize_compares_totals else figures.total_of_largest()
    amounts = containers | figures.pod_level()
    if side == "limits":  # overhead raises a limit but never makes one
        return amounts + spec.overhead.only(lambda name: amounts.amount(name) != 0)
    return amounts + spec.overhead


def footprint(requests: ResourceList) -> ResourceList:
    """What the scheduler takes from a node for these requests, the pod slot included."""
    return requests.as_scheduled().without_zeros() + _ONE_SLOT


@dataclass(slots=True)
class _Figures:
    """One pod's requests or limits, from its spec and from what a resize has reported."""

    side: Side
    spec: PodSize
    rules: Rules
    status: PodStatus
    infeasible: bool
    missing: ResourceList

    def total_of_largest(self) -> ResourceList:
        fixed = {container.name for container in self.spec.init_containers if not container.is_sidecar}

        def largest(container: Container) -> ResourceList:
            stated, reported = container.resources.side(self.side), self.status.of_container(container.name)
            if reported.resources is None or container.name in fixed:
                return stated
            return self._largest(stated, self._allocated(reported), self._in_force(reported))

        return self._total(largest)

    def largest_of_totals(self) -> ResourceList:
        def allocated(container: Container) -> ResourceList:
            fallback = _NOTHING if self.infeasible else container.resources.side(self.side)
            return self._allocated(self.status.of_container(container.name)) or fallback

        def in_force(container: Container) -> ResourceList:
            return self._in_force(self.status.of_container(container.name)) or allocated(container)

        stated = self._total(lambda container: container.resources.side(self.side))
        pod = self.status
        if self._in_force(pod) and (self.side == "limits" or pod.allocated_resources):
            return self._largest(stated, self._allocated(pod), self._in_force(pod))
        return self._largest(stated, self._total(allocated), self._total(in_force))

    def pod_level(self) -> ResourceList:
        stated = self.spec.pod_level.side(self.side).only(is_pod_level)
        if not self.rules.pod_level_status or self.status.resources is None:
            return stated
        largest = self._largest(stated, self._allocated(self.status), self._in_force(self.status))
        if not self.rules.resize_compares_totals:
            return ResourceList({name: largest.amount(name) for name in stated})
        # The status speaks for the pod level only of a pod that uses it.
        uses_pod_level = stated or self.spec.pod_level.requests.only(is_pod_level)
        return largest.only(is_pod_level) if uses_pod_level else _NOTHING

    def _total(self, view: Callable[[Container], ResourceList]) -> ResourceList:
        return aggregate(
            self.spec, (lambda container: self.missing | view(container)) if self.missing else view
        )

    def _largest(self, stated: ResourceList, *reported: ResourceList) -> ResourceList:
        return ResourceList.largest(reported if self.infeasible else (stated, *reported))

    def _allocated(self, reported: Allocation) -> ResourceList:
        return reported.allocated_resources if self.side == "requests" else _NOTHING

    def _in_force(self, reported: Allocation) -> ResourceList:
        return (reported.resources or NO_RESOURCES).side(self.side)
