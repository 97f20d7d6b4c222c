"""Amounts by resource name."""

from __future__ import annotations

from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping
from functools import lru_cache

from poolfit.quantities.quantity import Family, Quantity, divide_away_from_zero, of_nanos

CPU = "cpu"
MEMORY = "memory"
PODS = "pods"
STORAGE = "ephemeral-storage"

# What every kubelet reports. Devices come and go with their plugins.
CORE_RESOURCES = (CPU, MEMORY, PODS, STORAGE)

MILLI = 1000


def is_hugepages(name: str) -> bool:
    return name.startswith("hugepages-")


def is_bytes(name: str) -> bool:
    return name in (MEMORY, STORAGE) or is_hugepages(name)


def _as_quantity(name: str, millis: int) -> Quantity:
    families = (Family.BINARY, Family.DECIMAL) if is_bytes(name) else (Family.DECIMAL,)
    return min((of_nanos(millis * 10**6, family) for family in families), key=lambda amount: len(str(amount)))


@lru_cache(maxsize=4096)
def format_amount(name: str, millis: int) -> str:
    """A quantity string that loses nothing: the shortest suffix for bytes, a plain number for counts."""
    if is_bytes(name):
        return str(_as_quantity(name, millis))
    return f"{millis}m" if millis % MILLI else str(millis // MILLI)


class ResourceList(Mapping[str, int]):
    """An immutable map of resource name to thousandths of a unit, the precision that the API server stores.

    A name that is absent differs from one that is zero: defaulting fills in only the former.
    """

    __slots__ = ("_millis",)

    def __init__(self, millis: Mapping[str, int] | None = None) -> None:
        self._millis: dict[str, int] = dict(millis.items()) if millis else {}

    @classmethod
    def of_units(cls, units: Mapping[str, int]) -> ResourceList:
        return cls({name: amount * MILLI for name, amount in units.items()})

    @classmethod
    def total(cls, lists: Iterable[ResourceList]) -> ResourceList:
        result: dict[str, int] = {}
        for resources in lists:
            for name, amount in resources._millis.items():
                result[name] = result.get(name, 0) + amount
        return _owning(result)

    @classmethod
    def largest(cls, lists: Iterable[ResourceList]) -> ResourceList:
        """The maximum of each name, among the lists that have it."""
        result: dict[str, int] = {}
        for resources in lists:
            for name, amount in resources.items():
                result[name] = max(amount, result.get(name, amount))
        return cls(result)

    @classmethod
    def min_present(cls, lists: Iterable[ResourceList]) -> ResourceList:
        """The minimum of each name, among the lists that have it."""
        result: dict[str, int] = {}
        for resources in lists:
            for name, amount in resources.items():
                result[name] = min(amount, result.get(name, amount))
        return cls(result)

    @classmethod
    def min_or_zero(cls, lists: Iterable[ResourceList]) -> ResourceList:
        """The minimum of each name, which is zero if some list lacks it."""
        distinct = set(lists)
        names = {name for resources in distinct for name in resources}
        return cls({name: min(resources.amount(name) for resources in distinct) for name in names})

    def amount(self, name: str) -> int:
        return self._millis.get(name, 0)

    def holds(self, wanted: Mapping[str, int]) -> bool:
        own = self._millis
        for name, amount in wanted.items():  # noqa: SIM110, in half the time of all()
            if amount > own.get(name, 0):
                return False
        return True

    def short_of(self, wanted: Mapping[str, int]) -> ResourceList:
        """By how much, for the names of which it has too little."""
        gaps = ((name, amount - self.amount(name)) for name, amount in sorted(wanted.items()))
        return _owning({name: gap for name, gap in gaps if gap > 0})

    def as_scheduled(self) -> ResourceList:
        """Rounded up as the scheduler counts a pod: cpu in millicores, all else in whole units."""
        return ResourceList(
            {
                name: amount if name == CPU else divide_away_from_zero(amount, MILLI) * MILLI
                for name, amount in self.items()
            }
        )

    def only(self, wanted: Callable[[str], bool]) -> ResourceList:
        return ResourceList({name: amount for name, amount in self.items() if wanted(name)})

    def without_zeros(self) -> ResourceList:
        if all(self._millis.values()):
            return self
        return ResourceList({name: amount for name, amount in self.items() if amount})

    def to_quantities(self) -> dict[str, Quantity]:
        return {name: _as_quantity(name, amount) for name, amount in sorted(self.items())}

    def to_strings(self) -> dict[str, str]:
        return {name: format_amount(name, amount) for name, amount in sorted(self.items())}

    def __add__(self, other: ResourceList) -> ResourceList:
        return self._combined(other, 1)

    def __sub__(self, other: ResourceList) -> ResourceList:
        return self._combined(other, -1)

    def __mul__(self, count: int) -> ResourceList:
        return (
            self if count == 1 else _owning({name: amount * count for name, amount in self._millis.items()})
        )

    def _combined(self, other: ResourceList, sign: int) -> ResourceList:
        millis = self._millis.copy()
        for name, amount in other._millis.items():
            millis[name] = millis.get(name, 0) + sign * amount
        return _owning(millis)

    def __or__(self, other: Mapping[str, int]) -> ResourceList:
        """This list with the other's names replaced or added."""
        return _owning({**self._millis, **(other._millis if type(other) is ResourceList else other)})

    def items(self) -> ItemsView[str, int]:
        return self._millis.items()

    def __getitem__(self, name: str) -> int:
        return self._millis[name]

    def __contains__(self, name: object) -> bool:
        return name in self._millis

    def __iter__(self) -> Iterator[str]:
        return iter(self._millis)

    def __len__(self) -> int:
        return len(self._millis)

    def __eq__(self, other: object) -> bool:
        return self._millis == other._millis if isinstance(other, ResourceList) else NotImplemented

    def __hash__(self) -> int:
        return hash(frozenset(self._millis.items()))

    def __repr__(self) -> str:
        return f"ResourceList({self.to_strings()})"


def _owning(millis: dict[str, int]) -> ResourceList:
    """Without the copy that the constructor makes."""
    resources = object.__new__(ResourceList)
    resources._millis = millis
    return resources
