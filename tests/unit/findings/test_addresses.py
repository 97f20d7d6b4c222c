import pytest

from tests.builders import (
    TYPE,
    aws_node,
    container,
    findings,
    followed,
    karpenter_pool,
    node_class,
    pod,
    ready_node,
    req,
    rows,
)
from tests.commands import explained, pool_status

POD_ENI = "vpc.amazonaws.com/pod-eni"
PREFIXES = {"ENABLE_PREFIX_DELEGATION": "true"}
CUSTOM = {"AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG": "true"}
TRUNKS = {"ENABLE_POD_ENI": "true"}
NEEDS_A_BRANCH = pod(on="", containers=[container(limits={POD_ENI: 1})])


def objects(name, *others, **kubelet):
    return [karpenter_pool(req(TYPE, "In", name)), node_class(kubelet=kubelet), *others]


def severities(code, manifests, *flags):
    return [finding["severity"] for finding in findings(pool_status(manifests, *flags), code)]


@pytest.mark.parametrize(
    ("name", "variables", "addresses"),
    [
        ("t3.medium", {}, 17),
        ("t3.medium", PREFIXES, 242),
        ("t2.medium", PREFIXES, 17),  # Xen
        ("m5.metal", PREFIXES, 11762),
        ("m5.large", CUSTOM, 20),
        ("m5.large", TRUNKS, 20),
        ("t3.medium", TRUNKS, 17),
        ("m5.large", CUSTOM | TRUNKS | PREFIXES, 146),
        ("m5.large", {"MAX_ENI": "1"}, 11),
        ("m5.large", {"MAX_ENI": "-1"}, 29),
        ("m5.large", {"ENABLE_IPv6": "true"}, None),
    ],
)
def test_the_addresses_that_a_node_has(name, variables, addresses):
    assert rows(pool_status(objects(name, aws_node(**variables))))[name].get("podAddresses") == addresses


def from_a_config_map():
    manifest = aws_node()
    manifest["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"configMapRef": {"name": "cni"}}]
    return manifest


def kept_off():
    manifest = aws_node()
    manifest["spec"]["template"]["spec"]["nodeSelector"] = {"cni": "never"}
    return manifest


@pytest.mark.parametrize(
    ("name", "others", "expected"),
    [
        ("t3.medium", [aws_node()], ["Warning"]),
        ("t3.medium", [aws_node(**PREFIXES)], []),
        ("t2.medium", [aws_node(**PREFIXES)], ["Warning"]),
        ("t3.medium", [], ["Info"]),
        ("t3.medium", [from_a_config_map()], ["Info"]),
        ("t2.medium", [], ["Warning"]),
        ("t2.medium", [from_a_config_map()], ["Info"]),
        ("t3.medium", [kept_off()], []),
        ("m5.4xlarge", [aws_node()], []),
    ],
)
def test_more_slots_than_addresses(name, others, expected):
    assert severities("MaxPodsExceedsAddresses", objects(name, *others, maxPods=110)) == expected


def test_in_a_whole_cluster_without_the_daemon_set_another_cni_may_allow_it():
    (finding,) = findings(followed(*objects("t2.medium", maxPods=110)), "MaxPodsExceedsAddresses")
    assert finding["severity"] == "Info"


def test_a_variable_that_cannot_be_read_is_named():
    (finding,) = findings(pool_status(objects("m5.large", aws_node(ENABLE_POD_ENI="$(X)"))), "AssumptionMade")
    assert "ENABLE_POD_ENI" in finding["message"]


def test_custom_networking_needs_a_reserved_interface():
    manifests = objects("m5.large", aws_node(**CUSTOM))
    (finding,) = findings(pool_status(manifests), "MaxPodsExceedsAddresses")
    assert "29 pod slots, and the CNI can address 20" in finding["message"]
    assert severities("MaxPodsExceedsAddresses", manifests, "--karpenter-setting", "RESERVED_ENIS=1") == []


def test_prefix_delegation_that_max_pods_does_not_use():
    (finding,) = findings(pool_status(objects("r8gd.medium", aws_node(**PREFIXES))), "PrefixDelegationUnused")
    assert "at most 8 pods, where 98 are possible" in finding["message"]
    on_ipv6 = objects("m5.large", aws_node(**PREFIXES, ENABLE_IPv6="true"))
    assert severities("PrefixDelegationUnused", on_ipv6) == ["Info"]
    quiet = (
        objects("r8gd.medium", aws_node(**PREFIXES), maxPods=98),
        objects("r8gd.medium", aws_node()),
        objects("t2.medium", aws_node(**PREFIXES)),
        objects("m5.4xlarge", aws_node(**PREFIXES)),
    )
    assert [severities("PrefixDelegationUnused", manifests) for manifests in quiet] == [[]] * 4


@pytest.mark.parametrize(
    ("name", "others", "launchable"),
    [
        ("m5.large", [aws_node(**TRUNKS)], True),
        ("m5.large", [], None),
        ("m5.large", [aws_node()], False),
        ("t3.large", [aws_node(**TRUNKS)], False),
        ("t3.large", [], False),
        ("m5.large", [aws_node(**TRUNKS), ready_node()], False),
        ("m5.xlarge", [ready_node(capacity={POD_ENI: "9"}, allocatable={POD_ENI: "9"})], True),
    ],
)
def test_a_pod_that_needs_an_interface_of_its_own(name, others, launchable):
    assert explained(objects(name, *others, NEEDS_A_BRANCH)).get("launchable") is launchable


def test_an_observed_count_wins_over_the_rule():
    running = ready_node(capacity={POD_ENI: "4"}, allocatable={POD_ENI: "4"})
    for others, count in (([], "9"), ([running], "4")):
        row = rows(pool_status(objects("m5.large", aws_node(**TRUNKS), *others)))["m5.large"]
        assert (row["allocatable"][POD_ENI], row["karpenterAllocatable"][POD_ENI]) == (count, "9")


def test_karpenter_launches_in_vain_when_the_cni_makes_no_trunk():
    (finding,) = findings(pool_status(objects("m5.large", aws_node(), NEEDS_A_BRANCH)), "LaunchLoopRisk")
    assert (finding["severity"], "Set ENABLE_POD_ENI on aws-node" in finding["message"]) == ("Error", True)


def test_an_efa_only_interface_holds_no_pods():
    kinds = ("interface", "efa-only")
    interfaces = [
        {"networkCardIndex": 0, "deviceIndex": n, "interfaceType": kind} for n, kind in enumerate(kinds)
    ]
    manifests = [karpenter_pool(req(TYPE, "In", "c5n.18xlarge")), node_class(networkInterfaces=interfaces)]
    row = rows(pool_status(manifests))["c5n.18xlarge"]
    for node_of in ("allocatable", "karpenterAllocatable"):
        assert (row[node_of]["pods"], row[node_of]["vpc.amazonaws.com/efa"]) == ("688", "1")
