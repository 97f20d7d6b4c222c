"""An EC2 type as Auto Mode launches it."""

import re
from dataclasses import dataclass, replace

from poolfit.instances.node_size import KUBELET_MAX_PODS
from poolfit.instances.profiles import GIB, USUAL_EVICTION, Machine, Profile, reservation, reserved_millicores
from poolfit.instances.settings import NodeSettings
from poolfit.instances.types import CloudDefaults, InstanceType
from poolfit.providers.aws.instance_type import Ec2InstanceType
from poolfit.providers.aws.labels import COMPUTE_TYPE, INSTANCE_PREFIX
from poolfit.providers.node_class import Objection
from poolfit.quantities import CPU, MILLI, ResourceList

PREFIX = "eks.amazonaws.com/instance-"

_DEFAULT_DISK = 80 * GIB
# By category and generation, the endings of the families' names. A dot stands for none.
_ENDINGS = {
    "c": {
        4: ".",
        5: ". a ad d n",
        6: "a g gd gn i id in",
        7: "a g gd gn i i-flex",
        8: "a g gb gd gn i i-flex id",
    },
    "m": {
        4: ".",
        5: ". a ad d dn n zn",
        6: "a g gd i id idn in",
        7: "a g gd i i-flex",
        8: "a azn g gb gd gn i i-flex id",
    },
    "r": {
        4: ".",
        5: ". a ad b d dn n",
        6: "a g gd i id idn in",
        7: "a g gd i iz",
        8: "a g gb gd gn i i-flex id",
    },
    "t": {2: ".", 3: ". a", 4: "g"},
    "x": {2: "gd idn iedn iezn", 8: "aedz g i"},
    "z": {1: "d"},
    "d": {3: ". en"},
    "i": {3: ". en", 4: "g i", 7: "i ie", 8: "g ge"},
    "im": {4: "gn"},
    "is": {4: "gen"},
    "g": {4: "ad dn", 5: ". g", 6: ". e", 7: "e"},
    "gr": {6: "."},
    "p": {3: "dn", 4: "d de", 5: ". e en", 6: "-b200 -b300"},
    "inf": {1: ".", 2: "."},
    "trn": {1: ". n", 2: "."},
    "hpc": {8: "a"},
}
_FAMILY = re.compile(r"([a-z]+)([0-9]+)(.*)")


def _reserved(machine: Machine) -> ResourceList:
    return reservation(reserved_millicores(machine.millicores) + 150, 11 * machine.pods + 255 + 75, GIB)


# It has no os_image, so that its Nodes count as Bottlerocket where a pool states that.
AUTO_MODE = Profile(
    name="AutoMode",
    reserved=_reserved,
    eviction=USUAL_EVICTION,
    disk=_DEFAULT_DISK,
    doubt="What Auto Mode reserves is not documented, so types with no Node follow one published node.",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class AutoInstanceType(Ec2InstanceType):
    """Its hypervisor label has another key."""

    @property
    def hypervisor(self) -> str:
        return self.labels.get(PREFIX + "hypervisor", "" if ".metal" in self.name else "nitro")

    def cloud_defaults(self, settings: NodeSettings) -> CloudDefaults:
        ec2 = self.ec2
        # No pod of the CNI or of kube-proxy needs a slot on the host's network.
        pods = min(ec2.network_interfaces * (ec2.addresses_per_interface - 1), KUBELET_MAX_PODS)
        local = ec2.instance_store_gb * 10**9
        return Ec2InstanceType.cloud_defaults(self, settings)._replace(
            max_pods=pods,
            interface_pods=pods,
            local_disk=local if local > (settings.disk or _DEFAULT_DISK) else None,
            disk=_DEFAULT_DISK,
        )


def as_launched(instance_type: Ec2InstanceType) -> AutoInstanceType:
    renamed = {key.replace(INSTANCE_PREFIX, PREFIX): value for key, value in instance_type.labels.items()}
    return AutoInstanceType.of(
        replace(instance_type, labels=renamed | {COMPUTE_TYPE: "auto"}), instance_type.ec2
    )


def left_out(instance_type: InstanceType) -> Objection | None:
    family, _, size = instance_type.name.partition(".")
    if size in ("nano", "micro", "small"):
        return Objection("EKS Auto Mode launches no nano, micro or small size", is_certain=True)
    if instance_type.capacity.amount(CPU) <= MILLI:
        return Objection("EKS Auto Mode needs at least 2 vCPUs", is_certain=True)
    parts = _FAMILY.fullmatch(family)
    known = _ENDINGS.get(parts[1], {}) if parts else {}
    if parts and (parts[3] or ".") in known.get(int(parts[2]), "").split():
        return None
    # The list grows, but only by families of the newest generations.
    is_new = bool(parts and known and int(parts[2]) >= max(known))
    return Objection("EKS Auto Mode's list of families lacks them", is_certain=not is_new)
