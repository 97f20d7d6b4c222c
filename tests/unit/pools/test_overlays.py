import pytest

from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    TYPE,
    ZONE,
    findings,
    gates_on,
    karpenter_pod,
    karpenter_pool,
    node_class,
    overlay,
    pending,
    ready_node,
    req,
    rows,
)
from tests.commands import explained, output_of, pool_status, poolfit, saved
from tests.verdicts import whole

POOL = [karpenter_pool(req(TYPE, "In", "m5.large", "c5.large"), labels={"team": "a"}), node_class()]
FUSE = "example.com/fuse"
M5 = req(FAMILY, "In", "m5")


def fuses(*others):
    status = pool_status([*POOL, *others])
    return {name: row["karpenterAllocatable"].get(FUSE) for name, row in rows(status).items()}


def prices(*others):
    price = rows(pool_status([*POOL, *others]))["m5.large"]["hourlyPrice"]
    return price["onDemand"], price["spot"]


def assumed(*others):
    return " ".join(f["message"] for f in findings(pool_status([*POOL, *others]), "AssumptionMade"))


def test_a_device_that_an_overlay_adds_gets_its_pod_a_node():
    assert explained([*POOL, pending(__fuse=1)])["launchable"] is False
    assert explained([*POOL, pending(__fuse=1), overlay(M5, capacity={FUSE: 9})])["instanceTypes"] == [
        "m5.large"
    ]


def test_a_device_that_only_nodes_have_gets_none_and_the_remedy_is_an_overlay():
    running = ready_node(capacity={FUSE: "9"}, allocatable={FUSE: "9"})
    answer = explained([*POOL, running, pending(__fuse=1)])
    assert (answer["launchable"], answer["removedBy"]) == (False, "Karpenter's estimate")
    assert "NodeOverlay" in answer["message"]


@pytest.mark.parametrize(
    ("requirement", "expected"),
    [
        (M5, ("9", None)),
        (req(CAPACITY_TYPE, "In", "spot"), ("9", "9")),  # one offering is enough for the whole type
        (req(ZONE, "In", "us-east-1f"), (None, None)),
        (req("karpenter.sh/nodepool", "In", "general"), ("9", "9")),
        (req("karpenter.sh/nodepool", "In", "other"), (None, None)),
        (req("team", "In", "a"), ("9", "9")),
        (req("unset", "Exists"), (None, None)),
        (req("unset", "NotIn", "a"), ("9", "9")),
    ],
)
def test_what_an_overlay_selects(requirement, expected):
    found = fuses(overlay(requirement, capacity={FUSE: 9}))
    assert (found["m5.large"], found["c5.large"]) == expected


def test_an_overlay_that_promises_more_than_the_nodes_have_is_a_launch_loop():
    status = pool_status([*POOL, overlay(M5, capacity={FUSE: 9}), ready_node(), pending(__fuse=1)])
    (finding,) = findings(status, "LaunchLoopRisk")
    assert (finding["severity"], "NodeOverlay/extra promises that" in finding["message"]) == ("Error", True)


def test_the_highest_weight_wins_each_resource():
    heavy, light = overlay(M5, name="a", weight=2, capacity={FUSE: 1}), overlay(name="b", capacity={FUSE: 2})
    assert fuses(heavy, light) == {"m5.large": "1", "c5.large": "2"}


def test_at_equal_weight_the_earlier_name_is_dropped_whole():
    both = overlay(name="a", capacity={FUSE: 1}), overlay(M5, name="b", capacity={FUSE: 2})
    assert fuses(*both) == {"m5.large": "2", "c5.large": None}
    assert "NodeOverlay/a is not applied, because it conflicts with b" in assumed(*both)


def test_hugepages_come_off_memory_on_both_nodes():
    row = rows(pool_status([*POOL, overlay(capacity={"hugepages-2Mi": "1Gi"})]))["m5.large"]
    assert row["allocatable"]["memory"] == row["karpenterAllocatable"]["memory"] == "5879Mi"


@pytest.mark.parametrize(
    ("change", "on_demand"),
    [
        ({"price": "0.5"}, "0.5"),
        ({"priceAdjustment": "-12.5%"}, "0.084"),
        ({"priceAdjustment": "+0.004"}, "0.1"),
        ({"priceAdjustment": "-1"}, "0"),
    ],
)
def test_a_price_changes_only_for_the_offerings_selected(change, on_demand):
    assert prices(overlay(req(CAPACITY_TYPE, "In", "on-demand"), **change)) == (on_demand, prices()[1])


def test_adjustments_do_not_add_up_and_reach_the_cost():
    both = overlay(name="a", weight=5, priceAdjustment="-50%"), overlay(name="b", priceAdjustment="+100%")
    status = pool_status([*POOL, *both, ready_node()])
    assert (status["cost"]["hourly"], rows(status)["m5.large"]["hourlyPrice"]["overlay"]) == ("0.048", "a")


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, None),
        ({"FEATURE_GATES": "SpotToSpotConsolidation=true,NodeOverlay=true"}, "9"),
        ({"FEATURE_GATES": "NodeOverlay=false"}, None),
        ({"FEATURE_GATES": "ReservedCapacity=true"}, None),
    ],
)
def test_an_overlay_is_off_unless_the_gates_say_otherwise(variables, expected):
    objects = overlay(capacity={FUSE: 9}) | {"status": {}}, karpenter_pod(**variables)
    assert fuses(*objects)["m5.large"] == expected
    assert ("gate NodeOverlay is off" in assumed(*objects)) == (expected is None)


def test_the_status_of_one_overlay_shows_that_the_gate_is_on_unless_a_setting_denies_it():
    objects = overlay(capacity={FUSE: 9}) | {"status": {}}, overlay(name="other", price="1")
    assert fuses(*objects)["m5.large"] == "9"
    assert fuses(*objects, karpenter_pod(FEATURE_GATES="NodeOverlay=false"))["m5.large"] is None


@pytest.mark.parametrize(("known", "verdict"), [([], "Unknown"), ([gates_on("ReservedCapacity")], "Blocked")])
def test_a_pod_that_needs_an_overlay_is_blocked_only_if_the_gate_is_known_to_be_off(known, verdict):
    given = [*POOL, overlay(capacity={"example.com/fuse": 9}) | {"status": {}}, pending(__fuse="1"), *known]
    assert output_of("explain", whole(*given), "--pending")["items"][0]["verdict"] == verdict


def test_one_that_karpenter_has_refused_is_not_applied():
    status = {"conditions": [{"type": "ValidationSucceeded", "status": "False"}]}
    assert fuses(overlay(capacity={FUSE: 9}) | {"status": status})["m5.large"] is None


def test_a_node_group_has_no_overlay():
    group = ready_node(group={"eks.amazonaws.com/nodegroup": "web"})
    assert pool_status([group, overlay(price="5")])["cost"]["hourly"] == "0.096"


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"capacity": {"cpu": "1"}}, "spec.capacity.cpu"),
        ({"priceAdjustment": "10%"}, "spec.priceAdjustment"),
        ({"price": "1", "priceAdjustment": "+1"}, "exclude each other"),
    ],
)
def test_a_bad_overlay_is_named_and_stops_nothing(tmp_path, spec, field):
    result = poolfit("check", "-f", saved(tmp_path, *POOL, overlay(**spec)))
    assert (result.exit_code, "NodeOverlay/extra" in result.stderr, field in result.stderr) == (2, True, True)
    assert "is not applied, because it cannot be read" in result.stdout
