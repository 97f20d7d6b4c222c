"""Instance type and settings → capacity and allocatable, by the kubelet's rules."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

from poolfit.instances.eviction import withheld_bytes
from poolfit.instances.profiles import MIB, Machine
from poolfit.instances.settings import NodeSettings
from poolfit.instances.types import CloudDefaults, InstanceType
from poolfit.quantities import CPU, MEMORY, MILLI, PODS, STORAGE, ResourceList, is_hugepages

KUBELET_MAX_PODS = 110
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
    if settings.kube_reserved and not settings.merges_reserved:
        kubelet = replace(kubelet, kube_reserved=_beside_cpu_set(settings.kube_reserved, settings))
    if settings.eviction_hard and not settings.merges_eviction:
        kubelet = replace(kubelet, eviction_hard=settings.eviction_hard)
    left = left_of(capacity, kubelet, withheld_bytes)
    return NodeSize(capacity, ResourceList({name: max(amount, 0) for name, amount in left.items()}))


def expected_node(instance_type: InstanceType, settings: NodeSettings) -> NodeSize | None:
    """With the memory that real nodes have. None where that is not known, or the user has stated it."""
    fit = settings.memory_fit or instance_type.cloud_defaults(settings).memory_fit
    if not fit or settings.vm_memory_overhead is not None or MEMORY in settings.capacity:
        return None
    memory = fit.left_of(instance_type.capacity.amount(MEMORY) // MILLI) * MILLI
    return model_node(instance_type, settings, capacity_of(instance_type, settings) | {MEMORY: memory})


def with_other_settings(
    instance_type: InstanceType, settings: NodeSettings, reported: NodeSize, is_current: bool
) -> NodeSize | None:
    """The next node of a type that only Nodes show. None if these bear out the settings."""
    capacity, filesystem, disk = reported.capacity, settings.profile.filesystem, settings.disk
    stated = {PODS: settings.max_pods, STORAGE: filesystem.size_on(disk) if filesystem and disk else disk}
    units = ResourceList.of_units({name: amount for name, amount in stated.items() if amount})
    # A filesystem's size is an estimate.
    changed = units.only(
        lambda n: abs(units[n] - capacity.amount(n)) > (units[n] // 10 if n == STORAGE else 0)
    )
    reserved = settings.kube_reserved + settings.system_reserved
    withheld = capacity - reported.allocatable
    if is_current and not changed and withheld.holds(reserved.only(withheld.__contains__)):
        return None
    return model_node(instance_type, settings, capacity | changed | settings.capacity)


def complete_kubelet(instance_type: InstanceType, settings: NodeSettings, capacity: ResourceList) -> Kubelet:
    """The user's settings, with the profile's default for every key that they leave out."""
    machine = Machine(
        name=instance_type.name,
        millicores=capacity.amount(CPU),
        memory=capacity.amount(MEMORY) // MILLI,
        storage=capacity.amount(STORAGE) // MILLI,
        pods=pods_reserved_for(instance_type, settings, capacity),
        advertised=instance_type.capacity.amount(MEMORY) // MILLI if instance_type.is_advertised else None,
        local_disks=instance_type.cloud_defaults(settings).local_disks,
    )
    cpus = settings.reserved_cpus
    return Kubelet(
        max_pods=capacity.amount(PODS) // MILLI,
        kube_reserved=_beside_cpu_set(settings.profile.reserved(machine) | settings.kube_reserved, settings),
        system_reserved=settings.system_reserved | ({CPU: cpus * MILLI} if cpus else {}),
        eviction_hard={**settings.profile.eviction, **settings.eviction_hard},
    )


def _beside_cpu_set(reserved: ResourceList, settings: NodeSettings) -> ResourceList:
    return reserved.only(lambda name: name != CPU) if settings.reserved_cpus else reserved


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
    if storage := _storage(stated, cloud, settings):
        units[STORAGE] = storage
    devices = ResourceList.of_units(dict(cloud.devices))
    absent = devices.keys() - devices.without_zeros().keys()
    whole = stated | ResourceList.of_units(units) | devices
    return (whole.only(lambda name: name not in absent) if absent else whole) | settings.capacity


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
    advertised = stated.amount(MEMORY) // MILLI

    def less(overhead: Fraction | None) -> int:
        memory = advertised - cloud.memory_set_aside
        lost = (
            -(-memory * overhead.numerator // (overhead.denominator * MIB)) if overhead else 0
        )  # whole Mi, up
        return max(memory - lost * MIB, 0)

    if settings.vm_memory_overhead is not None:
        return less(settings.vm_memory_overhead)
    cautious, fit = less(cloud.vm_memory_overhead), settings.memory_fit or cloud.memory_fit
    if settings.assumed_overhead is None or not fit:
        return cautious
    # Whoever lowers Karpenter's share is followed, as far as real nodes bear them out.
    return max(cautious, min(less(settings.assumed_overhead), fit.left_of(advertised)))


def _storage(stated: ResourceList, cloud: CloudDefaults, settings: NodeSettings) -> int | None:
    filesystem = None if settings.is_believed else settings.profile.filesystem
    if cloud.local_disk:
        return filesystem._replace(fixed=0).size_on(cloud.local_disk) if filesystem else cloud.local_disk
    if stated.amount(STORAGE) and not settings.disk:
        return stated[STORAGE] // MILLI
    disk = settings.disk or settings.profile.disk or cloud.disk
    return filesystem.size_on(disk) if filesystem and disk else disk


def _max_pods(stated: ResourceList, cloud: CloudDefaults, settings: NodeSettings) -> int:
    choices = (settings.max_pods, stated[PODS] // MILLI if PODS in stated else None, cloud.max_pods)
    pods = next((choice for choice in choices if choice is not None), KUBELET_MAX_PODS)
    if settings.pods_per_core and settings.profile.has_pods_per_core:
        return min(pods, settings.pods_per_core * stated.amount(CPU) // MILLI)
    return pods
