"""Whether a candidate clears its finding, and what else it does."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from poolfit.api.output.check import LocatedFinding
from poolfit.api.output.diff import Diff
from poolfit.api.output.fix import Effects
from poolfit.api.v1alpha1.status import Severity
from poolfit.findings.fixes.base import Candidate
from poolfit.findings.proof import Proof, beyond
from poolfit.instances.prices import as_dollars
from poolfit.simulator.demand import PlanError
from poolfit.whatif.diff import NO_OBJECTS, compare
from poolfit.whatif.fix.case import Case, Edited, qos_changes, widened_too_far


@dataclass(frozen=True)
class Trial:
    base: Case
    finding: LocatedFinding
    candidate: Candidate
    edited: Edited

    @cached_property
    def proof(self) -> Proof:
        return Proof(self.finding, self.base.findings, self.edited.case.findings)

    @cached_property
    def objection(self) -> str | None:
        """Why it is not offered."""
        if self.proof.remaining:
            return self.proof.remaining.message
        for need in self.edited.case.verdicts.of_workloads if self.proof.is_of_workload else ():
            # A verdict that has only turned Unknown is no proof.
            outcome = need.outcome if need.owner == self.finding.subject else None
            if outcome and outcome.cause and (outcome.unplaced or not need.trace.fits_now):
                return outcome.why
        try:
            error = next((found for found in self._new if found.severity is Severity.ERROR), None)
        except PlanError as refusal:
            return f"It cannot be tried: {refusal}."
        return f"It would bring the Error {error.code}: {error.message}" if error else None

    @property
    def is_clean(self) -> bool:
        """It brings no Warning either."""
        return not self.effects.new_warnings

    @property
    def needs_judgement(self) -> bool:
        return not self.candidate.only_widens or bool(self._beyond_bounds or self.effects.new_warnings)

    @property
    def caveats(self) -> tuple[str, ...]:
        """What it gives up, and what to know first."""
        qos = qos_changes(self.base, self.edited.case, self.candidate.edits)
        found = (*self.candidate.caveats, *self._beyond_bounds, *qos, *self._drifts())
        lack = "If the pool that it is meant for is missing from the input, nothing needs to change."
        return (*found, lack) if self.base.may_lack_pool(self.finding) else found

    @cached_property
    def _beyond_bounds(self) -> list[str]:
        """Those of the user's own files, so that small steps cannot add up to a large one."""
        first = self.base.original or self.base
        return list(widened_too_far(first.analysis.models, self.edited.case.analysis.models))

    def _drifts(self) -> Iterator[str]:
        """Whether the input has those Nodes or not."""
        for pool in self._diff.pools:
            if pool.drifts_by:
                yield f"Every Node of the pool {pool.name} drifts, and Karpenter replaces it."
            elif pool.may_drift_by:
                yield f"The Nodes of the pool {pool.name} may drift, and Karpenter then replaces them."

    @cached_property
    def effects(self) -> Effects:
        diff, models = self._diff, self.edited.case.analysis.models
        gained = [(pool.name, name) for pool in diff.pools for name in pool.types_gained]
        real = (models[pool].prices.cheapest[name] for pool, name in gained if models[pool].prices.are_real)
        prices = sorted(filter(None, real))
        cleared = beyond(self.base.findings, self.edited.case.findings)
        others = (f for f in cleared if f.severity is not Severity.INFO and f.message != self.finding.message)
        return Effects(
            types_gained=tuple(dict.fromkeys(name for _, name in gained)),
            types_lost=tuple(dict.fromkeys(name for pool in diff.pools for name in pool.types_lost)),
            hourly_prices=tuple(map(as_dollars, prices[:1] + prices[-1:])),
            cost=diff.cost,
            drifted_nodes=diff.drifted_nodes,
            drifted_pools=tuple(pool.name for pool in diff.pools if pool.drifts_by or pool.may_drift_by),
            also_clears=tuple(dict.fromkeys(finding.code for finding in others)),
            new_warnings=tuple(finding for finding in self._new if finding.severity is Severity.WARNING),
        )

    @cached_property
    def _new(self) -> list[LocatedFinding]:
        """By `check` and by `diff`."""
        found = [*self.proof.new, *self._diff.new_findings]
        return list({(f.code, f.subject, f.key, f.severity): f for f in found}.values())

    @cached_property
    def _diff(self) -> Diff:
        base, edited = self.base, self.edited
        analyzers = base.analyze, edited.case.analyze
        return compare(
            edited.before,
            edited.outcome,
            NO_OBJECTS,
            base.origins,
            analyzers=analyzers,
            always_settles=False,
        ).diff
