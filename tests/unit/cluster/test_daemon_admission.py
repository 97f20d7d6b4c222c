"""LimitRanges, RuntimeClasses and refusals, as a pool's report shows them."""

import pytest

from tests.builders import (
    TYPE,
    alarms,
    condition,
    container,
    daemon_set,
    findings,
    limit_range,
    node,
    pod,
    pool,
    report,
    req,
    rows,
    runtime_class,
)

POOL = pool(req(TYPE, "In", "m5.4xlarge"))
TAINT = {"key": "sandbox", "effect": "NoSchedule"}


def cpu_overhead(*manifests):
    return report(*manifests)["daemonSetOverhead"]["max"]["cpu"]


def test_a_limit_range_raises_the_overhead_in_its_namespace():  # karpenter-provider-aws#3199
    daemons = [daemon_set(f"sized-{index}", requests={"cpu": "90m"}) for index in range(7)]
    daemons += [daemon_set(f"bare-{index}") for index in range(2)]
    item = {"type": "Container", "defaultRequest": {"cpu": "500m"}}
    assert cpu_overhead(POOL, *daemons, limit_range(item, namespace="default-2")) == "630m"
    row = rows(report(POOL, *daemons, limit_range(item)))["m5.4xlarge"]
    assert (row["daemonSetOverhead"]["cpu"], row["available"]["cpu"]) == ("1630m", "14260m")


@pytest.mark.parametrize(
    ("manifest", "scheduling", "expected"),
    [
        (POOL, {}, "350m"),
        (POOL, {"nodeSelector": {"kubernetes.io/arch": "arm64"}}, "0"),
        (pool(req(TYPE, "In", "m5.large"), taints=[TAINT]), {"tolerations": [{"operator": "Exists"}]}, "0"),
    ],
)
def test_a_runtime_class_adds_overhead_and_can_narrow_but_not_widen_placement(manifest, scheduling, expected):
    sandbox = runtime_class(overhead={"podFixed": {"cpu": "250m"}}, scheduling=scheduling)
    assert (
        cpu_overhead(manifest, daemon_set(requests={"cpu": "100m"}, runtimeClassName="sandbox"), sandbox)
        == expected
    )


def test_refused_pods_are_an_error_on_the_pools_that_they_are_meant_for():
    agent = daemon_set(containers=[container(limits={"cpu": 2})], resources={"requests": {"cpu": 1}})
    status = report(POOL, agent)
    (finding,) = findings(status, "DaemonSetPodsRejected")
    assert (finding["severity"], finding["subject"]) == ("Error", "DaemonSet/default/agent")
    assert "spec.resources.requests[cpu]: 1 is less than the containers' requests of 2" in finding["message"]
    assert [condition(status, name)["status"] for name in ("Ready", "DaemonSetsFit")] == ["True", "False"]
    assert status["daemonSetOverhead"]["max"]["cpu"] == "1"
    assert alarms(report(pool(req(TYPE, "In", "m5.large"), taints=[TAINT]), agent)) == []


def test_usage_counts_a_resize_that_is_under_way():
    shrinking = pod(requests={"cpu": "100m"})
    shrinking["metadata"]["uid"] = "1"
    shrinking["status"] = {"containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]}
    assert report(POOL, node(), shrinking)["usage"]["workloadRequests"]["cpu"] == "1"
