"""Two figures that EC2's API does not give. They are Karpenter's; NOTICE credits it.

As in Karpenter, a type that its tables lack has neither.
"""

import gzip
import json
from functools import cache
from importlib.resources import files

DATA_FILE = "tables.json.gz"


def branch_interfaces(instance_type: str) -> int:
    """How many pods with a network interface of their own it holds. 0 if it cannot trunk."""
    return _tables()["branchInterfaces"].get(instance_type, 0)


def network_bandwidth(instance_type: str) -> int | None:
    """In Mbps."""
    return _tables()["networkBandwidth"].get(instance_type)


@cache
def _tables() -> dict[str, dict[str, int]]:
    return dict(json.loads(gzip.decompress(files(__package__).joinpath(DATA_FILE).read_bytes())))
