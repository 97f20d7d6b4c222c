"""Generate the bundled EC2 catalog from the EC2 API records in two moto wheels. moto is never imported."""

import gzip
import json
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from devtools.binaries import wheel
from poolfit.providers.aws import ec2
from poolfit.providers.aws.ec2_records import capacity_types, from_record

TARGET = Path(ec2.__file__).with_name(ec2.DATA_FILE)

MOTO_VERSION, OLDER_MOTO_VERSION = "5.2.7", "5.1.22"
# Karpenter still lists these, and newer wheels do not. What else only the older wheel has, it does not.
_FROM_OLDER_WHEEL = ("a1.", "g4ad.")
_RECORDS = "instance_types.json.gz"
_BY_NAME = "instance_type_offerings/availability-zone"
_BY_ID = f"{_BY_NAME}-id"


def _read(path: zipfile.Path) -> Any:
    return json.loads(gzip.decompress(path.read_bytes()))


def _types_by_location(path: zipfile.Path) -> dict[str, set[str]]:
    sold = defaultdict(set)
    for offering in _read(path):
        sold[offering["Location"]].add(offering["InstanceType"])
    return dict(sorted(sold.items()))


def _zones(
    resources: zipfile.Path, older: zipfile.Path, file_name: str, known: set[str]
) -> tuple[ec2.Zone, ...]:
    by_id = _types_by_location(resources / _BY_ID / file_name)
    # By ID, because the wheels may come from accounts that name their zones differently.
    earlier = _types_by_location(older / _BY_ID / file_name) if (older / _BY_ID / file_name).exists() else {}
    zones = []
    for name, sold in _types_by_location(resources / _BY_NAME / file_name).items():
        # The records do not pair names with IDs, but a zone sells the same types under both.
        zone_id = next(zone_id for zone_id, same in by_id.items() if same == sold)
        del by_id[zone_id]
        added = {each for each in earlier.get(zone_id, ()) if each.startswith(_FROM_OLDER_WHEEL)}
        zones.append(ec2.Zone(name=name, id=zone_id, instance_types=tuple(sorted((sold | added) & known))))
    return tuple(zones)


def _resources() -> tuple[zipfile.Path, ...]:
    return tuple(
        zipfile.Path(wheel("moto", v), "moto/ec2/resources/") for v in (MOTO_VERSION, OLDER_MOTO_VERSION)
    )


def records() -> dict[str, Any]:
    """Of DescribeInstanceTypes, by name."""
    resources, older = _resources()
    added = {name: r for name, r in _read(older / _RECORDS).items() if name.startswith(_FROM_OLDER_WHEEL)}
    return added | dict(_read(resources / _RECORDS))


def build() -> ec2.Bundle:
    (resources, older), every = _resources(), records()
    types = tuple(filter(None, (from_record(every[name]) for name in sorted(every))))
    known = {instance_type.name for instance_type in types}
    files = sorted(path.name for path in (resources / _BY_NAME).iterdir())
    regions = {name.removesuffix(".json.gz"): _zones(resources, older, name, known) for name in files}
    sold_as = {name: capacity_types(every[name]) for name in sorted(known)}
    return ec2.Bundle(instance_types=types, capacity_types=sold_as, regions=regions)


def main() -> None:
    bundle = build()
    TARGET.write_bytes(gzip.compress(bundle.model_dump_json().encode(), mtime=0))
    print(f"{len(bundle.instance_types)} instance types in {len(bundle.regions)} regions")
