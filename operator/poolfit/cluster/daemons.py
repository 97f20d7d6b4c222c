"""A DaemonSet as the pods that it would make, corrected by the pods that it has made."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from poolfit.cluster.records.daemon_sets import DaemonSet
from poolfit.cluster.records.pod_requirements import shared
from poolfit.cluster.records.pods import DaemonPod, daemon_pod_of
from poolfit.cluster.records.revisions import DaemonRevision
from poolfit.pods.defaulting import with_daemon_tolerations, with_requests_from_limits
from poolfit.pods.effective import effective, footprint
from poolfit.pods.policies import Policies
from poolfit.pods.spec import PodSpec
from poolfit.pods.versions import Rules
from poolfit.pods.workloads import Workload
from poolfit.providers.registry import LABELS
from poolfit.quantities import ResourceList
from poolfit.scheduling.affinity import NODE_NAME, Clause, karpenter_terms, node_clauses, satisfies
from poolfit.scheduling.ports import HostPort
from poolfit.scheduling.requirements import Requirements
from poolfit.scheduling.taints import Taint, Toleration, tolerated
from poolfit.schema import FieldError


@dataclass(frozen=True, slots=True)
class KarpenterDaemon:
    """A daemon as Karpenter sees it: its newest pod, or else its bare template."""

    footprint: ResourceList
    lasting_footprint: ResourceList
    """What it will see as soon as a rollout that is under way has made a pod."""
    terms: tuple[Requirements, ...]
    tolerations: tuple[Toleration, ...]


@dataclass(frozen=True, slots=True, kw_only=True, weakref_slot=True)
class Daemon:
    """What a DaemonSet or a static pod takes from a node, and which nodes it lands on."""

    key: str
    footprint: ResourceList
    admitted: ResourceList = field(default_factory=ResourceList)
    """The footprint of its admitted template."""
    from_pod: bool = False
    """Whether the footprint is that of live pods, and not of the admitted template."""
    is_static: bool = False
    uid: str = ""
    generation: str = ""
    sized_alike: frozenset[str] = frozenset()
    """The earlier revisions that have pods, and that requested the same as its template does."""
    placed_alike: frozenset[str] = frozenset()
    """Likewise, those that chose the same nodes."""
    clauses: tuple[Clause, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    host_ports: tuple[HostPort, ...] = ()
    refusals: tuple[FieldError, ...] = ()
    """Why the server would refuse its pods."""
    assumed_runtime_class: str | None = None
    """A class that the input does not show, and that is taken to add nothing."""
    karpenter: KarpenterDaemon | None = None
    """None for one that Karpenter never counts."""
    new_pod: DaemonPod | None = None
    """As its template would make one. None for a static pod."""

    @property
    def placement(self) -> object:
        """All that decides which nodes it lands on."""
        return self.clauses, frozenset(self.tolerations)

    def lands_on(self, name: str, given: Mapping[str, str], taints: Iterable[Taint]) -> bool:
        """By a node's name, labels and taints."""
        is_selected = any(satisfies({**given, NODE_NAME: name}, clause) for clause in self.clauses)
        return is_selected and tolerated(taints, self.tolerations)

    def injected_after(self, earlier: "Daemon", pod_size: ResourceList) -> ResourceList:
        """What webhooks will add to its pods, going by a pod of an earlier template."""
        is_written_in = self.admitted == pod_size  # the new template states all that the old pod had
        return ResourceList() if is_written_in else earlier.admitted.short_of(pod_size)

    def sizing(self, pods: Iterable[DaemonPod]) -> list[DaemonPod]:
        """Those of its pods that show its size: of its current template, or else of one sized alike."""
        own = [pod for pod in pods if self.uid in ("", pod.owner_uid)]
        current = [pod for pod in own if pod.generation == self.generation]
        return current or [pod for pod in own if pod.revision in self.sized_alike]

    def is_placed_like(self, pod: DaemonPod) -> bool:
        """Whether one of its pods shows that it would land on that node again."""
        is_alike = pod.generation == self.generation or pod.revision in self.placed_alike
        return is_alike and self.uid in ("", pod.owner_uid)

    def as_placed(self) -> "Daemon":
        """Without what only tells its pods apart, so a new image changes nothing. Equal ones are one."""
        pod = self.new_pod and self.new_pod.of_any_generation()
        bare = replace(self, generation="", sized_alike=frozenset(), placed_alike=frozenset(), new_pod=pod)
        return shared(_daemon, *(getattr(bare, name) for name in _FIELDS))

    def sized(self, live: ResourceList | None) -> "Daemon":
        return self if live is None else replace(self, footprint=live, from_pod=True)


_FIELDS = tuple(entry.name for entry in fields(Daemon))


def _daemon(*values: Any) -> Daemon:
    return Daemon(**dict(zip(_FIELDS, values, strict=True)))


def commonest(sizes: Counter[ResourceList]) -> ResourceList | None:
    """Among equally common ones, the largest of each resource."""
    most = max(sizes.values(), default=0)
    return ResourceList.largest(size for size, count in sizes.items() if count == most) if most else None


def make_daemon(
    key: str,
    daemon_set: DaemonSet,
    pods: Iterable[tuple[str, DaemonPod]],
    revisions: Iterable[DaemonRevision],
    policies: Policies,
    rules: Rules,
) -> Daemon:
    """Each pod comes with the time of its creation."""
    live = [(created, pod) for created, pod in pods if daemon_set.uid in ("", pod.owner_uid)]
    daemon, admitted = _admitted(key, daemon_set.workload, policies, rules)
    older = {pod.revision for _, pod in live if pod.generation != daemon_set.generation}
    earlier = {r.hash: _admitted(key, r.workload, policies, rules)[0] for r in revisions if r.hash in older}
    # Until a new template has a pod, the old ones show what webhooks will add to it.
    added = (
        daemon.injected_after(earlier[p.revision], p.footprint) for _, p in live if p.revision in earlier
    )
    injected = commonest(Counter(added)) or daemon_set.injected
    daemon = replace(
        daemon,
        footprint=daemon.admitted + injected,
        uid=daemon_set.uid,
        generation=daemon_set.generation,
        new_pod=daemon_pod_of(key, daemon_set.uid, daemon_set.generation, admitted, daemon_set.labels),
        sized_alike=frozenset(name for name, was in earlier.items() if was.admitted == daemon.admitted),
        placed_alike=frozenset(name for name, was in earlier.items() if was.placement == daemon.placement),
    )
    sizing = daemon.sizing([pod for _, pod in live])
    karpenter = None
    if not admitted.resource_claims:
        spec = admitted if live else daemon_set.workload.spec
        size = _newest(live) or footprint(effective("requests", with_requests_from_limits(spec), rules))
        lasting = size
        if live and daemon_set.rolls_out:
            current = set(sizing)
            lasting = _newest([entry for entry in live if entry[1] in current]) or daemon.footprint
        terms = karpenter_terms(spec.node_selector, spec.affinity, LABELS)
        karpenter = KarpenterDaemon(size, lasting, terms, spec.tolerations)
    return replace(daemon, karpenter=karpenter).sized(commonest(Counter(pod.footprint for pod in sizing)))


def _admitted(key: str, workload: Workload, policies: Policies, rules: Rules) -> tuple[Daemon, PodSpec]:
    admission = policies.admit(key.partition("/")[0], workload, rules)
    pod = admission.spec
    size = footprint(effective("requests", pod, rules))
    daemon = Daemon(
        key=key,
        footprint=size,
        admitted=size,
        # A pod that its RuntimeClass's selector keeps off the node stays Pending, and takes no room.
        clauses=node_clauses(pod.node_name, pod.node_selector, pod.affinity, LABELS),
        # The controller picks nodes from the template, so the RuntimeClass's tolerations come too late.
        tolerations=with_daemon_tolerations(workload.spec).tolerations,
        host_ports=pod.host_ports,
        refusals=admission.pod_errors,
        assumed_runtime_class=policies.assumed_class(workload),
    )
    return daemon, pod


def _newest(pods: Collection[tuple[str, DaemonPod]]) -> ResourceList:
    """The largest of those that were created in the last second that any was; empty if there is no pod."""
    latest = max((created for created, _ in pods), default="")
    return ResourceList.largest(pod.footprint for created, pod in pods if created == latest)
