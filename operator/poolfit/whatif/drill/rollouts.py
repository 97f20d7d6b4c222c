"""Each workload gets a new template, and replaces its pods by its own strategy."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from poolfit.api.output.drill import Drill, DrillItem, Result
from poolfit.findings.fixes.strategies import without_surge
from poolfit.verdicts.rollouts.verdict import RolloutVerdict
from poolfit.whatif.drill.base import Rehearsal, with_fix
from poolfit.whatif.fix.case import Case
from poolfit.wording import counted

# Each proof analyses the cluster again.
_MOST_FIXES, _PODS_FOR_FIXES = 10, 20_000


def rollouts(case: Case) -> Iterator[Rehearsal]:
    found = list(case.verdicts.rollouts.every())
    fixes_left = min(_PODS_FOR_FIXES // (len(case.state.pods) + 1) or 1, _MOST_FIXES)
    assumed = counted(sum(each.is_assumed for each in found), "workload")
    notes = [f"The strategies of {assumed}, which the input does not show. The defaults stand in."]
    for each in found:
        rehearsal = _rehearsal(case, each)
        if each.is_deadlock and not each.is_unknown and (fixes_left := fixes_left - 1) >= 0:
            rehearsal = with_fix(case, partial(_again, each.subject))
        yield replace(rehearsal, notes=notes * each.is_assumed)
    if not found:
        is_certain = case.view.is_complete and not case.view.nodes
        message = "The input shows no Deployment or StatefulSet that has pods."
        yield Rehearsal(
            DrillItem(
                drill=Drill.ROLLOUT, result=Result.PASS if is_certain else Result.UNKNOWN, message=message
            )
        )


def _again(subject: str, case: Case) -> Rehearsal:
    return _rehearsal(case, case.verdicts.rollouts.of(subject))


def _rehearsal(case: Case, verdict: RolloutVerdict) -> Rehearsal:
    item = DrillItem(
        drill=Drill.ROLLOUT,
        subject=verdict.subject,
        result=Result.UNKNOWN if verdict.is_unknown else Result.FAIL if verdict.why else Result.PASS,
        pending=verdict.pending,
        message=verdict.why or "It finishes.",
        summary=verdict.stop if verdict.is_deadlock and not verdict.is_unknown else None,
    )
    return Rehearsal(item, partial(without_surge, case.manifests, verdict.subject))
