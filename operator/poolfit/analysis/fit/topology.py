"""A pod's affinity, anti-affinity and spread, as what kube-scheduler then asks of a node's labels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from poolfit.analysis.fit.peers import Leaving, Peers, Placed
from poolfit.analysis.wording import listed
from poolfit.api.verdict import Cause
from poolfit.cluster.node_index import NodeState
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import DaemonPod
from poolfit.scheduling.affinity import NODE_NAME, Clause, satisfies
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.selectors import ObjectLabels
from poolfit.scheduling.taints import Toleration, tolerated
from poolfit.scheduling.topology import Constraint, PodSelector, Relation


@dataclass(frozen=True, slots=True)
class Rule:
    """What one constraint asks of a node."""

    constraint: Constraint
    requirement: Requirement | None
    """None where no node could meet it."""
    why: str
    """Worded to follow the title."""
    owner: str = ""
    """The workload that has the constraint, if it is not the pod's own."""

    @property
    def cause(self) -> Cause:
        return cause_of(self.constraint)

    @property
    def title(self) -> str:
        return f"the anti-affinity of {self.owner}" if self.owner else f"its {self.constraint.title}"


@dataclass(frozen=True, slots=True)
class Doubt:
    """Something that could change the answer, and that the input lacks or poolfit does not evaluate."""

    cause: Cause
    about: str
    """Worded to follow "it depends on"."""


def cause_of(constraint: Constraint) -> Cause:
    return Cause.TOPOLOGY_SPREAD if constraint.relation is Relation.SPREAD else Cause.AFFINITY


def selector_of(constraint: Constraint, own: ObjectLabels) -> PodSelector | None:
    return constraint.selector and constraint.selector.narrowed(own, constraint.match_label_keys)


def is_counted(
    state: NodeState, constraint: Constraint, terms: Sequence[Clause], tolerations: Sequence[Toleration]
) -> bool:
    """Whether a spread constraint's node policies let the Node count."""
    if constraint.honors_taints and not tolerated(state.node.taints, tolerations):
        return False
    if not constraint.honors_affinity or () in terms:
        return True
    given = {**state.node.labels, NODE_NAME: state.name}
    return any(satisfies(given, term) for term in terms)


def domains_of(placed: Iterable[Placed], key: str) -> set[str]:
    return {value for entry in placed if (value := entry.state.node.labels.get(key)) is not None}


def owner_of(placed: Iterable[Placed]) -> str:
    roles = (entry.shape.role for entry in placed)
    return min(f"DaemonSet/{role.key}" if isinstance(role, DaemonPod) else role.owner for role in roles)


def as_counts(counts: Counter[str], domains: Iterable[str]) -> str:
    return listed((f"{domain} {counts[domain]}" for domain in sorted(domains)), most=6)


class Topology:
    """The scheduler's InterPodAffinity and PodTopologySpread filters for one pod."""

    def __init__(self, peers: Peers, workload: WorkloadShape, leaving: Leaving) -> None:
        self._peers, self._workload, self._leaving = peers, workload, leaving
        self.doubts: list[Doubt] = []
        self.awaited: Doubt | None = None
        """Set where the pods that it must be near run nowhere, but still may."""
        required = [
            replace(constraint, selector=peers.as_scheduled(constraint.selector))
            for constraint in workload.requirements.constraints
            if constraint.is_required
        ]
        spread, near, apart = (
            [constraint for constraint in required if constraint.relation is relation]
            for relation in (Relation.SPREAD, Relation.AFFINITY, Relation.ANTI_AFFINITY)
        )
        self.rules = (*self._spread(spread), *self._affinity(near), *self._anti(apart), *self._repelled())

    def _selected(self, constraint: Constraint) -> tuple[list[Placed], bool]:
        selector = selector_of(constraint, self._workload.labels)
        placed, is_doubtful = self._peers.selected(selector)
        if is_doubtful:
            lack = "labels of pods or namespaces that it reads" if selector else "its selector"
            about = f"its {constraint.title} (the input lacks {lack})"
            self.doubts.append(Doubt(cause_of(constraint), about))
        elif is_doubtful := self._peers.may_be_widened(selector, self._workload.labels):
            about = f"the namespaceSelector of its {constraint.title}, which some schedulers take to pick all"
            self.doubts.append(Doubt(cause_of(constraint), about))
        return [entry for entry in placed if not self._leaving(entry.shape)], is_doubtful

    def _spread(self, constraints: Sequence[Constraint]) -> Iterator[Rule]:
        pod, own, keys = self._workload.requirements, self._workload.labels, {c.key for c in constraints}
        labelled = [state for state in self._peers.nodes if keys <= state.node.labels.keys()] if keys else []
        for constraint in constraints:
            key, selector = constraint.key, selector_of(constraint, own)
            domains = {
                state.name: state.node.labels[key]
                for state in labelled
                if is_counted(state, constraint, pod.clauses, pod.tolerations)
            }
            placed, is_doubtful = self._selected(constraint)
            counts = Counter(dict.fromkeys(domains.values(), 0))
            for state, shape, pods in placed if selector and selector.labels else ():  # {} counts no pod
                if state.name in domains and not shape.is_terminating:
                    counts[domains[state.name]] += pods
            yield Rule(constraint, Requirement.of(key, "Exists"), f"needs nodes with the label {key}")
            has_too_few = len(counts) < constraint.min_domains
            if is_doubtful and not has_too_few:  # the emptiest domain may hold more than it seems
                continue
            least = 0 if has_too_few else min(counts.values(), default=0)
            most = least + constraint.max_skew - bool(self._peers.selects(selector, own))
            if full := [domain for domain, count in counts.items() if count > most]:
                why = f"allows no more pods in {listed(sorted(full))} (pods: {as_counts(counts, counts)})"
                yield Rule(constraint, Requirement.of(key, "NotIn", full), why)

    def _affinity(self, terms: Sequence[Constraint]) -> Iterator[Rule]:
        """A pod counts only if all terms select it."""
        if not terms:
            return
        peers, workload = self._peers, self._workload
        selections = [self._selected(term) for term in terms]
        others = [{entry.shape for entry in placed} for placed, _ in selections[1:]]
        placed = [entry for entry in selections[0][0] if all(entry.shape in shapes for shapes in others)]
        domains = [domains_of(placed, term.key) for term in terms]
        # The first of a group that wants to be together may go anywhere.
        is_first = not any(domains) and all(
            peers.selects(term.selector, workload.labels) is not False for term in terms
        )
        # A pod that the input does not show to be selected may run in any domain.
        is_open = not is_first and any(is_doubtful for _, is_doubtful in selections)
        if is_open:
            self.awaited = self.doubts[-1]
        elif not (is_first or placed) and all(peers.may_come(t.selector, workload.owner) for t in terms):
            self.awaited = Doubt(Cause.AFFINITY, "where the pods that its pod affinity selects will run")
        for term, values in zip(terms, domains, strict=True):
            if is_first or is_open:
                yield Rule(term, Requirement.of(term.key, "Exists"), f"needs nodes with the label {term.key}")
            elif values:
                why = f"allows only {listed(sorted(values))}"
                yield Rule(term, Requirement.of(term.key, "In", values), why)
            else:
                yield Rule(term, None, f"selects no pod on a node with the label {term.key}")

    def _anti(self, terms: Sequence[Constraint]) -> Iterator[Rule]:
        for term in terms:
            if taken := domains_of(self._selected(term)[0], term.key):
                why = f"rules out {listed(sorted(taken))}"
                yield Rule(term, Requirement.of(term.key, "NotIn", taken), why)

    def _repelled(self) -> Iterator[Rule]:
        if self._peers.may_repel_widely(self._workload.labels.namespace):
            self.doubts.append(
                Doubt(Cause.AFFINITY, "other pods' anti-affinity (the input lacks its selector)")
            )
        for term, (owners, is_doubtful) in self._peers.repelling(self._workload.labels):
            if is_doubtful:
                about = "other pods' anti-affinity (the input lacks its own labels, or its namespace's)"
                self.doubts.append(Doubt(Cause.AFFINITY, about))
            staying = [entry for entry in owners if not self._leaving(entry.shape)]
            if taken := domains_of(staying, term.key):
                why = f"rules out {listed(sorted(taken))}"
                yield Rule(term, Requirement.of(term.key, "NotIn", taken), why, owner_of(staying))
