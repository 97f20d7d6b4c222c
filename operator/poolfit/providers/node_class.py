"""What is kept of a Karpenter node class, whichever provider's it is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

from poolfit.api.v1alpha1.node_pool import KubeletSpec
from poolfit.instances.profiles import Profile
from poolfit.instances.types import InstanceType
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.taints import Taint
from poolfit.schema import FieldError, InvalidObject, Manifest, field_at

# The hash's version, and the hash. Karpenter puts it on a class, and on each node as it was at launch.
SettingsHash = tuple[str, str]
# What a machine image asks of a type's labels.
Image = tuple[Requirement, ...]

IMAGES_FIELD = "status.amis"


class HashAnnotations(NamedTuple):
    """Where a provider's Karpenter writes that hash."""

    key: str

    @property
    def names(self) -> tuple[str, str]:
        return self.key, f"{self.key}-version"

    def read(self, annotations: Mapping[str, Any]) -> SettingsHash | None:
        """Raises InvalidObject."""
        for name in self.names:
            if not isinstance(annotations.get(name), str | int | None):
                raise InvalidObject(FieldError(f"metadata.annotations.{name}", "must be a string"))
        value, version = (annotations.get(name) or "" for name in self.names)
        return (str(version), str(value)) if value else None

    def of_object(self, manifest: Manifest) -> SettingsHash | None:
        given = field_at(manifest, "metadata", "annotations")
        return self.read(given) if isinstance(given, Mapping) else None


POOL_HASH = HashAnnotations("karpenter.sh/nodepool-hash")


class Objection(NamedTuple):
    """Why a type is not launched."""

    reason: str
    is_certain: bool
    """Otherwise that is not known, and the type is taken to do."""


@dataclass(frozen=True, slots=True)
class BlockDevice:
    name: str
    is_root: bool
    size: int | None
    """In bytes."""


@dataclass(frozen=True, slots=True, order=True)
class Reservation:
    """Capacity that a node can be launched into."""

    instance_type: str
    zone: str
    labels: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class BootSettings:
    """What a node boots with, by the fields of NodeSettings. No value is in both mappings."""

    profile: str | None = None
    """For a custom image, the family whose format the user data has."""
    starts_kubelet: bool = False
    """The user data does, and not what Karpenter adds to it."""
    from_class: Mapping[str, Any] = field(default_factory=dict)
    from_user_data: Mapping[str, Any] = field(default_factory=dict)
    overridden: tuple[str, ...] = ()
    """Settings of the user data, spelt as there, that Karpenter overwrites or drops."""
    invalid: str | None = None
    """Why the image cannot use the user data, worded to follow those words."""
    not_followed: tuple[str, ...] = ()
    """What in the user data may change the node's size, and could not be evaluated."""


def kubelet_settings(kubelet: KubeletSpec) -> dict[str, Any]:
    """By the fields of NodeSettings."""
    names = ("max_pods", "pods_per_core", "kube_reserved", "system_reserved", "eviction_hard")
    return {name: getattr(kubelet, name) for name in names}


class HardwareNeeds(Protocol):
    """What a class asks of a type. Equal needs must compare equal, since they are part of a memo's key."""

    def met_by(self, instance_type: InstanceType) -> Iterator[tuple[str, bool | None]]:
        """Each need as a short phrase, and whether the type meets it; None where that is not known."""


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeClass:
    """The cloud's side of a Karpenter pool: its image, disks, kubelet settings and zones."""

    profile: str
    windows_build: str | None = None
    kubelet: KubeletSpec = field(default_factory=KubeletSpec)
    """All that Karpenter reads of the kubelet's settings."""
    boot: BootSettings = field(default_factory=BootSettings)
    devices: tuple[BlockDevice, ...]
    raid0: bool = False
    local_disks: tuple[int, ...] | None = None
    """As in NodeSettings."""
    labels: Mapping[str, str | None] = field(default_factory=dict)
    """Those that it fixes for every node. None stands for one that they lack."""
    zones: tuple[tuple[str, str | None], ...] = ()
    """The names and IDs of its subnets' zones; none until Karpenter has looked them up."""
    reservations: frozenset[Reservation] | None = frozenset()
    """Those that are on offer; None where it selects some that Karpenter has not looked up."""
    reservation_keys: frozenset[str] = frozenset()
    """The labels that every reservation is known to give, and that no other offering has."""
    images: tuple[Image, ...] = ()
    """A type needs one that suits it. There is none until Karpenter has looked them up."""
    image_selection: frozenset[str] = frozenset()
    """Classes that are equal in this get images with the same requirements."""
    pinned_images: frozenset[str] = frozenset()
    """Where all its terms name one image or release each. With none in common, two classes share no image."""
    needs: HardwareNeeds | None = None
    efa_interfaces: int | None = None
    """Its EFA-only network interfaces; None if it lists no interfaces."""
    interfaces_without_pods: int = 0
    """Those of them on the card that pods use."""
    label_notes: tuple[tuple[str, str], ...] = ()
    """By label, a sentence on why nodes may lack a value that one would expect."""
    device_taint: Taint | None = None
    """Put on the nodes that have the resource which is its key."""
    settings_hash: SettingsHash | None
    digests: Mapping[str, str] = field(default_factory=dict)
    """By the fields of its spec, all of them."""
    user_data_digest: int = 0
    """Only of user data that is not wholly followed."""
    unread: tuple[FieldError, ...]
    """What may change a node's size or the types, and could not be evaluated."""
    unready: str | None = None
    """Why Karpenter does not use it."""

    @property
    def has_expressions(self) -> bool:
        return any(error.field.startswith("spec.kubelet.") for error in self.unread)

    @property
    def shows_size(self) -> bool:
        """Whether all was read that Karpenter sizes a node by."""
        sizing = ("spec.kubelet", "spec.blockDeviceMappings", "spec.amiFamily", "spec.cpuOptions")
        return not any(error.field.startswith(sizing) for error in self.unread)

    def disk(self, profile: Profile) -> int | None:
        """The bytes of the volume that holds the kubelet's data."""
        named = [device for device in self.devices if device.name == profile.device]
        likeliest_first = [device for device in self.devices if device.is_root]
        likeliest_first += self.devices[-1:] if profile.uses_last_device else named
        return next((device.size for device in likeliest_first if device.size is not None), None)

    def applied_over(self, stored: "NodeClass") -> "NodeClass":
        """A manifest lacks what Karpenter has looked up for the class that it replaces."""
        if self.zones:
            return self
        applied = replace(
            self, zones=stored.zones, settings_hash=stored.settings_hash, unready=stored.unready
        )
        if self.reservations is None:
            applied = replace(
                applied, reservations=stored.reservations, reservation_keys=stored.reservation_keys
            )
        if not self.images and self.image_selection == stored.image_selection:
            unread = (
                *(error for error in self.unread if error.field != IMAGES_FIELD),
                *(error for error in stored.unread if error.field == IMAGES_FIELD),
            )
            applied = replace(applied, images=stored.images, unread=unread)
        return applied
