"""The report as one self-contained page."""

import sys

import jinja2

from poolfit.api.output.report import Report
from poolfit.cli.render import money
from poolfit.cli.render.shares import TITLES, shares
from poolfit.cli.render.terminal import compact, plain


def print_html(report: Report) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("poolfit.cli.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: plain(value).plain if type(value) is str else value,
    )
    page = environment.get_template("report.html").render(
        report=report, shares=shares, titles=TITLES, compact=compact, money=money
    )
    # As ASCII, so that it is right whatever encoding the shell saves it in.
    sys.stdout.write(page.encode("ascii", "xmlcharrefreplace").decode() + "\n")
