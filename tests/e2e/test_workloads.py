"""Workloads against pools and Nodes, with the real scheduler and controllers."""

import pytest

from tests.builders import (
    CAPACITY_TYPE,
    TYPE,
    ZONE,
    claiming,
    deployment,
    findings,
    pod,
    pool,
    ready_node,
    req,
    spread_over,
    three_families,
    zonal_volume,
)
from tests.e2e.api import EVENTS, checked, eventually, run_poolfit
from tests.placement import apart, claim, labelled_pod, storage_class, term

FINDINGS = "poolfit_nodepool_findings"
TWO_ZONES = (req(TYPE, "In", "m5.large"), req(ZONE, "In", "us-east-1a", "us-east-1b", minValues=2))


def explain(api, *arguments):
    result = run_poolfit("explain", *arguments, "--kubeconfig", api.plane.admin_kubeconfig)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def blamed(api, name):
    return [(f["subject"], f["severity"]) for f in findings(api.status(name), "WorkloadBreaksMinValues")]


def blocked(api):
    return [(f["subject"], f["severity"], f["cause"]) for f in findings(api.status(), "WorkloadBlocked")]


def told(api):
    """The pools' Events on blocked workloads."""
    events = checked(api.http.get(EVENTS, params={"fieldSelector": "involvedObject.kind=NodePool"}))["items"]
    return {e["reason"]: (e["type"], e["message"]) for e in events if "WorkloadBlocked" in e["reason"]}


def test_a_large_pod_and_a_spread_one_each_give_a_finding_a_metric_and_an_explanation(
    api, operator, controllers, scheduler
):
    api.create(
        three_families(labels={"team": "a"}),
        pool(*TWO_ZONES, name="zonal", labels={"team": "b"}),
        ready_node(),
        deployment("large", replicas=3, requests={"memory": "8Gi"}, nodeSelector={"team": "a"}),
        deployment("spread", nodeSelector={"team": "b"}, **spread_over(ZONE)),
    )
    eventually(lambda: blamed(api, "general"), [("Deployment/default/large", "Error")])
    eventually(lambda: blamed(api, "zonal"), [("Deployment/default/spread", "Error")])
    for name in ("general", "zonal"):
        assert operator.metric(FINDINGS, nodepool=name, code="WorkloadBreaksMinValues", severity="Error") == 1

    eventually(lambda: explain(api, "--pending", "--details").count("The scheduler said"), 2)
    large, spread = explain(api, "deploy/large"), explain(api, "deploy/spread")
    assert "m5.large, is short by 1205Mi of memory (it has 6987Mi). Request at most 3114Mi of memory" in large
    assert "0/1 nodes are available" in large
    assert "Blocked (MinValues). In the nearest pool, zonal" in spread
    assert f"its topology spread constraint leaves only 1 value of {ZONE}" in spread

    api.patch("Deployment", "large", {"spec": {"replicas": 0}})
    eventually(lambda: blamed(api, "general"), [])


def test_a_volume_that_is_bound_later_pins_its_pod(api, operator):
    api.create(pool(*TWO_ZONES), ready_node(), pod(**claiming()))
    eventually(lambda: api.status()["usage"]["workloadRequests"]["pods"], "1")
    assert blamed(api, "general") == []
    api.create_volume(zonal_volume("us-east-1a"))
    eventually(lambda: blamed(api, "general"), [("Pod/default/web", "Warning")])


WEB = {"app": "web"}
# The cause, the Pending pod's spec, the other objects, the remedy, and words of the message.
BLOCKS = {
    "a claim is created": (
        "Volume",
        claiming(),
        [storage_class("fast")],
        lambda api: api.create(claim("data", "fast")),
        "no PersistentVolumeClaim default/data",
    ),
    "a class is created": (
        "Volume",
        claiming(),
        [claim("data", "fast")],
        lambda api: api.create(storage_class("fast")),
        "no StorageClass fast",
    ),
    "a repelling pod is deleted": (
        "Affinity",
        {},
        [labelled_pod("loner", {}, on="node-1", **apart(term(ZONE, WEB)))],
        lambda api: api.delete("Pod", "loner"),
        "the anti-affinity of Pod/default/loner",
    ),
}


@pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)
def test_a_blocked_workload_is_published_with_its_cause_until_that_goes(api, operator, block):
    cause, spec, others, remedy, words = block
    one_zone = pool(req(TYPE, "In", "m5.large"), req(ZONE, "In", "us-east-1a"))
    api.create(one_zone, ready_node(), *others, labelled_pod("web", WEB, **spec))
    eventually(lambda: blocked(api), [("Pod/default/web", "Error", cause)])
    message = findings(api.status(), "WorkloadBlocked")[0]["message"]
    assert f"gets no node ({cause})" in message
    assert words in message
    eventually(lambda: told(api), {"WorkloadBlocked": ("Warning", message)})
    assert operator.metric(FINDINGS, nodepool="general", code="WorkloadBlocked", severity="Error") == 1

    remedy(api)
    eventually(lambda: blocked(api), [])
    cleared = ("Normal", "WorkloadBlocked no longer holds for Pod/default/web.")
    eventually(lambda: told(api).get("WorkloadBlockedCleared"), cleared)


def test_fitting_nowhere_is_one_series_for_the_cluster(api, operator):
    api.create(three_families(), three_families(name="other"), pod(on="", requests={"cpu": "500"}))
    eventually(
        lambda: operator.metric("poolfit_cluster_findings", code="WorkloadFitsNowhere", severity="Error"), 1
    )
    assert "No pool and no existing Node could take Pod/default/web" in operator.log
    api.delete("Pod", "web")
    eventually(lambda: operator.metric("poolfit_cluster_findings"), None)


def test_consolidation_waits_for_the_slow_period(api, start_operator):
    api.create(three_families())
    patient = start_operator("--usage-interval", "0", "--consolidation-interval", "3600")
    api.create(ready_node(labels={CAPACITY_TYPE: "spot"}), pod())
    eventually(lambda: api.status()["usage"]["nodes"], 1)
    assert patient.metric(FINDINGS, code="ConsolidationBlocked") is None
    patient.kill()
    prompt = start_operator("--consolidation-interval", "1")
    eventually(lambda: prompt.metric(FINDINGS, code="ConsolidationBlocked"), 1)
    eventually(lambda: list(api.status()["cost"].get("held", ())), [cause := "MinValues"])
    price = float(api.status()["cost"]["held"][cause])
    assert prompt.metric("poolfit_nodepool_held_hourly_cost", cause=cause) == price
    api.delete("Node", "node-1")
    eventually(lambda: prompt.metric(FINDINGS, code="ConsolidationBlocked"), None)
