import json

import pytest
import yaml

from tests.builders import (
    TYPE,
    ZONE,
    claiming,
    daemon_set,
    deployment,
    pod,
    pool,
    ready_node,
    replica,
    req,
    three_families,
)
from tests.commands import poolfit
from tests.verdicts import apart, labelled

M5 = req(TYPE, "In", "m5.large")
BIG = {"requests": {"memory": "8Gi"}}


def explain(objects, *arguments):
    return poolfit("explain", *arguments, "-f", "-", stdin=yaml.safe_dump_all(objects))


def explained(objects, target="deploy/web", *arguments):
    (item,) = json.loads(explain(objects, target, *arguments, "-o", "json").stdout)["items"]
    return item


def test_pools_come_in_karpenters_order_each_with_the_step_that_removed_the_last_type():
    objects = [
        pool(M5, name="a-small"),
        pool(M5, name="b-tainted", taints=[{"key": "db", "effect": "NoSchedule"}]),
        pool(req(TYPE, "In", "r5.large"), name="c-full", limits={"cpu": 1}),
        three_families(name="a-heavy", weight=10),
        pool(req(TYPE, "In", "r5.large", "r5.xlarge"), name="d-fine"),
        pool(name="e-invalid", catalog={"region": "nowhere"}),
        deployment(**BIG),
    ]
    item = explained(objects)
    assert [(entry["name"], entry.get("launchable"), entry.get("removedBy")) for entry in item["pools"]] == [
        ("a-heavy", False, "minValues"),
        ("e-invalid", None, None),
        ("d-fine", True, None),
        ("c-full", False, "limits"),
        ("b-tainted", False, "taints"),
        ("a-small", False, "memory"),
    ]
    small = item["pools"][-1]
    assert [(step["step"], step["types"]) for step in small["funnel"]] == [
        ("catalog", 1436),
        ("requirements", 1),
        ("DaemonSets", 1),
        ("memory", 0),
    ]
    assert small["nearestMiss"] == {"instanceType": "m5.large", "shortBy": {"memory": "1289Mi"}}
    assert item["summary"] == "It fits no existing node. A node could be launched for it in d-fine."


def test_the_steps_end_at_the_cause_that_the_message_names():
    def last_step(*objects):
        (entry,) = explained(objects)["pools"]
        return entry["cause"], entry["funnel"][-1]["step"], entry["funnel"][-1]["types"]

    tainted = pool(M5, taints=[{"key": "db", "effect": "NoSchedule"}])
    assert last_step(tainted, deployment(nodeSelector={"team": "a"})) == ("Selector", "node selection", 0)
    in_a, running = pool(M5, req(ZONE, "In", "us-east-1a")), labelled(replica(), app="web")
    second = labelled(deployment(replicas=2, **apart(ZONE)), app="web")
    assert last_step(in_a, ready_node(), running, second) == ("Affinity", "pod affinity", 0)


def test_existing_nodes_are_told_apart_from_a_launch():
    cordoned = ready_node("c")
    cordoned["spec"]["unschedulable"] = True
    objects = [
        pool(M5, limits={"nodes": 3}),
        ready_node("a"),
        ready_node("b"),
        cordoned,
        pod(on="b", requests={"cpu": "1"}),
    ]
    item = explained([*objects, deployment(requests={"cpu": "1"})])
    assert item["existingNodes"] == {
        "total": 3,
        "fitting": ["a"],
        "reasons": {"cordoned": 1, "not enough cpu": 1},
    }
    assert item["summary"] == "It has room on 1 existing node. No pool would launch a node for it."


def test_what_is_not_checked_is_listed_instead_of_claiming_a_fit():
    item = explained([pool(M5), ready_node(), deployment(**claiming())])
    assert item["notChecked"][0] == "PersistentVolumeClaim default/data, which the input lacks"
    assert item["summary"] == "It may have room on 1 existing node. No pool is known to launch a node for it."


def event(name, pod_name, minute, message):
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": name},
        "reason": "FailedScheduling",
        "involvedObject": {"kind": "Pod", "namespace": "default", "name": pod_name},
        "lastTimestamp": f"2026-01-01T00:0{minute}:00Z",
        "message": message,
    }


def test_pending_groups_pods_by_workload_and_shows_the_latest_event_as_text():
    objects = [
        three_families(),
        *(replica(index=index, on="", **BIG) for index in range(2)),
        pod("bound"),
        event("a", "web-5d4f-1", 2, "[bold]0/1 nodes\x1b[2J"),
        event("b", "web-5d4f-0", 1, "earlier"),
        event("c", "other", 3, "another pod's"),
    ]
    result = explain(objects, "--pending")
    assert (result.exit_code, result.stdout.count("requests 8192Mi memory")) == (0, 1)
    assert "Pending: default/web-5d4f-0, default/web-5d4f-1" in result.stdout
    assert "of default/web-5d4f-1 at 2026-01-01T00:02:00Z: [bold]0/1 nodes\\x1b[2J" in result.stdout
    assert "Request at most 3114Mi of memory, allow larger types, or remove minValues" in result.stdout


@pytest.mark.parametrize(
    "target", ["deploy/web", "deployments.apps/web", "Deployment/default/web", "po/web-5d4f-0"]
)
def test_a_pending_pod_speaks_for_its_workload(target):
    item = explained([pool(M5), deployment(), replica(on="", **BIG)], target)
    assert (item["requests"]["memory"], item["pendingPods"]) == ("8Gi", ["default/web-5d4f-0"])


def elsewhere(namespace):
    return deployment() | {"metadata": {"name": "web", "namespace": namespace}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "or pass --pending"),
        (["web"], "is not KIND/NAME"),
        (["deploy/webb"], "did you mean web?"),
        (["deploy/web"], "a/web, b/web; choose one with -n"),
        (["deploy/web", "-n", "c"], "in namespace c"),
        (["ds/agent"], "no node is launched for a DaemonSet"),
    ],
)
def test_a_target_that_names_nothing(arguments, message):
    result = explain([pool(M5), daemon_set(), elsewhere("a"), elsewhere("b")], *arguments)
    assert result.exit_code == 2
    assert result.stdout == ""
    assert message in result.stderr
