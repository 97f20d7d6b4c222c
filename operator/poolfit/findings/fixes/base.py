"""What a fixer is given, and what it proposes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property, reduce

from poolfit.api.v1alpha1.status import Finding
from poolfit.api.verdict import Cause, Verdict
from poolfit.cluster.kinds import KARPENTER_POOL, NODE_POOL
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.view import PoolView
from poolfit.json_patch import Operation
from poolfit.pools.model import PoolModel
from poolfit.schema import Manifest
from poolfit.verdicts.verdicts import Verdicts, WorkloadVerdict

DELETE = Operation("remove", ())


class Reach(IntEnum):
    """What a change touches, the least invasive first."""

    POOL = 0
    WORKLOAD = 1
    NODES = 2
    PROTECTION = 3


@dataclass(frozen=True, slots=True)
class Edit:
    target: str
    """As `Kind/key`, by the kind's title."""
    operations: tuple[Operation, ...]

    @property
    def deletes(self) -> bool:
        return DELETE in self.operations


@dataclass(frozen=True, slots=True)
class Candidate:
    """A change that has not been tried yet."""

    description: str
    """An order, with no full stop."""
    edits: tuple[Edit, ...]
    reach: Reach
    caveats: tuple[str, ...] = ()
    only_widens: bool = False
    """It lets a pool have further sizes, families or generations, and changes nothing else."""

    def followed_by(self, other: "Candidate") -> "Candidate":
        by_target: dict[str, tuple[Operation, ...]] = {}
        for edit in (*self.edits, *other.edits):
            by_target[edit.target] = by_target.get(edit.target, ()) + edit.operations
        return Candidate(
            f"{self.description}, and {other.description[0].lower()}{other.description[1:]}",
            tuple(Edit(*entry) for entry in by_target.items()),
            max(self.reach, other.reach),
            tuple(dict.fromkeys(self.caveats + other.caveats)),
            self.only_widens and other.only_widens,
        )


def candidate(
    description: str, target: str, operations: Iterable[Operation], reach: Reach, *caveats: str | None
) -> Candidate:
    return Candidate(description, (Edit(target, tuple(operations)),), reach, tuple(filter(None, caveats)))


def combined(parts: Iterable[Candidate]) -> Candidate:
    """They were made for the same manifests, so each list loses its later entries first."""
    whole = reduce(Candidate.followed_by, parts)
    edits = []
    for edit in whole.edits:
        removals = {each.path: each for each in edit.operations if each.op == "remove"}
        others = (each for each in edit.operations if each.op != "remove")
        edits.append(
            Edit(edit.target, (*others, *(removals[path] for path in sorted(removals, reverse=True))))
        )
    return replace(whole, edits=tuple(edits))


def shown(target: str) -> str:
    """By the kind that its manifest states."""
    return target.replace(f"{KARPENTER_POOL.title}/", f"{KARPENTER_POOL.kind}/", 1)


def template_owner(view: PoolView) -> str | None:
    """The object that holds the pool's requirements. A node group that was discovered has none."""
    if follows := view.inputs.follows:
        return f"{KARPENTER_POOL.title}/{follows}"
    return f"{NODE_POOL.title}/{view.pool.name}" if view.inputs.spec.template else None


@dataclass(frozen=True)
class FixScope:
    """A finding, and the pool that it is of or that comes nearest."""

    finding: Finding
    view: PoolView
    model: PoolModel
    verdicts: Verdicts
    manifests: Mapping[str, Manifest]
    """Of the objects that can be changed, by `Kind/key`."""
    is_cut_down: bool = False
    """They may come from a snapshot, which leaves most of a container's variables out."""
    wide_models: dict[PoolModel, PoolModel] = field(default_factory=dict)
    """Shared by the findings of one state, as each takes as long as a report."""

    @property
    def pool(self) -> str:
        """The object that holds its template. Empty if there is none."""
        return template_owner(self.view) or ""

    @cached_property
    def need(self) -> WorkloadVerdict | None:
        """The most urgent that the finding is about."""
        is_loop = self.finding.cause == Cause.LAUNCH_LOOP
        unmet = (
            need
            for need in self.verdicts.of_workloads
            if need.outcome and need.outcome.verdict is not Verdict.FITS_NOW
            if need.owner == self.finding.subject
            or (
                is_loop
                and (need.outcome.cause, need.outcome.pool) == (Cause.LAUNCH_LOOP, self.view.pool.name)
            )
        )
        return max(unmet, key=lambda need: need.urgency, default=None)

    @property
    def may_lack_pool(self) -> bool:
        """Its workload matches no pool, and may be meant for one that the input lacks."""
        return bool(self.need and self.need.outcome and self.need.outcome.may_lack_pool)

    @cached_property
    def workloads(self) -> list[WorkloadShape]:
        """The shapes of the workload that it is about. None for a finding on the pool."""
        owner = self.need.owner if self.need else self.finding.subject
        waiting = (need.trace.workload for need in self.verdicts.of_workloads if need.owner == owner)
        running = (s.workload for s in self.view.totals.load.shapes if s.owner == owner and not s.is_outdated)
        return list({w.requirements: w for w in (*waiting, *running) if w}.values())

    @property
    def owner(self) -> str | None:
        """That workload, if it can be changed."""
        owner = self.need.owner if self.need else self.finding.subject
        return owner if self.workloads and owner in self.manifests else None


# Versions of one change, the smallest first. The first that works is taken.
Versions = Iterable[Candidate]
Fixer = Callable[[FixScope], Iterable[Versions]]
