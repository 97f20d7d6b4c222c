"""What comes of a pod in one pool: Karpenter's NodeClaim, its launch, and the node that then boots."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import islice
from operator import and_
from weakref import WeakKeyDictionary

from poolfit.analysis.fit.domains import ALONE, Choice, Surroundings, topology_remedy
from poolfit.analysis.fit.gap_causes import why_in_vain
from poolfit.analysis.fit.karpenter_gap import KarpenterGap, KarpenterGaps
from poolfit.analysis.fit.min_values import LAUNCH_CUT, cheapest_first
from poolfit.analysis.fit.min_values_causes import why_broken
from poolfit.analysis.fit.new_node import PodFit, PodFitter, Selection, has_enough
from poolfit.analysis.fit.preferences import Attempt, attempts
from poolfit.analysis.fit.topology import Doubt, Rule
from poolfit.analysis.fit.type_index import AmountIndex
from poolfit.analysis.pool.bits import members, union
from poolfit.analysis.pool.prices import Prices
from poolfit.analysis.wording import listed
from poolfit.api.verdict import Cause
from poolfit.cluster.pool_inputs import PoolInputs
from poolfit.cluster.records.karpenter import PREFERENCE_POLICY
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.taints import tolerated

_MOST_DOMAIN_SETS = 32


@dataclass(frozen=True, slots=True)
class Failure:
    cause: Cause
    why: str
    """With the remedy. It starts in lower case."""
    key: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Launch:
    """A NodeClaim that Karpenter would make. It then tries no other pool, even if this fails."""

    fit: PodFit
    """Its types are those that Karpenter keeps. `broken` names the keys whose minValues it relaxes."""
    rules: tuple[Rule, ...]
    holding: int
    """Those of the types that would really hold the pod."""
    failure: Failure | None = None
    gap: KarpenterGap | None = None
    """Of the type that would be launched in vain."""
    doubt: Doubt | None = None

    @property
    def clause(self) -> Clause:
        return (*self.fit.own, *self.fit.of_volumes, *(r.requirement for r in self.rules if r.requirement))


class Launcher:
    """Follows Karpenter's provisioning in one pool. A node group is held to the scheduler's rules alone."""

    def __init__(self, inputs: PoolInputs, fitter: PodFitter, gaps: KarpenterGaps, prices: Prices) -> None:
        self.fitter, self._gaps, self._prices = fitter, gaps, prices
        self.is_strict = inputs.min_values_policy == "Strict"
        self.provisions = inputs.is_karpenters and not fitter.pool.is_static
        """Whether Karpenter launches its nodes for pods."""
        self.respects_preferences = inputs.karpenter.variables.get(PREFERENCE_POLICY) != "Ignore"
        self.soft_taints = [taint for taint in fitter.pool.taints if taint.effect == "PreferNoSchedule"]
        self._device_taint = inputs.node_class and inputs.node_class.device_taint
        self._alone: WeakKeyDictionary[PodRequirements, Launch | None] = WeakKeyDictionary()

    def alone(self, pod: PodRequirements) -> Launch | None:
        """With no other pod, pool or limit."""
        if pod not in self._alone:
            self._alone[pod] = self.first(pod, ALONE, self.fitter.index.all)
        return self._alone[pod]

    def first(self, pod: PodRequirements, around: Surroundings, among: int) -> Launch | None:
        """If this were the only pool."""
        with_preferences = self.provisions and self.respects_preferences
        tries = attempts(pod, with_preferences=with_preferences, with_soft_taints=False)
        return next(filter(None, (self.launch(pod, attempt, around, among) for attempt in tries)), None)

    def launch(
        self, pod: PodRequirements, attempt: Attempt, around: Surroundings, among: int
    ) -> Launch | None:
        """None where Karpenter goes on to the next pool."""
        if not self.admits(pod, attempt):
            return None
        own = attempt.terms[0] + attempt.preferred
        for of_volumes in pod.volume_alternatives():
            clause, failed = own + of_volumes, None
            if not (types := self.claimable(pod, clause, among)):
                continue
            choices = self.choices(attempt, around, clause, types)
            for rules in islice(self._domain_sets(pod, clause, choices, among), _MOST_DOMAIN_SETS):
                launch = self.claim(pod, own, of_volumes, rules, among)
                if not (launch.fit.broken and self.is_strict):
                    if not (launch := self._finished(pod, launch, around)).failure:
                        return launch
                    failed = failed or launch
            if failed:
                return failed
        return None

    def admits(self, pod: PodRequirements, attempt: Attempt) -> bool:
        if not self.fitter.admits(pod) or (self.provisions and pod.ignored):
            return False
        soft = () if attempt.tolerates_soft_taints else self.soft_taints
        return all(any(toleration.tolerates(taint) for toleration in pod.tolerations) for taint in soft)

    def choices(self, attempt: Attempt, around: Surroundings, clause: Clause, types: int) -> list[Choice]:
        if self.provisions:
            return list(around.choices(self.fitter, attempt, clause, types))
        return [(rule,) for rule in around.rules]

    def claimable(self, pod: PodRequirements, clause: Clause, among: int) -> int:
        """The types that Karpenter believes to hold the pod, rightly or not."""
        selection = self.fitter.selection(clause)
        if not (among := among & selection.types):
            return 0
        holding = among & self._holding(pod, selection)
        if not self.provisions:
            return holding
        return holding | self._gaps.in_vain(pod, among & ~holding, if_unlearnt=not holding)

    def claim(
        self, pod: PodRequirements, own: Clause, of_volumes: Clause, rules: tuple[Rule, ...], among: int
    ) -> Launch:
        clause = (*own, *of_volumes, *(rule.requirement for rule in rules if rule.requirement))
        selection, types = self.fitter.selection(clause), self.claimable(pod, clause, among)
        broken = () if self.fitter.pool.is_static else tuple(self._lacking(self.fitter.required, types))
        fit = PodFit(own, of_volumes, selection, types, broken)
        return Launch(fit=fit, rules=rules, holding=types & self._holding(pod, selection))

    def cheapest(self, types: int, most: int) -> int:
        if types.bit_count() <= most:
            return types
        ranks = self._price_ranks
        return types & ranks.below(ranks.nth(types, most) + 1)

    @cached_property
    def _price_ranks(self) -> AmountIndex:
        fits = self.fitter.index.fits
        positions = {id(fit): position for position, fit in enumerate(fits)}
        return AmountIndex((positions[id(f)], n) for n, f in enumerate(cheapest_first(fits, self._prices)))

    def _holding(self, pod: PodRequirements, selection: Selection) -> int:
        holding = selection.free.holding(pod.footprint, pod.host_ports)
        return holding & self.fitter.believed_to_hold(pod.footprint) if self.provisions else holding

    def _domain_sets(
        self, pod: PodRequirements, clause: Clause, choices: Sequence[Choice], among: int
    ) -> Iterator[tuple[Rule, ...]]:
        if not choices:
            yield ()
        for rule in choices[0] if choices else ():
            if rule.requirement and self.claimable(pod, narrower := (*clause, rule.requirement), among):
                yield from ((rule, *rest) for rest in self._domain_sets(pod, narrower, choices[1:], among))

    def _lacking(self, required: Mapping[str, int], types: int) -> Iterator[str]:
        """By Karpenter's count, which takes all the values that a type lists."""
        index = self.fitter.index
        return (key for key, n in required.items() if not has_enough(index.as_sold(key).values(), types, n))

    def _finished(self, pod: PodRequirements, launch: Launch, around: Surroundings) -> Launch:
        fit = launch.fit
        reserved = fit.types & union(
            types
            for offering, types in fit.selection.offerings
            if offering.get(labels.CAPACITY_TYPE) == labels.RESERVED
        )
        launched = reserved or fit.types
        failure, gap, doubt = self._refused_claim(pod, launch, is_reserved=bool(reserved)), None, None
        lost = self.lost_at_launch(fit.types, reserved) if self.is_strict and self.provisions else None
        if lost and not (reserved or self._prices.are_real):
            about = f"which {LAUNCH_CUT} types are the cheapest, and the catalog has no prices"
            lost, doubt = None, Doubt(Cause.MIN_VALUES, about)
        failure = failure or lost
        in_vain = launched & ~launch.holding
        if in_vain and not failure and (first := self.cheapest(launched, 1)) & in_vain:
            gap = self._gaps.of(next(members(first)))
            failure = Failure(Cause.LAUNCH_LOOP, why_in_vain(gap, pod.footprint, self.fitter.pool))
        failure = failure or self._refused_node(launch, around)
        return replace(launch, failure=failure, gap=gap, doubt=doubt or self._doubt(pod, launch))

    def _refused_claim(self, pod: PodRequirements, launch: Launch, *, is_reserved: bool) -> Failure | None:
        """The NodeClaim's CRD wants minValues of an `In` list, whatever the policy."""
        for key, stated in self.fitter.required.items() if self.provisions else ():
            needed = reduce(
                and_, (r for r in launch.clause if r.key == key), self.fitter.pool.requirements[key]
            )
            if key == labels.INSTANCE_TYPE:  # the NodeClaim lists its types
                continue
            # BestEffort has lowered it to what the types list.
            found = sum(bool(types & launch.fit.types) for types in self.fitter.index.as_sold(key).values())
            required = min(stated, found)
            if key == labels.CAPACITY_TYPE and is_reserved and required > 1:
                why = f"a reserved NodeClaim has one value of {key}, and minValues is {required}"
                return Failure(Cause.MIN_VALUES, f"{why}. Remove minValues from that key.", key)
            if not needed.complement and len(needed.values) < required:
                why = why_broken(self.fitter, pod, launch.fit, key, launch.rules)
                return Failure(Cause.MIN_VALUES, why, key)
        return None

    def lost_at_launch(self, types: int, reserved: int) -> Failure | None:
        required = self.fitter.required
        kept = self.cheapest(reserved or types, LAUNCH_CUT) if required else types
        if kept == types or not (key := next(self._lacking(required, kept), None)):
            return None
        index = self.fitter.index
        left = sorted(value for value, carriers in index.as_sold(key).items() if carriers & kept)
        if reserved:
            which, remedy = "the reserved types", "Give the reservations a pool of their own"
        else:
            which, remedy = f"the {LAUNCH_CUT} cheapest types", "Allow fewer cheap types that share a value"
        why = f"a launch keeps only {which}, with {len(left)} of the {required[key]} values that {key} needs"
        return Failure(Cause.MIN_VALUES, f"{why} ({listed(left)}). {remedy}, or lower minValues.", key)

    def _refused_node(self, launch: Launch, around: Surroundings) -> Failure | None:
        """The scheduler counts in its own way, and also sees the daemons."""
        clause = launch.clause
        for rule in around.rules:
            clause += (rule.requirement,) if rule.requirement else ()
            if not (rule.requirement and self.fitter.selection(clause).types & launch.holding):
                why = f"the scheduler would refuse the new node: {rule.title} {rule.why}"
                return Failure(rule.cause, f"{why}. {topology_remedy(rule, self.fitter)}.")
        types, daemon = around.kept_off(self.fitter)
        if types and self.cheapest(launch.holding, 1) & types:
            why = f"pod anti-affinity keeps it apart from DaemonSet/{daemon}, which lands on the new node"
            return Failure(Cause.AFFINITY, f"{why}. Narrow that term, or keep the DaemonSet off the pool.")
        return None

    def _doubt(self, pod: PodRequirements, launch: Launch) -> Doubt | None:
        if about := self.fitter.doubt(pod):
            return Doubt(Cause.SIZE, f"whether {about}, which the input does not show")
        pool = self.fitter.pool
        unmodelled = pool.types.well_known.unmodelled_keys - pool.types.keys - pool.types.reservation_keys
        if key := next((r.key for r in launch.clause if r.key in unmodelled and not r.is_negative), None):
            return Doubt(Cause.SELECTOR, f"the label {key}, of which the catalog holds nothing")
        if (taint := self._device_taint) and not tolerated([taint], pod.tolerations):
            first = self.fitter.index.fits[next(members(self.cheapest(launch.fit.types, 1)))]
            if first.node.capacity.amount(taint.key):
                return Doubt(
                    Cause.TAINT, f"whether its node gets the taint {taint}, which it does not tolerate"
                )
        doubted = pool.types.doubted
        if doubted and all(map(doubted.__contains__, self.fitter.index.names(launch.fit.types))):
            names = list(self.fitter.index.names(launch.fit.types))
            return Doubt(
                Cause.SELECTOR, f"whether {listed(names, most=3)} can be launched: {doubted[names[0]]}"
            )
        if volume := next((volume for volume in pod.volumes if not volume.can_be_made), None):
            return Doubt(Cause.VOLUME, f"whether a new node gets a free volume of {volume.source}")
        return None
