"""Pending pods that are alike: each alone could have a node, but can they all?

Every figure here is a bound that no packing could pass, so that a no is certain.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from poolfit.analysis.fit.limits import copies, most_pods
from poolfit.analysis.fit.peers import Peers
from poolfit.analysis.fit.topology import Rule, selector_of
from poolfit.analysis.pool.bits import union
from poolfit.analysis.verdict.pools import UsablePool
from poolfit.analysis.verdict.refusal import Refusal, limits_left
from poolfit.analysis.wording import counted, listed
from poolfit.api.verdict import Cause
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.totals import NODES
from poolfit.providers.registry import LABELS
from poolfit.quantities import MILLI, ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.topology import Relation


@dataclass(frozen=True)
class AlikePods:
    workload: WorkloadShape
    count: int
    peers: Peers
    rules: Sequence[Rule]
    fitting: Sequence[NodeUsage]
    """The Nodes that have room for one."""

    @property
    def room_now(self) -> int:
        size = self.workload.requirements.footprint
        bounds = [sum(1 if self._needs_own_node else max(copies(size, u.free), 1) for u in self.fitting)]
        return min(
            bounds + [len(found) for found in map(self._domains_now, self._keys_apart) if "" not in found]
        )

    def excess(self, pools: Sequence[UsablePool]) -> Refusal | None:
        """Given those that would launch a node for one of them."""
        return self._beyond_domains(pools) or self._beyond_limits(pools)

    @cached_property
    def _keys_apart(self) -> list[str]:
        """Those of which each needs a domain to itself."""
        own = self.workload.labels
        return [
            term.key
            for term in self.workload.requirements.constraints
            if term.is_required
            and term.relation is Relation.ANTI_AFFINITY
            and self.peers.selects(selector_of(term, own), own)
        ]

    @property
    def _needs_own_node(self) -> bool:
        return bool(self.workload.requirements.host_ports) or labels.HOSTNAME in self._keys_apart

    def _domains_now(self, key: str) -> set[str]:
        return {usage.state.node.labels.get(key, "") for usage in self.fitting}

    def _beyond_domains(self, pools: Sequence[UsablePool]) -> Refusal | None:
        for key in (key for key in self._keys_apart if key != labels.HOSTNAME):
            of_pools = [pool.model.fitter.domains(LABELS.normalized(key)) for pool in pools]
            domains = self._domains_now(key)
            if "" in domains or not all(of_pools):  # a node without the label holds any number
                continue
            on_key = [
                rule.requirement for rule in self.rules if rule.requirement and rule.requirement.key == key
            ]
            for pool, values in zip(pools, of_pools, strict=True):
                asked = ((v, Requirement.of(LABELS.normalized(key), "In", [v])) for v in values)
                domains.update(
                    v for v, r in asked if all(o.allows(v) for o in on_key) and self._types(pool, (r,))
                )
            if len(domains) < self.count:
                why = f"its pod anti-affinity leaves only {listed(sorted(domains))} for its {self.count} pods"
                return Refusal(
                    Cause.AFFINITY, f"{why}. Give the pool further values of {key}, or make it a preference."
                )
        return None

    def _beyond_limits(self, pools: Sequence[UsablePool]) -> Refusal | None:
        most = self.room_now
        for pool in pools:
            size, index = self.workload.requirements.footprint, pool.model.index
            bound = most_pods(
                index, self._types(pool, ()), size, _remaining(pool), is_alone=self._needs_own_node
            )
            if bound is None or (most := most + bound) >= self.count:
                return None
        room = f"there is room for at most {most} of its {counted(self.count, 'pod')}"
        if pools[0].model.pool.is_static:
            kept = counted(pools[0].view.inputs.launch.replicas or 0, "node")
            return Refusal(Cause.LIMITS, f"the static pool keeps {kept}, and so {room}. Raise spec.replicas.")
        left = limits_left(pools[0].view.remaining_limits)
        return Refusal(Cause.LIMITS, f"the limits leave {left}, and so {room}. Raise spec.limits.")

    def _types(self, pool: UsablePool, further: Clause) -> int:
        pod, launcher = self.workload.requirements, pool.model.launcher
        clauses = (own + of_volumes + further for own, of_volumes in pod.alternatives())
        return union(launcher.claimable(pod, clause, pool.launchable) for clause in clauses)


def _remaining(pool: UsablePool) -> ResourceList:
    return (
        ResourceList({NODES: pool.missing_replicas * MILLI})
        if pool.model.pool.is_static
        else pool.view.remaining_limits
    )
