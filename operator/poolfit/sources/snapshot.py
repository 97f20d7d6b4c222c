"""A cluster as one file: of each object, only the fields that a report depends on."""

from datetime import UTC, datetime
from typing import Any

from poolfit.api import API_VERSION
from poolfit.api.v1alpha1.snapshot import (
    IDENTITY,
    SNAPSHOT,
    UNFILLED,
    WORKLOADS,
    SnapshotHeader,
    keep,
    kept_fields,
)
from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import ON_REQUEST, POD, REVISION
from poolfit.cluster.records.labels import object_labels
from poolfit.cluster.state import ClusterState
from poolfit.scheduling.selectors import ObjectLabels
from poolfit.schema import Manifest
from poolfit.sources.label_keys import keys_in_use, mark, metadata_of, shown_keys
from poolfit.sources.reading import PoolReading


class SnapshotReading(PoolReading):
    """It also builds the state, so that what a report would refuse is named now."""

    def __init__(self, cluster: ClusterState) -> None:
        super().__init__(cluster, also=ON_REQUEST)
        self.spared = ON_REQUEST
        self._taken_at = 0
        self._items: list[dict[str, Any]] = []
        self._workloads: list[dict[str, Any]] = []
        # Which of an item's labels to keep is known only when all selectors have been seen.
        self._labelled: list[tuple[dict[str, Any], ObjectLabels]] = []

    def add(self, source: str, kind: Kind[Any], key: str, manifest: Manifest) -> None:
        super().add(source, kind, key, manifest)
        is_apart = kind in ON_REQUEST and source in self.of_cluster
        if (is_apart or kind in (POD, REVISION)) and key not in self.cluster.records(kind):
            return
        rule = {"metadata": keep(*IDENTITY), **kind.snapshot_fields}
        item = {"apiVersion": kind.api_version, "kind": kind.kind, **kept_fields(manifest, rule)}
        if kind.namespaced:
            item["metadata"] |= dict(zip(("namespace", "name"), key.split("/", 1), strict=True))
        if unfilled := self.cluster.unfilled.get(f"{kind.title}/{key}"):
            item["metadata"].setdefault("annotations", {})[UNFILLED] = unfilled
        if kind.more_in_snapshot and (record := self.cluster.records(kind).get(key)):
            kind.more_in_snapshot(manifest, record, item)
        given, kept = metadata_of(kind, manifest), metadata_of(kind, item)
        if given is not None and kept is not None:
            labels = given["labels"] if isinstance(given.get("labels"), dict) else {}
            marks = {} if shown_keys(given) is None else given["annotations"]
            self._labelled.append((kept, object_labels("", labels, marks)))
        (self._workloads if is_apart else self._items).append(item)

    def note_time(self, seconds: int) -> None:
        super().note_time(seconds)
        self._taken_at = max(self._taken_at, seconds)

    def document(self) -> dict[str, Any]:
        cluster, keys = self.cluster, keys_in_use([*self._items, *self._workloads])
        for metadata, labels in self._labelled:
            if not metadata.get("annotations"):
                metadata.pop("annotations", None)
            if used := {key: labels.get(key) for key in labels.keys if key in keys}:
                metadata["labels"] = metadata.get("labels", {}) | used
            if labels.known is not None and not labels.known >= keys:
                mark(metadata, labels.known & keys)
        header = SnapshotHeader(
            kubernetes_version=cluster.rules.version,
            complete=not cluster.policies.partial,
            refused=tuple(sorted(kind.title for kind in cluster.refused)) or None,
            label_keys=tuple(sorted(keys)),
            taken_at=datetime.fromtimestamp(self._taken_at, UTC) if self._taken_at else None,
        )
        return {
            "apiVersion": API_VERSION,
            "kind": SNAPSHOT,
            **header.model_dump(mode="json", by_alias=True, exclude_none=True),
            "items": self._items,
            **({WORKLOADS: self._workloads} if self._workloads else {}),
        }
