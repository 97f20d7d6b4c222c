"""The providers, and what all of them together know. Other packages reach a cloud only through this."""

import re
from collections.abc import Collection, Mapping
from functools import reduce
from itertools import chain
from operator import or_

from poolfit.api.v1alpha1.node_pool import NodeClassRef
from poolfit.instances.kubelet_formats import FORMATS
from poolfit.instances.profiles import NO_PROFILE, Profile
from poolfit.instances.types import OfferedType
from poolfit.providers.aws.auto.provider import AutoMode
from poolfit.providers.aws.provider import Aws
from poolfit.providers.azure.provider import Azure
from poolfit.providers.gcp.provider import Gcp
from poolfit.providers.protocol import Provider, VirtualNodes
from poolfit.quantities import CORE_RESOURCES
from poolfit.scheduling import labels
from poolfit.scheduling.labels import WellKnownLabels


class _Unknown(Provider):
    """That of a node class which no provider reads. Only Nodes and a user's catalog say anything of it."""


DEFAULT_PROVIDER, UNKNOWN_PROVIDER = Aws(), _Unknown()
PROVIDERS: tuple[Provider, ...] = (DEFAULT_PROVIDER, AutoMode(), Gcp(), Azure())

# A pod may go to any pool, so its selectors are read with every provider's spellings. The other providers'
# keys are well known only in their own pools: elsewhere a user may set them like any label.
LABELS = reduce(or_, (p.labels.spellings for p in PROVIDERS), labels.ON_EVERY_CLOUD | DEFAULT_PROVIDER.labels)
WELL_KNOWN_RESOURCES = (*CORE_RESOURCES, *dict.fromkeys(name for p in PROVIDERS for name in p.own_resources))
CNIS = {provider.cni.name: provider.cni for provider in PROVIDERS if provider.cni}
ACCELERATORS = (
    *("nvidia.com/gpu", "amd.com/gpu", "habana.ai/gaudi"),
    *dict.fromkeys(name for provider in PROVIDERS for name in provider.accelerators),
)
NODE_GROUP_LABELS = {p.node_group.key: p.node_group for p in PROVIDERS if p.node_group}
GROUP_NAMING_LABELS = frozenset(NODE_GROUP_LABELS).union(*(p.other_group_labels for p in PROVIDERS))
GROUP_MAKING_LABELS = frozenset(key for provider in PROVIDERS for key in provider.group_making_labels)
VIRTUAL_NODES = (
    VirtualNodes("type", "virtual-kubelet", "a virtual kubelet"),
    *(provider.virtual_nodes for provider in PROVIDERS if provider.virtual_nodes),
)
NODE_CLASS_KINDS = tuple(provider.node_class for provider in PROVIDERS if provider.node_class)
CATALOGS = {provider.catalog.source: provider.catalog for provider in PROVIDERS if provider.catalog}
DEFAULT_CATALOG = next(iter(CATALOGS))
KUBELET_FORMATS = FORMATS | {name: write for p in PROVIDERS for name, write in p.kubelet_formats.items()}

_PROFILES = (*(profile for provider in PROVIDERS for profile in provider.profiles), NO_PROFILE)


def provider_of_class(reference: NodeClassRef | None) -> Provider | None:
    wanted = reference and (reference.group, reference.kind)
    return next(
        (p for p in PROVIDERS if p.node_class and (p.node_class.group, p.node_class.kind) == wanted), None
    )


def choose_provider(
    reference: NodeClassRef | None,
    stated_source: str | None,
    listed: Collection[OfferedType],
    own_keys: Collection[str],
    node_labels: Collection[Mapping[str, str]],
) -> Provider:
    """A pool's: by its nodeClassRef, else by its catalog, else by the keys of its spec, else by its Nodes."""
    by_bundle = (p for p in PROVIDERS if p.catalog and p.catalog.source == stated_source)
    by_types = (p for p in PROVIDERS if any(p.is_own_type(offered.instance_type) for offered in listed))
    by_keys = (p for p in PROVIDERS if _is_told_by(p, own_keys) or not p.labels.keys.isdisjoint(own_keys))
    by_nodes = (p for p in PROVIDERS if any(_is_told_by(p, given) for given in node_labels))
    rest = [UNKNOWN_PROVIDER] if reference else chain(by_keys, by_nodes)
    return provider_of_class(reference) or next(chain(by_bundle, by_types, rest), DEFAULT_PROVIDER)


def _is_told_by(provider: Provider, keys: Collection[str]) -> bool:
    return provider.node_group is not None and provider.node_group.key in keys


def is_group_named(machine_group: str, value: str) -> bool:
    """Whether cluster-autoscaler's name is that of the group whose Nodes have this value as their label."""
    patterns = ("{}", *(group.machine_group for group in NODE_GROUP_LABELS.values()))
    return any(re.fullmatch(pattern.replace("{}", re.escape(value)), machine_group) for pattern in patterns)


def is_group_label(key: str) -> bool:
    """Whether only the nodes of a managed node group have it."""
    return key in GROUP_NAMING_LABELS or any(key in provider.group_only_labels for provider in PROVIDERS)


def is_owned_label(key: str) -> bool:
    """Whether a cloud, Kubernetes or Karpenter sets it, so that no user should put it on a pool."""
    return key in GROUP_NAMING_LABELS or labels.is_in_domains(key, LABELS.owned_domains)


def labels_of(provider: Provider) -> WellKnownLabels:
    """Those of a pool of the provider's own types."""
    return LABELS | provider.labels


def profile_for(name: str, kubernetes_version: str) -> Profile:
    minor = int(kubernetes_version.partition(".")[2])
    return next(p for p in _PROFILES if p.name == name and (p.before_minor is None or minor < p.before_minor))


def profile_of_image(os_image: str) -> str | None:
    """From a Node's `status.nodeInfo.osImage`, by the longest start that matches."""
    matches = ((len(p.os_image), p.name) for p in _PROFILES if p.os_image and os_image.startswith(p.os_image))
    return max(matches, default=(0, None))[1]


def is_told_by_image(profile: str | None) -> bool:
    """Whether a Node shows that it runs this profile."""
    return any(p.name == profile and p.os_image for p in _PROFILES)


def load_catalogs() -> None:
    """Now, and not at their first use."""
    for catalog in CATALOGS.values():
        catalog.regions()
