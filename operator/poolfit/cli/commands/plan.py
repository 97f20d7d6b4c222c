"""`poolfit plan` and `poolfit size`."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import Annotated

import typer

from poolfit.api.output.plan import SizeList
from poolfit.api.verdict import Verdict
from poolfit.cli.inputs import print_errors, read_input, select_pools
from poolfit.cli.options import AnalysisSource, Format, with_source
from poolfit.cli.render.plan import print_plan, print_sizes
from poolfit.cli.render.terminal import (
    BAD_INPUT,
    FOUND,
    fail,
    print_json,
    progress_bar,
)
from poolfit.cli.subjects import Target, kinds_for, named_subjects, pending_subjects, target_of
from poolfit.cluster.kinds import ON_REQUEST
from poolfit.pools.model import models_of
from poolfit.scheduling import labels
from poolfit.schema import suggestion
from poolfit.simulator.demand import MAX_PODS, PlanError, as_running, note_on_size
from poolfit.simulator.scenario import Scale, Scenario
from poolfit.sources.reading import PoolReading
from poolfit.verdicts.verdicts import Verdicts
from poolfit.whatif.plan.result import make_plan, prices_as_of
from poolfit.whatif.size import sizes, unknown_sizes
from poolfit.wording import NODES_GONE, PODS_PLACED, listed

Namespace = Annotated[
    str | None,
    typer.Option(
        "--namespace",
        "-n",
        help="The namespace of the workloads that you name, and of objects that have none.",
    ),
]


@with_source
def plan(
    scale: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND/NAME=N", help="Scale to N, by +N, or to its autoscaler's max. May be repeated."
        ),
    ] = None,
    without_zone: Annotated[
        list[str] | None,
        typer.Option(metavar="ZONE", help="Lose this zone: its Nodes fail, and no new node starts there."),
    ] = None,
    repack: Annotated[
        bool, typer.Option("--repack", help="Pack the pods of all pools afresh, and look for a cheaper way.")
    ] = False,
    settle: Annotated[
        bool, typer.Option("--settle", help="Go on with drift and consolidation until Karpenter is done.")
    ] = False,
    reserved: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=N", help="How many instances this capacity reservation has left."),
    ] = None,
    fail_on_blocked: Annotated[
        bool, typer.Option("--fail-on-blocked", help="Exit 1 if a pod is Blocked.")
    ] = False,
    namespace: Namespace = None,
    output: Format = "table",
    *,
    source: AnalysisSource,
) -> None:
    scales, units = list(_scales(scale or (), namespace)), dict(_units(reserved or ()))
    factory = partial(PoolReading, also=ON_REQUEST)
    reading = read_input(factory, source, default_namespace=namespace)
    select_pools([reading], None, required=not reading.cluster.nodes.states())
    state = reading.cluster
    view = state.view(with_usage=True)
    models = models_of(view)
    zones = set(state.nodes.zones).union(*(model.fitter.domains(labels.ZONE) for model in models.values()))
    for zone in set(without_zone or ()) - zones:
        hint = suggestion(zone, zones) or f"; there are {listed(sorted(zones), most=12)}"
        fail(f"there is no zone {zone!r}{hint}")
    waiting = pending_subjects(state, Verdicts(view, models), None) if scales else []
    scenario = Scenario(
        scales={
            named_subjects(state, waiting, target)[0].workload.owner: wanted for target, wanted in scales
        },
        lost_zones=frozenset(without_zone or ()),
    )
    try:
        with progress_bar("Simulating") as on_step:
            result = make_plan(
                view,
                models,
                scenario,
                repack=repack,
                settles_with=partial(on_step, NODES_GONE) if settle else None,
                units=units,
                progress=partial(on_step, PODS_PLACED),
            )
    except PlanError as error:
        fail(error)
    result = result.model_copy(update={"errors": tuple(reading.errors), "skipped": tuple(reading.skipped)})
    (print_json if output == "json" else print_plan)(result)
    is_blocked = fail_on_blocked and any(entry.verdict is Verdict.BLOCKED for entry in result.unplaced)
    raise typer.Exit(BAD_INPUT if reading.errors else FOUND if is_blocked else 0)


@with_source
def size(
    target: Annotated[
        str, typer.Argument(metavar="KIND/NAME", help="A Pod or a workload, such as deploy/web.")
    ],
    per_node: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Also show the largest requests with which N pods fit on one node."
        ),
    ] = None,
    patterns: Annotated[
        list[str] | None,
        typer.Option("--type", metavar="PATTERN", help="Only these types, such as 'm7*'. May be repeated."),
    ] = None,
    namespace: Namespace = None,
    output: Format = "table",
    *,
    source: AnalysisSource,
) -> None:
    wanted = target_of(target, namespace)
    factory = partial(PoolReading, also=kinds_for(wanted))
    reading = read_input(factory, source, default_namespace=namespace)
    print_errors(reading.errors)
    view = reading.cluster.view(with_usage=True)
    verdicts = Verdicts(view, models_of(view))
    waiting = pending_subjects(reading.cluster, verdicts, None)
    given = named_subjects(reading.cluster, waiting, wanted)[0].workload
    workload = as_running(view, given)
    notes = [f"It depends on {note_on_size(workload.owner)}."] * (workload != given)
    found = sizes(verdicts, workload, per_node)
    items = tuple(
        item for item in found if any(fnmatchcase(item.instance_type, p) for p in patterns or ["*"])
    )
    if found and not items:
        fail(f"no type that {workload.owner} selects matches --type")
    outcome = verdicts.outcome(workload)
    result = SizeList(
        verdict=outcome.verdict,
        reason=outcome.why or None,
        subject=workload.owner,
        requests=workload.requirements.footprint,
        items=items,
        prices_as_of=prices_as_of(verdicts.models[item.pool] for item in items),
        not_checked=(*notes, *unknown_sizes(verdicts, workload)),
        errors=tuple(reading.errors),
        skipped=tuple(reading.skipped),
    )
    if output == "json":
        print_json(result)
    else:
        print_sizes(result, per_node, is_whole=bool(patterns))
    raise typer.Exit(BAD_INPUT if reading.errors else 0)


def _scales(given: Sequence[str], namespace: str | None) -> Iterator[tuple[Target, Scale]]:
    for text in given:
        if not (match := re.fullmatch(r"(.+)=(?:max|(\+?)([0-9]+))", text)):
            fail(f"--scale {text!r} is not KIND/NAME=N, =+N or =max, such as deploy/web=+10")
        if match[3] and (len(match[3]) > 18 or int(match[3]) > MAX_PODS):
            fail(f"--scale {match[1]}: that is more than the limit of {MAX_PODS:,} pods")
        yield target_of(match[1], namespace), Scale(int(match[3]) if match[3] else None, bool(match[2]))


def _units(given: Sequence[str]) -> Iterator[tuple[str, int]]:
    for text in given:
        if not (match := re.fullmatch(r"(.+)=([0-9]{1,9})", text)):
            fail(f"--reserved {text!r} is not ID=N")
        yield match[1], int(match[2])
