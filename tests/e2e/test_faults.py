"""A bad day. After each fault, status equals what `poolfit report` computes afresh."""

import json
import random
import signal
import time

import pytest

from tests.builders import (
    FAMILY,
    TYPE,
    ZONE,
    daemon_of,
    daemon_set,
    karpenter_pool,
    kind_of,
    limit_range,
    node_class,
    pod,
    pool,
    ready_node,
    req,
    spread_over,
)
from tests.e2e.api import LEASE, altered, checked, collection, eventually
from tests.e2e.convergence import HASTY, assert_converges, restart
from tests.e2e.proxy import CUT, HANG, HANG_AFTER

SHORT_LEASE = ("--lease-duration", "3")
PODS = 510  # two of kopf's pages
IMPATIENT = """
import kopf

@kopf.on.startup()
def shorten(settings, **_):
    settings.watching.inactivity_timeout = 4
"""


@pytest.fixture
def busy_cluster(api, small_cluster):
    api.create(*(pod(f"web-{index}", requests={"cpu": "1m"}) for index in range(PODS)))


def workload_cpu(proxy):
    """Each figure that was ever published."""
    return {status["usage"]["workloadRequests"]["cpu"] for _, status in proxy.statuses}


def test_the_api_server_restarts(api, busy_cluster, proxy, start):
    operator = start()
    api.plane.api_server.kill()
    try:
        eventually(lambda: "cannot reach" in operator.get("/readyz").text, True)
        last_sync = operator.metric("poolfit_last_sync_timestamp_seconds")
        time.sleep(4)  # longer than the period of its probe
        assert (operator.probe("/readyz"), operator.metric("poolfit_last_sync_timestamp_seconds")) == (
            503,
            last_sync,
        )
    finally:
        api.plane.start_api_server()
    api.replace_spec(daemon_of("4Gi"))
    assert_converges(api)
    eventually(lambda: operator.metric("poolfit_last_sync_timestamp_seconds") > last_sync, True)
    assert workload_cpu(proxy) == {f"{PODS}m"}


def test_pods_change_while_the_watch_is_down_and_its_history_is_lost(api, busy_cluster, proxy, start):
    start()
    proxy.faults["all"] = CUT
    proxy.cut_watches()
    for name in ("web-0", "web-99"):
        api.delete("Pod", name)
    api.create(pod("a-new", requests={"cpu": "100m"}), pod("z-new", requests={"cpu": "200m"}))
    api.delete("DaemonSet", "agent")
    restart(api.plane)  # which empties the watch cache
    proxy.faults = {"next page": 500}
    eventually(lambda: proxy.failed["next page"] >= 2, True)
    proxy.faults = {}
    assert_converges(api, seconds=60)
    published = {
        (s["usage"]["workloadRequests"]["cpu"], s["daemonSetOverhead"]["max"]["cpu"])
        for _, s in proxy.statuses
    }
    assert published == {(f"{PODS}m", "300m"), (f"{PODS + 298}m", "0")}


def test_a_list_that_fails_or_hangs_publishes_nothing(api, busy_cluster, proxy, start):
    proxy.faults = {"list": 429}
    operator = start(ready=False)
    for verb in ("list", "next page"):
        for fault in (429, 500, HANG):
            proxy.faults, before = {verb: fault}, proxy.failed[verb]
            eventually(lambda verb=verb, before=before: proxy.failed[verb] > before, True)
            assert operator.probe("/readyz") == 503
            assert operator.metric("poolfit_nodepool_ready") is None
            assert proxy.statuses == []
    proxy.faults = {}
    assert_converges(api)
    assert workload_cpu(proxy) == {f"{PODS}m"}


@pytest.mark.parametrize("verb", ["watch", "write"])
def test_watches_and_writes_that_fail_or_hang(api, small_cluster, proxy, start, verb):
    operator = start("--max-watch-lag", "3", program=altered(IMPATIENT))
    for size, fault in enumerate((429, 500, HANG), start=2):
        proxy.faults, before = {verb: fault}, proxy.failed[verb]
        proxy.cut_watches()
        api.replace_spec(daemon_of(f"{size}Gi"))
        eventually(lambda before=before: proxy.failed[verb] > before, True)
        if verb == "watch":
            eventually(lambda: operator.probe("/readyz"), 503)
        proxy.faults = {}
        assert_converges(api)
    assert {status["usage"]["nodes"] for _, status in proxy.statuses} == {1}


def test_a_watch_that_goes_silent(api, small_cluster, proxy, start, pytestconfig):
    is_long = pytestconfig.getoption("--long")
    start(program=altered("" if is_long else IMPATIENT))
    proxy.silence_watches()
    api.replace_spec(daemon_of("4Gi"))
    assert_converges(api, seconds=90 if is_long else 45)


def test_the_token_file_is_rotated(plane, api, small_cluster, start_operator, tmp_path):
    def issue(secret):
        plane.kubectl("-n", "poolfit", "create", "secret", "generic", secret)
        bound = ("--bound-object-kind", "Secret", "--bound-object-name", secret)
        token_file.write_text(plane.kubectl("-n", "poolfit", "create", "token", "poolfit", *bound).strip())

    token_file = tmp_path / "token"
    issue("old")
    start_operator(*HASTY, kubeconfig=plane.kubeconfig(tokenFile=str(token_file)))
    issue("new")
    plane.kubectl("-n", "poolfit", "delete", "secret", "old")
    restart(plane)  # it would remember the old token for a while
    api.replace_spec(daemon_of("4Gi"))
    assert_converges(api)


def test_it_is_killed_in_the_middle_of_a_write(api, small_cluster, proxy, start):
    first = start("--request-timeout", "30")
    proxy.faults = {"write": HANG_AFTER}
    api.replace_spec(daemon_of("4Gi"))
    eventually(lambda: proxy.failed["write"], 1)
    first.kill()
    proxy.faults = {}
    api.replace_spec(daemon_of("2Gi"))
    start()
    assert_converges(api)


def test_a_pool_is_created_again_while_a_write_to_the_old_one_hangs(api, small_cluster, proxy, start):
    start()
    proxy.faults = {"write": HANG}
    api.replace_spec(daemon_of("4Gi"))
    eventually(lambda: proxy.failed["write"], 1)
    api.delete("NodePool", "general")
    api.create(pool(req(TYPE, "In", "r5.large")))
    proxy.faults = {}
    assert_converges(api)
    assert "minValues" not in json.dumps(api.status()["findings"])


def leads(operator):
    return operator.metric("poolfit_leader") == 1


@pytest.mark.parametrize("fate", ["killed", "frozen", "cut off"])
def test_a_standby_takes_over_and_the_old_leader_stops_first(
    api, small_cluster, proxy, start, start_operator, fate
):
    leader, standby = start(*SHORT_LEASE), start_operator(*HASTY, *SHORT_LEASE)
    assert leads(leader) is True
    assert leader.metric("poolfit_nodepool_ready") == 1
    assert leader.metric("poolfit_objects_tracked", kind="Node") == 1
    assert leads(standby) is False
    assert standby.metric("poolfit_nodepool_ready") is None
    assert standby.metric("poolfit_objects_tracked", kind="Node") == 1
    assert standby.metric("poolfit_status_writes_total") == 0
    if fate == "cut off":
        proxy.faults = {"lease": HANG}
    else:
        leader.popen.send_signal(signal.SIGKILL if fate == "killed" else signal.SIGSTOP)
    eventually(lambda: leads(standby), True)
    assert fate != "cut off" or not leads(leader)
    written = len(proxy.statuses)
    api.replace_spec(daemon_of("4Gi"))
    if fate == "frozen":
        leader.popen.send_signal(signal.SIGCONT)
    assert_converges(api)
    assert standby.metric("poolfit_nodepool_min_values_violation") == 1
    if fate != "killed":
        passes = leader.metric("poolfit_reconcile_duration_seconds_count")
        eventually(lambda: leader.metric("poolfit_reconcile_duration_seconds_count") > passes, True)
        assert leads(leader) is False
        assert leader.metric("poolfit_nodepool_ready") is None
        assert len(proxy.statuses) == written


def test_a_leader_that_stops_hands_over_at_once(api, small_cluster, start_operator):
    leader, standby = start_operator("--lease-duration", "3600"), start_operator(*SHORT_LEASE)
    leader.popen.terminate()
    eventually(lambda: leads(standby), True)
    assert checked(api.http.get(LEASE))["spec"]["leaseTransitions"] == 1


def test_a_missing_permission_to_write_is_named_at_the_start(plane, start_operator):
    operator = start_operator("--lease-namespace", "default", ready=False)
    assert operator.popen.wait(60) == 1
    assert "may not create leases.coordination.k8s.io in namespace default" in operator.log.splitlines()[-1]


def random_object(rng):
    name = rng.choice("abc")
    types = req(TYPE, "In", *rng.sample(["m5.large", "c5.large", "r5.large", "t3.small"], 2))
    size = {"cpu": f"{rng.randint(1, 9)}00m", "memory": f"{rng.randint(1, 5)}Gi"}
    workload = pod(
        f"p{rng.randint(0, 20)}", on=rng.choice(["a", "b", "c", ""]), requests=size, **spread_over(ZONE)
    )
    return rng.choice(
        [
            pool(
                types, req(ZONE, "Exists", minValues=2), name=f"own-{name}", limits={"cpu": rng.randint(1, 9)}
            ),
            karpenter_pool(types, name=name),
            node_class(kubelet={"maxPods": rng.randint(5, 50)}),
            daemon_set(name, requests=size),
            limit_range({"type": "Container", "max": {"ephemeral-storage": size["memory"]}}),
            *[ready_node(name, labels={"karpenter.sh/nodepool": rng.choice(["a", "b", "own-a", "own-b"])})]
            * 2,
            *[workload] * 6,
        ]
    )


def test_a_seeded_storm(api, karpenter, small_cluster, proxy, start, pytestconfig):
    """With restarts of the API server and of the operator, and one restore of etcd."""
    operators, rng, plane = [start("--resync-interval", "2")], random.Random(8), api.plane
    api.create(pool(req(FAMILY, "In", *(f"{c}{n}" for c in "cmr" for n in ("5", "5a", "6i"))), name="capped"))
    for step in range(1, 20_001 if pytestconfig.getoption("--long") else 1001):
        if step % 1000 == 200:
            restart(plane)
        elif step % 1000 == 600:
            operators[-1].kill()
            proxy.faults = {}
            operators.append(start())  # with no lists on a short period, which would hide a missed restore
            snapshot = plane.save_etcd()
        elif step == 900:
            plane.api_server.kill()
            plane.restore_etcd(snapshot)
            plane.start_api_server()
        manifest = random_object(rng)
        api.http.delete(
            f"{collection(kind_of(manifest))}/{manifest['metadata']['name']}",
            params={"gracePeriodSeconds": 0},
        )
        if rng.random() < 0.75:
            api.post(manifest)
        if rng.random() < 0.01:
            proxy.faults = {
                rng.choice(["list", "watch", "write", "lease", "lag check", "other"]): rng.choice(
                    [429, 500, CUT]
                )
            }
            proxy.cut_watches()
        elif rng.random() < 0.05:
            proxy.faults = {}
        if step % 500 == 0:
            proxy.faults = {}
            followed = sorted(entry["metadata"]["name"] for entry in api.list("KarpenterNodePool"))
            eventually(
                lambda: [p["metadata"]["name"] for p in api.list("NodePool") if "template" not in p["spec"]],
                followed,
            )
            assert_converges(api)
    assert operators[-1].popen.poll() is None
    assert not any("Traceback" in operator.log for operator in operators)
