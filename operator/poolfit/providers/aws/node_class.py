"""What is kept of a Karpenter EC2NodeClass."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import ConfigDict, Field

from poolfit.api.v1alpha1.kubelet import kubelet_errors
from poolfit.api.v1alpha1.node_pool import KubeletSpec
from poolfit.api.v1alpha1.snapshot import IDENTITY, FieldRule, keep, kept_fields
from poolfit.providers.aws.class_status import STATUS_FIELDS, Status
from poolfit.providers.aws.compatibility import Ec2Needs, NetworkInterface
from poolfit.providers.aws.user_data.boot import boot_settings
from poolfit.providers.aws.user_data.model import UserData
from poolfit.providers.aws.user_data.reader import read_user_data
from poolfit.providers.node_class import IMAGES_FIELD, BlockDevice, NodeClass, SettingsHash
from poolfit.providers.protocol import NodeClassKind
from poolfit.providers.readiness import CONDITION_FIELDS, why_unready
from poolfit.quantities import MILLI
from poolfit.scheduling import labels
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
_LEFT_OUT = "(left out)"
_HASH = "karpenter.k8s.aws/ec2nodeclass-hash"
_HASH_VERSION = f"{_HASH}-version"
_KUBELET_NUMBERS = ("maxPods", "podsPerCore")
_KUBELET_MAPS = ("kubeReserved", "systemReserved", "evictionHard")
# Beyond those, the kubelet settings that move allocatable.
_UNMODELLED_SETTINGS = ("reservedSystemCPUs", "mergeDefaultEvictionSettings")
# These change neither a node's size nor the types, or do so only through the status.
_IRRELEVANT = frozenset(
    {
        *("associatePublicIPAddress", "context", "detailedMonitoring", "instanceProfile", "ipPrefixCount"),
        *("metadataOptions", "role", "securityGroupSelectorTerms", "subnetSelectorTerms", "tags"),
    }
)
_ALWAYS_LINUX = (
    "To Karpenter, amiFamily: Custom is always Linux, whatever the image; for Windows, set amiFamily to a "
    "Windows family"
)


class _HashAnnotations(Model):
    hash: str | int = Field("", alias=_HASH)
    version: str = Field("", alias=_HASH_VERSION)

    @property
    def settings_hash(self) -> SettingsHash | None:
        return (self.version, str(self.hash)) if self.hash else None


class _Metadata(Model):
    annotations: _HashAnnotations = _HashAnnotations()


class _AmiTerm(Model):
    model_config = ConfigDict(extra="allow")

    alias: str = ""
    digest: str = ""
    """What a snapshot holds instead of an ID, a name or tags."""

    @property
    def selection(self) -> str:
        """Every version of an alias has images with the same requirements."""
        return self.alias.partition("@")[0] or self.digest or _digest(self.model_extra)


class _Enclaves(Model):
    enabled: bool = False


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
    parsed_user_data: UserData | None = None
    """What a snapshot holds instead."""
    network_interfaces: tuple[NetworkInterface, ...] = ()
    connection_tracking: dict[str, Any] | None = None
    enclave_options: _Enclaves = _Enclaves()
    placement_group_selector: dict[str, Any] | None = None
    cpu_options: dict[str, Any] = Field(default_factory=dict)
    capacity_reservation_selector_terms: tuple[Any, ...] = ()

    @property
    def family(self) -> str:
        aliases = (term.alias.partition("@")[0] for term in self.ami_selector_terms)
        return self.ami_family or next(filter(None, aliases), "")

    @property
    def profile_and_build(self) -> tuple[str, str | None]:
        return _FAMILIES.get(self.family.lower(), _FAMILIES["custom"])

    def read_user_data(self) -> UserData:
        if self.user_data != _LEFT_OUT:
            return read_user_data(self.user_data, self.profile_and_build[0])
        return self.parsed_user_data or UserData(not_followed=("all of it, which the snapshot leaves out",))


class _ClassManifest(Model):
    metadata: _Metadata
    spec: _Spec
    status: Status = Status()


def _read_node_class(manifest: Manifest) -> NodeClass:
    node_class = parse(_ClassManifest, manifest)
    spec, status = node_class.spec, node_class.status
    family, (profile, build), user_data = spec.family, spec.profile_and_build, spec.read_user_data()
    kubelet, unread = _read_kubelet(spec.kubelet)
    if family.lower() not in _FAMILIES:
        unread.append(FieldError("spec.amiFamily", f"{family!r} is no family that poolfit knows"))
    unresolved = spec.capacity_reservation_selector_terms and not status.subnets
    efa_only = [interface for interface in spec.network_interfaces if interface.is_efa_only]
    always_linux = ((key, _ALWAYS_LINUX) for key in (labels.OS, labels.WINDOWS_BUILD) if family == "Custom")
    return NodeClass(
        profile=profile,
        windows_build=build,
        kubelet=kubelet,
        boot=boot_settings(profile, user_data, kubelet),
        devices=tuple(
            BlockDevice(
                m.device_name, m.root_volume, m.ebs.volume_size // MILLI if m.ebs.volume_size else None
            )
            for m in spec.block_device_mappings
        ),
        raid0=spec.instance_store_policy == "RAID0",
        zones=status.zones(),
        reservations=None if unresolved else status.reservations(),
        reservation_keys=frozenset() if unresolved else status.reservation_keys(),
        images=status.images(),
        image_selection=frozenset(term.selection for term in spec.ami_selector_terms),
        needs=Ec2Needs(
            is_al2023=profile == "AL2023",
            nested_virtualization=spec.cpu_options.get("nestedVirtualization") == "enabled",
            enclaves=spec.enclave_options.enabled,
            connection_tracking=spec.connection_tracking is not None,
            interfaces=spec.network_interfaces,
        ),
        efa_interfaces=len(efa_only) if spec.network_interfaces else None,
        interfaces_without_pods=sum(interface.network_card_index == 0 for interface in efa_only),
        label_notes=(*always_linux, *status.label_notes()),
        settings_hash=node_class.metadata.annotations.settings_hash,
        user_data_digest=zlib.crc32(spec.user_data.strip().encode(errors="replace"))
        if user_data.not_followed
        else 0,
        unread=(*unread, *_unread(spec), *_unknown(manifest["spec"]), *_unread_images(spec, status)),
        unready=why_unready(manifest),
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
    if spec.placement_group_selector is not None:
        # Karpenter looks the strategy up in EC2 and does not publish it.
        yield FieldError(
            "spec.placementGroupSelector",
            "may allow only one zone and no burstable type (cluster), or 7 nodes a zone (spread)",
        )
    if spec.cpu_options.keys() & {"coreCount", "threadsPerCore"}:
        yield FieldError("spec.cpuOptions", "changes the number of vCPUs")
    for index, mapping in enumerate(spec.block_device_mappings):
        if mapping.ebs.volume_size is None:
            yield FieldError(f"spec.blockDeviceMappings[{index}]", "takes its size from a snapshot")


def _unknown_fields(spec: Mapping[str, Any]) -> list[str]:
    known = _IRRELEVANT | {field.alias for field in _Spec.model_fields.values()}
    return sorted(str(name) for name, value in spec.items() if name not in known and value is not None)


def _unknown(spec: Mapping[str, Any]) -> Iterator[FieldError]:
    for name in _unknown_fields(spec):
        yield FieldError(f"spec.{name}", "is no field that poolfit knows")


def _unread_images(spec: _Spec, status: Status) -> Iterator[FieldError]:
    yield from status.unread()
    # An alias has an image for every type that its family runs on.
    if not status.amis and not any(term.alias for term in spec.ami_selector_terms):
        yield FieldError(IMAGES_FIELD, "is absent, so each architecture is taken to have an image")


def _digest(value: object) -> str:
    """The same in whatever order the fields come."""
    if isinstance(value, dict):
        value = sorted((str(name), _digest(inner)) for name, inner in value.items() if inner is not None)
    return f"{zlib.crc32(str(value).encode(errors='replace')):08x}"


def _kept_user_data(text: object) -> object:
    """What is no text stays so, and is refused again."""
    return kept_fields(text, _LEFT_OUT) if isinstance(text, str) else {}


def _kept_terms(terms: Any) -> Any:
    if not isinstance(terms, list):
        return terms
    return [kept_fields(term, keep("alias", "digest")) or {"digest": _digest(term)} for term in terms]


def _kept_spec(rule: FieldRule) -> Callable[[Any], Any]:
    """User data is kept as parsed. A field that we do not know keeps its name, for a report to mention."""

    def kept(spec: Any) -> Any:
        if not isinstance(spec, dict):
            return kept_fields(spec, rule)
        fields = dict.fromkeys(_unknown_fields(spec), _LEFT_OUT) | kept_fields(spec, rule)
        with suppress(InvalidObject):  # the reading reports that
            if fields.get("userData"):
                parsed = parse(_Spec, spec).read_user_data()
                fields["parsedUserData"] = parsed.model_dump(
                    mode="json", by_alias=True, exclude_defaults=True
                )
        return fields

    return kept


EC2_NODE_CLASS = NodeClassKind(
    group="karpenter.k8s.aws",
    version="v1",
    kind="EC2NodeClass",
    plural="ec2nodeclasses",
    read=_read_node_class,
    snapshot_fields=keep(
        metadata=keep(*IDENTITY, annotations=keep(_HASH, _HASH_VERSION)),
        spec=_kept_spec(
            keep(
                *("amiFamily", "kubelet", "instanceStorePolicy", "cpuOptions"),
                amiSelectorTerms=_kept_terms,
                blockDeviceMappings=keep("deviceName", "rootVolume", ebs=keep("volumeSize")),
                userData=_kept_user_data,
                networkInterfaces=keep("networkCardIndex", "deviceIndex", "interfaceType"),
                connectionTracking={},
                enclaveOptions=keep("enabled"),
                placementGroupSelector={},
                capacityReservationSelectorTerms={},
            )
        ),
        status=STATUS_FIELDS | CONDITION_FIELDS,
    ),
    hash_annotations=(_HASH, _HASH_VERSION),
    read_hash=lambda annotations: parse(_HashAnnotations, annotations, "metadata.annotations").settings_hash,
)
