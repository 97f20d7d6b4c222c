"""A pool's spec, joined with the objects that it refers to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from poolfit.api.v1alpha1.node_pool import KarpenterSpec, NodeClassRef, NodePoolSpec, Template
from poolfit.cluster.kind import Kind, Record
from poolfit.cluster.kinds import INSTANCE_CATALOG, KARPENTER_POOL, NODE_CLASSES, NODE_OVERLAY
from poolfit.cluster.records.karpenter import (
    GATES,
    MIN_VALUES_POLICY,
    RESERVED_CAPACITY,
    STATIC_CAPACITY,
    KarpenterSettings,
)
from poolfit.cluster.records.overlays import Overlay
from poolfit.cluster.records.pools import Pool
from poolfit.instances.network import PodNetwork
from poolfit.instances.prices import PriceList
from poolfit.instances.types import Catalog
from poolfit.pods.policies import Policies
from poolfit.providers.node_class import NodeClass, SettingsHash
from poolfit.providers.registry import provider_of_class
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.requirements import Requirements
from poolfit.schema import FieldError, InvalidObject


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
    catalog: Catalog | None
    catalogs: Mapping[str, Catalog] = field(default_factory=dict)
    """All that there are, for a pool that states no source."""
    networks: Mapping[str, PodNetwork]
    live_prices: PriceList | str | None
    is_complete: bool
    """Whether they come from a whole cluster."""
    unready: str | None = None
    """Why Karpenter skips the pool."""
    template_hash: SettingsHash | None = None
    karpenter: KarpenterSettings = field(default_factory=KarpenterSettings)
    """Like the overlays, only for a pool that it launches."""
    overlays: tuple[Overlay, ...] = ()
    unread_overlays: Mapping[str, str] = field(default_factory=dict)
    are_overlays_refused: bool = False

    @property
    def is_karpenters(self) -> bool:
        """False for a pool whose Nodes are picked by another label, such as a managed node group."""
        named = Requirements(self.selector).get(labels.NODEPOOL)
        return bool(self.class_ref or self.follows or (named and not named.is_negative))

    @property
    def min_values_policy(self) -> str:
        is_stated = "min_values_policy" in self.spec.model_fields_set
        of_controller = None if is_stated else self.karpenter.variables.get(MIN_VALUES_POLICY)
        return of_controller or self.spec.min_values_policy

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


class Records(Protocol):
    """The objects that a pool can refer to."""

    unreadable: Mapping[Kind[Any], dict[str, str]]
    refused: set[Kind[Any]]
    policies: Policies
    live_prices: PriceList | str | None

    def records(self, kind: Kind[Record]) -> Mapping[str, Record]: ...

    def karpenter_settings(self) -> KarpenterSettings: ...

    def networks(self) -> dict[str, PodNetwork]: ...


def inputs_of(pool: Pool, cluster: Records) -> PoolInputs:
    """Raises InvalidObject if the spec is invalid, or needs an object that is missing."""
    spec = pool.spec
    if spec is None or pool.selector is None:
        raise InvalidObject(*pool.errors)
    launch = KarpenterSpec(
        template=spec.template or Template(),
        limits=spec.limits,
        weight=spec.weight,
        replicas=spec.replicas,
        disruption=spec.disruption,
    )
    unready = template_hash = None
    if pool.follows:
        theirs = _referred(cluster, "spec.karpenterNodePoolRef.name", KARPENTER_POOL, pool.follows)
        followed, unready = theirs.spec, theirs.unready and f"NodePool/{pool.follows} {theirs.unready}"
        template_hash = theirs.template_hash
        overrides = {"limits": followed.limits | spec.limits, "weight": spec.weight or followed.weight}
        launch = followed.model_copy(update=overrides)
    node_class = fault = None
    reference, catalog = launch.template.spec.node_class_ref, spec.catalog.name
    if reference and (kind := NODE_CLASSES.get((reference.group, reference.kind))):
        node_class, fault = (
            cluster.records(kind).get(reference.name),
            cluster.unreadable[kind].get(reference.name),
        )
        # With no class at all, the user may be describing the nodes instead.
        if pool.follows and cluster.records(kind) and not (node_class or fault or cluster.policies.partial):
            unready = f"{reference.title} does not exist"
    if reference and node_class and node_class.unready:  # which is then why the pool is not Ready
        unready = f"{reference.title} {node_class.unready}"
    inputs = PoolInputs(
        name=pool.name,
        generated=pool.generated,
        selector=pool.selector,
        spec=spec,
        launch=launch,
        node_class=node_class,
        node_class_fault=fault,
        catalog=_referred(cluster, "spec.catalog.name", INSTANCE_CATALOG, catalog) if catalog else None,
        catalogs={} if spec.catalog.source else dict(cluster.records(INSTANCE_CATALOG)),
        networks=cluster.networks(),
        live_prices=cluster.live_prices,
        is_complete=not cluster.policies.partial,
        unready=unready,
        template_hash=template_hash,
    )
    provider = provider_of_class(reference)
    if not inputs.is_karpenters:
        return inputs
    if provider and provider.is_managed:  # the service chooses its gates, and shows them to nobody
        return replace(inputs, karpenter=KarpenterSettings(gates_in_use=GATES))
    settings = cluster.karpenter_settings()
    if pool.follows and launch.replicas is not None and settings.is_off(STATIC_CAPACITY):
        unready = unready or f"NodePool/{pool.follows} sets replicas, and {settings.why_off(STATIC_CAPACITY)}"
    if node_class and settings.is_off(RESERVED_CAPACITY):
        note = labels.CAPACITY_TYPE, settings.why_off(RESERVED_CAPACITY)
        node_class = replace(
            node_class, reservations=frozenset(), label_notes=(*node_class.label_notes, note)
        )
    return replace(
        inputs,
        node_class=node_class,
        unready=unready,
        karpenter=settings,
        overlays=tuple(overlay for _, overlay in sorted(cluster.records(NODE_OVERLAY).items())),
        unread_overlays=dict(cluster.unreadable[NODE_OVERLAY]),
        are_overlays_refused=NODE_OVERLAY in cluster.refused,
    )


def _referred(cluster: Records, path: str, kind: Kind[Record], name: str) -> Record:
    if name in cluster.records(kind):
        return cluster.records(kind)[name]
    reason = cluster.unreadable[kind].get(name)
    fault = f"{kind.title}/{name} cannot be read: {reason}" if reason else f"there is no {kind.title}/{name}"
    raise InvalidObject(FieldError(path, fault))
