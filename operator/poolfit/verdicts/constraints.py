"""Words for what pod affinity, anti-affinity and spread ask, and for what else keeps a pod off a Node."""

from collections.abc import Iterable, Sequence, Set

from poolfit.api.verdict import Cause
from poolfit.pools.new_node import PodFitter
from poolfit.pools.spec.resolve import ResolvedPool
from poolfit.providers.registry import LABELS
from poolfit.scheduling import labels
from poolfit.scheduling.taints import Taint
from poolfit.scheduling.topology import Relation
from poolfit.simulator.node_filter import CORDON, UNREADY, Obstacle
from poolfit.simulator.rules import Rule, Term
from poolfit.wording import listed

_OF_TAINTS = {CORDON: "cordoned"} | dict.fromkeys(UNREADY.values(), "not Ready")
_OF_VOLUMES = {
    "fault": "its claim cannot be used",
    "candidates": "no free volume for its claim",
    "reach": "cannot reach its volume",
}


def reason_of(obstacle: Obstacle) -> str:
    cause, detail = obstacle
    if isinstance(detail, Taint):
        return _OF_TAINTS.get(detail) or f"untolerated taint {detail}"
    if isinstance(detail, Term):
        return f"ruled out by {title_of(detail)}"
    if cause is Cause.SIZE:
        return f"not enough {detail}"
    if cause is Cause.HOST_PORT:
        return f"host port {detail} is taken"
    if cause is Cause.VOLUME_LIMIT:
        return f"can attach no more volumes of {detail}"
    return _OF_VOLUMES.get(str(detail), "didn't match its node selector or affinity")


def title_of(term: Term) -> str:
    return f"the anti-affinity of {term.owner}" if term.owner else f"its {term.constraint.title}"


def what_it_asks(rule: Rule, chosen: Sequence[str] = ()) -> str:
    """Worded to follow its title. `chosen` are the domains that Karpenter takes for a spread."""
    term, counts, constraint = rule.term, rule.counts, rule.term.constraint
    if constraint.relation is Relation.ANTI_AFFINITY:
        return f"rules out {listed(sorted(counts)) or 'no domain'}"
    if rule.least:
        return f"allows only {listed(sorted(counts))}" if counts else "selects no pod that runs"
    allowed = chosen or sorted(filter(rule.allows, term.domains))
    if rule.most is None or (not chosen and len(allowed) == len(term.domains)):
        return "needs a single domain" if chosen else f"needs nodes with the label {constraint.key}"
    pods = listed((f"{domain} {counts[domain]}" for domain in sorted(term.domains)), most=6)
    if allowed:
        return f"needs {listed(allowed)} (pods: {pods})"
    kind = "zones" if LABELS.normalized(term.key) == labels.ZONE else "domains"
    full = f"there are only {len(term.domains)} {kind}, which are full"
    return f"has minDomains {constraint.min_domains}, and {full} (pods: {pods})"


def _zones_of_region(pool: ResolvedPool) -> Set[str]:
    """Empty where the provider does not list them."""
    return set() if pool.types.guessed_region else pool.provider.zone_labels(pool.types.region, None).keys()


def _sold_zones(fitter: PodFitter) -> Set[str]:
    return set(fitter.index.values(labels.ZONE, fitter.index.all))


def unlisted_zones(pool: ResolvedPool, names: Iterable[str]) -> list[str]:
    """Those that the region does not have. Zones outside its data centres are in no list."""
    zones, outside = _zones_of_region(pool), f"{pool.types.region}-"
    return sorted(name for name in names if zones and name not in zones and not name.startswith(outside))


def remedy_of(term: Term, fitter: PodFitter, chosen: Sequence[str] = ()) -> str:
    constraint, key = term.constraint, LABELS.normalized(term.key)
    if term.owner:
        return f"Narrow the selector of that term, or give the pool another value of {constraint.key}"
    softer = "ScheduleAnyway" if constraint.relation is Relation.SPREAD else "a preference"
    if key == labels.HOSTNAME:
        return f"Make room beside the pods that it selects, or make that rule {softer}"
    if constraint.relation is Relation.AFFINITY:
        return f"Let the pool launch where the pods that it selects run, or make that rule {softer}"
    pool = fitter.pool
    if key == labels.ZONE and (unreal := unlisted_zones(pool, chosen)):
        change = (
            f"Take {listed(unreal)} out of the pool's requirements, as {pool.types.region} has no such zone"
        )
    elif key == labels.ZONE and (zones := _zones_of_region(pool)) and zones <= _sold_zones(fitter):
        change = f"The pool has every zone of {pool.types.region} already. Run fewer pods"
    elif fitter.pool.karpenter_labels is None:
        change = f"Give the node group another value of {key}"
    elif key in LABELS.zone_keys and chosen and set(chosen) <= fitter.pool.requirements.named_values(key):
        change = (
            f"Give its node class a subnet in {listed(sorted(chosen))}, or take that out of the requirements"
        )
    else:
        where = "spec.template.spec.requirements" if key in LABELS.keys else "spec.template.metadata.labels"
        subnet = ", and a subnet there" * (key in LABELS.zone_keys)
        change = f"Add another {'zone' if subnet else f'value of {key}'} to the pool's {where}{subnet}"
    # Any pool's values count as domains, even if the pod does not tolerate that pool.
    is_widened = constraint.relation is Relation.SPREAD and key not in LABELS.zone_keys and key in LABELS.keys
    policy = ", set nodeTaintsPolicy: Honor" * (is_widened and not constraint.honors_taints)
    return f"{change}{policy}, or make that rule {softer}"
