"""The topology domains that Karpenter would hold a new node to, by its own counts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from poolfit.analysis.fit.new_node import PodFitter
from poolfit.analysis.fit.peers import Leaving, Peers, Placed
from poolfit.analysis.fit.preferences import Attempt
from poolfit.analysis.fit.topology import Rule, Topology, as_counts, is_counted, owner_of, selector_of
from poolfit.analysis.pool.bits import union
from poolfit.analysis.wording import listed
from poolfit.cluster.daemons import Daemon
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.providers.registry import LABELS
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.taints import tolerated
from poolfit.scheduling.topology import Constraint, Relation

# Karpenter picks among equal domains at random in each pass, so any one of these will be tried.
Choice = Sequence[Rule]

_MOST_TIES = 32


class Surroundings:
    """Those of a pod with no other beside it. Its constraints then only pin a node to some one domain."""

    rules: Sequence[Rule] = ()
    """The scheduler's, for a new node."""

    def choices(self, fitter: PodFitter, attempt: Attempt, claim: Clause, types: int) -> Iterator[Choice]:
        """`claim` is what the pod asks of the node's labels so far, and `types` what that leaves."""
        for constraint in attempt.constraints:
            key = LABELS.normalized(constraint.key)
            if key != labels.HOSTNAME and constraint.relation is not Relation.ANTI_AFFINITY:
                values = _allowed(key, fitter.domains(key), (*fitter.label_requirements(key), *claim))
                yield _one_of(fitter, constraint, values, types, "needs a single domain")

    def kept_off(self, fitter: PodFitter) -> tuple[int, str]:
        """The types whose daemons would not share a node with the pod, and one such daemon."""
        return 0, ""


ALONE = Surroundings()


class ClusterSurroundings(Surroundings):
    """Those of a pod among the cluster's."""

    def __init__(
        self,
        peers: Peers,
        pools: Sequence[PodFitter],
        workload: WorkloadShape,
        topology: Topology,
        leaving: Leaving,
    ) -> None:
        """The pools are all that Karpenter would use."""
        self._peers, self._pools, self._workload, self._leaving = peers, pools, workload, leaving
        self._is_awaiting = topology.awaited is not None
        self._counts: dict[object, Counter[str]] = {}
        self.rules = tuple(self._for_new_node(topology.rules))

    def _for_new_node(self, rules: Iterable[Rule]) -> Iterator[Rule]:
        for rule in rules:
            needed, is_affinity = rule.requirement, rule.constraint.relation is Relation.AFFINITY
            if is_affinity and self._is_awaiting:
                continue
            if needed is None:
                yield rule
            elif needed.key != labels.HOSTNAME:
                yield replace(rule, requirement=replace(needed, key=LABELS.normalized(needed.key)))
            elif not needed.complement:
                yield replace(rule, requirement=None)

    def choices(self, fitter: PodFitter, attempt: Attempt, claim: Clause, types: int) -> Iterator[Choice]:
        own = self._workload.labels
        for constraint in attempt.constraints:
            selector = selector_of(constraint, own)
            placed, is_doubtful = self._peers.selected(selector)
            is_self = self._peers.selects(selector, own) is not False
            key, relation = LABELS.normalized(constraint.key), constraint.relation
            if key == labels.HOSTNAME and relation is not Relation.AFFINITY:
                continue  # a new node is an empty domain
            counts = self._count(constraint, attempt, placed)
            wanted = _allowed(key, counts, attempt.terms[0])
            open_ones = _allowed(key, wanted, (*fitter.label_requirements(key), *claim))
            is_open = is_doubtful or (constraint.is_required and self._is_awaiting)
            if relation is Relation.SPREAD:
                yield _spread(fitter, constraint, counts, wanted, open_ones, types, is_self, is_doubtful)
            elif relation is Relation.ANTI_AFFINITY:
                yield (_empty_domains(constraint, counts, open_ones),)
            elif (is_self and not any(map(counts.get, wanted))) or is_open:
                if key != labels.HOSTNAME:
                    yield _one_of(fitter, constraint, open_ones, types, "needs a single domain")
            else:
                yield (_occupied_domains(constraint, counts, open_ones),)
        for term, (owners, _) in self._peers.repelling(own):
            key, staying = LABELS.normalized(term.key), [e for e in owners if not self._leaving(e.shape)]
            if staying and key != labels.HOSTNAME:
                counts = self._count(term, attempt, staying, is_inverse=True)
                open_ones = _allowed(key, counts, (*fitter.label_requirements(key), *claim))
                yield (replace(_empty_domains(term, counts, open_ones), owner=owner_of(staying)),)

    def kept_off(self, fitter: PodFitter) -> tuple[int, str]:
        """Karpenter does not look at this."""
        constraints = self._workload.requirements.constraints
        apart = [c for c in constraints if c.is_required and c.relation is Relation.ANTI_AFFINITY]

        def clashes(daemon: Daemon) -> bool:
            if (theirs := daemon.new_pod) is None:
                return False
            pairs = [(self._peers.as_scheduled(term.selector), theirs.labels) for term in apart]
            pairs += ((term.selector, self._workload.labels) for term in theirs.constraints)
            return any(self._peers.selects(selector, given) for selector, given in pairs)

        if not apart and not fitter.has_repelling_daemons:
            return 0, ""
        found = [(types, d.key) for daemons, types in fitter.index.by_daemons for d in daemons if clashes(d)]
        return union(types for types, _ in found), min((key for _, key in found), default="")

    def _count(
        self, constraint: Constraint, attempt: Attempt, placed: Iterable[Placed], *, is_inverse: bool = False
    ) -> Counter[str]:
        """With a zero for each domain that any pool or Node has."""
        if (known := self._counts.get((constraint, attempt.terms, is_inverse))) is not None:
            return known
        key, tolerations = LABELS.normalized(constraint.key), self._workload.requirements.tolerations
        is_spread = constraint.relation is Relation.SPREAD
        domains = {
            state.name: value
            for state in self._peers.nodes
            if (value := state.node.labels.get(key)) is not None
            and (not is_spread or is_counted(state, constraint, attempt.terms, tolerations))
        }
        counts = Counter(dict.fromkeys(domains.values(), 0))
        for fitter in self._pools:
            if not constraint.honors_taints or tolerated(fitter.pool.taints, tolerations):
                counts.update(dict.fromkeys(fitter.domains(key), 0))
        for state, shape, pods in placed:
            if state.name in domains and not shape.is_terminating and not self._leaving(shape):
                counts[domains[state.name]] += pods
        self._counts[constraint, attempt.terms, is_inverse] = counts
        return counts


def _allowed(key: str, domains: Iterable[str], clause: Iterable[Requirement]) -> list[str]:
    on_key = [requirement for requirement in clause if requirement.key == key]
    return sorted(domain for domain in domains if all(r.allows(domain) for r in on_key))


def _no_domain(constraint: Constraint) -> Rule:
    return Rule(constraint, None, f"finds no value of {constraint.key} that the pool could give it")


def _one_of(fitter: PodFitter, constraint: Constraint, domains: list[str], types: int, why: str) -> Choice:
    if not domains:
        return (_no_domain(constraint),)
    key = LABELS.normalized(constraint.key)
    carriers = fitter.index.by_value(key, fitter.index.offerings)
    likely_first = sorted(domains, key=lambda domain: not carriers.get(domain, 0) & types)
    return [Rule(constraint, Requirement.of(key, "In", [d]), why) for d in islice(likely_first, _MOST_TIES)]


def _spread(
    fitter: PodFitter,
    constraint: Constraint,
    counts: Counter[str],
    wanted: list[str],
    open_ones: list[str],
    types: int,
    is_self: bool,
    is_doubtful: bool,
) -> Choice:
    """The emptiest domain is chosen before the types are, and no second one is tried."""
    has_too_few = len(wanted) < constraint.min_domains
    if not open_ones or (is_doubtful and not has_too_few):
        return _one_of(fitter, constraint, open_ones, types, "needs a single domain")
    least = 0 if has_too_few else min(map(counts.__getitem__, wanted))
    emptiest, pods = min(map(counts.__getitem__, open_ones)), f"(pods: {as_counts(counts, wanted)})"
    if emptiest + is_self - least <= constraint.max_skew:
        tied = [domain for domain in open_ones if counts[domain] == emptiest]
        return _one_of(fitter, constraint, tied, types, f"needs {listed(tied)} {pods}")
    if has_too_few:
        why = f"has minDomains {constraint.min_domains}, and the {len(wanted)} that exist are full {pods}"
    else:
        why = (
            f"needs {listed(d for d in wanted if counts[d] + is_self - least <= constraint.max_skew)} {pods}"
        )
    return (Rule(constraint, None, why),)


def _empty_domains(constraint: Constraint, counts: Counter[str], open_ones: list[str]) -> Rule:
    if not open_ones:
        return _no_domain(constraint)
    empty = [domain for domain in open_ones if not counts[domain]]
    needed = Requirement.of(LABELS.normalized(constraint.key), "In", empty) if empty else None
    return Rule(constraint, needed, f"rules out {listed(sorted(+counts)) or 'no domain'}")


def _occupied_domains(constraint: Constraint, counts: Counter[str], open_ones: list[str]) -> Rule:
    key, occupied = LABELS.normalized(constraint.key), [domain for domain in open_ones if counts[domain]]
    why = f"allows only {listed(sorted(+counts))}" if +counts else "selects no pod that runs"
    is_possible = occupied and key != labels.HOSTNAME
    return Rule(constraint, Requirement.of(key, "In", occupied) if is_possible else None, why)


def topology_remedy(rule: Rule, fitter: PodFitter) -> str:
    constraint, key = rule.constraint, LABELS.normalized(rule.constraint.key)
    if rule.owner:
        return f"Narrow the selector of that term, or give the pool another value of {constraint.key}"
    softer = "ScheduleAnyway" if constraint.relation is Relation.SPREAD else "a preference"
    if key == labels.HOSTNAME:
        return f"Make room beside the pods that it selects, or make it {softer}"
    if constraint.relation is Relation.AFFINITY:
        return f"Let the pool launch where the pods that it selects run, or make it {softer}"
    wanted = rule.requirement.values if rule.requirement and not rule.requirement.complement else frozenset()
    if fitter.pool.karpenter_labels is None:
        change = f"Give the node group a further value of {key}"
    elif key in LABELS.zone_keys and wanted and wanted <= fitter.pool.requirements.named_values(key):
        change = (
            f"Give its node class a subnet in {listed(sorted(wanted))}, or take that out of the requirements"
        )
    else:
        where = "spec.template.spec.requirements" if key in LABELS.keys else "spec.template.metadata.labels"
        subnet = ", and a subnet there" * (key in LABELS.zone_keys)
        change = f"Give the pool a further value of {key} in {where}{subnet}"
    # Any pool's values count as domains, even if the pod does not tolerate that pool.
    is_widened = constraint.relation is Relation.SPREAD and key not in LABELS.zone_keys and key in LABELS.keys
    policy = ", set nodeTaintsPolicy: Honor" * (is_widened and not constraint.honors_taints)
    return f"{change}{policy}, or make it {softer}"
