"""`poolfit catalog import`."""

import json
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

import typer

from poolfit.api import API_VERSION
from poolfit.api.output.errors import InputError
from poolfit.api.v1alpha1.instance_catalog import DAY_PATTERN
from poolfit.cli.render.terminal import BAD_INPUT, diagnose, fail, stop
from poolfit.cli.render.yaml_text import print_yaml
from poolfit.providers.aws.catalog_import import AwsOutput
from poolfit.providers.azure.catalog_import import AzureSkus
from poolfit.providers.gcp.catalog_import import MachineTypes
from poolfit.providers.listing import Listing
from poolfit.providers.price_csv import PriceTable
from poolfit.schema import suggestion
from poolfit.sources.documents import read_documents, source_of, text_of
from poolfit.wording import listed

_ETCD_BYTES = 3 * 2**19
_ANNOTATION_BYTES = 2**18
_COMMANDS = "describe-instance-types, az vm list-skus or gcloud compute machine-types list"

catalog = typer.Typer(no_args_is_help=True)


@catalog.command("import")
def import_catalog(
    context: typer.Context,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE",
            help="The JSON of `az vm list-skus`, `gcloud compute machine-types list` or "
            "`aws ec2 describe-instance-types`. For AWS you may add the JSON of "
            "`ec2 describe-instance-type-offerings --location-type availability-zone`, "
            "`pricing get-products` and `ec2 describe-spot-price-history`.",
        ),
    ] = None,
    files: Annotated[
        list[str] | None,
        typer.Option("--filename", "-f", metavar="PATH", help="The same as FILE: a file, a folder or -."),
    ] = None,
    name: Annotated[
        str, typer.Option(help="The InstanceCatalog's name. On Azure and GCP it is azure or gcp.")
    ] = "ec2",
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN", help="Keep only the types that match, such as 'm7*'. May be repeated."
        ),
    ] = None,
    region: Annotated[
        str | None, typer.Option(help="Keep only this region of Azure or GCP. Otherwise each gets a catalog.")
    ] = None,
    prices: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CSV",
            help="Dollars an hour, in columns instanceType, onDemand and spot. It may also be a FILE.",
        ),
    ] = None,
    prices_as_of: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="The date of the prices.")
    ] = None,
    output: Annotated[Literal["yaml", "json"], typer.Option("--output", "-o", help="The format.")] = "yaml",
) -> None:
    """Print an InstanceCatalog with the types, zones and prices of your own cloud account."""
    given = [*(paths or ()), *(files or ())]
    if not given:
        fail("name the files that hold the cloud CLI's output, or - for standard input")
    if not re.fullmatch(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?", name):
        fail(f"--name {name!r} is no object name: use lower-case letters, digits, - and .")
    if prices_as_of and not re.fullmatch(DAY_PATTERN, prices_as_of):
        fail(f"--prices-as-of {prices_as_of!r} is no day: write it as YYYY-MM-DD")
    tables = [path for path in given if path.lower().endswith(".csv")]
    listing, errors = _listing(path for path in given if path not in tables)
    table = _price_table([*tables, *(prices or ())])
    errors += table.errors
    for error in errors:
        diagnose("error", error)
    if table.has_empty_file:  # applied, a catalog without prices would replace one that has them
        stop(BAD_INPUT)
    specs = _chosen(list(listing.specs()), region, only)
    for spec in specs:
        table.apply(spec)
        spec.update({"pricesAsOf": prices_as_of} if prices_as_of else {})
    origin = context.get_parameter_source("name")
    base = listing.name if origin and origin.name == "DEFAULT" else name
    manifests = [_manifest(base if len(specs) == 1 else f"{base}-{spec['region']}", spec) for spec in specs]
    unused = [f"no offering has a price of {listed(table.unused)}"] * bool(table.unused and not only)
    for note in (*listing.notes, *unused, *_size_notes(manifests)):
        diagnose("note", note)
    document = manifests[0] if len(specs) == 1 else {"apiVersion": "v1", "kind": "List", "items": manifests}
    if output == "json":
        print(json.dumps(document, indent=2))
    else:
        print_yaml(document)
    raise typer.Exit(BAD_INPUT if errors else 0)


def _listing(paths: Iterable[str]) -> tuple[Listing, list[InputError]]:
    """Each file is known by its keys, so their order and names do not matter."""
    listings, errors = (AwsOutput(), AzureSkus(), MachineTypes()), []
    used: dict[Listing, str] = {}
    for document in read_documents(paths):
        if isinstance(document, InputError):
            errors.append(document)
        elif listing := next((listing for listing in listings if listing.read(document)), None):
            used.setdefault(listing, document.source)
        elif document.content:
            message = "is no AWS CLI output, and none of az vm list-skus or gcloud compute machine-types list"
            errors.append(InputError(source=document.source, message=f"{message}; have them print JSON"))
    if len(used) > 1:
        fail(f"{listed(used.values())} are of different clouds; import each alone")
    chosen = next(iter(used), listings[0])
    return chosen, errors + chosen.errors


def _price_table(paths: Iterable[str]) -> PriceTable:
    table = PriceTable()
    for path in paths:
        if isinstance(text := text_of(path), InputError):
            table.errors.append(text)
        else:
            table.read(source_of(path), text)
    return table


def _chosen(
    specs: list[dict[str, Any]], region: str | None, only: Sequence[str] | None
) -> list[dict[str, Any]]:
    regions = [spec["region"] for spec in specs if "region" in spec]
    if region and regions and region not in regions:
        hint = suggestion(region, regions) or f"; it has {listed(regions)}"
        fail(f"the input has no region {region!r}{hint}")
    for spec in specs if only else ():
        spec["instanceTypes"] = [
            e for e in spec["instanceTypes"] if any(fnmatchcase(e["name"], p) for p in only or ())
        ]
    kept = [
        spec
        for spec in specs
        if spec["instanceTypes"] and (not region or spec.get("region", region) == region)
    ]
    if not kept:
        fail(f"found no instance type{' that matches --only' if only else ''} in the output of {_COMMANDS}")
    return kept


def _manifest(name: str, spec: dict[str, Any]) -> dict[str, Any]:
    return {"apiVersion": API_VERSION, "kind": "InstanceCatalog", "metadata": {"name": name}, "spec": spec}


def _size_notes(manifests: Iterable[dict[str, Any]]) -> list[str]:
    size = max(len(json.dumps(manifest, separators=(",", ":"))) for manifest in manifests)
    if size > _ETCD_BYTES:
        return [
            f"at {size // 1024} KiB this works with -f but is too large for a cluster; narrow it with --only"
        ]
    if size > _ANNOTATION_BYTES:
        return [f"at {size // 1024} KiB this needs `kubectl apply --server-side`"]
    return []
