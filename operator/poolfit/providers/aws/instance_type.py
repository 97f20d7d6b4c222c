"""An EC2 instance type, and what EC2 and the VPC CNI make of its nodes."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from poolfit.instances.profiles import MIB
from poolfit.instances.settings import NodeSettings
from poolfit.instances.types import CloudDefaults, InstanceType
from poolfit.providers.aws.images import DEFAULT_DISK
from poolfit.providers.aws.traits import Ec2Traits
from poolfit.scheduling import labels

_VM_MEMORY_OVERHEAD = Fraction(75, 1000)
_GRAVITON_CMA = 64 * MIB  # set aside for the kernel's contiguous memory allocator
_WINDOWS_ADDRESSES = "vpc.amazonaws.com/PrivateIPv4Address"


@dataclass(frozen=True, slots=True, kw_only=True)
class Ec2InstanceType(InstanceType):
    """A type whose network interfaces and local disks are known."""

    ec2: Ec2Traits

    @classmethod
    def of(cls, plain: InstanceType, traits: Ec2Traits) -> Self:
        return cls(plain.name, plain.labels, plain.capacity, plain.measured, ec2=traits)

    @property
    def is_advertised(self) -> bool:
        return not self.measured

    def cloud_defaults(self, settings: NodeSettings) -> CloudDefaults:
        ec2, is_windows = self.ec2, settings.profile.is_windows
        return CloudDefaults(
            memory_set_aside=_GRAVITON_CMA if self.labels.get(labels.ARCH) == "arm64" else 0,
            vm_memory_overhead=_VM_MEMORY_OVERHEAD,
            max_pods=None if is_windows else ec2.pods(settings.reserved_interfaces),
            interface_pods=ec2.pods(0),
            local_disk=ec2.instance_store_gb * 10**9 if settings.raid0 else None,
            disk=DEFAULT_DISK,
            devices=((_WINDOWS_ADDRESSES, ec2.addresses_per_interface - 1),) if is_windows else (),
        )
