"""Changes to a pool's requirements that give Karpenter cheaper types, or steer it to them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from poolfit.api.v1alpha1.node_pool import RequirementSpec
from poolfit.findings.fixes.base import Candidate, Edit, Reach, candidate, shown
from poolfit.findings.fixes.bounds import WIDENED_KEYS, Bounds
from poolfit.findings.fixes.requirements import REQUIREMENTS, as_candidate
from poolfit.findings.fixes.widening import Changes, can_widen, requirement_of, with_requirements
from poolfit.json_patch import END, Operation
from poolfit.pools.bits import members, union
from poolfit.pools.model import PoolModel
from poolfit.pools.usable import UsablePool
from poolfit.providers.registry import LABELS
from poolfit.quantities import CPU, MILLI
from poolfit.scheduling import labels
from poolfit.whatif.savings.ideas import Idea, SettledPool
from poolfit.whatif.savings.narrowing import RECIPES, Ranking, Recipe, requirement_for
from poolfit.wording import listed

_ARM, _USUAL_CATEGORIES = "arm64", ("c", "m", "r")
WIDENINGS = ("spot", "arm64", "families", "sizes")
_FAMILIES = 3  # that are added, or left to choose from
_LEAST_PERCENT = 2  # of the pool's bill


class RequirementIdeas:
    """For one pool, whose requirements are in the object `target`."""

    def __init__(self, target: str, pool: UsablePool, settled: SettledPool) -> None:
        self._target, self._model, self._settled = target, pool.model, settled
        every = pool.view.inputs.launch.template.spec.requirements
        self._specs = {n: spec for n, spec in enumerate(every) if can_widen(pool.model, spec)}
        opened = (*WIDENED_KEYS, labels.ARCH, labels.INSTANCE_TYPE)
        kept = [spec for spec in every if LABELS.normalized(spec.key) not in opened]
        self._wide = with_requirements(pool.view, pool.model, kept)
        self._own, self._of_wide = Ranking(pool.model, settled.pods), Ranking(self._wide, settled.pods)
        self._bounds = Bounds(pool.model)

    def __iter__(self) -> Iterator[Idea]:
        if self._own.costs:
            for ideas in (self._spot(), self._arm(), self._families(), self._sizes(), self._narrowings()):
                yield from ideas

    def _idea(self, name: str, change: Candidate, percent: int) -> Idea:
        """`percent` is the share of the bill that it is likely to save."""
        bill = self._settled.bill
        least = bill * _LEAST_PERCENT // 100
        return Idea((change,), bill * percent // 100, name, self._target, least_saving=least)

    def _candidate(self, changes: Changes) -> Candidate:
        """A requirement is opened and not removed, so that the positions in other patches still hold."""
        change, operations = as_candidate(self._target, self._specs, changes), []
        for each in change.edits[0].operations:
            if each.op == "remove" and each.path[:-1] == REQUIREMENTS:
                operations.append(Operation("replace", (*each.path, "operator"), "Exists"))
                operations.append(Operation("remove", (*each.path, "values")))
            else:
                operations.append(each)
        return replace(change, edits=(Edit(self._target, tuple(operations)),))

    def _spot(self) -> Iterator[Idea]:
        """Not for a pool of databases."""
        pods = self._settled.pods
        stateful = (
            n for w, n in pods.items() if w.owner.startswith("StatefulSet/") and w.requirements.volumes
        )
        if 2 * sum(stateful) > pods.total():
            return
        changes = self._admitting([{labels.CAPACITY_TYPE: labels.SPOT}])
        if changes and labels.SPOT in self._model.index.listed_values(labels.CAPACITY_TYPE):
            change = self._candidate(changes)
            change = replace(change, description=f"In {shown(self._target)}, allow spot", caveats=())
            yield self._idea("spot", change, 50)

    def _arm(self) -> Iterator[Idea]:
        """With its best families, if the pool names families."""
        index = self._wide.index
        if _ARM in self._model.index.values(labels.ARCH, self._model.index.usable):
            return
        types = index.by_value(labels.ARCH, ()).get(_ARM, 0) & self._within(LABELS.size_keys)
        for change, percent in self._gaining(self._like_its_own(types, is_any_architecture=True)):
            yield self._idea("arm64", replace(change, caveats=()), percent)

    def _families(self) -> Iterator[Idea]:
        """A pool that has left older generations behind does not get them back."""
        specs = (spec for spec in self._specs.values() if spec.operator in ("Gt", "Gte") or _is_of_size(spec))
        for change, percent in self._gaining(self._like_its_own(self._allowed_by(specs))):
            yield self._idea("families", change, percent)

    def _sizes(self) -> Iterator[Idea]:
        """Smaller ones, for the pods that are left over."""
        index = self._wide.index
        least = min(self._model.fits[n].node.capacity.amount(CPU) for n in self._own.costs)
        smaller = index.with_capacity_up_to(CPU, least - 1) & ~index.with_capacity_up_to(CPU, MILLI)
        types = self._like_its_own(
            smaller & self._allowed_by(s for s in self._specs.values() if not _is_of_size(s))
        )
        if changes := self._admitting([index.fits[n].offered.instance_type.labels for n in members(types)]):
            yield self._idea("sizes", self._candidate(changes), 5)

    def _narrowings(self) -> Iterator[Idea]:
        """Those of `plan --repack` that leave a choice: its best families, or all types up to a size."""
        model, index = self._model, self._model.index
        running = {usage.state.node.labels.get(labels.INSTANCE_TYPE) for usage in self._settled.nodes}
        largest = max(usage.state.node.capacity.amount(CPU) for usage in self._settled.nodes) // MILLI
        best = _best_families(model, self._own, index.usable) | _families_of(
            model, self._own.best(Recipe(1, None))
        )
        ceilings = [r for r in RECIPES if r.types is None and r.most_cpus and r.most_cpus < largest]
        for types in dict.fromkeys((best, *(self._up_to(recipe) for recipe in ceilings[:2]))):
            wanted = requirement_for(model, types)
            if not wanted or running <= set(index.names(types)):
                continue
            entry = {"key": wanted.key, "operator": wanted.operator, "values": list(wanted.values)}
            description = (
                f"In {shown(self._target)}, allow only {listed(wanted.values, most=6)} for {wanted.key}"
            )
            caveat = (
                f"Nodes of other types drift, whatever the consolidationPolicy. It leaves "
                f"{(types & index.usable).bit_count()} of {index.usable.bit_count()} types to fall back on."
            )
            operation = Operation("add", (*REQUIREMENTS, END), entry)
            change = candidate(description, self._target, [operation], Reach.NODES, caveat)
            ideal = self._own.least_cost(types) or self._settled.bill
            yield self._idea("narrowing", change, max(50 - 50 * ideal // self._settled.bill, 1))

    def _up_to(self, recipe: Recipe) -> int:
        """Whole sizes, up to the largest that some pod needs."""
        index = self._model.index
        return index.with_capacity_up_to(CPU, index.most_capacity(CPU, self._own.best(recipe)))

    def _gaining(self, types: int) -> Iterator[tuple[Candidate, int]]:
        """The best families of these, if they beat the pool's own, and by how many percent."""
        now, fits = min(self._own.costs.values()), self._wide.index.fits
        if self._model.pool.requirements.named_values(
            labels.INSTANCE_TYPE
        ):  # which is how it states its sizes
            cpus = {fit.node.capacity.amount(CPU) for fit in self._model.fits}
            types = union(1 << n for n in members(types) if fits[n].node.capacity.amount(CPU) in cpus)
        cheaper = union(1 << n for n, cost in self._of_wide.costs.items() if cost < now and types >> n & 1)
        chosen = _best_families(self._wide, self._of_wide, cheaper) & types
        if changes := self._admitting([fits[n].offered.instance_type.labels for n in members(chosen)]):
            cost = self._of_wide.least_cost(chosen) or now
            yield self._candidate(changes), 100 - 100 * cost // now

    def _admitting(self, kinds: list[Mapping[str, str]]) -> dict[int, RequirementSpec | None]:
        """What the requirements must become to allow nodes with those labels."""
        changes: dict[int, RequirementSpec | None] = {}
        for position, spec in self._specs.items():
            requirement = requirement_of(spec)
            values = {given[requirement.key] for given in kinds if requirement.key in given}
            if not (more := sorted(value for value in values if not requirement.allows(value))):
                continue
            if spec.operator == "In":
                changed = (*spec.values, *more)
            elif spec.operator == "NotIn":
                changed = tuple(value for value in spec.values if value not in more)
            elif spec.operator in ("Gt", "Gte"):
                changed = (str(min(map(int, more)) - (spec.operator == "Gt")),)
            elif spec.operator in ("Lt", "Lte"):
                changed = (str(max(map(int, more)) + (spec.operator == "Lt")),)
            else:
                continue
            changes[position] = spec.model_copy(update={"values": changed}) if changed else None
        return changes

    def _like_its_own(self, types: int, *, is_any_architecture: bool = False) -> int:
        """Not burstable, older, for a special purpose, with other accelerators, or ruled out by name."""
        index = self._wide.index
        types &= self._allowed_by(
            s for s in self._specs.values() if s.operator == "NotIn" and not (_is_arch(s) or _is_of_size(s))
        )
        for key in LABELS.size_keys:
            own, carriers = self._model.index.values(key, self._model.index.usable), index.by_value(key, ())
            if own and key.endswith("generation"):
                oldest = min((int(value) for value in own if value.isdecimal()), default=0)
                types &= union(
                    t for value, t in carriers.items() if value.isdecimal() and int(value) >= oldest
                )
            elif own and key.endswith("category"):
                types &= union(carriers.get(value, 0) for value in (*own, *_USUAL_CATEGORIES))
        offered = ((n, index.fits[n].offered) for n in members(types & index.usable))
        return union(
            1 << n
            for n, each in offered
            if not self._bounds.objection(each, is_any_architecture=is_any_architecture)
        )

    def _within(self, keys: frozenset[str]) -> int:
        return self._allowed_by(spec for spec in self._specs.values() if LABELS.normalized(spec.key) in keys)

    def _allowed_by(self, specs: Iterator[RequirementSpec]) -> int:
        types, of_types = self._wide.index.all, self._wide.pool.types.type_keys
        for requirement in (each for each in map(requirement_of, specs) if each.key in of_types):
            types &= self._wide.index.allowed_by(requirement)
        return types


def _is_arch(spec: RequirementSpec) -> bool:
    return LABELS.normalized(spec.key) == labels.ARCH


def _is_of_size(spec: RequirementSpec) -> bool:
    return spec.key in LABELS.size_keys and spec.key.endswith(("size", "cpu", "memory"))


def _families_of(model: PoolModel, types: int) -> int:
    """All their sizes."""
    families = {model.fits[n].offered.instance_type.family for n in members(types)}
    return union(1 << n for n, fit in enumerate(model.fits) if fit.offered.instance_type.family in families)


def _best_families(model: PoolModel, ranking: Ranking, among: int) -> int:
    firsts: dict[object, int] = {}
    for position in (n for n in ranking.costs if among >> n & 1):
        firsts.setdefault(model.fits[position].offered.instance_type.family, position)
    return _families_of(model, union(1 << n for n in islice(firsts.values(), _FAMILIES)))
