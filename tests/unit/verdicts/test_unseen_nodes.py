"""Node groups at zero, Fargate and virtual kubelets."""

import json
import re

import pytest
import yaml

from devtools import ROOT
from tests.builders import ZONE, daemon_set, deployment, own_pool, pod, ready_node, replica, rows
from tests.commands import output_of, pool_status, saved
from tests.verdicts import general, item_of, web, whole, workload_findings

GROUP = "eks.amazonaws.com/nodegroup"
SYSTEM = ready_node(group={GROUP: "system"})
GPU_TAINT = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
TOLERANT = {"tolerations": [{"operator": "Exists"}]}


def autoscaler(status, name="cluster-autoscaler-status"):
    metadata = {"name": name, "namespace": "kube-system"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"status": status}}


def as_yaml(name="eks-gpu-12", target=0, most=4):
    health = {"cloudProviderTarget": target, "maxSize": most}
    return autoscaler(yaml.safe_dump({"nodeGroups": [{"name": name, "health": health}]}))


IN_PROSE = autoscaler(
    "NodeGroups:\n  Name:        https://example.invalid/projects/secret/instanceGroups/gke-a-gpu-grp\n"
    "  Health:      Healthy (ready=0 unready=0 cloudProviderTarget=0 (minSize=0, maxSize=4))\n"
)


def outcome(*manifests):
    given = whole(SYSTEM, *manifests)
    return item_of(given)["verdict"], [entry.split()[0] for entry in workload_findings(given)]


UNKNOWN, BLOCKED = ("Unknown", ["Warning"]), ("Blocked", ["Error"])


@pytest.mark.parametrize(
    ("status", "selector", "expected"),
    [
        ([], {}, BLOCKED),
        ([], {GROUP: "gpu"}, UNKNOWN),
        ([], {"agentpool": "gpu"}, UNKNOWN),
        ([], {"cloud.google.com/compute-class": "large"}, UNKNOWN),
        ([as_yaml()], {}, UNKNOWN),
        ([IN_PROSE], {"team": "ml"}, UNKNOWN),
        ([as_yaml()], {GROUP: "system"}, BLOCKED),
        ([as_yaml(target=1)], {}, BLOCKED),
        ([as_yaml(most=0)], {}, BLOCKED),
        ([as_yaml("eks-system-12")], {}, BLOCKED),
        ([as_yaml("eks-system-1ac2b3d4-0a1b-2c3d-4e5f-0123456789ab")], {}, BLOCKED),
        ([as_yaml("eks-system-large-12")], {}, UNKNOWN),
        ([as_yaml("eks-system-db-12")], {}, UNKNOWN),
        ([as_yaml("eks-big-system-12")], {}, UNKNOWN),
        ([as_yaml("gke-system-highmem-0123abcd-grp")], {}, UNKNOWN),
        ([ready_node("made", group={"cloud.google.com/gke-nodepool": "nap-e2-1"})], {}, UNKNOWN),
        ([ready_node("made", group={"cloud.google.com/gke-nodepool": "main"})], {}, BLOCKED),
        ([autoscaler("a: b: c")], {}, BLOCKED),
        ([autoscaler(as_yaml()["data"]["status"], name="other")], {}, BLOCKED),
    ],
)
def test_a_group_that_cannot_be_seen(status, selector, expected):
    assert outcome(*status, web(cpu="4", nodeSelector=selector)) == expected


def test_a_node_shows_that_files_lack_its_pool():
    given = [SYSTEM, ready_node("launched"), deployment(requests={"cpu": "8"})]
    assert [entry.split()[0] for entry in workload_findings(given)] == ["Warning"]


def test_a_snapshot_keeps_only_the_names_of_groups_at_zero():
    text = json.dumps(output_of("snapshot", [SYSTEM, IN_PROSE, autoscaler("secret", name="other")]))
    assert ("gke-a-gpu-grp" in text, "secret" in text) == (True, False)


def kept_group(*generations):
    """The pool as the operator would leave it, after each set of Nodes in turn."""
    manifest = own_pool("gpu", nodeSelector={"matchLabels": {GROUP: "gpu"}}, catalog={"source": "Nodes"})
    manifest["metadata"]["labels"] = {"app.kubernetes.io/managed-by": "poolfit"}
    for zones in generations:
        nodes = [ready_node(z, group={GROUP: "gpu"}, labels={ZONE: z}, taints=[GPU_TAINT]) for z in zones]
        manifest["status"] = pool_status([manifest, *nodes])
    return manifest


def test_a_group_that_went_to_zero_is_judged_by_the_nodes_that_it_had():
    group = kept_group(["a", "b"], ["b"], [], [])
    assert (rows(group["status"])["m5.large"]["allocatable"]["cpu"], group["status"]["usage"]["nodes"]) == (
        "1930m",
        0,
    )
    selecting = {"nodeSelector": {GROUP: "gpu", ZONE: "a"}}
    assert outcome(group, web(**selecting, **TOLERANT)) == ("Unknown", [])
    assert (
        outcome(group, web(**selecting)) == outcome(group, web(cpu="4", **selecting, **TOLERANT)) == BLOCKED
    )


def test_nothing_is_known_of_a_group_that_never_had_a_node():
    assert outcome(kept_group(), web(cpu="4", nodeSelector={GROUP: "gpu"})) == UNKNOWN
    assert outcome(kept_group(), web(cpu="4", nodeSelector={GROUP: "system"})) == BLOCKED


def test_the_group_that_the_manual_declares_gives_a_firm_answer():
    text, _ = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/reference/crds.md").read_text(), re.DOTALL)
    given = yaml.safe_load(text), as_yaml()
    assert outcome(*given, web(cpu="3", **TOLERANT)) == ("NeedsNode", [])
    assert outcome(*given, web(cpu="5", **TOLERANT)) == BLOCKED


def virtual(key, value):
    taint = {"key": key, "value": value, "effect": "NoSchedule"}
    return ready_node("virtual", group={key: value, GROUP: "odd"}, taints=[taint], allocatable={"pods": "1"})


FARGATE, VIRTUAL = virtual("eks.amazonaws.com/compute-type", "fargate"), virtual("type", "virtual-kubelet")


def elsewhere(manifest):
    manifest["metadata"]["namespace"] = "elsewhere"
    return manifest


@pytest.mark.parametrize(
    ("manifests", "is_quiet"),
    [
        ([FARGATE, deployment(requests={"cpu": "8"})], True),
        ([FARGATE, pod(on="virtual"), deployment(requests={"cpu": "8"})], True),
        ([deployment(nodeSelector={"eks.amazonaws.com/compute-type": "fargate"})], True),
        (
            [
                VIRTUAL,
                replica(on="virtual", requests={"cpu": "8"}, **TOLERANT),
                deployment(requests={"cpu": "8"}, **TOLERANT),
            ],
            True,
        ),
        ([FARGATE, elsewhere(pod(on="virtual")), deployment(requests={"cpu": "8"})], False),
        ([FARGATE, deployment(requests={"cpu": "17"})], False),
        ([FARGATE, web(cpu="8")], False),
        ([VIRTUAL, deployment(requests={"cpu": "8"})], False),
    ],
)
def test_what_a_virtual_node_may_run_raises_nothing(manifests, is_quiet):
    assert (workload_findings([general(), *manifests]) == []) == is_quiet


def test_a_pending_pod_says_nothing_of_another_workload_that_is_like_it():
    given = [
        general(),
        FARGATE,
        deployment(requests={"cpu": "8"}),
        pod("other", on="", requests={"cpu": "8"}),
    ]
    assert len(workload_findings(given)) == 1


@pytest.mark.parametrize("node", [FARGATE, VIRTUAL])
def test_a_virtual_node_is_in_no_pool_and_gets_no_daemon(tmp_path, node):
    everything = own_pool(
        "all", nodeSelector={"matchLabels": {"kubernetes.io/os": "linux"}}, catalog={"source": "Nodes"}
    )
    given = [general(), everything, node, pod(on="virtual")]
    assert {p["name"]: p["usage"]["nodes"] for p in output_of("report", given)["pools"]} == {
        "all": 0,
        "general": 0,
    }
    change = saved(tmp_path, daemon_set(requests={"cpu": "100m"}, **TOLERANT))
    assert "virtual" not in json.dumps(output_of("diff", given, "--with", change))
