"""What Karpenter's NodeClaims and Events say of the nodes that it is launching."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from poolfit.cluster.kinds import KARPENTER_POOL, NO_CAPACITY, NODE, NODE_CLAIM
from poolfit.cluster.pool_inputs import Records
from poolfit.cluster.records.node_claims import LONGEST_START_SECONDS, LaunchFailure, Stage, Start
from poolfit.cluster.records.nodes import Node
from poolfit.providers.readiness import REGISTRATION_HEALTHY

# Karpenter asks again for a type three minutes after it ran out, so a shortage that lasts has a newer Event.
_EVENT_SECONDS = 10 * 60


@dataclass(frozen=True, slots=True)
class Launches:
    failures: tuple[LaunchFailure, ...] = ()
    """The oldest first."""
    by_node: Mapping[str, Start] = field(default_factory=dict)
    """The NodeClaims of the Nodes that are not initialized."""
    drifted: Mapping[str, str] = field(default_factory=dict)
    """By Node, Karpenter's reason for a drift that only the cloud shows, such as a new image."""


class StartingClaims:
    """The NodeClaims that are not initialized, each with its Node once that has come."""

    def __init__(self, cluster: Records) -> None:
        self._cluster = cluster
        self.starts: dict[str, Start] = {}
        self._node_names: dict[str, str] = {}
        """Of the Nodes that are not initialized, by their provider IDs."""

    def set_node(self, name: str, previous: Node | None, node: Node | None) -> None:
        if previous:
            self._node_names.pop(previous.provider_id, None)
        if node and node.provider_id:
            self._node_names[node.provider_id] = name

    def in_flight(self) -> dict[str, Node]:
        nodes = self._cluster.records(NODE)
        return {
            name: start.node
            for name, start in self.starts.items()
            if start.node and not (self._node_of(start) or name in nodes)
        }

    def launches(self, now: int | None) -> Launches:
        failures = sorted(
            (*self._of_claims(now), *self._of_events(now)), key=lambda f: (f.since or 0, f.claim)
        )
        by_node = {node: start for start in self.starts.values() if (node := self._node_of(start))}
        drifted = dict(c.drifted for c in self._cluster.records(NODE_CLAIM).values() if c.drifted)
        return Launches(tuple(failures), by_node, drifted)

    def _node_of(self, start: Start) -> str | None:
        return start.node_name or self._node_names.get(start.provider_id)

    def _of_claims(self, now: int | None) -> Iterator[LaunchFailure]:
        for name, start in self.starts.items():
            if start.failure:
                yield start.failure
            elif start.is_unregistered and not self._node_of(start):
                pool = self._cluster.records(NODE_CLAIM)[name].pool
                record = self._cluster.records(KARPENTER_POOL).get(pool)
                said = (
                    f"the pool has {REGISTRATION_HEALTHY}=False"
                    if record and record.fails_to_register
                    else ""
                )
                if said or (now and start.created and now - start.created >= LONGEST_START_SECONDS):
                    yield LaunchFailure(
                        name, pool, Stage.REGISTRATION, start.created, said, start.requirements
                    )

    def _of_events(self, now: int | None) -> Iterator[LaunchFailure]:
        """A shortage is over once the pool has launched a node, as it mostly does at its next try."""
        events = self._cluster.records(NO_CAPACITY).values()
        recent = [each for each in events if not (now and each.since and now - each.since >= _EVENT_SECONDS)]
        last_launch: dict[str, int] = {}
        for claim in self._cluster.records(NODE_CLAIM).values() if recent else ():
            last_launch[claim.pool] = max(last_launch.get(claim.pool, 0), claim.launched or 0)
        return (each for each in recent if not (each.since and last_launch.get(each.pool, 0) >= each.since))
