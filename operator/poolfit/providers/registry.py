"""The providers, and what all of them together know. Other packages reach a cloud only through this."""

from collections.abc import Collection, Mapping
from functools import reduce
from itertools import chain
from operator import or_

from poolfit.api.v1alpha1.node_pool import NodeClassRef
from poolfit.instances.kubelet_formats import FORMATS
from poolfit.instances.profiles import NO_PROFILE, Profile
from poolfit.instances.types import OfferedType
from poolfit.providers.aws.provider import Aws
from poolfit.providers.azure.provider import Azure
from poolfit.providers.gcp.provider import Gcp
from poolfit.providers.protocol import Provider
from poolfit.quantities import CORE_RESOURCES
from poolfit.scheduling import labels

DEFAULT_PROVIDER = Aws()
PROVIDERS: tuple[Provider, ...] = (DEFAULT_PROVIDER, Gcp(), Azure())

# A pod may go to any pool, so its selectors are read with every provider's labels.
LABELS = reduce(or_, (provider.labels for provider in PROVIDERS), labels.ON_EVERY_CLOUD)
WELL_KNOWN_RESOURCES = (*CORE_RESOURCES, *(name for provider in PROVIDERS for name in provider.own_resources))
CNIS = {provider.cni.name: provider.cni for provider in PROVIDERS if provider.cni}
ACCELERATORS = (
    *("nvidia.com/gpu", "amd.com/gpu", "habana.ai/gaudi"),
    *(name for provider in PROVIDERS for name in provider.accelerators),
)
NODE_GROUP_LABELS = {provider.node_group.key: provider.node_group for provider in PROVIDERS}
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
    catalog_source: str,
    listed: Collection[OfferedType],
    node_labels: Collection[Mapping[str, str]],
) -> Provider:
    """A pool's: by its nodeClassRef, else by its catalog, bundled or listed, else by its Nodes."""
    by_bundle = (p for p in PROVIDERS if p.catalog and p.catalog.source == catalog_source)
    by_types = (p for p in PROVIDERS if any(p.is_own_type(offered.instance_type) for offered in listed))
    by_nodes = (p for p in PROVIDERS if any(p.node_group.key in given for given in node_labels))
    return provider_of_class(reference) or next(chain(by_bundle, by_types, by_nodes), DEFAULT_PROVIDER)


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
