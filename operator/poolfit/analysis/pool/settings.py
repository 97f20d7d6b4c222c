"""A pool's node class and `spec.node` → the settings of its nodes, and those that Karpenter believes in."""

from dataclasses import replace

from poolfit.analysis.pool.instance_types import EC2, source_of
from poolfit.api.v1alpha1.node_pool import KubeletSpec, NodeSpec
from poolfit.cluster.view import PoolView
from poolfit.instances.eviction import parse_percentage
from poolfit.instances.node_size import NodeSettings
from poolfit.instances.profiles import EC2_PROFILES, PROFILES, Profile, ProfileName, profile_for
from poolfit.providers.aws.node_class import NodeClass
from poolfit.quantities import CPU, MEMORY, PODS, STORAGE, ResourceList


def stated_profile(view: PoolView) -> ProfileName | None:
    node_class = view.inputs.node_class
    return view.inputs.spec.node.profile or (node_class.profile if node_class else None)


def real_settings(view: PoolView) -> NodeSettings:
    node, node_class = view.inputs.spec.node, view.inputs.node_class
    profile = profile_for(stated_profile(view) or _default_profile(view), view.kubernetes_version)
    settings = _settings(profile, node, node_class, node.kubelet)
    return replace(
        settings,
        capacity=node.capacity,
        raid0=settings.raid0 or node.instance_store_policy is not None,
        reserves_for_enis=node.reserve_memory_for == "ENILimit"
        if node.reserve_memory_for
        else profile.reserves_for_enis,
    )


def karpenter_settings(view: PoolView, real: NodeSettings) -> NodeSettings | None:
    """Karpenter reads the node class and never `spec.node`, which stands in only where there is no class."""
    node, node_class = view.inputs.spec.node, view.inputs.node_class
    overlaid = node.capacity.only(
        lambda name: node.karpenter_overlay and name not in (CPU, MEMORY, PODS, STORAGE)
    )
    if node_class:
        # What an expression in the class comes to can only be given under spec.node.
        overrides = node.kubelet if node_class.has_expressions else KubeletSpec()
        return replace(
            _settings(PROFILES[node_class.profile], node, node_class, overrides), capacity=overlaid
        )
    if real.profile.name not in EC2_PROFILES:
        return None
    disk = node.capacity.only(lambda name: name == STORAGE)
    return replace(real, capacity=overlaid | disk, reserves_for_enis=real.profile.reserves_for_enis)


def _default_profile(view: PoolView) -> ProfileName:
    catalog = view.inputs.catalog
    if source_of(view.inputs) == EC2 or (catalog and all(entry.instance_type.ec2 for entry in catalog)):
        return "AL2023"
    images = {member.node.image for member in view.members}
    is_discovered = view.pool.generated and not view.pool.follows
    return (images.pop() if is_discovered and len(images) == 1 else None) or "None"


def _settings(
    profile: Profile, node: NodeSpec, node_class: NodeClass | None, overrides: KubeletSpec
) -> NodeSettings:
    base = node_class.kubelet if node_class else KubeletSpec()
    return NodeSettings(
        profile=profile,
        capacity=ResourceList(),
        disk=node_class.disk(profile) if node_class else None,
        raid0=bool(node_class and node_class.raid0),
        # These two stand for flags of Karpenter's controller, which no object shows.
        vm_memory_overhead=parse_percentage(node.vm_memory_overhead) / 100
        if node.vm_memory_overhead
        else None,
        reserved_enis=node.reserved_enis or 0,
        reserves_for_enis=profile.reserves_for_enis,
        max_pods=base.max_pods if overrides.max_pods is None else overrides.max_pods,
        pods_per_core=base.pods_per_core if overrides.pods_per_core is None else overrides.pods_per_core,
        kube_reserved=base.kube_reserved | overrides.kube_reserved,
        system_reserved=base.system_reserved | overrides.system_reserved,
        eviction_hard=base.eviction_hard | overrides.eviction_hard,
    )
