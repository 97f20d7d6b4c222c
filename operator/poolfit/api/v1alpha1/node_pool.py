"""The NodePool spec. Docstrings become the CRD's descriptions.

Each CEL rule stands beside the validator that holds a file to the same rule.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, StrictInt, WithJsonSchema, model_validator

from poolfit.instances.eviction import PERCENTAGE_PATTERN
from poolfit.quantities import ResourceList
from poolfit.scheduling.requirements import NUMERIC_OPERATORS, Operator, as_integer
from poolfit.scheduling.taints import Taint
from poolfit.schema import ClosedModel, Labels, Model, Resources, cel

# kubectl sends 3.0 as 3.
_WHOLE = BeforeValidator(lambda value: int(value) if type(value) is float and value.is_integer() else value)

Count = Annotated[StrictInt, Field(ge=0, le=2**31 - 1), _WHOLE]
LabelKey = Annotated[str, Field(max_length=317)]
LabelValue = Annotated[str, Field(max_length=63)]
ObjectName = Annotated[str, Field(min_length=1, max_length=253)]
ProfileName = Literal[
    "AL2",
    "AL2023",
    "Bottlerocket",
    "Windows",
    "Custom",
    "AutoMode",
    "GKE",
    "GKEKarpenter",
    "AKS",
    "AKSKarpenter",
    "None",
]
Weight = Annotated[StrictInt, Field(ge=1, le=100), _WHOLE]
Threshold = Annotated[
    str,
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
    WithJsonSchema({"x-kubernetes-int-or-string": True}),
]

_IN_NEEDS_VALUES = "operator In needs at least one value"
_TOO_FEW_VALUES = "minValues cannot be more than the number of values that In lists"
_ONE_INTEGER = "operators Gt, Lt, Gte and Lte need exactly one value, a whole number that is not negative"


class RequirementSpec(ClosedModel):
    """A condition on one node label. Entries with the same key must all hold."""

    model_config = ConfigDict(
        json_schema_extra=cel(
            ("self.operator != 'In' || (has(self.values) && size(self.values) > 0)", _IN_NEEDS_VALUES),
            (
                "self.operator != 'In' || !has(self.minValues) || !has(self.values)"
                " || size(self.values) >= self.minValues",
                _TOO_FEW_VALUES,
            ),
            (
                "!(self.operator in ['Gt', 'Lt', 'Gte', 'Lte']) || (has(self.values)"
                " && size(self.values) == 1 && self.values[0].matches('^[+]?[0-9]+$'))",
                _ONE_INTEGER,
            ),
        )
    )

    key: LabelKey
    """The label key, such as karpenter.k8s.aws/instance-family."""
    operator: Operator
    """How the label relates to the values. NotIn and DoesNotExist also match a node without the label."""
    values: tuple[LabelValue, ...] = ()
    """Label values for In and NotIn; one whole number for Gt, Lt, Gte and Lte."""
    min_values: Annotated[StrictInt, Field(ge=1, le=50), _WHOLE] | None = None
    """How many distinct values of this key the pool's usable instance types must offer, from 1 to 50."""

    @model_validator(mode="after")
    def _values_suit_operator(self) -> Self:
        if self.operator == "In" and not self.values:
            raise ValueError(_IN_NEEDS_VALUES)
        if self.operator == "In" and (self.min_values or 0) > len(self.values):
            raise ValueError(_TOO_FEW_VALUES)
        if self.operator in NUMERIC_OPERATORS:
            bound = as_integer(self.values[0]) if len(self.values) == 1 else None
            if bound is None or bound < 0:
                raise ValueError(_ONE_INTEGER)
        return self


class NodeClassRef(ClosedModel):
    """Karpenter's node class. That of EC2, EKS Auto Mode, Azure or GCP is read; spec.node overrides it."""

    group: str = "karpenter.k8s.aws"
    """API group of the node class."""
    kind: str = "EC2NodeClass"
    """Kind of the node class."""
    name: str
    """Name of the node class, which nodes carry as a label."""

    @property
    def title(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def label(self) -> str:
        return f"{self.group}/{self.kind.lower()}"


class TemplateMetadata(ClosedModel):
    """Metadata of every node of the pool."""

    labels: Labels = Field(default_factory=dict, max_length=100)
    """Labels on every node of the pool."""
    annotations: Labels = Field(default_factory=dict)
    """Only a change to it matters: Karpenter then replaces the nodes."""


class TemplateSpec(ClosedModel):
    """Which nodes the pool may launch."""

    requirements: tuple[RequirementSpec, ...] = Field((), max_length=100)
    """Conditions on node labels, which select instance types, zones and capacity types."""
    taints: tuple[Taint, ...] = ()
    """Taints on every node. A DaemonSet that does not tolerate them is no overhead here."""
    startup_taints: tuple[Taint, ...] = ()
    """Taints that go away once the node is up, and so keep no DaemonSet out."""
    node_class_ref: NodeClassRef | None = None
    expire_after: str | None = None
    """Only a change to it matters: Karpenter then replaces the nodes."""
    termination_grace_period: str | None = None
    """With it, no pod keeps a drifted node. A change to it replaces the nodes."""


class Template(ClosedModel):
    """The pool's nodes, as in a Karpenter NodePool."""

    metadata: TemplateMetadata = TemplateMetadata()
    spec: TemplateSpec = TemplateSpec()


_SELECTOR_VALUES = "In and NotIn need values, and Exists and DoesNotExist take none"


class SelectorExpression(ClosedModel):
    """A condition on one label of a Node."""

    model_config = ConfigDict(
        json_schema_extra=cel(
            (
                "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
                _SELECTOR_VALUES,
            )
        )
    )

    key: LabelKey
    """The label key."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How the label relates to the values."""
    values: tuple[LabelValue, ...] = ()
    """Label values for In and NotIn."""

    @model_validator(mode="after")
    def _values_suit_operator(self) -> Self:
        if bool(self.values) != (self.operator in ("In", "NotIn")):
            raise ValueError(_SELECTOR_VALUES)
        return self


class NodeSelector(ClosedModel):
    """The Nodes that belong to the pool. By default, those labelled karpenter.sh/nodepool=<name>."""

    match_labels: Labels = Field(default_factory=dict)
    """Labels that a Node must have."""
    match_expressions: tuple[SelectorExpression, ...] = Field((), max_length=100)
    """Conditions that a Node's labels must meet."""


_CATALOG_NAME = "a name goes with source InstanceCatalog, and with no other"


class CatalogSpec(ClosedModel):
    """Where instance types come from."""

    model_config = ConfigDict(
        json_schema_extra=cel(
            ("has(self.name) == (has(self.source) && self.source == 'InstanceCatalog')", _CATALOG_NAME)
        )
    )

    source: Literal["EC2", "Nodes", "InstanceCatalog"] | None = None
    """EC2 (bundled), Nodes (only the types that run) or InstanceCatalog (the default for Azure and GCP)."""
    name: ObjectName | None = None
    """The InstanceCatalog's name."""
    region: Annotated[str, Field(min_length=1, max_length=63)] | None = None
    """By default that of the subnets, else of the Nodes, else of the zones required, else us-east-1."""

    @model_validator(mode="after")
    def _name_suits_source(self) -> Self:
        if bool(self.name) != (self.source == "InstanceCatalog"):
            raise ValueError(_CATALOG_NAME)
        return self


class KubeletSpec(ClosedModel):
    """Kubelet settings, as in Karpenter's EC2NodeClass."""

    max_pods: Count | None = None
    """The most pods on a node. By default, as many as its network interfaces have addresses for."""
    pods_per_core: Count | None = None
    """The most pods per vCPU; 0 sets no limit."""
    kube_reserved: Resources = ResourceList()
    """Reserved for Kubernetes: cpu, memory, ephemeral-storage, pid. Keys left out keep their defaults."""
    system_reserved: Resources = ResourceList()
    """Reserved for the operating system: cpu, memory, ephemeral-storage, pid. Nothing by default."""
    eviction_hard: dict[str, Threshold] = Field(default_factory=dict)
    """Amounts or percentages. Only memory.available (100Mi) and nodefs.available (10%) lower allocatable."""
    eviction_soft: dict[str, Threshold] = Field(default_factory=dict)
    """Ignored: soft thresholds do not lower allocatable."""
    eviction_soft_grace_period: Labels = Field(default_factory=dict)
    """Ignored."""
    eviction_max_pod_grace_period: int | None = None
    """Ignored."""
    image_gc_high_threshold_percent: int | None = Field(None, alias="imageGCHighThresholdPercent")
    """Ignored."""
    image_gc_low_threshold_percent: int | None = Field(None, alias="imageGCLowThresholdPercent")
    """Ignored."""
    cpu_cfs_quota: bool | None = Field(None, alias="cpuCFSQuota")
    """Ignored."""
    cluster_dns: tuple[str, ...] = Field((), alias="clusterDNS")
    """Ignored."""


class NodeSpec(ClosedModel):
    """How a node's capacity and allocatable follow from its instance type."""

    profile: ProfileName | None = None
    """The image whose kubelet defaults apply. By default the node class's, AL2023 on EC2, else None."""
    labels: Labels = Field(default_factory=dict)
    """Labels that nodes gain after boot. DaemonSets that select them are counted."""
    capacity: Resources = ResourceList()
    """Replaces or adds to the capacity of every type, key by key: a larger disk, hugepages, devices."""
    karpenter_overlay: bool = False
    """Set this if a NodeOverlay that poolfit cannot see tells Karpenter of the resources under capacity."""
    instance_store_policy: Literal["RAID0"] | None = None
    """RAID0 puts ephemeral storage on a type's local disks, if it has any."""
    vm_memory_overhead: Annotated[str, Field(pattern=PERCENTAGE_PATTERN)] | None = None
    """The share of advertised memory that the node never sees. On EC2 7.5%, as in Karpenter; else 0%."""
    reserved_enis: Count | None = Field(None, alias="reservedENIs")
    """Network interfaces that hold no pods, as with VPC CNI custom networking. 0 by default."""
    reserve_memory_for: Literal["MaxPods", "ENILimit"] | None = None
    """Whether kubeReserved memory is worked out from MaxPods or ENILimit. AL2 and AL2023 use ENILimit."""
    kubelet: KubeletSpec = KubeletSpec()


class KarpenterSpec(Model):
    """What is read of a Karpenter NodePool."""

    template: Template
    limits: Resources = ResourceList()
    weight: Weight | None = None
    replicas: Count | None = None
    disruption: dict[str, Any] = Field(default_factory=dict)


class KarpenterRef(ClosedModel):
    """The Karpenter NodePool to follow, with its node class."""

    name: ObjectName
    """The name of the karpenter.sh NodePool."""


_NOT_BOTH = "template and karpenterNodePoolRef exclude each other; to take a generated pool over, replace it"
_ONE_WAY = "needs a template, a karpenterNodePoolRef, or a nodeSelector with catalog.source Nodes"


class NodePoolSpec(ClosedModel):
    """The pool. The spec of a Karpenter v1 NodePool is valid here unchanged."""

    model_config = ConfigDict(
        json_schema_extra=cel(
            ("!(has(self.template) && has(self.karpenterNodePoolRef))", _NOT_BOTH),
            (
                "has(self.template) || has(self.karpenterNodePoolRef) || (has(self.nodeSelector)"
                " && has(self.catalog) && has(self.catalog.source) && self.catalog.source != 'EC2')",
                _ONE_WAY,
            ),
        )
    )

    template: Template | None = None
    karpenter_node_pool_ref: KarpenterRef | None = None
    limits: Resources = ResourceList()
    """The most capacity that the pool's nodes may add up to, by resource; `nodes` limits their number."""
    min_values_policy: Literal["Strict", "BestEffort"] = "Strict"
    """By default that of Karpenter's controller. BestEffort lowers a violation from Error to Warning."""
    node_selector: NodeSelector | None = None
    catalog: CatalogSpec = CatalogSpec()
    node: NodeSpec = NodeSpec()
    weight: Weight | None = None
    """Karpenter's priority among pools, from 1 to 100. It orders them in `poolfit explain`."""
    disruption: dict[str, Any] = Field(default_factory=dict)
    """As in Karpenter. It decides which Nodes are consolidated or replaced."""
    replicas: Count | None = None
    """Makes the pool static, as in Karpenter: no node is launched in it for a pod."""

    @model_validator(mode="after")
    def _is_described_in_one_way(self) -> Self:
        if self.template and self.karpenter_node_pool_ref:
            raise ValueError(_NOT_BOTH)
        is_group = self.node_selector and self.catalog.source not in (None, "EC2")
        if not (self.template or self.karpenter_node_pool_ref or is_group):
            raise ValueError(_ONE_WAY)
        return self
