import json

import pytest
import yaml
from typer.testing import CliRunner

from poolfit.cli.main import app
from tests.builders import container, daemon_set, limit_range, pod, runtime_class, workloads_of_every_kind


def run(*manifests, flags=("-o", "json")):
    arguments = ["pods", "-f", "-", *flags]
    return CliRunner().invoke(app, arguments, input=yaml.safe_dump_all(manifests), catch_exceptions=False)


def items(*manifests, flags=()):
    result = run(*manifests, flags=["-o", "json", *flags])
    assert (result.exit_code, result.stderr) == (0, "")
    return json.loads(result.stdout)["items"]


LAYERED = daemon_set(
    runtimeClassName="sandbox",
    initContainers=[
        container("proxy", limits={"cpu": "200m"}, restartPolicy="Always"),
        container("migrate", requests={"memory": "1Gi"}),
    ],
    containers=[container("app", limits={"hugepages-2Mi": "4Mi"})],
)
POLICIES = [
    limit_range({"type": "Container", "defaultRequest": {"cpu": "100m"}}),
    runtime_class(overhead={"podFixed": {"cpu": "50m"}}),
]


def test_each_figure_says_where_it_comes_from():
    manifest = json.loads(json.dumps(LAYERED))
    manifest["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"] = {"memory": "64Mi"}
    (item,) = items(manifest, *POLICIES)
    overhead = "overhead 50m (from RuntimeClass sandbox)"
    assert item == {
        "kind": "DaemonSet",
        "namespace": "default",
        "name": "agent",
        "terminal": False,
        "requests": {"cpu": "350m", "hugepages-2Mi": "4Mi", "memory": "1Gi"},
        "limits": {"cpu": "250m", "hugepages-2Mi": "4Mi"},
        "qosClass": "Burstable",
        "containers": [
            {"name": name, "hugepageLimits": {"hugepages-2Mi": limit}}
            for name, limit in (("proxy", "0"), ("migrate", "0"), ("app", "4Mi"))
        ],
        "sources": {
            "requests": {
                "cpu": "app 100m (from LimitRange limits) + sidecar proxy 200m (from its limit) + "
                + overhead,
                "hugepages-2Mi": "app 4Mi (from its limit)",
                "memory": "init migrate 1Gi",
            },
            "limits": {
                "cpu": f"sidecar proxy 200m + {overhead}; no limit on app",
                "hugepages-2Mi": "app 4Mi",
            },
        },
        "errors": [],
    }


def test_every_kind_with_a_template():
    manifests = workloads_of_every_kind(containers=[container(limits={"cpu": "300m"})])
    assert {item["kind"]: item["requests"] for item in items(*manifests)} == {
        m["kind"]: {"cpu": "300m"} for m in manifests
    }
    assert len(manifests) == 9


def test_a_deployments_replica_sets_are_left_out():
    owned = {**daemon_set(), "kind": "ReplicaSet", "metadata": pod(owner="Deployment")["metadata"]}
    assert [item["kind"] for item in items(owned, pod())] == ["Pod"]


def test_a_refusal_is_a_result_and_an_unreadable_object_is_bad_input():
    result = run(LAYERED, *POLICIES, flags=())
    assert result.exit_code == 0
    assert (
        "Refused DaemonSet/default/agent: spec.template.spec.containers[0].resources: hugepages need"
        in result.stdout
    )
    assert "DaemonSet/agent  app        hugepages-2Mi  4Mi" in result.stdout

    result = run(pod("bad", requests={"cpu": "1,5"}), pod("good"))
    assert (
        result.exit_code,
        "Pod/default/bad: spec.containers[0].resources.requests.cpu" in result.stderr,
    ) == (2, True)
    assert [item["name"] for item in json.loads(result.stdout)["items"]] == ["good"]


def test_a_stored_pod_shows_its_resize_and_a_finished_one_holds_nothing():
    shrinking, done = pod("a", requests={"cpu": "100m"}), pod("b", requests={"cpu": 1}, phase="Succeeded")
    shrinking["metadata"]["uid"] = "1"
    shrinking["status"] = {
        "containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": "1", "memory": "1Gi"}}}]
    }
    first, second = items(shrinking, done, *POLICIES)
    assert first["sources"]["requests"] == {
        "cpu": "main 100m; a resize makes it 1",
        "memory": "not in the spec; a resize makes it 1Gi",
    }
    assert (second["terminal"], second["requests"]) == (True, {})


@pytest.mark.parametrize(("version", "cpu"), [("1.33", "100m"), ("v1.34.3", "2"), ("1.37", "100m")])
def test_the_version_given_decides(version, cpu):
    (item,) = items(pod(resources={"limits": {"cpu": 2}}), *POLICIES, flags=["--kubernetes-version", version])
    assert item["requests"] == {"cpu": cpu}


def test_a_namespace_filters_and_takes_in_objects_that_name_none():
    homeless = pod("homeless")
    del homeless["metadata"]["namespace"]
    ranges = limit_range({"type": "Container", "max": {"cpu": 1}}, namespace="shop")
    (item,) = items(homeless, pod(), ranges, flags=["-n", "shop"])
    assert item["namespace"] == "shop"
    assert item["name"] == "homeless"
    assert item["requests"] == {"cpu": "1"}


def test_nothing_to_show_and_a_bad_version_are_errors():
    assert run(limit_range()).exit_code == 2
    result = run(pod(), flags=["--kubernetes-version", "latest"])
    assert (result.exit_code, "not a Kubernetes version" in result.stderr) == (2, True)
