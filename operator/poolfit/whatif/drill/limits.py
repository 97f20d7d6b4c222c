"""The limits with which an event's pods would get their nodes."""

from collections.abc import Iterator

from poolfit.api.verdict import Cause
from poolfit.cluster.totals import NODES
from poolfit.findings.fixes.base import Candidate, combined
from poolfit.findings.fixes.limits import limits_raised_to
from poolfit.quantities import MILLI, ResourceList
from poolfit.simulator.launching import Launchers
from poolfit.simulator.run import Run
from poolfit.simulator.world import World
from poolfit.whatif.drill.base import Event

# A claim counts against the limits at its largest, so what is launched with none may not be enough.
_PERCENTS = (100, 105, 115, 130, 160, 200)


def higher_limits(event: Event) -> Iterator[Candidate]:
    """From what the pools would run with no limits, upward."""
    verdicts = event.verdicts
    outcomes = (outcome for kind in verdicts.demanded for outcome in verdicts.of_kind(kind))
    names = {outcome.pool for outcome in outcomes if outcome.unplaced and outcome.cause is Cause.LIMITS}
    world = World(verdicts.demand.view, verdicts.pools)
    pools = [pool for pool in world.pools.provisioning if pool.name in names]
    if not pools:
        return
    world.lift_limits({pool.model.subject for pool in pools})
    run = Run(world, verdicts.pods, Launchers(world))
    seen = set()
    for percent in _PERCENTS:
        parts: list[Candidate] = []
        for pool in pools:
            added = (world.nodes[p].state.node for p, node in run.new_nodes.items() if node.pool is pool)
            launched = ResourceList.total(node.capacity | {NODES: MILLI} for node in added)
            limits, left = pool.model.inputs.launch.limits, pool.view.remaining_limits
            needed = {
                name: (limit - left[name] + launched.amount(name)) * percent // 100
                for name, limit in limits.items()
            }
            short = {name: amount for name, amount in needed.items() if amount > limits[name]}
            parts += filter(None, [limits_raised_to(pool.view, short)])
        if parts and (whole := combined(parts)).description not in seen:
            seen.add(whole.description)
            yield whole
