"""`poolfit plan` against the real kube-scheduler, which is left to choose each pod's Node for itself."""

import random
from collections import Counter, defaultdict

import pytest

from tests.builders import ZONE, pool, ready_node, req
from tests.e2e.api import collection, eventually
from tests.e2e.test_plan import answer
from tests.e2e.test_scheduler import clear, create
from tests.placement import quota
from tests.planning import placed, replicas, running
from tests.random_clusters.clusters import RandomCluster
from tests.random_clusters.nodes import pending_replica
from tests.scoring import CASES
from tests.verdicts import M5, A, B, C, spread

SEED = 29
PODS_PER_CLUSTER = 25
NO_ROOM_TO_GROW = pool(M5, limits={"cpu": "0"})
REPLICA_SETS = "/apis/apps/v1/namespaces/default/replicasets"


def live_plan(api, *flags):
    return answer("plan", "--kubeconfig", api.plane.admin_kubeconfig, *flags)


def make_missing_pods(api, manifests):
    """With their ReplicaSets, from which the scheduler takes its default spread. Returns their names."""
    has = Counter(pod["metadata"].get("labels", {}).get("app") for pod in api.list("Pod"))
    pods = []
    for workload in (m for m in manifests if m["kind"] in ("Deployment", "StatefulSet")):
        name, spec = workload["metadata"]["name"], workload["spec"]
        own = {"selector": spec["selector"], "template": spec["template"]}
        assert api.http.post(
            REPLICA_SETS, json={"metadata": {"name": f"{name}-5d4f"}, "spec": own}
        ).is_success
        pods += (pending_replica(workload, 100 + index) for index in range(has[name], spec["replicas"]))
    return {pod["metadata"]["name"] for pod in api.create(*pods)}


def schedule(api, names):
    """By Node, the pods that it binds of each workload. It is started anew until that changes nothing."""

    def own():
        return [pod for pod in api.list("Pod") if pod["metadata"]["name"] in names]

    waiting, before = names, None
    while waiting and waiting != before:
        for name in waiting if before else ():
            api.patch("Pod", f"{name}/status", {"status": {"conditions": None}})
        process = api.plane.start_scheduler()
        try:
            eventually(lambda: all(pod["status"].get("conditions") for pod in own()), True)
        finally:
            process.kill()
        before, waiting = waiting, {p["metadata"]["name"] for p in own() if "nodeName" not in p["spec"]}
    found = defaultdict(Counter)
    for pod in own():
        found[pod["spec"].get("nodeName")][pod["metadata"]["labels"]["app"]] += 1
    api.http.delete(REPLICA_SETS)
    return found


@pytest.mark.parametrize("name", CASES)
def test_it_chooses_the_node_that_the_plan_does(api, name):
    manifests, expected = CASES[name]
    api.create(NO_ROOM_TO_GROW, *manifests)
    assert placed(live_plan(api)) == expected
    chosen = schedule(api, make_missing_pods(api, manifests))
    assert {node: pods for node, pods in chosen.items() if node} == expected


def grown(seed):
    """A cluster that runs whole, until some of its workloads are scaled up."""
    rng, cluster = random.Random(seed), RandomCluster(seed, running=1, own_pools=True)
    for workload in cluster.workloads:
        workload["spec"]["replicas"] += rng.choice([0, 1, 2, 4])
        workload["spec"].pop("volumeClaimTemplates", None)  # nothing is there to make a volume
    return cluster.objects


def test_a_plan_that_launches_nothing_has_every_pod_bound_and_a_blocked_pod_stays_pending(api, pytestconfig):
    tally = Counter()
    for index in range(pytestconfig.getoption("--random-pods") // PODS_PER_CLUSTER):
        for manifest in (manifests := grown(f"{SEED}/{index}")):
            create(api, manifest)
        plan = live_plan(api)
        pending = schedule(api, make_missing_pods(api, manifests))[None]
        is_enough = not (plan["nodes"] or plan["unplaced"])
        assert not (is_enough and pending), (index, plan, pending)
        for entry in (entry for entry in plan["unplaced"] if entry["verdict"] == "Blocked"):
            assert pending[entry["subject"].rpartition("/")[2]] >= entry["count"], (index, entry)
            tally["blocked"] += entry["count"]
        # The scheduler takes pods as they come, and another order than the plan's can fit more.
        tally["with_surplus"] += plan["pods"] - plan["placedOnExisting"] > pending.total()
        tally.update(plans=1, pods=plan["pods"], without_new_nodes=int(is_enough), pending=pending.total())
        clear(api)
    print(f"\nKubernetes {api.plane.version}, seed {SEED}: {dict(tally)}")
    assert min(tally["without_new_nodes"], tally["blocked"]) >= tally["plans"] // 5, tally
    assert tally["with_surplus"] <= tally["plans"] // 20, tally


def test_the_nodes_of_a_lost_zone_keep_a_spread_pod_pending(api):
    workload = replicas(3, "100m", **spread())
    api.create(
        pool(M5, req(ZONE, "In", A, B, C)), *(ready_node(zone, labels={ZONE: zone}) for zone in (A, B, C))
    )
    lost, *_ = api.create(*running(A, B, C, cpu="100m", **spread()), workload)
    (entry,) = live_plan(api, "--without-zone", A)["unplaced"]
    assert (entry["count"], entry["verdict"]) == (1, "Blocked")
    api.patch(
        "Node", A, {"spec": {"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]}}
    )
    api.delete("Pod", lost["metadata"]["name"])
    assert schedule(api, make_missing_pods(api, [workload])) == {None: {"web": 1}}


@pytest.mark.parametrize("hard", [{"pods": "3"}, {"cpu": "250m"}, {"limits.cpu": "9"}, {"count/pods": "9"}])
def test_the_api_server_admits_as_many_pods_as_the_plan_has(api, hard):
    workload = replicas(5, "100m")
    api.create(pool(M5), workload)
    create(api, quota(hard, used=dict.fromkeys(hard, "0")))
    refused = sum(entry["count"] for entry in live_plan(api)["unplaced"])
    answers = [api.post(pending_replica(workload, index)).status_code for index in range(5)]
    api.http.delete(collection("ResourceQuota"))
    assert answers == [201] * (5 - refused) + [403] * refused
