"""The replacement of a pool's Nodes, in `drill` and `diff`."""

import json

import pytest

from tests.builders import node_class
from tests.commands import output_of, poolfit, saved
from tests.drills import (
    MONDAY,
    drilled,
    full,
)
from tests.launches import failed_claim
from tests.settling import annotated, machine
from tests.verdicts import B, whole


def replaced(*manifests, at="09:00Z", flags=()):
    return drilled("Replace", *manifests, flags=("--at", MONDAY + at, *flags))["general"]


@pytest.mark.parametrize(
    ("nodes", "rounds", "extra"), [("1", 6, 1), ("4", 2, 4), ("10%", 6, 1), ("100%", 1, 6)]
)
def test_the_budget_decides_the_time_and_the_extra_nodes(nodes, rounds, extra):
    item = replaced(*full(6, budgets=[{"nodes": nodes}]))
    assert (item["result"], item["seconds"], item["extraNodes"]) == ("Pass", 180 * rounds, extra)


def test_a_schedule_pauses_it_depending_on_the_start():
    cluster = full(
        6, budgets=[{"nodes": "1"}, {"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "8h"}]
    )
    assert replaced(*cluster, at="08:00Z")["seconds"] == 18 * 60
    late = replaced(*cluster, at="08:55Z")  # two start before nine, and the others after five
    assert late["seconds"] == (5 + 8 * 60 + 12) * 60
    assert "of which 7h59m in pauses" in late["message"]
    assert replaced(*cluster, at="10:00+02:00")["seconds"] == 18 * 60


def node_claim(name, ready):
    initialized = {"type": "Initialized", "status": "True", "lastTransitionTime": f"2026-12-01T10:{ready}Z"}
    metadata = {
        "name": name,
        "creationTimestamp": "2026-12-01T10:00:00Z",
        "labels": {"karpenter.sh/nodepool": "general"},
    }
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodeClaim",
        "metadata": metadata,
        "status": {"conditions": [initialized]},
    }


def test_the_start_up_is_that_of_the_node_claims_unless_a_flag_says():
    cluster = [*full(1), node_claim("x", "00:30"), node_claim("y", "00:40"), node_claim("z", "20:00")]
    assert replaced(*cluster)["seconds"] == 40 + 60
    assert replaced(*cluster, flags=["--node-startup", "5m", "--node-drain", "10s"])["seconds"] == 310
    assert "--node-startup" in output_of("drill", whole(*full(1)), "Replace")["notChecked"][0]


def test_nodes_that_never_go_are_named_with_what_would_let_them():
    pool, first, *rest = full(2)
    item = replaced(pool, annotated(first), *rest)
    assert (item["result"], [entry["node"] for entry in item["heldNodes"]]) == ("Fail", ["n0"])
    assert (item["fix"]["description"], item["fix"]["result"]) == (
        "Remove do-not-disrupt from Node/n0.",
        "Pass",
    )


def test_a_pod_that_only_the_grace_period_ends_takes_that_long():
    pool, node, held = full(1)
    pool["spec"]["template"]["spec"]["terminationGracePeriod"] = "2h"
    assert replaced(pool, node, annotated(held))["seconds"] == 120 + 7200


def test_diff_gives_the_same_duration(tmp_path):
    cluster = full(6, budgets=[{"nodes": "4"}])
    base, change = (
        saved(tmp_path, node_class(), *cluster),
        saved(tmp_path, node_class(tags={"a": "b"}), name="new.yaml"),
    )
    result = poolfit("diff", "-f", base, "--with", change, "--at", MONDAY + "09:00Z", "-o", "json")
    assert json.loads(result.stdout)["driftSeconds"] == replaced(*cluster)["seconds"] == 360
    assert "6 Nodes replaced in about 6m" in poolfit("diff", "-f", base, "--with", change).stdout


def test_a_share_counts_the_replacements_that_are_initialized():
    item = replaced(*full(10, budgets=[{"nodes": "10%"}]))  # as a tenth of eleven is rounded up to two
    assert (item["atOnce"], item["seconds"] < 10 * 180) == (2, True)


def test_a_pool_whose_launches_fail_is_not_known_to_be_replaced():
    item = replaced(*full(2), failed_claim())
    assert (item["result"], "whether launches work again" in item["message"]) == ("Unknown", True)


def test_a_replacement_that_starts_later_than_karpenter_waits_is_unknown():
    results = [replaced(*full(1), flags=["--node-startup", t])["result"] for t in ("10m", "11m")]
    assert results == ["Pass", "Unknown"]


@pytest.mark.parametrize(("given", "wait"), [("72h", "3d"), ("1.5h", "1h30m"), ("90s500ms", "1m30s")])
def test_a_timed_annotation_is_named_with_its_longest_wait(given, wait):
    pool, node, held = full(1)
    notes = output_of("drill", whole(pool, node, annotated(held, given)), "Replace")["notChecked"]
    assert notes[0].endswith(f"keeps its Node for up to {wait} more.")


@pytest.mark.parametrize(
    ("disruption", "names"),
    [
        ({}, "budgets[0].nodes"),
        ({"budgets": [{"nodes": "10%"}, {"nodes": "3"}]}, "budgets[0].nodes"),
        ({"budgets": [{"nodes": "10%"}, {"nodes": "1"}]}, "budgets[0].nodes and budgets[1].nodes"),
    ],
)
def test_the_budgets_that_an_unready_node_uses_up_are_raised(disruption, names):
    pool, first, *rest = full(3, **disruption)
    first["status"]["conditions"] = [{"type": "Ready", "status": "False"}]
    fix = replaced(pool, first, *rest)["fix"]
    assert (fix["description"], fix["result"]) == (f"In NodePool/general, set {names} to 2.", "Pass")


def test_in_the_outage_of_a_zone_no_budget_is_raised_and_the_outage_is_named():
    down = machine("down", zone=B)
    down["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    result = output_of("savings", whole(*full(1), down, machine("empty")))
    assert not any("budgets" in item["description"] for item in result["items"])
    assert any(f"an outage in {B}" in note for note in result["notChecked"])
