"""All that the reports depend on. Later changes to the cluster do not reach it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from poolfit.api.acknowledgements import Acknowledgement
from poolfit.cluster.claims import FreeAttachments
from poolfit.cluster.daemons import Daemon
from poolfit.cluster.drift import Drift
from poolfit.cluster.launches import Launches
from poolfit.cluster.node_index import NodeState, NodeUsage, WaitingDaemon
from poolfit.cluster.node_templates import as_nodes
from poolfit.cluster.pool_inputs import PoolInputs
from poolfit.cluster.records.buffers import Buffer
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.policies.budgets import Budget
from poolfit.cluster.records.policies.priority_classes import PriorityClass
from poolfit.cluster.records.policies.quotas import Quota
from poolfit.cluster.records.policies.strategies import Strategy
from poolfit.cluster.records.pools import Pool
from poolfit.cluster.records.scaling import Bounds
from poolfit.cluster.records.workloads import WorkloadTemplate
from poolfit.cluster.regions import RegionHints
from poolfit.cluster.totals import PoolTotals
from poolfit.pods.versions import Rules
from poolfit.providers.registry import provider_of_class
from poolfit.quantities import ResourceList
from poolfit.scheduling.affinity import satisfies
from poolfit.scheduling.selectors import ObjectLabels
from poolfit.schema import FieldError


@dataclass(frozen=True, slots=True)
class InvalidView:
    """A pool that cannot be analysed, and why."""

    pool: Pool
    errors: tuple[FieldError, ...]


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class PoolView:
    """One pool, its Nodes, and the cluster's DaemonSets."""

    pool: Pool
    inputs: PoolInputs
    totals: PoolTotals
    nodes: tuple[NodeState, ...]
    free: tuple[ResourceList, ...]
    """On each of those Nodes."""
    unready: frozenset[int]
    """The positions of those that are not Ready, whose room no pod can have."""
    daemons: tuple[Daemon, ...]
    unreadable_daemons: Mapping[str, str]
    waiting_daemons: tuple[WaitingDaemon, ...]
    regions: RegionHints
    zones: frozenset[str]
    """Of all the cluster's Nodes."""
    kubernetes_version: str
    acknowledged: tuple[Acknowledgement, ...]
    """On the pool itself, and then on the one that it follows."""
    drift: Drift | None = None
    """After a change that is only supposed."""

    @property
    def has_grace_period(self) -> bool:
        """Whether its Nodes were launched with one, and so are drained whatever their pods say."""
        is_stated = self.inputs.launch.template.spec.termination_grace_period is not None
        if self.drift and self.drift.had_grace_period is not None:
            is_stated = self.drift.had_grace_period
        provider = provider_of_class(self.inputs.class_ref)
        return is_stated or bool(provider and provider.has_default_grace_period)

    @property
    def is_learnt_group(self) -> bool:
        return self.inputs.spec.catalog.source == "Nodes" and not self.inputs.is_karpenters

    @property
    def known_nodes(self) -> tuple[NodeState, ...]:
        """Its Nodes, or those that a node group had before it went to zero."""
        if self.nodes or not self.is_learnt_group:
            return self.nodes
        every, selector = as_nodes(self.pool.node_templates), self.inputs.selector
        return tuple(state for state in every if satisfies(state.node.labels, selector))

    @property
    def remaining_limits(self) -> ResourceList:
        limits = self.inputs.launch.limits
        return ResourceList(
            {name: limit - self.totals.against_limits[name] for name, limit in limits.items()}
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class ClusterView:
    """The cluster at one moment. It can be analysed in a thread while the state moves on."""

    pools: Mapping[str, PoolView | InvalidView]
    """A view is the same object as last time if nothing has touched its pool."""
    pending: Mapping[WorkloadShape, int]
    """How many pods of each shape wait for a node."""
    held: Mapping[WorkloadShape, int]
    """Likewise, those that have no node and do not ask for one, as when they are gated."""
    templates: tuple[WorkloadTemplate, ...]
    bounds: Mapping[str, Bounds]
    """Of autoscalers, by their targets."""
    quotas: Mapping[str, Quota]
    buffers: Mapping[str, Buffer]
    """By `Kind/namespace/name`."""
    buffer_notes: tuple[str, ...]
    """Sentences on the CapacityBuffers that are left out, or that rest on an assumption."""
    nodes: tuple[NodeState, ...]
    usage: tuple[NodeUsage, ...] | None
    """Only if it was asked for or a pod needs a node, because it takes a walk over every node's pods."""
    attachment_limits: FreeAttachments
    free_attachments: FreeAttachments
    namespaces: Mapping[str, ObjectLabels]
    priority_classes: Mapping[str, PriorityClass]
    budgets: Mapping[str, Budget]
    groups_at_zero: tuple[str, ...]
    """By the names that cluster-autoscaler has for them."""
    is_complete: bool
    """Whether it is a whole cluster, and not only what some files held."""
    unseen: tuple[str, ...]
    """The kinds that bear on placement, and that it was not shown."""
    has_old_snapshot: bool
    unfilled: Mapping[str, str]
    """By `Kind/key`, the fields whose values are unknown."""
    refusals: Mapping[str, tuple[FieldError, ...]]
    """Likewise, why Karpenter would not accept a manifest."""
    rules: Rules
    daemon_strategies: Mapping[str, Strategy]
    launches: Launches
    now: int | None
    """When the cluster was like this, in seconds since 1970."""
    unready_zones: Mapping[str, int]
    """Those in which no Node is Ready, each with the number of its Nodes."""
    restarted: Mapping[str, ResourceList] = field(default_factory=dict)
    """The workloads and DaemonSets whose rollout a supposed change starts, with their old pods' sizes."""
    lost_zones: frozenset[str] = frozenset()
    """Nothing can be launched in these."""
