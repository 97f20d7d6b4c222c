"""The fewest and cheapest values by which a pool's requirements must widen to meet a goal."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

from poolfit.api.v1alpha1.node_pool import RequirementSpec
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.cluster.view import PoolView
from poolfit.findings.fixes.bounds import Bounds
from poolfit.pools.bits import members, union
from poolfit.pools.limits import under_limits
from poolfit.pools.model import PoolAnalyzer, PoolModel
from poolfit.pools.prices import launched_first
from poolfit.providers.registry import ACCELERATORS, LABELS
from poolfit.quantities import CPU, MEMORY, ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.requirements import Requirement

# By position, what becomes of a requirement. None drops it.
Changes = Mapping[int, RequirementSpec | None]

_FIXED_KEYS = (labels.OS, labels.WINDOWS_BUILD, labels.REGION)
# Widening these changes more than the size and make of a node.
_RISKY_KEYS = frozenset({labels.ARCH, labels.CAPACITY_TYPE})
_MOST_VALUES, _MOST_TRIED = 50, 40
_UNPRICED = 2**200


@dataclass(frozen=True, slots=True, kw_only=True)
class Goal:
    """What each of these pods must have to choose from. With none, an empty pod."""

    pods: Sequence[PodRequirements] = ()
    min_values: Mapping[str, int] = field(default_factory=dict)
    types: int = 1
    among: Clause = ()
    remaining: ResourceList = field(default_factory=ResourceList)
    """Of the limits."""


@dataclass(frozen=True, slots=True)
class _Choice:
    """What one pod has."""

    types: int
    carriers: Mapping[str, Mapping[str, int]]
    lacking: int


def with_requirements(view: PoolView, model: PoolModel, specs: Sequence[RequirementSpec]) -> PoolModel:
    """In the same region and zones, which the requirements may have been all that told."""
    launch = view.inputs.launch
    spec = launch.template.spec.model_copy(update={"requirements": tuple(specs)})
    launch = launch.model_copy(update={"template": launch.template.model_copy(update={"spec": spec})})
    regions = replace(view.regions, stated=model.pool.types.region or view.regions.stated)
    zones = view.zones | model.pool.requirements.named_values(labels.ZONE)
    changed = replace(view, inputs=replace(view.inputs, launch=launch), regions=regions, zones=zones)
    return PoolAnalyzer().model(changed)


def wide_model(view: PoolView, model: PoolModel) -> PoolModel:
    """With no requirement that could be widened."""
    specs = view.inputs.launch.template.spec.requirements
    return with_requirements(view, model, [spec for spec in specs if not can_widen(model, spec)])


def changed_specs(specs: Sequence[RequirementSpec], changes: Changes) -> list[RequirementSpec]:
    """One that is dropped keeps its minValues."""
    every = (changes[n] or opened(spec) if n in changes else spec for n, spec in enumerate(specs))
    return [spec for spec in every if spec]


def opened(spec: RequirementSpec) -> RequirementSpec | None:
    return spec.model_copy(update={"operator": "Exists", "values": ()}) if spec.min_values else None


class Widener:
    def __init__(self, view: PoolView, model: PoolModel, wide: PoolModel, goal: Goal) -> None:
        self._wide, self._index, self._goal = wide, wide.index, goal
        every = enumerate(view.inputs.launch.template.spec.requirements)
        self.specs = {position: spec for position, spec in every if can_widen(model, spec)}
        self._launchable = wide.index.usable & under_limits(wide.index, goal.remaining)
        self._bounds = Bounds(model)
        self._masks: dict[RequirementSpec, int] = {}

    def lacking(self, changes: Changes) -> int:
        return sum(choice.lacking for choice in self.choices(changes))

    def choices(self, changes: Changes) -> list[_Choice]:
        among, clause = self._allowed(changes)
        pods: Sequence[PodRequirements | None] = self._goal.pods
        return [self._choice(pod, among & self._launchable, clause) for pod in pods or [None]]

    def solutions(self) -> list[Changes]:
        """The least invasive first. Two requirements change only where no one is enough."""
        if not self.lacking({}):
            return []
        positions = [n for n, spec in self.specs.items() if spec.operator != "Exists"]
        enough = [n for n in positions if not self.lacking({n: None})]
        found: list[Changes] = [{n: spec} for n in enough if (spec := self._widened(n, {}))]
        found += ({n: None} for n in enough)
        for pair in () if found else combinations(positions, 2):
            if not self.lacking(dict.fromkeys(pair)):
                first = {pair[0]: self._widened(pair[0], {pair[1]: None})}
                found.append(first | {pair[1]: self._widened(pair[1], first)})
        return sorted(found, key=self._invasiveness)

    def closest(self) -> Changes | None:
        """The one requirement whose loss helps most."""
        best = min(self.specs, key=lambda n: self.lacking({n: None}), default=None)
        return {best: None} if best is not None and self.lacking({best: None}) < self.lacking({}) else None

    def _allowed(self, changes: Changes) -> tuple[int, Clause]:
        among, clause = self._index.all, list(self._goal.among)
        for spec in filter(None, {**self.specs, **changes}.values()):
            requirement = requirement_of(spec)
            if requirement.key in self._wide.pool.types.offering_keys:
                clause.append(requirement)
                continue
            if spec not in self._masks:
                self._masks[spec] = self._index.allowed_by(requirement)
            among &= self._masks[spec]
        return among, tuple(clause)

    def _matching(self, changes: Changes) -> int:
        among, clause = self._allowed(changes)
        return among & self._wide.fitter.selection(clause).types

    def _choice(self, pod: PodRequirements | None, among: int, clause: Clause) -> _Choice:
        fitter, goal, found = self._wide.fitter, self._goal, []
        for own, of_volumes in pod.alternatives() if pod else [((), ())]:
            selection = fitter.selection((*clause, *own, *of_volumes))
            types = among & selection.types
            if pod:
                types &= selection.free.holding(pod.footprint, pod.host_ports)
                types &= fitter.believed_to_hold(pod.footprint)
            carriers = {key: self._index.by_value(key, selection.offerings) for key in goal.min_values}
            counts = {key: sum(bool(t & types) for t in values.values()) for key, values in carriers.items()}
            lacking = sum(max(least - counts[key], 0) for key, least in goal.min_values.items())
            found.append(_Choice(types, carriers, lacking + max(goal.types - types.bit_count(), 0)))
        return min(found, key=lambda choice: choice.lacking, default=_Choice(0, {}, 1))

    def _widened(self, position: int, others: Changes) -> RequirementSpec | None:
        """None where only dropping it is enough."""
        spec = self.specs[position]
        for _ in range(_MOST_VALUES):
            if not (before := self.lacking({**others, position: spec})):
                return spec
            steps = list(self._steps(position, spec, others))[:_MOST_TRIED]
            if spec.operator in ("In", "NotIn"):
                left = [(is_odd, self.lacking({**others, position: step}), step) for is_odd, step in steps]
                steps = [
                    (False, s) for *_, s in sorted((e for e in left if e[1] < before), key=lambda e: e[:2])
                ]
            if not steps or (steps[0][1].operator == "NotIn" and not steps[0][1].values):
                return None
            spec = steps[0][1]
        return None

    def _steps(
        self, position: int, spec: RequirementSpec, others: Changes
    ) -> Iterator[tuple[bool, RequirementSpec]]:
        """With one more value: the nearest for a bound, else the cheapest. Each after whether it is odd."""
        requirement, useful = requirement_of(spec), self._useful({**others, position: spec}, position)
        carriers = self._index.by_value(requirement.key, self._index.offerings)
        is_offering = requirement.key in self._wide.pool.types.offering_keys
        further = {
            value: types if is_offering else types & useful
            for value, types in carriers.items()
            if not requirement.allows(value) and (is_offering or types & useful)
        }
        if spec.operator in ("In", "NotIn"):
            odd = self._strangers | self._smaller | self._burstable
            ranks = {v: (not t & ~odd, self._least_price(t & ~odd or t), v) for v, t in further.items()}
            for is_odd, _, value in sorted(ranks.values()):
                is_added = spec.operator == "In"
                values = (*spec.values, value) if is_added else tuple(v for v in spec.values if v != value)
                yield is_odd, spec.model_copy(update={"values": values})
        elif numbers := [int(value) for value in further if value.isdecimal() and spec.values]:
            nearest = max(numbers) if spec.operator in ("Gt", "Gte") else min(numbers)
            if (bound := nearest + {"Gt": -1, "Lt": 1}.get(spec.operator, 0)) >= 0:
                yield False, spec.model_copy(update={"values": (str(bound),)})

    def _useful(self, changes: Changes, position: int) -> int:
        """The types that only this requirement rules out, and that would bring the goal nearer."""
        useful = 0
        for now, freed in zip(self.choices(changes), self.choices({**changes, position: None}), strict=True):
            wanted = self._index.all * (now.types.bit_count() < self._goal.types)
            for key, least in self._goal.min_values.items():
                absent = [types for types in freed.carriers.get(key, {}).values() if not types & now.types]
                wanted |= union(absent) * (len(freed.carriers.get(key, {})) - len(absent) < least)
            useful |= freed.types & ~now.types & wanted
        return useful

    def _least_price(self, types: int) -> int:
        return min((self._prices[position] for position in members(types)), default=0)

    @cached_property
    def _prices(self) -> list[int]:
        """As the pool would buy each."""
        prices, offerings = self._wide.prices, self._wide.fitter.selection(self._allowed({})[1]).offerings
        keys = launched_first(offering for offering, _ in offerings)
        every = ((prices.of(fit.offered, key) for key in keys) for fit in self._index.fits)
        return [min((price for price in each if price is not None), default=_UNPRICED) for each in every]

    @cached_property
    def _strangers(self) -> int:
        index, now = self._index, self._matching({})
        by_arch = index.by_value(labels.ARCH, ())
        usual = union(types for arch, types in by_arch.items() if (types & now if now else arch == "amd64"))
        accelerated = union(index.all & ~index.with_capacity_up_to(name, 0) for name in ACCELERATORS)
        return (index.all & ~usual if by_arch else 0) | (0 if accelerated & now else accelerated)

    @cached_property
    def _burstable(self) -> int:
        """Unless the pool has such already."""
        pattern, names = self._wide.pool.provider.burstable, self._index.names(self._index.all)
        types = union(1 << n for n, name in enumerate(names) if pattern and re.fullmatch(pattern, name))
        return 0 if types & self._matching({}) else types

    @cached_property
    def _smaller(self) -> int:
        """Than all that the pool has. Being cheap, they would always win."""
        now = [self._index.fits[position].node.capacity for position in members(self._matching({}))]
        least = ResourceList.min_or_zero(now) if now and not self._goal.remaining else ResourceList()
        return union(self._index.with_capacity_up_to(n, least.amount(n) * 3 // 4) for n in (CPU, MEMORY))

    def _invasiveness(self, changes: Changes) -> tuple[object, ...]:
        is_risky = any(requirement_of(self.specs[n]).key in _RISKY_KEYS for n in changes)
        values = sum(
            len(set(spec.values) - set(self.specs[n].values)) or 1 for n, spec in changes.items() if spec
        )
        before, after = self._matching({}), self._matching(changes)
        families = [
            {self._index.fits[n].offered.instance_type.family for n in members(t)} for t in (before, after)
        ]
        is_dropped = not all(changes.values())
        price = self._least_price(after & ~before & self._index.usable)
        new = len(families[1] - families[0])
        gained = after & ~before
        is_risky |= bool(gained & self._strangers)
        is_beyond = any(self._bounds.objection(self._index.fits[n].offered) for n in members(gained))
        return is_risky, is_beyond, is_dropped, values, new, price, sorted(changes)


def requirement_of(spec: RequirementSpec) -> Requirement:
    return Requirement.of(LABELS.normalized(spec.key), spec.operator, spec.values)


def can_widen(model: PoolModel, spec: RequirementSpec) -> bool:
    key = LABELS.normalized(spec.key)
    return key in model.pool.types.keys and key not in _FIXED_KEYS
