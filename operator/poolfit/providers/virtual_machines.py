"""How much memory the nodes of Azure and GCP have. Fitted to Spare Cores' measurements."""

from fractions import Fraction

from poolfit.instances.memory import MemoryFit
from poolfit.instances.settings import NodeSettings
from poolfit.instances.types import InstanceType
from poolfit.scheduling import labels

_BY_ARCH = {"amd64": MemoryFit(Fraction("0.01645"), 118), "arm64": MemoryFit(Fraction("0.01873"), 122)}


def memory_fit(instance_type: InstanceType, settings: NodeSettings) -> MemoryFit | None:
    return None if settings.is_believed else _BY_ARCH.get(instance_type.labels.get(labels.ARCH, ""))
