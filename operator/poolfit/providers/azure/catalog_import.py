"""The output of `az vm list-skus` → an InstanceCatalog for each region."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

from poolfit.api.v1alpha1.instance_catalog import InstanceTypeSpec
from poolfit.instances.profiles import MIB
from poolfit.providers.azure.labels import REGIONAL
from poolfit.providers.azure.sizes import size_of
from poolfit.providers.listing import Entry, Listing
from poolfit.scheduling import labels
from poolfit.schema import Document, parse

_ULTRA = "UltraSSDAvailable"


class AzureSkus(Listing):
    name = "azure"

    def __init__(self) -> None:
        super().__init__()
        self._entries: dict[str, dict[str, Entry]] = defaultdict(dict)  # by region and name

    def read(self, document: Document) -> bool:
        return self.read_records(document, "resourceType", self._read_sku)

    def specs(self) -> Iterator[Entry]:
        for region, entries in sorted(self._entries.items()):
            yield {"region": region, "instanceTypes": [entries[name] for name in sorted(entries)]}

    def _read_sku(self, sku: Mapping[str, Any]) -> None:
        if sku["resourceType"] != "virtualMachines":
            return
        places = sku.get("locationInfo") or [{"location": region} for region in sku["locations"]]
        for place in places:
            parse(InstanceTypeSpec, entry := _entry(sku, place))
            self._entries[place["location"].lower()][entry["name"]] = entry


def _entry(sku: Mapping[str, Any], place: Mapping[str, Any]) -> Entry:
    able, region, size = _capabilities(sku), place["location"].lower(), size_of(sku["name"])
    # Karpenter launches none with constrained vCPUs, and an agent pool's node has only the available ones.
    cpus = int(able.get("vCPUsAvailable") or able["vCPUs"])
    capacity = {"cpu": str(cpus), "memory": f"{int(Fraction(able['MemoryGB']) * 1024)}Mi"}
    if gpus := int(able.get("GPUs", 0)):
        capacity[f"{(size and size.gpu_manufacturer) or 'nvidia'}.com/gpu"] = str(gpus)
    zones = {number: f"{region}-{number}" if number != REGIONAL else number for number in _zones(sku, place)}
    traits = {
        "premiumIO": _has(able, "PremiumIO"),
        "acceleratedNetworking": _has(able, "AcceleratedNetworkingEnabled"),
        "encryptionAtHost": _has(able, "EncryptionAtHostSupported"),
        "ephemeralOSDiskGB": _ephemeral_bytes(able) // 10**9,
        "ultraSSDZones": [zone for number, zone in zones.items() if _has_ultra(able, place, number)],
    }
    sold_as = (labels.ON_DEMAND, labels.SPOT) if _has(able, "LowPriorityCapable") else (labels.ON_DEMAND,)
    return {
        "name": sku["name"],
        **(
            {"labels": {labels.ARCH: "arm64"}}
            if able.get("CpuArchitectureType", "").lower() == "arm64"
            else {}
        ),
        "capacity": capacity,
        "azure": {name: value for name, value in traits.items() if value},
        "offerings": [{"zone": zone, "capacityType": kind} for zone in zones.values() for kind in sold_as],
    }


def _capabilities(holder: Mapping[str, Any]) -> dict[str, str]:
    return {entry["name"]: str(entry["value"]) for entry in holder.get("capabilities") or ()}


def _has(able: Mapping[str, str], name: str) -> bool:
    return able.get(name, "").lower() == "true"


def _zones(sku: Mapping[str, Any], place: Mapping[str, Any]) -> list[str]:
    """By their numbers, less those that are closed to the subscription."""
    zones = {REGIONAL, *map(str, place.get("zones") or ())}
    for restriction in sku.get("restrictions") or ():
        info = restriction.get("restrictionInfo") or {}
        regions = [name.lower() for name in info.get("locations") or restriction.get("values") or ()]
        if not regions or place["location"].lower() in regions:
            zones -= zones if restriction["type"] == "Location" else set(map(str, info.get("zones") or ()))
    return sorted(zones)


def _has_ultra(able: Mapping[str, str], place: Mapping[str, Any], number: str) -> bool:
    details = place.get("zoneDetails")
    if number == REGIONAL or not details:
        return _has(able, _ULTRA)
    # The CLI prints the zones under `Name`, and null under `name`.
    return any(
        number in (d.get("name") or d.get("Name") or ()) and _has(_capabilities(d), _ULTRA) for d in details
    )


def _ephemeral_bytes(able: Mapping[str, str]) -> int:
    """Karpenter prefers the NVMe disk, then the cache, then the temporary disk."""
    if not _has(able, "EphemeralOSDiskSupported"):
        return 0
    has_nvme = "NvmeDisk" in able.get("SupportedEphemeralOSDiskPlacements", "")
    nvme = int(able.get("NvmeDiskSizeInMiB", 0)) * MIB * has_nvme
    return nvme or int(able.get("CachedDiskBytes", 0)) or int(able.get("MaxResourceVolumeMB", 0)) * MIB
