"""Whether Karpenter launches a node for a Pending pod, and whether that node holds it."""

import pytest

from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    SUBNETS,
    TYPE,
    ZONE,
    affinity,
    claiming,
    container,
    daemon_set,
    deployment,
    follower,
    gates_on,
    instance_catalog,
    karpenter_pod,
    node_class,
    pending,
    ready_node,
    replica,
    req,
    zonal_volume,
)
from tests.commands import output_of
from tests.verdicts import (
    HOSTNAME,
    M5,
    PREFERRED,
    A,
    B,
    C,
    apart,
    claim,
    full_node,
    general,
    item_of,
    labelled,
    near,
    preferring,
    spread,
    storage_class,
    term,
    unready,
    verdict_of,
    web,
    whole,
    workload_findings,
)

TAINT = {"key": "db", "effect": "NoSchedule"}
TWO_ZONES = req(ZONE, "In", A, B, minValues=2)
THREE_FAMILIES = req(TYPE, "In", "m5.large", "c5.large", "r5.large"), req(FAMILY, "Exists", minValues=3)
STATIC = gates_on("StaticCapacity")
IN_A, IN_B = (*full_node("a", A), web("in-a", on="a")), (*full_node("b", B), web("in-b", on="b"))
BEST_EFFORT = karpenter_pod(MIN_VALUES_POLICY="BestEffort")
NO_PREFERENCES = karpenter_pod(PREFERENCE_POLICY="Ignore")
RESERVING = node_class(
    capacityReservationSelectorTerms=[{"id": "cr-1"}],
    status={
        "subnets": SUBNETS,
        "capacityReservations": [{"id": "cr-1", "instanceType": "m5.large", "availabilityZone": A}],
    },
)
ONLY_AMD64 = {"subnets": SUBNETS, "amis": [{"requirements": [req("kubernetes.io/arch", "In", "amd64")]}]}
TWO_CLAIMS = {"volumes": [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in "xy"]}


def deleting(manifest):
    return manifest | {"metadata": manifest["metadata"] | {"deletionTimestamp": "2026-01-01T00:00:00Z"}}


def cheap_types(count, *, is_priced=True):
    """One family, and a dearer and larger type of another."""

    def entry(name, family, cpu, price):
        offerings = [{"capacityType": "on-demand", **({"price": str(price)} if is_priced else {})}]
        capacity = {"cpu": cpu, "memory": "8Gi"}
        return {"name": name, "labels": {FAMILY: family}, "capacity": capacity, "offerings": offerings}

    types = (*(entry(f"a{n}", "a", 2, n + 1) for n in range(count)), entry("dear", "b", 4, 99))
    own = follower(catalog={"source": "InstanceCatalog", "name": "metal"})
    return general(req(FAMILY, "Exists", minValues=2)), own, instance_catalog(*types)


def gpus(count):
    return pending(**{"nvidia.com/gpu": count})


CASES = {
    "plain": ([general(), web()], "NeedsNode"),
    "room on a Node": ([general(limits={"cpu": 0}), ready_node(), web()], "FitsNow"),
    # Only pools that Karpenter uses.
    "a pool that is not Ready": ([unready(general()), web()], "Blocked PoolNotReady general"),
    "its class": ([general(), unready(node_class(), "Unknown"), web()], "Blocked PoolNotReady general"),
    "a pool that is being deleted": ([deleting(general()), web()], "Blocked PoolNotReady general"),
    "its class too": ([general(), deleting(node_class()), web()], "Blocked PoolNotReady general"),
    "beside one that is Ready": ([unready(general(weight=9)), general(name="other"), web()], "NeedsNode"),
    "a static pool that lacks nodes": ([general(replicas=2), *IN_A, web()], "NeedsNode"),
    "one whose gate is not known": ([general(replicas=1), web()], "Unknown PoolNotReady general"),
    "one whose gate is off": (
        [general(replicas=1), gates_on("NodeOverlay"), web()],
        "Blocked PoolNotReady general",
    ),
    "one that is too small with any gate": ([general(replicas=1), web(cpu="9")], "Blocked Size general"),
    "one that has them": ([general(replicas=1), *IN_A, web()], "Blocked Limits general"),
    "one whose cheapest type is too small": (
        [general(req(TYPE, "In", "m5.large", "m5.xlarge"), replicas=1), STATIC, web(cpu="3")],
        "Blocked Size general",
    ),
    "one that may pick another zone": (
        [general(replicas=1), STATIC, web(nodeSelector={ZONE: A})],
        "Unknown Selector general",
    ),
    "no image": (
        [
            general(req(TYPE, "In", "m5.large", "m6g.large")),
            node_class(status=ONLY_AMD64),
            web(nodeSelector={"kubernetes.io/arch": "arm64"}),
        ],
        "Blocked NoImage general",
    ),
    # Pods that it ignores.
    "by hostname": (
        [general(), web(affinity=affinity([req(HOSTNAME, "NotIn", "x")]))],
        "Blocked Unsupported general",
    ),
    "by matchFields": (
        [general(), web(affinity=affinity({"matchFields": [req("metadata.name", "NotIn", "x")]}))],
        "Blocked Unsupported general",
    ),
    "with resource claims": (
        [general(), web(resourceClaims=[{"name": "gpu"}])],
        "Blocked Unsupported general",
    ),
    "which a static pool does not mind": (
        [general(replicas=1), STATIC, web(affinity=affinity([req(HOSTNAME, "NotIn", "x")]))],
        "NeedsNode",
    ),
    # The two nodes.
    "provider-aws#2797: 32 bytes short": (
        [general(), pending(**{"ephemeral-storage": "17Gi"})],
        "Blocked LaunchLoop general",
    ),
    "the cheapest type is launched in vain": (
        [
            general(req(TYPE, "In", "m5.large", "m5.xlarge")),
            daemon_set(resources={"limits": {"cpu": "1"}}),
            web(cpu="1"),
        ],
        "Blocked LaunchLoop general",
    ),
    "provider-aws#1764: daemons that exclude each other": (
        [
            general(M5, req("team", "In", "x", "y")),
            *(daemon_set(team, requests={"cpu": "1"}, nodeSelector={"team": team}) for team in "xy"),
            web(),
        ],
        "Blocked KarpenterEstimate general",
    ),
    # Topology.
    "spread into the empty zone": ([general(), *IN_A, web(**spread())], "NeedsNode"),
    "provider-aws#3239: a zone with no subnet counts 0": (
        [general(M5, req(ZONE, "In", A, B, C)), *IN_A, *IN_B, web(**spread())],
        "Blocked TopologySpread general",
    ),
    "unless that is only a preference": (
        [general(M5, req(ZONE, "In", A, B, C)), *IN_A, *IN_B, web(**spread(when="ScheduleAnyway"))],
        "NeedsNode",
    ),
    "a zone that only a tainted pool has": (
        [general(M5, req(ZONE, "In", A)), general(name="db", taints=[TAINT]), *IN_A, web(**spread())],
        "Blocked TopologySpread general",
    ),
    "unless taints are honoured": (
        [
            general(M5, req(ZONE, "In", A)),
            general(name="db", taints=[TAINT]),
            *IN_A,
            web(**spread(nodeTaintsPolicy="Honor")),
        ],
        "NeedsNode",
    ),
    "too few domains": (
        [general(), *IN_A, *IN_B, web(**spread(minDomains=3))],
        "Blocked TopologySpread general",
    ),
    "a key that no pool has": ([general(), web(**spread("rack"))], "Blocked TopologySpread general"),
    "a key of the pool's own": (
        [general(M5, req("rack", "In", "1", "2")), web(**spread("rack"))],
        "NeedsNode",
    ),
    "anti-affinity leaves a zone": ([general(), *IN_A, web(**apart(ZONE))], "NeedsNode"),
    "or none": ([general(), *IN_A, *IN_B, web(**apart(ZONE))], "Blocked Affinity general"),
    "a new node is a new host": ([general(), *IN_A, *IN_B, web(**apart(HOSTNAME))], "NeedsNode"),
    "other pods' anti-affinity": (
        [
            general(M5, req(ZONE, "In", A)),
            *full_node("a", A),
            web("db", on="a", app="db", **apart(ZONE)),
            web(),
        ],
        "Blocked Affinity general",
    ),
    "anti-affinity to a daemon": (
        [general(), daemon_set(), web(**apart(HOSTNAME, "agent"))],
        "Blocked Affinity general",
    ),
    "a daemon's anti-affinity": (
        [general(), daemon_set(**apart(HOSTNAME)), web()],
        "Blocked Affinity general",
    ),
    "affinity to a zone": ([general(), *IN_A, web(app="api", **near(ZONE))], "NeedsNode"),
    "that the pool lacks": (
        [general(M5, req(ZONE, "In", B)), *IN_A, web(**near(ZONE))],
        "Blocked Affinity general",
    ),
    "to a host that is full": ([general(), *IN_A, web(**near(HOSTNAME))], "Blocked Affinity general"),
    "to itself, as the first": ([general(), web(**near(HOSTNAME))], "NeedsNode"),
    "to pods that do not exist": ([general(), web(**near(ZONE, "db"))], "Blocked Affinity general"),
    "to pods that are still to come": (
        [general(), deployment("db"), web(**near(ZONE, "db"))],
        "NeedsNode",
    ),
    # Preferences.
    "one by a restricted label": ([general(), web(**preferring(req(HOSTNAME, "In", "a")))], "NeedsNode"),
    "one that cannot be met": ([general(), web(**preferring(req(ZONE, "In", C)))], "NeedsNode"),
    "a soft taint": ([general(taints=[TAINT | {"effect": "PreferNoSchedule"}]), web()], "NeedsNode"),
    "only the last term is relaxed": (
        [
            general(),
            web(
                affinity={
                    "nodeAffinity": affinity([req(ZONE, "In", A)], [req(ZONE, "In", C)])["nodeAffinity"]
                    | preferring(req(ZONE, "In", B))["affinity"]["nodeAffinity"]
                }
            ),
        ],
        "Blocked Selector general",
    ),
    # Volumes.
    "a class in the pool's zones": (
        [general(), storage_class("fast", A), claim(), web(**claiming())],
        "NeedsNode",
    ),
    "outside them": (
        [general(), storage_class("fast", C), claim(), web(**claiming())],
        "Blocked Volume general",
    ),
    "by default": (
        [general(), storage_class("fast", C, default=True), claim(of_class=None), web(**claiming())],
        "Blocked Volume general",
    ),
    "provider-aws#2189: no such class": ([general(), claim(), web(**claiming())], "Blocked Volume general"),
    "no such claim": ([general(), web(**claiming())], "Blocked Volume general"),
    "provider-aws#4192: volumes in two zones": (
        [general(), zonal_volume(A, "x"), zonal_volume(B, "y"), web(**TWO_CLAIMS)],
        "Blocked Volume general",
    ),
    "a local volume on a full Node": (
        [general(), *IN_A, zonal_volume("a", key=HOSTNAME), web(**claiming())],
        "Blocked Size general",
    ),
    # Limits.
    "no type under them": ([general(limits={"cpu": 3}), *IN_A, web()], "Blocked Limits general"),
    "a lower pool steps in": (
        [general(limits={"cpu": 1}, weight=9), general(name="other"), web()],
        "NeedsNode",
    ),
    "too few families under them": (
        [general(*THREE_FAMILIES, limits={"memory": "10Gi"}), web()],
        "Blocked Limits general",
    ),
    "room for all replicas": (
        [general(limits={"cpu": 4}), *(replica(index=n, on="", requests={"cpu": 1}) for n in range(2))],
        "NeedsNode",
    ),
    "for only some": (
        [general(limits={"cpu": 4}), *(replica(index=n, on="", requests={"cpu": 1}) for n in range(3))],
        "Blocked Limits general",
    ),
    # minValues.
    "too few families hold it": (
        [general(*THREE_FAMILIES), pending(memory="8Gi")],
        "Blocked MinValues general",
    ),
    "so the next pool is tried": (
        [
            general(*THREE_FAMILIES, weight=9),
            general(req(TYPE, "In", "r5.large"), name="other"),
            pending(memory="8Gi"),
        ],
        "NeedsNode",
    ),
    "karpenter#2999: a soft spread pins the zone": (
        [general(M5, TWO_ZONES), web(**spread(when="ScheduleAnyway"))],
        "Blocked MinValues general",
    ),
    "as does a preferred zone": (
        [general(M5, TWO_ZONES), web(**preferring(req(ZONE, "In", A)))],
        "Blocked MinValues general",
    ),
    "or preferred anti-affinity": (
        [
            general(M5, TWO_ZONES),
            *IN_A,
            web(affinity={"podAntiAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": term(ZONE)}]}}),
        ],
        "Blocked MinValues general",
    ),
    "unless preferences are ignored": (
        [general(M5, TWO_ZONES), NO_PREFERENCES, web(**spread(when="ScheduleAnyway"))],
        "NeedsNode",
    ),
    "BestEffort does not mend the NodeClaim": (
        [general(M5, TWO_ZONES), BEST_EFFORT, web(**spread())],
        "Blocked MinValues general",
    ),
    "nor does a lower pool": (
        [general(M5, TWO_ZONES, weight=9), general(name="other"), web(nodeSelector={ZONE: A})],
        "Blocked MinValues general",
    ),
    "a higher one does": (
        [general(M5, TWO_ZONES), general(name="other", weight=9), web(nodeSelector={ZONE: A})],
        "NeedsNode",
    ),
    "a launch keeps only the reserved type": (
        [general(*THREE_FAMILIES, req(CAPACITY_TYPE, "In", "reserved", "on-demand")), RESERVING, web()],
        "Blocked MinValues general",
    ),
    "unless the pod avoids it": (
        [
            general(*THREE_FAMILIES, req(CAPACITY_TYPE, "In", "reserved", "on-demand")),
            RESERVING,
            web(nodeSelector={ZONE: B}),
        ],
        "NeedsNode",
    ),
    "among the 60 cheapest": ([*cheap_types(59), web()], "NeedsNode"),
    "past them": ([*cheap_types(60), web()], "Blocked MinValues general"),
    "by prices that are only guessed": (
        [*cheap_types(60, is_priced=False), web()],
        "Unknown MinValues general",
    ),
    # The nearest pool.
    "the one that it selects": (
        [
            general(),
            general(name="db", taints=[TAINT], labels={"for": "db"}),
            web(nodeSelector={"for": "db"}),
        ],
        "Blocked Taint db",
    ),
    "the one that has the device": (
        [general(), general(req(TYPE, "In", "g5.xlarge"), name="gpu", taints=[TAINT]), gpus(1)],
        "Blocked Taint gpu",
    ),
    "not a larger one that keeps it out": (
        [general(), general(req(TYPE, "In", "m5.4xlarge"), name="db", taints=[TAINT]), web(cpu="5")],
        "Blocked Size general",
    ),
    "the one that is short by the least": (
        [general(name="z-small"), general(req(TYPE, "In", "m5.xlarge")), web(cpu="5")],
        "Blocked Size general",
    ),
    "a daemon has the port": (
        [
            general(),
            *(
                make(containers=[container(ports=[{"containerPort": 80, "hostPort": 80}])])
                for make in (daemon_set, web)
            ),
        ],
        "Blocked HostPort general",
    ),
}
CODES = dict.fromkeys(("Size", "Taint", "Selector", "HostPort"), "WorkloadFitsNowhere") | {
    "MinValues": "WorkloadBreaksMinValues",
    "LaunchLoop": "LaunchLoopRisk",
}


@pytest.mark.parametrize(("objects", "expected"), CASES.values(), ids=CASES)
def test_verdict(objects, expected):
    cluster = whole(*objects)
    item = item_of(cluster)
    assert verdict_of(item) == expected
    if item["verdict"] != "FitsNow":
        assert any(pool.get("launchable") for pool in item["pools"]) == (expected == "NeedsNode")
    cause = item.get("cause")
    errors = [f"Error {CODES.get(cause, 'WorkloadBlocked')} {cause}"] * (item["verdict"] == "Blocked")
    assert [finding for finding in workload_findings(cluster) if finding.startswith("Error")] == errors


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("provider-aws#2797: 32 bytes short", "short by 32 bytes of ephemeral-storage"),
        (
            "provider-aws#1764: daemons that exclude each other",
            "counts DaemonSets that would not land together",
        ),
        ("provider-aws#4192: volumes in two zones", "No change of a pool helps"),
        ("provider-aws#3239: a zone with no subnet counts 0", f"needs {C} (pods: {A} 1, {B} 1, {C} 0)"),
        ("other pods' anti-affinity", "the anti-affinity of Pod/default/db"),
        ("its class", "EC2NodeClass/default is not Ready"),
        ("for only some", "1 of its 3 pods gets no node"),
    ],
)
def test_the_reason(case, words):
    assert words in item_of(whole(*CASES[case][0]))["reason"]


def test_a_preference_is_given_up_only_after_every_pool_has_been_tried():
    pools = general(M5, req(ZONE, "In", A), weight=9), general(M5, req(ZONE, "In", B), name="other")
    summaries = (
        item_of(whole(*pools, web(**preferring(req(ZONE, "In", zone)))))["summary"] for zone in (B, C)
    )
    assert [summary.split()[-1] for summary in summaries] == ["other.", "general."]


def test_best_effort_launches_with_a_warning():
    cluster = whole(general(*THREE_FAMILIES), BEST_EFFORT, pending(memory="8Gi"))
    assert verdict_of(item_of(cluster)) == "NeedsNode"
    assert workload_findings(cluster) == ["Warning WorkloadBreaksMinValues MinValues"]


def test_a_blocked_workload_stands_beside_the_finding_on_its_pool():
    (status,) = output_of("report", whole(unready(general()), web()))["pools"]
    alarms = [
        (f["code"], f["severity"], f.get("cause")) for f in status["findings"] if f["severity"] != "Info"
    ]
    assert alarms == [("WorkloadBlocked", "Error", "PoolNotReady"), ("PoolNotReady", "Warning", None)]


@pytest.mark.parametrize(("replicas", "found"), [(2, []), (3, ["Warning WorkloadBlocked Affinity"]), (0, [])])
def test_a_template_needs_room_for_one_more_pod_only_while_it_lacks_some(replicas, found):
    pods = (labelled(replica(index=n, on=name, **apart(ZONE)), app="web") for n, name in enumerate("ab"))
    nodes = ready_node("a"), ready_node("b", labels={ZONE: B})
    objects = [general(), node_class(), *nodes, *pods, deployment(replicas=replicas, **apart(ZONE))]
    assert workload_findings(objects) == found


def test_replicas_that_differ_only_in_labels_which_nothing_reads_are_one_item():
    pods = (labelled(replica(index=n, on="", **spread()), app="web", ordinal=str(n)) for n in range(3))
    assert len(item_of([general(), node_class(), *pods])["pendingPods"]) == 3


@pytest.mark.parametrize(
    ("is_whole", "expected"), [(True, "Blocked PoolNotReady general"), (False, "NeedsNode")]
)
def test_a_pool_whose_class_a_cluster_lacks_is_not_ready(is_whole, expected):
    other = node_class() | {"metadata": {"name": "other"}}
    snapshot = output_of("snapshot", [general(), other, web()]) | {"complete": is_whole}
    assert verdict_of(item_of([snapshot])) == expected


def test_a_pool_with_another_value_of_a_label_is_nearer_than_one_without_it():
    pools = general(name="aaa", labels={"team": "a"}), general(name="zzz")
    assert verdict_of(item_of(whole(*pools, web(nodeSelector={"team": "b"})))) == "Blocked Selector aaa"


def test_the_remedy_for_a_named_zone_without_a_subnet_is_the_subnet():
    pods = [obj for zone in (A, B) for obj in (ready_node(zone, labels={ZONE: zone}), web(zone, on=zone))]
    item = item_of(whole(general(M5, req(ZONE, "In", A, B, C)), *pods, web(cpu="1900m", **spread())))
    assert f"Give its node class a subnet in {C}" in item["reason"]
