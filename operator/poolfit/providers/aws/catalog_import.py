"""The AWS CLI's output on instance types, offerings and prices → an InstanceCatalog."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from poolfit.api.v1alpha1.instance_catalog import DAY_PATTERN, InstanceTypeSpec, OfferingSpec
from poolfit.providers.aws import ec2
from poolfit.providers.aws.ec2_records import Record, capacity_types, from_record
from poolfit.providers.aws.instance_type import Ec2InstanceType
from poolfit.providers.listing import Entry, Listing
from poolfit.scheduling import labels
from poolfit.schema import Document, parse

# The one product among the many per type that a plain Linux node is billed as.
_PLAIN_LINUX = {
    "operatingSystem": "Linux",
    "tenancy": "Shared",
    "preInstalledSw": "NA",
    "capacitystatus": "Used",
}


class AwsOutput(Listing):
    name = "ec2"

    def __init__(self) -> None:
        super().__init__()
        self._types: dict[str, tuple[Ec2InstanceType, tuple[str, ...]]] = {}
        self._zones: dict[str, set[str]] = defaultdict(set)
        self._on_demand: dict[str, dict[str | None, str]] = defaultdict(dict)  # by type and region
        self._spot: dict[tuple[str, str], tuple[str, str]] = {}  # by type and zone: the time and the price
        self._days: dict[str, str] = {}  # by capacity type, the day of its newest price

    def specs(self) -> Iterator[Entry]:
        if not self._zones:
            self.notes.append(
                "the input holds no offerings, so every type is assumed to be sold in every zone"
            )
        dated = {"pricesAsOf": min(self._days.values())} if self._days else {}
        yield dated | {"instanceTypes": [self._entry(*self._types[name]) for name in sorted(self._types)]}

    def read(self, document: Document) -> bool:
        readers: dict[str, Callable[[Any], None]] = {
            "InstanceTypes": self._read_type,
            "InstanceTypeOfferings": self._read_offering,
            "PriceList": self._read_product,
            "SpotPriceHistory": self._read_spot_price,
        }
        content = document.content if isinstance(document.content, dict) else {}
        keys = [key for key in readers if isinstance(content.get(key), list)]
        if content.get("NextToken"):
            self.notes.append(
                f"{document.source} is one page of several; leave out --no-paginate and --max-items"
            )
        for key in keys:
            for index, record in enumerate(content[key]):
                self.read_record(readers[key], record, document.source, f"{key}[{index}]")
        return bool(keys)

    def _read_type(self, record: Record) -> None:
        if instance_type := from_record(record):
            parse(InstanceTypeSpec, self._entry(instance_type, ()))
            self._types[instance_type.name] = instance_type, capacity_types(record)

    def _read_offering(self, record: Record) -> None:
        if record.get("LocationType", "availability-zone") != "availability-zone":
            if not self.errors or "--location-type" not in self.errors[-1].message:
                raise ValueError("it names no zone; pass --location-type availability-zone to the AWS CLI")
            return
        if not parse(OfferingSpec, {"zone": record["Location"]}).zone:
            raise KeyError("Location")
        self._zones[record["InstanceType"]].add(record["Location"])

    def _read_product(self, record: str | Record) -> None:
        product = json.loads(record) if isinstance(record, str) else record
        traits = product["product"]["attributes"]
        is_plain = all(traits.get(key, value) == value for key, value in _PLAIN_LINUX.items())
        if (
            not is_plain
            or traits.get("marketoption", "OnDemand") != "OnDemand"
            or "instanceType" not in traits
        ):
            return
        for term in product["terms"].get("OnDemand", {}).values():
            for dimension in term["priceDimensions"].values():
                (amount,) = dimension["pricePerUnit"].values()
                if (price := _price(amount)) != "0":
                    self._on_demand[traits["instanceType"]][traits.get("regionCode")] = price
                    self._note_day(labels.ON_DEMAND, product.get("publicationDate"))

    def _read_spot_price(self, record: Record) -> None:
        if record.get("ProductDescription", "Linux/UNIX").startswith("Linux/UNIX"):
            key = record["InstanceType"], record["AvailabilityZone"]
            quote = str(record.get("Timestamp", "")), _price(record["SpotPrice"])
            self._spot[key] = max(quote, self._spot.get(key, quote))
            self._note_day(labels.SPOT, quote[0])

    def _note_day(self, capacity_type: str, moment: object) -> None:
        if re.fullmatch(DAY_PATTERN, day := str(moment)[:10]):
            self._days[capacity_type] = max(day, self._days.get(capacity_type, day))

    def _entry(self, instance_type: Ec2InstanceType, sold_as: Sequence[str]) -> dict[str, Any]:
        name, traits = instance_type.name, instance_type.ec2
        zones: Sequence[str | None] = sorted(self._zones.get(name, ())) if self._zones else [None]
        features = {
            "otherCards": list(traits.other_cards or ()),
            "ena": traits.ena,
            "nestedVirtualization": traits.nested_virtualization,
            "enclaves": traits.enclaves,
        }
        return {
            "name": name,
            "labels": {
                k: v for k, v in instance_type.labels.items() if k not in (labels.INSTANCE_TYPE, labels.OS)
            },
            "capacity": instance_type.capacity.to_strings(),
            "ec2": {
                "networkInterfaces": traits.network_interfaces,
                "addressesPerInterface": traits.addresses_per_interface,
                "instanceStoreGB": traits.instance_store_gb,
                **{key: value for key, value in features.items() if value is not None},
            },
            "offerings": [self._offering(name, zone, kind) for zone in zones for kind in sold_as],
        }

    def _offering(self, name: str, zone: str | None, capacity_type: str) -> dict[str, str]:
        price: str | None = None
        if capacity_type == "spot":
            price = self._spot.get((name, zone or ""), (None, None))[1]
        elif zone:
            by_region = self._on_demand[name]
            price = by_region.get(zone) or by_region.get(ec2.region_of(zone)) or by_region.get(None)
        elif len(self._on_demand[name]) == 1:
            (price,) = self._on_demand[name].values()
        fields = {"zone": zone, "capacityType": capacity_type, "price": price}
        return {key: value for key, value in fields.items() if value}


def _price(text: str) -> str:
    parse(OfferingSpec, {"price": str(text)})
    return f"{Decimal(str(text)).normalize():f}"
