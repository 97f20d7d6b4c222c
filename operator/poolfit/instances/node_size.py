"""Instance type and settings → capacity and allocatable, by the kubelet's rules."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from poolfit.instances.eviction import withheld_bytes
from poolfit.instances.profiles import MIB, Machine
from poolfit.instances.settings import NodeSettings
from poolfit.instances.types import CloudDefaults, InstanceType
from poolfit.quantities import CPU, MEMORY, MILLI, PODS, STORAGE, ResourceList, is_hugepages

_KUBELET_MAX_PODS = 110
_RESERVABLE = (CPU, MEMORY, STORAGE)
_SIGNALS = {MEMORY: "memory.available", STORAGE: "nodefs.available"}


@dataclass(frozen=True, slots=True)
class NodeSize:
    """What a Node reports in its status."""

    capacity: ResourceList
    allocatable: ResourceList


@dataclass(frozen=True, slots=True)
class Kubelet:
    """The kubelet's settings that decide allocatable, with no default left to fill in."""

    max_pods: int
    kube_reserved: ResourceList
    system_reserved: ResourceList
    eviction_hard: Mapping[str, str]


def model_node(
    instance_type: InstanceType, settings: NodeSettings, capacity: ResourceList | None = None
) -> NodeSize:
    """What the node will report; given a capacity, what a node with that one will."""
    capacity = capacity or capacity_of(instance_type, settings)
    kubelet = complete_kubelet(instance_type, settings, capacity)
    if settings.kube_reserved and not settings.profile.merges_reserved:
        kubelet = replace(kubelet, kube_reserved=settings.kube_reserved)
    if settings.eviction_hard and not settings.profile.merges_eviction:
        kubelet = replace(kubelet, eviction_hard=settings.eviction_hard)
    left = left_of(capacity, kubelet, withheld_bytes)
    return NodeSize(capacity, ResourceList({name: max(amount, 0) for name, amount in left.items()}))


def complete_kubelet(instance_type: InstanceType, settings: NodeSettings, capacity: ResourceList) -> Kubelet:
    """The user's settings, with the profile's default for every key that they leave out."""
    machine = Machine(
        name=instance_type.name,
        millicores=capacity.amount(CPU),
        memory=capacity.amount(MEMORY) // MILLI,
        storage=capacity.amount(STORAGE) // MILLI,
        pods=pods_reserved_for(instance_type, settings, capacity),
    )
    return Kubelet(
        max_pods=capacity.amount(PODS) // MILLI,
        kube_reserved=settings.profile.reserved(machine) | settings.kube_reserved,
        system_reserved=settings.system_reserved,
        eviction_hard={**settings.profile.eviction, **settings.eviction_hard},
    )


def size_key(instance_type: InstanceType, settings: NodeSettings) -> object:
    """All that this module reads of a type. Types that are equal in it get equal nodes."""
    name = settings.profile.reserves_by_name and instance_type.name
    return instance_type.capacity, instance_type.measured, instance_type.cloud_defaults(settings), name


def capacity_of(instance_type: InstanceType, settings: NodeSettings) -> ResourceList:
    stated = instance_type.capacity
    if instance_type.measured:
        return stated | settings.capacity
    cloud = instance_type.cloud_defaults(settings)
    units = {MEMORY: _memory(stated, cloud, settings), PODS: _max_pods(stated, cloud, settings)}
    disks = (
        cloud.local_disk,
        settings.disk,
        stated.amount(STORAGE) // MILLI,
        settings.profile.disk,
        cloud.disk,
    )
    if storage := next(filter(None, disks), None):
        units[STORAGE] = storage
    return stated | ResourceList.of_units(units | dict(cloud.devices)) | settings.capacity


def pods_reserved_for(instance_type: InstanceType, settings: NodeSettings, capacity: ResourceList) -> int:
    """The pod count that the reserved memory follows."""
    if not settings.reserves_for_interfaces:
        return capacity.amount(PODS) // MILLI
    if (pods := instance_type.cloud_defaults(settings).interface_pods) is not None:
        return pods
    return instance_type.capacity.get(PODS, capacity.amount(PODS)) // MILLI


def left_of(capacity: ResourceList, kubelet: Kubelet, evicted: Callable[[str, int], int]) -> ResourceList:
    """Less reservations, eviction thresholds and hugepages. `evicted` turns a threshold into bytes."""
    withheld = {
        name: kubelet.kube_reserved.amount(name) + kubelet.system_reserved.amount(name)
        for name in _RESERVABLE
        if name in capacity
    }
    for name, signal in _SIGNALS.items():
        if name in capacity and signal in kubelet.eviction_hard:
            withheld[name] += evicted(kubelet.eviction_hard[signal], capacity[name] // MILLI) * MILLI
    left = capacity - ResourceList(withheld)
    hugepages = sum(amount for name, amount in left.items() if is_hugepages(name))
    return left | {MEMORY: max(left.amount(MEMORY) - hugepages, 0)} if hugepages else left


def _memory(stated: ResourceList, cloud: CloudDefaults, settings: NodeSettings) -> int:
    memory = stated.amount(MEMORY) // MILLI - cloud.memory_set_aside
    overhead = (
        cloud.vm_memory_overhead if settings.vm_memory_overhead is None else settings.vm_memory_overhead
    )
    lost = -(-memory * overhead.numerator // (overhead.denominator * MIB)) if overhead else 0  # whole Mi, up
    return max(memory - lost * MIB, 0)


def _max_pods(stated: ResourceList, cloud: CloudDefaults, settings: NodeSettings) -> int:
    choices = (settings.max_pods, stated[PODS] // MILLI if PODS in stated else None, cloud.max_pods)
    pods = next((choice for choice in choices if choice is not None), _KUBELET_MAX_PODS)
    if settings.pods_per_core and settings.profile.has_pods_per_core:
        return min(pods, settings.pods_per_core * stated.amount(CPU) // MILLI)
    return pods
