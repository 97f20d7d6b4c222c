"""A pool's spec, joined with the objects that it refers to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from poolfit.api.v1alpha1.node_pool import KarpenterSpec, NodeClassRef, NodePoolSpec, Template
from poolfit.cluster.kind import Kind, Record
from poolfit.cluster.kinds import INSTANCE_CATALOG, KARPENTER_POOL, NODE_CLASSES
from poolfit.cluster.records.pools import Pool
from poolfit.instances.types import OfferedType
from poolfit.providers.node_class import NodeClass
from poolfit.scheduling.affinity import Clause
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


class Records(Protocol):
    """The objects that a pool can refer to."""

    unreadable: Mapping[Kind[Any], dict[str, str]]

    def records(self, kind: Kind[Record]) -> Mapping[str, Record]: ...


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
    if pool.follows:
        followed = _referred(cluster, "spec.karpenterNodePoolRef.name", KARPENTER_POOL, pool.follows)
        overrides = {"limits": followed.limits | spec.limits, "weight": spec.weight or followed.weight}
        launch = followed.model_copy(update=overrides)
    node_class = fault = None
    reference, catalog = launch.template.spec.node_class_ref, spec.catalog.name
    if reference and (kind := NODE_CLASSES.get((reference.group, reference.kind))):
        node_class, fault = (
            cluster.records(kind).get(reference.name),
            cluster.unreadable[kind].get(reference.name),
        )
    return PoolInputs(
        name=pool.name,
        generated=pool.generated,
        selector=pool.selector,
        spec=spec,
        launch=launch,
        node_class=node_class,
        node_class_fault=fault,
        catalog=_referred(cluster, "spec.catalog.name", INSTANCE_CATALOG, catalog) if catalog else None,
    )


def _referred(cluster: Records, field: str, kind: Kind[Record], name: str) -> Record:
    if name in cluster.records(kind):
        return cluster.records(kind)[name]
    reason = cluster.unreadable[kind].get(name)
    fault = f"{kind.title}/{name} cannot be read: {reason}" if reason else f"there is no {kind.title}/{name}"
    raise InvalidObject(FieldError(field, fault))
