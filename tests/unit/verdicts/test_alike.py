"""Pending pods that are alike are judged together."""

import pytest

from tests.builders import ZONE, container, gates_on, ready_node, replica
from tests.verdicts import (
    HOSTNAME,
    A,
    apart,
    general,
    item_of,
    labelled,
    verdict_of,
    whole,
    workload_findings,
)

PORT = {"containers": [container(ports=[{"containerPort": 80, "hostPort": 80}])]}


def waiting(count, cpu="100m", **spec):
    return [labelled(replica(index=n, on="", requests={"cpu": cpu}, **spec), app="web") for n in range(count)]


def static(replicas):
    manifest = general()
    manifest["spec"]["replicas"] = replicas
    return manifest


def limited(cpu):
    return general(limits={"cpu": cpu})


# The objects, the pods' spec, the most that get a node, the verdict on those, and the cause for one more.
CASES = {
    "a free slot at the limit": ([limited(2), ready_node()], {"cpu": "1500m"}, 1, "FitsNow", "Limits"),
    "the limit": ([limited(4)], {"cpu": "900m"}, 4, "NeedsNode", "Limits"),
    "a static pool": ([static(2), gates_on("StaticCapacity")], {"cpu": "1500m"}, 2, "NeedsNode", "Limits"),
    "a node each, by anti-affinity": ([limited(4)], apart(HOSTNAME), 2, "NeedsNode", "Limits"),
    "a node each, by a host port": ([limited(4), ready_node()], PORT, 2, "NeedsNode", "Limits"),
    "a zone each": ([general()], apart(ZONE), 2, "NeedsNode", "Affinity"),
    "a zone each, with a Node": (
        [general(), ready_node(labels={ZONE: A})],
        apart(ZONE),
        2,
        "NeedsNode",
        "Affinity",
    ),
}


@pytest.mark.parametrize(("objects", "spec", "most", "verdict", "cause"), CASES.values(), ids=CASES)
def test_they_are_blocked_once_not_all_can_have_a_node(objects, spec, most, verdict, cause):
    enough, too_many = (whole(*objects, *waiting(count, **spec)) for count in (most, most + 1))
    assert (verdict_of(item_of(enough)), workload_findings(enough)) == (verdict, [])
    assert verdict_of(item_of(too_many)) == f"Blocked {cause} general"
    assert workload_findings(too_many) == [f"Error WorkloadBlocked {cause}"]
