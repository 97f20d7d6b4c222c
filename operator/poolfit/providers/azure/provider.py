"""Azure as a Provider. The facts are from Azure/karpenter-provider-azure (Apache-2.0)."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

from poolfit.api.v1alpha1.instance_catalog import InstanceTypeSpec
from poolfit.instances.eviction import withheld_bytes
from poolfit.instances.node_size import NodeSize, capacity_of, complete_kubelet, left_of
from poolfit.instances.profiles import GIB
from poolfit.instances.settings import NodeSettings
from poolfit.instances.types import InstanceType, OfferedType
from poolfit.providers.azure.instance_type import (
    OVERLAY_MAX_PODS,
    VM_MEMORY_OVERHEAD,
    AzureInstanceType,
    left_out,
    with_labels,
)
from poolfit.providers.azure.labels import AKS, AZURE_LABELS, PRIORITIES
from poolfit.providers.azure.node_class import AKS_NODE_CLASS
from poolfit.providers.azure.profiles import AKS as AKS_PROFILE
from poolfit.providers.azure.profiles import DEFAULT_DISK, OF_KARPENTER, OLD_AKS
from poolfit.providers.node_class import Objection
from poolfit.providers.protocol import NodeGroupLabel, Provider
from poolfit.quantities import MEMORY, MILLI, STORAGE, ResourceList
from poolfit.scheduling.labels import SPOT
from poolfit.scheduling.requirements import Requirement

_REGION = re.compile(r"[a-z]*(?:east|west|north|south|central|usgov)[a-z]*[0-9]?(?:euap)?")


class Azure(Provider):
    node_group = NodeGroupLabel(
        AKS + "agentpool", "aks", profile=AKS_PROFILE.name, machine_group="aks-{}-[0-9]+-vmss"
    )
    other_group_labels = ("agentpool",)
    burstable = "Standard_B.*"
    profiles = (OLD_AKS, AKS_PROFILE, OF_KARPENTER)
    default_profile = OF_KARPENTER.name
    labels = AZURE_LABELS
    open_labels = (
        Requirement.of(AKS + "cluster", "Exists"),
        Requirement.of(AKS + "mode", "In", ["system", "user"]),
    )
    node_class = AKS_NODE_CLASS
    assumed_max_pods = (
        "The pod count follows the cluster's network plugin, which the input does not show. It is taken "
        f"to be {OVERLAY_MAX_PODS}, as with an overlay; on the node subnet it is 30. Set the class's maxPods."
    )

    def listing_command(self, region: str | None) -> str:
        return f"az vm list-skus --location {region or 'REGION'} --resource-type virtualMachines -o json"

    def has_region(self, name: str) -> bool:
        return bool(_REGION.fullmatch(name))

    def region_of(self, zone: str) -> str | None:
        region = re.sub("-[0-9]$", "", zone)
        return region if self.has_region(region) else None

    def capacity_type(self, node_labels: Mapping[str, str]) -> str:
        return SPOT if SPOT in map(node_labels.get, PRIORITIES) else super().capacity_type(node_labels)

    def is_own_type(self, instance_type: InstanceType) -> bool:
        return isinstance(instance_type, AzureInstanceType)

    def from_catalog_entry(self, offered: OfferedType, entry: InstanceTypeSpec) -> OfferedType:
        return offered if entry.azure is None else with_labels(offered, entry.azure)

    def left_out(self, instance_type: InstanceType) -> Objection | None:
        return left_out(instance_type) if self.is_own_type(instance_type) else None

    def karpenter_node(self, instance_type: InstanceType, settings: NodeSettings) -> NodeSize | None:
        """It counts memory in whole GiB and the disk in decimal GB, and withholds none of the disk."""
        if not self.is_own_type(instance_type):
            return None
        settings = replace(settings, profile=OF_KARPENTER)
        memory = instance_type.capacity[MEMORY] // MILLI // GIB * GIB
        overhead = VM_MEMORY_OVERHEAD if settings.vm_memory_overhead is None else settings.vm_memory_overhead
        own = {
            MEMORY: memory - math.ceil(memory * overhead),
            STORAGE: (settings.disk or DEFAULT_DISK) // GIB * 10**9,
        }
        capacity = capacity_of(instance_type, settings) | ResourceList.of_units(own) | settings.capacity
        kubelet = complete_kubelet(instance_type, settings, capacity)
        kubelet = replace(kubelet, eviction_hard={**kubelet.eviction_hard, "nodefs.available": "0"})
        return NodeSize(capacity, left_of(capacity, kubelet, withheld_bytes))
