"""What is kept of a Karpenter EC2NodeClass."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from pydantic import ConfigDict, Field

from poolfit.api.v1alpha1.snapshot import IDENTITY, FieldRule, keep, kept_fields
from poolfit.json_patch import END, Path
from poolfit.providers.aws.class_crd import class_refusals
from poolfit.providers.aws.class_status import STATUS_FIELDS, Status
from poolfit.providers.aws.compatibility import Ec2Needs, NetworkInterface
from poolfit.providers.aws.user_data.boot import boot_settings
from poolfit.providers.aws.user_data.model import UserData
from poolfit.providers.aws.user_data.reader import read_user_data
from poolfit.providers.class_reading import LEFT_OUT, KnownFields, read_kubelet
from poolfit.providers.node_class import IMAGES_FIELD, BlockDevice, HashAnnotations, NodeClass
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
_HASH = HashAnnotations("karpenter.k8s.aws/ec2nodeclass-hash")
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


class _AmiTerm(Model):
    model_config = ConfigDict(extra="allow")

    alias: str = ""
    id: str = ""
    digest: str = ""
    """What a snapshot holds instead of an ID, a name or tags."""

    @property
    def selection(self) -> str:
        """Every version of an alias has images with the same requirements."""
        return self.alias.partition("@")[0] or self.digest or _digest(self._stated)

    @property
    def pin(self) -> str | None:
        """None where the image that it selects may change."""
        return self.alias if "@v" in self.alias else self.selection if self.id else None

    @property
    def _stated(self) -> dict[str, Any]:
        return {**(self.model_extra or {}), "id": self.id or None}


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
        if self.user_data != LEFT_OUT:
            return read_user_data(self.user_data, self.profile_and_build[0])
        return self.parsed_user_data or UserData(not_followed=("all of it, which the snapshot leaves out",))


class _ClassManifest(Model):
    spec: _Spec
    status: Status = Status()


_FIELDS = KnownFields(_Spec, _IRRELEVANT)


def _read_node_class(manifest: Manifest) -> NodeClass:
    node_class = parse(_ClassManifest, manifest)
    spec, status = node_class.spec, node_class.status
    family, (profile, build), user_data = spec.family, spec.profile_and_build, spec.read_user_data()
    kubelet, unread = read_kubelet(spec.kubelet, "spec.kubelet")
    if family.lower() not in _FAMILIES:
        unread.append(FieldError("spec.amiFamily", f"{family!r} is no family that poolfit knows"))
    unresolved = spec.capacity_reservation_selector_terms and not status.subnets
    pins = [term.pin for term in spec.ami_selector_terms]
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
        pinned_images=frozenset(filter(None, pins)) if all(pins) else frozenset(),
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
        settings_hash=_HASH.of_object(manifest),
        user_data_digest=zlib.crc32(spec.user_data.strip().encode(errors="replace"))
        if user_data.not_followed
        else 0,
        unread=(*unread, *_unread(spec), *_FIELDS.unknown(manifest["spec"]), *_unread_images(spec, status)),
        unready=why_unready(manifest),
    )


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


def _unread_images(spec: _Spec, status: Status) -> Iterator[FieldError]:
    yield from status.unread()
    # An alias has an image for every type that its family runs on.
    if not status.amis and not any(term.alias for term in spec.ami_selector_terms):
        yield FieldError(IMAGES_FIELD, "is absent, so each architecture is assumed to have an image")


def _digest(value: object) -> str:
    """The same in whatever order the fields come."""
    if isinstance(value, dict):
        value = sorted((str(name), _digest(inner)) for name, inner in value.items() if inner is not None)
    return f"{zlib.crc32(str(value).encode(errors='replace')):08x}"


def _kept_user_data(text: object) -> object:
    """What is no text stays so, and is refused again."""
    return kept_fields(text, LEFT_OUT) if isinstance(text, str) else {}


def _kept_terms(terms: Any) -> Any:
    if not isinstance(terms, list):
        return terms
    return [_kept_term(term) for term in terms]


def _kept_term(term: Any) -> Any:
    kept = kept_fields(term, keep("alias", "digest", id=LEFT_OUT))
    is_whole = not isinstance(kept, dict) or kept.keys() & {"alias", "digest"}
    return kept if is_whole else kept | {"digest": _digest(term)}


def _kept_spec(rule: FieldRule) -> Callable[[Any], Any]:
    """User data is kept as parsed."""

    def kept(spec: Any) -> Any:
        fields = _FIELDS.kept(rule)(spec)
        if not isinstance(spec, dict):
            return fields
        with suppress(InvalidObject):  # the reading reports that
            if fields.get("userData"):
                parsed = parse(_Spec, spec).read_user_data()
                fields["parsedUserData"] = parsed.model_dump(
                    mode="json", by_alias=True, exclude_defaults=True
                )
        return fields

    return kept


def _disk_setting(spec: Manifest, device: str | None, size: int) -> tuple[Path, object]:
    mappings = spec.get("blockDeviceMappings") or []
    marked = [n for n, entry in enumerate(mappings) if entry.get("rootVolume")]
    named = [n for n, entry in enumerate(mappings) if device in (None, entry.get("deviceName"))]
    if positions := marked or named:
        return ("blockDeviceMappings", positions[-1], "ebs", "volumeSize"), f"{size}Gi"
    ebs = {"volumeSize": f"{size}Gi", "volumeType": "gp3", "encrypted": True}  # as Karpenter's default volume
    return ("blockDeviceMappings", END), {"deviceName": device or "/dev/xvda", "ebs": ebs}


EC2_NODE_CLASS = NodeClassKind(
    group="karpenter.k8s.aws",
    version="v1",
    kind="EC2NodeClass",
    plural="ec2nodeclasses",
    read=_read_node_class,
    snapshot_fields=keep(
        metadata=keep(*IDENTITY, annotations=keep(*_HASH.names)),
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
    hash=_HASH,
    disk_field="blockDeviceMappings",
    disk_setting=_disk_setting,
    refusals=class_refusals,
    kubelet_at=("kubelet",),
    has_instance_store_policy=True,
    has_subnets=True,
    is_required=True,
    defaulted={
        "metadataOptions": {
            "httpEndpoint": "enabled",
            "httpProtocolIPv6": "disabled",
            "httpPutResponseHopLimit": 1,
            "httpTokens": "required",
        }
    },
    # The family drifts by what it comes to, whether this field or an alias gives it.
    fields_that_never_drift=("ipPrefixCount", "amiFamily"),
    fields_that_may_drift=(
        "amiSelectorTerms",
        "subnetSelectorTerms",
        "securityGroupSelectorTerms",
        "capacityReservationSelectorTerms",
    ),
)
