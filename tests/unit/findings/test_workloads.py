"""minValues and fit for workloads, limits, the cut at launch, and consolidation."""

import pytest

from poolfit.analysis.analyzer import Analyzer
from poolfit.simulator import launch
from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    REGION,
    SIZE,
    TYPE,
    ZONE,
    address,
    affinity,
    alarms,
    analysis_of,
    claiming,
    cluster_findings,
    cluster_of,
    container,
    daemon_of,
    daemon_set,
    deployment,
    findings,
    followed,
    gates_on,
    instance_catalog,
    node,
    pod,
    pod_level_daemon,
    pool,
    ready_node,
    replica,
    report,
    req,
    spread_over,
    three_families,
    zonal_volume,
)
from tests.clusters import healthy_karpenter_cluster

M5 = req(TYPE, "In", "m5.large")
TWO_ZONES = pool(M5, req(ZONE, "In", "us-east-1a", "us-east-1b", minValues=2))
BIG = {"requests": {"memory": "8Gi"}}
TAINT = {"key": "db", "effect": "NoSchedule"}
METAL = {"source": "InstanceCatalog", "name": "metal"}


def breaks(*manifests):
    found = findings(report(*manifests), "WorkloadBreaksMinValues")
    return [(finding["subject"], finding["severity"]) for finding in found], " ".join(
        f["message"] for f in found
    )


def test_karpenters_own_count_includes_zones_that_the_pool_rules_out_and_daemons_that_it_misses():
    (row,) = report(pool(M5, req(ZONE, "In", "us-east-1a", "us-east-1e", minValues=2)))["minValues"]
    assert row["available"] == 1
    assert row["satisfied"] is False
    assert row["karpenterAvailable"] == 5
    (row,) = report(three_families(), pod_level_daemon("4Gi"))["minValues"]
    assert (row["available"], row["karpenterAvailable"]) == (2, 3)


def test_the_largest_pods_keep_min_values_and_one_unit_more_does_not():
    manifest = pool(
        req(TYPE, "In", "c5.xlarge", "m5.xlarge", "r5.large", "x1e.xlarge"),
        req(FAMILY, "Exists", minValues=3),
    )
    most_cpu, most_memory = report(manifest)["minValues"][0]["largestPods"]
    assert (most_cpu, most_memory) == (
        {"cpu": "3920m", "memory": "6584Mi"},
        {"cpu": "1930m", "memory": "14162Mi"},
    )
    for size in (most_cpu, most_memory):
        assert breaks(manifest, pod(on="", requests=size))[0] == []
    for size in (most_cpu | {"memory": "6585Mi"}, most_memory | {"memory": "14163Mi"}):
        assert breaks(manifest, pod(on="", requests=size))[0] == [("Pod/default/web", "Error")]


def test_a_pod_too_large_for_two_families_is_named_once_by_its_workload():
    found, message = breaks(three_families(), *(replica(index=index, on="", **BIG) for index in range(3)))
    assert found == [("Deployment/default/web", "Error")]
    assert "leaves only 1 value of karpenter.k8s.aws/instance-family" in message
    assert "m5.large, is short by 1289Mi of memory (it has 6903Mi)" in message


STANDINGS = {
    "running": (three_families(), [node(), replica(**BIG)], "Warning"),
    "a template": (three_families(), [deployment(**BIG)], "Warning"),
    "both, and Pending": (
        three_families(),
        [deployment(replicas=2, **BIG), node(), replica(**BIG), replica(index=1, on="", **BIG)],
        "Error",
    ),
    "at zero replicas": (three_families(), [deployment(replicas=0, **BIG)], "Info"),
    "Pending under BestEffort": (
        three_families(minValuesPolicy="BestEffort"),
        [replica(on="", **BIG)],
        "Warning",
    ),
    "running elsewhere": (three_families(), [replica(on="elsewhere", **BIG)], None),
    "kept out by a taint": (three_families(taints=[TAINT]), [replica(on="", **BIG)], None),
    "too large for every type": (three_families(), [replica(on="", requests={"cpu": "9"})], None),
    "served by another pool": (three_families(), [pool(name="other"), replica(on="", **BIG)], None),
    "which a node group may never do": (
        three_families(),
        [
            pool(name="group", nodeSelector={"matchLabels": {"a": "b"}}, catalog={"source": "Nodes"}),
            ready_node(group={"a": "b"}, allocatable={"memory": "9Gi"}),
            pod("in-the-way", **BIG),
            replica(on="", **BIG),
        ],
        "Error",
    ),
    "with room on a Node": (
        three_families(),
        [ready_node(group={"a": "b"}, allocatable={"memory": "9Gi"}), replica(on="", **BIG)],
        "Warning",
    ),
    "a template in a pool that is broken anyway": (three_families(), [daemon_of("4Gi"), deployment()], None),
    "but a Pending pod there": (three_families(), [daemon_of("4Gi"), replica(on="")], "Error"),
}


@pytest.mark.parametrize(("manifest", "others", "severity"), STANDINGS.values(), ids=STANDINGS)
def test_who_is_blamed_and_how_loudly(manifest, others, severity):
    assert breaks(manifest, *others)[0] == ([("Deployment/default/web", severity)] if severity else [])


ANY_POD = {"topologyKey": ZONE, "labelSelector": {}}
BESIDE = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [ANY_POD]}}
OLD_VOLUME = zonal_volume("") | {
    "metadata": {"name": "old", "labels": {"failure-domain.beta.kubernetes.io/zone": "us-east-1a"}}
}
del OLD_VOLUME["spec"]["nodeAffinity"]

PINS = {
    "karpenter#1034: a hard spread": (spread_over(ZONE), [], "its topology spread constraint leaves"),
    "karpenter#2999: a soft one": (spread_over(ZONE, "ScheduleAnyway"), [], "its ScheduleAnyway topology"),
    "a spread over nodes": (spread_over("kubernetes.io/hostname"), [], None),
    "pod affinity": ({"affinity": BESIDE}, [], "its pod affinity leaves"),
    "karpenter#2999: a zonal volume": (claiming(), [zonal_volume("us-east-1a")], "its bound volume"),
    "one with only a label": (claiming(), [OLD_VOLUME], "its bound volume"),
    "a claim that is not bound": (claiming(), [zonal_volume("us-east-1a", "other")], None),
    "a released volume": (claiming(), [zonal_volume("us-east-1a") | {"status": {"phase": "Released"}}], None),
    "an ephemeral volume": (
        {"volumes": [{"name": "a", "ephemeral": {}}]},
        [zonal_volume("us-east-1a", "web-a")],
        "volume",
    ),
    "a selector": ({"nodeSelector": {ZONE: "us-east-1a"}}, [], "its node selection"),
    "a later term is wide enough, but the first has been chosen": (
        {"affinity": affinity([req(ZONE, "In", "us-east-1a")], [req(ZONE, "Exists")])},
        [],
        "its node selection",
    ),
}


@pytest.mark.parametrize(("spec", "others", "cause"), PINS.values(), ids=PINS)
def test_a_pinned_key_counts_as_one_value(spec, others, cause):
    found, message = breaks(TWO_ZONES, pod(on="", **spec), *others)
    assert (len(found), (cause or "") in message) == (bool(cause), True)


def on_port_8080():
    return {"containers": [container(ports=[{"containerPort": 80, "hostPort": 8080}])]}


def test_a_host_port_fits_no_node_that_the_daemon_reaches():  # karpenter#2102
    workload = pod(on="", **on_port_8080())
    (finding,) = cluster_findings(three_families(), daemon_set(**on_port_8080()), workload)
    assert (finding["code"], "8080/TCP, held by default/agent" in finding["message"]) == (
        "WorkloadFitsNowhere",
        True,
    )
    only_c5 = daemon_set(nodeSelector={FAMILY: "c5"}, **on_port_8080())
    assert cluster_findings(three_families(), only_c5, workload) == []
    assert "its host ports, which default/agent also needs" in breaks(three_families(), only_c5, workload)[1]


@pytest.mark.parametrize(("zone", "fits"), [("us-east-1a", False), ("us-east-1b", True), (None, True)])
def test_a_pod_meets_only_the_daemons_of_the_variants_that_it_selects(zone, fits):
    heavy = daemon_set(requests={"cpu": "1"}, nodeSelector={ZONE: "us-east-1a"})
    workload = pod(on="", requests={"cpu": "1500m"}, nodeSelector={ZONE: zone} if zone else {})
    assert (cluster_findings(pool(M5), heavy, workload) == []) == fits


LOOSE_NODE = ready_node(group={"a": "b"}, allocatable={"memory": "9Gi"})

NOWHERE = {
    "too large": ([replica(on="", **BIG)], "Error"),
    "a template": ([deployment(**BIG)], "Error"),
    "at zero replicas": ([deployment(replicas=0, **BIG)], "Info"),
    "a label that nothing has": ([replica(on="", nodeSelector={"team": "a"})], "Error"),
    "whose pool may be still to come": ([deployment(nodeSelector={"team": "a"})], "Warning"),
    "a label gained after boot": ([replica(on="", nodeSelector={"late": "true"})], "Error"),
    "a contradiction": (
        [replica(on="", affinity=affinity([req("a", "In", "b"), req("a", "In", "c")]))],
        "Error",
    ),
    "another pool takes it": ([deployment(**BIG), pool(name="other")], None),
    "but not a static one": ([deployment(**BIG), pool(name="other", replicas=2)], "Error"),
    "a Node of no pool takes it": ([deployment(**BIG), LOOSE_NODE], None),
    "once that has room": ([replica(on="", **BIG), LOOSE_NODE, pod("old", **BIG)], None),
    "but not once its daemons are counted": (
        [deployment(**BIG), LOOSE_NODE, pod("ds", owner="DaemonSet", **BIG)],
        "Error",
    ),
    "branch interfaces": (
        [deployment(containers=[container(limits={"vpc.amazonaws.com/pod-eni": 1})])],
        None,
    ),
}


@pytest.mark.parametrize(("others", "severity"), NOWHERE.values(), ids=NOWHERE)
def test_fitting_nowhere_is_judged_once_for_the_cluster(others, severity):
    manifests = [
        pool(M5, node={"labels": {"late": "true"}}),
        pool(M5, name="tainted", taints=[TAINT]),
        *others,
    ]
    found = [(finding["subject"], finding["severity"]) for finding in cluster_findings(*manifests)]
    assert found == ([("Deployment/default/web", severity)] if severity else [])
    assert alarms(report(*manifests)) == []


def test_usual_workloads_on_a_healthy_cluster_raise_no_alarm():
    objects = [
        *healthy_karpenter_cluster(),
        replica("api", on="a", requests={"cpu": "500m"}, **spread_over(ZONE)),
        replica("db", on="a", **claiming()),
        zonal_volume("us-east-1a"),
        replica(
            "batch", on="", requests={"cpu": "15", "memory": "60Gi"}, nodeSelector={CAPACITY_TYPE: "spot"}
        ),
    ]
    assert alarms(followed(*objects)) == []


def test_a_shape_is_evaluated_once_however_many_pods_and_events(monkeypatch):
    evaluated, first = [], launch.launch_of
    monkeypatch.setattr(launch, "launch_of", lambda *arguments: evaluated.append(1) or first(*arguments))
    cluster, analyzer = cluster_of(three_families(), node()), Analyzer()
    for index in range(40):
        manifest = pod(f"p{index}", on=("", "node-1")[index % 2], requests={"cpu": f"{index % 5 + 1}m"})
        cluster.put(*address(manifest), manifest)
        analysis_of(cluster, analyzer)
    assert len(evaluated) == 5


def r6a_nodes(count):
    size = {"cpu": "32", "memory": "250Gi", "pods": "234"}
    return [ready_node(f"n{index}", "r6a.8xlarge", capacity=size, allocatable=size) for index in range(count)]


@pytest.mark.parametrize(("nodes", "left"), [(0, 64), (63, 1), (64, 0)])
def test_a_limit_strands_what_no_type_can_use(nodes, left):  # provider-aws#6328
    status = report(pool(req(TYPE, "In", "r6a.8xlarge"), limits={"cpu": 2063}), *r6a_nodes(nodes))
    assert (status["limits"]["nodesLeft"], status["limits"]["stranded"]) == (left, {"cpu": "15"})
    assert alarms(status) == ["LimitReached"] * (not left)
    assert all("15 cpu is stranded" in finding["message"] for finding in findings(status, "LimitReached"))


@pytest.mark.parametrize(
    ("limits", "codes", "dropped"),
    [
        ({"memory": "16Gi"}, [], 0),
        ({"memory": "10Gi"}, ["MinValuesLostToLimits"], 1),
        ({"nodes": 0}, ["LimitReached"], 3),
        ({"nvidia.com/gpu": 0}, [], 0),
    ],
)
def test_limits_drop_types_before_min_values_is_counted(limits, codes, dropped):
    status = report(three_families(limits=limits))
    assert alarms(status) == codes
    assert status["limits"]["typesDropped"] == dropped
    assert status["minValues"][0]["satisfied"] is True


def priced(name, price, *, cpu=2, family="a", spot=None):
    offerings = [
        {"zone": "us-east-1a", "capacityType": "on-demand", **({"price": str(price)} if price else {})}
    ]
    offerings += [{"zone": "us-east-1a", "capacityType": "spot", "price": str(spot)}] if spot else []
    return {
        "name": name,
        "labels": {FAMILY: family},
        "capacity": {"cpu": cpu, "memory": "8Gi"},
        "offerings": offerings,
    }


@pytest.mark.parametrize(
    ("cheap", "has_prices", "severity"), [(59, True, None), (60, True, "Warning"), (60, False, "Info")]
)
def test_the_cheapest_sixty_must_meet_min_values(cheap, has_prices, severity):
    # With prices the other family is small and dear; without, it can only be taken for dear if it is large.
    other = priced("other", 99 * has_prices, cpu=1 if has_prices else 4, family="b")
    catalog = instance_catalog(
        other, *(priced(f"a{index}", has_prices * (index + 1)) for index in range(cheap))
    )
    status = report(pool(req(FAMILY, "Exists", minValues=2), catalog=METAL), catalog)
    found = findings(status, "MinValuesLostToTruncation")
    assert (status["minValues"][0]["cheapestNeeded"], [f["severity"] for f in found]) == (
        cheap + 1,
        [severity] * bool(severity),
    )
    assert all(("estimate" in finding["message"]) != has_prices for finding in found)


def test_the_prefix_is_not_the_smallest_subset():
    types = req(TYPE, "In", "c5.large", "c5.xlarge", "c5.2xlarge", "m5.2xlarge")
    assert report(pool(types, req(FAMILY, "Exists", minValues=2)))["minValues"][0]["cheapestNeeded"] == 4


def consolidation(cheaper, capacity_type, *requirements, cpu="1", **spec):
    types = [priced(f"t{index}", index + 1, spot=index + 1) for index in range(cheaper)]
    catalog = instance_catalog(
        *types, priced("big", 50, cpu=8, family="b", spot=40), priced("peer", 50, spot=40)
    )
    running = ready_node(
        instance_type="big", labels={CAPACITY_TYPE: capacity_type}, allocatable={"cpu": "8", "memory": "8Gi"}
    )
    pods, gate = (pod(name, requests={"cpu": cpu}) for name in "ab"), gates_on("SpotToSpotConsolidation")
    status = report(pool(*requirements, catalog=METAL, **spec), catalog, running, gate, *pods)
    return " ".join(finding["message"] for finding in findings(status, "ConsolidationBlocked"))


def test_a_spot_node_needs_fifteen_cheaper_types():  # karpenter#1653
    assert "6 cheaper types would hold its pods, and Karpenter needs 15 such types" in consolidation(
        6, "spot"
    )
    assert "14 cheaper types" in consolidation(14, "spot")
    assert consolidation(15, "spot") == ""
    assert consolidation(6, "on-demand") == ""
    assert consolidation(6, "spot", cpu="1001m") == ""  # together they fit nothing cheaper
    assert "2 things are in the way" in consolidation(
        6, "spot", disruption={"consolidationPolicy": "WhenEmpty"}
    )


def test_the_cheaper_types_must_meet_min_values():
    on_demand = req(CAPACITY_TYPE, "In", "on-demand")
    message = consolidation(20, "on-demand", on_demand, req(FAMILY, "Exists", minValues=2))
    assert f"20 cheaper types would hold its pods, with 1 value of {FAMILY} where minValues is 2" in message
    assert "estimate" not in message


def test_without_prices_consolidation_goes_by_size_and_says_so():
    spot = ready_node(
        instance_type="m5.xlarge", labels={CAPACITY_TYPE: "spot", ZONE: "cn-north-1a", REGION: "cn-north-1"}
    )
    types = req(FAMILY, "In", "c5", "m5"), req(SIZE, "In", "large", "xlarge")
    (finding,) = findings(report(pool(*types), spot, pod()), "ConsolidationBlocked")
    assert finding["severity"] == "Info"
    assert "3 cheaper types" in finding["message"]
    assert "estimate" in finding["message"]
