"""What the CNI's settings say about pod addresses."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, kw_only=True)
class PodNetwork:
    """None stands for a setting that the input does not show."""

    daemon: str | None = None
    """The CNI's DaemonSet, as `namespace/name`."""
    variables: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Those of its variables that these fields come from."""
    unread: tuple[str, ...] = ()
    """Those whose values it does not show."""
    prefixes: bool | None = None
    """An interface gets blocks of addresses, and not single ones."""
    custom_networking: bool | None = None
    """A node's first interface holds no pods."""
    ipv6: bool | None = None
    trunking: bool | None = None
    """Pods can have interfaces of their own."""
    max_interfaces: int | None = None

    @property
    def shows_addresses(self) -> bool:
        return None not in (self.prefixes, self.custom_networking, self.ipv6)
