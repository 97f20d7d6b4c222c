"""A reading that also keeps the manifests which a fix may change."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from poolfit.analysis.analyzer import Analyzer
from poolfit.api.v1alpha1.snapshot import SnapshotHeader, unfilled_of
from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import (
    BUDGET,
    DAEMON_SET,
    KARPENTER_POOL,
    KINDS,
    NODE,
    NODE_CLASSES,
    NODE_OVERLAY,
    NODE_POOL,
    ON_REQUEST,
    POD,
    TEMPLATES,
)
from poolfit.cluster.records.nodes import is_starting
from poolfit.cluster.state import ClusterState
from poolfit.schema import Manifest, field_at
from poolfit.sources.reading import NAMESAKE, PoolReading
from poolfit.whatif.fix.case import Case

_CHANGEABLE = {
    BUDGET,
    NODE_POOL,
    KARPENTER_POOL,
    NODE_OVERLAY,
    DAEMON_SET,
    *NODE_CLASSES.values(),
    *TEMPLATES,
}


class ManifestReading(PoolReading):
    def __init__(
        self, cluster: ClusterState, also: Iterable[Kind[Any]] = (), aside: Iterable[Kind[Any]] = ()
    ) -> None:
        """A cluster's objects of the kinds `aside` stay out of the state, as they do in the operator's."""
        self._aside = tuple(aside)
        super().__init__(cluster, also=(*also, *self._aside))
        self.spared = self._aside
        self.manifests: dict[str, Manifest] = {}
        self._annotated_pods: dict[str, Manifest] = {}
        self._has_snapshot = False

    def add(self, source: str, kind: Kind[Any], key: str, manifest: Manifest) -> None:
        is_aside = kind in self._aside and source in self.of_cluster
        if not is_aside:
            super().add(source, kind, key, manifest)
        has_owner = bool(field_at(manifest, "metadata", "ownerReferences"))
        if kind is POD:  # one that exists can hardly be changed
            is_changeable = not (has_owner or field_at(manifest, "metadata", "uid"))
        elif kind is NODE:
            node = self.cluster.records(NODE).get(key)
            is_changeable = bool(node and (node.do_not_disrupt or is_starting(node)))
        else:
            is_changeable = (kind in _CHANGEABLE or kind.title not in KINDS) and not (
                has_owner and kind.kind == "ReplicaSet"
            )
        if (
            kind is POD
            and (pod := self.cluster.pods.get(key))
            and pod.shape.do_not_disrupt
            and not is_changeable
        ):
            self._annotated_pods[f"{kind.title}/{key}"] = {"apiVersion": "v1", "kind": "Pod", **manifest}
        is_changeable &= NAMESAKE not in key
        if is_changeable and (is_aside or key in self.cluster.records(kind)) and not unfilled_of(manifest):
            self.manifests[f"{kind.title}/{key}"] = {
                "apiVersion": kind.api_version,
                "kind": kind.kind,
                **manifest,
                **({"status": {}} if kind is BUDGET else {}),  # which an edit would outdate
            }

    def use_snapshot(self, header: SnapshotHeader, *, kubernetes_version: str | None) -> None:
        super().use_snapshot(header, kubernetes_version=kubernetes_version)
        self._has_snapshot = True

    def case_with_pods(self) -> Case:
        """In which pods that exist can lose their do-not-disrupt."""
        return replace(self.case(), manifests={**self.manifests, **self._annotated_pods})

    def case(self, analyzer: Analyzer | None = None) -> Case:
        """An analyzer that has seen the state saves modelling it again."""
        analyzer = analyzer or Analyzer(most_rows=0)
        return Case(self.cluster, self.manifests, self.origins, self._has_snapshot, analyzer, self.doubts)


class CheckReading(ManifestReading):
    """With a cluster's workloads and quotas, as far as it may list them."""

    def __init__(self, cluster: ClusterState) -> None:
        super().__init__(cluster, also=ON_REQUEST)
        self.spared = ON_REQUEST
