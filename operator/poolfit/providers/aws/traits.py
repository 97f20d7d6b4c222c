"""What is known of an EC2 type's hardware, beyond its labels and capacity."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Ec2Traits:
    """What decides a node's pod count and local storage, and which node classes can launch it.

    None stands for what an InstanceCatalog does not say.
    """

    network_interfaces: int
    """On the default network card, the only one that pods use."""
    addresses_per_interface: int
    instance_store_gb: int
    other_cards: tuple[int, ...] | None = None
    """The interfaces of each further network card."""
    ena: bool | None = None
    nested_virtualization: bool | None = None
    enclaves: bool | None = None

    def pods(self, reserved_interfaces: int) -> int:
        if self.network_interfaces <= reserved_interfaces:
            return 0
        # Each interface keeps one address for itself; the two extra pods use the host's network.
        return (self.network_interfaces - reserved_interfaces) * (self.addresses_per_interface - 1) + 2
