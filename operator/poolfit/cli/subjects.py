"""KIND/NAME on a command line → the workload that is meant."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from poolfit.cli.render.terminal import fail
from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import AUTOSCALERS, DAEMON_SET, POD, QUOTA, TEMPLATES, workload_kind
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.state import ClusterState
from poolfit.schema import suggestion
from poolfit.verdicts.verdicts import Verdicts
from poolfit.wording import listed


@dataclass(frozen=True, slots=True)
class Subject:
    workload: WorkloadShape
    pending_pods: tuple[str, ...] = ()
    node: str | None = None
    refusals: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Target:
    kind: str
    namespace: str | None
    name: str


def target_of(text: str, namespace: str | None) -> Target:
    kind, *path = text.split("/")
    if len(path) not in (1, 2):
        fail(f"{text!r} is not KIND/NAME or KIND/NAMESPACE/NAME, such as deploy/web")
    if (known := workload_kind(kind)) is DAEMON_SET:
        fail(
            "no node is launched for a DaemonSet; `poolfit report POOL` shows where it lands and has no room"
        )
    return Target(known.kind if known else kind, path[0] if len(path) == 2 else namespace, path[-1])


def kinds_for(target: Target) -> list[Kind[Any]]:
    """What a cluster is asked for beside its pods, to judge that workload."""
    return [*(kind for kind in TEMPLATES if kind.kind == target.kind), *AUTOSCALERS, QUOTA]


def pending_subjects(cluster: ClusterState, verdicts: Verdicts, namespace: str | None) -> list[Subject]:
    groups: dict[object, tuple[WorkloadShape, list[str]]] = {}
    for key, pod in sorted(cluster.pods.items()):
        is_held = not pod.node and pod.shape.workload and pod.shape.workload.requirements.undecidable
        waits = (cluster.is_pending(key) or is_held) and namespace in (None, pod.namespace)
        if waits and (workload := cluster.workload_of(key)):
            groups.setdefault(verdicts.kind_of(workload), (workload, []))[1].append(key)
    return [Subject(workload, tuple(keys)) for workload, keys in groups.values()]


def named_subjects(cluster: ClusterState, waiting: list[Subject], target: Target) -> list[Subject]:
    kind, namespace, name = target.kind, target.namespace, target.name
    by_key: dict[str, list[Subject]] = defaultdict(list)
    for owner, subject in _subjects(cluster, waiting, is_pod=kind == POD.kind):
        of_kind, _, key = owner.partition("/")
        if of_kind.lower() == kind.lower() and namespace in (None, key.partition("/")[0]):
            by_key[key].append(subject)
    keys = sorted(key for key in by_key if key.partition("/")[2] == name)
    if not keys:
        hint = suggestion(name, (key.partition("/")[2] for key in by_key))
        where = f" in namespace {namespace}" if namespace else ""
        fail(f"there is no {kind} {name!r}{where} in the input{hint}")
    if len(keys) > 1 and f"default/{name}" not in keys:
        fail(f"there are several: {listed(keys)}; choose one with -n")
    found = by_key[keys[0] if len(keys) == 1 else f"default/{name}"]
    return [subject for subject in found if subject.pending_pods] or found[:1]


def _subjects(
    cluster: ClusterState, waiting: list[Subject], *, is_pod: bool
) -> Iterator[tuple[str, Subject]]:
    """A workload is best shown by its Pending pods, then by its template, then by a pod that runs."""
    if not is_pod:
        yield from ((subject.workload.owner, subject) for subject in waiting)
        for template in cluster.templates():
            refusals = tuple(map(str, template.refusals))
            for owner in filter(None, (template.workload.owner, template.run_by)):
                yield owner, Subject(template.workload, refusals=refusals)
    for key, pod in sorted(cluster.pods.items()):
        if workload := cluster.workload_of(key):
            node = "" if cluster.is_pending(key) else pod.node or pod.nominated_node
            is_nominated = node and not pod.node
            is_listed = is_nominated or (is_pod and not pod.node)
            subject = Subject(workload, (key,) if is_listed else (), node or None)
            yield f"{POD.title}/{key}" if is_pod else workload.owner, subject
