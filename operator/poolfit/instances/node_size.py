"""Instance type and settings → capacity and allocatable, by the kubelet's rules and by Karpenter's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

from poolfit.instances.eviction import karpenter_withheld_bytes, withheld_bytes
from poolfit.instances.profiles import MIB, PROFILES, Machine, Profile
from poolfit.instances.types import InstanceType
from poolfit.quantities import CPU, MEMORY, MILLI, PODS, STORAGE, ResourceList, is_hugepages
from poolfit.scheduling import labels

_KUBELET_MAX_PODS = 110
_VM_MEMORY_OVERHEAD = Fraction(75, 1000)
_GRAVITON_CMA_MIB = 64  # set aside for the kernel's contiguous memory allocator
_WINDOWS_ADDRESSES = "vpc.amazonaws.com/PrivateIPv4Address"
_RESERVABLE = (CPU, MEMORY, STORAGE)
_SIGNALS = {MEMORY: "memory.available", STORAGE: "nodefs.available"}


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeSettings:
    profile: Profile
    capacity: ResourceList
    disk: int | None
    """In bytes."""
    raid0: bool
    vm_memory_overhead: Fraction | None
    reserved_enis: int
    reserves_for_enis: bool
    max_pods: int | None
    pods_per_core: int | None
    kube_reserved: ResourceList
    system_reserved: ResourceList
    eviction_hard: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class NodeSize:
    capacity: ResourceList
    allocatable: ResourceList


@dataclass(frozen=True, slots=True)
class Kubelet:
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
    left = _less_hugepages(_less_withheld(capacity, kubelet, withheld_bytes))
    return NodeSize(capacity, ResourceList({name: max(amount, 0) for name, amount in left.items()}))


def karpenter_node(instance_type: InstanceType, settings: NodeSettings) -> NodeSize:
    """Karpenter always merges settings with its defaults, and lets a figure go negative."""
    capacity = capacity_of(instance_type, settings)
    kubelet = complete_kubelet(instance_type, settings, capacity)
    return NodeSize(capacity, _less_hugepages(_less_withheld(capacity, kubelet, karpenter_withheld_bytes)))


def build_of(instance_type: InstanceType, settings: NodeSettings) -> object:
    """All that the two functions above read of a type. Types that are equal in it get equal nodes."""
    ec2 = instance_type.ec2
    return (
        instance_type.capacity,
        instance_type.measured,
        instance_type.labels.get(labels.ARCH),
        ec2
        and (ec2.network_interfaces, ec2.addresses_per_interface, settings.raid0 and ec2.instance_store_gb),
        settings.profile.name == "GKE" and instance_type.name,
    )


def capacity_of(instance_type: InstanceType, settings: NodeSettings) -> ResourceList:
    if instance_type.measured:
        return instance_type.capacity | settings.capacity
    units = {MEMORY: _memory(instance_type, settings), PODS: _max_pods(instance_type, settings)}
    if (storage := _storage(instance_type, settings)) is not None:
        units[STORAGE] = storage
    if instance_type.ec2 and settings.profile.name == "Windows":
        units[_WINDOWS_ADDRESSES] = instance_type.ec2.addresses_per_interface - 1
    return instance_type.capacity | ResourceList.of_units(units) | settings.capacity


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


def pods_reserved_for(instance_type: InstanceType, settings: NodeSettings, capacity: ResourceList) -> int:
    if not settings.reserves_for_enis:
        return capacity.amount(PODS) // MILLI
    if instance_type.ec2:
        return _eni_pods(instance_type, 0)
    return instance_type.capacity.get(PODS, capacity.amount(PODS)) // MILLI


def _memory(instance_type: InstanceType, settings: NodeSettings) -> int:
    memory, overhead = instance_type.capacity.amount(MEMORY) // MILLI, settings.vm_memory_overhead
    if instance_type.is_advertised:
        overhead = _VM_MEMORY_OVERHEAD if overhead is None else overhead
        memory -= _GRAVITON_CMA_MIB * MIB if instance_type.labels[labels.ARCH] == "arm64" else 0
    lost = -(-memory * overhead.numerator // (overhead.denominator * MIB)) if overhead else 0  # whole Mi, up
    return max(memory - lost * MIB, 0)


def _max_pods(instance_type: InstanceType, settings: NodeSettings) -> int:
    if settings.max_pods is not None:
        pods = settings.max_pods
    elif PODS in instance_type.capacity:
        pods = instance_type.capacity[PODS] // MILLI
    elif instance_type.ec2 and settings.profile.name != "Windows":
        pods = _eni_pods(instance_type, settings.reserved_enis)
    else:
        pods = _KUBELET_MAX_PODS
    if settings.pods_per_core and settings.profile.has_pods_per_core:
        return min(pods, settings.pods_per_core * instance_type.capacity.amount(CPU) // MILLI)
    return pods


def _eni_pods(instance_type: InstanceType, reserved_enis: int) -> int:
    ec2 = instance_type.ec2
    if ec2 is None or ec2.network_interfaces <= reserved_enis:
        return 0
    # Each interface keeps one address for itself; the two extra pods use the host's network.
    return (ec2.network_interfaces - reserved_enis) * (ec2.addresses_per_interface - 1) + 2


def _storage(instance_type: InstanceType, settings: NodeSettings) -> int | None:
    ec2 = instance_type.ec2
    if settings.raid0 and ec2 and ec2.instance_store_gb:
        return ec2.instance_store_gb * 10**9
    stated = instance_type.capacity.amount(STORAGE) // MILLI
    return settings.disk or stated or settings.profile.disk or (PROFILES["AL2023"].disk if ec2 else None)


def _less_withheld(
    capacity: ResourceList, kubelet: Kubelet, evicted: Callable[[str, int], int]
) -> ResourceList:
    withheld = {
        name: kubelet.kube_reserved.amount(name) + kubelet.system_reserved.amount(name)
        for name in _RESERVABLE
        if name in capacity
    }
    for name, signal in _SIGNALS.items():
        if name in capacity and signal in kubelet.eviction_hard:
            withheld[name] += evicted(kubelet.eviction_hard[signal], capacity[name] // MILLI) * MILLI
    return capacity - ResourceList(withheld)


def _less_hugepages(left: ResourceList) -> ResourceList:
    hugepages = sum(amount for name, amount in left.items() if is_hugepages(name))
    return left | {MEMORY: max(left.amount(MEMORY) - hugepages, 0)} if hugepages else left
