"""The settings of a pool's nodes, and those that Karpenter believes in.

They come in layers: the image, the node class, then `spec.node`. A later layer wins, key by key.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from poolfit.analysis.pool.instance_types import source_of
from poolfit.api.v1alpha1.node_pool import KubeletSpec, NodeSpec
from poolfit.cluster.node_index import NodeState
from poolfit.cluster.pool_inputs import PoolInputs
from poolfit.instances.eviction import parse_percentage
from poolfit.instances.profiles import NO_PROFILE, Profile
from poolfit.instances.settings import NodeSettings
from poolfit.providers.node_class import NodeClass
from poolfit.providers.protocol import Provider
from poolfit.providers.registry import CATALOGS, profile_for
from poolfit.quantities import CPU, MEMORY, PODS, STORAGE

IMAGE, NODE_CLASS, SPEC = "image", "node class", "spec.node"

# A source, and what it sets, by the fields of NodeSettings. None sets nothing.
_Layer = tuple[str, Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class LayeredSettings:
    """Settings, each with the layer that gave it."""

    values: NodeSettings
    sources: Mapping[str, str]
    """By field, such as `max_pods` or `kube_reserved.cpu`. One that is missing is left to the image."""


def stated_profile(inputs: PoolInputs) -> str | None:
    return inputs.spec.node.profile or (inputs.node_class.profile if inputs.node_class else None)


def real_settings(
    inputs: PoolInputs, provider: Provider, nodes: Iterable[NodeState], kubernetes_version: str
) -> LayeredSettings:
    """Those of the node that boots."""
    node = inputs.spec.node
    profile = profile_for(
        stated_profile(inputs) or _default_profile(inputs, provider, nodes), kubernetes_version
    )
    stated = {
        "capacity": node.capacity,
        "raid0": bool(node.instance_store_policy) or None,
        "reserves_for_interfaces": node.reserve_memory_for and node.reserve_memory_for != "MaxPods",
    }
    of_spec = stated | _controller_flags(node) | _kubelet(node.kubelet)
    return _merged(profile, _of_class(inputs.node_class, profile), (SPEC, of_spec))


def karpenter_settings(
    inputs: PoolInputs, provider: Provider, real: NodeSettings, kubernetes_version: str
) -> NodeSettings | None:
    """Karpenter reads the node class and never `spec.node`, which stands in only where there is no class."""
    node, node_class = inputs.spec.node, inputs.node_class
    overlaid = node.capacity.only(
        lambda name: node.karpenter_overlay and name not in (CPU, MEMORY, PODS, STORAGE)
    )
    if node_class:
        profile = profile_for(node_class.profile, kubernetes_version)
        # What an expression in the class comes to can only be given under spec.node.
        evaluated = _kubelet(node.kubelet) if node_class.has_expressions else {}
        of_spec = {"capacity": overlaid} | _controller_flags(node) | evaluated
        return _merged(profile, _of_class(node_class, profile), (SPEC, of_spec)).values
    if real.profile not in provider.profiles:
        return None
    disk = node.capacity.only(lambda name: name == STORAGE)
    return replace(
        real, capacity=overlaid | disk, reserves_for_interfaces=real.profile.reserves_for_interfaces
    )


def _default_profile(inputs: PoolInputs, provider: Provider, nodes: Iterable[NodeState]) -> str:
    has_own_types = source_of(inputs) in CATALOGS or (
        inputs.catalog and all(provider.is_own_type(offered.instance_type) for offered in inputs.catalog)
    )
    if has_own_types and provider.default_profile:
        return provider.default_profile
    images = {state.node.image for state in nodes}
    is_discovered = inputs.generated and not inputs.follows
    return (images.pop() if is_discovered and len(images) == 1 else None) or NO_PROFILE.name


def _of_class(node_class: NodeClass | None, profile: Profile) -> _Layer:
    if node_class is None:
        return NODE_CLASS, {}
    disks = {"disk": node_class.disk(profile), "raid0": node_class.raid0 or None}
    return NODE_CLASS, disks | _kubelet(node_class.kubelet)


def _controller_flags(node: NodeSpec) -> dict[str, Any]:
    """These stand for flags of Karpenter's controller, which no object shows."""
    overhead = parse_percentage(node.vm_memory_overhead) / 100 if node.vm_memory_overhead else None
    return {"vm_memory_overhead": overhead, "reserved_interfaces": node.reserved_enis}


def _kubelet(kubelet: KubeletSpec) -> dict[str, Any]:
    names = ("max_pods", "pods_per_core", "kube_reserved", "system_reserved", "eviction_hard")
    return {name: getattr(kubelet, name) for name in names}


def _merged(profile: Profile, *layers: _Layer) -> LayeredSettings:
    settings = NodeSettings(profile=profile)
    sources: dict[str, str] = {}
    for source, given in ((IMAGE, {"reserves_for_interfaces": profile.reserves_for_interfaces}), *layers):
        for name, value in given.items():
            if isinstance(value, Mapping):
                settings = replace(settings, **{name: getattr(settings, name) | value})
                sources |= {f"{name}.{key}": source for key in value}
            elif value is not None:
                settings = replace(settings, **{name: value})
                sources[name] = source
    return LayeredSettings(settings, sources)
