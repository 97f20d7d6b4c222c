"""EC2 DescribeInstanceTypes records → instance types with the labels that Karpenter gives them."""

import re
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from poolfit.providers.aws import tables
from poolfit.providers.aws.instance_type import Ec2InstanceType
from poolfit.providers.aws.labels import INSTANCE_PREFIX
from poolfit.providers.aws.traits import Ec2Traits
from poolfit.quantities import CPU, MEMORY, ResourceList
from poolfit.scheduling import labels

Record = Mapping[str, Any]

_ARCHITECTURES = {"x86_64": "amd64", "arm64": "arm64"}
_GPU_RESOURCES = {"NVIDIA": "nvidia.com/gpu", "AMD": "amd.com/gpu", "Habana": "habana.ai/gaudi"}
_CATEGORY_AND_GENERATION = re.compile(r"([a-z]+)(?:-[0-9]+tb)?([0-9]+)")


def from_record(record: Record) -> Ec2InstanceType | None:
    """None for a type that cannot be a Kubernetes node, such as a Mac."""
    supported = record["ProcessorInfo"]["SupportedArchitectures"]
    arch = next((_ARCHITECTURES[name] for name in supported if name in _ARCHITECTURES), None)
    if arch is None or "hvm" not in record["SupportedVirtualizationTypes"]:
        return None
    name, network = record["InstanceType"], record["NetworkInfo"]
    traits = _name_traits(name) | _hardware_traits(record) | _accelerator_traits(record)
    default_card, *other_cards = _interfaces_by_card(network)
    return Ec2InstanceType(
        name=name,
        labels={labels.INSTANCE_TYPE: name, labels.ARCH: arch, labels.OS: "linux"}
        | {INSTANCE_PREFIX + key: str(value).lower().replace(" ", "-") for key, value in traits.items()},
        capacity=ResourceList.of_units(
            {CPU: record["VCpuInfo"]["DefaultVCpus"], MEMORY: record["MemoryInfo"]["SizeInMiB"] * 2**20}
            | _devices(record)
        ),
        ec2=Ec2Traits(
            network_interfaces=default_card,
            addresses_per_interface=network["Ipv4AddressesPerInterface"],
            instance_store_gb=record.get("InstanceStorageInfo", {}).get("TotalSizeInGB", 0),
            other_cards=tuple(other_cards),
            ena=_is_supported(network.get("EnaSupport")),
            nested_virtualization="nested-virtualization"
            in record["ProcessorInfo"].get("SupportedFeatures", ()),
            enclaves=_is_supported(record.get("NitroEnclavesSupport")),
        ),
    )


def capacity_types(record: Record) -> tuple[str, ...]:
    return tuple(kind for kind in ("on-demand", "spot") if kind in record["SupportedUsageClasses"])


def _interfaces_by_card(network: Record) -> list[int]:
    """The default card comes first."""
    cards = [card["MaximumNetworkInterfaces"] for card in network["NetworkCards"]]
    return [cards.pop(network["DefaultNetworkCardIndex"]), *cards]


def _is_supported(support: str | None) -> bool | None:
    return None if support is None else support != "unsupported"


def _name_traits(name: str) -> dict[str, object]:
    family, size = name.split(".")
    traits: dict[str, object] = {"family": family, "size": size, "capability-flex": "-flex" in family}
    if match := _CATEGORY_AND_GENERATION.match(family):
        traits["category"], traits["generation"] = match.groups()
    return traits


def _hardware_traits(record: Record) -> dict[str, object]:
    processor, network, ebs = record["ProcessorInfo"], record["NetworkInfo"], record["EbsInfo"]
    traits: dict[str, object] = {
        "cpu": record["VCpuInfo"]["DefaultVCpus"],
        "memory": record["MemoryInfo"]["SizeInMiB"],
        "cpu-manufacturer": processor["Manufacturer"],
        "cpu-sustained-clock-speed-mhz": _giga_to_mega(processor.get("SustainedClockSpeedInGhz", 0)),
        "hypervisor": record.get("Hypervisor", ""),  # on metal the label is present and empty
        "encryption-in-transit-supported": network["EncryptionInTransitSupported"],
    }
    storage = record.get("InstanceStorageInfo")
    if storage and storage["NvmeSupport"] != "unsupported":
        traits["local-nvme"] = storage["TotalSizeInGB"]
    if ebs["EbsOptimizedSupport"] == "default" and "EbsOptimizedInfo" in ebs:
        traits["ebs-bandwidth"] = ebs["EbsOptimizedInfo"]["MaximumBandwidthInMbps"]
    if bandwidth := tables.network_bandwidth(record["InstanceType"]):
        traits["network-bandwidth"] = bandwidth
    return traits


def _accelerator_traits(record: Record) -> dict[str, object]:
    traits: dict[str, object] = {}
    gpus = record.get("GpuInfo", {}).get("Gpus", [])
    if len(gpus) == 1:
        traits |= _device_traits("gpu", gpus[0]) | {"gpu-memory": gpus[0]["MemoryInfo"]["SizeInMiB"]}
    neurons = [device | {"Manufacturer": "aws"} for device in _neuron_devices(record)]
    accelerators = neurons or record.get("InferenceAcceleratorInfo", {}).get("Accelerators", [])
    if len(accelerators) == 1:
        traits |= _device_traits("accelerator", accelerators[0])
    return traits


def _device_traits(prefix: str, device: Record) -> dict[str, object]:
    return {f"{prefix}-{field.lower()}": device[field] for field in ("Name", "Manufacturer", "Count")}


def _devices(record: Record) -> dict[str, int]:
    devices: Counter[str] = Counter()
    for gpu in record.get("GpuInfo", {}).get("Gpus", []):
        if resource := _GPU_RESOURCES.get(gpu["Manufacturer"]):
            devices[resource] += gpu["Count"]
    for neuron in _neuron_devices(record):
        devices["aws.amazon.com/neuron"] += neuron["Count"]
        devices["aws.amazon.com/neuroncore"] += neuron["Count"] * neuron["CoreInfo"]["Count"]
    devices["vpc.amazonaws.com/efa"] = record["NetworkInfo"].get("EfaInfo", {}).get("MaximumEfaInterfaces", 0)
    return dict(+devices)


def _neuron_devices(record: Record) -> list[dict[str, Any]]:
    return list(record.get("NeuronInfo", {}).get("NeuronDevices", []))


def _giga_to_mega(amount: object) -> int:
    return round(Fraction(str(amount)) * 1000)
