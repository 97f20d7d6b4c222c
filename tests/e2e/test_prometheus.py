"""A real Prometheus, with the chart's rules and the dashboard's queries."""

import json
import re
import time

import pytest
import yaml

from devtools.binaries import prometheus
from devtools.operator_process import HTTP
from devtools.processes import LOOPBACK, Process, free_port
from poolfit.scheduling.labels import NODEPOOL
from tests.alerts import rendered
from tests.builders import (
    TYPE,
    claiming,
    daemon_of,
    daemon_pod,
    daemon_set,
    deployment,
    pod,
    pool,
    ready_node,
    req,
    three_families,
)
from tests.e2e.api import checked, eventually
from tests.settling import annotated


@pytest.fixture(scope="module")
def rules():
    return rendered("prometheus-rule")["spec"]


@pytest.fixture
def watching(start, rules, tmp_path):
    """The operator, and a function that asks a Prometheus which scrapes it."""
    operator, address = start(), f"{LOOPBACK}:{free_port()}"
    scrape = {
        "job_name": "poolfit",
        "honor_labels": True,
        "static_configs": [{"targets": [operator.url.partition("//")[2]]}],
    }
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [scrape],
    }
    for name, content in (("rules.yaml", rules), ("config.yaml", config)):
        (tmp_path / name).write_text(yaml.safe_dump(content))
    flags = {
        "config.file": tmp_path / "config.yaml",
        "storage.tsdb.path": tmp_path / "data",
        "web.listen-address": address,
    }
    server = Process(
        [prometheus(), *(f"--{name}={value}" for name, value in flags.items())], tmp_path / "log"
    )

    def query(expression, **options):
        answer = HTTP.get(f"http://{address}/api/v1/query", params={"query": expression, **options}).json()
        assert answer["status"] == "success", answer
        return [series["metric"] for series in answer["data"]["result"]]

    def alerts():
        answer = HTTP.get(f"http://{address}/api/v1/alerts").json()
        return [alert for alert in answer["data"]["alerts"] if alert["state"] == "firing"]

    try:
        server.wait_until("Prometheus", lambda: "ready to receive" in server.log)
        yield operator, query, alerts
    finally:
        server.kill()


def test_alerts_fire_for_their_faults_and_the_dashboard_has_data(api, watching, rules):
    operator, query, _ = watching

    def firing():
        return {
            (s["alertname"].removeprefix("Poolfit"), s.get("nodepool"))
            for s in query('ALERTS{alertstate="firing"}')
        }

    api.create(three_families(limits={"cpu": 100, "memory": "1Ti"}), daemon_of("1Gi"), ready_node(), pod())
    api.create(annotated(ready_node("held")))
    api.replace_spec(three_families(limits={"cpu": 101, "memory": "1Ti"}))  # which starts a search at once
    eventually(lambda: bool(query("poolfit_nodepool_held_hourly_cost")), True)
    eventually(lambda: bool(query("poolfit_instance_type_allocatable_drift")), True)
    eventually(firing, set())

    api.replace_spec(daemon_of("4Gi"))
    eventually(firing, {("MinValuesUnsatisfied", "general")})
    api.create(pod("huge", on="", requests={"cpu": "500"}))
    eventually(firing, {("MinValuesUnsatisfied", "general"), ("WorkloadFitsNowhere", None)})
    dashboard = json.loads(rendered("dashboard")["data"]["poolfit.json"])
    for target in (target for panel in dashboard["panels"] for target in panel["targets"]):
        expression = (
            target["expr"]
            .replace("$nodepool", ".+")
            .replace("$cluster", ".*")
            .replace("$__rate_interval", "1m")
        )
        assert query(expression), expression
        assert set(re.findall(r"poolfit_\w+", expression)) <= set(
            re.findall(r"# TYPE (\w+)", operator.get("/metrics").text)
        )

    api.replace_spec(daemon_of("1Gi"))
    only = {"taints": [{"key": "other", "effect": "NoSchedule"}]}
    api.create(
        pool(req(TYPE, "In", "none"), name="empty"),
        pool(req(TYPE, "In", "m5.large"), name="full", limits={"cpu": 1}, **only),
        pool(req(TYPE, "In", "m5.large"), name="loop", node={"capacity": {"hugepages-2Mi": "1Gi"}}, **only),
        pool(name="invalid", catalog={"region": "nowhere"}),
        pod("large", on="", requests={"memory": "8Gi"}),
        pod(
            "looping",
            on="",
            requests={"memory": "6500Mi"},
            nodeSelector={NODEPOOL: "loop"},
            tolerations=[{"operator": "Exists"}],
        ),
        pod("unclaimed", on="", **claiming()),
        pod("filler", requests={"cpu": "1900m"}),
        daemon_set("late", requests={"cpu": "100m"}),
        daemon_pod("late", bound=False, requests={"cpu": "100m"})
        | {"metadata": daemon_pod("late")["metadata"] | {"uid": ""}},
    )
    expected = {
        ("NoUsableInstanceTypes", "empty"),
        ("LimitReached", "full"),
        ("LaunchLoopRisk", "loop"),
        ("PoolInvalid", "invalid"),
        ("WorkloadBreaksMinValues", "general"),
        ("WorkloadFitsNowhere", None),
        ("WorkloadBlocked", None),
        ("DaemonSetWithoutRoom", "general"),
    }
    eventually(firing, expected)

    (stale,) = (rule["expr"] for rule in rules["groups"][0]["rules"] if rule["alert"] == "PoolfitStale")
    assert (query(stale), len(query(stale, time=time.time() + 90))) == ([], 1)  # as if it had not moved since
    operator.kill()
    eventually(firing, {("Absent", None)})


def test_the_alert_on_a_watch_that_has_fallen_behind_names_its_kind(api, watching, proxy):
    def behind():
        return [
            series["kind"]
            for series in watching[1]('ALERTS{alertname="PoolfitWatchBehind", alertstate="firing"}')
        ]

    proxy.seconds_per_event["/api/v1/pods"] = 1
    api.create(*(pod(f"web-{index}") for index in range(90)))
    eventually(behind, ["Pod"], 70)


def test_the_alert_on_writes_that_keep_failing(api, watching, proxy):
    proxy.faults["write"] = 500
    api.create(three_families())
    eventually(lambda: [alert["labels"]["alertname"] for alert in watching[2]()], ["PoolfitCannotPublish"])


def test_a_pod_too_large_for_its_pool_gives_one_event_one_series_and_one_alert(
    api, controllers, watching, start
):
    operator, query, alerts = watching
    api.http.post("/api/v1/namespaces", json={"metadata": {"name": "shop"}})
    api.http.post("/api/v1/namespaces/shop/serviceaccounts", json={"metadata": {"name": "default"}})
    manifest = deployment("checkout", replicas=5, requests={"memory": "64Gi"})
    manifest["metadata"]["namespace"] = "shop"

    def events():
        selector = "reason=WorkloadBlocked,involvedObject.kind=Deployment"
        return checked(api.http.get("/api/v1/events", params={"fieldSelector": selector}))["items"]

    try:
        api.create(three_families(), manifest)
        eventually(
            lambda: [alert["labels"]["alertname"] for alert in alerts()], ["PoolfitWorkloadFitsNowhere"]
        )
        (event,), (alert,), (series,) = events(), alerts(), query("poolfit_workloads_blocked == 1")
        assert event["message"].startswith(
            "Deployment/checkout gets no node (Size). In the nearest pool, general,"
        )
        assert event["message"][:60] in api.plane.kubectl("describe", "-n", "shop", "deploy/checkout")
        for labels in (alert["labels"], series):
            assert (labels["namespace"], labels["cause"]) == ("shop", "Size")
        assert "Lower their requests, or allow larger" in alert["annotations"]["description"]

        api.plane.kubectl("scale", "-n", "shop", "deploy/checkout", "--replicas=9")
        eventually(lambda: operator.metric("poolfit_objects_tracked", kind="Pod"), 9)
        api.replace_spec(three_families(weight=1))
        assert (api.status()["observedGeneration"], events()) == (2, [event])
        operator.kill()
        successor = start()
        eventually(lambda: [e["lastTimestamp"] > event["lastTimestamp"] for e in events()], [True])

        api.replace_spec(pool(req(TYPE, "In", "r5.4xlarge")))
        eventually(lambda: successor.metric("poolfit_workloads_blocked", namespace="shop"), None)
    finally:
        api.plane.kubectl("delete", "-n", "shop", "deploy,rs,pods,events", "--all")
