"""`poolfit catalog import`."""

import json
import re
from typing import Annotated, Literal

import typer

from poolfit.cli.render.terminal import BAD_INPUT, diagnose, fail
from poolfit.cli.render.yaml_text import print_yaml
from poolfit.providers.aws.catalog_import import AwsOutput
from poolfit.sources.documents import read_documents

_ETCD_BYTES = 3 * 2**19
_ANNOTATION_BYTES = 2**18

catalog = typer.Typer(no_args_is_help=True, help="Build InstanceCatalogs.")


@catalog.command("import")
def import_catalog(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE]...",
            help="What the AWS CLI prints for `ec2 describe-instance-types`, and optionally for "
            "`ec2 describe-instance-type-offerings --location-type availability-zone`, "
            "`pricing get-products` and `ec2 describe-spot-price-history`.",
        ),
    ] = None,
    files: Annotated[
        list[str] | None,
        typer.Option("--filename", "-f", metavar="PATH", help="The same as FILE: a file, a folder or -."),
    ] = None,
    name: Annotated[str, typer.Option(help="The InstanceCatalog's name.")] = "ec2",
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN", help="Keep only the types that match, such as 'm7*'. May be repeated."
        ),
    ] = None,
    output: Annotated[Literal["yaml", "json"], typer.Option("--output", "-o", help="The format.")] = "yaml",
) -> None:
    """Print an InstanceCatalog with the types, zones and prices of your own AWS account and region."""
    if not paths and not files:
        fail("name the files that hold the AWS CLI's output, or - for standard input")
    if not re.fullmatch(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?", name):
        fail(f"--name {name!r} is no object name: use lower-case letters, digits, - and .")
    aws = AwsOutput(read_documents([*(paths or ()), *(files or ())]))
    manifest = aws.catalog(name, only or ["*"])
    for error in aws.errors:
        diagnose("error", error)
    if not manifest["spec"]["instanceTypes"]:
        fail(
            f"found no instance type{' that matches --only' if only else ''} in the output of "
            "describe-instance-types"
        )
    for note in (*aws.notes, *_size_notes(len(json.dumps(manifest, separators=(",", ":"))))):
        diagnose("note", note)
    if output == "json":
        print(json.dumps(manifest, indent=2))
    else:
        print_yaml(manifest)
    raise typer.Exit(BAD_INPUT if aws.errors else 0)


def _size_notes(size: int) -> list[str]:
    if size > _ETCD_BYTES:
        return [
            f"at {size // 1024} KiB this works with -f but is too large for a cluster; narrow it with --only"
        ]
    if size > _ANNOTATION_BYTES:
        return [f"at {size // 1024} KiB this needs `kubectl apply --server-side`"]
    return []
