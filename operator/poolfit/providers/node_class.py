"""What is kept of a Karpenter node class, whichever provider's it is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from poolfit.api.v1alpha1.node_pool import KubeletSpec
from poolfit.instances.profiles import Profile
from poolfit.instances.types import InstanceType
from poolfit.scheduling.requirements import Requirement
from poolfit.schema import FieldError

# The hash's version, and the hash. Karpenter puts it on a class, and on each node as it was at launch.
SettingsHash = tuple[str, str]
# What a machine image asks of a type's labels.
Image = tuple[Requirement, ...]

IMAGES_FIELD = "status.amis"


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


class HardwareNeeds(Protocol):
    """What a class asks of a type. Equal needs must compare equal, since they are part of a memo's key."""

    def met_by(self, instance_type: InstanceType) -> Iterator[tuple[str, bool | None]]:
        """Each need as a short phrase, and whether the type meets it; None where that is not known."""


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeClass:
    """The cloud's side of a Karpenter pool: its image, disks, kubelet settings and zones."""

    profile: str
    windows_build: str | None
    kubelet: KubeletSpec
    """All that Karpenter reads of the kubelet's settings."""
    boot: BootSettings
    devices: tuple[BlockDevice, ...]
    raid0: bool
    zones: tuple[tuple[str, str | None], ...]
    """The names and IDs of its subnets' zones; none until Karpenter has looked them up."""
    reservations: frozenset[Reservation] | None
    """Those that are on offer; None where it selects some that Karpenter has not looked up."""
    reservation_keys: frozenset[str]
    """The labels that every reservation is known to give, and that no other offering has."""
    images: tuple[Image, ...]
    """A type needs one that suits it. There is none until Karpenter has looked them up."""
    image_selection: frozenset[str]
    """Classes that are equal in this get images with the same requirements."""
    needs: HardwareNeeds
    efa_interfaces: int | None
    """Its EFA-only network interfaces; None if it lists no interfaces."""
    interfaces_without_pods: int
    """Those of them on the card that pods use."""
    label_notes: tuple[tuple[str, str], ...]
    """By label, a sentence on why nodes may lack a value that one would expect."""
    settings_hash: SettingsHash | None
    user_data_digest: int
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
