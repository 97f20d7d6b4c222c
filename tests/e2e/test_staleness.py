"""The operator never shows an old answer without saying so."""

import signal

import pytest

from devtools.control_plane import OPERATOR
from tests.builders import (
    CAPACITY_TYPE,
    container,
    daemon_of,
    karpenter_pool,
    pod,
    ready_node,
    three_families,
)
from tests.e2e.api import altered, checked, collection, eventually, forbidden, run_poolfit
from tests.e2e.convergence import assert_converges, restart
from tests.e2e.karpenter_crds import CRDS


def daemon_memory(api):
    return api.get("NodePool", "general")["status"].get("daemonSetOverhead", {}).get("max", {}).get("memory")


def conditions(api):
    return {entry.get("type"): entry for entry in api.get("NodePool", "general")["status"]["conditions"]}


def move_the_version_on(api, steps):
    for _ in range(steps):
        checked(api.http.post("/api/v1/namespaces/default/events", json=EVENT))


PODS = ("list", "/api/v1/pods")
EVENT = {"metadata": {"generateName": "filler-"}, "involvedObject": {"namespace": "default"}}


@pytest.fixture
def diverged(api, small_cluster, start_operator):
    """An operator that has seen changes which a snapshot of etcd lacks, and that snapshot."""
    operator = start_operator("--usage-interval", "0", "--max-watch-lag", "15")
    snapshot = api.plane.save_etcd()
    move_the_version_on(api, 200)
    api.create(pod("lost", requests={"cpu": "1"}), ready_node("lost"))
    api.replace_spec(daemon_of("2Gi"))
    eventually(lambda: daemon_memory(api), "2Gi")
    return operator, snapshot


def test_after_a_restore_of_etcd_every_change_is_published(api, diverged):
    api.plane.api_server.kill()
    api.plane.restore_etcd(diverged[1])
    api.plane.start_api_server()
    for size, seconds in zip(range(101, 109), (60, *[10] * 7), strict=True):
        api.replace_spec(daemon_of(f"{size}Mi"))
        eventually(lambda: daemon_memory(api), f"{size}Mi", seconds)
    assert_converges(api)


def test_a_restore_is_noticed_even_once_the_versions_have_caught_up(api, diverged):
    operator, snapshot = diverged
    operator.popen.send_signal(signal.SIGSTOP)
    api.plane.api_server.kill()
    api.plane.restore_etcd(snapshot)
    api.plane.start_api_server()
    for kind in ("Pod", "Node", "DaemonSet"):  # the server starts its cache of each by now
        api.list(kind)
    move_the_version_on(api, 400)
    operator.popen.send_signal(signal.SIGCONT)
    assert_converges(api, seconds=60)


def test_a_restore_under_an_api_server_that_keeps_its_cache_is_never_passed_off_as_current(api, diverged):
    operator, snapshot = diverged
    try:
        api.plane.restore_etcd(snapshot)
        eventually(lambda: "restart the API server" in operator.get("/readyz").text, True, 60)
    finally:
        restart(api.plane)
    assert_converges(api, seconds=60)
    eventually(lambda: operator.probe("/readyz"), 200)


def test_a_watch_that_falls_behind_shows_in_its_metric_in_readiness_and_in_the_status(
    api, small_cluster, proxy, start
):
    operator = start("--max-watch-lag", "4")
    proxy.seconds_per_event["/api/v1/pods"] = 0.5
    api.create(*(pod(f"web-{index}", requests={"cpu": "1m"}) for index in range(150)))
    eventually(lambda: "Stale" in conditions(api), True)
    assert "the watch on pods is" in conditions(api)["Stale"]["message"]
    assert api.status()["summary"].startswith("Stale: ")
    assert "the watch on pods is" in operator.get("/readyz").text
    assert operator.probe("/readyz") == 503
    assert operator.metric("poolfit_watch_lag_seconds", kind="Pod") > 4
    eventually(lambda: operator.metric("poolfit_watch_lag_seconds", kind="Node"), 0)

    proxy.seconds_per_event.clear()
    assert_converges(api)
    eventually(lambda: operator.probe("/readyz"), 200)
    eventually(lambda: operator.metric("poolfit_watch_lag_seconds", kind="Pod"), 0)


def test_a_status_says_so_when_a_watch_cannot_be_opened_for_long(api, small_cluster, proxy, start):
    start("--max-watch-lag", "4")
    proxy.faults = {"watch": 500, "list": 500}
    proxy.cut_watches()
    api.replace_spec(daemon_of("2Gi"))
    eventually(lambda: "Stale" in conditions(api), True)
    proxy.faults = {}
    assert_converges(api)


def test_pods_are_counted_again_after_the_cluster_is_upgraded(api, small_cluster, proxy, start):
    def sized(first, second):
        return [
            {"name": name, "resources": {"requests": {"cpu": cpu}}}
            for name, cpu in (("a", first), ("b", second))
        ]

    # In mid-resize. Up to 1.36 each container's larger figure counts, and from 1.37 the larger total.
    api.create(
        pod(containers=[container(**{"name": c["name"], **c["resources"]}) for c in sized("100m", "300m")])
    )
    statuses = [c | {"allocatedResources": c["resources"]["requests"]} for c in sized("300m", "100m")]
    api.patch("Pod", "web/status", {"status": {"containerStatuses": statuses}})
    start()
    assert api.status()["usage"]["workloadRequests"]["cpu"] == "600m"
    proxy.minor_version = "37"
    assert_converges(api, flags=("--kubernetes-version", "1.37"))
    assert api.status()["usage"]["workloadRequests"]["cpu"] == "400m"


def test_a_finding_on_nodes_goes_with_its_cause_and_not_on_the_slow_period(api, start_operator):
    def codes():
        return [finding["code"] for finding in api.status()["findings"]]

    on_demand = three_families(labels={CAPACITY_TYPE: "on-demand"})  # or all three would be cheaper, as spot
    api.create(on_demand, ready_node(), pod("small"))
    start_operator("--consolidation-interval", "600")
    eventually(lambda: "ConsolidationBlocked" in codes(), True)
    api.create(pod(requests={"memory": "5Gi"}))  # which no cheaper type holds
    eventually(lambda: "ConsolidationBlocked" in codes(), False)


def test_a_stored_condition_with_no_type_is_replaced(api, start_operator):
    crd = f"{CRDS}/nodepools.poolfit.dev"
    strict = checked(api.http.get(crd))["spec"]
    lax = strict["versions"][0] | {
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    }

    def set_versions(versions):
        operations = [{"op": "replace", "path": "/spec/versions", "value": versions}]
        checked(api.http.patch(crd, json=operations, headers={"Content-Type": "application/json-patch+json"}))

    def stores(status):
        path, headers = (
            f"{collection('NodePool')}/general/status",
            {"Content-Type": "application/merge-patch+json"},
        )
        return api.http.patch(path, json={"status": status}, headers=headers).is_success

    api.create(three_families())
    theirs = {"type": "SomeoneElses", "status": "True"}
    try:
        set_versions([lax])  # as a CRD from before the field was required
        eventually(lambda: stores({"conditions": [{"status": "True"}, theirs], "findings": [{}]}), True)
    finally:
        set_versions(strict["versions"])
    eventually(lambda: api.post(three_families(name="x", weight="heavy"), dryRun="All").is_success, False)
    operator = start_operator()
    eventually(lambda: conditions(api).keys() >= {"Ready", "SomeoneElses"}, True)
    assert None not in conditions(api)
    assert operator.metric("poolfit_reconcile_errors_total") == 0


def test_a_quiet_kind_is_neither_listed_again_nor_unready_when_its_watch_ends(api, karpenter, proxy, start):
    def reopened():
        assert operator.probe("/readyz") == 200
        return {path for verb, path, _ in proxy.requests if verb == "watch"}

    api.create(karpenter_pool(), ready_node())
    operator = start("--max-watch-lag", "3")
    watched = reopened()
    proxy.requests.clear()
    proxy.cut_watches()
    eventually(reopened, watched)
    api.replace_spec(karpenter_pool(weight=2))
    eventually(lambda: reopened() and operator.metric("poolfit_events_total", kind="KarpenterNodePool"), 1)
    eventually(lambda: reopened() and len(proxy.requests) > 200, True)
    assert "list" not in {verb for verb, *_ in proxy.requests}
    selected = {path for verb, path, query in proxy.requests if verb == "watch" and "fieldSelector" in query}
    assert selected == {collection("ConfigMap", None), "/api/v1/events"}


def test_the_last_object_of_a_kind_is_deleted_while_its_watch_is_down(api, small_cluster, proxy, start):
    """kopf then lists nothing, so that no handler is called."""
    start("--max-watch-lag", "3")
    proxy.forget_history.add(collection("DaemonSet", None))
    proxy.silence_watches()
    api.delete("DaemonSet", "agent")
    proxy.cut_watches()
    assert_converges(api)


def test_a_list_that_is_told_to_wait_goes_on_from_the_same_page(api, small_cluster, proxy, start):
    api.create(*(pod(f"web-{index}") for index in range(510)))
    proxy.faults = {"next page": 429}
    operator = start(ready=False)
    eventually(lambda: proxy.failed["next page"] >= 2, True)
    proxy.faults = {}
    operator.wait_ready()
    assert [query.get("limit") for verb, path, query in proxy.requests if (verb, path) == PODS].count(
        "500"
    ) == 1
    assert_converges(api)


def test_kopf_writes_nothing_and_leaves_another_operators_finalizer(api, small_cluster, operator):
    theirs = pod(requests={"cpu": "1"})
    theirs["metadata"]["finalizers"] = ["kopf.zalando.org/KopfFinalizerMarker"]
    (created,) = api.create(theirs)
    try:
        eventually(lambda: api.status()["usage"]["workloadRequests"]["cpu"], "1")
        assert_converges(api)
        assert api.get("Pod", "web") == created
    finally:
        api.patch("Pod", "web", {"metadata": {"finalizers": None}})


@pytest.mark.parametrize("lost", ["an edit", "a new object", "a deletion"])
def test_a_restore_under_a_running_api_server_is_noticed_though_the_versions_catch_up_at_once(
    api, small_cluster, start_operator, lost
):
    def figures():
        usage = api.status()["usage"]
        return {
            "daemon": daemon_memory(api),
            "nodes": usage["nodes"],
            "workloads": usage["workloadRequests"]["cpu"],
        }

    api.create(pod(requests={"cpu": "1"}))
    operator = start_operator("--usage-interval", "0", "--max-watch-lag", "9")
    snapshot, writes = api.plane.save_etcd(), operator.metric("poolfit_status_writes_total")
    if lost == "an edit":
        api.replace_spec(daemon_of("2Gi"))
    elif lost == "a new object":
        api.create(ready_node("lost"))
    else:
        api.delete("Pod", "web")
    eventually(lambda: operator.metric("poolfit_status_writes_total") > writes, True)
    operator.popen.send_signal(signal.SIGSTOP)
    try:
        api.plane.restore_etcd(snapshot)
        move_the_version_on(api, 60)
        operator.popen.send_signal(signal.SIGCONT)
        api.create(ready_node("later"))
        # Not against `poolfit report`, which takes its pods from the server's cache.
        eventually(figures, {"daemon": "1Gi", "nodes": 2, "workloads": "1"}, 60)
    finally:
        restart(api.plane)


def test_a_status_says_so_even_if_the_pool_has_changed_behind_a_silent_watch(
    api, small_cluster, proxy, start
):
    start("--max-watch-lag", "3")
    proxy.silence_watches()
    api.patch("NodePool", "general", {"metadata": {"labels": {"team": "a"}}})
    eventually(lambda: "Stale" in conditions(api), True, 30)


def test_a_stale_condition_that_a_backup_has_put_back_is_removed(api, small_cluster, operator):
    stale = {"type": "Stale", "status": "True"}
    api.patch("NodePool", "general/status", {"status": {"conditions": [*api.status()["conditions"], stale]}})
    eventually(lambda: "Stale" in conditions(api), False)


def test_a_role_that_may_not_read_revisions_is_enough(api, small_cluster, start_operator):
    with forbidden(api, "controllerrevisions"):
        operator = start_operator()
        result = run_poolfit("report", "--kubeconfig", api.plane.kubeconfig(OPERATOR))
    assert api.verdict("Ready") == "True"
    assert operator.log.count("going on without controllerrevisions") == 1
    assert result.returncode == 0
    assert "going on without controllerrevisions" in result.stderr


def test_a_permission_that_is_taken_away_under_an_open_watch_is_named(api, small_cluster, start_operator):
    hasty = altered("import poolfit.controller.informer.informers as i; i._LONGEST_RETRY_SECONDS = 0.1")
    operator = start_operator("--max-watch-lag", "3", program=hasty)
    with forbidden(api, "controllerrevisions"):
        eventually(lambda: "going on without controllerrevisions" in operator.log, True)
        eventually(lambda: operator.probe("/readyz"), 200)
    with forbidden(api, "nodes"):
        assert operator.popen.wait(60) == 1
    assert 'cannot list resource \\"nodes\\"' in operator.log.splitlines()[-1]


MISS_ONE_CANCELLATION = """
import asyncio
from kopf._cogs.clients import watching

async def watch_objs(watch=watching.watch_objs, **given):
    try:
        async for event in watch(**given):
            yield event
    except asyncio.CancelledError:
        if asyncio.current_task().cancelling() > 1:
            raise

watching.watch_objs = watch_objs
"""


def test_everything_is_listed_again_though_kopfs_watchers_miss_their_cancellation(
    api, small_cluster, proxy, start
):
    """One does so if its watch ends at that very moment, as all do when an API server comes back."""
    operator = start(program=altered(MISS_ONE_CANCELLATION))
    proxy.minor_version = "37"
    eventually(lambda: "listing everything again" in operator.log, True)
    api.replace_spec(daemon_of("2Gi"))
    eventually(lambda: daemon_memory(api), "2Gi", 30)
