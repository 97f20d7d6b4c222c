import csv

import pytest

from poolfit.providers.aws import ec2
from poolfit.providers.aws.branch_interfaces import branch_interfaces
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
        "network-bandwidth": "1500",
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


@pytest.mark.parametrize(("devices", "cards"), [(1, (4, ())), (2, (2, (2,)))])
def test_two_cards_with_one_efa_device_are_one_card(devices, cards):
    found = with_network(EfaInfo={"MaximumEfaInterfaces": devices}).ec2
    assert (found.network_interfaces, found.other_cards) == cards


@pytest.mark.parametrize(
    ("advertised", "label"),
    [("4x 100 Gigabit", "400000"), ("12.5 Gigabit", "12500"), ("Up to 10 Gigabit", "1500"), ("High", None)],
)
def test_network_bandwidth(advertised, label):
    assert traits(with_network(NetworkPerformance=advertised)).get("network-bandwidth") == label


@pytest.mark.parametrize("name", ["a1.large", "g4ad.xlarge"])
def test_the_older_families_are_sold_in_some_regions_only(name):
    regions = {r for r, zones in ec2.bundle().regions.items() if any(name in z.instance_types for z in zones)}
    assert ("us-east-1" in regions, "eu-north-1" in regions) == (True, False)


@pytest.fixture
def published(reference_data):
    with (reference_data / "ec2-network-ebs-limits.csv").open() as file:
        return [(TYPES[row["type"]], row) for row in csv.DictReader(file) if row["type"] in TYPES]


def test_network_limits_are_the_published_ones(published):
    for instance_type, row in published:
        ours = instance_type.ec2
        assert (
            ours.network_interfaces,
            ours.network_interfaces + sum(ours.other_cards),
            1 + len(ours.other_cards),
            ours.addresses_per_interface,
        ) == tuple(int(row[key]) for key in ("enis_default_card", "enis", "network_cards", "ipv4_per_eni"))
        assert traits(instance_type)["hypervisor"] == row["hypervisor"]
    different = {
        traits(t)["family"]
        for t, row in published
        if traits(t).get("network-bandwidth", "") != row["karpenter_bandwidth_mbps"]
    }
    assert (len(published), different) == (1355, {"i7i", "i7ie", "i8g", "i8ge"})


def branches(instance_type):
    given = traits(instance_type)
    return branch_interfaces(instance_type.name, int(given["cpu"]), given["hypervisor"], instance_type.ec2)


def test_branch_interfaces_agree_with_the_published_ones(published):
    pairs = [(branches(instance_type), int(row["pod_eni"] or 0)) for instance_type, row in published]
    exact = sum(ours == theirs for ours, theirs in pairs)
    too_many = sum(ours > theirs for ours, theirs in pairs)
    trunking = sum(bool(ours) == bool(theirs) for ours, theirs in pairs)
    assert (exact, too_many, trunking) == (1277, 25, 1354)


@pytest.mark.parametrize(
    ("name", "vcpus", "expected"),
    [
        ("m5.large", 2, 9),
        ("m12i.8xlarge", 32, 84),
        ("m12g.8xlarge", 32, 54),
        ("t3.large", 2, 0),
        ("c4.large", 2, 0),
    ],
)
def test_branch_interfaces_of_a_type_that_is_known_only_by_name_and_size(name, vcpus, expected):
    assert branch_interfaces(name, vcpus, None, None) == expected


def test_the_name_tells_xen_as_the_label_does():
    for name, each in TYPES.items():
        assert branch_interfaces(name, int(traits(each)["cpu"]), None, each.ec2) == branches(each)
