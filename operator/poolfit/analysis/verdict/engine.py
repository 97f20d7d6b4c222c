"""The verdicts on one view of a cluster."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, partial

from poolfit.analysis.fit.peers import Peers, nobody
from poolfit.analysis.model import PoolModel
from poolfit.analysis.verdict.outcome import Outcome, outcome_of
from poolfit.analysis.verdict.pools import Pools
from poolfit.analysis.verdict.prospects import Prospects
from poolfit.analysis.verdict.virtual import virtual_service
from poolfit.api.verdict import Verdict
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.records.workloads import WorkloadTemplate
from poolfit.cluster.view import ClusterView


class Urgency(IntEnum):
    """How badly a workload needs a node."""

    IDLE = 0
    WANTED = 1
    PENDING = 2


@dataclass(frozen=True, slots=True)
class Need:
    """Pending pods that are alike, or a template."""

    owner: str
    urgency: Urgency
    prospects: Prospects
    outcome: Outcome | None
    """None where a node would be launched for it, so that no finding depends on the rest."""


class Engine:
    """Pods that nothing can tell apart are judged once."""

    def __init__(self, cluster: ClusterView, models: Mapping[str, PoolModel]) -> None:
        self.cluster, self.peers = cluster, Peers(cluster)
        self._models = models
        self._prospects: dict[object, Prospects] = {}
        self._outcomes: dict[Prospects, Outcome] = {}

    @cached_property
    def pools(self) -> Pools:
        return Pools(self.cluster, self._models)

    def identity(self, workload: WorkloadShape) -> object:
        """Equal for the pods of one workload that differ only in labels which no constraint reads."""
        pod = workload.requirements
        keys = self._read_keys.union(*(constraint.label_keys for constraint in pod.constraints))
        return pod, workload.labels.only(keys)

    def prospects(self, workload: WorkloadShape, count: int = 1, *, replacing: bool = False) -> Prospects:
        """For that many more such pods. `replacing` first takes the workload's own pods away."""
        is_apart = replacing or self._has_virtual_nodes or workload.owner in self.cluster.unfilled
        key = self.identity(workload), count, replacing, is_apart and workload.owner
        if key not in self._prospects:
            leaving = partial(_is_of, workload.owner) if replacing else nobody
            self._prospects[key] = Prospects(self.cluster, self.pools, self.peers, workload, count, leaving)
        return self._prospects[key]

    def outcome(self, prospects: Prospects) -> Outcome:
        if prospects not in self._outcomes:
            self._outcomes[prospects] = outcome_of(prospects)
        return self._outcomes[prospects]

    def pending_count(self, workload: WorkloadShape) -> int:
        """How many pods like this one wait."""
        return self._pending.get((workload.owner, self.identity(workload)), (workload, 1))[1]

    @cached_property
    def needs(self) -> list[Need]:
        """By workload."""
        return sorted(self._needs(), key=lambda need: need.owner)

    def _needs(self) -> Iterator[Need]:
        for workload, count in self._pending.values():
            yield self._need(workload, Urgency.PENDING, self.prospects(workload, count))
        for template in self.cluster.templates:
            workload, urgency = template.workload, Urgency.IDLE if template.is_idle else Urgency.WANTED
            need = self._need(workload, urgency, self.prospects(workload))
            # A workload that has all its pods needs no room for one more, only for their successors.
            if need.outcome and need.outcome.verdict is not Verdict.FITS_NOW and self._has_its_pods(template):
                need = self._need(workload, urgency, self.prospects(workload, replacing=True))
            if not (need.outcome and virtual_service(need.prospects)):
                yield need

    def _need(self, workload: WorkloadShape, urgency: Urgency, prospects: Prospects) -> Need:
        return Need(workload.owner, urgency, prospects, None if prospects.served else self.outcome(prospects))

    def _has_its_pods(self, template: WorkloadTemplate) -> bool:
        return self._running[template.workload.owner] >= (template.replicas or 1)

    @cached_property
    def _has_virtual_nodes(self) -> bool:
        """Whether one takes a pod depends on what became of the others of its workload."""
        return any(usage.state.node.virtual for usage in self.cluster.usage or ())

    @cached_property
    def _running(self) -> Counter[str]:
        running: Counter[str] = Counter()
        for usage in self.cluster.usage or ():
            for shape, count in usage.shapes.items():
                if shape.workload:
                    running[shape.workload.owner] += count
        return running

    @cached_property
    def _pending(self) -> dict[object, tuple[WorkloadShape, int]]:
        groups: dict[object, tuple[WorkloadShape, int]] = {}
        for workload, count in self.cluster.pending.items():
            key = workload.owner, self.identity(workload)
            groups[key] = workload, count + groups.get(key, (workload, 0))[1]
        return groups

    @cached_property
    def _read_keys(self) -> frozenset[str]:
        daemons = (daemon.new_pod for model in self._models.values() for daemon in model.daemons)
        terms = (term for pod in daemons if pod for term in pod.constraints)
        return self.peers.repelled_keys.union(*(term.label_keys for term in terms))


def _is_of(owner: str, shape: PodShape) -> bool:
    return shape.workload is not None and shape.workload.owner == owner
