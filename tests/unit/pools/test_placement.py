import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolfit import Quantity
from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    SIZE,
    TYPE,
    ZONE,
    affinity,
    alarms,
    container,
    daemon_set,
    findings,
    pod_level_daemon,
    pool,
    report,
    req,
    rows,
    three_families,
)
from tests.label_model import expressions_over, matches

M5 = req(TYPE, "In", "m5.large")
TAINT = {"key": "dedicated", "value": "db", "effect": "NoSchedule"}


def daemon(name, cpu, *terms, **spec):
    return daemon_set(
        name, requests={"cpu": cpu}, **({"affinity": affinity(*terms)} if terms else {}), **spec
    )


def cpu_overhead(*manifests):
    return {name: row["daemonSetOverhead"]["cpu"] for name, row in rows(report(*manifests)).items()}


def test_a_template_with_only_pod_level_limits_is_counted():
    available = rows(report(three_families(), pod_level_daemon("1Gi")))["m5.large"]["available"]
    assert available["cpu"] == "1630m"
    assert available["memory"] == "5879Mi"
    assert available["pods"] == "28"


def test_daemons_for_different_sizes_are_never_added():  # karpenter#715
    status = report(
        pool(req(TYPE, "In", "m5.large", "m5.4xlarge")),
        daemon("small", "100m", [req(SIZE, "In", "large")]),
        daemon("big", "700m", [req(SIZE, "NotIn", "large")]),
    )
    assert {name: row["daemonSets"] for name, row in rows(status).items()} == {
        "m5.large": ["default/small"],
        "m5.4xlarge": ["default/big"],
    }
    overhead = status["daemonSetOverhead"]
    assert overhead["min"]["cpu"] == "100m"
    assert overhead["max"]["cpu"] == "700m"
    assert overhead["max"]["pods"] == "1"
    assert [row["instanceTypes"] for row in overhead["daemonSets"]] == [1, 1]


@pytest.mark.parametrize("order", [("c5", "m5"), ("m5", "c5")])
def test_the_order_of_terms_does_not_matter(order):  # karpenter#1337
    agent = daemon("agent", "100m", *([req(FAMILY, "In", family)] for family in order))
    assert cpu_overhead(three_families(), agent) == {"c5.large": "100m", "m5.large": "100m", "r5.large": "0"}


@pytest.mark.parametrize(
    ("key", "first", "second"),
    [(ZONE, "us-east-1a", "us-east-1b"), (CAPACITY_TYPE, "spot", "on-demand"), ("team", "a", "b")],
)
def test_daemons_that_exclude_each_other_count_as_the_larger(key, first, second):
    daemons = daemon("a", "100m", nodeSelector={key: first}), daemon("b", "300m", nodeSelector={key: second})
    assert cpu_overhead(pool(M5, req(key, "In", first, second)), *daemons) == {"m5.large": "300m"}
    assert cpu_overhead(pool(M5, req(key, "In", first)), *daemons) == {"m5.large": "100m"}


def test_a_type_is_usable_if_the_daemons_fit_on_one_variant():
    row = rows(report(pool(M5), daemon("spot-only", "3", nodeSelector={CAPACITY_TYPE: "spot"})))["m5.large"]
    assert (row["available"]["cpu"], row["usable"]) == ("-1070m", True)


@pytest.mark.parametrize(
    ("requests", "usable"),
    [
        ({"cpu": "1929m"}, True),
        ({"cpu": "1930m"}, False),
        ({"memory": "6903Mi"}, False),
        ({"a.io/b": 1}, False),
    ],
)
def test_usable_needs_room_left_over(requests, usable):
    assert (
        rows(report(pool(M5), daemon_set(containers=[container(limits=requests)])))["m5.large"]["usable"]
        is usable
    )


def test_usable_needs_a_pod_slot():
    assert not rows(report(pool(M5, node={"kubelet": {"maxPods": 1}}), daemon_set()))["m5.large"]["usable"]


NETWORK_TAINT = {"key": "node.kubernetes.io/network-unavailable", "effect": "NoSchedule"}
GROUP = {"matchLabels": {"eks.amazonaws.com/nodegroup": "web"}}
NOT_KARPENTER = {"affinity": affinity([req("karpenter.sh/nodepool", "DoesNotExist")])}

PLACEMENT = {
    "an untolerated taint": (pool(M5, taints=[TAINT]), {}, False),
    "karpenter#1749: tolerating everything": (
        pool(M5, taints=[TAINT]),
        {"tolerations": [{"operator": "Exists"}]},
        True,
    ),
    "PreferNoSchedule": (pool(M5, taints=[{**TAINT, "effect": "PreferNoSchedule"}]), {}, True),
    "a startup taint": (pool(M5, template={"startupTaints": [TAINT]}), {}, True),
    "the controller's toleration for hostNetwork": (
        pool(M5, taints=[NETWORK_TAINT]),
        {"hostNetwork": True},
        True,
    ),
    "which others do not get": (pool(M5, taints=[NETWORK_TAINT]), {}, False),
    "NotIn on a label that the node lacks": (
        pool(M5),
        {"affinity": affinity([req("a", "NotIn", "b")])},
        True,
    ),
    "an empty term": (pool(M5), {"affinity": affinity([])}, False),
    "Gt with no number": (pool(M5), {"affinity": affinity([req("a", "Gt", "b")])}, False),
    "a contradiction": (pool(M5), {"affinity": affinity([req("a", "In", "b"), req("a", "In", "c")])}, False),
    "a node name": (pool(M5), {"nodeName": "old"}, False),
    "a name in matchFields": (
        pool(M5),
        {"affinity": affinity({"matchFields": [req("metadata.name", "In", "a")]})},
        False,
    ),
    "any hostname": (pool(M5), {"affinity": affinity([req("kubernetes.io/hostname", "Exists")])}, True),
    "a beta label": (pool(M5), {"nodeSelector": {"beta.kubernetes.io/os": "linux"}}, True),
    "Windows": (pool(M5), {"nodeSelector": {"kubernetes.io/os": "windows"}}, False),
    "this pool's name": (pool(M5), {"nodeSelector": {"karpenter.sh/nodepool": "general"}}, True),
    "another pool's name": (pool(M5), {"nodeSelector": {"karpenter.sh/nodepool": "gpu"}}, False),
    "a template label": (pool(M5, labels={"a": "b"}), {"nodeSelector": {"a": "b"}}, True),
    "a label gained after boot": (pool(M5, node={"labels": {"a": "b"}}), {"nodeSelector": {"a": "b"}}, True),
    "the node class": (
        pool(M5, template={"nodeClassRef": {"name": "default"}}),
        {"nodeSelector": {"karpenter.k8s.aws/ec2nodeclass": "default"}},
        True,
    ),
    "a node group's label": (pool(M5, nodeSelector=GROUP), {"nodeSelector": GROUP["matchLabels"]}, True),
    "avoiding Karpenter, on a node group": (pool(M5, nodeSelector=GROUP), NOT_KARPENTER, True),
    "avoiding Karpenter, on its pool": (pool(M5), NOT_KARPENTER, False),
}


@pytest.mark.parametrize(("pool_manifest", "spec", "counted"), PLACEMENT.values(), ids=PLACEMENT)
def test_placement(pool_manifest, spec, counted):
    status = report(pool_manifest, daemon_set(**spec))
    assert rows(status)["m5.large"]["daemonSets"] == ["default/agent"] * counted
    if spec.keys() != {"affinity"}:
        assert not findings(status, "DaemonSetUndecidable")


def test_a_label_that_the_pool_does_not_set_is_pointed_out_without_alarm():
    gpu = {"nvidia.com/gpu.present": "true"}
    status = report(
        pool(M5),
        daemon_set("exporter", nodeSelector=gpu),
        daemon_set("arm-only", nodeSelector={**gpu, "kubernetes.io/arch": "arm64"}),
    )
    (finding,) = findings(status, "DaemonSetUndecidable")
    assert (finding["subject"], finding["key"]) == ("DaemonSet/default/exporter", "nvidia.com/gpu.present")
    assert alarms(status) == []


@pytest.mark.parametrize(("keys", "exact", "cpu"), [(8, True, "1200m"), (9, False, "2250m")])
def test_beyond_256_variants_the_overhead_is_an_upper_bound_and_raises_no_alarm(keys, exact, cpu):
    names = [f"key{index}" for index in range(keys)]
    status = report(
        pool(M5, *(req(name, "In", "a", "b") for name in names)),
        *(daemon(f"{name}-a", "100m", nodeSelector={name: "a"}) for name in names),
        *(daemon(f"{name}-b", "150m", nodeSelector={name: "b"}) for name in names),
    )
    assert (status["daemonSetOverhead"]["exact"], status["daemonSetOverhead"]["max"]["cpu"]) == (exact, cpu)
    assert alarms(status) == []


DOMAINS = {
    ZONE: ["us-east-1a", "us-east-1b"],
    CAPACITY_TYPE: ["spot", "on-demand"],
    "team": ["a", "b", "c"],
    "tier": ["2", "3", "4", "5", "6"],
    "absent": [None],
}

expressions = expressions_over(DOMAINS)


@given(st.lists(st.lists(st.lists(expressions, min_size=1, max_size=3), min_size=1, max_size=2), max_size=5))
def test_overhead_equals_the_largest_over_every_concrete_node(affinities):
    finite = (req(key, "In", *DOMAINS[key]) for key in (ZONE, "team"))
    manifest = pool(M5, *finite, req("tier", "Gte", "2"), req("tier", "Lt", "7"))
    daemons = [daemon(f"d{index}", f"{2**index}m", *terms) for index, terms in enumerate(affinities)]
    expected = max(
        sum(
            2**index
            for index, terms in enumerate(affinities)
            if any(all(matches(e, dict(zip(DOMAINS, choice, strict=True))) for e in term) for term in terms)
        )
        for choice in itertools.product(*DOMAINS.values())
    )
    assert Quantity(cpu_overhead(manifest, *daemons)["m5.large"]).milli_value == expected
