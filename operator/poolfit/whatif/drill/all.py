"""The drills that are asked for, one after the other."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

from poolfit.api.output.drill import Drill, DrillItem, Result
from poolfit.api.output.plan import Plan
from poolfit.simulator.demand import PlanError
from poolfit.simulator.disruption.timeline import Timing
from poolfit.verdicts.waiting import stall_notes
from poolfit.whatif.drill.base import Rehearsal, with_fix
from poolfit.whatif.drill.peak import peak
from poolfit.whatif.drill.replace import pools_to_replace, replace_pool
from poolfit.whatif.drill.rollouts import rollouts
from poolfit.whatif.drill.zone_loss import zone_loss, zones_of
from poolfit.whatif.fix.case import Case
from poolfit.whatif.plan.result import plan_of
from poolfit.whatif.replacement import timing_notes
from poolfit.wording import counted

_NOTHING_TO_DO = {
    Drill.ZONE_LOSS: "The input shows no Node that has a zone.",
    Drill.REPLACE: "The input shows no Node of Karpenter's.",
}


class Drilling:
    """Raises PlanError if the cluster cannot be planned even as it is."""

    def __init__(
        self, case: Case, wanted: Collection[Drill], timing: Timing, on_step: Callable[[str, int, int], None]
    ) -> None:
        self._case, self._timing, self._on_step = case, timing, on_step
        self._today: Plan = plan_of(case.verdicts)
        self.rehearsals = [each for drill in Drill if drill in wanted for each in self._of(drill)]

    def not_checked(self) -> Iterator[str]:
        if waiting := sum(entry.count for entry in self._today.unplaced):
            yield f"{counted(waiting, 'pod')} with no node today, unless autoscaled. See `poolfit plan`."
        yield from stall_notes(self._case.view)
        yield from dict.fromkeys(note for each in self.rehearsals for note in each.notes)
        yield from timing_notes(self._timing, [pool for each in self.rehearsals for pool in each.timed_pools])
        if not self._case.view.is_complete:
            yield "Whatever the cluster holds beside these files, such as Nodes, DaemonSets and other pods."

    def _of(self, drill: Drill) -> Iterator[Rehearsal]:
        self._on_step(drill, 0, 1)
        if drill is Drill.ROLLOUT:
            yield from rollouts(self._case)
            return
        parts = self._parts(drill)
        for number, (subject, rehearse) in enumerate(parts):
            self._on_step(drill, number, len(parts))
            try:
                yield with_fix(self._case, rehearse)
            except PlanError as error:
                yield _unknown(drill, subject, f"It cannot be simulated: {error}.")
        if not parts:
            yield _unknown(drill, None, _NOTHING_TO_DO[drill])

    def _parts(self, drill: Drill) -> Sequence[tuple[str | None, Callable[[Case], Rehearsal]]]:
        if drill is Drill.PEAK:
            return [(None, partial(peak, self._today))]
        if drill is Drill.ZONE_LOSS:
            return [(zone, partial(zone_loss, self._today, zone)) for zone in zones_of(self._case.view)]
        return [(name, partial(replace_pool, self._timing, name)) for name in pools_to_replace(self._case)]


def _unknown(drill: Drill, subject: str | None, message: str) -> Rehearsal:
    return Rehearsal(DrillItem(drill=drill, subject=subject, result=Result.UNKNOWN, message=message))
