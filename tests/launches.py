"""NodeClaims, their Events, and Nodes that are starting."""

from datetime import UTC, datetime, timedelta

from tests.builders import CAPACITY_TYPE, TYPE, ZONE, ready_node, req

DENIED = "UnauthorizedOperation: You are not authorized to perform this operation"
NO_STOCK = "InsufficientInstanceCapacity: We currently do not have sufficient m5.large capacity"


def ago(minutes):
    return (datetime.now(UTC) - timedelta(minutes=minutes, seconds=1)).strftime("%Y-%m-%dT%H:%M:%SZ")


def node_claim(
    name="general-x7k2p", *, minutes=1, types=("m5.large",), labels=None, status=None, **conditions
):
    """Each condition is its status, or a mapping."""
    entries = [
        {"type": kind, "lastTransitionTime": ago(minutes)}
        | (given if isinstance(given, dict) else {"status": given})
        for kind, given in conditions.items()
    ]
    own = {"karpenter.sh/nodepool": name.rpartition("-")[0], **(labels or {})}
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodeClaim",
        "metadata": {"name": name, "labels": own, "creationTimestamp": ago(minutes)},
        "spec": {"requirements": [req(TYPE, "In", *types)]},
        "status": {"conditions": entries, **(status or {})},
    }


def failed_claim(message=DENIED, **options):
    return node_claim(Launched={"status": "Unknown", "reason": "LaunchFailed", "message": message}, **options)


def launched_claim(name="general-a1b2c", *, status=None, **options):
    """An m5.large that has not registered."""
    given = {TYPE: "m5.large", ZONE: "us-east-1a", CAPACITY_TYPE: "on-demand", "kubernetes.io/os": "linux"}
    sizes = {key: ready_node()["status"][key] for key in ("capacity", "allocatable")}
    status = sizes | {"providerID": "aws:///us-east-1a/i-1", **(status or {})}
    return node_claim(
        name, labels=given, status=status, **{"Launched": "True", "Registered": "Unknown"} | options
    )


def no_capacity(claim="general-q9w8e", *, minutes=2):
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": f"{claim}.1", "namespace": "default"},
        "involvedObject": {"apiVersion": "karpenter.sh/v1", "kind": "NodeClaim", "name": claim},
        "type": "Warning",
        "reason": "InsufficientCapacityError",
        "message": f"NodeClaim {claim} event: {NO_STOCK}",
        "lastTimestamp": ago(minutes),
    }


def starting_node(*given, minutes, **options):
    """Ready and registered, and not initialized."""
    group = {"karpenter.sh/nodepool": "general", "karpenter.sh/registered": "true"}
    manifest = ready_node(*given, group=group, **options)
    manifest["metadata"] |= {"uid": "stored"} | (
        {} if minutes is None else {"creationTimestamp": ago(minutes)}
    )
    return manifest
