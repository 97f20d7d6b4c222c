"""What Karpenter has looked up for an EC2NodeClass: its subnets, images and reservations."""

from collections.abc import Iterator
from typing import Self

from pydantic import Field, model_validator

from poolfit.api.v1alpha1.snapshot import keep
from poolfit.providers.aws.labels import AWS_LABELS, RESERVATION_KEYS
from poolfit.providers.node_class import IMAGES_FIELD, Image, Reservation
from poolfit.scheduling import labels
from poolfit.scheduling.requirements import NUMERIC_OPERATORS, Operator, Requirement, as_integer
from poolfit.schema import FieldError, Model

_LABELS = labels.ON_EVERY_CLOUD | AWS_LABELS

STATUS_FIELDS = keep(
    subnets=keep("zone", "zoneID"),
    amis=keep(requirements=keep("key", "operator", "values")),
    # A pool can ask for a reservation by its ID.
    capacityReservations=keep(
        "id", "instanceType", "availabilityZone", "state", "reservationType", "interruptible"
    ),
)


class _Subnet(Model):
    zone: str
    zone_id: str | None = Field(None, alias="zoneID")


class _Requirement(Model):
    key: str
    operator: Operator
    values: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _has_bound(self) -> Self:
        is_bound = len(self.values) == 1 and as_integer(self.values[0]) is not None
        if self.operator in NUMERIC_OPERATORS and not is_bound:
            raise ValueError(f"{self.operator} needs one integer")
        return self

    @property
    def requirement(self) -> Requirement:
        return Requirement.of(_LABELS.normalized(self.key), self.operator, self.values)


class _Ami(Model):
    requirements: tuple[_Requirement, ...] = ()


class _Reservation(Model):
    id: str = ""
    instance_type: str
    availability_zone: str
    state: str = "active"
    reservation_type: str = "default"
    interruptible: bool = False

    @property
    def reservation(self) -> Reservation:
        values = self.id, self.reservation_type, str(self.interruptible).lower()
        given = tuple(zip(RESERVATION_KEYS, values, strict=True)) if self.id else ()
        return Reservation(self.instance_type, self.availability_zone, given)


class Status(Model):
    subnets: tuple[_Subnet, ...] = ()
    amis: tuple[_Ami, ...] = ()
    capacity_reservations: tuple[_Reservation, ...] = ()

    def zones(self) -> tuple[tuple[str, str | None], ...]:
        return tuple(sorted({subnet.zone: subnet.zone_id for subnet in self.subnets}.items()))

    def images(self) -> tuple[Image, ...]:
        every = ((entry.requirement for entry in ami.requirements) for ami in self.amis)
        return tuple(dict.fromkeys(tuple(r for r in one if r.key in _LABELS.type_keys) for one in every))

    def reservations(self) -> frozenset[Reservation]:
        return frozenset(r.reservation for r in self.capacity_reservations if r.state != "expiring")

    def reservation_keys(self) -> frozenset[str]:
        """None from a snapshot of a release that did not keep them."""
        return frozenset(RESERVATION_KEYS if all(r.id for r in self.capacity_reservations) else ())

    def label_notes(self) -> Iterator[tuple[str, str]]:
        if any(r.state == "expiring" for r in self.capacity_reservations):
            for key in (labels.CAPACITY_TYPE, *RESERVATION_KEYS):
                yield key, "Karpenter launches nothing into the node class's reservations that are expiring"

    def unread(self) -> Iterator[FieldError]:
        asked = {entry.requirement.key for ami in self.amis for entry in ami.requirements}
        for key in sorted(asked - _LABELS.type_keys):
            yield FieldError(IMAGES_FIELD, f"has a requirement on {key}, which every type is assumed to meet")
