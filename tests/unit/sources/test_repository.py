"""The made-up repository, with the real kustomize and Helm."""

import json
import shutil
from pathlib import Path

import pytest

from tests.commands import poolfit


def grow_daemon_in_prod():
    patch = Path("clusters/prod/log-agent.yaml")
    patch.write_text(patch.read_text().replace("512Mi", "4Gi"))


def alarms(result, field="findings"):
    return [(f.get("cluster"), f["severity"], f["code"]) for f in result[field] if f["severity"] != "Info"]


def line_of(finding):
    return Path(finding["file"]).read_text().splitlines()[finding["line"] - 1]


def test_each_cluster_is_judged_in_a_screenful_with_no_error(repository):
    result = poolfit("check", "-f", ".")
    lines = result.stdout.splitlines()
    assert (result.exit_code, result.stderr) == (0, "")
    assert sum(len(line) // 120 + 1 for line in lines) <= 30
    assert [line.partition(", ")[0] for line in lines[-3:]] == [
        "Cluster clusters/prod: Passed: 2 pools",
        "Cluster clusters/staging: Passed: 2 pools",
        "Passed: 2 clusters",
    ]
    assert (
        "Not read: 3 files that could hold a pool, a DaemonSet or a workload, and 4 other files" in lines[-1]
    )
    assert all(words in lines[-1] for words in ("4 DaemonSets", "--allow-remote", "poolfit snapshot"))


@pytest.mark.parametrize("renderer", ["kustomize", "kubectl"])
def test_each_cluster_has_what_its_overlay_and_its_flux_or_argo_objects_give_it(
    repository, tools, run, renderer
):
    tools(renderer, "helm")
    general = {p["cluster"]: p for p in run("report")["pools"] if p["name"] == "general"}
    assert {name: pool["daemonSetOverhead"]["max"]["memory"] for name, pool in general.items()} == {
        "clusters/prod": "640Mi",
        "clusters/staging": "288Mi",
    }
    assert {pool["resolved"]["region"] for pool in general.values()} == {"eu-west-1"}
    verdicts = [
        run("explain", "rollout/shop/shop-web", "-f", ".", "--cluster", name)["items"][0]["verdict"]
        for name in ("prod", "staging")
    ]
    assert verdicts == ["NeedsNode", "Unknown"]


def test_what_is_not_read_is_listed(repository, run):
    result = run("check")
    assert {entry["source"]: entry["couldMatter"] for entry in result["skipped"]} == {
        "clusters/prod/flux.yaml:22": True,
        "terraform/gpu-pool.yaml.tftpl": True,
        "vendor/ingress/kustomization.yaml": True,
        ".devcontainer/devcontainer.json": False,
        "cloudformation/roles.yaml": False,
        "terraform/main.tf": False,
        "terraform/policy.json": False,
    }
    (elsewhere, _) = (f for f in result["findings"] if f["code"] == "WorkloadFitsNowhere")
    assert (elsewhere["severity"], "may be missing from the input" in elsewhere["message"]) == (
        "Warning",
        True,
    )
    assert (elsewhere["file"], elsewhere["line"]) == ("jobs/reports.json", 3)


def test_a_patch_in_one_overlay_fails_that_cluster_alone(repository, run):
    grow_daemon_in_prod()
    result = run("check")
    (error,) = (f for f in result["findings"] if f["severity"] == "Error")
    assert (result["exit"], error["cluster"], error["code"]) == (1, "clusters/prod", "MinValuesUnsatisfied")
    assert (error["file"], error["line"], line_of(error)) == (
        "platform/base/pools.yaml",
        18,
        "  - apiVersion: karpenter.sh/v1",
    )
    assert [(c["name"], c["passed"]) for c in result["clusters"]] == [
        ("clusters/prod", False),
        ("clusters/staging", True),
    ]
    assert [run("check", "-f", ".", "--cluster", name)["exit"] for name in ("prod", "staging")] == [1, 0]


def test_two_revisions_are_compared_cluster_by_cluster(repository, run):
    shutil.copytree(".", "../before")
    assert run("diff", "-f", "../before", "--with", ".", "--prune")["pools"] == []
    grow_daemon_in_prod()
    result = run("diff", "-f", "../before", "--with", ".", "--prune")
    assert (result["exit"], {pool["cluster"] for pool in result["pools"]}) == (1, {"clusters/prod"})
    assert ("clusters/prod", "Error", "MinValuesUnsatisfied") in alarms(result, "newFindings")


def test_a_new_cluster_is_added_and_leaves_the_other_alone(repository, run):
    shutil.copytree(".", "../before")
    shutil.rmtree("../before/clusters/staging")
    changes = run("diff", "-f", "../before", "--with", ".", "--prune")["pools"]
    assert {(pool["cluster"], pool["change"]) for pool in changes} == {("clusters/staging", "Added")}


def test_an_overlay_as_a_change_is_rendered_and_its_patch_is_no_whole_object(repository, run):
    Path("../cluster.json").write_text(poolfit("snapshot", "-f", ".", "--cluster", "prod").stdout)
    grow_daemon_in_prod()
    result = run("diff", "-f", "../cluster.json", "--with", "clusters/prod")
    overhead = next(pool for pool in result["pools"] if pool["name"] == "general")["daemonSetOverhead"]
    assert [(overhead[side]["cpu"], overhead[side]["memory"]) for side in ("before", "after")] == [
        ("100m", "640Mi"),
        ("100m", "4224Mi"),
    ]


@pytest.mark.parametrize(
    "command", [["pods"], ["snapshot"], ["explain", "--pending"], ["report", "-o", "csv"]]
)
def test_a_command_for_one_cluster_asks_which(repository, command):
    result = poolfit(*command, "-f", ".")
    assert (result.exit_code, "(clusters/prod, clusters/staging); choose one" in result.stderr) == (2, True)
    assert "did you mean" in poolfit(*command, "-f", ".", "--cluster", "clusters/prd").stderr


def test_sarif_has_each_finding_once_with_a_place(repository):
    grow_daemon_in_prod()
    result = poolfit("check", "-f", ".", "-o", "sarif", "--ignore", "WorkloadFitsNowhere")
    (sarif,) = json.loads(result.stdout)["runs"]
    by_rule = {entry["ruleId"]: entry for entry in sarif["results"]}
    assert (result.exit_code, by_rule.keys()) == (
        1,
        {rule["id"] for rule in sarif["tool"]["driver"]["rules"]},
    )
    assert by_rule["MinValuesUnsatisfied"]["level"] == "error"
    assert by_rule["MinValuesUnsatisfied"]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "platform/base/pools.yaml"},
        "region": {"startLine": 18},
    }
    assert "WorkloadFitsNowhere" not in by_rule
    assert all(r["fullDescription"]["text"] and r["help"]["text"] for r in sarif["tool"]["driver"]["rules"])
    (shared,) = (entry for entry in sarif["results"] if "BATCH_CPU_LIMIT" in entry["message"]["text"])
    assert shared["properties"]["clusters"] == ["clusters/prod", "clusters/staging"]
    assert all(entry["locations"] for entry in sarif["results"])
    assert len(sarif["invocations"][0]["toolExecutionNotifications"]) == 3


def test_a_change_that_breaks_an_overlay_is_no_removal(repository):
    shutil.copytree(".", "../before")
    Path("clusters/prod/log-agent.yaml").unlink()
    result = poolfit("diff", "-f", "../before", "--with", ".", "--prune")
    assert (result.exit_code, result.stdout, "cannot be rendered" in result.stderr) == (2, "", True)


@pytest.mark.parametrize("name", [".poolfit.yaml", ".poolfit.yml"])
def test_a_change_may_name_the_clusters_anew(repository, run, name):
    shutil.copytree(".", "../before")
    clusters = [{"name": env[0], "paths": [f"clusters/{env}"]} for env in ("prod", "staging")]
    Path(name).write_text(json.dumps({"clusters": clusters}))
    grow_daemon_in_prod()
    result = run("diff", "-f", "../before", "--with", ".", "--prune")
    assert (result["exit"], {pool["cluster"] for pool in result["pools"]}) == (1, {"p"})
