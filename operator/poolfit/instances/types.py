"""An instance type, as any catalog describes it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from poolfit.quantities import CPU, MEMORY
from poolfit.scheduling import labels
from poolfit.schema import Resources

# One way to buy a type, as the labels that the node would get: region, zone, capacity type, tenancy.
Offering = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Ec2Traits:
    network_interfaces: int
    """On the default network card, the only one that pods use."""
    addresses_per_interface: int
    instance_store_gb: int


@dataclass(frozen=True, slots=True)
class InstanceType:
    name: str
    labels: Mapping[str, str]
    capacity: Resources
    ec2: Ec2Traits | None = None
    measured: bool = False
    """Its capacity is what Nodes report."""

    @property
    def is_advertised(self) -> bool:
        """Whether its memory is EC2's figure, of which a node sees less."""
        return self.ec2 is not None and not self.measured

    @property
    def size_order(self) -> tuple[int, int, str]:
        return self.capacity.amount(CPU), self.capacity.amount(MEMORY), self.name


@dataclass(frozen=True, slots=True)
class OfferedType:
    """A type and its offerings in one region."""

    instance_type: InstanceType
    offerings: tuple[Offering, ...]
    prices: Mapping[tuple[str | None, str | None], Fraction] = field(default_factory=dict)
    """Per hour, by zone and capacity type."""


def values_of(key: str, offered_types: Iterable[OfferedType]) -> set[str]:
    """The values that these types carry themselves. A custom label has none, as in Karpenter."""
    if key in labels.OFFERING_KEYS:
        distinct = {id(offered.offerings): offered.offerings for offered in offered_types}.values()
        return {offering[key] for offerings in distinct for offering in offerings if key in offering}
    return {
        offered.instance_type.labels[key] for offered in offered_types if key in offered.instance_type.labels
    }
