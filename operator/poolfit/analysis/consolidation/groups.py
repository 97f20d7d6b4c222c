"""Karpenter's topology groups while one Node's pods are moved.

Unlike kube-scheduler, Karpenter holds a pod to its preferences too, and always sees an empty host.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from poolfit.analysis.fit.claim import NEW_NODE, Limit, emptiest_of
from poolfit.analysis.fit.peers import Selected
from poolfit.analysis.fit.preferences import Attempt
from poolfit.analysis.fit.topology import is_counted, selector_of
from poolfit.analysis.verdict.engine import Engine
from poolfit.cluster.node_index import NodeState
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.totals import tally
from poolfit.providers.registry import LABELS
from poolfit.scheduling import labels
from poolfit.scheduling.selectors import ObjectLabels
from poolfit.scheduling.taints import tolerated
from poolfit.scheduling.topology import Constraint, PodSelector, Relation


class UndecidedError(Exception):
    """The input lacks something that decides where a pod goes."""


@dataclass(frozen=True, slots=True)
class Moves:
    """What a simulation has changed so far."""

    drained: str
    placed: list[tuple[PodShape, str]]
    """Each with its Node's name, or NEW_NODE."""
    new_domains: dict[str, str | None]
    """Those that the new node is held to."""


@dataclass(frozen=True, eq=False)
class _Domains:
    """Those of one topology key, as one kind of pod sees them."""

    key: str
    of_node: Mapping[str, str]
    """For the Nodes that count."""
    every: set[str]
    """Among which the emptiest is sought."""


class _Group:
    """The bound pods that a term selects, or that have it."""

    def __init__(self, selected: Selected) -> None:
        if selected.is_doubtful:
            raise UndecidedError
        self.shapes: set[PodShape] = set()
        self._by_node: Counter[str] = Counter()
        self._by_domain: dict[_Domains, Counter[str]] = {}
        for state, shape, pods in selected.placed:
            if not shape.is_terminating:
                self.shapes.add(shape)
                self._by_node[state.name] += pods

    def counts(self, domains: _Domains, moves: Moves) -> Counter[str]:
        if domains not in self._by_domain:
            self._by_domain[domains] = Counter()
            for node in self._by_node.keys() & domains.of_node.keys():
                self._by_domain[domains][domains.of_node[node]] += self._by_node[node]
        counts = self._by_domain[domains].copy()
        if (drained := domains.of_node.get(moves.drained)) is not None:
            tally(counts, {drained: self._by_node[moves.drained]}, -1)
        for node in (node for shape, node in moves.placed if shape in self.shapes):
            domain = moves.new_domains.get(domains.key) if node == NEW_NODE else domains.of_node.get(node)
            if domain is not None:
                counts[domain] += 1
        return counts


class Groups:
    """For one view."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._domains: dict[object, _Domains] = {}
        self._selected: dict[PodSelector | None, _Group] = {}
        self._owners: dict[Constraint, _Group] = {}
        self._repelling: dict[ObjectLabels, list[Constraint]] = {}

    def limits(
        self, shape: PodShape, pod: PodRequirements, attempt: Attempt, moves: Moves
    ) -> Iterator[Limit]:
        for constraint in attempt.constraints:
            yield self._own(constraint, shape, self._domains_of(constraint, pod, attempt), attempt, moves)
        for term in self._repelled_by(shape.role.labels):
            domains = self._domains_of(term, pod, attempt)
            yield Limit(term, domains.key, self._owners[term].counts(domains, moves), most=0)

    def _own(
        self, constraint: Constraint, shape: PodShape, domains: _Domains, attempt: Attempt, moves: Moves
    ) -> Limit:
        if (selector := selector_of(constraint, shape.role.labels)) not in self._selected:
            self._selected[selector] = _Group(self._engine.peers.selected(selector))
        group = self._selected[selector]
        key, counts, is_self = domains.key, group.counts(domains, moves), shape in group.shapes
        on_key = [requirement for requirement in attempt.terms[0] if requirement.key == key]
        wanted = (domain for domain in domains.every if all(r.allows(domain) for r in on_key))
        return Limit.of(constraint, key, counts, emptiest_of(constraint, counts, wanted), is_self=is_self)

    def _repelled_by(self, given: ObjectLabels) -> list[Constraint]:
        if given not in self._repelling:
            terms = dict(self._engine.peers.repelling(given))
            for term, owners in terms.items():
                if owners.is_doubtful or term not in self._owners:
                    self._owners[term] = _Group(owners)
            self._repelling[given] = list(terms)
        return self._repelling[given]

    def _domains_of(self, constraint: Constraint, pod: PodRequirements, attempt: Attempt) -> _Domains:
        key, is_spread = LABELS.normalized(constraint.key), constraint.relation is Relation.SPREAD
        terms = attempt.terms if is_spread and constraint.honors_affinity else None
        tolerations = pod.tolerations if is_spread and constraint.honors_taints else None
        if (known := self._domains.get((key, terms, tolerations))) is not None:
            return known
        of_node = {
            state.name: domain
            for state in self._engine.peers.nodes
            if (domain := domain_of(state, key)) is not None
            and (not is_spread or is_counted(state, constraint, attempt.terms, tolerations or ()))
        }
        fitters = self._engine.pools.fitters
        of_pools = (
            f.domains(key) for f in fitters if tolerations is None or tolerated(f.pool.taints, tolerations)
        )
        every = set() if key == labels.HOSTNAME else set(of_node.values()).union(*of_pools)
        domains = self._domains[key, terms, tolerations] = _Domains(key, of_node, every)
        return domains


def domain_of(state: NodeState, key: str) -> str | None:
    return state.name if key == labels.HOSTNAME else state.node.labels.get(key)
