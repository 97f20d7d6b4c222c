"""`poolfit plan` and `diff` against the real kube-scheduler."""

import json
import random
from collections import Counter

from poolfit.pools.model import models_of
from poolfit.verdicts.verdicts import Verdicts
from tests.builders import cluster_of, daemon_pod, daemon_set, node_class, pool, ready_node
from tests.commands import poolfit, saved
from tests.e2e.api import checked, collection, eventually
from tests.e2e.scheduler import watched_scheduler
from tests.e2e.test_scheduler import clear as clear_all
from tests.e2e.test_scheduler import create, merge, path_of, refusals
from tests.placement import labelled_pod, machine, priority_class
from tests.random_clusters.clusters import RandomCluster
from tests.random_clusters.nodes import suits
from tests.random_clusters.pools import TAINT
from tests.verdicts import M5, general

SEED = 17
PODS_PER_PLAN = 25


def answer(*arguments):
    result = poolfit(*arguments, "-o", "json")
    assert result.exit_code in (0, 1), result.stderr
    return json.loads(result.stdout)


def clear(api, *kinds):
    for kind in kinds:
        checked(api.http.delete(collection(kind), params={"gracePeriodSeconds": 0}))


def placements(manifests):
    """What the JSON lacks: the nodes' labels, the order of the pods, and how many are bound at once."""
    view = cluster_of(*manifests).view(with_usage=True)
    run = Verdicts(view, models_of(view)).run
    states = [usage.state for usage in run.world.nodes]
    order = [(workload.owner, states[position].name) for workload, position in run.placements]
    return [states[position].node for position in run.new_nodes], order, run.bound_at_once.total()


def launch(api, printed, planned, daemons):
    """With the pods of the DaemonSets that select and tolerate it."""
    taints = [taint.model_dump(by_alias=True, exclude_none=True) for taint in planned.taints]
    name, labels = printed["name"], dict(planned.labels)
    api.create(machine(name, labels, taints=taints, room=printed["allocatable"]))
    for daemon in daemons:
        spec = daemon["spec"]["template"]["spec"]
        if suits(spec, labels, taints):
            api.create(labelled_pod(f"{daemon['metadata']['name']}-{name}", {}, on=name, **spec))


def finish_start(api, node):
    lasting = [taint for taint in node["spec"]["taints"] if taint == TAINT]
    api.patch("Node", node["metadata"]["name"], {"spec": {"taints": lasting}})


def test_the_scheduler_accepts_every_pod_on_the_node_that_the_plan_gave_it(api, pytestconfig):
    tally = Counter()
    for index in range(pytestconfig.getoption("--random-pods") // PODS_PER_PLAN):
        manifests = RandomCluster(f"{SEED}/{index}", running=0.2, own_pools=True).objects
        for manifest in manifests:
            create(api, manifest)
        plan = answer("plan", "--kubeconfig", api.plane.admin_kubeconfig)
        planned, order, at_once = placements(manifests)
        printed = plan["existingNodes"] | {node["name"]: node["pods"] for node in plan["nodes"]}
        assert Counter(order) == {(s, name): n for name, pods in printed.items() for s, n in pods.items()}
        daemons = [manifest for manifest in manifests if manifest["kind"] == "DaemonSet"]
        templates = {
            m["metadata"]["name"]: m["spec"]["template"] for m in manifests if "replicas" in m.get("spec", ())
        }
        with watched_scheduler(api.plane) as (process, extender):
            for number, (subject, node) in enumerate(order):
                if number == at_once:
                    for pair in zip(plan["nodes"], planned, strict=True):
                        launch(api, *pair, daemons)
                    for existing in (m for m in manifests if m["kind"] == "Node"):
                        finish_start(api, existing)
                app = subject.rpartition("/")[2]
                extender.chosen[name := f"new-{app}-{number}"] = node
                api.create(labelled_pod(name, {"app": app}, **templates[app]["spec"]))
                process.wait_until(
                    f"a word on {name}", lambda n=name: api.get("Pod", n)["status"].get("conditions")
                )
                assert api.get("Pod", name)["spec"].get("nodeName") == node, (index, refusals(api))
        tally.update(plans=1, pods=len(order), nodes=len(planned))
        clear_all(api)
    print(f"\nKubernetes {api.plane.version}, seed {SEED}: {dict(tally)}")
    assert tally["pods"] > 10 * tally["plans"]


def budget(app, allowed):
    spec = {"selector": {"matchLabels": {"app": app}}, "maxUnavailable": allowed}
    metadata = {"name": app, "namespace": "default"}
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec}


def fill(api, rng, node):
    """Each pod gets its own start time, which decides between equals."""
    api.create(machine(node))
    left, seconds = 4000, rng.sample(range(60), 60)
    while (cpu := rng.choice([200, 300, 500, 900])) <= left:
        left -= cpu
        manifest = labelled_pod(
            f"{node}-{left}",
            {"app": rng.choice(["guarded", "half", "free", "free"])},
            on=node,
            requests={"cpu": f"{cpu}m", "memory": rng.choice(["100Mi", "700Mi"])},
            priorityClassName=rng.choice(["", "", "low", "middle", "high"]),
        )
        api.create(manifest)
        merge(
            api,
            f"{path_of(manifest)}/status",
            {"status": {"startTime": f"2026-01-01T00:00:{seconds.pop():02}Z"}},
        )


def test_diff_names_the_pods_that_the_scheduler_preempts(api, tmp_path):
    rng, nodes, live = (
        random.Random(SEED),
        [f"n{n}" for n in range(12)],
        ("--kubeconfig", api.plane.admin_kubeconfig),
    )
    classes = {"low": -5, "middle": 100, "high": 1000}
    api.create(pool(M5), *(priority_class(name, value) for name, value in classes.items()))
    api.create(priority_class("patient", 5000, preemptionPolicy="Never"))
    for app, allowed in (("guarded", 0), ("half", 1)):
        api.create(manifest := budget(app, allowed))
        merge(
            api, f"{path_of(manifest)}/status", {"status": {"disruptionsAllowed": allowed, "expectedPods": 9}}
        )
    tally = Counter()
    for class_name, cpu in (("high", "1700m"), ("middle", "1500m"), ("", "600m"), ("patient", "500m")):
        for node in nodes:
            fill(api, rng, node)
        spec = {"requests": {"cpu": cpu}, "priorityClassName": class_name}
        change = saved(tmp_path, daemon_set(**spec))
        diff = answer("diff", *live, "--with", change)
        (tmp_path / "snapshot.json").write_text(poolfit("snapshot", *live).stdout)
        assert (
            answer("diff", "-f", tmp_path / "snapshot.json", "--with", change)["preempted"]
            == diff["preempted"]
        )
        for node in nodes:
            manifest = daemon_pod("agent", node, bound=False, **spec)
            del manifest["metadata"]["uid"]
            api.create(manifest)
        process = api.plane.start_scheduler()
        try:
            eventually(
                lambda: all(
                    p["spec"].get("nodeName") or p["status"].get("conditions") for p in api.list("Pod")
                ),
                True,
            )
            # No kubelet is there to finish them, so the victims stay to be seen.
            eventually(
                lambda: {
                    (f"Pod/default/{p['metadata']['name']}", p["spec"]["nodeName"])
                    for p in api.list("Pod")
                    if p["metadata"].get("deletionTimestamp")
                },
                {(entry["pod"], entry["node"]) for entry in diff["preempted"]},
            )
            waiting = [
                p
                for p in api.list("Pod")
                if not (p["spec"].get("nodeName") or p["status"].get("nominatedNodeName"))
            ]
        finally:
            process.kill()
        said = [f["message"] for f in diff["newFindings"] if f["code"] == "DaemonSetPodPending"]
        assert [f"stay Pending on {len(waiting)} Node" in message for message in said] == [True] * bool(
            waiting
        )
        tally.update(preempted=len(diff["preempted"]), pending=len(waiting))
        clear(api, "Pod", "Node")
    assert min(tally["preempted"] // 4, tally["pending"]) >= 10, tally


def test_a_snapshot_as_the_base_gives_the_same_diff_as_the_cluster(api, karpenter, tmp_path):
    live, script = ("--kubeconfig", api.plane.admin_kubeconfig), "#!/bin/bash\necho hunter2\n"
    manifests = [m for m in RandomCluster(5, own_pools=True).objects if m["kind"] != "NodePool"]
    api.create(general(), node_class("al2@latest", userData=script), ready_node("own"), *manifests)
    (snapshot := tmp_path / "snapshot.json").write_text(poolfit("snapshot", *live).stdout)
    assert "hunter2" not in snapshot.read_text()
    grown = manifests[-1] | {"spec": manifests[-1]["spec"] | {"replicas": 40}}
    for change, is_felt in (
        (node_class("al2@latest", userData=script), False),
        (node_class("al2@latest", userData=f"{script}echo more\n"), True),
        (node_class("al2@latest", userData=script, tags={"team": "a"}), True),
        (manifests[-1], False),
        (grown, True),
    ):
        path = saved(tmp_path, change)
        ours, theirs = (answer("diff", *base, "--with", path) for base in (("-f", snapshot), live))
        for finding in (*ours["newFindings"], *ours["clearedFindings"], *theirs["newFindings"]):
            finding.pop("file", None), finding.pop("line", None)
        assert ours == theirs
        assert bool(ours["driftedNodes"] or ours["replicas"]) == is_felt
