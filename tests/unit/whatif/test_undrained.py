"""A Node that is being deleted, and whose pods may not be evicted."""

import pytest

from tests.commands import output_of
from tests.drills import drilled
from tests.settling import annotated, fates, items, machine, pod_budget, pods_on, pool_of, settled
from tests.verdicts import whole

LARGE = "0.096"


def deleting(name="old"):
    node = machine(name)
    node["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    return node


def held(**spec):
    return annotated(*pods_on("old", name="job", **spec))


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ([held()], "DoNotDisrupt"),
        ([*pods_on("old"), pod_budget(maxUnavailable=0)], "PodDisruptionBudget"),
        ([*pods_on("old"), pod_budget(maxUnavailable=1, status={"disruptionsAllowed": 0})], "Removed"),
        ([*pods_on("old"), pod_budget(minAvailable=1)], "PodDisruptionBudget"),
        ([*pods_on("old", None), pod_budget(minAvailable=1, status={"disruptionsAllowed": 0})], "Removed"),
        ([held(tolerations=[{"operator": "Exists"}])], "Removed"),
        (pods_on("old"), "Removed"),
    ],
)
def test_it_stays_only_for_a_pod_that_the_drain_waits_for_with_no_end(rest, expected):
    assert fates(pool_of(), deleting(), *rest) == {"old": expected}


def test_a_grace_period_ends_it():
    pool = pool_of()
    pool["spec"]["template"]["spec"]["terminationGracePeriod"] = "1h"
    assert fates(pool, deleting(), held()) == {"old": "Removed"}


def test_it_is_paid_for_and_only_its_other_pods_get_a_new_node():
    assert settled(pool_of(), deleting(), held())["hourlyCost"] == LARGE
    plan = output_of("plan", whole(pool_of(), deleting(), held(), *pods_on("old")))
    assert [node["pods"] for node in plan["nodes"]] == [{"Deployment/default/web": 1}]


def test_it_goes_once_that_workload_is_scaled_to_zero():
    assert settled(pool_of(), deleting(), held(), flags=["--scale", "deploy/job=0"])["nodes"] == []


def test_it_uses_up_the_pools_budget():
    empty = items(pool_of(), deleting(), held(), machine("empty"))["empty"]
    assert (empty["cause"], "stuck in deletion (1)" in empty["message"]) == ("Budget", True)
    assert (
        fates(pool_of(budgets=[{"nodes": "2"}]), deleting(), held(), machine("empty"))["empty"] == "Removed"
    )


def test_savings_and_drill_name_what_would_let_it_go():
    cluster = pool_of(), deleting(), held(), machine("other"), *pods_on("other", cpu="1500m")
    saving = output_of("savings", whole(*cluster))["items"][0]
    assert ("do-not-disrupt" in saving["description"], "old" in saving["nodes"]) == (True, True)
    item = drilled("Replace", *cluster)["general"]
    assert (item["result"], [each["node"] for each in item["heldNodes"]]) == ("Fail", ["old", "other"])
    assert "budgets" not in item["fix"]["description"] + saving["description"]
