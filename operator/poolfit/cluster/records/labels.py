"""What is kept of the labels that selectors pick pods, namespaces and volumes by."""

import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from pydantic import Field

from poolfit.api.v1alpha1.snapshot import LABEL_KEYS, split_keys
from poolfit.cluster.records.pod_requirements import shared
from poolfit.scheduling.selectors import ObjectLabels
from poolfit.schema import Labels, Manifest, Model, ObjectMeta, parse

NAMESPACE_NAME = "kubernetes.io/metadata.name"


def object_labels(namespace: str, given: Mapping[str, Any], annotations: Mapping[str, Any]) -> ObjectLabels:
    """Equal values are one object."""
    marked = annotations.get(LABEL_KEYS)
    values = tuple([sys.intern("" if value is None else str(value)) for value in given.values()])
    known = None if marked is None else split_keys(str(marked))
    return shared(ObjectLabels, sys.intern(namespace), _one_tuple(tuple(given)), values, known)


@lru_cache(maxsize=4096)
def _one_tuple(keys: tuple[str, ...]) -> tuple[str, ...]:
    return keys


class LabelledMeta(ObjectMeta):
    labels: Labels = Field(default_factory=dict)
    annotations: dict[str, Any] = Field(default_factory=dict)

    def object_labels(self) -> ObjectLabels:
        return object_labels("", self.labels, self.annotations)


class _NamespaceManifest(Model):
    metadata: LabelledMeta


def read_namespace(manifest: Manifest) -> ObjectLabels:
    meta = parse(_NamespaceManifest, manifest).metadata
    return object_labels("", meta.labels | {NAMESPACE_NAME: meta.name}, meta.annotations)


def unseen_namespace(name: str) -> ObjectLabels:
    """Every namespace has its name as a label."""
    return ObjectLabels("", (NAMESPACE_NAME,), (name,), frozenset())
