"""What is kept of a Karpenter EC2NodeClass."""

import zlib
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from poolfit.api.v1alpha1.kubelet import kubelet_errors
from poolfit.api.v1alpha1.node_pool import KubeletSpec
from poolfit.api.v1alpha1.snapshot import IDENTITY, keep
from poolfit.providers.node_class import BlockDevice, NodeClass, SettingsHash
from poolfit.providers.protocol import NodeClassKind
from poolfit.quantities import MILLI
from poolfit.schema import Amount, FieldError, InvalidObject, Manifest, Model, parse

# By the lower-case AMI family, which is also how an alias starts: the profile and the Windows build.
_FAMILIES: dict[str, tuple[str, str | None]] = {
    "al2": ("AL2", None),
    "al2023": ("AL2023", None),
    "bottlerocket": ("Bottlerocket", None),
    "custom": ("Custom", None),
    "windows2019": ("Windows", "10.0.17763"),
    "windows2022": ("Windows", "10.0.20348"),
    "windows2025": ("Windows", "10.0.26100"),
}
_HASH = "karpenter.k8s.aws/ec2nodeclass-hash"
_HASH_VERSION = f"{_HASH}-version"
_KUBELET_NUMBERS = ("maxPods", "podsPerCore")
_KUBELET_MAPS = ("kubeReserved", "systemReserved", "evictionHard")
# Beyond those, the kubelet settings that move allocatable.
_UNMODELLED_SETTINGS = ("reservedSystemCPUs", "mergeDefaultEvictionSettings")


class _HashAnnotations(Model):
    hash: str | int = Field("", alias=_HASH)
    version: str = Field("", alias=_HASH_VERSION)

    @property
    def settings_hash(self) -> SettingsHash | None:
        return (self.version, str(self.hash)) if self.hash else None


class _Metadata(Model):
    annotations: _HashAnnotations = _HashAnnotations()


class _AmiTerm(Model):
    alias: str = ""


class _Volume(Model):
    volume_size: Amount | None = None


class _Mapping(Model):
    device_name: str = ""
    root_volume: bool = False
    ebs: _Volume = _Volume()


class _Spec(Model):
    ami_family: str = ""
    ami_selector_terms: tuple[_AmiTerm, ...] = ()
    kubelet: dict[str, Any] = Field(default_factory=dict)
    block_device_mappings: tuple[_Mapping, ...] = ()
    instance_store_policy: str = ""
    user_data: str = ""
    network_interfaces: tuple[Any, ...] = ()
    cpu_options: dict[str, Any] = Field(default_factory=dict)
    capacity_reservation_selector_terms: tuple[Any, ...] = ()


class _Subnet(Model):
    zone: str
    zone_id: str | None = Field(None, alias="zoneID")


class _Reservation(Model):
    instance_type: str
    availability_zone: str


class _Status(Model):
    subnets: tuple[_Subnet, ...] = ()
    capacity_reservations: tuple[_Reservation, ...] = ()


class _ClassManifest(Model):
    metadata: _Metadata
    spec: _Spec
    status: _Status = _Status()


def _read_node_class(manifest: Manifest) -> NodeClass:
    node_class = parse(_ClassManifest, manifest)
    spec, status = node_class.spec, node_class.status
    aliases = (term.alias.partition("@")[0] for term in spec.ami_selector_terms)
    family = spec.ami_family or next(filter(None, aliases), "")
    profile, build = _FAMILIES.get(family.lower(), _FAMILIES["custom"])
    kubelet, unread = _read_kubelet(spec.kubelet)
    if family.lower() not in _FAMILIES:
        unread.append(FieldError("spec.amiFamily", f"{family!r} is no family that poolfit knows"))
    unresolved = spec.capacity_reservation_selector_terms and not status.subnets
    reservations = frozenset((r.instance_type, r.availability_zone) for r in status.capacity_reservations)
    return NodeClass(
        profile=profile,
        windows_build=build,
        kubelet=kubelet,
        devices=tuple(
            BlockDevice(
                m.device_name, m.root_volume, m.ebs.volume_size // MILLI if m.ebs.volume_size else None
            )
            for m in spec.block_device_mappings
        ),
        raid0=spec.instance_store_policy == "RAID0",
        zones=tuple(sorted({subnet.zone: subnet.zone_id for subnet in status.subnets}.items())),
        reservations=None if unresolved else reservations,
        settings_hash=node_class.metadata.annotations.settings_hash,
        user_data_digest=zlib.crc32(spec.user_data.strip().encode(errors="replace")),
        unread=(*unread, *_unread(spec)),
    )


def _read_kubelet(given: dict[str, Any]) -> tuple[KubeletSpec, list[FieldError]]:
    """Value by value, so that an expression costs only itself."""
    kept: dict[str, Any] = {}
    unread: list[FieldError] = []

    def is_plain(path: str, value: object, alone: dict[str, Any]) -> bool:
        try:
            if not any(kubelet_errors(parse(KubeletSpec, alone))):
                return True
        except InvalidObject:
            pass
        unread.append(FieldError(f"spec.kubelet.{path}", f"{value!r} is an expression, or not valid"))
        return False

    for name, value in given.items():
        if name in _KUBELET_MAPS and isinstance(value, dict):
            kept[name] = {k: v for k, v in value.items() if is_plain(f"{name}.{k}", v, {name: {k: v}})}
        elif name in (*_KUBELET_NUMBERS, *_KUBELET_MAPS) and is_plain(name, value, {name: value}):
            kept[name] = value
        elif name in _UNMODELLED_SETTINGS:
            unread.append(FieldError(f"spec.kubelet.{name}", "is not modelled"))
    return parse(KubeletSpec, kept), unread


def _unread(spec: _Spec) -> Iterator[FieldError]:
    if spec.user_data.strip():
        yield FieldError("spec.userData", "may change the kubelet's settings")
    if spec.network_interfaces:
        yield FieldError("spec.networkInterfaces", "may change the pod count and the EFA devices")
    if spec.cpu_options.keys() & {"coreCount", "threadsPerCore"}:
        yield FieldError("spec.cpuOptions", "changes the number of vCPUs")
    for index, mapping in enumerate(spec.block_device_mappings):
        if mapping.ebs.volume_size is None:
            yield FieldError(f"spec.blockDeviceMappings[{index}]", "takes its size from a snapshot")


EC2_NODE_CLASS = NodeClassKind(
    group="karpenter.k8s.aws",
    version="v1",
    kind="EC2NodeClass",
    plural="ec2nodeclasses",
    read=_read_node_class,
    snapshot_fields=keep(
        metadata=keep(*IDENTITY, annotations=keep(_HASH, _HASH_VERSION)),
        spec=keep(
            *("amiFamily", "kubelet", "instanceStorePolicy", "cpuOptions"),
            amiSelectorTerms=keep("alias"),
            blockDeviceMappings=keep("deviceName", "rootVolume", ebs=keep("volumeSize")),
            userData="(left out)",
            networkInterfaces={},
            capacityReservationSelectorTerms={},
        ),
        status=keep(
            subnets=keep("zone", "zoneID"), capacityReservations=keep("instanceType", "availabilityZone")
        ),
    ),
    hash_annotations=(_HASH, _HASH_VERSION),
    read_hash=lambda annotations: parse(_HashAnnotations, annotations, "metadata.annotations").settings_hash,
)
