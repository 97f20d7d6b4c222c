"""What NodeClaims, Events and Nodes say, in findings, verdicts, plans and snapshots."""

import json
from itertools import permutations

import pytest

from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    TYPE,
    ZONE,
    address,
    claiming,
    cluster_of,
    container,
    daemon_set,
    deployment,
    findings,
    follower,
    karpenter_pool,
    node_class,
    pod,
    ready_node,
    replica,
    req,
    zonal_volume,
)
from tests.commands import output_of, pool_status, poolfit, saved
from tests.launches import (
    DENIED,
    NO_STOCK,
    ago,
    failed_claim,
    launched_claim,
    no_capacity,
    node_claim,
    starting_node,
)
from tests.verdicts import apart, spread, unready

GPU = "nvidia.com/gpu"
CNI = {"key": "node.cilium.io/agent-not-ready", "value": "true", "effect": "NoExecute"}
WEB = replica(on="", requests={"cpu": "1"})
INFER = replica("infer", on="", containers=[container(limits={GPU: "1"})])


def general(*types, **options):
    requirements = req(TYPE, "In", *types or ["m5.large"]), req(CAPACITY_TYPE, "In", "on-demand")
    return [karpenter_pool(*requirements, **options), node_class()]


def explained(*manifests):
    (item,) = output_of("explain", manifests, "--pending")["items"]
    return item


def verdict(*manifests):
    item = explained(*manifests)
    return item["verdict"], item.get("cause")


def said(code, *manifests):
    return [(f["severity"], f["message"]) for f in findings(pool_status(manifests), code)]


def unplaced_reason(*manifests):
    (entry,) = output_of("plan", manifests)["unplaced"]
    return entry["message"]


def new_nodes(*manifests):
    return len(output_of("plan", manifests)["nodes"])


def test_a_claim_in_flight_is_capacity_and_counts_against_the_limits():
    cluster = [*general(limits={"cpu": "10"}), launched_claim(), WEB]
    assert explained(*cluster)["summary"].endswith("It waits for general-a1b2c to finish starting.")
    assert (new_nodes(*cluster), new_nodes(*general(), WEB)) == (0, 1)
    status = pool_status(cluster)
    assert status["usage"]["remainingLimits"] == {"cpu": "8"}
    assert [f["code"] for f in status["findings"] if f["severity"] != "Info"] == []


@pytest.mark.parametrize("status", [{}, {"nodeName": "node-1"}], ids=["by its provider ID", "by its name"])
def test_a_claim_and_its_node_count_once_in_whichever_order_they_come(status):
    node = starting_node(minutes=0)
    node["spec"]["providerID"] = "" if status else "aws:///us-east-1a/i-1"
    for objects in permutations([launched_claim(status=status), node, follower()]):
        cluster = cluster_of(*general(), *objects)
        assert [state.name for state in cluster.view().nodes] == ["node-1"]
        assert cluster.copy().view().pools["general"].totals.nodes == 1


def test_a_claim_that_goes_takes_its_room_with_it():
    cluster = cluster_of(*general(), follower(), claim := launched_claim())
    assert cluster.view().pools["general"].totals.nodes == 1
    cluster.remove(*address(claim))
    assert cluster.view().pools["general"].totals.nodes == 0


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        (lambda: failed_claim(minutes=4), f"NodeClaim/general-x7k2p failed to launch 4m ago ({DENIED})"),
        (no_capacity, f"NodeClaim/general-q9w8e got no capacity from the cloud 2m ago ({NO_STOCK})"),
        (lambda: launched_claim(minutes=16), "NodeClaim/general-a1b2c has not registered a Node after 16m"),
    ],
)
def test_a_failed_launch_is_on_the_pool_and_in_the_verdict_also_through_a_snapshot(cause, words):
    cluster = [*general(), cause(), WEB]
    for given in (cluster, [output_of("snapshot", cluster)]):
        ((severity, message),) = said("LaunchFailed", *given)
        assert (severity, message[: len(words)]) == ("Error", words)
        item = explained(*given)
        assert (item["verdict"], item["cause"], item["pools"][0]["launchable"]) == (
            "Blocked",
            "LaunchFailed",
            False,
        )
        assert words in item["reason"]
        assert "could be launched" not in json.dumps(item)
    plan = output_of("plan", cluster)
    assert (plan["nodes"], [entry["cause"] for entry in plan["unplaced"]]) == ([], ["LaunchFailed"])


@pytest.mark.parametrize(
    "others",
    [
        [node_claim(Launched={"status": "Unknown", "reason": "AwaitingReconciliation"})],
        [no_capacity(minutes=11)],
        [no_capacity(), node_claim("general-b", Launched="True", Registered="True", Initialized="True")],
        [no_capacity("general-gpu-q9w8e")],
        [no_capacity() | {"reason": "DisruptionBlocked"}],
    ],
    ids=["just made", "an old Event", "a later launch", "another pool's", "another reason"],
)
def test_no_launch_has_failed(others):
    assert said("LaunchFailed", *general(), *others) == []
    assert verdict(*general(), *others, WEB) == ("NeedsNode", None)


def test_karpenters_own_word_on_registration_counts_while_a_claim_waits():
    pool, its_class = general()
    pool["status"] = {"conditions": [{"type": "NodeRegistrationHealthy", "status": "False"}]}
    assert said("LaunchFailed", pool, its_class) == []
    assert verdict(pool, its_class, launched_claim(), WEB) == ("Blocked", "LaunchFailed")


def test_a_failure_bears_only_on_pods_that_could_get_such_a_node():
    cluster = [*general("m5.large", "g4dn.xlarge"), failed_claim(types=["g4dn.xlarge"])]
    assert verdict(*cluster, INFER) == ("Blocked", "LaunchFailed")
    assert verdict(*cluster, replica(on="", nodeSelector={FAMILY: "m5"})) == ("NeedsNode", None)


def test_it_is_unknown_for_pods_that_do_not_wait_yet_and_where_another_pool_may_step_in():
    (item,) = output_of("explain", [*general(), failed_claim(), deployment()], "deploy/web")["items"]
    assert (item["verdict"], item["cause"]) == ("Unknown", "LaunchFailed")
    two = [*general(weight=10), general(name="spare")[0], WEB]
    assert verdict(*two, no_capacity()) == ("Unknown", "LaunchFailed")
    assert verdict(*two, failed_claim()) == ("Blocked", "LaunchFailed")


def test_the_clouds_message_loses_the_account():
    secret = f"arn:aws:sts::123456789012:assumed-role/x. Encoded message: {'Ab3_' * 40}"
    cluster = [*general(), failed_claim(secret), no_capacity() | {"message": secret}]
    shown = json.dumps([output_of("snapshot", cluster), pool_status(cluster)])
    assert ("assumed-role/x" in shown, "123456789012" in shown, "Ab3_" in shown) == (True, False, False)


def test_ages_count_until_the_input_was_taken():
    node = ready_node()
    node["status"]["conditions"][0]["lastHeartbeatTime"] = ago(600)
    dump = [*general(), node, launched_claim(minutes=601)]
    snapshot = output_of("snapshot", dump)
    assert snapshot["takenAt"] == node["status"]["conditions"][0]["lastHeartbeatTime"]
    assert said("LaunchFailed", *dump) == said("LaunchFailed", snapshot) == []


def test_a_bad_claim_is_named_and_stops_nothing(tmp_path):
    claim = failed_claim()
    claim["status"]["conditions"][0]["lastTransitionTime"] = "yesterday"
    result = poolfit("report", "-f", saved(tmp_path, *general(), claim))
    assert "NodeClaim/general-x7k2p: status.conditions[0].lastTransitionTime" in result.stderr
    assert "general" in result.stdout


@pytest.mark.parametrize(
    ("minutes", "expected"),
    [
        (2, ("NeedsNode", None)),
        (20, ("Blocked", "NodeNotInitialized")),
        (None, ("Unknown", "NodeNotInitialized")),
    ],
)
def test_karpenter_counts_on_a_node_that_lacks_its_device(minutes, expected):
    cluster = [*general("g4dn.xlarge"), starting_node("n0", "g4dn.xlarge", minutes=minutes)]
    assert (verdict(*cluster, INFER), new_nodes(*cluster, INFER)) == (expected, 0)
    assert [f"waits for the resource {GPU}" in m for _, m in said("NodeNotInitialized", *cluster)] == (
        [True] if expected[1] else []
    )
    second = replica("infer", 1, on="", containers=[container(limits={GPU: "1"})])
    assert new_nodes(*cluster, INFER, second) == 1


def test_the_claim_says_which_resource_is_awaited():
    claim = launched_claim(minutes=30, Registered="True", status={"nodeName": "node-1"})
    claim["spec"]["resources"] = {"requests": {"cpu": "1", "example.com/fuse": "1"}}
    ((_, message),) = said("NodeNotInitialized", *general(), claim, starting_node(minutes=29))
    assert message.startswith(
        "node-1 is not initialized after 29m: it waits for the resource example.com/fuse."
    )


def test_a_startup_taint_that_stays_is_named():
    cluster = [*general(startup_taints=[CNI]), starting_node(minutes=90, taints=[CNI])]
    ((severity, message),) = said("NodeNotInitialized", *cluster)
    assert (severity, f"after 1h: it waits for the removal of the taint {CNI['key']}" in message) == (
        "Warning",
        True,
    )
    assert verdict(*cluster, WEB) == ("Blocked", "NodeNotInitialized")


def test_a_taint_that_startup_taints_lack_is_named_on_new_nodes_only():
    young, old = starting_node(minutes=1, taints=[CNI]), ready_node(taints=[CNI])
    ((_, message),) = said("NodeNotInitialized", *general(), young)
    assert f"{CNI['key']}=true:NoExecute, which the pool's startupTaints lack" in message
    assert new_nodes(*general(), young, WEB) == 1
    for cluster in (
        [*general(), old],
        [*general(startup_taints=[CNI]), young],
        [*general(taints=[CNI]), young],
    ):
        assert said("NodeNotInitialized", *cluster) == []


IN_B = ready_node("b", labels={ZONE: "us-east-1b"})
DOWN = unready(ready_node("a"), "Unknown")


def test_unready_nodes_are_counted_by_zone_and_their_room_is_not_free():
    ((severity, message),) = said("NodesNotReady", *general(), DOWN, ready_node("a2"), IN_B)
    assert (severity, message.partition(". ")[0]) == (
        "Warning",
        "1 of 3 Nodes is not Ready: 1 in us-east-1a (a)",
    )
    assert [severity for severity, _ in said("NodesNotReady", *general(), DOWN, IN_B)] == ["Error"]
    status = pool_status([*general(), DOWN, IN_B])
    assert (status["usage"]["free"]["cpu"], status["usage"]["notReady"]["cpu"]) == ("1930m", "1930m")
    assert (status["cost"]["free"], status["cost"]["notReady"]) == ("0.096", "0.096")
    shares = output_of("report", [*general(), DOWN, IN_B], "--by", "namespace")["items"]
    assert {item["part"]: item["hourlyCost"] for item in shares}["NotReady"] == "0.096"


def test_a_node_that_is_starting_is_not_called_unready():
    booting = unready(ready_node("g", group={"eks.amazonaws.com/nodegroup": "web"}))
    booting["metadata"]["creationTimestamp"] = ago(1)
    assert said("NodesNotReady", *general(), unready(starting_node(minutes=1))) == []
    assert said("NodesNotReady", booting) == []


def test_explain_names_the_zone_that_is_down():
    item = explained(*general(), DOWN, IN_B, zonal_volume("us-east-1a"), pod(on="", **claiming()))
    assert (item["verdict"], item["cause"]) == ("Unknown", "Volume")
    assert "us-east-1a, whose only Node is not Ready" in item["reason"]
    at_limit = explained(*general(limits={"cpu": "2"}), DOWN, WEB)
    assert at_limit["reason"].startswith("It has room only on Nodes that are not Ready (1 in us-east-1a).")


def test_daemon_sets_that_hold_the_room_are_named_and_the_pod_is_not_told_to_shrink():
    item = explained(
        *general(), daemon_set("burn-in", requests={"cpu": "1500m"}), WEB, deployment(requests={"cpu": "1"})
    )
    assert (
        "DaemonSets take 1500m of the 1930m of cpu on m5.large: 1500m cpu for default/burn-in"
        in item["reason"]
    )
    assert "Request less" not in item["reason"]
    small = [*general(), daemon_set(requests={"cpu": "1500m"}), deployment(requests={"cpu": "1"})]
    offered = json.dumps(output_of("fix", small))
    assert ("requests of DaemonSet/" in offered, "requests of Deployment/" in offered) == (True, False)


def test_a_remedy_names_no_zone_that_does_not_exist():
    cluster = [karpenter_pool(req(ZONE, "In", "us-east-1a", "us-east-1z")), node_class()]
    ((_, message),) = said("ZoneWithoutSubnet", *cluster)
    for text in (message, unplaced_reason(*cluster, deployment(replicas=4, **spread(minDomains=2)))):
        assert "us-east-1 has no such zone" in text
        assert "subnet in us-east-1z" not in text


def test_a_pool_with_every_zone_is_not_told_to_get_another():
    subnets = [{"id": f"subnet-{z}", "zone": f"us-east-2{z}"} for z in "abc"]
    cluster = [karpenter_pool(), node_class(status={"subnets": subnets})]
    reason = unplaced_reason(*cluster, deployment(replicas=4, **apart(ZONE)))
    assert "The pool has every zone of us-east-2 already" in reason


def test_an_ancient_type_is_planned_with_a_word_and_a_bound():
    def planned(*more):
        pool = karpenter_pool(req(FAMILY, "In", "m1", "m5"), *more)
        (node,) = output_of("plan", [pool, node_class(), deployment(requests={"cpu": "100m"})])["nodes"]
        return node["instanceType"], node["sizeReason"]

    name, reason = planned()
    assert (name, "karpenter.k8s.aws/instance-generation Gt 3" in reason) == ("m1.small", True)
    assert planned(req("karpenter.k8s.aws/instance-generation", "Gt", "3")) == (
        "m5.large",
        "The pool has no cheaper type there.",
    )


@pytest.mark.parametrize(
    ("reason", "drifted"), [("AMIDrift", "AMIDrift, as its NodeClaim says"), ("NodePoolDrifted", None)]
)
def test_a_drift_in_the_cloud_is_taken_from_the_claim(reason, drifted):
    said = {"status": "True", "reason": reason}
    claim = node_claim(status={"nodeName": "node-1"}, Launched="True", Initialized="True", Drifted=said)
    snapshot = output_of("snapshot", [*general(), ready_node(), replica(), claim])
    assert output_of("nodes", [snapshot])["items"][0].get("drifted") == drifted


@pytest.mark.parametrize("new", [launched_claim, lambda: unready(starting_node("new", minutes=1))])
def test_a_node_that_is_just_starting_holds_nothing_up(new):
    cluster = [*general(), ready_node(), replica(requests={"cpu": "1"}), new()]
    assert [item["result"] for item in output_of("drill", cluster, "Replace")["items"]] == ["Pass"]
    assert {item.get("cause") for item in output_of("nodes", cluster)["items"]} == {None, "Needed"}


def test_a_claim_that_does_not_launch_delays_every_pool():
    item = explained(*general(), failed_claim(name="other-x7k2p"), WEB)
    assert (item["verdict"], "not yet: NodeClaim/other-x7k2p failed" in item["summary"]) == (
        "NeedsNode",
        True,
    )


def test_an_event_bears_on_the_pods_that_would_get_the_type_that_it_names():
    event = no_capacity()
    event["message"] = event["message"].replace("m5.large", "g4dn.xlarge")
    cluster = [*general("m5.large", "g4dn.xlarge"), event]
    assert [verdict(*cluster, pod) for pod in (WEB, INFER)] == [
        ("NeedsNode", None),
        ("Blocked", "LaunchFailed"),
    ]


def test_pods_beyond_the_limit_are_blocked_too_while_launches_fail():
    pods = (replica(name, on="", requests={"cpu": "1500m"}) for name in "abc")
    items = output_of("explain", [*general(limits={"cpu": "2"}), failed_claim(), *pods], "--pending")["items"]
    assert [(item["verdict"], item["cause"]) for item in items] == [("Blocked", "LaunchFailed")] * 3


def test_one_new_node_that_was_tainted_later_shows_no_startup_taint():
    def young(name, key):
        node = ready_node(name, taints=[{"key": key, "effect": "NoSchedule"}])
        node["metadata"]["creationTimestamp"] = ago(5)
        return node

    groups = [young("a", "maintenance")], [young("a", CNI["key"])], [young("a", "x"), young("b", "x")]
    assert [len(said("NodeNotInitialized", *general(), *nodes)) for nodes in groups] == [0, 1, 1]
