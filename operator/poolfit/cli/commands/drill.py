"""`poolfit drill`."""

from functools import partial
from typing import Annotated, Literal

import typer

from poolfit.api.output.drill import Drill, DrillFix, DrillItem, Drills, Result
from poolfit.cli.inputs import read_input, select_pools
from poolfit.cli.options import AnalysisSource, DefaultNamespace, with_source
from poolfit.cli.patch_forms import PatchForms
from poolfit.cli.render.drill import print_drills, print_drills_markdown
from poolfit.cli.render.terminal import BAD_INPUT, FOUND, fail, print_json, progress_bar
from poolfit.cli.timing import At, NodeDrain, NodeStartup, TimingOptions
from poolfit.cluster.kinds import ON_REQUEST
from poolfit.simulator.demand import PlanError
from poolfit.sources.editing.files import Files
from poolfit.sources.editing.reading import ManifestReading
from poolfit.whatif.drill.all import Drilling
from poolfit.whatif.drill.base import Rehearsal
from poolfit.whatif.fix.case import Case


@with_source
def drill(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Peak, ZoneLoss, Rollout or Replace. By default all four."),
    ] = None,
    details: Annotated[
        bool, typer.Option("--details", help="Also show each stuck workload and Node, and the patches.")
    ] = False,
    at: At = None,
    node_startup: NodeStartup = None,
    node_drain: NodeDrain = None,
    output: Annotated[
        Literal["text", "markdown", "json"], typer.Option("--output", "-o", help="The format.")
    ] = "text",
    namespace: DefaultNamespace = None,
    *,
    source: AnalysisSource,
) -> None:
    wanted = [_named(name) for name in names or Drill]
    reading = read_input(partial(ManifestReading, also=ON_REQUEST), source, default_namespace=namespace)
    errors = select_pools([reading], None, required=not reading.cluster.nodes.states())
    case, timing = (
        reading.case_with_pods(),
        TimingOptions(at, node_startup, node_drain).timing(reading.cluster),
    )
    try:
        with progress_bar("Rehearsing") as on_step:
            drilling = Drilling(case, wanted, timing, on_step)
    except PlanError as error:
        fail(error)
    result = Drills(
        items=tuple(_item(case, each, PatchForms(source)) for each in drilling.rehearsals),
        not_checked=tuple(drilling.not_checked()),
        errors=errors,
        skipped=tuple(reading.skipped),
    )
    if output == "json":
        print_json(result)
    else:
        (print_drills_markdown if output == "markdown" else print_drills)(result, details=details)
    has_failed = any(item.result is Result.FAIL for item in result.items)
    raise typer.Exit(BAD_INPUT if errors else FOUND if has_failed else 0)


def _named(name: str) -> Drill:
    found = (each for each in Drill if each.lower() == name.lower().replace("-", ""))
    return next(found, None) or fail(f"there is no drill {name!r}; there are {', '.join(Drill)}")


def _item(case: Case, rehearsal: Rehearsal, forms: PatchForms) -> DrillItem:
    if not rehearsal.fix:
        return rehearsal.item
    change, after = rehearsal.fix
    fix = DrillFix(
        **forms.fields(case, change, change.caveats, Files()), result=after.result, message=after.message
    )
    return rehearsal.item.model_copy(update={"fix": fix})
