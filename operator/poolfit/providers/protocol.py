"""What poolfit needs to know of a cloud."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from poolfit.api.v1alpha1.instance_catalog import InstanceTypeSpec
from poolfit.api.v1alpha1.snapshot import FieldRule
from poolfit.instances.network import PodNetwork
from poolfit.instances.node_size import Kubelet, NodeSize
from poolfit.instances.prices import PriceList
from poolfit.instances.profiles import Profile
from poolfit.instances.settings import NodeSettings
from poolfit.instances.types import InstanceType, OfferedType
from poolfit.json_patch import Path
from poolfit.providers.node_class import HashAnnotations, NodeClass, Objection
from poolfit.quantities import ResourceList
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.labels import CAPACITY_TYPE, ON_DEMAND, WellKnownLabels
from poolfit.scheduling.requirements import Requirement, Requirements
from poolfit.scheduling.taints import Taint
from poolfit.schema import FieldError, Manifest
from poolfit.variables import Parsers, Variables

# A made-up region that sells every type, in as many zones as any real one has.
ANY_REGION = "(any)"


@dataclass(frozen=True, slots=True)
class NodeGroupLabel:
    """The label by which a managed Kubernetes service names a Node's group."""

    key: str
    service: str
    """A short lower-case name, for pools whose own name is taken."""
    profile: str | None = None
    """The profile of all the service's nodes, if they have the same one."""
    machine_group: str = "{}"
    """A pattern of cluster-autoscaler's name for a group. The braces stand for the label's value."""
    made_prefix: str = ""
    """How the groups begin that the service makes by itself, for pods that fit no other."""


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeClassKind:
    """The kind that a Karpenter NodePool's `nodeClassRef` names on this cloud."""

    group: str
    version: str
    kind: str
    plural: str
    read: Callable[[Manifest], NodeClass]
    snapshot_fields: Mapping[str, FieldRule]
    hash: HashAnnotations
    disk_field: str
    """The one that sizes a node's storage."""
    disk_setting: Callable[[Manifest, str | None, int], tuple[Path, object]]
    """From a spec, the image's device and a size in GiB, what to set in that spec."""
    refusals: Callable[[Manifest], Iterable[FieldError]] | None = None
    """Why its CRD would not accept a manifest."""
    kubelet_at: tuple[str, ...] | None = None
    """Where its spec has maxPods, and the reservations if it has those."""
    has_instance_store_policy: bool = False
    older_versions: tuple[str, ...] = ()
    """Files may have these too."""
    has_subnets: bool = False
    """A node can be launched only in their zones."""
    built_in: tuple[str, ...] = ()
    """The classes that a managed service makes by itself, so that no repository holds them."""
    is_required: bool = False
    """Every release's role may list it, so a refusal is a failure."""
    defaulted: Mapping[str, Any] = field(default_factory=dict)
    """The fields of its spec that the server fills in, with its values. None where those are not known."""
    fields_that_may_drift: tuple[str, ...] = ()
    """A change to these replaces Nodes only if it comes to mean something else in the cloud."""
    fields_that_never_drift: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class BuiltInPool:
    """A Karpenter NodePool that a managed service makes unless it is told not to."""

    name: str
    requirements: Clause
    taints: tuple[Taint, ...] = ()


@dataclass(frozen=True, slots=True)
class VirtualNodes:
    """Nodes that stand for a service which runs pods on no machine of the cluster, by their label."""

    key: str
    value: str
    service: str
    largest_pod: ResourceList | None = None
    """Where the service picks its pods by rules outside the cluster, the most that one may request."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Cni:
    """The cloud's own network plugin, which is set up by the variables of its DaemonSet."""

    name: str
    """Of that DaemonSet and its container."""
    variables: Parsers
    read: Callable[[str, Variables], PodNetwork]
    trunk_resource: str
    """What a pod requests to get an interface of its own."""
    prefixes_variable: str
    trunking_variable: str


@dataclass(frozen=True, slots=True, kw_only=True)
class RegionalTypes:
    """What a catalog offers to one pool, and what had to be assumed for that."""

    region: str | None
    all: tuple[OfferedType, ...]
    guessed_region: bool = False
    unlisted_zones: tuple[str, ...] = ()
    """Zones that are taken to sell every type."""
    assumes_reservations: bool = False


class BundledCatalog(Protocol):
    """A cloud's instance types, shipped with poolfit."""

    source: str
    """Its name in `spec.catalog.source`."""

    def regions(self) -> Collection[str]: ...

    def regions_selling(self, types: set[str]) -> list[str]:
        """Those that sell any of the types, the best stocked first."""

    def offered(
        self,
        region: str | None,
        node_class: NodeClass | None,
        requirements: Requirements,
        zones: Collection[str],
    ) -> RegionalTypes:
        """Every type, with its offerings where the pool could launch. `zones` are those that have a Node.

        The region may be ANY_REGION.
        """


class Provider(Protocol):
    """One cloud. A subclass overrides what it knows; the rest is then learnt from Nodes or left unknown."""

    node_group: NodeGroupLabel | None = None
    other_group_labels: tuple[str, ...] = ()
    """Pods name a node group by these too."""
    group_only_labels: tuple[str, ...] = ()
    """Further labels that the nodes of a node group have, and Karpenter's lack."""
    group_making_labels: tuple[str, ...] = ()
    """For a pod that selects one of these, the service may make a new node group."""
    virtual_nodes: VirtualNodes | None = None
    profiles: tuple[Profile, ...] = ()
    """Of two with one name, that for the older Kubernetes comes first."""
    default_profile: str | None = None
    """For its own instance types, where Karpenter launches them and nothing names an image."""
    labels: WellKnownLabels = WellKnownLabels()
    open_labels: Clause = ()
    """Its Karpenter puts these on every node, with whichever of the values is asked for."""
    node_class: NodeClassKind | None = None
    lacking_drivers: tuple[str, ...] = ()
    """CSI drivers of the same cloud that do not run on its nodes."""
    burstable: str | None = None
    """A pattern of the names of types that cannot use all their vCPUs for long."""
    ancient: tuple[str, Requirement] | None = None
    """Likewise for those of its first generations, with the requirement that leaves them out."""
    is_managed: bool = False
    """No settings or overlays in the cluster reach its Karpenter."""
    has_default_grace_period: bool = False
    """Its NodeClaims get a terminationGracePeriod where their pool states none."""
    built_in_pools: tuple[BuiltInPool, ...] = ()
    assumed_max_pods: str | None = None
    """Where only Nodes can show the pod count of a class that states none, what is assumed without any."""
    catalog: BundledCatalog | None = None
    accelerators: tuple[str, ...] = ()
    """Resource names, beyond those of the GPU makers."""
    own_resources: tuple[str, ...] = ()
    """Those that its Karpenter works out by itself, and lets no NodeOverlay set."""
    cni: Cni | None = None
    kubelet_formats: Mapping[str, Callable[[Kubelet], str]] = {}

    def listing_command(self, region: str | None) -> str | None:
        """The cloud's own, for `poolfit catalog import`, if its pools use what that makes by default."""
        return None

    def has_region(self, name: str) -> bool:
        return False

    def region_of(self, zone: str) -> str | None:
        """From the value of any of its zone labels."""
        return None

    def zone_labels(
        self, region: str | None, node_class: NodeClass | None
    ) -> Mapping[str, Mapping[str, str]]:
        """By a zone's name, the further labels that a node there gets."""
        return {}

    def price_list(self, region: str) -> PriceList | None:
        """The prices that are shipped with poolfit."""
        return None

    def capacity_type(self, node_labels: Mapping[str, str]) -> str:
        return node_labels.get(CAPACITY_TYPE, ON_DEMAND)

    def is_own_type(self, instance_type: InstanceType) -> bool:
        return False

    def from_catalog_entry(self, offered: OfferedType, entry: InstanceTypeSpec) -> OfferedType:
        """A type of an InstanceCatalog, with whatever its entry says for this cloud."""
        return offered

    def as_launched(self, offered: OfferedType) -> OfferedType:
        """A catalog's type, where its Karpenter makes other nodes of it than the cloud's usual ones."""
        return offered

    def left_out(self, instance_type: InstanceType) -> Objection | None:
        """Why its Karpenter never launches a catalog's type, whatever the class."""
        return None

    def from_nodes(self, measured: InstanceType) -> InstanceType:
        """A type that is learnt from Nodes, with whatever this cloud knows by its name."""
        return measured

    def karpenter_node(self, instance_type: InstanceType, settings: NodeSettings) -> NodeSize | None:
        """The node that Karpenter believes in before it has seen one, if that is known.

        It may read only what `size_key` holds of the type.
        """
        return None
