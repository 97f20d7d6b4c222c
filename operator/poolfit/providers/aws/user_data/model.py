"""What is kept of user data: numbers, and our own words. A snapshot stores this in place of the text."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from poolfit.api.v1alpha1.node_pool import Count
from poolfit.instances.eviction import withheld_bytes
from poolfit.providers.aws.user_data.formula import parse_formula
from poolfit.quantities import CPU, MEMORY, MILLI, STORAGE, ResourceList
from poolfit.schema import Model, Resources

Format = Literal["AL2", "AL2023", "Bottlerocket"]

RESERVED_KEYS = (CPU, MEMORY, STORAGE, "pid")
BOTTLEROCKET_SIGNALS = (
    "memory.available",
    "nodefs.available",
    "nodefs.inodesFree",
    "imagefs.available",
    "imagefs.inodesFree",
    "pid.available",
)
SIGNALS = (
    *BOTTLEROCKET_SIGNALS,
    "containerfs.available",
    "containerfs.inodesFree",
    "allocatableMemory.available",
)
MAPS = ("kube_reserved", "system_reserved", "eviction_hard")
LARGEST_AMOUNT = 2**63 * MILLI


def _amounts_of(names: str) -> AfterValidator:
    def check(amounts: ResourceList) -> ResourceList:
        if not all(re.fullmatch(names, name) for name in amounts):
            raise ValueError(f"takes only {names}")
        if any(amount > LARGEST_AMOUNT for amount in amounts.values()):
            raise ValueError("has an amount that is too large")
        return amounts

    return AfterValidator(check)


def _check_thresholds(thresholds: dict[str, str]) -> dict[str, str]:
    for signal, threshold in thresholds.items():
        if signal not in SIGNALS:
            raise ValueError(f"takes only {', '.join(SIGNALS)}")
        withheld_bytes(threshold, 0)
    return thresholds


_Reserved = Annotated[Resources, _amounts_of("|".join(RESERVED_KEYS))]
_Phrase = Annotated[str, Field(min_length=1, max_length=300)]


class KubeletValues(Model):
    """The kubelet's settings that move allocatable, named as in NodeSettings."""

    max_pods: Count | None = None
    pods_per_core: Count | None = None
    kube_reserved: _Reserved = ResourceList()
    system_reserved: _Reserved = ResourceList()
    eviction_hard: Annotated[dict[str, str], AfterValidator(_check_thresholds)] = Field(default_factory=dict)
    reserved_cpus: Count | None = None
    """The size of the reserved cpu set."""


class UserData(Model):
    """What user data says by itself, before Karpenter adds to it."""

    format: Format | None = None
    """The family whose way to configure the kubelet it uses. For AL2, that is a call of bootstrap.sh."""
    config: KubeletValues = KubeletValues()
    """What goes into the kubelet's configuration file."""
    flags: KubeletValues = KubeletValues()
    """What goes on its command line."""
    max_pods_expression: Annotated[str, AfterValidator(lambda text: parse_formula(text).text)] | None = None
    hugepages: Annotated[Resources, _amounts_of("hugepages-[0-9]{1,4}[KMG]i")] = ResourceList()
    raid0: bool = False
    invalid: _Phrase | None = None
    """Why the family cannot use it, worded to follow "the user data". Nothing else is then set."""
    not_followed: tuple[_Phrase, ...] = ()
    """Noun phrases for what may change allocatable or pod slots, and could not be evaluated."""
