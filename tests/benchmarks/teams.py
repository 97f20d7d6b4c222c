"""A cluster with a pool for each team: broad pools that differ a little, under DaemonSets of every sort."""

from tests.benchmarks.fleet import TYPES, node_of
from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    SIZE,
    ZONE,
    affinity,
    daemon_pod,
    daemon_set,
    karpenter_pool,
    node_class,
    req,
    revision,
)
from tests.clusters import AWS, usual_daemon_sets

ARCH = "kubernetes.io/arch"
NODES_PER_POOL = 3
CLASSES = {
    "default": node_class(),
    "bottlerocket": node_class("bottlerocket@latest", name="bottlerocket"),
    "dense": node_class(name="dense", kubelet={"maxPods": 110}),
}
_FURTHER = (
    [],
    [req(f"{AWS}generation", "Gt", "3")],
    [req(CAPACITY_TYPE, "In", "on-demand")],
    [req(SIZE, "NotIn", "nano", "micro", "small", "metal")],
    [req(f"{AWS}category", "NotIn", "t", "p")],
    [req(ZONE, "In", "us-east-1a")],
)


def pools(count):
    """Six kinds of requirement, so that six pools have all of them, and all three classes."""
    return [
        karpenter_pool(
            req(FAMILY, "Exists", minValues=5),
            *_FURTHER[index % len(_FURTHER)],
            name=f"team-{index}",
            node_class=list(CLASSES)[(index + index // len(_FURTHER)) % len(CLASSES)],
            labels={"team": f"team-{index}", "tier": ("web", "batch", "data", "ml", "ci")[index % 5]},
            taints=[{"key": "team", "value": f"team-{index}", "effect": "NoSchedule"}] * (index % 2),
            limits={"cpu": str(1000 + index)},
        )
        for index in range(count)
    ]


def nodes(count):
    return [
        node_of(
            TYPES[(index + n) % len(TYPES)],
            f"node-{index}-{n}",
            manifest["spec"]["template"]["metadata"]["labels"] | {"karpenter.sh/nodepool": f"team-{index}"},
        )
        for index, manifest in enumerate(pools(count))
        for n in range(NODES_PER_POOL)
    ]


def daemon_sets():
    def daemon(name, **spec):
        return daemon_set(name, requests={"cpu": "50m", "memory": "64Mi"}, **spec)

    anywhere = {"tolerations": [{"operator": "Exists"}]}
    return [
        *usual_daemon_sets(),
        daemon("profiler", nodeSelector={ARCH: "amd64"}, **anywhere),
        daemon("nvme-setup", affinity=affinity([req(f"{AWS}local-nvme", "Exists")]), **anywhere),
        daemon("large-node-tuner", affinity=affinity([req(f"{AWS}cpu", "Gt", "31")]), **anywhere),
        daemon("cache-warmer", nodeSelector={"tier": "web"}, **anywhere),
        daemon("team-1-agent", nodeSelector={"team": "team-1"}, **anywhere),
        daemon("untainted-only"),
    ]


def running(stored, count):
    """A DaemonSet's revision, and its pod on each Node."""
    name, spec = stored["metadata"]["name"], stored["spec"]["template"]["spec"]
    pods = (
        daemon_pod(name, node["metadata"]["name"], containers=spec["containers"]) for node in nodes(count)
    )
    made = [revision(stored, "1"), *pods]
    for manifest in made:
        manifest["metadata"].pop("uid", None)
        manifest["metadata"]["ownerReferences"][0]["uid"] = stored["metadata"]["uid"]
    return made


def cluster(count):
    return [*CLASSES.values(), *pools(count), *daemon_sets(), *nodes(count)]
