"""What is kept of a Pod. There are many, so it is little, and equal shapes are shared."""

import re
import sys
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import Field

from poolfit.cluster.records.karpenter import KarpenterSettings, controller_variables, is_controller
from poolfit.cluster.records.labels import object_labels
from poolfit.cluster.records.pod_requirements import (
    Priority,
    WorkloadShape,
    constraints_of,
    priority_of,
    requirements_of,
    shared,
)
from poolfit.cluster.records.storage.claims import ClaimTemplates, ephemeral_claims
from poolfit.pods.effective import effective, footprint
from poolfit.pods.policies import Policies
from poolfit.pods.spec import PodSpec
from poolfit.pods.status import NO_STATUS, PodStatus
from poolfit.pods.validation import validate
from poolfit.pods.versions import Rules
from poolfit.pods.workloads import ROLLOUT, read_workload
from poolfit.providers.registry import LABELS
from poolfit.quantities import ResourceList
from poolfit.quantities.durations import seconds_of
from poolfit.scheduling.affinity import NODE_NAME, node_clauses
from poolfit.scheduling.labels import DELETION_COST, DO_NOT_DISRUPT
from poolfit.scheduling.ports import HostPort
from poolfit.scheduling.selectors import ObjectLabels
from poolfit.scheduling.topology import Constraint, Relation
from poolfit.schema import InvalidObject, Manifest, Model, ObjectMeta, parse

FIRST_GENERATION = "1"
REVISION_LABEL = "controller-revision-hash"
MIRROR_ANNOTATION = "kubernetes.io/config.mirror"
# Each of these kinds names its ReplicaSets after itself and this label of their pods.
TEMPLATE_HASHES = {"Deployment": "pod-template-hash", ROLLOUT: "rollouts-pod-template-hash"}


class _Metadata(ObjectMeta):
    labels: dict[str, Any] = Field(default_factory=dict)
    annotations: dict[str, Any] = Field(default_factory=dict)
    creation_timestamp: str = ""


class _PodManifest(Model):
    metadata: _Metadata
    spec: PodSpec
    status: PodStatus = NO_STATUS


@dataclass(frozen=True, slots=True, eq=False, weakref_slot=True)
class DaemonPod:
    """A pod that belongs to its node: a DaemonSet's, or a static one."""

    key: str
    """The DaemonSet's `namespace/name`, or the static pod's without the name of the node."""
    footprint: ResourceList
    host_ports: tuple[HostPort, ...]
    is_static: bool
    owner_uid: str
    generation: str
    revision: str
    constraints: tuple[Constraint, ...]
    """Only those that keep other pods away."""
    priority: Priority
    labels: ObjectLabels

    def with_labels(self, given: ObjectLabels, size: ResourceList | None = None) -> "DaemonPod":
        origin = self.is_static, self.owner_uid, self.generation, self.revision
        fixed = self.key, size or self.footprint, self.host_ports, *origin, self.constraints, self.priority
        return shared(DaemonPod, *fixed, given)

    def of_any_generation(self) -> "DaemonPod":
        fixed = self.key, self.footprint, self.host_ports, self.is_static, self.owner_uid
        return shared(DaemonPod, *fixed, "", "", self.constraints, self.priority, self.labels)


@dataclass(frozen=True, slots=True, eq=False, weakref_slot=True)
class PodShape:
    """What replicas have in common."""

    requests: ResourceList
    role: DaemonPod | WorkloadShape
    is_outdated: bool
    """Its template is replaced or removed, so it takes room but need not start again."""
    is_terminating: bool
    do_not_disrupt: bool
    """For good, and not only for a duration."""
    deletion_cost: int
    is_unready: bool

    def with_role(self, role: DaemonPod | WorkloadShape) -> "PodShape":
        return shared(PodShape, self.requests, role, self.is_outdated, *self._marks)

    def outdated(self) -> "PodShape":
        return shared(PodShape, self.requests, self.role, True, *self._marks)

    @property
    def _marks(self) -> tuple[object, ...]:
        return self.is_terminating, self.do_not_disrupt, self.deletion_cost, self.is_unready

    @property
    def owner(self) -> str:
        role = self.role
        if isinstance(role, DaemonPod):
            return f"{'Pod' if role.is_static else 'DaemonSet'}/{role.key}"
        return role.owner

    @property
    def daemon_pod(self) -> DaemonPod | None:
        return self.role if isinstance(self.role, DaemonPod) else None

    @property
    def workload(self) -> WorkloadShape | None:
        return self.role if isinstance(self.role, WorkloadShape) else None

    @property
    def footprint(self) -> ResourceList:
        return self.role.footprint if isinstance(self.role, DaemonPod) else self.role.requirements.footprint

    @property
    def host_ports(self) -> tuple[HostPort, ...]:
        return self.role.host_ports if isinstance(self.role, DaemonPod) else self.role.requirements.host_ports

    @property
    def priority(self) -> Priority:
        return self.role.priority if isinstance(self.role, DaemonPod) else self.role.requirements.priority

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        return (
            self.role.constraints if isinstance(self.role, DaemonPod) else self.role.requirements.constraints
        )

    @property
    def repulsions(self) -> tuple[Constraint, ...]:
        """Its required anti-affinity, which holds for the pods that come after it too."""
        return _repulsions(self.constraints)


@dataclass(frozen=True, slots=True, kw_only=True)
class Pod:
    namespace: str
    node: str
    """Empty until it is bound."""
    shape: PodShape
    is_pending: bool
    """Short of a node, which one that is leaving, gated or about to preempt others is not."""
    nominated_node: str = ""
    """Where the scheduler holds room for it, while the pods that it preempts end."""
    claims: tuple[str, ...] = ()
    claim_templates: ClaimTemplates = ()
    """Of its ephemeral volumes, until it is bound."""
    created: str = ""
    """Kept only for a DaemonPod, a Pending pod and Karpenter's controller."""
    target: str = ""
    """The node that a DaemonSet's pod waits for."""
    protected_seconds: int = 0
    """From its start, by a do-not-disrupt that is a duration."""
    karpenter: KarpenterSettings | None = None
    """If it is Karpenter's controller."""


def pod_shape(
    requests: ResourceList,
    role: DaemonPod | WorkloadShape,
    *,
    is_terminating: bool = False,
    do_not_disrupt: bool = False,
    deletion_cost: int = 0,
    is_unready: bool = False,
) -> PodShape:
    return shared(PodShape, requests, role, False, is_terminating, do_not_disrupt, deletion_cost, is_unready)


def new_pod(workload: WorkloadShape) -> PodShape:
    pod = workload.requirements
    return pod_shape(pod.footprint, workload, do_not_disrupt=pod.do_not_disrupt)


def _repulsions(constraints: tuple[Constraint, ...]) -> tuple[Constraint, ...]:
    return constraints and tuple(
        c for c in constraints if c.is_required and c.relation is Relation.ANTI_AFFINITY
    )


_footprint = lru_cache(maxsize=16384)(footprint)


def read_pod(namespace: str, manifest: Manifest, policies: Policies, rules: Rules) -> Pod | None:
    """None for a pod that has finished."""
    pod = parse(_PodManifest, manifest)
    if pod.status.is_terminal:
        return None
    meta, spec = pod.metadata, pod.spec
    assumed_class = None
    if not meta.uid:
        written = read_workload("Pod", manifest, rules)
        spec, assumed_class = policies.admit(namespace, written, rules).spec, policies.assumed_class(written)
        # A policy's refusal is no reason to leave out a pod that the input says is there; nonsense is.
        if errors := tuple(validate(spec, "spec", is_template=False)):
            raise InvalidObject(*errors)
    requests = effective("requests", spec, rules, pod.status)
    size = _footprint(requests)
    own = object_labels(namespace, meta.labels, meta.annotations)
    daemon_pod = _daemon_pod(meta, spec, size, own)
    do_not_disrupt = meta.annotations.get(DO_NOT_DISRUPT) == "true"
    role = daemon_pod or shared(
        WorkloadShape,
        _owner(namespace, meta),
        requirements_of(
            spec,
            size,
            own,
            is_stored=bool(meta.uid),
            assumed_class=assumed_class,
            do_not_disrupt=do_not_disrupt,
        ),
        own,
    )
    is_queued = not (spec.node_name or meta.deletion_timestamp or spec.scheduling_gates)
    nominated_node = pod.status.nominated_node_name if is_queued else ""
    is_pending = is_queued and not nominated_node
    karpenter = None
    # A chart's hooks carry its labels too.
    if is_controller(manifest["metadata"]) and not (meta.controller and meta.controller.kind == "Job"):
        karpenter = KarpenterSettings.of(controller_variables(manifest["spec"]), _owner(namespace, meta))
    return Pod(
        karpenter=karpenter,
        namespace=sys.intern(namespace),
        node=sys.intern(spec.node_name),
        shape=pod_shape(
            requests,
            role,
            is_terminating=bool(meta.deletion_timestamp),
            do_not_disrupt=do_not_disrupt,
            deletion_cost=_deletion_cost(meta),
            is_unready=pod.status.is_unready and not daemon_pod,  # which would outdate every pool
        ),
        is_pending=is_pending,
        protected_seconds=seconds_of(str(meta.annotations.get(DO_NOT_DISRUPT))),
        nominated_node=nominated_node,
        claims=tuple(f"{namespace}/{name}" for name in spec.claim_names(meta.name)),
        claim_templates=() if spec.node_name else ephemeral_claims(namespace, meta.name, spec),
        created=meta.creation_timestamp if daemon_pod or karpenter or is_pending else "",
        target=_target(spec) if daemon_pod and is_pending else "",
    )


def _deletion_cost(meta: _Metadata) -> int:
    given = str(meta.annotations.get(DELETION_COST))
    return int(given) if re.fullmatch("[+-]?[0-9]{1,10}", given) else 0


def _target(spec: PodSpec) -> str:
    clauses = node_clauses("", {}, spec.affinity, LABELS)
    return next((name for clause in clauses for r in clause if r.key == NODE_NAME for name in r.values), "")


def _owner(namespace: str, meta: _Metadata) -> str:
    owner = meta.controller
    if owner is None:
        return f"Pod/{namespace}/{meta.name}"
    if owner.kind == "ReplicaSet":
        for kind, label in TEMPLATE_HASHES.items():
            if owner.name.endswith(suffix := f"-{meta.labels.get(label)}"):
                return f"{kind}/{namespace}/{owner.name.removesuffix(suffix)}"
    return f"{owner.kind}/{namespace}/{owner.name}"


def _daemon_pod(meta: _Metadata, spec: PodSpec, size: ResourceList, own: ObjectLabels) -> DaemonPod | None:
    owner = meta.controller
    if owner and owner.kind == "DaemonSet":
        generation = str(meta.labels.get("pod-template-generation", FIRST_GENERATION))
        name, origin = owner.name, (False, owner.uid, generation, str(meta.labels.get(REVISION_LABEL, "")))
    elif (owner and owner.kind == "Node") or MIRROR_ANNOTATION in meta.annotations:
        name, origin = meta.name.removesuffix(f"-{spec.node_name}"), (True, "", "", "")
    else:
        return None
    repulsions = _repulsions(constraints_of(spec, own, is_stored=bool(meta.uid)))
    key = f"{own.namespace}/{name}"
    return shared(DaemonPod, key, size, spec.host_ports, *origin, repulsions, priority_of(spec), own)


def daemon_pod_of(key: str, uid: str, generation: str, spec: PodSpec, own: ObjectLabels) -> DaemonPod:
    """From an admitted template. Its size is for the caller to give."""
    repulsions = _repulsions(constraints_of(spec, own, is_stored=False))
    origin = False, uid, generation, ""
    return shared(
        DaemonPod, key, ResourceList(), spec.host_ports, *origin, repulsions, priority_of(spec), own
    )
