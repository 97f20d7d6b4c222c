"""What is kept of a NodeOverlay."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from poolfit.api.v1alpha1.node_pool import RequirementSpec
from poolfit.api.v1alpha1.snapshot import keep
from poolfit.instances.prices import price_of
from poolfit.providers.registry import LABELS, WELL_KNOWN_RESOURCES
from poolfit.quantities import ResourceList
from poolfit.scheduling.requirements import Requirement, Requirements
from poolfit.schema import FieldError, InvalidObject, Manifest, Model, ObjectMeta, Resources, parse

_NUMBER = r"([0-9]{1,12}(\.[0-9]{1,18})?|\.[0-9]{1,18})"

OVERLAY_FIELDS = keep(
    spec=keep("requirements", "weight", "capacity", "price", "priceAdjustment"),
    status=keep(conditions=keep("type", "status", "observedGeneration")),
)


def _text(pattern: str, fault: str) -> BeforeValidator:
    def check(value: object) -> str:
        if not re.fullmatch(pattern, str(value)):
            raise ValueError(fault)
        return str(value)

    return BeforeValidator(check)


class _Spec(Model):
    requirements: tuple[RequirementSpec, ...] = ()
    weight: int = Field(0, ge=0, le=10_000)
    capacity: Resources = ResourceList()
    price: Annotated[str, _text(_NUMBER, "must be a decimal number that is not negative")] | None = None
    price_adjustment: (
        Annotated[str, _text(f"[+-]{_NUMBER}%?", 'must have a sign and quotes, as "+0.1" or "-10%"')] | None
    ) = None

    @model_validator(mode="after")
    def _has_one_price(self) -> Self:
        if self.price and self.price_adjustment:
            raise ValueError("price and priceAdjustment exclude each other")
        return self


class _Condition(Model):
    type: str = ""
    status: Any = ""
    observed_generation: int | None = None


class _Status(Model):
    conditions: tuple[_Condition, ...] = ()


class _OverlayManifest(Model):
    metadata: ObjectMeta
    spec: _Spec = _Spec()
    status: _Status = _Status()


@dataclass(frozen=True, slots=True, kw_only=True)
class Overlay:
    """A change to what Karpenter believes of the types that it selects."""

    name: str
    requirements: Requirements
    weight: int
    capacity: ResourceList
    price: tuple[Fraction, int] | None
    """A factor for the old price, and an amount to add."""
    price_text: str
    is_rejected: bool
    """By Karpenter, as its status says."""
    has_status: bool
    """Karpenter writes one only while its feature gate is on."""

    def repriced(self, price: int | None) -> int | None:
        """An adjustment to no price gives none."""
        assert self.price is not None
        factor, amount = self.price
        return None if price is None and factor else max(round((price or 0) * factor) + amount, 0)


def read_overlay(manifest: Manifest) -> Overlay:
    overlay = parse(_OverlayManifest, manifest, lenient=True)
    spec, generation = overlay.spec, overlay.metadata.generation
    if fixed := [name for name in WELL_KNOWN_RESOURCES if name in spec.capacity]:
        raise InvalidObject(*(FieldError(f"spec.capacity.{name}", "cannot be overlaid") for name in fixed))
    return Overlay(
        name=overlay.metadata.name,
        requirements=Requirements(
            Requirement.of(LABELS.normalized(entry.key), entry.operator, entry.values)
            for entry in spec.requirements
        ),
        weight=spec.weight,
        capacity=spec.capacity,
        price=_price(spec),
        price_text=spec.price or spec.price_adjustment or "",
        has_status=bool(overlay.status.conditions),
        is_rejected=any(
            (c.type, str(c.status)) == ("ValidationSucceeded", "False")
            and c.observed_generation in (None, generation)
            for c in overlay.status.conditions
        ),
    )


def _price(spec: _Spec) -> tuple[Fraction, int] | None:
    text = spec.price or spec.price_adjustment
    if text is None:
        return None
    if text.endswith("%"):
        return 1 + Fraction(text[:-1]) / 100, 0
    return Fraction(spec.price is None), price_of(text)
