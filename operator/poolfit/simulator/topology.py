"""How many of certain pods each topology domain holds. The scheduler's rules and Karpenter's read it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from poolfit.cluster.node_index import NodeState, NodeUsage
from poolfit.cluster.records.labels import unseen_namespace
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.totals import tally
from poolfit.cluster.view import ClusterView
from poolfit.pools.bits import union
from poolfit.scheduling.affinity import NODE_NAME, Clause, satisfies
from poolfit.scheduling.labels import HOSTNAME
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.selectors import Answer, ObjectLabels
from poolfit.scheduling.taints import Toleration, tolerated
from poolfit.scheduling.topology import Constraint, PodSelector, Relation

_OWNER = "(owner)"  # looked up like a label, and only once that is asked for
_MOST_KEPT = 10_000


class Nodes(NamedTuple):
    """The nodes that count. Only a spread constraint leaves any out."""

    terms: tuple[Clause, ...] = ((),)
    tolerations: tuple[Toleration, ...] | None = None
    keys: frozenset[str] = frozenset()

    def include(self, state: NodeState) -> bool:
        node = state.node
        if self.tolerations is not None and not tolerated(node.taints, self.tolerations):
            return False
        if not self.keys <= node.labels.keys():
            return False
        return () in self.terms or any(
            satisfies({**node.labels, NODE_NAME: state.name}, t) for t in self.terms
        )


class Pods(NamedTuple):
    """The pods that count: those that all the selectors pick, or a workload's, or those that have a term."""

    selectors: tuple[PodSelector, ...] = ()
    owner: str = ""
    term: Constraint | None = None
    with_terminating: bool = False

    @property
    def named(self) -> Requirement | None:
        """A label that each has with one of a few values, by which they are looked up."""
        asked = (r for selector in self.selectors for r in selector.labels or ())
        return next((r for r in asked if not r.complement and r.values), None)


@dataclass(slots=True, eq=False)
class Domains:
    """The values that one label has on the nodes that count."""

    key: str
    nodes: Nodes
    of_node: dict[int, str] = field(default_factory=dict)
    sizes: Counter[str] = field(default_factory=Counter)
    bits: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    """The nodes of each, except for hosts."""
    _judged: dict[int, NodeState] = field(default_factory=dict)
    """Consolidation takes the same Node out and puts it back many times."""

    def count_node(self, position: int, state: NodeState, sign: int) -> None:
        if self._judged.get(position) is not state:
            self._judged[position] = state
            self.of_node.pop(position, None)
            if self.key in state.node.labels and self.nodes.include(state):
                self.of_node[position] = state.node.labels[self.key]
        if (domain := self.of_node.get(position)) is not None:
            tally(self.sizes, {domain: sign}, 1)
            if self.key != HOSTNAME:
                self.bits[domain] ^= 1 << position


@dataclass(slots=True, eq=False)
class Group:
    """Karpenter's word for one such count."""

    pods: Pods
    domains: Domains
    is_anti_affinity: bool = False
    counts: Counter[str] = field(default_factory=Counter)
    """Only of the domains that have any."""
    is_doubtful: bool = False
    """The input does not show whether some other pods count too."""

    def count(self, domain: str | None, pods: int) -> None:
        if domain is None:
            return
        if total := self.counts.get(domain, 0) + pods:
            self.counts[domain] = total
        else:
            self.counts.pop(domain)


class Topology:
    """Nothing is counted until a rule asks, and from then on it follows each pod and node."""

    def __init__(self, view: ClusterView, nodes: Mapping[int, NodeUsage]) -> None:
        self._view, self._at_first = view, nodes
        self._states = {position: usage.state for position, usage in nodes.items()}
        self.repulsions: dict[Constraint, str] = {}
        """The required anti-affinity terms that any pod has had, each with one such workload."""
        for shape in {shape for usage in nodes.values() for shape in usage.repelling}:
            self.expect(shape)
        self.repulsions = dict(sorted(self.repulsions.items(), key=lambda entry: (entry[1], entry[0].key)))
        self._domains: dict[tuple[str, Nodes], Domains] = {}
        self._groups: dict[object, Group] = {}
        self._groups_by_mark: dict[object, list[Group]] = defaultdict(list)
        self._groups_of: dict[PodShape, list[Group]] = {}
        self._shapes_by_mark: dict[object, list[PodShape]] = defaultdict(list)
        self._marked_keys: list[str] = []
        self._in_order: list[Constraint] = []
        self._by_label: dict[object, list[int]] = {}

    def selects(self, selector: PodSelector | None, labels: ObjectLabels) -> Answer:
        if selector is None:
            return None
        if selector.labels is None or (in_namespace := self._covers(selector, labels.namespace)) is False:
            return False
        return labels.match(selector.labels) and in_namespace

    def repelling(self, labels: ObjectLabels) -> list[Constraint]:
        """Required anti-affinity also keeps away the pods that it selects."""
        if len(self._in_order) < len(self.repulsions):
            self._in_order = list(self.repulsions)
            self._by_label = defaultdict(list)
            for number, term in enumerate(self._in_order):
                for mark in _marks_sought(Pods((term.selector,) if term.selector else ())):
                    self._by_label[mark].append(number)
        marks = (None, *zip(labels.keys, labels.values, strict=True))
        likely = (
            self._in_order[n] for n in sorted({n for mark in marks for n in self._by_label.get(mark, ())})
        )
        return [term for term in likely if self.selects(term.selector, labels)]

    def group(self, pods: Pods, key: str, nodes: Nodes = Nodes(), *, is_anti_affinity: bool = False) -> Group:  # noqa: B008
        identity = pods, key, nodes, is_anti_affinity
        if (group := self._groups.get(identity)) is None:
            group = self._groups[identity] = Group(pods, self._domains_of(key, nodes), is_anti_affinity)
            placed, group.is_doubtful = self.placed(pods)
            for shape in placed:
                for position in self._positions[shape]:
                    group.count(group.domains.of_node.get(position), 1)
            for mark in _marks_sought(pods):
                self._groups_by_mark[mark].append(group)
            self._groups_of.clear()
        return group

    def placed(self, pods: Pods) -> tuple[dict[PodShape, int], bool]:
        """Those that are on a node, and whether the input leaves it open for others."""
        positions, marks = self._positions, _marks_sought(pods)
        if named := pods.named:
            self._mark_by(named.key)
            marks.append((named.key, None))
        elif pods.owner:
            self._mark_by(_OWNER)
        shapes = (shape for mark in marks for shape in self._shapes_by_mark.get(mark, ()) if positions[shape])
        answers = {shape: self._includes(pods, shape) for shape in shapes}
        found = {shape: len(positions[shape]) for shape, answer in answers.items() if answer}
        return found, None in answers.values()

    def groups_of(self, shape: PodShape) -> list[Group]:
        """Those that count such a pod."""
        if (groups := self._groups_of.get(shape)) is None:
            given = shape.role.labels
            if len(self._groups_of) > _MOST_KEPT:
                self._groups_of.clear()
            marks = (*_marks(shape), shape.owner, *zip(given.keys, given.values, strict=True))
            likely = (group for mark in marks for group in self._groups_by_mark.get(mark, ()))
            groups = self._groups_of[shape] = [g for g in likely if self._includes(g.pods, shape)]
        return groups

    @property
    def terms(self) -> list[Constraint]:
        """Of pod affinity and anti-affinity, preferred ones too, that any pod has had."""
        return (self._positions and self._terms) or []

    def nodes_of(self, shape: PodShape) -> Mapping[int, int]:
        return Counter(self._positions[shape])

    def nodes_in(self, key: str, allows: Callable[[str | None], bool]) -> int:
        """Those whose value of the label is allowed. None stands for a node without it."""
        bits = self._domains_of(key, Nodes()).bits
        found = union(nodes for domain, nodes in bits.items() if allows(domain))
        return found | ~union(bits.values()) if allows(None) else found

    def expect(self, shape: PodShape) -> None:
        """Its anti-affinity bears on others from now on."""
        for term in shape.repulsions:
            self.repulsions[term] = min(shape.owner, self.repulsions.get(term, shape.owner))

    def count_pods(self, position: int, shapes: Mapping[PodShape, int], sign: int) -> None:
        positions, known = self._positions, self._groups_of
        for shape, count in shapes.items():
            pods = sign * count
            if (own := positions.get(shape)) is None:
                self.expect(shape)
                self._place(positions, position, shape, pods)
            elif pods > 0:
                own += [position] * pods
            else:
                for _ in range(-pods):
                    del own[-1 if own[-1] == position else own.index(position)]  # an undo takes the last
            for group in known[shape] if shape in known else self.groups_of(shape):
                group.count(group.domains.of_node.get(position), pods)

    def count_node(self, position: int, state: NodeState, sign: int) -> None:
        """It has no pods."""
        if sign > 0:
            self._states[position] = state
        else:
            del self._states[position]
        for domains in self._domains.values():
            domains.count_node(position, state, sign)

    def _domains_of(self, key: str, nodes: Nodes) -> Domains:
        if (domains := self._domains.get((key, nodes))) is None:
            domains = self._domains[key, nodes] = Domains(key, nodes)
            for position, state in self._states.items():
                domains.count_node(position, state, 1)
        return domains

    def _includes(self, pods: Pods, shape: PodShape) -> Answer:
        if shape.is_terminating and not pods.with_terminating:
            return False
        answers = [self.selects(selector, shape.role.labels) for selector in pods.selectors]
        return False if False in answers else None if None in answers else True

    def _covers(self, selector: PodSelector, namespace: str) -> Answer:
        if namespace in selector.namespaces or selector.namespace_labels is None:
            return namespace in selector.namespaces
        labels = self._view.namespaces.get(namespace) or unseen_namespace(namespace)
        return labels.match(selector.namespace_labels)

    @cached_property
    def _positions(self) -> dict[PodShape, list[int]]:
        """One for each pod. Where pods have no owners each is a shape, and a Counter would be too large."""
        self._terms: list[Constraint] = []
        positions: dict[PodShape, list[int]] = {}
        for position, usage in self._at_first.items():
            for shape, count in usage.shapes.items():
                if count == 1 and (own := positions.get(shape)):
                    own.append(position)  # as for most pods, and in a third of the time
                else:
                    self._place(positions, position, shape, count)
        return positions

    def _place(self, positions: dict[PodShape, list[int]], at: int, shape: PodShape, pods: int) -> None:
        if shape not in positions:
            positions[shape] = []
            for mark in (*_marks(shape), *_label_marks(shape, self._marked_keys)):
                if isinstance(mark, Constraint) and mark not in self._shapes_by_mark:
                    self._terms.append(mark)
                self._shapes_by_mark[mark].append(shape)
        positions[shape] += [at] * pods

    def _mark_by(self, key: str) -> None:
        if key not in self._marked_keys:
            self._marked_keys.append(key)
            for shape in self._positions:
                for mark in _label_marks(shape, [key]):
                    self._shapes_by_mark[mark].append(shape)


# A mark is what pods and groups find each other by: a label, an owner, a term, or None for any pod.
def _marks(shape: PodShape) -> Iterator[object]:
    yield None
    yield from dict.fromkeys(c for c in shape.constraints if c.relation is not Relation.SPREAD)


def _label_marks(shape: PodShape, keys: Iterable[str]) -> Iterator[object]:
    """The value None stands for one that the input does not show."""
    given = shape.role.labels
    for key in keys:
        if key == _OWNER:
            yield shape.owner
        elif key in given.keys or not given.shows(key):
            yield key, given.get(key)


def _marks_sought(pods: Pods) -> list[object]:
    if named := pods.named:
        return [(named.key, value) for value in named.values]
    return [pods.term or pods.owner or None]
