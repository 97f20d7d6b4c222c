"""Which pools a cluster implies, and pools that are learnt from their Nodes."""

import pytest

from tests.builders import (
    TYPE,
    address,
    alarms,
    analysis_of,
    cluster_of,
    condition,
    daemon_set,
    findings,
    follower,
    karpenter_pool,
    own_pool,
    pool,
    ready_node,
    report,
    req,
    rows,
    static_pod,
)

EKS = {"eks.amazonaws.com/nodegroup": "web"}
GKE = {"cloud.google.com/gke-nodepool": "web"}
AKS = {"kubernetes.azure.com/agentpool": "web"}


def missing(*manifests):
    return {entry["metadata"]["name"]: entry for entry in cluster_of(*manifests).discovery_plan().missing}


def obsolete(*manifests):
    return [entry.name for entry in cluster_of(*manifests).discovery_plan().obsolete]


def discovered(*manifests):
    (manifest,) = missing(*manifests).values()
    return report(manifest, *manifests)


def test_each_source_gets_one_pool_and_then_nothing_is_left_to_do():
    sources = [
        karpenter_pool(name="web"),
        ready_node("a", group=EKS),
        ready_node("b", group=EKS),
        ready_node("c", group={"eks.amazonaws.com/nodegroup": "GPU_Nodes"}),
        ready_node("d", labels=AKS),  # Karpenter's node belongs to no group
    ]
    pools = missing(*sources)
    assert list(pools) == ["web", "gpu-nodes", "web-eks"]
    assert pools["web"]["spec"] == {"karpenterNodePoolRef": {"name": "web"}}
    assert pools["web-eks"]["spec"] == {"nodeSelector": {"matchLabels": EKS}, "catalog": {"source": "Nodes"}}
    assert (missing(*sources, *pools.values()), obsolete(*sources, *pools.values())) == ({}, [])
    assert obsolete(*pools.values()) == ["web"]  # a group may only be at zero


def test_a_users_pool_is_never_touched_and_can_stand_in_for_a_generated_one():
    source = karpenter_pool()
    assert list(missing(source, pool())) == ["general-karpenter"]
    mine = follower() | {"metadata": {"name": "mine"}}
    assert (missing(source, mine), obsolete(mine)) == ({}, [])
    assert obsolete(source, mine, missing(source)["general"]) == ["general"]
    assert missing(ready_node(group=EKS), pool(nodeSelector={"matchLabels": EKS})) == {}


def test_what_a_user_has_made_of_a_generated_pool():
    following, group = missing(karpenter_pool())["general"], missing(ready_node(group=GKE))["web"]
    assert obsolete(group, pool(name="mine", nodeSelector={"matchLabels": GKE})) == ["web"]
    for manifest in (following, group):
        manifest["spec"]["limits"] = {"cpu": "10"}
    assert obsolete(following, group) == ["general"]
    assert obsolete(following, karpenter_pool(), follower() | {"metadata": {"name": "mine"}}) == []
    assert obsolete(following | {"spec": {"template": {}}}) == []


@pytest.mark.parametrize(
    ("group", "image", "profile", "accurate"),
    [
        (EKS, "Bottlerocket OS 1.30.0 (aws-k8s-1.34)", "Bottlerocket", "True"),
        (EKS, "Ubuntu 24.04", "None", "Unknown"),
        (GKE, "Container-Optimized OS from Google", "GKE", "True"),
        (AKS, "Ubuntu 22.04", "AKS", "True"),
    ],
)
def test_a_group_has_its_nodes_own_figures_and_its_own_reservations_are_no_alarm(
    group, image, profile, accurate
):
    status = discovered(ready_node(group=group, image=image, allocatable={"memory": "5Gi"}), daemon_set())
    row = rows(status)["m5.large"]
    assert status["resolved"]["profile"] == profile
    assert row["source"] == "Observed"
    assert row["available"]["memory"] == "5Gi"
    assert (alarms(status), [key for key in row if key.startswith("karpenter")]) == ([], [])
    assert [(entry["type"], entry["status"]) for entry in status["conditions"]] == [
        ("Ready", "True"),
        ("MinValuesSatisfied", "Unknown"),
        ("DaemonSetsFit", "True"),
        ("PredictionAccurate", accurate),
    ]


def test_a_profile_that_the_user_claims_is_held_to_the_nodes():
    manifest = own_pool(
        nodeSelector={"matchLabels": GKE}, catalog={"source": "Nodes"}, node={"profile": "GKE"}
    )
    assert alarms(report(manifest, ready_node(group=GKE, allocatable={"memory": "5Gi"}))) == [
        "AllocatableDrift"
    ]


def test_a_groups_labels_lasting_taints_and_static_pods_are_learnt():
    gpu, cordoned = (
        {"key": key, "effect": "NoSchedule"} for key in ("gpu", "ToBeDeletedByClusterAutoscaler")
    )
    tolerant = {"tolerations": [{"key": "gpu", "operator": "Exists"}]}
    status = discovered(
        ready_node(group=GKE, instance_type="g2-standard-4", labels={"a": "b"}, taints=[gpu, cordoned]),
        daemon_set("selected", nodeSelector={"a": "b"}, **tolerant),
        daemon_set("kube-proxy", nodeSelector={"ds-ready": "true"}, **tolerant),
        daemon_set("intolerant"),
        static_pod("kube-proxy", requests={"cpu": "100m"}),
    )
    row = rows(status)["g2-standard-4"]
    assert (row["daemonSets"], row["available"]["cpu"]) == (
        ["default/selected", "default/kube-proxy"],
        "1830m",
    )
    assert findings(status, "DaemonSetUndecidable") == []


def test_a_group_with_no_node_raises_no_alarm():
    status = report(own_pool(nodeSelector={"matchLabels": EKS}, catalog={"source": "Nodes"}))
    assert status["summary"] == "No type judged"
    assert status["findings"] == []
    assert condition(status, "Ready")["status"] == "True"


def test_a_karpenter_pool_that_cannot_be_read_keeps_its_follower_which_says_why():
    cluster, broken = cluster_of(follower()), karpenter_pool(req(TYPE, "In"))
    with pytest.raises(ValueError, match="operator In needs"):
        cluster.put(*address(broken), broken)
    ready = analysis_of(cluster).reports["general"].ready
    assert (ready.status, "KarpenterNodePool/general cannot be read" in ready.message) == ("False", True)


def test_a_template_that_is_merged_onto_a_groups_pool_does_not_pass_in_silence():
    merged = pool(
        req(TYPE, "In", "c5.large", minValues=1),
        nodeSelector={"matchLabels": EKS},
        catalog={"source": "Nodes"},
    )
    status = report(merged, ready_node(group=EKS))
    assert [finding["code"] for finding in status["findings"]] == ["NoUsableInstanceTypes", "AssumptionMade"]
