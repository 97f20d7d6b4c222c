import json
import math

import pytest

from poolfit.cluster.records.catalogs import read_catalog
from poolfit.quantities import Quantity
from tests.builders import (
    CAPACITY_TYPE,
    REGION,
    TYPE,
    ZONE,
    affinity,
    alarms,
    claiming,
    condition,
    daemon_set,
    deployment,
    findings,
    follower,
    instance_catalog,
    pool,
    ready_node,
    req,
    rows,
    zonal_volume,
)
from tests.clouds import AZURE, SKUS, imported, sku
from tests.commands import output_of, pool_status, poolfit, saved
from tests.verdicts import item_of, verdict_of

SKU, AKS = "karpenter.azure.com/sku-", "kubernetes.azure.com/"
NAMES = ("family", "series", "version", "gpu-count", "gpu-name", "storage-ephemeralos-maxsize")


def status_of(skus, *requirements, more=(), **spec):
    return pool_status([AZURE.pool(*requirements), AZURE.node_class(**spec), imported(skus), *more])


@pytest.fixture
def samples(reference_data):
    given = json.loads((reference_data / "azure-sku-api-samples.json").read_text())
    return {
        entry["sku"]: sku(
            entry["sku"], 0, 0, zones=entry["zones"], region=entry["region"], **entry["capabilities"]
        )
        for entry in given
        if entry["region"] == "southcentralus"
    }


def test_the_labels_of_real_skus(samples):
    found = {
        o.instance_type.name: o.instance_type.labels
        for o in read_catalog(imported([*samples.values()])).types
    }
    expected = {
        "Standard_B20ms": ("B", "Bms", "1", "0", None, "32"),
        "Standard_D128ds_v6": ("D", "Dds_v6", "6", "0", None, "7559"),
        "Standard_D2_v5": ("D", "D_v5", "5", "0", None, None),
        "Standard_DS2_v2": ("D", "DS_v2", "2", "0", None, "92"),
        "Standard_E4d_v5": ("E", "Ed_v5", "5", "0", None, "161"),
        "Standard_NC16as_T4_v3": ("N", "NCas_v3", "3", "1", "T4", "154"),
        "Standard_NC24ads_A100_v4": ("N", "NCads_v4", "4", "1", "A100", "274"),
    }
    assert {name: tuple(found[name].get(SKU + key) for key in NAMES) for name in expected} == expected
    for name, record in samples.items():
        able = {entry["name"]: entry["value"] for entry in record["capabilities"]}
        assert found[name][SKU + "memory"] == str(int(float(able["MemoryGB"]) * 1024))
        assert found[name][SKU + "networking-accelerated"] == able["AcceleratedNetworkingEnabled"].lower()
        assert found[name][SKU + "storage-premium-capable"] == able["PremiumIO"].lower()
        assert (found[name]["kubernetes.io/arch"] == "arm64") == (able["CpuArchitectureType"] == "Arm64")


def taxed(amount, brackets):
    """In floats, as the provider does it."""
    lows = (0, *brackets)
    return sum(
        max(min(amount, high) - low, 0) * rate
        for low, (high, rate) in zip(lows, brackets.items(), strict=False)
    )


def test_the_belief_in_real_skus(samples):
    found = rows(status_of([*samples.values()]))
    assert samples.keys() - found.keys() == {
        "Standard_A0",
        "Standard_B1s",
        "Standard_DC8s_v3",
        "Standard_M8-2ms",
    }
    for name, row in found.items():
        able = {entry["name"]: entry["value"] for entry in samples[name]["capabilities"]}
        cpus, gib = int(able["vCPUs"]), float(able["MemoryGB"])
        reserved = int(1024 * taxed(gib, {4: 0.25, 8: 0.2, 16: 0.1, 128: 0.06, math.inf: 0.02}))
        memory = int(gib) * 2**30 - math.ceil(int(gib) * 2**30 * 0.075) - (reserved + 750) * 2**20
        cpu = cpus * 1000 - round(1000 * taxed(cpus, {1: 0.06, 2: 0.04, 4: 0.02, math.inf: 0.01}))
        believed = {key: Quantity(value) for key, value in row["karpenterAllocatable"].items()}
        assert (believed["cpu"].milli_value, believed["memory"].value) == (cpu, memory), name
        assert (believed["pods"].value, believed["ephemeral-storage"].value) == (250, 128 * 10**9)


def test_the_node_that_boots_and_the_one_that_is_believed_in():
    (row,) = status_of([sku("Standard_F2", 2, 3.5)], maxPods=30)["capacity"]
    assert row["karpenterAllocatable"] == {
        "cpu": "1900m",
        "memory": str(3 * 2**30 - 241591911 - (896 + 750) * 2**20),
        "pods": "30",
        "ephemeral-storage": "128G",
    }
    assert (row["allocatable"]["memory"], row["allocatable"]["ephemeral-storage"]) == (
        "1669Mi",
        "129886128Ki",
    )


@pytest.mark.parametrize(
    ("requests", "expected"),
    [
        ({"memory": "1400Mi"}, "KarpenterEstimate"),
        ({"ephemeral-storage": "130G"}, "KarpenterEstimate"),
        ({"ephemeral-storage": "125G"}, None),
    ],
)
def test_a_pod_between_the_two(requests, expected):
    given = [
        AZURE.pool(),
        AZURE.node_class(),
        imported([sku("Standard_F2", 2, 3.5)]),
        deployment(requests=requests),
    ]
    assert item_of(given, "deploy/web").get("cause") == expected


RULED_OUT = {
    "one vCPU": (sku("Standard_B1ms", 1, 4), {}),
    "little memory": (sku("Standard_B2ats_v2", 2, 1), {}),
    "constrained": (sku("Standard_E8-4s_v5", 8, 64, vCPUsAvailable=4), {}),
    "confidential": (sku("Standard_DC4as_v5", 4, 16), {}),
    "the Basic tier": (sku("Basic_A3", 4, 7), {}),
    "an unknown GPU": (sku("Standard_NV8as_v4", 8, 28, GPUs=1), {"gpu": {"mode": "None"}}),
    "AMD's driver": (sku("Standard_NV8ads_V710_v5", 8, 32, GPUs=1), {}),
    "the image": (sku("Standard_NV6ads_A10_v5", 6, 55, GPUs=1), {"imageFamily": "AzureLinux"}),
    "encryption": (sku("Standard_D4_v3", 4, 16), {"security": {"encryptionAtHost": True}}),
    "local DNS": (sku("Standard_D2_v3", 2, 8), {"localDNS": {"mode": "Required"}}),
    "streaming": (
        sku("Standard_D4ps_v5", 4, 16, CpuArchitectureType="Arm64"),
        {"artifactStreaming": {"enabled": True}},
    ),
    "a restriction": (
        sku("Standard_D4_v3", 4, 16, restrictions=[{"type": "Location", "values": ["WestEurope"]}]),
        {},
    ),
}


@pytest.mark.parametrize(("record", "spec"), RULED_OUT.values(), ids=RULED_OUT)
def test_what_is_left_out(record, spec):
    usual = sku("Standard_NC4as_T4_v3", 4, 28, GPUs=1, EncryptionAtHostSupported=True)
    assert list(rows(status_of([record, usual], **spec))) == [usual["name"]]


def test_offerings_are_zonal_or_regional():
    closed = [{"type": "Zone", "restrictionInfo": {"locations": ["westeurope"], "zones": ["1"]}}]
    ultra = sku("Standard_D2s_v5", 2, 8, restrictions=closed)
    details = [
        {"Name": ["3"], "name": None, "capabilities": [{"name": "UltraSSDAvailable", "value": "True"}]}
    ]
    ultra["locationInfo"][0]["zoneDetails"] = details
    skus = [ultra, sku("Standard_D2_v2", 2, 7, zones="", LowPriorityCapable=False)]

    def zones(*requirements):
        return status_of(skus, req(ZONE, "Exists", minValues=1), *requirements)["minValues"][0]["values"]

    assert zones() == ["0", "westeurope-2", "westeurope-3"]
    assert zones(req("karpenter.azure.com/placement-scope", "In", "regional")) == ["0"]
    assert zones(req(SKU + "storage-ultra-ssd", "In", "true")) == ["westeurope-3"]
    for key in (CAPACITY_TYPE, AKS + "scalesetpriority"):
        assert list(rows(status_of(skus, req(key, "In", "spot")))) == ["Standard_D2s_v5"]


def test_a_disk_in_no_zone_needs_a_regional_node():
    volume = zonal_volume("", key=AZURE.disk_zone_key)
    rest = [AZURE.node_class(), *AZURE.catalogs(), volume, deployment(**claiming())]
    pools = AZURE.pool(), AZURE.pool(req(ZONE, "In", AZURE.zone))
    assert [item_of([each, *rest], "deploy/web")["verdict"] for each in pools] == ["NeedsNode", "Blocked"]


def test_daemons_land_by_the_labels_of_aks_and_of_the_class():
    daemons = [
        daemon_set("managed", affinity=affinity([req(AKS + "cluster", "Exists")])),
        daemon_set("ubuntu", nodeSelector={AKS + "os-sku": "Ubuntu"}),
        daemon_set("fips", nodeSelector={AKS + "fips_enabled": "true"}),
    ]
    found = [
        status_of(SKUS, more=daemons, **spec)["capacity"][0]["daemonSets"]
        for spec in ({}, {"imageFamily": "AzureLinux", "fipsMode": "FIPS"})
    ]
    assert found == [["default/managed", "default/ubuntu"], ["default/fips", "default/managed"]]


def azure_node(**options):
    return ready_node(
        instance_type="Standard_D2s_v5", labels={REGION: "westeurope", ZONE: AZURE.zone}, **options
    )


def test_the_pod_count_is_assumed_until_a_node_shows_it():
    for nodes, pods, notes in (([], "250", 1), ([azure_node(capacity={"pods": "30"})], "30", 0)):
        status = status_of(SKUS, more=nodes)
        row, keys = rows(status)["Standard_E2s_v5"], [finding.get("key") for finding in status["findings"]]
        assert (row["allocatable"]["pods"], row["karpenterAllocatable"]["pods"], keys.count("maxPods")) == (
            pods,
            pods,
            notes,
        )


@pytest.mark.parametrize("nodes", [[], [azure_node()]])
def test_with_no_catalog_the_rest_is_unknown_and_one_command_mends_it(nodes):
    given = [
        AZURE.pool(req(SKU + "family", "In", "D")),
        AZURE.node_class(),
        *nodes,
        deployment(requests={"cpu": 6}),
    ]
    status, item = pool_status(given), item_of(given, "deploy/web")
    assert (len(rows(status)), alarms(status), condition(status, "MinValuesSatisfied")["status"]) == (
        len(nodes),
        [] if nodes else ["AssumptionMade"],
        "Unknown",
    )
    assert status["summary"] == ("OK" if nodes else "No type judged")
    assert (item["verdict"], "| poolfit catalog import -" in item["reason"]) == ("Unknown", True)
    assert any("az vm list-skus" in finding["message"] for finding in findings(status, "AssumptionMade"))


def test_a_pool_takes_its_own_regions_catalog_and_no_error_rests_on_anothers():
    catalogs = imported([*SKUS, sku("Standard_D8s_v5", 8, 32, region="eastus")])["items"]
    given = [AZURE.pool(req(SKU + "cpu", "In", "8")), AZURE.node_class()]
    assert list(rows(pool_status([*given, *catalogs], "--region", "eastus"))) == ["Standard_D8s_v5"]
    for chosen, flags, severity in (
        (catalogs, ["--region", "westeurope"], "Error"),
        (catalogs, [], "Warning"),
    ):
        (finding,) = findings(pool_status([*given, *chosen], *flags), "NoUsableInstanceTypes")
        assert finding["severity"] == severity


@pytest.mark.parametrize("named", [[], [follower(catalog={"source": "InstanceCatalog", "name": "azure"})]])
def test_another_regions_catalog_gives_unknown_in_every_command(tmp_path, named):
    pool = AZURE.pool(req("topology.kubernetes.io/zone", "In", "brazilsouth-1"))
    given = [pool, AZURE.node_class(), imported(SKUS), *named, deployment(requests={"cpu": 1})]
    status, item = pool_status(given), item_of(given, "deploy/web")
    plan, sizes = output_of("plan", given), output_of("size", given, "deploy/web")
    assert (status["summary"], rows(status), alarms(status)) == ("No type judged", {}, ["AssumptionMade"])
    assert (plan["nodes"], sizes["items"], output_of("fix", given)["fixes"][0]["options"]) == ([], [], [])
    change = poolfit(
        "diff", "-f", saved(tmp_path, *given), "--with", "-", stdin=json.dumps(daemon_set())
    ).stdout
    assert ("is Unknown" in change.splitlines()[0], "is for westeurope" in change) == (True, True)
    assert (item["verdict"], plan["unplaced"][0]["verdict"]) == ("Unknown", "Unknown")
    for text in (
        status["findings"][0]["message"],
        item["reason"],
        plan["unplaced"][0]["message"],
        *sizes["notChecked"],
    ):
        assert "is for westeurope, and the pool is in brazilsouth" in text


def test_a_stated_catalog_wins_and_its_labels_stay_the_users():
    own = instance_catalog({"name": "own", "capacity": {"cpu": 2, "memory": "8Gi"}})
    stated = follower(catalog={"source": "InstanceCatalog", "name": "metal"})
    status = status_of(SKUS, req(AKS + "scalesetpriority", "In", "spot"), more=[own, stated])
    assert list(rows(status)) == ["own"]


def test_a_declared_agent_pool_has_the_rules_of_aks_and_any_size():
    selector = {"matchLabels": {AKS + "agentpool": "secret"}}
    declared = pool(req(TYPE, "In", "Standard_DC4as_v5"), nodeSelector=selector)
    given = [
        declared,
        imported([sku("Standard_DC4as_v5", 4, 16)]),
        deployment(nodeSelector=selector["matchLabels"]),
    ]
    assert pool_status(given)["resolved"]["profile"] == "AKS"
    assert verdict_of(item_of(given, "deploy/web")) == "NeedsNode"


def test_a_file_may_have_the_older_class():
    older = AZURE.node_class(maxPods=50) | {"apiVersion": "karpenter.azure.com/v1alpha2"}
    assert pool_status([AZURE.pool(), older, *AZURE.catalogs()])["capacity"][0]["capacity"]["pods"] == "50"
