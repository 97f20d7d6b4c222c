"""What pod affinity, anti-affinity and spread ask of a domain: by the scheduler's counts, and by Karpenter's.

Karpenter holds a pod to its preferences too, counts the domains that pools could launch in, and always
sees an empty host.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from poolfit.api.verdict import Cause
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.pools.new_node import PodFitter
from poolfit.providers.registry import LABELS
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.taints import tolerated
from poolfit.scheduling.topology import Constraint, PodSelector, Relation
from poolfit.simulator.preferences import Attempt
from poolfit.simulator.topology import Domains, Group, Nodes, Pods
from poolfit.simulator.world import World


class Rule(NamedTuple):
    """How many of a group's pods a domain may hold for one more pod to go there."""

    term: "Term"
    counts: Counter[str]
    least: int = 0
    most: int | None = None

    def allows(self, domain: str | None) -> bool:
        """None stands for a node without the label."""
        if domain is None:
            return self.term.constraint.relation is Relation.ANTI_AFFINITY
        count = self.counts.get(domain, 0)
        return self.least <= count and (self.most is None or count <= self.most)


@dataclass(frozen=True, slots=True, eq=False)
class Term:
    """One constraint as it bears on one kind of pod."""

    constraint: Constraint
    key: str
    group: Group
    is_self: bool = False
    """Whether it selects the pod itself."""
    domains: Collection[str] = ()
    """Those that the pod could go to. The emptiest is sought among them."""
    together: Sequence[Group] = ()
    """If none of these has a pod, it is the first of its affinity. With none, `domains` decide that."""
    owner: str = ""
    """The workload whose anti-affinity it is, if it is not the pod's own."""

    @property
    def cause(self) -> Cause:
        return Cause.TOPOLOGY_SPREAD if self.constraint.relation is Relation.SPREAD else Cause.AFFINITY

    def now(self) -> Rule:
        constraint, counts = self.constraint, self.group.counts
        if constraint.relation is Relation.ANTI_AFFINITY:
            return Rule(self, counts, most=0)
        if constraint.relation is Relation.AFFINITY:
            has_company = any(g.counts for g in self.together) or any(map(counts.get, self.domains))
            # The first of a group that wants to be together may go anywhere.
            return Rule(self, counts, least=int(has_company or not self.is_self))
        has_empty = len(self.domains) < constraint.min_domains or len(counts) < len(self.domains)
        emptiest = 0 if has_empty else min(counts.get(domain, 0) for domain in self.domains)
        return Rule(self, counts, most=emptiest + constraint.max_skew - self.is_self)


def scheduler_terms(world: World, workload: WorkloadShape, *, required: bool = True) -> list[Term]:
    """Those of its InterPodAffinity and PodTopologySpread filters, or the pod's preferences."""
    topology, own, pod = world.topology, workload.labels, workload.requirements
    selectors = {c: as_scheduled(world, selector_of(c, workload)) for c in pod.constraints}
    spread, near, apart = (
        [c for c in pod.constraints if c.is_required == required and c.relation is relation]
        for relation in (Relation.SPREAD, Relation.AFFINITY, Relation.ANTI_AFFINITY)
    )
    terms = []
    for constraint in spread:
        selector, other_keys = selectors[constraint], {c.key for c in spread} - {constraint.key}
        counted = (
            replace(selector, labels=None) if selector and not selector.labels else selector
        )  # {}: no pod
        nodes = spread_nodes(constraint, workload, pod.clauses)._replace(keys=frozenset(other_keys))
        group = topology.group(_pods([counted], workload), constraint.key, nodes)
        is_self = topology.selects(selector, own) is not False
        terms.append(Term(constraint, constraint.key, group, is_self, group.domains.sizes))
    # A pod counts for required affinity only if all the terms select it.
    for joined in [near] if required else ([constraint] for constraint in near):
        pods = _pods([selectors[c] for c in joined], workload)._replace(with_terminating=True)
        groups = [topology.group(pods, c.key) for c in joined]
        is_self = all(topology.selects(selectors[c], own) is not False for c in joined)
        terms += (Term(c, c.key, g, is_self, together=groups) for c, g in zip(joined, groups, strict=True))
    for constraint in apart:
        pods = _pods([selectors[constraint]], workload)._replace(with_terminating=True)
        terms.append(Term(constraint, constraint.key, topology.group(pods, constraint.key)))
    for constraint in topology.repelling(workload.labels) if required else ():
        group = topology.group(Pods(term=constraint, with_terminating=True), constraint.key)
        terms.append(Term(constraint, constraint.key, group, owner=topology.repulsions[constraint]))
    return terms


def karpenter_terms(
    world: World, workload: WorkloadShape, attempt: Attempt, pools: Sequence[PodFitter]
) -> list[Term]:
    """`pools` are those whose values count as domains."""
    topology, terms = world.topology, []
    for constraint in attempt.constraints:
        key, selector = LABELS.normalized(constraint.key), selector_of(constraint, workload)
        is_anti_affinity = constraint.relation is Relation.ANTI_AFFINITY
        nodes = spread_nodes(constraint, workload, attempt.terms)
        group = topology.group(_pods([selector], workload), key, nodes, is_anti_affinity=is_anti_affinity)
        is_self = topology.selects(selector, workload.labels) is not False
        if key == labels.HOSTNAME:
            terms.append(Term(constraint, key, group, is_self, together=[group]))
        else:
            terms.append(Term(constraint, key, group, is_self, _domains(group.domains, pools, attempt)))
    for constraint in topology.repelling(workload.labels):
        group = inverse_group(world, constraint)
        terms.append(Term(constraint, group.domains.key, group, owner=topology.repulsions[constraint]))
    return terms


def terms_alone(attempt: Attempt, pool: PodFitter) -> list[Term]:
    """For a pod with no other beside it, which its constraints only pin to some one domain."""
    keys = {
        c: LABELS.normalized(c.key) for c in attempt.constraints if c.relation is not Relation.ANTI_AFFINITY
    }
    return [
        Term(constraint, key, Group(Pods(), Domains(key, Nodes())), is_self=True, domains=pool.domains(key))
        for constraint, key in keys.items()
    ]


def inverse_group(world: World, term: Constraint) -> Group:
    """Karpenter's count of the pods that have this required anti-affinity."""
    return world.topology.group(Pods(term=term), LABELS.normalized(term.key), is_anti_affinity=True)


def selector_of(constraint: Constraint, workload: WorkloadShape) -> PodSelector | None:
    return constraint.selector and constraint.selector.narrowed(workload.labels, constraint.match_label_keys)


def as_scheduled(world: World, selector: PodSelector | None) -> PodSelector | None:
    """One of a new pod's own, as this release of the scheduler is known to read it."""
    return selector.widened() if selector and world.view.rules.widens_namespace_selectors else selector


def spread_nodes(constraint: Constraint, workload: WorkloadShape, terms: tuple[Clause, ...]) -> Nodes:
    if constraint.relation is not Relation.SPREAD:
        return Nodes()
    return Nodes(
        terms if constraint.honors_affinity else ((),),
        workload.requirements.tolerations if constraint.honors_taints else None,
    )


def _pods(selectors: Sequence[PodSelector | None], workload: WorkloadShape) -> Pods:
    """A selector that an older snapshot left out is taken to pick the workload's own pods."""
    return Pods(owner=workload.owner) if None in selectors else Pods(tuple(filter(None, selectors)))


def _domains(of_nodes: Domains, pools: Sequence[PodFitter], attempt: Attempt) -> list[str]:
    key, tolerations = of_nodes.key, of_nodes.nodes.tolerations
    usable = (pool for pool in pools if tolerations is None or tolerated(pool.pool.taints, tolerations))
    every = set(of_nodes.sizes).union(*(pool.domains(key) for pool in usable))
    asked = [requirement for requirement in attempt.terms[0] if requirement.key == key]
    return sorted(domain for domain in every if all(r.allows(domain) for r in asked))
