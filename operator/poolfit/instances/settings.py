"""What is set about a pool's nodes, whichever instance type they are of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from poolfit.instances.profiles import Profile
from poolfit.quantities import ResourceList


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeSettings:
    """None, or an empty value, leaves the matter to the instance type and the profile."""

    profile: Profile
    capacity: ResourceList = field(default_factory=ResourceList)
    disk: int | None = None
    """In bytes."""
    raid0: bool = False
    """Ephemeral storage is on the type's local disks, if it has any."""
    vm_memory_overhead: Fraction | None = None
    reserved_interfaces: int = 0
    """Network interfaces that hold no pods."""
    reserves_for_interfaces: bool = False
    """As in the profile, which a user may overrule."""
    max_pods: int | None = None
    pods_per_core: int | None = None
    kube_reserved: ResourceList = field(default_factory=ResourceList)
    system_reserved: ResourceList = field(default_factory=ResourceList)
    eviction_hard: Mapping[str, str] = field(default_factory=dict)
