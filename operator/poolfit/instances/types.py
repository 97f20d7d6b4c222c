"""An instance type, as any catalog describes it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from poolfit.instances.memory import MemoryFit
from poolfit.instances.network import PodNetwork
from poolfit.instances.prices import PriceKey, TypePrices
from poolfit.instances.settings import NodeSettings
from poolfit.quantities import CPU, MEMORY
from poolfit.scheduling import labels
from poolfit.schema import Resources

# One way to buy a type, as the labels that the node would get, such as its zone and capacity type.
Offering = Mapping[str, str]


class CloudDefaults(NamedTuple):
    """What a cloud makes of a type's nodes where neither the type nor the settings say. Sizes are bytes."""

    memory_set_aside: int = 0
    """Taken from the advertised memory before the share below."""
    vm_memory_overhead: Fraction | None = None
    memory_fit: MemoryFit | None = None
    max_pods: int | None = None
    interface_pods: int | None = None
    """The pods that all its network interfaces could hold."""
    local_disk: int | None = None
    """The local disks, if ephemeral storage is on them."""
    local_disks: int = 0
    """Their number, where a reservation follows it."""
    disk: int | None = None
    devices: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True, slots=True)
class InstanceType:
    """A kind of machine. A provider that knows more of its own types subclasses this."""

    name: str
    labels: Mapping[str, str]
    capacity: Resources
    measured: bool = False
    """Its capacity is what Nodes report."""

    @property
    def is_advertised(self) -> bool:
        """Whether its memory is the cloud's own figure, of which a node sees less."""
        return False

    @property
    def needs_spot_price(self) -> bool:
        """Whether a spot offering with no price counts as not sold."""
        return True

    @property
    def size_order(self) -> tuple[int, int, str]:
        return self.capacity.amount(CPU), self.capacity.amount(MEMORY), self.name

    @property
    def family(self) -> object:
        """What it shares with the types whose nodes lose memory alike. None if there are none."""
        return None

    def pod_addresses(self, network: PodNetwork) -> int | None:
        """How many pods the CNI can run on a node, if that is limited. A setting not shown is off."""
        return None

    def cloud_defaults(self, settings: NodeSettings) -> CloudDefaults:
        return CloudDefaults()


@dataclass(frozen=True, slots=True)
class OfferedType:
    """A type and its offerings in one region."""

    instance_type: InstanceType
    offerings: tuple[Offering, ...]
    prices: TypePrices | None = None


@dataclass(frozen=True, slots=True)
class Catalog:
    """A user's own types."""

    types: tuple[OfferedType, ...]
    prices_as_of: str | None
    region: str | None = None


def price_key(offering: Offering) -> PriceKey:
    return offering.get(labels.ZONE), offering.get(labels.CAPACITY_TYPE)


class PriceKeys:
    """The zones and capacity types of a type's offerings, worked out once for types that are sold alike."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[object, frozenset[PriceKey]]] = {}

    def of(self, offered: OfferedType) -> frozenset[PriceKey]:
        offerings = offered.offerings
        if id(offerings) not in self._known:
            self._known[id(offerings)] = offerings, frozenset(map(price_key, offerings))
        return self._known[id(offerings)][1]


def values_of(key: str, types: Collection[OfferedType]) -> set[str]:
    """The values that these types or their offerings carry. A custom label has none, as in Karpenter."""
    if fixed := {t.instance_type.labels[key] for t in types if key in t.instance_type.labels}:
        return fixed
    distinct = {id(offered.offerings): offered.offerings for offered in types}.values()
    return {offering[key] for offerings in distinct for offering in offerings if key in offering}
