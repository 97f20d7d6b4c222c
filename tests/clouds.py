"""Each provider's class, types and labels, with listings as its CLI prints them. The figures are made up."""

import json
from dataclasses import dataclass, field
from functools import cache

import yaml

from tests.builders import karpenter_pool, node_class
from tests.commands import poolfit


def sku(name, cpus, memory, *, zones="123", region="westeurope", restrictions=(), **capabilities):
    given = {"vCPUs": cpus, "MemoryGB": memory, "CpuArchitectureType": "x64", "LowPriorityCapable": True}
    return {
        "apiVersions": None,
        "capabilities": [{"name": key, "value": str(value)} for key, value in (given | capabilities).items()],
        "locationInfo": [{"location": region, "zoneDetails": [], "zones": list(zones)}],
        "locations": [region],
        "name": name,
        "resourceType": "virtualMachines",
        "restrictions": list(restrictions),
        "size": name.partition("_")[2],
        "tier": "Standard",
    }


def machine_types(name, cpus, mebibytes, *, zones=("europe-west1-b", "europe-west1-c"), **more):
    common = {"kind": "compute#machineType", "name": name, "guestCpus": cpus, "memoryMb": mebibytes}
    return [common | {"zone": zone} | more for zone in zones]


def run_import(records, *flags):
    return poolfit("catalog", "import", "-", *flags, stdin=json.dumps(records))


def imported(records, *flags):
    result = run_import(records, *flags)
    assert result.exit_code == 0, result.stderr
    return yaml.safe_load(result.stdout)


SKUS = [sku("Standard_F2s_v2", 2, 4), sku("Standard_D2s_v5", 2, 8), sku("Standard_E2s_v5", 2, 16)]
MACHINE_TYPES = [
    *machine_types("c2d-highcpu-2", 2, 4096),
    *machine_types("n2-standard-2", 2, 8192),
    *machine_types("e2-highmem-2", 2, 16384),
]


@dataclass(frozen=True, eq=False)
class Cloud:
    api_version: str
    kind: str
    family_key: str
    types: tuple[str, str, str]
    """Of three families, with 2 vCPUs and 4, 8 and 16 GiB."""
    zone: str
    disk_zone_key: str
    disk_of_200: dict
    listing: list = field(default_factory=list)
    spec: dict = field(default_factory=dict)

    def node_class(self, **spec):
        metadata = {"name": "default"}
        return {
            "apiVersion": self.api_version,
            "kind": self.kind,
            "metadata": metadata,
            "spec": self.spec | spec,
        }

    def pool(self, *requirements, **options):
        manifest = karpenter_pool(*requirements, **options)
        reference = {"group": self.api_version.partition("/")[0], "kind": self.kind}
        manifest["spec"]["template"]["spec"]["nodeClassRef"] |= reference
        return manifest

    @cache  # noqa: B019 - there are four, and they last
    def catalogs(self):
        return [imported(self.listing)] if self.listing else []


EC2_TYPES = ("c5.large", "m5.large", "r5.large")
EC2 = Cloud(
    "karpenter.k8s.aws/v1",
    "EC2NodeClass",
    "karpenter.k8s.aws/instance-family",
    EC2_TYPES,
    "us-east-1a",
    "topology.ebs.csi.aws.com/zone",
    {"blockDeviceMappings": [{"deviceName": "/dev/xvda", "ebs": {"volumeSize": "200Gi"}}]},
    spec=node_class()["spec"],
)
AUTO = Cloud(
    "eks.amazonaws.com/v1",
    "NodeClass",
    "eks.amazonaws.com/instance-family",
    EC2_TYPES,
    "us-east-1a",
    "topology.ebs.csi.eks.amazonaws.com/zone",
    {"ephemeralStorage": {"size": "200Gi"}},
)
AZURE = Cloud(
    "karpenter.azure.com/v1beta1",
    "AKSNodeClass",
    "karpenter.azure.com/sku-family",
    tuple(entry["name"] for entry in SKUS),
    "westeurope-2",
    "topology.disk.csi.azure.com/zone",
    {"osDiskSizeGB": 200},
    SKUS,
)
GCP = Cloud(
    "karpenter.k8s.gcp/v1alpha1",
    "GCENodeClass",
    "karpenter.k8s.gcp/instance-family",
    ("c2d-highcpu-2", "n2-standard-2", "e2-highmem-2"),
    "europe-west1-b",
    "topology.gke.io/zone",
    {"disks": [{"boot": True, "category": "pd-balanced", "sizeGiB": 200}]},
    MACHINE_TYPES,
)
CLOUDS = {cloud.kind: cloud for cloud in (EC2, AUTO, AZURE, GCP)}
