"""All that the reports depend on. Later changes to the cluster do not reach it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from poolfit.api.v1alpha1.node_pool import KarpenterSpec, NodeClassRef, NodePoolSpec
from poolfit.cluster.daemon_index import Daemon
from poolfit.cluster.node_index import NodeState, NodeUsage, WaitingDaemon
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pools import Pool
from poolfit.cluster.records.workloads import WorkloadTemplate
from poolfit.cluster.totals import PoolTotals
from poolfit.instances.types import OfferedType
from poolfit.providers.node_class import NodeClass
from poolfit.quantities import ResourceList
from poolfit.scheduling.affinity import Clause
from poolfit.schema import FieldError


@dataclass(frozen=True, slots=True, kw_only=True)
class PoolInputs:
    """A pool's spec, with the objects that it refers to."""

    name: str
    generated: bool
    selector: Clause
    """What a Node must satisfy to belong to the pool."""
    spec: NodePoolSpec
    launch: KarpenterSpec
    """The template and limits in force: its own, or those of the pool that it follows."""
    node_class: NodeClass | None
    node_class_fault: str | None
    """Why the class that it names cannot be read, if it exists."""
    catalog: tuple[OfferedType, ...] | None

    @property
    def follows(self) -> str | None:
        reference = self.spec.karpenter_node_pool_ref
        return reference.name if reference else None

    @property
    def has_template(self) -> bool:
        return bool(self.spec.template or self.spec.karpenter_node_pool_ref)

    @property
    def class_ref(self) -> NodeClassRef | None:
        return self.launch.template.spec.node_class_ref


@dataclass(frozen=True, slots=True)
class InvalidView:
    pool: Pool
    errors: tuple[FieldError, ...]


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class PoolView:
    pool: Pool
    inputs: PoolInputs
    totals: PoolTotals
    nodes: tuple[NodeState, ...]
    daemons: tuple[Daemon, ...]
    unreadable_daemons: Mapping[str, str]
    waiting_daemons: tuple[WaitingDaemon, ...]
    regions: Counter[str]
    """Of all the cluster's Nodes, as are the zones."""
    zones: frozenset[str]
    kubernetes_version: str

    @property
    def remaining_limits(self) -> ResourceList:
        limits = self.inputs.launch.limits
        return ResourceList(
            {name: limit - self.totals.against_limits[name] for name, limit in limits.items()}
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class ClusterView:
    pools: Mapping[str, PoolView | InvalidView]
    """A view is the same object as in the last scene if nothing has touched its pool."""
    pending: frozenset[WorkloadShape]
    templates: tuple[WorkloadTemplate, ...]
    nodes: tuple[NodeUsage, ...]
    """Empty unless something needs them."""
    nodes_version: int
    is_thorough: bool
    """Whether to judge what takes a walk over every node's pods, instead of keeping the last result."""
