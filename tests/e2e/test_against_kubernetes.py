"""Kubernetes's own scheduler and DaemonSet controller as the reference for poolfit's figures."""

import itertools
import json
import random
from collections import Counter

import pytest

from poolfit import Quantity, admit, pod_requests
from poolfit.providers.aws import ec2
from poolfit.sources.tree.api_versions import BUILT_IN_KINDS
from tests.builders import (
    CAPACITY_TYPE,
    TYPE,
    ZONE,
    container,
    daemon_set,
    limit_range,
    node,
    pod,
    pod_level_daemon,
    pool,
    ready_node,
    report,
    req,
    rows,
    runtime_class,
    static_pod,
)
from tests.e2e.api import eventually, run_poolfit
from tests.random_clusters.placement import TAINTS, VALUES, random_placement

TYPES = ec2.types_by_name()


def random_daemon(rng, name, requests=None):
    return daemon_set(name, requests=requests, **random_placement(rng))


def target(daemon_pod):
    required = daemon_pod["spec"]["affinity"]["nodeAffinity"][
        "requiredDuringSchedulingIgnoredDuringExecution"
    ]
    return required["nodeSelectorTerms"][0]["matchFields"][0]["values"][0]


def test_overhead_is_the_most_that_the_controller_puts_on_any_variant(api, controllers):
    rng, names = random.Random(5), ["m5.large", "m5.2xlarge", "c6g.large"]
    daemons = [random_daemon(rng, f"d{index}", {"cpu": f"{rng.randint(1, 99)}m"}) for index in range(40)]
    choices = (req(key, "In", *VALUES[key]) for key in (ZONE, "team"))
    status = report(pool(req(TYPE, "In", *names), *choices), *daemons)
    for name, zone, team in itertools.product(names, VALUES[ZONE], VALUES["team"]):
        api.create(node(f"{name}-{zone}-{team}", labels={**TYPES[name].labels, ZONE: zone, "team": team}))
    api.create(*daemons)

    def heaviest():
        loads = Counter()
        for daemon_pod in api.list("Pod"):
            loads[target(daemon_pod)] += pod_requests(daemon_pod)["cpu"].milli_value
        return {
            name: max((n for key, n in loads.items() if key.startswith(name)), default=0) for name in names
        }

    ours = {name: Quantity(row["daemonSetOverhead"]["cpu"]).milli_value for name, row in rows(status).items()}
    eventually(lambda: all(_is_rolled_out(ds["status"]) for ds in api.list("DaemonSet")), True)
    assert heaviest() == ours
    for name, row in rows(status).items():  # Karpenter adds up the daemons that exclude each other
        assert Quantity(row["karpenterDaemonSetOverhead"]["cpu"]).milli_value > ours[name]


def _is_rolled_out(status):
    return (
        "observedGeneration" in status
        and status["currentNumberScheduled"] == status["desiredNumberScheduled"]
    )


def test_daemons_land_where_the_daemon_set_controller_puts_them(api, controllers):
    rng = random.Random(2)
    daemons = [random_daemon(rng, f"d{index}") for index in range(60)]
    ours = set()
    for index in range(12):
        name, instance_type = f"n{index}", rng.choice(["m5.large", "m5.2xlarge", "c6g.large"])
        labels = {ZONE: rng.choice(VALUES[ZONE]), "team": rng.choice("ab"), CAPACITY_TYPE: "spot"}
        taints = rng.sample(TAINTS, rng.randint(0, 2))
        api.create(node(name, labels={**TYPES[instance_type].labels, **labels}, taints=taints))
        status = report(pool(req(TYPE, "In", instance_type), labels=labels, taints=taints), *daemons)
        ours |= {(name, row["name"]) for row in status["daemonSetOverhead"]["daemonSets"]}
    assert 100 < len(ours) < 12 * 60 - 100
    api.create(*daemons)

    eventually(lambda: all("observedGeneration" in ds["status"] for ds in api.list("DaemonSet")), True)
    eventually(lambda: {(target(p), p["metadata"]["labels"]["app"]) for p in api.list("Pod")}, ours)


def test_admit_gives_the_pod_that_the_daemon_set_controller_makes(api, controllers):
    policies = [
        limit_range({"type": "Container", "max": {"memory": "1Gi"}, "min": {"cpu": "50m"}}),
        runtime_class(
            overhead={"podFixed": {"cpu": "10m"}}, scheduling={"tolerations": [{"key": "sandbox"}]}
        ),
    ]
    timed = {
        "key": "node.kubernetes.io/not-ready",
        "operator": "Exists",
        "effect": "NoExecute",
        "tolerationSeconds": 5,
    }
    manifest = daemon_set(
        hostNetwork=True,
        runtimeClassName="sandbox",
        tolerations=[timed],
        containers=[container(ports=[{"containerPort": 9100, "protocol": "TCP"}])],
    )
    api.create(*policies, node())
    ours = admit(manifest, limit_ranges=policies[:1], runtime_classes=policies[1:])["spec"]
    eventually(
        lambda: (
            api.post(pod(runtimeClassName="sandbox"), dryRun="All").json().get("spec", {}).get("overhead")
        ),
        ours["overhead"],
    )
    api.create(manifest)
    eventually(lambda: len(api.list("Pod")), 1)
    theirs = api.list("Pod")[0]["spec"]
    assert (ours["tolerations"], ours["overhead"]) == (theirs["tolerations"], theirs["overhead"])
    assert ours["containers"][0].items() <= theirs["containers"][0].items()


@pytest.mark.parametrize("source", ["Modelled", "Observed"])
def test_a_pod_of_exactly_available_binds_and_one_unit_more_does_not(api, scheduler, controllers, source):
    def outcome(name):
        conditions = api.get("Pod", name)["status"].get("conditions", [])
        return next((c.get("message", "bound") for c in conditions if c["type"] == "PodScheduled"), "")

    odd_sized = daemon_set(
        "odd", requests={"memory": "1500m"}, initContainers=[container("init", limits={"cpu": "0.2"})]
    )
    daemons = [pod_level_daemon("1Gi"), odd_sized]
    m5 = pool(req(TYPE, "In", "m5.large"))
    if source == "Modelled":
        row = rows(report(m5, *daemons))["m5.large"]
        api.create(node(allocatable=row["allocatable"]), *daemons)
        eventually(lambda: [outcome(p["metadata"]["name"]) for p in api.list("Pod")], ["bound"] * 2)
    else:
        late = daemon_set("late", requests={"cpu": "408m"}, nodeSelector={"ready": "true"})
        proxy = static_pod("proxy", requests={"cpu": "100m"})
        api.create(m5, ready_node(labels={"ready": "true"}), late, *daemons)
        eventually(lambda: [outcome(p["metadata"]["name"]) for p in api.list("Pod")], ["bound"] * 3)
        proxy["metadata"]["ownerReferences"][0] |= {"apiVersion": "v1", **api.reference("Node", "node-1")}
        api.create(proxy)
        result = run_poolfit("report", "--kubeconfig", api.plane.admin_kubeconfig, "-o", "json")
        row = rows(json.loads(result.stdout)["pools"][0])["m5.large"]
    assert row["source"] == source

    exact = {name: row["available"][name] for name in ("cpu", "memory", "ephemeral-storage")}
    for name, unit in (("cpu", "1m"), ("memory", "1"), ("ephemeral-storage", "1")):
        api.create(pod(name, on="", requests={**exact, name: str(Quantity(exact[name]) + Quantity(unit))}))
        eventually(lambda name=name: f"1 Insufficient {name}." in outcome(name), True)
    api.create(pod("exact", on="", requests=exact))
    eventually(lambda: outcome("exact"), "bound")


def test_helm_is_told_of_every_kind_that_the_server_has_built_in(plane):
    rows = [line.split() for line in plane.kubectl("api-resources", "--no-headers").splitlines()]
    own = {
        crd["spec"]["group"]
        for crd in plane.http.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").json()["items"]
    }
    served = {(row[-3], row[-1]) for row in rows if row[-3].partition("/")[0] not in own}
    assert (len(served) > 50, served - set(BUILT_IN_KINDS)) == (True, set())
