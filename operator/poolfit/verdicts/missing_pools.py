"""Pools that could take a pod, and that the input does not show."""

from collections.abc import Iterator

from poolfit.api.verdict import Cause
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.pools.usable import UsablePool
from poolfit.providers.registry import (
    GROUP_MAKING_LABELS,
    GROUP_NAMING_LABELS,
    LABELS,
    NODE_GROUP_LABELS,
    is_group_label,
    is_group_named,
)
from poolfit.quantities import PODS, STORAGE
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import NODE_NAME, Clause
from poolfit.scheduling.requirements import Requirement, Requirements
from poolfit.scheduling.taints import tolerated
from poolfit.verdicts.trace import PodTrace
from poolfit.wording import listed

_NOT_KARPENTERS = Requirement.of(labels.NODEPOOL, "DoesNotExist")
# With these the pod is plainly meant for Karpenter's pool, and a group that may never grow is no comfort.
_PAST_THE_FIT = (
    Cause.KARPENTER_ESTIMATE,
    Cause.POOL_NOT_READY,
    Cause.LIMITS,
    Cause.MIN_VALUES,
    Cause.LAUNCH_LOOP,
)


def is_meant_for_karpenter(trace: PodTrace) -> bool:
    nearest = trace.nearest
    return bool(nearest and nearest.pool.model.provisions and nearest.refusal.cause in _PAST_THE_FIT)


def wants_node_group(pod: PodRequirements) -> bool:
    """It avoids Karpenter's nodes, as its controller does, or selects a label of a managed node group."""

    def shows_it(asked: Requirement) -> bool:
        return asked == _NOT_KARPENTERS or (not asked.is_negative and is_group_label(asked.key))

    return bool(pod.clauses) and all(any(map(shows_it, clause)) for clause in pod.clauses)


def unseen_pool(trace: PodTrace) -> str | None:
    """One that the input gives a sign of. Worded to follow "it depends on"."""
    return None if is_meant_for_karpenter(trace) else next(_unseen(trace), None)


def missing_pool(trace: PodTrace) -> str | None:
    """A sentence on the one that it may be meant for."""
    if about := unseen_pool(trace):
        return f"It depends on {about}."
    if _may_lack_its_pool(trace):
        lack = "be a node group at zero" if trace.cluster.is_complete else "be missing from the input"
        return f"It matches no pool, but its own may {lack}."
    return None


def _unseen(trace: PodTrace) -> Iterator[str]:
    pod, pools = trace.pod, trace.pools
    for asked in (r for clause in pod.clauses for r in clause if not r.is_negative):
        if asked.key in GROUP_MAKING_LABELS:
            yield f"the node groups that may be made for {asked}, which no Node shows"
    for pool in pools.others:
        if pool.may_not_grow and not pool.model.pool.types.all and _may_suit(pod, pool):
            yield f"the nodes of {pool.name}, which has none to learn from. Declare its types"
    if any(_is_open_to_groups(trace, clause) for clause in pod.clauses):
        yield from _groups(trace)
    if not trace.cluster.is_complete:
        yield from _built_in(trace)
        yield from _of_nodes(trace)


def _groups(trace: PodTrace) -> Iterator[str]:
    known = {value for key, value in _named(trace) if key != labels.NODEPOOL}
    at_zero = [n for n in trace.cluster.groups_at_zero if not any(is_group_named(n, v) for v in known)]
    if at_zero:
        remedy = "Declare them as NodePools"
        yield f"the node groups that cluster-autoscaler has at zero ({listed(at_zero)}). {remedy}"
    for key, group in NODE_GROUP_LABELS.items():
        names = (state.node.labels.get(key, "") for state in trace.cluster.nodes if group.made_prefix)
        if made := min((name for name in names if name.startswith(group.made_prefix)), default=None):
            yield f"the node groups that may be made for it, as {made} was"


def _of_nodes(trace: PodTrace) -> Iterator[str]:
    """A Node shows that its NodePool exists."""
    present = {pool.model.inputs.follows for pool in trace.pools.by_name.values()}
    present |= {view.pool.follows for view in trace.pools.unanalysed}
    in_no_pool = (usage.state.node for usage in trace.nodes if not usage.pools)
    for name in sorted({node.labels.get(labels.NODEPOOL, "") for node in in_no_pool} - present - {""}):
        if any(all(r.allows(name) for r in c if r.key == labels.NODEPOOL) for c in trace.pod.clauses):
            yield f"the pool {name}, which has Nodes and is missing from the input"


def _may_suit(pod: PodRequirements, pool: UsablePool) -> bool:
    return pool.model.fitter.may_suit(pod) and not all(_requires(c, labels.NODEPOOL) for c in pod.clauses)


def _built_in(trace: PodTrace) -> Iterator[str]:
    """No repository holds these. One of the provider's other pools lends its types."""
    pod, pools = trace.pod, trace.pools.by_name.values()
    present = {pool.model.inputs.follows or pool.name for pool in pools}
    size = pod.footprint.only(lambda name: name not in (PODS, STORAGE))
    for provider, types in {pool.model.pool.provider: pool.model.pool.types for pool in pools}.items():
        for built_in in (b for b in provider.built_in_pools if b.name not in present):
            own = {labels.NODEPOOL: built_in.name}
            clauses = (of_pod + of_volumes for of_pod, of_volumes in pod.alternatives())
            for clause in clauses if tolerated(built_in.taints, pod.tolerations) else ():
                matching = types.matching(Requirements([*built_in.requirements, *clause]))
                if all(r.key in types.keys or r.allows(own.get(r.key)) for r in clause) and any(
                    offered.instance_type.capacity.holds(size) for offered in matching
                ):
                    yield f"whether the cluster has the built-in pool {built_in.name}"


def _named(trace: PodTrace) -> set[tuple[str, str]]:
    """The labels by which the pools pick their Nodes."""
    selectors = (r for pool in trace.pools.by_name.values() for r in pool.model.inputs.selector)
    return {(r.key, value) for r in selectors if not r.complement for value in r.values}


def _requires(clause: Clause, key: str) -> bool:
    return any(r.key == key and not r.is_negative for r in clause)


def _naming(clause: Clause) -> list[Requirement]:
    return [
        r for r in clause if (r.key == labels.NODEPOOL or r.key in GROUP_NAMING_LABELS) and not r.is_negative
    ]


def _names_present_pools(trace: PodTrace, clause: Clause) -> bool:
    seen = _named(trace)
    seen |= {
        (r.key, s.node.labels.get(r.key, ""))
        for r in _naming(clause)
        for s in trace.cluster.nodes
        if r.key != labels.NODEPOOL
    }
    return any(not r.complement and {(r.key, value) for value in r.values} <= seen for r in _naming(clause))


def _is_open_to_groups(trace: PodTrace, clause: Clause) -> bool:
    return not (_requires(clause, labels.NODEPOOL) or _names_present_pools(trace, clause))


def _may_lack_its_pool(trace: PodTrace) -> bool:
    """Whether it matches no pool, and may have another."""
    pod, nearest = trace.pod, trace.nearest
    if nearest and not wants_node_group(pod):
        refusal = nearest.refusal
        if refusal.cause is not Cause.TAINT and refusal.is_selected and not _needs_unseen_label(trace):
            return False
    return may_have_another_pool(trace)


def may_have_another_pool(trace: PodTrace) -> bool:
    """One that is missing from the input, or a group at zero."""
    return any(
        not trace.cluster.is_complete or any(r.key != labels.NODEPOOL for r in _naming(clause))
        for clause in trace.pod.clauses
        if not _names_present_pools(trace, clause)
    )


def _needs_unseen_label(trace: PodTrace) -> bool:
    """Whether it needs a Node by name, or domains of a label, that the input does not show."""
    pod, nodes = trace.pod, trace.cluster.nodes
    names = {name for state in nodes for name in (state.name, state.node.labels.get(labels.HOSTNAME))}
    asked = (r for own, of_volumes in pod.alternatives() for r in (*own, *of_volumes) if not r.complement)
    keys = {LABELS.normalized(c.key) for c in pod.constraints if c.is_required} - {labels.HOSTNAME}
    keys -= {key for state in nodes for key in state.node.labels}
    fitters = [pool.model.fitter for pool in trace.pools.by_name.values()]
    return any(r.key in (labels.HOSTNAME, NODE_NAME) and r.values - names for r in asked) or any(
        not any(fitter.domains(key) for fitter in fitters) for key in keys
    )
