"""What an object of Flux or Argo CD, or a release of helmfile, installs."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from poolfit.schema import field_at
from poolfit.sources.tree.charts import RemoteChart
from poolfit.sources.tree.helm import Release
from poolfit.sources.unfilled import Variables

# From a kind, a namespace and a name, the object that the repository holds for the same cluster.
Lookup = Callable[[str, str, str], dict[str, Any] | None]


@dataclass(frozen=True, slots=True)
class LinkedFile:
    path: str
    is_in_chart: bool = False
    """Otherwise the path starts at the top of the repository."""
    is_optional: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Link:
    name: str
    title: str
    """Such as `HelmRelease datadog`."""
    wanted: str
    """What it installs, in words."""
    path: str | None = None
    """In a Git repository, which may be this one."""
    chart: RemoteChart | None = None
    origin: object = None
    """Whatever else decides what comes from elsewhere, such as a revision."""
    namespace: str = ""
    overrides_namespace: bool = False
    variables: Variables = field(default_factory=Variables)
    kustomization: Mapping[str, Any] = field(default_factory=dict)
    """The fields that it adds to the one at its path."""
    may_lack_components: bool = False
    release: Release = field(default_factory=Release)
    value_files: Sequence[LinkedFile] = ()
    file_parameters: Sequence[tuple[str, LinkedFile]] = ()
    destination: str = ""
    """The cluster, where it names one."""
    recurses: bool = True
    included: Sequence[str] = ("*",)
    excluded: Sequence[str] = ()
    """Patterns for the files of a plain folder."""
    not_applied: Mapping[str, object] = field(default_factory=dict)
    """What it is read without, in words, each with as much of it as is at hand."""
    awaits_objects: bool = False
    """It refers to one that was not found, and that something else may still install."""


def present(value: object, *names: str) -> dict[str, Any]:
    return {name: field_at(value, name) for name in names if field_at(value, name)}


def as_patches(merges: Iterable[object], operations: Iterable[object]) -> Iterator[dict[str, Any]]:
    """Strategic merge patches, and JSON patches with their targets, as a kustomization's `patches`."""
    yield from ({"patch": json.dumps(patch, default=str)} for patch in merges if isinstance(patch, dict))
    for entry in (each for each in operations if isinstance(each, dict)):
        yield {"target": entry.get("target"), "patch": json.dumps(entry.get("patch"), default=str)}


def as_text(value: object) -> str:
    """As Go would print a scalar of YAML."""
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
