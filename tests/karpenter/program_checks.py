"""Tests of the Go program and of Karpenter's CRDs. They need Go, so `make karpenter` runs them."""

import gzip
import json
import random

import pytest

from devtools.control_plane import ControlPlane
from poolfit.cluster.kinds import KINDS
from tests.builders import (
    TYPE,
    container,
    daemon_of,
    deployment,
    karpenter_pool,
    kind_of,
    limit_range,
    node_class,
    pool,
    ready_node,
    replica,
    req,
)
from tests.commands import output_of
from tests.karpenter.fixed import DRIFT_BASE, DRIFT_CHANGES, UNASKED_FIELDS
from tests.karpenter.program import ask, ranges_of
from tests.random_clusters.drift import template_hash
from tests.refused import CASES
from tests.settling import machine, pods_on, pool_of, steps
from tests.verdicts import whole

FIGURES = ("nodes", "hourlyCost")
POOL = [karpenter_pool(req(TYPE, "In", "m5.large", "m5.xlarge")), node_class()]


def test_it_names_the_node_claims_and_the_pods_that_get_none():
    workloads = deployment(replicas=2, requests={"cpu": "900m"}), deployment("huge", requests={"cpu": "9"})
    (((claim,), unplaced),) = (
        (a["nodeClaims"], a["unplaced"]) for a in ask("launch", [*POOL, daemon_of("1Gi"), *workloads])
    )
    assert (claim["instanceTypes"], claim["requests"]["cpu"], len(claim["pods"])) == (
        ["m5.xlarge"],
        "2100m",
        2,
    )
    assert "no instance type has enough resources" in unplaced["default/huge-0"]


def test_a_limit_stands_for_a_request_and_a_gated_pod_gets_no_node():
    limited = deployment(containers=[container(limits={"cpu": "3"})])
    gated = deployment("gated", requests={"cpu": "3"}, schedulingGates=[{"name": "wait"}])
    (answer,) = ask("launch", [*POOL, limited, gated])
    assert [claim["instanceType"] for claim in answer["nodeClaims"]] == ["m5.xlarge"]


@pytest.mark.parametrize(
    "manifest",
    [limit_range(), pool(), karpenter_pool(replicas=2), karpenter_pool(req(TYPE, "Foo", "m5.large"))],
    ids=["a LimitRange", "poolfit's pool", "a static pool", "a bad operator"],
)
def test_it_refuses_what_it_cannot_answer(manifest):
    with pytest.raises(RuntimeError, match=f"^error: -: {manifest['kind']}/"):
        ask("launch", [manifest, node_class()])


def test_it_settles_step_by_step_and_says_why_a_node_stays():
    nodes = [ready_node(name, labels={"karpenter.sh/registered": "true"}) for name in ("busy", "empty")]
    busy = replica(on="busy", requests={"cpu": "1"})
    (answer,) = ask("settle", [*POOL, *nodes, busy])
    assert [(step["reason"], step["removed"]) for step in answer["steps"]] == [("Empty", ["empty"])]
    assert [(n["name"], n["reasons"]) for n in answer["nodes"]] == [
        ("busy", ["Can't replace with a cheaper node"])
    ]


@pytest.mark.parametrize("seed", range(24))
def test_a_drill_replaces_as_many_nodes_at_once_and_the_empty_ones_first(seed):
    rng, now = random.Random(seed), "2027-01-04T12:30:00Z"
    budgets = [{"nodes": rng.choice(["1", "3", "10%", "20%", "35%"])} for _ in range(rng.randint(1, 2))]
    budgets += [{"nodes": "2", "schedule": "0 9 * * mon-fri", "duration": "8h"}] * rng.randint(0, 1)
    names = [f"n{number:02}" for number in range(rng.randint(6, 22))]
    empty = set(rng.sample(names, rng.randint(0, 2)))
    of_pool = pool_of(budgets=budgets, consolidateAfter="Never")
    nodes = [machine(name, labels={"karpenter.sh/registered": "true"}) for name in names]
    pods = pods_on(*sorted(set(names) - empty), cpu="1500m")
    flags = "--at", now, "--node-startup", "1s", "--node-drain", "5m"
    (ours,) = output_of("drill", whole(of_pool, *nodes, *pods), "Replace", *flags)["items"]
    for node in nodes:
        node["metadata"]["annotations"] = template_hash("earlier")
    (theirs,) = ask("burst", [of_pool, node_class(), *nodes, *pods], f"--now={now}")
    started = [name for step in theirs["steps"] for name in step["removed"]]
    assert ours["atOnce"] == len(started)
    of_pool["metadata"]["annotations"] = template_hash("now")
    in_order = [name for _, removed, _ in steps(of_pool, *nodes, *pods) for name in removed]
    assert [name in empty for name in in_order[: len(started)]] == [name in empty for name in started]


@pytest.mark.timeout(0)
def test_its_ranges_meet_those_that_another_program_has_recorded(reference_data, tmp_path):
    (prices := tmp_path / "prices").write_bytes(
        gzip.decompress((reference_data / "karpenter-prices.txt.gz").read_bytes())
    )
    cases = map(
        json.loads, gzip.decompress((reference_data / "karpenter-answers.jsonl.gz").read_bytes()).splitlines()
    )

    def is_apart(case, runs):
        ours = ranges_of(case["question"], case["items"], prices, runs)
        slack = 1e-4  # theirs have four decimals
        return any(ours[n][0] > case[n][1] + slack or case[n][0] > ours[n][1] + slack for n in FIGURES)

    small = (case for case in cases if case["name"] != "large")
    assert [case["name"] for case in small if is_apart(case, 1) and is_apart(case, 48)] == []


def test_some_change_is_asked_about_for_each_field_of_a_pool_and_a_class():
    def fields(schema):
        inner = schema.get("properties", {})
        nested = {"spec", "template", "metadata"} & inner.keys()
        return (inner.keys() - nested).union(*(fields(inner[name]) for name in nested))

    def changed(was, now):
        for name in (name for name in now if now[name] != was.get(name)):
            is_nested = name in ("spec", "template", "metadata")
            yield from changed(was[name], now[name]) if is_nested else [name]

    crds = (
        crd["spec"] for crd in ask("crds")[0] if crd["spec"]["names"]["kind"] in ("NodePool", "EC2NodeClass")
    )
    every = set().union(
        *(fields(crd["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]) for crd in crds)
    )
    bases = {manifest["kind"]: manifest for manifest in reversed(DRIFT_BASE)}
    asked = {name for m in DRIFT_CHANGES.values() for name in changed(bases[m["kind"]], m)}
    assert every - asked == UNASKED_FIELDS


@pytest.fixture(scope="module")
def plane():
    with ControlPlane(with_chart=False) as running:
        for crd in ask("crds")[0]:
            assert running.http.post(
                "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", json=crd
            ).is_success
        running.kubectl("wait", "--for=condition=Established", "crd", "--all")
        yield running


@pytest.mark.parametrize(("manifest", "field"), CASES.values(), ids=CASES)
def test_karpenters_crds_refuse_what_poolfit_says_that_they_do(plane, manifest, field):
    query = {"dryRun": "All", "fieldValidation": "Strict"}
    response = plane.http.post(KINDS[kind_of(manifest)].path, params=query, json=manifest | {"status": {}})
    assert response.status_code in ((400, 422) if field else (201,)), response.text
