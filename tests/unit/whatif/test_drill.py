"""`poolfit drill`: the peak, a lost zone, and what it prints."""

import json

import pytest

from tests.builders import ZONE, deployment, node_class, pod
from tests.commands import output_of, poolfit, saved
from tests.drills import (
    APART,
    ONE_IN_EACH,
    THREE_ZONES,
    TWO_ZONES,
    WEB,
    drilled,
    limited,
    web,
)
from tests.launches import failed_claim
from tests.placement import spread, term
from tests.planning import autoscaler
from tests.settling import machine, pod_budget, pods_on, pool_of
from tests.verdicts import A, B, C, whole


def test_the_peak_has_the_pending_pods_the_bill_and_the_limit_that_would_do():
    (item,) = drilled("Peak", limited("6"), machine("a"), *web("a", cpu="1500m"), autoscaler(1, 5)).values()
    assert (item["result"], item["pending"], item["nodes"], item["hourlyCost"]) == ("Fail", 2, 3, "0.288")
    assert item["fix"]["description"] == "In NodePool/general, raise the limit on cpu from 6 to 10."
    assert (
        drilled("Peak", limited("10"), machine("a"), *web("a", cpu="1500m"), autoscaler(1, 5))[None]["result"]
        == "Pass"
    )


def test_a_pod_that_has_no_node_today_fails_no_drill():
    huge = deployment("huge", replicas=1, requests={"cpu": "64"})
    result = output_of(
        "drill", whole(pool_of(), machine("a"), *web("a"), autoscaler(1, 2), huge), "Peak", "ZoneLoss"
    )
    assert [item["result"] for item in result["items"]] == ["Pass", "Pass"]
    assert result["notChecked"][0].startswith("1 pod with no node today")


def test_what_files_do_not_show_is_unknown_and_exits_with_0(tmp_path):
    result = poolfit("drill", "-f", saved(tmp_path, pool_of(), node_class()), "-o", "json")
    assert [(item["drill"], item["result"]) for item in json.loads(result.stdout)["items"]] == [
        (drill, "Unknown") for drill in ("Peak", "ZoneLoss", "Rollout", "Replace")
    ]
    assert result.exit_code == 0


def test_a_lost_zone_strands_the_pods_of_a_hard_spread_and_shortens_their_budget():
    cluster = [pool_of(also=THREE_ZONES), *ONE_IN_EACH, *web("a", "b", "c", **spread(term(ZONE, WEB)))]
    found = drilled("ZoneLoss", *cluster, pod_budget(minAvailable=3))
    assert {zone: (item["result"], item["pending"]) for zone, item in found.items()} == dict.fromkeys(
        (A, B, C), ("Fail", 1)
    )
    assert (found[A]["underBudget"], found[A]["fix"]["result"]) == (
        ["PodDisruptionBudget/default/web"],
        "Pass",
    )
    assert found[A]["fix"]["patch"][0]["value"] == "ScheduleAnyway"
    assert drilled("ZoneLoss", *cluster, pod_budget(minAvailable=2))[A]["underBudget"] == []


def test_zones_that_fail_alike_share_their_lines_and_name_the_workloads_that_they_lose(tmp_path):
    cluster = [pool_of(also=THREE_ZONES), *ONE_IN_EACH, *web("a", "b", "c", **spread(term(ZONE, WEB)))]
    lines = poolfit("drill", "ZoneLoss", "-f", saved(tmp_path, *whole(*cluster))).stdout.splitlines()
    assert lines[1].startswith(f"  {A}: 1 of 1 pod would stay Pending")
    assert lines[3] == f"  Likewise, with the same fix: {B} (1 pod), {C} (1 pod)."

    path = saved(tmp_path, *whole(*cluster, pod("alone", on="c")))
    shown = poolfit("drill", "ZoneLoss", "-f", path).stdout
    assert f"{C} (1 pod; no pod is left of Pod/default/alone)" in shown
    assert "Likewise" not in poolfit("drill", "ZoneLoss", "-f", path, "--details").stdout


def test_a_workload_that_is_tied_to_the_zone_is_left_with_no_pod():
    found = drilled("ZoneLoss", pool_of(also=THREE_ZONES), *ONE_IN_EACH, *web("a", nodeSelector={ZONE: A}))
    assert [item["result"] for item in found.values()] == ["Fail", "Pass", "Pass"]
    assert (found[A]["withoutPods"], "fix" in found[A]) == (["Deployment/default/web"], False)


def test_a_stateful_sets_pod_on_a_lost_node_is_unknown():
    found = drilled("ZoneLoss", pool_of(also=THREE_ZONES), *ONE_IN_EACH, *web("a", kind="StatefulSet"))
    assert (found[A]["result"], found[A]["withoutPods"]) == ("Unknown", ["StatefulSet/default/web"])


def test_pods_that_wait_already_count_at_the_peak():
    workload, *pods = web("a", None, None, cpu="1500m")
    (item,) = drilled("Peak", limited("2"), machine("a"), workload, *pods, autoscaler(1, 3)).values()
    assert (item["result"], item["pending"]) == ("Fail", 2)


def test_a_pod_with_no_owner_is_lost_with_its_zone():
    (pod,) = pods_on("a")
    del pod["metadata"]["ownerReferences"]
    assert drilled("ZoneLoss", pool_of(also=THREE_ZONES), *ONE_IN_EACH, pod)[A]["result"] == "Fail"


def test_a_failure_exits_with_1_and_only_it_has_details(tmp_path):
    path = saved(tmp_path, *whole(pool_of(also=TWO_ZONES), *ONE_IN_EACH[:2], *web("a", "b", **APART)))
    result = poolfit("drill", "Rollout", "replace", "-f", path)
    first, why, fix, second, *_ = result.stdout.splitlines()
    assert (result.exit_code, first) == (1, "Fail    Rollout  Of 1 rollout, 1 fails.")
    assert why.startswith("  Deployment/default/web: It stops at 0 of 2 new pods")
    assert "Fix: " in fix
    assert second.startswith("Pass    Replace  Of 1 Karpenter pool, 1 passes (general in ")
    assert poolfit("drill", "-f", path, "-o", "markdown").stdout.startswith(
        "### poolfit drill: ZoneLoss, Rollout failed"
    )


@pytest.mark.parametrize(
    "flags", [["Fire"], ["--at", "noon"], ["--at", "0001-01-01"], ["--node-startup", "5"]]
)
def test_bad_usage_is_refused(flags, tmp_path):
    assert poolfit("drill", "-f", saved(tmp_path, pool_of()), *flags).exit_code == 2


def test_a_failed_launch_of_another_type_only_delays_the_peak_and_that_is_said():
    cluster = whole(
        pool_of(), machine("a"), *web("a", cpu="1500m"), autoscaler(1, 3), failed_claim(types=["g5.xlarge"])
    )
    for result in output_of("drill", cluster, "Peak"), output_of("plan", cluster, "--scale", "deploy/web=3"):
        assert any(note.startswith("When new nodes come. NodeClaim/") for note in result["notChecked"])


def test_a_plan_that_counts_on_failing_launches_says_so_in_its_first_line(tmp_path):
    path = saved(tmp_path, *whole(pool_of(), machine("a"), *web("a", cpu="1500m"), failed_claim()))
    first = poolfit("plan", "--scale", "deploy/web=2", "-f", path).stdout.splitlines()[0]
    assert first.endswith("For 1 workload that is Unknown: see Not checked.")


def test_details_name_every_budget_that_falls_short(tmp_path):
    first, second = pod_budget(minAvailable=3), pod_budget(maxUnavailable=0)
    second["metadata"]["name"] = "other"
    cluster = [pool_of(also=THREE_ZONES), *ONE_IN_EACH, *web("a", "b", "c", **spread(term(ZONE, WEB)))]
    shown = poolfit("drill", "ZoneLoss", "--details", "-f", saved(tmp_path, *whole(*cluster, first, second)))
    assert (
        "Short of pods: PodDisruptionBudget/default/other, PodDisruptionBudget/default/web." in shown.stdout
    )


@pytest.mark.parametrize(
    ("toleration", "expected"),
    [
        ({"operator": "Exists"}, "Unknown"),
        ({"operator": "Exists", "key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}, "Unknown"),
        ({"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}, "Pass"),
        ({"operator": "Exists", "effect": "NoSchedule"}, "Pass"),
    ],
)
def test_a_pod_that_is_never_evicted_from_a_lost_node_does_not_come_back(toleration, expected):
    found = drilled("ZoneLoss", pool_of(also=THREE_ZONES), *ONE_IN_EACH, *web("a", tolerations=[toleration]))
    assert (found[A]["result"], bool(found[A]["withoutPods"])) == (expected, expected == "Unknown")


def test_a_budget_expects_the_pods_that_are_pending_today():
    manifest, *pods = web("a", "b", None, **APART)
    cluster = pool_of(also=TWO_ZONES), *ONE_IN_EACH[:2], manifest, *pods, pod_budget(maxUnavailable=1)
    assert drilled("ZoneLoss", *cluster)[A]["underBudget"] == ["PodDisruptionBudget/default/web"]


def test_a_fix_does_not_bring_back_a_stateful_sets_pod():
    cluster = pool_of(also=THREE_ZONES), *ONE_IN_EACH, *web("a", "b", "c", kind="StatefulSet", **APART)
    fix = drilled("ZoneLoss", *cluster)[A]["fix"]
    assert (fix["result"], "No pod is left" in fix["message"]) == ("Unknown", False)
