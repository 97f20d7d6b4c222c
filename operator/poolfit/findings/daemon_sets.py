"""The findings on single DaemonSets."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.findings.base import DAEMON_SETS_FIT, PoolScope, check
from poolfit.findings.codes import Code
from poolfit.findings.fixes.requests import shrink_waiting_daemon
from poolfit.pools.model import PoolModel
from poolfit.scheduling.ports import first_clash
from poolfit.wording import counted, listed, readable

DAEMON_PODS_REJECTED = Code(
    "DaemonSetPodsRejected",
    "Error.",
    "The API server accepts the DaemonSet, and would refuse its pods.",
    "Correct the field, the LimitRange or the RuntimeClass that the message names.",
)
DAEMON_UNDECIDABLE = Code(
    "DaemonSetUndecidable",
    "Info.",
    "A DaemonSet selects a label that the pool does not set, so it counts only on the types that run.",
    "If nodes gain the label after they boot, add it to spec.node.labels.",
)
DAEMON_POD_PENDING = Code(
    "DaemonSetPodPending",
    "Warning.",
    "A DaemonSet's pod has no room on its Node, or needs a host port that another pod uses.",
    "Give it a priority class that preempts, lower its requests, or change the port.",
)


def _finding(code: str, severity: Severity, daemon: str, message: str, key: str | None = None) -> Finding:
    return Finding(code=code, severity=severity, subject=f"DaemonSet/{daemon}", key=key, message=message)


@check(PoolModel, DAEMON_UNDECIDABLE, order=110)
def undecidable_daemons(model: PoolModel) -> Iterator[Finding]:
    unseen = (
        next((model.fits[n].offered for n in group if not model.fits[n].seen), None) for group in model.alike
    )
    for daemon, key in model.placer.undecidable(filter(None, unseen)):
        message = (
            f"{daemon.key} selects the label {key}, which this pool does not set, so it is not counted on "
            "types that have no Node. If all the pool's nodes gain that label, add it to spec.node.labels "
            "in poolfit's NodePool."
        )
        yield _finding(DAEMON_UNDECIDABLE, Severity.INFO, daemon.key, message, key)


@check(PoolScope, DAEMON_POD_PENDING, condition=DAEMON_SETS_FIT, order=140, fixes=[shrink_waiting_daemon])
def pending_daemons(scope: PoolScope) -> Iterator[Finding]:
    """A pod that has room is only waiting for the scheduler."""
    shortfalls: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in scope.view.waiting_daemons:
        if lacks := entry.free.short_of(entry.pod.footprint):
            shortfalls[entry.pod.key][entry.node] = " and ".join(
                f"{readable(name, gap, round_up=True)} of {name} "
                f"(it requests {readable(name, entry.pod.footprint[name])})"
                for name, gap in lacks.items()
            )
    for daemon, by_node in sorted(shortfalls.items()):
        nodes = sorted(by_node)
        message = (
            f"{daemon} has no room on {counted(len(nodes), 'node')} ({listed(nodes, most=3)}): {nodes[0]} is "
            f"short by {by_node[nodes[0]]}. Give it a priority class that preempts workloads, lower its "
            "requests, or replace those nodes."
        )
        yield _finding(DAEMON_POD_PENDING, Severity.WARNING, daemon, message)


@check(PoolModel, DAEMON_POD_PENDING, condition=DAEMON_SETS_FIT, order=60)
def port_clashes(model: PoolModel) -> Iterator[Finding]:
    clashes = {}
    for placement in {id(fit.placement): fit.placement for fit in model.fits}.values():
        for variant in placement.variants:
            for daemon, other in combinations((d for d in variant.daemons if d.host_ports), 2):
                if not daemon.is_static and (port := first_clash(daemon.host_ports, other.host_ports)):
                    clashes[daemon.key, other.key] = port
    for (key, other_key), port in sorted(clashes.items()):
        message = (
            f"{key} and {other_key} both need host port {port}, so one of them stays Pending on every node "
            "that gets both. Change a port, or keep them on different nodes."
        )
        yield _finding(DAEMON_POD_PENDING, Severity.WARNING, key, message)


@check(PoolModel, DAEMON_PODS_REJECTED, condition=DAEMON_SETS_FIT, order=50)
def rejected_daemons(model: PoolModel) -> Iterator[Finding]:
    for daemon in (daemon for daemon in model.daemons if daemon.refusals):
        message = (
            f"The API server would refuse the pods of {daemon.key}, so new nodes run without it: "
            f"{listed(map(str, daemon.refusals), most=3)}. Correct the template or the policy named."
        )
        yield _finding(DAEMON_PODS_REJECTED, Severity.ERROR, daemon.key, message)
