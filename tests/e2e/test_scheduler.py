"""`poolfit explain` against the real kube-scheduler, on seeded random clusters."""

import json
import time
from collections import Counter
from copy import deepcopy

import pytest

from poolfit.cluster.kinds import KINDS
from tests.commands import poolfit
from tests.e2e.api import PROTECTED, checked, collection
from tests.e2e.scheduler import watched_scheduler
from tests.placement import SELECTED_NODE, namespace
from tests.random_clusters.clusters import RandomCluster
from tests.random_clusters.oddities import NAMESPACE_LABELS, NAMESPACES

SEED = 14
PODS_PER_CLUSTER = 40
MERGE = {"Content-Type": "application/merge-patch+json"}

# In the scheduler's own words, each with the share of pods that must meet it on some node.
OBSTACLES = {
    "untolerated taint": 0.2,
    "were unschedulable": 0.1,
    "didn't match Pod's node affinity/selector": 0.1,
    "didn't have free ports": 0.01,
    "Insufficient": 0.1,
    "Too many pods": 0.05,
    "didn't match pod affinity rules": 0.05,
    "didn't match pod anti-affinity rules": 0.03,
    "didn't satisfy existing pods anti-affinity rules": 0.03,
    "didn't match pod topology spread constraints (missing required label)": 0.03,
    "didn't match pod topology spread constraints.": 0.03,
    "didn't match PersistentVolume's node affinity": 0.02,
    "had no available volume zone": 0.01,
    "didn't find available persistent volumes to bind": 0.05,
    "exceed max volume count": 0.05,
    "ReadWriteOncePod": 0.004,
    "unbound immediate PersistentVolumeClaims": 0.01,
    "not found": 0.004,
}


def path_of(manifest):
    metadata = manifest["metadata"]
    return f"{collection(manifest['kind'], metadata.get('namespace'))}/{metadata['name']}"


def merge(api, path, patch):
    return checked(api.http.patch(path, json=patch, headers=MERGE))


def everywhere(api, kind):
    return checked(api.http.get(KINDS[kind].path_in(None)))["items"]


def create(api, manifest):
    """With the status and the deletion that the server takes from no new object."""
    manifest, path = deepcopy(manifest), path_of(manifest)
    is_leaving = manifest["metadata"].pop("deletionTimestamp", None)
    (stored,) = api.create(manifest)
    if "status" in manifest and manifest["kind"] != "Node":
        merge(api, f"{path}/status", {"status": manifest["status"]})
    if is_leaving:  # no kubelet or controller is there to finish it
        checked(api.http.delete(path))
    return stored


def make_ephemeral_claims(api, stored_pod):
    """As their controller does."""
    meta = stored_pod["metadata"]
    owner = {"apiVersion": "v1", "kind": "Pod", "name": meta["name"], "uid": meta["uid"], "controller": True}
    for volume in stored_pod["spec"].get("volumes", ()):
        if source := volume.get("ephemeral"):
            name = f"{meta['name']}-{volume['name']}"
            metadata = {"name": name, "namespace": meta["namespace"], "ownerReferences": [owner]}
            spec = source["volumeClaimTemplate"]["spec"]
            api.create(
                {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}
            )


def clear(api):
    workloads = ("DaemonSet", "Deployment", "StatefulSet", "PodDisruptionBudget")
    for kind in ("Pod", *PROTECTED, "Node", "CSINode", "StorageClass", "NodePool", *workloads):
        for name in ("default", *NAMESPACES) if KINDS[kind].namespaced else [None]:
            checked(api.http.delete(collection(kind, name), params={"gracePeriodSeconds": 0}))
    for name in NAMESPACES:
        checked(api.http.delete(collection("Event", name)))
    api.release_storage()


@pytest.fixture
def namespaces(api):
    for name in NAMESPACES:  # with no controller, a namespace is never gone again
        assert api.post(namespace(name)).status_code in (201, 409)
    yield
    clear(api)


def run(*arguments):
    result = poolfit(*arguments)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def answers(*source):
    items = json.loads(run("explain", "--pending", "-o", "json", *source))["items"]
    return {item["subject"].rpartition("/")[2]: item for item in items}


def refusals(api):
    """What the scheduler has said, by pod."""
    return {
        item["metadata"]["name"]: condition["message"]
        for item in everywhere(api, "Pod")
        for condition in item["status"].get("conditions", ())
        if (condition["type"], condition["status"]) == ("PodScheduled", "False")
    }


def chosen_node(api, stored_pod):
    """Where it is bound, or where its volumes are to be made."""
    meta = stored_pod["metadata"]
    if name := checked(api.http.get(path_of(stored_pod)))["spec"].get("nodeName"):
        return name
    own = {
        volume.get("persistentVolumeClaim", {}).get("claimName", f"{meta['name']}-{volume['name']}")
        for volume in stored_pod["spec"].get("volumes", ())
    }
    for item in everywhere(api, "PersistentVolumeClaim"):
        name = item["metadata"].get("annotations", {}).get(SELECTED_NODE)
        if name and item["metadata"]["name"] in own:
            return name
    return None


def compare(api, whole, folder, tally):
    """Yields each disagreement."""
    cluster = whole.odd
    live = ("--kubeconfig", api.plane.admin_kubeconfig)
    for name, labels in cluster.namespaces.items():
        merge(
            api, path_of(namespace(name)), {"metadata": {"labels": dict.fromkeys(NAMESPACE_LABELS) | labels}}
        )
    for manifest in whole.objects:
        create(api, manifest)
    stored = [create(api, probe) for probe in cluster.probes.values()]
    for probe in stored[::2]:
        make_ephemeral_claims(api, probe)

    ours = answers(*live)
    assert ours.keys() == cluster.probes.keys()
    (folder / "snapshot.json").write_text(run("snapshot", *live))
    for name, item in answers("-f", folder / "snapshot.json").items():
        if item != ours[name]:
            yield f"{name}: live {ours[name]}, but from a snapshot {item}"

    # poolfit must foresee what the controllers do within seconds.
    for probe in stored[1::2]:
        make_ephemeral_claims(api, probe)
    for name, taints in cluster.late_taints.items():
        api.patch("Node", name, {"spec": {"taints": taints}})

    with watched_scheduler(api.plane) as (process, extender):
        process.wait_until("a word on each pod", lambda: refusals(api).keys() >= ours.keys())
        said = refusals(api)
        for name, item in ours.items():
            verdict, fitting = item["verdict"], item["existingNodes"]["fitting"]
            feasible = extender.feasible.get(name, [])
            said[name] = said[name].partition("preemption:")[0]
            words = said[name].replace(",", ".")
            # The scheduler here binds no pod, while a verdict is on all of them together.
            is_by_others = "pods are bound" in item["summary"] or "pods that wait" in item["summary"]
            is_by_others |= "Other pods that wait get the room first" in item.get("reason", "")
            tally.update(["pods", verdict, *(obstacle for obstacle in OBSTACLES if obstacle in words)])
            if name in cluster.undecided and verdict == "Unknown" and fitting and not feasible:
                tally["Unknown on purpose"] += 1
            elif fitting != feasible or ((verdict == "FitsNow") != bool(feasible) and not is_by_others):
                yield f"{name}: {verdict} on {item['existingNodes']}, but {feasible} pass: {said[name]}"

        # That binding follows from the filters is shown once, as it changes the cluster.
        fits = [
            name for name, item in ours.items() if item["verdict"] == "FitsNow" and name in extender.feasible
        ]
        if name := next((name for name in fits if name not in cluster.with_free_volumes), None):
            twin = deepcopy(cluster.probes[name])
            twin["metadata"]["name"] = "twin"
            extender.let_through.add("twin")
            twin = create(api, twin)
            make_ephemeral_claims(api, twin)
            process.wait_until(f"a node for the twin of {name}", lambda: chosen_node(api, twin))
            tally["given a node"] += 1
            if (chosen := chosen_node(api, twin)) not in ours[name]["existingNodes"]["fitting"]:
                yield f"{name}: the scheduler chose {chosen}"


@pytest.mark.usefixtures("namespaces")
def test_the_nodes_that_fit_are_those_that_pass_the_schedulers_filters(api, pytestconfig, tmp_path):
    clusters = pytestconfig.getoption("--random-pods") // PODS_PER_CLUSTER
    tally, disagreements, start = Counter(), [], time.monotonic()
    for index in range(clusters):
        cluster = RandomCluster(
            f"{SEED}/{index}", running=0.5, own_pools=True, workloads=(1, 1), probes=PODS_PER_CLUSTER
        )
        disagreements += (f"cluster {index}, {line}" for line in compare(api, cluster, tmp_path, tally))
        clear(api)
    seconds = time.monotonic() - start
    print(f"\nKubernetes {api.plane.version}, seed {SEED}, {clusters} clusters, {seconds:.0f} s")
    print(*(f"{count:6} {what}" for what, count in tally.most_common()), sep="\n")
    print(f"{len(disagreements):6} disagreements", *disagreements, sep="\n")

    assert not disagreements
    pods = tally["pods"]
    assert 0.3 * pods < tally["FitsNow"] < 0.7 * pods
    assert tally["Unknown on purpose"] < 0.03 * pods
    assert tally["given a node"] > 0.8 * clusters
    assert {words: tally[words] for words, share in OBSTACLES.items() if tally[words] < share * pods} == {}
