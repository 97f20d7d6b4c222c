from collections import Counter
from fractions import Fraction

import pytest

from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    SUBNETS,
    TYPE,
    VCPUS,
    ZONE,
    claiming,
    daemon_set,
    gates_on,
    node_class,
    ready_node,
    replica,
    req,
    zonal_volume,
)
from tests.commands import output_of, poolfit, saved
from tests.placement import DRIVER, bound, csi_node, leaving, mounting, storage_class
from tests.planning import ON_DEMAND, SIZES, WEB, autoscaler, left, nodes, plan, replicas
from tests.settling import machine
from tests.verdicts import HOSTNAME, M5, A, B, apart, general, item_of, near, preferring, spread, web, whole


def job(**spec):
    template = daemon_set(restartPolicy="Never")["spec"]["template"]
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "once"},
        "spec": {"template": template, **spec},
    }


def lent_to_a_rollout():
    """It wants two pods, and has one."""
    spec = {"replicas": 2, "workloadRef": {"kind": "Deployment", "name": "web"}}
    rollout = {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Rollout",
        "metadata": {"name": "web"},
        "spec": spec,
    }
    running = replica()
    running["metadata"]["labels"] = {"rollouts-pod-template-hash": "5d4f"}
    return [replicas(0), rollout, running, autoscaler(1, 9, "Rollout")]


def with_disks(count, cpu="10m"):
    """Small pods, each with a volume of its own."""
    wish = {
        "storageClassName": "any",
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
    }
    volumes = [{"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": wish}}}]
    return [general(SIZES, ON_DEMAND), storage_class("any"), replicas(count, cpu, volumes=volumes)]


@pytest.mark.parametrize(("limit", "expected"), [(None, []), (3, [3, 3, 1]), (9, [1]), (0, [1] * 10)])
def test_a_new_node_attaches_no_more_volumes_than_the_nodes_that_run(limit, expected):
    result = plan(*with_disks(10), machine("a"), csi_node("a", {DRIVER: limit}))
    assert ([node["pods"][WEB] for node in result["nodes"]], left(result)) == (expected, [])


def test_a_claim_that_pods_share_is_attached_once():
    limited = machine("a"), csi_node("a", {DRIVER: 1}), *bound("x", access="ReadWriteMany")
    result = plan(general(SIZES, ON_DEMAND), *limited, replicas(40, "10m", **mounting("x")))
    assert ([node["pods"][WEB] for node in result["nodes"]], left(result)) == ([11], [])


def test_a_pod_with_more_volumes_than_any_node_attaches_is_unknown():
    item = item_of(whole(*with_disks(1), machine("a"), csi_node("a", {DRIVER: 0})), "deploy/web")
    assert (item["verdict"], item["cause"]) == ("Unknown", "VolumeLimit")


def test_size_counts_the_volumes():
    cluster = whole(*with_disks(1), machine("a"), csi_node("a", {DRIVER: 3}))
    sizes = output_of("size", cluster, "deploy/web")["items"]
    assert {(each["podsPerNode"], each["limitedBy"]) for each in sizes} == {(3, "volumes")}


def test_each_step_of_a_settlement_counts_the_new_nodes_that_go_later():
    given = *with_disks(12, cpu="500m"), machine("a"), csi_node("a", {DRIVER: 3})
    result = plan(*given, flags=["--settle"])
    steps = [Fraction(step["hourlyCost"]) for step in result["settled"]["steps"]]
    costs = [Fraction(result["hourlyCost"]) + Fraction(result["keptHourlyCost"]), *steps]
    assert (len(steps) > 1, costs) == (True, sorted(costs, reverse=True))
    assert "no price" not in str(result["notChecked"])


def test_nodes_that_are_full_of_volumes_are_not_consolidated():
    result = plan(*with_disks(9), machine("a"), csi_node("a", {DRIVER: 3}), flags=["--settle"])
    assert len(result["settled"]["nodes"]) == 3


def test_a_static_pool_gets_its_replicas_whatever_the_pods_need():
    result = plan(general(SIZES, ON_DEMAND, replicas=3), replicas(1), gates_on("StaticCapacity"))
    assert (nodes(result), [node["pods"] for node in result["nodes"]]) == (
        ["m5.large"] * 3,
        [{WEB: 1}, {}, {}],
    )


@pytest.mark.parametrize(("running", "placed"), [([], 1), ([replica(**claiming())], 0)])
def test_only_one_pod_gets_a_read_write_once_pod_claim(running, placed):
    given = general(), ready_node(), replicas(1, **claiming()), *bound("data", access="ReadWriteOncePod")
    result = plan(*given, *running, flags=["--scale", "deploy/web=4"])
    assert (result["pods"], left(result)) == (3 + placed, [(3, "Blocked", "Volume")])


def test_nodes_that_exist_come_first_and_a_claim_grows_to_the_largest_type():
    result = plan(general(SIZES, ON_DEMAND), ready_node(), replicas(10))
    assert (result["placedOnExisting"], result["existingNodes"]) == (1, {"node-1": {WEB: 1}})
    assert [(n["instanceType"], n["pods"], n["hourlyPrice"]) for n in result["nodes"]] == [
        ("m5.2xlarge", {WEB: 7}, "0.384"),
        ("m5.xlarge", {WEB: 2}, "0.192"),
    ]
    assert (result["hourlyCost"], result["keptHourlyCost"]) == ("0.576", "0.096")


def test_daemons_take_their_room_on_each_node():
    result = plan(general(M5, ON_DEMAND), daemon_set(requests={"cpu": "500m"}), replicas(4, "700m"))
    assert [node["requested"]["cpu"] for node in result["nodes"]] == ["1900m", "1900m"]


@pytest.mark.parametrize(
    ("given", "scale", "pods"),
    [
        ([replicas(3), replica()], [], 2),
        ([replicas(3), replica(), replica(index=1, on="")], [], 2),
        ([replicas(1), replica(), replica(index=1, on="")], [], 0),
        ([replicas(2), leaving(replica())], [], 2),
        ([replicas(3), replica()], ["deploy/web=10"], 9),
        ([replicas(3), replica()], ["deploy/web=+10"], 12),
        ([replicas(3), replica()], ["deploy/web=0"], 0),
        ([replica()], ["deploy/web=+4"], 4),
        ([replicas(3), autoscaler(5, 20)], [], 5),
        ([replicas(3), autoscaler(1, 20)], ["deploy/web=max"], 20),
        ([replicas(1), autoscaler(1, 20), replica(), replica(index=1)], ["deploy/web=+2"], 2),
        ([job(parallelism=10, completions=2)], [], 2),
        (lent_to_a_rollout(), [], 1),
        (lent_to_a_rollout(), ["rollout/web=max"], 8),
        (lent_to_a_rollout(), ["deploy/web=5"], 4),
    ],
)
def test_which_pods_it_is_for(given, scale, pods):
    flags = [word for entry in scale for word in ("--scale", entry)]
    assert plan(general(), ready_node(), *given, flags=flags)["pods"] == pods


@pytest.mark.parametrize(
    ("count", "flags", "words"),
    [
        (1, ["--scale", "deploy/web=150001"], "limit of 150,000"),
        (1, ["--scale", f"deploy/web={'9' * 5000}"], "limit of 150,000"),
        (2_000_000_000, [], "limit of 150,000"),
        (1, ["--scale", "deploy/web=-1"], "is not KIND/NAME=N"),
        (1, ["--scale", "deploy/api=2"], "there is no Deployment"),
        (1, ["--scale", "deploy/web=max"], "no HorizontalPodAutoscaler"),
        (1, ["--without-zone", "us-east-1z"], "there is no zone"),
        (1, ["--reserved", "cr-1"], "is not ID=N"),
    ],
)
def test_what_cannot_be_planned_is_refused(tmp_path, count, flags, words):
    result = poolfit("plan", "-f", saved(tmp_path, general(), replicas(count)), *flags)
    assert (result.exit_code, words in " ".join(result.stderr.split()), result.stdout) == (2, True, "")


def test_a_limit_sends_the_rest_to_a_lighter_pool_and_then_leaves_them():
    first = general(M5, ON_DEMAND, weight=9, limits={"cpu": "4"})
    second = general(M5, ON_DEMAND, name="second", limits={"cpu": "3"})
    result = plan(first, second, replicas(5))
    assert (nodes(result, "pool"), left(result)) == (
        ["general", "general", "second"],
        [(2, "Blocked", "Limits")],
    )


def test_a_later_pass_sees_that_the_nodes_were_smaller_than_their_claims():
    result = plan(general(SIZES, ON_DEMAND, limits={"cpu": "8"}), replicas(5, **apart(HOSTNAME)))
    assert (nodes(result), left(result)) == (["m5.large"] * 4, [(1, "Blocked", "Limits")])


@pytest.mark.parametrize(
    ("constraint", "zones", "unplaced"),
    [
        (spread(), {A: 3, B: 2}, []),
        (apart(ZONE), {A: 1, B: 1}, [(3, "Blocked", "Affinity")]),
        (near(ZONE), {A: 5}, []),
        (spread(minDomains=3), {A: 1, B: 1}, [(3, "Blocked", "TopologySpread")]),
        (preferring(req(ZONE, "In", B)), {B: 5}, []),
        (preferring(req(ZONE, "In", "elsewhere")), {A: 3, B: 2}, []),
    ],
)
def test_topology_and_preferences(constraint, zones, unplaced):
    result = plan(general(M5, ON_DEMAND), replicas(5, **constraint))
    assert (Counter(nodes(result, "zone")), left(result)) == (zones, unplaced)


def test_a_volume_holds_its_pod_to_a_zone():
    assert nodes(plan(general(), replicas(1, **claiming()), zonal_volume(B)), "zone") == [B]


@pytest.mark.parametrize(("least", "expected"), [(1, ["c5.2xlarge"]), (2, ["c5.xlarge", "c5.xlarge"])])
def test_min_values_stops_a_claim_from_growing(least, expected):
    types = req(TYPE, "In", "c5.xlarge", "c5.2xlarge", "m5.xlarge")
    assert (
        nodes(plan(general(types, ON_DEMAND, req(FAMILY, "Exists", minValues=least)), replicas(6)))
        == expected
    )


@pytest.mark.parametrize(
    ("flags", "reserved"), [([], 1), (["--reserved", "cr-1=2"], 2), (["--reserved", "cr-1=0"], 0)]
)
def test_a_reservation_is_used_until_its_units_are_gone(flags, reserved):
    entry = {"id": "cr-1", "instanceType": "m5.large", "availabilityZone": A, "state": "active"}
    given = node_class(status={"subnets": SUBNETS, "capacityReservations": [entry]})
    result = plan(
        general(M5, req(CAPACITY_TYPE, "In", "reserved", "on-demand")), given, replicas(3), flags=flags
    )
    assert nodes(result, "capacityType") == ["on-demand"] * (3 - reserved) + ["reserved"] * reserved


def test_spot_has_a_range():
    result = plan(general(SIZES, req(CAPACITY_TYPE, "In", "spot")), replicas(1))
    assert nodes(result, "instanceType", "capacityType") == ["m5.large spot"]
    assert 0 < 2 * Fraction(result["hourlyCost"]) < Fraction(result["highestHourlyCost"]) < Fraction("0.384")


@pytest.mark.parametrize(
    ("limit", "spec", "zones", "unplaced"),
    [
        ("8", {}, [B, B], []),
        ("6", {}, [B], [(1, "Blocked", "Limits")]),
        ("8", {"nodeSelector": {ZONE: A}}, [], [(2, "Blocked", "Selector")]),
    ],
)
def test_a_lost_zone_is_replaced_within_what_its_nodes_leave_of_the_limits(limit, spec, zones, unplaced):
    running = [replica(index=n, on=f"node-{n}", requests={"cpu": "1"}, **spec) for n in (1, 2)]
    given = general(M5, ON_DEMAND, limits={"cpu": limit}), ready_node(), ready_node("node-2"), *running
    result = plan(*given, flags=["--without-zone", A])
    assert (nodes(result, "zone"), left(result)) == (zones, unplaced)


def test_a_pod_whose_volume_is_in_the_lost_zone_is_not_sent_there():
    given = general(M5), ready_node(), replica(**claiming()), zonal_volume(A)
    (entry,) = plan(*given, flags=["--without-zone", A])["unplaced"]
    assert (entry["cause"], "wait for that zone" in entry["message"]) == ("Volume", True)


def test_the_pods_of_a_node_that_is_being_deleted_need_another():
    result = plan(general(), leaving(ready_node()), replica(), web("bare", on="node-1"))
    assert [node["pods"] for node in result["nodes"]] == [{WEB: 1}]
    assert "Pod/default/bare" in result["notChecked"][0]


@pytest.mark.parametrize(("others", "unplaced"), [(0, [(1, "Blocked", "LaunchLoop")]), (1, [])])
def test_a_pod_whose_own_claim_would_loop_may_join_anothers(others, unplaced):
    spec = "spec: {kubelet: {flags: [--kube-reserved=cpu=1]}}"
    user_data = f"apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n{spec}"
    given = general(SIZES, ON_DEMAND), node_class(userData=user_data), replicas(others, "4", name="large")
    assert left(plan(*given, replicas(1, "1500m"))) == unplaced


def test_what_is_not_modelled_is_never_a_yes():
    result = plan(general(), replicas(2, schedulerName="volcano"))
    assert (result["nodes"], left(result)) == ([], [(2, "Unknown", "Unsupported")])


def test_files_that_may_lack_a_pool_leave_a_pod_unknown():
    result = output_of("plan", [general(), node_class(), replicas(3, **apart(ZONE))])
    assert left(result) == [(1, "Unknown", "Affinity")]


def test_repack_sets_todays_bill_beside_a_cheaper_packing_and_a_bound():
    """Karpenter fills the one large type, which costs more by the vCPU."""
    pool = general(req(TYPE, "In", "c5.xlarge", "m5.large", "r5.4xlarge"), ON_DEMAND)
    running = [(ready_node(f"n{n}"), replica(index=n, on=f"n{n}", requests={"cpu": "1"})) for n in range(12)]
    result = plan(pool, *(manifest for pair in running for manifest in pair), flags=["--repack"])
    repack = result["repack"]
    assert (repack["currentNodes"], repack["currentHourlyCost"], nodes(result)) == (
        12,
        "1.152",
        ["r5.4xlarge"],
    )
    assert (nodes(repack["cheapest"]), repack["cheapest"]["hourlyCost"]) == (["c5.xlarge"] * 4, "0.68")
    assert repack["cheapest"]["requirements"][0]["pool"] == "general"
    assert abs(Fraction(repack["lowerBound"]) - Fraction("0.17") * 12 / Fraction("3.92")) < Fraction(1, 10**6)


def test_a_steering_requirement_is_the_shortest_that_says_it():
    pool = general(
        req(FAMILY, "In", "c5", "m5", "r5"),
        req(VCPUS, "In", "4", "96"),
        req(FAMILY, "Exists", minValues=3),
        ON_DEMAND,
    )
    (requirement,) = plan(pool, replicas(5), flags=["--repack"])["repack"]["cheapest"]["requirements"]
    assert (requirement["key"], requirement["values"]) == (VCPUS, ["4"])


def test_the_table_and_the_exit_code(tmp_path):
    path = saved(tmp_path, general(M5, ON_DEMAND, limits={"cpu": "2"}), node_class(), replicas(3, "900m"))
    result = poolfit("plan", "-f", path)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert lines[0] == "3 pods: 2 on 1 new node for $70.08 a month, 1 unplaced."
    assert f"general m5.large {A} on-demand 1 2 93% 0% $70.08" in lines
    assert (result.exit_code, poolfit("plan", "-f", path, "--fail-on-blocked").exit_code) == (0, 1)
