"""What a pool's spec means: its provider, requirements, labels, taints, types and node settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from poolfit.api.v1alpha1.node_pool import Template
from poolfit.cluster.node_index import NodeState
from poolfit.cluster.pool_inputs import PoolInputs
from poolfit.cluster.records.karpenter import NODE_OVERLAY
from poolfit.cluster.regions import RegionHints
from poolfit.cluster.view import PoolView
from poolfit.instances.network import PodNetwork
from poolfit.instances.settings import NodeSettings
from poolfit.pools.spec.imported import with_imported
from poolfit.pools.spec.instance_types import (
    InstanceTypes,
    catalog_types,
    region_of_pool,
    with_image_and_nodes,
)
from poolfit.pools.spec.nodes import most_settled
from poolfit.pools.spec.overlays import Overlaid, with_overlays
from poolfit.pools.spec.price_layers import PriceBasis, with_prices
from poolfit.pools.spec.settings import karpenter_settings, network_of, real_settings
from poolfit.providers.protocol import ANY_REGION, Provider
from poolfit.providers.registry import LABELS, choose_provider
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import label_requirements
from poolfit.scheduling.requirements import Requirement, Requirements
from poolfit.scheduling.taints import Taint, is_lasting


@dataclass(frozen=True, slots=True, kw_only=True)
class ResolvedPool:
    """A pool with every default filled in. No DaemonSet or pod has a part in it."""

    provider: Provider
    requirements: Requirements
    other_labels: Requirements
    """What else is known of a node's labels. It places DaemonSets, but selects no instance type."""
    taints: tuple[Taint, ...]
    types: InstanceTypes
    price_basis: PriceBasis
    overlaid: Overlaid
    network: PodNetwork
    node_settings: NodeSettings
    setting_sources: Mapping[str, str]
    karpenter_settings: NodeSettings | None
    """None where Karpenter would have no prediction."""
    karpenter_labels: Requirements | None
    """All that Karpenter knows of a node's labels; None for a pool that we cannot see it launch."""
    is_belief_known: bool
    """Whether the input holds all that Karpenter sizes a node by."""
    is_static: bool
    has_unknown_types: bool
    """Karpenter launches it, but only the types that run are known."""


def resolve_pool(
    inputs: PoolInputs,
    nodes: tuple[NodeState, ...],
    regions: RegionHints,
    zones: frozenset[str],
    kubernetes_version: str,
) -> ResolvedPool:
    """The Nodes are the pool's. The zones are those of all Nodes in the cluster."""
    template = inputs.launch.template
    requirements = pool_requirements(template)
    provider = choose_provider(
        inputs.class_ref,
        inputs.spec.catalog.source,
        inputs.catalog.types if inputs.catalog else (),
        {*requirements, *(r.key for r in inputs.selector)},
        [state.node.labels for state in nodes],
    )
    region, is_guess = region_of_pool(inputs, provider, requirements, nodes, regions, zones)
    inputs, doubt = with_imported(inputs, provider, region)
    network = network_of(inputs, provider, nodes)
    layered = real_settings(inputs, provider, network, nodes, kubernetes_version)
    settings = layered.values
    types = catalog_types(inputs, provider, requirements, region, zones)
    types = replace(types, guessed_region=types.guessed_region or is_guess, catalog_doubt=doubt)
    types = with_image_and_nodes(types, inputs, provider, requirements, settings.profile, nodes)
    types, price_basis = with_prices(types, inputs, provider)
    types, overlaid = _overlaid(types, inputs)
    fixed = _set_by_karpenter(inputs)
    fixed += tuple(r for r in provider.open_labels if fixed and r.key not in {*requirements, *types.keys})
    after_boot = label_requirements(inputs.spec.node.labels, LABELS)
    other_labels = {**Requirements(inputs.selector), **Requirements(fixed), **Requirements(after_boot)}
    is_learnt = types.are_learnt
    return ResolvedPool(
        provider=provider,
        requirements=requirements,
        other_labels=Requirements(other_labels.values()),
        taints=template.spec.taints if inputs.has_template else _common_taints(nodes),
        types=types,
        price_basis=price_basis,
        overlaid=overlaid,
        network=network,
        node_settings=settings,
        setting_sources=layered.sources,
        karpenter_settings=None
        if is_learnt
        else karpenter_settings(inputs, provider, layered, kubernetes_version),
        karpenter_labels=Requirements([*requirements.values(), *fixed]) if fixed and not is_learnt else None,
        is_belief_known=bool(inputs.node_class and inputs.node_class.shows_size),
        is_static=inputs.launch.replicas is not None,
        has_unknown_types=is_learnt and bool(fixed),
    )


def moved_to(pool: ResolvedPool, inputs: PoolInputs, region: str) -> ResolvedPool:
    """With the types and prices of another region."""
    provider, requirements = pool.provider, pool.requirements
    types = catalog_types(inputs, provider, requirements, region, frozenset())
    if region == ANY_REGION:  # which has no prices of its own
        types = replace(types, region=pool.types.region)
    types = with_image_and_nodes(types, inputs, provider, requirements, pool.node_settings.profile, ())
    types, price_basis = with_prices(types, inputs, provider)
    types, overlaid = _overlaid(types, inputs)
    return replace(pool, types=types, price_basis=price_basis, overlaid=overlaid)


def _overlaid(types: InstanceTypes, inputs: PoolInputs) -> tuple[InstanceTypes, Overlaid]:
    overlays = () if inputs.karpenter.is_off(NODE_OVERLAY) else inputs.overlays
    pool_labels = inputs.launch.template.metadata.labels | {labels.NODEPOOL: inputs.follows or inputs.name}
    return with_overlays(types, (o for o in overlays if not o.is_rejected), pool_labels)


def resolve_view(view: PoolView) -> ResolvedPool:
    return resolve_pool(view.inputs, view.known_nodes, view.regions, view.zones, view.kubernetes_version)


def pool_requirements(template: Template) -> Requirements:
    stated = (
        Requirement.of(LABELS.normalized(entry.key), entry.operator, entry.values, entry.min_values)
        for entry in template.spec.requirements
    )
    return Requirements([*stated, *label_requirements(template.metadata.labels, LABELS)])


def _set_by_karpenter(inputs: PoolInputs) -> tuple[Requirement, ...]:
    if not inputs.is_karpenters:
        return ()
    named, reference = Requirements(inputs.selector).get(labels.NODEPOOL), inputs.class_ref
    fixed = {labels.REGISTERED: "true", labels.INITIALIZED: "true"}
    if reference:
        fixed[reference.label] = reference.name
    name = named or Requirement.of(labels.NODEPOOL, "In", [inputs.follows or inputs.name])
    return (name, *label_requirements(fixed, LABELS))


def _common_taints(running: Sequence[NodeState]) -> tuple[Taint, ...]:
    nodes = [state.node for state in most_settled(running)]
    lasting = (t for node in nodes[:1] for t in node.taints if is_lasting(t))
    return tuple(sorted((t for t in lasting if all(t in node.taints for node in nodes)), key=repr))
