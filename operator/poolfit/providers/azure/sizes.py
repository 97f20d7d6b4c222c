"""What the name of an Azure VM size says. The GPUs are those that Karpenter's Azure provider lists."""

import re
from typing import NamedTuple

_NAME = re.compile(
    r"(?:Standard|Basic)_(?P<letters>[A-Z]{1,3})[0-9]+(?P<constrained>-[0-9]+)?(?P<features>[A-Za-z]*)"
    r"(?P<rest>(?:_\w+)?)"
)
_ACCELERATOR = re.compile(r"[A-Z]+[0-9]+[A-Z]*")

_AMD = ("V710", "MI300X")
# Each by its accelerator, or by its series if the name has none.
_NVIDIA_ON_AZURE_LINUX = (
    *("A100", "H100", "H200", "T4"),
    *("NCs_v3", "NCrs_v3", "NDrs_v2", "NDs_v3", "NDasr_v4", "NDams_v4"),
)
_NVIDIA = (
    *_NVIDIA_ON_AZURE_LINUX,
    *("A10", "GB200", "GB300", "RTXPRO6000BSE"),
    *("NC", "NCr", "NCs_v2", "NCrs_v2", "NDs", "NDrs", "NV", "NVr", "NVs_v3"),
)


class Size(NamedTuple):
    family: str
    series: str
    version: str
    accelerator: str | None
    is_constrained: bool

    @property
    def is_confidential(self) -> bool:
        return self.series.startswith(("DC", "EC"))

    @property
    def gpu_manufacturer(self) -> str | None:
        """None also for a GPU that Karpenter does not know."""
        gpu = self.accelerator or self.series
        return "nvidia" if gpu in _NVIDIA else "amd" if gpu in _AMD else None

    @property
    def has_gpu_for_azure_linux(self) -> bool:
        return (self.accelerator or self.series) in _NVIDIA_ON_AZURE_LINUX


def size_of(name: str) -> Size | None:
    if not (match := _NAME.fullmatch(name)):
        return None
    parts = match["rest"].split("_")
    version = next((part for part in parts if re.fullmatch("[vV][0-9]+", part) and part not in _AMD), "")
    return Size(
        family=match["letters"][0],
        series="_".join(filter(None, (match["letters"] + match["features"], version))),
        version=version[1:] or "1",
        accelerator=next((p for p in parts if p != version and _ACCELERATOR.fullmatch(p)), None),
        is_constrained=bool(match["constrained"]),
    )
