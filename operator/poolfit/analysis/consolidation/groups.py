"""Karpenter's topology groups while one Node's pods are moved.

Unlike kube-scheduler, Karpenter holds a pod to its preferences too, and always sees an empty host.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from poolfit.analysis.consolidation.bound_pods import BoundPods
from poolfit.analysis.fit.preferences import Attempt
from poolfit.analysis.fit.topology import is_counted, selector_of
from poolfit.analysis.verdict.engine import Engine
from poolfit.cluster.node_index import NodeState
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import PodShape
from poolfit.providers.registry import LABELS
from poolfit.scheduling import labels
from poolfit.scheduling.selectors import Answer, ObjectLabels
from poolfit.scheduling.taints import tolerated
from poolfit.scheduling.topology import Constraint, PodSelector, Relation

NEW_NODE = "a new node"


class UndecidedError(Exception):
    """The input lacks something that decides where a pod goes."""


@dataclass(frozen=True, slots=True)
class Limit:
    """How many of certain pods a domain may hold for one more pod to go there."""

    constraint: Constraint
    key: str
    counts: Counter[str]
    least: int = 0
    most: int | None = None

    def allows(self, domain: str | None) -> bool:
        if domain is None:
            return self.constraint.relation is Relation.ANTI_AFFINITY
        count = self.counts.get(domain, 0)
        return self.least <= count and (self.most is None or count <= self.most)

    def on_another_host(self) -> "Limit":
        """For a new node other than the one that is planned."""
        return replace(self, counts=Counter()) if self.key == labels.HOSTNAME else self


@dataclass(frozen=True, slots=True)
class Moves:
    """What a simulation has changed so far."""

    drained: str
    placed: list[tuple[PodShape, str]]
    """Each with its Node's name, or NEW_NODE."""
    new_domains: dict[str, str]
    """Those that the new node is held to."""


class Groups:
    """For one view."""

    def __init__(self, engine: Engine, bound: BoundPods) -> None:
        self._engine, self._bound = engine, bound
        self._domains: dict[object, tuple[dict[str, str], set[str]]] = {}
        self._selected: dict[PodSelector, tuple[set[ObjectLabels], Counter[str]]] = {}
        self._repelling: dict[ObjectLabels, list[tuple[Constraint, Counter[str]]]] = {}

    def limits(self, workload: WorkloadShape, attempt: Attempt, moves: Moves) -> Iterator[Limit]:
        for constraint in attempt.constraints:
            yield self._own(constraint, workload, attempt, moves)
        for term, owners in self._repelled_by(workload.labels):
            key, (domains, _) = LABELS.normalized(term.key), self._domains_of(term, workload, attempt)
            moved = (node for shape, node in moves.placed if term in shape.repulsions)
            yield Limit(term, key, _counts(key, domains, owners, moved, moves), most=0)

    def _own(self, constraint: Constraint, workload: WorkloadShape, attempt: Attempt, moves: Moves) -> Limit:
        if (selector := selector_of(constraint, workload.labels)) is None:
            raise UndecidedError
        key, (selected, by_node) = LABELS.normalized(constraint.key), self._selected_by(selector)
        domains, every = self._domains_of(constraint, workload, attempt)
        moved = (node for shape, node in moves.placed if shape.role.labels in selected)
        counts, is_self = _counts(key, domains, by_node, moved, moves), workload.labels in selected
        if constraint.relation is Relation.ANTI_AFFINITY:
            return Limit(constraint, key, counts, most=0)
        if constraint.relation is Relation.AFFINITY:
            # The first of a group that wants to be together may go anywhere.
            return Limit(constraint, key, counts, least=int(bool(counts) or not is_self))
        on_key = [requirement for requirement in attempt.terms[0] if requirement.key == key]
        wanted = [counts[domain] for domain in every if all(r.allows(domain) for r in on_key)]
        emptiest = min(wanted, default=0) if len(wanted) >= constraint.min_domains else 0
        return Limit(constraint, key, counts, most=emptiest + constraint.max_skew - is_self)

    def _selected_by(self, selector: PodSelector) -> tuple[set[ObjectLabels], Counter[str]]:
        if selector not in self._selected:
            selected, by_node = set(), Counter[str]()
            for given, pods in self._bound.in_reach_of(selector):
                if _known(self._engine.peers.selects(selector, given)):
                    selected.add(given)
                    by_node.update(pods)
            self._selected[selector] = selected, by_node
        return self._selected[selector]

    def _repelled_by(self, given: ObjectLabels) -> Sequence[tuple[Constraint, Counter[str]]]:
        if given not in self._repelling:
            terms, selects = self._bound.repulsions(given.namespace) if self._any_repel else (), self._selects
            self._repelling[given] = [(term, owners) for term, owners in terms if selects(term, given)]
        return self._repelling[given]

    def _selects(self, term: Constraint, given: ObjectLabels) -> bool:
        return _known(self._engine.peers.selects(term.selector, given))

    @cached_property
    def _any_repel(self) -> bool:
        return any(usage.repelling for usage in self._engine.cluster.usage or ())

    def _domains_of(
        self, constraint: Constraint, workload: WorkloadShape, attempt: Attempt
    ) -> tuple[dict[str, str], set[str]]:
        """Of each Node that counts, and all among which the emptiest is sought."""
        key, is_spread = LABELS.normalized(constraint.key), constraint.relation is Relation.SPREAD
        terms = attempt.terms if is_spread and constraint.honors_affinity else None
        tolerations = workload.requirements.tolerations if is_spread and constraint.honors_taints else None
        if (known := self._domains.get((key, terms, tolerations))) is not None:
            return known
        domains = {
            state.name: domain
            for state in self._engine.peers.nodes
            if (domain := domain_of(state, key)) is not None
            and (not is_spread or is_counted(state, constraint, attempt.terms, tolerations or ()))
        }
        fitters = self._engine.pools.fitters
        of_pools = (
            f.domains(key) for f in fitters if tolerations is None or tolerated(f.pool.taints, tolerations)
        )
        every = set() if key == labels.HOSTNAME else set(domains.values()).union(*of_pools)
        self._domains[key, terms, tolerations] = domains, every
        return domains, every


def domain_of(state: NodeState, key: str) -> str | None:
    return state.name if key == labels.HOSTNAME else state.node.labels.get(key)


def _counts(
    key: str, domains: Mapping[str, str], by_node: Mapping[str, int], moved: Iterable[str], moves: Moves
) -> Counter[str]:
    counts: Counter[str] = Counter()
    for node, pods in (*by_node.items(), *((node, 1) for node in moved)):
        domain = moves.new_domains.get(key) if node == NEW_NODE else domains.get(node)
        if domain is not None and node != moves.drained:
            counts[domain] = counts.get(domain, 0) + pods
    return counts


def _known(answer: Answer) -> bool:
    if answer is None:
        raise UndecidedError
    return answer
