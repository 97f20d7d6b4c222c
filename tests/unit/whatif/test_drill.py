"""`poolfit drill`, and the finding and the duration that it shares with other commands."""

import json

import pytest

from tests.builders import ZONE, daemon_pod, daemon_set, deployment, node_class, pod, req
from tests.commands import output_of, poolfit, saved
from tests.fixing import with_option, with_patch
from tests.launches import failed_claim
from tests.placement import HOST, apart, quota, spread, term
from tests.settling import annotated, machine, pod_budget, pods_on, pool_of
from tests.verdicts import A, B, C, labelled, whole

TWO_ZONES, THREE_ZONES = [req(ZONE, "In", A, B)], [req(ZONE, "In", A, B, C)]
ONE_IN_EACH = [machine(name, zone=zone) for name, zone in zip("abc", (A, B, C), strict=True)]
WEB = {"app": "web"}
APART = apart(term(ZONE, WEB))
MONDAY = "2027-01-04T"


def web(*nodes, cpu="100m", strategy=None, kind="Deployment", **spec):
    """With a pod on each."""
    manifest = deployment("web", replicas=len(nodes), requests={"cpu": cpu}, **spec) | {"kind": kind}
    labelled(manifest["spec"]["template"], **WEB)
    manifest["spec"] |= (
        {"strategy" if kind == "Deployment" else "updateStrategy": strategy} if strategy else {}
    )
    pods = pods_on(*nodes, cpu=cpu, **spec)
    for each in pods if kind != "Deployment" else ():
        each["metadata"]["ownerReferences"][0] |= {"kind": kind, "name": "web"}
    return [manifest, *pods]


def rolling(**amounts):
    return {"type": "RollingUpdate", "rollingUpdate": amounts}


def autoscaler(most):
    spec = {"minReplicas": 1, "maxReplicas": most, "scaleTargetRef": {"kind": "Deployment", "name": "web"}}
    metadata = {"name": "web", "namespace": "default"}
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": metadata,
        "spec": spec,
    }


def drilled(name, *manifests, flags=()):
    """By subject. Each fix is applied by other means, and must give the result that it promises."""

    def items(objects):
        return {
            item.get("subject"): item for item in output_of("drill", whole(*objects), name, *flags)["items"]
        }

    found = items(manifests)
    for subject, item in found.items():
        if (fix := item.get("fix")) and name != "ZoneLoss":  # whose pods would have to be rolled out first
            assert items(with_option(manifests, fix))[subject]["result"] == fix["result"]
    return found


def limited(cpu):
    return pool_of(spec={"limits": {"cpu": cpu}})


def test_the_peak_has_the_pending_pods_the_bill_and_the_limit_that_would_do():
    (item,) = drilled("Peak", limited("6"), machine("a"), *web("a", cpu="1500m"), autoscaler(5)).values()
    assert (item["result"], item["pending"], item["nodes"], item["hourlyCost"]) == ("Fail", 2, 3, "0.288")
    assert item["fix"]["description"] == "In NodePool/general, raise the limit on cpu from 6 to 10."
    assert (
        drilled("Peak", limited("10"), machine("a"), *web("a", cpu="1500m"), autoscaler(5))[None]["result"]
        == "Pass"
    )


def test_a_pod_that_has_no_node_today_fails_no_drill():
    huge = deployment("huge", replicas=1, requests={"cpu": "64"})
    result = output_of(
        "drill", whole(pool_of(), machine("a"), *web("a"), autoscaler(2), huge), "Peak", "ZoneLoss"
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


def test_zones_that_fail_alike_share_their_lines_but_one_that_loses_a_workload_is_shown(tmp_path):
    cluster = [pool_of(also=THREE_ZONES), *ONE_IN_EACH, *web("a", "b", "c", **spread(term(ZONE, WEB)))]
    lines = poolfit("drill", "ZoneLoss", "-f", saved(tmp_path, *whole(*cluster))).stdout.splitlines()
    assert lines[1].startswith(f"  {A}: 1 of 1 pod would stay Pending")
    assert lines[3] == f"  Likewise, with the same fix: {B} (1 pod), {C} (1 pod)."

    path = saved(tmp_path, *whole(*cluster, pod("alone", on="c")))
    shown = poolfit("drill", "ZoneLoss", "-f", path).stdout
    assert "No pod is left of Pod/default/alone" in shown
    assert "Likewise" not in poolfit("drill", "ZoneLoss", "-f", path, "--details").stdout


def test_a_workload_that_is_tied_to_the_zone_is_left_with_no_pod():
    found = drilled("ZoneLoss", pool_of(also=THREE_ZONES), *ONE_IN_EACH, *web("a", nodeSelector={ZONE: A}))
    assert [item["result"] for item in found.values()] == ["Fail", "Pass", "Pass"]
    assert (found[A]["withoutPods"], "fix" in found[A]) == (["Deployment/default/web"], False)


def test_a_stateful_sets_pod_on_a_lost_node_is_unknown():
    found = drilled("ZoneLoss", pool_of(also=THREE_ZONES), *ONE_IN_EACH, *web("a", kind="StatefulSet"))
    assert (found[A]["result"], found[A]["withoutPods"]) == ("Unknown", ["StatefulSet/default/web"])


BY_HASH = apart(term(ZONE, WEB) | {"matchLabelKeys": ["pod-template-hash"]})
ROLLOUTS = {
    "no zone is left for the surge": ("Fail", web("a", "b", "c", **APART)),
    "one old pod may go first": ("Pass", web("a", "b", "c", strategy=rolling(maxUnavailable=1), **APART)),
    "34% of three is one": ("Pass", web("a", "b", "c", strategy=rolling(maxUnavailable="34%"), **APART)),
    "33% of three is none": ("Fail", web("a", "b", "c", strategy=rolling(maxUnavailable="33%"), **APART)),
    "Recreate": ("Pass", web("a", "b", "c", strategy={"type": "Recreate"}, **APART)),
    "a zone is free": ("Pass", web("a", "b", **APART)),
    "revisions do not repel each other": ("Pass", web("a", "b", "c", **BY_HASH)),
    "a node can be launched": ("Pass", web("a", "b", "c", **apart(term(HOST, WEB)))),
    "a StatefulSet deletes first": ("Pass", web("a", "b", "c", kind="StatefulSet", **APART)),
    "the quota is used up": ("Fail", [*web("a", "b"), quota({"pods": "2"})]),
}


@pytest.mark.parametrize("name", ROLLOUTS)
def test_a_rollout_finishes_or_hangs_and_check_says_the_same(name):
    expected, objects = ROLLOUTS[name]
    cluster = [pool_of(also=THREE_ZONES), node_class(), *ONE_IN_EACH, *objects]
    (item,) = drilled("Rollout", *cluster).values()
    assert item["result"] == expected
    findings = [f for f in output_of("check", cluster)["findings"] if f["code"] == "RolloutBlocked"]
    assert [finding["severity"] for finding in findings] == ["Warning"] * (expected == "Fail")
    if expected == "Fail":
        remedy = "In Deployment/default/web, set maxSurge to 0 and maxUnavailable to 1."
        assert (item["fix"]["description"], findings[0]["remedy"]) == (remedy, remedy)


def test_files_with_no_pods_tell_revisions_apart_too():
    for spec, expected in ((APART, "Fail"), (BY_HASH, "Pass")):
        (item,) = drilled("Rollout", pool_of(also=TWO_ZONES), web("a", "b", **spec)[0]).values()
        assert item["result"] == expected


def test_a_pool_at_its_limit_has_no_room_for_the_surge():
    (item,) = drilled("Rollout", limited("2"), machine("a"), *web("a", cpu="1500m")).values()
    assert (item["result"], item["pending"], "(Limits)" in item["message"]) == ("Fail", 1, True)


def test_a_stateful_set_hangs_if_its_pod_cannot_come_back():
    cordoned = machine("a") | {"spec": {"unschedulable": True}}
    (item,) = drilled("Rollout", limited("2"), cordoned, *web("a", kind="StatefulSet")).values()
    assert (item["result"], "fix" in item) == ("Fail", False)


@pytest.mark.parametrize(("cpu", "expected"), [("100m", "Pass"), ("1", "Fail")])
def test_a_daemon_set_that_surges_needs_room_beside_its_old_pod(cpu, expected):
    daemon = surging(cpu)
    found = output_of(
        "drill",
        whole(pool_of(), machine("a"), daemon, daemon_pod(node_name="a", requests={"cpu": cpu})),
        "Rollout",
    )
    (item,) = found["items"]
    assert (item["result"], "fix" in item) == (expected, expected == "Fail")


def blocked_by(change, base, tmp_path, *, as_snapshot=False):
    """The severities of RolloutBlocked among the new findings."""
    path = saved(tmp_path, node_class(), *base)
    if as_snapshot:
        path.write_text(poolfit("snapshot", "-f", path).stdout)
    result = poolfit("diff", "-f", path, "--with", saved(tmp_path, change, name="new.yaml"), "-o", "json")
    return [f["severity"] for f in json.loads(result.stdout)["newFindings"] if f["code"] == "RolloutBlocked"]


CONTAINER = "/spec/template/spec/containers/0"
IMAGE = {f"{CONTAINER}/image": "example.com/web:2"}
# Whether each starts a rollout, by files and by a snapshot.
CHANGES = {
    "a label of the Deployment": ({"/metadata/labels": {"a": "b"}}, False, False),
    "the image": (IMAGE, True, True),
    "the image, while it is paused": (IMAGE | {"/spec/paused": True}, False, False),
    "a request": ({f"{CONTAINER}/resources/requests/cpu": "50m"}, True, True),
    "a variable": ({f"{CONTAINER}/env": [{"name": "A", "value": "b"}]}, True, False),
    "a restart": ({"/spec/template/metadata/annotations": {"restartedAt": "now"}}, True, False),
}


@pytest.mark.parametrize("name", CHANGES)
def test_only_a_change_that_starts_the_rollout_makes_it_an_error(name, tmp_path):
    values, *expected = CHANGES[name]
    workload, *pods = web("a", "b", "c", **APART)
    change = with_patch(workload, [{"op": "add", "path": path, "value": v} for path, v in values.items()])
    base = [pool_of(also=THREE_ZONES), *ONE_IN_EACH, workload, *pods]
    found = [blocked_by(change, base, tmp_path, as_snapshot=each) for each in (False, True)]
    assert found == [["Error"] * starts for starts in expected]


def test_a_rollout_that_a_snapshot_cannot_rule_out_is_named(tmp_path):
    workload, *pods = web("a", "b", "c", **APART)
    variable = {"op": "add", "path": f"{CONTAINER}/env", "value": [{"name": "A", "value": "b"}]}
    snapshot = output_of("snapshot", [pool_of(also=THREE_ZONES), node_class(), *ONE_IN_EACH, workload, *pods])

    def doubts(change):
        result = output_of("diff", [snapshot], "--with", saved(tmp_path, change))
        return [line for line in result["notChecked"] if "starts a rollout of Deployment/default/web" in line]

    assert len(doubts(with_patch(workload, [variable]))) == 1
    assert doubts(pool_of(also=THREE_ZONES, consolidateAfter="5m")) == []


def test_a_change_that_shrinks_the_pod_enough_for_the_surge_is_no_error(tmp_path):
    base = [limited("2"), machine("a"), *web("a", cpu="1500m")]
    assert [blocked_by(web("a", cpu=cpu)[0], base, tmp_path) for cpu in ("400m", "500m")] == [[], ["Error"]]


def surging(cpu, **spec):
    daemon = daemon_set(requests={"cpu": cpu}, **spec)
    daemon["spec"]["updateStrategy"] = rolling(maxSurge=1, maxUnavailable=0)
    return daemon


@pytest.mark.parametrize(("old", "new", "expected"), [("600m", "1200m", []), ("1500m", "500m", ["Error"])])
def test_a_resized_daemon_needs_room_for_one_old_and_one_new_pod(old, new, expected, tmp_path):
    base = [pool_of(), machine("a"), surging(old), daemon_pod(node_name="a", requests={"cpu": old})]
    assert blocked_by(surging(new), base, tmp_path) == expected


def test_a_surging_daemon_with_no_pods_in_the_files_is_unknown_unless_it_has_a_host_port():
    with_port = surging("100m")
    with_port["spec"]["template"]["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    for daemon, expected in ((surging("100m"), "Unknown"), (with_port, "Fail")):
        (item,) = output_of("drill", [pool_of(), node_class(), daemon], "Rollout")["items"]
        assert item["result"] == expected


@pytest.mark.parametrize(
    "strategy",
    [
        "Recreate",
        {"rollingUpdate": [1]},
        {"type": "OnDelete"},
        rolling(maxSurge=0, maxUnavailable="0%"),
        rolling(maxUnavailable="200%"),
    ],
)
def test_a_strategy_that_the_server_would_refuse_is_unknown(strategy):
    cluster = [pool_of(also=THREE_ZONES), *ONE_IN_EACH, *web("a", "b", "c", strategy=strategy, **APART)]
    (item,) = drilled("Rollout", *cluster).values()
    assert (item["result"], "fix" in item) == ("Unknown", False)


def test_pods_that_wait_already_count_at_the_peak():
    workload, *pods = web("a", None, None, cpu="1500m")
    (item,) = drilled("Peak", limited("2"), machine("a"), workload, *pods, autoscaler(3)).values()
    assert (item["result"], item["pending"]) == ("Fail", 2)


def test_a_pod_with_no_owner_is_lost_with_its_zone():
    (pod,) = pods_on("a")
    del pod["metadata"]["ownerReferences"]
    assert drilled("ZoneLoss", pool_of(also=THREE_ZONES), *ONE_IN_EACH, pod)[A]["result"] == "Fail"


def of_next_revision():
    (new,) = pods_on(None, **APART)
    new["metadata"]["name"], new["metadata"]["ownerReferences"][0]["name"] = "web-next-0", "web-next"
    return labelled(new, **{"pod-template-hash": "next"})


@pytest.mark.parametrize(("unavailable", "codes"), [(1, set()), (0, {"WorkloadBlocked", "RolloutBlocked"})])
def test_a_pod_that_waits_for_an_old_one_to_go_is_blocked_only_if_none_goes(unavailable, codes):
    given = web("a", "b", "c", strategy=rolling(maxSurge=1, maxUnavailable=unavailable), **APART)
    cluster = whole(pool_of(also=THREE_ZONES), *ONE_IN_EACH, *given, of_next_revision())
    assert {f["code"] for f in output_of("check", cluster)["findings"] if "/web" in f["subject"]} == codes


def test_a_rollout_that_hangs_now_shows_by_its_pods_alone():
    new = of_next_revision()
    cluster = whole(pool_of(also=THREE_ZONES), *ONE_IN_EACH, *pods_on("a", "b", "c", **APART), new)
    assert "RolloutBlocked" in [
        finding["code"] for finding in output_of("report", cluster)["pools"][0]["findings"]
    ]


def test_a_snapshot_keeps_the_strategy(tmp_path):
    cluster = [pool_of(also=THREE_ZONES), node_class(), *ONE_IN_EACH]
    path = saved(tmp_path, *cluster, *web("a", "b", "c", strategy=rolling(maxUnavailable=1), **APART))
    (snapshot := tmp_path / "snapshot.json").write_text(poolfit("snapshot", "-f", path).stdout)
    assert poolfit("drill", "Rollout", "-f", snapshot).stdout.startswith("Pass")


def full(count, **disruption):
    names = [f"n{number}" for number in range(count)]
    return [pool_of(**disruption), *map(machine, names), *pods_on(*names, cpu="1500m")]


def replaced(*manifests, at="09:00Z", flags=()):
    return drilled("Replace", *manifests, flags=("--at", MONDAY + at, *flags))["general"]


@pytest.mark.parametrize(
    ("nodes", "rounds", "extra"), [("1", 6, 1), ("4", 2, 4), ("10%", 6, 1), ("100%", 1, 6)]
)
def test_the_budget_decides_the_time_and_the_extra_nodes(nodes, rounds, extra):
    item = replaced(*full(6, budgets=[{"nodes": nodes}]))
    assert (item["result"], item["seconds"], item["extraNodes"]) == ("Pass", 180 * rounds, extra)


def test_a_schedule_pauses_it_depending_on_the_start():
    cluster = full(
        6, budgets=[{"nodes": "1"}, {"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "8h"}]
    )
    assert replaced(*cluster, at="08:00Z")["seconds"] == 18 * 60
    late = replaced(*cluster, at="08:55Z")  # two start before nine, and the others after five
    assert late["seconds"] == (5 + 8 * 60 + 12) * 60
    assert "of which 7h59m in pauses" in late["message"]
    assert replaced(*cluster, at="10:00+02:00")["seconds"] == 18 * 60


def node_claim(name, ready):
    initialized = {"type": "Initialized", "status": "True", "lastTransitionTime": f"2026-12-01T10:{ready}Z"}
    metadata = {
        "name": name,
        "creationTimestamp": "2026-12-01T10:00:00Z",
        "labels": {"karpenter.sh/nodepool": "general"},
    }
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodeClaim",
        "metadata": metadata,
        "status": {"conditions": [initialized]},
    }


def test_the_start_up_is_that_of_the_node_claims_unless_a_flag_says():
    cluster = [*full(1), node_claim("x", "00:30"), node_claim("y", "00:40"), node_claim("z", "20:00")]
    assert replaced(*cluster)["seconds"] == 40 + 60
    assert replaced(*cluster, flags=["--node-startup", "5m", "--node-drain", "10s"])["seconds"] == 310
    assert "--node-startup" in output_of("drill", whole(*full(1)), "Replace")["notChecked"][0]


def test_nodes_that_never_go_are_named_with_what_would_let_them():
    pool, first, *rest = full(2)
    item = replaced(pool, annotated(first), *rest)
    assert (item["result"], [entry["node"] for entry in item["heldNodes"]]) == ("Fail", ["n0"])
    assert (item["fix"]["description"], item["fix"]["result"]) == (
        "Remove do-not-disrupt from Node/n0.",
        "Pass",
    )


def test_a_pod_that_only_the_grace_period_ends_takes_that_long():
    pool, node, held = full(1)
    pool["spec"]["template"]["spec"]["terminationGracePeriod"] = "2h"
    assert replaced(pool, node, annotated(held))["seconds"] == 120 + 7200


def test_diff_gives_the_same_duration(tmp_path):
    cluster = full(6, budgets=[{"nodes": "4"}])
    base, change = (
        saved(tmp_path, node_class(), *cluster),
        saved(tmp_path, node_class(tags={"a": "b"}), name="new.yaml"),
    )
    result = poolfit("diff", "-f", base, "--with", change, "--at", MONDAY + "09:00Z", "-o", "json")
    assert json.loads(result.stdout)["driftSeconds"] == replaced(*cluster)["seconds"] == 360
    assert "6 Nodes replaced in about 6m" in poolfit("diff", "-f", base, "--with", change).stdout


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


def test_a_share_counts_the_replacements_that_are_initialized():
    item = replaced(*full(10, budgets=[{"nodes": "10%"}]))  # as a tenth of eleven is rounded up to two
    assert (item["atOnce"], item["seconds"] < 10 * 180) == (2, True)


def test_a_pool_whose_launches_fail_is_not_known_to_be_replaced():
    item = replaced(*full(2), failed_claim())
    assert (item["result"], "whether launches work again" in item["message"]) == ("Unknown", True)


def test_a_failed_launch_of_another_type_only_delays_the_peak_and_that_is_said():
    cluster = whole(
        pool_of(), machine("a"), *web("a", cpu="1500m"), autoscaler(3), failed_claim(types=["g5.xlarge"])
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
