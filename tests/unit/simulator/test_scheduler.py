"""The scheduler goes first, and Karpenter gets only what it leaves."""

import pytest

from tests.builders import ZONE, ready_node, req
from tests.placement import leaving
from tests.planning import ON_DEMAND, left, nodes, placed, plan, replicas, running
from tests.scoring import CASES
from tests.verdicts import HOSTNAME, M5, A, B, C, general, preferring, spread, web

POOL = general(M5, ON_DEMAND)
TWO_NODES = ready_node("a"), ready_node("b", labels={ZONE: B})
STARTING = {"karpenter.sh/nodepool": "general"}
INITIALIZED = {"karpenter.sh/initialized": "true"}
CNI = {"key": "example.com/cni", "effect": "NoSchedule"}


@pytest.mark.parametrize("name", CASES)
def test_which_node_it_chooses(name):
    manifests, expected = CASES[name]
    assert placed(plan(general(limits={"cpu": "0"}), *manifests)) == expected


@pytest.mark.parametrize(
    "spec",
    [spread(HOSTNAME, "ScheduleAnyway"), spread(HOSTNAME), preferring(req(HOSTNAME, "In", "elsewhere"))],
    ids=["a soft spread", "a spread over the hosts that exist", "a preference"],
)
def test_what_karpenter_would_launch_for_runs_on_the_nodes_that_exist(spec):
    result = plan(POOL, *TWO_NODES, replicas(10, "100m", **spec))
    assert (placed(result), nodes(result)) == ({"a": {"web": 5}, "b": {"web": 5}}, [])


def test_it_has_a_last_turn_on_the_new_nodes():
    """Karpenter always sees an empty host, and the limit lets it launch only one."""
    result = plan(general(M5, ON_DEMAND, limits={"cpu": "2"}), replicas(3, "100m", **spread(HOSTNAME)))
    assert ([node["pods"] for node in result["nodes"]], left(result)) == ([{"Deployment/default/web": 3}], [])
    assert result["leftToScheduler"] == 2


def test_a_lost_zone_still_counts_as_a_domain():
    zones = (ready_node(zone, labels={ZONE: zone}) for zone in (A, B, C))
    given = POOL, *zones, *running(A, B, C, cpu="100m", **spread())
    assert left(plan(*given, flags=["--without-zone", A])) == [(1, "Blocked", "TopologySpread")]


def test_a_node_that_is_being_deleted_gets_no_pod():
    result = plan(POOL, leaving(ready_node()), replicas(1))
    assert (placed(result), nodes(result)) == ({}, ["m5.large"])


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
