"""Rollouts that hang, in `drill`, `check` and `diff`."""

import json

import pytest

from tests.builders import ZONE, daemon_pod, daemon_set, node_class
from tests.commands import output_of, poolfit, saved
from tests.drills import (
    APART,
    ONE_IN_EACH,
    THREE_ZONES,
    TWO_ZONES,
    WEB,
    drilled,
    limited,
    rolling,
    web,
)
from tests.fixing import with_patch
from tests.placement import HOST, apart, quota, term
from tests.settling import machine, pods_on, pool_of
from tests.verdicts import labelled, whole

BY_HASH = apart(term(ZONE, WEB) | {"matchLabelKeys": ["pod-template-hash"]})
ROLLOUTS = {
    "no zone is left for the surge": ("Fail", web("a", "b", "c", **APART)),
    "one old pod may go first": ("Pass", web("a", "b", "c", strategy=rolling(maxUnavailable=1), **APART)),
    "34% of three is one": ("Pass", web("a", "b", "c", strategy=rolling(maxUnavailable="34%"), **APART)),
    "33% of three is none": ("Fail", web("a", "b", "c", strategy=rolling(maxUnavailable="33%"), **APART)),
    "Recreate": ("Pass", web("a", "b", "c", strategy={"type": "Recreate"}, **APART)),
    "a zone is free": ("Pass", web("a", "b", **APART)),
    "revisions do not repel each other": ("Pass", web("a", "b", "c", **BY_HASH)),
    "a node can be launched": ("Pass", web("a", "b", "c", **apart(term(HOST, WEB)))),
    "a StatefulSet deletes first": ("Pass", web("a", "b", "c", kind="StatefulSet", **APART)),
    "the quota is used up": ("Fail", [*web("a", "b"), quota({"pods": "2"})]),
}


@pytest.mark.parametrize("name", ROLLOUTS)
def test_a_rollout_finishes_or_hangs_and_check_says_the_same(name):
    expected, objects = ROLLOUTS[name]
    cluster = [pool_of(also=THREE_ZONES), node_class(), *ONE_IN_EACH, *objects]
    (item,) = drilled("Rollout", *cluster).values()
    assert item["result"] == expected
    findings = [f for f in output_of("check", cluster)["findings"] if f["code"] == "RolloutBlocked"]
    assert [finding["severity"] for finding in findings] == ["Warning"] * (expected == "Fail")
    if expected == "Fail":
        remedy = "In Deployment/default/web, set maxSurge to 0 and maxUnavailable to 1."
        assert (item["fix"]["description"], findings[0]["remedy"]) == (remedy, remedy)


def test_files_with_no_pods_tell_revisions_apart_too():
    for spec, expected in ((APART, "Fail"), (BY_HASH, "Pass")):
        (item,) = drilled("Rollout", pool_of(also=TWO_ZONES), web("a", "b", **spec)[0]).values()
        assert item["result"] == expected


def test_a_pool_at_its_limit_has_no_room_for_the_surge():
    (item,) = drilled("Rollout", limited("2"), machine("a"), *web("a", cpu="1500m")).values()
    assert (item["result"], item["pending"], "(Limits)" in item["message"]) == ("Fail", 1, True)


def test_a_stateful_set_hangs_if_its_pod_cannot_come_back():
    cordoned = machine("a") | {"spec": {"unschedulable": True}}
    (item,) = drilled("Rollout", limited("2"), cordoned, *web("a", kind="StatefulSet")).values()
    assert (item["result"], "fix" in item) == ("Fail", False)


@pytest.mark.parametrize(("cpu", "expected"), [("100m", "Pass"), ("1", "Fail")])
def test_a_daemon_set_that_surges_needs_room_beside_its_old_pod(cpu, expected):
    daemon = surging(cpu)
    found = output_of(
        "drill",
        whole(pool_of(), machine("a"), daemon, daemon_pod(node_name="a", requests={"cpu": cpu})),
        "Rollout",
    )
    (item,) = found["items"]
    assert (item["result"], "fix" in item) == (expected, expected == "Fail")


def blocked_by(change, base, tmp_path, *, as_snapshot=False):
    """The severities of RolloutBlocked among the new findings."""
    path = saved(tmp_path, node_class(), *base)
    if as_snapshot:
        path.write_text(poolfit("snapshot", "-f", path).stdout)
    result = poolfit("diff", "-f", path, "--with", saved(tmp_path, change, name="new.yaml"), "-o", "json")
    return [f["severity"] for f in json.loads(result.stdout)["newFindings"] if f["code"] == "RolloutBlocked"]


CONTAINER = "/spec/template/spec/containers/0"
IMAGE = {f"{CONTAINER}/image": "example.com/web:2"}
# Whether each starts a rollout, by files and by a snapshot.
CHANGES = {
    "a label of the Deployment": ({"/metadata/labels": {"a": "b"}}, False, False),
    "the image": (IMAGE, True, True),
    "the image, while it is paused": (IMAGE | {"/spec/paused": True}, False, False),
    "a request": ({f"{CONTAINER}/resources/requests/cpu": "50m"}, True, True),
    "a variable": ({f"{CONTAINER}/env": [{"name": "A", "value": "b"}]}, True, False),
    "a restart": ({"/spec/template/metadata/annotations": {"restartedAt": "now"}}, True, False),
}


@pytest.mark.parametrize("name", CHANGES)
def test_only_a_change_that_starts_the_rollout_makes_it_an_error(name, tmp_path):
    values, *expected = CHANGES[name]
    workload, *pods = web("a", "b", "c", **APART)
    change = with_patch(workload, [{"op": "add", "path": path, "value": v} for path, v in values.items()])
    base = [pool_of(also=THREE_ZONES), *ONE_IN_EACH, workload, *pods]
    found = [blocked_by(change, base, tmp_path, as_snapshot=each) for each in (False, True)]
    assert found == [["Error"] * starts for starts in expected]


def test_a_rollout_that_a_snapshot_cannot_rule_out_is_named(tmp_path):
    workload, *pods = web("a", "b", "c", **APART)
    variable = {"op": "add", "path": f"{CONTAINER}/env", "value": [{"name": "A", "value": "b"}]}
    snapshot = output_of("snapshot", [pool_of(also=THREE_ZONES), node_class(), *ONE_IN_EACH, workload, *pods])

    def doubts(change):
        result = output_of("diff", [snapshot], "--with", saved(tmp_path, change))
        return [line for line in result["notChecked"] if "starts a rollout of Deployment/default/web" in line]

    assert len(doubts(with_patch(workload, [variable]))) == 1
    assert doubts(pool_of(also=THREE_ZONES, consolidateAfter="5m")) == []


def test_a_change_that_shrinks_the_pod_enough_for_the_surge_is_no_error(tmp_path):
    base = [limited("2"), machine("a"), *web("a", cpu="1500m")]
    assert [blocked_by(web("a", cpu=cpu)[0], base, tmp_path) for cpu in ("400m", "500m")] == [[], ["Error"]]


def surging(cpu, **spec):
    daemon = daemon_set(requests={"cpu": cpu}, **spec)
    daemon["spec"]["updateStrategy"] = rolling(maxSurge=1, maxUnavailable=0)
    return daemon


@pytest.mark.parametrize(("old", "new", "expected"), [("600m", "1200m", []), ("1500m", "500m", ["Error"])])
def test_a_resized_daemon_needs_room_for_one_old_and_one_new_pod(old, new, expected, tmp_path):
    base = [pool_of(), machine("a"), surging(old), daemon_pod(node_name="a", requests={"cpu": old})]
    assert blocked_by(surging(new), base, tmp_path) == expected


def test_a_surging_daemon_with_no_pods_in_the_files_is_unknown_unless_it_has_a_host_port():
    with_port = surging("100m")
    with_port["spec"]["template"]["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    for daemon, expected in ((surging("100m"), "Unknown"), (with_port, "Fail")):
        (item,) = output_of("drill", [pool_of(), node_class(), daemon], "Rollout")["items"]
        assert item["result"] == expected


@pytest.mark.parametrize(
    "strategy",
    [
        "Recreate",
        {"rollingUpdate": [1]},
        {"type": "OnDelete"},
        rolling(maxSurge=0, maxUnavailable="0%"),
        rolling(maxUnavailable="200%"),
    ],
)
def test_a_strategy_that_the_server_would_refuse_is_unknown(strategy):
    cluster = [pool_of(also=THREE_ZONES), *ONE_IN_EACH, *web("a", "b", "c", strategy=strategy, **APART)]
    (item,) = drilled("Rollout", *cluster).values()
    assert (item["result"], "fix" in item) == ("Unknown", False)


def of_next_revision():
    (new,) = pods_on(None, **APART)
    new["metadata"]["name"], new["metadata"]["ownerReferences"][0]["name"] = "web-next-0", "web-next"
    return labelled(new, **{"pod-template-hash": "next"})


@pytest.mark.parametrize(("unavailable", "codes"), [(1, set()), (0, {"WorkloadBlocked", "RolloutBlocked"})])
def test_a_pod_that_waits_for_an_old_one_to_go_is_blocked_only_if_none_goes(unavailable, codes):
    given = web("a", "b", "c", strategy=rolling(maxSurge=1, maxUnavailable=unavailable), **APART)
    cluster = whole(pool_of(also=THREE_ZONES), *ONE_IN_EACH, *given, of_next_revision())
    assert {f["code"] for f in output_of("check", cluster)["findings"] if "/web" in f["subject"]} == codes


def test_a_rollout_that_hangs_now_shows_by_its_pods_alone():
    new = of_next_revision()
    cluster = whole(pool_of(also=THREE_ZONES), *ONE_IN_EACH, *pods_on("a", "b", "c", **APART), new)
    assert "RolloutBlocked" in [
        finding["code"] for finding in output_of("report", cluster)["pools"][0]["findings"]
    ]


def test_a_snapshot_keeps_the_strategy(tmp_path):
    cluster = [pool_of(also=THREE_ZONES), node_class(), *ONE_IN_EACH]
    path = saved(tmp_path, *cluster, *web("a", "b", "c", strategy=rolling(maxUnavailable=1), **APART))
    (snapshot := tmp_path / "snapshot.json").write_text(poolfit("snapshot", "-f", path).stdout)
    assert poolfit("drill", "Rollout", "-f", snapshot).stdout.startswith("Pass")


@pytest.mark.parametrize(
    ("kind", "strategy", "change", "nodes"),
    [
        ("Deployment", None, {}, 3),
        ("Deployment", None, {"paused": True}, 3),
        ("Deployment", rolling(maxUnavailable=1), {}, 2),
        ("Deployment", {"type": "Recreate"}, {}, 0),
        ("StatefulSet", None, {}, 2),
        ("StatefulSet", None, {"replicas": 5}, 3),
        ("StatefulSet", None, {"replicas": 2}, 1),
        ("StatefulSet", {"type": "OnDelete"}, {}, 3),
    ],
)
def test_the_old_pods_of_a_rollout_that_hangs_are_still_paid_for(kind, strategy, change, nodes, tmp_path):
    old, (new, *_) = (web("a", "b", "c", cpu=cpu, kind=kind, strategy=strategy) for cpu in ("1500m", "64"))
    new["spec"] |= change
    result = diff_of(old, new, tmp_path)
    assert result["settledNodes"] == {"before": 3, "after": nodes}
    assert "RolloutBlocked" not in {finding["code"] for finding in result["clearedFindings"]}


def test_a_rollout_that_may_hang_saves_nothing(tmp_path):
    old, (new, *_) = (web("a", "b", "c", cpu="1500m", **spec) for spec in ({}, {"nodeSelector": {"a": "b"}}))
    assert diff_of(old, new, tmp_path)["settledNodes"] == {"before": 3, "after": 3}


def diff_of(old, new, tmp_path):
    base = saved(tmp_path, node_class(), limited("6"), *map(machine, "abc"), *old)
    change = saved(tmp_path, new, name="new.yaml")
    return json.loads(poolfit("diff", "-f", base, "--with", change, "-o", "json").stdout)
