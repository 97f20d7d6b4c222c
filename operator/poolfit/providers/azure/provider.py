"""Azure as a Provider: how AKS labels its agent pools, and what it reserves."""

from dataclasses import replace

from poolfit.instances.profiles import (
    GIB,
    MEMORY_BANDS,
    MIB,
    USUAL_EVICTION,
    Bands,
    Machine,
    Profile,
    banded,
    reservation,
    reserved_millicores,
)
from poolfit.providers.protocol import NodeGroupLabel, Provider
from poolfit.quantities import ResourceList

_CPU_BANDS: Bands = ((1000, "6"), (2000, "4"), (4000, "2"), (None, "1"))


def _advertised_memory(machine: Machine) -> int:
    """AKS reserves by the advertised size, which is a multiple of 512Mi a little above the node's."""
    return machine.memory + -machine.memory % (512 * MIB)


def _reserved(machine: Machine) -> ResourceList:
    memory = min(20 * machine.pods + 50, _advertised_memory(machine) // 4 // MIB)
    return reservation(reserved_millicores(machine.millicores, _CPU_BANDS), memory, None)


def _reserved_by_bands(machine: Machine) -> ResourceList:
    memory = sum(banded(_advertised_memory(machine), MEMORY_BANDS)) // MIB
    return reservation(reserved_millicores(machine.millicores, _CPU_BANDS), memory, None)


_AKS = Profile(name="AKS", reserved=_reserved, eviction=USUAL_EVICTION, disk=128 * GIB)
_OLD_AKS = replace(
    _AKS,
    before_minor=29,
    reserved=_reserved_by_bands,
    eviction=USUAL_EVICTION | {"memory.available": "750Mi"},
)


class Azure(Provider):
    node_group = NodeGroupLabel("kubernetes.azure.com/agentpool", "aks", profile="AKS")
    profiles = (_OLD_AKS, _AKS)
