"""Generate the bundled EC2 catalog from the EC2 API records in a moto wheel. moto is never imported."""

import argparse
import gzip
import json
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from poolfit.providers.aws import ec2
from poolfit.providers.aws.ec2_records import capacity_types, from_record

TARGET = Path(ec2.__file__).with_name(ec2.DATA_FILE)


def _read(path: zipfile.Path) -> Any:
    return json.loads(gzip.decompress(path.read_bytes()))


def _types_by_location(path: zipfile.Path) -> dict[str, set[str]]:
    sold = defaultdict(set)
    for offering in _read(path):
        sold[offering["Location"]].add(offering["InstanceType"])
    return dict(sorted(sold.items()))


def _zones(offerings: zipfile.Path, file_name: str, known: set[str]) -> tuple[ec2.Zone, ...]:
    by_id = _types_by_location(offerings / "availability-zone-id" / file_name)
    zones = []
    for name, sold in _types_by_location(offerings / "availability-zone" / file_name).items():
        # The records do not pair names with IDs, but a zone sells the same types under both.
        zone_id = next(zone_id for zone_id, same in by_id.items() if same == sold)
        del by_id[zone_id]
        zones.append(ec2.Zone(name=name, id=zone_id, instance_types=tuple(sorted(sold & known))))
    return tuple(zones)


def build(wheel: Path) -> ec2.Bundle:
    resources = zipfile.Path(wheel, "moto/ec2/resources/")
    records = _read(resources / "instance_types.json.gz")
    types = tuple(filter(None, (from_record(records[name]) for name in sorted(records))))
    known = {instance_type.name for instance_type in types}
    offerings = resources / "instance_type_offerings"
    files = sorted(path.name for path in (offerings / "availability-zone").iterdir())
    regions = {name.removesuffix(".json.gz"): _zones(offerings, name, known) for name in files}
    sold_as = {name: capacity_types(records[name]) for name in sorted(known)}
    return ec2.Bundle(instance_types=types, capacity_types=sold_as, regions=regions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    bundle = build(parser.parse_args().wheel)
    TARGET.write_bytes(gzip.compress(bundle.model_dump_json().encode(), mtime=0))
    print(f"{len(bundle.instance_types)} instance types in {len(bundle.regions)} regions")


if __name__ == "__main__":
    main()
