"""From a node class's user data to the two nodes."""

import json

import pytest

from tests.builders import (
    FAMILY,
    TYPE,
    aws_node,
    container,
    deployment,
    env,
    findings,
    karpenter_pod,
    karpenter_pool,
    node_class,
    overlay,
    pending,
    req,
    rows,
)
from tests.commands import explained, output_of, pool_status, poolfit, saved

M5 = req(TYPE, "In", "m5.large")
BOTTLEROCKET = "bottlerocket@latest"
EVICTION = '[settings.kubernetes.eviction-hard]\n"memory.available" = "5%"\n'


def node_config(**kubelet):
    return json.dumps(
        {"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": {"kubelet": kubelet}}
    )


def test_an_eviction_threshold_that_karpenter_does_not_see_is_a_launch_loop():
    objects = [karpenter_pool(req(TYPE, "In", "c5.large")), node_class(BOTTLEROCKET, userData=EVICTION)]
    status = pool_status([*objects, pending(memory="3048Mi")])
    (finding,) = findings(status, "LaunchLoopRisk")
    assert finding["severity"] == "Error"
    assert "3114Mi of allocatable memory, not 3024Mi. It does not read user data" in finding["message"]
    assert {"name": "evictionHard.memory.available", "value": "5%", "source": "user data"} in status[
        "settings"
    ]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"userData": node_config(config={"kubeReserved": {"memory": "2Gi"}})}, ("1930m", "5429Mi", "29")),
        (
            {
                "userData": node_config(config={"kubeReserved": {"memory": "2Gi"}}),
                "kubelet": {"kubeReserved": {"memory": "574Mi"}},
            },
            ("1930m", "6903Mi", "29"),
        ),
        ({"userData": node_config(flags=["--reserved-cpus=0", "--max-pods=7"])}, ("1", "6903Mi", "7")),
        ({"userData": node_config(flags=["--kube-reserved=memory=1Gi"])}, ("2", "6453Mi", "29")),
        ({"userData": node_config(maxPodsExpression="max_pods * 2")}, ("1930m", "6584Mi", "29")),
        (
            {
                "amiFamily": "AL2",
                "userData": "#!/bin/bash\n/etc/eks/bootstrap.sh c --kubelet-extra-args '--max-pods=9'",
            },
            ("1930m", "6903Mi", "9"),
        ),
        (
            {"amiFamily": "Custom", "userData": "[settings.kubernetes]\nmax-pods = 110"},
            ("1930m", "6012Mi", "110"),
        ),
    ],
)
def test_user_data_moves_only_the_node_that_boots(spec, expected):
    row = rows(pool_status([karpenter_pool(M5), node_class(**spec)]))["m5.large"]
    figures = ("cpu", "memory", "pods")
    assert tuple(map(row["allocatable"].get, figures)) == expected
    assert tuple(map(row["karpenterAllocatable"].get, figures)) == ("1930m", "6903Mi", "29")


def test_user_data_is_blamed_only_for_the_resource_that_it_moves():
    on_disk = node_class(userData=node_config(config={"evictionHard": {"nodefs.available": "11%"}}))
    status = pool_status(
        [karpenter_pool(M5), on_disk], "--karpenter-setting", "VM_MEMORY_OVERHEAD_PERCENT=0.02"
    )
    message = findings(status, "LaunchLoopRisk")[0]["message"]
    assert ("VM_MEMORY_OVERHEAD_PERCENT is too low" in message, "user data" in message) == (True, False)


def test_room_that_only_user_data_frees_gets_no_node_launched():
    frees = node_class(userData=node_config(config={"kubeReserved": {"memory": "100Mi"}}))
    answer = explained([karpenter_pool(M5), frees, pending(memory="7300Mi")])
    assert (answer["launchable"], answer["removedBy"]) == (False, "Karpenter's estimate")
    assert "believes that it leaves 6903Mi of memory. It reads only the node class" in answer["message"]


@pytest.mark.parametrize(
    ("manifest", "code", "words"),
    [
        (node_class(BOTTLEROCKET, userData="#!/bin/bash\nyum update"), "InvalidUserData", "TOML"),
        (node_class(userData="#!/bin/bash\n./tune.sh"), "AssumptionMade", "script"),
        (node_class(BOTTLEROCKET, userData="settings.kubernetes.max-pods = 5"), "AssumptionMade", "max-pods"),
    ],
)
def test_what_is_invalid_not_followed_or_overwritten_is_said(manifest, code, words):
    status = pool_status([karpenter_pool(M5), manifest])
    (finding,) = status["findings"]
    assert (finding["code"], finding["subject"], words in finding["message"]) == (
        code,
        "EC2NodeClass/default",
        True,
    )
    assert rows(status)["m5.large"]["allocatable"]["pods"] == "29"


def test_a_snapshot_keeps_the_settings_and_none_of_the_text(tmp_path):
    secret = "hunter2"
    unrelated = deployment(containers=[container(env=env(RESERVED_ENIS="77777", ENABLE_POD_ENI="true"))])
    objects = [
        karpenter_pool(M5),
        node_class(BOTTLEROCKET, userData=f'settings.motd = "{secret}"\n{EVICTION}'),
        karpenter_pod(RESERVED_ENIS="1", TOKEN=secret, MIN_VALUES_POLICY=secret),
        aws_node(ENABLE_PREFIX_DELEGATION="true", KEY=secret),
        overlay(price="1"),
        unrelated,
    ]
    snapshot = output_of("snapshot", objects)
    assert [
        text for text in (secret, "77777", "ENABLE_POD_ENI", "TOKEN") if text in json.dumps(snapshot)
    ] == []
    assert pool_status([snapshot]) == pool_status(objects)
    assert output_of("snapshot", [snapshot]) == snapshot
    same = output_of("diff", [snapshot], "--with", saved(tmp_path, objects[1]))
    assert same["pools"] == []


def test_kubelet_config_says_where_each_value_is_from(tmp_path):
    manifest = node_class(BOTTLEROCKET, userData=EVICTION, kubelet={"maxPods": 50})
    arguments = (
        "general",
        "--instance-type",
        "m5.large",
        "-f",
        saved(tmp_path, karpenter_pool(M5), manifest),
    )
    result = poolfit("kubelet-config", *arguments, "--sources")
    assert result.stdout == poolfit("kubelet-config", *arguments).stdout
    assert {
        "source: maxPods: node class",
        "source: kubeReserved.memory: the image Bottlerocket",
        "source: evictionHard.memory.available: user data",
    } <= set(result.stderr.splitlines())


@pytest.mark.parametrize(("family", "has_disks"), [("i3en", True), ("m5", False)])
def test_a_pod_that_needs_more_disk_is_told_of_raid0_and_the_volume(family, has_disks):
    needy, choice = pending(**{"ephemeral-storage": "500Gi"}), karpenter_pool(req(FAMILY, "In", family))
    message = explained([choice, node_class(), needy])["message"]
    assert ("RAID0" in message, "larger volume" in message, "allow types" in message) == (
        has_disks,
        True,
        False,
    )
    assert explained([choice, node_class(instanceStorePolicy="RAID0"), needy])["launchable"] is has_disks
