"""What GKE reserves on its node pools, and what Karpenter's GCP provider tells the kubelet to."""

import math
from dataclasses import replace
from fractions import Fraction

from poolfit.instances.profiles import (
    GIB,
    MEMORY_BANDS,
    MIB,
    USUAL_EVICTION,
    Filesystem,
    Machine,
    Profile,
    banded,
    reservation,
    reserved_millicores,
)
from poolfit.quantities import ResourceList

DEFAULT_DISK = 100 * GIB

_SHARED_CORE = ("e2-micro", "e2-small", "e2-medium")
_FILESYSTEM = Filesystem(Fraction(63, 64), 4_387_292 * 1024)


def _millicores(machine: Machine) -> int:
    return 1060 if machine.name in _SHARED_CORE else reserved_millicores(machine.millicores)


def _storage(machine: Machine) -> int:
    """By the size of the disk, of which a node reports less."""
    if machine.local_disks:
        return min(25 + 25 * machine.local_disks, 100) * GIB
    disk = _FILESYSTEM.disk_of(machine.storage)
    return min(disk // 2, disk * 35 // 100 + 6 * GIB, 100 * GIB)


def _reserved(machine: Machine) -> ResourceList:
    memory = 255 if machine.memory < GIB else math.ceil(sum(banded(machine.memory, MEMORY_BANDS)) / MIB)
    return reservation(_millicores(machine), memory, _storage(machine))


def _reserved_by_karpenter(machine: Machine) -> ResourceList:
    advertised = machine.advertised or machine.memory
    memory = 255 if advertised <= GIB else sum(part // MIB for part in banded(advertised, MEMORY_BANDS))
    return reservation(_millicores(machine), memory, (_storage(machine) + GIB // 2) // GIB * GIB)


GKE = Profile(
    name="GKE",
    reserved=_reserved,
    eviction=USUAL_EVICTION,
    disk=DEFAULT_DISK,
    filesystem=_FILESYSTEM,
    reserves_by_name=True,
)
OF_KARPENTER = replace(GKE, name="GKEKarpenter", reserved=_reserved_by_karpenter)
