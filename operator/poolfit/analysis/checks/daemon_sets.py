"""The findings on single DaemonSets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from poolfit.analysis.pool.capacity import TypeFit
from poolfit.analysis.wording import counted, listed, readable
from poolfit.api.v1alpha1.status import Code, Finding, Severity
from poolfit.cluster.daemon_index import Daemon
from poolfit.cluster.node_index import WaitingDaemon
from poolfit.scheduling.ports import first_clash


def _finding(code: Code, severity: Severity, daemon: str, message: str, key: str | None = None) -> Finding:
    return Finding(code=code, severity=severity, subject=f"DaemonSet/{daemon}", key=key, message=message)


def undecidable_daemons(daemons: Iterable[tuple[Daemon, str]]) -> Iterator[Finding]:
    for daemon, key in daemons:
        message = (
            f"{daemon.key} selects the label {key}, which this pool does not set, so it is not counted on "
            "types that have no Node. If all the pool's nodes gain that label, add it to spec.node.labels."
        )
        yield _finding(Code.DAEMON_UNDECIDABLE, Severity.INFO, daemon.key, message, key)


def rejected_daemon(daemon: Daemon) -> Finding:
    message = (
        f"The API server would refuse the pods of {daemon.key}, so new nodes run without it: "
        f"{listed(map(str, daemon.refusals), most=3)}. Correct the template or the policy named."
    )
    return _finding(Code.DAEMON_PODS_REJECTED, Severity.ERROR, daemon.key, message)


def pending_daemons(waiting: Iterable[WaitingDaemon]) -> Iterator[Finding]:
    """A pod that has room is only waiting for the scheduler."""
    shortfalls: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in waiting:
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
        yield _finding(Code.DAEMON_POD_PENDING, Severity.WARNING, daemon, message)


def port_clashes(fits: Sequence[TypeFit]) -> Iterator[Finding]:
    clashes = {}
    for placement in {id(fit.placement): fit.placement for fit in fits}.values():
        for variant in placement.variants:
            for daemon, other in combinations((d for d in variant.daemons if d.host_ports), 2):
                if not daemon.is_static and (port := first_clash(daemon.host_ports, other.host_ports)):
                    clashes[daemon.key, other.key] = port
    for (key, other_key), port in sorted(clashes.items()):
        message = (
            f"{key} and {other_key} both need host port {port}, so one of them stays Pending on every node "
            "that gets both. Change a port, or keep them on different nodes."
        )
        yield _finding(Code.DAEMON_POD_PENDING, Severity.WARNING, key, message)
