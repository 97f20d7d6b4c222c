"""`poolfit explain`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import typer

from poolfit.analysis.explain import explain as explain_workload
from poolfit.analysis.model import models_of
from poolfit.analysis.verdict.engine import Engine
from poolfit.analysis.wording import listed
from poolfit.api.output.explanation import ExplanationList
from poolfit.cli.inputs import print_errors, read_input
from poolfit.cli.options import AnalysisSource, Format, with_source
from poolfit.cli.render.explanation import print_explanation
from poolfit.cli.render.terminal import BAD_INPUT, diagnose, fail, print_json
from poolfit.cluster.kinds import DAEMON_SET, FAILED_SCHEDULING, POD, TEMPLATES, workload_kind
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.state import ClusterState
from poolfit.schema import suggestion
from poolfit.sources.reading import PoolReading


@dataclass(frozen=True, slots=True)
class _Subject:
    """One thing to explain."""

    workload: WorkloadShape
    pending_pods: tuple[str, ...] = ()
    node: str | None = None
    refusals: tuple[str, ...] = ()


@with_source
def explain(
    target: Annotated[
        str | None, typer.Argument(metavar="[KIND/NAME]", help="A Pod or a workload, such as deploy/web.")
    ] = None,
    pending: Annotated[
        bool, typer.Option("--pending", help="Every workload that has a Pending pod.")
    ] = False,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="Look only here. By default, in every namespace.")
    ] = None,
    details: Annotated[
        bool, typer.Option("--details", help="With --pending, also every Node and pool, as for one workload.")
    ] = False,
    output: Format = "table",
    *,
    source: AnalysisSource,
) -> None:
    """Say where a workload fits, on existing nodes and in each pool, and what to change where it does not."""
    if pending == bool(target):
        fail("name one workload as KIND/NAME, or pass --pending")
    kind, *path = (target or "Pod/").split("/")
    if len(path) not in (1, 2):
        fail(f"{target!r} is not KIND/NAME or KIND/NAMESPACE/NAME, such as deploy/web")
    known = workload_kind(kind)
    if known is DAEMON_SET:
        fail(
            "no node is launched for a DaemonSet; `poolfit report POOL` shows where it lands and has no room"
        )
    factory = partial(PoolReading, also=[*(kind for kind in TEMPLATES if kind is known), FAILED_SCHEDULING])
    reading = read_input(factory, source, default_namespace=namespace)
    print_errors(reading.errors)
    cluster, scope = reading.cluster, path[0] if len(path) == 2 else namespace
    view = cluster.view(with_usage=True)
    engine = Engine(view, models_of(view))
    waiting = _pending(cluster, engine, scope)
    subjects = (
        waiting if pending else _named(cluster, waiting, known.kind if known else kind, scope, path[-1])
    )
    events = defaultdict(list)
    for event in cluster.records(FAILED_SCHEDULING).values():
        events[event.pod].append(event)
    items = tuple(
        explain_workload(engine, subject.workload, is_pending=bool(subject.pending_pods)).model_copy(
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
    if output == "json":
        print_json(ExplanationList(items=items, errors=tuple(reading.errors), skipped=tuple(reading.skipped)))
    elif not items:
        diagnose("note", "no pod is Pending")
    for position, item in enumerate(items if output == "table" else ()):
        print("\n" * bool(position), end="")
        print_explanation(item, with_details=details or not pending)
    if items and pending and output == "table" and not details:
        diagnose("note", "--details, or naming a workload, shows every Node and pool")
    raise typer.Exit(BAD_INPUT if reading.errors else 0)


def _pending(cluster: ClusterState, engine: Engine, namespace: str | None) -> list[_Subject]:
    groups: dict[object, tuple[WorkloadShape, list[str]]] = {}
    for key, pod in sorted(cluster.pods.items()):
        is_held = not pod.node and pod.shape.workload and pod.shape.workload.requirements.undecidable
        waits = (pod.is_pending or is_held) and namespace in (None, pod.namespace)
        if waits and (workload := cluster.workload_of(key)):
            groups.setdefault((workload.owner, engine.identity(workload)), (workload, []))[1].append(key)
    return [_Subject(workload, tuple(keys)) for workload, keys in groups.values()]


def _named(
    cluster: ClusterState, waiting: list[_Subject], kind: str, namespace: str | None, name: str
) -> list[_Subject]:
    by_key: dict[str, list[_Subject]] = defaultdict(list)
    for owner, subject in _subjects(cluster, waiting, is_pod=kind == POD.kind):
        of_kind, _, key = owner.partition("/")
        if of_kind.lower() == kind.lower() and namespace in (None, key.partition("/")[0]):
            by_key[key].append(subject)
    keys = sorted(key for key in by_key if key.partition("/")[2] == name)
    if not keys:
        hint = suggestion(name, (key.partition("/")[2] for key in by_key))
        where = f" in namespace {namespace}" if namespace else ""
        fail(f"there is no {kind} {name!r}{where} that needs a node{hint}")
    if len(keys) > 1 and f"default/{name}" not in keys:
        fail(f"there are several: {listed(keys)}; choose one with -n")
    found = by_key[keys[0] if len(keys) == 1 else f"default/{name}"]
    return [subject for subject in found if subject.pending_pods] or found[:1]


def _subjects(
    cluster: ClusterState, waiting: list[_Subject], *, is_pod: bool
) -> Iterator[tuple[str, _Subject]]:
    """A workload is best shown by its Pending pods, then by its template, then by a pod that runs."""
    if not is_pod:
        yield from ((subject.workload.owner, subject) for subject in waiting)
        for template in cluster.templates():
            refusals = tuple(map(str, template.refusals))
            yield template.workload.owner, _Subject(template.workload, refusals=refusals)
    for key, pod in sorted(cluster.pods.items()):
        if workload := cluster.workload_of(key):
            subject = _Subject(workload, (key,) * (is_pod and not pod.node), pod.node or None)
            yield f"{POD.title}/{key}" if is_pod else workload.owner, subject
