"""What is kept of a HorizontalPodAutoscaler, or of KEDA's ScaledObject."""

from typing import Any, NamedTuple

from poolfit.api.v1alpha1.snapshot import keep
from poolfit.schema import Manifest, field_at, text_at

SCALING_FIELDS = keep(
    spec=keep(
        "minReplicas",
        "maxReplicas",
        "minReplicaCount",
        "maxReplicaCount",
        scaleTargetRef=keep("kind", "name"),
    )
)


class Bounds(NamedTuple):
    target: str
    """As `Kind/namespace/name`."""
    least: int
    most: int


def read_bounds(namespace: str, manifest: Manifest) -> Bounds | None:
    """None where they are no numbers, as in a template, or allow no pod."""
    spec: Any = manifest.get("spec")
    is_keda = manifest.get("kind") == "ScaledObject"
    defaults = (
        {"minReplicaCount": 0, "maxReplicaCount": 100} if is_keda else {"minReplicas": 1, "maxReplicas": None}
    )
    least, most = (
        default if (given := field_at(spec, name)) is None else given for name, default in defaults.items()
    )
    kind, name = (text_at(spec, "scaleTargetRef", field) for field in ("kind", "name"))
    target = f"{kind or 'Deployment'}/{namespace}/{name}"
    return Bounds(target, least, most) if type(least) is type(most) is int and most > 0 else None
