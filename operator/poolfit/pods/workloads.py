"""A Pod, or any kind that holds a pod template."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from poolfit.pods.spec import PodSpec
from poolfit.pods.status import NO_STATUS, PodStatus
from poolfit.pods.unrounded import requests_summed_before_rounding
from poolfit.pods.versions import Rules
from poolfit.quantities import ResourceList
from poolfit.schema import Model, ObjectMeta, descend, parse

_USUAL = ("spec", "template")

# Where each kind keeps the object that has the pod's `metadata` and `spec`.
TEMPLATE_PATHS: dict[str, tuple[str, ...]] = {
    "Pod": (),
    "PodTemplate": ("template",),
    "ReplicationController": _USUAL,
    "DaemonSet": _USUAL,
    "Deployment": _USUAL,
    "ReplicaSet": _USUAL,
    "StatefulSet": _USUAL,
    "Job": _USUAL,
    "CronJob": ("spec", "jobTemplate", *_USUAL),
}

ROLLOUT, SCALED_JOB = "Rollout", "ScaledJob"

# A kind, and that of an owner whose present and past templates it only repeats.
_REPEATERS = (("ReplicaSet", "Deployment"), ("ReplicaSet", ROLLOUT), ("Configuration", "Service"))


def template_path(kind: str) -> tuple[str, ...]:
    """Also of other projects' kinds."""
    return TEMPLATE_PATHS.get(kind, ("spec", "jobTargetRef", "template") if kind == SCALED_JOB else _USUAL)


class _Envelope(Model):
    metadata: ObjectMeta = ObjectMeta()


class TemplateMeta(Model):
    labels: dict[str, Any] = Field(default_factory=dict)
    annotations: dict[str, Any] = Field(default_factory=dict)


class _PodEnvelope(_Envelope):
    status: PodStatus = NO_STATUS


@dataclass(frozen=True, slots=True)
class Workload:
    """An object's kind and metadata, with the spec of its pod."""

    kind: str
    metadata: ObjectMeta
    spec: PodSpec
    status: PodStatus
    unrounded_requests: ResourceList | None
    """The containers' sum, for a new Pod with a pod level."""

    @property
    def is_admitted(self) -> bool:
        return self.kind == "Pod" and bool(self.metadata.uid)

    @property
    def repeats_its_owner(self) -> bool:
        owner = self.metadata.controller
        return (self.kind, owner and owner.kind) in _REPEATERS

    @property
    def spec_path(self) -> str:
        return ".".join((*template_path(self.kind), "spec"))


def read_template_meta(kind: str, manifest: Mapping[str, Any]) -> TemplateMeta:
    path = template_path(kind)
    given = descend(manifest, path).get("metadata") or {}
    return parse(TemplateMeta, given, at=".".join((*path, "metadata")))


def read_workload(kind: str, manifest: Mapping[str, Any], rules: Rules) -> Workload:
    path = (*template_path(kind), "spec")
    envelope = parse(_PodEnvelope if kind == "Pod" else _Envelope, manifest)
    written = descend(manifest, path)
    spec = parse(PodSpec, written, at=".".join(path))
    is_new = not envelope.metadata.uid
    if is_new and not rules.pod_level_resources:
        spec = spec.model_copy(update={"resources": None})
    unrounded = (
        requests_summed_before_rounding(written) if is_new and kind == "Pod" and spec.resources else None
    )
    return Workload(kind, envelope.metadata, spec, getattr(envelope, "status", NO_STATUS), unrounded)
