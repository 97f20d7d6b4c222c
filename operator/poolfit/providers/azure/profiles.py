"""What AKS reserves on its agent pools, and what Karpenter's Azure provider tells the kubelet to."""

from dataclasses import replace
from fractions import Fraction

from poolfit.instances.profiles import (
    GIB,
    MEMORY_BANDS,
    MIB,
    USUAL_EVICTION,
    Bands,
    Filesystem,
    Machine,
    Profile,
    banded,
    reservation,
    reserved_millicores,
)
from poolfit.quantities import ResourceList

DEFAULT_DISK = 128 * GIB

_CPU_BANDS: Bands = ((1000, "6"), (2000, "4"), (4000, "2"), (None, "1"))


def _advertised_memory(machine: Machine) -> int:
    """AKS reserves by the advertised size, which is a multiple of 512Mi a little above the node's."""
    return machine.advertised or machine.memory + -machine.memory % (512 * MIB)


def _reserved(machine: Machine) -> ResourceList:
    memory = min(20 * machine.pods + 50, _advertised_memory(machine) // 4 // MIB)
    return reservation(reserved_millicores(machine.millicores, _CPU_BANDS), memory, None)


def _reserved_by_bands(machine: Machine) -> ResourceList:
    memory = sum(banded(_advertised_memory(machine), MEMORY_BANDS)) // MIB
    return reservation(reserved_millicores(machine.millicores, _CPU_BANDS), memory, None)


AKS = Profile(
    name="AKS",
    reserved=_reserved,
    eviction=USUAL_EVICTION,
    disk=DEFAULT_DISK,
    filesystem=Filesystem(Fraction(31, 32), 137_296 * 1024),
)
_OLD_EVICTION = {"memory.available": "750Mi"}
OLD_AKS = replace(AKS, reserved=_reserved_by_bands, eviction=USUAL_EVICTION | _OLD_EVICTION, before_minor=29)
# Karpenter keeps to those rules on any version, and its eviction flag replaces the thresholds on the disk.
OF_KARPENTER = replace(AKS, name="AKSKarpenter", reserved=_reserved_by_bands, eviction=_OLD_EVICTION)
