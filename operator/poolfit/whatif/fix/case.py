"""A cluster with its findings and its manifests, and what becomes of it under an edit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain

from poolfit.analysis.analyzer import Analysis, Analyzer
from poolfit.analysis.located import located_findings
from poolfit.api.output.check import LocatedFinding
from poolfit.cluster.kinds import NODE, object_key
from poolfit.cluster.state import ClusterState
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.findings.fixes.base import Edit, FixScope
from poolfit.findings.fixes.bounds import beyond_bounds
from poolfit.json_patch import Operation, patched
from poolfit.pods.qos import qos_of
from poolfit.pods.workloads import read_workload
from poolfit.pools.model import PoolModel
from poolfit.quantities import ResourceList
from poolfit.schema import Manifest, faults_of
from poolfit.verdicts.verdicts import Verdicts
from poolfit.whatif.change import Change, Outcome, apply_change
from poolfit.whatif.rollout import restarted

_BEING_DELETED = Operation("add", ("metadata", "deletionTimestamp"), "1970-01-01T00:00:00Z")


@dataclass(frozen=True)
class Case:
    state: ClusterState
    manifests: Mapping[str, Manifest]
    """By `Kind/key`. A cluster's templates may be among them while the state has only their pods."""
    origins: Mapping[str, str]
    is_cut_down: bool = False
    analyzer: Analyzer = field(default_factory=Analyzer)
    doubts: Mapping[tuple[str | None, int | None], str] = field(default_factory=dict)
    """By file and line, what a finding there may depend on."""
    original: "Case | None" = None
    """The user's own, if this one was made from it by edits."""
    edits_analyzer: Analyzer = field(default_factory=partial(Analyzer, most_rows=0))
    """For the cases made from it, which then model again only the pools that an edit touches."""
    resized: Mapping[str, ResourceList] = field(default_factory=dict)
    """The workloads whose requests the edits change, each with the size of its old pods."""
    wide_models: dict[PoolModel, PoolModel] = field(default_factory=dict, init=False)

    def analyze(self, view: ClusterView) -> Analysis:
        return self.analyzer.analyze(view, held={})

    @cached_property
    def view(self) -> ClusterView:
        return replace(self.state.view(with_usage=True), restarted=self.resized)

    @cached_property
    def analysis(self) -> Analysis:
        return self.analyze(self.view)

    @cached_property
    def findings(self) -> list[LocatedFinding]:
        return located_findings(self.analysis, self.view, self.origins)

    @property
    def verdicts(self) -> Verdicts:
        return self.analysis.verdicts

    def is_tentative(self, finding: LocatedFinding) -> bool:
        """Whether it rests on something that the input may lack."""
        return finding.is_tentative or (finding.file, finding.line) in self.doubts

    def may_lack_pool(self, finding: LocatedFinding) -> bool:
        outcomes = (need.outcome for need in self.verdicts.of_workloads if need.owner == finding.subject)
        return any(outcome and outcome.may_lack_pool for outcome in outcomes)

    def qos_of(self, target: str) -> str:
        """The class of a workload's pods, once they are admitted."""
        kind, key = object_key(target)
        workload = read_workload(kind.kind, self.manifests[target], self.state.rules)
        admission = self.state.policies.admit(key.partition("/")[0], workload, self.state.rules)
        return qos_of(admission.spec, self.state.rules)

    def pool_of(self, finding: LocatedFinding) -> str | None:
        """Its own, or the one that comes nearest to taking its workload."""
        outcomes = (need.outcome for need in self.verdicts.of_workloads if need.owner == finding.subject)
        return next(
            iter([*finding.pools, *(outcome.pool for outcome in outcomes if outcome and outcome.pool)]), None
        )

    def scopes_of(self, finding: LocatedFinding) -> Iterator[FixScope]:
        """In that pool, and then for a workload in the others, the nearest first."""
        if self.is_tentative(finding):
            return
        others = (
            entry.pool.name
            for need in self.verdicts.of_workloads
            if need.owner == finding.subject
            for entry in need.trace.refusals
        )
        seen = set()
        for name in chain([self.pool_of(finding) or ""], others):
            view = self.view.pools.get(name)
            if (
                name not in seen
                and isinstance(view, PoolView)
                and (name in finding.pools or not view.inputs.unready)
            ):
                seen.add(name)
                model = self.analysis.models[name]
                yield FixScope(
                    finding, view, model, self.verdicts, self.manifests, self.is_cut_down, self.wide_models
                )

    def edited(self, edits: Sequence[Edit]) -> "Edited | None":
        """None where an object is not at hand, or would not be valid."""
        if any(edit.target not in self.manifests and edit.operations[0].path for edit in edits):
            return None
        manifests = {e.target: patched(self.manifests.get(e.target), e.operations) for e in edits}
        deleted = [edit.target for edit in edits if edit.deletes]
        for target in deleted:
            del manifests[target]
            if object_key(target)[0] is NODE:  # Karpenter's finalizer keeps it until it is drained
                manifests[target] = patched(self.manifests[target], [_BEING_DELETED])
        before = self.state
        for target in manifests.keys() & self.manifests.keys():
            kind, key = object_key(target)
            if key not in before.records(kind):  # so that the change has an earlier self
                before = before.copy()
                faults_of(before.put, kind, key, self.manifests[target])
        applied = {object_key(target): manifest for target, manifest in manifests.items()}
        removed = [object_key(target) for target in deleted if target not in manifests]
        outcome = apply_change(before, Change(applied=applied, removed=removed))
        manifests = {**self.manifests, **manifests}
        targets = {edit.target for edit in edits if _resizes(edit)}
        rolled = restarted(before, outcome.state) if targets else {}
        after = replace(
            self,
            state=outcome.state,
            manifests=manifests,
            original=self.original or self,
            analyzer=self.edits_analyzer,
            resized={**{target: rolled[target] for target in targets & rolled.keys()}, **self.resized},
        )
        return None if outcome.refused else Edited(before, outcome, after)


@dataclass(frozen=True, slots=True)
class Edited:
    before: ClusterState
    outcome: Outcome
    case: Case


def widened_too_far(
    was: Mapping[str, PoolModel], now: Mapping[str, PoolModel], *, is_any_architecture: bool = False
) -> Iterator[str]:
    for name in (name for name in now if name in was):
        yield from beyond_bounds(was[name], now[name], is_any_architecture=is_any_architecture)


def _resizes(edit: Edit) -> bool:
    return any("resources" in operation.path for operation in edit.operations)


def qos_changes(before: Case, after: Case, edits: Sequence[Edit]) -> Iterator[str]:
    for edit in edits:
        if _resizes(edit):
            was, now = (case.qos_of(edit.target) for case in (before, after))
            if was != now:
                loss = ", so a full node evicts them sooner" * (was == "Guaranteed")
                yield f"The QoS class of the pods of {edit.target} goes from {was} to {now}{loss}."
