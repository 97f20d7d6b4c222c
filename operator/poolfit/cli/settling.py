"""The Nodes of a command's input, with their fates."""

from functools import partial

from poolfit.api.output.nodes import NodeList
from poolfit.cli.render.terminal import fail, progress_bar
from poolfit.simulator.demand import PlanError
from poolfit.verdicts.nodes.settlement import Settlement
from poolfit.verdicts.verdicts import Verdicts
from poolfit.whatif.nodes import node_list
from poolfit.wording import NODES_GONE


def settled_nodes(verdicts: Verdicts, pool: str | None = None) -> NodeList:
    try:
        with progress_bar("Simulating") as on_step:
            return node_list(Settlement(verdicts, progress=partial(on_step, NODES_GONE)), pool)
    except PlanError as error:
        fail(error)
