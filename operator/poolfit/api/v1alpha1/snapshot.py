"""The Snapshot kind: a header, and objects cut down to the fields that a report depends on."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from pydantic import AwareDatetime

from poolfit.schema import Manifest, Model, field_at, text_at

SNAPSHOT = "Snapshot"
# Beside `items`. A cluster shows its workloads by their pods, so only some commands read these.
WORKLOADS = "workloads"

# On an item that shows the labels of only these keys, with commas between them.
LABEL_KEYS = "poolfit.dev/label-keys"
# On an object that was written with variables that nothing filled. It names the fields that are unknown.
UNFILLED = "poolfit.dev/unfilled"
# Those of envsubst, Flux and Terraform, and of Jinja and Go templates where they are quoted.
VARIABLE = re.compile(r"\$\{[^{}]*\}|\$\(\w+\)|\$[A-Za-z_]\w*|\{\{[^{}]*\}\}")


class SnapshotHeader(Model):
    kubernetes_version: str
    complete: bool = True
    """Whether it holds a whole cluster, and not only what some files held."""
    refused: tuple[str, ...] | None = None
    """The kinds that the cluster did not let it read."""
    label_keys: tuple[str, ...] | None = None
    """Those that its pods, namespaces and volumes keep. A snapshot without them predates selectors."""
    taken_at: AwareDatetime | None = None
    """Ages count until then."""


def unfilled_of(manifest: Manifest) -> str | None:
    return text_at(manifest, "metadata", "annotations", UNFILLED) or None


def was_accepted(manifest: Manifest) -> bool:
    """Whether a server has stored it, or a snapshot has cut it down so that it cannot be judged."""
    metadata = manifest.get("metadata")
    return bool(field_at(metadata, "uid")) or field_at(metadata, "annotations", LABEL_KEYS) is not None


@lru_cache(maxsize=64)
def split_keys(marked: str) -> frozenset[str]:
    return frozenset(filter(None, marked.split(",")))


# What to keep of a field: True for all of it, a mapping for those of its fields, a string to stand in for it,
# or a function of its value. A field that comes to None is left out.
FieldRule = bool | str | Mapping[str, "FieldRule"] | Callable[[Any], Any]

IDENTITY = ("name", "namespace", "uid", "generation", "deletionTimestamp")


def keep(*whole: str, **nested: FieldRule) -> dict[str, FieldRule]:
    return dict.fromkeys(whole, True) | nested


def kept_fields(value: Any, rule: FieldRule) -> Any:
    if callable(rule):
        return rule(value)
    if isinstance(rule, str):
        return rule if str(value).strip() else ""
    if isinstance(rule, Mapping) and isinstance(value, list):
        return [kept_fields(item, rule) for item in value]
    if isinstance(rule, Mapping) and isinstance(value, dict):
        kept = (
            (name, kept_fields(value[name], inner))
            for name, inner in rule.items()
            if value.get(name) is not None
        )
        return {name: inner for name, inner in kept if inner is not None}
    return value
