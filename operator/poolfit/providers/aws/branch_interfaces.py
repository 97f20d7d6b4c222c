"""How many pods with a network interface of their own (`vpc.amazonaws.com/pod-eni`) a type can hold.

EC2's API does not say. But a type has a budget of interfaces that doubles with its size up to a ceiling,
and its ordinary interfaces come out of that. docs/catalog.md gives the rule's accuracy.
"""

import re

from poolfit.providers.aws.traits import Ec2Traits

# From so many vCPUs on: the budget, and the ordinary interfaces that are usual.
_STEPS = (
    (1, 6, 2),
    (2, 12, 3),
    (4, 22, 4),
    (8, 42, 4),
    (16, 62, 8),
    (32, 92, 8),
    (48, 122, 8),
    (64, 122, 15),
)
_CEILING, _PLATEAU = 122, 62

_WITHOUT_TRUNK = re.compile(r"t[0-9]|u-")  # burstable, and the first high-memory types
# EC2 adds no Xen family any more, so the name tells where a Node has no label.
_XEN = re.compile(r"([cmr][1-4]|d2|f1|g[23]s?|h1|i[23]|p[23]|x1e?)\.")
# Graviton, and the families of the m5's time, stay level from 16 vCPUs to 64.
_WITH_PLATEAU = re.compile(r"[a-z]+[0-9]+g|[cmr]5(?!zn)|g4|i3")


def branch_interfaces(name: str, vcpus: int, hypervisor: str | None, traits: Ec2Traits | None) -> int:
    """0 for a type that cannot trunk. The hypervisor is its label: empty on metal, None if unknown."""
    is_metal = ".metal" in name
    is_xen = hypervisor == "xen" if hypervisor is not None else bool(_XEN.match(name)) and not is_metal
    if is_xen or _WITHOUT_TRUNK.match(name):
        return 0
    budget = _step(vcpus)[1]
    if is_metal and vcpus > 16:
        budget = _CEILING
    elif "-flex." in name and vcpus <= 32:
        budget = _step(vcpus // 2)[1]
    elif vcpus < 64 and _WITH_PLATEAU.match(name):
        budget = min(budget, _PLATEAU)
    ordinary = traits.network_interfaces + sum(traits.other_cards or ()) if traits else _step(vcpus)[2]
    return max(budget - ordinary, 1)


def _step(vcpus: int) -> tuple[int, int, int]:
    return max((step for step in _STEPS if step[0] <= vcpus), default=_STEPS[0])
