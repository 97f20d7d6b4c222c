"""DaemonSets that run where they may not be needed, or whose request costs a size."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from poolfit.cluster.daemons import Daemon
from poolfit.cluster.node_index import NodeUsage
from poolfit.findings.fixes.base import Reach, candidate
from poolfit.findings.fixes.placement import REQUIRED_TERMS, pod_spec_path
from poolfit.findings.fixes.requests import resized
from poolfit.json_patch import END, settings, value_at
from poolfit.pools.prices import worth
from poolfit.pools.usable import UsablePool
from poolfit.providers.registry import ACCELERATORS
from poolfit.quantities import CPU, MEMORY, ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.taints import tolerated
from poolfit.schema import Manifest
from poolfit.whatif.savings.ideas import Idea, SettledPool
from poolfit.whatif.savings.narrowing import priced
from poolfit.wording import listed

_FOR_ACCELERATORS = re.compile(r"\b(nvidia|dcgm|gpu|neuron)")
_VITAL = re.compile(r"^kube-system/|\b(cni|csi|cilium|calico|flannel|istio|linkerd|ztunnel|dns|proxy)")
_CRITICAL = 2_000_000_000
_MOST_DAEMONS = 2
_LEAST_PERCENT = 1  # of the bill of the pools that it touches

Pools = Mapping[UsablePool, SettledPool]


def daemon_ideas(manifests: Mapping[str, Manifest], pools: Pools) -> Iterator[Idea]:
    every = {d.key: d for pool in pools for d in pool.model.daemons if f"DaemonSet/{d.key}" in manifests}
    by_size = sorted(every.values(), key=lambda daemon: (-worth(daemon.footprint), daemon.key))
    for daemon in by_size:
        yield from _kept_off(manifests, daemon, pools, is_large=daemon in by_size[:_MOST_DAEMONS])
    for daemon in by_size[:_MOST_DAEMONS]:
        yield from _smaller(manifests, daemon, pools)


def _kept_off(
    manifests: Mapping[str, Manifest], daemon: Daemon, pools: Pools, *, is_large: bool
) -> Iterator[Idea]:
    on = {pool: own for pool, own in pools.items() if any(_runs(daemon, usage) for usage in own.nodes)}
    if _FOR_ACCELERATORS.search(daemon.key.partition("/")[2]):
        off = [pool for pool in on if not _has_accelerators(pool)]
        caveat = "By its name it is for accelerators, which no type there has."
    else:
        named = [toleration for toleration in daemon.tolerations if toleration.key]
        off = [pool for pool in on if is_large and _may_do_without(pool, daemon)]
        off = [pool for pool in off if not tolerated(pool.model.pool.taints, named)]
        caveat = (
            "It is there only because it tolerates every taint. Check that those Nodes can do without it."
        )
    if not (names := sorted(pool.model.inputs.follows or pool.name for pool in off)):
        return
    target = f"DaemonSet/{daemon.key}"
    at, entry = (
        (*pod_spec_path(target), *REQUIRED_TERMS),
        {"key": labels.NODEPOOL, "operator": "NotIn", "values": names},
    )
    terms = range(len(value_at(manifests[target], at) or ()))
    places = [((*at, n, "matchExpressions", END), entry) for n in terms]
    operations = settings(manifests[target], places or [(at, [{"matchExpressions": [entry]}])])
    change = candidate(
        f"Keep {target} off the pool{'s' * (len(names) > 1)} {listed(names)}",
        target,
        operations,
        Reach.WORKLOAD,
        caveat,
    )
    bill = sum(on[pool].bill for pool in off)
    whole = sum(worth(usage.state.node.allocatable) for pool in off for usage in on[pool].nodes) or 1
    share = sum(worth(daemon.footprint) * len(on[pool].nodes) for pool in off)
    yield Idea(
        (change,), bill * share // whole, "daemon off", target, least_saving=bill * _LEAST_PERCENT // 100
    )


def _smaller(manifests: Mapping[str, Manifest], daemon: Daemon, pools: Pools) -> Iterator[Idea]:
    """The cut of at most a half that lets the most be saved by cheaper types. The least, if several do."""
    most = ResourceList({name: daemon.footprint.amount(name) // 2 for name in (CPU, MEMORY)})
    near = [
        list(_near_misses(pool, u, most))
        for pool, own in pools.items()
        for u in own.nodes
        if _runs(daemon, u)
    ]
    cuts = Counter(cut for misses in near for cut, _ in misses)

    def gain(cut: ResourceList) -> int:
        return sum(max((saved for need, saved in misses if cut.holds(need)), default=0) for misses in near)

    if not cuts:
        return
    cut = max((each for each, _ in cuts.most_common(50)), key=lambda each: (gain(each), -worth(each)))
    target = f"DaemonSet/{daemon.key}"
    if change := resized(manifests, target, daemon.footprint, daemon.footprint - cut):
        bill = sum(own.bill for own in pools.values())
        yield Idea(
            (change,), gain(cut) // 2, "daemon size", target, least_saving=bill * _LEAST_PERCENT // 100
        )


def _near_misses(
    pool: UsablePool, usage: NodeUsage, most: ResourceList
) -> Iterator[tuple[ResourceList, int]]:
    """What each cheaper type lacks to hold the Node's pods, if that is little, and what it would save."""
    model = pool.model
    pods = ResourceList.total(shape.footprint * n for shape, n in usage.shapes.items() if shape.workload)
    own = model.prices.cheapest.get(usage.state.node.labels.get(labels.INSTANCE_TYPE, "")) or 0
    near = model.index.free.holding(pods - most) & ~model.index.free.holding(pods)
    for _, price, room in priced(model, near):
        if price < own:
            yield room.short_of(pods), own - price


def _may_do_without(pool: UsablePool, daemon: Daemon) -> bool:
    """Not what a node needs to work. Any DaemonSet may be the one that removes a startup taint."""
    priority = daemon.new_pod.priority if daemon.new_pod else None
    is_critical = priority and (
        priority.class_name.startswith("system-") or (priority.value or 0) >= _CRITICAL
    )
    has_startup_taints = pool.model.inputs.launch.template.spec.startup_taints
    return not (is_critical or has_startup_taints or _VITAL.search(daemon.key))


def _runs(daemon: Daemon, usage: NodeUsage) -> bool:
    return any(shape.daemon_pod and shape.daemon_pod.key == daemon.key for shape in usage.shapes)


def _has_accelerators(pool: UsablePool) -> bool:
    index = pool.model.index
    return any(index.all & ~index.with_capacity_up_to(name, 0) for name in ACCELERATORS)
