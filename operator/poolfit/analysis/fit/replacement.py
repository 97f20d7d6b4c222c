"""Whether Karpenter could replace a node with a cheaper one."""

from functools import cached_property
from weakref import WeakKeyDictionary

from poolfit.analysis.fit.new_node import PodFitter, has_enough
from poolfit.analysis.fit.type_index import AmountIndex, IndexedOffering
from poolfit.analysis.pool.bits import members
from poolfit.analysis.pool.prices import Prices, launched_first
from poolfit.analysis.wording import counted
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.karpenter import SPOT_TO_SPOT
from poolfit.instances.types import OfferedType, price_key
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.ports import HostPort

_SPOT_TO_SPOT_TYPES = 15


class Replacer:
    """Looks for a cheaper node to take all the pods of one, as Karpenter would."""

    def __init__(self, fitter: PodFitter, prices: Prices, *, is_spot_to_spot_off: bool) -> None:
        self._is_spot_to_spot_off = is_spot_to_spot_off
        self._fitter = fitter
        self._prices = prices
        self._by_amount: dict[tuple[int, ...], AmountIndex] = {}
        self._obstacles: WeakKeyDictionary[NodeUsage, str | None] = WeakKeyDictionary()

    @cached_property
    def _sold(self) -> dict[str, OfferedType]:
        return {offered.instance_type.name: offered for offered in self._fitter.pool.types.all}

    def obstacle(self, usage: NodeUsage) -> str | None:
        """None too where no cheaper type holds its pods, because then nothing is lost."""
        if usage not in self._obstacles:
            self._obstacles[usage] = self._obstacle(usage)
        return self._obstacles[usage]

    def _obstacle(self, usage: NodeUsage) -> str | None:
        fitter, given = self._fitter, usage.state.node.labels
        offered = self._sold.get(given.get(labels.INSTANCE_TYPE, ""))
        price = offered and self._prices.of(offered, price_key(given))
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
        if spot_offerings and self._is_spot_to_spot_off:
            return f"{found}, but its gate {SPOT_TO_SPOT} is off. Turn that on"
        for key, required in fitter.required.items():
            carriers = fitter.index.by_value(key, allowed_offerings).values()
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
        fitter, index = self._fitter, self._fitter.index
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
                sizes += [pod.footprint] * count
                ports += pod.host_ports
        size = ResourceList.total(sizes)
        return types & index.free.holding(size, ports) & fitter.believed_to_hold(size), allowed_offerings

    def _by_price(self, allowed_offerings: tuple[IndexedOffering, ...]) -> AmountIndex:
        key, index = tuple(map(id, allowed_offerings)), self._fitter.index
        if key not in self._by_amount:
            priced, allowed = [], [offering for offering, _ in allowed_offerings]
            for sold, types in index.sold_alike:
                keys = launched_first(offering for offering in sold if offering in allowed)
                for position in members(types if keys else 0):
                    if (price := self._prices.dearest(index.fits[position].offered, keys)) is not None:
                        priced.append((position, price))
            self._by_amount[key] = AmountIndex(priced)
        return self._by_amount[key]
