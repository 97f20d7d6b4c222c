"""The labels that Karpenter's Azure provider and the disk driver put on nodes."""

from poolfit.scheduling import labels
from poolfit.scheduling.labels import WellKnownLabels

SKU = "karpenter.azure.com/sku-"
AKS = "kubernetes.azure.com/"
PLACEMENT_SCOPE = "karpenter.azure.com/placement-scope"
ULTRA_SSD = SKU + "storage-ultra-ssd"
PRIORITIES = (AKS + "priority", AKS + "scalesetpriority")
# The zone of a node that is in none.
REGIONAL = "0"

_DISK_ZONE = "topology.disk.csi.azure.com/zone"
_OF_TYPE = (
    *("name", "family", "series", "version", "cpu", "memory", "gpu-count", "gpu-manufacturer", "gpu-name"),
    *("networking-accelerated", "storage-premium-capable", "storage-ephemeralos-maxsize"),
)

AZURE_LABELS = WellKnownLabels(
    type_keys=frozenset({AKS + "sku-cpu", AKS + "sku-memory", *(SKU + name for name in _OF_TYPE)}),
    offering_keys=frozenset({PLACEMENT_SCOPE, ULTRA_SSD, *PRIORITIES}),
    unmodelled_keys=frozenset({SKU + "hyperv-generation"}),
    naming_keys=frozenset({SKU + "name", SKU + "series"}),
    size_keys=frozenset(
        {
            AKS + "sku-cpu",
            AKS + "sku-memory",
            *(SKU + name for name in ("family", "version", "cpu", "memory")),
        }
    ),
    accelerator_keys=frozenset({SKU + "gpu-name"}),
    owned_domains=frozenset({"azure.com"}),
    restricted_domains=frozenset({"karpenter.azure.com"}),
    aliases={_DISK_ZONE: labels.ZONE},
    # Where the driver's label is empty, the node's has its fault domain.
    value_aliases={(_DISK_ZONE, ""): (REGIONAL, "1", "2", "3", "4")},
)
