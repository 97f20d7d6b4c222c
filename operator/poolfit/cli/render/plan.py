"""A plan and a list of sizes, for people."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from poolfit.api.output.plan import Plan, PlannedNode, Repack, Settled, Size, SizeList, Unplaced
from poolfit.api.verdict import Verdict
from poolfit.cli.render.money import price_note
from poolfit.cli.render.terminal import diagnose, plain, print_line, print_table
from poolfit.instances.prices import as_dollars, price_of
from poolfit.quantities import CPU, MEMORY
from poolfit.wording import counted, listed, monthly, readable

NODE_HEADERS = ("Pool", "Type", "Zone", "Capacity", "Nodes", "Pods", "Cpu", "Memory", "Monthly")

_MOST_ROWS, _MOST_REASONS = 25, 5


def print_plan(plan: Plan) -> None:
    print_line(plain(_headline(plan), "bold"))
    if plan.nodes:
        print()
        _print_nodes(plan.nodes)
        print_list("Why these types", _size_lines(plan.nodes))
    if plan.repack:
        _print_repack(plan, plan.repack)
    if plan.settled:
        _print_settled(plan, plan.settled)
    print_list("Unplaced", map(unplaced_line, plan.unplaced))
    print_list("Not checked", plan.not_checked)
    _print_price_note((*plan.nodes, *(plan.settled.nodes if plan.settled else ())), plan.prices_as_of)


def _print_price_note(priced: Iterable[PlannedNode | Size], day: str | None) -> None:
    if sources := {each.price_source for each in priced if each.price_source}:
        print()
        print_line(price_note(sources, day))


def unplaced_line(entry: Unplaced) -> str:
    return (
        f"{counted(entry.count, 'pod')} of {entry.subject}: {entry.verdict} ({entry.cause}). {entry.message}"
    )


def node_rows(nodes: Sequence[PlannedNode]) -> list[list[str]]:
    """Nodes that are alike share a row. The dearest come first."""
    alike = defaultdict(list)
    for node in nodes:
        pool = f"{node.cluster}: {node.pool}" if node.cluster else node.pool
        alike[pool, node.instance_type, node.zone or "-", node.capacity_type].append(node)
    ordered = sorted(alike.items(), key=lambda entry: (-_total(entry[1]), entry[0]))
    return [
        [*key, str(len(same)), str(sum(sum(n.pods.values()) for n in same)), *_fullness(same), _cost(same)]
        for key, same in ordered
    ]


def print_sizes(result: SizeList, per_node: int | None, *, is_whole: bool) -> None:
    requests = ", ".join(
        f"{name} {readable(name, n)}" for name, n in result.requests.items() if name != "pods"
    )
    print_line(plain(result.subject, "bold"), f" requests {requests or 'nothing'}.")
    if result.reason:
        print_line(f"{result.verdict}. {result.reason}")
    for line in result.not_checked:
        print_line(line)
    if not (result.items or result.not_checked or result.reason):
        print_line("No pool would launch a node for it; `poolfit explain` says why.")
    if not result.items:
        return
    rows = [
        [
            item.pool,
            item.instance_type,
            str(item.pods_per_node),
            item.limited_by,
            "~" * (item.price_source == "Estimated") + monthly(item.hourly_cost_per_pod),
        ]
        + [
            readable(n, item.largest_requests[n]) if item.largest_requests else "-"
            for n in (CPU, MEMORY)
            if per_node
        ]
        for item in (result.items if is_whole else result.items[:_MOST_ROWS])
    ]
    largest = [f"{name.upper()} FOR {per_node}" for name in (CPU, MEMORY) if per_node]
    print_table(["POOL", "TYPE", "PODS", "LIMITED BY", "MONTHLY PER POD", *largest], rows)
    _print_price_note(result.items, result.prices_as_of)
    if len(rows) < len(result.items):
        diagnose("note", f"these are the cheapest of {len(result.items)}; --type or -o json shows others")


def _headline(plan: Plan) -> str:
    if not plan.pods:
        static = f" Static pools launch {counted(len(plan.nodes), 'node')} for {_cost(plan.nodes)} a month."
        return "No pod needs a node." + static * bool(plan.nodes)
    on_new, left = sum(sum(n.pods.values()) for n in plan.nodes), sum(entry.count for entry in plan.unplaced)
    cost = f" for {_cost(plan.nodes)} a month" * any(node.hourly_price for node in plan.nodes)
    parts = [f"{plan.placed_on_existing} on existing Nodes"] * bool(plan.placed_on_existing)
    parts += [f"{on_new} on {counted(len(plan.nodes), 'new node')}{cost}"] * bool(plan.nodes)
    parts += [f"{left} unplaced"] * bool(left)
    unplaced = {entry.subject for entry in plan.unplaced}
    unsure = [
        name for name, verdict in plan.verdicts.items() if verdict is Verdict.UNKNOWN and name not in unplaced
    ]
    doubt = f" For {counted(len(unsure), 'workload')} that is Unknown: see Not checked." if unsure else ""
    return f"{counted(plan.pods, 'pod')}: {', '.join(parts)}.{doubt}"


def _total(nodes: Iterable[PlannedNode], *, highest: bool = False) -> int:
    return sum(
        price_of((highest and node.highest_hourly_price) or node.hourly_price or "0") for node in nodes
    )


def _cost(nodes: Sequence[PlannedNode]) -> str:
    if not any(node.hourly_price for node in nodes):
        return "-"
    ends = (monthly(as_dollars(_total(nodes, highest=highest))) for highest in (False, True))
    return " to ".join(dict.fromkeys(ends))


def _fullness(nodes: Sequence[PlannedNode]) -> list[str]:
    def share(name: str) -> int:
        whole = sum(node.allocatable.amount(name) for node in nodes)
        return 100 * sum(node.requested.amount(name) for node in nodes) // (whole or 1)

    return [f"{share(name)}%" for name in (CPU, MEMORY)]


def _print_nodes(nodes: Sequence[PlannedNode]) -> None:
    rows = node_rows(nodes)
    print_table([*map(str.upper, NODE_HEADERS)], rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        print_line(f"and {len(rows) - _MOST_ROWS} more rows; -o json has them all")


def _size_lines(nodes: Sequence[PlannedNode]) -> Iterator[str]:
    """For the types that cost most in all, by one node of each."""
    by_type = defaultdict(list)
    for node in nodes:
        by_type[node.pool, node.instance_type].append(node)
    for same in sorted(by_type.values(), key=lambda same: -_total(same))[:_MOST_REASONS]:
        node = same[0]
        others = f" and {counted(node.other_instance_types, 'other')}" * bool(node.other_instance_types)
        yield f"{node.instance_type}, as {node.name}: {node.size_reason}"
        yield f"  Its NodeClaim lists {', '.join(node.instance_types)}{others}."


def _print_repack(plan: Plan, repack: Repack) -> None:
    cheapest = repack.cheapest
    print()
    packings = [
        ("today", repack.current_nodes, repack.current_hourly_cost),
        ("as Karpenter packs", len(plan.nodes), plan.hourly_cost),
        ("the cheapest found", len(cheapest.nodes), cheapest.hourly_cost),
        ("a lower bound", "-", repack.lower_bound),
    ]
    rows = [[title, str(nodes), monthly(cost if price_of(cost) else None)] for title, nodes, cost in packings]
    print_table(["PACKING", "NODES", "MONTHLY"], rows)
    lines = (
        f"{r.pool}: {{key: {r.key}, operator: {r.operator}, values: {json.dumps(r.values)}}}"
        for r in cheapest.requirements
    )
    print_list(
        "These requirements steer Karpenter to the cheapest, and leave it fewer types to fall back on", lines
    )


def _print_settled(plan: Plan, settled: Settled) -> None:
    print()
    before, nodes = (
        price_of(plan.kept_hourly_cost) + price_of(plan.hourly_cost),
        counted(len(settled.nodes), "node"),
    )
    if not settled.steps:
        print_line(plain(f"Karpenter then rests, at {nodes} and {monthly(before)} a month.", "bold"))
        return
    bill = f"{monthly(before)} -> {monthly(settled.hourly_cost)} a month"
    print_line(
        plain(f"Karpenter is done after {counted(len(settled.steps), 'step')}, at {nodes}: {bill}.", "bold")
    )
    rows = [
        (
            number,
            step.reason,
            listed(step.removes, most=2),
            listed(map(_title, step.adds), most=2) or "-",
            monthly(step.hourly_cost),
        )
        for number, step in enumerate(settled.steps, start=1)
    ]
    print_table(("STEP", "REASON", "REMOVES", "ADDS", "MONTHLY"), rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        print_line(f"and {len(rows) - _MOST_ROWS} more steps; -o json has them all")
    print()
    _print_nodes(settled.nodes)
    if (left := sum(settled.unplaced.values())) != sum(entry.count for entry in plan.unplaced):
        verb = "has" if left == 1 else "have"
        print_line(f"{counted(left, 'pod')} then {verb} no node. {listed(settled.unplaced)}")


def _title(node: PlannedNode) -> str:
    return f"{node.instance_type} ({node.capacity_type})"


def print_list(title: str, lines: Iterable[str]) -> None:
    if every := list(lines):
        print()
        print_line(plain(title, "bold"))
        rest = [f"and {len(every) - _MOST_ROWS} more; -o json has them all"] * (len(every) > _MOST_ROWS)
        for line in every[:_MOST_ROWS] + rest:
            print_line(f"  {line}")
