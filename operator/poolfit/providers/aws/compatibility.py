"""The hardware that an EC2NodeClass asks of a type. Karpenter has no offering of one that lacks it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import NonNegativeInt

from poolfit.instances.types import InstanceType
from poolfit.providers.aws import ec2
from poolfit.providers.aws.instance_type import Ec2InstanceType
from poolfit.providers.aws.labels import INSTANCE_PREFIX
from poolfit.providers.node_class import HardwareNeeds
from poolfit.quantities import MILLI
from poolfit.schema import Model

_EFA = "vpc.amazonaws.com/efa"
_HYPERVISOR = INSTANCE_PREFIX + "hypervisor"


class NetworkInterface(Model):
    network_card_index: NonNegativeInt = 0
    device_index: NonNegativeInt = 0
    interface_type: str = "interface"

    @property
    def is_efa_only(self) -> bool:
        return self.interface_type == "efa-only"


@dataclass(frozen=True, slots=True, kw_only=True)
class Ec2Needs(HardwareNeeds):
    is_al2023: bool
    nested_virtualization: bool
    enclaves: bool
    connection_tracking: bool
    interfaces: tuple[NetworkInterface, ...]

    def met_by(self, instance_type: InstanceType) -> Iterator[tuple[str, bool | None]]:
        if self.is_al2023 and instance_type.name.startswith("a1."):
            yield "AL2023 needs Graviton2 or later", False
        if self.nested_virtualization:
            yield (
                "spec.cpuOptions needs nested virtualization",
                _trait(instance_type, "nested_virtualization"),
            )
        if self.enclaves:
            yield "spec.enclaveOptions needs Nitro Enclaves", _trait(instance_type, "enclaves")
        if self.connection_tracking:
            # Karpenter takes metal, which names no hypervisor, for not Nitro.
            names = (
                each.labels[_HYPERVISOR] for each in _sources(instance_type) if _HYPERVISOR in each.labels
            )
            yield (
                "spec.connectionTracking needs the Nitro hypervisor",
                next((n == "nitro" for n in names), None),
            )
        if self.interfaces:
            yield from self._on_interfaces(instance_type)

    def _on_interfaces(self, instance_type: InstanceType) -> Iterator[tuple[str, bool | None]]:
        yield "spec.networkInterfaces needs ENA", _trait(instance_type, "ena")
        first, others = _trait(instance_type, "network_interfaces"), _trait(instance_type, "other_cards")
        for interface in self.interfaces:
            card, device = interface.network_card_index, interface.device_index
            if card == 0:
                has_room = None if first is None else device < first
            else:
                has_room = None if others is None else card <= len(others) and device < others[card - 1]
            yield f"spec.networkInterfaces needs device {device} on network card {card}", has_room
        if wanted := sum(interface.is_efa_only for interface in self.interfaces):
            # A Node reports only the devices that it was launched with.
            counts = [
                each.capacity.amount(_EFA) // MILLI for each in _sources(instance_type) if each.is_advertised
            ]
            need = f"spec.networkInterfaces needs {wanted} EFA device{'s' * (wanted > 1)}"
            yield need, max(counts) >= wanted if counts else None


def _sources(instance_type: InstanceType) -> Iterator[InstanceType]:
    """The bundled type of that name stands in for what a catalog or a Node does not say."""
    yield instance_type
    if bundled := ec2.types_by_name().get(instance_type.name):
        yield bundled


def _trait(instance_type: InstanceType, name: str) -> Any:
    values = (
        getattr(each.ec2, name) for each in _sources(instance_type) if isinstance(each, Ec2InstanceType)
    )
    return next((value for value in values if value is not None), None)
