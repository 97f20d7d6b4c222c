import pytest

from poolfit.providers.aws import ec2
from poolfit.providers.aws.ec2_records import capacity_types, from_record
from poolfit.providers.aws.labels import INSTANCE_PREFIX
from poolfit.providers.registry import LABELS
from poolfit.scheduling import labels

TYPES = ec2.types_by_name()

RECORD = {
    "InstanceType": "x9d-flex.metal",
    "SupportedUsageClasses": ["capacity-block", "on-demand"],
    "SupportedVirtualizationTypes": ["hvm"],
    "ProcessorInfo": {
        "SupportedArchitectures": ["i386", "x86_64"],
        "Manufacturer": "Intel",
        "SustainedClockSpeedInGhz": 2.3,
    },
    "VCpuInfo": {"DefaultVCpus": 8},
    "MemoryInfo": {"SizeInMiB": 1024},
    "EbsInfo": {"EbsOptimizedSupport": "supported", "EbsOptimizedInfo": {"MaximumBandwidthInMbps": 500}},
    "InstanceStorageInfo": {"NvmeSupport": "required", "TotalSizeInGB": 250},
    "GpuInfo": {
        "Gpus": [{"Name": "Radeon Pro", "Manufacturer": "AMD", "Count": 2, "MemoryInfo": {"SizeInMiB": 8192}}]
    },
    "NetworkInfo": {
        "MaximumNetworkInterfaces": 64,
        "DefaultNetworkCardIndex": 0,
        "NetworkCards": [{"MaximumNetworkInterfaces": 2, "BaselineBandwidthInGbps": 0.75}] * 2,
        "Ipv4AddressesPerInterface": 50,
        "EncryptionInTransitSupported": True,
    },
}


def traits(instance_type):
    return {key.removeprefix(INSTANCE_PREFIX): value for key, value in instance_type.labels.items()}


def test_a_record_becomes_a_type_with_karpenters_labels():
    instance_type = from_record(RECORD)
    assert traits(instance_type) == {
        labels.INSTANCE_TYPE: "x9d-flex.metal",
        labels.ARCH: "amd64",
        labels.OS: "linux",
        "family": "x9d-flex",
        "size": "metal",
        "category": "x",
        "generation": "9",
        "capability-flex": "true",
        "cpu": "8",
        "memory": "1024",
        "cpu-manufacturer": "intel",
        "cpu-sustained-clock-speed-mhz": "2300",
        "hypervisor": "",
        "encryption-in-transit-supported": "true",
        "local-nvme": "250",
        "gpu-name": "radeon-pro",
        "gpu-manufacturer": "amd",
        "gpu-count": "2",
        "gpu-memory": "8192",
    }
    assert (instance_type.ec2.network_interfaces, instance_type.ec2.instance_store_gb) == (2, 250)
    assert instance_type.capacity.to_strings() == {"cpu": "8", "memory": "1Gi", "amd.com/gpu": "2"}
    assert capacity_types(RECORD) == ("on-demand",)


def test_a_mac_is_no_node():
    assert from_record({**RECORD, "ProcessorInfo": {"SupportedArchitectures": ["arm64_mac"]}}) is None


def test_the_bundle_holds_every_type_but_the_nine_macs_and_two_older_families():
    assert (len(TYPES), len(ec2.bundle().regions)) == (1434 - 9 + 11, 30)


def test_every_bundled_label_is_valid_and_known_to_the_matcher():
    pairs = {pair for instance_type in TYPES.values() for pair in instance_type.labels.items()}
    assert {key for key, _ in pairs} == LABELS.type_keys - {labels.WINDOWS_BUILD}
    assert all(labels.is_valid_value(value) for _, value in pairs)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("inf2.xlarge", {"category": "inf", "generation": "2", "accelerator-name": "inferentia2"}),
        ("u-6tb1.56xlarge", {"category": "u", "generation": "1"}),
        ("u7i-6tb.112xlarge", {"category": "u", "generation": "7"}),
        ("m6g.large", {labels.ARCH: "arm64", "cpu-manufacturer": "aws", "hypervisor": "nitro"}),
        ("trn1.32xlarge", {"accelerator-manufacturer": "aws", "accelerator-count": "16"}),
    ],
)
def test_bundled_labels(name, expected):
    assert expected.items() <= traits(TYPES[name]).items()


@pytest.mark.parametrize(
    ("zone", "region"),
    [
        ("eu-west-1a", "eu-west-1"),
        ("us-gov-west-1b", "us-gov-west-1"),
        ("us-west-2-lax-1a", "us-west-2"),
        ("euc1-az2", "eu-central-1"),
        ("rack-a", None),
    ],
)
def test_region_of_a_zone(zone, region):
    assert ec2.region_of(zone) == region


def with_network(**fields):
    return from_record({**RECORD, "NetworkInfo": RECORD["NetworkInfo"] | fields})


def test_pods_get_only_the_default_card():
    found = with_network(EfaInfo={"MaximumEfaInterfaces": 1}).ec2
    assert (found.network_interfaces, found.other_cards) == (2, (2,))


@pytest.mark.parametrize("name", ["a1.large", "g4ad.xlarge"])
def test_the_older_families_are_sold_in_some_regions_only(name):
    regions = {r for r, zones in ec2.bundle().regions.items() if any(name in z.instance_types for z in zones)}
    assert ("us-east-1" in regions, "eu-north-1" in regions) == (True, False)
