import json

from poolfit.analysis.analyzer import Analyzer
from poolfit.analysis.blocked_workloads import BlockedWorkload
from poolfit.api.verdict import Cause
from poolfit.controller.publish.events import notices
from poolfit.controller.publish.metrics import BlockedCollector, Exported, PoolCollector
from poolfit.controller.publish.status import changed_fields, status_document
from poolfit.quantities import ResourceList
from tests.builders import (
    FAMILY,
    TYPE,
    analyse,
    cluster_of,
    condition,
    daemon_of,
    daemon_set,
    node,
    pod,
    pool,
    req,
    rows,
    three_families,
)

POOL = three_families(catalog={"region": "us-east-1"})


def document(*manifests, stored=None, now="then"):
    return status_document(analyse(*manifests), stored or {}, now)


def events(before, after):
    stored, report = document(*before), analyse(*after)
    return [(n.type, n.reason) for n in notices(stored, status_document(report, stored, "now"), report)]


def test_a_broad_pool_is_capped_with_the_running_types_first():
    status = document(
        pool(req(TYPE, "Exists", minValues=2)), node(labels={TYPE: "m5.24xlarge"}), daemon_set()
    )
    matching = status["instanceTypes"]["matching"]
    assert len(status["capacity"]) + status["omitted"]["capacity"] == matching
    assert len(status["minValues"][0]["values"]) + status["omitted"]["values"] == matching
    assert status["capacity"][0]["instanceType"] == "m5.24xlarge"
    assert "daemonSets" not in status["capacity"][0]


def test_a_broad_pool_has_rows_for_the_types_that_run_or_that_a_finding_names_unless_more_are_asked_for():
    broad = pool(req(FAMILY, "In", "m5", "c5"), catalog={"region": "us-east-1"})
    objects = broad, node(labels={TYPE: "m5.24xlarge"}), daemon_of("4Gi")
    report = Analyzer(most_rows=1).analyze(cluster_of(*objects).view()).reports["general"]
    assert list(rows(status_document(report, {}, "now"))) == ["m5.24xlarge", "c5.large"]
    assert len(status_document(analyse(*objects), {}, "now", 10)["capacity"]) == 10


def test_status_stays_under_64_kib_at_the_limits_of_the_schema():
    keys = [f"{'a' * 60}.{'b' * 60}.{'c' * 60}.{'d' * 60}/{'e' * 60}{index}" for index in range(99)]
    manifest = pool(req(FAMILY, "In", "m5", "c5"), *(req(key, "Exists", minValues=2) for key in keys))
    status = document(manifest, *(daemon_set(f"{'n' * 240}{index}") for index in range(200)))
    assert len(json.dumps(status)) < 64 * 1024
    assert len(status["minValues"]) == 99
    assert len(status["daemonSetOverhead"]["daemonSets"]) + status["omitted"]["daemonSets"] == 200
    assert status["omitted"]["findings"] > 0


def test_a_transition_time_moves_only_with_its_status():
    status = document(POOL, daemon_of("4Gi"), stored=document(POOL), now="now")
    assert condition(status, "MinValuesSatisfied")["lastTransitionTime"] == "now"
    assert condition(status, "DaemonSetsFit")["lastTransitionTime"] == "then"


def test_what_counts_as_a_change():
    stored = document(POOL, node())
    stored["conditions"].insert(0, {"type": "SomeoneElses", "status": "True"})
    assert changed_fields(document(POOL, node(), stored=stored, now="now"), stored) == set()
    assert changed_fields(document(POOL, node(), pod(), stored=stored), stored) == {"usage", "cost"}


def test_an_event_marks_each_finding_that_appears_or_clears():
    healthy, broken = [POOL], [POOL, daemon_of("4Gi")]
    assert events(healthy, broken) == [
        ("Warning", "MinValuesUnsatisfied"),
        ("Normal", "InstanceTypesUnusable"),
    ]
    assert events(broken, [POOL, daemon_of("5Gi")]) == []
    assert events(broken, [*broken, node(labels={TYPE: "c5.large"})]) == [
        ("Warning", "InstanceTypesUnusable")
    ]
    assert events(broken, healthy) == [
        ("Normal", "InstanceTypesUnusableCleared"),
        ("Normal", "MinValuesUnsatisfiedCleared"),
    ]


def test_an_invalid_spec_clears_no_finding():
    invalid = [three_families(catalog={"region": "nowhere"})]
    assert events([POOL, daemon_of("4Gi")], invalid) == [("Warning", "InvalidSpec")]
    assert events(invalid, invalid) == []
    assert events(invalid, [POOL]) == [("Normal", "InvalidSpecCleared")]


def test_metrics_are_in_base_units():
    manifest = three_families(limits={"cpu": "10"}, catalog={"region": "us-east-1"})
    report = analyse(manifest, daemon_of("4Gi"), node(), pod(requests={"cpu": "500m"}))
    families = PoolCollector({"general": Exported(report, frozenset({"m5.large"}), ResourceList())}).collect()
    samples = {
        (s.name.removeprefix("poolfit_"), *list(s.labels.values())[1:]): s.value
        for f in families
        for s in f.samples
    }
    expected = {
        ("nodepool_ready",): 1,
        ("nodepool_nodes",): 1,
        ("nodepool_min_values_required", FAMILY): 3,
        ("nodepool_min_values_available", FAMILY): 2,
        ("nodepool_min_values_violation", FAMILY): 1,
        ("nodepool_instance_types", "matching"): 3,
        ("nodepool_instance_types", "usable"): 2,
        ("nodepool_daemonset_overhead", "max", "memory", "bytes"): 4 * 2**30,
        ("nodepool_allocatable", "cpu", "cores"): 1.93,
        ("nodepool_requests", "workload", "cpu", "cores"): 0.5,
        ("nodepool_requests", "daemon", "cpu", "cores"): 0,
        ("nodepool_free", "pods", ""): 28,
        ("nodepool_limit_remaining", "cpu", "cores"): 8,
        ("nodepool_findings", "MinValuesUnsatisfied", "Error"): 1,
        ("instance_type_allocatable", "m5.large", "memory", "bytes"): 6903 * 2**20,
        ("instance_type_daemonset_overhead", "m5.large", "cpu", "cores"): 0.3,
        ("instance_type_available", "m5.large", "cpu", "cores"): 1.63,
    }
    assert {key: samples.get(key) for key in expected} == expected
    assert not any("c5.large" in key for key in samples)


def test_the_brief_has_the_conditions_the_alarms_and_the_codes_of_the_rest():
    conditions, error, rest = document(POOL, daemon_of("4Gi"))["brief"]
    assert conditions.startswith("Ready=True, MinValuesSatisfied=False, ")
    assert error.startswith("Error MinValuesUnsatisfied: ")
    assert rest == "Also under findings: InstanceTypesUnusable"
    assert "spec.catalog.region" in document(pool(catalog={"region": "nowhere"}))["brief"][1]


def test_a_shorter_table_of_types_shortens_nothing_else():
    report = analyse(POOL, daemon_of("4Gi"))
    whole, short = (status_document(report, {}, "now", rows) for rows in (64, 1))
    assert (short["capacity"], short["omitted"]["capacity"]) == (whole["capacity"][:1], 2)
    assert changed_fields(short, whole) == {"capacity", "omitted"}


def test_blocked_workloads_have_a_bounded_number_of_series_and_none_is_lost():
    blocked = [BlockedWorkload("Pod", f"team-{n // 2}", "web", Cause.SIZE, "", "") for n in range(1200)]
    (family,) = BlockedCollector(lambda: blocked).collect()
    counts = {sample.labels["namespace"]: sample.value for sample in family.samples}
    assert (len(counts), counts["team-0"], counts["_other"]) == (501, 2, 200)
