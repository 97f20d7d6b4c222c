"""`poolfit catalog import`, InstanceCatalogs, and `poolfit report` on Karpenter's files."""

import json

import pytest
import yaml

from tests.builders import (
    CAPACITY_TYPE,
    SUBNETS,
    TYPE,
    ZONE,
    daemon_set,
    findings,
    followed,
    instance_catalog,
    karpenter_pool,
    node_class,
    pool,
    report,
    req,
    rows,
)
from tests.commands import poolfit, saved

M5 = req(TYPE, "In", "m5.large")


def test_report_reads_karpenters_objects_directly_and_names_a_bad_one(tmp_path):
    partial = node_class("al2@latest", kubelet={"kubeReserved": {"memory": "1Gi"}})
    objects = [karpenter_pool(M5), partial, karpenter_pool(req(TYPE, "In"), name="bad")]
    result = poolfit("report", "-o", "json", "-f", saved(tmp_path, *objects))
    summaries = {entry["name"]: entry["summary"] for entry in json.loads(result.stdout)["pools"]}
    assert summaries == {"bad": "Invalid spec.karpenterNodePoolRef.name", "general": "PartialKubeReserved"}
    assert (
        result.exit_code,
        "KarpenterNodePool/bad: spec.template.spec.requirements[0]" in result.stderr,
    ) == (2, True)


def machine(name, cpu, **fields):
    return {"name": name, "capacity": {"cpu": cpu, "memory": f"{cpu * 4}Gi"}, **fields}


METAL = {"source": "InstanceCatalog", "name": "metal"}


def test_an_instance_catalogs_own_labels_select_types_place_daemons_and_count_for_min_values():
    racks = [{"zone": "rack-1"}, {"zone": "rack-2"}]
    catalog = instance_catalog(
        machine("small", 4, labels={"vendor": "a"}, offerings=racks),
        machine("large", 64, labels={"vendor": "b"}, offerings=racks[:1]),
        machine("unlabelled", 8, offerings=racks),
        machine("unsold", 8, labels={"vendor": "c"}, offerings=[]),
    )
    status = report(
        pool(req("vendor", "Exists", minValues=3), req(ZONE, "Exists", minValues=2), catalog=METAL),
        catalog,
        daemon_set(requests={"cpu": "1"}, nodeSelector={"vendor": "b"}),
    )
    assert {name: row["available"]["cpu"] for name, row in rows(status).items()} == {
        "small": "4",
        "large": "63",
    }
    assert [(row["values"], row["satisfied"]) for row in status["minValues"]] == [
        (["rack-1", "rack-2"], True),
        (["a", "b"], False),
    ]
    assert (status["resolved"]["profile"], findings(status, "AssumptionMade")) == ("None", [])


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ({"name": "a", "capacity": {"cpu": 1}}, "spec.instanceTypes[1].capacity: needs cpu and memory"),
        (machine("a", 1, offerings=[{"price": 0.5}]), "spec.instanceTypes[1].offerings[0].price"),
        (machine("first", 2), "lists first twice"),
    ],
)
def test_a_bad_catalog_is_named_on_itself_and_on_its_pool(tmp_path, entry, fault):
    result = poolfit(
        "report", "-f", saved(tmp_path, pool(catalog=METAL), instance_catalog(machine("first", 1), entry))
    )
    assert (result.exit_code, result.stderr.count(fault)) == (2, 2)


def aws_type(name):
    return {
        "InstanceType": name,
        "SupportedUsageClasses": ["on-demand", "spot"],
        "SupportedVirtualizationTypes": ["hvm"],
        "ProcessorInfo": {"SupportedArchitectures": ["x86_64"], "Manufacturer": "Intel"},
        "VCpuInfo": {"DefaultVCpus": 2},
        "MemoryInfo": {"SizeInMiB": 8192},
        "EbsInfo": {"EbsOptimizedSupport": "default"},
        "NetworkInfo": {
            "DefaultNetworkCardIndex": 0,
            "NetworkCards": [{"MaximumNetworkInterfaces": 3}],
            "Ipv4AddressesPerInterface": 10,
            "EncryptionInTransitSupported": False,
        },
    }


def product(price, **attributes):
    plain = {
        "instanceType": "m9.large",
        "operatingSystem": "Linux",
        "tenancy": "Shared",
        "regionCode": "eu-west-1",
    }
    terms = {"OnDemand": {"term": {"priceDimensions": {"rate": {"pricePerUnit": {"USD": price}}}}}}
    return json.dumps({"product": {"attributes": plain | attributes}, "terms": terms})


def spot(price, day):
    quote = {"InstanceType": "m9.large", "AvailabilityZone": "eu-west-1a", "ProductDescription": "Linux/UNIX"}
    return quote | {"SpotPrice": price, "Timestamp": f"2026-01-0{day}T00:00:00+00:00"}


AWS_OUTPUT = {
    "types": {"InstanceTypes": [aws_type("m9.large"), aws_type("c9.large")]},
    "offerings": {
        "InstanceTypeOfferings": [
            {"InstanceType": "m9.large", "LocationType": "availability-zone", "Location": "eu-west-1a"}
        ]
    },
    "prices": {
        "PriceList": [
            product("0.1070000000"),
            product("0.2", operatingSystem="Windows"),
            product("0.3", regionCode="us-east-1"),
            product("0.4", capacitystatus="UnusedCapacityReservation"),
        ]
    },
    "spot": {"SpotPriceHistory": [spot("0.040000", 2), spot("0.090000", 1)]},
}


@pytest.fixture
def run_import(tmp_path):
    def run(*arguments, **replaced):
        for name, content in (AWS_OUTPUT | replaced).items():
            (tmp_path / f"{name}.json").write_text(json.dumps(content))
        return poolfit("catalog", "import", *tmp_path.iterdir(), *arguments)

    return run


def test_an_imported_catalog_has_zones_and_prices_and_is_modelled_as_ec2(run_import):
    result = run_import("--name", "metal")
    catalog = yaml.safe_load(result.stdout)
    assert (result.exit_code, result.stderr) == (0, "")
    assert {entry["name"]: entry["offerings"] for entry in catalog["spec"]["instanceTypes"]} == {
        "c9.large": [],
        "m9.large": [
            {"zone": "eu-west-1a", "capacityType": "on-demand", "price": "0.107"},
            {"zone": "eu-west-1a", "capacityType": "spot", "price": "0.04"},
        ],
    }
    manifest = pool(
        req("karpenter.k8s.aws/instance-generation", "Gt", "8"),
        req(CAPACITY_TYPE, "In", "spot"),
        catalog=METAL,
    )
    (row,) = report(manifest, catalog)["capacity"]
    assert [row["karpenterAllocatable"][name] for name in ("cpu", "memory", "pods")] == [
        "1930m",
        "6903Mi",
        "29",
    ]


def test_import_keeps_only_the_types_asked_for(run_import):
    (entry,) = json.loads(run_import("--only", "c*", "-o", "json").stdout)["spec"]["instanceTypes"]
    assert (entry["name"], run_import("--only", "z*").exit_code) == ("c9.large", 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"InstanceTypes": [{"InstanceType": "a.b"}]}, "InstanceTypes[0]: ProcessorInfo: is required"),
        ({"InstanceTypes": [7]}, "InstanceTypes[0]: cannot be read"),
        ({"PriceList": ["{"]}, "PriceList[0]: cannot be read"),
        ({"SpotPriceHistory": [spot("1e999999", 1)]}, "SpotPriceHistory[0]: cannot be read"),
        ({"InstanceTypeOfferings": [{"LocationType": "region"}] * 3}, "--location-type availability-zone"),
        (
            {"InstanceTypeOfferings": [{"InstanceType": "m9.large", "Location": None}]},
            "Location: is required",
        ),
        ({"Reservations": []}, "is no AWS CLI output"),
    ],
)
def test_import_names_a_bad_record_and_keeps_the_rest(run_import, content, message):
    result = run_import(extra=content)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 2
    assert "extra.json:1: " in line
    assert message in line
    assert len(yaml.safe_load(result.stdout)["spec"]["instanceTypes"]) == 2


@pytest.mark.parametrize(
    "requirement",
    [
        req(CAPACITY_TYPE, "In", "reserved"),
        req(ZONE, "In", "us-east-1b"),
        req("topology.k8s.aws/zone-id", "In", "use1-az2"),
    ],
)
def test_types_imported_without_offerings_are_in_the_subnets_and_reservations(requirement):
    result = poolfit(
        "catalog",
        "import",
        "-",
        "--name",
        "metal",
        stdin=json.dumps({"InstanceTypes": [aws_type("m9.large")]}),
    )
    reservations = [{"instanceType": "m9.large", "availabilityZone": "us-east-1b"}]
    manifest = node_class(status={"subnets": SUBNETS, "capacityReservations": reservations})
    status = followed(karpenter_pool(requirement), manifest, yaml.safe_load(result.stdout), catalog=METAL)
    assert list(rows(status)) == ["m9.large"]


def test_an_imported_type_has_the_features_that_its_record_gives(run_import):
    record = aws_type("m9.large")
    record["ProcessorInfo"]["SupportedFeatures"] = ["nested-virtualization"]
    record["NetworkInfo"] |= {"EnaSupport": "required", "NetworkCards": [{"MaximumNetworkInterfaces": 3}] * 2}
    result = run_import("--name", "metal", types={"InstanceTypes": [record]})
    assert yaml.safe_load(result.stdout)["spec"]["instanceTypes"][0]["ec2"] == {
        "networkInterfaces": 3,
        "addressesPerInterface": 10,
        "instanceStoreGB": 0,
        "otherCards": [3],
        "ena": True,
        "nestedVirtualization": True,
    }
