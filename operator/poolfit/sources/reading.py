"""One reading of files or of a cluster, for a command that reports and exits."""

from collections.abc import Iterable, Mapping
from typing import Any

from poolfit.api.config import Settings
from poolfit.api.output.errors import InputError, Skipped
from poolfit.api.v1alpha1.snapshot import SnapshotHeader
from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import (
    CLAIM,
    CSI_NODE,
    KINDS,
    NODE,
    NODE_POOL,
    ON_PLACEMENT,
    ON_REQUEST,
    POD,
    POLICIES,
    VOLUME,
    WATCHED,
    WORKLOADS,
)
from poolfit.cluster.records.nodes import last_heartbeat
from poolfit.cluster.records.workloads import read_workload_ref
from poolfit.cluster.state import ClusterState
from poolfit.pods.workloads import Workload, read_workload
from poolfit.schema import FieldError, Manifest, faults_of
from poolfit.sources.tree.root import Gap
from poolfit.sources.unfilled import is_literal

CLUSTER = "cluster"
# Between the key of a workload and its number, where several roots have one by that name.
NAMESAKE = "#"


class Reading:
    """Objects on their way into a state, and the faults and notes that came up."""

    kinds: tuple[Kind[Any], ...]
    """What to read, in order."""

    def __init__(self, cluster: ClusterState) -> None:
        self.cluster = cluster
        self.errors: list[InputError] = []
        self.skipped: list[Skipped] = []
        self.gaps: list[Gap] = []
        """What some of those stand for."""
        self.excused: list[InputError] = []
        """Those of them that would be errors if all values were known."""
        self.notes: list[str] = []
        self.name: str | None = None
        """Of its cluster, where files hold several or the config names it."""
        self.settings = Settings()
        self.asked: tuple[Kind[Any], ...] = ()
        """The kinds that it takes from a snapshot's workloads."""
        self.spared: tuple[Kind[Any], ...] = ()
        """Those that it does without if the cluster refuses them."""
        self.of_cluster: set[str] = {CLUSTER}
        """The sources that are a cluster, or a snapshot's workloads."""
        self.tentative: set[str] = set()
        """The sources of objects that may lack values which the real ones have."""
        self.unfilled: set[str] = set()
        """Those of them that lack only the values of variables."""
        self.doubts: dict[tuple[str | None, int | None], str] = {}
        """By file and line, what an Error there may depend on."""

    def add(self, source: str, kind: Kind[Any], key: str, manifest: Manifest) -> None:
        self.refuse(source, f"{kind.title}/{key}", faults_of(self._keep, kind, key, manifest))

    def use_snapshot(self, header: SnapshotHeader, *, kubernetes_version: str | None) -> None:
        self.cluster.policies.partial &= not header.complete
        for title in KINDS.keys() & set(header.refused or ()):
            self.cluster.set_refused(KINDS[title], is_refused=True)
        if header.label_keys is None:
            self.cluster.has_old_snapshot = True
            for kind in ON_PLACEMENT:
                self.cluster.set_refused(kind, is_refused=True)
        if header.taken_at:
            self.note_time(int(header.taken_at.timestamp()))
        if kubernetes_version:
            self.cluster.set_kubernetes_version(kubernetes_version)

    def note_time(self, seconds: int) -> None:
        """The input is from then or later."""
        self.cluster.now = max(self.cluster.now or 0, seconds)

    def finish(self) -> None:
        """Called once everything is added."""

    def excuse_tentative(self) -> None:
        """What the input lacks is never an error."""
        for error in [e for e in self.errors if e.source in self.tentative]:
            if not is_literal(error.source, error.field):
                self.errors.remove(error)
                self._excuse(error.source, error.fault)

    def excuse_refusals(self, state: ClusterState, origins: Mapping[str, str]) -> None:
        """Likewise for what Karpenter would refuse."""
        for name in [name for name in state.refusals if origins.get(name) in self.tentative - self.unfilled]:
            faults = state.refusals.pop(name)
            if certain := tuple(fault for fault in faults if is_literal(origins[name], fault.field)):
                state.refusals[name] = certain
            else:
                self._excuse(origins[name], f"Karpenter would refuse {name}: {faults[0]}")

    def _excuse(self, source: str, fault: str) -> None:
        message = f"with the values that are known, {fault}"
        self.excused.append(InputError(source=source, message=message))
        self.skipped.append(Skipped(source=source, message=message, could_matter=True))

    def refuse(self, source: str, name: str, faults: Iterable[FieldError]) -> None:
        self.errors += (
            InputError(source=source, object=name, field=f.field, message=f.message) for f in faults
        )

    def _keep(self, kind: Kind[Any], key: str, manifest: Manifest) -> None:
        """Raises InvalidObject."""
        self.cluster.put(kind, key, manifest)


class PoolReading(Reading):
    """All that the reports on pools depend on, and any further kinds that a command asks for."""

    def __init__(self, cluster: ClusterState, also: Iterable[Kind[Any]] = ()) -> None:
        super().__init__(cluster)
        self.asked = also = tuple(also)
        # A cluster shows its workloads by their pods; files may hold only their templates.
        self.kinds = tuple(
            dict.fromkeys((*WATCHED, *(ON_REQUEST if cluster.policies.partial else ()), *also))
        )
        self.origins: dict[str, str] = {}
        """The source of each object, by `Kind/key`."""

    def add(self, source: str, kind: Kind[Any], key: str, manifest: Manifest) -> None:
        super().add(source, kind, key, manifest)
        if kind is NODE and key in self.cluster.records(NODE) and (seconds := last_heartbeat(manifest)):
            self.note_time(seconds)  # which dates the output of kubectl to within five minutes
        if source != CLUSTER or kind not in (POD, VOLUME, CLAIM, CSI_NODE):  # those are many
            self.origins[f"{kind.title}/{key}"] = source

    def finish(self) -> None:
        self.cluster.discover()
        self.excuse_refusals(self.cluster, self.origins)
        for name, source in self.origins.items():
            title, _, key = name.partition("/")
            if title == NODE_POOL.title:
                self.refuse(source, name, self.cluster.pool_errors(key))


class WorkloadReading(Reading):
    """Every Pod and workload whole, for `poolfit pods`."""

    kinds = (*POLICIES, *WORKLOADS)

    def __init__(self, cluster: ClusterState) -> None:
        super().__init__(cluster)
        self.workloads: list[tuple[str, Workload]] = []

    def _keep(self, kind: Kind[Any], key: str, manifest: Manifest) -> None:
        if kind in POLICIES:
            super()._keep(kind, key, manifest)
            return
        if read_workload_ref(kind.kind, manifest):
            return
        workload = read_workload(kind.kind, manifest, self.cluster.rules)
        if not workload.repeats_its_owner:
            self.workloads.append((key, workload))
