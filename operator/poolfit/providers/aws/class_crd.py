"""What the CRD of Karpenter's AWS provider v1.14 refuses in an EC2NodeClass."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from poolfit.api.v1alpha1.snapshot import VARIABLE, unfilled_of
from poolfit.providers.crd_rules import (
    EXPRESSION,
    REQUIRED,
    Accepted,
    Closed,
    Filled,
    matching,
    misspelt,
    refusals_by,
    rule,
)
from poolfit.quantities.quantity import PATTERN as QUANTITY
from poolfit.schema import FieldError, Manifest, entries_at, field_at

_Family = Literal["AL2", "AL2023", "Bottlerocket", "Custom", "Windows2019", "Windows2022", "Windows2025"]
_Signal = Literal[
    "memory.available",
    "nodefs.available",
    "nodefs.inodesFree",
    "imagefs.available",
    "imagefs.inodesFree",
    "pid.available",
]
_Switch = Literal["enabled", "disabled"]
_Percent = Annotated[int, Field(ge=0, le=100)]
_Count = Annotated[
    Any,
    rule(lambda n: not isinstance(n, str) or n.isdecimal(), EXPRESSION),
    rule(lambda n: type(n) is int and n >= 0, "must be a whole number, without quotes"),
]
_Reserved = dict[
    Literal["cpu", "memory", "ephemeral-storage", "pid"],
    Annotated[str, matching(QUANTITY, EXPRESSION), matching("[^-].*", "must not be negative")],
]
_Threshold = Annotated[
    str,
    matching(
        rf"([0-9]{{1,2}}(\.[0-9]{{1,2}})?|100(\.0{{1,2}})?)%||{QUANTITY}", "must be an amount or a percentage"
    ),
]
_Alias = Annotated[
    str,
    matching(
        "(al2|al2023|bottlerocket)@.+|windows20(19|22|25)@latest",
        "must be a family and a version, such as al2023@latest",
    ),
]
_SelectorTags = dict[Filled, Filled]
_OWN_TAGS = (
    r"eks:eks-cluster-name|kubernetes\.io/cluster.*"
    r"|karpenter\.sh/node(pool|claim)|karpenter\.k8s\.aws/ec2nodeclass"
)
_Tag = Annotated[
    Filled, rule(lambda key: not re.fullmatch(_OWN_TAGS, key), "is a tag that only Karpenter may set")
]
_NETWORK_TERMS = ("subnetSelectorTerms", "securityGroupSelectorTerms")
_UNJUDGED = {
    *("associatePublicIPAddress", "capacityReservationSelectorTerms", "connectionTracking", "context"),
    *("cpuOptions", "detailedMonitoring", "ipPrefixCount", "networkInterfaces", "placementGroupSelector"),
}


class _Term(Closed):
    id: str | None = None
    tags: _SelectorTags | None = None

    @model_validator(mode="after")
    def _selects(self) -> Self:
        if not self.model_fields_set - {"owner"}:
            raise ValueError("selects nothing")
        return self


class _NamedTerm(_Term):
    name: str | None = None


class _ImageTerm(_NamedTerm):
    alias: _Alias | None = None
    owner: str | None = None
    ssm_parameter: str | None = None

    @model_validator(mode="after")
    def _selects_in_one_way(self) -> Self:
        given = self.model_fields_set - {"ssm_parameter"}
        if given & {"alias", "id"} and len(given) > 1:
            raise ValueError("can have no other field beside an alias or an id")
        return self


class _Volume(Accepted):
    snapshot_id: str | None = Field(None, alias="snapshotID")
    volume_size: Annotated[str, matching("[1-9][0-9]*[GT]i?", "must be in G, Gi, T or Ti")] | None = None
    volume_type: Literal["standard", "io1", "io2", "gp2", "sc1", "st1", "gp3"] | None = None
    iops: int | None = None
    throughput: int | None = None
    encrypted: bool | None = None


class _Mapping(Closed):
    device_name: str | None = None
    ebs: _Volume | None = None
    root_volume: bool | None = None


class _Kubelet(Closed):
    cluster_dns: list[str] = Field([], alias="clusterDNS")
    cpu_cfs_quota: bool | None = Field(None, alias="cpuCFSQuota")
    eviction_hard: dict[_Signal, _Threshold] = Field({})
    eviction_soft: dict[_Signal, _Threshold] = Field({})
    eviction_soft_grace_period: dict[_Signal, str] = Field({})
    eviction_max_pod_grace_period: int | None = None
    high_threshold: _Percent | None = Field(None, alias="imageGCHighThresholdPercent")
    low_threshold: _Percent | None = Field(None, alias="imageGCLowThresholdPercent")
    kube_reserved: _Reserved = Field({})
    system_reserved: _Reserved = Field({})
    max_pods: _Count = None
    pods_per_core: _Count = None

    @model_validator(mode="after")
    def _has_pairs(self) -> Self:
        if set(self.eviction_soft) != set(self.eviction_soft_grace_period):
            raise ValueError("evictionSoft and evictionSoftGracePeriod must name the same signals")
        high, low = self.high_threshold, self.low_threshold
        if isinstance(high, int) and isinstance(low, int) and high <= low:
            raise ValueError("imageGCHighThresholdPercent must be above imageGCLowThresholdPercent")
        return self


class _MetadataOptions(Closed):
    http_endpoint: _Switch | None = None
    http_protocol_ipv6: _Switch | None = Field(None, alias="httpProtocolIPv6")
    http_put_response_hop_limit: Annotated[int, Field(ge=1, le=64)] | None = None
    http_tokens: Literal["required", "optional"] | None = None


class _Spec(Accepted):
    ami_family: _Family | None = None
    ami_selector_terms: list[_ImageTerm] = Field([], min_length=1)
    subnet_selector_terms: list[_Term] = Field([], min_length=1)
    security_group_selector_terms: list[_NamedTerm] = Field([], min_length=1)
    role: Filled | None = None
    instance_profile: Filled | None = None
    block_device_mappings: list[_Mapping] = Field([])
    instance_store_policy: Literal["RAID0"] | None = None
    kubelet: _Kubelet | None = None
    metadata_options: _MetadataOptions | None = None
    tags: dict[_Tag, str] = Field({})
    user_data: str | None = None


def class_refusals(manifest: Manifest) -> Iterator[FieldError]:
    spec = manifest.get("spec")
    yield from misspelt(spec, {*_UNJUDGED, *(str(field.alias) for field in _Spec.model_fields.values())})
    if faults := list(refusals_by(_Spec, manifest)):
        yield from faults
    elif isinstance(spec, dict):
        yield from _contradictions(spec)
        # With neither of these it is plainly an excerpt, and what the input lacks is never an Error.
        if any(map(spec.get, _NETWORK_TERMS)) and not unfilled_of(manifest):
            yield from _omissions(spec)


def _aliases(spec: Manifest) -> list[str]:
    return list(filter(None, (field_at(term, "alias") for term in entries_at(spec, "amiSelectorTerms"))))


def _contradictions(spec: Manifest) -> Iterator[FieldError]:
    family = spec.get("amiFamily") or "Custom"
    for alias in _aliases(spec):
        if len(spec["amiSelectorTerms"]) > 1:
            yield FieldError("spec.amiSelectorTerms", "can have no other term beside an alias")
        if family.lower() not in ("custom", alias.partition("@")[0]) and not VARIABLE.search(family + alias):
            yield FieldError("spec.amiFamily", f"must be Custom, or the family of {alias}")
    if spec.get("role") and spec.get("instanceProfile"):
        yield FieldError("spec.instanceProfile", "cannot be set beside role")
    if sum(field_at(entry, "rootVolume") is True for entry in entries_at(spec, "blockDeviceMappings")) > 1:
        yield FieldError("spec.blockDeviceMappings", "can have only one rootVolume")


def _omissions(spec: Manifest) -> Iterator[FieldError]:
    for name in (*_NETWORK_TERMS, "amiSelectorTerms"):
        if not spec.get(name):
            yield FieldError(f"spec.{name}", REQUIRED)
    if not (spec.get("role") or spec.get("instanceProfile")):
        yield FieldError("spec.role", f"{REQUIRED}, or else instanceProfile")
    if spec.get("amiSelectorTerms") and not (spec.get("amiFamily") or _aliases(spec)):
        yield FieldError("spec.amiFamily", f"{REQUIRED} unless amiSelectorTerms has an alias")
    for index, mapping in enumerate(entries_at(spec, "blockDeviceMappings")):
        if isinstance(ebs := field_at(mapping, "ebs"), dict) and not ebs.keys() & {
            "volumeSize",
            "snapshotID",
        }:
            yield FieldError(f"spec.blockDeviceMappings[{index}].ebs", "needs a volumeSize or a snapshotID")
