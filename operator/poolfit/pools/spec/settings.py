"""The settings of the node that boots, and of the one that Karpenter believes in.

They come in layers: the image, Karpenter's controller, the node class, its user data, then `spec.node`.
A later layer wins, key by key.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from poolfit.api.v1alpha1.node_pool import NodeSpec
from poolfit.cluster.node_index import NodeState
from poolfit.cluster.pool_inputs import PoolInputs
from poolfit.cluster.records.karpenter import MEMORY_OVERHEAD, RESERVED_ENIS
from poolfit.instances.eviction import parse_percentage
from poolfit.instances.network import PodNetwork
from poolfit.instances.profiles import NO_PROFILE, Profile
from poolfit.instances.settings import NodeSettings
from poolfit.pools.spec.instance_types import has_own_types
from poolfit.providers.node_class import NodeClass, kubelet_settings
from poolfit.providers.protocol import Provider
from poolfit.providers.registry import profile_for
from poolfit.quantities import CORE_RESOURCES, MILLI, PODS, STORAGE

NODE_CLASS, USER_DATA, SPEC, NODES = "node class", "user data", "spec.node", "Nodes"

# A source, and what it sets, by the fields of NodeSettings. None sets nothing.
_Layer = tuple[str, Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class LayeredSettings:
    """Settings, each with the layer that gave it."""

    values: NodeSettings
    sources: Mapping[str, str]
    """By field, such as `max_pods` or `kube_reserved.cpu`. One that is missing is left to the image."""


def stated_profile(inputs: PoolInputs) -> str | None:
    node_class = inputs.node_class
    return inputs.spec.node.profile or (node_class.boot.profile or node_class.profile if node_class else None)


def network_of(inputs: PoolInputs, provider: Provider, nodes: Iterable[NodeState]) -> PodNetwork:
    """Where the CNI's settings do not say, a Node with a trunk shows that it makes them."""
    network = inputs.networks.get(provider.cni.name, PodNetwork()) if provider.cni else PodNetwork()
    if provider.cni and network.trunking is None:
        resource = provider.cni.trunk_resource
        if any(state.node.capacity.amount(resource) for state in nodes):
            return replace(network, trunking=True)
    return network


def real_settings(
    inputs: PoolInputs,
    provider: Provider,
    network: PodNetwork,
    nodes: Iterable[NodeState],
    kubernetes_version: str,
) -> LayeredSettings:
    """Those of the node that boots."""
    node, node_class, controller = inputs.spec.node, inputs.node_class, inputs.karpenter
    profile = profile_for(
        stated_profile(inputs) or _default_profile(inputs, provider, nodes), kubernetes_version
    )
    # Karpenter hands its pod count to the node, unless the user data starts the kubelet.
    reserved = None if node_class and node_class.boot.starts_kubelet else controller.reserved_interfaces
    layers: list[_Layer] = [
        (controller.sources.get(MEMORY_OVERHEAD, ""), {"assumed_overhead": controller.memory_overhead}),
        (controller.sources.get(RESERVED_ENIS, ""), {"reserved_interfaces": reserved}),
        (network.daemon or NODES, {"has_trunk": network.trunking}),
        (NODES, {"max_pods": _pods_of_nodes(inputs, provider, nodes)}),
    ]
    if node_class:
        layers += [
            (NODE_CLASS, _hardware(node_class, profile, profile_for(node_class.profile, kubernetes_version))),
            (NODE_CLASS, node_class.boot.from_class),
            (USER_DATA, node_class.boot.from_user_data),
        ]
    stated = {
        "capacity": node.capacity,
        "raid0": bool(node.instance_store_policy) or None,
        "reserves_for_interfaces": node.reserve_memory_for and node.reserve_memory_for != "MaxPods",
    }
    layered = _merged(
        profile, *layers, (SPEC, stated | _controller_flags(node) | kubelet_settings(node.kubelet))
    )
    if not stated_profile(inputs):
        return layered
    origin = SPEC if node.profile else USER_DATA if node_class and node_class.boot.profile else NODE_CLASS
    return replace(layered, sources={"profile": origin, **layered.sources})


def karpenter_settings(
    inputs: PoolInputs, provider: Provider, layered: LayeredSettings, kubernetes_version: str
) -> NodeSettings | None:
    """Karpenter reads the node class and its own settings. `spec.node` only stands in for those."""
    node, node_class, controller = inputs.spec.node, inputs.node_class, inputs.karpenter
    real = layered.values
    overlaid = node.capacity.only(lambda name: node.karpenter_overlay and name not in CORE_RESOURCES)
    known = {
        "vm_memory_overhead": controller.memory_overhead,
        "reserved_interfaces": controller.reserved_interfaces,
    }
    own: dict[str, Any] = {"has_trunk": True, "is_believed": True} | {
        k: v for k, v in known.items() if v is not None
    }
    if node_class:
        profile = profile_for(node_class.profile, kubernetes_version)
        # What an expression in the class comes to can only be given under spec.node.
        evaluated = kubelet_settings(node.kubelet) if node_class.has_expressions else {}
        of_class = _hardware(node_class, profile, profile) | kubelet_settings(node_class.kubelet)
        of_spec = {"capacity": overlaid} | _controller_flags(node) | evaluated
        of_nodes = {"max_pods": real.max_pods if layered.sources.get("max_pods") == NODES else None}
        return _merged(profile, (NODES, of_nodes), (NODE_CLASS, of_class), (SPEC, of_spec), ("", own)).values
    if real.profile not in provider.profiles:
        return None
    disk = node.capacity.only(lambda name: name == STORAGE)
    unstated: dict[str, Any] = {"capacity": overlaid | disk, "assumed_overhead": None}
    return replace(real, reserves_for_interfaces=real.profile.reserves_for_interfaces, **unstated | own)


def _default_profile(inputs: PoolInputs, provider: Provider, nodes: Iterable[NodeState]) -> str:
    if has_own_types(inputs, provider) and provider.default_profile:
        of_groups = None if inputs.is_karpenters or not provider.node_group else provider.node_group.profile
        return of_groups or provider.default_profile
    images = {state.node.image for state in nodes}
    is_discovered = inputs.generated and not inputs.follows
    return (images.pop() if is_discovered and len(images) == 1 else None) or NO_PROFILE.name


def _hardware(node_class: NodeClass, profile: Profile, as_named: Profile) -> dict[str, Any]:
    """The image that really boots may be another than the class names."""
    return {
        "disk": node_class.disk(profile) or node_class.disk(as_named),
        "raid0": node_class.raid0 or None,
        "local_disks": node_class.local_disks,
        "fabric_interfaces": node_class.efa_interfaces,
        "interfaces_without_pods": node_class.interfaces_without_pods or None,
    }


def _controller_flags(node: NodeSpec) -> dict[str, Any]:
    """These also stand for the settings of Karpenter's controller, where the input does not show those."""
    overhead = parse_percentage(node.vm_memory_overhead) / 100 if node.vm_memory_overhead else None
    return {"vm_memory_overhead": overhead, "reserved_interfaces": node.reserved_enis}


def _pods_of_nodes(inputs: PoolInputs, provider: Provider, nodes: Iterable[NodeState]) -> int | None:
    """Where the cluster's network decides the count, and not the type."""
    if not (provider.assumed_max_pods and has_own_types(inputs, provider)):
        return None
    return min(filter(None, (state.node.capacity.amount(PODS) // MILLI for state in nodes)), default=None)


def _merged(profile: Profile, *layers: _Layer) -> LayeredSettings:
    settings = NodeSettings.of_image(profile)
    sources: dict[str, str] = {}
    for source, given in layers:
        for name, value in given.items():
            if isinstance(value, Mapping):
                settings = replace(settings, **{name: getattr(settings, name) | value})
                sources |= {f"{name}.{key}": source for key in value}
            elif value is not None:
                settings = replace(settings, **{name: value})
                sources[name] = source
    return LayeredSettings(settings, sources)
