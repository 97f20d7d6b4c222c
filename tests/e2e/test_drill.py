"""`poolfit drill` against the real scheduler and Deployment controller. The test plays the kubelet."""

import json
import random
import time
from collections import Counter
from contextlib import contextmanager

from poolfit.pools.model import models_of
from poolfit.simulator.demand import Demand
from poolfit.simulator.scenario import Scenario
from poolfit.verdicts.verdicts import Verdicts
from tests.builders import ZONE, cluster_of
from tests.commands import poolfit
from tests.e2e.api import collection
from tests.e2e.test_plan import launch
from tests.e2e.test_rollouts import READY
from tests.e2e.test_scheduler import create
from tests.placement import HOST, apart, term
from tests.random_clusters.clusters import RandomCluster

SEED, PODS_PER_CLUSTER = 32, 240
QUIET_SECONDS, MOST_SECONDS = 1.5, 60
UNREACHABLE = {"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}
STRATEGIES = [
    {},
    {"type": "Recreate"},
    *(
        {"rollingUpdate": {"maxSurge": s, "maxUnavailable": u}}
        for s, u in [(1, 0), ("50%", 0), (0, 1), (2, "30%")]
    ),
]


def drawn(seed):
    """Its pools can launch nothing at first. One workload has a pod on every Node, or in every zone."""
    rng, cluster = random.Random(seed), RandomCluster(seed, running=1, own_pools=True, workloads=(3, 5))
    for pool in cluster.pools:
        pool["spec"]["limits"] = {"cpu": "0"}
    workloads = [
        each for each in cluster.workloads if each["kind"] == "Deployment" and each["spec"]["replicas"]
    ]
    for each in workloads:
        each["spec"]["strategy"] = rng.choice(STRATEGIES)
    for each in workloads[:1]:
        own = term(rng.choice([HOST, ZONE]), each["spec"]["selector"]["matchLabels"])
        each["spec"]["template"]["spec"] |= apart(own)
        each["spec"] |= {"replicas": 12, "strategy": rng.choice(STRATEGIES[2:5])}
    return [m for m in cluster.objects if m["kind"] in ("NodePool", "Node")], workloads


def run_until_quiet(api, is_done=lambda: False):
    """Starts the bound pods, and ends the deleted ones. Returns the Pending ones by workload."""
    seen, since, start = None, time.monotonic(), time.monotonic()
    while time.monotonic() - since < QUIET_SECONDS and not is_done():
        assert time.monotonic() - start < MOST_SECONDS
        pods = api.list("Pod")
        for pod in pods:
            path = f"{collection('Pod')}/{pod['metadata']['name']}"
            if "deletionTimestamp" in pod["metadata"]:
                api.http.delete(path, params={"gracePeriodSeconds": 0})
            elif "nodeName" in pod["spec"] and pod["status"]["phase"] != "Running":
                api.http.patch(
                    f"{path}/status", json=READY, headers={"Content-Type": "application/merge-patch+json"}
                )
        if (now := {(p["metadata"]["name"], p["metadata"]["resourceVersion"]) for p in pods}) != seen:
            seen, since = now, time.monotonic()
        time.sleep(0.05)
    return Counter(p["metadata"]["labels"]["app"] for p in api.list("Pod") if "nodeName" not in p["spec"])


def drilled(api, name):
    result = poolfit("drill", name, "-o", "json", "--kubeconfig", api.plane.admin_kubeconfig)
    return {item["subject"].rpartition("/")[2]: item for item in json.loads(result.stdout)["items"]}


def finishes_its_rollout(api, name):
    def is_done():
        found = api.get("Deployment", name)
        status, wanted = found["status"], found["spec"]["replicas"]
        counts = {status.get(field) for field in ("replicas", "updatedReplicas", "availableReplicas")}
        return status["observedGeneration"] == found["metadata"]["generation"] and counts == {wanted}

    api.patch("Deployment", name, {"spec": {"template": {"metadata": {"annotations": {"restarted": "now"}}}}})
    run_until_quiet(api, is_done)
    return is_done()


def launch_for_pending_pods(api, zone):
    """In Karpenter's place. Returns whether there was a node to launch."""
    kinds = {"NodePool": "poolfit.dev/v1alpha1", "Node": "v1", "Pod": "v1"}
    objects = [item | {"kind": kind, "apiVersion": kinds[kind]} for kind in kinds for item in api.list(kind)]
    view = cluster_of(*objects).view(with_usage=True)
    demand = Demand(view, Scenario(lost_zones=frozenset({zone})))
    run = Verdicts(demand.view, models_of(view), demand).run
    for position, new in run.new_nodes.items():
        node = run.world.nodes[position].state.node
        launch(api, {"name": new.name, "allocatable": node.allocatable.to_strings()}, node, [])
    return bool(run.new_nodes)


def start(api, seed):
    """Each workload keeps the replicas that run. Returns the names of those that have some."""
    others, workloads = drawn(seed)
    for manifest in (*others, *workloads):
        create(api, manifest)
    pending = run_until_quiet(api)
    left = {
        each["metadata"]["name"]: each["spec"]["replicas"] - pending[each["metadata"]["name"]]
        for each in workloads
    }
    for name in pending:
        api.patch("Deployment", name, {"spec": {"replicas": left[name]}})
    assert not (pending and run_until_quiet(api))
    return [name for name, count in left.items() if count]


@contextmanager
def scheduling(api):
    process = api.plane.start_scheduler()
    try:
        yield
    finally:
        process.kill()


def roll_out_each(api, names):
    """Yields what was predicted, and whether it finished. One that hangs is undone."""
    for name in names:
        predicted, finishes = drilled(api, "Rollout")[name], finishes_its_rollout(api, name)
        yield predicted, finishes
        if not finishes:
            api.patch("Deployment", name, {"spec": {"template": {"metadata": {"annotations": None}}}})
            if run_until_quiet(api):
                api.delete("Deployment", name)
                run_until_quiet(api)


def lose_a_zone(api):
    """The pods that are predicted to stay Pending, and those that do."""
    for pool in api.list("NodePool"):
        api.patch("NodePool", pool["metadata"]["name"], {"spec": {"limits": None}})
    zone, predicted = max(drilled(api, "ZoneLoss").items(), key=lambda entry: entry[1]["pending"])
    lost = {n["metadata"]["name"]: n for n in api.list("Node") if n["metadata"]["labels"][ZONE] == zone}
    for name, node in lost.items():
        api.patch("Node", name, {"spec": {"taints": [*node["spec"].get("taints", []), UNREACHABLE]}})
    # With no scheduler, or a new pod could be bound while an old one still counts for its spread.
    for pod in (pod for pod in api.list("Pod") if pod["spec"].get("nodeName") in lost):
        api.delete("Pod", pod["metadata"]["name"])
    with scheduling(api):
        while (pending := run_until_quiet(api)) and launch_for_pending_pods(api, zone):
            pass
    expected = Counter()
    for entry in predicted["unplaced"]:
        expected[entry["subject"].rpartition("/")[2]] += entry["count"]
    return expected, pending


def test_the_rollouts_that_hang_and_the_pods_that_a_lost_zone_strands_are_those_predicted(
    api, controllers, pytestconfig
):
    tally, wrong = Counter(), []
    for index in range(pytestconfig.getoption("--random-pods") // PODS_PER_CLUSTER):
        with scheduling(api):
            for predicted, finishes in roll_out_each(api, start(api, f"{SEED}/{index}")):
                tally[predicted["result"], finishes] += 1
                wrong += [(index, predicted)] * (predicted["result"] == ("Fail" if finishes else "Pass"))
        expected, pending = lose_a_zone(api)
        tally.update(zones=1, pending=pending.total())
        wrong += [(index, expected, pending)] * (expected != pending)
        for kind in ("Deployment", "ReplicaSet"):
            api.http.delete(collection(kind))
        api.clear()
    print(f"\nKubernetes {api.plane.version}, seed {SEED}: {dict(tally)}")
    assert not wrong, wrong
    assert min(tally["Fail", False], tally["Pass", True], tally["pending"]) > 0, tally
