"""A Compute Engine machine type: its labels, and what GCP makes of its nodes."""

from dataclasses import dataclass
from fractions import Fraction

from poolfit.api.v1alpha1.instance_catalog import GceSpec
from poolfit.instances.profiles import GIB, MIB
from poolfit.instances.settings import NodeSettings
from poolfit.instances.types import CloudDefaults, InstanceType
from poolfit.providers.gcp.profiles import DEFAULT_DISK
from poolfit.providers.virtual_machines import memory_fit
from poolfit.quantities import CPU, MEMORY, MILLI
from poolfit.scheduling import labels
from poolfit.scheduling.labels import WellKnownLabels

GPU = "nvidia.com/gpu"
LOCAL_SSD_GIB = 375
VM_MEMORY_OVERHEAD = Fraction(65, 1000)  # as the provider's chart sets it

_PREFIX = "karpenter.k8s.gcp/instance-"
_ACCELERATOR, _FAMILY = "cloud.google.com/gke-accelerator", "cloud.google.com/machine-family"
_OF_TYPE = ("family", "shape", "size", "generation", "cpu", "memory", "gpu-name", "gpu-count")
# Declared, and given no value.
_EMPTY = ("gpu-manufacturer", "gpu-memory")
_DISK_TYPES = (
    *("pd-standard", "pd-balanced", "pd-ssd", "pd-extreme"),
    *(
        f"hyperdisk-{name}"
        for name in ("balanced", "balanced-high-availability", "extreme", "ml", "throughput")
    ),
)

GCP_LABELS = WellKnownLabels(
    type_keys=frozenset({_ACCELERATOR, _FAMILY, *(_PREFIX + name for name in (*_OF_TYPE, *_EMPTY))}),
    unmodelled_keys=frozenset(
        {"topology.k8s.gcp/zone-id", *(f"disk-type.gke.io/{name}" for name in _DISK_TYPES)}
    ),
    naming_keys=frozenset({_PREFIX + "family"}),
    size_keys=frozenset({_FAMILY, *(_PREFIX + n for n in ("shape", "size", "generation", "cpu", "memory"))}),
    accelerator_keys=frozenset({_ACCELERATOR, _PREFIX + "gpu-name"}),
    owned_domains=frozenset({"google.com", "gke.io", "k8s.gcp"}),
    restricted_domains=frozenset({"karpenter.k8s.gcp"}),
    aliases={"topology.gke.io/zone": labels.ZONE},
)


@dataclass(frozen=True, slots=True, kw_only=True)
class GceInstanceType(InstanceType):
    """A type of an InstanceCatalog that has a `gce` block."""

    gce: GceSpec

    @property
    def is_advertised(self) -> bool:
        return True

    @property
    def needs_spot_price(self) -> bool:
        return False

    @property
    def family(self) -> object:
        return self.labels.get(_PREFIX + "family")

    def cloud_defaults(self, settings: NodeSettings) -> CloudDefaults:
        bundled = tuple(size * GIB for size in self.gce.local_ssd_gib)
        local = bundled if settings.local_disks is None else settings.local_disks
        # Karpenter takes each entry of the API's list for one GPU, whatever its count.
        is_miscounted = settings.is_believed and self.gce.accelerators
        return CloudDefaults(
            vm_memory_overhead=VM_MEMORY_OVERHEAD,
            memory_fit=memory_fit(self, settings),
            local_disk=sum(local) or None,
            local_disks=len(local),
            disk=DEFAULT_DISK,
            devices=((GPU, len(self.gce.accelerators)),) if is_miscounted and GPU in self.capacity else (),
        )


def with_labels(plain: InstanceType, gce: GceSpec) -> GceInstanceType:
    family, *rest = plain.name.split("-")
    gpu = gce.accelerators[0] if gce.accelerators else None
    values = {
        "family": family,
        "shape": rest[0] if rest else None,
        "size": rest[-2 if len(rest) > 2 else -1] if rest else None,
        "generation": family[1:2] if len(family) == 3 else family[-1:],
        "cpu": plain.capacity.amount(CPU) // MILLI,
        "memory": plain.capacity.amount(MEMORY) // MILLI // MIB,
        "gpu-name": gpu,
        "gpu-count": len(gce.accelerators) or None,
    }
    derived = {_PREFIX + name: value for name, value in values.items()} | {_ACCELERATOR: gpu, _FAMILY: family}
    present = {key: str(value) for key, value in derived.items() if value is not None}
    return GceInstanceType(plain.name, present | dict(plain.labels), plain.capacity, gce=gce)
