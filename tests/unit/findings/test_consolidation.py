"""What keeps a node that Karpenter could delete or replace, and the nodes of which nothing is said."""

import json

import pytest

from poolfit.analysis import analyzer
from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    TYPE,
    ZONE,
    claiming,
    daemon_pod,
    findings,
    follower,
    karpenter_deployment,
    node_class,
    pool,
    ready_node,
    replica,
    report,
    req,
    zonal_volume,
)
from tests.clusters import SECRET
from tests.commands import output_of, pool_status
from tests.settling import annotated
from tests.settling import pod_budget as budget
from tests.verdicts import (
    HOSTNAME,
    PREFERRED,
    A,
    B,
    apart,
    general,
    labelled,
    near,
    spread,
    term,
    unready,
    web,
)

CODE = "ConsolidationBlocked"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
ON_DEMAND = req(CAPACITY_TYPE, "In", "on-demand")
ONE_TYPE = (req(TYPE, "In", "m5.large"), ON_DEMAND)
# Of these only c5.large costs less than m5.large.
WITH_A_CHEAPER = (req(TYPE, "In", "m5.large", "c5.large"), ON_DEMAND)
TWO_FAMILIES = (*WITH_A_CHEAPER, req(FAMILY, "Exists", minValues=2))
RATHER_APART = {
    "affinity": {"podAntiAffinity": {PREFERRED: [{"weight": 10, "podAffinityTerm": term(HOSTNAME)}]}}
}


def replicas(*nodes, **spec):
    return [
        labelled(replica("web", index, on=name, requests={"cpu": "100m"}, **spec), app="web")
        for index, name in enumerate(nodes)
    ]


def two_nodes(zone=A):
    return [ready_node("a"), ready_node("b", labels={ZONE: zone})]


def with_room_on_b(zone=A):
    """A pod that can run nowhere else keeps b."""
    anchor = web("anchor", on="b", cpu="0", app="anchor", nodeSelector={"own": "b"})
    return [ready_node("a"), ready_node("b", labels={ZONE: zone, "own": "b"}), anchor]


def message(*manifests, requirements=ONE_TYPE, **spec):
    found = findings(pool_status([general(*requirements, **spec), node_class(), *manifests]), CODE)
    assert [finding["severity"] for finding in found] in ([], ["Info"])
    return found[0]["message"] if found else ""


@pytest.mark.parametrize(("least_zones", "is_blamed"), [(1, True), (2, False)])
def test_an_annotation_is_not_blamed_where_min_values_would_stop_the_replacement(least_zones, is_blamed):
    types, zones = req(TYPE, "In", "m5.large", "m5.4xlarge"), req(ZONE, "In", A, B, minValues=least_zones)
    pinned = annotated(*replicas("big", nodeSelector={ZONE: A}))
    text = message(ready_node("big", "m5.4xlarge"), pinned, requirements=(types, zones))
    assert ("For big, a pod of" in text, "minValues is 2" in text) == (is_blamed, not is_blamed)


@pytest.mark.parametrize(("pods", "is_split"), [(1, False), (2, True)])
def test_a_node_is_replaced_by_at_most_one(pods, is_split):
    big = ready_node("big", "m5.4xlarge", allocatable={"cpu": "15"})
    own = (
        annotated(web(f"web-{n}", on="big", cpu="1500m", nodeSelector={"size": "any"})) for n in range(pods)
    )
    small = general(*ONE_TYPE, name="small", labels={"size": "any"})
    text = message(big, small, *own, requirements=[req(TYPE, "In", "m5.4xlarge")])
    assert (DO_NOT_DISRUPT in text, "over 2 NodeClaims" in text) == (True, is_split)


def test_a_budget_is_named_where_the_node_could_go():
    assert message(*with_room_on_b(), web(on="a"), budget()) == (
        "Karpenter cannot consolidate 1 node (a), at $70.08 a month. For a, PodDisruptionBudget/default/web "
        "allows no disruption. Loosen it, or run more healthy replicas."
    )
    assert message(*with_room_on_b(), web(on="a"), budget(app="other")) == ""


def test_a_budget_is_named_only_where_something_would_be_saved():
    alone = ready_node("a"), web(on="a"), budget()
    assert message(*alone) == ""
    assert "PodDisruptionBudget" in message(*alone, requirements=WITH_A_CHEAPER)


@pytest.mark.parametrize(
    ("fields", "is_named"),
    [
        ({"maxUnavailable": "0%"}, True),
        ({"maxUnavailable": "1%"}, False),
        ({"minAvailable": 2}, True),
        ({"minAvailable": 1}, False),
        ({"minAvailable": "51%"}, True),
        ({"minAvailable": "50%"}, False),
        ({"maxUnavailable": 1, "status": {"disruptionsAllowed": 0}}, True),
        ({"minAvailable": 2, "status": {"disruptionsAllowed": 1}}, False),
        (
            {"minAvailable": 1, "status": {"disruptionsAllowed": 0, "currentHealthy": 0, "expectedPods": 0}},
            False,
        ),
    ],
)
def test_a_budget_goes_by_its_status_and_without_one_by_its_spec(fields, is_named):
    assert bool(message(*two_nodes(), *replicas("a", "b"), budget(**fields))) == is_named


@pytest.mark.parametrize(("policy", "is_named"), [("IfHealthyBudget", True), ("AlwaysAllow", False)])
def test_a_budget_may_let_unhealthy_pods_go(policy, is_named):
    status = {"disruptionsAllowed": 0, "currentHealthy": 0, "expectedPods": 1}
    strict = budget(status=status, minAvailable=1, unhealthyPodEvictionPolicy=policy)
    assert bool(message(*with_room_on_b(), unready(web(on="a")), strict)) == is_named


def test_two_budgets_on_one_pod_block_whatever_they_allow():
    budgets = (budget(name, maxUnavailable=1) for name in ("one", "two"))
    assert "default/one, default/two select the same pod" in message(*with_room_on_b(), web(on="a"), *budgets)


def test_a_pod_that_tolerates_disruption_is_not_evicted_so_its_budget_is_not_asked():
    assert message(*with_room_on_b(), web(on="a", tolerations=[{"operator": "Exists"}]), budget()) == ""


@pytest.mark.parametrize(
    ("entry", "is_named"),
    [
        ({"nodes": "0"}, True),
        ({"nodes": "0%", "reasons": ["Underutilized"]}, True),
        ({"nodes": "0", "schedule": "@daily", "duration": "24h"}, True),
        ({"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"}, False),
        ({"nodes": "0", "reasons": ["Drifted", "Empty"]}, False),
        ({"nodes": "1%"}, False),
    ],
)
def test_a_pools_budget_is_named_if_it_is_always_zero(entry, is_named):
    text = message(*with_room_on_b(), web(on="a"), disruption={"budgets": [{"nodes": "10%"}, entry]})
    assert (bool(text), "budgets[1] of NodePool/general allows 0 nodes" in text) == (is_named, is_named)


def test_do_not_disrupt_is_named_on_a_pod_a_daemon_pod_and_a_node():
    a, *b = with_room_on_b()
    assert f"Pod/default/web has the annotation {DO_NOT_DISRUPT}" in message(a, *b, annotated(web(on="a")))
    assert "DaemonSet/default/agent has" in message(a, *b, web(on="a"), annotated(daemon_pod(node_name="a")))
    assert message(a, *b, annotated(web(on="a"), "30m")) == ""
    assert "the Node has the annotation" in message(annotated(a), *b, web(on="a"))


def test_preferred_anti_affinity_is_named():
    assert message(*two_nodes(), *replicas("a", "b", **RATHER_APART)) == (
        "Karpenter cannot consolidate 1 node (a), at $70.08 a month. For a, Karpenter would launch a node "
        "rather than break the preferred pod anti-affinity of Deployment/default/web "
        "on kubernetes.io/hostname. "
        "Remove it, or set PREFERENCE_POLICY=Ignore."
    )


def test_a_term_that_bare_pods_share_is_named_once():
    pods = (web(f"web-{name}", on=name, **RATHER_APART) for name in "ab")
    assert message(*two_nodes(), *pods).count("anti-affinity") == 1


def test_a_preference_is_not_named_where_karpenter_gets_round_it():
    held = [*two_nodes(), *replicas("a", "b", **RATHER_APART)]
    assert message(*held, karpenter_deployment(PREFERENCE_POLICY="Ignore")) == ""


def test_schedule_anyway_is_named_and_a_hard_rule_is_not():
    soft = message(*two_nodes(B), *replicas("a", "b", **spread(when="ScheduleAnyway")))
    assert f"of Deployment/default/web on {ZONE}. Raise its maxSkew" in soft
    assert message(*two_nodes(B), *replicas("a", "b", **spread(when="ScheduleAnyway", maxSkew=2))) == ""
    assert message(*two_nodes(B), *replicas("a", "b", **spread())) == ""


@pytest.mark.parametrize(
    "others",
    [
        [web(on="a", cpu="1"), web("big", on="b", cpu="1", app="big")],
        [
            web("one", on="a", cpu="600m"),
            web("two", on="a", cpu="600m"),
            web("big", on="b", cpu="1", app="big"),
        ],
        [web(on="a", nodeSelector={ZONE: A})],
        [web(on="a", **claiming()), zonal_volume(A)],
        [web(on="a", **apart(HOSTNAME, "db")), web("db", on="b", app="db")],
        [web(on="a"), web("db", on="b", app="db", **apart(HOSTNAME))],
        [web(on="a", **near(ZONE, "db")), web("db", on="a", app="db", nodeSelector={ZONE: A})],
        replicas("a", "b", **spread()),
    ],
    ids=["size", "sum", "selector", "volume", "anti-affinity", "another's", "affinity", "spread"],
)
def test_a_budget_is_not_blamed_for_a_pod_that_could_not_move_anyway(others):
    assert message(*with_room_on_b(B), *others, budget()) == ""


def test_a_pod_follows_the_one_that_it_must_be_near():
    pods = web(on="a", cpu="500m", **near(HOSTNAME, "db")), web("db", on="a", app="db")
    assert "PodDisruptionBudget" in message(*with_room_on_b(), *pods, budget())


def test_no_pod_moves_to_a_node_that_is_starting_or_cordoned():
    starting = ready_node("b", labels={"karpenter.sh/initialized": "false"})
    cordoned = ready_node("c") | {"spec": {"unschedulable": True}}
    assert "(a" not in message(ready_node("a"), starting, cordoned, web(on="a"), budget())


def test_min_values_keeps_no_node_that_is_empty_or_whose_pods_fit_elsewhere():
    a, *b = with_room_on_b()
    assert "where minValues is 2" in message(a, web(on="a"), requirements=TWO_FAMILIES)
    assert message(a, daemon_pod(node_name="a"), requirements=TWO_FAMILIES) == ""
    assert message(a, *b, web(on="a"), requirements=TWO_FAMILIES) == ""


def test_the_replacement_comes_from_the_pool_of_the_highest_weight():
    cheap = general(req(TYPE, "In", "c5.large"), ON_DEMAND, name="other", weight=10)
    assert message(ready_node("a"), web(on="a"), cheap, requirements=TWO_FAMILIES) == ""


def test_nothing_is_said_where_the_replacement_could_come_from_a_pool_that_cannot_be_analysed():
    held = pool(*TWO_FAMILIES), ready_node("a"), web(on="a")
    assert findings(report(*held), CODE)
    assert not findings(report(*held, follower("unseen")), CODE)


def test_nothing_is_said_of_a_pod_that_cannot_be_judged():
    assert message(*with_room_on_b(), web(on="a", schedulerName="batch"), budget()) == ""


@pytest.mark.parametrize(
    "held",
    [
        [web(on="a"), budget(minAvailable=1)],
        [annotated(annotated(web(on="a")), SECRET, "note")],
        [annotated(annotated(ready_node("c")), SECRET, "note"), web(on="c")],
        replicas("a", "b", **RATHER_APART),
    ],
)
def test_a_snapshot_gives_the_same_answer_and_holds_no_other_annotation(held):
    manifests = [general(*ONE_TYPE), node_class(), *with_room_on_b(), *held]
    snapshot = output_of("snapshot", manifests)
    (finding,) = findings(pool_status([snapshot]), CODE)
    assert finding["message"] == message(*with_room_on_b(), *held)
    assert SECRET not in json.dumps(snapshot)


@pytest.mark.parametrize(
    ("disruption", "unready_nodes", "words"),
    [
        ({}, 1, "allow 1 node at a time, and 1 of its Nodes is not Ready"),
        ({"budgets": [{"nodes": "1", "reasons": ["Drifted"]}]}, 2, "no Node of this pool as Drifted."),
        ({"budgets": [{"nodes": "1", "schedule": "0 0 * * 6-7", "duration": "1h"}]}, 0, "Sunday is 0"),
        ({"budgets": [{"nodes": "2"}]}, 1, None),
        ({"budgets": [{"nodes": "0"}]}, 1, None),
    ],
)
def test_budgets_that_allow_nothing_unasked_are_a_warning(disruption, unready_nodes, words):
    nodes = [unready(ready_node(f"lost-{n}")) for n in range(unready_nodes)]
    status = pool_status(
        [general(disruption={"consolidateAfter": "0s", **disruption}), node_class(), ready_node(), *nodes]
    )
    assert [(f["severity"], words in f["message"]) for f in findings(status, "DisruptionBlocked")] == [
        ("Warning", True)
    ] * bool(words)


def test_a_report_on_a_large_cluster_tries_each_node_alone(monkeypatch):
    held = *two_nodes(), *replicas("a", "b"), budget()
    assert "1 node (a)" in message(*held)
    monkeypatch.setattr(analyzer, "IN_A_REPORT", 1)
    assert "2 nodes (a, b), at $140.16 a month" in message(*held)
