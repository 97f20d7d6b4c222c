"""Karpenter's topology groups over a whole plan. Where the scheduler is stricter, they are too.

A pod that any group counts settles its claim's domain at once. Karpenter gets there over several passes.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from poolfit.analysis.fit.claim import Limit, emptiest_of
from poolfit.analysis.fit.new_node import PodFitter
from poolfit.analysis.fit.peers import Peers, Placed
from poolfit.analysis.fit.preferences import Attempt
from poolfit.analysis.fit.topology import selector_of
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.providers.registry import LABELS
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import NODE_NAME, Clause, satisfies
from poolfit.scheduling.taints import Toleration, tolerated
from poolfit.scheduling.topology import Constraint, PodSelector, Relation
from poolfit.whatif.plan.hosts import Host


@dataclass(frozen=True, slots=True)
class _NodeFilter:
    """The nodes that a spread constraint counts."""

    terms: tuple[Clause, ...] = ((),)
    tolerations: tuple[Toleration, ...] | None = None
    keys: frozenset[str] = frozenset()

    def passes(self, host: Host) -> bool:
        if self.tolerations is not None and not tolerated(host.taints, self.tolerations):
            return False
        if any(host.domain(key) is None for key in self.keys):
            return False
        if () in self.terms:
            return True
        given = {key: value for key, value in host.domains.items() if value is not None}
        given |= {NODE_NAME: host.name}
        return any(satisfies(given, term) for term in self.terms)


@dataclass(slots=True, eq=False)
class _Group:
    constraint: Constraint
    key: str
    node_filter: _NodeFilter = _NodeFilter()
    counts: Counter[str] = field(default_factory=Counter)
    members: set[WorkloadShape] = field(default_factory=set)
    """The pods of the plan that it counts."""


class Groups:
    def __init__(self, peers: Peers, hosts: Sequence[Host], workloads: Collection[WorkloadShape]) -> None:
        """The hosts are the Nodes at first, and the planned ones are added to them."""
        self._peers, self._hosts = peers, hosts
        self._by_name = {host.name: host for host in hosts}
        self._by_label: dict[object, list[WorkloadShape]] = defaultdict(list)
        for workload in workloads:
            for entry in (
                None,
                workload.owner,
                *zip(workload.labels.keys, workload.labels.values, strict=True),
            ):
                self._by_label[entry].append(workload)
        self._groups: dict[object, _Group] = {}
        self._counting: dict[WorkloadShape, list[_Group]] = defaultdict(list)
        self._repelling: dict[WorkloadShape, dict[Constraint, _Group]] = defaultdict(dict)
        self._domains: dict[object, tuple[set[str], int]] = {}
        self._own = {w: {c: self._group(w, c) for c in w.requirements.constraints} for w in workloads}
        for workload in workloads:
            self._add_inverse(workload)

    def limits(
        self, workload: WorkloadShape, attempt: Attempt, pools: Sequence[PodFitter] | None
    ) -> "Limits":
        """With no pools they are the scheduler's, for which only nodes make domains."""
        own = [
            (constraint, group, self._wanted(group, pools), workload in group.members)
            for constraint in attempt.constraints
            for group in [self._own[workload][constraint]]
        ]
        fixed = [Limit(term, g.key, g.counts, most=0) for term, g in self._repelling[workload].items()]
        keys = {labels.HOSTNAME, NODE_NAME, *(group.key for _, group, *_ in own), *(x.key for x in fixed)}
        for group in self._counting[workload]:
            is_alike = group.node_filter.terms == workload.requirements.clauses
            of_terms = (r.key for term in group.node_filter.terms for r in term if not is_alike)
            for key in sorted({group.key, *group.node_filter.keys, *of_terms} - keys):
                fixed.append(Limit(group.constraint, key, group.counts, is_only_counted=True))
                keys.add(key)
        return Limits(own, fixed)

    def record(self, workload: WorkloadShape, host: Host) -> None:
        for group in self._counting[workload]:
            given = group.node_filter
            is_alike = given.terms == workload.requirements.clauses and given.tolerations is None
            if (domain := host.domain(group.key)) is not None and (is_alike or given.passes(host)):
                group.counts[domain] += 1

    def _group(self, workload: WorkloadShape, constraint: Constraint) -> _Group:
        pod, node_filter, together = workload.requirements, _NodeFilter(), [constraint]
        if constraint.relation is Relation.SPREAD:
            alike = (c for c in pod.constraints if c.relation is Relation.SPREAD and c.is_required)
            node_filter = _NodeFilter(
                pod.clauses if constraint.honors_affinity else ((),),
                pod.tolerations if constraint.honors_taints else None,
                frozenset(LABELS.normalized(c.key) for c in alike if constraint.is_required),
            )
        elif constraint.relation is Relation.AFFINITY and constraint.is_required:  # all must select a pod
            together = [c for c in pod.constraints if c.relation is Relation.AFFINITY and c.is_required]
        selectors = tuple(self._peers.as_scheduled(selector_of(c, workload.labels)) for c in together)
        key = LABELS.normalized(constraint.key)
        identity = constraint.relation, key, selectors, node_filter, None in selectors and workload.owner
        if identity not in self._groups:
            group = self._groups[identity] = _Group(constraint, key, node_filter)
            self._count(group, self._bound(selectors, workload.owner))
            for member in set.intersection(*(self._selected(s, workload.owner) for s in selectors)):
                self._join(member, group)
        return self._groups[identity]

    def _add_inverse(self, workload: WorkloadShape) -> None:
        """Required anti-affinity also keeps away the pods that it selects."""
        for term, owners in self._peers.repelling(workload.labels):
            if not owners.is_doubtful:
                self._repelling[workload][term] = self._inverse(term)
        for term in workload.requirements.constraints:
            if term.is_required and term.relation is Relation.ANTI_AFFINITY and term.selector:
                group = self._inverse(term)
                for other in () if group.members else self._selected(term.selector, workload.owner):
                    self._repelling[other][term] = group
                self._join(workload, group)

    def _inverse(self, term: Constraint) -> _Group:
        if term not in self._groups:
            self._groups[term] = _Group(term, LABELS.normalized(term.key))
            self._count(self._groups[term], self._peers.owners_of(term))
        return self._groups[term]

    def _join(self, workload: WorkloadShape, group: _Group) -> None:
        if workload not in group.members:
            group.members.add(workload)
            self._counting[workload].append(group)

    def _selected(self, selector: PodSelector | None, owner: str) -> set[WorkloadShape]:
        """A selector that an older snapshot left out is taken to pick the workload's own pods."""
        if selector is None:
            return set(self._by_label[owner])
        named = next((r for r in selector.labels or () if not r.complement and r.values), None)
        likely = (
            (w for value in named.values for w in self._by_label[named.key, value])
            if named
            else self._by_label[None]
        )
        return {workload for workload in likely if self._peers.selects(selector, workload.labels)}

    def _bound(self, selectors: Sequence[PodSelector | None], owner: str) -> Iterator[Placed]:
        if None in selectors:
            return self._peers.of_workload(owner)
        first, *others = (self._peers.selected(selector).placed for selector in selectors)
        shapes = [{entry.shape for entry in placed} for placed in others]
        return (entry for entry in first if all(entry.shape in each for each in shapes))

    def _count(self, group: _Group, placed: Iterable[Placed]) -> None:
        is_spread = group.constraint.relation is Relation.SPREAD
        for state, shape, pods in placed:
            host = self._by_name[state.name]
            is_counted = group.node_filter.passes(host) and not (is_spread and shape.is_terminating)
            if is_counted and (domain := host.domain(group.key)) is not None:
                group.counts[domain] += pods

    def _wanted(self, group: _Group, pools: Sequence[PodFitter] | None) -> Collection[str]:
        """The domains among which the emptiest is sought."""
        key, given = group.key, group.node_filter
        if group.constraint.relation is not Relation.SPREAD or (key == labels.HOSTNAME and pools is not None):
            return ()
        of_nodes, seen = self._domains.get((key, given), (set(), 0))
        of_nodes.update(d for host in self._hosts[seen:] if (d := host.domain(key)) and given.passes(host))
        self._domains[key, given] = of_nodes, len(self._hosts)
        usable = (
            f for f in pools or () if given.tolerations is None or tolerated(f.pool.taints, given.tolerations)
        )
        offered = {domain for fitter in usable for domain in fitter.domains(key)}
        on_key = [[r for r in term if r.key == key] for term in given.terms]
        return of_nodes | {d for d in offered if any(all(r.allows(d) for r in term) for term in on_key)}


class Limits:
    """What the groups ask of one kind of pod, as they fill up."""

    def __init__(
        self, own: Sequence[tuple[Constraint, _Group, Collection[str], bool]], fixed: list[Limit]
    ) -> None:
        self._own, self._fixed = own, fixed
        # Hosts are many. An earlier figure is only stricter, and the pod's next turn gets a new one.
        self._of_hosts = {
            c: emptiest_of(c, g.counts, wanted) for c, g, wanted, _ in own if g.key == labels.HOSTNAME
        }

    def now(self) -> list[Limit]:
        limits = []
        for constraint, group, wanted, is_self in self._own:
            is_host = group.key == labels.HOSTNAME
            emptiest = (
                self._of_hosts[constraint] if is_host else emptiest_of(constraint, group.counts, wanted)
            )
            limits.append(Limit.of(constraint, group.key, group.counts, emptiest, is_self=is_self))
        return limits + self._fixed
