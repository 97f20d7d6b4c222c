"""What is set about a pool's nodes, whichever instance type they are of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from poolfit.instances.memory import MemoryFit
from poolfit.instances.profiles import Profile
from poolfit.quantities import ResourceList


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeSettings:
    """None, or an empty value, leaves the matter to the instance type and the profile."""

    profile: Profile = field(hash=False)
    capacity: ResourceList = field(default_factory=ResourceList)
    disk: int | None = None
    """In bytes."""
    raid0: bool = False
    """Ephemeral storage is on the type's local disks, if it has any."""
    local_disks: tuple[int, ...] | None = None
    """The sizes of those that the node is launched with, in place of the type's own."""
    vm_memory_overhead: Fraction | None = None
    assumed_overhead: Fraction | None = None
    """The share that Karpenter is told to assume. A real node does not grow by that."""
    memory_fit: MemoryFit | None = None
    """In place of the type's own, from an observed sibling."""
    reserved_interfaces: int = 0
    """Network interfaces that the pod count leaves out."""
    interfaces_without_pods: int = 0
    """Further ones, which the node is launched with and which have no addresses."""
    fabric_interfaces: int | None = None
    """Those for traffic that bypasses the kernel, if not as many as the type can have."""
    has_trunk: bool = False
    is_believed: bool = False
    """These are Karpenter's, and not a real node's."""
    reserves_for_interfaces: bool = False
    """As in the profile, which a user may overrule. So are the next two."""
    merges_reserved: bool = True
    merges_eviction: bool = True
    pods_formula: Callable[[int, int, int], int] | None = None
    """From the interfaces, the addresses of each and the usual pod count, the one to reserve memory for."""
    formula_sets_max_pods: bool = False
    reserved_cpus: int | None = None
    """The size of the reserved cpu set, which replaces all other reserved cpu."""
    max_pods: int | None = None
    pods_per_core: int | None = None
    kube_reserved: ResourceList = field(default_factory=ResourceList)
    system_reserved: ResourceList = field(default_factory=ResourceList)
    eviction_hard: Mapping[str, str] = field(default_factory=dict, hash=False)

    @classmethod
    def of_image(cls, profile: Profile) -> "NodeSettings":
        return cls(
            profile=profile,
            reserves_for_interfaces=profile.reserves_for_interfaces,
            merges_reserved=profile.merges_reserved,
            merges_eviction=profile.merges_eviction,
        )
