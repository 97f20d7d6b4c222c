"""The commands, joined in one application."""

import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from poolfit.cli.commands.catalog import catalog
from poolfit.cli.commands.check import check
from poolfit.cli.commands.diff import diff
from poolfit.cli.commands.explain import explain
from poolfit.cli.commands.fix import fix
from poolfit.cli.commands.kubelet_config import kubelet_config
from poolfit.cli.commands.plan import plan, size
from poolfit.cli.commands.pods import pods
from poolfit.cli.commands.report import report
from poolfit.cli.commands.run import run
from poolfit.cli.commands.snapshot import snapshot

app = typer.Typer(no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]})
app.command()(report)
app.command()(check)
app.command()(diff)
app.command()(explain)
app.command()(fix)
app.command()(plan)
app.command()(size)
app.command()(pods)
app.command()(snapshot)
app.command()(kubelet_config)
app.add_typer(catalog, name="catalog")
app.command()(run)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"poolfit {version('poolfit')}")
        raise typer.Exit


@app.callback()
def main(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit."),
    ] = False,
) -> None:
    """What really fits on the nodes of a pool, and whether the pool is still flexible enough."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show is no reason to stop
        sys.stdout.reconfigure(errors="backslashreplace")
