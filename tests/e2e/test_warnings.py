"""The chart's webhook behind the real API server, with the operator up, down and slow."""

import json
import signal
import ssl

import pytest

from devtools.admission import NAME, Webhook
from devtools.chart import NAMESPACE
from devtools.control_plane import OPERATOR, ControlPlane
from devtools.operator_process import Operator
from devtools.processes import LOOPBACK, free_port
from tests.builders import (
    FAMILY,
    TYPE,
    ZONE,
    claiming,
    daemon_of,
    daemon_set,
    deployment,
    karpenter_pool,
    kind_of,
    node_class,
    pod,
    ready_node,
    replica,
    req,
    workloads_of_every_kind,
)
from tests.e2e.api import LEASE, Api, checked, collection, eventually
from tests.e2e.karpenter_crds import KarpenterCrds
from tests.e2e.proxy import Proxy
from tests.placement import apart, labelled_pod, namespace, term

TYPES = req(TYPE, "In", "m5.large", "c5.large", "r5.large")
GENERAL = karpenter_pool(
    TYPES, req(FAMILY, "Exists", minValues=3), req(ZONE, "In", "us-east-1a"), limits={"cpu": "20"}
)
HUGE = deployment("huge", requests={"cpu": "64"})
REQUESTS = "poolfit_admission_requests_total"


def within(name, manifest):
    return manifest | {"metadata": manifest["metadata"] | {"namespace": name}}


@pytest.fixture(scope="module")
def plane():
    """Its own, since the webhook would see every other test's objects."""
    with ControlPlane() as own:
        KarpenterCrds(own.http).install("nodepools", "ec2nodeclasses")
        Api(own).create(
            namespace("other"),
            GENERAL,
            node_class(),
            within("other", daemon_set("scanner", requests={"cpu": "300m", "memory": "100Mi"})),
            ready_node(labels={FAMILY: "m5"}),
            replica("web", requests={"cpu": "1500m"}),
            labelled_pod(
                "loner",
                {},
                on="node-1",
                namespace="other",
                **apart(term(ZONE, {"app": "shy"}, namespaces=["default"])),
            ),
        )
        yield own


@pytest.fixture(scope="module")
def webhook(plane):
    return Webhook(plane)


@pytest.fixture(scope="module")
def proxy(plane):
    with Proxy(plane) as running:
        yield running


@pytest.fixture(scope="module")
def operator(plane, webhook, proxy):
    config = plane.kubeconfig(OPERATOR, server=proxy.url)
    with Operator(plane, *webhook.flags, "--max-watch-lag", "3", kubeconfig=config) as running:
        running.wait_ready()
        eventually(lambda: len(warnings(plane, HUGE)), 1)
        yield running
        print(running.log)


def warnings(plane, manifest, method="POST"):
    """Of a dry run, which is allowed whatever they say."""
    path = collection(kind_of(manifest), manifest["metadata"].get("namespace"))
    options = {"params": {"dryRun": "All"}, "json": manifest}
    if method != "POST":
        path += f"/{manifest['metadata']['name']}"
        patch = [{"op": "replace", "path": "/spec", "value": manifest["spec"]}]
        options |= {
            "json": patch if method == "PATCH" else None,
            "headers": {"Content-Type": "application/json-patch+json"} if method == "PATCH" else {},
        }
    response = plane.http.request(method, path, **options)
    checked(response)
    texts = (json.loads(line.split(" ", 2)[2]) for line in response.headers.get_list("warning"))
    return [text.removeprefix("poolfit: ") for text in texts if text.startswith("poolfit: ")]


def test_each_kind_of_workload_is_warned_of_and_one_that_fits_is_not(plane, operator):
    def every(cpu):
        kinds = ("Pod", "Deployment", "ReplicaSet", "StatefulSet", "Job", "CronJob")
        found = [m for m in workloads_of_every_kind(requests={"cpu": cpu}) if m["kind"] in kinds]
        found[0]["spec"].pop("nodeName")
        return found

    for manifest in every("64"):
        (line,) = warnings(plane, manifest)
        assert line.startswith(f"{manifest['kind']}/default/agent would get no node (Size).")
    assert [warnings(plane, manifest) for manifest in every("1")] == [[]] * 6
    (line,) = warnings(plane, deployment("many", replicas=30, requests={"cpu": "1"}))
    assert line.startswith("Deployment/default/many would get too few nodes")


def test_an_update_is_judged_by_its_new_template(plane, operator):
    Api(plane).create(deployment("web", requests={"cpu": "1500m"}))
    assert warnings(plane, deployment("web", replicas=12, requests={"cpu": "100m"}), "PATCH") == []
    assert len(warnings(plane, deployment("web", replicas=12, requests={"cpu": "1500m"}), "PATCH")) == 1
    assert len(warnings(plane, deployment("web", requests={"cpu": "3"}), "PATCH")) == 1


def test_it_is_silent_where_it_is_unsure_or_not_asked(plane, operator):
    asked = operator.metric(REQUESTS)
    assert warnings(plane, replica("made", on="", requests={"cpu": "64"})) == []
    assert warnings(plane, within("kube-system", HUGE)) == []
    assert operator.metric(REQUESTS) == asked
    assert warnings(plane, deployment("db", **claiming())) == []
    assert warnings(plane, pod(on="", requests={"cpu": "64"}, schedulerName="other")) == []
    assert warnings(plane, deployment("idle", replicas=0, requests={"cpu": "64"})) == []
    assert operator.metric(REQUESTS) == asked + 3
    assert len(warnings(plane, deployment("db", requests={"cpu": "64"}, **claiming()))) == 1


def test_a_daemon_set_that_breaks_min_values_is_warned_of(plane, operator):
    assert warnings(plane, daemon_of("1Gi")) == []
    broken, no_room = warnings(plane, daemon_of("4Gi"))
    assert broken.startswith(f"MinValuesUnsatisfied in the pool general: {FAMILY} needs 3 values but has 2")
    assert "4096Mi for default/agent, 100Mi for another DaemonSet" in broken
    assert no_room == "The DaemonSets would leave no room for pods on 1 instance type (c5.large) of general."


def test_no_workload_of_another_namespace_is_named(plane, operator):
    (line,) = warnings(plane, labelled_pod("shy", {"app": "shy"}))
    assert ("the anti-affinity of another Pod" in line, "loner" in line) == (True, False)
    (line,) = warnings(plane, deployment("big", requests={"cpu": "1900m"}))
    assert ("300m cpu for another DaemonSet" in line, "scanner" in line) == (True, False)


def test_a_pools_change_that_strands_pods_or_replaces_nodes_is_warned_of(plane, operator):
    def changed(**options):
        return karpenter_pool(*GENERAL["spec"]["template"]["spec"]["requirements"], **options)

    assert warnings(plane, changed(limits={"cpu": "30"}), "PATCH") == []
    stranded, replaced = warnings(plane, changed(taints=[{"key": "team", "effect": "NoSchedule"}]), "PATCH")
    assert stranded == "2 workloads would get no new node (2 by Taint). `poolfit diff` names them."
    assert replaced.startswith(
        "Karpenter would replace 1 Node, drifted by the change of spec.template.spec.taints"
    )
    assert warnings(plane, GENERAL, "DELETE")[-1] == "Karpenter would drain and delete the pool's 1 Node."


def test_a_standby_answers_too(plane, webhook, operator):
    port, leader = free_port(), checked(plane.http.get(LEASE))["spec"]["holderIdentity"]
    with Operator(plane, *webhook.flags, "--admission-listen", f"{LOOPBACK}:{port}") as standby:
        standby.wait_ready()
        webhook.lead_to(port)
        eventually(lambda: len(warnings(plane, HUGE)) and standby.metric(REQUESTS, result="warned") > 0, True)
        assert checked(plane.http.get(LEASE))["spec"]["holderIdentity"] == leader
    assert warnings(plane, HUGE) == []  # now it is down
    webhook.lead_to(webhook.port)
    eventually(lambda: len(warnings(plane, HUGE)), 1)


def test_a_slow_operator_holds_up_no_request_beyond_the_timeout(plane, operator):
    operator.popen.send_signal(signal.SIGSTOP)
    try:
        assert warnings(plane, HUGE) == []
    finally:
        operator.popen.send_signal(signal.SIGCONT)
    eventually(lambda: len(warnings(plane, HUGE)), 1)


def test_a_stale_operator_gives_no_warning(plane, operator, proxy):
    proxy.seconds_per_event["/api/v1/pods"] = 6
    Api(plane).create(pod("late"))
    eventually(lambda: operator.probe("/readyz"), 503)
    assert warnings(plane, HUGE) == []
    assert operator.metric(REQUESTS, result="stale") >= 1
    proxy.seconds_per_event.clear()
    eventually(lambda: len(warnings(plane, HUGE)), 1)


def test_an_upgrade_keeps_the_certificate_until_it_is_due_and_a_new_one_needs_no_restart(
    plane, webhook, operator
):
    def served():
        return ssl.get_server_certificate((LOOPBACK, webhook.port)).strip()

    def upgraded():
        webhook.upgrade()
        webhook.lead_to(webhook.port)
        eventually(lambda: len(warnings(plane, HUGE)), 1)  # by the certificate that is still mounted
        webhook.mount()
        return (webhook.folder / "tls.crt").read_text().strip()

    first = served()
    assert upgraded() == first
    plane.kubectl(
        "-n",
        NAMESPACE,
        "annotate",
        "secret",
        NAME,
        "--overwrite",
        "poolfit.dev/renew-after=2020-01-01",
        "--field-manager=helm",
    )
    second = upgraded()
    assert second != first
    eventually(served, second)
    eventually(lambda: len(warnings(plane, HUGE)), 1)
    assert operator.metric("poolfit_errors_total", stage="admission") == 0
