"""Karpenter's disruption loop, by the steps of `plan --settle`."""

from fractions import Fraction

import pytest

from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    SUBNETS,
    VCPUS,
    ZONE,
    daemon_pod,
    daemon_set,
    deployment,
    gates_on,
    node_class,
    req,
    settings_hash,
)
from tests.random_clusters.drift import template_hash
from tests.settling import (
    ALL_AT_ONCE,
    SPOT,
    annotated,
    fates,
    items,
    machine,
    pod_budget,
    pods_on,
    pool_of,
    settled,
    steps,
)
from tests.verdicts import B, C, labelled, unready

SIZES = ("m5.large", "m5.xlarge", "m5.2xlarge")
GATE = gates_on("SpotToSpotConsolidation")
DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"


def drifted(*nodes, pool=None):
    pool = pool or pool_of()
    pool["metadata"]["annotations"] = template_hash("now")
    for node in nodes:
        node["metadata"]["annotations"] = template_hash("earlier")
    return [pool, *nodes]


def test_empty_nodes_go_within_the_budget_and_the_bill_follows():
    result = settled(pool_of(budgets=[{"nodes": "2"}]), *map(machine, "abc"), daemon_pod(node_name="a"))
    assert [(step["reason"], step["removes"], step["hourlyCost"]) for step in result["steps"]] == [
        ("Empty", ["a", "b"], "0.096"),
        ("Empty", ["c"], "0"),
    ]
    assert (result["nodes"], result["hourlyCost"]) == ([], "0")


def test_the_settled_nodes_are_the_whole_cluster_with_the_pods_that_they_got():
    group = machine("system", pool="none") | {"spec": {"unschedulable": True}}
    del group["metadata"]["labels"]["karpenter.sh/nodepool"]
    group["metadata"]["labels"]["eks.amazonaws.com/nodegroup"] = "system"
    result = settled(pool_of(), group, machine("a"), machine("b"), *pods_on("a", "b", "b"))
    assert {node["name"]: node["pods"] for node in result["nodes"]} == {
        "b": {"Deployment/default/web": 3},
        "system": {},
    }
    assert Fraction(result["hourlyCost"]) == 2 * Fraction("0.096")


@pytest.mark.parametrize(
    "mark",
    [
        lambda pod: annotated(pod, "-2147483647", DELETION_COST),
        lambda pod: pod | {"spec": pod["spec"] | {"priority": -(2**25)}},
    ],
)
def test_a_node_with_only_costless_pods_is_empty_and_they_get_another(mark):
    pool = pool_of(budgets=[{"nodes": "0", "reasons": ["Underutilized"]}])
    assert steps(pool, machine("a"), machine("b"), *map(mark, pods_on("a", "b"))) == [
        ("Empty", ["a", "b"], ["m5.large"])
    ]


def test_the_node_with_the_highest_price_for_each_pod_goes_first():
    nodes = machine("a", "m5.2xlarge"), machine("b", "m5.2xlarge")
    assert steps(pool_of("m5.2xlarge"), *nodes, *pods_on("a", "a", "b")) == [("Underutilized", ["b"], [])]


@pytest.mark.parametrize(
    ("budget", "expected"), [("100%", [("Underutilized", ["a", "b"], ["c5.xlarge"])]), ("1", [])]
)
def test_nodes_merge_only_if_the_budget_allows_several(budget, expected):
    pool = pool_of("m5.large", "c5.xlarge", budgets=[{"nodes": budget}])
    assert steps(pool, machine("a"), machine("b"), *pods_on("a", "b", cpu="1200m")) == expected


def test_several_are_not_replaced_by_the_type_of_one_of_them():
    cluster = pool_of(budgets=ALL_AT_ONCE), machine("a"), machine("b"), *pods_on("a", "b")
    assert steps(*cluster) == [("Underutilized", ["a"], [])]


def test_a_replacement_must_cost_less_in_every_zone_that_it_may_get(tmp_path):
    def with_spot_in_b(price):
        line = "karpenter_cloudprovider_instance_type_offering_price_estimate"
        line += '{{capacity_type="{}",instance_type="m5.large",zone="{}"}} {}\n'
        prices = [("on-demand", "us-east-1a", 0.096), ("spot", "us-east-1a", 0.03), ("spot", B, price)]
        (page := tmp_path / "metrics").write_text("".join(line.format(*entry) for entry in prices))
        pool = pool_of(capacity=req(CAPACITY_TYPE, "In", "spot", "on-demand"))
        return settled(pool, machine("a"), *pods_on("a"), flags=["--karpenter-metrics", page])["hourlyCost"]

    assert (with_spot_in_b(0.09), with_spot_in_b(0.096)) == ("0.03", "0.096")


def test_several_spot_nodes_need_the_gate_and_no_fifteen_types():
    pool = pool_of("m5.large", "c6g.xlarge", capacity=SPOT, budgets=ALL_AT_ONCE)
    cluster = pool, machine("a", kind="spot"), machine("b", kind="spot"), *pods_on("a", "b", cpu="1200m")
    assert (steps(*cluster), steps(*cluster, GATE)) == ([], [("Underutilized", ["a", "b"], ["c6g.xlarge"])])


@pytest.mark.parametrize(("cheaper", "is_replaced"), [("m5a.xlarge", False), ("c5.large", True)])
def test_balanced_takes_only_a_move_that_saves_enough(cheaper, is_replaced):
    pool = pool_of("m5.xlarge", cheaper, consolidationPolicy="Balanced")
    assert bool(steps(pool, machine("a", "m5.xlarge"), *pods_on("a"))) == is_replaced


@pytest.mark.parametrize(("limit", "cause"), [("4", "Replaced"), ("3", "Limits")])
def test_a_candidate_does_not_count_against_the_limit_unless_that_is_exceeded(limit, cause):
    pool = pool_of(*SIZES, spec={"limits": {"cpu": limit}})
    assert fates(pool, machine("a", "m5.xlarge"), *pods_on("a")) == {"a": cause}


def test_a_replacement_that_cannot_be_created_stops_the_later_moves():
    over = pool_of(*SIZES, spec={"limits": {"cpu": "11"}})
    nodes = machine("a", "m5.2xlarge"), machine("b"), machine("c")
    pods = *pods_on("a", cpu="1800m"), *pods_on("b", "c", name="small", cpu="200m")
    assert fates(over, *nodes, *pods)["a"] == "Limits"
    assert steps(over, *nodes, *pods) == []


def test_a_pod_that_waits_for_the_limit_gets_its_node_once_another_has_gone():
    pool = pool_of(spec={"limits": {"cpu": "2"}})
    stray = machine("a", zone=B)
    result = settled(pool, stray, deployment(nodeSelector={ZONE: "us-east-1a"}))
    assert ([node["zone"] for node in result["nodes"]], result["unplaced"]) == (["us-east-1a"], {})


def reserving(instance_type):
    entry = {
        "id": "cr-1",
        "instanceType": instance_type,
        "availabilityZone": "us-east-1a",
        "reservationType": "default",
    }
    return node_class(status={"subnets": SUBNETS, "capacityReservations": [entry]})


def test_a_reservation_costs_karpenter_next_to_nothing():
    pool = pool_of(*SIZES, capacity=req(CAPACITY_TYPE, "In", "reserved", "on-demand"))
    none_left = ["--reserved", "cr-1=0"]
    in_it = machine("a", "m5.xlarge", kind="reserved")
    assert steps(pool, reserving("m5.xlarge"), in_it, *pods_on("a"), flags=none_left) == []
    outside = pool, reserving("m5.xlarge"), machine("a"), *pods_on("a")
    assert [node["capacityType"] for node in settled(*outside)["nodes"]] == ["reserved"]
    assert steps(*outside, flags=none_left) == []


@pytest.mark.parametrize(
    ("budgets", "goes"),
    [
        ([{"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "8h"}], True),
        ([{"nodes": "0", "schedule": "0 9 * * mon", "duration": "168h"}], False),
        ([{"nodes": "0", "schedule": f"0 {hour} * * *", "duration": "12h"} for hour in (3, 15)], False),
        ([{"nodes": "0", "schedule": f"0 {hour} * * *", "duration": "12h"} for hour in (3, 14)], True),
        ([{"nodes": "0", "reasons": ["Drifted", "Underutilized"]}], True),
        ([{"nodes": "1", "schedule": "0 0 * * 7", "duration": "1h", "reasons": ["Drifted"]}], False),
        ([], True),
    ],
)
def test_a_schedule_only_delays_unless_it_has_no_end_or_cannot_be_parsed(budgets, goes):
    assert fates(pool_of(budgets=budgets), machine("a")) == {"a": "Removed" if goes else "Budget"}


@pytest.mark.parametrize(("allowed", "goes"), [("1", False), ("2", True), ("51%", True), ("50%", False)])
def test_unready_nodes_use_the_budget_up(allowed, goes):
    assert (
        bool(steps(pool_of(budgets=[{"nodes": allowed}]), machine("a"), unready(machine("b"), "Unknown")))
        == goes
    )


def test_always_allow_exempts_only_the_pod_that_is_unready():
    budget = pod_budget(
        status={"disruptionsAllowed": 0}, maxUnavailable=1, unhealthyPodEvictionPolicy="AlwaysAllow"
    )
    healthy, sick = pods_on("a", "b")
    cluster = *drifted(machine("a"), machine("b")), budget, healthy, unready(sick)
    assert [removed for _, removed, _ in steps(*cluster)] == [["b"]]


def test_a_daemon_pod_has_a_budget_too_unless_it_tolerates_disruption():
    def fate(**spec):
        agent = labelled(daemon_pod(node_name="a", **spec), app="agent")
        return fates(pool_of(), machine("a"), daemon_set(**spec), agent, pod_budget(app="agent"))["a"]

    assert (fate(), fate(tolerations=[{"operator": "Exists"}])) == ("PodDisruptionBudget", "Removed")


def test_a_budgets_status_does_not_outlast_a_change_of_the_replicas():
    status = {"disruptionsAllowed": 0, "currentHealthy": 1, "expectedPods": 1}
    cluster = (
        pool_of(*SIZES),
        machine("a", "m5.xlarge"),
        *pods_on("a"),
        pod_budget(status=status, minAvailable=1),
    )
    assert (len(steps(*cluster)), len(steps(*cluster, flags=["--scale", "deploy/web=2"]))) == (0, 1)


def test_a_new_pod_has_the_annotation_of_its_template():
    workload = deployment(requests={"cpu": "100m"})
    annotated(workload["spec"]["template"])
    assert fates(pool_of(*SIZES), machine("a", "m5.xlarge"), workload) == {"a": "DoNotDisrupt"}


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ([pool_of("m5.xlarge"), machine("a")], "the requirement on node.kubernetes.io/instance-type"),
        ([pool_of(also=[req("team", "Exists")]), machine("a")], "the requirement on team"),
        (drifted(machine("a")), "an earlier change of spec.template"),
        (
            [
                pool_of(),
                node_class(annotations=settings_hash("2")),
                machine("a", annotations=settings_hash("1")),
            ],
            "an earlier change of EC2NodeClass/default",
        ),
        (
            [
                pool_of(),
                node_class(annotations=settings_hash("2")),
                machine("a", annotations=settings_hash("1", "v3")),
            ],
            None,
        ),
        ([pool_of(), machine("a", zone=C)], f"the subnets of EC2NodeClass/default, none of which is in {C}"),
        ([pool_of(also=[req(FAMILY, "In", "m5"), req(VCPUS, "Lt", "3")]), machine("a")], None),
    ],
)
def test_why_a_node_is_drifted(changes, why):
    assert items(*changes, *pods_on("a"))["a"].get("drifted") == why


def test_drift_takes_any_number_of_nodes_at_any_price_whatever_the_policy():
    pool = pool_of(consolidationPolicy="WhenEmpty", consolidateAfter="Never")
    cluster = pool, machine("a", "c5.xlarge"), *pods_on("a", "a", cpu="1500m")
    assert steps(*cluster) == [("Drifted", ["a"], ["m5.large", "m5.large"])]


@pytest.mark.parametrize(("grace", "fate"), [(None, "DoNotDisrupt"), ("1h", "Replaced")])
def test_a_grace_period_ends_pods_that_forbid_drift(grace, fate):
    pool = pool_of()
    pool["spec"]["template"]["spec"]["terminationGracePeriod"] = grace
    cluster = *drifted(machine("a"), pool=pool), *map(annotated, pods_on("a"))
    assert fates(*cluster) == {"a": fate}
    assert [node["pods"] for node in settled(*cluster)["nodes"]] == [{"Deployment/default/web": 1}]


@pytest.mark.parametrize(
    ("limits", "fate"), [({}, "Replaced"), ({"nodes": "3"}, "Replaced"), ({"nodes": "2"}, "Limits")]
)
def test_a_static_pool_replaces_one_for_one_unless_its_limit_is_its_replicas(limits, fate):
    cluster = drifted(machine("a"), machine("b"), pool=pool_of(spec={"replicas": 2, "limits": limits}))
    assert fates(*cluster, *pods_on("a")) == {"a": fate, "b": fate}
    assert len(settled(*cluster, *pods_on("a"))["nodes"]) == 2


def test_a_static_pool_gives_up_protected_pods_last_and_never_consolidates():
    pods = *map(annotated, pods_on("a", name="db")), *pods_on("b", "b", "c")
    cluster = pool_of(spec={"replicas": 2}), machine("a"), machine("b"), machine("c"), *pods
    assert fates(*cluster) == {"c": "Removed", "a": "Static", "b": "Static"}


def test_a_claim_is_not_taken_for_a_node_that_has_a_name_like_its_own():
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    pods = [*pods_on("a", "b", affinity=affinity), *pods_on("a", "b", cpu="1", name="api")]
    assert steps(*drifted(machine("a"), machine("b")), *pods) == [
        ("Drifted", ["a"], ["m5.large"]),
        ("Drifted", ["b"], ["m5.large"]),
    ]
    pods = [*pods_on("general-new-1", affinity=affinity), *pods_on(None, cpu="1900m", name="api")]
    names = [
        node["name"] for node in settled(pool_of(*SIZES), annotated(machine("general-new-1")), *pods)["nodes"]
    ]
    assert sorted(names) == ["general-new-1", "general-new-2"]


def test_a_drifted_node_whose_pod_waits_out_the_grace_period_goes_last():
    pool = pool_of()
    pool["spec"]["template"]["spec"]["terminationGracePeriod"] = "1h"
    pods = [annotated(*pods_on("a")), *pods_on("b", name="api")]
    found = steps(*drifted(machine("a"), machine("b"), pool=pool), *pods)
    assert [removed for _, removed, _ in found] == [["b"], ["a"]]


@pytest.mark.parametrize(("labels", "is_drifted"), [({}, False), ({FAMILY: "m5"}, True)])
def test_a_stored_node_drifts_for_a_label_that_it_lacks_only_if_it_has_its_types_others(labels, is_drifted):
    node = machine("a", labels=labels)
    node["metadata"]["uid"] = "stored"
    (item,) = items(pool_of(also=[req(VCPUS, "In", "2")]), node, *pods_on("a")).values()
    assert ("drifted" in item) == is_drifted
