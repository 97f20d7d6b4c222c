"""Everything about pods that differs between Kubernetes releases."""

import re
from dataclasses import dataclass
from functools import lru_cache

DEFAULT_VERSION = "1.34"

_VERSION = re.compile(r"v?1\.([0-9]{1,4})(?:[.+-].*)?")


@dataclass(frozen=True, slots=True, kw_only=True)
class Rules:
    """How one Kubernetes version counts a pod."""

    version: str
    pod_level_resources: bool
    """Off, the server drops `spec.resources`. A stored object that has it shows that the gate is on."""
    pod_level_status: bool
    """`status.resources` takes part in a resize. In 1.35 it is filled in only under an alpha gate."""
    resize_compares_totals: bool
    """A resize counts as the largest view's total, not as the total of each container's largest view."""
    late_pod_level_defaults: bool
    """Pod-level defaulting runs after admission, needs no pod-level limit, and also fills in limits."""
    empty_pod_level_decides_qos: bool
    """Even `resources: {}` hides the containers from the QoS class."""
    sidecar_ports: bool
    """The scheduler sees the host ports of sidecars, and not only those of app containers."""
    widens_namespace_selectors: bool | None
    """The scheduler takes a new pod's namespaceSelector to pick all, if it has only NotIn and DoesNotExist.

    That is a regression (kubernetes#141526), seen in 1.34.3. None where the release may have its fix.
    """


@lru_cache(maxsize=32)
def rules_for(version: str) -> Rules:
    """A release before 1.33 gets the rules of 1.33, and one after 1.37 those of 1.37."""
    match = _VERSION.fullmatch(version) if isinstance(version, str) else None
    if not match:
        raise ValueError(f"{version!r} is not a Kubernetes version, such as '1.34' or 'v1.34.3'")
    minor = int(match[1])
    return Rules(
        version=f"1.{minor}",
        pod_level_resources=minor >= 34,
        pod_level_status=minor >= 35,
        resize_compares_totals=minor >= 37,
        late_pod_level_defaults=minor >= 37,
        empty_pod_level_decides_qos=minor < 37,
        sidecar_ports=minor >= 34,
        widens_namespace_selectors=minor == 34 if minor <= 34 else None,
    )
