"""`poolfit explain`."""

from collections import defaultdict
from functools import partial
from typing import Annotated

import typer

from poolfit.api.output.explanation import ExplanationList
from poolfit.cli.commands.nodes import explain_node
from poolfit.cli.inputs import print_errors, read_input
from poolfit.cli.options import AnalysisSource, Format, with_source
from poolfit.cli.remedies import workload_remedies
from poolfit.cli.render.explanation import print_explanation
from poolfit.cli.render.terminal import BAD_INPUT, diagnose, fail, print_json
from poolfit.cli.subjects import kinds_for, named_subjects, pending_subjects, target_of
from poolfit.cluster.kinds import FAILED_SCHEDULING
from poolfit.pools.model import models_of
from poolfit.sources.editing.reading import ManifestReading
from poolfit.verdicts.verdicts import Verdicts
from poolfit.whatif.explain import explain as explain_workload
from poolfit.wording import listed


@with_source
def explain(
    target: Annotated[
        str | None,
        typer.Argument(metavar="KIND/NAME", help="A Pod, a workload or a Node, such as deploy/web."),
    ] = None,
    pending: Annotated[
        bool, typer.Option("--pending", help="Every workload that has a Pending pod.")
    ] = False,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="Look only here. By default, in every namespace.")
    ] = None,
    details: Annotated[
        bool, typer.Option("--details", help="With --pending, also show why each Node and pool refuses.")
    ] = False,
    output: Format = "table",
    *,
    source: AnalysisSource,
) -> None:
    if pending == bool(target):
        fail("name one workload as KIND/NAME, or pass --pending")
    kind, _, name = (target or "").partition("/")
    if kind.lower() in ("node", "nodes", "no"):
        explain_node(name, source, namespace, output)
    wanted = target_of(target or "Pod/", namespace)
    factory = partial(ManifestReading, also=[*kinds_for(wanted), FAILED_SCHEDULING])
    reading = read_input(factory, source, default_namespace=namespace)
    print_errors(reading.errors)
    cluster = reading.cluster
    view = cluster.view(with_usage=True)
    verdicts = Verdicts(view, models_of(view))
    waiting = pending_subjects(cluster, verdicts, wanted.namespace)
    subjects = waiting if pending else named_subjects(cluster, waiting, wanted)
    events = defaultdict(list)
    for event in cluster.records(FAILED_SCHEDULING).values():
        events[event.pod].append(event)
    items = tuple(
        explain_workload(verdicts, subject.workload).model_copy(
            update={
                "pending_pods": subject.pending_pods,
                "node": subject.node,
                "refusals": subject.refusals,
                "failed_scheduling": max(
                    (event for pod in subject.pending_pods for event in events[pod]),
                    key=lambda e: e.time,
                    default=None,
                ),
            }
        )
        for subject in subjects
    )
    if blocked := [item.subject for item in items if item.reason and (details or not pending)]:
        remedies = workload_remedies(reading.case(), blocked)
        items = tuple(item.model_copy(update={"remedy": remedies.get(item.subject)}) for item in items)
    nominated = [
        f"{key} (for {pod.nominated_node})"
        for key, pod in sorted(cluster.pods.items() if pending else ())
        if pod.nominated_node and wanted.namespace in (None, pod.namespace) and not cluster.is_pending(key)
    ]
    if nominated:
        diagnose("note", f"nominated, and waiting for preempted pods to end: {listed(nominated)}")
    if output == "json":
        print_json(ExplanationList(items=items, errors=tuple(reading.errors), skipped=tuple(reading.skipped)))
    elif not (items or nominated):
        diagnose("note", "no pod is Pending")
    for position, item in enumerate(items if output == "table" else ()):
        print("\n" * bool(position), end="")
        print_explanation(item, with_details=details or not pending)
    if items and pending and output == "table" and not details:
        diagnose("note", "--details, or naming a workload, shows every Node and pool")
    raise typer.Exit(BAD_INPUT if reading.errors else 0)
