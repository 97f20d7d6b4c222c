"""The pods that are bound to Nodes, as other pods' selectors see them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from poolfit.cluster.node_index import NodeState
from poolfit.cluster.records.labels import unseen_namespace
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.view import ClusterView
from poolfit.scheduling.labels import HOSTNAME
from poolfit.scheduling.selectors import Answer, ObjectLabels
from poolfit.scheduling.topology import Constraint, PodSelector

# Picks the pods that are taken to be gone, as when they are replaced or preempted.
Leaving = Callable[[PodShape], bool]


def nobody(_: PodShape) -> bool:
    return False


class Placed(NamedTuple):
    """Equal pods on one Node."""

    state: NodeState
    shape: PodShape
    pods: int


class Selected(NamedTuple):
    placed: Sequence[Placed]
    is_doubtful: bool
    """The input does not show whether some others are selected too."""


class Peers:
    """For one view. Nothing is indexed until a selector asks."""

    def __init__(self, view: ClusterView) -> None:
        self._view = view
        self.nodes = tuple(usage.state for usage in view.usage or ())
        self._selected: dict[PodSelector, Selected] = {}

    def selects(self, selector: PodSelector | None, labels: ObjectLabels) -> Answer:
        if selector is None:
            return None
        if selector.labels is None or (in_namespace := self._covers(selector, labels.namespace)) is False:
            return False
        answer = labels.match(selector.labels)
        return answer and in_namespace

    def selected(self, selector: PodSelector | None) -> Selected:
        if selector is None:
            return Selected((), is_doubtful=True)
        if selector not in self._selected:
            answers = [
                (self.selects(selector, labels), placed)
                for namespace, by_labels in self._by_namespace.items()
                if self._covers(selector, namespace) is not False
                for labels, placed in by_labels.items()
            ]
            self._selected[selector] = Selected(
                [entry for answer, placed in answers if answer for entry in placed],
                any(answer is None for answer, _ in answers),
            )
        return self._selected[selector]

    def as_scheduled(self, selector: PodSelector | None) -> PodSelector | None:
        """One of a new pod's own, as this release of the scheduler is known to read it."""
        return selector.widened() if selector and self._view.rules.widens_namespace_selectors else selector

    def may_be_widened(self, selector: PodSelector | None, own: ObjectLabels) -> bool:
        """Whether the patch release decides which pods it picks, the new one included."""
        if selector is None or self._view.rules.widens_namespace_selectors is not None:
            return False
        wide = selector.widened()
        picks_more = len(self.selected(wide).placed) > len(self.selected(selector).placed)
        return picks_more or self.selects(wide, own) != self.selects(selector, own)

    def repelling(self, labels: ObjectLabels) -> Iterator[tuple[Constraint, Selected]]:
        """The required anti-affinity terms that select such a pod, each with the pods that have it."""
        for constraint, owners in self._repulsions.items():
            if constraint.selector and (answer := self.selects(constraint.selector, labels)) is not False:
                yield constraint, Selected(owners if answer else (), is_doubtful=answer is None)

    def owners_of(self, term: Constraint) -> Sequence[Placed]:
        """Of a required anti-affinity term."""
        return self._repulsions.get(term, ())

    def of_workload(self, owner: str) -> Iterator[Placed]:
        by_labels = self._by_namespace.get(owner.split("/")[1], {})
        return (entry for placed in by_labels.values() for entry in placed if entry.shape.owner == owner)

    def may_come(self, selector: PodSelector | None, besides: str) -> bool:
        """Whether the input may lack such a pod, or holds one of another workload that has no node yet."""
        unplaced = (*self._view.pending, *(template.workload for template in self._view.templates))
        return not self._view.is_complete or any(
            other.owner != besides and self.selects(selector, other.labels) is not False for other in unplaced
        )

    def may_repel_widely(self, namespace: str) -> bool:
        """Whether an older snapshot shows anti-affinity there beyond one Node, but not against whom."""
        return any(
            term.selector is None
            and term.key != HOSTNAME
            and any(e.shape.role.labels.namespace == namespace for e in owners)
            for term, owners in self._repulsions.items()
        )

    @cached_property
    def repelled_keys(self) -> frozenset[str]:
        """The labels of a new pod that decide whether any bound one keeps it away."""
        return frozenset(key for constraint in self._repulsions for key in constraint.label_keys)

    def _covers(self, selector: PodSelector, namespace: str) -> Answer:
        if namespace in selector.namespaces or selector.namespace_labels is None:
            return namespace in selector.namespaces
        labels = self._view.namespaces.get(namespace) or unseen_namespace(namespace)
        return labels.match(selector.namespace_labels)

    @cached_property
    def _by_namespace(self) -> dict[str, dict[ObjectLabels, list[Placed]]]:
        index: dict[str, dict[ObjectLabels, list[Placed]]] = defaultdict(lambda: defaultdict(list))
        for usage in self._view.usage or ():
            for shape, count in usage.shapes.items():
                labels = shape.role.labels
                index[labels.namespace][labels].append(Placed(usage.state, shape, count))
        return index

    @cached_property
    def _repulsions(self) -> dict[Constraint, list[Placed]]:
        index = defaultdict(list)
        for usage in self._view.usage or ():
            for shape in usage.repelling:
                for constraint in shape.repulsions:
                    index[constraint].append(Placed(usage.state, shape, usage.shapes[shape]))
        return index
