"""Exact amounts, as Kubernetes writes them."""

from poolfit.quantities.quantity import Quantity
from poolfit.quantities.resources import (
    CORE_RESOURCES,
    CPU,
    MEMORY,
    MILLI,
    PODS,
    STORAGE,
    ResourceList,
    format_amount,
    is_bytes,
    is_hugepages,
)

__all__ = [
    "CORE_RESOURCES",
    "CPU",
    "MEMORY",
    "MILLI",
    "PODS",
    "STORAGE",
    "Quantity",
    "ResourceList",
    "format_amount",
    "is_bytes",
    "is_hugepages",
]
