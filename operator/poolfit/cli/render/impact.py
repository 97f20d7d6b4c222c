"""A change's nodes, dollars and disrupted pods, in words."""

from collections import defaultdict
from collections.abc import Iterator

from poolfit.api.output.diff import Diff
from poolfit.findings.changes import PODS_PREEMPTED
from poolfit.instances.prices import price_of
from poolfit.wording import counted, duration, listed, monthly


def effect_phrases(diff: Diff) -> Iterator[str]:
    """For the headline. The lasting cost comes first."""
    cost, counts = diff.cost, diff.settled_nodes or diff.nodes
    if more := price_of(cost.settled_after or cost.after) - price_of(cost.settled_before or cost.before):
        is_low_end = more > 0 and any(node.highest_hourly_price for node in diff.new_nodes)
        amount = f"{'at least ' * is_low_end}{monthly(abs(more))} a month {'more' if more > 0 else 'less'}"
        has_cause = (
            cost.before != cost.after or diff.requests or diff.disruption or diff.replicas or diff.pools
        )
        is_small = 50 * abs(more) < price_of(cost.settled_before or cost.before)
        # The order in which Karpenter takes drifted Nodes moves the cost by as much.
        is_chance = is_small and (not has_cause or len(diff.drifted_nodes) > 1)
        yield f"the cost stays within 2% ({amount})" if is_chance else amount
    elif (
        diff.settled_nodes
        and price_of(cost.before)
        and (diff.requests or diff.disruption or cost.before != cost.after)
    ):
        yield "the lasting cost stays the same"
    if nodes := (counts.after or 0) - (counts.before or 0):
        yield counted(abs(nodes), f"{'more' if nodes > 0 else 'fewer'} node")
    if diff.removed_nodes:
        yield f"{counted(len(diff.removed_nodes), 'Node')} deleted"
    if diff.drifted_nodes:
        held = len({entry.node for entry in (*diff.blocked_by_budgets, *diff.stuck_nodes)})
        if replaced := len(diff.drifted_nodes) - held:
            took = f" in about {duration(diff.drift_seconds)}" if diff.drift_seconds else ""
            yield f"{counted(replaced, 'Node')} replaced{took}"
        if held:
            yield f"{counted(held, 'drifted Node')} stuck"
    if diff.preempted or any(finding.code == PODS_PREEMPTED for finding in diff.new_findings):
        yield f"{counted(len(diff.preempted), 'pod') if diff.preempted else 'pods'} preempted"
    if left := sum(entry.count for entry in diff.unplaced):
        yield f"{counted(left, 'pod')} with no node"


def cost_lines(diff: Diff) -> Iterator[str]:
    cost, nodes, removed = diff.cost, diff.nodes, diff.removed_nodes
    at_once = [
        f"{monthly(cost.before)} -> {monthly(cost.after)} a month",
        f"{nodes.before} -> {nodes.after} nodes",
    ]
    has_changed = cost.before != cost.after or nodes.before != nodes.after or diff.new_nodes
    if settled := diff.settled_nodes:
        bill = f"{monthly(cost.settled_before)} -> {monthly(cost.settled_after)} a month"
        lasting = [bill, f"{settled.before} -> {settled.after} nodes"]
        is_lasting = cost.settled_before != cost.settled_after or settled.before != settled.after
        if lasting != at_once and (has_changed or is_lasting or diff.requests or diff.disruption):
            yield f"After consolidation, without the change and with it: {', '.join(lasting)}"
        if diff.drifted_nodes and cost.settled_before != cost.settled_after:
            yield "Drifted Nodes get their types chosen anew, even those that would not be consolidated."
    if has_changed:
        yield f"At once: {', '.join(at_once)}"
    if removed:
        yield f"{counted(len(removed), 'Node')} would be deleted and drained ({listed(removed, most=3)})"


def blocked_lines(diff: Diff) -> Iterator[str]:
    by_message = defaultdict(list)
    for entry in (*diff.blocked_by_budgets, *diff.stuck_nodes):
        by_message[entry.message].append(entry.node)
    for message, nodes in by_message.items():
        yield f"{listed(nodes, most=3)}: {message}."
