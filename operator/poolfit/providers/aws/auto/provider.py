"""EKS Auto Mode as a Provider."""

from dataclasses import replace

from poolfit.instances.node_size import NodeSize
from poolfit.instances.settings import NodeSettings
from poolfit.instances.types import InstanceType, OfferedType
from poolfit.providers.aws.auto.instance_type import AUTO_MODE, PREFIX, as_launched, left_out
from poolfit.providers.aws.auto.node_class import AUTO_NODE_CLASS
from poolfit.providers.aws.instance_type import Ec2InstanceType
from poolfit.providers.aws.labels import AWS_LABELS, COMPUTE_TYPE, INSTANCE_PREFIX
from poolfit.providers.aws.provider import Aws
from poolfit.providers.node_class import Objection
from poolfit.providers.protocol import BuiltInPool
from poolfit.scheduling import labels
from poolfit.scheduling.labels import WellKnownLabels
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.taints import Taint

_AMD64 = Requirement.of(labels.ARCH, "In", ["amd64"])
_OF_BUILT_IN_POOLS = (
    Requirement.of(labels.CAPACITY_TYPE, "In", [labels.ON_DEMAND]),
    Requirement.of(PREFIX + "category", "In", ["c", "m", "r"]),
    Requirement.of(PREFIX + "generation", "Gt", ["4"]),
)


class AutoMode(Aws):
    node_group = None
    virtual_nodes = None
    profiles = (AUTO_MODE,)
    default_profile = AUTO_MODE.name
    labels = WellKnownLabels(
        type_keys=frozenset(
            {COMPUTE_TYPE, *(k.replace(INSTANCE_PREFIX, PREFIX) for k in AWS_LABELS.type_keys)}
        ),
        unmodelled_keys=frozenset(
            {PREFIX + "tenancy", *(f"eks.amazonaws.com/capacity-reservation-{n}" for n in ("id", "type"))}
        ),
        naming_keys=frozenset({PREFIX + "family"}),
        size_keys=frozenset(key.replace(INSTANCE_PREFIX, PREFIX) for key in AWS_LABELS.size_keys),
        accelerator_keys=frozenset({PREFIX + "gpu-name", PREFIX + "accelerator-name"}),
        aliases={"topology.ebs.csi.eks.amazonaws.com/zone": labels.ZONE},
    )
    node_class = AUTO_NODE_CLASS
    cni = None
    ancient = None  # it offers none
    is_managed = True
    has_default_grace_period = True  # 24h
    lacking_drivers = ("ebs.csi.aws.com",)
    built_in_pools = (
        BuiltInPool("general-purpose", (*_OF_BUILT_IN_POOLS, _AMD64)),
        BuiltInPool("system", _OF_BUILT_IN_POOLS, (Taint(key="CriticalAddonsOnly", effect="NoSchedule"),)),
    )

    def as_launched(self, offered: OfferedType) -> OfferedType:
        plain = offered.instance_type
        return (
            replace(offered, instance_type=as_launched(plain))
            if isinstance(plain, Ec2InstanceType)
            else offered
        )

    def left_out(self, instance_type: InstanceType) -> Objection | None:
        return left_out(instance_type) if self.is_own_type(instance_type) else None

    def karpenter_node(self, instance_type: InstanceType, settings: NodeSettings) -> NodeSize | None:
        """Its source is not published."""
        return None
