"""A diff for people: in a terminal, or as Markdown."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from poolfit.analysis.coverage import is_nothing_judged
from poolfit.api.output.check import LocatedFinding
from poolfit.api.output.diff import Amounts, Counts, Diff, PoolChange, Summaries
from poolfit.api.v1alpha1.status import Severity
from poolfit.cli.render.impact import blocked_lines, cost_lines, effect_phrases
from poolfit.cli.render.plan import NODE_HEADERS, node_rows, unplaced_line
from poolfit.cli.render.skipped import not_covered, skipped_lines
from poolfit.cli.render.terminal import compact, plain, print_line, print_table
from poolfit.quantities import CPU, MEMORY, PODS, ResourceList
from poolfit.wording import counted, listed, readable, sentence

_MOST_LINES = 15
_MOST_TYPES = 6
_MOST_COMMENT_CHARACTERS = 60_000  # GitHub refuses a comment of more than 65,536
_TYPE_HEADERS = ("Type", "Nodes", "Available cpu", "Available memory", "Available pods")


@dataclass(frozen=True, slots=True)
class _Section:
    """A heading with its lines and table, before it becomes text or Markdown."""

    title: str
    lines: Sequence[str]
    rows: Sequence[Sequence[str]] = field(default_factory=tuple)
    headers: Sequence[str] = _TYPE_HEADERS


def print_text(diff: Diff) -> None:
    print_line(plain(_headline(diff), "bold"))
    for section in _sections(diff):
        print()
        print_line(plain(section.title, "bold"))
        for line in section.lines:
            print_line(f"  {line}")
        if section.rows:
            table = [
                (f"  {first}", *rest) for first, *rest in (map(str.upper, section.headers), *section.rows)
            ]
            print_table(table[0], table[1:])
    print()
    print_line(_coverage(diff))


def print_markdown(diff: Diff) -> None:
    page = f"### poolfit: {escaped(_headline(diff))}\n"
    for section in _sections(diff):
        lines = ["", f"**{escaped(section.title)}**", "", *(f"- {escaped(line)}" for line in section.lines)]
        if section.rows:
            table = [
                section.headers,
                ["---"] * len(section.headers),
                *([*map(escaped, row)] for row in section.rows),
            ]
            lines += ["", *(f"| {' | '.join(cells)} |" for cells in table)]
        if len(page) + sum(map(len, lines)) > _MOST_COMMENT_CHARACTERS:
            page += "\nThe rest is too long for a comment. Run `poolfit diff` to see it.\n"
            break
        page += "\n".join(lines) + "\n"
    print(f"{page}\n{escaped(_coverage(diff))}")


def _coverage(diff: Diff) -> str:
    judged = (
        f"Judged {counted(diff.judged.pools, 'pool')} and {counted(diff.judged.daemon_sets, 'DaemonSet')}."
    )
    return f"{judged} {not_covered(diff.judged, diff.skipped)}".rstrip()


def escaped(text: str) -> str:
    arrows = plain(text).plain.replace(" -> ", " → ")
    return re.sub(r"[\\`*_\[\]<>|~&#@!$]", lambda match: f"&#{ord(match.group())};", arrows)


def _headline(diff: Diff) -> str:
    severities = [finding.severity for finding in diff.new_findings]
    alarms = [
        counted(n, f"new {level}")
        for level in (Severity.ERROR, Severity.WARNING)
        if (n := severities.count(level))
    ]
    if diff.unread:
        files = listed((entry.source for entry in diff.unread), most=3)
        rest = f" The rest brings {' and '.join(alarms)}." * bool(alarms)
        return f"{counted(len(diff.unread), 'changed file')} could not be judged: {files}.{rest}"
    if diff.errors and not is_nothing_judged(diff.judged):
        return "Some input could not be read, so this is incomplete."
    effects = f" {sentence(', '.join(phrases))}." if (phrases := list(effect_phrases(diff))) else ""
    if alarms:
        return f"This change brings {' and '.join(alarms)}.{effects}"
    if diff.unjudged_pools:
        return f"What this change does to {listed(diff.unjudged_pools)} is Unknown.{effects}"
    matters: object = (
        diff.pools or diff.new_findings or diff.cleared_findings or diff.workloads or diff.nodes_without_room
    )
    matters = bool(matters or effects or diff.replicas or diff.new_nodes or diff.requests or diff.disruption)
    reach = ", in what could be read" * any(entry.could_matter for entry in diff.skipped)
    return (
        f"This change {'brings no new Error or Warning' if matters else 'affects no pool'}{reach}.{effects}"
    )


def _sections(diff: Diff) -> Iterator[_Section]:
    crowded = [
        f"{_of(entry.cluster)}{entry.daemon_set} would have no room on {counted(entry.count, 'node')} "
        f"({listed(entry.nodes, most=3)}), short by up to "
        f"{listed(f'{readable(n, gap, round_up=True)} of {n}' for n, gap in entry.short_by.items())}"
        for entry in diff.nodes_without_room
    ]
    workloads = [
        f"{_of(entry.cluster)}{entry.subject} loses {listed(entry.lost_pools)}, and "
        + (
            f"still fits {listed(entry.remaining_pools)}"
            if entry.remaining_pools
            else "no pool is left for it"
        )
        for entry in diff.workloads
    ]
    totals = (("DaemonSet requests", diff.fleet.daemon_requests), ("Allocatable", diff.fleet.allocatable))
    fleet = [f"{title}: {_signed(amounts)}" for title, amounts in totals if any(amounts.values())]
    yield from _listing("Changed, and not judged", [*map(str, diff.unread)])
    yield from _listing("Input that could not be read", [*map(str, diff.errors)])
    if lines := list(cost_lines(diff)):
        yield _Section("Nodes and cost", lines, node_rows(diff.new_nodes)[:_MOST_LINES], NODE_HEADERS)
    yield from _listing("New findings", [_finding(finding, finding.message) for finding in diff.new_findings])
    yield from _listing(
        "Cleared findings", [_finding(finding, finding.subject) for finding in diff.cleared_findings]
    )
    yield from _listing("Workloads that stop fitting", workloads)
    yield from _listing(
        "Replicas", [f"{_of(r.cluster)}{r.subject}: {r.before} -> {r.after}" for r in diff.replicas]
    )
    yield from _listing(
        "Requests of each pod",
        [f"{_of(r.cluster)}{r.subject}: {_signed(r.after - r.before)}" for r in diff.requests],
    )
    settings = (
        f"{_of(d.cluster)}{d.subject}: {d.field} {d.before or 'none'} -> {d.after or 'none'}"
        for d in diff.disruption
    )
    yield from _listing("Disruption", list(settings))
    told = {finding.subject for finding in diff.new_findings}
    left = [_of(entry.cluster) + unplaced_line(entry) for entry in diff.unplaced if entry.subject not in told]
    yield from _listing("Pods with no node", left)
    yield from _listing("Preempted pods", [f"{_of(p.cluster)}{p.pod} on {p.node}" for p in diff.preempted])
    yield from _listing("Drifted Nodes that cannot be drained", list(blocked_lines(diff)))
    yield from _listing("Existing nodes with no room", crowded)
    yield from _listing(f"Across the fleet of {counted(diff.fleet.nodes, 'node')}", fleet)
    yield from map(_pool_section, diff.pools)
    yield from _listing("Not checked", list(diff.not_checked))
    if lines := skipped_lines(diff.skipped):
        yield _Section("Not read", lines)


def _listing(title: str, lines: list[str]) -> Iterator[_Section]:
    if lines:
        rest = [f"and {len(lines) - _MOST_LINES} more; -o json has them all"] * (len(lines) > _MOST_LINES)
        yield _Section(title, lines[:_MOST_LINES] + rest)


def _finding(finding: LocatedFinding, text: str) -> str:
    pools = f" in {listed(finding.pools)}" if finding.pools else ""
    known = f" Acknowledged: {finding.acknowledged}" if finding.acknowledged else ""
    return f"{_of(finding.cluster)}{finding.severity} {finding.code}{pools}: {text}{known}"


def _of(cluster: str | None) -> str:
    return f"{cluster}: " if cluster else ""


def _signed(amounts: ResourceList) -> str:
    return ", ".join(
        f"{'-' if n < 0 else '+'}{compact(name, abs(n))} {name}" for name, n in amounts.items() if n
    )


def _arrow(pair: Amounts | Counts | Summaries, show: Callable[[Any], object] = str) -> str:
    sides = ("none" if side is None else str(show(side)) for side in (pair.before, pair.after))
    return " -> ".join(dict.fromkeys(sides))


def _amount(pair: Amounts, name: str) -> str:
    return _arrow(pair, lambda amounts: readable(name, amounts.amount(name)))


def _limits(pair: Amounts, used: Mapping[str, int]) -> Iterator[str]:
    sides = [side or ResourceList() for side in (pair.before, pair.after)]
    for name in sorted({*sides[0], *sides[1]}):
        was, now = (compact(name, side[name]) if name in side else "none" for side in sides)
        if sides[0].get(name) != sides[1].get(name):
            share = f" ({compact(name, used.get(name, 0))} of {now} are used)" * (name in sides[1])
            yield f"{name} {was} -> {now}{share}"


def _pool_section(pool: PoolChange) -> _Section:
    def moved(lost: Sequence[str], gained: Sequence[str]) -> str:
        return f"; loses {listed(lost)}" * bool(lost) + f"; gains {listed(gained)}" * bool(gained)

    overhead = ", ".join(f"{name} {_amount(pool.daemon_set_overhead, name)}" for name in (CPU, MEMORY))
    lines = [
        f"DaemonSet overhead: {overhead}",
        f"Usable types: {_arrow(pool.usable)}{moved(pool.types_lost, pool.types_gained)}",
    ]
    lines += (
        f"minValues for {row.key}: needs {_arrow(row.required)}, has "
        f"{_arrow(row.available)}{moved(row.lost, row.gained)}"
        for row in pool.min_values
    )
    if pool.capacity_types:
        lines.append(f"Capacity types: {_arrow(pool.capacity_types)}")
    if pool.limits:
        lines.append(f"Limits: {', '.join(_limits(pool.limits, pool.limits_used or {}))}")
    lines += [f"Its Nodes drift by {listed(pool.drifts_by)}"] * bool(pool.drifts_by)
    lines += [f"Its Nodes may drift by {listed(pool.may_drift_by)}"] * bool(pool.may_drift_by)
    if pool.observations_discarded:
        lines.append(
            "Its node settings change, so both sides are modelled and its Nodes' own figures are not used"
        )
    if len(pool.capacity) > _MOST_TYPES:
        lines.append(f"{len(pool.capacity)} types change; those that run and the smallest are shown")
    rows = [
        (row.instance_type, str(row.nodes), *(_amount(row.available, name) for name in (CPU, MEMORY, PODS)))
        for row in pool.capacity[:_MOST_TYPES]
    ]
    state = "" if pool.change == "Changed" else f" ({pool.change.lower()})"
    is_old = pool.summary.before == pool.summary.after != "OK"
    summary = _arrow(pool.summary) + ", as before" * is_old
    return _Section(f"{_of(pool.cluster)}Pool {pool.name}{state}: {summary}", lines, rows)
