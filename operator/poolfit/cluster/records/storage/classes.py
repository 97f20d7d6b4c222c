"""What is kept of a StorageClass, a CSINode and a CSIDriver."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from poolfit.api.v1alpha1.snapshot import IDENTITY, keep
from poolfit.cluster.records.pod_requirements import ANYWHERE, Reach
from poolfit.providers.registry import LABELS
from poolfit.scheduling.requirements import Requirement
from poolfit.schema import Manifest, Model, parse

_NO_PROVISIONER = "kubernetes.io/no-provisioner"
_DEFAULT_MARKS = tuple(f"storageclass.{stage}kubernetes.io/is-default-class" for stage in ("", "beta."))

# Kubernetes hands these over to CSI drivers: the field of a volume, the provisioner, and the driver.
_IN_TREE = (
    ("awsElasticBlockStore", "kubernetes.io/aws-ebs", "ebs.csi.aws.com"),
    ("azureDisk", "kubernetes.io/azure-disk", "disk.csi.azure.com"),
    ("gcePersistentDisk", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"),
    ("cinder", "kubernetes.io/cinder", "cinder.csi.openstack.org"),
    ("portworxVolume", "kubernetes.io/portworx-volume", "pxd.portworx.com"),
)
IN_TREE_SOURCES = {source: driver for source, _, driver in _IN_TREE}
_IN_TREE_PROVISIONERS = {provisioner: driver for _, provisioner, driver in _IN_TREE}

CLASS_FIELDS = keep(
    *("provisioner", "volumeBindingMode", "allowedTopologies"),
    metadata=keep(*IDENTITY, "creationTimestamp", annotations=keep(*_DEFAULT_MARKS)),
)
CSI_NODE_FIELDS = keep(spec=keep(drivers=keep("name", "allocatable")))
CSI_DRIVER_FIELDS = keep(spec=keep("storageCapacity"))


class _Metadata(Model):
    annotations: dict[str, Any] = Field(default_factory=dict)
    creation_timestamp: str = ""


class _Place(Model):
    key: str
    values: tuple[str, ...] = ()


class _Topology(Model):
    match_label_expressions: tuple[_Place, ...] = ()


class _ClassManifest(Model):
    metadata: _Metadata
    provisioner: str = ""
    volume_binding_mode: Literal["Immediate", "WaitForFirstConsumer"] = "Immediate"
    allowed_topologies: tuple[_Topology, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class StorageClass:
    driver: str
    """Empty for a class that only names volumes which someone else makes."""
    waits_for_pod: bool
    reach: Reach
    is_default: bool
    created: str


def read_storage_class(manifest: Manifest) -> StorageClass:
    given = parse(_ClassManifest, manifest)
    reach = tuple(
        tuple(
            Requirement.of(LABELS.normalized(p.key), "In", LABELS.normalized_values(p.key, p.values))
            for p in term.match_label_expressions
        )
        for term in given.allowed_topologies
        if term.match_label_expressions
    )
    provisioner = "" if given.provisioner == _NO_PROVISIONER else given.provisioner
    return StorageClass(
        driver=_IN_TREE_PROVISIONERS.get(provisioner, provisioner),
        waits_for_pod=given.volume_binding_mode == "WaitForFirstConsumer",
        reach=reach if given.allowed_topologies else ANYWHERE,
        is_default=any(given.metadata.annotations.get(mark) in ("true", True) for mark in _DEFAULT_MARKS),
        created=given.metadata.creation_timestamp,
    )


class _Allocatable(Model):
    count: int | None = None


class _NodeDriver(Model):
    name: str
    allocatable: _Allocatable = _Allocatable()


class _CsiSpec(Model):
    drivers: tuple[_NodeDriver, ...] = ()
    storage_capacity: bool = False


class _CsiManifest(Model):
    spec: _CsiSpec = _CsiSpec()


def read_csi_node(manifest: Manifest) -> Mapping[str, int]:
    """How many volumes each driver can attach, for those that have a limit."""
    drivers = parse(_CsiManifest, manifest).spec.drivers
    return {driver.name: count for driver in drivers if (count := driver.allocatable.count) is not None}


def read_csi_driver(manifest: Manifest) -> bool:
    """Whether the scheduler also asks how much storage it has left."""
    return parse(_CsiManifest, manifest).spec.storage_capacity
