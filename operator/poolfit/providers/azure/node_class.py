"""What is kept of an AKSNodeClass."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from pydantic import Field, StrictInt

from poolfit.api.v1alpha1.node_pool import KubeletSpec
from poolfit.api.v1alpha1.snapshot import IDENTITY, keep
from poolfit.instances.profiles import GIB
from poolfit.instances.types import InstanceType
from poolfit.providers.azure.instance_type import AzureInstanceType, gpus_of
from poolfit.providers.azure.labels import AKS
from poolfit.providers.azure.profiles import OF_KARPENTER
from poolfit.providers.azure.sizes import size_of
from poolfit.providers.class_reading import KnownFields
from poolfit.providers.crd_rules import Accepted, refusals_by
from poolfit.providers.node_class import BlockDevice, BootSettings, HardwareNeeds, HashAnnotations, NodeClass
from poolfit.providers.protocol import NodeClassKind
from poolfit.providers.readiness import CONDITION_FIELDS, why_unready
from poolfit.quantities import CPU, MILLI
from poolfit.scheduling import labels
from poolfit.schema import FieldError, Manifest, Model, parse

_HASH = HashAnnotations("karpenter.azure.com/aksnodeclass-hash")
# Its kubelet has no field for reservations or eviction.
_IRRELEVANT = ("vnetSubnetID", "tags", "linuxOSConfig", "kubelet", "imageVersion")
_AZURE_LINUX = "AzureLinux"
_KUBELET_DEFAULTS = {
    "cpuManagerPolicy": "none",
    "cpuCFSQuota": True,
    "cpuCFSQuotaPeriod": "100ms",
    "topologyManagerPolicy": "none",
    "containerLogMaxSize": "50Mi",
    "containerLogMaxFiles": 5,
}


class _Mode(Model):
    mode: str = ""


class _Switch(Model):
    enabled: bool = False


class _Security(Model):
    encryption_at_host: bool = False
    trusted_launch: object = None


class _Spec(Model):
    max_pods: Annotated[StrictInt, Field(ge=10, le=250)] | None = None
    os_disk_size_gb: Annotated[StrictInt, Field(ge=30, le=4096)] | None = Field(None, alias="osDiskSizeGB")
    image_family: str = "Ubuntu"
    fips_mode: str = ""
    gpu: _Mode = _Mode()
    security: _Security = _Security()
    local_dns: _Mode = Field(_Mode(), alias="localDNS")
    artifact_streaming: _Switch = _Switch()

    @property
    def os_sku(self) -> str:
        return "Ubuntu" if self.image_family.startswith("Ubuntu") else self.image_family


class _Status(Model):
    local_dns_state: str = Field("", alias="localDNSState")


class _ClassManifest(Model):
    spec: _Spec = _Spec()
    status: _Status = _Status()


_FIELDS = KnownFields(_Spec, _IRRELEVANT)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Needs(HardwareNeeds):
    is_azure_linux: bool
    installs_drivers: bool
    encryption_at_host: bool
    local_dns: bool
    artifact_streaming: bool

    def met_by(self, instance_type: InstanceType) -> Iterator[tuple[str, bool | None]]:
        if instance_type.measured:  # it runs
            return
        if gpus_of(instance_type) and (size := size_of(instance_type.name)):
            if self.is_azure_linux:
                yield "AzureLinux has no image for that GPU", size.has_gpu_for_azure_linux
            if self.installs_drivers:
                yield "spec.gpu.mode Driver needs an NVIDIA GPU", size.gpu_manufacturer == "nvidia"
        if self.encryption_at_host:
            can = (
                instance_type.azure.encryption_at_host
                if isinstance(instance_type, AzureInstanceType)
                else None
            )
            yield "spec.security needs encryption at host", can
        if self.local_dns:
            yield "spec.localDNS needs 4 vCPUs", instance_type.capacity.amount(CPU) >= 4 * MILLI
        if self.artifact_streaming:
            yield "spec.artifactStreaming needs amd64", instance_type.labels.get(labels.ARCH) != "arm64"


def _read_node_class(manifest: Manifest) -> NodeClass:
    node_class = parse(_ClassManifest, manifest)
    spec, dns_state = node_class.spec, node_class.status.local_dns_state
    return NodeClass(
        profile=OF_KARPENTER.name,
        kubelet=parse(KubeletSpec, {"maxPods": spec.max_pods}),
        boot=BootSettings(from_class={"max_pods": spec.max_pods}),
        devices=(BlockDevice("os", True, spec.os_disk_size_gb and spec.os_disk_size_gb * GIB),),
        labels={
            labels.OS: "windows" if spec.os_sku.startswith("Windows") else "linux",
            AKS + "os-sku": spec.os_sku,
            AKS + "fips_enabled": "true" if spec.fips_mode == "FIPS" else None,
        },
        needs=_Needs(
            is_azure_linux=spec.os_sku == _AZURE_LINUX,
            installs_drivers=spec.gpu.mode != "None",
            encryption_at_host=spec.security.encryption_at_host,
            local_dns=spec.local_dns.mode == "Required" or dns_state == "Enabled",
            artifact_streaming=spec.artifact_streaming.enabled,
        ),
        settings_hash=_HASH.of_object(manifest),
        unread=(*_unread(spec, dns_state), *_FIELDS.unknown(manifest.get("spec"))),
        unready=why_unready(manifest),
    )


def _unread(spec: _Spec, dns_state: str) -> Iterator[FieldError]:
    if spec.os_sku not in ("Ubuntu", _AZURE_LINUX):
        yield FieldError("spec.imageFamily", f"{spec.image_family!r} is assumed to reserve as Ubuntu does")
    if spec.security.trusted_launch:
        yield FieldError("spec.security.trustedLaunch", "may rule out some sizes")
    if spec.local_dns.mode == "Preferred" and not dns_state:
        yield FieldError("spec.localDNS", "rules out sizes of under 4 vCPUs if it comes to be enabled")


class _AcceptedSpec(Accepted):
    """By its CRD, in the fields that size a node."""

    image_family: Literal["Ubuntu", "Ubuntu2204", "Ubuntu2404", "AzureLinux"] | None = None
    fips_mode: Literal["FIPS", "Disabled"] | None = None
    max_pods: Annotated[int, Field(ge=10, le=250)] | None = None
    disk: Annotated[int, Field(ge=30, le=2048)] | None = Field(None, alias="osDiskSizeGB")


AKS_NODE_CLASS = NodeClassKind(
    group="karpenter.azure.com",
    version="v1beta1",
    older_versions=("v1alpha2",),
    kind="AKSNodeClass",
    plural="aksnodeclasses",
    read=_read_node_class,
    snapshot_fields=keep(
        metadata=keep(*IDENTITY, annotations=keep(*_HASH.names)),
        spec=_FIELDS.kept(
            keep(
                *("maxPods", "osDiskSizeGB", "imageFamily", "fipsMode"),
                gpu=keep("mode"),
                security=keep("encryptionAtHost", "trustedLaunch"),
                localDNS=keep("mode"),
                artifactStreaming=keep("enabled"),
            )
        ),
        status=keep("localDNSState") | CONDITION_FIELDS,
    ),
    hash=_HASH,
    refusals=partial(refusals_by, _AcceptedSpec),
    disk_field="osDiskSizeGB",
    disk_setting=lambda _, __, size: (("osDiskSizeGB",), size),
    kubelet_at=(),
    built_in=("default", "system-surge"),
    defaulted={"osDiskSizeGB": 128, "imageFamily": "Ubuntu", "kubelet": _KUBELET_DEFAULTS, "gpu": None},
    fields_that_never_drift=("tags",),
)
