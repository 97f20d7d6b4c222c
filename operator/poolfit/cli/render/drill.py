"""The drills, in a terminal or as Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from poolfit.api.output.drill import Drill, DrillItem, Drills, Result
from poolfit.cli.render.diff import escaped
from poolfit.cli.render.fix import print_patch
from poolfit.cli.render.plan import print_list, unplaced_line
from poolfit.cli.render.terminal import plain, print_line
from poolfit.wording import counted, duration, listed, sentence

_STYLES = {Result.PASS: "green", Result.FAIL: "bold red", Result.UNKNOWN: "yellow"}
_NOUNS = {Drill.ZONE_LOSS: "zone", Drill.ROLLOUT: "rollout", Drill.REPLACE: "Karpenter pool"}
_VERBS = {
    Result.FAIL: ("fails", "fail"),
    Result.UNKNOWN: ("is not known", "are not known"),
    Result.PASS: ("passes", "pass"),
}
_MOST_SHOWN = 4


def print_drills(result: Drills, *, details: bool) -> None:
    for drill, worst, summary, items in _groups(result, details=details):
        print_line(plain(f"{worst:<8}", _STYLES[worst]), plain(f"{drill:<9}", "bold"), summary)
        for item, lines in items:
            for line in lines:
                print_line(f"  {line}")
            if details and item.fix:
                print_patch("    ", item.fix.diff, item.fix.commands)
    if not details and any(item.result is not Result.PASS for item in result.items):
        print_line(plain("--details shows each stuck workload and held Node, and the patches.", "dim"))
    print_list("Not checked", result.not_checked)


def print_drills_markdown(result: Drills, *, details: bool) -> None:
    groups = list(_groups(result, details=details))
    failed = [drill for drill, worst, *_ in groups if worst is Result.FAIL]
    print(f"### poolfit drill: {listed(failed)} failed" if failed else "### poolfit drill: none failed")
    for drill, worst, summary, items in groups:
        print(f"\n**{drill}: {worst}.** {escaped(summary)}")
        lines = [f"- {escaped(line.strip())}" for _, own in items for line in own]
        print(*["\n" + "\n".join(lines) + "\n"] * bool(lines), end="")
    if result.not_checked:
        print("\n**Not checked**\n", *(f"- {escaped(note)}" for note in result.not_checked), sep="\n")


def _groups(
    result: Drills, *, details: bool
) -> Iterator[tuple[Drill, Result, str, list[tuple[DrillItem, list[str]]]]]:
    """For each drill, its worst result, its line, and the lines on what does not pass."""
    order = (Result.FAIL, Result.UNKNOWN, Result.PASS)
    for drill, group in groupby(result.items, key=lambda item: item.drill):
        items = sorted(group, key=lambda item: order.index(item.result))
        others = [item for item in items if item.result is not Result.PASS or (details and item.seconds)]
        lines = _in_full(others) if details else _in_brief(others)
        yield drill, items[0].result, _summary(drill, items), lines


def _in_full(items: Sequence[DrillItem]) -> list[tuple[DrillItem, list[str]]]:
    return [(item, list(_lines(item, details=True))) for item in items]


def _in_brief(items: Sequence[DrillItem]) -> list[tuple[DrillItem, list[str]]]:
    """The worst first. Zones that fail alike share its lines."""
    shown: list[tuple[DrillItem, list[str]]] = []
    for item in sorted(items, key=lambda item: (item.result is not Result.FAIL, -item.pending)):
        alike = next((names for worse, names in shown if _stands_for(worse, item)), None)
        if alike is None:
            shown.append((item, []))
        else:
            lost = f"; no pod is left of {listed(item.without_pods, most=2)}" * bool(item.without_pods)
            alike.append(f"{item.subject} ({counted(item.pending, 'pod')}{lost})")
    found = []
    for item, names in shown[:_MOST_SHOWN]:
        likewise = [f"Likewise, with the same fix: {listed(names)}."] if names else []
        found.append((item, [*_lines(item, details=False), *likewise]))
    if left_out := sum(1 + len(names) for _, names in shown[_MOST_SHOWN:]):
        found[-1][1].append(f"and {left_out} more")
    return found


def _stands_for(worse: DrillItem, item: DrillItem) -> bool:
    if item.drill is not Drill.ZONE_LOSS or not (worse.fix and item.fix):
        return False
    return worse.fix.description == item.fix.description


def _summary(drill: Drill, items: Sequence[DrillItem]) -> str:
    if items[0].subject is None:
        return items[0].message
    counts = Counter(item.result for item in items)
    parts = [
        f"{counts[result]} {verbs[counts[result] > 1]}" for result, verbs in _VERBS.items() if counts[result]
    ]
    times = [f"{i.subject} in {duration(i.seconds)}" for i in items if i.seconds and i.result is Result.PASS]
    return (
        f"Of {counted(len(items), _NOUNS[drill])}, {', '.join(parts)}"
        + f" ({listed(times)})" * bool(times)
        + "."
    )


def _lines(item: DrillItem, *, details: bool) -> Iterator[str]:
    if item.subject:
        yield f"{item.subject}: {item.message if details else item.summary or item.message}"
    indent = "  " * bool(item.subject)
    # With no fix, only the cause says what to do. The message of an Unknown has it already.
    needs_cause = item.result is Result.FAIL and not item.fix
    yield from (
        indent + unplaced_line(entry) for entry in item.unplaced[: None if details else int(needs_cause)]
    )
    is_mended = item.fix and item.fix.result is Result.PASS
    held = item.held_nodes[: None if details else int(not is_mended)]
    yield from (f"{indent}{entry.node}: {sentence(entry.message)}." for entry in held)
    for title, names in (("Left with no pod", item.without_pods), ("Short of pods", item.under_budget)):
        if details and len(names) > 1:
            yield f"{indent}{title}: {', '.join(names)}."
    if fix := item.fix:
        is_all_said = is_mended and not details
        yield f"{indent}Fix: {fix.description}" + ("" if is_all_said else f" Then: {fix.message}")
        yield from (f"{indent}{caveat}" for caveat in fix.caveats * details)
