"""How many pods of each kind every Node has. Unlike Peers it outlasts a view, and follows the changes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.totals import Sign, swap, tally
from poolfit.scheduling.selectors import ObjectLabels
from poolfit.scheduling.topology import Constraint, PodSelector

Key = TypeVar("Key")
# By namespace, then by the key, then by the name of the Node.
_Index = dict[str, dict[Key, Counter[str]]]

_ANY_NAMESPACE = "*"


class BoundPods:
    """Terminating pods are left out. Nothing is indexed until it is asked for."""

    def __init__(self) -> None:
        self._newer: Iterable[NodeUsage] | None = None
        self._indexed: set[NodeUsage] = set()
        self._labels: _Index[ObjectLabels] = {}
        self._repulsions: _Index[Constraint] = {}

    def follow(self, usage: Iterable[NodeUsage]) -> None:
        self._newer = usage

    def of_namespace(self, namespace: str) -> Iterable[tuple[ObjectLabels, Counter[str]]]:
        self._catch_up()
        return self._labels.get(namespace, {}).items()

    def in_reach_of(self, selector: PodSelector) -> Iterator[tuple[ObjectLabels, Counter[str]]]:
        self._catch_up()
        for namespace in selector.namespaces if selector.namespace_labels is None else self._labels:
            yield from self.of_namespace(namespace)

    def repulsions(self, namespace: str) -> Iterator[tuple[Constraint, Counter[str]]]:
        """The required anti-affinity terms that may reach into it, each with the pods that have it."""
        self._catch_up()
        for name in (namespace, _ANY_NAMESPACE):
            yield from self._repulsions.get(name, {}).items()

    def _catch_up(self) -> None:
        if self._newer is not None:
            current = set(self._newer)
            for usage in self._indexed - current:
                self._count(usage, -1)
            for usage in current - self._indexed:
                self._count(usage, 1)
            self._indexed, self._newer = current, None

    def _count(self, usage: NodeUsage, sign: Sign) -> None:
        for shape, pods in usage.shapes.items():
            if shape.is_terminating:
                continue
            given, here = shape.role.labels, {usage.state.name: pods}
            _tally(self._labels, given.namespace, given, here, sign)
            for term in shape.repulsions:
                if selector := term.selector:
                    for name in (
                        selector.namespaces if selector.namespace_labels is None else [_ANY_NAMESPACE]
                    ):
                        _tally(self._repulsions, name, term, here, sign)


def _tally(index: _Index[Key], namespace: str, key: Key, pods: dict[str, int], sign: Sign) -> None:
    by_key = index.get(namespace, {})
    by_node = by_key.get(key) or Counter()
    tally(by_node, pods, sign)
    swap(by_key, key, by_node or None)
    swap(index, namespace, by_key or None)
