"""`poolfit savings`."""

from functools import partial
from typing import Annotated

import typer

from poolfit.cli.inputs import read_input, select_pools
from poolfit.cli.options import AnalysisSource, DefaultNamespace, Format, with_source
from poolfit.cli.render.savings import print_savings
from poolfit.cli.render.terminal import BAD_INPUT, print_json
from poolfit.cli.saving import savings_of
from poolfit.cluster.kinds import ON_REQUEST
from poolfit.sources.editing.reading import ManifestReading
from poolfit.whatif.savings.search import MOST_WORK


@with_source
def savings(
    pool: Annotated[
        str | None, typer.Argument(metavar="[POOL]", help="Only the changes for this pool.")
    ] = None,
    details: Annotated[
        bool, typer.Option("--details", help="Every change in full, with its Nodes, namespaces and patch.")
    ] = False,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Try every idea, however long that takes in a large cluster.")
    ] = False,
    namespace: DefaultNamespace = None,
    output: Format = "table",
    *,
    source: AnalysisSource,
) -> None:
    reading = read_input(partial(ManifestReading, also=ON_REQUEST), source, default_namespace=namespace)
    errors = select_pools([reading], pool, required=True)
    result = savings_of(reading, source, pool, None if thorough else MOST_WORK)
    result = result.model_copy(update={"errors": errors, "skipped": tuple(reading.skipped)})
    if output == "json":
        print_json(result)
    else:
        print_savings(result, details=details)
    raise typer.Exit(BAD_INPUT if errors else 0)
