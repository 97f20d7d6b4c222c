"""The Snapshot kind: a header, and objects cut down to the fields that a report depends on."""

from collections.abc import Mapping
from typing import Any

from poolfit.schema import Model

SNAPSHOT = "Snapshot"


class SnapshotHeader(Model):
    kubernetes_version: str
    complete: bool = True
    """Whether it holds a whole cluster, and not only what some files held."""


# A field's rule is True to keep it whole, a mapping to keep those of its fields, or a string to replace it.
FieldRule = bool | str | Mapping[str, "FieldRule"]

IDENTITY = ("name", "namespace", "uid", "generation", "deletionTimestamp")


def keep(*whole: str, **nested: FieldRule) -> dict[str, FieldRule]:
    return dict.fromkeys(whole, True) | nested


def kept_fields(value: Any, rule: FieldRule) -> Any:
    if isinstance(rule, str):
        return rule if str(value).strip() else ""
    if isinstance(rule, Mapping) and isinstance(value, list):
        return [kept_fields(item, rule) for item in value]
    if isinstance(rule, Mapping) and isinstance(value, dict):
        return {
            name: kept_fields(value[name], inner)
            for name, inner in rule.items()
            if value.get(name) is not None
        }
    return value
