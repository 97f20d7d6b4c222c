import copy
import pickle

import pytest

from poolfit import AdmissionError, admit, pod_requests
from tests.builders import container, daemon_set, limit_range, pod, runtime_class

DEFAULT_REQUEST = limit_range({"type": "Container", "defaultRequest": {"cpu": "100m"}})
CPU_LIMIT = {"resources": {"limits": {"cpu": 2}}}
CPU_REQUEST = {"resources": {"requests": {"cpu": 1}}}


def huge(amount, **more):
    return container(requests={"cpu": "100m"}, limits={"hugepages-2Mi": amount}, **more)


def requests(manifest, **options):
    return {name: str(amount) for name, amount in pod_requests(admit(manifest, **options)).items()}


def refusal(manifest, **options):
    with pytest.raises(AdmissionError) as raised:
        admit(manifest, **options)
    return raised.value


DEFAULTS = {
    "karpenter-provider-aws#1573: a container limit alone": (
        {"containers": [container(limits={"memory": "500Mi"})]},
        {"memory": "500Mi"},
    ),
    "an init container's limit alone": ({"initContainers": [container(limits={"cpu": 1})]}, {"cpu": "1"}),
    "a request of zero stays": (
        {"containers": [container(requests={"cpu": 0}, limits={"cpu": 1})]},
        {"cpu": "0"},
    ),
    "karpenter#2325: a pod-level limit alone": (CPU_LIMIT, {"cpu": "2"}),
    "containers' requests come before the pod-level limit": (
        {
            "containers": [container(requests={"cpu": "100m"})],
            "resources": {"limits": {"cpu": 2, "memory": "1Gi"}},
        },
        {"cpu": "100m", "memory": "1Gi"},
    ),
}


@pytest.mark.parametrize(("spec", "expected"), DEFAULTS.values(), ids=DEFAULTS)
def test_requests_of_a_template(spec, expected):
    assert requests(daemon_set(**spec)) == expected


CAPPED = container(requests={"cpu": "100m"}, limits={"cpu": "800m"})
HUGE_10 = {"limits": {"hugepages-2Mi": "10Mi"}, "requests": {"cpu": "1", "hugepages-2Mi": "10Mi"}}


@pytest.mark.parametrize(
    ("spec", "ranges", "until_1_36", "from_1_37"),
    [
        (
            CPU_LIMIT,
            [DEFAULT_REQUEST],
            {"limits": {"cpu": "2"}, "requests": {"cpu": "2"}},
            {"limits": {"cpu": "2"}, "requests": {"cpu": "100m"}},
        ),
        (
            {**CPU_REQUEST, "containers": [CAPPED, CAPPED]},
            [],
            {"requests": {"cpu": "1"}},
            {"requests": {"cpu": "1"}, "limits": {"cpu": "1600m"}},
        ),
        (
            {**CPU_REQUEST, "containers": [CAPPED, container()]},
            [],
            {"requests": {"cpu": "1"}},
            {"requests": {"cpu": "1"}},
        ),
        (
            {**CPU_REQUEST, "containers": [container(requests={"memory": "1Gi"})]},
            [],
            {"requests": {"cpu": "1"}},
            {"requests": {"cpu": "1", "memory": "1Gi"}},
        ),
        ({**CPU_REQUEST, "containers": [huge("4Mi"), huge("6Mi")]}, [], HUGE_10, HUGE_10),
    ],
)
def test_pod_level_defaulting_by_version(spec, ranges, until_1_36, from_1_37):
    def pod_level(version):
        return admit(pod(**spec), limit_ranges=ranges, kubernetes_version=version)["spec"].get("resources")

    assert [pod_level(version) for version in ("1.33", "1.36", "1.37")] == [None, until_1_36, from_1_37]


def test_the_pod_level_is_defaulted_again_after_a_limit_range():
    admitted = admit(pod(resources={"limits": {"memory": "1Gi"}}), limit_ranges=[DEFAULT_REQUEST])
    assert admitted["spec"]["resources"]["requests"] == {"cpu": "100m", "memory": "1Gi"}


def test_a_lone_max_becomes_request_and_limit_but_only_in_its_namespace():
    item = {"type": "Container", "max": {"memory": "1Gi"}}
    assert requests(daemon_set(), limit_ranges=[limit_range(item)]) == {"memory": "1Gi"}
    assert requests(daemon_set(), limit_ranges=[limit_range(item, namespace="other")]) == {}


def test_a_runtime_class_adds_its_overhead_last():  # karpenter-provider-aws#4392
    sandbox = runtime_class(overhead={"podFixed": {"cpu": "250m"}})
    assert requests(daemon_set(runtimeClassName="sandbox", **CPU_LIMIT), runtime_classes=[sandbox]) == {
        "cpu": "2250m"
    }


def deployment(**spec):
    return {**daemon_set(**spec), "kind": "Deployment"}


def test_a_deployment_with_only_a_hugepage_limit_is_valid_and_left_as_it_is():
    manifest = deployment(containers=[huge("4Mi", env=[{"name": "A", "value": "b"}])])
    before = copy.deepcopy(manifest)
    admitted = admit(manifest)
    assert manifest == before
    assert admitted["spec"]["containers"][0]["resources"]["requests"]["hugepages-2Mi"] == "4Mi"
    assert admitted["spec"]["containers"][0]["env"] == [{"name": "A", "value": "b"}]
    assert admitted["metadata"] == {"labels": {"app": "agent"}, "namespace": "default"}
    assert "tolerations" not in admitted["spec"]


TEMPLATE = "spec.template.spec"
ONLY_HUGEPAGES = {"containers": [huge("2Mi")], "resources": {"limits": {"hugepages-2Mi": "2Mi"}}}

REFUSALS = {
    "a valid DaemonSet whose pods outgrow the pod-level request": (
        daemon_set(containers=[container(limits={"cpu": 2})], **CPU_REQUEST),
        "spec.resources.requests[cpu]",
    ),
    "a pod-level hugepage request without a limit": (
        deployment(resources={"requests": {"cpu": 1, "hugepages-2Mi": "2Mi"}}),
        f"{TEMPLATE}.resources.limits",
    ),
    "containers' hugepage limits beyond the pod's": (
        deployment(
            containers=[huge("4Mi"), huge("4Mi")], resources={"limits": {"cpu": 1, "hugepages-2Mi": "6Mi"}}
        ),
        f"{TEMPLATE}.resources.limits[hugepages-2Mi]",
    ),
    "a template whose pod level holds only hugepages": (
        deployment(**ONLY_HUGEPAGES),
        f"{TEMPLATE}.resources",
    ),
    "a container's limit beyond the pod's": (
        pod(containers=[container(requests={"cpu": 1}, limits={"cpu": 3})], **CPU_LIMIT),
        "spec.containers[0].resources.limits[cpu]",
    ),
    "sums taken before rounding": (
        pod(containers=[container(requests={"cpu": "0.0001"})] * 2, **CPU_LIMIT),
        "spec.resources.requests[cpu]",
    ),
    "an unknown RuntimeClass": (daemon_set(runtimeClassName="ghost"), "spec.runtimeClassName"),
    "overhead without one": (pod(overhead={"cpu": 1}), "spec.overhead"),
}


@pytest.mark.parametrize(("manifest", "field"), REFUSALS.values(), ids=REFUSALS)
def test_refusals_name_the_field(manifest, field):
    error = refusal(manifest)
    assert ([fault.field for fault in error.errors], error.in_template) == (
        [field],
        field.startswith(TEMPLATE),
    )


def test_a_bare_pod_whose_pod_level_holds_only_hugepages_is_valid():
    assert requests(pod(**ONLY_HUGEPAGES)) == {"cpu": "100m", "hugepages-2Mi": "2Mi"}


def test_a_refusal_by_a_limit_range_names_it_and_keeps_the_pod():
    bound = limit_range({"type": "Container", "max": {"memory": "1Gi"}}, name="small")
    error = pickle.loads(
        pickle.dumps(
            refusal(daemon_set(containers=[container(limits={"memory": "2Gi"})]), limit_ranges=[bound])
        )
    )
    assert "spec.containers[0].resources.limits[memory]: LimitRange small" in str(error)
    assert str(pod_requests(error.pod)["memory"]) == "2Gi"


def test_a_pod_with_a_uid_is_not_admitted_again():
    manifest = pod(**CPU_LIMIT)
    manifest["metadata"]["uid"] = "1"
    assert admit(manifest, limit_ranges=[DEFAULT_REQUEST]) == manifest
