"""Savings, for people."""

from collections.abc import Sequence

from poolfit.api.output.savings import Saving, Savings
from poolfit.cli.render.fix import print_patch
from poolfit.cli.render.money import price_note
from poolfit.cli.render.plan import print_list
from poolfit.cli.render.terminal import plain, print_line
from poolfit.instances.prices import price_of
from poolfit.wording import counted, listed, monthly

_ON_A_SCREEN = 5
BASIS = "poolfit knows what pods request, and not what they use."


def print_savings(result: Savings, *, details: bool) -> None:
    print_line(plain(by_itself(result), "bold"))
    print_line(in_total(result))
    shown = result.items if details else _in_brief(result.items)
    width = max((len(monthly(item.hourly_saving)) for item in shown), default=0)
    for position, item in enumerate(shown):
        print("\n" * (details or not position), end="")
        print_line(plain(monthly(item.hourly_saving).rjust(width), "bold green"), "  ", item.description)
        indent = " " * (width + 2)
        for line in details_of(item) if details else [" ".join([_reach(item), *item.caveats[:1]]).strip()]:
            print_line(plain(indent + line, "" if details else "dim"))
        if details:
            print_patch(indent, item.diff, item.commands)
    if result.items and not details:
        more = f"{len(result.items) - len(shown)} more, and " * (len(result.items) > len(shown))
        print_line(
            plain(
                f"--details shows {more}the patches. Run it again after a change, which may open others.",
                "dim",
            )
        )
    print_list("Not checked", result.not_checked)
    prices = price_note(set(result.price_sources), result.prices_as_of) if result.price_sources else ""
    print_line(plain(f"{BASIS} {prices}".rstrip(), "dim"))


def _in_brief(items: Sequence[Saving]) -> list[Saving]:
    """The largest, but an alternative only where there is room beside those of the total."""
    chosen = sorted(items, key=lambda item: not item.in_total)[:_ON_A_SCREEN]
    return [item for item in items if item in chosen]


def by_itself(result: Savings) -> str:
    today, settled = price_of(result.hourly_cost), price_of(result.settled_hourly_cost)
    lead = f"The Nodes cost {monthly(today)} a month."
    if settled > today:
        return f"{lead} With the nodes that Karpenter is about to launch, they will cost {monthly(settled)}."
    if settled == today:
        return f"{lead} Karpenter will save nothing more by itself."
    return (
        f"{lead} Karpenter will save {monthly(today - settled)} by itself, which leaves {monthly(settled)}."
    )


def in_total(result: Savings) -> str:
    if len(result.items) < 2:
        return "One change saves more." if result.items else "poolfit finds no change that saves more."
    left = price_of(result.settled_hourly_cost) - price_of(result.total_hourly_saving)
    taken = sum(item.in_total for item in result.items)
    total = f"{monthly(result.total_hourly_saving)} more, which leaves {monthly(left)}"
    if taken == 1:
        return f"There are {len(result.items)} changes, which are alternatives. The first saves {total}."
    which = "they" if taken == len(result.items) else f"the best {taken}"
    return f"There are {len(result.items)} changes, which overlap. Together {which} save {total}."


def _reach(item: Saving) -> str:
    nodes = [counted(len(item.nodes), "Node")] * bool(item.nodes)
    namespaces = [counted(len(item.namespaces), "namespace")] * bool(item.namespaces)
    reach = f"{', '.join(nodes + namespaces)}." * bool(nodes or namespaces)
    return reach if item.in_total else f"An alternative, not in the total. {reach}".rstrip()


def details_of(item: Saving) -> list[str]:
    lines = [f"It removes or replaces {listed(item.nodes, most=10)}."] * bool(item.nodes)
    lines += [f"Namespaces: {listed(item.namespaces, most=20)}."] * bool(item.namespaces)
    lines += item.caveats
    lines += ["It adds nothing to the larger changes, so the total leaves it out."] * (not item.in_total)
    return lines + [f"Set {item.karpenter_setting} on Karpenter."] * (item.target is None)
