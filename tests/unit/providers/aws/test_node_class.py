"""Following Karpenter's objects, and what Karpenter itself counts."""

import pytest

from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    SUBNETS,
    TYPE,
    ZONE,
    affinity,
    alarms,
    condition,
    container,
    daemon_pod,
    daemon_set,
    findings,
    followed,
    karpenter_pool,
    limit_range,
    node_class,
    pod_level_daemon,
    pool,
    ready_node,
    report,
    req,
    rows,
    runtime_class,
)

M5 = req(TYPE, "In", "m5.large")


def volume(device, size, **more):
    return {"deviceName": device, "ebs": {"volumeSize": size}, **more}


def assumed(status):
    return " ".join(finding["message"] for finding in findings(status, "AssumptionMade"))


def test_a_plain_pool_and_class_need_no_assumption():
    status = followed(karpenter_pool(M5, limits={"cpu": 10}), node_class(), ready_node())
    assert status["resolved"] == {
        "profile": "AL2023",
        "catalog": "EC2",
        "region": "us-east-1",
        "kubernetesVersion": "1.34",
    }
    assert (assumed(status), status["usage"]["remainingLimits"]) == ("", {"cpu": "8"})


@pytest.mark.parametrize(
    ("manifest", "profile"),
    [
        (node_class("al2@v20240807"), "AL2"),
        (node_class("bottlerocket@latest"), "Bottlerocket"),
        (node_class("windows2019@latest"), "Windows"),
        (node_class(amiFamily="Custom"), "Custom"),
        (node_class(amiFamily="Bottlerocket", amiSelectorTerms=[{"id": "ami-1"}]), "Bottlerocket"),
    ],
)
def test_the_profile_follows_the_family_or_else_the_alias(manifest, profile):
    assert followed(karpenter_pool(M5), manifest)["resolved"]["profile"] == profile


def test_a_windows_pool_has_its_own_labels_and_no_arm_type():
    build = {"node.kubernetes.io/windows-build": "10.0.17763", "kubernetes.io/os": "windows"}
    status = followed(
        karpenter_pool(req(TYPE, "In", "m5.large", "m6g.large"), req("kubernetes.io/os", "In", "windows")),
        node_class("windows2019@latest"),
        daemon_set("windows", nodeSelector=build),
        daemon_set("linux", nodeSelector={"kubernetes.io/os": "linux"}),
    )
    assert {name: row["daemonSets"] for name, row in rows(status).items()} == {
        "m5.large": ["default/windows"]
    }


DISKS = {
    "the default": (node_class(), "m5d.large", "20Gi"),
    "the family's device": (
        node_class(blockDeviceMappings=[volume("/dev/xvda", "100Gi")]),
        "m5.large",
        "100Gi",
    ),
    "another device": (node_class(blockDeviceMappings=[volume("/dev/xvdb", "100Gi")]), "m5.large", "20Gi"),
    "Bottlerocket's data volume": (
        node_class(
            "bottlerocket@latest",
            blockDeviceMappings=[volume("/dev/xvda", "4Gi"), volume("/dev/xvdb", "80G")],
        ),
        "m5.large",
        "80G",
    ),
    "the root volume": (
        node_class(
            blockDeviceMappings=[volume("/dev/xvda", "30Gi"), volume("/dev/sdf", "1Ti", rootVolume=True)]
        ),
        "m5.large",
        "1Ti",
    ),
    "Custom's last": (
        node_class(amiFamily="Custom", blockDeviceMappings=[volume("a", "30Gi"), volume("b", "40Gi")]),
        "m5.large",
        "40Gi",
    ),
    "RAID0": (node_class(instanceStorePolicy="RAID0"), "m5d.large", "75G"),
    "RAID0 with no local disk": (node_class(instanceStorePolicy="RAID0"), "m5.large", "20Gi"),
}


@pytest.mark.parametrize(("manifest", "name", "size"), DISKS.values(), ids=DISKS)
def test_ephemeral_storage(manifest, name, size):
    status = followed(karpenter_pool(req(TYPE, "In", name)), manifest)
    assert rows(status)[name]["capacity"]["ephemeral-storage"] == size


def test_zones_are_those_of_the_subnets_under_the_accounts_own_names():
    # use1-az3 sells no m5, whatever an account calls it.
    subnets = [{"zone": "us-east-1a", "zoneID": "use1-az3"}, {"zone": "us-east-1e", "zoneID": "use1-az1"}]
    status = followed(
        karpenter_pool(M5, req(ZONE, "Exists", minValues=2)), node_class(status={"subnets": subnets})
    )
    assert status["minValues"][0]["values"] == ["us-east-1e"]


def test_reserved_capacity_is_what_the_class_has_found():
    reservations = [{"instanceType": "c5.large", "availabilityZone": "us-east-1b"}]
    manifest = node_class(status={"subnets": SUBNETS, "capacityReservations": reservations})
    status = followed(karpenter_pool(req(CAPACITY_TYPE, "In", "reserved")), manifest)
    assert (list(rows(status)), assumed(status)) == (["c5.large"], "")


def test_spec_node_overrides_the_class_key_by_key_and_karpenter_does_not_see_it():
    manifest = node_class(kubelet={"maxPods": 50, "kubeReserved": {"cpu": "200m", "memory": "1Gi"}})
    status = followed(karpenter_pool(M5), manifest, node={"kubelet": {"kubeReserved": {"memory": "2Gi"}}})
    row = rows(status)["m5.large"]
    assert [row["allocatable"][name] for name in ("cpu", "memory", "pods")] == ["1800m", "5429Mi", "50"]
    assert (row["karpenterAllocatable"]["memory"], len(findings(status, "LaunchLoopRisk"))) == ("6453Mi", 1)


UNREAD = {
    "spec.userData": node_class(userData="#!/bin/bash\n./tune.sh"),
    "spec.kubelet.maxPods": node_class(kubelet={"maxPods": "min(110, max_pods)"}),
    "spec.kubelet.kubeReserved.memory": node_class(
        kubelet={"kubeReserved": {"memory": "11 * max_pods + 255"}}
    ),
    "spec.blockDeviceMappings[0]": node_class(blockDeviceMappings=[{"ebs": {"snapshotID": "snap-1"}}]),
    "spec.placementGroupSelector": node_class(placementGroupSelector={"name": "close"}),
    "spec.novelty": node_class(novelty={"enabled": True}),
    "status.amis": node_class(amiFamily="AL2023", amiSelectorTerms=[{"id": "ami-1"}]),
    "spec.amiFamily": node_class(amiFamily="AL2030"),
    "Custom image": node_class(amiFamily="Custom"),
    "status.subnets": node_class(status={}),
}


def stored(manifest):
    """As a cluster with a newer release of Karpenter has it."""
    return manifest | {"metadata": manifest["metadata"] | {"uid": "a"}}


@pytest.mark.parametrize(("words", "manifest"), UNREAD.items(), ids=UNREAD)
def test_what_cannot_be_evaluated_is_named_without_alarm(words, manifest):
    status = followed(karpenter_pool(M5), stored(manifest))
    assert (words in assumed(status), alarms(status)) == (True, [])


def test_an_expression_costs_only_its_own_value_and_can_be_given_instead():
    manifest = node_class(kubelet={"kubeReserved": {"cpu": "1", "memory": "vcpus * 512"}, "newSetting": 1})
    given = {"kubelet": {"kubeReserved": {"memory": "1Gi"}}}
    status = followed(karpenter_pool(M5), stored(manifest), node=given)
    row = rows(status)["m5.large"]
    assert row["allocatable"]["cpu"] == "1"
    assert row["karpenterAllocatable"]["memory"] == "6453Mi"
    assert alarms(status) == []


def test_a_missing_class_is_a_warning_until_the_nodes_are_described():
    status = followed(karpenter_pool(M5))
    assert (alarms(status), "EC2NodeClass/default was not found" in assumed(status)) == (
        ["AssumptionMade"],
        True,
    )
    assert alarms(followed(karpenter_pool(M5), node={"profile": "AL2023"})) == []


def test_another_providers_pool_is_learnt_from_its_nodes():
    manifest = karpenter_pool(req("karpenter.azure.com/sku-family", "In", "D", "E", minValues=2))
    manifest["spec"]["template"]["spec"]["nodeClassRef"] |= {
        "group": "karpenter.azure.com",
        "kind": "AKSNodeClass",
    }
    status = followed(manifest, node_class(), ready_node(instance_type="Standard_D2s_v5"))
    assert (list(rows(status)), alarms(status)) == (["Standard_D2s_v5"], ["AssumptionMade"])
    assert condition(status, "MinValuesSatisfied")["status"] == "Unknown"


def test_a_stored_pool_of_a_newer_karpenter_is_followed():
    manifest = karpenter_pool(M5, req("karpenter.k8s.aws/instance-novelty", "In", "true"), novelty=1)
    manifest["metadata"]["uid"] = "stored"
    status = followed(manifest, node_class())
    assert list(rows(status)) == ["m5.large"]
    assert "instance-novelty" in assumed(status)
    assert alarms(status) == []


def test_a_type_that_runs_but_is_not_in_the_catalog_is_no_alarm():
    running = ready_node(instance_type="g99.xlarge", labels={FAMILY: "g99"})
    status = followed(karpenter_pool(req(FAMILY, "In", "g99")), node_class(), running)
    assert (rows(status)["g99.xlarge"]["source"], alarms(status)) == ("Observed", [])
    assert "lacks g99.xlarge" in assumed(status)


def cpu(name="agent", amount="100m", **spec):
    return daemon_set(name, requests={"cpu": amount}, **spec)


NOT_READY = [{"key": "node.kubernetes.io/not-ready", "effect": "NoExecute"}]
SANDBOX = runtime_class(overhead={"podFixed": {"cpu": "250m"}})

# The pool, the other objects, the cpu that daemons really take, and what Karpenter sets aside.
OVERHEADS = {
    "provider-aws#1573: a limit alone": (
        pool(M5),
        [daemon_set(containers=[container(limits={"cpu": "500m"})])],
        "500m",
        "500m",
    ),
    "karpenter#2325: a pod-level limit alone": (pool(M5), [pod_level_daemon("1Gi")], "300m", "0"),
    "provider-aws#4392: a RuntimeClass": (
        pool(M5),
        [cpu(runtimeClassName="sandbox"), SANDBOX],
        "350m",
        "100m",
    ),
    "a LimitRange": (
        pool(M5),
        [daemon_set(), limit_range({"type": "Container", "max": {"cpu": "1"}})],
        "1",
        "0",
    ),
    "daemons that exclude each other": (
        pool(M5),
        [cpu(kind, nodeSelector={CAPACITY_TYPE: kind}) for kind in ("spot", "on-demand")],
        "100m",
        "200m",
    ),
    "a zone that the pool rules out": (
        pool(M5, req(ZONE, "In", "us-east-1a")),
        [cpu(nodeSelector={ZONE: "us-east-1b"})],
        "0",
        "0",
    ),
    "another type": (pool(M5), [cpu(nodeSelector={FAMILY: "c5"})], "0", "0"),
    "a later term": (
        pool(M5),
        [cpu(affinity=affinity(*([req(FAMILY, "In", f)] for f in ("c5", "m5"))))],
        "100m",
        "100m",
    ),
    "a label gained after boot": (
        pool(M5, node={"labels": {"a": "b"}}),
        [cpu(nodeSelector={"a": "b"})],
        "100m",
        "0",
    ),
    "NotIn on such a label": (
        pool(M5, node={"labels": {"a": "b"}}),
        [cpu(affinity=affinity([req("a", "NotIn", "b")]))],
        "0",
        "100m",
    ),
    "a template label": (pool(M5, labels={"a": "b"}), [cpu(nodeSelector={"a": "b"})], "100m", "100m"),
    "matchFields": (
        pool(M5),
        [cpu(affinity=affinity({"matchFields": [req("metadata.name", "In", "a")]}))],
        "0",
        "100m",
    ),
    "the controller's toleration": (pool(M5, taints=NOT_READY), [cpu()], "100m", "0"),
    "which a pod shows": (
        pool(M5, taints=NOT_READY),
        [cpu(), daemon_pod(requests={"cpu": "100m"})],
        "100m",
        "100m",
    ),
    "a resource claim": (pool(M5), [cpu(resourceClaims=[{"name": "gpu"}])], "100m", "0"),
    "the newest pod, of any template": (
        pool(M5),
        [
            cpu(),
            daemon_pod(node_name="a", requests={"cpu": "700m"}, generation="0"),
            daemon_pod(node_name="b", requests={"cpu": "50m"}, generation="0", created="2"),
        ],
        "100m",
        "50m",
    ),
}


@pytest.mark.parametrize(("manifest", "others", "real", "theirs"), OVERHEADS.values(), ids=OVERHEADS)
def test_karpenters_overhead_beside_the_real_one(manifest, others, real, theirs):
    row = rows(report(manifest, *others))["m5.large"]
    assert (row["daemonSetOverhead"]["cpu"], row["karpenterDaemonSetOverhead"]["cpu"]) == (real, theirs)


def test_a_pool_that_karpenter_does_not_launch_has_no_overhead_of_karpenters():
    status = report(pool(M5, nodeSelector={"matchLabels": {"group": "a"}}), pod_level_daemon("1Gi"))
    assert ("karpenterDaemonSetOverhead" in rows(status)["m5.large"], alarms(status)) == (False, [])
