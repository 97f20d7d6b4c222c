"""The commands, joined in one application. Only those that may run are imported."""

import io
import sys
from collections.abc import Container
from importlib import import_module
from typing import Annotated

import typer

_FIND, _CHANGE = "See what fits, and what is wrong", "Try a change before you make it"
_SAVE, _SET_UP = "Lower the bill", "Set up"

# By name, the module under `commands` that has it, its group in the help, and its help.
COMMANDS = {
    "report": ("report", _FIND, "Show each pool's room, cost and findings."),
    "explain": ("explain", _FIND, "Say why a pod is Pending, or why a Node is still there."),
    "check": ("check", _FIND, "List all findings. Exit 1 on an Error, as a gate for CI."),
    "fix": ("fix", _FIND, "Show the smallest changes that clear each finding."),
    "pods": ("pods", _FIND, "Show what each pod really requests, and why."),
    "diff": ("diff", _CHANGE, "Show what a change would do. Exit 1 on a new Error."),
    "plan": ("plan", _CHANGE, "Show the nodes that Karpenter would launch, and their cost."),
    "drill": ("drill", _CHANGE, "Rehearse the peak, a lost zone, rollouts and a node upgrade."),
    "nodes": ("nodes", _SAVE, "List the Nodes, and what keeps Karpenter from removing each."),
    "savings": ("savings", _SAVE, "Rank the changes that would lower the bill."),
    "size": ("plan", _SAVE, "Show a workload's pods per node and cost per pod, by type."),
    "run": ("run", _SET_UP, "Run the operator, which keeps status and metrics current."),
    "snapshot": ("snapshot", _SET_UP, "Save the cluster as one file for -f, without secrets."),
    "kubelet-config": ("kubelet_config", _SET_UP, "Print the kubelet's reservations for one instance type."),
    "catalog": ("catalog", _SET_UP, "Import a cloud's instance types and prices."),
}


def application(loaded: Container[str]) -> typer.Typer:
    """The other commands can only be listed."""
    app = typer.Typer(no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]})
    app.callback()(_main)
    for name, (module, group, summary) in COMMANDS.items():
        command = _unloaded
        if name in loaded:
            command = getattr(import_module(f"poolfit.cli.commands.{module}"), name.replace("-", "_"))
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=summary, rich_help_panel=group)
        else:
            app.command(name, help=summary, rich_help_panel=group)(command)
    return app


def _unloaded() -> None:
    raise RuntimeError("this command was not loaded")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"poolfit {version('poolfit')}")
        raise typer.Exit


def _main(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit."),
    ] = False,
) -> None:
    """What really fits on the nodes of a pool, and whether the pool is still flexible enough."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show is no reason to stop
        sys.stdout.reconfigure(errors="backslashreplace")
