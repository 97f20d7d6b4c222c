import pytest

from poolfit import Quantity, admit, hugepage_limits, pod_limits, pod_requests, qos_class
from tests.builders import container, pod


def text(amounts):
    return {name: str(amount) for name, amount in amounts.items()}


def cpu(amount, name="main", **more):
    return container(name, requests={"cpu": amount}, **more)


SIDECAR = cpu("200m", restartPolicy="Always")
ORDERED = {"initContainers": [cpu("500m"), SIDECAR, cpu("400m")], "containers": [cpu("300m")]}
EVERYTHING = {**ORDERED, "overhead": {"cpu": "50m"}, "resources": {"requests": {"cpu": 1}}}

REQUESTS = {
    "an init container counts the sidecars before it": (ORDERED, {}, {"cpu": "600m"}),
    "and not those after it": ({**ORDERED, "initContainers": [cpu("450m"), SIDECAR]}, {}, {"cpu": "500m"}),
    "the pod level replaces the containers, and overhead comes on top": (EVERYTHING, {}, {"cpu": "1050m"}),
    "without overhead": (EVERYTHING, {"exclude_overhead": True}, {"cpu": "1"}),
    "without the pod level": (EVERYTHING, {"skip_pod_level": True}, {"cpu": "650m"}),
    "1.33 has no pod level": (EVERYTHING, {"kubernetes_version": "v1.33.4-eks-1234"}, {"cpu": "650m"}),
    "the pod level replaces name by name": (
        {
            "containers": [container(requests={"cpu": "1", "memory": "1Gi"})],
            "resources": {"requests": {"cpu": 2}},
        },
        {},
        {"cpu": "2", "memory": "1Gi"},
    ),
    "kubernetes#135767: pod-level requests over bare containers": (
        {"containers": [container()], "resources": {"requests": {"cpu": "250m", "memory": "64Mi"}}},
        {},
        {"cpu": "250m", "memory": "64Mi"},
    ),
    "nothing is defaulted": ({"containers": [container(limits={"cpu": 1})]}, {}, {}),
    "ephemeral containers never count": (
        {"containers": [cpu(1)], "ephemeralContainers": [cpu(9)]},
        {},
        {"cpu": "1"},
    ),
    "a default fills only what is missing": (
        {"containers": [cpu("0"), container()]},
        {"missing_requests": {"cpu": "100m", "memory": Quantity("200Mi")}},
        {"cpu": "100m", "memory": "400Mi"},
    ),
    "each amount is rounded up to a thousandth first": (
        {"containers": [cpu("0.0001")] * 2},
        {},
        {"cpu": "2m"},
    ),
}


@pytest.mark.parametrize(("spec", "options", "expected"), REQUESTS.values(), ids=REQUESTS)
def test_requests(spec, options, expected):
    assert text(pod_requests(spec, **options)) == expected


def test_a_pod_level_that_a_1_33_server_stored_shows_that_its_gate_is_on():
    stored = {"metadata": {"uid": "1"}, "spec": EVERYTHING}
    assert text(pod_requests(stored, kubernetes_version="1.33")) == {"cpu": "1050m"}


def test_overhead_raises_a_limit_but_never_makes_one():
    overhead = {"cpu": "50m", "memory": "1Mi", "ephemeral-storage": "1Mi"}
    spec = {"containers": [container(limits={"cpu": 1, "memory": 0}), container()], "overhead": overhead}
    assert text(pod_limits(spec)) == {"cpu": "1050m", "memory": "0"}
    assert (
        text(pod_limits({**spec, "resources": {"limits": {"cpu": 4}}}, exclude_overhead=True))["cpu"] == "4"
    )


@pytest.mark.parametrize(
    ("phase", "expected"), [("Running", {"cpu": "1"}), ("Succeeded", {}), ("Failed", {})]
)
def test_a_terminal_pod_counts_unless_excluded(phase, expected):
    manifest = pod(requests={"cpu": 1}, phase=phase)
    assert (text(pod_requests(manifest)), text(pod_requests(manifest, exclude_terminal=True))) == (
        {"cpu": "1"},
        expected,
    )


def both(amount):
    return {"requests": {"cpu": amount}, "limits": {"cpu": amount}}


def reported(name, allocated=None, actual=None):
    return {
        "name": name,
        "allocatedResources": allocated and {"cpu": allocated},
        "resources": actual and both(actual),
    }


def resizing(wanted, *statuses, reason=None, init=None, pod_level=None, **status):
    return {
        "spec": {
            "containers": [{"name": name, "resources": both(amount)} for name, amount in wanted.items()],
            "initContainers": init,
            "resources": pod_level,
        },
        "status": {
            "containerStatuses": list(statuses),
            "conditions": [{"type": "PodResizePending", "status": "False", "reason": reason}]
            if reason
            else None,
            **status,
        },
    }


SWAP = resizing({"x": 1, "y": 2}, reported("x", 2, 2), reported("y", 1, 1))
PLAIN_INIT = {"init": [{"name": "i", "resources": both(1)}], "initContainerStatuses": [reported("i", 5, 5)]}
POD_LEVEL = {"pod_level": both(2), "allocatedResources": {"cpu": 4}, "resources": both(3)}

# The pod, and its cpu request and limit in 1.34, 1.36 and 1.37.
RESIZES = {
    "one shrinks while another grows": (SWAP, [(4, 4), (4, 4), (3, 3)]),
    "allocated counts for requests only": (resizing({"x": 1}, reported("x", 3, 2)), [(3, 2)] * 3),
    "deferred is like any other": (resizing({"x": 9}, reported("x", 1, 1), reason="Deferred"), [(9, 9)] * 3),
    "infeasible leaves the spec out": (
        resizing({"x": 9}, reported("x", 1, 1), reason="Infeasible"),
        [(1, 1)] * 3,
    ),
    "a container with no status, when infeasible": (
        resizing({"x": 9, "y": 2}, reported("x", 1, 1), reason="Infeasible"),
        [(3, 3), (3, 3), (1, 1)],
    ),
    "allocated with nothing in force yet": (resizing({"x": 1}, reported("x", 3)), [(1, 1), (1, 1), (3, 1)]),
    "a plain init container": (resizing({"x": 1}, **PLAIN_INIT), [(1, 1), (1, 1), (5, 5)]),
    "pod-level status": (resizing({"x": 1}, **POD_LEVEL), [(2, 2), (4, 3), (4, 3)]),
    "pod-level status stands in for the containers'": (
        resizing({"x": 1}, reported("x", 9, 9), **{**POD_LEVEL, "pod_level": None}),
        [(9, 9), (9, 9), (4, 3)],
    ),
}


@pytest.mark.parametrize(("manifest", "expected"), RESIZES.values(), ids=RESIZES)
def test_a_resize_by_version(manifest, expected):
    def cores(version):
        figures = (
            f(manifest, kubernetes_version=version, use_status=True) for f in (pod_requests, pod_limits)
        )
        return tuple(amounts["cpu"].value for amounts in figures)

    assert [cores(version) for version in ("1.34", "1.36", "1.37")] == expected
    assert pod_requests(manifest) == pod_requests(manifest["spec"])


@pytest.mark.parametrize(
    ("version", "expected"), [("1.36", {"cpu": "2"}), ("1.37", {"cpu": "2", "memory": "1Gi"})]
)
def test_which_names_a_pod_level_status_replaces(version, expected):
    manifest = resizing({"x": 1}, pod_level=both(2), resources={"requests": {"memory": "1Gi"}})
    assert text(pod_requests(manifest, kubernetes_version=version, use_status=True)) == expected


FULL = {"cpu": 1, "memory": "1Gi"}
GUARANTEED = container(requests=FULL, limits=FULL)


@pytest.mark.parametrize(
    ("spec", "until_1_36", "from_1_37"),
    [
        ({"containers": [GUARANTEED]}, "Guaranteed", "Guaranteed"),
        ({"containers": [GUARANTEED], "initContainers": [container()]}, "Burstable", "Burstable"),
        (
            {"containers": [container(requests={"cpu": 0, "ephemeral-storage": "1Gi"})]},
            "BestEffort",
            "BestEffort",
        ),
        ({"containers": [container()], "resources": GUARANTEED["resources"]}, "Guaranteed", "Guaranteed"),
        ({"containers": [GUARANTEED], "resources": {}}, "BestEffort", "Guaranteed"),
    ],
)
def test_qos(spec, until_1_36, from_1_37):
    assert [qos_class(spec, kubernetes_version=version) for version in ("1.36", "1.37")] == [
        until_1_36,
        from_1_37,
    ]


def test_the_class_in_the_status_wins():
    assert (
        qos_class({"spec": {"containers": [GUARANTEED]}, "status": {"qosClass": "Burstable"}}) == "Burstable"
    )


def test_a_containers_hugepage_limit_is_its_own_else_the_pods_else_zero():
    spec = {
        "containers": [
            container("own", limits={"cpu": 1, "hugepages-2Mi": "4Mi", "hugepages-1Gi": "1Gi"}),
            container("silent"),
        ],
        "resources": {"limits": {"cpu": 2, "hugepages-2Mi": "10Mi"}},
    }

    def of_silent(manifest, **options):
        return text(hugepage_limits(manifest, **options)["silent"])

    assert text(hugepage_limits(spec)["own"]) == {"hugepages-1Gi": "1Gi", "hugepages-2Mi": "4Mi"}
    assert of_silent(spec) == {"hugepages-1Gi": "0", "hugepages-2Mi": "10Mi"}
    assert of_silent(admit(spec)) == {"hugepages-1Gi": "1Gi", "hugepages-2Mi": "10Mi"}
    assert of_silent(spec, kubernetes_version="1.33") == {"hugepages-1Gi": "0", "hugepages-2Mi": "0"}
    assert pod_requests(admit(spec))["hugepages-2Mi"] == Quantity("10Mi")
