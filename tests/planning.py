"""Small inputs for `poolfit plan`, and the parts of its answer."""

from tests.builders import CAPACITY_TYPE, TYPE, deployment, replica, req
from tests.commands import output_of
from tests.verdicts import labelled, whole

ON_DEMAND = req(CAPACITY_TYPE, "In", "on-demand")
SIZES = req(TYPE, "In", "m5.large", "m5.xlarge", "m5.2xlarge")
WEB = "Deployment/default/web"


def plan(*manifests, flags=()):
    return output_of("plan", whole(*manifests), *flags)


def replicas(count, cpu="1", name="web", **spec):
    return deployment(name, replicas=count, requests={"cpu": cpu}, **spec)


def running(*on, cpu="1", name="web", **spec):
    """A replica on each of these Nodes."""
    pods = (replica(name, index, on=node, requests={"cpu": cpu}, **spec) for index, node in enumerate(on))
    return [labelled(each, app=name) for each in pods]


def nodes(result, *fields):
    return sorted(" ".join(node[field] for field in fields or ["instanceType"]) for node in result["nodes"])


def left(result):
    return [(entry["count"], entry["verdict"], entry["cause"]) for entry in result["unplaced"]]


def placed(result):
    """By Node that exists, the names of the workloads that get pods there, with how many."""
    return {
        node: {subject.rpartition("/")[2]: count for subject, count in pods.items()}
        for node, pods in result["existingNodes"].items()
    }


def autoscaler(least, most, kind="Deployment"):
    spec = {
        "scaleTargetRef": {"kind": kind, "name": "web"},
        "minReplicas": least,
        "maxReplicas": most,
    }
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "web"},
        "spec": spec,
    }
