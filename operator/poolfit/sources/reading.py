"""One reading of files or of a cluster, for a command that reports and exits."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from poolfit.api.output.errors import InputError
from poolfit.cluster.kinds import POLICIES, RESOURCES, TEMPLATES, WORKLOADS, Resource
from poolfit.cluster.state import ClusterState, Kind
from poolfit.cluster.view import InvalidView
from poolfit.pods.workloads import TEMPLATE_PATHS, Workload, read_workload
from poolfit.schema import FieldError, InvalidObject, Manifest

CLUSTER = "cluster"

_TEMPLATE_KINDS = {resource.kind for resource in TEMPLATES}


class Reading(ABC):
    resources: tuple[Resource, ...]
    """What to read, in order: policies come before the pods that they apply to."""

    def __init__(self, cluster: ClusterState) -> None:
        self.cluster = cluster
        self.errors: list[InputError] = []
        self.notes: list[str] = []

    def add(self, source: str, resource: Resource, key: str, manifest: Manifest) -> None:
        try:
            self._keep(resource.title, key, manifest)
        except InvalidObject as invalid:
            self._refuse(source, f"{resource.title}/{key}", invalid.errors)
        except RecursionError:
            self._refuse(source, f"{resource.title}/{key}", [FieldError("", "is nested too deeply")])

    def finish(self) -> None:  # noqa: B027
        """Called once everything is added."""

    def _refuse(self, source: str, name: str, faults: Iterable[FieldError]) -> None:
        self.errors += (
            InputError(source=source, object=name, field=f.field, message=f.message) for f in faults
        )

    @abstractmethod
    def _keep(self, kind: str, key: str, manifest: Manifest) -> None:
        """Raises InvalidObject."""


class PoolReading(Reading):
    def __init__(self, cluster: ClusterState) -> None:
        super().__init__(cluster)
        # A cluster shows its workloads by their pods; files may hold only their templates.
        self.resources = (*RESOURCES, *TEMPLATES) if cluster.policies.partial else RESOURCES
        self.origins: dict[str, str] = {}
        """The source of each object, by `Kind/key`."""

    def add(self, source: str, resource: Resource, key: str, manifest: Manifest) -> None:
        super().add(source, resource, key, manifest)
        if source != CLUSTER or resource.title not in (Kind.POD, Kind.VOLUME):  # those are many
            self.origins[f"{resource.title}/{key}"] = source

    def finish(self) -> None:
        self.discover()
        for name, source in self.origins.items():
            kind, _, key = name.partition("/")
            view = (
                self.cluster.pool_view(key) if kind == Kind.NODE_POOL and key in self.cluster.pools else None
            )
            if isinstance(view, InvalidView):
                self._refuse(source, name, view.errors)

    def discover(self) -> None:
        """Give the picture the pools that the operator would keep."""
        for pool in self.cluster.discovery_plan().obsolete:
            self.cluster.remove(Kind.NODE_POOL, pool.name)
        for manifest in self.cluster.discovery_plan().missing:
            self.cluster.put(Kind.NODE_POOL, manifest["metadata"]["name"], manifest)

    def _keep(self, kind: str, key: str, manifest: Manifest) -> None:
        if kind in _TEMPLATE_KINDS:
            self.cluster.put_template(kind, key, manifest)
        else:
            self.cluster.put(Kind(kind), key, manifest)


class WorkloadReading(Reading):
    resources = (*POLICIES, *WORKLOADS)

    def __init__(self, cluster: ClusterState) -> None:
        super().__init__(cluster)
        self.workloads: list[tuple[str, Workload]] = []

    def _keep(self, kind: str, key: str, manifest: Manifest) -> None:
        if kind not in TEMPLATE_PATHS:
            self.cluster.put(Kind(kind), key, manifest)
            return
        workload = read_workload(kind, manifest, self.cluster.rules)
        if not workload.repeats_its_owner:
            self.workloads.append((key, workload))
