"""Every autoscaler at its maximum."""

from functools import partial

from poolfit.api.output.drill import Drill, DrillItem, Result
from poolfit.api.output.plan import Plan
from poolfit.cluster.kinds import AUTOSCALERS
from poolfit.instances.prices import as_dollars, price_of
from poolfit.pods.workloads import SCALED_JOB
from poolfit.simulator.demand import replica_counts
from poolfit.simulator.scenario import Scale, Scenario
from poolfit.whatif.drill.base import Event, Rehearsal, stranded
from poolfit.whatif.drill.limits import higher_limits
from poolfit.whatif.fix.case import Case
from poolfit.wording import counted, listed, monthly


def peak(today: Plan, case: Case) -> Rehearsal:
    view = case.view
    stated = {template.run_by or template.workload.owner for template in view.templates}
    known = stated.union(owner for owner, count in replica_counts(view).items() if count)
    targets, unseen = sorted(view.bounds.keys() & known), sorted(view.bounds.keys() - known)
    unseen += sorted(owner for owner in stated if owner.startswith(f"{SCALED_JOB}/"))
    is_unread = any(kind in case.state.refused for kind in AUTOSCALERS)
    if not view.bounds:
        is_certain = view.is_complete and bool(view.templates) and not (is_unread or unseen)
        message = (
            "There is no autoscaler." if is_certain else "The input shows no autoscaler that poolfit models."
        )
        return Rehearsal(
            DrillItem(drill=Drill.PEAK, result=Result.PASS if is_certain else Result.UNKNOWN, message=message)
        )
    event = Event(case, Scenario(scales=dict.fromkeys(targets, Scale(None))), today)
    plan, result = event.plan, event.result
    cost = price_of(plan.kept_hourly_cost) + price_of(plan.hourly_cost)
    nodes = sum(not state.node.virtual for state in event.verdicts.cluster.nodes) + len(plan.nodes)
    more = (
        stranded(event.unplaced, plan.pods)
        if event.unplaced
        else f"every new pod ({event.placed}) {'would' if result is Result.PASS else 'may'} get a node"
    )
    bill = f"{counted(nodes, 'node')} ({len(plan.nodes)} new)" + f" at {monthly(cost)} a month" * bool(cost)
    sentences = [f"With {counted(len(targets), 'autoscaler')} at the maximum, {more}, on {bill}."]
    if result is Result.UNKNOWN:
        sentences.append(event.doubt())
    elif result is Result.PASS and (unseen or is_unread):
        result = Result.UNKNOWN
        sentences.append(
            f"It leaves out {listed(unseen, most=3) or 'the autoscalers that could not be read'}."
        )
    item = DrillItem(
        drill=Drill.PEAK,
        result=result,
        pending=event.pending,
        message=" ".join(filter(None, sentences)),
        unplaced=event.unplaced,
        nodes=nodes,
        hourly_cost=as_dollars(cost),
    )
    return Rehearsal(item, partial(higher_limits, event))
