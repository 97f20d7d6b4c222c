"""For any cluster, every command has the same verdict on each workload, Unknown included."""

import random
from collections import Counter

import pytest

from tests.builders import deployment
from tests.commands import output_of, saved
from tests.placement import mounting, quota
from tests.random_clusters.clusters import RandomCluster
from tests.random_clusters.nodes import pending_replica
from tests.verdicts import as_the_operator_finds, whole

DOUBTS = (
    {"schedulerName": "volcano"},
    {"schedulingGates": [{"name": "wait"}]},
    {"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]},
    mounting("absent"),
)
TOO_LARGE = {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900"}}}]}


def cluster_of(seed):
    """All but the workloads that lack pods, and those."""
    rng, cluster = random.Random(seed), RandomCluster(f"one verdict {seed}", running=0.3)
    has = Counter(m["metadata"].get("labels", {}).get("app") for m in cluster.objects if m["kind"] == "Pod")
    wanting = [w for w in cluster.workloads if w["spec"]["replicas"] > has[w["metadata"]["name"]]]
    wanting.append(odd := deployment("odd", replicas=2, tolerations=[{"operator": "Exists"}]))
    odd["spec"]["template"]["spec"] |= rng.choice([*DOUBTS, TOO_LARGE])
    rest = [m for m in cluster.objects if m not in wanting]
    return rest + [quota({"pods": str(has.total() + 3)})] * (rng.random() < 0.2), wanting


def subject_of(workload):
    return f"{workload['kind']}/default/{workload['metadata']['name']}"


def on_workloads(findings, severities=("Error", "Warning")):
    return {(f["subject"], f["cause"]) for f in findings if "cause" in f and f["severity"] in severities}


@pytest.mark.parametrize("is_whole", [True, False], ids=["a cluster", "files"])
def test_all_commands_agree(is_whole, tmp_path, no_remedies):
    seen = Counter()
    for seed in range(12):
        print("seed", seed)
        rest, wanting = cluster_of(seed)
        given, base = (whole(*m) if is_whole else m for m in ([*rest, *wanting], rest))
        plan, findings = output_of("plan", given), output_of("check", given)["findings"]
        if wanting:
            assert (
                output_of("diff", base, "--with", saved(tmp_path, *wanting))["unplaced"] == plan["unplaced"]
            )
        for subject in map(subject_of, wanting):
            name = subject.replace("/default", "")
            (item,), size = output_of("explain", given, name)["items"], output_of("size", given, name)
            verdict = item["verdict"]
            left = [e for e in plan["unplaced"] if (e["subject"], e["verdict"]) == (subject, verdict)]
            assert (verdict, item.get("unplaced", 0)) == (
                plan["verdicts"][subject],
                sum(e["count"] for e in left),
            )
            if verdict == "Blocked":
                assert (subject, item["cause"]) in on_workloads(findings)
            else:
                assert subject not in dict(on_workloads(findings, ["Error"]))
            # It asks about one pod on an empty node, which the other pods cannot keep out.
            if size.get("verdict") in ("Blocked", "Unknown"):
                assert verdict in (size["verdict"], "Blocked")
            elif verdict == "Unknown":
                assert left[0]["fitsAlone"] or item["cause"] in ("Quota", "Affinity", "TopologySpread")
            seen[verdict] += 1
    assert min(seen[verdict] for verdict in ("FitsNow", "NeedsNode", "Blocked", "Unknown")) >= 3, seen


def test_the_operator_says_of_pending_pods_what_plan_says_of_missing_replicas():
    blocked = 0
    for seed in range(20):
        print("seed", seed)
        rest, wanting = cluster_of(seed)
        rest = [m for m in rest if m["kind"] not in ("ResourceQuota", "Deployment", "StatefulSet")]
        pods = [m for m in rest if m["kind"] == "Pod"]
        wanting = [workload for workload in wanting if workload["kind"] == "Deployment"]
        for workload in wanting:
            has = sum(
                pod["metadata"].get("labels", {}).get("app") == workload["metadata"]["name"] for pod in pods
            )
            rest += (pending_replica(workload, index) for index in range(has, workload["spec"]["replicas"]))
        plan = output_of("plan", whole(*(m for m in rest if m["kind"] != "Pod" or m in pods), *wanting))
        expected = {(e["subject"], e["cause"]) for e in plan["unplaced"] if e["verdict"] == "Blocked"}
        assert on_workloads(as_the_operator_finds(rest), ["Error"]) == expected
        blocked += len(expected)
    assert blocked >= 5
