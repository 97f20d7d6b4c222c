"""The scheduler goes first, and Karpenter gets only what it leaves."""

import pytest

from tests.builders import ZONE, node_class, ready_node, req
from tests.commands import output_of
from tests.placement import leaving, priority_class
from tests.planning import ON_DEMAND, left, nodes, placed, plan, replicas, running
from tests.scoring import CASES
from tests.verdicts import HOSTNAME, M5, A, B, C, general, preferring, spread, web

POOL = general(M5, ON_DEMAND)
TWO_NODES = ready_node("a"), ready_node("b", labels={ZONE: B})


@pytest.mark.parametrize("name", CASES)
def test_which_node_it_chooses(name):
    manifests, expected = CASES[name]
    result = plan(general(limits={"cpu": "0"}), *manifests)
    assert placed(result) == expected
    assert "NeedsNode" not in result["verdicts"].values()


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


def test_it_binds_no_pod_of_another_scheduler():
    result = plan(POOL, ready_node(), replicas(1, schedulerName="volcano"))
    assert (placed(result), left(result)) == ({}, [(1, "Unknown", "Unsupported")])


def test_it_gives_the_new_nodes_to_the_highest_priority_whatever_karpenter_planned():
    three_nodes = general(M5, ON_DEMAND, limits={"cpu": "6"})
    urgent = replicas(1, priorityClassName="high")
    result = plan(three_nodes, replicas(5, "1800m", name="batch"), urgent, priority_class("high", 1000))
    assert result["verdicts"] == {
        "Deployment/default/batch": "Blocked",
        "Deployment/default/web": "NeedsNode",
    }
    assert (left(result), [sum(node["pods"].values()) for node in result["nodes"]]) == (
        [(3, "Blocked", "Limits")],
        [1, 1, 1],
    )


def test_a_spread_that_honors_taints_outlasts_a_lost_zone():
    zones = (ready_node(zone, labels={ZONE: zone}) for zone in (A, B, C))
    given = POOL, *zones, *running(A, B, C, cpu="100m", **spread(nodeTaintsPolicy="Honor"))
    assert plan(*given, flags=["--without-zone", A])["verdicts"] == {"Deployment/default/web": "FitsNow"}


def test_a_stateful_set_may_wait_for_its_pod_in_a_lost_zone():
    own = web("db-0", on="a", owner="StatefulSet")
    result = plan(POOL, *TWO_NODES, own, flags=["--without-zone", A])
    assert [*result["verdicts"].values()] == ["Unknown"]
    assert any("a StatefulSet makes no new one" in line for line in result["notChecked"])


@pytest.mark.parametrize(
    ("pool", "selector"),
    [(general(M5, req(ZONE, "In", A)), {}), (POOL, {ZONE: A})],
    ids=["the pool", "the pod"],
)
def test_what_has_only_the_lost_zone_is_blocked_by_that(pool, selector):
    given = [pool, node_class(), replicas(1, nodeSelector=selector)]
    (entry,) = output_of("plan", given, "--without-zone", A)["unplaced"]
    assert entry["verdict"] == "Blocked"
    assert f"only in {A}, which is lost" in entry["message"]
