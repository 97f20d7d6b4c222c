"""Requests that Karpenter would launch a node for, and that the node could not hold."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from poolfit.analysis.fit.new_node import PodFitter
from poolfit.analysis.fit.type_index import ResourceIndex, members, union
from poolfit.analysis.pool.capacity import CORE_RESOURCES, TypeFit, exhausted, tolerance
from poolfit.analysis.wording import counted, listed, readable
from poolfit.api.v1alpha1.status import Code, Finding, Severity
from poolfit.cluster.records.pod_requirements import PodRequirements, WorkloadShape
from poolfit.quantities import MEMORY, MILLI, PODS, ResourceList


@dataclass(frozen=True, slots=True)
class KarpenterGap:
    """The room for workloads on an empty node of one type."""

    fit: TypeFit
    real: ResourceList
    believed: ResourceList
    first_believed: ResourceList
    """Before Karpenter learnt the memory from a node. It forgets that when the image changes."""
    wrong_in: tuple[str, ...]
    """The resources in which it is wrong by more than the tolerance."""


class KarpenterGaps:
    """For one state of one pool: the types where Karpenter believes, or at first believed, in too much."""

    def __init__(self, fitter: PodFitter) -> None:
        self._fitter = fitter
        fits = fitter.index.fits
        self._gaps: dict[int, KarpenterGap] = {}
        alike: dict[int, KarpenterGap | None] = {}  # rows that share their figures
        for position, fit in enumerate(fits):
            if id(fit.row.available) not in alike:
                alike[id(fit.row.available)] = _gap(fit)
            if w := alike[id(fit.row.available)]:
                self._gaps[position] = KarpenterGap(fit, w.real, w.believed, w.first_believed, w.wrong_in)
        self.wide = sorted((w for w in self._gaps.values() if w.wrong_in), key=lambda w: w.fit.seen is None)
        self._indexes: tuple[ResourceIndex, ResourceIndex, ResourceIndex] | None = None
        self._caught: WeakKeyDictionary[PodRequirements, KarpenterGap | None] = WeakKeyDictionary()

    def catching(self, pod: PodRequirements) -> KarpenterGap | None:
        """A type that Karpenter would launch for the pod in vain."""
        if pod not in self._caught:
            fitter, size = self._fitter, pod.footprint
            real, *beliefs = self._indexes = self._indexes or self._index()
            types = union(index.holding(size, fitter.index.all) for index in beliefs)
            types &= ~real.holding(size, types)
            if types and fitter.admits(pod):
                types &= union(
                    fitter.selection(own + of_volumes).types for own, of_volumes in pod.alternatives()
                )
            else:
                types = 0
            gaps = (self._gaps[position] for position in members(types))
            self._caught[pod] = min(gaps, key=lambda gap: gap.fit.seen is None, default=None)
        return self._caught[pod]

    def _index(self) -> tuple[ResourceIndex, ResourceIndex, ResourceIndex]:
        gaps = self._gaps.items()
        return (
            ResourceIndex({position: w.real for position, w in gaps}),
            ResourceIndex({position: w.believed for position, w in gaps if not exhausted(w.believed)}),
            # A pod that waits in the first window shows that Karpenter may not have learnt after all.
            ResourceIndex(
                {position: w.first_believed for position, w in gaps if w.first_believed is not w.believed}
            ),
        )


def _gap(fit: TypeFit) -> KarpenterGap | None:
    estimate, row = fit.match.believed, fit.row
    if estimate is None or fit.karpenter_overhead is None:
        return None
    # An upper bound on the overhead proves nothing, so this is of the variants, not `available`.
    loads = (variant.load for variant in fit.placement.variants if not variant.is_stray)
    devices = estimate.allocatable.only(lambda name: name not in CORE_RESOURCES)  # taken on trust
    real = (row.allocatable | devices) - ResourceList.largest(loads)
    learnt = row.capacity.amount(MEMORY) - estimate.capacity[MEMORY] if row.source == "Observed" else 0
    first = estimate.allocatable - fit.karpenter_overhead.total
    believed = first + ResourceList({MEMORY: learnt}) if learnt else first
    if real.holds(first) and real.holds(believed):
        return None

    def is_gap(name: str) -> bool:
        if name == PODS:  # a miscounted slot moves a pod to the next node, unless there is none at all
            return real.amount(PODS) < MILLI
        return believed.amount(name) - real.amount(name) > tolerance(name, row.capacity)

    wrong_in = () if exhausted(believed) else tuple(filter(is_gap, CORE_RESOURCES))
    return KarpenterGap(fit, real, believed, first, wrong_in)


def launch_loop_risk(
    subject: str, gaps: KarpenterGaps, caught: Collection[WorkloadShape]
) -> Iterator[Finding]:
    wide = gaps.wide
    if caught:
        workload = min(caught, key=lambda a: (a.owner, repr(a.requirements.footprint)))
        owner, pod = workload.owner, workload.requirements
        gap = gaps.catching(pod)
        assert gap is not None
        names = list(gap.real.short_of(pod.footprint))
        believed = gap.believed if gap.believed.holds(pod.footprint) else gap.first_believed
        asked = " and ".join(f"{readable(name, pod.footprint.amount(name))} of {name}" for name in names)
        lead, severity = f"{owner} is Pending and requests {asked}. ", Severity.ERROR
    elif wide:
        gap, lead, severity = wide[0], "", Severity.WARNING
        names, believed = list(gap.wrong_in), gap.believed
    else:
        return
    node_class = gaps._fitter.pool.provider.node_class
    class_kind = node_class.kind if node_class else "node class"
    spans = " or ".join(
        f"more than {readable(name, max(gap.real.amount(name), 0))} and up to "
        f"{readable(name, believed.amount(name))} of {name}"
        for name in names
    )
    message = (
        f"{lead}Karpenter would launch {gap.fit.row.instance_type} for a pod that requests {spans}, and "
        f"the node could not hold it. {' '.join(_causes(gap, names, believed, class_kind))}"
    )
    if others := [other.fit.row.instance_type for other in wide if other is not gap]:
        message += f" It is wrong about {counted(len(others), 'other type')} too ({listed(others, most=3)})."
    yield Finding(code=Code.LAUNCH_LOOP_RISK, severity=severity, subject=subject, message=message)


def _causes(
    gap: KarpenterGap, names: Sequence[str], believed: ResourceList, class_kind: str
) -> Iterator[str]:
    fit = gap.fit
    assert fit.karpenter_overhead is not None
    for name in names:
        assumed = believed.amount(name) + fit.karpenter_overhead.total.amount(name)
        if (actual := fit.row.allocatable.amount(name)) < assumed:
            is_estimate = name == MEMORY and believed != gap.believed
            yield f"It assumes {readable(name, assumed)} of allocatable {name}, not {readable(name, actual)}."
            yield (
                "A registered node should teach it; if it goes on, raise --vm-memory-overhead-percent."
                if is_estimate
                else f"State the node's real reservations and disk in the {class_kind}."
            )
    missed = []
    on_new_nodes = {id(d): d for v in fit.placement.variants if not v.is_stray for d in v.daemons}
    for daemon in on_new_nodes.values():
        theirs = None if daemon.is_static else fit.karpenter_overhead.daemons.get(daemon.key)
        excess = (daemon.footprint - (theirs or ResourceList())).only(names.__contains__)
        if amounts := [readable(name, amount) for name, amount in sorted(excess.items()) if amount > 0]:
            missed.append((-excess.amount(names[0]), f"{' and '.join(amounts)} for {daemon.key}"))
    if missed:
        yield (
            f"It misses {listed((text for _, text in sorted(missed)), most=3)}. Write a daemon's requests "
            "into its template and the labels that it selects into the pool, or keep pods out of that range."
        )
