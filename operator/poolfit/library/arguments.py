"""Errors that name a caller's argument and say what it must be."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from poolfit.pods.versions import Rules, rules_for
from poolfit.schema import FieldError, InvalidObject

T = TypeVar("T")


class WrongType(InvalidObject, TypeError):
    """A ValueError like all bad input, and the TypeError that Python raises for such an argument."""


def wrong_type(argument: str, expected: str, given: object) -> WrongType:
    found = f"the class {given.__name__}" if isinstance(given, type) else type(given).__name__
    return WrongType(FieldError(argument, f"must be {expected}, not {found}"))


def rules_of(kubernetes_version: object) -> Rules:
    if not isinstance(kubernetes_version, str):
        found = type(kubernetes_version).__name__
        message = f"must be a string such as '1.34'; a value of type {found} is not a Kubernetes version"
        raise WrongType(FieldError("kubernetes_version", message))
    try:
        return rules_for(kubernetes_version)
    except ValueError as error:
        raise InvalidObject(FieldError("kubernetes_version", str(error))) from None


def items_of(argument: str, expected: str, given: Any) -> list[Any]:
    """A string or a single dict can be iterated too, but is never what was meant."""
    if isinstance(given, str | bytes | Mapping) and given:
        raise wrong_type(argument, expected, given)
    try:
        items: Iterable[Any] = iter(given)
    except TypeError:
        raise wrong_type(argument, expected, given) from None
    return list(items)


def read_within(argument: str, read: Callable[[Any], T], given: object) -> T:
    """With the argument at the start of each field's path."""
    try:
        return read(given)
    except InvalidObject as invalid:
        errors = (FieldError(f"{argument}.{e.field}".rstrip("."), e.message) for e in invalid.errors)
        raise type(invalid)(*errors) from None
