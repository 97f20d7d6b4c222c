import json
import re
import tracemalloc
import zipfile
from fractions import Fraction

import pytest

from devtools import generate_prices
from devtools.price_estimates import predecessor
from poolfit.instances.prices import PER_DOLLAR, price_of
from poolfit.providers.aws import ec2
from poolfit.providers.aws.prices import price_list

ON_DEMAND, SPOT = (None, "on-demand"), (None, "spot")
RATES = {None, "<5%", "5-10%", "10-15%", "15-20%", ">20%"}


def on_demand(region, name):
    return Fraction(price_list(region).types[name].by_offering[ON_DEMAND], PER_DOLLAR)


def test_a_listed_type_has_its_exact_prices_and_their_day():
    found = price_list("us-east-1")
    prices = found.types["m7i.large"]
    assert prices.by_offering == {ON_DEMAND: price_of("0.1008"), SPOT: price_of("0.044352")}
    assert (prices.source, prices.interruption_rate, found.as_of) == ("Listed", "15-20%", "2026-07-06")
    assert (prices.source_of("on-demand"), prices.source_of("spot")) == ("Listed", "Estimated")
    assert {"a1.large", "g4ad.xlarge"} <= found.types.keys()
    assert price_list("us-east-1") is found


@pytest.mark.parametrize("region", [*ec2.bundle().regions, "us-gov-west-1", "mx-central-1"])
def test_every_plain_type_has_a_sound_price_in(region):
    types = price_list(region).types
    assert [
        name for name in ec2.types_by_name() if re.match("[cmrtix][0-9]", name) and name not in types
    ] == []
    for prices in types.values():
        assert 0 < prices.by_offering.get(SPOT, 1e-6) <= prices.by_offering[ON_DEMAND]
        assert all(10**6 % price.denominator == 0 for price in prices.by_offering.values())
        assert prices.interruption_rate in RATES


def test_a_newer_family_is_estimated_from_its_predecessor_in_the_same_region():
    for region in ("us-east-1", "sa-east-1"):
        prices = price_list(region).types["r9g.large"]
        expected = on_demand(region, "r8g.large") * Fraction("1.07")
        assert (prices.source, set(prices.by_offering)) == ("Estimated", {ON_DEMAND, SPOT})
        assert abs(prices.by_offering[ON_DEMAND] / (expected * PER_DOLLAR) - 1) < Fraction(1, 1000)


def test_a_type_that_is_listed_only_elsewhere_is_estimated_at_the_region_s_level():
    assert price_list("af-south-1").types["m7i.large"].source == "Estimated"
    assert 1.25 < on_demand("af-south-1", "m7i.large") / on_demand("us-east-1", "m7i.large") < 1.4


def test_no_price_is_guessed_for_new_accelerators_or_for_spot_that_is_not_sold():
    types = price_list("us-east-1").types
    assert not {"g7.12xlarge", "p7-rubin.48xlarge", "trn2.48xlarge"} & types.keys()
    assert set(types["u7i-6tb.112xlarge"].by_offering) == {ON_DEMAND}


@pytest.mark.parametrize("region", ["eu-west-1", "ap-southeast-5", "mx-central-1"])
def test_any_other_region_is_all_estimated(region):
    assert {prices.source for prices in price_list(region).types.values()} == {"Estimated"}


@pytest.mark.parametrize(
    "region", ["cn-north-1", "us-iso-east-1", "eusc-de-east-1", "westeurope", "", "../types"]
)
def test_there_are_no_prices_for(region):
    assert price_list(region) is None


def test_one_region_takes_little_memory():
    tracemalloc.start()
    try:
        price_list.__wrapped__("eu-west-1")
        assert tracemalloc.get_traced_memory()[1] < 2 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "memory", "expected"),
    [
        ("m8g.large", 8, ("m7g.large", "1.07")),
        ("m8g.48xlarge", 768, ("m7g.xlarge", "51.36")),
        ("m8i.large", 8, ("m7i.large", "1.07")),
        ("m8gb.large", 8, ("m6in.large", "1.1449")),
        ("m7i-flex.large", 8, ("m7i.large", "1")),
        ("i7i.large", 16, ("i4i.large", "1.07")),
        ("p5.4xlarge", 256, ("p5.48xlarge", "0.125")),
        ("p6.48xlarge", 2048, None),
        ("m5.large", 8, None),
    ],
)
def test_the_predecessor_of(name, memory, expected):
    listed = dict.fromkeys(["m6g.large", "m7g.large", "m7gd.large", "m7i.large", "m6in.large"], 8)
    listed |= {"m7g.xlarge": 16, "i4i.large": 16, "p5.48xlarge": 2048}
    assert predecessor(name, Fraction(memory), listed) == (expected and (expected[0], Fraction(expected[1])))


def test_the_generator_reads_a_wheel_and_gives_the_same_bytes_each_time(tmp_path):
    linux = {"linux": {"ondemand": 0.1, "spot_avg": "0.040000", "pct_interrupt": "<5%"}}
    pricing = {"us-east-1": linux, "us-east-1-bos-1": linux, "eu-west-1": {"dedicated": {"ondemand": 9}}}
    pricing["us-west-1"] = {"linux": {"ondemand": 0.15}}
    with zipfile.ZipFile(tmp_path / "wheel", "w") as wheel:
        member = zipfile.ZipInfo("fixinventorydata/data/instances.json", (2025, 1, 2, 0, 0, 0))
        wheel.writestr(member, json.dumps({"aws": {"t4g.medium": {"memory": 4.0, "pricing": pricing}}}))
    members = generate_prices.build(
        "2026-01-02", {"t4g.medium": Fraction("0.2")}, generate_prices.read(tmp_path / "wheel"), ec2.bundle()
    )
    regions = ["regions/us-east-1", "regions/us-west-1"]
    assert set(members) == {"as-of", "types", *regions, "areas/us", "areas/any"}
    east, west = (dict(zip(members["types"].split(), members[r].split(), strict=True)) for r in regions)
    assert members["as-of"] == "2026-01-02"
    assert (east["t4g.medium"], east["t9g.medium"]) == ("L,200000,80000,<5%", "E,245009,98000,")
    assert west["t4g.medium"] == "E,300000,,"
    assert generate_prices.pack(members) == generate_prices.pack(dict(reversed(members.items())))
