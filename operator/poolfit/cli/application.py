"""The commands, joined in one application. Only those that may run are imported."""

import io
import sys
from collections.abc import Container
from importlib import import_module
from typing import Annotated

import typer

# By name, the module under `commands` that has it, and its help.
COMMANDS = {
    "report": ("report", "Print each pool's capacity and verdicts, from a cluster or from files."),
    "check": ("check", "List the findings, and exit 1 if any is severe enough: a gate for CI."),
    "diff": (
        "diff",
        "Show what a change would do to the cluster, or to the objects of -f. Exit 1 on a new Error.",
    ),
    "explain": (
        "explain",
        "Say where a workload fits and what to change if it does not, or why a Node is still there.",
    ),
    "fix": (
        "fix",
        "Show the smallest changes that clear each Error and Warning. It never writes to a cluster.",
    ),
    "plan": (
        "plan",
        "Show the nodes that Karpenter would launch for Pending pods and missing replicas, and their cost.",
    ),
    "nodes": ("nodes", "List the Nodes, the dearest waste first: whether each will go, and what holds it."),
    "savings": (
        "savings",
        "Rank the changes that would lower the bill, each proved by settling the cluster.",
    ),
    "drill": (
        "drill",
        "Rehearse the peak, a lost zone, each rollout and a node upgrade. Exit 1 if one fails.",
    ),
    "size": (
        "plan",
        "Show how many of a workload's pods each type holds, what limits them, and the cost per pod.",
    ),
    "pods": (
        "pods",
        "Print what each Pod, and one pod of each workload, really requests, and where that comes from.",
    ),
    "snapshot": (
        "snapshot",
        "Print the cluster as one file for -f, with no commands, images, user data text or secret env.",
    ),
    "kubelet-config": (
        "kubelet_config",
        "Print every reservation for a node of one type, so that it can be made to match the prediction.",
    ),
    "run": ("run", "Run the operator: keep every NodePool's status and metrics current."),
    "catalog": ("catalog", "Build InstanceCatalogs."),
}


def application(loaded: Container[str]) -> typer.Typer:
    """The other commands can only be listed."""
    app = typer.Typer(no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]})
    app.callback()(_main)
    for name, (module, summary) in COMMANDS.items():
        command = _unloaded
        if name in loaded:
            command = getattr(import_module(f"poolfit.cli.commands.{module}"), name.replace("-", "_"))
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=summary)
        else:
            app.command(name, help=summary)(command)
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
