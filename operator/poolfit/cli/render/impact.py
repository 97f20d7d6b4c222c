"""A change's nodes, dollars and disrupted pods, in words."""

from collections import defaultdict
from collections.abc import Iterator

from poolfit.api.output.diff import Diff
from poolfit.cli.render.money import monthly
from poolfit.findings.changes import PODS_PREEMPTED
from poolfit.instances.prices import as_dollars, price_of
from poolfit.wording import counted, listed


def effect_phrases(diff: Diff) -> Iterator[str]:
    """For the headline."""
    if nodes := (diff.nodes.after or 0) - (diff.nodes.before or 0):
        yield counted(abs(nodes), f"{'more' if nodes > 0 else 'fewer'} node")
    if cost := price_of(diff.cost.after_drift or diff.cost.after) - price_of(diff.cost.before):
        is_low_end = cost > 0 and any(node.highest_hourly_price for node in diff.new_nodes)
        amount = "at least " * is_low_end + monthly(as_dollars(abs(cost)))
        yield f"{amount} a month {'more' if cost > 0 else 'less'}"
    if diff.removed_nodes:
        yield f"{counted(len(diff.removed_nodes), 'Node')} deleted"
    if diff.drifted_nodes:
        held = len({entry.node for entry in (*diff.blocked_by_budgets, *diff.stuck_nodes)})
        yield f"{counted(len(diff.drifted_nodes), 'Node')} replaced" + f" ({held} held back)" * bool(held)
    if diff.preempted or any(finding.code == PODS_PREEMPTED for finding in diff.new_findings):
        yield f"{counted(len(diff.preempted), 'pod') if diff.preempted else 'pods'} preempted"
    if left := sum(entry.count for entry in diff.unplaced):
        yield f"{counted(left, 'pod')} with no node"


def cost_lines(diff: Diff) -> Iterator[str]:
    cost, nodes, removed = diff.cost, diff.nodes, diff.removed_nodes
    if cost.before != cost.after or nodes.before != nodes.after or diff.new_nodes:
        yield f"Nodes: {nodes.before} -> {nodes.after}"
    if cost.before != cost.after:
        yield f"A month: {monthly(cost.before)} -> {monthly(cost.after)}"
    if cost.after_drift:
        yield f"A month, after the drift: {monthly(cost.before)} -> {monthly(cost.after_drift)}"
    if removed:
        yield f"{counted(len(removed), 'Node')} would be deleted and drained ({listed(removed, most=3)})"


def blocked_lines(diff: Diff) -> Iterator[str]:
    by_message = defaultdict(list)
    for entry in (*diff.blocked_by_budgets, *diff.stuck_nodes):
        by_message[entry.message].append(entry.node)
    for message, nodes in by_message.items():
        yield f"{listed(nodes, most=3)}: {message}."
