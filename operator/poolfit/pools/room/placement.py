"""Which DaemonSets land together on the nodes that a pool could launch.

Each clause of each daemon is one bit. A choice of labels is reduced to the mask of the clauses that
it does not rule out, so values that no daemon tells apart collapse into one, and a whole node is the
AND of its independent choices: instance type, offering, and each custom label.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_
from weakref import WeakValueDictionary

from poolfit.cluster.daemons import Daemon
from poolfit.cluster.records.pod_requirements import shared
from poolfit.instances.types import OfferedType
from poolfit.pools.bits import union
from poolfit.pools.room.observed import ObservedLabels, ObservedType
from poolfit.pools.spec.nodes import common_labels
from poolfit.pools.spec.resolve import ResolvedPool
from poolfit.providers.registry import LABELS
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import NODE_NAME, Clause, satisfies
from poolfit.scheduling.ports import HostPort
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.taints import tolerated

MAX_VARIANTS = 256

_ANY_OTHER_VALUE = "any other value"  # no label value holds a space
_UNIQUE_PER_NODE = dict.fromkeys((labels.HOSTNAME, NODE_NAME), _ANY_OTHER_VALUE)

_Choice = tuple[tuple[str, str | None], ...]


@dataclass(frozen=True, slots=True)
class Variant:
    """One set of daemons that a node of a type can get."""

    daemons: tuple[Daemon, ...]
    load: ResourceList
    is_stray: bool
    """Only an existing Node is like this; a new one would not be."""


@dataclass(frozen=True)
class Placement:
    """The daemons on the variants of one instance type."""

    daemons: tuple[Daemon, ...]
    """Those on any variant."""
    overhead: ResourceList
    """Per resource, the most on any variant."""
    variants: tuple[Variant, ...]
    """Where not exact, a single one with the daemons that are on all."""
    exact: bool

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return tuple(daemon.key for daemon in self.daemons)

    @cached_property
    def burdens(self) -> tuple[tuple[ResourceList, tuple[HostPort, ...]], ...]:
        """The distinct loads of its variants, each with the host ports that are taken."""
        ports = (tuple(sorted({p for daemon in v.daemons for p in daemon.host_ports})) for v in self.variants)
        return tuple(dict.fromkeys(zip((variant.load for variant in self.variants), ports, strict=True)))


_PLACEMENTS: WeakValueDictionary[object, Placement] = WeakValueDictionary()


def _shared(placement: Placement) -> Placement:
    """One object for all the pools and types that get these daemons. It keeps their identities in use."""
    variants = tuple(tuple(map(id, variant.daemons)) for variant in placement.variants)
    return _PLACEMENTS.setdefault((placement.exact, tuple(map(id, placement.daemons)), variants), placement)


class _Masks:
    """The clauses that a choice of labels does not rule out. The pools share them."""

    def __init__(self, *clauses: Clause) -> None:
        self._clauses = clauses
        self._masks: dict[_Choice, int] = {}

    def of(self, choice: _Choice) -> int:
        if (mask := self._masks.get(choice)) is None:
            keys = {key for key, _ in choice}
            present = {key: value for key, value in choice if value is not None}
            mask = self._masks[choice] = sum(
                1 << bit
                for bit, clause in enumerate(self._clauses)
                if satisfies(present, tuple(r for r in clause if r.key in keys))
            )
        return mask


class Placer:
    """Places one set of daemons on the types of one pool."""

    def __init__(self, pool: ResolvedPool, daemons: Sequence[Daemon], statics: tuple[Daemon, ...]) -> None:
        self.daemons = daemons
        self.statics = statics
        self._clauses: list[Clause] = []
        self._bits: dict[str, int] = {}
        for daemon in daemons:
            self._bits[daemon.key] = (2 ** len(daemon.clauses) - 1) << len(self._clauses)
            self._clauses += daemon.clauses
        self._tolerating = sum(self._bits[d.key] for d in daemons if tolerated(pool.taints, d.tolerations))

        self._mentioned = mentioned = {requirement.key for clause in self._clauses for requirement in clause}
        self.type_keys = sorted(mentioned & pool.types.type_keys)
        self._offering_keys = sorted(mentioned & pool.types.well_known.offering_keys)
        known = {**pool.requirements, **pool.other_labels}
        known |= {key: Requirement.of(key, "In", [value]) for key, value in _UNIQUE_PER_NODE.items()}
        custom_keys = mentioned - pool.types.keys
        self._unknown_keys = sorted(custom_keys - known.keys())

        self._mask = shared(_Masks, *self._clauses).of
        self._custom_choices = [
            frozenset(self._mask(((key, value),)) for value in self._candidates(key, known[key]))
            for key in sorted(custom_keys & known.keys())
        ]
        self._offered: dict[int, tuple[object, set[int]]] = {}
        self._placements: dict[frozenset[int], Placement] = {}

    def place(self, offered: OfferedType, seen: ObservedType | None) -> Placement:
        starts = self._catalog_masks(offered)
        if seen:
            daemons = [daemon.sized(seen.sizes.get(daemon.key)) for daemon in self.daemons]
            return self._enumerate(starts, daemons, seen.statics, seen.labels_seen)
        if starts not in self._placements:
            self._placements[starts] = _shared(
                self._enumerate(starts, self.daemons, self.statics, frozenset())
            )
        return self._placements[starts]

    def undecidable(self, offered_types: Iterable[OfferedType]) -> Iterator[tuple[Daemon, str]]:
        """Daemons that are not counted, but would be if nodes gained a label that the pool does not set."""
        # Karpenter's own labels are either known or absent; any other may be put on a node after boot.
        open_keys = [key for key in self._unknown_keys if not LABELS.is_restricted(key)]
        if not open_keys:
            return
        by_catalog = union(map(union, set(map(self._catalog_masks, offered_types))))
        possible = reduce(and_, map(union, self._custom_choices), by_catalog & self._tolerating)
        possible &= self._mask(_pick({}, (key for key in self._unknown_keys if key not in open_keys)))
        counted = possible & self._mask(_pick({}, open_keys))
        for daemon in self.daemons:
            bits = self._bits[daemon.key]
            if bits & possible and not bits & counted:
                clause = self._clauses[(bits & possible).bit_length() - 1]
                yield daemon, next(r.key for r in clause if r.key in open_keys and not r.is_negative)

    def _catalog_masks(self, offered: OfferedType) -> frozenset[int]:
        offerings = offered.offerings
        if id(offerings) not in self._offered:  # types sold alike share them
            masks = {self._mask(_pick(offering, self._offering_keys)) for offering in offerings}
            self._offered[id(offerings)] = offerings, masks
        of_type, given = -1, offered.instance_type.labels
        for key in self.type_keys:
            of_type &= self._mask(((key, given.get(key)),))
        return frozenset([of_type & mask for mask in self._offered[id(offerings)][1]])

    def _candidates(self, key: str, allowed: Requirement) -> set[str | None]:
        """A value from each class that the daemons can tell apart; None stands for no label."""
        if not allowed.complement:
            return set(allowed.values) or {None}
        interested = [allowed, *(r for clause in self._clauses for r in clause if r.key == key)]
        named = {value for requirement in interested for value in requirement.values}
        bounds = {bound for r in interested for bound in (r.lower, r.upper) if bound is not None}
        # Far enough from each bound to step over every integer that is named.
        reach = range(-len(named) - 1, len(named) + 2)
        numbers = {str(bound + step) for bound in bounds for step in reach if bound + step >= 0}
        return {value for value in {_ANY_OTHER_VALUE, *named, *numbers} if allowed.allows(value)} or {None}

    def _enumerate(
        self,
        starts: frozenset[int],
        daemons: Sequence[Daemon],
        statics: tuple[Daemon, ...],
        labels_seen: frozenset[ObservedLabels],
    ) -> Placement:
        def variant(mask: int, *, is_stray: bool = False) -> Variant:
            landed = (*(daemon for daemon in daemons if self._bits[daemon.key] & mask), *statics)
            return Variant(landed, ResourceList.total(daemon.footprint for daemon in landed), is_stray)

        learnt = common_labels([dict(labelled.labels) for labelled in labels_seen]) if labels_seen else {}
        fixed = self._tolerating & self._mask(_pick(learnt, self._unknown_keys))
        dimensions = [frozenset([fixed]), starts, *self._custom_choices]
        somewhere = reduce(and_, map(union, dimensions))
        strays = {mask for labelled in labels_seen if (mask := self._stray(labelled, somewhere))}
        anywhere = variant(somewhere | union(strays))
        masks = {somewhere}
        for choices in dimensions:
            masks = {mask & choice for mask in masks for choice in choices}
            if len(masks) > MAX_VARIANTS:
                everywhere = reduce(and_, (choice for choices in dimensions for choice in choices))
                return Placement(anywhere.daemons, anywhere.load, (variant(everywhere),), exact=False)
        variants = tuple(variant(mask, is_stray=mask not in masks) for mask in sorted(masks | strays))
        return Placement(
            anywhere.daemons, ResourceList.largest(v.load for v in variants), variants, exact=True
        )

    def _stray(self, labelled: ObservedLabels, expected: int) -> int:
        """A Node that runs a daemon which we would not have placed is a variant of its own."""
        running = [self._bits[key] for key in labelled.daemons]
        if all(bits & expected for bits in running):
            return 0
        by_labels = self._mask(_pick(_UNIQUE_PER_NODE | dict(labelled.labels), sorted(self._mentioned)))
        return by_labels & self._tolerating | union(running)


def _pick(given: Mapping[str, str], keys: Iterable[str]) -> _Choice:
    return tuple((key, given.get(key)) for key in keys)
