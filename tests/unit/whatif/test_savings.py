"""`poolfit savings`. Each offered patch is applied by other means, and the cluster is settled again."""

import json
import re
from fractions import Fraction

import pytest

from poolfit.api.output.savings import Saving, Savings
from poolfit.cli.commands import savings as command
from poolfit.cli.render.savings import print_savings
from tests.builders import FAMILY, VCPUS, daemon_pod, daemon_set, deployment, karpenter_deployment, req
from tests.commands import output_of, poolfit, saved
from tests.fixing import git_apply, needs_git
from tests.launches import failed_claim
from tests.placement import HOST, spread, term
from tests.saving import applied
from tests.settling import (
    ON_DEMAND,
    SPOT,
    annotated,
    machine,
    pod_budget,
    pods_on,
    pool_of,
    settled,
)
from tests.verdicts import general, labelled, whole

SIZES = ("m5.large", "m5.xlarge", "m5.2xlarge")
AMD = req("kubernetes.io/arch", "In", "amd64")
LARGE, XLARGE, DOUBLE = Fraction("0.096"), Fraction("0.192"), Fraction("0.384")
NARROWED = "In NodePool/general, allow only m5.large, m5.xlarge for node.kubernetes.io/instance-type."


def proved(*manifests, flags=()):
    """By description, each saving."""
    result = output_of("savings", whole(*manifests), *flags)
    before = settled(*manifests)
    assert before["hourlyCost"] == result["settledHourlyCost"]
    for item in result["items"]:
        setting = [f"--karpenter-setting={item.get('karpenterSetting')}"] * ("target" not in item)
        after = settled(*applied(manifests, item), flags=setting)
        assert Fraction(before["hourlyCost"]) - Fraction(after["hourlyCost"]) == Fraction(
            item["hourlySaving"]
        )
        assert after["unplaced"] == before["unplaced"]
    return {item["description"]: item for item in result["items"]}


def of_families(*families, also=(), capacity=ON_DEMAND, **disruption):
    requirements = req(FAMILY, "In", *families), capacity, AMD, *also
    return general(*requirements, disruption={"consolidateAfter": "0s", **disruption})


def large(**options):
    return machine("big", "m5.2xlarge", **options)


def annotated_web():
    manifest = deployment("web", replicas=1, requests={"cpu": "100m"})
    manifest["spec"]["template"].setdefault("metadata", {})
    annotated(manifest["spec"]["template"])
    return [manifest, annotated(*pods_on("big"))]


HOLDS = {
    "In NodePool/general, set consolidationPolicy to WhenEmptyOrUnderutilized.": [
        pool_of(*SIZES, consolidationPolicy="WhenEmpty"),
        large(),
        *pods_on("big"),
    ],
    "In NodePool/general, set consolidateAfter to 5m.": [
        pool_of(*SIZES, consolidateAfter="Never"),
        large(),
        *pods_on("big"),
    ],
    "In NodePool/general, set budgets[1].nodes to 1.": [
        pool_of(*SIZES, budgets=[{"nodes": "5"}, {"nodes": "0"}]),
        large(),
        *pods_on("big"),
    ],
    "In NodePool/general, raise the limit on cpu from 1 to 16.": [
        pool_of(*SIZES, spec={"limits": {"cpu": "1"}}),
        large(),
        *pods_on("big"),
    ],
    "Remove do-not-disrupt from Node/big.": [pool_of(*SIZES), annotated(large()), *pods_on("big")],
    "Remove do-not-disrupt from 1 pod of Deployment/default/web.": [
        pool_of(*SIZES),
        large(),
        annotated(*pods_on("big")),
    ],
    "Remove do-not-disrupt from Deployment/default/web.": [pool_of(*SIZES), large(), *annotated_web()],
    "In PodDisruptionBudget/default/web, set maxUnavailable to 1.": [
        pool_of(*SIZES),
        large(),
        *pods_on("big"),
        pod_budget(minAvailable=1, status={"disruptionsAllowed": 0, "currentHealthy": 1, "expectedPods": 1}),
    ],
    "Delete PodDisruptionBudget/default/web, which overlaps default/twin.": [
        pool_of(*SIZES),
        large(),
        *pods_on("big"),
        pod_budget(),
        pod_budget("twin", maxUnavailable=1),
    ],
}


@pytest.mark.parametrize("description", HOLDS)
def test_each_hold_has_the_patch_that_frees_its_node(description):
    item = proved(*HOLDS[description])[description]
    assert (Fraction(item["hourlySaving"]), item["nodes"]) == (DOUBLE - LARGE, ["big"])
    assert (item["namespaces"], item["needsJudgement"], bool(item["caveats"])) == (["default"], True, True)


def test_two_holds_on_one_node_are_lifted_together():
    found = proved(pool_of(*SIZES, consolidateAfter="Never"), annotated(large()), *pods_on("big"))
    both = found["In NodePool/general, set consolidateAfter to 5m, and remove do-not-disrupt from Node/big."]
    assert [each["target"]["kind"] for each in (both, *both["togetherWith"])] == ["NodePool", "Node"]


def test_a_node_that_never_initialized_is_deleted():
    node = large(labels={"karpenter.sh/registered": "true", "karpenter.sh/initialized": "false"})
    (item,) = proved(pool_of(*SIZES), node).values()
    assert (item["commands"], Fraction(item["hourlySaving"])) == (["kubectl delete node/big"], DOUBLE)


def test_a_preference_is_removed_from_the_template():
    soft = spread(term(HOST, {"app": "web"}) | {"whenUnsatisfiable": "ScheduleAnyway"})
    web = deployment("web", replicas=2, requests={"cpu": "100m"}, **soft)
    labelled(web["spec"]["template"], app="web")
    found = proved(pool_of(), machine("a"), machine("b"), web, *pods_on("a", "b", **soft))
    item = found[
        f"In Deployment/default/web, remove the ScheduleAnyway topology spread constraint on {HOST}."
    ]
    assert Fraction(item["hourlySaving"]) == LARGE


def test_the_gate_is_a_patch_where_karpenters_deployment_is_known_and_else_a_setting():
    pool = general(req(FAMILY, "In", "m5", "m5a", "c5", "c5a", "r5", "m6i", "c6i", "m6a", "c6a"), SPOT)
    cluster = [pool, large(kind="spot"), *pods_on("big")]
    item = proved(*cluster)["Turn on Karpenter's feature gate SpotToSpotConsolidation."]
    assert ("target" in item, item["karpenterSetting"]) == (
        False,
        "FEATURE_GATES=SpotToSpotConsolidation=true",
    )
    controller = karpenter_deployment(FEATURE_GATES="NodeOverlay=true")
    controller["spec"]["replicas"] = 0
    (item,) = (each for name, each in proved(*cluster, controller).items() if "gate" in name)
    assert item["patch"][0]["value"]["value"] == "NodeOverlay=true,SpotToSpotConsolidation=true"


def test_a_budget_that_waits_for_healthy_pods_has_no_patch():
    status = {"disruptionsAllowed": 0, "currentHealthy": 1, "expectedPods": 2}
    cluster = whole(pool_of(*SIZES), large(), *pods_on("big"), pod_budget(maxUnavailable=1, status=status))
    result = output_of("savings", cluster)
    assert result["items"] == []
    assert "cannot consolidate (big): no edit lifts the cause" in result["notChecked"][0]


@pytest.fixture(scope="module")
def of_a_full_node():
    return [of_families("m5"), large(), *pods_on("big", "big", cpu="3")]


def test_spot_arm_and_other_families_say_what_cannot_be_known(of_a_full_node):
    found = proved(*of_a_full_node)
    spot, arm, families = (
        next(item for name, item in found.items() if test(name))
        for test in (
            lambda n: "spot" in n,
            lambda n: "arm64" in n,
            lambda n: "family" in n and "arm" not in n,
        )
    )
    assert "can bear the interruption" in spot["caveats"][0]
    assert "every image of 1 workload (Deployment/default/web) and of the DaemonSets" in arm["caveats"][0]
    assert [item["needsJudgement"] for item in (spot, arm, families)] == [True, True, False]
    added = {operation["value"] for item in found.values() for operation in item["patch"]}
    assert not any(value.startswith("t") for value in added)  # which are burstable
    savings = [Fraction(item["hourlySaving"]) for item in found.values()]
    assert savings == sorted(savings, reverse=True)


def test_the_total_is_that_of_the_patches_together_and_not_their_sum(of_a_full_node):
    result, cluster = output_of("savings", whole(*of_a_full_node)), of_a_full_node
    for item in (item for item in result["items"] if item["inTotal"]):
        cluster = applied(cluster, item)
    total, each = (
        Fraction(result["totalHourlySaving"]),
        [Fraction(i["hourlySaving"]) for i in result["items"]],
    )
    assert DOUBLE - Fraction(settled(*cluster)["hourlyCost"]) == total
    assert max(each) < total < sum(each)


def test_what_karpenter_does_anyway_is_no_saving():
    cluster = whole(pool_of(*SIZES), machine("a"), large(), *pods_on("a"))
    result = output_of("savings", cluster)
    assert (Fraction(result["hourlyCost"]), Fraction(result["settledHourlyCost"])) == (LARGE + DOUBLE, LARGE)
    assert {tuple(item["nodes"]) for item in result["items"]} == {("a",)}
    assert Fraction(result["totalHourlySaving"]) < LARGE


def test_a_narrower_pool_replaces_a_node_that_its_policy_keeps():
    pool = of_families("m5", consolidationPolicy="WhenEmpty")
    found = proved(pool, large(), *pods_on("big"))
    assert Fraction(found[NARROWED]["hourlySaving"]) == DOUBLE - LARGE


@pytest.mark.parametrize(
    "obstacle",
    [{"also": [req(VCPUS, "Exists", minValues=4)]}, {}],
    ids=["minValues", "a workload that would have no node"],
)
def test_no_narrowing_breaks_min_values_or_strands_a_workload(obstacle):
    idle = [] if obstacle else [deployment("batch", replicas=1, requests={"cpu": "6"})]
    found = proved(
        of_families("m5", consolidationPolicy="WhenEmpty", **obstacle), large(), *pods_on("big"), *idle
    )
    assert [
        name for name in found if "allow only" in name and "m5.2xlarge" not in name and "8" not in name
    ] == []


def with_daemon(name, cpu, **spec):
    pod = daemon_pod(node_name="a", requests={"cpu": cpu})
    pod["metadata"]["ownerReferences"][0]["name"] = name
    return [daemon_set(name, requests={"cpu": cpu}, **spec), pod]


def test_a_daemon_whose_request_costs_a_size_is_lowered_just_enough():
    found = proved(
        pool_of(*SIZES), machine("a", "m5.xlarge"), *pods_on("a", cpu="1500m"), *with_daemon("agent", "500m")
    )
    (item,) = (each for name, each in found.items() if "DaemonSet" in name)
    assert (item["patch"][0]["value"], Fraction(item["hourlySaving"])) == ("430m", XLARGE - LARGE)


def test_a_daemon_for_accelerators_is_kept_off_a_pool_that_has_none():
    daemon = with_daemon("dcgm-exporter", "500m")
    found = proved(pool_of(*SIZES), machine("a", "m5.xlarge"), *pods_on("a", cpu="1900m"), *daemon)
    (item,) = (each for name, each in found.items() if "off the pool general" in name)
    assert Fraction(item["hourlySaving"]) == XLARGE - LARGE


def test_ideas_that_were_not_tried_are_counted(of_a_full_node, monkeypatch):
    monkeypatch.setattr(command, "MOST_WORK", 1)
    result = output_of("savings", whole(*of_a_full_node))
    assert (len(result["items"]), "further ideas" in result["notChecked"][0]) == (1, True)
    assert len(output_of("savings", whole(*of_a_full_node), "--thorough")["items"]) > 2


@needs_git
def test_the_text_fits_a_screen_and_its_diff_applies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = saved(tmp_path, *next(iter(HOLDS.values())))
    lines = poolfit("savings", "-f", path).stdout.splitlines()
    assert lines[0] == "The Nodes cost $280.32 a month. Karpenter will save nothing more by itself."
    assert (len(lines) <= 24, sum("not what they use" in line for line in lines)) == (True, 1)
    shown = poolfit("savings", "-f", path, "--details").stdout
    assert "+    consolidationPolicy: WhenEmptyOrUnderutilized" in shown
    result = json.loads(poolfit("savings", "-f", path, "-o", "json").stdout)
    git_apply(tmp_path, result["items"][0]["diff"])
    assert "will save $210.24 by itself" in poolfit("savings", "-f", path).stdout


@pytest.mark.parametrize(
    ("name", "spec"),
    [("cilium", {}), ("agent", {"priorityClassName": "system-node-critical"}), ("bigpuppet", {})],
)
def test_what_a_node_needs_to_work_stays_on_it(name, spec):
    tolerations = {"tolerations": [{"operator": "Exists"}]}
    pool = pool_of(*SIZES)
    pool["spec"]["template"]["spec"]["taints"] = [{"key": "team", "effect": "NoSchedule"}]
    pods = pods_on("a", cpu="1900m", **tolerations)
    found = proved(pool, machine("a", "m5.xlarge"), *pods, *with_daemon(name, "500m", **tolerations, **spec))
    caveats = [item["caveats"][0] for description, item in found.items() if "off the pool" in description]
    assert [caveat[:17] for caveat in caveats] == ["It is there only "] * (name == "bigpuppet")


def test_spot_is_tried_with_the_policy_that_would_keep_it_from_saving():
    found = proved(pool_of(consolidationPolicy="WhenEmpty"), machine("a"), *pods_on("a", cpu="1500m"))
    assert any(
        name.startswith("In NodePool/general, allow spot, and in NodePool/general, set cons")
        for name in found
    )


def test_no_older_generation_or_special_family_is_offered():
    found = proved(of_families("m6i"), machine("a", "m6i.2xlarge"), *pods_on("a", "a", cpu="3"))
    added = {op["value"] for item in found.values() for op in item["patch"]} - {"spot", "arm64"}
    assert len(added) > 3
    assert all(re.fullmatch("[cmr][6-9].*", family) for family in added)


def test_sizes_that_are_excluded_by_name_are_tried_and_the_patches_apply_in_a_row():
    sizes = req("karpenter.k8s.aws/instance-size", "NotIn", "large", "xlarge")
    pool = general(req("karpenter.sh/capacity-type", "NotIn", "spot"), req(FAMILY, "In", "m5"), sizes, AMD)
    cluster = [pool, large(), *pods_on("big", cpu="1500m")]
    found = proved(*cluster)
    assert DOUBLE - LARGE in {Fraction(item["hourlySaving"]) for item in found.values()}
    for item in found.values():
        cluster = applied(cluster, item)
    assert Fraction(settled(*cluster)["hourlyCost"]) < LARGE


def test_a_budget_of_an_operators_pods_lets_only_one_go():
    pods = pods_on("big", "big", "big")
    for pod in pods:
        pod["metadata"]["ownerReferences"][0] |= {"kind": "EtcdCluster", "name": "web"}
    assert "In PodDisruptionBudget/default/web, set minAvailable to 2." in proved(
        pool_of(*SIZES), large(), *pods, pod_budget(minAvailable=3)
    )


def test_a_pod_that_nothing_makes_again_is_named():
    (pod,) = pods_on("big")
    del pod["metadata"]["ownerReferences"]
    found = proved(pool_of(*SIZES), annotated(large()), pod)
    assert "which nothing makes again" in found["Remove do-not-disrupt from Node/big."]["caveats"][0]


def test_the_screen_leaves_out_an_alternative_before_a_smaller_change(capsys):
    common = {"nodes": (), "namespaces": (), "caveats": (), "needs_judgement": False}
    items = [
        Saving(description=f"Change {n}.", hourly_saving=str(9 - n), in_total=n != 1, **common)
        for n in range(7)
    ]
    costs = {"hourly_cost": "50", "settled_hourly_cost": "50", "total_hourly_saving": "20"}
    print_savings(Savings(items=items, **costs), details=False)
    assert re.findall(r"Change (\d)", capsys.readouterr().out) == ["0", "2", "3", "4", "5"]


def test_a_saving_that_needs_launches_says_that_they_fail():
    result = output_of("savings", whole(pool_of(), machine("a"), *pods_on("a", cpu="1500m"), failed_claim()))
    (spot,) = (item for item in result["items"] if item["description"].endswith("allow spot."))
    assert any("whether launches work again" in caveat for caveat in spot["caveats"])
