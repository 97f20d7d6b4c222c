"""`poolfit snapshot`."""

import json
from typing import Annotated, Literal

import typer

from poolfit.cli.inputs import print_errors, read_input
from poolfit.cli.options import DefaultNamespace, Source, with_source
from poolfit.cli.render.terminal import BAD_INPUT
from poolfit.cli.render.yaml_text import print_yaml
from poolfit.sources.snapshot import SnapshotReading


@with_source
def snapshot(
    output: Annotated[Literal["json", "yaml"], typer.Option("--output", "-o", help="The format.")] = "json",
    namespace: DefaultNamespace = None,
    *,
    source: Source,
) -> None:
    """Print the cluster as one file for -f, with no commands, images, user data text or secret env values."""
    reading = read_input(SnapshotReading, source, default_namespace=namespace)
    print_errors(reading.errors)
    document = reading.document()
    if output == "yaml":
        print_yaml(document)
    else:
        # An object a line, so that two snapshots can be compared and searched.
        items = (json.dumps(item, separators=(",", ":"), default=str) for item in document.pop("items"))
        print(json.dumps(document).removesuffix("}") + ', "items": [\n' + ",\n".join(items) + "\n]}")
    raise typer.Exit(BAD_INPUT if reading.errors else 0)
