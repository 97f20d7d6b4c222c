"""Karpenter's events on the Nodes that stay, beside what the simulator finds for those."""

import asyncio
from collections import Counter

from poolfit.pools.bits import members
from poolfit.pools.model import models_of
from poolfit.scheduling import labels
from poolfit.simulator.disruption.blockers import Blocker, Rule
from poolfit.simulator.disruption.budgets import Reason
from poolfit.simulator.disruption.consolidation import judge
from poolfit.sources.karpenter_metrics import live_prices
from poolfit.verdicts.nodes.fates import by_subject, workloads_on
from poolfit.verdicts.nodes.settlement import Settlement
from poolfit.verdicts.verdicts import Verdicts
from tests.builders import cluster_of

UNPLACED, DEARER = "unplaced", "dearer"
# By a part of Karpenter's message. It looks at the gate, and at minValues, even if no type is cheaper.
_OF_TRIALS = {
    "Not all pods would schedule": {UNPLACED},
    "Can't remove without creating": {Rule.SEVERAL_REPLACEMENTS},
    "Can't replace with a cheaper node": {DEARER},
    "Filtering by price": {Rule.MIN_VALUES, DEARER},
    "SpotToSpotConsolidation is disabled": {Rule.SPOT_GATE, DEARER},
    "SpotToSpotConsolidation requires": {Rule.SPOT_TYPES},
}
_OF_NODES = {
    "isn't initialized": {Rule.NOT_INITIALIZED},
    "is blocked through": {Rule.NODE_ANNOTATION},
    'od has "karpenter.sh/do-not-disrupt"': {Rule.POD_ANNOTATION},
    "db prevents pod evictions": {Rule.POD_BUDGET},
    "multiple PDBs": {Rule.SEVERAL_POD_BUDGETS},
    "has consolidation disabled": {Rule.NEVER},
    "policy WhenEmpty": {Rule.WHEN_EMPTY},
    **{f"disruption reason {reason}": {reason} for reason in Reason},
}


def ends_of(answers):
    """Of each run that ends differently, what tells it apart and its events."""
    ends = {}
    for answer in answers:
        pods = {
            n["name"]: Counter(p.split("/")[1].partition("-")[0] for p in n["pods"] or ())
            for n in answer["nodes"]
        }
        layout = _layout(
            (n["instanceType"], n["zone"], n["capacityType"], pods[n["name"]]) for n in answer["nodes"]
        )
        for node in answer["nodes"]:
            said = ends.setdefault(layout, {}).setdefault(
                f"{node['name']} {sorted(pods[node['name']].items())}", []
            )
            said += (text for text in node.get("reasons", ()) if text not in said)
    return ends


def compare_reasons(manifests, prices, ends):
    """How many Nodes were compared, and those that disagree. A trial is compared only in a like cluster."""
    cluster = cluster_of(*manifests)
    cluster.discover()
    cluster.set_live_prices(asyncio.run(live_prices(str(prices))))
    view = cluster.view(with_usage=True)
    settlement = Settlement(Verdicts(view, models_of(view)))
    nodes = [settlement.world.nodes[position] for position in members(settlement.world.present)]
    keys = labels.INSTANCE_TYPE, labels.ZONE, labels.CAPACITY_TYPE
    layout = _layout((*map(usage.state.node.labels.get, keys), _apps(usage)) for usage in nodes)
    compared, apart = 0, []
    for name, candidate in settlement.staying.items():
        key, ours = (
            f"{name} {sorted(_apps(candidate.usage).items())}",
            _found(settlement.disruption, candidate),
        )
        said = {text for end in ends.values() for text in end.get(key, ())}
        of_node = [rules for text in said for part, rules in _OF_NODES.items() if part in text]
        of_trial = [
            r for text in ends.get(layout, {}).get(key, ()) for part, r in _OF_TRIALS.items() if part in text
        ]
        compared += bool(of_node or of_trial)
        if not all(rules & ours for rules in of_node) or (of_trial and not any(r & ours for r in of_trial)):
            apart.append(f"{name}: Karpenter {sorted(text[:90] for text in said)}, poolfit {ours}")
    return compared, apart


def _found(disruption, candidate):
    found = {b.rule for b in disruption.candidates.blockers(candidate, Reason.UNDERUTILIZED)}
    found |= {reason for reason in Reason if isinstance(disruption.allowed(candidate.pool, reason), Blocker)}
    if candidate.drift and disruption.replacement(candidate).unplaced:
        found.add(UNPLACED)
    move = judge(disruption.mover.move([candidate], candidate.pods), disruption.launchers, disruption.fleet)
    found |= {blocker.rule for blocker in move.blockers}
    return found | {name for name, holds in ((UNPLACED, move.unplaced), (DEARER, move.is_dearer)) if holds}


def _apps(usage):
    return {subject.rpartition("/")[2]: count for subject, count in by_subject(workloads_on(usage)).items()}


def _layout(nodes):
    return repr(sorted((*kind, sorted(pods.items())) for *kind, pods in nodes))
