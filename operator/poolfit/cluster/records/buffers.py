"""What is kept of a CapacityBuffer: room that Karpenter launches for pods which never exist."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import NonNegativeInt

from poolfit.api.v1alpha1.snapshot import keep
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.workloads import WorkloadTemplate
from poolfit.quantities import PODS, ResourceList
from poolfit.schema import FieldError, InvalidObject, Manifest, Model, Resources, parse

BUFFER = "CapacityBuffer"
BUFFER_FIELDS = keep(spec=keep("podTemplateRef", "scalableRef", "replicas", "percentage", "limits"))


class _Reference(Model):
    kind: str = "PodTemplate"
    name: str


class _Spec(Model):
    pod_template_ref: _Reference | None = None
    scalable_ref: _Reference | None = None
    replicas: NonNegativeInt | None = None
    percentage: NonNegativeInt | None = None
    limits: Resources = ResourceList()


class _BufferManifest(Model):
    spec: _Spec


@dataclass(frozen=True, slots=True)
class Buffer:
    target: str
    """The template of its pods, as `Kind/namespace/name`."""
    replicas: int | None
    percentage: int | None
    """Of the target's replicas."""
    limits: ResourceList

    def template(self, key: str, templates: Mapping[str, WorkloadTemplate]) -> WorkloadTemplate | None:
        """None where the input lacks its target. Its pods have no volumes."""
        if (target := templates.get(self.target)) is None:
            return None
        workload = target.workload.with_owner(f"{BUFFER}/{key}").with_volumes(())
        return WorkloadTemplate(
            workload, self.places(workload, 1 if target.replicas is None else target.replicas)
        )

    def places(self, workload: WorkloadShape, replicas_of_target: int) -> int:
        size = workload.requirements.footprint
        wanted = [] if self.replicas is None else [self.replicas]
        if self.percentage is not None:
            wanted.append(-(-replicas_of_target * self.percentage // 100))
        most = [amount // size[name] for name, amount in self.limits.items() if name in size and name != PODS]
        return min(most + sorted(wanted)[-1:], default=0)


def read_buffer(namespace: str, manifest: Manifest) -> Buffer:
    spec = parse(_BufferManifest, manifest).spec
    reference = spec.pod_template_ref or spec.scalable_ref
    if not reference or (spec.pod_template_ref and spec.scalable_ref):
        raise InvalidObject(FieldError("spec", "must have either podTemplateRef or scalableRef"))
    percentage = spec.percentage if spec.scalable_ref else None
    return Buffer(f"{reference.kind}/{namespace}/{reference.name}", spec.replicas, percentage, spec.limits)


def is_buffer(workload: WorkloadShape) -> bool:
    return workload.owner.startswith(f"{BUFFER}/")
