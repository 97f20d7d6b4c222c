"""DaemonSets, as the pods that they would make and the pods that they have made."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from poolfit.cluster.records.daemon_sets import DaemonSet
from poolfit.cluster.records.pods import DaemonPod
from poolfit.cluster.totals import swap
from poolfit.pods.defaulting import with_daemon_tolerations, with_requests_from_limits
from poolfit.pods.effective import effective, footprint
from poolfit.pods.policies import Policies
from poolfit.pods.spec import PodSpec
from poolfit.pods.versions import Rules
from poolfit.providers.registry import LABELS
from poolfit.quantities import ResourceList
from poolfit.scheduling.affinity import Clause, karpenter_terms, node_clauses
from poolfit.scheduling.ports import HostPort
from poolfit.scheduling.requirements import Requirements
from poolfit.scheduling.taints import Toleration
from poolfit.schema import FieldError


@dataclass(frozen=True, slots=True)
class KarpenterDaemon:
    """A daemon as Karpenter sees it: its newest pod, or else its bare template."""

    footprint: ResourceList
    terms: tuple[Requirements, ...]
    tolerations: tuple[Toleration, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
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
    clauses: tuple[Clause, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    host_ports: tuple[HostPort, ...] = ()
    refusals: tuple[FieldError, ...] = ()
    """Why the server would refuse its pods."""
    assumed_runtime_class: str | None = None
    """A class that the input does not show, and that is taken to add nothing."""
    karpenter: KarpenterDaemon | None = None
    """None for one that Karpenter never counts."""

    def made(self, pod: DaemonPod) -> bool:
        """Whether the pod is of its current template."""
        return pod.generation == self.generation and self.uid in ("", pod.owner_uid)

    def sized(self, live: ResourceList | None) -> "Daemon":
        return self if live is None else replace(self, footprint=live, from_pod=True)


def commonest(sizes: Counter[ResourceList]) -> ResourceList | None:
    """Among equally common ones, the largest of each resource."""
    most = max(sizes.values(), default=0)
    return ResourceList.largest(size for size, count in sizes.items() if count == most) if most else None


class DaemonIndex:
    """Each daemon is worked out when first needed, and again after its template, pods or policies change."""

    def __init__(self, templates: Mapping[str, DaemonSet]) -> None:
        self._templates = templates
        self._pods: dict[str, dict[str, tuple[str, DaemonPod]]] = {}
        self._daemons: dict[str, Daemon] = {}

    def set_pod(self, daemon: str, pod_key: str, pod: tuple[str, DaemonPod] | None) -> None:
        """A pod comes with the time of its creation."""
        pods = self._pods.get(daemon, {})
        swap(pods, pod_key, pod)
        swap(self._pods, daemon, pods or None)
        self._daemons.pop(daemon, None)

    def adopt(self, daemons: Iterable[Daemon]) -> None:
        """Those of an equal state, so that none is admitted again until something changes it."""
        self._daemons = {daemon.key: daemon for daemon in daemons}

    def outdate(self, keys: Iterable[str]) -> bool:
        """Returns whether there were any."""
        return bool([self._daemons.pop(key, None) for key in keys])

    def daemons(self, policies: Policies, rules: Rules) -> tuple[Daemon, ...]:
        for key in self._templates.keys() - self._daemons.keys():
            self._daemons[key] = self._make(key, policies, rules)
        return tuple(self._daemons[key] for key in sorted(self._templates))

    def _make(self, key: str, policies: Policies, rules: Rules) -> Daemon:
        template = self._templates[key]
        workload, uid = template.workload, template.uid
        admission = policies.admit(key.partition("/")[0], workload, rules)
        pod = admission.spec
        size = footprint(effective("requests", pod, rules))
        live = [entry for entry in self._pods.get(key, {}).values() if uid in ("", entry[1].owner_uid)]
        daemon = Daemon(
            key=key,
            footprint=size,
            admitted=size,
            uid=uid,
            generation=template.generation,
            # A pod that its RuntimeClass's selector keeps off the node stays Pending, and takes no room.
            clauses=node_clauses(pod.node_name, pod.node_selector, pod.affinity, LABELS),
            # The controller picks nodes from the template, so the RuntimeClass's tolerations come too late.
            tolerations=with_daemon_tolerations(workload.spec).tolerations,
            host_ports=pod.host_ports,
            refusals=admission.pod_errors,
            assumed_runtime_class=policies.assumed_class(workload),
            karpenter=_as_karpenter_sees(workload.spec, pod, live, rules),
        )
        return daemon.sized(commonest(Counter(seen.footprint for _, seen in live if daemon.made(seen))))


def _as_karpenter_sees(
    template: PodSpec, admitted: PodSpec, live: list[tuple[str, DaemonPod]], rules: Rules
) -> KarpenterDaemon | None:
    if template.resource_claims:
        return None
    if live:
        latest = max(created for created, _ in live)
        spec, size = (
            admitted,
            ResourceList.largest(pod.footprint for created, pod in live if created == latest),
        )
    else:
        spec, size = template, footprint(effective("requests", with_requests_from_limits(template), rules))
    return KarpenterDaemon(size, karpenter_terms(spec.node_selector, spec.affinity, LABELS), spec.tolerations)
