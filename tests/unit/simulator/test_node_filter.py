"""One row for each of the scheduler's rules. tests/e2e/test_scheduler.py holds them to the real one."""

import pytest

from tests.builders import ZONE, container, req
from tests.commands import poolfit, saved
from tests.placement import (
    DRIVER,
    HOST,
    NO_PROVISIONER,
    apart,
    bound,
    claim,
    csi_node,
    in_zone,
    labelled_pod,
    leaving,
    machine,
    mounting,
    namespace,
    near,
    spread,
    storage_class,
    term,
    volume,
)
from tests.verdicts import item_of, whole

WEB, DB = {"app": "web"}, {"app": "db"}
ALL = "a1 a2 b1 bare"
CLUSTER = (
    machine("a1", {ZONE: "a"}),
    machine("a2", {ZONE: "a"}),
    machine("b1", {ZONE: "b"}),
    machine("bare"),
    namespace("default"),
    namespace("other", env="prod"),
)
TAINTED = machine("c1", {ZONE: "c"}, taints=[{"key": "db", "effect": "NoSchedule"}])
STATIC = storage_class("static", provisioner=NO_PROVISIONER)
IN_PROD = {"namespaceSelector": {"matchLabels": {"env": "prod"}}}
NOT_IN_PROD = {"namespaceSelector": {"matchExpressions": [req("env", "NotIn", "prod")]}}
ONE_EACH = [csi_node(name, {DRIVER: 1}) for name in ("a1", "a2")]


def new(labels=WEB, **spec):
    return labelled_pod("new", labels, **spec)


def old(on, labels=WEB, **spec):
    return labelled_pod(f"old-{on}", labels, on=on, **spec)


def nominated(on, **spec):
    return labelled_pod("preemptor", DB, **spec) | {"status": {"phase": "Pending", "nominatedNodeName": on}}


def by_zone(labels=WEB, **more):
    return spread(term(ZONE, labels, **more))


def using(*claims):
    return new(**mounting(*claims))


def item_in(version, *objects):
    (snapshot,) = whole(*CLUSTER, *objects)
    return item_of([snapshot | {"kubernetesVersion": version}])


ELSEWHERE = old("a1", DB, namespace="other")

# The Nodes that take the new pod, and the objects besides CLUSTER.
RULES = {
    "cordoned": (ALL, new(), machine("x", cordoned=True)),
    "not ready": (ALL, new(), machine("x", ready="False"), machine("y", ready="Unknown")),
    "a cordon can be tolerated": (
        f"{ALL} x",
        new(tolerations=[{"operator": "Exists"}]),
        machine("x", cordoned=True),
    ),
    "affinity": ("a1 a2", new(**near(term(ZONE, DB))), old("a1", DB)),
    "affinity to no pod": ("", new(**near(term(ZONE, DB)))),
    "the first of a group needs only the key": ("a1 a2 b1", new(**near(term(ZONE, WEB)))),
    "one pod must meet all affinity terms": (
        "",
        new(**near(term(ZONE, DB), term(ZONE, {"rev": "1"}))),
        *(old("a1", DB), old("a2", {"rev": "1"})),
    ),
    "anti-affinity spares a node without the key": ("b1 bare", new(**apart(term(ZONE, WEB))), old("a1")),
    "a terminating pod still repels": ("a2 b1 bare", new(**apart(term(HOST, WEB))), leaving(old("a1"))),
    "a finished pod does not": (ALL, new(**apart(term(HOST, WEB))), old("a1", phase="Succeeded")),
    "no selector picks no pod": (ALL, new(**apart(term(HOST, None))), old("a1")),
    "an empty one picks all": ("a2 b1 bare", new(**apart(term(HOST, {}))), old("a1", DB)),
    "another pod's anti-affinity": ("b1 bare", new(), old("a1", DB, **apart(term(ZONE, WEB)))),
    "another pod's affinity binds nobody": (ALL, new(), old("a1", DB, **near(term(ZONE, WEB)))),
    "only its own namespace": (ALL, new(**apart(term(ZONE, DB))), ELSEWHERE),
    "named namespaces": ("b1 bare", new(**apart(term(ZONE, DB, namespaces=["other"]))), ELSEWHERE),
    "selected namespaces": ("a1 a2", new(**near(term(ZONE, DB, **IN_PROD))), ELSEWHERE),
    "selected namespaces replace its own": ("", new(**near(term(ZONE, DB, **IN_PROD))), old("a1", DB)),
    "all namespaces": ("b1 bare", new(**apart(term(ZONE, DB, namespaceSelector={}))), ELSEWHERE),
    "another pod's negative namespaceSelector is read rightly": (
        ALL,
        new(namespace="other"),
        old("a1", DB, **apart(term(ZONE, WEB, **NOT_IN_PROD))),
    ),
    "matchLabelKeys": (
        "b1",
        new(**near(term(ZONE, {}, matchLabelKeys=["app"]))),
        *(old("a1", DB), old("b1")),
    ),
    "mismatchLabelKeys": (
        "b1 bare",
        new(**apart(term(ZONE, {}, mismatchLabelKeys=["app"]))),
        *(old("a1", DB), old("b1")),
    ),
    "spread needs the key": ("a1 a2 b1", new(**by_zone())),
    "spread": ("b1", new(**by_zone()), old("a1")),
    "maxSkew": ("a1 a2 b1", new(**by_zone(maxSkew=2)), old("a1")),
    "ScheduleAnyway": (ALL, new(**by_zone(whenUnsatisfiable="ScheduleAnyway")), old("a1")),
    "spread of pods that it is not one of": ("a1 a2 b1", new(DB, **by_zone()), old("a1")),
    "spread counts no terminating pod": ("a1 a2 b1", new(**by_zone()), leaving(old("a1"))),
    "spread counts no other namespace": ("a1 a2 b1", new(**by_zone()), old("a1", namespace="other")),
    "spread with an empty selector counts none": ("a1 a2 b1", new(**by_zone({})), old("a1")),
    "minDomains": ("", new(**by_zone(minDomains=3)), old("a1"), old("b1")),
    "spread with matchLabelKeys": (
        "a1 a2 b1",
        new(WEB | {"rev": "2"}, **by_zone(matchLabelKeys=["rev"])),
        old("a1", WEB | {"rev": "1"}),
    ),
    "nodeAffinityPolicy Honor": ("a1 a2", new(nodeSelector={ZONE: "a"}, **by_zone()), old("a1")),
    "nodeAffinityPolicy Ignore": (
        "",
        new(nodeSelector={ZONE: "a"}, **by_zone(nodeAffinityPolicy="Ignore")),
        old("a1"),
    ),
    "nodeTaintsPolicy Ignore": ("", new(**by_zone()), old("a1"), old("b1"), TAINTED),
    "nodeTaintsPolicy Honor": (
        "a1 a2 b1",
        new(**by_zone(nodeTaintsPolicy="Honor")),
        *(old("a1"), old("b1"), TAINTED),
    ),
    "a volume's affinity": ("b1", using("x"), *bound("x", in_zone("b"))),
    "a volume's matchFields always hold": (
        ALL,
        using("x"),
        *bound("x", {"matchFields": [req("metadata.name", "In", "b1")]}),
    ),
    "a volume's label spares a node of no zone": (
        "b1 bare",
        using("x"),
        *bound("x", labels={ZONE: "b__c"}),
    ),
    "a missing claim": ("", using("x")),
    "a claim that is being deleted": ("", using("x"), leaving(claim("x", "any")), storage_class("any")),
    "ReadWriteOncePod": ("", using("x"), *bound("x", access="ReadWriteOncePod"), old("a1", **mounting("x"))),
    "allowedTopologies": ("b1", using("x"), claim("x", "zonal"), storage_class("zonal", {ZONE: ["b"]})),
    "the default class": ("b1", using("x"), claim("x"), storage_class("zonal", {ZONE: ["b"]}, default=True)),
    "an ephemeral volume": ("b1", using(claim("x", "zonal")), storage_class("zonal", {ZONE: ["b"]})),
    "a node that is already selected": ("a2", using("x"), claim("x", "any", on="a2"), storage_class("any")),
    "a free volume": ("b1", using("x"), claim("x", "static"), STATIC, volume("v", "static", in_zone("b"))),
    "a free volume's zone label does not count": (
        ALL,
        using("x"),
        *(claim("x", "static"), STATIC, volume("v", "static", labels={ZONE: "b"})),
    ),
    "a free volume that is too small": (
        "",
        using("x"),
        *(claim("x", "static", size="2Gi"), STATIC, volume("v", "static")),
    ),
    "two claims need two free volumes": (
        "b1",
        using("x", "y"),
        *(claim("x", "static"), claim("y", "static"), STATIC),
        *(volume("v", "static"), volume("w", "static", in_zone("b"))),
    ),
    "room is held for a nominated pod": (
        "a2 b1 bare",
        new(requests={"cpu": "2"}),
        nominated("a1", requests={"cpu": "3"}),
    ),
    "its victims are not counted beside it": (
        ALL,
        new(requests={"cpu": "1"}),
        *(nominated("a1", requests={"cpu": "3"}), leaving(old("a1", requests={"cpu": "3"}))),
    ),
    "but not once it is deleted": (
        ALL,
        new(requests={"cpu": "2"}),
        leaving(nominated("a1", requests={"cpu": "3"})),
    ),
    "an attachment limit": (
        "a2 b1 bare",
        using("x"),
        *(*bound("x"), *bound("y"), old("a1", **mounting("y")), *ONE_EACH),
    ),
    "a volume that is attached takes no further slot": (
        ALL,
        using("x"),
        *(*bound("x"), old("a1", **mounting("x")), *ONE_EACH),
    ),
    "volumes still to be made take slots": (
        "b1 bare",
        using("x", "y"),
        *(claim("x", "any"), claim("y", "any"), storage_class("any"), *ONE_EACH),
    ),
}


@pytest.mark.parametrize("row", RULES.values(), ids=RULES)
def test_the_nodes_that_fit(row):
    expected, *objects = row
    item = item_of(whole(*CLUSTER, *objects))
    assert item["existingNodes"]["fitting"] == expected.split()
    assert (item["verdict"] == "FitsNow") == bool(expected)


def test_a_nominated_pod_is_not_said_to_run(tmp_path):
    result = poolfit("explain", "pod/preemptor", "-f", saved(tmp_path, *CLUSTER, nominated("a1")))
    assert "It is nominated for a1." in result.stdout


def test_a_pod_that_is_nominated_for_a_node_that_has_gone_is_pending(tmp_path):
    waiting, lost = (
        poolfit("explain", "--pending", "-f", saved(tmp_path, *CLUSTER, nominated(on)))
        for on in ("a1", "gone")
    )
    assert (waiting.stdout, "default/preemptor (for a1)" in waiting.stderr) == ("", True)
    assert "FitsNow" in lost.stdout


def test_a_claim_that_is_bound_without_a_look_at_the_pod_is_unknown():
    item = item_of(whole(*CLUSTER, using("x"), claim("x", "now"), storage_class("now", mode="Immediate")))
    assert (item["verdict"], item["cause"]) == ("Unknown", "Volume")


@pytest.mark.parametrize(
    ("version", "relation", "peer", "verdict", "fitting"),
    [
        ("1.33", apart, ELSEWHERE, "FitsNow", ALL),
        ("1.34", apart, ELSEWHERE, "FitsNow", "b1 bare"),
        ("1.34", near, ELSEWHERE, "FitsNow", "a1 a2"),
        ("1.35", apart, ELSEWHERE, "Unknown", ALL),
        ("1.35", near, ELSEWHERE, "Unknown", "a1 a2 b1"),
        ("1.35", apart, old("a1", DB), "FitsNow", "b1 bare"),
    ],
)
def test_a_negative_namespace_selector_is_read_as_the_release_does(version, relation, peer, verdict, fitting):
    item = item_in(version, peer, new(**relation(term(ZONE, DB, **NOT_IN_PROD))))
    assert (item["verdict"], item["existingNodes"]["fitting"]) == (verdict, fitting.split())


PORTS = [{"containerPort": 80, "hostPort": 80}]
APP_PORT = {"containers": [container(ports=PORTS)]}
SIDECAR_PORT = {"initContainers": [container("proxy", ports=PORTS, restartPolicy="Always")]}


@pytest.mark.parametrize(("own", "theirs"), [(APP_PORT, SIDECAR_PORT), (SIDECAR_PORT, APP_PORT)])
@pytest.mark.parametrize(("version", "fitting"), [("1.33", ALL), ("1.34", "a2 b1 bare")])
def test_a_sidecars_host_port_counts_from_1_34(version, fitting, own, theirs):
    item = item_in(version, new(**own), old("a1", **theirs))
    assert item["existingNodes"]["fitting"] == fitting.split()
