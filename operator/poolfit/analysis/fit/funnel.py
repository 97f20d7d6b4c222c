"""Why a pod gets the types that it gets: each step that removes some, and what to change."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from poolfit.analysis.fit.estimate import underestimate
from poolfit.analysis.fit.new_node import PodFit, PodFitter, has_enough, pin_on
from poolfit.analysis.fit.remedies import label_remedy, resource_remedy
from poolfit.analysis.pool.bits import members, union
from poolfit.analysis.pool.dead_end import dead_end
from poolfit.analysis.wording import counted, listed, readable
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.quantities import CPU, MEMORY, PODS, ResourceList
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.ports import first_clash
from poolfit.scheduling.taints import untolerated

KARPENTER_ESTIMATE = "Karpenter's estimate"


@dataclass(frozen=True, slots=True)
class Miss:
    """A type that is too small for a pod, and by how much."""

    instance_type: str
    room: ResourceList
    short_by: ResourceList

    def __str__(self) -> str:
        wrong_in = " and ".join(
            f"{readable(name, amount, round_up=True)} of {name} (it has "
            f"{readable(name, self.room.amount(name))})"
            for name, amount in sorted(self.short_by.items())
        )
        return f"the nearest, {self.instance_type}, is short by {wrong_in}"


@dataclass(frozen=True, slots=True)
class Step:
    """One of a pod's constraints, applied to the types that the earlier ones left."""

    name: str
    detail: str
    types: int
    """Those that are left."""
    remedy: str


def steps(fitter: PodFitter, pod: PodRequirements, pod_fit: PodFit | None) -> Iterator[Step]:
    """From the pool's usable types to those that hold the pod."""
    left = fitter.index.usable
    if fitter.pool.is_static:
        yield Step("static pool", "it has replicas", 0, "Karpenter launches for pods only in other pools")
    if taint := untolerated(fitter.pool.taints, pod.tolerations):
        yield Step("taints", str(taint), 0, f"Tolerate {taint} if the pod is meant for this pool")
    if pod_fit is None:
        yield Step("node selection", "no term can match a node", 0, "Correct its required node affinity")
        return
    applied: Clause = ()
    for name, clause in (("node selection", pod_fit.own), ("volume", pod_fit.of_volumes)):
        for requirement in clause:
            applied += (requirement,)
            left &= fitter.selection(applied).types
            yield Step(name, str(requirement), left, "" if left else label_remedy(fitter, name, applied))
    free = pod_fit.selection.free
    if narrowed := left & ~free.holding({}):
        left &= ~narrowed
        yield Step("DaemonSets", "those on the nodes that it selects", left, "Lower their requests")
    if pod.host_ports:
        holders = _port_holders(fitter, pod, left)
        left &= free.holding({}, pod.host_ports)
        detail = listed(map(str, pod.host_ports)) + (f", held by {holders}" if holders else "")
        yield Step("host ports", detail, left, f"Use another port, or keep {holders} off these nodes")
    so_far: dict[str, int] = {}
    for name, amount in sorted(
        pod.footprint.items(), key=lambda entry: (entry[0] not in (CPU, MEMORY), entry)
    ):
        if name != PODS:  # every usable variant has a slot
            so_far[name] = amount
            left &= free.holding(so_far, pod.host_ports)
            remedy = (
                ""
                if left
                else underestimate(fitter, pod, pod_fit) or resource_remedy(fitter, name, amount, applied)
            )
            yield Step(name, readable(name, amount), left, remedy)
    if left & ~(believed := fitter.believed_to_hold(pod.footprint)):
        remedy = "" if left & believed else underestimate(fitter, pod, pod_fit) or ""
        yield Step(KARPENTER_ESTIMATE, "the room that it believes in", left & believed, remedy)


def _port_holders(fitter: PodFitter, pod: PodRequirements, types: int) -> str:
    placements = {id(p): p for p in (fitter.index.fits[position].placement for position in members(types))}
    daemons = (daemon for placement in placements.values() for daemon in placement.daemons)
    return listed(sorted({d.key for d in daemons if first_clash(pod.host_ports, d.host_ports)}))


def nearest_miss(fitter: PodFitter, pod: PodRequirements, pod_fit: PodFit, among: int) -> Miss | None:
    """Of the types that only the pod's size rules out, the one that lacks the smallest share of it."""
    size, free = pod.footprint, pod_fit.selection.free
    too_small = among & pod_fit.selection.types & free.holding({}, pod.host_ports)
    too_small &= ~free.holding(size, pod.host_ports)
    if not too_small:
        return None
    # Shares are compared over a common denominator.
    whole = math.lcm(*size.values())
    _, position, room = min(
        (
            (
                max((amount - room.amount(name)) * (whole // amount) for name, amount in size.items()),
                position,
                room,
            )
            for position in members(too_small)
            for room in free.of(position)
            if not room.holds(size)
        ),
        key=lambda miss: miss[:2],
    )
    return Miss(fitter.index.fits[position].row.instance_type, room, room.short_of(size))


def values_left(key: str, pod_fit: PodFit) -> list[str]:
    return sorted(
        value for value, carriers in pod_fit.selection.values[key].items() if carriers & pod_fit.types
    )


def lacking_carriers(key: str, pod_fit: PodFit) -> int:
    """The types whose value of the key the pod does not get."""
    return union(
        carriers for carriers in pod_fit.selection.values[key].values() if not carriers & pod_fit.types
    )


def why_broken(fitter: PodFitter, pod: PodRequirements, pod_fit: PodFit, key: str) -> str:
    """The cause, the numbers and a remedy."""
    required, left = fitter.required[key], values_left(key, pod_fit)
    if (pin := pin_on(key, pod)) and len(left) >= required:
        return (
            f"{pin} pins {key} to one value, and minValues is {required}. Remove minValues from that key, "
            "or make the constraint a preference."
        )
    count = f"{len(left)} of the {required} values that {key} needs ({listed(left)})"
    lower = (
        f"lower minValues to {len(left)}" if len(left) > 1 and not pin else "remove minValues from that key"
    )
    applied: Clause = ()
    for cause, clause in (("its node selection", pod_fit.own), ("its bound volume", pod_fit.of_volumes)):
        for requirement in clause:
            applied += (requirement,)
            selection = fitter.selection(applied)
            if (
                sum(
                    bool(types & selection.types & fitter.index.usable)
                    for types in selection.values[key].values()
                )
                < required
            ):
                widen = (
                    "Widen the selection, or" if clause is pod_fit.own else "Give it a pool of its own, or"
                )
                return f"{cause} ({requirement}) pins it to {count}. {widen} {lower}."
    lacking = lacking_carriers(key, pod_fit)
    if miss := nearest_miss(fitter, pod, pod_fit, lacking):
        wish = _smaller_request(pod, pod_fit, key, required) or f"less {' and '.join(sorted(miss.short_by))}"
        return f"its size leaves {count}; {miss}. Request {wish}, allow larger types, or {lower}."
    if holders := _port_holders(fitter, pod, lacking):
        return f"its host ports, which {holders} also needs, leave {count}. Use another port, or {lower}."
    return f"it leaves {count}. Allow more types, or {lower}."


def _smaller_request(pod: PodRequirements, pod_fit: PodFit, key: str, required: int) -> str | None:
    """What would do, if lowering one request is enough."""
    size, selection = pod.footprint, pod_fit.selection

    def is_enough(types: int) -> bool:
        return has_enough(selection.values[key].values(), types & selection.types, required)

    limits = (
        (name, selection.free.most(name, is_enough, size, pod.host_ports))
        for name in sorted(size)
        if name != PODS
    )
    return next((f"at most {readable(name, most)} of {name}" for name, most in limits if most), None)


def why_missed(fitter: PodFitter, pod: PodRequirements) -> tuple[int, str]:
    """How many steps the pod passed, and a phrase on the one that removed the last type."""
    pod_fit = fitter.best(pod, fitter.index.all)
    passed, before = 0, fitter.index.usable
    for step in steps(fitter, pod, pod_fit) if before else ():
        if not step.types:
            miss = (
                pod_fit
                and step.name in pod.footprint
                and nearest_miss(fitter, pod, pod_fit, fitter.index.all)
            )
            cause = f"{step.name} ({step.detail}) rules out the last {counted(before.bit_count(), 'type')}"
            # Failing on size means that it is meant for the pool, however few steps came before.
            is_size = bool(miss) or step.name == KARPENTER_ESTIMATE
            return passed + 100 * is_size, f"{cause}{f'; {miss}' if miss else ''}. {step.remedy}."
        passed, before = passed + 1, step.types
    if not fitter.index.fits and not fitter.pool.types.are_learnt:
        return -1, f"there is no usable type: {dead_end(fitter.pool)}."
    return -1, "there is no usable type."
