"""A wrong argument is named, and nothing fails deep inside."""

import copy
import pickle
from collections import deque
from unittest.mock import Mock

import pytest
from kubernetes_asyncio.client import V1Pod

from poolfit import AdmissionError, Quantity, admit, hugepage_limits, pod_limits, pod_requests, qos_class
from tests.builders import container, deployment, limit_range, runtime_class

FUNCTIONS = (admit, hugepage_limits, pod_limits, pod_requests, qos_class)
SPEC = {"containers": [{"name": "app"}]}
WRONG = (5, 1.5, True, "text", b"text", ["text"], [5], object(), V1Pod, Mock(), print)


def refusal(function, *arguments, **options):
    with pytest.raises(TypeError) as caught:
        function(*arguments, **options)
    assert isinstance(caught.value, ValueError)
    assert pickle.loads(pickle.dumps(caught.value)).errors == caught.value.errors
    (error,) = caught.value.errors
    assert error.message.startswith("must be ")
    return error.field


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_wrong_pod_or_version_is_named(function):
    argument = "workload" if function is admit else "pod"
    assert {refusal(function, wrong) for wrong in (*WRONG, None, [SPEC])} == {argument}
    versions = (1.34, 34, None, b"1.34", ["1.34"], {})
    assert {refusal(function, SPEC, kubernetes_version=v) for v in versions} == {"kubernetes_version"}
    with pytest.raises(ValueError, match=r"^kubernetes_version: 'latest' is not"):
        function(SPEC, kubernetes_version="latest")
    circle = dict(SPEC)
    circle["self"] = circle
    with pytest.raises(ValueError, match=f"^{argument}: contains itself"):
        function(circle)


@pytest.mark.parametrize("argument", ["limit_ranges", "runtime_classes"])
def test_wrong_policies_are_named(argument):
    fields = {refusal(admit, SPEC, **{argument: wrong}) for wrong in (*WRONG, None, limit_range())}
    assert fields == {argument, f"{argument}[0]"}
    with pytest.raises(ValueError, match=rf"^{argument}\[1\]\.metadata: must be a mapping"):
        admit(SPEC, **{argument: [runtime_class() | limit_range(), runtime_class() | {"metadata": 5}]})


def test_wrong_missing_requests_are_named():
    assert {refusal(pod_requests, SPEC, missing_requests=wrong) for wrong in WRONG} == {"missing_requests"}
    with pytest.raises(ValueError, match=r"^missing_requests\.cpu: 'lots' is not a quantity"):
        pod_requests(SPEC, missing_requests={"cpu": "lots"})


def test_the_classes_say_what_they_take():
    assert refusal(AdmissionError, None, False, {}) == "errors"
    with pytest.raises(ValueError, match="a number or a string, not NoneType"):
        Quantity(None)


def test_what_is_unusual_but_has_a_meaning_is_taken():
    assert pod_requests(SPEC, missing_requests=[("cpu", 1)], use_status=None) == {"cpu": Quantity(1)}
    assert admit(
        {"containers": deque(SPEC["containers"])}, limit_ranges={}, runtime_classes=iter(())
    ) == admit(SPEC)


def spoilt(value):
    """With each part in turn replaced by something else."""
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        for other in (None, 5, "text", [None], ["text"], {5: 5}, {"text"}, object(), *spoilt(value[key])):
            changed = copy.copy(value)
            changed[key] = other
            yield changed


def test_no_wrong_field_gives_anything_but_a_value_error():
    app = container(limits={"cpu": "1"}, ports=[{"containerPort": 80}])
    workload = deployment(
        containers=[app],
        initContainers=[container("init")],
        hostNetwork=True,
        runtimeClassName="sandbox",
        resources={"limits": {"cpu": "2"}},
        tolerations=[{"operator": "Exists"}],
        nodeSelector={"a": "b"},
    )
    given = {
        "workload": workload,
        "limit_ranges": [limit_range({"type": "Container", "max": {"memory": "1Gi"}})],
        "runtime_classes": [
            runtime_class(overhead={"podFixed": {"cpu": "1m"}}, scheduling={"nodeSelector": {"c": "d"}})
        ],
    }
    outcomes = set()
    for arguments in spoilt(given):
        try:
            outcomes.add(admit(**arguments)["kind"])
        except ValueError as error:
            outcomes.add(type(error.errors[0]).__name__)
    assert outcomes == {"Pod", "FieldError"}
