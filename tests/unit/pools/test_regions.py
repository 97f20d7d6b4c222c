"""Where a pool's region comes from, and that a guessed one causes no Error."""

import json

import pytest

from poolfit.analysis.analyzer import Analyzer
from poolfit.cluster.regions import checked_region
from tests.builders import (
    FAMILY,
    REGION,
    TYPE,
    ZONE,
    address,
    analysis_of,
    cluster_of,
    daemon_of,
    deployment,
    karpenter_pool,
    node_class,
    pod,
    pool,
    ready_node,
    req,
    three_families,
    zonal_volume,
)
from tests.commands import output_of, poolfit, saved
from tests.verdicts import item_of, verdict_of

M5, TRN2 = req(FAMILY, "In", "m5"), req(FAMILY, "In", "trn2")
IRELAND = pool(M5, req(ZONE, "In", "eu-west-1a"), name="other")


def region_of(cluster, analyzer=None):
    """With a `?` if it is guessed."""
    report = analysis_of(cluster, analyzer).reports["general"]
    is_guessed = any(f.code == "AssumptionMade" and "--region" in f.message for f in report.findings)
    return report.resolved.region + "?" * is_guessed


def alarms(*manifests, region=None):
    cluster = cluster_of(*manifests)
    cluster.state_region(region)
    analysis = analysis_of(cluster)
    every = (*(f for report in analysis.reports.values() for f in report.findings), *analysis.findings)
    return {f"{f.severity} {f.code}": f.message for f in every if f.severity != "Info"}


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([], "us-east-1?"),
        ([IRELAND], "eu-west-1"),
        ([karpenter_pool(req("topology.k8s.aws/zone-id", "In", "usw2-az1"), name="other")], "us-west-2"),
        ([pool(M5, name="other", labels={REGION: "sa-east-1"})], "sa-east-1"),
        ([pool(M5, name="other", catalog={"region": "sa-east-1"})], "sa-east-1"),
        ([node_class(status={"subnets": [{"id": "subnet-1", "zone": "ap-south-1a"}]})], "ap-south-1"),
        ([pool(M5, req(ZONE, "NotIn", "eu-west-1a"), name="other")], "us-east-1?"),
        ([IRELAND, ready_node()], "us-east-1"),
        ([IRELAND, pool(M5, req(ZONE, "In", "us-west-2a", "us-west-2b"), name="third")], "us-west-2?"),
    ],
)
def test_a_pool_that_names_no_place_takes_the_region_of_the_others(others, expected):
    assert region_of(cluster_of(pool(M5), *others)) == expected


def test_a_stated_region_wins_over_all_but_the_pools_own_and_is_copied():
    cluster = cluster_of(pool(M5), ready_node(), pool(M5, name="own", catalog={"region": "sa-east-1"}))
    cluster.state_region("eu-west-1")
    reports = analysis_of(cluster.copy()).reports
    assert {name: report.resolved.region for name, report in reports.items()} == {
        "general": "eu-west-1",
        "own": "sa-east-1",
    }


def test_a_kept_analysis_follows_the_region():
    cluster, analyzer = cluster_of(pool(M5)), Analyzer()
    seen = [region_of(cluster, analyzer)]
    for step in (
        lambda: cluster.put(*address(IRELAND), IRELAND),
        lambda: cluster.state_region("us-west-2"),
        lambda: cluster.state_region(None),
        lambda: cluster.remove(*address(IRELAND)),
    ):
        step()
        seen.append(region_of(cluster, analyzer))
    assert seen == ["us-east-1?", "eu-west-1", "us-west-2", "eu-west-1", "us-east-1?"]


def test_a_misspelt_region_is_refused():
    assert checked_region("eu-west-1") == "eu-west-1"
    with pytest.raises(ValueError, match=r"did you mean eu-west-1\?"):
        checked_region("eu-wset-1")
    with pytest.raises(ValueError, match="there are af-south-1, "):
        checked_region("")
    result = poolfit("run", "--region", "eu-wset-1", "--listen", "no port")
    assert (result.exit_code, "eu-west-1?" in result.stderr) == (2, True)


def test_a_type_that_is_sold_elsewhere_is_a_warning_that_names_the_regions():
    ((code, message),) = alarms(pool(TRN2)).items()
    assert code == "Warning NoUsableInstanceTypes"
    assert all(word in message for word in ("us-east-2", "sa-east-1", "--region"))
    assert list(alarms(pool(TRN2), region="us-east-1")) == ["Error NoUsableInstanceTypes"]
    assert alarms(pool(TRN2), region="us-east-2") == {}


@pytest.mark.parametrize(
    ("manifests", "code"),
    [
        ([pool(req(FAMILY, "In", "m5", "trn2", minValues=2))], "MinValuesUnsatisfied"),
        ([pool(TRN2, req(ZONE, "Exists", minValues=2))], "MinValuesUnsatisfied"),
        ([pool(M5, req(REGION, "NotIn", "us-east-1"))], "NoUsableInstanceTypes"),
        ([pool(req(TYPE, "In", "m5.large", "x8aedz.large")), daemon_of("20Gi")], "NoUsableInstanceTypes"),
        ([pool(req(FAMILY, "In", "m5", "trn2")), deployment(requests={"cpu": "150"})], "WorkloadFitsNowhere"),
    ],
)
def test_what_another_region_could_mend_is_an_error_only_in_a_stated_one(manifests, code):
    guessed = alarms(*manifests)
    assert "--region" in guessed[f"Warning {code}"]
    assert not [name for name in guessed if name.startswith("Error")]
    assert f"Error {code}" in alarms(*manifests, region="us-east-1")


@pytest.mark.parametrize(
    ("manifests", "code"),
    [
        ([three_families(), daemon_of("5Gi")], "MinValuesUnsatisfied"),
        ([pool(M5, req(ZONE, "Exists", minValues=7))], "MinValuesUnsatisfied"),
        ([pool(TRN2, req(ZONE, "Exists", minValues=5))], "MinValuesUnsatisfied"),
        ([pool(req(FAMILY, "In", "trm2"))], "NoUsableInstanceTypes"),
        ([pool(TRN2), daemon_of("9Ti")], "NoUsableInstanceTypes"),
        ([pool(M5), deployment(requests={"cpu": "400"})], "WorkloadFitsNowhere"),
        ([pool(TRN2), pod(on="", requests={"cpu": "400"})], "WorkloadFitsNowhere"),
        ([pool(M5, limits={"cpu": "1"}), pod(on="")], "WorkloadBlocked"),
    ],
)
def test_what_fails_in_every_region_stays_an_error(manifests, code):
    assert "--region" not in alarms(*manifests)[f"Error {code}"]


@pytest.mark.parametrize(
    ("spec", "others"),
    [
        ({"nodeSelector": {FAMILY: "trn2"}}, []),
        ({"nodeSelector": {ZONE: "eu-west-1b"}}, []),
        ({"nodeSelector": {REGION: "us-gov-west-1"}}, []),
        (
            {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]},
            [zonal_volume("eu-west-1b")],
        ),
    ],
)
def test_a_pod_that_needs_another_region_is_unknown(spec, others):
    manifests = [pool(req(FAMILY, "In", "m5", "trn2")), pod(on="", **spec), *others]
    item = item_of(manifests)
    assert (item["verdict"], item["nearestPool"]) == ("Unknown", "general")
    assert "--region" in item["reason"]
    assert item["pools"][0].get("launchable") is None
    assert output_of("check", manifests)["passed"]


@pytest.mark.parametrize("zone", ["eu-west-1z", "us-east-1z"])
def test_a_zone_that_no_region_has_still_blocks(zone):
    selector = {ZONE: zone, "karpenter.sh/nodepool": "general"}
    item = item_of([karpenter_pool(M5), pod(on="", nodeSelector=selector)])
    assert verdict_of(item) == "Blocked Selector general"


@pytest.mark.parametrize(("family", "severity"), [("trn2", "Warning"), ("t3", "Error")])
def test_diff_agrees(tmp_path, family, severity):
    base = saved(tmp_path, pool(M5), deployment(requests={"cpu": "20"}))
    change = saved(tmp_path, pool(req(FAMILY, "In", family)), name="change.yaml")
    result = poolfit("diff", "-f", base, "--with", change, "-o", "json")
    found = {f["code"]: f["severity"] for f in json.loads(result.stdout)["newFindings"]}
    assert (found["WorkloadFitsNowhere"], result.exit_code) == (severity, int(severity == "Error"))
