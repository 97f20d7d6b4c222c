"""Whether Karpenter could replace each node of a pool with a cheaper one."""

from collections.abc import Iterable, Iterator

from poolfit.analysis.fit.new_node import has_enough, size_of
from poolfit.analysis.fit.type_index import AmountIndex, IndexedOffering, members
from poolfit.analysis.model import PoolModel
from poolfit.analysis.pool.prices import ESTIMATE_NOTE, Price
from poolfit.analysis.wording import counted, listed
from poolfit.api.v1alpha1.status import Code, Finding, Severity
from poolfit.cluster.node_index import NodeUsage
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.ports import HostPort

_SPOT_TO_SPOT_TYPES = 15


def consolidation_blocked(subject: str, model: PoolModel, nodes: Iterable[NodeUsage]) -> Iterator[Finding]:
    replacer = _Replacer(model)
    current = (state for state in nodes if not state.node.deleting)
    blocked = {state.name: reason for state in current if (reason := replacer.obstacle(state))}
    if blocked:
        names = sorted(blocked)
        message = (
            f"Karpenter cannot replace {counted(len(names), 'node')} ({listed(names, most=3)}) though "
            f"cheaper types would do: for {names[0]}, {blocked[names[0]]}."
            f"{'' if model.prices.are_real else ESTIMATE_NOTE}"
        )
        yield Finding(
            code=Code.CONSOLIDATION_BLOCKED, severity=Severity.INFO, subject=subject, message=message
        )


class _Replacer:
    def __init__(self, model: PoolModel) -> None:
        self._model = model
        self._sold = {offered.instance_type.name: offered for offered in model.pool.types.all}
        self._by_amount: dict[tuple[int, ...], AmountIndex[Price]] = {}

    def obstacle(self, state: NodeUsage) -> str | None:
        """None too where no cheaper type holds its pods, because then nothing is lost."""
        model, given = self._model, state.node.labels
        offered = self._sold.get(given.get(labels.INSTANCE_TYPE, ""))
        price = offered and model.prices.of(offered, given)
        if not price:
            return None
        types, ways = self._holding(state)
        is_spot = given.get(labels.CAPACITY_TYPE) == labels.SPOT
        spot_ways = tuple(way for way in ways if is_spot and way[0].get(labels.CAPACITY_TYPE) == labels.SPOT)
        ways = spot_ways or ways
        if not (cheaper := types & self._by_price(ways).below(price)):
            return None
        found = f"{counted(cheaper.bit_count(), 'cheaper type')} would hold its pods"
        for key, required in model.fitter.required.items():
            carriers = model.index.by_value(key, ways).values()
            if not has_enough(carriers, cheaper, required):
                values = counted(sum(bool(types & cheaper) for types in carriers), "value")
                return (
                    f"{found}, with {values} of {key} where minValues is {required}. Allow more types, or "
                    "lower it"
                )
        # Karpenter keeps the larger of 15 and the prefix that meets minValues, which is there by now.
        if spot_ways and cheaper.bit_count() < _SPOT_TO_SPOT_TYPES:
            return (
                f"{found}, and a spot node's spot replacement needs {_SPOT_TO_SPOT_TYPES}. Allow more types"
            )
        return None

    def _holding(self, state: NodeUsage) -> tuple[int, tuple[IndexedOffering, ...]]:
        """The types that could take all the node's workloads together, and the ways to buy them."""
        fitter, index = self._model.fitter, self._model.index
        types, ways, sizes = index.usable, index.ways, []
        ports: list[HostPort] = []
        for shape, count in state.shapes.items():
            if shape.workload:
                pod = shape.workload.requirements
                if (pod_fit := fitter.fit(pod)) is None:
                    return 0, ()
                types &= pod_fit.types
                if len(pod_fit.selection.ways) < len(index.ways):
                    ways = tuple(way for way in ways if way in pod_fit.selection.ways)
                sizes += [size_of(pod)] * count
                ports += pod.host_ports
        return types & index.free.holding(ResourceList.total(sizes), ports), ways

    def _by_price(self, ways: tuple[IndexedOffering, ...]) -> AmountIndex[Price]:
        key, model = tuple(map(id, ways)), self._model
        if key not in self._by_amount:
            priced, allowed = [], [offering for offering, _ in ways]
            for sold, types in model.index.sold_alike:
                offerings = [offering for offering in sold if offering in allowed]
                for position in members(types if offerings else 0):
                    if (
                        price := model.prices.worst_launch(model.fits[position].offered, offerings)
                    ) is not None:
                        priced.append((position, price))
            self._by_amount[key] = AmountIndex(priced)
        return self._by_amount[key]
