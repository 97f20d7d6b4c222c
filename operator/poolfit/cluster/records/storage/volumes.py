"""What is kept of a PersistentVolume."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass

from poolfit.api.v1alpha1.snapshot import IDENTITY, keep
from poolfit.cluster.records.labels import LabelledMeta
from poolfit.cluster.records.pod_requirements import ANYWHERE, Reach
from poolfit.cluster.records.storage.classes import IN_TREE_SOURCES
from poolfit.providers.registry import LABELS
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import NODE_NAME, NodeSelector
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.selectors import ObjectLabels
from poolfit.schema import Manifest, Model, Resources, parse

STORAGE = "storage"
FILESYSTEM = "Filesystem"
FOR_MANY_NODES = frozenset({"ReadWriteMany", "ReadOnlyMany"})

_PLACES = (labels.ZONE, labels.REGION)
_UNLABELLED_NODE = tuple(Requirement.of(key, "DoesNotExist") for key in _PLACES)

VOLUME_FIELDS = keep(
    metadata=keep(*IDENTITY, labels=keep(*_PLACES, *(k for k, v in LABELS.aliases.items() if v in _PLACES))),
    spec=keep(
        *("nodeAffinity", "storageClassName", "capacity", "accessModes", "volumeMode"),
        "volumeAttributesClassName",
        claimRef=keep("namespace", "name"),
        csi=keep("driver"),
        **{source: {} for source in IN_TREE_SOURCES},
    ),
    status=keep("phase"),
)


class _ClaimRef(Model):
    namespace: str = "default"
    name: str = ""


class _NodeAffinity(Model):
    required: NodeSelector | None = None


class _Csi(Model):
    driver: str = ""


class _Spec(Model):
    claim_ref: _ClaimRef | None = None
    node_affinity: _NodeAffinity = _NodeAffinity()
    csi: _Csi = _Csi()
    storage_class_name: str = ""
    volume_attributes_class_name: str = ""
    capacity: Resources = ResourceList()
    access_modes: tuple[str, ...] = ()
    volume_mode: str = FILESYSTEM


class _Status(Model):
    phase: str = ""


class _VolumeManifest(Model):
    metadata: LabelledMeta
    spec: _Spec = _Spec()
    status: _Status = _Status()


@dataclass(frozen=True, slots=True, kw_only=True)
class Offer:
    """What a claim may ask of a volume that no claim has yet."""

    class_name: str
    attributes_class: str
    size: int
    access_modes: frozenset[str]
    volume_mode: str
    labels: ObjectLabels


@dataclass(frozen=True, slots=True)
class Volume:
    claim: str | None
    """Its claim's `namespace/name`."""
    reach: Reach
    driver: str
    offer: Offer | None
    shared_claim: str = ""
    """Its claim, if many nodes may mount it."""


def _by_affinity(required: NodeSelector | None) -> Reach:
    """The scheduler shows it only a node's labels, so matchFields always hold."""
    clauses = required.clauses(LABELS) if required else ANYWHERE
    return tuple(tuple(r for r in clause if r.key != NODE_NAME) for clause in clauses)


def _by_labels(reach: Reach, own: Mapping[str, str]) -> Reach:
    """Older provisioners give the place as a label, with `__` between several. It counts only once bound."""
    given = {LABELS.normalized(key): value for key, value in own.items()}
    there = tuple(Requirement.of(key, "In", given[key].split("__")) for key in _PLACES if key in given)
    return (
        tuple(clause + place for place in (there, _UNLABELLED_NODE) for clause in reach) if there else reach
    )


def read_volume(manifest: Manifest) -> Volume | None:
    """None for one that serves no claim and never will. A released volume still names its last one."""
    volume = parse(_VolumeManifest, manifest)
    meta, spec = volume.metadata, volume.spec
    if volume.status.phase in ("Released", "Failed") or (meta.deletion_timestamp and not spec.claim_ref):
        return None
    reach = _by_affinity(spec.node_affinity.required)
    in_tree = (driver for source, driver in IN_TREE_SOURCES.items() if source in (manifest.get("spec") or ()))
    driver = sys.intern(spec.csi.driver or next(in_tree, ""))
    if claim := spec.claim_ref:
        key = f"{claim.namespace}/{claim.name}"
        shared_claim = key if FOR_MANY_NODES.intersection(spec.access_modes) else ""
        return Volume(key, _by_labels(reach, meta.labels), driver, None, shared_claim)
    offer = Offer(
        class_name=spec.storage_class_name,
        attributes_class=spec.volume_attributes_class_name,
        size=spec.capacity.amount(STORAGE),
        access_modes=frozenset(spec.access_modes),
        volume_mode=spec.volume_mode,
        labels=meta.object_labels(),
    )
    return Volume(None, reach, driver, offer)
