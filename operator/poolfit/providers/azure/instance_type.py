"""An Azure VM size: its labels and offerings, and what Azure makes of its nodes."""

from dataclasses import dataclass
from fractions import Fraction

from poolfit.api.v1alpha1.instance_catalog import AzureSpec
from poolfit.instances.profiles import MIB
from poolfit.instances.settings import NodeSettings
from poolfit.instances.types import CloudDefaults, InstanceType, OfferedType, Offering
from poolfit.providers.azure.labels import AKS, PLACEMENT_SCOPE, PRIORITIES, REGIONAL, SKU, ULTRA_SSD
from poolfit.providers.azure.profiles import DEFAULT_DISK, OF_KARPENTER
from poolfit.providers.azure.sizes import size_of
from poolfit.providers.node_class import Objection
from poolfit.providers.virtual_machines import memory_fit
from poolfit.quantities import CPU, MEMORY, MILLI
from poolfit.scheduling import labels

VM_MEMORY_OVERHEAD = Fraction(75, 1000)
OVERLAY_MAX_PODS = 250

_GPUS = ("nvidia.com/gpu", "amd.com/gpu")
_LEAST_MEMORY = 3584 * MIB
_KNOWN_TO_FAIL = ("Standard_E64i_v3", "Standard_E64is_v3")


@dataclass(frozen=True, slots=True, kw_only=True)
class AzureInstanceType(InstanceType):
    """A type of an InstanceCatalog that has an `azure` block."""

    azure: AzureSpec

    @property
    def is_advertised(self) -> bool:
        return True

    @property
    def needs_spot_price(self) -> bool:
        return False

    @property
    def family(self) -> object:
        return self.labels.get(SKU + "series")

    def cloud_defaults(self, settings: NodeSettings) -> CloudDefaults:
        return CloudDefaults(
            vm_memory_overhead=VM_MEMORY_OVERHEAD,
            memory_fit=memory_fit(self, settings),
            max_pods=OVERLAY_MAX_PODS if settings.profile is OF_KARPENTER else None,
            disk=DEFAULT_DISK,
        )


def gpus_of(instance_type: InstanceType) -> int:
    return sum(instance_type.capacity.amount(name) for name in _GPUS) // MILLI


def with_labels(offered: OfferedType, azure: AzureSpec) -> OfferedType:
    """They follow from the name and the block, so that a whole region fits in one object."""
    plain, size = offered.instance_type, size_of(offered.instance_type.name)
    cpus, memory = plain.capacity.amount(CPU) // MILLI, plain.capacity.amount(MEMORY) // MILLI // MIB
    manufacturer = size.gpu_manufacturer if size and gpus_of(plain) else None
    values = {
        "name": plain.name,
        "family": size and size.family,
        "series": size and size.series,
        "version": size and size.version,
        "cpu": cpus,
        "memory": memory,
        "gpu-count": gpus_of(plain),
        "gpu-manufacturer": manufacturer,
        "gpu-name": size and manufacturer and size.accelerator,
        "networking-accelerated": str(azure.accelerated_networking).lower(),
        "storage-premium-capable": str(azure.premium_io).lower(),
        "storage-ephemeralos-maxsize": azure.ephemeral_os_disk_gb or None,
    }
    derived = {SKU + name: str(value) for name, value in values.items() if value is not None}
    derived |= {AKS + "sku-cpu": str(cpus), AKS + "sku-memory": str(memory)}
    return OfferedType(
        AzureInstanceType(plain.name, derived | dict(plain.labels), plain.capacity, azure=azure),
        tuple(_labelled(offering, azure) for offering in offered.offerings),
        offered.prices,
    )


def _labelled(offering: Offering, azure: AzureSpec) -> Offering:
    zone, is_spot = offering.get(labels.ZONE), offering[labels.CAPACITY_TYPE] == labels.SPOT
    return {
        **offering,
        **dict.fromkeys(PRIORITIES, "spot" if is_spot else "regular"),
        PLACEMENT_SCOPE: "regional" if zone == REGIONAL else "zonal",
        ULTRA_SSD: str(zone in azure.ultra_ssd_zones).lower(),
    }


def left_out(instance_type: InstanceType) -> Objection | None:
    name, capacity, size = instance_type.name, instance_type.capacity, size_of(instance_type.name)
    sizes = {
        "of under 2 vCPUs": capacity.amount(CPU) < 2 * MILLI,
        "of under 3.5 GiB": capacity.amount(MEMORY) < _LEAST_MEMORY * MILLI,
        "that AKS does not support": not size or name.startswith("Basic_") or name in _KNOWN_TO_FAIL,
        "with constrained vCPUs": size and size.is_constrained,
        "that are confidential": size and size.is_confidential,
        "with GPUs that it does not know": size and gpus_of(instance_type) and not size.gpu_manufacturer,
    }
    found = next((phrase for phrase, holds in sizes.items() if holds), None)
    return Objection(f"Karpenter launches no sizes {found}", is_certain=True) if found else None
