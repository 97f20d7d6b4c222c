"""The label keys that Kubernetes and Karpenter give a meaning, and the syntax of labels."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property

ARCH = "kubernetes.io/arch"
OS = "kubernetes.io/os"
HOSTNAME = "kubernetes.io/hostname"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
WINDOWS_BUILD = "node.kubernetes.io/windows-build"
REGION = "topology.kubernetes.io/region"
ZONE = "topology.kubernetes.io/zone"

NODEPOOL = "karpenter.sh/nodepool"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
REGISTERED = "karpenter.sh/registered"
INITIALIZED = "karpenter.sh/initialized"
DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"  # an annotation, of a Pod or a Node


ON_DEMAND, SPOT, RESERVED = "on-demand", "spot", "reserved"


_NAME = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_KEY = re.compile(rf"((?=.{{1,253}}/){_DNS_LABEL}(\.{_DNS_LABEL})*/)?{_NAME}")
_VALUE = re.compile(rf"({_NAME})?")


def is_valid_key(key: str) -> bool:
    return _KEY.fullmatch(key) is not None


def is_valid_value(value: str) -> bool:
    return _VALUE.fullmatch(value) is not None


def is_in_domains(key: str, domains: Iterable[str]) -> bool:
    """Or in a subdomain."""
    domain, slash, _ = key.partition("/")
    return bool(slash) and any(f".{domain}".endswith(f".{name}") for name in domains)


@dataclass(frozen=True, kw_only=True)
class WellKnownLabels:
    """The labels that Karpenter sets by itself. Each provider adds its own to those of Kubernetes."""

    type_keys: frozenset[str] = frozenset()
    """Fixed by the instance type: where a type has no value for one, its nodes lack the label."""
    offering_keys: frozenset[str] = frozenset()
    """Fixed by where and how the instance is bought."""
    unmodelled_keys: frozenset[str] = frozenset()
    """Karpenter knows these too, but the catalog holds nothing on them."""
    zone_keys: frozenset[str] = frozenset()
    """Each of these names a node's zone, in a spelling of its own."""
    naming_keys: frozenset[str] = frozenset()
    """These name a type or a family, so a newer catalog has more values for them."""
    size_keys: frozenset[str] = frozenset()
    """With the naming keys, these say how large or how new a type is, and promise no feature."""
    accelerator_keys: frozenset[str] = frozenset()
    """These name the model of a type's accelerators."""
    owned_domains: frozenset[str] = frozenset()
    """A label in these states a fact that only a cloud, Kubernetes or Karpenter may state."""
    restricted_domains: frozenset[str] = frozenset()
    """In these a pool may use only the well-known keys."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    value_aliases: Mapping[tuple[str, str], tuple[str, ...]] = field(default_factory=dict)
    """For a value of an alias, those that the key which it stands for has instead."""
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For the keys that take only certain ones."""

    def __or__(self, other: "WellKnownLabels") -> "WellKnownLabels":
        names = (part.name for part in fields(self))
        return WellKnownLabels(**{name: getattr(self, name) | getattr(other, name) for name in names})

    @cached_property
    def keys(self) -> frozenset[str]:
        return self.type_keys | self.offering_keys | self.unmodelled_keys

    def normalized(self, key: str) -> str:
        return self.aliases.get(key, key)

    def normalized_values(self, key: str, values: Iterable[str]) -> list[str]:
        return [each for value in values for each in self.value_aliases.get((key, value), (value,))]

    @property
    def spellings(self) -> "WellKnownLabels":
        """The part that holds for any pool, whoever launches it."""
        return WellKnownLabels(
            naming_keys=self.naming_keys,
            size_keys=self.size_keys,
            accelerator_keys=self.accelerator_keys,
            owned_domains=self.owned_domains,
            aliases=self.aliases,
            value_aliases=self.value_aliases,
        )

    def is_restricted(self, key: str) -> bool:
        """Whether Karpenter forbids a pool to set or require this key."""
        return key == HOSTNAME or (is_in_domains(key, self.restricted_domains) and key not in self.keys)


ON_EVERY_CLOUD = WellKnownLabels(
    type_keys=frozenset({ARCH, OS, INSTANCE_TYPE, WINDOWS_BUILD}),
    offering_keys=frozenset({REGION, ZONE, CAPACITY_TYPE}),
    zone_keys=frozenset({ZONE}),
    naming_keys=frozenset({INSTANCE_TYPE}),
    owned_domains=frozenset({"kubernetes.io", "k8s.io", "karpenter.sh"}),
    restricted_domains=frozenset({"karpenter.sh"}),
    aliases={
        "beta.kubernetes.io/arch": ARCH,
        "beta.kubernetes.io/os": OS,
        "beta.kubernetes.io/instance-type": INSTANCE_TYPE,
        "failure-domain.beta.kubernetes.io/region": REGION,
        "failure-domain.beta.kubernetes.io/zone": ZONE,
    },
    values={CAPACITY_TYPE: (ON_DEMAND, SPOT, RESERVED)},
)
