"""Label selectors, and the labels of the objects that they pick."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from pydantic import Field, model_validator

from poolfit.scheduling.requirements import NUMERIC_OPERATORS, Requirement, as_integer
from poolfit.schema import Labels, Model

# Yes, no, or None where the input does not show it.
Answer = bool | None


class Expression(Model):
    """One condition of a selector."""

    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[str, ...] = ()

    @property
    def is_well_formed(self) -> bool:
        if self.operator in NUMERIC_OPERATORS:
            return len(self.values) == 1 and as_integer(self.values[0]) is not None
        return bool(self.values) == (self.operator in ("In", "NotIn"))


class _LabelExpression(Expression):
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]

    @model_validator(mode="after")
    def _check_values(self) -> "_LabelExpression":
        if not self.is_well_formed:
            raise ValueError(f"{self.operator} {'takes no' if self.values else 'needs'} values")
        return self


class LabelSelector(Model):
    match_labels: Labels = Field(default_factory=dict)
    match_expressions: tuple[_LabelExpression, ...] = ()

    def clause(self) -> tuple[Requirement, ...]:
        equal = (Requirement.of(key, "In", [value]) for key, value in sorted(self.match_labels.items()))
        return (*equal, *(Requirement.of(e.key, e.operator, e.values) for e in self.match_expressions))


@dataclass(frozen=True, slots=True, eq=False, weakref_slot=True)
class ObjectLabels:
    """The labels of a pod, a namespace or a volume. Pods are many, so keys and values are kept apart."""

    namespace: str
    keys: tuple[str, ...]
    values: tuple[str, ...]
    known: frozenset[str] | None
    """The only keys that the input shows, as a snapshot does; None for all."""

    def get(self, key: str) -> str | None:
        return self.values[self.keys.index(key)] if key in self.keys else None

    def shows(self, key: str) -> bool:
        return self.known is None or key in self.known or key in self.keys

    def match(self, clause: Iterable[Requirement]) -> Answer:
        answer: Answer = True
        for requirement in clause:
            if not self.shows(requirement.key):
                answer = None
            elif not requirement.allows(self.get(requirement.key)):
                return False
        return answer

    def only(self, keys: Collection[str]) -> tuple[object, ...]:
        """Equal for two objects that no selector on these keys can tell apart."""
        pairs = frozenset(pair for pair in zip(self.keys, self.values, strict=True) if pair[0] in keys)
        return self.namespace, pairs, self.known
