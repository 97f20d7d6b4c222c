import pytest

from tests.builders import (
    TYPE,
    container,
    daemon_of,
    daemon_pod,
    daemon_set,
    deployment,
    karpenter_pool,
    limit_range,
    node_class,
    pod,
    pod_level_daemon,
    pool,
    ready_node,
    replica,
    req,
    settings_hash,
    spread_over,
    three_families,
)
from tests.verdicts import whole

M5 = req(TYPE, "In", "m5.large")


def codes(findings):
    return [finding["code"] for finding in findings if finding["severity"] != "Info"]


def memory(pair):
    return pair["before"]["memory"], pair["after"]["memory"]


def stored(manifest, generation="7"):
    annotations = {"deprecated.daemonset.template.generation": generation}
    return manifest | {"metadata": manifest["metadata"] | {"uid": "1", "annotations": annotations}}


def running(template, live, nodes="a"):
    size = {"cpu": "300m", "memory": live}
    pods = (daemon_pod(node_name=name, generation="7", requests=size) for name in nodes)
    return [stored(template), *map(ready_node, nodes), *pods]


def test_a_growing_daemon_breaks_min_values_though_its_old_pods_still_run(diff):
    result = diff([three_families(), *running(daemon_of("1Gi"), "1Gi", "ab")], [daemon_of("4Gi")])
    (change,) = result["pools"]
    assert (result["exit"], codes(result["newFindings"])) == (1, ["MinValuesUnsatisfied"])
    assert (memory(change["daemonSetOverhead"]), change["typesLost"]) == (("1Gi", "4Gi"), ["c5.large"])
    assert (change["minValues"][0]["available"], change["minValues"][0]["lost"]) == (
        {"before": 3, "after": 2},
        ["c5"],
    )
    assert memory(change["capacity"][0]["available"]) == ("6106816Ki", "2961088Ki")
    assert result["fleet"]["daemonRequests"] == {"cpu": "0", "memory": "6Gi"}


def test_the_reverse_clears_it_and_an_error_that_stays_is_not_new(diff):
    base = [three_families(), daemon_of("4Gi")]
    mended, worse = diff(base, [daemon_of("1Gi")]), diff(base, [daemon_of("5Gi")])
    assert (mended["exit"], codes(mended["clearedFindings"])) == (0, ["MinValuesUnsatisfied"])
    assert mended["pools"][0]["typesGained"] == ["c5.large"]
    assert worse["exit"] == 0
    assert worse["newFindings"] == []


def test_applying_what_is_there_changes_nothing_whatever_webhooks_and_controllers_have_added(diff, run):
    manifests = [karpenter_pool(M5), node_class(status={}), daemon_of("1Gi"), deployment()]
    base = [manifests[0], node_class(annotations=settings_hash("1")), deployment(), replica(on="a")]
    base += running(daemon_of("1Gi"), "1200Mi")
    assert run(base, manifests).stdout.startswith("This change affects no pool.\n")
    tolerant = diff(
        base, [daemon_set(requests={"cpu": "300m", "memory": "1Gi"}, tolerations=[{"operator": "Exists"}])]
    )
    assert (tolerant["pools"], tolerant["fleet"]["daemonRequests"]["memory"]) == ([], "0")


def test_a_rolled_out_daemon_is_one_that_karpenter_has_seen(diff):
    result = diff([pool(M5), *running(pod_level_daemon("1Gi"), "1Gi")], [pod_level_daemon("2Gi")])
    assert (result["newFindings"], memory(result["pools"][0]["daemonSetOverhead"])) == ([], ("1Gi", "2Gi"))


def test_packed_nodes_have_no_room_though_an_empty_one_would(diff):  # provider-aws#9269
    packed = [
        pod(name, on=name, requests={"memory": size})
        for name, size in (("a", "6700Mi"), ("b", "6500Mi"), ("c", "1Gi"))
    ]
    result = diff([pool(M5), *running(daemon_of("200Mi"), "200Mi", "abc"), *packed], [daemon_of("500Mi")])
    (crowded,) = result["nodesWithoutRoom"]
    assert crowded["count"] == 2
    assert crowded["nodes"] == ["a", "b"]
    assert crowded["shortBy"] == {"memory": "217408Ki"}
    assert result["pools"][0]["typesLost"] == []


def test_nodes_of_the_old_image_do_not_mask_a_new_one(diff):  # bottlerocket#4472
    old, new = (
        node_class(alias, kubelet={"maxPods": 110}) for alias in ("al2023@latest", "bottlerocket@latest")
    )
    result = diff([karpenter_pool(M5), old, ready_node("a"), ready_node("b")], [new])
    (change,) = result["pools"]
    assert (memory(change["capacity"][0]["allocatable"]), change["observationsDiscarded"]) == (
        ("6903Mi", "6012Mi"),
        True,
    )
    assert result["fleet"]["allocatable"] == {"cpu": "0", "memory": "-1782Mi"}


def test_a_limit_range_reaches_daemons_and_templates(diff):
    base = [
        pool(M5),
        stored(daemon_set()),
        ready_node("a"),
        daemon_pod(node_name="a", generation="7"),
        deployment(),
    ]
    result = diff(base, [limit_range({"type": "Container", "defaultRequest": {"memory": "4Gi"}})])
    assert (memory(result["pools"][0]["daemonSetOverhead"]), result["exit"]) == (("0", "4Gi"), 1)
    assert codes(result["newFindings"]) == ["WorkloadFitsNowhere"]


@pytest.mark.parametrize(
    "after", [pool(M5), pool(M5, labels={"a": "b"}, taints=[{"key": "c", "effect": "NoSchedule"}])]
)
def test_existing_nodes_do_not_keep_a_daemon_that_the_pool_now_keeps_out(diff, after):
    agent = stored(daemon_set(requests={"memory": "1Gi"}, nodeSelector={"a": "b"}))
    live = [ready_node(labels={"a": "b"}), daemon_pod(generation="7", requests={"memory": "1Gi"})]
    result = diff([pool(M5, labels={"a": "b"}), agent, *live], [after])
    assert memory(result["pools"][0]["daemonSetOverhead"]) == ("1Gi", "0")


def test_workloads_that_stop_fitting(diff):
    base = [
        pool(M5),
        pool(req(TYPE, "In", "r5.large"), name="large", labels={"size": "large"}),
        ready_node(),
        replica("moves", requests={"memory": "6Gi"}),
        replica("stuck", requests={"memory": "100Mi", "cpu": "1900m"}),
        deployment("unmoved", requests={"memory": "6Gi"}),
    ]
    result = diff(base, [daemon_of("1Gi")])
    assert result["workloads"] == [
        {"subject": "Deployment/default/moves", "lostPools": ["general"], "remainingPools": ["large"]},
        {"subject": "Deployment/default/stuck", "lostPools": ["general", "large"], "remainingPools": []},
    ]
    assert [(f["code"], f["subject"]) for f in result["newFindings"]] == [
        ("WorkloadFitsNowhere", "Deployment/default/stuck"),
        ("DaemonSetPodPending", "DaemonSet/default/agent"),
    ]


@pytest.mark.parametrize(("replicas", "errors"), [(1, ["WorkloadFitsNowhere"]), (0, [])])
def test_taking_a_workloads_last_pool_is_an_error_though_files_may_lack_pools(diff, replicas, errors):
    data = karpenter_pool(M5, name="data", labels={"tier": "data"})
    base = [
        karpenter_pool(M5),
        data,
        node_class(),
        deployment(replicas=replicas, nodeSelector={"tier": "data"}),
    ]
    result = diff(base, [], "--without", "nodepool/data")
    assert [f["code"] for f in result["newFindings"] if f["severity"] == "Error"] == errors
    assert result["exit"] == len(errors)


@pytest.mark.parametrize(
    ("spec", "errors"),
    [
        ({"nodeSelector": {"kubernetes.io/hostname": "node-1"}}, []),
        ({"schedulerName": "other", "nodeSelector": {"a": "b"}}, []),
        ({"nodeSelector": {"eks.amazonaws.com/nodegroup": "at-zero"}}, []),
        ({"nodeSelector": {"a": "b"}}, ["WorkloadFitsNowhere"]),
        (spread_over("rack"), ["WorkloadBlocked"]),
    ],
)
def test_a_template_that_leaves_its_pool_is_an_error_only_if_it_is_blocked(diff, spec, errors):
    result = diff(whole(karpenter_pool(M5), ready_node(), deployment()), [deployment(**spec)])
    assert [f["code"] for f in result["newFindings"] if f["severity"] == "Error"] == errors
    assert len(result["newFindings"]) <= 1


def test_a_mended_template_clears_the_finding_on_its_pending_pods(diff):
    base = [
        three_families(),
        deployment(requests={"memory": "8Gi"}),
        replica(on="", requests={"memory": "8Gi"}),
    ]
    assert codes(diff(base, [deployment(requests={"memory": "1Gi"})])["clearedFindings"]) == [
        "WorkloadBreaksMinValues"
    ]


@pytest.mark.parametrize("target", ["ds/agent", "DaemonSet/default/agent"])
def test_removing_a_daemon(diff, target):
    result = diff([pool(M5), *running(daemon_of("1Gi"), "1200Mi")], [], "--without", target)
    assert (result["objects"]["removed"], result["fleet"]["daemonRequests"]["memory"]) == (
        ["DaemonSet/default/agent"],
        "-1200Mi",
    )


def test_pools_come_and_go_with_karpenters(diff):
    base = [
        karpenter_pool(M5),
        node_class(),
        ready_node(),
        deployment(nodeSelector={"karpenter.sh/nodepool": "general"}),
    ]
    renamed = [karpenter_pool(M5, name="new"), node_class(), base[-1]]
    for result in (diff(base, renamed, "--prune"), diff(base, renamed[:1], "--without", "nodepool/general")):
        assert [(entry["name"], entry["change"]) for entry in result["pools"]] == [
            ("general", "Removed"),
            ("new", "Added"),
        ]
        assert (result["objects"]["removed"], result["workloads"][0]["remainingPools"]) == (
            ["KarpenterNodePool/general"],
            [],
        )


def test_a_manifest_with_no_namespace(diff, run):
    base, change = daemon_of("1Gi"), daemon_of("2Gi")
    base["metadata"]["namespace"] = "monitoring"
    del change["metadata"]["namespace"]
    assert (
        "beside DaemonSet/monitoring/agent; if it is meant to replace it, pass -n"
        in run([pool(M5), base], [change]).stderr
    )
    assert memory(diff([pool(M5), base], [change], "-n", "monitoring")["pools"][0]["daemonSetOverhead"]) == (
        "1Gi",
        "2Gi",
    )


def test_markdown_is_a_comment_in_which_names_stay_text(run):
    base = [three_families(name="a|<b>@team"), daemon_of("1Gi")]
    result = run(base, [daemon_of("4Gi")], "-o", "markdown")
    assert (result.exit_code, result.stdout.splitlines()[0]) == (
        1,
        "### poolfit: This change brings 1 new Error.",
    )
    assert "| c5.large | 0 | 1630m | 2090Mi → -982Mi | 28 |" in result.stdout
    assert ("a&#124;&#60;b&#62;&#64;team" in result.stdout, "<b>" in result.stdout) == (True, False)
    assert run(base, [daemon_of("4Gi")], "--ignore", "MinValuesUnsatisfied").exit_code == 0


@pytest.mark.parametrize(
    ("base", "change", "arguments", "message"),
    [
        ([pool(M5)], [], [], "give the change"),
        ([pool(M5), daemon_set()], [], ["--without", "ds/agnet"], "names no object"),
        ([daemon_set()], [daemon_of("1Gi")], [], "holds no NodePool"),
        (
            [pool(M5)],
            [daemon_set(containers=[container(limits={"memory": "1GB"})])],
            [],
            "change.yaml:1: DaemonSet/default/agent",
        ),
    ],
)
def test_bad_input(run, base, change, arguments, message):
    result = run(base, change, *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "selector", [{}, {"node.kubernetes.io/instance-type": "c5.large"}], ids=["there", "moved"]
)
def test_a_changed_daemon_keeps_what_a_webhook_adds_to_its_pods(diff, selector):
    base = [three_families(), ready_node(), daemon_set(requests={"memory": "1Gi"})]
    base.append(daemon_pod(requests={"memory": "2560Mi"}))
    result = diff(base, [daemon_set(requests={"memory": "2Gi"}, nodeSelector=selector)])
    overhead = result["pools"][0]["daemonSetOverhead"]
    assert (overhead["before"]["memory"], overhead["after"]["memory"]) == ("2560Mi", "3584Mi")
    assert (result["newFindings"][0]["code"], result["exit"]) == ("MinValuesUnsatisfied", 1)
    assert diff(base, [daemon_set(requests={"memory": "2560Mi"})])["pools"] == []
