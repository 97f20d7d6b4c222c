"""Small clusters for Karpenter to settle, and what `poolfit nodes` says of them."""

from tests.builders import CAPACITY_TYPE, TYPE, ZONE, ready_node, replica, req
from tests.commands import output_of
from tests.verdicts import A, general, labelled, whole

DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
ON_DEMAND = req(CAPACITY_TYPE, "In", "on-demand")
SPOT = req(CAPACITY_TYPE, "In", "spot")
ALL_AT_ONCE = [{"nodes": "100%"}]
_CORES = {"large": 2, "xlarge": 4, "2xlarge": 8, "4xlarge": 16}


def pool_of(*types, capacity=ON_DEMAND, also=(), spec=None, name="general", **disruption):
    """Of m5.large, unless told otherwise."""
    given = {"disruption": {"consolidateAfter": "0s", **disruption}} | (spec or {})
    return general(req(TYPE, "In", *(types or ["m5.large"])), capacity, *also, name=name, **given)


def machine(name, instance_type="m5.large", *, zone=A, pool="general", kind="on-demand", **options):
    cores = _CORES[instance_type.partition(".")[2]]
    size = {"cpu": str(cores), "memory": f"{3500 * cores}Mi"}
    labels = {ZONE: zone, CAPACITY_TYPE: kind, "karpenter.sh/nodepool": pool} | options.pop("labels", {})
    allocatable = size | {"cpu": f"{1000 * cores - 100}m"}
    return ready_node(name, instance_type, capacity=size, allocatable=allocatable, labels=labels, **options)


def pods_on(*nodes, cpu="100m", name="web", **spec):
    """A replica on each."""
    pods = (replica(name, n, on=node, requests={"cpu": cpu}, **spec) for n, node in enumerate(nodes))
    return [labelled(each, app=name) for each in pods]


def annotated(manifest, value="true", key=DO_NOT_DISRUPT):
    manifest["metadata"]["annotations"] = manifest["metadata"].get("annotations", {}) | {key: value}
    return manifest


def pod_budget(name="web", app="web", status=None, **spec):
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"selector": {"matchLabels": {"app": app}}, **(spec or {"maxUnavailable": 0})},
        "status": status or {},
    }


def items(*manifests, flags=()):
    return {item["name"]: item for item in output_of("nodes", whole(*manifests), *flags)["items"]}


def fates(*manifests, flags=()):
    """By Node, its cause or else its fate."""
    return {name: item.get("cause", item["fate"]) for name, item in items(*manifests, flags=flags).items()}


def settled(*manifests, flags=()):
    return output_of("plan", whole(*manifests), "--settle", *flags)["settled"]


def steps(*manifests, flags=()):
    return [
        (step["reason"], sorted(step["removes"]), [node["instanceType"] for node in step["adds"]])
        for step in settled(*manifests, flags=flags)["steps"]
    ]
