"""What is kept of a Karpenter node class, whichever provider's it is."""

from dataclasses import dataclass, replace

from poolfit.api.v1alpha1.node_pool import KubeletSpec
from poolfit.instances.profiles import Profile
from poolfit.schema import FieldError

# The hash's version, and the hash. Karpenter puts it on a class, and on each node as it was at launch.
SettingsHash = tuple[str, str]


@dataclass(frozen=True, slots=True)
class BlockDevice:
    name: str
    is_root: bool
    size: int | None
    """In bytes."""


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeClass:
    """The cloud's side of a Karpenter pool: its image, disks, kubelet settings and zones."""

    profile: str
    windows_build: str | None
    kubelet: KubeletSpec
    devices: tuple[BlockDevice, ...]
    raid0: bool
    zones: tuple[tuple[str, str | None], ...]
    """The names and IDs of its subnets' zones; none until Karpenter has looked them up."""
    reservations: frozenset[tuple[str, str]] | None
    """Instance types and zones; None where it selects some that Karpenter has not looked up."""
    settings_hash: SettingsHash | None
    user_data_digest: int
    unread: tuple[FieldError, ...]
    """What may change a node's size and could not be evaluated."""

    @property
    def has_expressions(self) -> bool:
        return any(error.field.startswith("spec.kubelet.") for error in self.unread)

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
        reservations = stored.reservations if self.reservations is None else self.reservations
        return replace(
            self, zones=stored.zones, reservations=reservations, settings_hash=stored.settings_hash
        )
