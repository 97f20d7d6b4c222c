"""Options that several commands share."""

from typing import Annotated, Literal

import typer

from poolfit.cluster.records.karpenter import FLAG, parse_settings
from poolfit.pods.versions import DEFAULT_VERSION, rules_for


def _checked_version(version: str | None) -> str | None:
    try:
        return None if version is None else rules_for(version).version
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def _checked_settings(assignments: list[str] | None) -> list[str] | None:
    try:
        parse_settings(assignments or ())
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    return assignments


KarpenterSetting = Annotated[
    list[str] | None,
    typer.Option(
        FLAG,
        envvar="POOLFIT_KARPENTER_SETTING",
        metavar="NAME=VALUE",
        callback=_checked_settings,
        help="A variable of Karpenter's controller, which wins over its Deployment's. May be repeated.",
    ),
]
KarpenterMetrics = Annotated[
    str | None,
    typer.Option(
        envvar="POOLFIT_KARPENTER_METRICS",
        metavar="FILE|URL",
        help="Take prices and availability from this copy or address of Karpenter's /metrics.",
    ),
]
Kubeconfig = Annotated[
    str | None,
    typer.Option(
        envvar="POOLFIT_KUBECONFIG",
        metavar="FILE",
        help="The kubeconfig to use. By default kubectl's, or inside a pod its service account.",
    ),
]
Context = Annotated[
    str | None, typer.Option(envvar="POOLFIT_CONTEXT", metavar="NAME", help="The kubeconfig context to use.")
]
Files = Annotated[
    list[str] | None,
    typer.Option(
        "--filename",
        "-f",
        metavar="PATH",
        help="Read this file, folder or - (standard input) and no cluster. May be repeated.",
    ),
]
Format = Annotated[Literal["table", "json"], typer.Option("--output", "-o", help="The format.")]
KubernetesVersion = Annotated[
    str | None,
    typer.Option(
        envvar="POOLFIT_KUBERNETES_VERSION",
        metavar="VERSION",
        callback=_checked_version,
        help=f"Whose rules to follow. By default the cluster's, or for files {DEFAULT_VERSION}.",
    ),
]
DefaultNamespace = Annotated[
    str | None,
    typer.Option(
        "--namespace", "-n", help="The namespace of objects in files that name none. Nothing is left out."
    ),
]
