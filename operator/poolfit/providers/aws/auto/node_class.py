"""What is kept of Auto Mode's NodeClass."""

from typing import Any

from poolfit.api.v1alpha1.snapshot import IDENTITY, keep
from poolfit.providers.aws.auto.instance_type import AUTO_MODE
from poolfit.providers.aws.class_status import STATUS_FIELDS, Status
from poolfit.providers.class_reading import KnownFields
from poolfit.providers.node_class import BlockDevice, HashAnnotations, NodeClass
from poolfit.providers.protocol import NodeClassKind
from poolfit.providers.readiness import CONDITION_FIELDS, why_unready
from poolfit.quantities import MILLI
from poolfit.schema import Amount, FieldError, Manifest, Model, parse

_HASH = HashAnnotations("eks.amazonaws.com/nodeclass-hash")
_IRRELEVANT = (
    *("role", "instanceProfile", "subnetSelectorTerms", "securityGroupSelectorTerms", "snatPolicy", "tags"),
    *("networkPolicy", "networkPolicyEventLogs", "advancedNetworking", "advancedSecurity"),
    *("certificateBundles", "podSecurityGroupSelectorTerms"),
)


class _Storage(Model):
    size: Amount | None = None


class _Spec(Model):
    ephemeral_storage: _Storage = _Storage()
    pod_subnet_selector_terms: tuple[Any, ...] = ()
    capacity_reservation_selector_terms: tuple[Any, ...] = ()


class _ClassManifest(Model):
    spec: _Spec = _Spec()
    status: Status = Status()


_FIELDS = KnownFields(_Spec, _IRRELEVANT)


def _read_node_class(manifest: Manifest) -> NodeClass:
    node_class = parse(_ClassManifest, manifest)
    spec, status, size = node_class.spec, node_class.status, node_class.spec.ephemeral_storage.size
    unread = list(_FIELDS.unknown(manifest.get("spec")))
    if spec.pod_subnet_selector_terms:
        unread.append(FieldError("spec.podSubnetSelectorTerms", "leaves a node fewer addresses for pods"))
    unresolved = spec.capacity_reservation_selector_terms and not status.capacity_reservations
    return NodeClass(
        profile=AUTO_MODE.name,
        devices=(BlockDevice("data", True, size // MILLI if size else None),),
        zones=status.zones(),
        reservations=None if unresolved else status.reservations(),
        settings_hash=_HASH.of_object(manifest),
        unread=tuple(unread),
        unready=why_unready(manifest),
    )


AUTO_NODE_CLASS = NodeClassKind(
    group="eks.amazonaws.com",
    version="v1",
    kind="NodeClass",
    plural="nodeclasses",
    read=_read_node_class,
    snapshot_fields=keep(
        metadata=keep(*IDENTITY, annotations=keep(*_HASH.names)),
        spec=_FIELDS.kept(
            keep(
                ephemeralStorage=keep("size"), podSubnetSelectorTerms={}, capacityReservationSelectorTerms={}
            )
        ),
        status=STATUS_FIELDS | CONDITION_FIELDS,
    ),
    hash=_HASH,
    disk_field="ephemeralStorage.size",
    disk_setting=lambda _, __, size: (("ephemeralStorage", "size"), f"{size}Gi"),
    has_subnets=True,
    built_in=("default",),
    defaulted=dict.fromkeys(("ephemeralStorage", "networkPolicy", "networkPolicyEventLogs", "snatPolicy")),
    fields_that_may_drift=(
        "subnetSelectorTerms",
        "securityGroupSelectorTerms",
        "capacityReservationSelectorTerms",
    ),
)
