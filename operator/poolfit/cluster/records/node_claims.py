"""What is kept of one of Karpenter's NodeClaims."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from pydantic import Field

from poolfit.api.v1alpha1.node_pool import RequirementSpec
from poolfit.api.v1alpha1.snapshot import IDENTITY, keep, kept_fields
from poolfit.cluster.records.nodes import Node, with_normal_keys
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.taints import Taint
from poolfit.schema import Labels, Manifest, Model, Moment, ObjectMeta, Resources, parse

# After this Karpenter deletes a NodeClaim that has not registered. For initialization it waits for ever.
LONGEST_START_SECONDS = 15 * 60

# These are worked out from the objects, so that a supposed change can undo them.
_DRIFT_BY_OBJECTS = ("NodePoolDrifted", "RequirementsDrifted", "NodeClassDrift")
_LONGEST_MESSAGE = 300
# The number of an account or a subscription, and an encoded message.
_PRIVATE = re.compile(r"\b[0-9]{12}\b|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|[\w-]{64,}")


def without_account(message: object) -> str:
    """A cloud's message goes into snapshots, and into the Events of other teams' namespaces."""
    text = _PRIVATE.sub("***", " ".join(str(message).split()))
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[: _LONGEST_MESSAGE - 3]}..."


NODE_CLAIM_FIELDS = keep(
    metadata=keep(*IDENTITY, "creationTimestamp", labels=keep(labels.NODEPOOL)),
    status=keep("nodeName", conditions=keep("type", "status", "reason", "lastTransitionTime")),
)
_UNTIL_INITIALIZED = keep(
    metadata=keep(*IDENTITY, "creationTimestamp", "labels"),
    spec=keep("requirements", "resources", "taints"),
    status=keep(
        *("providerID", "nodeName", "capacity", "allocatable"),
        conditions=keep("type", "status", "reason", "lastTransitionTime", message=without_account),
    ),
)


class _Metadata(ObjectMeta):
    labels: Labels = Field(default_factory=dict)
    creation_timestamp: Moment | None = None


class _Condition(Model):
    type: str = ""
    status: str | bool = ""  # unquoted in YAML, True is a boolean
    reason: str = ""
    message: str = ""
    last_transition_time: Moment | None = None

    @property
    def holds(self) -> bool:
        return str(self.status) == "True"


class _Status(Model):
    conditions: tuple[_Condition, ...] = ()
    provider_id: str = Field("", alias="providerID")
    node_name: str = ""
    capacity: Resources = ResourceList()
    allocatable: Resources = ResourceList()

    def condition(self, name: str) -> _Condition:
        return next((each for each in self.conditions if each.type == name), _Condition())


class _NodeClaimManifest(Model):
    metadata: _Metadata
    status: _Status = _Status()


class _Requests(Model):
    requests: Resources = ResourceList()


class _Spec(Model):
    requirements: tuple[RequirementSpec, ...] = ()
    resources: _Requests = _Requests()
    taints: tuple[Taint, ...] = ()


class Stage(Enum):
    """At which a NodeClaim has failed."""

    LAUNCH = auto()
    CAPACITY = auto()
    REGISTRATION = auto()


@dataclass(frozen=True, slots=True)
class LaunchFailure:
    claim: str
    pool: str
    """Karpenter's."""
    stage: Stage
    since: int | None
    message: str
    """The cloud's or Karpenter's, if there is one."""
    requirements: Clause = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Start:
    """Of a NodeClaim that is not initialized yet."""

    created: int | None
    node_name: str
    provider_id: str
    requirements: Clause
    requests: ResourceList
    allocatable: ResourceList
    failure: LaunchFailure | None
    is_unregistered: bool
    """It is launched, and no Node has come."""
    node: Node | None
    """The one that Karpenter counts on meanwhile."""


@dataclass(frozen=True, slots=True)
class StoredClaim:
    pool: str
    launched: int | None
    startup_seconds: int | None
    """From its creation until its Node was initialized."""
    start: Start | None
    drifted: tuple[str, str] | None = None
    """Its Node and Karpenter's reason, if that lies in the cloud."""


def read_node_claim(manifest: Manifest) -> StoredClaim:
    claim = parse(_NodeClaimManifest, manifest)
    pool, created = claim.metadata.labels.get(labels.NODEPOOL, ""), claim.metadata.creation_timestamp
    launched, initialized = map(claim.status.condition, ("Launched", "Initialized"))
    launched_at = launched.last_transition_time if launched.holds else None
    if not initialized.holds:
        spec = parse(_Spec, manifest.get("spec") or {}, "spec", lenient=True)
        return StoredClaim(pool, launched_at, None, _start(claim, spec, pool))
    end = initialized.last_transition_time
    seconds = end - created if created and end and end >= created else None
    drifted = claim.status.condition("Drifted")
    is_by_cloud = drifted.holds and drifted.reason not in _DRIFT_BY_OBJECTS
    return StoredClaim(
        pool, launched_at, seconds, None, (claim.status.node_name, drifted.reason) if is_by_cloud else None
    )


def add_to_node_claim(manifest: Manifest, record: StoredClaim, item: dict[str, Any]) -> None:
    if record.start:
        item |= kept_fields(manifest, _UNTIL_INITIALIZED)


def _start(claim: _NodeClaimManifest, spec: _Spec, pool: str) -> Start:
    meta, status = claim.metadata, claim.status
    launched, registered = map(status.condition, ("Launched", "Registered"))
    requirements = tuple(Requirement.of(r.key, r.operator, r.values) for r in spec.requirements)
    created = meta.creation_timestamp or launched.last_transition_time
    failure = None
    # A launch that fails leaves its condition Unknown, with the error as its reason.
    has_reason = launched.reason not in ("", "AwaitingReconciliation")
    for stage, condition, has_failed in (
        (Stage.REGISTRATION, registered, str(registered.status) == "False"),
        (Stage.LAUNCH, launched, str(launched.status) == "False" or (has_reason and not launched.holds)),
    ):
        if has_failed:
            since, said = condition.last_transition_time or created, condition.message or condition.reason
            failure = LaunchFailure(meta.name, pool, stage, since, without_account(said), requirements)
    is_unregistered = launched.holds and not (registered.holds or status.node_name)
    node = None
    if is_unregistered and pool and status.allocatable and not meta.deletion_timestamp:
        given = with_normal_keys({labels.HOSTNAME: meta.name, **meta.labels})
        given.pop(labels.INITIALIZED, None)
        ready = Node.ready(given, spec.taints, status.capacity or status.allocatable, status.allocatable)
        node = replace(ready, readiness="False", settled=False, created=created, is_in_flight=True)
    return Start(
        created=created,
        node_name=status.node_name,
        provider_id=status.provider_id,
        requirements=requirements,
        requests=spec.resources.requests,
        allocatable=status.allocatable,
        failure=failure,
        is_unregistered=is_unregistered,
        node=node,
    )
