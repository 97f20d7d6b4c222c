"""Why a pod gets the types that it gets: each step that removes some, and what to change."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

from poolfit.api.verdict import Cause
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.pools.bits import members
from poolfit.pools.new_node import PodFit, PodFitter
from poolfit.quantities import CPU, MEMORY, PODS, ResourceList
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.ports import first_clash
from poolfit.scheduling.taints import untolerated
from poolfit.verdicts.estimate import underestimate
from poolfit.verdicts.remedies import (
    daemons_remedy,
    label_remedy,
    lacks_image,
    resource_remedy,
    volume_remedy,
)
from poolfit.wording import listed, readable

SELECTION = "node selection"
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
        return f"the closest, {self.instance_type}, is short by {wrong_in}"


@dataclass(frozen=True, slots=True)
class Step:
    """One of a pod's constraints, applied to the types that the earlier ones left."""

    name: str
    detail: str
    types: int
    """Those that are left."""
    cause: Cause | None = None
    """With the remedy, for when none is."""
    remedy: str = ""


def steps(fitter: PodFitter, pod: PodRequirements, pod_fit: PodFit | None) -> Iterator[Step]:
    """From the pool's usable types to those that hold the pod. Only a taint does not end them."""
    if taint := untolerated(fitter.pool.taints, pod.tolerations):
        yield Step(
            "taints", str(taint), 0, Cause.TAINT, f"Tolerate {taint} if the pod is meant for this pool"
        )
    if pod_fit is None:
        remedy = "Correct its required node affinity, or that of its volumes"
        yield Step(SELECTION, "no term can match a node", 0, Cause.SELECTOR, remedy)
        return
    for step in _steps_of_fit(fitter, pod, pod_fit):
        yield step
        if not step.types:
            return


def _steps_of_fit(fitter: PodFitter, pod: PodRequirements, pod_fit: PodFit) -> Iterator[Step]:
    left = fitter.index.usable
    applied: Clause = ()
    for name, clause in ((SELECTION, pod_fit.own), ("volume", pod_fit.of_volumes)):
        for requirement in clause:
            applied += (requirement,)
            left &= fitter.selection(applied).types
            if left:
                yield Step(name, str(requirement), left)
            elif name == SELECTION:
                cause = Cause.NO_IMAGE if lacks_image(fitter, applied, {}) else Cause.SELECTOR
                yield Step(name, str(requirement), 0, cause, label_remedy(fitter, applied))
            else:
                yield Step(name, str(requirement), 0, Cause.VOLUME, volume_remedy(pod, requirement))
    free = pod_fit.selection.free
    if narrowed := left & ~free.holding({}):
        left &= ~narrowed
        yield Step(
            "DaemonSets", "those on the nodes that it selects", left, Cause.SIZE, "Lower their requests"
        )
    if pod.host_ports:
        holders = port_holders(fitter, pod, left)
        left &= free.holding({}, pod.host_ports)
        detail = listed(map(str, pod.host_ports)) + (f", held by {holders}" if holders else "")
        remedy = f"Use another port, or keep {holders} off these nodes"
        yield Step("host ports", detail, left, Cause.HOST_PORT, remedy)
    so_far: dict[str, int] = {}
    for name, amount in sorted(
        pod.footprint.items(), key=lambda entry: (entry[0] not in (CPU, MEMORY), entry)
    ):
        if name == PODS:  # every usable variant has a slot
            continue
        so_far[name] = amount
        left &= free.holding(so_far, pod.host_ports)
        if left:
            yield Step(name, readable(name, amount), left)
        elif wrong := underestimate(fitter, pod, pod_fit):
            yield Step(name, readable(name, amount), 0, Cause.KARPENTER_ESTIMATE, wrong)
        else:
            cause = Cause.NO_IMAGE if lacks_image(fitter, applied, pod.footprint) else Cause.SIZE
            of_daemons = daemons_remedy(fitter, name, pod.footprint, applied) if cause is Cause.SIZE else None
            remedy = of_daemons or resource_remedy(fitter, name, amount, applied)
            yield Step(name, readable(name, amount), 0, cause, remedy)
    if left & ~(believed := fitter.believed_to_hold(pod.footprint)):
        remedy = "" if left & believed else underestimate(fitter, pod, pod_fit) or ""
        detail = "the room that it believes in"
        yield Step(KARPENTER_ESTIMATE, detail, left & believed, Cause.KARPENTER_ESTIMATE, remedy)


def port_holders(fitter: PodFitter, pod: PodRequirements, types: int) -> str:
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

    def holding(thousandths: int) -> int:
        return too_small & free.holding(
            {name: -(-amount * thousandths // 1000) for name, amount in size.items()}
        )

    # The index finds those within a thousandth of the closest, which spares a look at each of a broad pool's.
    if not pod.host_ports and (most := bisect_left(range(1, 1000), True, key=lambda n: not holding(n))):
        too_small = holding(most)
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
    return Miss(fitter.index.fits[position].name, room, room.short_of(size))
