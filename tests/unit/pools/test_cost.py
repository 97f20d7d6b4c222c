import csv
from fractions import Fraction

import pytest

from poolfit.sources.karpenter_metrics import AVAILABLE, PRICE
from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    TYPE,
    ZONE,
    daemon_of,
    daemon_pod,
    findings,
    instance_catalog,
    karpenter_pool,
    node_class,
    pod,
    pool,
    ready_node,
    req,
    rows,
)
from tests.commands import explained, pool_status, poolfit, saved

BOTH = req(TYPE, "In", "m5.large", "c5.large")
SPOT = req(CAPACITY_TYPE, "In", "spot")
EVEN = {"cpu": "2", "memory": "8Gi", "pods": "10"}


def test_a_row_says_where_its_price_is_from():
    found = rows(
        pool_status([pool(req(TYPE, "In", "m5.large", "g7.2xlarge"), catalog={"region": "us-east-1"})])
    )
    sources = {"onDemand": "0.096", "source": "Listed", "spotSource": "Estimated"}
    assert found["m5.large"]["hourlyPrice"].items() >= sources.items()
    elsewhere = rows(pool_status([pool(req(TYPE, "In", "m5.large"), catalog={"region": "us-east-2"})]))
    assert elsewhere["m5.large"]["hourlyPrice"]["source"] == "Estimated"
    assert "hourlyPrice" not in found["g7.2xlarge"]


def test_the_cost_is_split_by_what_is_requested():
    quarter, half = {"cpu": "500m", "memory": "2Gi"}, {"cpu": "1", "memory": "4Gi"}
    objects = [ready_node(allocatable=EVEN), daemon_pod(requests=quarter), pod(requests=half)]
    assert pool_status([pool(BOTH), *objects, ready_node("empty", "c5.large")])["cost"] == {
        "hourly": "0.181",
        "daemonSets": "0.024",
        "free": "0.109",
        "priceSources": ["Estimated", "Listed"],
        "pricesAsOf": "2026-07-06",
    }


@pytest.mark.parametrize(
    "spot",
    [
        ready_node(labels={CAPACITY_TYPE: "spot"}),
        ready_node(group={"eks.amazonaws.com/nodegroup": "web", "eks.amazonaws.com/capacityType": "SPOT"}),
    ],
)
def test_a_spot_node_costs_the_spot_price(spot):
    status = pool_status(
        [spot, *([pool(BOTH)] if "karpenter.sh/nodepool" in spot["metadata"]["labels"] else [])]
    )
    assert status["cost"]["hourly"] == rows(status)["m5.large"]["hourlyPrice"]["spot"] != "0.096"


def test_a_node_with_no_price_is_counted_as_such_and_another_cloud_has_no_cost():
    assert pool_status([pool(BOTH), ready_node(), ready_node("b", "x9.new")])["cost"]["unpricedNodes"] == 1
    assert "cost" not in pool_status(
        [ready_node(instance_type="e2-medium", group={"cloud.google.com/gke-nodepool": "a"})]
    )


def test_room_is_stranded_where_none_of_the_pools_pods_fits():
    nodes = [ready_node(name, allocatable=EVEN) for name in "abc"]
    pods = [
        pod("wide", on="a", requests={"cpu": "1500m", "memory": "1Gi"}),  # leaves 500m and 7Gi: "deep" fits
        pod("deep", on="b", requests={"cpu": "100m", "memory": "7Gi"}),  # leaves 1900m and 1Gi: "wide" fits
        pod(
            "both", on="c", requests={"cpu": "1600m", "memory": "7Gi"}
        ),  # holds the least cpu and memory, no pod
    ]
    assert pool_status([pool(BOTH), *nodes, *pods])["usage"]["stranded"] == {
        "cpu": "400m",
        "memory": "1Gi",
        "pods": "9",
        "ephemeral-storage": "18181869946",
    }
    assert pool_status([pool(BOTH), *nodes])["usage"]["stranded"]["cpu"] == "0"


def metrics(folder, *series):
    """Each is a metric, a type, a zone's letter, a capacity type and a value."""
    lines = (
        f'{metric}{{instance_type="{name}",zone="us-east-1{zone}",capacity_type="{kind}"}} {value}\n'
        for metric, name, zone, kind, value in series
    )
    (folder / "metrics").write_text("".join(lines), encoding="utf-8")
    return "--karpenter-metrics", folder / "metrics"


def test_karpenters_prices_win_and_a_type_with_no_spot_price_has_no_spot_offering(tmp_path):
    flags = metrics(
        tmp_path, (PRICE, "m5.large", "a", "spot", 0.03), (PRICE, "m5.large", "a", "on-demand", 0.1)
    )
    objects = [karpenter_pool(BOTH, SPOT), node_class(), ready_node()]
    assert set(rows(pool_status(objects))) == {"m5.large", "c5.large"}
    status = pool_status(objects, *flags)
    assert set(rows(status)) == {"m5.large"}
    price = rows(status)["m5.large"]["hourlyPrice"]
    assert (price["onDemand"], price["spot"], price["source"]) == ("0.1", "0.03", "Karpenter")
    assert (status["cost"]["hourly"], status["cost"]["priceSources"]) == ("0.1", ["Karpenter"])


def test_a_shortage_is_named_as_such_and_a_node_in_another_zone_keeps_its_price(tmp_path):
    flags = metrics(
        tmp_path, (PRICE, "m5.large", "b", "on-demand", 0.1), (AVAILABLE, "m5.large", "b", "on-demand", 0)
    )
    narrow = karpenter_pool(
        req(TYPE, "In", "m5.large"), req(ZONE, "In", "us-east-1b"), req(CAPACITY_TYPE, "In", "on-demand")
    )
    status = pool_status([narrow, node_class(), ready_node()], *flags)
    assert "just now, the offerings of m5.large are unavailable" in status["findings"][0]["message"]
    assert status["cost"]["hourly"] == "0.096"


def test_an_unavailable_offering_is_not_launched(tmp_path):
    flags = metrics(
        tmp_path, (PRICE, "m5.large", "a", "on-demand", 0.1), (AVAILABLE, "m5.large", "a", "on-demand", 0)
    )
    pinned = pod(on="", nodeSelector={ZONE: "us-east-1a", CAPACITY_TYPE: "on-demand"})
    objects = [karpenter_pool(BOTH), node_class(), pinned]
    assert explained(objects)["instanceTypes"] == ["c5.large", "m5.large"]
    assert explained(objects, *flags)["instanceTypes"] == ["c5.large"]


@pytest.mark.parametrize(
    ("zone", "cause"), [(None, "No such file"), ("-other-region", "any of the pool's zones")]
)
def test_metrics_that_cannot_be_used_fall_back_and_say_so(tmp_path, zone, cause):
    flags = (
        metrics(tmp_path, (PRICE, "m5.large", zone, "spot", 1))
        if zone
        else ("--karpenter-metrics", tmp_path / "x")
    )
    status = pool_status([karpenter_pool(BOTH, SPOT), node_class()], *flags)
    assert [row["hourlyPrice"]["source"] for row in status["capacity"]] == ["Listed", "Listed"]
    assert any(cause in finding["message"] for finding in findings(status, "AssumptionMade"))


def test_only_a_catalog_with_spot_prices_takes_spot_offerings_away():
    def status(price, **spec):
        def entry(name, price):
            offerings = [{"zone": "z", "price": "2"}, {"zone": "z", "capacityType": "spot", "price": price}]
            return {"name": name, "capacity": EVEN, "offerings": offerings}

        catalog = instance_catalog(entry("a", price), entry("b", None))
        catalog["spec"] |= spec
        return pool_status([pool(SPOT, catalog={"source": "InstanceCatalog", "name": "metal"}), catalog])

    assert (list(rows(status(None))), list(rows(status("1")))) == (["a", "b"], ["a"])
    assert rows(status("1"))["a"]["hourlyPrice"] == {"onDemand": "2", "spot": "1", "source": "Imported"}
    assert "pricesAsOf" not in status("1")["cost"]
    assert status("1", pricesAsOf="2026-03-04")["cost"]["pricesAsOf"] == "2026-03-04"


@pytest.mark.parametrize(
    ("order", "resource"), [("price-per-core", "cpu_cores"), ("price-per-gib", "memory_bytes")]
)
@pytest.mark.parametrize("reverse", [(), ("--reverse",)])
def test_sorting_by_price_per_available_unit(tmp_path, order, resource, reverse):
    source = saved(tmp_path, pool(req(FAMILY, "In", "t3", "c5", "r5", "g6e")), daemon_of("1Gi"))
    found = list(
        csv.DictReader(
            poolfit("report", "-f", source, "-o", "csv", "--sort", order, *reverse).stdout.splitlines()
        )
    )
    ranked = [row for row in found if row["usable"] == "true" and row["price_source"]]
    each = [
        Fraction(row["on_demand_hourly_dollars"]) / Fraction(row[f"available_{resource}"]) for row in ranked
    ]
    assert each == sorted(each, reverse=bool(reverse))
    assert 20 < len(ranked) < len(found)
    assert found[: len(ranked)] == ranked


@pytest.mark.parametrize("view", [(), ("general",), ("-o", "html")])
def test_every_view_shows_a_month_and_the_age_of_its_prices(tmp_path, view):
    objects = pool(BOTH), ready_node(allocatable=EVEN), daemon_pod(requests={"cpu": "500m", "memory": "2Gi"})
    text = poolfit("report", "-f", saved(tmp_path, *objects), *view).stdout
    assert [
        part for part in ("$70.08", "$17.52", "$52.56", "of 2026-07-06", "months old") if part not in text
    ] == []
