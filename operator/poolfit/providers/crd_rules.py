"""The parts from which the rules of another project's CRD are written down, as a model of what it accepts."""

import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, ConfigDict, StrictStr, field_validator

from poolfit.api.v1alpha1.snapshot import VARIABLE, unfilled_of
from poolfit.schema import FieldError, Manifest, Model, faults_of, parse, suggestion

T = TypeVar("T")

REQUIRED, UNKNOWN_FIELD = "is required", "unknown field"
EXPRESSION = "must be a plain value, as an expression needs the feature gate NodeClassCEL"


class Accepted(Model):
    """A mapping whose other fields are not judged, since a newer release may have them."""

    model_config = ConfigDict(strict=True)

    @field_validator("*", mode="wrap")
    @classmethod
    def _unless_a_variable(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        return value if isinstance(value, str) and VARIABLE.search(value) else validate(value)


class Closed(Accepted):
    """One that has no other fields. kubectl, Flux and Argo CD all refuse an unknown one."""

    model_config = ConfigDict(extra="forbid")


def rule(holds: Callable[[T], object], fault: str) -> AfterValidator:
    def check(value: T) -> T:
        if not holds(value):
            raise ValueError(fault)
        return value

    return AfterValidator(check)


def matching(pattern: str, fault: str) -> AfterValidator:
    def matches(text: str) -> object:
        return VARIABLE.search(text) or re.fullmatch(pattern, text)

    return rule(matches, fault)


Filled = Annotated[StrictStr, rule(bool, "must not be empty")]


def refusals_by(model: type[Accepted], manifest: Manifest) -> Iterator[FieldError]:
    """Of its spec. A field that was written as a variable has been taken out, and is not missed."""
    unfilled = unfilled_of(manifest)
    for fault in faults_of(parse, model, manifest.get("spec") or {}, "spec"):
        if not (unfilled and (fault.message == REQUIRED or f"{fault.field}." in unfilled)):
            yield fault


def misspelt(spec: object, known: set[str]) -> Iterator[FieldError]:
    """A field that only resembles a known one is no newer release's."""
    folded = {name.lower().rstrip("s") for name in known}
    for name in map(str, spec if isinstance(spec, dict) else ()):
        if name not in known and name.lower().rstrip("s") in folded:
            yield FieldError(f"spec.{name}", UNKNOWN_FIELD + suggestion(name, known))
