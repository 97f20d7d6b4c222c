import pytest

from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    SUBNETS,
    TYPE,
    affinity,
    container,
    env,
    findings,
    follower,
    karpenter_deployment,
    karpenter_pod,
    karpenter_pool,
    node_class,
    pod,
    pool,
    ready_node,
    req,
    rows,
)
from tests.commands import output_of, pool_status, poolfit, saved

POOL = [karpenter_pool(req(TYPE, "In", "m5.large"), req(FAMILY, "Exists", minValues=2)), node_class()]
USUAL = {"MIN_VALUES_POLICY": "BestEffort", "VM_MEMORY_OVERHEAD_PERCENT": "0.04", "RESERVED_ENIS": "1"}


def in_force(*others, flags=()):
    status = pool_status([*POOL, *others], *(f"--karpenter-setting={flag}" for flag in flags))
    believed = rows(status)["m5.large"]["karpenterAllocatable"]
    return status["minValues"][0]["policy"], believed["memory"], believed["pods"]


def with_container(**fields):
    manifest = karpenter_pod(RESERVED_ENIS="2")
    manifest["spec"]["containers"][0] |= fields
    manifest["spec"]["containers"].insert(0, container("sidecar", env=env(RESERVED_ENIS="3")))
    return manifest


@pytest.mark.parametrize("make", [karpenter_pod, karpenter_deployment])
def test_the_controllers_variables_apply(make):
    assert in_force() == ("Strict", "6903Mi", "29")
    assert in_force(make(**USUAL)) == ("BestEffort", "7190Mi", "20")
    assert rows(pool_status([*POOL, make(**USUAL)]))["m5.large"]["allocatable"]["pods"] == "20"


def test_a_flag_wins_then_the_deployment_then_the_newest_pod():
    pods = karpenter_pod("b", created="1"), karpenter_pod("a", created="2", RESERVED_ENIS="1")
    assert in_force(*pods)[2] == "20"
    assert in_force(*pods, karpenter_deployment(RESERVED_ENIS="2"))[2] == "11"
    assert in_force(karpenter_deployment(**USUAL), flags=["RESERVED_ENIS=0"]) == (
        "BestEffort",
        "7190Mi",
        "29",
    )


@pytest.mark.parametrize("arguments", [["--reserved-enis=1"], ["-reserved-enis", "1"]])
def test_the_controllers_own_flags_win_over_its_variables(arguments):
    assert (in_force(with_container())[2], in_force(with_container(args=arguments))[2]) == ("11", "20")


def test_a_policy_that_a_pool_states_wins_and_a_node_group_has_none_of_these():
    assert in_force(karpenter_pod(**USUAL), follower(minValuesPolicy="Strict"))[0] == "Strict"
    group = pool(req(TYPE, "In", "m5.large"), nodeSelector={"matchLabels": {"group": "a"}})
    assert rows(pool_status([group, karpenter_pod(**USUAL)]))["m5.large"]["allocatable"]["pods"] == "29"


@pytest.mark.parametrize(
    "entry", [{"value": "$(OTHER)"}, {"valueFrom": {"configMapKeyRef": {"name": "a", "key": "b"}}}]
)
def test_a_value_that_cannot_be_read_is_an_assumption(entry):
    status = pool_status([*POOL, with_container(env=[{"name": "RESERVED_ENIS", **entry}])])
    (finding,) = findings(status, "AssumptionMade")
    assert "does not show a valid value for RESERVED_ENIS" in finding["message"]


def test_a_flag_changes_one_gate_and_each_value_names_its_source():
    controller = karpenter_deployment(
        FEATURE_GATES="NodeOverlay=false, SpotToSpotConsolidation=True", RESERVED_ENIS="1"
    )
    status = pool_status([*POOL, controller], "--karpenter-setting", "FEATURE_GATES=NodeOverlay=true")
    assert [tuple(entry.values()) for entry in status["settings"] if entry["name"].isupper()] == [
        ("FEATURE_GATES", "NodeOverlay=true,SpotToSpotConsolidation=true", "--karpenter-setting"),
        ("RESERVED_ENIS", "1", "Deployment/default/karpenter"),
    ]


def test_the_gates_for_reservations_and_for_spot_consolidation():
    reserved = {
        "subnets": SUBNETS,
        "capacityReservations": [{"instanceType": "m5.large", "availabilityZone": "us-east-1a"}],
    }
    objects = [karpenter_pool(req(CAPACITY_TYPE, "In", "reserved")), node_class(status=reserved)]
    counts = [
        pool_status([*objects, karpenter_pod(FEATURE_GATES=f"ReservedCapacity={is_on}")])["instanceTypes"][
            "matching"
        ]
        for is_on in (True, False)
    ]
    assert counts == [1, 0]
    spot = [karpenter_pool(), node_class(), ready_node(labels={CAPACITY_TYPE: "spot"}), pod()]
    allowed = [*spot, karpenter_pod(FEATURE_GATES="SpotToSpotConsolidation=true")]
    assert findings(pool_status(allowed), "ConsolidationBlocked") == []
    (finding,) = findings(pool_status(spot), "ConsolidationBlocked")
    assert "SpotToSpotConsolidation is off by default" in finding["message"]
    (finding,) = findings(
        pool_status([*spot, karpenter_pod(FEATURE_GATES="NodeOverlay=true")]), "ConsolidationBlocked"
    )
    assert "SpotToSpotConsolidation is off" in finding["message"]


def test_the_controller_needs_no_pool_of_its_own_in_the_input():
    manifest = karpenter_deployment()
    manifest["spec"]["template"]["spec"]["affinity"] = affinity(
        [req("karpenter.sh/nodepool", "DoesNotExist")]
    )
    assert output_of("check", [karpenter_pool(), node_class(), manifest])["passed"]


def test_diff_shows_what_a_changed_setting_does(tmp_path):
    changed = saved(tmp_path, karpenter_deployment(RESERVED_ENIS="1"))
    (change,) = output_of("diff", [*POOL, karpenter_deployment(), karpenter_pod()], "--with", changed)[
        "pools"
    ]
    assert [side["pods"] for side in change["capacity"][0]["allocatable"].values()] == ["29", "20"]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("RESERVED_ENIS", "not NAME=VALUE"),
        ("reserved-enis=1", "did you mean RESERVED_ENIS"),
        ("RESERVED_ENIS=-1", "whole number"),
        ("VM_MEMORY_OVERHEAD_PERCENT=7.5", "below 1"),
        ("FEATURE_GATES=NodeOverlay", "pairs"),
        ("FEATURE_GATES=nodeOverlay=true", "must have NodeOverlay"),
    ],
)
def test_a_bad_setting_is_refused(setting, words):
    result = poolfit("check", "-f", "-", "--karpenter-setting", setting)
    assert (result.exit_code, words in " ".join(result.stderr.replace("│", "").split())) == (2, True)
