"""When a change is a remedy: its finding is gone, and it brings no Error. A status and `fix` both ask."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from poolfit.api.output.check import LocatedFinding
from poolfit.api.v1alpha1.status import Severity


@dataclass(frozen=True)
class Proof:
    finding: LocatedFinding
    before: Sequence[LocatedFinding]
    after: Sequence[LocatedFinding]

    @property
    def is_of_workload(self) -> bool:
        return bool(self.finding.cause) and not self.finding.subject.startswith("NodePool/")

    @cached_property
    def remaining(self) -> LocatedFinding | None:
        """The finding as it then is. A workload's may have another code, and one that turns Info is gone."""
        was = self.finding
        for found in (found for found in self.after if found.subject == was.subject):
            is_same = (found.code, found.key) == (was.code, was.key) and found.pools[:1] == was.pools[:1]
            is_kept = found.severity is not Severity.INFO or was.severity is Severity.INFO
            if is_kept and (is_same or (self.is_of_workload and found.cause)):
                return found
        return None

    @cached_property
    def new(self) -> list[LocatedFinding]:
        return list(beyond(self.after, self.before))

    @property
    def left_to_fix(self) -> LocatedFinding | None:
        """The finding, or a new Error. None for a remedy."""
        return self.remaining or next((found for found in self.new if found.severity is Severity.ERROR), None)


def beyond(findings: Sequence[LocatedFinding], others: Sequence[LocatedFinding]) -> Iterator[LocatedFinding]:
    """Those that the other side lacks, or has only at a lower severity."""
    ranks: dict[tuple[object, ...], int] = {}
    for other in sorted(others, key=lambda other: -other.severity.rank):
        ranks |= {
            (pool, other.code, other.subject, other.key): other.severity.rank for pool in other.pools or [""]
        }
    for finding in findings:
        identity, rank = (finding.code, finding.subject, finding.key), finding.severity.rank
        if pools := [pool for pool in finding.pools or [""] if ranks.get((pool, *identity), rank + 1) > rank]:
            yield finding.model_copy(update={"pools": tuple(filter(None, pools))})
