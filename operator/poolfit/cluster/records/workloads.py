"""What is kept of a workload that is given as a template."""

from dataclasses import dataclass
from typing import Any

from poolfit.cluster.records.pod_requirements import WorkloadShape, requirements_of, shared
from poolfit.pods.effective import effective, footprint
from poolfit.pods.policies import Policies
from poolfit.pods.versions import Rules
from poolfit.pods.workloads import read_workload
from poolfit.schema import FieldError, InvalidObject, Manifest, Model, parse

_NEVER_BOUND = "a claim of each replica's own"


class _Spec(Model):
    replicas: Any = None  # only zero matters, so a placeholder does no harm
    parallelism: Any = None
    suspend: Any = None
    volume_claim_templates: tuple[Any, ...] = ()


class _Condition(Model):
    type: str = ""


class _Status(Model):
    conditions: tuple[_Condition, ...] = ()


class _Envelope(Model):
    spec: _Spec = _Spec()
    status: _Status = _Status()


@dataclass(frozen=True, slots=True)
class WorkloadTemplate:
    workload: WorkloadShape
    claims: tuple[str, ...]
    is_idle: bool
    """It asks for no pod at present."""
    refusals: tuple[FieldError, ...]


def read_workload_template(
    kind: str, key: str, manifest: Manifest, policies: Policies, rules: Rules
) -> WorkloadTemplate | None:
    """None for one that has finished, or that only repeats the template of its owner."""
    namespace = key.partition("/")[0]
    workload, envelope = read_workload(kind, manifest, rules), parse(_Envelope, manifest)
    spec = envelope.spec
    has_finished = any(condition.type in ("Complete", "Failed") for condition in envelope.status.conditions)
    if has_finished or workload.repeats_its_owner:
        return None
    admission = policies.admit(namespace, workload, rules)
    if admission.template_errors:
        raise InvalidObject(*admission.template_errors)
    pod = admission.spec
    demand = requirements_of(pod, footprint(effective("requests", pod, rules)), pod.node_name)
    claims = tuple(f"{namespace}/{name}" for name in pod.claim_names(_NEVER_BOUND))
    return WorkloadTemplate(
        shared(WorkloadShape, f"{kind}/{key}", demand),
        claims + ((_NEVER_BOUND,) if spec.volume_claim_templates else ()),
        is_idle=kind == "PodTemplate" or 0 in (spec.replicas, spec.parallelism) or spec.suspend is True,
        refusals=admission.pod_errors,
    )
