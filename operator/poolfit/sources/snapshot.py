"""A cluster as one file: of each object, only the fields that a report depends on."""

from collections.abc import Mapping
from typing import Any

from poolfit.api import API_VERSION
from poolfit.api.v1alpha1.node_pool import NodePoolSpec
from poolfit.api.v1alpha1.snapshot import kept_fields
from poolfit.cluster.kinds import Resource
from poolfit.cluster.state import ClusterState, Kind
from poolfit.pods.workloads import TEMPLATE_PATHS
from poolfit.schema import Manifest, Model
from poolfit.sources.reading import PoolReading

KIND = "Snapshot"


class Header(Model):
    kubernetes_version: str
    complete: bool = True
    """Whether it holds a whole cluster, and not only what some files held."""


# A field's rule is True to keep it whole, a mapping to keep those of its fields, or a string to replace it.
_Rule = bool | str | Mapping[str, "_Rule"]


def _keep(*names: str, **nested: _Rule) -> dict[str, _Rule]:
    return dict.fromkeys(names, True) | nested


_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_CONTAINER = _keep(
    "name", "resources", "restartPolicy", ports=_keep("containerPort", "hostPort", "hostIP", "protocol")
)
_BESIDE = {_REQUIRED: _keep("topologyKey")}
_POD_SPEC = _keep(
    *(
        "resources",
        "overhead",
        "nodeName",
        "nodeSelector",
        "tolerations",
        "hostNetwork",
        "runtimeClassName",
        "os",
    ),
    *("schedulingGates", "schedulerName"),
    containers=_CONTAINER,
    initContainers=_CONTAINER,
    affinity=_keep(nodeAffinity=_keep(_REQUIRED), podAffinity=_BESIDE, podAntiAffinity=_BESIDE),
    resourceClaims=_keep("name"),
    topologySpreadConstraints=_keep("topologyKey", "whenUnsatisfiable"),
    volumes=_keep("name", persistentVolumeClaim=_keep("claimName"), ephemeral={}),
)
_CONTAINER_STATUS = _keep("name", "resources", "allocatedResources")
_HASH = _keep("karpenter.k8s.aws/ec2nodeclass-hash", "karpenter.k8s.aws/ec2nodeclass-hash-version")
_IDENTITY = ("name", "namespace", "uid", "generation", "deletionTimestamp")
_OWNERS = _keep("kind", "name", "uid", "controller")
_POOL_TEMPLATE = _keep("spec", metadata=_keep("labels"))
_POOL_SPEC = _keep(
    *(str(field.alias) for field in NodePoolSpec.model_fields.values()), template=_POOL_TEMPLATE
)

_RULES: dict[str, dict[str, _Rule]] = {
    Kind.NODE_POOL: _keep(
        spec=_POOL_SPEC, metadata=_keep(*_IDENTITY, labels=_keep("app.kubernetes.io/managed-by"))
    ),
    Kind.INSTANCE_CATALOG: _keep("spec"),
    Kind.KARPENTER_POOL: _keep(
        spec=_keep("limits", "weight", "replicas", "disruption", template=_POOL_TEMPLATE)
    ),
    Kind.NODE_CLASS: _keep(
        metadata=_keep(*_IDENTITY, annotations=_HASH),
        spec=_keep(
            *("amiFamily", "kubelet", "instanceStorePolicy", "cpuOptions"),
            amiSelectorTerms=_keep("alias"),
            blockDeviceMappings=_keep("deviceName", "rootVolume", ebs=_keep("volumeSize")),
            userData="(left out)",
            networkInterfaces={},
            capacityReservationSelectorTerms={},
        ),
        status=_keep(
            subnets=_keep("zone", "zoneID"), capacityReservations=_keep("instanceType", "availabilityZone")
        ),
    ),
    Kind.LIMIT_RANGE: _keep("spec"),
    Kind.RUNTIME_CLASS: _keep("overhead", "scheduling"),
    Kind.NODE: _keep(
        metadata=_keep(*_IDENTITY, "labels", annotations=_HASH),
        spec=_keep("taints", "unschedulable"),
        status=_keep(
            "capacity", "allocatable", conditions=_keep("type", "status"), nodeInfo=_keep("osImage")
        ),
    ),
    Kind.VOLUME: _keep(
        metadata=_keep(
            *_IDENTITY, labels=_keep("topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone")
        ),
        spec=_keep("nodeAffinity", claimRef=_keep("namespace", "name")),
        status=_keep("phase"),
    ),
    Kind.POD: _keep(
        metadata=_keep(
            *_IDENTITY,
            "creationTimestamp",
            labels=_keep("pod-template-hash", "pod-template-generation"),
            annotations=_keep("kubernetes.io/config.mirror"),
            ownerReferences=_OWNERS,
        ),
        spec=_POD_SPEC,
        status=_keep(
            *("phase", "nominatedNodeName", "resources", "allocatedResources"),
            conditions=_keep("type", "reason"),
            containerStatuses=_CONTAINER_STATUS,
            initContainerStatuses=_CONTAINER_STATUS,
        ),
    ),
}


def _template_rule(kind: str) -> dict[str, _Rule]:
    rule = _keep(spec=_POD_SPEC)
    for step in reversed(TEMPLATE_PATHS[kind]):
        counts = (
            _keep("replicas", "parallelism", "suspend", volumeClaimTemplates={}) if step == "spec" else {}
        )
        rule = {step: counts | rule}
    annotations = _keep("deprecated.daemonset.template.generation")
    metadata = _keep(*_IDENTITY, annotations=annotations, ownerReferences=_OWNERS)
    return rule | _keep(metadata=metadata, status=_keep(conditions=_keep("type")))


def _lighten(pod: dict[str, Any]) -> None:
    """Most of a pod's volumes and conditions say nothing here."""
    for part, name, telling in (
        ("spec", "volumes", {"persistentVolumeClaim", "ephemeral"}),
        ("status", "conditions", {"reason"}),
    ):
        if entries := [entry for entry in pod.get(part, {}).pop(name, ()) if telling & entry.keys()]:
            pod[part][name] = entries


class SnapshotReading(PoolReading):
    """It also builds the picture, so that what a report would refuse is named now."""

    def __init__(self, cluster: ClusterState) -> None:
        super().__init__(cluster)
        self._items: list[dict[str, Any]] = []

    def add(self, source: str, resource: Resource, key: str, manifest: Manifest) -> None:
        super().add(source, resource, key, manifest)
        title = resource.title
        if title == Kind.POD and key not in self.cluster.pods:
            return
        rule = {"metadata": _keep(*_IDENTITY)} | (_RULES.get(title) or _template_rule(title))
        item = {"apiVersion": resource.api_version, "kind": str(resource.kind), **kept_fields(manifest, rule)}
        if resource.namespaced:
            item["metadata"] |= dict(zip(("namespace", "name"), key.split("/", 1), strict=True))
        if title == Kind.POD:
            _lighten(item)
        self._items.append(item)

    def document(self) -> dict[str, Any]:
        header = Header(
            kubernetes_version=self.cluster.rules.version, complete=not self.cluster.policies.partial
        )
        return {
            "apiVersion": API_VERSION,
            "kind": KIND,
            **header.model_dump(by_alias=True),
            "items": self._items,
        }
