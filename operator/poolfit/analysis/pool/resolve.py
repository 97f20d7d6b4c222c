"""What a pool's definition means: its requirements, labels, taints, types and node settings."""

from dataclasses import dataclass

from poolfit.analysis.pool.instance_types import NODES, InstanceTypes, instance_types_of, most_settled
from poolfit.analysis.pool.settings import karpenter_settings, real_settings
from poolfit.api.v1alpha1.node_pool import Template
from poolfit.cluster.view import PoolView
from poolfit.instances.node_size import NodeSettings
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import label_requirements
from poolfit.scheduling.requirements import Requirement, Requirements
from poolfit.scheduling.taints import Taint, is_lasting


@dataclass(frozen=True, slots=True, kw_only=True)
class ResolvedPool:
    requirements: Requirements
    other_labels: Requirements
    """What else is known of a node's labels. It places DaemonSets, but selects no instance type."""
    taints: tuple[Taint, ...]
    types: InstanceTypes
    node_settings: NodeSettings
    karpenter_settings: NodeSettings | None
    """None where Karpenter's AWS provider would have no prediction."""
    karpenter_labels: Requirements | None
    """All that Karpenter knows of a node's labels; None for a pool that we cannot see it launch."""
    is_static: bool
    has_unknown_types: bool
    """Karpenter launches it, but only the types that run are known."""


def resolve_pool(view: PoolView) -> ResolvedPool:
    template, settings = view.inputs.launch.template, real_settings(view)
    requirements = pool_requirements(template)
    types = instance_types_of(view, requirements, gaps=settings.profile.name == "Windows")
    fixed = _set_by_karpenter(view)
    after_boot = label_requirements(view.inputs.spec.node.labels)
    other_labels = {
        **Requirements(view.pool.selector or ()),
        **Requirements(fixed),
        **Requirements(after_boot),
    }
    is_learnt = types.source == NODES
    return ResolvedPool(
        requirements=requirements,
        other_labels=Requirements(other_labels.values()),
        taints=template.spec.taints if view.inputs.has_template else _common_taints(view),
        types=types,
        node_settings=settings,
        karpenter_settings=None if is_learnt else karpenter_settings(view, settings),
        karpenter_labels=Requirements([*requirements.values(), *fixed]) if fixed and not is_learnt else None,
        is_static=view.inputs.launch.replicas is not None,
        has_unknown_types=is_learnt and bool(fixed),
    )


def pool_requirements(template: Template) -> Requirements:
    stated = (
        Requirement.of(labels.normalized(entry.key), entry.operator, entry.values, entry.min_values)
        for entry in template.spec.requirements
    )
    return Requirements([*stated, *label_requirements(template.metadata.labels)])


def _set_by_karpenter(view: PoolView) -> tuple[Requirement, ...]:
    """None for a pool whose Nodes are picked by another label, such as a managed node group."""
    named = Requirements(view.pool.selector or ()).get(labels.NODEPOOL)
    reference = view.inputs.class_ref
    if not (reference or view.pool.follows or (named and not named.is_negative)):
        return ()
    fixed = {labels.REGISTERED: "true", labels.INITIALIZED: "true"}
    if reference:
        fixed[reference.label] = reference.name
    name = named or Requirement.of(labels.NODEPOOL, "In", [view.pool.follows or view.pool.name])
    return (name, *label_requirements(fixed))


def _common_taints(view: PoolView) -> tuple[Taint, ...]:
    nodes = [member.node for member in most_settled(view.members)]
    lasting = (t for node in nodes[:1] for t in node.taints if is_lasting(t))
    return tuple(sorted((t for t in lasting if all(t in node.taints for node in nodes)), key=repr))
