"""Every pool's instance types as the JSON that templates/types.js reads.

Pools share most of their figures, so each value is stored once in `values`, and known by its position there.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from poolfit.api.v1alpha1.status import CapacityRow, HourlyPrice
from poolfit.cli.render.page.pools import PagePool
from poolfit.cli.render.terminal import plain
from poolfit.quantities import MILLI, ResourceList, is_bytes
from poolfit.wording import HOURS_A_MONTH, monthly

Shared = TypeVar("Shared", HourlyPrice, ResourceList)


def type_data(pools: Sequence[PagePool], *, is_by_size: bool) -> dict[str, Any]:
    store = _Store()
    by_anchor = {
        pool.anchor: {
            "names": store.column(store.text(row.instance_type) for row in rows),
            "prices": store.column(store.price(row.hourly_price) for row in rows),
            "sizes": store.column(map(store.size, rows)),
            "loads": store.column(map(store.load, rows)),
            "paysSpot": pool.pays_spot,
            "nodes": [(plain(name).plain, count) for name, count in pool.nodes_by_type.items()],
        }
        for pool in pools
        if (rows := pool.report.capacity)
    }
    return {
        "pools": by_anchor,
        "values": store.values,
        "inBytes": sorted(store.in_bytes),
        "isBySize": is_by_size,
        "hoursAMonth": HOURS_A_MONTH,
    }


class _Store:
    def __init__(self) -> None:
        self.values: list[object] = [None]
        self.in_bytes: set[str] = set()
        self._positions: dict[Hashable, int] = {None: 0}
        self._of_object: dict[int, int] = {}

    def column(self, positions: Iterable[int]) -> int:
        return self._put(entries := tuple(positions), lambda: entries)

    def text(self, text: str | None) -> int:
        return self._put(text, lambda: plain(text).plain)

    def size(self, row: CapacityRow) -> int:
        """What the type and the node's settings decide."""
        lists = row.advertised, row.capacity, row.allocatable, row.expected_allocatable
        others = row.karpenter_allocatable, row.drift
        texts = row.source, row.expected_from
        return self.column((*map(self._amounts, (*lists, *others)), *map(self.text, texts)))

    def load(self, row: CapacityRow) -> int:
        """What the DaemonSets decide."""
        keys = row.daemon_sets or ()
        names = self._put(keys, lambda: [self.text(key) for key in keys])
        overheads = map(self._amounts, (row.daemon_set_overhead, row.karpenter_daemon_set_overhead))
        return self.column((*overheads, names, int(row.usable)))

    def price(self, price: HourlyPrice | None) -> int:
        return self._shared(price, self._monthly)

    def _amounts(self, amounts: ResourceList | None) -> int:
        return self._shared(amounts, self._exact)

    def _shared(self, entry: Shared | None, written: Callable[[Shared], object]) -> int:
        """Rows share these objects, and hashing one for each row would take longer than all the rest."""
        if entry is None:
            return 0
        if (position := self._of_object.get(id(entry))) is None:
            position = self._of_object[id(entry)] = self._put(entry, lambda: written(entry))
        return position

    def _monthly(self, price: HourlyPrice) -> object:
        months = (hourly and monthly(hourly) for hourly in (price.on_demand, price.spot))
        notes = price.source, price.spot_source, price.interruption_rate, price.overlay
        return (price.on_demand, price.spot, *months, *map(self.text, notes))

    def _exact(self, amounts: ResourceList) -> dict[str, int]:
        """Bytes are whole, as their thousandths would be too many for a number in JavaScript."""
        self.in_bytes.update(filter(is_bytes, amounts))
        return {name: millis // MILLI if is_bytes(name) else millis for name, millis in amounts.items()}

    def _put(self, key: Hashable, value: Callable[[], object]) -> int:
        if (position := self._positions.get(key)) is None:
            self.values.append(value())
            position = self._positions[key] = len(self.values) - 1
        return position
