"""Karpenter's NodeClaim: the types of one pool that hold all the pods put on it so far."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, product
from typing import NamedTuple

from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.pools.model import PoolModel
from poolfit.pools.new_node import Selection
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.ports import HostPort, first_clash
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.topology import Relation
from poolfit.simulator.preferences import Attempt
from poolfit.simulator.rules import Rule

_MOST_TIES = 32
_NOTHING = ResourceList()

# The domains that one rule holds a claim to.
Pin = tuple[str, ...]


class Joined(NamedTuple):
    """A claim with one more pod, and what that pod has asked of its labels."""

    claim: "NodeClaim"
    of_volumes: Clause
    pins: Sequence[tuple[Rule, Pin]]


@dataclass(frozen=True, slots=True, eq=False)
class NodeClaim:
    """It never changes, so claims that have had the same pods can be one object."""

    pool: PoolModel
    types: int
    clause: Clause = ()
    size: ResourceList = _NOTHING
    ports: tuple[HostPort, ...] = ()
    min_values: Mapping[str, int] | None = None
    """None until its first pod, for which BestEffort may lower them."""
    _domains: dict[object, Pin] = field(default_factory=dict, init=False)

    @property
    def selection(self) -> Selection:
        return self.pool.fitter.selection(self.clause)

    @property
    def holding(self) -> int:
        """Those of its types that really hold its pods."""
        return self.types & self.selection.free.holding(self.size, self.ports)

    def with_pod(
        self,
        pod: PodRequirements,
        attempt: Attempt,
        rules: Sequence[Rule],
        *,
        host: str = "",
        near: Mapping[str, str] | None = None,
        known: dict[object, "NodeClaim | None"] | None = None,
    ) -> Iterator[Joined]:
        """Each way in which the pod joins it. Karpenter picks one at random in each pass.

        Of equally good domains those of `near` come first. `known` has the results for this pod and attempt.
        """
        if not all(rule.allows(host) for rule in rules if rule.term.key == labels.HOSTNAME):
            return
        shared, known = [r for r in rules if r.term.key != labels.HOSTNAME], {} if known is None else known
        for number, of_volumes in enumerate(pod.volume_alternatives()):
            asked = attempt.clause + of_volumes
            choices = [self.choices(rule, asked, near or {}) for rule in shared]
            for pins in islice(product(*choices), _MOST_TIES):
                if (key := (self, number, pins)) not in known:
                    pinned = (
                        Requirement.of(r.term.key, "In", p) for r, p in zip(shared, pins, strict=True) if p
                    )
                    known[key] = self._narrowed(pod, attempt, (*asked, *pinned))
                if claim := known[key]:
                    yield Joined(claim, of_volumes, tuple(zip(shared, pins, strict=True)))

    def choices(self, rule: Rule, asked: Clause, near: Mapping[str, str]) -> list[Pin]:
        """A spread takes the emptiest domain before it looks at any type, and tries no other."""
        key, relation = rule.term.key, rule.term.constraint.relation
        domains = self.domains(key, asked)
        allowed = [domain for domain in domains if rule.allows(domain)]
        if not allowed:  # the scheduler, unlike Karpenter, lets anti-affinity pass a node without the label
            return [()] * (rule.allows(None) and not (self.pool.provisions or self.pool.fitter.domains(key)))
        if relation is Relation.ANTI_AFFINITY or rule.least:
            return [tuple(allowed)]
        if rule.most is not None:
            emptiest = min(rule.counts.get(domain, 0) for domain in allowed)
            allowed = [domain for domain in allowed if rule.counts.get(domain, 0) == emptiest]
        return [(domain,) for domain in sorted(allowed, key=lambda domain: domain != near.get(key))]

    def domains(self, key: str, asked: Clause = ()) -> Pin:
        """The values that its node may get. Those that one of its types has come first."""
        on_key = tuple(requirement for requirement in asked if requirement.key == key)
        if (found := self._domains.get((key, on_key))) is None:
            fitter, index = self.pool.fitter, self.pool.index
            needed = [*fitter.label_requirements(key), *(r for r in self.clause if r.key == key), *on_key]
            allowed = (domain for domain in fitter.domains(key) if all(r.allows(domain) for r in needed))
            carriers = index.by_value(key, index.offerings)
            found = tuple(
                sorted(allowed, key=lambda domain: (not carriers.get(domain, 0) & self.types, domain))
            )
            self._domains[key, on_key] = found
        return found

    def _narrowed(self, pod: PodRequirements, attempt: Attempt, asked: Clause) -> "NodeClaim | None":
        if not self._admits(pod, attempt) or first_clash(pod.host_ports, self.ports):
            return None
        pool, size, ports = self.pool, self.size + pod.footprint, self.ports + pod.host_ports
        clause = tuple(dict.fromkeys((*self.clause, *asked)))
        selection = pool.fitter.selection(clause)
        if not (selected := self.types & selection.types):
            return None
        types = selected & selection.free.holding(size, ports)
        if pool.provisions:
            types &= pool.fitter.believed_to_hold(size)
            if self.min_values is None:  # Karpenter launches these too, and the pod then stays Pending
                types |= pool.gaps.too_small(pod, selected & ~types, if_unlearnt=not types)
        min_values = self._min_values(types, attempt) if types else None
        return None if min_values is None else NodeClaim(pool, types, clause, size, ports, min_values)

    def _admits(self, pod: PodRequirements, attempt: Attempt) -> bool:
        if not self.pool.fitter.admits(pod) or (self.pool.provisions and pod.ignored):
            return False
        soft = () if attempt.tolerates_soft_taints else self.pool.soft_taints
        return all(any(toleration.tolerates(taint) for toleration in pod.tolerations) for taint in soft)

    def _min_values(self, types: int, attempt: Attempt) -> Mapping[str, int] | None:
        """None where these types break them."""
        pool, is_first = self.pool, self.min_values is None
        required = pool.fitter.required if self.min_values is None else self.min_values
        if pool.pool.is_static or not (lacking := pool.index.lacking(required, types)):
            return required
        may_lower = is_first and (attempt.lowers_min_values or not pool.is_strict)
        return {**required, **lacking} if may_lower else None
