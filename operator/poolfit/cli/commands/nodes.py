"""`poolfit nodes`, and `poolfit explain node/NAME`."""

from functools import partial
from typing import Annotated

import typer

from poolfit.api.output.nodes import NodeList
from poolfit.cli.inputs import read_input, select_pools
from poolfit.cli.options import AnalysisSource, DefaultNamespace, Format, with_source
from poolfit.cli.render.nodes import print_node, print_nodes
from poolfit.cli.render.terminal import BAD_INPUT, fail, print_json
from poolfit.cli.settling import settled_nodes
from poolfit.cluster.kinds import ON_REQUEST
from poolfit.pools.model import models_of
from poolfit.schema import suggestion
from poolfit.sources.reading import PoolReading
from poolfit.verdicts.verdicts import Verdicts


@with_source
def nodes(
    pool: Annotated[str | None, typer.Argument(metavar="[POOL]", help="Only the Nodes of this pool.")] = None,
    every: Annotated[bool, typer.Option("--all", help="List every Node, even past one screen.")] = False,
    namespace: DefaultNamespace = None,
    output: Format = "table",
    *,
    source: AnalysisSource,
) -> None:
    result = _listed(source, namespace, pool)
    if output == "json":
        print_json(result)
    else:
        print_nodes(result, is_whole=every)
    raise typer.Exit(BAD_INPUT if result.errors else 0)


def explain_node(name: str, source: AnalysisSource, namespace: str | None, output: str) -> None:
    result = _listed(source, namespace, None, name)
    result = result.model_copy(update={"items": tuple(item for item in result.items if item.name == name)})
    (print_json if output == "json" else print_node)(result)
    raise typer.Exit(BAD_INPUT if result.errors else 0)


def _listed(
    source: AnalysisSource, namespace: str | None, pool: str | None, node: str | None = None
) -> NodeList:
    reading = read_input(partial(PoolReading, also=ON_REQUEST), source, default_namespace=namespace)
    known = {state.name: state.node for state in reading.cluster.nodes.states()}
    errors = select_pools([reading], pool, required=bool(pool) or not known)
    if node is not None and node not in known:
        fail(f"there is no Node {node!r}{suggestion(node, known)}")
    if node is not None and (virtual := known[node].virtual):
        fail(f"the Node {node!r} stands for {virtual.service}, and is no machine of the cluster")
    view = reading.cluster.view(with_usage=True)
    result = settled_nodes(Verdicts(view, models_of(view)), pool)
    return result.model_copy(update={"errors": errors, "skipped": tuple(reading.skipped)})
