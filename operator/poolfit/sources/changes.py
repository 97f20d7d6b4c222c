"""Objects added to, replaced in or removed from a picture, as applying them to the cluster would."""

from collections.abc import Iterable
from dataclasses import replace

from poolfit.cluster.kinds import RESOURCES, TEMPLATES, Resource
from poolfit.cluster.state import ClusterState, Kind
from poolfit.schema import Manifest
from poolfit.sources.files import read_files
from poolfit.sources.reading import PoolReading

# The cluster makes these itself, so no file's absence means that one is to go.
_NEVER_PRUNED = (Kind.NODE, Kind.POD, Kind.VOLUME)


class BaseReading(PoolReading):
    """With a cluster's templates too, so that a changed one has an earlier self."""

    def __init__(self, cluster: ClusterState) -> None:
        super().__init__(cluster)
        self.resources = (*RESOURCES, *TEMPLATES)


class Change(BaseReading):
    def __init__(self, base: BaseReading) -> None:
        super().__init__(base.cluster)
        self.removed: list[str] = []
        self._base = base

    @property
    def added(self) -> list[str]:
        return sorted(self.origins.keys() - self._base.origins.keys())

    @property
    def replaced(self) -> list[str]:
        return sorted(self.origins.keys() & self._base.origins.keys())

    def apply(
        self, paths: Iterable[str], removals: Iterable[str], *, prune: bool, namespace: str | None
    ) -> None:
        """Removals are names as in `origins`."""
        for name in removals:
            self._remove(name)
        read_files(self, paths, default_namespace=namespace)
        for name in (
            sorted(self._base.origins.keys() - self.origins.keys() - set(self.removed)) if prune else ()
        ):
            if name.partition("/")[0] not in _NEVER_PRUNED:
                self._remove(name)
        self.cluster.readmit_templates()
        self.discover()
        self.notes += filter(None, map(self._twin_note, self.added))

    def add(self, source: str, resource: Resource, key: str, manifest: Manifest) -> None:
        """A manifest lacks what the server and the controllers have added to the object that it replaces."""
        templates, classes = self.cluster.daemon_sets.templates, self.cluster.node_classes
        old_template, old_class = templates.get(key), classes.get(key)
        super().add(source, resource, key, manifest)
        if resource.title == Kind.DAEMON_SET and old_template and key in templates:
            templates[key] = replace(old_template, workload=templates[key].workload)
        if resource.title == Kind.NODE_CLASS and old_class and key in classes and not classes[key].zones:
            found = old_class.reservations if classes[key].reservations is None else classes[key].reservations
            classes[key] = replace(
                classes[key], zones=old_class.zones, reservations=found, settings_hash=old_class.settings_hash
            )

    def _remove(self, name: str) -> None:
        kind, _, key = name.partition("/")
        self.removed.append(name)
        if any(resource.kind == kind for resource in TEMPLATES):
            self.cluster.remove_template(name)
        else:
            self.cluster.remove(Kind(kind), key)

    def _twin_note(self, name: str) -> str | None:
        kind, *path = name.split("/")
        twins = (
            other
            for other in self._base.origins
            if other.startswith(f"{kind}/") and other.endswith(f"/{path[-1]}")
        )
        twin = next(twins, None) if len(path) == 2 and path[0] == "default" else None
        return twin and f"{name} is added beside {twin}; if it is meant to replace it, pass -n"
