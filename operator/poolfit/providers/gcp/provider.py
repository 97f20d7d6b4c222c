"""GCP as a Provider: how GKE labels its node pools, and what it reserves."""

import math

from poolfit.instances.profiles import (
    GIB,
    MEMORY_BANDS,
    MIB,
    USUAL_EVICTION,
    Machine,
    Profile,
    banded,
    reservation,
    reserved_millicores,
)
from poolfit.providers.protocol import NodeGroupLabel, Provider
from poolfit.quantities import ResourceList

_SHARED_CORE = ("e2-micro", "e2-small", "e2-medium")


def _reserved(machine: Machine) -> ResourceList:
    cpu = 1060 if machine.name in _SHARED_CORE else reserved_millicores(machine.millicores)
    memory = 255 if machine.memory < GIB else math.ceil(sum(banded(machine.memory, MEMORY_BANDS)) / MIB)
    storage = min(machine.storage // 2, machine.storage * 35 // 100 + 6 * GIB, 100 * GIB)
    return reservation(cpu, memory, storage)


class Gcp(Provider):
    node_group = NodeGroupLabel("cloud.google.com/gke-nodepool", "gke", profile="GKE")
    profiles = (
        Profile(
            name="GKE", reserved=_reserved, eviction=USUAL_EVICTION, disk=100 * GIB, reserves_by_name=True
        ),
    )
