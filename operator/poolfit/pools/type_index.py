"""A pool's instance types by label, offering and room. A set of types is an integer, one bit each."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, islice
from operator import or_

from poolfit.cluster.daemons import Daemon
from poolfit.instances.types import Offering
from poolfit.pools.bits import grouped, members, union
from poolfit.pools.room.capacity import TypeFit
from poolfit.pools.room.empty_node import Rooms
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.ports import HostPort, first_clash
from poolfit.scheduling.requirements import Requirement

# An offering, and the types that have it.
IndexedOffering = tuple[Offering, int]


@lru_cache(maxsize=16384)
def _one_set(types: int) -> int:
    """Pools order their types much alike, and each set is 200 bytes."""
    return types


class AmountIndex:
    """Types by one amount, for finding all above or below a bound at once."""

    def __init__(self, amounts: Iterable[tuple[int, int]]) -> None:
        by_amount = grouped(amounts)
        self.amounts: list[int] = sorted(by_amount)
        from_the_top = accumulate(map(by_amount.__getitem__, reversed(self.amounts)), or_)
        self._from_here = [*reversed([*map(_one_set, from_the_top)]), 0]

    def at_least(self, amount: int) -> int:
        return self._from_here[bisect_left(self.amounts, amount)]

    def below(self, amount: int) -> int:
        return self._from_here[0] & ~self.at_least(amount)

    def nth(self, types: int, number: int) -> int:
        """The amount of that one of the types, counted from 1 and from the least."""
        return self.amounts[
            bisect_left(self.amounts, number, key=lambda n: (self.below(n + 1) & types).bit_count())
        ]


class ResourceIndex:
    """Types by the room that each has, for finding those that hold a size."""

    def __init__(self, free: Mapping[int, ResourceList]) -> None:
        # A list is a tenth of the size.
        self._free = list(map(free.get, range(max(free, default=-1) + 1)))
        self._by_amount: dict[str, AmountIndex] = {}

    def of(self, position: int) -> ResourceList | None:
        return self._free[position] if position < len(self._free) else None

    def by_amount(self, name: str) -> AmountIndex:
        if (index := self._by_amount.get(name)) is None:
            index = AmountIndex(
                [(n, room.amount(name)) for n, room in enumerate(self._free) if room is not None]
            )
            if any(index.amounts):  # else not kept: a pod can name anything
                self._by_amount[name] = index
        return index

    def holding(self, size: Mapping[str, int], among: int) -> int:
        for name, amount in size.items():
            among &= self.by_amount(name).at_least(amount)
        return among


class _Layer(ResourceIndex):
    """One variant of each type, with the host ports that its daemons take."""

    def __init__(self, variants: Mapping[int, tuple[ResourceList, tuple[HostPort, ...]]]) -> None:
        super().__init__({position: variant[0] for position, variant in variants.items()})
        by_ports = grouped((position, id(variant[1])) for position, variant in variants.items())
        self._by_ports = [(variants[types.bit_length() - 1][1], types) for types in by_ports.values()]
        self._all = union(by_ports.values())

    def free_of(self, ports: Sequence[HostPort]) -> int:
        if not ports:
            return self._all
        return union(types for taken, types in self._by_ports if not first_clash(ports, taken))


class FreeSpace:
    """The room on each usable variant of each type. A pod fits a type if it fits one of its variants."""

    def __init__(self, placed: Iterable[tuple[int, Rooms]]) -> None:
        self._layers: list[_Layer] = []
        left, depth = [entry for entry in placed if entry[1]], 0
        while left:
            self._layers.append(_Layer({position: rooms[depth] for position, rooms in left}))
            depth += 1
            left = [entry for entry in left if len(entry[1]) > depth]

    def holding(self, size: Mapping[str, int], ports: Sequence[HostPort] = ()) -> int:
        return union(layer.holding(size, layer.free_of(ports)) for layer in self._layers)

    def most(
        self,
        name: str,
        is_enough: Callable[[int], bool],
        beside: Mapping[str, int],
        ports: Sequence[HostPort] = (),
    ) -> int:
        """The most of one resource that a pod can request and still have enough types; 0 if none."""
        amounts = sorted({0}.union(*(layer.by_amount(name).amounts for layer in self._layers)))
        too_much = bisect_left(
            amounts, True, key=lambda n: not is_enough(self.holding({**beside, name: n}, ports))
        )
        return amounts[max(too_much - 1, 0)]

    def of(self, position: int) -> list[ResourceList]:
        return [room for layer in self._layers if (room := layer.of(position)) is not None]


class TypeIndex:
    """A pool's matching types. Bit `n` of a set stands for `fits[n]`."""

    def __init__(self, fits: Sequence[TypeFit], offering_keys: frozenset[str]) -> None:
        self.fits = fits
        self._offering_keys = offering_keys
        self.all = (1 << len(fits)) - 1
        self._by_label: dict[str, dict[str, int]] = {}
        self._listed_values: dict[str, dict[str, int]] = {}
        self._by_capacity: dict[str, AmountIndex] = {}

    @cached_property
    def free(self) -> FreeSpace:
        return FreeSpace(enumerate([fit.node.rooms for fit in self.fits]))

    def believed_to_hold(self, size: Mapping[str, int]) -> int:
        """By Karpenter. A type of which its belief is not known is among them."""
        rooms, unknown, overdrawn = self._believed
        return unknown | rooms.holding(size, self.all & ~overdrawn)

    @cached_property
    def _believed(self) -> tuple[ResourceIndex, int, int]:
        rooms = {
            n: fit.node.karpenter_room
            for n, fit in enumerate(self.fits)
            if fit.node.karpenter_room is not None
        }
        overdrawn = union(1 << n for n, room in rooms.items() if min(room.values()) < 0)
        return ResourceIndex(rooms), self.all & ~union(1 << n for n in rooms), overdrawn

    @cached_property
    def usable(self) -> int:
        return union(1 << position for position, fit in enumerate(self.fits) if fit.node.usable)

    @cached_property
    def sold_alike(self) -> list[tuple[tuple[Offering, ...], int]]:
        groups = grouped(enumerate(id(fit.offered.offerings) for fit in self.fits))
        return [(self.fits[types.bit_length() - 1].offered.offerings, types) for types in groups.values()]

    @cached_property
    def offerings(self) -> tuple[IndexedOffering, ...]:
        by_offering: dict[tuple[tuple[str, str], ...], int] = defaultdict(int)
        for offerings, types in self.sold_alike:
            for offering in offerings:
                by_offering[tuple(sorted(offering.items()))] |= types
        return tuple((dict(offering), types) for offering, types in by_offering.items())

    def with_capacity_up_to(self, name: str, most: int) -> int:
        return self._capacities(name).below(most + 1)

    def most_capacity(self, name: str, types: int) -> int:
        return self._capacities(name).nth(types, types.bit_count())

    def _capacities(self, name: str) -> AmountIndex:
        if name not in self._by_capacity:
            amounts = (fit.node.capacity.amount(name) for fit in self.fits)
            self._by_capacity[name] = AmountIndex(enumerate(amounts))
        return self._by_capacity[name]

    def allowed_by(self, requirement: Requirement) -> int:
        """For a label that the type fixes."""
        carriers = self._labelled(requirement.key)
        unlabelled = self.all & ~union(carriers.values()) if requirement.is_negative else 0
        return unlabelled | union(types for value, types in carriers.items() if requirement.allows(value))

    def by_value(self, key: str, offerings: Iterable[IndexedOffering]) -> Mapping[str, int]:
        if key not in self._offering_keys:
            return self._labelled(key)
        values: dict[str, int] = defaultdict(int)
        for offering, types in offerings:
            if key in offering:
                values[offering[key]] |= types
        return values

    def listed_values(self, key: str) -> Mapping[str, int]:
        """As `by_value`, but also with the offerings that the pool rules out."""
        if key not in self._offering_keys:
            return self._labelled(key)
        if key not in self._listed_values:
            alike = grouped(enumerate(id(fit.match.sold.offerings) for fit in self.fits))
            sold = ((self.fits[types.bit_length() - 1].match.sold, types) for types in alike.values())
            offerings = ((offering, types) for offered, types in sold for offering in offered.offerings)
            self._listed_values[key] = dict(self.by_value(key, offerings))
        return self._listed_values[key]

    def lacking(self, min_values: Mapping[str, int], types: int) -> dict[str, int]:
        """The keys with too few values, and how many. Karpenter counts all the values that a type lists."""
        found = {}
        for key, least in min_values.items():
            if key == labels.INSTANCE_TYPE:  # each type is its own value
                count = types.bit_count()
            else:
                count = sum(1 for _ in islice(filter(types.__and__, self.listed_values(key).values()), least))
            if count < least:
                found[key] = count
        return found

    @cached_property
    def by_daemons(self) -> list[tuple[Sequence[Daemon], int]]:
        groups = grouped(enumerate(id(fit.placement) for fit in self.fits))
        return [(self.fits[types.bit_length() - 1].placement.daemons, types) for types in groups.values()]

    def values(self, key: str, types: int) -> list[str]:
        return sorted(
            value for value, carriers in self.by_value(key, self.offerings).items() if carriers & types
        )

    def names(self, types: int) -> Iterator[str]:
        return (self.fits[position].name for position in members(types))

    def _labelled(self, key: str) -> dict[str, int]:
        """The values of the largest types first, since a search for enough values then ends soonest."""
        if key not in self._by_label:
            values: dict[str, int] = {}
            for position in reversed(range(len(self.fits))):
                if (value := self.fits[position].offered.instance_type.labels.get(key)) is not None:
                    values[value] = values.get(value, 0) | 1 << position
            self._by_label[key] = values
        return self._by_label[key]
