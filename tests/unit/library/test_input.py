import doctest
import subprocess
import sys

import kubernetes.client
import kubernetes_asyncio.client
import pytest
import yaml

from poolfit import Quantity, admit, pod_requests
from poolfit.library import accounting, admitting
from tests.builders import container, daemon_set

ONE_CORE = {"cpu": Quantity(1)}
SPEC = {"containers": [container(requests={"cpu": 1})]}
TEMPLATE = {"metadata": {}, "spec": SPEC}

clients = pytest.mark.parametrize(
    "client", [kubernetes.client, kubernetes_asyncio.client], ids=["sync", "asyncio"]
)


@pytest.mark.parametrize(
    "manifest",
    [
        SPEC,
        TEMPLATE,
        {"kind": "Pod", **TEMPLATE},
        {"kind": "PodTemplate", "template": TEMPLATE},
        {"kind": "StatefulSet", "spec": {"template": TEMPLATE}, "status": {"conditions": 3}},
        {"kind": "CronJob", "spec": {"jobTemplate": {"spec": {"template": TEMPLATE}}}},
        yaml.safe_load("metadata: {deletionTimestamp: 2026-01-01T00:00:00Z}") | {"spec": SPEC},
    ],
)
def test_every_shape_that_holds_a_pod_spec(manifest):
    assert pod_requests(manifest) == pod_requests(admit(manifest)) == ONE_CORE


def client_spec(client):
    limits = client.V1ResourceRequirements(limits={"cpu": "250m"})
    return client.V1PodSpec(
        containers=[client.V1Container(name="app", ports=[client.V1ContainerPort(container_port=80)])],
        init_containers=[client.V1Container(name="proxy", restart_policy="Always", resources=limits)],
        host_network=True,
        runtime_class_name="sandbox",
    )


@clients
def test_objects_of_either_client_even_without_their_kind(client):
    template = client.V1PodTemplateSpec(spec=client_spec(client))
    workload = client.V1DaemonSet(
        spec=client.V1DaemonSetSpec(selector=client.V1LabelSelector(), template=template)
    )
    item = client.V1LimitRangeItem(type="Container", default_request={"cpu": "700m"})
    sandbox = client.V1RuntimeClass(
        handler="runsc",
        metadata=client.V1ObjectMeta(name="sandbox"),
        overhead=client.V1Overhead(pod_fixed={"cpu": "50m"}),
    )
    policies = {
        "limit_ranges": [client.V1LimitRange(spec=client.V1LimitRangeSpec(limits=[item]))],
        "runtime_classes": [sandbox],
    }

    for given in (workload, template, template.spec, client.V1Pod(spec=template.spec)):
        assert pod_requests(admit(given, **policies)) == ONE_CORE
    spec = admit(workload, **policies)["spec"]
    assert (len(spec["tolerations"]), spec["containers"][0]["ports"]) == (
        7,
        [{"containerPort": 80, "hostPort": 80}],
    )


@clients
def test_the_snake_case_of_to_dict_is_refused_and_not_misread(client):
    spec = client_spec(client)
    for given in (spec, client.V1PodTemplateSpec(spec=spec), client.V1Pod(spec=spec)):
        with pytest.raises(ValueError, match="pass the object itself"):
            pod_requests(given.to_dict())


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (
            daemon_set(requests={"memory": "1GB"}),
            r"spec.template.spec.containers\[0\].resources.requests.memory: '1GB'",
        ),
        ({"kind": "Service", "spec": {}}, "kind: must be one of Pod"),
        ({"spec": {"template": TEMPLATE}}, "kind: is required"),
        ({"kind": "Job", "spec": {"template": []}}, "spec.template: must be a mapping"),
        ({}, "spec: is required"),
        ({"containers": []}, "spec.containers"),
    ],
)
def test_input_that_cannot_be_read_names_the_field(manifest, message):
    with pytest.raises(ValueError, match=message):
        pod_requests(manifest)


def test_wrong_arguments():
    with pytest.raises(TypeError, match="not str"):
        pod_requests("kind: Pod")
    with pytest.raises(ValueError, match="not a Kubernetes version"):
        pod_requests(SPEC, kubernetes_version=1.30)


@pytest.mark.parametrize("module", [accounting, admitting])
def test_the_docstring_examples_run(module):
    result = doctest.testmod(module)
    assert (result.failed, result.attempted > 0) == (0, True)


def test_importing_loads_no_operator_and_no_client():
    code = "import sys, poolfit; print(*sorted({name.partition('.')[0] for name in sys.modules}))"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "poolfit" in loaded
    assert not {"kopf", "kubernetes", "kubernetes_asyncio", "aiohttp", "prometheus_client"} & set(loaded)
