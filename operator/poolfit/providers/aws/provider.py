"""AWS as a Provider."""

import math
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType

from poolfit.api.v1alpha1.instance_catalog import InstanceTypeSpec
from poolfit.instances.eviction import parse_percentage, withheld_bytes
from poolfit.instances.node_size import NodeSize, capacity_of, complete_kubelet, left_of
from poolfit.instances.prices import PriceList
from poolfit.instances.profiles import GIB, Profile
from poolfit.instances.settings import NodeSettings
from poolfit.instances.types import InstanceType, OfferedType
from poolfit.providers.aws import ec2, prices
from poolfit.providers.aws.catalog import Ec2Catalog
from poolfit.providers.aws.cni import POD_ENI, VPC_CNI
from poolfit.providers.aws.images import IMAGES
from poolfit.providers.aws.instance_type import EFA, Ec2InstanceType
from poolfit.providers.aws.kubelet_formats import as_bottlerocket, as_nodeadm
from poolfit.providers.aws.labels import (
    AWS_LABELS,
    COMPUTE_TYPE,
    INSTANCE_PREFIX,
    TENANCIES,
    TENANCY,
    ZONE_ID,
)
from poolfit.providers.aws.node_class import EC2_NODE_CLASS
from poolfit.providers.aws.traits import Ec2Traits
from poolfit.providers.node_class import NodeClass
from poolfit.providers.protocol import Cni, NodeGroupLabel, Provider, VirtualNodes
from poolfit.quantities import CPU, MEMORY, ResourceList
from poolfit.scheduling.labels import SPOT
from poolfit.scheduling.requirements import Requirement


class Aws(Provider):
    node_group: NodeGroupLabel | None = NodeGroupLabel(
        "eks.amazonaws.com/nodegroup",
        "eks",
        machine_group="eks-{}-[0-9a-f]+((-[0-9a-f]{4}){3}-[0-9a-f]{12})?",
    )
    burstable = r"t[0-9].*"
    ancient: tuple[str, Requirement] | None = (
        r"(m[123]|c[13]|r3|t1|i2)\..*",
        Requirement.of(f"{INSTANCE_PREFIX}generation", "Gt", ["3"]),
    )
    other_group_labels = ("alpha.eksctl.io/nodegroup-name",)
    group_only_labels = tuple(f"eks.amazonaws.com/{name}" for name in ("capacityType", "nodegroup-image"))
    virtual_nodes: VirtualNodes | None = VirtualNodes(
        COMPUTE_TYPE, "fargate", "Fargate", largest_pod=ResourceList.of_units({CPU: 16, MEMORY: 120 * GIB})
    )
    profiles: tuple[Profile, ...] = IMAGES
    default_profile = "AL2023"
    labels = AWS_LABELS
    node_class = EC2_NODE_CLASS
    catalog = Ec2Catalog()
    accelerators = ("aws.amazon.com/neuron",)
    own_resources = (POD_ENI, EFA, "aws.amazon.com/neuron", "aws.amazon.com/neuroncore", "habana.ai/gaudi")
    cni: Cni | None = VPC_CNI
    kubelet_formats = MappingProxyType({"nodeadm": as_nodeadm, "bottlerocket": as_bottlerocket})

    def has_region(self, name: str) -> bool:
        return name in ec2.bundle().regions

    def region_of(self, zone: str) -> str | None:
        return ec2.region_of(zone)

    def zone_labels(
        self, region: str | None, node_class: NodeClass | None
    ) -> Mapping[str, Mapping[str, str]]:
        ids = dict(ec2.zones_of(region or "")) | dict(node_class.zones if node_class else ())
        return {zone: {ZONE_ID: zone_id} for zone, zone_id in ids.items() if zone_id}

    def price_list(self, region: str) -> PriceList | None:
        return prices.price_list(region)

    def capacity_type(self, node_labels: Mapping[str, str]) -> str:
        is_spot_group = node_labels.get("eks.amazonaws.com/capacityType") == "SPOT"
        return SPOT if is_spot_group else super().capacity_type(node_labels)

    def is_own_type(self, instance_type: InstanceType) -> bool:
        return isinstance(instance_type, Ec2InstanceType)

    def from_catalog_entry(self, offered: OfferedType, entry: InstanceTypeSpec) -> OfferedType:
        if entry.ec2 is None:
            return offered
        return OfferedType(
            Ec2InstanceType.of(offered.instance_type, Ec2Traits(**entry.ec2.model_dump())),
            tuple({TENANCY: tenancy, **offering} for offering in offered.offerings for tenancy in TENANCIES),
            offered.prices,
        )

    def from_nodes(self, measured: InstanceType) -> InstanceType:
        listed = ec2.types_by_name().get(measured.name)
        return Ec2InstanceType.of(measured, listed.ec2) if listed else measured

    def karpenter_node(self, instance_type: InstanceType, settings: NodeSettings) -> NodeSize | None:
        """Karpenter always merges settings with its defaults, and lets a figure go negative."""
        if not instance_type.is_advertised:
            return None
        capacity = capacity_of(instance_type, settings)
        kubelet = complete_kubelet(instance_type, settings, capacity)
        return NodeSize(capacity, left_of(capacity, kubelet, _withheld_bytes))


@lru_cache(maxsize=1024)
def _withheld_bytes(threshold: str, capacity_bytes: int) -> int:
    """Karpenter rounds a percentage up to a byte, where the kubelet rounds down."""
    if threshold.endswith("%") and (percent := parse_percentage(threshold)) < 100:
        return math.ceil(percent * capacity_bytes / 100)
    return withheld_bytes(threshold, capacity_bytes)
