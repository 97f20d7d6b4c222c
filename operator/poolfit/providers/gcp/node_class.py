"""What is kept of a GCENodeClass."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field, NonNegativeInt

from poolfit.api.v1alpha1.snapshot import IDENTITY, keep
from poolfit.instances.profiles import GIB
from poolfit.json_patch import END, Path
from poolfit.providers.class_reading import KnownFields, read_kubelet
from poolfit.providers.gcp.instance_type import GPU, LOCAL_SSD_GIB
from poolfit.providers.gcp.profiles import OF_KARPENTER
from poolfit.providers.node_class import (
    BlockDevice,
    BootSettings,
    HashAnnotations,
    NodeClass,
    kubelet_settings,
)
from poolfit.providers.protocol import NodeClassKind
from poolfit.providers.readiness import CONDITION_FIELDS, why_unready
from poolfit.scheduling.taints import Taint
from poolfit.schema import FieldError, Manifest, Model, parse

_HASH = HashAnnotations("karpenter.k8s.gcp/gcenodeclass-hash")
_IRRELEVANT = (
    *("imageFamily", "imageSelectorTerms", "gpuDriverVersion", "shieldedInstanceConfig", "networkConfig"),
    *("networkTags", "subnetRangeName", "serviceAccount", "labels", "metadata"),
)


class _Disk(Model):
    boot: bool = False
    category: str = ""
    size_gib: NonNegativeInt = Field(0, alias="sizeGiB")


class _Spec(Model):
    disks: tuple[_Disk, ...] = ()
    kubelet_configuration: dict[str, Any] = Field(default_factory=dict)
    auto_gpu_taint: bool = Field(False, alias="autoGPUTaint")
    confidential_instance_type: str = ""


class _ClassManifest(Model):
    spec: _Spec = _Spec()


_FIELDS = KnownFields(_Spec, _IRRELEVANT)


def _disk_setting(spec: Manifest, _: str | None, size: int) -> tuple[Path, object]:
    position = next((n for n, disk in enumerate(spec.get("disks") or ()) if disk.get("boot")), None)
    if position is None:
        return ("disks", END), {"boot": True, "sizeGiB": size}
    return ("disks", position, "sizeGiB"), size


def _read_node_class(manifest: Manifest) -> NodeClass:
    spec = parse(_ClassManifest, manifest).spec
    kubelet, unread = read_kubelet(spec.kubelet_configuration, "spec.kubeletConfiguration")
    local = (disk for disk in spec.disks if disk.category == "local-ssd" and not disk.boot)
    return NodeClass(
        profile=OF_KARPENTER.name,
        kubelet=kubelet,
        boot=BootSettings(from_class=kubelet_settings(kubelet)),
        devices=tuple(
            BlockDevice("boot", True, disk.size_gib * GIB or None) for disk in spec.disks if disk.boot
        ),
        local_disks=tuple((disk.size_gib or LOCAL_SSD_GIB) * GIB for disk in local) if spec.disks else None,
        device_taint=Taint(key=GPU, value="present", effect="NoSchedule") if spec.auto_gpu_taint else None,
        settings_hash=_HASH.of_object(manifest),
        unread=(*unread, *_unread(spec), *_FIELDS.unknown(manifest.get("spec"))),
        unready=why_unready(manifest),
    )


def _unread(spec: _Spec) -> Iterator[FieldError]:
    if spec.auto_gpu_taint:
        yield FieldError("spec.autoGPUTaint", "keeps pods that do not tolerate nvidia.com/gpu off GPU nodes")
    if spec.confidential_instance_type:
        yield FieldError("spec.confidentialInstanceType", "works on only some machine families")


GCE_NODE_CLASS = NodeClassKind(
    group="karpenter.k8s.gcp",
    version="v1alpha1",
    kind="GCENodeClass",
    plural="gcenodeclasses",
    read=_read_node_class,
    snapshot_fields=keep(
        metadata=keep(*IDENTITY, annotations=keep(*_HASH.names)),
        spec=_FIELDS.kept(
            keep(
                *("kubeletConfiguration", "autoGPUTaint", "confidentialInstanceType"),
                disks=keep("boot", "category", "sizeGiB"),
            )
        ),
        status=CONDITION_FIELDS,
    ),
    hash=_HASH,
    disk_field="disks",
    disk_setting=_disk_setting,
    kubelet_at=("kubeletConfiguration",),
    defaulted={"gpuDriverVersion": None},
)
