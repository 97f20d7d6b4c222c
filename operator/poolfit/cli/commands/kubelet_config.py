"""`poolfit kubelet-config`."""

from typing import Annotated, Literal

import typer

from poolfit.analysis.kubelet import kubelet_for
from poolfit.cli.inputs import read_input, select_pools
from poolfit.cli.options import AnalysisSource, with_source
from poolfit.cli.render.terminal import BAD_INPUT, diagnose, fail
from poolfit.cluster.view import InvalidView
from poolfit.providers.registry import KUBELET_FORMATS
from poolfit.sources.reading import PoolReading


@with_source
def kubelet_config(
    pool: Annotated[str, typer.Argument(metavar="POOL", help="The pool whose node settings to use.")],
    instance_type: Annotated[str, typer.Option(metavar="TYPE", help="The instance type, such as m5.large.")],
    output: Annotated[
        Literal["flags", "yaml", "json", "nodeadm", "bottlerocket"],
        typer.Option(
            "--output",
            "-o",
            help="Kubelet flags, a KubeletConfiguration (yaml, json), a nodeadm NodeConfig or Bottlerocket "
            "TOML.",
        ),
    ] = "yaml",
    sources: Annotated[
        bool, typer.Option("--sources", help="Also say on standard error where each value comes from.")
    ] = False,
    *,
    source: AnalysisSource,
) -> None:
    reading = read_input(PoolReading, source)
    errors = select_pools([reading], pool, required=True)
    view = reading.cluster.pool_view(pool)
    if isinstance(view, InvalidView):
        raise typer.Exit(BAD_INPUT)
    try:
        kubelet, origins, notes = kubelet_for(view, instance_type)
    except LookupError as error:
        fail(error)
    for note in notes:
        diagnose("note", note)
    for name, origin in origins.items() if sources else ():
        diagnose("source", f"{name}: {origin}")
    print(KUBELET_FORMATS[output](kubelet), end="")
    raise typer.Exit(BAD_INPUT if errors else 0)
