"""What is kept of a PersistentVolumeClaim, or of the template of one."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field

from poolfit.api.v1alpha1.snapshot import IDENTITY, keep
from poolfit.cluster.records.pod_requirements import shared
from poolfit.cluster.records.storage.volumes import FILESYSTEM, STORAGE, Offer
from poolfit.pods.spec import PodSpec
from poolfit.quantities import ResourceList
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.selectors import Answer, LabelSelector
from poolfit.schema import InvalidObject, Manifest, Model, ObjectMeta, Resources, parse

OLD_CLASS = "volume.beta.kubernetes.io/storage-class"
_BOUND = "pv.kubernetes.io/bind-completed"
_SELECTED_NODE = "volume.kubernetes.io/selected-node"

CLAIM_FIELDS = keep(
    metadata=keep(*IDENTITY, annotations=keep(OLD_CLASS, _BOUND, _SELECTED_NODE)),
    spec=keep(
        *("storageClassName", "volumeName", "accessModes", "volumeMode", "selector"),
        "volumeAttributesClassName",
        resources=keep("requests"),
    ),
    status=keep("phase"),
)


class _Metadata(ObjectMeta):
    annotations: dict[str, Any] = Field(default_factory=dict)


class _Resources(Model):
    requests: Resources = ResourceList()


class _Spec(Model):
    storage_class_name: str | None = None
    volume_attributes_class_name: str = ""
    volume_name: str = ""
    access_modes: tuple[str, ...] = ()
    volume_mode: str = FILESYSTEM
    selector: LabelSelector = LabelSelector()
    resources: _Resources = _Resources()


class _Status(Model):
    phase: str = ""


class _ClaimManifest(Model):
    metadata: _Metadata = _Metadata()
    spec: _Spec = _Spec()
    status: _Status = _Status()


@dataclass(frozen=True, slots=True, eq=False, weakref_slot=True)
class Wish:
    """What a claim asks of a volume. Equal values are one object."""

    class_name: str | None
    """None stands for the default class."""
    attributes_class: str
    size: int
    access_modes: frozenset[str]
    volume_mode: str
    selector: Clause

    def is_met_by(self, offer: Offer) -> Answer:
        """The class apart."""
        return (
            offer.size >= self.size
            and offer.access_modes >= self.access_modes
            and (offer.volume_mode, offer.attributes_class) == (self.volume_mode, self.attributes_class)
            and offer.labels.match(self.selector)
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    wish: Wish
    volume: str
    is_being_bound: bool
    """It names its volume, and the controller has not confirmed that."""
    selected_node: str
    """Where the scheduler has asked for its volume to be made."""
    fault: str | None

    def applied_over(self, stored: "Claim") -> "Claim":
        """Only its size can change, and it stays bound."""
        return stored


def read_claim(manifest: Manifest) -> Claim:
    claim = parse(_ClaimManifest, manifest)
    spec, annotations, phase = claim.spec, claim.metadata.annotations, claim.status.phase
    wish = shared(
        Wish,
        str(annotations[OLD_CLASS]) if OLD_CLASS in annotations else spec.storage_class_name,
        spec.volume_attributes_class_name,
        spec.resources.requests.amount(STORAGE),
        frozenset(spec.access_modes),
        spec.volume_mode,
        spec.selector.clause(),
    )
    fault = "has lost its volume" if phase == "Lost" else None
    return Claim(
        wish=wish,
        volume=spec.volume_name,
        is_being_bound=bool(spec.volume_name) and phase == "Pending" and _BOUND not in annotations,
        selected_node="" if spec.volume_name else str(annotations.get(_SELECTED_NODE, "")),
        fault="is being deleted" if claim.metadata.deletion_timestamp else fault,
    )


# The claim that a controller would make, by its `namespace/name`; None if its template cannot be read.
ClaimTemplates = tuple[tuple[str, Claim | None], ...]


def read_claim_template(template: Any) -> Claim | None:
    """A placeholder in it is no reason to refuse the workload."""
    try:
        return read_claim(template)
    except InvalidObject:
        return None


def ephemeral_claims(namespace: str, pod_name: str, spec: PodSpec) -> ClaimTemplates:
    return tuple(
        (f"{namespace}/{pod_name}-{volume.name}", read_claim_template(volume.ephemeral.volume_claim_template))
        for volume in spec.volumes
        if volume.ephemeral
    )
