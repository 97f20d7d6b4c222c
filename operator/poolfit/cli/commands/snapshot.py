"""`poolfit snapshot`."""

import json
from typing import Annotated, Literal

import typer

from poolfit.api.v1alpha1.snapshot import WORKLOADS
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
    reading = read_input(SnapshotReading, source, default_namespace=namespace)
    print_errors(reading.errors)
    document = reading.document()
    if output == "yaml":
        print_yaml(document)
    else:
        # An object a line, so that two snapshots can be compared and searched.
        lists = [_by_line(name, document.pop(name)) for name in ("items", WORKLOADS) if name in document]
        print(", ".join([json.dumps(document).removesuffix("}"), *lists]) + "}")
    raise typer.Exit(BAD_INPUT if reading.errors else 0)


def _by_line(name: str, objects: list[object]) -> str:
    lines = (json.dumps(entry, separators=(",", ":"), default=str) for entry in objects)
    return f'"{name}": [\n' + ",\n".join(lines) + "\n]"
