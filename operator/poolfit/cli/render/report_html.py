"""The report as one self-contained page."""

import sys
from collections.abc import Sequence

import jinja2

from poolfit.api.output.nodes import NodeFate
from poolfit.api.output.report import Report
from poolfit.api.output.savings import Savings
from poolfit.cli.render import money
from poolfit.cli.render import nodes as node_text
from poolfit.cli.render import savings as savings_text
from poolfit.cli.render.page import figures
from poolfit.cli.render.page.origin import Origin, without_credentials
from poolfit.cli.render.page.pools import blocked, total_cost, undecided, worst_first
from poolfit.cli.render.page.type_data import type_data
from poolfit.cli.render.terminal import plain
from poolfit.verdicts.verdicts import Verdicts
from poolfit.wording import counted, listed


def print_html(
    report: Report, verdicts: Verdicts, origin: Origin, nodes: Sequence[NodeFate], savings: Savings | None
) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("poolfit.cli.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: plain(value).plain if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals |= {"figures": figures, "money": money, "counted": counted, "listed": listed}
    pools, unknown = worst_first(report, verdicts), undecided(verdicts.of_workloads)
    with_causes = blocked(report, pools)
    page = environment.get_template("report.html").render(
        report=report,
        origin=origin,
        errors=list(map(without_credentials, report.errors)),
        pools=pools,
        blocked=[entry for entry in with_causes if entry[0].subject not in unknown],
        unknown=[entry for entry in with_causes if entry[0].subject in unknown],
        total=total_cost(report),
        nodes=nodes,
        node_text=node_text,
        savings=savings,
        savings_text=savings_text,
        type_data=type_data(pools, is_by_size=origin.is_by_size),
    )
    # As ASCII, so that it is right whatever encoding the shell saves it in.
    sys.stdout.write(page.encode("ascii", "xmlcharrefreplace").decode() + "\n")
