"""Whether Karpenter could replace each node of a pool with a cheaper one."""

from collections.abc import Iterator

from poolfit.analysis.checks.base import NodesScope, check
from poolfit.analysis.fit.new_node import has_enough, size_of
from poolfit.analysis.fit.type_index import AmountIndex, IndexedOffering
from poolfit.analysis.model import PoolModel
from poolfit.analysis.pool.bits import members
from poolfit.analysis.pool.prices import ESTIMATE_NOTE, Price
from poolfit.analysis.wording import counted, listed
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.cluster.node_index import NodeUsage
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.ports import HostPort

CONSOLIDATION_BLOCKED = "ConsolidationBlocked"

_SPOT_TO_SPOT_TYPES = 15


@check(NodesScope, CONSOLIDATION_BLOCKED, order=160)
def consolidation_blocked(scope: NodesScope) -> Iterator[Finding]:
    model = scope.model
    if not (model.pool.karpenter_labels and model.inputs.launch.consolidates):
        return
    replacer = _Replacer(model)
    current = (usage for usage in scope.nodes if not usage.state.node.deleting)
    blocked = {usage.state.name: reason for usage in current if (reason := replacer.obstacle(usage))}
    if blocked:
        names = sorted(blocked)
        message = (
            f"Karpenter cannot replace {counted(len(names), 'node')} ({listed(names, most=3)}) though "
            f"cheaper types would do: for {names[0]}, {blocked[names[0]]}."
            f"{'' if model.prices.are_real else ESTIMATE_NOTE}"
        )
        yield Finding(
            code=CONSOLIDATION_BLOCKED, severity=Severity.INFO, subject=model.subject, message=message
        )


class _Replacer:
    """Looks for a cheaper node to take all the pods of one, as Karpenter would."""

    def __init__(self, model: PoolModel) -> None:
        self._model = model
        self._sold = {offered.instance_type.name: offered for offered in model.pool.types.all}
        self._by_amount: dict[tuple[int, ...], AmountIndex[Price]] = {}

    def obstacle(self, usage: NodeUsage) -> str | None:
        """None too where no cheaper type holds its pods, because then nothing is lost."""
        model, given = self._model, usage.state.node.labels
        offered = self._sold.get(given.get(labels.INSTANCE_TYPE, ""))
        price = offered and model.prices.of(offered, given)
        if not price:
            return None
        types, allowed_offerings = self._holding(usage)
        is_spot = given.get(labels.CAPACITY_TYPE) == labels.SPOT
        spot_offerings = tuple(
            entry
            for entry in allowed_offerings
            if is_spot and entry[0].get(labels.CAPACITY_TYPE) == labels.SPOT
        )
        allowed_offerings = spot_offerings or allowed_offerings
        if not (cheaper := types & self._by_price(allowed_offerings).below(price)):
            return None
        found = f"{counted(cheaper.bit_count(), 'cheaper type')} would hold its pods"
        for key, required in model.fitter.required.items():
            carriers = model.index.by_value(key, allowed_offerings).values()
            if not has_enough(carriers, cheaper, required):
                values = counted(sum(bool(types & cheaper) for types in carriers), "value")
                return (
                    f"{found}, with {values} of {key} where minValues is {required}. Allow more types, or "
                    "lower it"
                )
        # Karpenter keeps the larger of 15 and the prefix that meets minValues, which is there by now.
        if spot_offerings and cheaper.bit_count() < _SPOT_TO_SPOT_TYPES:
            return (
                f"{found}, and a spot node's spot replacement needs {_SPOT_TO_SPOT_TYPES}. Allow more types"
            )
        return None

    def _holding(self, usage: NodeUsage) -> tuple[int, tuple[IndexedOffering, ...]]:
        """The types that could take all the node's workloads together, and the offerings that suit them."""
        fitter, index = self._model.fitter, self._model.index
        types, allowed_offerings, sizes = index.usable, index.offerings, []
        ports: list[HostPort] = []
        for shape, count in usage.shapes.items():
            if shape.workload:
                pod = shape.workload.requirements
                if (pod_fit := fitter.fit(pod)) is None:
                    return 0, ()
                types &= pod_fit.types
                if len(pod_fit.selection.offerings) < len(index.offerings):
                    allowed_offerings = tuple(
                        entry for entry in allowed_offerings if entry in pod_fit.selection.offerings
                    )
                sizes += [size_of(pod)] * count
                ports += pod.host_ports
        return types & index.free.holding(ResourceList.total(sizes), ports), allowed_offerings

    def _by_price(self, allowed_offerings: tuple[IndexedOffering, ...]) -> AmountIndex[Price]:
        key, model = tuple(map(id, allowed_offerings)), self._model
        if key not in self._by_amount:
            priced, allowed = [], [offering for offering, _ in allowed_offerings]
            for sold, types in model.index.sold_alike:
                offerings = [offering for offering in sold if offering in allowed]
                for position in members(types if offerings else 0):
                    if (
                        price := model.prices.worst_launch(model.fits[position].offered, offerings)
                    ) is not None:
                        priced.append((position, price))
            self._by_amount[key] = AmountIndex(priced)
        return self._by_amount[key]
