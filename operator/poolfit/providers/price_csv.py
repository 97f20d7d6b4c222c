"""Prices from a CSV file, put on the offerings of an InstanceCatalog."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import product
from typing import Any

from poolfit.api.output.errors import InputError
from poolfit.scheduling import labels

# By what they hold, the names that columns may have, in lower case and with only letters. The first wins.
_COLUMNS = {
    "type": ("instancetype", "armskuname", "machinetype", "vmsize", "type", "name", "sku", "size"),
    "region": ("region", "armregionname", "location"),
    "zone": ("zone",),
    "capacityType": ("capacitytype",),
    "price": ("price", "hourlyprice", "ondemand", "ondemandprice", "retailprice"),
    "spot": ("spot", "spotprice"),
}
_AMOUNT = re.compile(r"\$?\s*((?:[0-9]{1,12}(?:[.,][0-9]{1,12})?|[.,][0-9]{1,12})(?:[eE][-+]?0?[0-9])?)")

# A type in lower case, a capacity type, and a region and a zone, which are empty where it holds for any.
_Key = tuple[str, str, str, str]


class PriceTable:
    def __init__(self) -> None:
        self.errors: list[InputError] = []
        self.has_empty_file = False
        self._prices: dict[_Key, str] = {}
        self._used: set[str] = set()

    @property
    def unused(self) -> list[str]:
        """The types that have a price here, and that no catalog has taken one for."""
        return sorted({name for name, *_ in self._prices} - self._used)

    def read(self, source: str, text: str) -> None:
        text = re.sub(r"\Asep=.", "", text)  # Excel's hint
        header = text.lstrip().partition("\n")[0]
        rows = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=header.count))
        try:
            filled = (row for row in rows if any(map(str.strip, row)))
            names = [re.sub("[^a-z]", "", name.lower()) for name in next(filled, [])]
            columns = {
                part: names.index(n) for part, known in _COLUMNS.items() for n in known[::-1] if n in names
            }
            if "type" not in columns or not columns.keys() & {"price", "spot"}:
                message = "its first line must name the columns instanceType, and onDemand or spot"
                self.errors.append(InputError(source=source, message=message))
                return
            has_price = False
            for row in filled:
                cells = {part: row[index].strip() for part, index in columns.items() if index < len(row)}
                has_price |= bool(cells.get("price") or cells.get("spot"))
                self.errors += self._read_row(f"{source}:{rows.line_num}", cells)
            if not has_price:
                self.has_empty_file = True
                self.errors.append(InputError(source=source, message="has a header, and no row with a price"))
        except csv.Error as error:
            self.errors.append(
                InputError(source=f"{source}:{rows.line_num}", message=f"invalid CSV: {error}")
            )

    def _read_row(self, source: str, cells: Mapping[str, str]) -> Iterator[InputError]:
        name, kind = cells.get("type", ""), cells.get("capacityType", "").lower() or labels.ON_DEMAND
        if not name or kind not in (labels.ON_DEMAND, labels.SPOT):
            field, message = (
                ("capacityType", "must be on-demand or spot") if name else ("instanceType", "is required")
            )
            yield InputError(source=source, object=name or None, field=field, message=message)
            return
        for field, sold_as in (("price", kind), ("spot", labels.SPOT)):
            if match := _AMOUNT.fullmatch(text := cells.get(field, "")):
                key = name.lower(), sold_as, cells.get("region", "").lower(), cells.get("zone", "").lower()
                price = f"{Decimal(match[1].replace(',', '.')).normalize():f}"
                if (earlier := self._prices.setdefault(key, price)) != price:
                    message = (
                        f"is {price}, but an earlier row gives {earlier} for the same offering, which is kept"
                    )
                    yield InputError(source=source, object=name, field=field, message=message)
            elif text:
                message = f"{text!r} is no amount of dollars an hour"
                yield InputError(source=source, object=name, field=field, message=message)

    def apply(self, spec: Mapping[str, Any]) -> None:
        """A zone's own price wins, and then its region's."""
        for entry in spec["instanceTypes"]:
            name = entry["name"].lower()
            for offering in entry["offerings"]:
                zone = offering.get("zone", "")
                region = spec.get("region") or zone.rstrip("abcdefghijklmnopqrstuvwxyz")
                keys = ((name, offering["capacityType"], r, z) for z, r in product((zone, ""), (region, "")))
                if price := next(filter(None, map(self._prices.get, keys)), None):
                    offering["price"] = price
                    self._used.add(name)
