"""How manifests become values: the base models, shared field types, and errors that name a field."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, TypeVar, get_args

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetPydanticSchema,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails, core_schema

from poolfit.quantities import Quantity, ResourceList
from poolfit.quantities.quantity import PATTERN

Manifest = Mapping[str, Any]


class Model(BaseModel):
    """The part of a Kubernetes object that poolfit reads. Other fields are dropped."""

    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, validate_by_name=True, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        if isinstance(data, dict) and None in data.values():
            return {key: value for key, value in data.items() if value is not None}
        return data


class ClosedModel(Model):
    """A part of one of poolfit's own kinds, where an unknown field can only be a mistake."""

    model_config = ConfigDict(extra="forbid")


class OwnKind(ClosedModel):
    """What surrounds the spec of one of poolfit's kinds."""

    api_version: Any = None
    kind: Any = None
    metadata: Any = None
    status: Any = None


@dataclass(frozen=True, slots=True)
class FieldError:
    """A fault in one field, such as `spec.containers[0].resources.limits[cpu]`."""

    field: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


class InvalidObject(ValueError):
    """An object that cannot be read, with each field at fault."""

    def __init__(self, *errors: FieldError) -> None:
        super().__init__("; ".join(map(str, errors)))
        self.errors = errors


def faults_of(keep: Callable[..., object], *arguments: object) -> tuple[FieldError, ...]:
    """Call what reads an object, and return why it refused that, if it did."""
    try:
        keep(*arguments)
    except InvalidObject as invalid:
        return invalid.errors
    except RecursionError:
        return (FieldError("", "is nested too deeply"),)
    return ()


M = TypeVar("M", bound=Model)


def parse(model: type[M], manifest: object, at: str = "", *, lenient: bool = False) -> M:
    """Validate a manifest, or the part of it at a path. InvalidObject gives Kubernetes-style field paths.

    `lenient` drops unknown fields even from closed models, for another project's object that reuses them.
    """
    try:
        return model.model_validate(manifest, by_name=False, extra="ignore" if lenient else None)
    except ValidationError as error:
        causes = _root_causes(error.errors(include_url=False))
        raise InvalidObject(*(_field_error(model, at, cause) for cause in causes)) from None


def descend(manifest: Mapping[str, Any], path: Sequence[str]) -> Mapping[str, Any]:
    for depth, step in enumerate(path, start=1):
        if not isinstance(inner := manifest.get(step), Mapping):
            fault = _PLAIN_WORDS["missing" if inner is None else "dict_type"]
            raise InvalidObject(FieldError(".".join(path[:depth]), fault))
        manifest = inner
    return manifest


def field_at(value: object, *path: str) -> Any:
    """None where the path leads nowhere, as in an object that has not been checked."""
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def text_at(value: object, *path: str) -> str:
    return found if isinstance(found := field_at(value, *path), str) else ""


def entries_at(value: object, *path: str) -> list[Any]:
    return found if isinstance(found := field_at(value, *path), list) else []


def _root_causes(errors: list[ErrorDetails]) -> list[ErrorDetails]:
    # A list whose items all fail is also reported as too short.
    return [error for error in errors if error["type"] != "too_short"] or errors


_PLAIN_WORDS = {
    "extra_forbidden": "unknown field",
    "missing": "is required",
    "model_type": "must be a mapping",
    "dict_type": "must be a mapping",
    "tuple_type": "must be a list",
    "list_type": "must be a list",
    "int_type": "must be a whole number, without quotes",
    "string_type": "must be a string; put it in quotes",
}


def suggestion(word: str, choices: Iterable[str]) -> str:
    by_folded = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_folded, n=1, cutoff=0.7)
    return f"; did you mean {by_folded[close[0]]}?" if close else ""


def _models_in(annotation: object) -> Iterator[type[Model]]:
    if isinstance(annotation, type) and issubclass(annotation, Model):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _fields_at(model: type[Model], path: Sequence[int | str]) -> list[str]:
    fields = {str(field.alias): field.annotation for field in model.model_fields.values()}
    steps = [step for step in path if isinstance(step, str)]
    if not steps:
        return list(fields)
    return [name for inner in _models_in(fields.get(steps[0])) for name in _fields_at(inner, steps[1:])]


def _field_error(model: type[Model], at: str, error: ErrorDetails) -> FieldError:
    path = at + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"])
    message = _PLAIN_WORDS.get(error["type"], error["msg"].removeprefix("Value error, "))
    message = message.replace("Input should ", "must ", 1)
    if error["type"] == "extra_forbidden":
        message += suggestion(str(error["loc"][-1]), _fields_at(model, error["loc"][:-1]))
    return FieldError(path.removeprefix(".").removesuffix(".[key]"), message)


def cel(*rules: tuple[str, str]) -> dict[str, Any]:
    """Schema keys for CEL rules, each with its message."""
    return {"x-kubernetes-validations": [{"rule": rule, "message": message} for rule, message in rules]}


@lru_cache(maxsize=4096)
def _millis_of_text(text: str) -> int:
    return Quantity(text).milli_value


def _signed_millis(amount: Any) -> int:
    if amount is None:
        return 0  # as the API server reads it
    return _millis_of_text(amount) if isinstance(amount, str) else Quantity(amount).milli_value


def _millis(amount: Any) -> int:
    if (millis := _signed_millis(amount)) < 0:
        raise ValueError("must not be negative")
    return millis


def resource_list_of(read_amount: Callable[[Any], int]) -> GetPydanticSchema:
    amounts = core_schema.dict_schema(
        core_schema.str_schema(), core_schema.no_info_plain_validator_function(read_amount)
    )
    schema = core_schema.no_info_wrap_validator_function(
        lambda value, validate: value if isinstance(value, ResourceList) else ResourceList(validate(value)),
        amounts,
        serialization=core_schema.plain_serializer_function_ser_schema(ResourceList.to_strings),
    )
    return GetPydanticSchema(lambda _source, _handler: schema.copy())


_QUANTITY_SCHEMA = {"x-kubernetes-int-or-string": True, "pattern": PATTERN}

Resources = Annotated[
    ResourceList,
    resource_list_of(_millis),
    WithJsonSchema({"type": "object", "additionalProperties": _QUANTITY_SCHEMA}),
]

# In thousandths.
Amount = Annotated[int, BeforeValidator(_millis)]

# For pod specs, where a negative amount is for validation to report along with the other faults.
SignedResources = Annotated[ResourceList, resource_list_of(_signed_millis)]

# The API server reads a null label value as the empty string.
Labels = dict[str, Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]]


# Seconds since 1970, from a timestamp.
Moment = Annotated[
    int,
    GetPydanticSchema(lambda _, handler: handler.generate_schema(AwareDatetime)),
    AfterValidator(lambda moment: int(moment.timestamp())),
]


class OwnerReference(Model):
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class ObjectMeta(Model):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    """Only an object that a server has stored has one."""
    generation: int | None = None
    resource_version: str = ""
    deletion_timestamp: Any = None
    owner_references: tuple[OwnerReference, ...] = ()

    @property
    def controller(self) -> OwnerReference | None:
        return next((owner for owner in self.owner_references if owner.controller), None)


@dataclass(frozen=True, slots=True)
class Document:
    """One YAML or JSON document of a file."""

    source: str
    """`file:line`."""
    content: object
    item_lines: tuple[int, ...] = ()
    """Where each entry starts, if it is a list or has `items`."""
    root: str = ""
    """The folder that it was found or rendered in. A file that the user named has none."""
    doubt: str | None = None
    """What an Error in it may depend on."""
    is_tentative: bool = False
    """It was rendered with values that may not be the real ones, so its faults are no errors."""
