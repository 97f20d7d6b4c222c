"""Karpenter's passes: the Nodes that it counts on, and how it fills its NodeClaims."""

import pytest

from tests.builders import TYPE, ZONE, daemon_set, ready_node, req
from tests.planning import ON_DEMAND, SIZES, left, nodes, plan, replicas
from tests.verdicts import HOSTNAME, M5, A, B, apart, general, item_of, near, spread, web, whole

POOL = general(M5, ON_DEMAND)
STARTING = {"karpenter.sh/nodepool": "general"}
INITIALIZED = {"karpenter.sh/initialized": "true"}
CNI = {"key": "example.com/cni", "effect": "NoSchedule"}


@pytest.mark.parametrize(
    ("taints", "declared", "new_nodes", "verdict"),
    [
        ([], [], 0, "FitsNow"),
        ([CNI], [CNI], 0, "NeedsNode"),
        ([{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}], [], 0, "NeedsNode"),
        ([{"key": "readiness.k8s.io/cni", "effect": "NoSchedule"}], [], 0, "NeedsNode"),
        ([CNI], [], 1, "NeedsNode"),
    ],
)
def test_karpenter_waits_for_a_starting_node_unless_a_taint_is_not_declared(
    taints, declared, new_nodes, verdict
):
    pool = general(M5, ON_DEMAND, startup_taints=declared)
    result = plan(pool, ready_node(group=STARTING, taints=taints), web(cpu="1"))
    assert (len(result["nodes"]), *result["verdicts"].values()) == (new_nodes, verdict)


def test_karpenter_checks_a_limit_on_nodes_only_between_its_passes():
    pool = general(M5, ON_DEMAND, limits={"nodes": "2"})
    result = plan(pool, replicas(5))
    assert (len(result["nodes"]), left(result)) == (5, [])
    assert any("passes its limit on nodes" in note for note in result["notChecked"])
    full = [ready_node(name, group=STARTING, labels=INITIALIZED) for name in "ab"]
    assert left(plan(pool, *full, replicas(5))) == [(3, "Blocked", "Limits")]


def test_karpenter_takes_pods_of_one_size_in_mixed_order():
    result = plan(POOL, replicas(2, "900m", name="api"), replicas(2, "900m"))
    assert [len(node["pods"]) for node in result["nodes"]] == [2, 2]


@pytest.mark.parametrize(("of_daemon", "new_nodes"), [("100m", 0), ("500m", 1)])
def test_it_keeps_room_on_a_starting_node_for_the_daemons_to_come(of_daemon, new_nodes):
    pool, daemon = general(SIZES, ON_DEMAND, startup_taints=[CNI]), daemon_set(requests={"cpu": of_daemon})
    given = pool, daemon, ready_node(group=STARTING, taints=[CNI]), web(cpu="1500m")
    assert len(plan(*given)["nodes"]) == new_nodes
    assert ("It waits for node-1 to finish starting." in item_of(whole(*given))["summary"]) == (not new_nodes)


def test_a_soft_taint_sends_a_pod_to_a_lighter_pool():
    soft = general(M5, name="soft", weight=50, taints=[{"key": "soft", "effect": "PreferNoSchedule"}])
    assert nodes(plan(soft, POOL, replicas(1)), "pool") == ["general"]


def test_a_spread_takes_the_emptiest_zone_though_its_skew_allows_another():
    assert nodes(plan(POOL, replicas(2, **spread(maxSkew=5))), "zone") == [A, B]


def test_a_claim_that_has_just_grown_leads_those_with_as_many_pods():
    """Two pods go to the first claim and the second. The third then goes to the second."""
    hosts = replicas(2, "500m", name="db", **apart(HOSTNAME, "db"))
    result = plan(POOL, hosts, replicas(3, "100m"))
    assert [node["pods"]["Deployment/default/web"] for node in result["nodes"]] == [1, 2]


def test_a_pod_whose_zone_is_open_draws_no_other_until_its_node_is_there():
    """So they cannot share the first pass's claim, though one m5.xlarge would hold both."""
    result = plan(general(SIZES, ON_DEMAND), replicas(1, "1500m", name="db"), replicas(1, **near(ZONE, "db")))
    assert nodes(result, "instanceType", "zone") == [f"m5.large {A}"] * 2


def test_a_launch_avoids_an_accelerator_that_no_pod_asks_for():
    assert nodes(plan(general(req(TYPE, "In", "g4dn.xlarge", "r5.4xlarge"), ON_DEMAND), replicas(1))) == [
        "r5.4xlarge"
    ]
