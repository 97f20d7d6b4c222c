"""What is kept of a PersistentVolume."""

from pydantic import Field

from poolfit.providers.registry import LABELS
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause, NodeSelector
from poolfit.scheduling.requirements import Requirement
from poolfit.schema import Labels, Manifest, Model, parse

# The claim's `namespace/name`, and the alternatives among nodes.
Volume = tuple[str, tuple[Clause, ...]]


class _Metadata(Model):
    labels: Labels = Field(default_factory=dict)


class _ClaimRef(Model):
    namespace: str = "default"
    name: str = ""


class _NodeAffinity(Model):
    required: NodeSelector | None = None


class _Spec(Model):
    claim_ref: _ClaimRef | None = None
    node_affinity: _NodeAffinity = _NodeAffinity()


class _Status(Model):
    phase: str = ""


class _VolumeManifest(Model):
    metadata: _Metadata
    spec: _Spec = _Spec()
    status: _Status = _Status()


def read_volume(manifest: Manifest) -> Volume | None:
    """None for one that serves no claim. A released volume still names its last one."""
    volume = parse(_VolumeManifest, manifest)
    claim, required = volume.spec.claim_ref, volume.spec.node_affinity.required
    if claim is None or volume.status.phase in ("Released", "Failed"):
        return None
    # Older provisioners give the zone as a label, with `__` between several.
    zones = next(
        (v for key, v in volume.metadata.labels.items() if LABELS.normalized(key) == labels.ZONE), None
    )
    by_label = (Requirement.of(labels.ZONE, "In", zones.split("__")),) if zones else ()
    return f"{claim.namespace}/{claim.name}", required.clauses(LABELS) if required else (by_label,)
