"""`catalog import` for Azure and GCP, and prices from a CSV."""

import json

import pytest
import yaml

from tests.builders import CAPACITY_TYPE, req, rows
from tests.clouds import AZURE, MACHINE_TYPES, SKUS, imported, machine_types, run_import, sku
from tests.commands import pool_status, poolfit


def names(catalog):
    return [entry["name"] for entry in catalog["spec"]["instanceTypes"]]


def test_each_region_gets_a_catalog_unless_one_is_chosen():
    records = [*MACHINE_TYPES, *machine_types("n4-standard-2", 2, 8192, zones=["https://x/zones/us-east1-b"])]
    assert [item["metadata"]["name"] for item in imported(records)["items"]] == [
        "gcp-europe-west1",
        "gcp-us-east1",
    ]
    one = imported(records, "--region", "us-east1")
    assert (one["metadata"]["name"], one["spec"]["region"], names(one)) == (
        "gcp",
        "us-east1",
        ["n4-standard-2"],
    )
    assert imported(SKUS, "--name", "ec2", "--only", "*_D*")["metadata"]["name"] == "ec2"
    assert "did you mean" in run_import(records, "--region", "us-east2").stderr


def test_one_bad_record_is_named_and_stops_no_other():
    disk = {"resourceType": "disks", "name": "Premium_LRS"}
    result = run_import([disk, sku("Standard_D4_v3", "many", 8), 7, *SKUS])
    assert (result.exit_code, len(names(yaml.safe_load(result.stdout)))) == (2, 3)
    assert [line.split(": ")[2] for line in result.stderr.splitlines()] == ["Standard_D4_v3", "[2]"]


def test_two_clouds_are_refused(tmp_path):
    (tmp_path / "gcp.json").write_text(json.dumps(MACHINE_TYPES))
    result = run_import(SKUS, tmp_path / "gcp.json")
    assert (result.exit_code, "different clouds" in result.stderr) == (2, True)


TABLES = {
    "plain": b"instanceType,onDemand,spot\nStandard_D2s_v5,0.115,0.02\nStandard_E2s_v5,0.15,\n",
    "from a spreadsheet": (
        b"\xef\xbb\xbfInstance Type;On-Demand;Spot\r\n"
        b"standard_d2s_v5;$0,1150; 0,02\r\n;;\r\nStandard_E2s_v5;0,15"
    ),
    "with Excel's hint and exponents": (
        b"sep=;\r\narmSkuName;type;retailPrice;spot\r\nStandard_D2s_v5;Consumption;1.15E-01;2e-2\r\n"
        b"Standard_E2s_v5;Consumption;0.15\r\nStandard_E2s_v5;Consumption;0.150\r\n"
    ),
    "a row for each price": (
        b"type,region,capacityType,price\nStandard_D2s_v5,,on-demand,9\nStandard_D2s_v5,westeurope,,.115\n"
        b"Standard_D2s_v5,,spot,0.02\nStandard_E2s_v5,,,0.15\nStandard_E2s_v5,eastus,,9\n"
    ),
}


@pytest.mark.parametrize("content", TABLES.values(), ids=TABLES)
def test_prices_come_from_a_csv_and_a_size_without_one_is_still_sold(tmp_path, content):
    (tmp_path / "prices").write_bytes(content)
    catalog = imported(SKUS, "--prices", tmp_path / "prices", "--prices-as-of", "2026-03-01")
    found = rows(pool_status([AZURE.pool(), AZURE.node_class(), catalog]))
    assert found["Standard_D2s_v5"]["hourlyPrice"] == {
        "onDemand": "0.115",
        "spot": "0.02",
        "source": "Imported",
    }
    assert (found["Standard_E2s_v5"]["hourlyPrice"]["onDemand"], catalog["spec"]["pricesAsOf"]) == (
        "0.15",
        "2026-03-01",
    )
    assert len(rows(pool_status([AZURE.pool(req(CAPACITY_TYPE, "In", "spot")), catalog]))) == 3


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a,b\n1,2\n", "p.csv: its first line must name"),
        ("", "p.csv: its first line must name"),
        ("instanceType,onDemand,spot\n", "p.csv: has a header, and no row with a price"),
        ("type,price\nStandard_D2s_v5,\n", "p.csv: has a header, and no row with a price"),
        ("type,price\nStandard_D2s_v5,-1\n", "p.csv:2: Standard_D2s_v5: price: '-1' is no amount"),
        (
            "type,price\nStandard_D2s_v5,2\nStandard_D2s_v5,1\n",
            "p.csv:3: Standard_D2s_v5: price: is 1, but an",
        ),
        ("type,price\n,1\n", "p.csv:2: instanceType: is required"),
    ],
)
def test_a_bad_price_is_named(tmp_path, text, said):
    (tmp_path / "p.csv").write_text(text)
    result = poolfit("catalog", "import", "-", tmp_path / "p.csv", stdin=json.dumps(SKUS))
    assert (result.exit_code, said in result.stderr) == (2, True)
    assert ("instanceTypes" in result.stdout) == ("no row" not in said)
