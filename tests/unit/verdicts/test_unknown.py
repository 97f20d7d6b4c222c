"""What is not modelled is never a yes, and what the input lacks is never an Error."""

import json

import pytest

from tests.builders import (
    TYPE,
    ZONE,
    affinity,
    claiming,
    deployment,
    follower,
    node_class,
    own_pool,
    ready_node,
    req,
    runtime_class,
    spread_over,
    zonal_volume,
)
from tests.commands import output_of, poolfit, saved
from tests.verdicts import (
    HOSTNAME,
    REQUIRED,
    A,
    B,
    apart,
    claim,
    full_node,
    general,
    item_of,
    labelled,
    near,
    spread,
    storage_class,
    term,
    verdict_of,
    web,
    whole,
    workload_findings,
)

GROUP = {"eks.amazonaws.com/nodegroup": "workers"}
AT_LIMIT = general(limits={"cpu": 2})
URGENT = {
    "apiVersion": "scheduling.k8s.io/v1",
    "kind": "PriorityClass",
    "metadata": {"name": "urgent"},
    "value": 9,
}
FOREIGN = {"group": "karpenter.example.com", "kind": "OtherClass", "name": "default"}


def waiting_for_cni():
    manifest = general(limits={"cpu": 2})
    manifest["spec"]["template"]["spec"]["startupTaints"] = [{"key": "cni", "effect": "NoSchedule"}]
    return manifest


def starting_node():
    manifest = ready_node(taints=[{"key": "cni", "effect": "NoSchedule"}])
    del manifest["metadata"]["labels"]["karpenter.sh/initialized"]
    return manifest


def foreign_pool():
    manifest = general(req(TYPE, "Exists"), name="other")
    manifest["spec"]["template"]["spec"]["nodeClassRef"] = FOREIGN
    return manifest


FIELDS = {
    "schedulerName": ("volcano", "its scheduler, volcano"),
    "schedulingGates": ([{"name": "quota"}], "schedulingGates (quota)"),
    "resourceClaims": ([{"name": "gpu"}], "resourceClaims"),
    "workloadRef": ({"name": "gang"}, "its field workloadRef"),
    "volumes": ([{"name": "a", "iscsi": {"lun": 0}}], "its inline iscsi volume"),
    "os": ({"name": "windows"}, "selects no kubernetes.io/os"),
    "affinity": ({"podAffinity": {"required": []}}, "its field affinity.podAffinity.required"),
    "runtimeClassName": ("sandbox", "RuntimeClass sandbox"),
}


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("is_snapshot", [False, True])
def test_a_field_that_is_not_evaluated_is_named(field, is_snapshot):
    value, words = FIELDS[field]
    objects = [general(), node_class(), ready_node(), deployment(**{field: value})]
    objects = [output_of("snapshot", objects)] if is_snapshot else objects
    item = item_of(objects, "deploy/web")
    assert (verdict_of(item), words in item["reason"]) == ("Unknown Unsupported general", True)
    assert not any(pool.get("launchable") for pool in item["pools"])
    assert workload_findings(objects) == []


def test_fields_that_cannot_matter_leave_a_yes():
    spec = {"dnsPolicy": "None", "hostPID": True, "volumes": [{"name": "a", "secret": {"secretName": "a"}}]}
    assert verdict_of(item_of([general(), web(**spec)])) == "NeedsNode"


ABSENT = {
    "a claim": ([web(**claiming())], "Volume", []),
    "its class": ([claim(), web(**claiming())], "Volume", []),
    "its volume": ([claim(volumeName="pv"), web(**claiming())], "Volume", []),
    "the pods that it must be near": ([web(**near(ZONE, "db"))], "Affinity", []),
    "the Node that it names": (
        [web(nodeSelector={HOSTNAME: "a"})],
        "Unsupported",
        ["Warning WorkloadFitsNowhere Unsupported"],
    ),
    "the Node of its local volume": (
        [zonal_volume("a", key=HOSTNAME), claim(volumeName="pv-data"), web(**claiming())],
        "Volume",
        ["Warning WorkloadFitsNowhere Volume"],
    ),
    "any node with the label that it spreads over": (
        [web(**spread("rack"))],
        "TopologySpread",
        ["Warning WorkloadFitsNowhere TopologySpread"],
    ),
    "its pool": ([web(nodeSelector={"team": "a"})], "Selector", ["Warning WorkloadFitsNowhere Selector"]),
}


@pytest.mark.parametrize(("objects", "cause", "found"), ABSENT.values(), ids=ABSENT)
def test_what_files_lack_is_unknown_and_what_a_cluster_lacks_is_blocked(objects, cause, found):
    files = [general(), node_class(), *objects]
    assert (verdict_of(item_of(files)), workload_findings(files)) == (f"Unknown {cause} general", found)
    assert verdict_of(item_of(whole(*files))) == f"Blocked {cause} general"


def test_files_that_hold_the_named_pool_are_enough_but_another_storage_class_is_not():
    base = general(), node_class()
    assert item_of([*base, storage_class("other"), claim(), web(**claiming())])["verdict"] == "Unknown"
    selector = {"karpenter.sh/nodepool": "general", "team": "a"}
    assert item_of([*base, web(nodeSelector=selector)])["verdict"] == "Blocked"


IN_A_CLUSTER = {
    "a node group may grow": ([*full_node("a", A, group=GROUP), web(cpu="1")], "grows workers"),
    "one may be at zero": ([general(), web(nodeSelector=GROUP)], "a node group at zero"),
    "a Node is in no pool": (
        [general(), *full_node("a", A, group={"a": "b"}), web(cpu="1", nodeSelector={"a": "b"})],
        "more nodes like a",
    ),
    "one is still starting": ([waiting_for_cni(), starting_node(), web()], "still starting"),
    "a pool's types are not known": ([general(), foreign_pool(), web(cpu="9")], "the types of other"),
    "Karpenter's pool cannot be analysed": (
        [general(), general(name="other"), follower("other", catalog={"region": "nowhere"}), web(cpu="9")],
        "cannot be analysed (other)",
    ),
    "it may preempt": (
        [AT_LIMIT, *full_node("a", A), URGENT, web(cpu="1", priorityClassName="urgent")],
        "preempts",
    ),
    "its claim binds at once": (
        [general(), storage_class(mode="Immediate"), claim(), web(**claiming())],
        "does not wait",
    ),
}


@pytest.mark.parametrize(("objects", "words"), IN_A_CLUSTER.values(), ids=IN_A_CLUSTER)
def test_what_even_a_whole_cluster_does_not_show(objects, words, tmp_path):
    snapshot = json.loads(poolfit("snapshot", "-f", saved(tmp_path, node_class(), *objects)).stdout)
    cluster = saved(tmp_path, snapshot | {"complete": True})
    (item,) = json.loads(poolfit("explain", "--pending", "-f", cluster, "-o", "json").stdout)["items"]
    assert (item["verdict"], words in item["reason"]) == ("Unknown", True)
    found = json.loads(poolfit("check", "-f", cluster, "-o", "json").stdout)["findings"]
    assert [f for f in found if "cause" in f and f["severity"] == "Error"] == []


def test_an_invalid_pool_that_follows_none_hides_no_error(tmp_path):
    given = saved(tmp_path, general(), node_class(), own_pool("other", weight=999), web(cpu="9"))
    (item,) = json.loads(poolfit("explain", "--pending", "-f", given, "-o", "json").stdout)["items"]
    assert verdict_of(item) == "Blocked Size general"
    assert "the pools that cannot be analysed (other)" in item["notChecked"]


@pytest.mark.parametrize("spec", [{"priority": 0}, {"priority": 9, "preemptionPolicy": "Never"}])
def test_a_pod_that_cannot_preempt_stays_blocked(spec):
    assert item_of(whole(AT_LIMIT, *full_node("a", A), web(cpu="1", **spec)))["verdict"] == "Blocked"


def test_a_doubt_does_not_hide_a_no():
    assert (
        verdict_of(item_of([general(), web(cpu="9", workloadRef={}, **claiming())])) == "Blocked Size general"
    )


def test_a_pod_for_a_node_group_raises_nothing_in_input_without_nodes():
    controller = deployment(affinity=affinity([req("karpenter.sh/nodepool", "DoesNotExist")]))
    assert workload_findings([general(), controller]) == []


def test_a_snapshot_keeps_only_the_labels_that_selectors_read():
    by_namespace = term(ZONE) | {"namespaceSelector": {"matchLabels": {"tier": "gold"}}}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}}
    namespace["metadata"]["labels"] = {"tier": "gold", "payer": "hunter2"}
    waiting = web(affinity={"podAntiAffinity": {REQUIRED: [by_namespace]}})
    objects = [namespace, ready_node(), labelled(web("old", on="node-1"), owner="hunter2"), waiting]
    snapshot = output_of("snapshot", objects)
    assert ("hunter2" in json.dumps(snapshot), {"app", "tier"} <= set(snapshot["labelKeys"])) == (False, True)
    assert item_of([snapshot]) == item_of(objects)
    assert item_of(objects)["existingNodes"]["reasons"] == {"ruled out by its pod anti-affinity": 1}


def test_a_label_that_a_snapshot_left_out_is_not_taken_to_be_absent():
    (snapshot,) = whole(general(), ready_node(), web("old", on="node-1"))
    later = web(**apart(HOSTNAME))
    assert verdict_of(item_of([snapshot, later])) == "Unknown Affinity general"
    assert verdict_of(item_of([output_of("snapshot", [snapshot, later])])) == "Unknown Affinity general"


def older(*objects):
    """As the first release wrote it: with no labels of pods, and only the keys of constraints."""
    (snapshot,) = whole(*objects)
    del snapshot["labelKeys"]
    for item in snapshot["items"]:
        if item["kind"] == "Pod":
            item["metadata"].pop("labels", None)
            for constraint in item["spec"].get("topologySpreadConstraints", ()):
                del constraint["labelSelector"], constraint["maxSkew"]
    return [snapshot]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [({}, "FitsNow"), (spread(), "Unknown TopologySpread general"), (claiming(), "Unknown Volume general")],
)
def test_an_older_snapshot_says_what_cannot_be_judged(spec, expected):
    cluster = older(general(), ready_node(), web(**spec))
    assert verdict_of(item_of(cluster)) == expected
    notes = [f for f in output_of("check", cluster)["findings"] if f.get("key") == "labelKeys"]
    assert [(note["severity"], "Take a new snapshot" in note["message"]) for note in notes] == [
        ("Info", True)
    ]


def test_room_that_is_in_doubt_does_not_hide_the_limit_that_stops_the_other_replicas():
    def waiting(index):
        manifest = web(f"web-{index}", cpu="1", **spread_over(ZONE))
        manifest["metadata"]["ownerReferences"] = [{"kind": "ReplicaSet", "name": "web", "controller": True}]
        return manifest

    for pool in (AT_LIMIT, general(limits={"cpu": 4})):
        cluster = older(pool, ready_node(labels={ZONE: B}), *map(waiting, range(5)))
        assert workload_findings(cluster) == ["Error WorkloadBlocked Limits"]


@pytest.mark.parametrize(("key", "expected"), [(ZONE, "Unknown Affinity general"), (HOSTNAME, "FitsNow")])
def test_an_older_snapshots_anti_affinity_may_reach_any_pod_near_it(key, expected):
    nodes = ready_node(labels={ZONE: A}), ready_node("b", labels={ZONE: A})
    assert verdict_of(item_of(older(general(), *nodes, web("old", on="b", **apart(key)), web()))) == expected


@pytest.mark.parametrize("spec", [{"runtimeClassName": "typo"}, {"priorityClassName": "typo"}])
def test_a_pod_that_the_server_would_refuse_is_no_yes(spec):
    item = item_of(whole(general(), runtime_class("other"), deployment(**spec)), "deploy/web")
    assert (item["verdict"], "typo" in item["reason"]) == ("Unknown", True)


def test_a_gated_pod_is_among_those_that_are_pending():
    assert verdict_of(item_of([general(), web(schedulingGates=[{"name": "quota"}])])).startswith("Unknown")


SPREAD = "spec.topologySpreadConstraints[0]"
MALFORMED = {
    f"{SPREAD}.maxSkew": web(**spread(maxSkew=0)),
    f"{SPREAD}.minDomains": web(**spread(minDomains=0)),
    f"{SPREAD}.topologyKey": web(**spread("")),
    f"{SPREAD}.whenUnsatisfiable": web(**spread(when="ScheduleAnyways")),
    f"{SPREAD}.labelSelector.matchExpressions[0]": web(
        topologySpreadConstraints=[
            {"topologyKey": ZONE, "labelSelector": {"matchExpressions": [req("a", "In")]}}
        ]
    ),
    "volumeBindingMode": storage_class(mode="WaitForFirstCustomer"),
    "spec.minAvailable": {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "web"},
        "spec": {"minAvailable": "lots"},
    },
}


@pytest.mark.parametrize("field", MALFORMED)
def test_what_the_server_would_refuse_is_named_and_not_judged(field, tmp_path):
    result = poolfit("check", "-f", saved(tmp_path, general(), MALFORMED[field]), "-o", "json")
    assert (result.exit_code, [error["field"] for error in json.loads(result.stdout)["errors"]]) == (
        2,
        [field],
    )
