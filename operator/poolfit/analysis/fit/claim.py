"""A NodeClaim as a shrinking set of types, and the topology limits that a pod brings to it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product

from poolfit.analysis.fit.launch import Launcher
from poolfit.analysis.fit.new_node import has_enough
from poolfit.analysis.fit.preferences import Attempt
from poolfit.analysis.fit.type_index import IndexedOffering
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.ports import HostPort, first_clash
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.topology import Constraint, Relation

NEW_NODE = "a new node"

_MOST_DOMAIN_SETS = 32


@dataclass(frozen=True, slots=True)
class Limit:
    """How many of certain pods a domain may hold for one more pod to go there."""

    constraint: Constraint
    key: str
    counts: Counter[str]
    least: int = 0
    most: int | None = None
    is_only_counted: bool = False
    """The constraint is another pod's, which needs to know where this one is."""

    @classmethod
    def of(
        cls, constraint: Constraint, key: str, counts: Counter[str], emptiest: int, *, is_self: bool
    ) -> "Limit":
        if constraint.relation is Relation.ANTI_AFFINITY:
            return cls(constraint, key, counts, most=0)
        if constraint.relation is Relation.AFFINITY:
            # The first of a group that wants to be together may go anywhere.
            return cls(constraint, key, counts, least=int(bool(counts) or not is_self))
        return cls(constraint, key, counts, most=emptiest + constraint.max_skew - is_self)

    def allows(self, domain: str | None) -> bool:
        if domain is None:
            return self.is_only_counted or self.constraint.relation is Relation.ANTI_AFFINITY
        count = self.counts.get(domain, 0)
        return self.least <= count and (self.most is None or count <= self.most)

    def on_another_host(self) -> "Limit":
        """For a new node other than the one that is planned."""
        return replace(self, counts=Counter()) if self.key == labels.HOSTNAME else self


def emptiest_of(constraint: Constraint, counts: Counter[str], domains: Iterable[str]) -> int:
    wanted = [counts[domain] for domain in domains]
    return min(wanted, default=0) if len(wanted) >= constraint.min_domains else 0


@dataclass(frozen=True, slots=True, eq=False)
class Claim:
    """A planned node: the types of one pool that hold all the pods put on it so far."""

    launcher: Launcher
    types: int
    required: Mapping[str, int] | None = None
    """Its minValues, which the first pod settles."""
    offerings: tuple[IndexedOffering, ...] = ()
    clause: Clause = ()
    size: ResourceList = field(default_factory=ResourceList)
    ports: tuple[HostPort, ...] = ()
    domains: Mapping[str, str | None] = field(default_factory=lambda: {labels.HOSTNAME: NEW_NODE})
    """Those that it is held to. None stands for a label that the pool does not have."""

    def with_pod(
        self, pod: PodRequirements, attempt: Attempt, limits: Sequence[Limit], near: Mapping[str, str]
    ) -> "Claim | None":
        tries = (
            self.with_pod_in(pod, attempt, domains) for domains in self.domain_sets(limits, attempt, near)
        )
        return next(filter(None, tries), None)

    def with_pod_in(
        self, pod: PodRequirements, attempt: Attempt, domains: Mapping[str, str | None]
    ) -> "Claim | None":
        fitter = self.launcher.fitter
        if not self.launcher.admits(pod, attempt) or first_clash(pod.host_ports, self.ports):
            return None
        size, ports = self.size + pod.footprint, self.ports + pod.host_ports
        believed = self.types & fitter.believed_to_hold(size) if self.launcher.provisions else self.types
        pins = [Requirement.of(key, "In", [d]) for key, d in domains.items() if d and key not in self.domains]
        for of_volumes in pod.volume_alternatives() if believed else ():
            clause = tuple(
                dict.fromkeys((*self.clause, *attempt.terms[0], *attempt.preferred, *of_volumes, *pins))
            )
            selection = fitter.selection(clause)
            types = believed & selection.types & selection.free.holding(size, ports)
            if types and (required := self._min_values(types)) is not None:
                pinned = {**self.domains, **domains}
                return Claim(self.launcher, types, required, selection.offerings, clause, size, ports, pinned)
        return None

    def domain_sets(
        self, limits: Sequence[Limit], attempt: Attempt, near: Mapping[str, str]
    ) -> Iterator[dict[str, str | None]]:
        """The emptiest first. Of equally good ones, those of `near`."""
        by_key = defaultdict(list)
        for limit in limits:
            by_key[limit.key].append(limit)
        choices = []
        for key, on_key in by_key.items():
            offered: Sequence[str | None] = (
                [self.domains[key]] if key in self.domains else self._open(key, attempt)
            )
            allowed = [domain for domain in offered if all(limit.allows(domain) for limit in on_key)]
            if len(allowed) > 1:
                allowed.sort(key=lambda d: (on_key[0].counts[d or ""], d != near.get(key), d))
            choices.append(allowed)
        return (
            dict(zip(by_key, chosen, strict=True)) for chosen in islice(product(*choices), _MOST_DOMAIN_SETS)
        )

    def _open(self, key: str, attempt: Attempt) -> Sequence[str | None]:
        asked = [r for r in (*self.clause, *attempt.terms[0]) if r.key == key]
        domains = self.launcher.fitter.domains(key)
        return [domain for domain in domains if all(r.allows(domain) for r in asked)] if domains else [None]

    def _min_values(self, types: int) -> Mapping[str, int] | None:
        """None where these types break them."""
        fitter, is_first = self.launcher.fitter, self.required is None
        required = fitter.required if self.required is None else self.required
        as_sold = fitter.index.as_sold

        def has(key: str, least: int) -> bool:
            is_type = key == labels.INSTANCE_TYPE  # each type is its own value
            return types.bit_count() >= least if is_type else has_enough(as_sold(key).values(), types, least)

        if all(has(key, least) for key, least in required.items()):
            return required
        if self.launcher.is_strict or not is_first:
            return None
        found = {key: sum(bool(carriers & types) for carriers in as_sold(key).values()) for key in required}
        return {key: min(least, found[key]) for key, least in required.items()}
