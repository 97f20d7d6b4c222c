"""A node image's rules for reserving resources, and the formulas that several images share."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from poolfit.quantities import CPU, MEMORY, STORAGE, ResourceList

MIB = 2**20
GIB = 2**30

# Where each band ends, and the percentage of it that is reserved.
Bands = tuple[tuple[int | None, str], ...]

CPU_BANDS: Bands = ((1000, "6"), (2000, "1"), (4000, "0.5"), (None, "0.25"))
MEMORY_BANDS: Bands = ((4 * GIB, "25"), (8 * GIB, "20"), (16 * GIB, "10"), (128 * GIB, "6"), (None, "2"))
USUAL_EVICTION = {"memory.available": "100Mi", "nodefs.available": "10%", "nodefs.inodesFree": "5%"}


@dataclass(frozen=True, slots=True)
class Machine:
    """What a default reservation can depend on. Memory and storage are in bytes."""

    name: str
    millicores: int
    memory: int
    storage: int
    pods: int
    advertised: int | None = None
    """The cloud's own figure for its memory, if that is known."""
    local_disks: int = 0
    """How many its storage is on."""


class Filesystem(NamedTuple):
    """What a node reports of its boot disk: a share, less the image's other partitions. Sizes are bytes."""

    share: Fraction
    fixed: int

    def size_on(self, disk: int) -> int:
        return max(math.floor(disk * self.share) - self.fixed, 0)

    def disk_of(self, size: int) -> int:
        """A whole number of GiB can only be the disk's own size."""
        return round((size + self.fixed) / self.share / GIB) * GIB if size % GIB else size


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile:
    """What one node image reserves by itself, and what it does with a user's settings."""

    name: str
    reserved: Callable[[Machine], ResourceList]
    eviction: Mapping[str, str]
    disk: int | None
    """The default size in bytes."""
    filesystem: Filesystem | None = None
    """Where a node reports notably less than its disk."""
    device: str | None = None
    """The block device that holds the kubelet's data."""
    uses_last_device: bool = False
    """The device is not known, and is taken to be the last that the node class lists."""
    os_image: str | None = None
    """How a Node's `status.nodeInfo.osImage` starts, if that tells the image."""
    is_windows: bool = False
    before_minor: int | None = None
    """The Kubernetes minor version from which these rules no longer hold."""
    reserves_for_interfaces: bool = False
    """Reserved memory follows the pods that all network interfaces could hold, whatever maxPods is."""
    reserves_by_name: bool = False
    """`reserved` reads the machine's name."""
    has_pods_per_core: bool = True
    merges_reserved: bool = True
    """If not, a kubeReserved replaces the whole default, and likewise for evictionHard below."""
    merges_eviction: bool = True
    doubt: str | None = None
    """Why its reservations are a guess, as a sentence."""


NO_PROFILE = Profile(name="None", reserved=lambda _: ResourceList(), eviction={}, disk=None)


@lru_cache(maxsize=1024)
def banded(amount: int, bands: Bands) -> tuple[Fraction, ...]:
    """What is reserved in each band."""
    starts = (0, *(end or 0 for end, _ in bands))
    return tuple(
        max(min(amount, end or amount) - start, 0) * Fraction(percent) / 100
        for start, (end, percent) in zip(starts, bands, strict=False)
    )


@lru_cache(maxsize=1024)
def reserved_millicores(millicores: int, bands: Bands = CPU_BANDS) -> int:
    return sum(map(math.floor, banded(millicores, bands)))


def reservation(millicores: int, memory_mib: int, storage: int | None) -> ResourceList:
    units = {MEMORY: memory_mib * MIB} | ({} if storage is None else {STORAGE: storage})
    return ResourceList.of_units(units) | {CPU: millicores}
