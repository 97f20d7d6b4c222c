"""What gives room back, what a quota never lets exist, and the pods that buffers stand for."""

import pytest

from tests.builders import (
    container,
    deployment,
    gates_on,
    karpenter_deployment,
    limit_range,
    ready_node,
    replica,
)
from tests.commands import output_of, saved
from tests.placement import quota
from tests.planning import ON_DEMAND, left, nodes, placed, plan, replicas, running
from tests.verdicts import M5, general, whole

POOL = general(M5, ON_DEMAND)


def buffer(**spec):
    spec = {"scalableRef": {"apiGroup": "apps", "kind": "Deployment", "name": "web"}, **spec}
    metadata = {"name": "spare", "namespace": "default"}
    return {
        "apiVersion": "autoscaling.x-k8s.io/v1beta1",
        "kind": "CapacityBuffer",
        "metadata": metadata,
        "spec": spec,
    }


@pytest.mark.parametrize(("kept", "new_nodes"), [(2, 2), (1, 1), (0, 0)])
def test_scaling_down_frees_room(kept, new_nodes):
    given = (
        POOL,
        ready_node("a"),
        ready_node("b"),
        *running("a", "b"),
        replicas(kept),
        replicas(2, name="api"),
    )
    assert len(plan(*given)["nodes"]) == new_nodes


@pytest.mark.parametrize(("template_hash", "blocked"), [("5d4f", []), ("77aa", [(1, "Blocked", "Size")])])
def test_a_pending_pod_above_the_replicas_goes_unless_a_rollout_waits_for_it(template_hash, blocked):
    pending = replica(index=1, on="", requests={"cpu": "9"})
    pending["metadata"]["labels"]["pod-template-hash"] = template_hash
    pending["metadata"]["ownerReferences"][0]["name"] = f"web-{template_hash}"
    assert left(plan(POOL, ready_node(), *running("node-1"), pending, replicas(1))) == blocked


def test_the_node_with_the_most_replicas_loses_one_first():
    pods = running("a", "a", "b", cpu="900m")
    given = POOL, ready_node("a"), ready_node("b", allocatable={"cpu": "1"}), *pods, replicas(2, "900m")
    assert placed(plan(*given, replicas(1, "900m", name="api"))) == {"a": {"api": 1}}


@pytest.mark.parametrize(
    ("given", "refused"),
    [
        (quota({"pods": "3"}), 2),
        (quota({"count/pods": "4"}), 1),
        (quota({"requests.cpu": "250m"}), 3),
        (quota({"cpu": "1"}, used={"cpu": "900m"}), 3),
        (quota({"cpu": "500m"}), 0),
        (quota({"services": "0", "requests.storage": "0"}), 0),
        (quota({"requests.memory": "100Gi"}), 4),
    ],
)
def test_a_quota_admits_only_so_many_pods(given, refused):
    result = plan(POOL, ready_node(), *running("node-1", cpu="100m"), replicas(5, "100m"), given)
    assert left(result) == [(refused, "Blocked", "Quota")] * bool(refused)
    assert result["placedOnExisting"] == 4 - refused


def test_a_quota_charges_the_limits_that_a_limit_range_gives():
    defaults = limit_range({"type": "Container", "default": {"memory": "1Gi"}})
    result = plan(POOL, replicas(5, "100m"), defaults, quota({"limits.memory": "2Gi"}))
    assert left(result) == [(3, "Blocked", "Quota")]


def test_workloads_share_a_quota_and_one_that_shrinks_gives_its_share_back():
    given = POOL, ready_node(), *running("node-1", "node-1", cpu="100m"), quota({"pods": "4"})
    others = replicas(2, "100m", name="api"), replicas(2, "100m", name="db")
    assert left(plan(*given, replicas(2, "100m"), *others)) == [(2, "Blocked", "Quota")]
    assert left(plan(*given, replicas(0, "100m"), *others)) == []


def test_a_quota_of_another_namespace_or_with_a_scope_blocks_nothing_for_certain():
    elsewhere = quota({"pods": "0"})
    elsewhere["metadata"]["namespace"] = "other"
    assert left(plan(POOL, replicas(1), elsewhere)) == []
    assert left(plan(POOL, replicas(1), quota({"pods": "0"}, scopes=["Terminating"]))) == [
        (1, "Unknown", "Quota")
    ]


def test_files_may_lack_the_limit_range_that_a_quota_needs():
    bare = deployment(containers=[container()])
    assert left(output_of("plan", [POOL, bare, quota({"cpu": "9"})])) == [(1, "Unknown", "Quota")]


@pytest.mark.parametrize(
    ("spec", "places"),
    [
        ({"replicas": 3}, 3),
        ({"percentage": 60}, 2),
        ({"replicas": 1, "percentage": 150}, 3),
        ({"replicas": 9, "limits": {"cpu": "2500m"}}, 2),
        ({"limits": {"cpu": "4"}}, 4),
    ],
)
def test_a_buffers_places_get_nodes(spec, places):
    result = plan(POOL, replicas(2), buffer(**spec), gates_on("CapacityBuffer"))
    assert nodes(result) == ["m5.large"] * (2 + places)


def test_a_buffer_needs_its_gate_and_uses_no_quota():
    assert (
        len(
            plan(
                POOL, replicas(1), buffer(replicas=3), karpenter_deployment(FEATURE_GATES="NodeOverlay=true")
            )["nodes"]
        )
        == 1
    )
    assert len(plan(POOL, replicas(1), buffer(replicas=3), quota({"pods": "1"}))["nodes"]) == 4


@pytest.mark.parametrize("cpu", ["1", "3"], ids=["past a limit", "too large"])
def test_a_buffer_that_gets_no_node_is_no_error(cpu):
    given = whole(
        general(M5, ON_DEMAND, limits={"cpu": "2"}),
        ready_node(),
        *running("node-1"),
        replicas(int(cpu == "1"), cpu),
        buffer(replicas=3),
    )
    found = [(f["severity"], f["subject"]) for f in output_of("check", given)["findings"] if "cause" in f]
    assert [severity for severity, subject in found if subject == "CapacityBuffer/default/spare"] == [
        "Warning"
    ]


def test_a_pod_takes_the_room_that_was_launched_for_a_buffer():
    one_node, large = general(M5, ON_DEMAND, limits={"cpu": "2"}), replicas(0, "1800m")
    result = plan(one_node, large, buffer(replicas=1), replicas(1, "500m", name="api"))
    assert result["verdicts"] == {
        "CapacityBuffer/default/spare": "Blocked",
        "Deployment/default/api": "NeedsNode",
    }


def test_a_percentage_is_of_the_replicas_that_are_planned():
    result = plan(POOL, replicas(2), buffer(percentage=50), flags=["--scale", "deploy/web=10"])
    assert len(result["nodes"]) == 15


def test_every_command_takes_the_size_of_the_running_pods_and_says_so():
    given = whole(POOL, ready_node(), *running("node-1", cpu="1500m"), replicas(1, "100m"))
    more = output_of("plan", given, "--scale", "deploy/web=+1")
    (item,), size = output_of("explain", given, "deploy/web")["items"], output_of("size", given, "deploy/web")
    assert (len(more["nodes"]), item["verdict"], size["items"][0]["podsPerNode"]) == (1, "NeedsNode", 1)
    assert all("the size of those that run" in str(answer["notChecked"]) for answer in (more, item, size))


def test_check_warns_of_a_quota_that_may_refuse_the_pods():
    given = whole(POOL, replicas(1), quota({"pods": "0"}, scopes=["Terminating"]))
    (finding,) = (f for f in output_of("check", given)["findings"] if "cause" in f)
    assert (finding["severity"], "may get no node (Quota)" in finding["message"]) == ("Warning", True)


@pytest.mark.parametrize(
    ("others", "is_named"),
    [([POOL], False), ([general(M5, limits={"cpu": "2"})], True), ([POOL, quota({"pods": "1"})], True)],
)
def test_diff_names_a_rollout_that_has_no_room_to_surge(others, is_named, tmp_path):
    given = whole(*others, ready_node(), *running("node-1"), replicas(1))
    result = output_of("diff", given, "--with", saved(tmp_path, replicas(1, "1100m")))
    assert ("rollout of Deployment/default/web" in str(result["newFindings"])) == is_named


def test_check_sees_a_clusters_replicas_that_a_quota_keeps_out():
    (cluster,) = whole(POOL, replicas(3), quota({"pods": "1"}))
    assert [(f["code"], f["cause"]) for f in output_of("check", [cluster])["findings"] if "cause" in f] == [
        ("WorkloadBlocked", "Quota")
    ]


@pytest.mark.parametrize(
    ("uid", "severity", "rollout"), [("stored", "Warning", "Unknown"), ("", "Error", "Fail")]
)
def test_a_clusters_template_may_be_changed_as_its_running_pods_were(uid, severity, rollout):
    template = replicas(1, "64")
    template["metadata"] |= {"uid": uid} if uid else {}
    cluster = whole(POOL, ready_node(), *running("node-1", cpu="500m"), template)
    found = output_of("check", cluster)["findings"]
    assert [f["severity"] for f in found if f["code"] == "WorkloadFitsNowhere"] == [severity]
    assert [item["result"] for item in output_of("drill", cluster, "Rollout")["items"]] == [rollout]
