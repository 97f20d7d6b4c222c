"""poolfit against what Karpenter itself has answered. `make karpenter` records that, and this needs no Go."""

import json
from pathlib import Path

import pytest

from devtools.karpenter import KARPENTER_VERSION
from poolfit import Quantity
from poolfit.providers.aws import ec2
from poolfit.simulator.disruption.budgets import Budgets, Reason
from tests.builders import followed, karpenter_pool, rows
from tests.commands import poolfit, saved
from tests.karpenter.agreement import TOLERANCE, distance, figures_of
from tests.karpenter.fixed import (
    CLASSES,
    CLUSTERS,
    DRIFT_BASE,
    DRIFT_CHANGES,
    MINUTES,
    SCHEDULED_POOLS,
    UP_TO_THE_CLOUD,
    recorded,
)
from tests.karpenter.reasons import compare_reasons

_LINES = Path(__file__).with_name("known_disagreements.txt").read_text(encoding="utf-8").splitlines()
KNOWN = {line for line in _LINES if line and not line.startswith("#")}
BY_KIND, TYPES, DRIFT = {kind: recorded(kind) for kind in CLUSTERS}, recorded("types"), recorded("drift")
CASES = {case["name"]: case for kind in BY_KIND.values() for case in kind["cases"]}


def assert_agrees_unless_known(name, agrees, figures):
    advice = "take it off known_disagreements.txt" if agrees else figures
    assert agrees != (name in KNOWN), f"{name}: {advice}"


def test_the_answers_are_of_this_version_and_each_known_disagreement_is_one_of_them():
    assert {each["karpenter"] for each in (*BY_KIND.values(), TYPES, DRIFT)} == {KARPENTER_VERSION}
    assert CASES.keys() >= KNOWN
    assert DRIFT["reasons"].keys() == DRIFT_CHANGES.keys()


@pytest.mark.parametrize("name", CASES)
def test_nodes_cost_and_unplaced_pods_are_within_karpenters_range(name, tmp_path):
    case, prices = CASES[name], tmp_path / "metrics.txt"
    prices.write_text(BY_KIND[name.partition("-")[0]]["prices"], encoding="utf-8")
    ours = figures_of(case["question"], case["items"], prices)
    both = {key: (figure, case[key]) for key, figure in ours.items()}
    assert_agrees_unless_known(name, distance(ours, case) <= TOLERANCE, both)


@pytest.mark.parametrize("name", DRIFT_CHANGES)
def test_a_change_drifts_the_node_when_karpenter_says_so(tmp_path, name):
    base, change = saved(tmp_path, *DRIFT_BASE), saved(tmp_path, DRIFT_CHANGES[name], name="change.yaml")
    diff = json.loads(poolfit("diff", "-f", base, "--with", change, "-o", "json").stdout)
    may_drift = any(pool["mayDriftBy"] and not pool["driftsBy"] for pool in diff["pools"])
    expected = (False, True) if name in UP_TO_THE_CLOUD else (bool(DRIFT["reasons"][name]), False)
    assert (bool(diff["driftedNodes"]), may_drift) == expected


def test_a_schedule_is_refused_and_active_when_karpenter_says_so():
    def allowed(pool):
        budgets = Budgets("", pool["spec"]["disruption"], MINUTES[0])
        if budgets.unparsed:
            return [-1] * len(MINUTES)
        (budget,) = budgets.of_reason(Reason.DRIFTED)
        return [7 if budget.active >> (minute - MINUTES[0]) & 1 else 100 for minute in MINUTES]

    theirs = recorded("budgets")["allowed"]
    for pool in SCHEDULED_POOLS:
        assert allowed(pool) == [moment[pool["metadata"]["name"]] for moment in theirs], pool["spec"][
            "disruption"
        ]


def test_where_karpenter_says_why_a_node_stays_we_find_the_same(tmp_path):
    (prices := tmp_path / "metrics.txt").write_text(BY_KIND["drifted"]["prices"], encoding="utf-8")
    results = [compare_reasons(case["items"], prices, case["ends"]) for case in BY_KIND["drifted"]["cases"]]
    assert [line for _, lines in results for line in lines] == []
    assert sum(compared for compared, _ in results) > 30


def test_every_type_has_the_providers_labels():
    assert {name: dict(each.labels) for name, each in ec2.types_by_name().items()} == TYPES["labels"]


@pytest.mark.parametrize("of_nodes", CLASSES, ids=lambda of_nodes: of_nodes["metadata"]["name"])
def test_every_type_has_the_providers_allocatable(of_nodes):
    def amounts(given):
        return {name: Quantity(amount) for name, amount in given.items() if amount != "0"}

    name, everything = of_nodes["metadata"]["name"], {"subnets": [{"id": "a", "zone": "us-east-1z"}]}
    status = followed(karpenter_pool(node_class=name), of_nodes | {"status": everything})
    ours = {key: amounts(row["karpenterAllocatable"]) for key, row in rows(status).items()}
    theirs = {key: amounts(given) for key, given in TYPES["allocatable"][name].items()}
    # AL2023 does not boot on a1, which the provider lists with no offering.
    assert ours == {key: given for key, given in theirs.items() if (name, key[:3]) != ("al2023", "a1.")}
