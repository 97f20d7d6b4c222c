"""What is kept of a PriorityClass."""

from collections.abc import Mapping

from poolfit.api.v1alpha1.snapshot import keep
from poolfit.cluster.records.pod_requirements import Priority
from poolfit.schema import Manifest, Model, parse

PRIORITY_CLASS_FIELDS = keep("value", "globalDefault", "preemptionPolicy")


class PriorityClass(Model):
    value: int
    global_default: bool = False
    preemption_policy: str = ""


_BUILT_IN = {
    "system-cluster-critical": PriorityClass(value=2_000_000_000),
    "system-node-critical": PriorityClass(value=2_000_001_000),
}
_NONE = PriorityClass(value=0)


def read_priority_class(manifest: Manifest) -> PriorityClass:
    return parse(PriorityClass, manifest)


def resolved(classes: Mapping[str, PriorityClass], priority: Priority) -> PriorityClass | None:
    """What the scheduler sees of a pod. None if its class is not known."""
    found = PriorityClass(value=priority.value) if priority.value is not None else None
    found = found or priority_class(classes, priority.class_name)
    return (
        PriorityClass(value=found.value, preemption_policy="Never")
        if found and priority.never_preempts
        else found
    )


def priority_class(classes: Mapping[str, PriorityClass], name: str) -> PriorityClass | None:
    """As admission finds it for a new pod."""
    if name:
        return classes.get(name) or _BUILT_IN.get(name)
    return min((c for c in classes.values() if c.global_default), key=lambda c: c.value, default=_NONE)
