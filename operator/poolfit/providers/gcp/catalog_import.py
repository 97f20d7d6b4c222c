"""The output of `gcloud compute machine-types list` → an InstanceCatalog for each region."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from poolfit.api.v1alpha1.instance_catalog import InstanceTypeSpec
from poolfit.providers.gcp.instance_type import GPU, LOCAL_SSD_GIB
from poolfit.providers.listing import Entry, Listing
from poolfit.scheduling import labels
from poolfit.schema import Document, parse

# For a listing that does not give the architecture.
_ARM_FAMILIES = ("a4x", "c4a", "n4a", "t2a")
_MOST_DISKS = 255


class MachineTypes(Listing):
    name = "gcp"

    def __init__(self) -> None:
        super().__init__()
        self._entries: dict[str, dict[str, Entry]] = defaultdict(dict)  # by region and name
        self._zones: dict[tuple[str, str], set[str]] = defaultdict(set)

    def read(self, document: Document) -> bool:
        return self.read_records(document, "guestCpus", self._read_type)

    def specs(self) -> Iterator[Entry]:
        for region, entries in sorted(self._entries.items()):
            types = [entries[name] | _offerings(self._zones[region, name]) for name in sorted(entries)]
            yield {"region": region, "instanceTypes": types}

    def _read_type(self, record: Mapping[str, Any]) -> None:
        if (record.get("deprecated") or {}).get("state") in ("OBSOLETE", "DELETED"):
            return
        zone, entry = record["zone"].rpartition("/")[2], _entry(record)
        parse(InstanceTypeSpec, entry | _offerings({zone}))
        if not (region := zone.rpartition("-")[0]):
            raise ValueError(f"{zone!r} is no zone")
        self._entries[region][entry["name"]] = entry
        self._zones[region, entry["name"]].add(zone)


def _entry(record: Mapping[str, Any]) -> Entry:
    name, accelerators = record["name"], record.get("accelerators") or ()
    capacity = {"cpu": str(int(record["guestCpus"])), "memory": f"{int(record['memoryMb'])}Mi"}
    of_nvidia = (a for a in accelerators if a["guestAcceleratorType"].startswith("nvidia"))
    if gpus := sum(int(accelerator["guestAcceleratorCount"]) for accelerator in of_nvidia):
        capacity[GPU] = str(gpus)
    bundled = min(int((record.get("bundledLocalSsds") or {}).get("partitionCount", 0)), _MOST_DISKS)
    traits = {
        "accelerators": [accelerator["guestAcceleratorType"] for accelerator in accelerators],
        "localSSDGiB": [int(disk["diskGb"]) for disk in record.get("scratchDisks") or ()]
        or [LOCAL_SSD_GIB] * bundled,
    }
    is_arm = record.get("architecture") == "ARM64" or name.partition("-")[0] in _ARM_FAMILIES
    return {
        "name": name,
        **({"labels": {labels.ARCH: "arm64"}} if is_arm else {}),
        "capacity": capacity,
        "gce": {key: value for key, value in traits.items() if value},
    }


def _offerings(zones: set[str]) -> Entry:
    sold_as = (labels.ON_DEMAND, labels.SPOT)
    return {"offerings": [{"zone": zone, "capacityType": kind} for zone in sorted(zones) for kind in sold_as]}
