"""What `diff` says in nodes, dollars and disrupted pods."""

import json
from copy import deepcopy
from fractions import Fraction

import pytest

from tests.builders import (
    CAPACITY_TYPE,
    TYPE,
    ZONE,
    claiming,
    container,
    daemon_set,
    deployment,
    node_class,
    pod,
    ready_node,
    replica,
    req,
    zonal_volume,
)
from tests.commands import output_of
from tests.verdicts import M5, A, B, apart, general, labelled, whole

ON_DEMAND = req(CAPACITY_TYPE, "In", "on-demand")
TYPES = req(TYPE, "In", "m5.large", "c5.large")
POOL = general(req(TYPE, "In", "m5.large"), ON_DEMAND, limits={"cpu": "8"})
ONE_CPU = {"requests": {"cpu": "1"}}
RUNNING = [POOL, node_class(), ready_node(), deployment(**ONE_CPU), replica(**ONE_CPU)]
SCRIPT = "#!/bin/bash\necho secret\n"


def found(result):
    return [f"{finding['severity']} {finding['code']}" for finding in result["newFindings"]]


def with_template(manifest, metadata=None, **spec):
    manifest = deepcopy(manifest)
    manifest["spec"]["template"]["spec"] |= spec
    manifest["spec"]["template"]["metadata"] |= metadata or {}
    return manifest


def as_old_snapshot(manifests):
    snapshot = output_of("snapshot", manifests)
    del snapshot["labelKeys"]
    for item in snapshot["items"]:
        item["metadata"].pop("annotations", None)
        for name in ("priority", "parsedUserData"):
            item["spec"].pop(name, None)
    return [snapshot]


def test_more_replicas_bring_nodes_and_cost(diff, run):
    change = [deployment(replicas=3, **ONE_CPU)]
    result = diff(RUNNING, change)
    assert (result["cost"], result["nodes"]) == (
        {"before": "0.096", "after": "0.288", "settledBefore": "0.096", "settledAfter": "0.288"},
        {"before": 1, "after": 3},
    )
    assert result["replicas"] == [{"subject": "Deployment/default/web", "before": 1, "after": 3}]
    assert ([node["instanceType"] for node in result["newNodes"]], found(result)) == (["m5.large"] * 2, [])
    assert run(RUNNING, change, "-o", "markdown").stdout.splitlines()[0] == (
        "### poolfit: This change brings no new Error or Warning. &#36;140.16 a month more, 2 more nodes."
    )


@pytest.mark.parametrize("limit", ["8", "2"])
def test_replicas_that_a_limit_stops_are_one_error(diff, limit):
    base = [POOL | {"spec": POOL["spec"] | {"limits": {"cpu": limit}}}, *RUNNING[1:]]
    result = diff(base, [deployment(replicas=5000, **ONE_CPU)])
    assert (found(result), result["newFindings"][0]["cause"]) == (["Error WorkloadBlocked"], "Limits")
    assert (result["exit"], result["unplaced"][0]["count"]) == (1, 5000 - int(limit) // 2)


def test_what_would_happen_anyway_is_not_the_changes_doing(diff):
    base = [POOL, deployment(replicas=9, **ONE_CPU)]
    result = diff(base, base)
    assert (result["newNodes"], result["unplaced"], result["exit"]) == ([], [], 0)
    assert set(result["cost"].values()) == {"0.384"}


def test_too_many_replicas_are_refused(run):
    result = run(RUNNING, [deployment(replicas=10**9)])
    assert (result.exit_code, "limit of 150,000" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (deployment(replicas=0, **ONE_CPU), "Deployment/default/web: 1 -> 0"),
        (POOL | {"spec": POOL["spec"] | {"limits": {"cpu": "6"}}}, "cpu 8 -> 6 (2 of 6 are used)"),
        (node_class(userData=SCRIPT), "drift by userData of EC2NodeClass/default"),
    ],
)
def test_replicas_limits_and_user_data_are_never_no_effect(run, change, words):
    text = run(RUNNING, [change]).stdout
    assert (words in text, "affects no pool" in text) == (True, False)


@pytest.mark.parametrize("has_template", [True, False])
def test_a_larger_request_rolls_the_pods_out(diff, has_template):
    small = {"requests": {"cpu": "900m"}}
    base = [POOL, ready_node(), replica(**small), replica(index=1, **small)]
    result = diff(
        base + [deployment(replicas=2, **small)] * has_template, [deployment(replicas=2, **ONE_CPU)]
    )
    assert (result["nodes"], result["replicas"]) == ({"before": 1, "after": 2}, [])


def test_a_stateful_sets_new_pod_keeps_its_volume(diff):
    def database(cpu):
        manifest = deployment("owner", requests={"cpu": cpu}) | {"kind": "StatefulSet"}
        manifest["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": {}}]
        return manifest

    running = pod("owner-0", owner="StatefulSet", **claiming("data-owner-0"))
    base = [POOL, ready_node(labels={ZONE: B}), pod(**ONE_CPU), running, zonal_volume(B, "data-owner-0")]
    assert [node["zone"] for node in diff([*base, database("0")], [database("1")])["newNodes"]] == [B]


def test_a_removed_pool_takes_its_nodes_and_its_pods_move(diff):
    other = general(req(TYPE, "In", "c5.large"), ON_DEMAND, name="other")
    result = diff([*RUNNING, other], [], "--without", "nodepool/general")
    assert (result["removedNodes"], [node["pool"] for node in result["newNodes"]]) == (["node-1"], ["other"])
    assert (result["cost"]["before"], result["cost"]["after"], result["exit"]) == ("0.096", "0.085", 0)


def test_what_webhooks_add_outlasts_a_change_of_the_template(diff):
    running = [replica(index=n, requests={"cpu": "800m"}) for n in range(2)]
    base = [POOL, ready_node(), deployment(replicas=2, requests={"cpu": "300m"}), *running]
    (node,) = diff(base, [deployment(replicas=2, requests={"cpu": "700m"})])["newNodes"]
    assert node["requested"]["cpu"] == "1200m"


@pytest.mark.parametrize(("replicas", "nodes", "removed"), [(5, 5, []), (1, 1, ["idle"])])
def test_a_static_pools_replicas_have_a_cost(diff, replicas, nodes, removed):
    was, now = (general(M5, ON_DEMAND, replicas=count) for count in (2, replicas))
    result = diff([was, ready_node("idle"), *RUNNING[1:]], [now])
    assert (result["nodes"]["after"], result["removedNodes"]) == (nodes, removed)
    assert Fraction(result["cost"]["after"]) == nodes * Fraction("0.096")


def test_nodes_that_are_ruled_out_are_priced_as_what_replaces_them(diff, run):
    change = [general(req(TYPE, "In", "m5.2xlarge"), ON_DEMAND)]
    assert [diff(RUNNING, change)["cost"][n] for n in ("after", "settledAfter", "afterDrift")] == [
        "0.096",
        "0.384",
        "0.384",
    ]
    assert (
        run(RUNNING, change)
        .stdout.splitlines()[0]
        .endswith("$210.24 a month more, 1 Node replaced in about 3m.")
    )


@pytest.mark.parametrize(("limit", "stuck"), [("1", ["node-1"]), ("2", [])])
def test_a_drifted_node_of_a_pool_past_its_limit_is_stuck(diff, limit, stuck):
    base = whole(general(M5, limits={"cpu": limit}), *RUNNING[1:])
    assert [entry["node"] for entry in diff(base, [node_class(tags={"a": "b"})])["stuckNodes"]] == stuck


def test_replicas_that_their_own_anti_affinity_stops_are_an_error(diff):
    running = [labelled(replica(index=z, on=z, **apart(ZONE)), app="web") for z in (A, B)]
    base = whole(
        POOL,
        *(ready_node(z, labels={ZONE: z}) for z in (A, B)),
        *running,
        deployment(replicas=2, **apart(ZONE)),
    )
    assert found(diff(base, [deployment(replicas=5, **apart(ZONE))])) == ["Error WorkloadBlocked"]


def test_removing_a_value_that_is_not_the_default_drifts(diff):
    base = [POOL, ready_node(), node_class(metadataOptions={"httpPutResponseHopLimit": 2})]
    (pool,) = diff(base, [node_class()])["pools"]
    assert pool["driftsBy"] == ["metadataOptions.httpPutResponseHopLimit of EC2NodeClass/default"]


BROAD = general(TYPES)
FLEET = [ready_node("m", "m5.large"), ready_node("c", "c5.large"), ready_node("gone", "r5.large")]
ALL = ["c", "gone", "m"]


@pytest.mark.parametrize(
    ("change", "drifted"),
    [
        (general(req(TYPE, "In", "m5.large")), ["c"]),
        (general(TYPES, req(ZONE, "In", A, B)), []),
        (general(TYPES, req(ZONE, "NotIn", A)), ["c", "m"]),
        (general(TYPES, req("team", "In", "a")), ["c", "m"]),
        (general(TYPES, weight=3, limits={"cpu": "99"}), []),
        (with_template(BROAD, {"labels": {"team": "a"}}), ALL),
        (with_template(BROAD, {"annotations": {"team": "a"}}), ALL),
        (with_template(BROAD, startupTaints=[{"key": "a", "effect": "NoSchedule"}]), ALL),
        (with_template(BROAD, expireAfter="720h0m0s"), []),
        (with_template(BROAD, expireAfter="Never"), ALL),
        (with_template(BROAD, terminationGracePeriod="1h"), ALL),
        (node_class(userData=SCRIPT), []),
        (node_class(userData=SCRIPT, tags={}), []),
        (node_class(userData=SCRIPT, metadataOptions={"httpTokens": "required"}), []),
        (node_class(userData=SCRIPT, metadataOptions={"httpTokens": "optional"}), ALL),
        (node_class(userData=SCRIPT, subnetSelectorTerms=[{"id": "subnet-9"}]), []),
        (node_class(userData=SCRIPT, metadataOptions={"httpPutResponseHopLimit": 1}), []),
        (node_class(userData=SCRIPT, tags={"a": "b"}), ALL),
        (node_class(userData=f"{SCRIPT}echo more\n"), ALL),
        (node_class("al2023@v20260101", userData=SCRIPT), []),
        (node_class(), ALL),
    ],
)
def test_which_nodes_drift_from_files_and_from_a_snapshot(diff, change, drifted):
    base = [BROAD, node_class(userData=SCRIPT, metadataOptions={"httpTokens": "required"}), *FLEET]
    for result in (diff(base, [change]), diff(whole(*base), [change])):
        assert (result["driftedNodes"], "Info NodesDrifted" in found(result)) == (drifted, bool(drifted))
        assert result["cost"]["before"] == result["cost"]["after"]


@pytest.mark.parametrize(
    ("change", "drifted", "is_doubted"),
    [
        (node_class(userData=SCRIPT), [], True),
        (node_class(), ALL, False),
        (node_class("al2@latest", userData=SCRIPT), ALL, False),
    ],
)
def test_an_older_snapshot_says_what_it_cannot_tell(diff, change, drifted, is_doubted):
    result = diff(as_old_snapshot([BROAD, node_class(userData=SCRIPT), *FLEET]), [change])
    assert (result["driftedNodes"], "older snapshot" in " ".join(result["notChecked"])) == (
        drifted,
        is_doubted,
    )


@pytest.mark.parametrize(("value", "drifted"), [("secret", []), ("other", ALL)])
def test_a_snapshot_tells_a_changed_annotation_without_keeping_it(diff, value, drifted):
    was, now = (with_template(BROAD, {"annotations": {"note": text}}) for text in ("secret", value))
    assert "secret" not in json.dumps(base := whole(was, *FLEET))
    assert diff(base, [now])["driftedNodes"] == drifted


def budget(**spec):
    spec |= {"selector": {"matchLabels": {"app": "web"}}}
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "web"},
        "spec": spec,
    }


@pytest.mark.parametrize(
    ("budgets", "others", "grace", "subjects"),
    [
        ([{"nodes": "0"}], [], None, ["spec.disruption.budgets[0]"]),
        ([{"nodes": "0", "reasons": ["Drifted"]}], [], "1h", ["spec.disruption.budgets[0]"]),
        ([{"nodes": "0", "reasons": ["Underutilized"]}], [], None, []),
        ([{"nodes": "0", "schedule": "0 9 * * 1", "duration": "8h"}], [], None, []),
        ([], [budget(maxUnavailable=0)], None, ["PodDisruptionBudget/default/web"]),
        ([], [budget(maxUnavailable=1)], None, []),
        ([], [budget(maxUnavailable=0)], "1h", []),
    ],
)
def test_the_budgets_that_hold_a_drifted_node(diff, budgets, others, grace, subjects):
    pool = with_template(
        general(M5, ON_DEMAND, disruption={"budgets": budgets}), terminationGracePeriod=grace
    )
    base = [pool, node_class(), ready_node(), labelled(replica(), app="web"), *others]
    blocked = diff(base, [node_class(tags={"a": "b"})])["blockedByBudgets"]
    assert [(entry["node"], entry["subject"]) for entry in blocked] == [("node-1", s) for s in subjects]


def full_node():
    def started(index, day, **spec):
        status = {"startTime": f"2026-01-0{day}T00:00:00Z"}
        return replica(index=index, requests={"cpu": "600m"}, **spec) | {"status": status}

    return [POOL, ready_node(), started(0, 2), started(1, 1), started(2, 3, priority=10)]


CRITICAL = {"priorityClassName": "system-node-critical"}


@pytest.mark.parametrize(
    ("spec", "victims", "finding"),
    [
        ({"requests": {"cpu": "100m"}, **CRITICAL}, "", None),
        ({"requests": {"cpu": "300m"}, **CRITICAL}, "0", "would preempt 1 pod on 1 Node (node-1)"),
        ({"requests": {"cpu": "900m"}, **CRITICAL}, "01", "would preempt 2 pods"),
        ({"requests": {"cpu": "300m"}}, "", "would stay Pending on 1 Node"),
        (
            {"requests": {"cpu": "300m"}, "priorityClassName": "ours"},
            "",
            "PriorityClass that the input lacks",
        ),
    ],
)
def test_a_daemon_preempts_by_priority_and_then_by_age(diff, spec, victims, finding):
    result = diff(full_node(), [daemon_set(**spec)])
    assert result["preempted"] == [{"pod": f"Pod/default/web-5d4f-{n}", "node": "node-1"} for n in victims]
    assert [finding in f["message"] for f in result["newFindings"] if f["subject"].startswith("Daemon")] == [
        True
    ] * bool(finding)
    assert sum(sum(node["pods"].values()) for node in result["newNodes"]) == len(victims)


def test_a_daemon_preempts_the_pod_that_has_its_port(diff):
    spec = {"containers": [container(ports=[{"containerPort": 80, "hostPort": 80}])]}
    result = diff([POOL, ready_node(), replica(**spec), replica(index=1)], [daemon_set(**spec, **CRITICAL)])
    assert result["preempted"] == [{"pod": "Pod/default/web-5d4f-0", "node": "node-1"}]


def test_an_older_snapshot_names_the_nodes_and_not_the_victims(diff):
    result = diff(as_old_snapshot(full_node()), [daemon_set(requests={"cpu": "300m"}, **CRITICAL)])
    assert (result["preempted"], found(result)) == ([], ["Warning PodsPreempted"])
    assert "(node-1). Which ones cannot be told" in result["newFindings"][0]["message"]


def test_a_snapshots_workloads_serve_only_the_commands_that_ask_and_yield_to_files():
    snapshot = output_of("snapshot", [POOL, deployment(replicas=3, requests={"cpu": "64"})])
    snapshot["workloads"] = [snapshot["items"].pop()]
    assert "WorkloadFitsNowhere" not in json.dumps(output_of("report", [snapshot]))
    assert "WorkloadFitsNowhere" in json.dumps(output_of("check", [snapshot])["findings"])
    assert output_of("plan", [snapshot])["pods"] == 3
    assert output_of("plan", [snapshot, deployment(replicas=7)])["pods"] == 7
    assert output_of("snapshot", [snapshot])["workloads"] == snapshot["workloads"]
