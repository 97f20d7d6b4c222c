"""Options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any, Literal

import typer

from poolfit.api.config import FILE_NAME
from poolfit.cluster.records.karpenter import FLAG, parse_settings
from poolfit.cluster.regions import checked_region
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


def _checked_region(region: str | None) -> str | None:
    try:
        return checked_region(region) if region else None
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


Region = Annotated[
    str | None,
    typer.Option(
        envvar="POOLFIT_REGION",
        metavar="NAME",
        callback=_checked_region,
        help="The region of every pool that states none. By default that of the subnets, Nodes or zones.",
    ),
]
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
        help="Take prices and availability from Karpenter's /metrics: a URL or a saved file.",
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
        help="Read this file, folder or - (standard input) and no cluster. Kustomizations and charts are "
        "rendered. May be repeated.",
    ),
]
Format = Annotated[Literal["table", "json"], typer.Option("--output", "-o", help="The format.")]
KubernetesVersion = Annotated[
    str | None,
    typer.Option(
        envvar="POOLFIT_KUBERNETES_VERSION",
        metavar="VERSION",
        callback=_checked_version,
        help=f"The version to simulate. By default the cluster's, or for files {DEFAULT_VERSION}.",
    ),
]
DefaultNamespace = Annotated[
    str | None,
    typer.Option(
        "--namespace",
        "-n",
        metavar="NAME",
        help="The namespace for objects in files that name none. Other namespaces are still read.",
    ),
]


@dataclass(frozen=True, kw_only=True)
class Source:
    """Where a command reads from. Each field is an option."""

    files: Files = None
    exclude: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN", help="Skip the files and folders with this name or path. May be repeated."
        ),
    ] = None
    config: Annotated[
        str | None, typer.Option(metavar="FILE", help=f"The config file. By default {FILE_NAME}.")
    ] = None
    cluster: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this one of the clusters that the files hold.")
    ] = None
    allow_remote: Annotated[
        bool, typer.Option("--allow-remote", help="Let kustomize and Helm fetch remote bases and charts.")
    ] = False
    allow_plugins: Annotated[bool, typer.Option("--allow-plugins", help="Let kustomize run plugins.")] = False
    kubernetes_version: KubernetesVersion = None
    kubeconfig: Kubeconfig = None
    context: Context = None


@dataclass(frozen=True, kw_only=True)
class AnalysisSource(Source):
    """For a command that analyses pools."""

    region: Region = None
    karpenter_setting: KarpenterSetting = None
    karpenter_metrics: KarpenterMetrics = None


def with_source(command: Callable[..., None]) -> Callable[..., None]:
    """Shows typer the fields of the command's `source` as options of its own."""
    own = dict(inspect.signature(command).parameters)
    source = own.pop("source").annotation
    shared = inspect.signature(source).parameters

    @wraps(command)
    def expanded(**given: Any) -> None:
        command(source=source(**{name: given.pop(name) for name in shared}), **given)

    parameters = [*own.values(), *shared.values()]
    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded
