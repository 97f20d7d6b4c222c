"""The labels that Karpenter's AWS provider and the EBS driver put on nodes."""

from poolfit.scheduling import labels
from poolfit.scheduling.labels import WellKnownLabels

ZONE_ID = "topology.k8s.aws/zone-id"
INSTANCE_PREFIX = "karpenter.k8s.aws/instance-"
COMPUTE_TYPE = "eks.amazonaws.com/compute-type"
TENANCY = INSTANCE_PREFIX + "tenancy"
TENANCIES = ("default", "dedicated")
RESERVATION_KEYS = tuple(
    f"karpenter.k8s.aws/capacity-reservation-{name}" for name in ("id", "type", "interruptible")
)

_OF_TYPE = (
    "accelerator-count",
    "accelerator-manufacturer",
    "accelerator-name",
    "capability-flex",
    "category",
    "cpu",
    "cpu-manufacturer",
    "cpu-sustained-clock-speed-mhz",
    "ebs-bandwidth",
    "encryption-in-transit-supported",
    "family",
    "generation",
    "gpu-count",
    "gpu-manufacturer",
    "gpu-memory",
    "gpu-name",
    "hypervisor",
    "local-nvme",
    "memory",
    "network-bandwidth",
    "size",
)
_UNMODELLED = (
    "capacity-reservation-id",
    "capacity-reservation-interruptible",
    "capacity-reservation-type",
    "nitro-sandbox",
    "placement-group-id",
    "placement-group-partition",
)

AWS_LABELS = WellKnownLabels(
    type_keys=frozenset(INSTANCE_PREFIX + name for name in _OF_TYPE),
    offering_keys=frozenset({ZONE_ID, TENANCY}),
    unmodelled_keys=frozenset(f"karpenter.k8s.aws/{name}" for name in _UNMODELLED),
    zone_keys=frozenset({ZONE_ID}),
    naming_keys=frozenset({INSTANCE_PREFIX + "family"}),
    size_keys=frozenset(
        INSTANCE_PREFIX + name for name in ("category", "generation", "size", "cpu", "memory")
    ),
    accelerator_keys=frozenset({INSTANCE_PREFIX + "gpu-name", INSTANCE_PREFIX + "accelerator-name"}),
    owned_domains=frozenset({"amazonaws.com", "aws.com", "aws.amazon.com", "k8s.aws", "eksctl.io"}),
    restricted_domains=frozenset({"karpenter.k8s.aws"}),
    aliases={"topology.ebs.csi.aws.com/zone": labels.ZONE},
    values={TENANCY: TENANCIES},
)
