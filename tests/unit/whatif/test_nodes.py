"""Why each Node is still there: `nodes`, `explain node/NAME`, and the Nodes in `report`."""

import json

import pytest

from poolfit.verdicts.nodes import settlement
from tests.builders import FAMILY, TYPE, ZONE, node_class, ready_node, req
from tests.commands import output_of, pool_status, poolfit, saved
from tests.settling import (
    ALL_AT_ONCE,
    SPOT,
    annotated,
    fates,
    items,
    machine,
    pod_budget,
    pods_on,
    pool_of,
)
from tests.verdicts import B, preferring, whole

SIZES = ("m5.large", "m5.xlarge", "m5.2xlarge")
BIG = machine("a", "m5.xlarge")
GROUP = {"eks.amazonaws.com/nodegroup": "system"}
STARTUP = {"key": "example.com/starting", "effect": "NoSchedule"}


def starting(name="a", instance_type="m5.large", **options):
    return machine(name, instance_type, labels={"karpenter.sh/initialized": "false"}, **options)


def with_startup_taint():
    pool = pool_of()
    pool["spec"]["template"]["spec"]["startupTaints"] = [STARTUP]
    return pool


@pytest.mark.parametrize(
    ("cluster", "cause", "subject", "words"),
    [
        ([ready_node("a", group=GROUP)], "Unmanaged", None, "did not launch it"),
        ([pool_of(spec={"replicas": 1}), machine("a")], "Static", "NodePool/general", "is static"),
        (
            [pool_of("g5.xlarge"), starting("a", "g5.xlarge")],
            "NotInitialized",
            "Node/a",
            "the resource nvidia.com/gpu",
        ),
        (
            [with_startup_taint(), starting(taints=[STARTUP])],
            "NotInitialized",
            "Node/a",
            "the taint example.com/starting",
        ),
        ([pool_of(), annotated(machine("a"))], "DoNotDisrupt", "Node/a", "The Node has the annotation"),
        (
            [pool_of(*SIZES), BIG, *pods_on("a"), pod_budget()],
            "PodDisruptionBudget",
            "PodDisruptionBudget/default/web",
            "allows no",
        ),
        (
            [pool_of(*SIZES, consolidationPolicy="WhenEmpty"), BIG, *pods_on("a")],
            "Policy",
            "NodePool/general",
            "WhenEmpty",
        ),
        ([pool_of(consolidateAfter="Never"), machine("a")], "Policy", "NodePool/general", "Never"),
        ([pool_of(budgets=[{"nodes": "0"}]), machine("a")], "Budget", "NodePool/general", "budgets[0]"),
        (
            [
                pool_of(*SIZES, "c5.xlarge", also=[req(FAMILY, "Exists", minValues=2)]),
                machine("a", "c5.xlarge"),
                *pods_on("a"),
            ],
            "MinValues",
            "NodePool/general",
            "1 value of",
        ),
        (
            [pool_of(*SIZES, capacity=SPOT), machine("a", "m5.xlarge", kind="spot"), *pods_on("a")],
            "SpotToSpot",
            "NodePool/general",
            "feature gate",
        ),
        ([pool_of(), machine("a"), *pods_on("a")], "Needed", None, "no cheaper node"),
        (
            [pool_of(), machine("a"), *pods_on("a", schedulerName="batch")],
            "Unknown",
            None,
            "its scheduler, batch",
        ),
        ([pool_of(name="other"), machine("a")], "Unknown", None, "NodePool/general, which is missing"),
    ],
)
def test_each_cause_with_whose_object_it_is(cluster, cause, subject, words):
    item = items(*cluster)["a"]
    assert (item["fate"], item["cause"], item.get("subject")) == ("Stays", cause, subject)
    assert words in item["message"]


def test_a_heavier_pool_that_splits_the_pods_is_named():
    small, large = pool_of("m5.large", name="small", spec={"weight": 50}), pool_of("m5.xlarge", "m5.4xlarge")
    pods = *pods_on("a", cpu="1"), *pods_on("a", name="cache", cpu="500m", nodeSelector={TYPE: "m5.xlarge"})
    item = items(small, large, machine("a", "m5.4xlarge"), *pods)["a"]
    assert (item["cause"], item["subject"]) == ("SeveralReplacements", "NodePool/small")


def test_a_preferred_zone_is_named():
    nodes = machine("a", zone=B), machine("b")
    pods = (
        *pods_on("a", **preferring(req(ZONE, "In", B))),
        *pods_on("b", name="db", nodeSelector={ZONE: "us-east-1a"}),
    )
    item = items(pool_of(), *nodes, *pods)["a"]
    assert (item["cause"], item["subject"]) == ("Preference", "Deployment/default/web")


def test_an_annotation_is_not_the_cause_while_the_pool_would_keep_the_node():
    item = items(
        pool_of("m5.large", "m5a.large", consolidationPolicy="Balanced"),
        machine("a"),
        *pods_on("a"),
        pod_budget(),
    )["a"]
    assert (item["cause"], "PodDisruptionBudget/default/web" in item["message"]) == ("Policy", True)


def test_of_two_that_could_each_go_only_the_one_that_would_is_held():
    cluster = pool_of(consolidationPolicy="WhenEmpty"), machine("a"), machine("b"), *pods_on("a", "b", "b")
    assert fates(*cluster) == {"a": "Policy", "b": "Needed"}


def test_a_held_node_that_fills_with_others_pods_is_still_named():
    cluster = machine("a"), machine("b"), *pods_on("b")
    assert fates(pool_of(), annotated(cluster[0]), *cluster[1:]) == {"a": "DoNotDisrupt", "b": "Removed"}


def test_only_the_gate_is_named_where_spot_nodes_would_merge():
    pool = pool_of("m5.large", "c6g.large", "c6g.xlarge", capacity=SPOT, budgets=ALL_AT_ONCE)
    item = items(pool, machine("a", kind="spot"), machine("b", kind="spot"), *pods_on("a", "b", cpu="1200m"))[
        "a"
    ]
    assert (item["cause"], "needs 15" in item["message"]) == ("SpotToSpot", False)


def test_past_the_limit_of_proofs_it_says_that_a_cause_rests_on_one_trial(monkeypatch):
    monkeypatch.setattr(settlement, "_MOST_PODS_TRIED", -1)
    cluster = pool_of(consolidationPolicy="WhenEmpty"), machine("a"), machine("b"), *pods_on("a", "b")
    result = output_of("nodes", whole(*cluster))
    assert [item["cause"] for item in result["items"]] == ["Policy", "Policy"]
    assert "Whether all of 2 held Nodes (a, b) would go" in result["notChecked"][0]


def test_a_real_node_whose_pods_the_files_lack_is_not_taken_for_empty():
    node = machine("a")
    node["metadata"]["uid"] = "1"
    assert [item["cause"] for item in output_of("nodes", [pool_of(), node_class(), node])["items"]] == [
        "Unknown"
    ]


@pytest.fixture
def fleet(tmp_path):
    """Fourteen Nodes are full, two are held, and one of a node group is dearer than any."""
    full = [f"full-{n}" for n in range(14)]
    held = (
        annotated(machine("small", taints=[STARTUP])),
        annotated(machine("large", "m5.2xlarge", taints=[STARTUP])),
    )
    others = ready_node("[bold]group", "m5.4xlarge", group=GROUP, taints=[STARTUP]), *map(machine, full)
    return saved(tmp_path, *whole(pool_of(*SIZES), *held, *others, *pods_on(*full, cpu="1800m")))


def test_the_dearest_waste_comes_first_and_the_rest_is_folded(fleet):
    lines = poolfit("nodes", "-f", fleet).stdout.splitlines()
    assert lines[0] == "17 Nodes, at $1,892.16 a month. Karpenter cannot consolidate 2, at $350.40 a month."
    assert lines[3].split() == [
        "large",
        "general",
        "m5.2xlarge",
        "$280.32",
        "0%",
        "0%",
        "Stays",
        "DoNotDisrupt",
        "Node/large",
    ]
    assert (lines[4].split()[0], len(lines) <= 24) == ("small", True)
    assert "and 5 more (4 Needed, 1 Unmanaged); --all lists them" in lines
    assert "[bold]group" in poolfit("nodes", "-f", fleet, "--all").stdout


def test_a_pool_narrows_the_list_and_its_report_shows_it(fleet):
    assert [
        i["name"] for i in json.loads(poolfit("nodes", "system", "-f", fleet, "-o", "json").stdout)["items"]
    ] == ["[bold]group"]
    assert "Node/large" in poolfit("report", "general", "-f", fleet).stdout
    assert "cannot consolidate Nodes that cost $350.40 a month" in poolfit("report", "-f", fleet).stdout


@pytest.mark.parametrize(
    ("arguments", "error"),
    [(["nodes", "other"], "no NodePool 'other'"), (["explain", "node/larg"], "no Node 'larg'")],
)
def test_a_wrong_name_is_refused(fleet, arguments, error):
    result = poolfit(*arguments, "-f", fleet)
    assert (result.exit_code, error in result.stderr) == (2, True)


def test_explain_tells_where_the_pods_would_go(tmp_path):
    path = saved(tmp_path, *whole(pool_of(*SIZES), BIG, *pods_on("a"), pod_budget()))
    text = poolfit("explain", "node/a", "-f", path).stdout
    assert text.splitlines()[:2] == [
        "Node/a: m5.xlarge on-demand in us-east-1a, of the pool general, at $140.16 a month.",
        "  Stays (PodDisruptionBudget). PodDisruptionBudget/default/web allows no disruption. "
        "Loosen it, or run more healthy replicas.",
    ]
    assert "new m5.large general-new-1: 1 of Deployment/default/web" in text


def test_the_status_has_the_price_of_what_stays_by_cause():
    cluster = pool_of(*SIZES), annotated(machine("b", taints=[STARTUP])), BIG, *pods_on("a"), pod_budget()
    assert pool_status(whole(*cluster))["cost"]["held"] == {
        "DoNotDisrupt": "0.096",
        "PodDisruptionBudget": "0.192",
    }


def test_a_limit_that_leaves_no_room_for_the_replacement_is_the_cause():
    pool = pool_of("m5.large", "m5.2xlarge", spec={"limits": {"cpu": "1"}})
    (item,) = items(pool, machine("a", "m5.2xlarge"), *pods_on("a")).values()
    assert (item["cause"], item["subject"]) == ("Limits", "NodePool/general")
    assert fates(pool_of(spec={"limits": {"cpu": "2"}}), machine("a"), *pods_on("a")) == {"a": "Needed"}


def test_a_node_that_is_not_initialized_is_held_only_if_it_could_go():
    starting = {"karpenter.sh/registered": "true", "karpenter.sh/initialized": "false"}
    assert fates(pool_of(), machine("a", labels=starting), *pods_on("a")) == {"a": "Needed"}


def test_a_pool_that_is_not_ready_or_would_be_refused_leaves_its_nodes_unknown():
    unready_pool = pool_of("m5.large", "m5.2xlarge")
    unready_pool["status"] = {"conditions": [{"type": "Ready", "status": "False"}]}
    assert fates(unready_pool, machine("a", "m5.2xlarge"), *pods_on("a")) == {"a": "Unknown"}
    (item,) = output_of("nodes", [pool_of(consolidationPolicy="whenEmpty"), node_class(), machine("a")])[
        "items"
    ]
    assert "spec.disruption.consolidationPolicy of NodePool/general, which Karpenter" in item["message"]


def test_an_unready_pod_uses_up_a_budget_that_has_no_status():
    first, second = pods_on("a", "a")
    second["status"] = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}
    cluster = pool_of("m5.large", "m5.2xlarge"), machine("a", "m5.2xlarge"), pod_budget(maxUnavailable=1)
    assert fates(*cluster, first, second) == {"a": "PodDisruptionBudget"}


def test_a_cost_that_leaves_out_a_node_says_so():
    notes = output_of("nodes", whole(pool_of(), machine("a", "zz9.large"), *pods_on("a")))["notChecked"]
    assert notes[0] == "The cost leaves out 1 node with no price (a)."
