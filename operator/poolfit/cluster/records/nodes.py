"""What is kept of a Node."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from poolfit.providers.node_class import POOL_HASH, SettingsHash
from poolfit.providers.protocol import VirtualNodes
from poolfit.providers.registry import LABELS, NODE_CLASS_KINDS, VIRTUAL_NODES, profile_of_image
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.taints import Taint
from poolfit.schema import Labels, Manifest, Model, Moment, ObjectMeta, Resources, entries_at, parse

_READY = "Ready", "True"
_UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"


class _Metadata(ObjectMeta):
    labels: Labels = Field(default_factory=dict)
    annotations: dict[str, Any] = Field(default_factory=dict)
    creation_timestamp: Moment | None = None


class _Spec(Model):
    taints: tuple[Taint, ...] = ()
    unschedulable: bool = False
    provider_id: str = Field("", alias="providerID")


class _Condition(Model):
    type: str = ""
    status: str | bool = ""  # unquoted in YAML, True is a boolean
    last_heartbeat_time: Moment | None = None


class _NodeInfo(Model):
    os_image: str = ""


class _Status(Model):
    capacity: Resources = ResourceList()
    allocatable: Resources = ResourceList()
    conditions: tuple[_Condition, ...] = ()
    node_info: _NodeInfo = _NodeInfo()


class _NodeManifest(Model):
    metadata: _Metadata
    spec: _Spec = _Spec()
    status: _Status = _Status()


@dataclass(frozen=True, slots=True, kw_only=True)
class Node:
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    capacity: ResourceList
    allocatable: ResourceList
    deleting: bool
    cordoned: bool
    do_not_disrupt: bool
    readiness: str
    """Its Ready condition: True, False, Unknown, or nothing where the input has none."""
    settled: bool
    """Ready and initialised, so that its figures and labels are final."""
    image: str | None
    """The profile that its OS image shows, if that shows one."""
    settings_hash: SettingsHash | None
    template_hash: SettingsHash | None = None
    is_stored: bool = False
    """A server has it, so it shows all its labels."""
    virtual: VirtualNodes | None = None
    created: int | None = None
    provider_id: str = ""
    """Only until it is initialized, to find its NodeClaim by."""
    is_in_flight: bool = False
    """It is only a NodeClaim so far."""

    @classmethod
    def ready(
        cls,
        given: Mapping[str, str],
        taints: tuple[Taint, ...],
        capacity: ResourceList,
        allocatable: ResourceList,
    ) -> "Node":
        """One that does not exist, as it would be in service."""
        return cls(
            labels=given,
            taints=taints,
            capacity=capacity,
            allocatable=allocatable,
            deleting=False,
            cordoned=False,
            do_not_disrupt=False,
            readiness="True",
            settled=True,
            image=None,
            settings_hash=None,
        )


def is_starting(node: Node) -> bool:
    return labels.NODEPOOL in node.labels and node.labels.get(labels.INITIALIZED) != "true"


def is_unready(node: Node) -> bool:
    """Though it has started."""
    return node.readiness in ("False", "Unknown") and not is_starting(node)


def with_normal_keys(given: Mapping[str, str]) -> dict[str, str]:
    return {LABELS.normalized(key): value for key, value in given.items()} | dict(given)


def last_heartbeat(manifest: Manifest) -> int | None:
    """A kubelet that has stopped says nothing of the time."""
    conditions = parse(_Status, {"conditions": entries_at(manifest, "status", "conditions")}).conditions
    return next((c.last_heartbeat_time for c in conditions if (c.type, str(c.status)) == _READY), None)


def add_to_node(_: Manifest, record: Node, item: dict[str, Any]) -> None:
    if record.provider_id:
        item.setdefault("spec", {})["providerID"] = record.provider_id


def read_node(manifest: Manifest) -> Node:
    node = parse(_NodeManifest, manifest, lenient=True)
    given = {sys.intern(key): sys.intern(value) for key, value in node.metadata.labels.items()}
    taints = tuple(taint.model_copy(update={"time_added": None}) for taint in node.spec.taints)
    readiness = next((sys.intern(str(c.status)) for c in node.status.conditions if c.type == "Ready"), "")
    initialised = given.get(labels.INITIALIZED) == "true" or labels.NODEPOOL not in given
    hashes = (kind.hash.read(node.metadata.annotations) for kind in NODE_CLASS_KINDS)
    return Node(
        labels=with_normal_keys(given),
        taints=taints,
        capacity=node.status.capacity,
        allocatable=node.status.allocatable or node.status.capacity,  # the API server's default
        deleting=bool(node.metadata.deletion_timestamp),
        cordoned=node.spec.unschedulable,
        do_not_disrupt=node.metadata.annotations.get(labels.DO_NOT_DISRUPT) == "true",
        readiness=readiness,
        settled=readiness == "True" and initialised and all(taint.key != _UNINITIALIZED for taint in taints),
        image=profile_of_image(node.status.node_info.os_image),
        settings_hash=next(filter(None, hashes), None),
        template_hash=POOL_HASH.read(node.metadata.annotations),
        is_stored=bool(node.metadata.uid),
        virtual=next((kind for kind in VIRTUAL_NODES if given.get(kind.key) == kind.value), None),
        created=node.metadata.creation_timestamp,
        provider_id="" if initialised else node.spec.provider_id,
    )
