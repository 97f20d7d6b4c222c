"""The files and flags of `poolfit diff` → a change."""

from collections.abc import Sequence
from typing import Any

from poolfit.api.output.diff import Objects
from poolfit.api.v1alpha1.snapshot import SnapshotHeader
from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import ON_REQUEST, POD, object_key
from poolfit.cluster.state import ClusterState
from poolfit.schema import Manifest, field_at
from poolfit.sources.reading import PoolReading, Reading
from poolfit.whatif.change import Change, ObjectKey, Outcome, apply_change


class BaseReading(PoolReading):
    """With a cluster's templates too, so that a changed one has an earlier self."""

    def __init__(self, cluster: ClusterState) -> None:
        super().__init__(cluster, also=ON_REQUEST)
        self.started: dict[str, str] = {}
        """When each pod did. Only preemption asks, so the operator's records do not hold it."""

    def add(self, source: str, kind: Kind[Any], key: str, manifest: Manifest) -> None:
        super().add(source, kind, key, manifest)
        if kind is POD:
            self.started[key] = str(field_at(manifest, "status", "startTime") or "")


class ChangeReading(Reading):
    """It gathers the objects to apply, and leaves the base's state alone."""

    def __init__(self, base: PoolReading) -> None:
        super().__init__(base.cluster)
        self.kinds, self.asked = base.kinds, base.asked
        self.origins: dict[str, str] = {}
        self._base = base
        self._applied: dict[ObjectKey, Manifest] = {}
        self._is_complete = self._has_old_snapshot = False

    def add(self, source: str, kind: Kind[Any], key: str, manifest: Manifest) -> None:
        self._applied[kind, key] = manifest
        self.origins[f"{kind.title}/{key}"] = source

    def use_snapshot(self, header: SnapshotHeader, *, kubernetes_version: str | None) -> None:
        self._is_complete |= header.complete
        self._has_old_snapshot |= header.label_keys is None

    def apply(self, removals: Sequence[str], *, prune: bool) -> tuple[Outcome, Objects]:
        """Removals are names as in `origins`."""
        ours, theirs = self.origins.keys(), self._base.origins.keys()
        lacking = sorted(theirs - ours - set(removals)) if prune else ()
        pruned = [name for name in lacking if object_key(name)[0].prunable]
        change = Change(
            removed=[*map(object_key, removals)],
            applied=self._applied,
            pruned=[*map(object_key, pruned)],
            is_complete=self._is_complete,
            has_old_snapshot=self._has_old_snapshot,
        )
        outcome = apply_change(self.cluster, change)
        for (kind, key), faults in outcome.refused:
            self.refuse(self.origins[f"{kind.title}/{key}"], f"{kind.title}/{key}", faults)
        self.excuse_tentative()
        self.excuse_refusals(outcome.state, self.origins)
        added, replaced = tuple(sorted(ours - theirs)), tuple(sorted(ours & theirs))
        self.notes += filter(None, map(self._twin_note, added))
        return outcome, Objects(added=added, replaced=replaced, removed=(*removals, *pruned))

    def _twin_note(self, name: str) -> str | None:
        kind, *path = name.split("/")
        twins = (
            other
            for other in self._base.origins
            if other.startswith(f"{kind}/") and other.endswith(f"/{path[-1]}")
        )
        twin = next(twins, None) if len(path) == 2 and path[0] == "default" else None
        return twin and f"{name} is added beside {twin}; if it is meant to replace it, pass -n"
