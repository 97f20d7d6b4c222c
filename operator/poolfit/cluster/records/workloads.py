"""What is kept of a workload that is given as a template."""

from dataclasses import dataclass, field, replace
from typing import Any, cast

from poolfit.cluster.records.karpenter import KarpenterSettings, controller_variables, is_controller
from poolfit.cluster.records.labels import object_labels
from poolfit.cluster.records.pod_requirements import WorkloadShape, requirements_of, shared
from poolfit.cluster.records.pods import REVISION_LABEL, TEMPLATE_HASHES
from poolfit.cluster.records.policies.quotas import unstated_amounts
from poolfit.cluster.records.policies.strategies import Strategy, TemplateMarks, read_marks, read_strategy
from poolfit.cluster.records.storage.claims import ClaimTemplates, ephemeral_claims, read_claim_template
from poolfit.pods.admission import template_errors
from poolfit.pods.effective import effective, footprint
from poolfit.pods.policies import Policies
from poolfit.pods.versions import Rules
from poolfit.pods.workloads import (
    ROLLOUT,
    SCALED_JOB,
    Workload,
    read_template_meta,
    read_workload,
    template_path,
)
from poolfit.quantities import ResourceList
from poolfit.scheduling.labels import DO_NOT_DISRUPT
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.selectors import ObjectLabels
from poolfit.scheduling.topology import Constraint
from poolfit.schema import FieldError, InvalidObject, Manifest, Model, field_at, parse, text_at

# No name or label value can be these.
_NEW, _NEXT = "(new)", "(next)"
# What each kind's controller adds to the labels of its template, with values that no pod has yet.
_JOB_LABELS = tuple(
    f"{p}{name}" for p in ("", "batch.kubernetes.io/") for name in ("controller-uid", "job-name")
)
_ADDED_LABELS = {
    **{kind: (label,) for kind, label in TEMPLATE_HASHES.items()},
    "StatefulSet": (REVISION_LABEL, "statefulset.kubernetes.io/pod-name"),
    "Job": _JOB_LABELS,
    "CronJob": _JOB_LABELS,
    SCALED_JOB: _JOB_LABELS,
}


class _Spec(Model):
    replicas: Any = None  # a placeholder in a file is no reason to refuse the workload
    parallelism: Any = None
    completions: Any = None
    suspend: Any = None
    ordinals: Any = None
    volume_claim_templates: tuple[Any, ...] = ()


class _Condition(Model):
    type: str = ""


class _Status(Model):
    conditions: tuple[_Condition, ...] = ()


class _Envelope(Model):
    spec: _Spec = _Spec()
    status: _Status = _Status()


class _Reference(Model):
    kind: str = "Deployment"
    name: str


@dataclass(frozen=True, slots=True)
class WorkloadRef:
    """A Rollout that runs the template of another workload in its namespace."""

    kind: str
    name: str
    replicas: int | None


@dataclass(frozen=True, slots=True)
class WorkloadTemplate:
    """The pod that a workload would make, after admission."""

    workload: WorkloadShape
    replicas: int | None = None
    """How many pods it asks for at once, where it says."""
    refusals: tuple[FieldError, ...] = ()
    kept_claims: int = 0
    """For how many absent pods of a StatefulSet such claims wait."""
    run_by: str | None = None
    """The Rollout that refers to it, and whose pods they are."""
    limits: ResourceList = field(default_factory=ResourceList)
    unstated: frozenset[str] = frozenset()
    """The amounts that a ResourceQuota may insist on, and that some container lacks."""
    is_running_pod: bool = False
    """It only stands for pods that must be able to start again, and asks for none."""
    strategy: Strategy | None = None
    is_stored: bool = False
    """It comes from the cluster, so the pods that run may have been made from it."""

    @property
    def is_idle(self) -> bool:
        return self.replicas == 0


@dataclass(frozen=True, slots=True)
class StoredWorkload:
    """A workload as it is written. What its pods become depends on the policies in force."""

    written: Workload
    replicas: int | None
    labels: ObjectLabels
    claim_templates: ClaimTemplates
    karpenter: KarpenterSettings | None
    """If it is the Deployment of Karpenter's controller."""
    claim_prefixes: tuple[str, ...]
    """The names of a StatefulSet's claim templates."""
    ordinals: range
    do_not_disrupt: bool
    strategy: Strategy | None
    marks: TemplateMarks
    _last: list[Any] = field(default_factory=list, init=False, compare=False, repr=False)
    """The policies that it was last admitted under, and the result. Every view of a state asks again."""

    def admitted(
        self, key: str, policies: Policies, rules: Rules
    ) -> tuple[WorkloadTemplate, tuple[str, ...]]:
        """Also the claims that its pod spec names."""
        given = key, rules, policies.partial, dict(policies.limit_ranges), dict(policies.runtime_classes)
        if self._last[:1] != [given]:
            self._last[:] = given, self._admit(key, policies, rules)
        return cast(tuple[WorkloadTemplate, tuple[str, ...]], self._last[1])

    def _admit(self, key: str, policies: Policies, rules: Rules) -> tuple[WorkloadTemplate, tuple[str, ...]]:
        namespace = key.partition("/")[0]
        admission = policies.admit(namespace, self.written, rules)
        pod = admission.spec
        requirements = requirements_of(
            pod,
            footprint(effective("requests", pod, rules)),
            self.labels,
            is_stored=False,
            node_name=pod.node_name,
            assumed_class=policies.assumed_class(self.written),
            do_not_disrupt=self.do_not_disrupt,
        )
        shape = shared(WorkloadShape, f"{self.written.kind}/{key}", requirements, self.labels)
        claims = tuple(f"{namespace}/{name}" for name in pod.claim_names(_NEW))
        limits, unstated = effective("limits", pod, rules), unstated_amounts(pod)
        template = WorkloadTemplate(
            shape, self.replicas, admission.pod_errors, limits=limits, unstated=unstated
        )
        return replace(template, strategy=self.strategy, is_stored=bool(self.written.metadata.uid)), claims


def of_next_revision(workload: WorkloadShape) -> WorkloadShape:
    """A template's pod with a hash of its own, by which matchLabelKeys tells it from the others."""

    def renamed(term: Constraint) -> Constraint:
        if not (term.selector and term.selector.labels):
            return term
        clause = tuple(
            Requirement.of(r.key, "NotIn" if r.complement else "In", [_NEXT]) if _NEW in r.values else r
            for r in term.selector.labels
        )
        return replace(term, selector=replace(term.selector, labels=clause))

    own = workload.labels
    values = tuple(_NEXT if value == _NEW else value for value in own.values)
    workload = workload.with_labels(shared(ObjectLabels, own.namespace, own.keys, values, own.known))
    return workload.with_requirements(constraints=tuple(map(renamed, workload.requirements.constraints)))


def has_containers(kind: str, manifest: Manifest) -> bool:
    return bool(field_at(manifest, *template_path(kind), "spec", "containers"))


def read_workload_ref(kind: str, manifest: Manifest) -> WorkloadRef | None:
    """None unless it is a Rollout that has one in place of a template."""
    spec = manifest.get("spec")
    if (
        kind != ROLLOUT
        or not isinstance(spec, dict)
        or not spec.get("workloadRef")
        or has_containers(kind, manifest)
    ):
        return None
    reference, replicas = parse(_Reference, spec["workloadRef"], at="spec.workloadRef"), spec.get("replicas")
    return WorkloadRef(reference.kind, reference.name, replicas if type(replicas) is int else None)


def read_stored_workload(
    kind: str, namespace: str, manifest: Manifest, rules: Rules
) -> StoredWorkload | None:
    """None for one that has finished, or that only repeats the template of its owner."""
    workload, envelope = read_workload(kind, manifest, rules), parse(_Envelope, manifest)
    spec = envelope.spec
    has_finished = any(condition.type in ("Complete", "Failed") for condition in envelope.status.conditions)
    if has_finished or workload.repeats_its_owner:
        return None
    if errors := template_errors(workload):
        raise InvalidObject(*errors)
    counts = (spec.replicas, spec.parallelism)
    is_idle = kind == "PodTemplate" or 0 in counts or spec.suspend is True
    replicas = 0 if is_idle else next((count for count in counts if type(count) is int), None)
    if replicas and type(spec.completions) is int:  # a Job runs no more than it needs
        replicas = min(replicas, spec.completions)
    karpenter = None
    if kind == "Deployment" and is_controller(
        manifest["metadata"], manifest["spec"]["template"].get("metadata")
    ):
        variables = controller_variables(manifest["spec"]["template"]["spec"])
        karpenter = KarpenterSettings.of(variables, f"{kind}/{namespace}/{workload.metadata.name}")
    meta = read_template_meta(kind, manifest)
    given = dict.fromkeys(_ADDED_LABELS.get(kind, ()), _NEW) | meta.labels
    templates = (
        *ephemeral_claims(namespace, _NEW, workload.spec),
        *(
            (f"{namespace}/{_NEW} {index}", read_claim_template(template))
            for index, template in enumerate(spec.volume_claim_templates)
        ),
    )
    own = object_labels(namespace, given, meta.annotations)
    prefixes = tuple(text_at(template, "metadata", "name") for template in spec.volume_claim_templates)
    start = start if type(start := field_at(spec.ordinals, "start")) is int else 0
    ordinals = range(start, start + (1 if replicas is None else replicas))
    do_not_disrupt = meta.annotations.get(DO_NOT_DISRUPT) == "true"
    strategy, marks = read_strategy(kind, manifest), read_marks(manifest)
    return StoredWorkload(
        workload, replicas, own, templates, karpenter, prefixes, ordinals, do_not_disrupt, strategy, marks
    )
