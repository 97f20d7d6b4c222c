"""What each node image reserves by itself, and what it does with a user's settings."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import Literal

from poolfit.quantities import CPU, MEMORY, STORAGE, ResourceList

MIB = 2**20
GIB = 2**30

ProfileName = Literal["AL2", "AL2023", "Bottlerocket", "Windows", "Custom", "GKE", "AKS", "None"]

# Where each band ends, and the share of it that is reserved.
_Bands = tuple[tuple[int | None, Fraction], ...]


def _bands(*percentages: tuple[int | None, str]) -> _Bands:
    return tuple((end, Fraction(percent) / 100) for end, percent in percentages)


_CPU_BANDS = _bands((1000, "6"), (2000, "1"), (4000, "0.5"), (None, "0.25"))
_AKS_CPU_BANDS = _bands((1000, "6"), (2000, "4"), (4000, "2"), (None, "1"))
_MEMORY_BANDS = _bands((4 * GIB, "25"), (8 * GIB, "20"), (16 * GIB, "10"), (128 * GIB, "6"), (None, "2"))
_GKE_SHARED_CORE = ("e2-micro", "e2-small", "e2-medium")


@dataclass(frozen=True, slots=True)
class Machine:
    """What a default reservation can depend on. Memory and storage are in bytes."""

    name: str
    millicores: int
    memory: int
    storage: int
    pods: int


def _banded(amount: int, bands: _Bands) -> list[Fraction]:
    starts = (0, *(end or 0 for end, _ in bands))
    return [
        max(min(amount, end or amount) - start, 0) * share
        for start, (end, share) in zip(starts, bands, strict=False)
    ]


def _reservation(millicores: int, memory_mib: int, storage: int | None) -> ResourceList:
    units = {MEMORY: memory_mib * MIB} | ({} if storage is None else {STORAGE: storage})
    return ResourceList.of_units(units) | {CPU: millicores}


@lru_cache(maxsize=1024)
def _millicores(capacity: int, *, azure: bool = False) -> int:
    return sum(map(math.floor, _banded(capacity, _AKS_CPU_BANDS if azure else _CPU_BANDS)))


def _eks(machine: Machine) -> ResourceList:
    return _reservation(_millicores(machine.millicores), 11 * machine.pods + 255, GIB)


def _gke(machine: Machine) -> ResourceList:
    cpu = 1060 if machine.name in _GKE_SHARED_CORE else _millicores(machine.millicores)
    memory = 255 if machine.memory < GIB else math.ceil(sum(_banded(machine.memory, _MEMORY_BANDS)) / MIB)
    return _reservation(
        cpu, memory, min(machine.storage // 2, machine.storage * 35 // 100 + 6 * GIB, 100 * GIB)
    )


def _azure_size(machine: Machine) -> int:
    """AKS reserves by the advertised size, which is a multiple of 512Mi a little above the node's."""
    return machine.memory + -machine.memory % (512 * MIB)


def _aks(machine: Machine) -> ResourceList:
    memory = min(20 * machine.pods + 50, _azure_size(machine) // 4 // MIB)
    return _reservation(_millicores(machine.millicores, azure=True), memory, None)


def _aks_before_1_29(machine: Machine) -> ResourceList:
    memory = sum(_banded(_azure_size(machine), _MEMORY_BANDS)) // MIB
    return _reservation(_millicores(machine.millicores, azure=True), memory, None)


_USUAL_EVICTION = {"memory.available": "100Mi", "nodefs.available": "10%", "nodefs.inodesFree": "5%"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile:
    name: ProfileName
    reserved: Callable[[Machine], ResourceList]
    eviction: Mapping[str, str]
    disk: int | None
    """The default size in bytes."""
    device: str | None = None
    """The block device that holds the kubelet's data."""
    reserves_for_enis: bool = False
    """Reserved memory follows the pods that all network interfaces could hold, whatever maxPods is."""
    has_pods_per_core: bool = True
    merges_reserved: bool = True
    """If not, a kubeReserved replaces the whole default, and likewise for evictionHard below."""
    merges_eviction: bool = True


_AL2023 = Profile(
    name="AL2023",
    reserved=_eks,
    eviction=_USUAL_EVICTION,
    disk=20 * GIB,
    device="/dev/xvda",
    reserves_for_enis=True,
)
_AL2 = replace(_AL2023, name="AL2", merges_reserved=False, merges_eviction=False)
_AKS = Profile(name="AKS", reserved=_aks, eviction=_USUAL_EVICTION, disk=128 * GIB)
_OLD_AKS = replace(_AKS, reserved=_aks_before_1_29, eviction=_USUAL_EVICTION | {"memory.available": "750Mi"})

PROFILES: dict[ProfileName, Profile] = {
    profile.name: profile
    for profile in (
        _AL2,
        _AL2023,
        replace(
            _AL2023,
            name="Bottlerocket",
            device="/dev/xvdb",
            reserves_for_enis=False,
            has_pods_per_core=False,
            merges_eviction=False,
        ),
        replace(_AL2, name="Windows", disk=50 * GIB, device="/dev/sda1", reserves_for_enis=False),
        replace(_AL2023, name="Custom", device=None),
        Profile(name="GKE", reserved=_gke, eviction=_USUAL_EVICTION, disk=100 * GIB),
        _AKS,
        Profile(name="None", reserved=lambda _: ResourceList(), eviction={}, disk=None),
    )
}

# The images that Karpenter's AWS provider launches, and so has a prediction for.
EC2_PROFILES = ("AL2", "AL2023", "Bottlerocket", "Windows", "Custom")

_OS_IMAGES: tuple[tuple[str, ProfileName], ...] = (
    ("Amazon Linux 2023", "AL2023"),
    ("Amazon Linux 2", "AL2"),
    ("Bottlerocket", "Bottlerocket"),
    ("Windows", "Windows"),
)


def profile_for(name: ProfileName, kubernetes_version: str) -> Profile:
    is_old = int(kubernetes_version.partition(".")[2]) < 29
    return _OLD_AKS if name == "AKS" and is_old else PROFILES[name]


def profile_of_image(os_image: str) -> ProfileName | None:
    """From a Node's `status.nodeInfo.osImage`."""
    return next((name for prefix, name in _OS_IMAGES if os_image.startswith(prefix)), None)
