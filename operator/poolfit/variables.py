"""Settings that a container gets as variables. Only those asked for are read, as others may be secrets."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

# From a variable's text to its one spelling. Raises ValueError, which says what the text must be.
Parsers = Mapping[str, Callable[[str], str]]

# A value is None where it comes from elsewhere, or cannot be read.
Variables = Mapping[str, str | None]


def boolean(text: str) -> str:
    """As Go reads one."""
    if text in ("1", "t", "T", "true", "TRUE", "True"):
        return "true"
    if text in ("0", "f", "F", "false", "FALSE", "False"):
        return "false"
    raise ValueError("must be true or false")


def whole_number(text: str) -> str:
    if not re.fullmatch(r"\+?[0-9]{1,9}", text):
        raise ValueError("must be a whole number that is not negative")
    return str(int(text))


def main_container(pod_spec: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The one of this name, or else the first."""
    containers: list[dict[str, Any]] = pod_spec.get("containers") or [{}]
    return next((entry for entry in containers if entry.get("name") == name), containers[0])


def read_variables(container: Mapping[str, Any], parsers: Parsers) -> Variables:
    """A flag that is named like a variable wins over it."""
    # An older snapshot has neither, and so says nothing of the variables.
    shows_all = ("image" in container or "env" in container) and not container.get("envFrom")
    found: dict[str, str | None] = {} if shows_all else dict.fromkeys(parsers)
    for name, value in (*_of_env(container), *_of_flags(container, parsers)):
        if name not in parsers:
            continue
        try:
            found[name] = None if value is None else parsers[name](value.strip())
        except ValueError:
            found[name] = None
        if value == "":
            del found[name]
    return dict(sorted(found.items()))


def as_env(variables: Variables) -> list[dict[str, object]]:
    """What `read_variables` reads back as these."""
    return [
        {"name": name, "valueFrom": {}} if value is None else {"name": name, "value": value}
        for name, value in variables.items()
    ]


def _of_env(container: Mapping[str, Any]) -> Iterator[tuple[str, str | None]]:
    for entry in _list(container.get("env")):
        if isinstance(entry, dict):
            value = "" if entry.get("value") is None else str(entry["value"])
            yield str(entry.get("name")), value if entry.get("valueFrom") is None else None


def _of_flags(container: Mapping[str, Any], parsers: Parsers) -> Iterator[tuple[str, str]]:
    words = [str(word) for word in (*_list(container.get("command")), *_list(container.get("args")))]
    for word, following in zip(words, [*words[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        if flag.startswith("-") and (name := flag.lstrip("-").upper().replace("-", "_")) in parsers:
            yield name, value if equals else following


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
