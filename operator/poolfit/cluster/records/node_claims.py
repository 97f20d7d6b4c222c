"""What is kept of one of Karpenter's NodeClaims."""

from dataclasses import dataclass

from pydantic import AwareDatetime, Field

from poolfit.api.v1alpha1.snapshot import IDENTITY, keep
from poolfit.scheduling import labels
from poolfit.schema import Labels, Manifest, Model, parse

NODE_CLAIM_FIELDS = keep(
    metadata=keep(*IDENTITY, "creationTimestamp", labels=keep(labels.NODEPOOL)),
    status=keep(conditions=keep("type", "status", "lastTransitionTime")),
)


class _Metadata(Model):
    labels: Labels = Field(default_factory=dict)
    creation_timestamp: AwareDatetime | None = None


class _Condition(Model):
    type: str = ""
    status: str | bool = ""
    last_transition_time: AwareDatetime | None = None


class _Status(Model):
    conditions: tuple[_Condition, ...] = ()


class _NodeClaimManifest(Model):
    metadata: _Metadata
    status: _Status = _Status()


@dataclass(frozen=True, slots=True)
class StoredClaim:
    pool: str
    startup_seconds: int | None
    """From its creation until its Node was initialized."""


def read_node_claim(manifest: Manifest) -> StoredClaim:
    claim = parse(_NodeClaimManifest, manifest)
    true = (each for each in claim.status.conditions if str(each.status) == "True")
    start = claim.metadata.creation_timestamp
    end = next((each.last_transition_time for each in true if each.type == "Initialized"), None)
    seconds = int((end - start).total_seconds()) if start and end and end >= start else None
    return StoredClaim(claim.metadata.labels.get(labels.NODEPOOL, ""), seconds)
