"""The largest request that works, for a DaemonSet or a workload."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from poolfit.api.verdict import Cause
from poolfit.cluster.daemons import Daemon
from poolfit.findings.fixes.base import Candidate, FixScope, Reach, Versions, candidate
from poolfit.findings.fixes.room import cuts, unit_of
from poolfit.json_patch import Path, settings, value_at
from poolfit.pods.workloads import template_path
from poolfit.pools.prices import worth
from poolfit.pools.room.capacity import TypeFit
from poolfit.quantities import CORE_RESOURCES, PODS, Quantity, ResourceList, format_amount
from poolfit.schema import Manifest
from poolfit.simulator.launch import alone
from poolfit.verdicts.remedies import daemons_hold_the_room
from poolfit.wording import readable

_MOST_DAEMONS = 2
_CAVEAT = "Check that its pods really use no more."
_BY_SIZE = (None, Cause.SIZE, Cause.MIN_VALUES, Cause.LAUNCH_LOOP, Cause.KARPENTER_ESTIMATE)


def shrink_daemon(scope: FixScope) -> Iterator[Versions]:
    if scope.finding.cause not in _BY_SIZE:
        return
    changeable = [
        d for d in scope.model.daemons if f"DaemonSet/{d.key}" in scope.manifests and not d.is_static
    ]
    for daemon in sorted(changeable, key=lambda daemon: -worth(daemon.footprint))[:_MOST_DAEMONS]:
        sizes = (daemon.footprint - cut for cut in cuts(scope, partial(_can_free, daemon)))
        yield filter(
            None, (resized(scope.manifests, f"DaemonSet/{daemon.key}", daemon.footprint, s) for s in sizes)
        )


def _can_free(daemon: Daemon, fit: TypeFit, lacking: ResourceList) -> bool:
    lands = any(other.key == daemon.key for other in fit.placement.daemons)
    return lands and all(amount < daemon.footprint.amount(name) for name, amount in lacking.items())


def shrink_waiting_daemon(scope: FixScope) -> Iterator[Versions]:
    """To what is free on the fullest Node."""
    target = scope.finding.subject
    waiting = [entry for entry in scope.view.waiting_daemons if f"DaemonSet/{entry.pod.key}" == target]
    if waiting and target in scope.manifests:
        size = waiting[0].pod.footprint
        cut = ResourceList.largest(entry.free.short_of(size) for entry in waiting)
        yield filter(None, [resized(scope.manifests, target, size, size - cut)])


def state_daemon_requests(scope: FixScope) -> Iterator[Versions]:
    """Karpenter does not see what admission adds to a template that has no pod."""
    for daemon in scope.model.daemons:
        if (theirs := daemon.karpenter) and (target := f"DaemonSet/{daemon.key}") in scope.manifests:
            seen = theirs.lasting_footprint
            yield filter(
                None, [resized(scope.manifests, target, seen, ResourceList.largest([seen, daemon.footprint]))]
            )


def shrink_workload(scope: FixScope) -> Iterator[Versions]:
    if not (scope.owner and scope.finding.cause in _BY_SIZE):
        return
    pod = (scope.need.trace.workload if scope.need else scope.workloads[0]).requirements
    size, model = pod.footprint, scope.model
    if scope.finding.cause == Cause.SIZE and daemons_hold_the_room(model.fitter, pod):
        return

    def works(amounts: ResourceList) -> bool:
        launch = alone(model, pod.changed(footprint=amounts))
        return bool(launch and not launch.failure and not launch.fit.broken)

    names = [name for name, amount in size.items() if name != PODS and amount > unit_of(name)]
    # Sizes that work need not all lie below one bound, where Karpenter is wrong about several types.
    gap = launch.gap if (launch := alone(model, pod)) else None
    found = [size - gap.short_by(size)] if gap else []
    found = found or [fitting for name in names if (fitting := _largest(size, name, size[name], works))]
    if not found and (shrunk := _in_proportion(size, names, works)):
        for name in names:
            shrunk = _largest(shrunk, name, size[name], works) or shrunk
        found = [shrunk]
    for fitting in found:
        yield filter(None, [resized(scope.manifests, scope.owner, size, fitting)])


def _largest(
    size: ResourceList, name: str, most: int, works: Callable[[ResourceList], bool]
) -> ResourceList | None:
    unit = unit_of(name)
    units = bisect_left(range(1, most // unit + 1), True, key=lambda n: not works(size | {name: n * unit}))
    return size | {name: units * unit} if units else None


def _in_proportion(
    size: ResourceList, names: list[str], works: Callable[[ResourceList], bool]
) -> ResourceList | None:
    def share(percent: int) -> ResourceList:
        return size | {n: max(size[n] * percent // 100 // unit_of(n), 1) * unit_of(n) for n in names}

    percent = bisect_left(range(1, 100), True, key=lambda n: not works(share(n)))
    return share(percent) if percent else None


def resized(
    manifests: Mapping[str, Manifest], target: str, current: ResourceList, wanted: ResourceList
) -> Candidate | None:
    """None where its template does not state enough to take that from."""
    manifest = manifests[target]
    at: Path = (*template_path(target.partition("/")[0]), "spec")
    changed = {n: amount - amount % unit_of(n) for n, amount in wanted.items() if amount != current.amount(n)}
    values, phrases = [], []
    for name, amount in changed.items():
        requests = _requests(value_at(manifest, at), name, current.amount(name), amount)
        if name == PODS or not requests or min(requests.values()) <= 0:
            return None
        for place, millis in requests.items():
            limit = _stated(value_at(manifest, (*at, *place, "resources", "limits")), name)
            # A device's request must equal its limit.
            sides = ["requests", *["limits"] * bool(limit and name not in CORE_RESOURCES)]
            values += [
                ((*at, *place, "resources", side, name), format_amount(name, millis)) for side in sides
            ]
        phrases.append(f"{name} from {readable(name, current.amount(name))} to {readable(name, amount)}")
    if not changed:
        return None
    is_lower = current.holds(wanted)
    lead = "Lower the requests of" if is_lower else "Write the real requests into"
    description = f"{lead} {target}: {' and '.join(phrases)}"
    return candidate(description, target, settings(manifest, values), Reach.WORKLOAD, _CAVEAT * is_lower)


def _requests(spec: Mapping[str, Any], name: str, current: int, wanted: int) -> dict[Path, int]:
    """The new ones, by the path to the pod or a container. The largest gives way, or else all alike."""
    own = spec.get("resources")
    if _asked(own, name):
        stated = _stated(value_at(own, ("requests",)), name)
        return {(): wanted - (current - stated if stated else 0)}
    running: dict[Path, int] = {}
    found: dict[Path, int] = {}
    for group in ("containers", "initContainers"):
        for position, container in enumerate(spec.get(group) or ()):
            amount = _asked(container.get("resources"), name)
            if group == "containers" or container.get("restartPolicy") == "Always":
                running[group, position] = amount
            elif amount > wanted:
                found[group, position] = wanted
    total, unit = sum(running.values()), unit_of(name)
    cut = (total if found else current) - wanted  # an init container may be what set its size
    if found and cut <= 0:
        return found
    largest = max(running, key=running.__getitem__)
    if cut <= running[largest] * 3 // 4 or not total:
        return found | {largest: (running[largest] - cut) // unit * unit}
    return found | {place: n * (total - cut) // total // unit * unit for place, n in running.items() if n}


def _asked(resources: Any, name: str) -> int:
    return next(filter(None, (_stated(value_at(resources, (s,)), name) for s in ("requests", "limits"))), 0)


def _stated(amounts: Any, name: str) -> int:
    return Quantity(value_at(amounts, (name,)) or 0).milli_value
