"""The bill by namespace or label, as a table and as CSV."""

import csv
import sys
from itertools import accumulate, pairwise

from poolfit.api.output.cost_shares import CostShares, Part
from poolfit.cli.render.money import price_note
from poolfit.cli.render.plan import print_list
from poolfit.cli.render.report_csv import csv_number, csv_text
from poolfit.cli.render.terminal import compact, plain, print_line, print_table
from poolfit.instances.prices import price_of
from poolfit.quantities import CPU, MEMORY
from poolfit.wording import in_dollars, monthly, monthly_cents

_TITLES = {
    Part.UNLABELLED: "(no such label)",
    Part.UNKNOWN: "(label not known)",
    Part.DAEMON_SETS: "(DaemonSets)",
    Part.UNUSED: "(unused room)",
    Part.NOT_READY: "(not Ready)",
}


def print_cost_shares(result: CostShares) -> None:
    whole = price_of(result.hourly_cost)
    rows = [
        (
            _TITLES.get(item.part) or item.name or '""',
            item.pods or "-",
            *(compact(name, item.requests.amount(name)) for name in (CPU, MEMORY)),
            f"{(200 * price_of(item.hourly_cost) + whole) // (2 * whole)}%" if whole else "-",
            in_dollars(cents),
        )
        for item, cents in zip(result.items, _cents(result), strict=True)
    ]
    total = (plain("Total", "bold"), "", "", "", "", plain(monthly(whole), "bold"))
    print_table((result.by.upper(), "PODS", "CPU", "MEMORY", "SHARE", "MONTHLY"), [*rows, total])
    print_list("Not checked", result.not_checked)
    if result.price_sources:
        print_line(plain(price_note(set(result.price_sources), result.prices_as_of), "dim"))


def print_cost_shares_csv(result: CostShares) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(
        ["part", "name", "pods", "cpu_cores", "memory_bytes", "hourly_dollars", "monthly_dollars"]
    )
    for item, cents in zip(result.items, _cents(result), strict=True):
        amounts = (csv_number(item.requests, name) for name in (CPU, MEMORY))
        dollars = item.hourly_cost, f"{cents // 100}.{cents % 100:02}"
        writer.writerow([item.part, csv_text(item.name or ""), item.pods, *amounts, *dollars])


def _cents(result: CostShares) -> list[int]:
    """A month of each line, rounded so that they add up to the bill."""
    sums = accumulate((price_of(item.hourly_cost) for item in result.items), initial=0)
    return [end - start for start, end in pairwise(map(monthly_cents, sums))]
