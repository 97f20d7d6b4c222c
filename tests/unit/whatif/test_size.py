import pytest

from tests.builders import CAPACITY_TYPE, TYPE, container, daemon_set, deployment, req
from tests.commands import output_of, poolfit, saved
from tests.verdicts import HOSTNAME, apart, general, spread

POOL = general(req(TYPE, "In", "m5.large", "c5.large", "m5.xlarge"), req(CAPACITY_TYPE, "In", "on-demand"))
AGENT = daemon_set(requests={"cpu": "330m", "memory": "103Mi"})


def sizes(workload, *flags):
    items = output_of("size", [POOL, AGENT, workload], "deploy/web", *flags)["items"]
    return {item["instanceType"]: item for item in items}


def test_pods_per_node_and_their_cost_the_cheapest_first():
    found = sizes(deployment(requests={"cpu": "400m", "memory": "1Gi"}))
    assert [(name, i["podsPerNode"], i["limitedBy"], i["hourlyCostPerPod"]) for name, i in found.items()] == [
        ("m5.xlarge", 8, "cpu", "0.024"),
        ("m5.large", 4, "cpu", "0.024"),
        ("c5.large", 2, "memory", "0.0425"),
    ]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({}, (28, "pods")),
        ({"requests": {"cpu": "3"}}, (0, "cpu")),
        (apart(HOSTNAME), (1, "podAntiAffinity")),
        (spread(HOSTNAME, maxSkew=2), (2, "topologySpread")),
        ({"containers": [container(ports=[{"containerPort": 1, "hostPort": 1}])]}, (1, "hostPort")),
    ],
)
def test_what_limits_them(spec, expected):
    (item,) = sizes(deployment(**spec), "--type", "m5.l*").values()
    assert (item["podsPerNode"], item["limitedBy"]) == expected


def test_the_largest_request_gives_that_many_and_one_more_unit_does_not():
    largest = sizes(deployment(), "--per-node", 3)["m5.large"]["largestRequests"]
    assert largest == {"cpu": "533m", "memory": "2266Mi"}
    every = (largest, largest | {"cpu": "534m"}, largest | {"memory": "2267Mi"})
    assert [sizes(deployment(requests=r))["m5.large"]["podsPerNode"] for r in every] == [3, 2, 2]
    assert "largestRequests" not in sizes(deployment(), "--per-node", 29)["m5.large"]


def test_a_pattern_that_matches_nothing_is_an_error(tmp_path):
    result = poolfit("size", "deploy/web", "--type", "z9*", "-f", saved(tmp_path, POOL, deployment()))
    assert (result.exit_code, "matches --type" in result.stderr) == (2, True)
