"""An explanation as text."""

from poolfit.api.output.explanation import Explanation, PoolFit
from poolfit.api.verdict import Verdict
from poolfit.cli.render.terminal import plain, print_line, print_table
from poolfit.quantities import PODS
from poolfit.wording import listed, readable

_STYLES = {Verdict.BLOCKED: "bold red", Verdict.UNKNOWN: "bold yellow"}


def print_explanation(item: Explanation, *, with_details: bool) -> None:
    asked = [
        f"{readable(name, amount)} {name}" for name, amount in sorted(item.requests.items()) if name != PODS
    ]
    print_line(plain(item.subject, "bold"), f" requests {listed(asked, most=20) or 'nothing'}.")
    if item.pending_pods and item.subject != f"Pod/{item.pending_pods[0]}":
        print_line(f"  Pending: {listed(item.pending_pods, most=3)}")
    if item.node:
        state = "is nominated for" if item.pending_pods else "runs on"
        print_line(f"  It {state} {item.node}. What follows is for one more such pod.")
    for refusal in item.refusals:
        print_line(
            "  ", plain("Refused", "bold red"), f" The API server would not create its pods: {refusal}"
        )
    verdict = f"{item.verdict} ({item.cause})" if item.cause else item.verdict
    print_line(
        "  ", plain(verdict, _STYLES.get(item.verdict, "bold green")), f". {item.reason or item.summary}"
    )
    if item.remedy:
        print_line("  ", plain("Fix:", "green"), f" {item.remedy}")
    if event := item.failed_scheduling:
        print_line(f"  The scheduler said of {event.pod} at {event.time}: {event.message}")
    if with_details:
        _print_details(item)


def _print_details(item: Explanation) -> None:
    nodes = item.existing_nodes
    print()
    if item.reason:
        print_line(item.summary)
    print_line(
        f"Existing nodes: room on {len(nodes.fitting)} of {nodes.total}",
        f" ({listed(nodes.fitting)})" * bool(nodes.fitting),
    )
    for reason, count in nodes.reasons.items():
        print_line(f"  {count} {reason}")
    for pool in item.pools:
        _print_pool(pool)
    print()
    print_line(plain(f"Not checked: {'; '.join(item.not_checked)}.", "dim"))


def _print_pool(pool: PoolFit) -> None:
    word, style = {True: ("yes", "green"), False: ("no", "bold red"), None: ("unknown", "yellow")}[
        pool.launchable
    ]
    print()
    print_line(
        f"Pool {pool.name}{f' (weight {pool.weight})' if pool.weight else ''}: ",
        plain(word, style),
        f". {pool.message}",
    )
    rows: list[tuple[str, int, str]] = [(f"  {step.step}", step.types, step.detail) for step in pool.funnel]
    for row in pool.min_values:
        values = f"pinned by {row.pinned_by}" if row.pinned_by else listed(row.values)
        rows.append(("  minValues", row.available, f"of {row.required} needed for {row.key} ({values})"))
    if rows:
        print_table(("  STEP", "LEFT", "DETAIL"), rows)
