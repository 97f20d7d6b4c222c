"""What to change when a pod asks for a label or a resource that a pool's types do not have."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.instances.node_size import model_node
from poolfit.instances.settings import NodeSettings
from poolfit.instances.types import values_of
from poolfit.pools.bits import members
from poolfit.pools.new_node import PodFitter
from poolfit.pools.room.capacity import TypeFit
from poolfit.pools.spec.dead_end import why_withdrawn
from poolfit.providers.node_class import IMAGES_FIELD
from poolfit.providers.registry import ACCELERATORS, is_owned_label
from poolfit.quantities import CPU, PODS, STORAGE, ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import NODE_NAME, Clause
from poolfit.scheduling.requirements import Requirement, Requirements
from poolfit.wording import listed, readable


def lacks_image(fitter: PodFitter, applied: Clause, size: Mapping[str, int]) -> bool:
    """Whether a type that would do is ruled out only because the node class has no image for it."""
    types, wanted = fitter.pool.types, Requirements([*fitter.pool.requirements.values(), *applied])
    needed = {name: amount for name, amount in size.items() if name not in (PODS, STORAGE)}
    return not fitter.refuses(applied) and any(
        types.ruled_out[offered.instance_type.name].startswith(IMAGES_FIELD)
        and model_node(offered.instance_type, fitter.pool.node_settings).allocatable.holds(needed)
        for offered in types.matching(wanted, types.excluded)
    )


def volume_remedy(pod: PodRequirements, requirement: Requirement) -> str:
    source = pod.source_of(requirement)
    if requirement.key in (labels.HOSTNAME, NODE_NAME):
        return f"No new node can reach {source}, so make room on the node that has it, or a new claim"
    return f"That comes from {source}. Let the pool launch there, or move the volume"


def label_remedy(fitter: PodFitter, applied: Clause) -> str:
    """For the last of these requirements, which leaves no type."""
    requirement, types = applied[-1], fitter.pool.types
    key, wanted = requirement.key, Requirements([*fitter.pool.requirements.values(), *applied])
    if key not in types.keys | types.reservation_keys:
        if is_owned_label(key):
            return "Change the pod's selector if it is meant for this pool"
        return "Change the pod's selector if it is meant for this pool, or give the pool's nodes that label"
    if not fitter.selection(applied).types and (by_class := types.why_ruled_out(wanted)):
        return f"Change the pod's selector, or the node class, which {by_class}"
    if not fitter.selection(applied).types and (withdrawn := why_withdrawn(fitter.pool, wanted)):
        return f"Widen the pod's selector or the pool: {withdrawn}"
    usable = [fitter.index.fits[position].offered for position in members(fitter.index.usable)]
    values = listed(sorted(values_of(key, usable))) or "no such label"
    note = f". {types.label_notes[key]}" if key in types.label_notes else ""
    pool = "node group" if fitter.pool.karpenter_labels is None else "pool's requirements"
    return f"Change the pod's selector or the {pool}: for {key} the pool has {values}{note}"


def _held_by_daemons(fitter: PodFitter, name: str, size: ResourceList, applied: Clause) -> TypeFit | None:
    """Of the types that would hold the pod but for their daemons, the one with the most left of that."""
    fits = (fitter.index.fits[position] for position in members(fitter.selection(applied).types))
    holding = [f for f in fits if f.node.daemon_set_overhead.amount(name) and f.node.room.holds(size)]
    return max(holding, key=lambda fit: fit.node.available.amount(name), default=None)


def _is_mostly_daemons(fit: TypeFit, name: str) -> bool:
    """Usual ones take a few percent of a node, and then it is the pod that is too large."""
    return 4 * fit.node.daemon_set_overhead.amount(name) >= fit.node.allocatable.amount(name)


def daemons_hold_the_room(fitter: PodFitter, pod: PodRequirements) -> bool:
    for clause, name in product(pod.clauses, pod.footprint):
        fit = _held_by_daemons(fitter, name, pod.footprint, clause)
        if fit and fit.node.available.amount(name) < pod.footprint[name] and _is_mostly_daemons(fit, name):
            return True
    return False


def daemons_remedy(fitter: PodFitter, name: str, size: ResourceList, applied: Clause) -> str | None:
    if not (fit := _held_by_daemons(fitter, name, size, applied)):
        return None
    daemons = sorted(fit.placement.daemons, key=lambda daemon: (-daemon.footprint.amount(name), daemon.key))
    unit = " cpu" * (name == CPU)
    shares = (
        f"{readable(name, amount)}{unit} for {d.key}" for d in daemons if (amount := d.footprint.amount(name))
    )
    taken, whole = (
        readable(name, each[name]) for each in (fit.node.daemon_set_overhead, fit.node.allocatable)
    )
    held = f"DaemonSets take {taken} of the {whole} of {name} on {fit.name}: {listed(shares, most=3)}"
    if _is_mostly_daemons(fit, name):
        return f"{held}. Lower their requests, keep them off this pool, or allow larger types"
    return f"{held}. Lower their requests or the pod's, or allow types that have more"


def resource_remedy(fitter: PodFitter, name: str, amount: int, applied: Clause) -> str:
    """For a request that leaves no type."""
    types, fits = fitter.pool.types, fitter.index.fits
    selected = fitter.selection(applied).types

    def some_have(resource: str, least: int) -> bool:
        # Not by an index, which would stay for every name that any pod has asked for.
        return any(fits[position].node.capacity.amount(resource) >= least for position in members(selected))

    enough = [offered for offered in types.excluded if offered.instance_type.capacity.amount(name) >= amount]
    if enough and not some_have(name, amount):
        wanted = Requirements([*fitter.pool.requirements.values(), *applied])
        if by_class := types.why_ruled_out(wanted, enough):
            return f"Request less {name}, or change the node class, which {by_class}"
    if name in ACCELERATORS and not some_have(name, 1):
        present = [other for other in ACCELERATORS if some_have(other, 1)]
        if present:
            return f"The types have {listed(present)} instead. Request that, or allow types that have {name}"
    cni, settings = fitter.pool.provider.cni, fitter.pool.node_settings
    among = [fits[position] for position in members(selected)]
    if name == STORAGE and not settings.raid0 and all(f.offered.instance_type.is_advertised for f in among):
        if (kind := fitter.pool.provider.node_class) and not kind.has_instance_store_policy:
            return f"Request less {name}, or raise {kind.disk_field} in the {kind.kind}"
        return _volume_remedy(among, replace(settings, raid0=True), amount)
    if cni and name == cni.trunk_resource and not some_have(name, 1):
        if fitter.pool.network.trunking is False:
            return f"Set {cni.trunking_variable} on {cni.name}, and allow types that can have a trunk"
        return "Allow types that can have a trunk: these cannot, or their Nodes have none"
    return f"Request less {name}, or allow types that have more"


def _volume_remedy(fits: Sequence[TypeFit], on_local_disks: NodeSettings, amount: int) -> str:
    holding = [
        fit.name
        for fit in fits
        if (
            model_node(fit.offered.instance_type, on_local_disks).allocatable - fit.node.daemon_set_overhead
        ).amount(STORAGE)
        >= amount
    ]
    disks = f"Set instanceStorePolicy: RAID0 to use the local disks of {listed(holding, most=3)}, or give"
    volume = "the nodes a larger volume. All types get the same one, so no other type helps"
    return f"{disks if holding else 'Give'} {volume}"
