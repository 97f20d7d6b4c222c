"""The real DaemonSet controller rolls a daemon out node by node, while the test plays the kubelet."""

import pytest

from tests.builders import (
    TYPE,
    alarms,
    daemon_of,
    pool,
    ready_node,
    req,
    three_families,
)
from tests.e2e.api import eventually
from tests.e2e.convergence import assert_converges
from tests.e2e.webhook import growing_pods_to

NODES = ("a", "b", "c")
READY = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}


def pods(api, generation):
    def is_wanted(entry):
        return (
            entry["metadata"]["labels"]["pod-template-generation"] == generation
            and "nodeName" in entry["spec"]
        )

    return [entry["metadata"] for entry in api.list("Pod") if is_wanted(entry)]


def start_pods(api, generation, count):
    eventually(lambda: len(pods(api, generation)), count)
    for metadata in pods(api, generation):
        api.patch("Pod", f"{metadata['name']}/status", READY)


def roll_out(api):
    """Pauses whenever an old pod is stopping or a new one has started."""
    for done in range(1, len(NODES) + 1):
        eventually(lambda: any("deletionTimestamp" in metadata for metadata in pods(api, "1")), True)
        yield
        api.delete("Pod", next(m["name"] for m in pods(api, "1") if "deletionTimestamp" in m))
        start_pods(api, "2", done)
    yield


@pytest.fixture
def nodes(api, controllers, scheduler):
    api.create(*(ready_node(name) for name in NODES))


def alarms_ever_published(proxy):
    return {code for _, status in proxy.statuses for code in alarms(status)}


def test_a_new_image_does_not_clear_the_error_about_a_daemon_that_a_webhook_has_grown(
    api, nodes, proxy, start
):
    with growing_pods_to(api, "4Gi"):
        api.create(three_families(), agent := daemon_of("100Mi"))
        start_pods(api, "1", len(NODES))
        start()
        agent["spec"]["template"]["spec"]["containers"][0]["image"] = "example.com/app:2"
        api.replace_spec(agent)
        for _ in roll_out(api):
            assert_converges(api)
            assert api.verdict("MinValuesSatisfied") == "False"
    assert all("MinValuesUnsatisfied" in alarms(status) for _, status in proxy.statuses)


def test_raising_a_daemons_requests_is_no_risk_of_a_launch_loop(api, nodes, proxy, start):
    api.create(pool(req(TYPE, "In", "m5.large", "r5.large")), daemon_of("100Mi"))
    start_pods(api, "1", len(NODES))
    start()
    api.replace_spec(daemon_of("1Gi"))
    for _ in roll_out(api):
        assert_converges(api)
        assert api.status()["daemonSetOverhead"]["max"]["memory"] == "1Gi"
    assert alarms_ever_published(proxy) == set()
