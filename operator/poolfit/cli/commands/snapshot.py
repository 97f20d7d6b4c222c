"""`poolfit snapshot`."""

import json
from typing import Annotated, Literal

import typer

from poolfit.cli.inputs import read_input
from poolfit.cli.options import Context, DefaultNamespace, Files, Kubeconfig, KubernetesVersion
from poolfit.cli.render.terminal import BAD_INPUT, diagnose
from poolfit.cli.render.yaml_text import print_yaml
from poolfit.sources.snapshot import SnapshotReading


def snapshot(
    files: Files = None,
    output: Annotated[Literal["json", "yaml"], typer.Option("--output", "-o", help="The format.")] = "json",
    namespace: DefaultNamespace = None,
    kubernetes_version: KubernetesVersion = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Print the cluster as one file for -f, with no commands, images, user data text or secret env values."""
    reading = read_input(
        SnapshotReading, files, kubeconfig, context, kubernetes_version, default_namespace=namespace
    )
    for error in reading.errors:
        diagnose("error", error)
    document = reading.document()
    if output == "yaml":
        print_yaml(document)
    else:
        # An object a line, so that two snapshots can be compared and searched.
        items = (json.dumps(item, separators=(",", ":"), default=str) for item in document.pop("items"))
        print(json.dumps(document).removesuffix("}") + ', "items": [\n' + ",\n".join(items) + "\n]}")
    raise typer.Exit(BAD_INPUT if reading.errors else 0)
