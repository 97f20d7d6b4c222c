import pytest

from poolfit.schema import InvalidObject
from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    REGION,
    SIZE,
    TYPE,
    VCPUS,
    ZONE,
    address,
    alarms,
    analysis_of,
    cluster_of,
    condition,
    daemon_of,
    daemon_set,
    findings,
    node,
    pod,
    pool,
    report,
    req,
    rows,
    three_families,
)
from tests.specs import REFUSED, SENSELESS

M5 = req(TYPE, "In", "m5.large")
GPU_NAME = "karpenter.k8s.aws/instance-gpu-name"


WITHOUT_NODES = {
    "Ready": "True",
    "MinValuesSatisfied": "True",
    "DaemonSetsFit": "True",
    "PredictionAccurate": "Unknown",
}


def verdicts(status):
    return {entry["type"]: entry["status"] for entry in status["conditions"]}


@pytest.mark.parametrize(
    ("requirements", "sizes"),
    [
        ([req(VCPUS, "Lt", "8")], {"large", "xlarge"}),
        ([req(VCPUS, "Lte", "8"), req(VCPUS, "Gt", "2")], {"xlarge", "2xlarge"}),
        ([req(VCPUS, "Gte", "96"), req(SIZE, "NotIn", "metal")], {"24xlarge"}),
        ([req("karpenter.k8s.aws/instance-hypervisor", "In", "")], {"metal"}),
        ([req("beta.kubernetes.io/instance-type", "In", "m5.large")], {"large"}),
        ([M5, req(GPU_NAME, "DoesNotExist"), req("team", "In", "a")], {"large"}),
        ([M5, req(GPU_NAME, "NotIn", "t4")], {"large"}),
        ([req(GPU_NAME, "Exists")], set()),
        ([req("karpenter.k8s.aws/instance-gpu-count", "Lt", "1")], set()),
        ([req(ZONE, "In", "us-east-1e")], set()),
        ([req(ZONE, "In", "us-east-1z")], set()),
    ],
)
def test_matching_types(requirements, sizes):
    assert set(rows(report(pool(req(FAMILY, "In", "m5"), *requirements)))) == {f"m5.{size}" for size in sizes}


def test_a_broad_pool_with_a_few_types_too_small_is_healthy():
    status = report(pool(req(FAMILY, "Exists", minValues=10)), daemon_set(requests={"memory": "512Mi"}))
    assert 1300 < status["instanceTypes"]["usable"] < status["instanceTypes"]["matching"]
    assert alarms(status) == []
    assert status["summary"] == "OK"
    assert verdicts(status) == WITHOUT_NODES
    assert len(findings(status, "InstanceTypesUnusable")) == 1


def test_a_daemon_that_crowds_out_a_family_violates_min_values():
    status = report(three_families(), daemon_of("4Gi"))
    expected = {"key": FAMILY, "required": 3, "available": 2, "satisfied": False, "values": ["m5", "r5"]}
    assert status["minValues"] == [expected | {"karpenterAvailable": 2, "policy": "Strict"}]
    assert verdicts(status) == WITHOUT_NODES | {"MinValuesSatisfied": "False"}
    assert status["summary"] == "instance-family: 2 of 3"
    (finding,) = findings(status, "MinValuesUnsatisfied")
    assert (finding["severity"], finding["subject"]) == ("Error", "NodePool/general")
    assert "c5.large has 3114Mi of allocatable memory and they need 4096Mi" in finding["message"]
    assert "default/agent" in finding["message"]


def test_best_effort_lowers_the_severity_and_nothing_else():
    status = report(three_families(minValuesPolicy="BestEffort"), daemon_of("4Gi"))
    assert findings(status, "MinValuesUnsatisfied")[0]["severity"] == "Warning"
    assert verdicts(status)["MinValuesSatisfied"] == "False"


@pytest.mark.parametrize(
    ("requirements", "values", "cause"),
    [
        (
            [M5, req(ZONE, "In", "us-east-1a", "us-east-1e", minValues=2)],
            ["us-east-1a"],
            "No allowed type is offered for us-east-1e",
        ),
        ([M5, req(FAMILY, "In", "m5", "c5", minValues=2)], ["m5"], "other requirements rule out c5"),
        ([M5, req(CAPACITY_TYPE, "NotIn", "spot", minValues=2)], ["on-demand"], "Allow more types"),
        ([req(FAMILY, "In", "m5", "m55", minValues=2)], ["m5"], "no m55 in the catalog for us-east-1"),
        ([req(FAMILY, "In", "m5", "m5", minValues=2)], ["m5"], "needs 2 values but has 1"),
        ([M5, req("team", "In", "a", "b", minValues=2)], [], "only labels that instance types carry"),
    ],
)
def test_min_values_counts_what_is_allowed_and_offered(requirements, values, cause):
    status = report(pool(*requirements))
    assert status["minValues"][0]["values"] == values
    assert cause in condition(status, "MinValuesSatisfied")["message"]


def test_min_values_has_one_row_per_key():
    status = report(
        pool(
            M5,
            req(FAMILY, "Exists", minValues=1),
            req(FAMILY, "NotIn", "c5", minValues=2),
            req(ZONE, "Exists", minValues=3),
        )
    )
    assert [(row["key"], row["required"], row["satisfied"]) for row in status["minValues"]] == [
        (FAMILY, 2, False),
        (ZONE, 3, True),
    ]


def test_the_requirement_that_removes_the_last_type_is_named():
    status = report(pool(req(FAMILY, "In", "m5"), req("kubernetes.io/arch", "In", "arm64")))
    (finding,) = findings(status, "NoUsableInstanceTypes")
    assert (
        "kubernetes.io/arch In [arm64] matches no type that the other requirements allow. Those have amd64"
        in finding["message"]
    )
    assert verdicts(status) == WITHOUT_NODES | {"DaemonSetsFit": "Unknown"}


def test_daemons_that_fit_nothing():
    status = report(pool(M5), daemon_of("64Gi"))
    assert alarms(status) == ["NoUsableInstanceTypes"]
    assert (verdicts(status)["DaemonSetsFit"], status["summary"]) == ("False", "DaemonSets fit no type")


def test_an_unusable_type_is_an_error_once_it_runs():
    two = pool(req(TYPE, "In", "c5.large", "m5.large"))
    assert alarms(report(two, daemon_of("4Gi"), node())) == []
    status = report(two, daemon_of("4Gi"), node(labels={TYPE: "c5.large"}))
    assert (alarms(status), verdicts(status)["DaemonSetsFit"]) == (["InstanceTypesUnusable"], "False")


def test_rows_list_the_types_that_run_and_then_the_smallest():
    assert list(rows(report(three_families(), node(labels={TYPE: "r5.large"})))) == [
        "r5.large",
        "c5.large",
        "m5.large",
    ]


IRELAND = {REGION: "eu-west-1", ZONE: "eu-west-1a"}


@pytest.mark.parametrize(
    ("manifests", "region", "assumed"),
    [
        ([pool(M5)], "us-east-1", [REGION]),
        ([pool(M5, req(ZONE, "In", "eu-central-1a"))], "eu-central-1", []),
        ([pool(M5, req("topology.k8s.aws/zone-id", "In", "euc1-az1"))], "eu-central-1", []),
        ([pool(M5, req(REGION, "In", "sa-east-1"))], "sa-east-1", []),
        ([pool(M5), node(labels=IRELAND)], "eu-west-1", []),
        ([pool(M5), node(pool="other", labels=IRELAND)], "eu-west-1", []),
        ([pool(M5, catalog={"region": "us-west-2"}), node(labels=IRELAND)], "us-west-2", []),
        ([pool(M5), node(labels={REGION: "us-gov-west-1", ZONE: "us-gov-west-1a"})], "us-gov-west-1", [ZONE]),
        ([pool(M5, req(ZONE, "In", "cn-north-1a"))], "cn-north-1", [ZONE]),
        ([pool(M5, req(ZONE, "In", "us-west-2-lax-1a"))], "us-west-2", [ZONE]),
        ([pool(M5, req(ZONE, "In", "us-west-1c")), node(labels={ZONE: "us-west-1c"})], "us-west-1", [ZONE]),
        (
            [pool(M5, req(CAPACITY_TYPE, "In", "reserved"), catalog={"region": "us-east-1"})],
            "us-east-1",
            [CAPACITY_TYPE],
        ),
    ],
)
def test_what_the_catalog_cannot_know_is_assumed_aloud_and_raises_no_alarm(manifests, region, assumed):
    status = report(*manifests)
    assert status["resolved"]["region"] == region
    assert [finding["key"] for finding in findings(status, "AssumptionMade")] == assumed
    assert (list(rows(status)), alarms(status)) == (["m5.large"], [])


def test_usage_sums_the_pools_nodes_and_their_unfinished_pods():
    leaving = node("node-2")
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    one_core = {"cpu": "1"}
    status = report(
        pool(M5, limits={"cpu": "10", "nodes": 4}),
        node(),
        leaving,
        node("elsewhere", pool="other"),
        pod("web", resources={"requests": {"cpu": "250m", "memory": "64Mi"}}),
        pod("agent", owner="DaemonSet", requests={"cpu": "100m"}),
        pod("static", on="node-2", owner="Node", requests={"cpu": "10m"}),
        pod("done", phase="Succeeded", requests=one_core),
        pod("failed", phase="Failed", requests=one_core),
        pod("pending", on="", requests=one_core),
        pod("foreign", on="elsewhere", requests=one_core),
    )
    assert status["usage"] == {
        "nodes": 2,
        "capacity": {"cpu": "4", "memory": "15200Mi", "pods": "58"},
        "allocatable": {"cpu": "3860m", "memory": "14000Mi", "pods": "58"},
        "daemonRequests": {"cpu": "110m", "memory": "0", "pods": "2"},
        "workloadRequests": {"cpu": "250m", "memory": "64Mi", "pods": "1"},
        "free": {"cpu": "3500m", "memory": "13936Mi", "pods": "55"},
        "stranded": {"cpu": "0", "memory": "0", "pods": "0"},
        "remainingLimits": {"cpu": "8", "nodes": "3"},
    }


@pytest.mark.parametrize(("uid", "cpu"), [("", "1"), ("1234", "0")])
def test_only_a_pod_without_a_uid_is_defaulted(uid, cpu):
    manifest = pod(resources={"limits": {"cpu": "1"}})
    manifest["metadata"]["uid"] = uid
    assert report(pool(M5), node(), manifest)["usage"]["workloadRequests"]["cpu"] == cpu


@pytest.mark.parametrize(("manifest", "field"), (REFUSED | SENSELESS).values(), ids=REFUSED | SENSELESS)
def test_an_invalid_spec_is_not_ready_and_names_the_field(manifest, field):
    status = report(manifest)
    judged = ("MinValuesSatisfied", "DaemonSetsFit", "PredictionAccurate")
    assert verdicts(status) == {"Ready": "False", **dict.fromkeys(judged, "Unknown")}
    assert condition(status, "Ready")["message"].startswith(f"{field}: ")


def test_a_daemon_that_cannot_be_read_is_named_on_the_pool():
    cluster = cluster_of(pool(M5, catalog={"region": "us-east-1"}), daemon_set(requests={"cpu": "1"}))
    broken = daemon_set(requests={"cpu": "1e400"})
    with pytest.raises(InvalidObject):
        cluster.put(*address(broken), broken)
    status = analysis_of(cluster).reports["general"].to_json()
    assert [finding["subject"] for finding in status["findings"]] == ["DaemonSet/default/agent"]
    assert status["daemonSetOverhead"]["daemonSets"] == []
