"""The findings on workloads. Whether one is in trouble depends on every pool, not on one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from weakref import WeakKeyDictionary

from poolfit.analysis.fit.existing_nodes import obstacle
from poolfit.analysis.fit.funnel import why_broken, why_missed
from poolfit.analysis.fit.new_node import PodFitter
from poolfit.analysis.model import PoolModel
from poolfit.api.v1alpha1.status import Code, Finding, Severity
from poolfit.cluster.records.pod_requirements import PodRequirements, WorkloadShape
from poolfit.cluster.view import ClusterView


class Urgency(IntEnum):
    """In rising order of urgency."""

    IDLE = 0
    WANTED = 1
    PENDING = 2


Workloads = Sequence[tuple[WorkloadShape, Urgency]]

_SEVERITIES = (Severity.INFO, Severity.WARNING, Severity.ERROR)


def unplaced(scene: ClusterView) -> Workloads:
    """Those that could go to any pool."""
    templates = ((c.workload, Urgency.IDLE if c.is_idle else Urgency.WANTED) for c in scene.templates)
    return (*((workload, Urgency.PENDING) for workload in scene.pending), *templates)


def serves(model: PoolModel, pod: PodRequirements) -> bool:
    """Whether the pool would launch for it. A group that is only learnt from its Nodes may never grow."""
    return not model.pool.types.are_learnt and model.takes(pod)


class MinValuesWatch:
    """For one state of one pool. It words each shape's case once."""

    def __init__(self, model: PoolModel) -> None:
        self._model = model
        # A key that even an empty pod cannot satisfy is the pool's fault.
        self._keys = {row.key for row in model.min_values if row.satisfied}
        self._cases: WeakKeyDictionary[PodRequirements, tuple[str, str]] = WeakKeyDictionary()

    def is_broken_by(self, pod: PodRequirements) -> bool:
        """A pod that fits no type at all is simply not meant for the pool."""
        pod_fit = self._model.fitter.fit(pod) if self._keys else None
        return pod_fit is not None and not self._keys.isdisjoint(pod_fit.broken)

    def findings(self, breakers: Iterable[tuple[WorkloadShape, Urgency]]) -> Iterator[Finding]:
        worst: dict[str, tuple[Urgency, tuple[str, str]]] = {}
        for workload, urgency in breakers:
            case = urgency, self._case(workload.requirements)
            worst[workload.owner] = max(case, worst.get(workload.owner, case))
        for owner, (urgency, (key, cause)) in sorted(worst.items()):
            is_strict = self._model.is_strict
            state = f"{owner}{' is Pending and' if urgency is Urgency.PENDING else ''}"
            effect = "gets no new node here" if is_strict else "gets nodes only with minValues relaxed"
            yield Finding(
                code=Code.WORKLOAD_BREAKS_MIN_VALUES,
                severity=_SEVERITIES[max(urgency - (not is_strict), 0)],
                subject=owner,
                key=key,
                message=f"{state} {effect}: {cause}",
            )

    def _case(self, pod: PodRequirements) -> tuple[str, str]:
        if pod not in self._cases:
            fitter = self._model.fitter
            pod_fit = fitter.fit(pod)
            assert pod_fit is not None
            key, *others = (key for key in pod_fit.broken if key in self._keys)
            more = f" It breaks {' and '.join(others)} too." if others else ""
            self._cases[pod] = key, why_broken(fitter, pod, pod_fit, key) + more
        return self._cases[pod]


class NowhereWatch:
    """For one state of the pools and the Nodes."""

    def __init__(self, models: Mapping[str, PoolModel]) -> None:
        self._models = models
        self._causes: WeakKeyDictionary[PodRequirements, str | None] = WeakKeyDictionary()

    def findings(self, scene: ClusterView, workloads: Workloads) -> Iterator[Finding]:
        worst: dict[str, tuple[Urgency, str]] = {}
        for workload, urgency in workloads if self._models else ():
            if workload.requirements not in self._causes:
                self._causes[workload.requirements] = self._cause(scene, workload.requirements)
            if cause := self._causes[workload.requirements]:
                worst[workload.owner] = max((urgency, cause), worst.get(workload.owner, (urgency, cause)))
        for owner, (urgency, cause) in sorted(worst.items()):
            yield Finding(
                code=Code.WORKLOAD_FITS_NOWHERE,
                severity=Severity.INFO if urgency is Urgency.IDLE else Severity.ERROR,
                subject=owner,
                message=f"No pool and no existing Node could take {owner}. {cause}",
            )

    def _cause(self, scene: ClusterView, pod: PodRequirements) -> str | None:
        judges = {name: model.fitter for name, model in self._models.items()}
        if any(fitter.fit(pod) or may_have_other_types(fitter, pod) for fitter in judges.values()):
            return None
        if any(obstacle(pod, state, if_emptied=True) is None for state in scene.nodes):
            return None
        misses = {name: why_missed(fitter, pod) for name, fitter in judges.items()}
        name = max(misses, key=lambda name: misses[name][0])
        return f"It gets furthest in {name}, where {misses[name][1]}"


def may_have_other_types(fitter: PodFitter, pod: PodRequirements) -> bool:
    return fitter.pool.has_unknown_types and fitter.admits(pod)
