"""One thing that keeps Karpenter from taking a Node away."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any


class Rule(Enum):
    NOT_INITIALIZED = auto()
    NODE_ANNOTATION = auto()
    POD_ANNOTATION = auto()
    POD_BUDGET = auto()
    SEVERAL_POD_BUDGETS = auto()
    NEVER = auto()
    WHEN_EMPTY = auto()
    BALANCED = auto()
    ZERO_BUDGET = auto()
    UNREADY_NODES = auto()
    BAD_SCHEDULE = auto()
    AT_LIMIT = auto()
    OVER_LIMIT = auto()
    STATIC_LIMIT = auto()
    SEVERAL_REPLACEMENTS = auto()
    MIN_VALUES = auto()
    SPOT_GATE = auto()
    SPOT_TYPES = auto()
    PREFERENCE = auto()


@dataclass(frozen=True, slots=True)
class Blocker:
    """Equal for the Nodes that one change would free."""

    rule: Rule
    subject: str
    """Whose object it is."""
    part: Any = None
    """Of that object: a budget's position, a label's key, a resource, or a pod's term."""
    facts: Any = field(default=None, compare=False)
    """The figures for its wording."""


def subjects_of(blockers: Iterable[Blocker], rule: Rule) -> set[str]:
    return {blocker.subject for blocker in blockers if blocker.rule is rule}
