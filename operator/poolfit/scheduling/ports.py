"""Host ports, and when two of them cannot share a node."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

ANY_ADDRESS = "0.0.0.0"


@dataclass(frozen=True, slots=True, order=True)
class HostPort:
    number: int
    protocol: str
    address: str
    of_sidecar: bool = False

    def __str__(self) -> str:
        return f"{self.number}/{self.protocol}"


def first_clash(wanted: Iterable[HostPort], taken: Collection[HostPort]) -> HostPort | None:
    for port in wanted:
        for other in taken:
            same_address = port.address == other.address or ANY_ADDRESS in (port.address, other.address)
            if same_address and (port.number, port.protocol) == (other.number, other.protocol):
                return port
    return None
