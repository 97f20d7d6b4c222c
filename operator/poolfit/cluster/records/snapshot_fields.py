"""What a snapshot keeps of the kinds of Kubernetes, Karpenter and poolfit: all that their readers read."""

from typing import Any

from poolfit.api.acknowledgements import acknowledging
from poolfit.api.v1alpha1.node_pool import NodePoolSpec
from poolfit.api.v1alpha1.snapshot import IDENTITY, FieldRule, keep, kept_fields
from poolfit.cluster.records import karpenter
from poolfit.cluster.records.daemon_sets import DaemonSet
from poolfit.cluster.records.pods import MIRROR_ANNOTATION, REVISION_LABEL, TEMPLATE_HASHES, Pod
from poolfit.cluster.records.policies.strategies import IMAGES_DIGEST, TemplateMarks
from poolfit.cluster.records.pools import GENERATED_LABELS
from poolfit.cluster.records.storage.claims import CLAIM_FIELDS, OLD_CLASS
from poolfit.cluster.records.workloads import StoredWorkload
from poolfit.pods.spec import inline_disk, unknown_fields
from poolfit.pods.workloads import template_path
from poolfit.providers.node_class import POOL_HASH
from poolfit.providers.readiness import CONDITION_FIELDS
from poolfit.providers.registry import CNIS, NODE_CLASS_KINDS
from poolfit.providers.spec_digests import masked
from poolfit.scheduling.labels import DELETION_COST, DO_NOT_DISRUPT
from poolfit.schema import Manifest
from poolfit.variables import as_env, main_container, read_variables

REVISION_KEYS = (*TEMPLATE_HASHES.values(), "pod-template-generation", REVISION_LABEL)

_UNREADY = "Ready", "False"
_CONTAINER = keep(
    "name", "resources", "restartPolicy", ports=keep("containerPort", "hostPort", "hostIP", "protocol")
)
_CONTAINER_STATUS = keep("name", "resources", "allocatedResources")
_CLAIM_TEMPLATE = keep(spec=CLAIM_FIELDS["spec"], metadata=keep("name", annotations=keep(OLD_CLASS)))
_VOLUME = keep(
    "name", persistentVolumeClaim=keep("claimName"), ephemeral=keep(volumeClaimTemplate=_CLAIM_TEMPLATE)
)


def _kept_volumes(volumes: Any) -> Any:
    """Most of a pod's volumes say nothing here. Of a disk that it names itself, only the kind is kept."""
    if not isinstance(volumes, list) or not all(isinstance(volume, dict) for volume in volumes):
        return {}  # which is refused again
    kept = (kept_fields(v, _VOLUME) | ({disk: {}} if (disk := inline_disk(v)) else {}) for v in volumes)
    return [volume for volume in kept if volume.keys() - {"name"}] or None


def _unless(default: str) -> FieldRule:
    """The server writes it into every pod."""
    return lambda value: None if value == default else value


_KNOWN_FIELDS = keep(
    *("resources", "overhead", "nodeName", "nodeSelector", "tolerations", "hostNetwork", "runtimeClassName"),
    *("os", "schedulingGates", "affinity", "topologySpreadConstraints", "priority", "priorityClassName"),
    schedulerName=_unless("default-scheduler"),
    preemptionPolicy=_unless("PreemptLowerPriority"),
    containers=_CONTAINER,
    initContainers=_CONTAINER,
    resourceClaims=keep("name"),
    volumes=_kept_volumes,
)


def _kept_spec(spec: Any) -> Any:
    """A field that we do not know keeps its name, for a verdict to mention."""
    kept = kept_fields(spec, _KNOWN_FIELDS)
    return kept | dict.fromkeys(unknown_fields(spec), "(left out)") if isinstance(spec, dict) else kept


def _kept_of_karpenter_pool(annotations: Any) -> Any:
    hashes = kept_fields(annotations, keep(*POOL_HASH.names)) if isinstance(annotations, dict) else {}
    return hashes | (acknowledging(annotations) or {}) or None


def _kept_conditions(conditions: Any) -> Any:
    """Most of a pod's say nothing here."""
    kept = kept_fields(conditions, keep("type", "status", "reason"))
    return [c for c in kept if "reason" in c or (c.get("type"), str(c.get("status"))) == _UNREADY] or None


_STRATEGY = keep("type", rollingUpdate=keep("maxSurge", "maxUnavailable", "partition"))
_OWNERS = keep("kind", "name", "uid", "controller")
_POOL_TEMPLATE = keep("spec", metadata=keep("labels", annotations=masked))

NODE_POOL_FIELDS = keep(
    spec=keep(*(str(field.alias) for field in NodePoolSpec.model_fields.values()), template=_POOL_TEMPLATE),
    metadata=keep(*IDENTITY, labels=keep(*GENERATED_LABELS), annotations=acknowledging),
    status=lambda status: kept_fields(status, keep("nodeTemplates")) or None,
)
KARPENTER_POOL_FIELDS = keep(
    metadata=keep(*IDENTITY, annotations=_kept_of_karpenter_pool),
    spec=keep("limits", "weight", "replicas", "disruption", template=_POOL_TEMPLATE),
    status=CONDITION_FIELDS,
)
NODE_FIELDS = keep(
    metadata=keep(
        *IDENTITY,
        "creationTimestamp",
        "labels",
        annotations=keep(
            DO_NOT_DISRUPT, *POOL_HASH.names, *(name for kind in NODE_CLASS_KINDS for name in kind.hash.names)
        ),
    ),
    spec=keep("taints", "unschedulable"),
    status=keep("capacity", "allocatable", conditions=keep("type", "status"), nodeInfo=keep("osImage")),
)
POD_FIELDS = keep(
    metadata=keep(
        *IDENTITY,
        "creationTimestamp",
        annotations=keep(MIRROR_ANNOTATION, DO_NOT_DISRUPT, DELETION_COST),
        ownerReferences=_OWNERS,
    ),
    spec=_kept_spec,
    status=keep(
        *("phase", "nominatedNodeName", "startTime", "resources", "allocatedResources"),
        containerStatuses=_CONTAINER_STATUS,
        initContainerStatuses=_CONTAINER_STATUS,
        conditions=_kept_conditions,
    ),
)

REVISION_FIELDS = keep(
    metadata=keep(*IDENTITY, labels=keep(REVISION_LABEL), ownerReferences=_OWNERS),
    data=keep(spec=keep(template=keep(spec=_kept_spec))),
)


def workload_fields(kind: str) -> dict[str, FieldRule]:
    """For a kind that holds a pod template."""
    counts = keep(
        "replicas",
        "parallelism",
        "completions",
        "suspend",
        "paused",
        "ordinals",
        volumeClaimTemplates=_CLAIM_TEMPLATE,
        strategy=_STRATEGY,
        updateStrategy=_STRATEGY,
    )
    rule = keep(spec=_kept_spec, metadata=keep(annotations=keep(DO_NOT_DISRUPT)))
    for step in reversed(template_path(kind)):
        rule = {step: counts | rule if step == "spec" else rule}
    annotations = keep("deprecated.daemonset.template.generation")
    metadata = keep(*IDENTITY, annotations=annotations, ownerReferences=_OWNERS)
    return rule | keep(metadata=metadata, status=keep(conditions=keep("type")))


def add_to_workload(manifest: Manifest, record: StoredWorkload, item: dict[str, Any]) -> None:
    add_karpenter_settings(manifest, record, item)
    if record.strategy:
        _add_images_digest(record.marks, item)


def _add_images_digest(marks: TemplateMarks, item: dict[str, Any]) -> None:
    """By which `diff` tells whether a manifest starts a rollout."""
    if marks.images:
        item["metadata"].setdefault("annotations", {})[IMAGES_DIGEST] = marks.images


def add_karpenter_settings(_: Manifest, record: Pod | StoredWorkload, item: dict[str, Any]) -> None:
    if record.karpenter:
        item["metadata"].setdefault("labels", {})[karpenter.NAME_LABEL] = karpenter.NAME
        spec = item["spec"] if isinstance(record, Pod) else item["spec"]["template"]["spec"]
        main_container(spec, karpenter.CONTAINER)["env"] = as_env(record.karpenter.variables)


def add_to_daemon_set(manifest: Manifest, record: DaemonSet, item: dict[str, Any]) -> None:
    _add_images_digest(record.marks, item)
    if cni := CNIS.get(record.workload.metadata.name):
        given, kept = (
            main_container(whole["spec"]["template"]["spec"], cni.name) for whole in (manifest, item)
        )
        kept["env"] = as_env(read_variables(given, cni.variables))
