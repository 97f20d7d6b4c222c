"""Words for launches that fail, Nodes that never initialize, and zones in which no Node is Ready."""

from collections.abc import Mapping

from poolfit.api.verdict import Cause
from poolfit.cluster.node_index import NodeState
from poolfit.cluster.records.node_claims import LaunchFailure, Stage
from poolfit.cluster.view import ClusterView
from poolfit.pools.model import PoolModel
from poolfit.simulator.starting import age_of, awaited_by
from poolfit.wording import age, listed

_WHAT = {
    Stage.LAUNCH: "failed to launch",
    Stage.CAPACITY: "got no capacity from the cloud",
    Stage.REGISTRATION: "has not registered a Node",
}
REMEDIES = {
    Stage.LAUNCH: "Fix what the cloud's message names.",
    Stage.CAPACITY: "Allow more types, zones or capacity types, or raise the cloud's quota.",
    Stage.REGISTRATION: "Check the node class's role, network and user data, and the instance's boot log.",
}
WITHOUT_THE_ZONE = {
    Cause.VOLUME: "Its volume is there, so wait for that zone, or restore the volume in another.",
    Cause.TOPOLOGY_SPREAD: "To run it elsewhere, make its topology spread constraint ScheduleAnyway.",
    Cause.AFFINITY: "To run it elsewhere, make its pod affinity or anti-affinity a preference.",
    Cause.SELECTOR: "To run it elsewhere, let the pool and the pod use another zone.",
}
MEND_THE_NODE = (
    "Fix the DaemonSet or the node image that should provide that, or delete the Node's NodeClaim."
)


def what_failed(view: ClusterView, failure: LaunchFailure) -> str:
    """Without a full stop."""
    text = f"NodeClaim/{failure.claim} {_WHAT[failure.stage]}"
    if view.now and failure.since:
        how_long = age(view.now - failure.since)
        text += f" after {how_long}" if failure.stage is Stage.REGISTRATION else f" {how_long} ago"
    return f"{text} ({failure.message})" if failure.message else text


def launch_doubt(view: ClusterView, failure: LaunchFailure) -> str:
    """Worded to follow "it depends on"."""
    return f"whether launches work again: {what_failed(view, failure)}"


def why_stalled(view: ClusterView) -> str | None:
    """Karpenter waits for every NodeClaim to be launched before it plans again."""
    if not (failure := next((each for each in view.launches.failures if each.stage is Stage.LAUNCH), None)):
        return None
    return f"{what_failed(view, failure)}, and Karpenter launches nothing while that NodeClaim exists"


def stall_notes(view: ClusterView) -> list[str]:
    stalled = why_stalled(view)
    return [f"When new nodes come. {stalled}."] if stalled else []


def what_it_awaits(view: ClusterView, model: PoolModel, state: NodeState) -> str:
    """Likewise."""
    seconds = age_of(view, state.node)
    how_long = "" if seconds is None else f" after {age(seconds)}"
    return f"{state.name} is not initialized{how_long}: it waits for {listed(awaited_by(view, model, state))}"


def zone_is_down(view: ClusterView, zone: str) -> str:
    nodes = view.unready_zones[zone]
    return f"{zone}, whose {'only Node is' if nodes == 1 else f'{nodes} Nodes are all'} not Ready"


def by_zone(nodes: Mapping[str, int]) -> str:
    """Those without one have the empty name."""
    return listed(f"{count} in {zone or 'no zone'}" for zone, count in sorted(nodes.items()))


def only_unready_nodes(nodes: Mapping[str, int]) -> str:
    return f"It has room only on Nodes that are not Ready ({by_zone(nodes)})."
