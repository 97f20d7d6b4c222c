"""Other projects' kinds that hold a pod template are workloads."""

import json

import pytest

from poolfit.cluster.kinds import DEPLOYMENT, workload_kind
from tests.builders import FAMILY, container, deployment, pod, pool, req
from tests.commands import output_of, poolfit, saved

M5 = pool(req(FAMILY, "In", "m5"))


def foreign(api_version, kind, cpu="400", **options):
    return deployment(requests={"cpu": cpu}, **options) | {"apiVersion": api_version, "kind": kind}


def rollout(cpu="400", **options):
    return foreign("argoproj.io/v1alpha1", "Rollout", cpu, **options)


def referring(**spec):
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    return rollout() | {"spec": {"workloadRef": reference, **spec}}


def scaled_job():
    manifest = foreign("keda.sh/v1alpha1", "ScaledJob")
    return manifest | {"spec": {"jobTargetRef": {"template": manifest["spec"]["template"]}}}


def on_workloads(manifests):
    return {f["subject"]: f["severity"] for f in output_of("check", manifests)["findings"] if "cause" in f}


@pytest.mark.parametrize(
    ("manifest", "title", "word"),
    [
        (rollout(), "Rollout", "rollout"),
        (rollout(), "Rollout", "rollouts.argoproj.io"),
        (scaled_job(), "ScaledJob", "scaledjob"),
        (foreign("apps.kruise.io/v1alpha1", "CloneSet"), "CloneSet", "cloneset"),
        (foreign("apps.openshift.io/v1", "DeploymentConfig"), "DeploymentConfig", "dc"),
        (foreign("serving.knative.dev/v1", "Service"), "Service", "ksvc"),
        (foreign("example.com/v1", "Fleet"), "Fleet", "fleet"),
        (foreign("example.com/v1", "Rollout"), "Rollout.example.com", "rollout.example.com"),
        (
            foreign("apps.kruise.io/v1beta1", "StatefulSet"),
            "StatefulSet.apps.kruise.io",
            "statefulset.apps.kruise.io",
        ),
    ],
)
def test_every_command_sees_it(tmp_path, manifest, title, word):
    manifests, name = [M5, manifest], f"{title}/default/web"
    assert on_workloads(manifests) == {name: "Error"}
    assert on_workloads([output_of("snapshot", manifests)]) == {name: "Error"}
    (item,) = output_of("explain", manifests, f"{word}/web")["items"]
    assert (item["subject"], item["verdict"]) == (name, "Blocked")
    assert [(i["kind"], i["requests"]) for i in output_of("pods", manifests)["items"]] == [
        (title, {"cpu": "400"})
    ]
    alone, both = saved(tmp_path, M5), saved(tmp_path, *manifests, name="both.yaml")
    for flags, field in (
        (["-f", alone, "--with", both], "newFindings"),
        (["-f", both, "--without", f"{word}/web"], "clearedFindings"),
        (["-f", both, "--with", alone, "--prune"], "clearedFindings"),
    ):
        found = json.loads(poolfit("diff", *flags, "-o", "json").stdout)[field]
        assert [(f["subject"], f["file"]) for f in found] == [(name, str(both))]


def test_a_foreign_kind_stands_beside_the_built_in_one_of_its_name():
    manifests = [M5, foreign("example.com/v1", "Deployment"), deployment()]
    assert on_workloads(manifests) == {"Deployment.example.com/default/web": "Error"}
    assert output_of("explain", manifests, "deploy/web")["items"][0]["verdict"] == "NeedsNode"
    assert workload_kind("deployments.v1.apps") is DEPLOYMENT


@pytest.mark.parametrize(
    ("spec", "severity"),
    [
        ({}, "Error"),
        ({"replicas": 3, "template": {"spec": {"containers": []}}}, "Error"),
        ({"replicas": 0}, "Info"),
    ],
)
def test_a_workload_ref_wakes_the_deployment(spec, severity):
    manifests = [M5, referring(**spec), deployment(replicas=0, requests={"cpu": "400"})]
    assert on_workloads(manifests) == {"Deployment/default/web": severity}
    assert on_workloads([output_of("snapshot", manifests)]) == {"Deployment/default/web": severity}
    assert [item["kind"] for item in output_of("pods", manifests)["items"]] == ["Deployment"]


@pytest.mark.parametrize(
    ("manifest", "status", "said"),
    [
        (foreign("example.com/v1", "Fleet", "lots"), 0, "Fleet/web has a template that cannot be read"),
        (foreign("example.com/v1", "Fleet", containers={"app": {}}), 0, "cannot be read as a pod"),
        (foreign("example.com/v1", "Fleet") | {"metadata": {}}, 0, "Fleet has no name"),
        (foreign("apps.kruise.io/v1alpha1", "DaemonSet"), 0, "web runs on every node"),
        (rollout("lots"), 2, "'lots' is not a quantity"),
        (rollout() | {"spec": {}}, 2, "spec.template: is required"),
    ],
)
def test_what_is_no_readable_workload_is_named(tmp_path, manifest, status, said):
    result = poolfit("check", "-f", saved(tmp_path, M5, manifest))
    assert (result.exit_code, said in " ".join(result.output.split())) == (status, True)


def test_knatives_own_fields_leave_no_doubt():
    unnamed = {key: value for key, value in container().items() if key != "name"}
    service = foreign("serving.knative.dev/v1", "Service", containers=[unnamed], containerConcurrency=5)
    assert output_of("explain", [M5, service], "ksvc/web")["items"][0]["verdict"] == "NeedsNode"


def test_a_rollouts_pods_and_replica_sets_are_its_own():
    waiting = pod("web-7c9-x", on="", requests={"cpu": "400"}, owner="ReplicaSet")
    waiting["metadata"]["ownerReferences"][0]["name"] = "web-7c9"
    waiting["metadata"]["labels"] = {"rollouts-pod-template-hash": "7c9"}
    replica_set = foreign("apps/v1", "ReplicaSet", name="web-7c9")
    replica_set["metadata"]["ownerReferences"] = [{"kind": "Rollout", "name": "web", "controller": True}]
    manifests = [M5, waiting, replica_set]
    assert on_workloads(manifests) == {"Rollout/default/web": "Error"}
    assert on_workloads([output_of("snapshot", manifests)]) == {"Rollout/default/web": "Error"}
