"""What comes of one pod in one pool: its own NodeClaim, and whether that gives it a node."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import reduce
from operator import and_

from poolfit.api.verdict import Cause
from poolfit.cluster.daemons import Daemon
from poolfit.cluster.records.pod_requirements import PodRequirements, WorkloadShape
from poolfit.pools.bits import members, union
from poolfit.pools.karpenter_gap import KarpenterGap
from poolfit.pools.min_values import LAUNCH_CUT
from poolfit.pools.model import PoolModel
from poolfit.pools.new_node import PodFit
from poolfit.providers.registry import LABELS
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.topology import Relation
from poolfit.simulator.node_claim import Joined, NodeClaim, Pin
from poolfit.simulator.preferences import Attempt, attempts
from poolfit.simulator.rules import Rule, as_scheduled, terms_alone
from poolfit.simulator.world import World


class Fault(Enum):
    """Why a NodeClaim gives its pod no node."""

    RESERVED_ONLY = auto()
    """It is pinned to one capacity type, and minValues asks for more."""
    TOO_FEW_LISTED = auto()
    """Its CRD wants minValues of an `In` list, whatever the policy."""
    TRUNCATED = auto()
    """The types that a launch keeps break minValues."""
    TOO_SMALL = auto()
    """Karpenter believes that the node holds the pod, and it does not."""
    DAEMON = auto()
    """Anti-affinity keeps the pod apart from a daemon, which Karpenter does not look at."""
    SCHEDULER = auto()
    """The scheduler counts in its own way, and refuses the node."""


@dataclass(frozen=True, slots=True)
class Failure:
    fault: Fault
    cause: Cause
    key: str | None = None
    """Of minValues."""
    kept: int = 0
    """The types that the launch keeps."""
    is_reserved: bool = False
    gap: KarpenterGap | None = None
    daemon: str = ""
    rule: Rule | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Launch:
    """A NodeClaim that Karpenter would make for one pod. It then tries no other pool, even if this fails."""

    fit: PodFit
    """Its types are those that Karpenter keeps. `broken` names the keys whose minValues it relaxes."""
    pins: Sequence[tuple[Rule, Pin]]
    clause: Clause
    holding: int
    """Those of the types that would really hold the pod."""
    may_be_truncated: bool
    """The launch would fail if the types ranked by price as they are estimated to."""
    failure: Failure | None = None

    @property
    def gap(self) -> KarpenterGap | None:
        """Of a type that would be launched and not hold the pod."""
        return self.failure.gap if self.failure else None


def alone(pool: PoolModel, pod: PodRequirements) -> Launch | None:
    """With no other pod, pool or limit. The result lasts as long as the pool's model and such a pod do."""
    if pod not in pool.launches:
        with_preferences = pool.provisions and pool.respects_preferences
        empty = NodeClaim(pool, pool.index.all)
        launches = (
            launch_of(empty, pod, attempt, [term.now() for term in terms_alone(attempt, pool.fitter)])
            for attempt in attempts(pod, with_preferences=with_preferences, with_soft_taints=False)
        )
        pool.launches[pod] = next(filter(None, launches), None)
    launch: Launch | None = pool.launches[pod]
    return launch


def could_host(pool: PoolModel, pod: PodRequirements) -> bool:
    """Whatever the pool's limits and the other pods are."""
    launch = alone(pool, pod)
    is_possible = not launch.failure if launch else pool.fitter.may_have_other_types(pod)
    return is_possible and not pool.inputs.unready


def launch_of(
    empty: NodeClaim,
    pod: PodRequirements,
    attempt: Attempt,
    rules: Sequence[Rule],
    of_scheduler: Sequence[Rule] = (),
    kept_off: Sequence[tuple[int, str]] = (),
) -> Launch | None:
    """None where Karpenter goes on to the next pool. It fails only if it does so in every tied domain."""
    failed = None
    for joined in empty.with_pod(pod, attempt, rules):
        claim = joined.claim
        failure = failure_of(claim, kept_off) or _refused_node(claim, of_scheduler)
        if not failure:
            return _launch(joined, attempt)
        failed = failed or replace(_launch(joined, attempt), failure=failure)
    return failed


def _launch(joined: Joined, attempt: Attempt) -> Launch:
    claim, lowered = joined.claim, joined.claim.min_values or {}
    broken = tuple(key for key, stated in claim.pool.fitter.required.items() if lowered[key] < stated)
    fit = PodFit(attempt.clause, joined.of_volumes, claim.selection, claim.types, broken)
    believed = claim.pool.fitter.believed_to_hold(claim.size) if claim.pool.provisions else claim.types
    return Launch(
        fit=fit,
        pins=joined.pins,
        clause=claim.clause,
        holding=claim.holding & believed,
        may_be_truncated=not claim.pool.prices.are_real and bool(truncated(claim)),
    )


def failure_of(claim: NodeClaim, kept_off: Sequence[tuple[int, str]] = ()) -> Failure | None:
    pool, offerings = claim.pool, claim.selection.offerings
    reserved = claim.types & union(t for o, t in offerings if o.get(labels.CAPACITY_TYPE) == labels.RESERVED)
    if failure := _refused_claim(claim, is_reserved=bool(reserved)):
        return failure
    if (reserved or pool.prices.are_real) and (failure := truncated(claim, reserved)):
        return failure
    holding = claim.holding
    if (claim.types & ~holding) and (
        first := pool.price_order.cheapest(reserved or claim.types, 1)
    ) & ~holding:
        return Failure(Fault.TOO_SMALL, Cause.LAUNCH_LOOP, gap=pool.gaps.of(next(members(first))))
    daemons = [daemon for types, daemon in kept_off if types & pool.price_order.cheapest(holding, 1)]
    return Failure(Fault.DAEMON, Cause.AFFINITY, daemon=min(daemons)) if daemons else None


def truncated(claim: NodeClaim, reserved: int = 0) -> Failure | None:
    pool = claim.pool
    if not (claim.min_values and pool.is_strict and pool.provisions):
        return None
    kept = pool.price_order.cheapest(reserved or claim.types, LAUNCH_CUT)
    if kept == claim.types or not (key := next(iter(pool.index.lacking(claim.min_values, kept)), None)):
        return None
    return Failure(Fault.TRUNCATED, Cause.MIN_VALUES, key, kept, is_reserved=bool(reserved))


def kept_off(world: World, workload: WorkloadShape, pool: PoolModel) -> list[tuple[int, str]]:
    """The daemons that would not share a node with the pod, each after the types that it lands on."""
    constraints, selects = workload.requirements.constraints, world.topology.selects
    apart = [c for c in constraints if c.is_required and c.relation is Relation.ANTI_AFFINITY]

    def clashes(daemon: Daemon) -> bool:
        if (theirs := daemon.new_pod) is None:
            return False
        is_shunned = any(selects(as_scheduled(world, term.selector), theirs.labels) for term in apart)
        return is_shunned or any(selects(term.selector, workload.labels) for term in theirs.constraints)

    if not apart and not pool.fitter.has_repelling_daemons:
        return []
    return [(types, d.key) for daemons, types in pool.index.by_daemons for d in daemons if clashes(d)]


def _refused_claim(claim: NodeClaim, *, is_reserved: bool) -> Failure | None:
    pool = claim.pool
    for key, required in (claim.min_values or {}).items() if pool.provisions else ():
        if key == labels.INSTANCE_TYPE:  # the NodeClaim lists its types
            continue
        if key == labels.CAPACITY_TYPE and is_reserved and required > 1:
            return Failure(Fault.RESERVED_ONLY, Cause.MIN_VALUES, key, is_reserved=True)
        listed = reduce(and_, (r for r in claim.clause if r.key == key), pool.pool.requirements[key])
        if not listed.complement and len(listed.values) < required:
            return Failure(Fault.TOO_FEW_LISTED, Cause.MIN_VALUES, key)
    return None


def _refused_node(claim: NodeClaim, rules: Sequence[Rule]) -> Failure | None:
    """Unless some node that the claim could become would pass."""
    clause, holding = claim.clause, claim.holding if rules else 0
    for rule in rules:
        if rule.term.key == labels.HOSTNAME:
            is_met = rule.allows("")
        else:
            clause += _as_clause(rule)
            is_met = bool(claim.pool.fitter.selection(clause).types & holding)
        if not is_met:
            return Failure(Fault.SCHEDULER, rule.term.cause, rule=rule)
    return None


def _as_clause(rule: Rule) -> Clause:
    key = LABELS.normalized(rule.term.key)
    if rule.least:
        return (Requirement.of(key, "Exists"), Requirement.of(key, "In", rule.counts))
    full = [domain for domain in rule.counts if not rule.allows(domain)]
    elsewhere = (Requirement.of(key, "NotIn", full),) * bool(full)
    return elsewhere if rule.allows(None) else (Requirement.of(key, "Exists"), *elsewhere)
