"""Karpenter's algebra of label requirements."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

Operator = Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte"]
NUMERIC_OPERATORS = ("Gt", "Lt", "Gte", "Lte")

_INTEGER = re.compile(r"[+-]?[0-9]{1,63}")


def as_integer(value: str) -> int | None:
    """The value as Go reads a 64-bit integer, which is stricter than `int`."""
    return int(value) if _INTEGER.fullmatch(value) and -(2**63) <= int(value) < 2**63 else None


@dataclass(frozen=True, slots=True)
class Requirement:
    """The values that one key may take: a finite set, or everything but one, within inclusive bounds."""

    key: str
    values: frozenset[str] = frozenset()
    complement: bool = False
    lower: int | None = None
    upper: int | None = None
    min_values: int | None = None

    @classmethod
    def of(
        cls, key: str, operator: Operator, values: Iterable[str] = (), min_values: int | None = None
    ) -> Requirement:
        if operator in NUMERIC_OPERATORS:
            (bound,) = map(int, values)
            lower = {"Gt": bound + 1, "Gte": bound}.get(operator)
            upper = {"Lt": bound - 1, "Lte": bound}.get(operator)
            return cls(key, complement=True, lower=lower, upper=upper, min_values=min_values)
        listed = frozenset(values if operator in ("In", "NotIn") else ())
        return cls(key, listed, complement=operator in ("NotIn", "Exists"), min_values=min_values)

    @property
    def is_negative(self) -> bool:
        """NotIn or DoesNotExist, which a missing label satisfies. A contradiction is DoesNotExist too."""
        return self.complement == bool(self.values)

    def allows(self, value: str | None) -> bool:
        """Whether a label with this value, or None for no label, satisfies the requirement."""
        if value is None:
            return self.is_negative
        return (value in self.values) != self.complement and _within(value, self.lower, self.upper)

    def __and__(self, other: Requirement) -> Requirement:
        both = (self, other)
        min_values = max((side.min_values for side in both if side.min_values), default=None)
        if not self.complement or not other.complement:
            shared = (
                value for value in self.values | other.values if self.allows(value) and other.allows(value)
            )
            return Requirement(self.key, frozenset(shared), min_values=min_values)
        lower = max((side.lower for side in both if side.lower is not None), default=None)
        upper = min((side.upper for side in both if side.upper is not None), default=None)
        if lower is not None and upper is not None and lower > upper:
            return Requirement(self.key, min_values=min_values)
        excluded = frozenset(value for value in self.values | other.values if _within(value, lower, upper))
        return Requirement(self.key, excluded, True, lower, upper, min_values)

    def overlaps(self, other: Requirement) -> bool:
        """Karpenter's test: some value satisfies both, or a missing label does."""
        shared = self & other
        return shared.complement or bool(shared.values) or (self.is_negative and other.is_negative)

    def __str__(self) -> str:
        listed = f"[{', '.join(sorted(self.values))}]"
        if not self.complement:
            return f"{self.key} In {listed}" if self.values else f"{self.key} DoesNotExist"
        parts = [f"NotIn {listed}"] if self.values else []
        parts += [f"{name} {n}" for name, n in (("Gte", self.lower), ("Lte", self.upper)) if n is not None]
        return f"{self.key} {' and '.join(parts) or 'Exists'}"


def _within(value: str, lower: int | None, upper: int | None) -> bool:
    if lower is None and upper is None:
        return True
    number = as_integer(value)
    return number is not None and (lower is None or number >= lower) and (upper is None or number <= upper)


class Requirements(Mapping[str, Requirement]):
    """One requirement per key; entries with the same key are intersected."""

    def __init__(self, entries: Iterable[Requirement] = ()) -> None:
        self._by_key: dict[str, Requirement] = {}
        for entry in entries:
            earlier = self._by_key.get(entry.key)
            self._by_key[entry.key] = earlier & entry if earlier else entry

    def __hash__(self) -> int:
        return hash(frozenset(self._by_key))

    def restricted_to(self, keys: frozenset[str]) -> Requirements:
        return Requirements(entry for key, entry in self._by_key.items() if key in keys)

    def allow(self, labels: Mapping[str, str]) -> bool:
        """Whether a node with exactly these labels satisfies every requirement."""
        return all(entry.allows(labels.get(key)) for key, entry in self._by_key.items())

    def intersect(self, other: Requirements) -> bool:
        """Keys on one side only are ignored."""
        return all(self[key].overlaps(entry) for key, entry in other.items() if key in self._by_key)

    def compatible(self, other: Requirements, may_be_undefined: Container[str]) -> bool:
        """As `intersect`, but a label that only the other asks for is taken to be absent."""
        return self.intersect(other) and all(
            key in self._by_key or entry.is_negative or key in may_be_undefined
            for key, entry in other.items()
        )

    def named_values(self, key: str) -> frozenset[str]:
        """The values of a finite requirement; none where the key is open or absent."""
        entry = self._by_key.get(key)
        return entry.values if entry and not entry.complement else frozenset()

    def __getitem__(self, key: str) -> Requirement:
        return self._by_key[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_key)

    def __len__(self) -> int:
        return len(self._by_key)
