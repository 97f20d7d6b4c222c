"""An EC2 instance type, and what EC2 and the VPC CNI make of its nodes."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from poolfit.instances.memory import MemoryFit
from poolfit.instances.network import PodNetwork
from poolfit.instances.profiles import GIB, MIB
from poolfit.instances.settings import NodeSettings
from poolfit.instances.types import CloudDefaults, InstanceType
from poolfit.providers.aws import tables
from poolfit.providers.aws.cni import POD_ENI
from poolfit.providers.aws.images import DEFAULT_DISK
from poolfit.providers.aws.labels import INSTANCE_PREFIX
from poolfit.providers.aws.traits import Ec2Traits
from poolfit.quantities import MEMORY, MILLI
from poolfit.scheduling import labels

EFA = "vpc.amazonaws.com/efa"

_VM_MEMORY_OVERHEAD = Fraction(75, 1000)
_GRAVITON_CMA = 64 * MIB  # set aside for the kernel's contiguous memory allocator
_WINDOWS_ADDRESSES = "vpc.amazonaws.com/PrivateIPv4Address"
_HYPERVISOR = INSTANCE_PREFIX + "hypervisor"
_ADDRESSES_PER_PREFIX = 16

# By hypervisor and whether it is Arm. Fitted to the Nodes in aws/karpenter-provider-aws#4517.
_MEMORY_FITS = {
    ("nitro", False): MemoryFit(Fraction("0.03199"), 110),
    ("nitro", True): MemoryFit(Fraction("0.03419"), 139),
    ("xen", False): MemoryFit(Fraction("0.01766"), 61),
    ("", False): MemoryFit(Fraction("0.01560"), 500),
    ("", True): MemoryFit(Fraction("0.01791"), 174),
}
# The smallest Nitro nodes lose much less than the fixed amounts above.
_SMALL_FIT = MemoryFit(Fraction("0.0275"), 75)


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

    @property
    def family(self) -> object:
        return None if self.measured else (self.name.partition(".")[0], self.hypervisor)

    @property
    def hypervisor(self) -> str:
        """Empty on metal."""
        return self.labels.get(_HYPERVISOR, "" if ".metal" in self.name else "nitro")

    @property
    def branch_interfaces(self) -> int:
        return tables.branch_interfaces(self.name)

    def pod_addresses(self, network: PodNetwork) -> int | None:
        if network.ipv6:
            return None
        interfaces = min(self.ec2.network_interfaces, network.max_interfaces or self.ec2.network_interfaces)
        interfaces -= bool(network.custom_networking) + bool(network.trunking and self.branch_interfaces)
        each = _ADDRESSES_PER_PREFIX if network.prefixes and self.hypervisor != "xen" else 1
        # Each interface keeps one address for itself; the two extra pods use the host's network.
        return max(interfaces, 0) * (self.ec2.addresses_per_interface - 1) * each + 2

    def cloud_defaults(self, settings: NodeSettings) -> CloudDefaults:
        ec2, is_windows = self.ec2, settings.profile.is_windows
        is_arm, without_pods = self.labels.get(labels.ARCH) == "arm64", settings.interfaces_without_pods
        max_pods = ec2.pods(settings.reserved_interfaces + without_pods)
        # The image goes by the type alone, and Karpenter by the interfaces that the class leaves.
        interface_pods = ec2.pods(without_pods if settings.is_believed else 0)
        if settings.pods_formula:
            interface_pods = settings.pods_formula(
                ec2.network_interfaces, ec2.addresses_per_interface, interface_pods
            )
        return CloudDefaults(
            memory_set_aside=_GRAVITON_CMA if is_arm else 0,
            vm_memory_overhead=_VM_MEMORY_OVERHEAD,
            memory_fit=None if is_windows or self.measured or settings.is_believed else self._memory_fit,
            max_pods=None if is_windows else interface_pods if settings.formula_sets_max_pods else max_pods,
            interface_pods=interface_pods,
            local_disk=ec2.instance_store_gb * 10**9 if settings.raid0 else None,
            disk=DEFAULT_DISK,
            devices=self._devices(settings),
        )

    @property
    def _memory_fit(self) -> MemoryFit | None:
        is_arm = self.labels.get(labels.ARCH) == "arm64"
        is_small = self.capacity.amount(MEMORY) <= (1 if is_arm else 2) * GIB * MILLI
        return (
            _SMALL_FIT
            if is_small and self.hypervisor == "nitro"
            else _MEMORY_FITS.get((self.hypervisor, is_arm))
        )

    def _devices(self, settings: NodeSettings) -> tuple[tuple[str, int], ...]:
        devices = {}
        if settings.profile.is_windows:
            devices[_WINDOWS_ADDRESSES] = self.ec2.addresses_per_interface - 1
        if settings.has_trunk and POD_ENI not in self.capacity:
            devices[POD_ENI] = self.branch_interfaces
        if settings.fabric_interfaces is not None:
            devices[EFA] = settings.fabric_interfaces
        return tuple(devices.items())
