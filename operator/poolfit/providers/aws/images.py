"""What the images that Karpenter launches on EC2 reserve."""

from dataclasses import replace

from poolfit.instances.profiles import GIB, USUAL_EVICTION, Machine, Profile, reservation, reserved_millicores
from poolfit.quantities import ResourceList

DEFAULT_DISK = 20 * GIB


def _reserved(machine: Machine) -> ResourceList:
    return reservation(reserved_millicores(machine.millicores), 11 * machine.pods + 255, GIB)


_AL2023 = Profile(
    name="AL2023",
    os_image="Amazon Linux 2023",
    reserved=_reserved,
    eviction=USUAL_EVICTION,
    disk=DEFAULT_DISK,
    device="/dev/xvda",
    reserves_for_interfaces=True,
)
_AL2 = replace(_AL2023, name="AL2", os_image="Amazon Linux 2", merges_reserved=False, merges_eviction=False)
_BOTTLEROCKET = replace(
    _AL2023,
    name="Bottlerocket",
    os_image="Bottlerocket",
    device="/dev/xvdb",
    reserves_for_interfaces=False,
    has_pods_per_core=False,
    merges_eviction=False,
)
_WINDOWS = replace(
    _AL2,
    name="Windows",
    os_image="Windows",
    is_windows=True,
    disk=50 * GIB,
    device="/dev/sda1",
    reserves_for_interfaces=False,
    doubt="The reservations of Windows images are not published, so Karpenter's stand in for them.",
)
_CUSTOM = replace(
    _AL2023,
    name="Custom",
    os_image=None,
    device=None,
    uses_last_device=True,
    doubt="A Custom image decides its own reservations, so Karpenter's prediction stands in for them.",
)

IMAGES = (_AL2, _AL2023, _BOTTLEROCKET, _WINDOWS, _CUSTOM)
