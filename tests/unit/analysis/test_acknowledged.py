"""Findings that a pool acknowledges, and the workloads that stay blocked all the same."""

import pytest
import yaml

from tests.builders import (
    FAMILY,
    TYPE,
    analysis_of,
    cluster_of,
    condition,
    daemon_of,
    findings,
    follower,
    karpenter_pool,
    node_class,
    pod,
    replica,
    report,
    req,
    three_families,
)
from tests.commands import output_of, poolfit, saved

CODE = "MinValuesUnsatisfied"
THREE = req(TYPE, "In", "m5.large", "c5.large", "r5.large"), req(FAMILY, "Exists", minValues=3)


def acknowledging(manifest, value, code=CODE):
    annotations = {f"acknowledged.poolfit.dev/{code}": value, "owner": "private"}
    return manifest | {"metadata": manifest["metadata"] | {"annotations": annotations}}


POOLS = {
    "its own": [acknowledging(three_families(), "until March")],
    "Karpenter's": [acknowledging(karpenter_pool(*THREE), "until March"), node_class()],
    "the follower": [acknowledging(follower(), "until March"), karpenter_pool(*THREE), node_class()],
}


@pytest.mark.parametrize("given", POOLS.values(), ids=POOLS)
def test_it_becomes_an_info_with_the_reason_and_the_condition_stays_true_to_the_facts(given, tmp_path):
    file = saved(tmp_path, *given, daemon_of("4Gi"))
    result = poolfit("check", "-f", file, "--fail-on", "warning")
    assert (result.exit_code, "Acknowledged: until March" in result.stdout) == (0, True)
    snapshot = poolfit("snapshot", "-f", file).stdout
    assert "private" not in snapshot
    (status,) = output_of("report", [yaml.safe_load(snapshot)])["pools"]
    (finding,) = findings(status, CODE)
    assert (finding["severity"], finding["acknowledged"], status["summary"]) == (
        "Info",
        "until March",
        "OK (1 acknowledged)",
    )
    assert condition(status, "MinValuesSatisfied")["status"] == "False"


@pytest.mark.parametrize(
    ("code", "value", "note"),
    [
        ("MinValuesUnsatisfy", "known", "did you mean MinValuesUnsatisfied?"),
        ("WorkloadFitsNowhere", "known", "a pool has no finding of that code"),
        (CODE, " ", "it gives no reason"),
        (CODE, True, "it gives no reason"),
        (CODE, "subject=*", "it gives no reason"),
    ],
)
def test_one_that_cannot_work_says_so(code, value, note):
    status = report(acknowledging(three_families(), value, code), daemon_of("4Gi"))
    assert findings(status, CODE)[0]["severity"] == "Error"
    assert any(note in finding["message"] for finding in findings(status, "AssumptionMade"))


def test_it_can_name_its_subjects_and_leaves_their_workloads_blocked():
    code, large = "WorkloadBreaksMinValues", {"on": "", "requests": {"memory": "8Gi"}}
    manifest = acknowledging(three_families(), "subject=Deployment/default/b*, default/c they can wait", code)
    analysis = analysis_of(cluster_of(manifest, *(replica(name, **large) for name in ("a", "batch", "c"))))
    found = [
        (f["subject"][19:], f.get("acknowledged"))
        for f in findings(analysis.reports["general"].to_json(), code)
    ]
    assert found == [("a", None), ("batch", "they can wait"), ("c", "they can wait")]
    assert [workload.name for workload in analysis.blocked] == ["a", "batch", "c"]


def test_only_a_pending_workload_that_is_certain_to_get_no_node_is_blocked():
    huge = {"on": "", "requests": {"cpu": "500"}}
    analysis = analysis_of(
        cluster_of(
            three_families(),
            *(replica("huge", index, **huge) for index in range(3)),
            pod("waits", on=""),
            pod("unknown", schedulerName="other", **huge),
        )
    )
    assert [(w.owner, w.cause, w.nearest_pool) for w in analysis.blocked] == [
        ("Deployment/default/huge", "Size", "general")
    ]


def test_diff_and_sarif_show_an_acknowledgement_and_not_a_repair(tmp_path):
    broken, change = (
        saved(tmp_path, three_families(), daemon_of("4Gi")),
        saved(tmp_path, *POOLS["its own"], name="b.yaml"),
    )
    shown = poolfit("diff", "-f", broken, "--with", change).stdout
    assert ("Acknowledged: until March" in shown, "Cleared" in shown) == (True, False)
    sarif = poolfit("check", "-o", "sarif", "-f", saved(tmp_path, *POOLS["its own"], daemon_of("4Gi"))).stdout
    assert '"level": "error"' not in sarif


def test_the_runs_of_a_cron_job_are_one_workload_and_a_pools_fault_is_named():
    def run(name):
        manifest = pod(f"{name}-x", on="", owner="Job")
        manifest["metadata"]["ownerReferences"][0]["name"] = name
        return manifest

    runs = map(run, ("nightly-29975338", "nightly-29975339", "migrate-20261229"))
    blocked = analysis_of(cluster_of(three_families(), daemon_of("4Gi"), *runs)).blocked
    assert [workload.owner for workload in blocked] == [
        "CronJob/default/nightly",
        "Job/default/migrate-20261229",
    ]
    assert "default/agent" in blocked[0].why
