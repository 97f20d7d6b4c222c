"""The Nodes and their fates, for people."""

from collections import Counter
from collections.abc import Iterable, Sequence

from poolfit.api.output.nodes import Fate, NodeFate, NodeList
from poolfit.cli.render.money import price_note
from poolfit.cli.render.plan import print_list
from poolfit.cli.render.terminal import Cell, compact, plain, print_line, print_table
from poolfit.instances.prices import price_of
from poolfit.quantities import CPU, MEMORY, PODS
from poolfit.wording import counted, listed, monthly

_HEADERS = ("NODE", "POOL", "TYPE", "MONTHLY", "CPU", "MEM", "FATE", "CAUSE", "WHOSE")
_ROWS_ON_A_SCREEN, _MOST_HELD = 12, 50


def print_nodes(result: NodeList, *, is_whole: bool) -> None:
    if not result.items:
        print_line("There is no Node.")
        return
    print_line(plain(headline(result.items), "bold"))
    print()
    print_node_table(result.items, "--all lists them" if not is_whole else None)
    print_line(
        plain(
            "`poolfit explain node/NAME` says why, and `poolfit savings` what lifting a cause would save.",
            "dim",
        )
    )
    _print_notes(result)


def print_node_table(items: Sequence[NodeFate], how_to_see_more: str | None) -> None:
    """Unless it is to be whole, it has the held Nodes and fills a screen with the others."""
    most = min(max(sum(item.is_held for item in items), _ROWS_ON_A_SCREEN), _MOST_HELD)
    shown = items[:most] if how_to_see_more and len(items) > most + 1 else items
    print_table(_HEADERS, map(_row, shown))
    if rest := Counter(item.cause or item.fate for item in items[len(shown) :]):
        kinds = ", ".join(f"{count} {kind}" for kind, count in rest.items())
        print_line(f"and {rest.total()} more ({kinds}); {how_to_see_more}")


def print_node(result: NodeList) -> None:
    (item,) = result.items
    kind = " ".join(filter(None, (item.instance_type, item.capacity_type, item.zone and f"in {item.zone}")))
    pool, price = f", of the pool {item.pool}" * bool(item.pool), f", at {monthly(item.hourly_price)} a month"
    print_line(plain(f"Node/{item.name}", "bold"), f": {kind}{pool}{price * bool(item.hourly_price)}.")
    verdict = f"{item.fate} ({item.cause})" if item.cause else item.fate
    print_line("  ", plain(verdict, _style(item) or "bold"), f". {item.message}")
    amounts = (
        f"{name}: {compact(name, item.requested.amount(name))} "
        f"of {compact(name, item.allocatable.amount(name))} ({share_of(item, name)})"
        for name in dict.fromkeys((CPU, MEMORY, PODS, *item.requested))
    )
    print_list("Requested, with its DaemonSets", amounts)
    print_list("Its pods", (f"{count} of {subject}" for subject, count in item.pods.items()))
    lines = (
        f"{node}: {listed(f'{count} of {subject}' for subject, count in pods.items())}"
        for node, pods in (item.destinations or {}).items()
    )
    moved = sum((Counter(pods) for pods in (item.destinations or {}).values()), Counter[str]())
    others = ["This includes pods that come here first, or whose Nodes go together with this one."]
    title = "Where its pods would go without that cause" if item.fate is Fate.STAYS else "Where its pods go"
    print_list(title, [*lines, *(others if moved - Counter(item.pods) else ())])
    _print_notes(result)


def _print_notes(result: NodeList) -> None:
    print_list("Not checked", result.not_checked)
    if result.price_sources:
        print_line(plain(price_note(set(result.price_sources), result.prices_as_of), "dim"))


def headline(items: Sequence[NodeFate]) -> str:
    held, going = (
        [item for item in items if item.is_held],
        [item for item in items if item.fate is not Fate.STAYS],
    )
    parts = [f"{counted(len(items), 'Node')}{_cost(items)}"]
    parts.append(
        f"Karpenter cannot consolidate {len(held)}{_cost(held)}"
        if held
        else "Nothing is known to block consolidation"
    )
    parts += [
        f"It will remove or replace {len(going)}"
        if held
        else f"Karpenter will remove or replace {len(going)}"
    ] * bool(going)
    return ". ".join(parts) + "."


def _cost(items: Iterable[NodeFate]) -> str:
    price = sum(price_of(item.hourly_price or "0") for item in items)
    return f", at {monthly(price)} a month" * bool(price)


def _row(item: NodeFate) -> tuple[Cell, ...]:
    figures = monthly(item.hourly_price), share_of(item, CPU), share_of(item, MEMORY)
    return (
        item.name,
        item.pool or "-",
        kind_of(item),
        *figures,
        item.fate,
        plain(item.cause or "-", _style(item)),
        item.subject or "-",
    )


def kind_of(item: NodeFate) -> str:
    is_usual = item.capacity_type not in ("spot", "reserved")
    return (item.instance_type or "-") + f" ({item.capacity_type})" * (not is_usual)


def share_of(item: NodeFate, name: str) -> str:
    whole = item.allocatable.amount(name)
    return f"{100 * item.requested.amount(name) // whole}%" if whole else "-"


def _style(item: NodeFate) -> str:
    return "bold yellow" if item.is_held else ""
