"""What `diff` says of the bill once Karpenter rests."""

from fractions import Fraction

import pytest

from poolfit.whatif import impact
from tests.builders import CAPACITY_TYPE, deployment, node_class, req
from tests.commands import output_of
from tests.settling import annotated, machine, pod_budget, pods_on, pool_of
from tests.verdicts import unready

SIZES = ("m5.large", "m5.xlarge")
BOTH = req(CAPACITY_TYPE, "In", "spot", "on-demand")


def web(replicas=2, cpu="1500m"):
    return deployment(replicas=replicas, requests={"cpu": cpu})


def cluster(*more, pool=None):
    """Its one Node is needed."""
    return [
        pool or pool_of(*SIZES),
        node_class(),
        machine("a", "m5.xlarge"),
        web(),
        *pods_on("a", "a", cpu="1500m"),
        *more,
    ]


def saving(result):
    return Fraction(result["cost"]["settledBefore"]) - Fraction(result["cost"]["settledAfter"])


@pytest.mark.parametrize(
    ("change", "hourly"),
    [
        (web(replicas=1), "0.096"),
        (web(cpu="500m"), "0.096"),
        (web(cpu="2100m"), "-0.192"),
        (pool_of("m6g.xlarge"), "0.038"),
    ],
    ids=["fewer replicas", "smaller requests", "a sidecar", "another architecture"],
)
def test_a_change_gets_its_figure(diff, change, hourly):
    assert saving(diff(cluster(), [change])) == Fraction(hourly)


def test_the_lasting_cost_leads(run):
    lines = run(cluster(), [web(cpu="500m")]).stdout.splitlines()
    assert lines[0] == "This change brings no new Error or Warning. $70.08 a month less."
    assert lines[3].endswith("without the change and with it: $140.16 -> $70.08 a month, 1 -> 1 nodes")


@pytest.mark.parametrize(
    ("change", "words"),
    [(pool_of("m6g.xlarge"), "exists for arm64"), (pool_of(*SIZES, capacity=BOTH), "bear the interruption")],
)
def test_it_says_what_only_the_workloads_owners_know(diff, change, words):
    result = diff(cluster(), [change])
    assert (saving(result) > 0, words in " ".join(result["notChecked"])) == (True, True)


def test_a_policy_and_a_budget_get_what_they_free(diff):
    loose = [node_class(), machine("a", "m5.xlarge"), *pods_on("a")]
    assert saving(
        diff([pool_of(*SIZES, consolidationPolicy="WhenEmpty"), *loose], [pool_of(*SIZES)])
    ) == Fraction("0.096")
    assert saving(diff([pool_of(*SIZES), pod_budget(), *loose], [pod_budget(maxUnavailable=1)])) == Fraction(
        "0.096"
    )


def test_it_gets_no_credit_for_what_karpenter_would_do_anyway_nor_for_held_nodes(diff):
    change = [pool_of("m6g.xlarge")]
    taint = {"key": "own", "effect": "NoSchedule"}
    others = machine("empty", "m5.xlarge"), annotated(machine("held", "m5.xlarge", taints=[taint]))
    assert saving(diff(cluster(*others), change)) == saving(diff(cluster(), change))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (web(cpu="1400m"), "Deployment/default/web: -100m cpu"),
        (pool_of(*SIZES, consolidateAfter="1h"), "disruption.consolidateAfter 0s -> 1h"),
        (pool_of(*SIZES, budgets=[{"nodes": "2"}]), "disruption.budgets [{nodes: 10%}] -> [{nodes: 2}]"),
        (pod_budget(maxUnavailable=1), "maxUnavailable none -> 1"),
        (annotated(machine("a", "m5.xlarge")), "Node/a: karpenter.sh/do-not-disrupt none -> true"),
    ],
)
def test_requests_and_disruption_are_never_no_effect(run, change, words):
    text = run(cluster(), [change]).stdout
    assert (words in text, "affects no pool" in text, "lasting cost stays the same" in text) == (
        True,
        False,
        True,
    )


def test_capacity_types_are_never_no_effect_even_with_no_node(run):
    assert (
        "Capacity types: on-demand -> on-demand and spot" in run([pool_of()], [pool_of(capacity=BOTH)]).stdout
    )


def test_stating_a_default_is_no_change(run):
    stated = pool_of(*SIZES, consolidationPolicy="WhenEmptyOrUnderutilized", budgets=[{"nodes": "10%"}])
    assert "affects no pool" in run(cluster(), [stated]).stdout


def test_a_cluster_past_the_size_is_not_settled_and_still_gets_an_answer(diff, monkeypatch):
    monkeypatch.setattr(impact, "UNASKED", 0)
    result = diff(cluster(pod_budget()), [node_class(tags={"a": "b"})])
    assert ("settledAfter" in result["cost"], [entry["node"] for entry in result["blockedByBudgets"]]) == (
        False,
        ["a"],
    )
    assert "`diff` does not settle more than" in " ".join(result["notChecked"])


@pytest.mark.parametrize(
    ("budgets", "words"),
    [
        (
            [{"nodes": "35%", "schedule": "0 1 * * mon", "duration": "4h"}],
            "At any other time no budget slows it",
        ),
        (
            [{"nodes": "1"}, {"nodes": "0", "schedule": "@daily", "duration": "9h"}],
            "It pauses for 9h each time that the schedule '@daily'",
        ),
    ],
)
def test_a_drift_says_when_it_pauses_and_when_nothing_slows_it(diff, budgets, words):
    (finding,) = diff(cluster(pool=pool_of(*SIZES, budgets=budgets)), [node_class(tags={"a": "b"})])[
        "newFindings"
    ]
    assert words in finding["message"]


def test_a_drift_into_budgets_that_are_used_up_is_a_warning(diff):
    result = diff(cluster(unready(machine("lost"))), [node_class(tags={"a": "b"})])
    assert next((f["severity"], f["code"]) for f in result["newFindings"]) == ("Warning", "DisruptionBlocked")
    assert [entry["node"] for entry in result["blockedByBudgets"]] == ["a", "lost"]


def by_id(*ids):
    return node_class(amiFamily="AL2023", amiSelectorTerms=[{"id": each} for each in ids])


def of_azure(**spec):
    return {
        "apiVersion": "karpenter.azure.com/v1beta1",
        "kind": "AKSNodeClass",
        "metadata": {"name": "default"},
        "spec": spec,
    }


@pytest.mark.parametrize(
    ("was", "now", "drifts"),
    [
        (node_class("al2023@v20260101"), node_class("al2023@v20260601"), True),
        (node_class("al2023@v20260101"), node_class(), None),
        (by_id("ami-1"), by_id("ami-2"), True),
        (by_id("ami-1"), by_id("ami-1", "ami-2"), None),
        (of_azure(imageFamily="AzureLinux"), of_azure(), True),
        (of_azure(kubelet={"podPidsLimit": 1000}), of_azure(), True),
        (
            of_azure(kubelet={"podPidsLimit": 1000, "cpuCFSQuota": True}),
            of_azure(kubelet={"podPidsLimit": 1000}),
            False,
        ),
        (of_azure(), of_azure(imageFamily="Ubuntu", tags={"a": "b"}), False),
    ],
)
def test_a_class_drifts_or_may_from_files_and_from_a_snapshot(diff, was, now, drifts):
    pool = pool_of()
    pool["spec"]["template"]["spec"]["nodeClassRef"] |= {
        "group": was["apiVersion"].split("/")[0],
        "kind": was["kind"],
    }
    for base in ([pool, was, machine("a")], [output_of("snapshot", [pool, was, machine("a")])]):
        result = diff(base, [now])
        assert (
            None if any(p["mayDriftBy"] for p in result["pools"]) else bool(result["driftedNodes"])
        ) is drifts


def test_auto_mode_drains_a_drifted_node_in_the_end(diff):
    def auto(**labels):
        pool = pool_of(spec={"labels": labels})
        pool["spec"]["template"]["spec"]["nodeClassRef"] |= {
            "group": "eks.amazonaws.com",
            "kind": "NodeClass",
        }
        return pool

    result = diff([auto(), machine("a"), *pods_on("a"), pod_budget()], [auto(v="2")])
    assert (result["driftedNodes"], result["blockedByBudgets"]) == (["a"], [])
