"""What a snapshot keeps of the kinds of Kubernetes, Karpenter and poolfit: all that their readers read."""

from typing import Any

from poolfit.api.v1alpha1.node_pool import NodePoolSpec
from poolfit.api.v1alpha1.snapshot import IDENTITY, FieldRule, entries_with, keep
from poolfit.cluster.records import karpenter
from poolfit.cluster.records.daemon_sets import DaemonSet
from poolfit.cluster.records.pods import MIRROR_ANNOTATION, REVISION_LABEL, Pod
from poolfit.cluster.records.pools import GENERATED_LABELS
from poolfit.cluster.records.workloads import StoredWorkload
from poolfit.pods.workloads import TEMPLATE_PATHS
from poolfit.providers.registry import CNIS, NODE_CLASS_KINDS
from poolfit.scheduling import labels
from poolfit.schema import Manifest
from poolfit.variables import as_env, main_container, read_variables

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_CONTAINER = keep(
    "name", "resources", "restartPolicy", ports=keep("containerPort", "hostPort", "hostIP", "protocol")
)
_CONTAINER_STATUS = keep("name", "resources", "allocatedResources")
_BESIDE = {_REQUIRED: keep("topologyKey")}
_VOLUME = keep("name", persistentVolumeClaim=keep("claimName"), ephemeral={})
_POD_SPEC = keep(
    *("resources", "overhead", "nodeName", "nodeSelector", "tolerations", "hostNetwork", "runtimeClassName"),
    *("os", "schedulingGates", "schedulerName"),
    containers=_CONTAINER,
    initContainers=_CONTAINER,
    affinity=keep(nodeAffinity=keep(_REQUIRED), podAffinity=_BESIDE, podAntiAffinity=_BESIDE),
    resourceClaims=keep("name"),
    topologySpreadConstraints=keep("topologyKey", "whenUnsatisfiable"),
    volumes=_VOLUME,
)
_OWNERS = keep("kind", "name", "uid", "controller")
_POOL_TEMPLATE = keep("spec", metadata=keep("labels"))

NODE_POOL_FIELDS = keep(
    spec=keep(*(str(field.alias) for field in NodePoolSpec.model_fields.values()), template=_POOL_TEMPLATE),
    metadata=keep(*IDENTITY, labels=keep(*GENERATED_LABELS)),
)
KARPENTER_POOL_FIELDS = keep(spec=keep("limits", "weight", "replicas", "disruption", template=_POOL_TEMPLATE))
NODE_FIELDS = keep(
    metadata=keep(
        *IDENTITY,
        "labels",
        annotations=keep(*(name for kind in NODE_CLASS_KINDS for name in kind.hash_annotations)),
    ),
    spec=keep("taints", "unschedulable"),
    status=keep("capacity", "allocatable", conditions=keep("type", "status"), nodeInfo=keep("osImage")),
)
VOLUME_FIELDS = keep(
    metadata=keep(*IDENTITY, labels=keep(labels.ZONE, "failure-domain.beta.kubernetes.io/zone")),
    spec=keep("nodeAffinity", claimRef=keep("namespace", "name")),
    status=keep("phase"),
)
# Pods are many, and most of their volumes and conditions say nothing here.
POD_FIELDS = keep(
    metadata=keep(
        *IDENTITY,
        "creationTimestamp",
        labels=keep("pod-template-hash", "pod-template-generation", REVISION_LABEL),
        annotations=keep(MIRROR_ANNOTATION),
        ownerReferences=_OWNERS,
    ),
    spec=_POD_SPEC | keep(volumes=entries_with("persistentVolumeClaim", "ephemeral", rule=_VOLUME)),
    status=keep(
        *("phase", "nominatedNodeName", "resources", "allocatedResources"),
        containerStatuses=_CONTAINER_STATUS,
        initContainerStatuses=_CONTAINER_STATUS,
        conditions=entries_with("reason", rule=keep("type", "reason")),
    ),
)

REVISION_FIELDS = keep(
    metadata=keep(*IDENTITY, labels=keep(REVISION_LABEL), ownerReferences=_OWNERS),
    data=keep(spec=keep(template=keep(spec=_POD_SPEC))),
)


def workload_fields(kind: str) -> dict[str, FieldRule]:
    """For a kind that holds a pod template."""
    counts = keep("replicas", "parallelism", "suspend", volumeClaimTemplates={}, updateStrategy=keep("type"))
    rule = keep(spec=_POD_SPEC)
    for step in reversed(TEMPLATE_PATHS[kind]):
        rule = {step: counts | rule if step == "spec" else rule}
    annotations = keep("deprecated.daemonset.template.generation")
    metadata = keep(*IDENTITY, annotations=annotations, ownerReferences=_OWNERS)
    return rule | keep(metadata=metadata, status=keep(conditions=keep("type")))


def add_karpenter_settings(_: Manifest, record: Pod | StoredWorkload, item: dict[str, Any]) -> None:
    if record.karpenter:
        item["metadata"].setdefault("labels", {})[karpenter.NAME_LABEL] = karpenter.NAME
        spec = item["spec"] if isinstance(record, Pod) else item["spec"]["template"]["spec"]
        main_container(spec, karpenter.CONTAINER)["env"] = as_env(record.karpenter.variables)


def add_cni_settings(manifest: Manifest, record: DaemonSet, item: dict[str, Any]) -> None:
    if cni := CNIS.get(record.workload.metadata.name):
        given, kept = (
            main_container(whole["spec"]["template"]["spec"], cni.name) for whole in (manifest, item)
        )
        kept["env"] = as_env(read_variables(given, cni.variables))
