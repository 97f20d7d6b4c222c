import json
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolfit import Quantity
from poolfit.instances.eviction import withheld_bytes
from tests.builders import (
    TYPE,
    alarms,
    analysis_of,
    cluster_of,
    findings,
    instance_catalog,
    pool,
    report,
    req,
    rows,
)


def allocatable(name, **node):
    return rows(report(pool(req(TYPE, "In", name), node=node)))[name]["allocatable"]


@pytest.mark.parametrize(
    ("name", "cpu", "memory", "pods", "devices"),
    [  # From the instance type reference of aws/karpenter-provider-aws v1.14.
        ("t3.nano", "1930m", "74Mi", "4", {}),
        ("t4g.nano", "1930m", "15Mi", "4", {}),
        ("t3.medium", "1930m", "3246Mi", "17", {}),
        ("m5.large", "1930m", "6903Mi", "29", {}),
        ("m6g.large", "1930m", "6844Mi", "29", {}),
        ("g5.xlarge", "3920m", "14162Mi", "58", {"nvidia.com/gpu": "1"}),
        (
            "inf2.xlarge",
            "3920m",
            "14162Mi",
            "58",
            {"aws.amazon.com/neuron": "1", "aws.amazon.com/neuroncore": "2"},
        ),
        ("c5.4xlarge", "15890m", "27381Mi", "234", {}),
        ("m5.24xlarge", "95690m", "355262Mi", "737", {}),
        (
            "p5.48xlarge",
            "191450m",
            "1938410Mi",
            "100",
            {"nvidia.com/gpu": "8", "vpc.amazonaws.com/efa": "32"},
        ),
    ],
)
def test_default_allocatable(name, cpu, memory, pods, devices):
    storage = str(20 * 2**30 - 2**30 - 2147483680)
    assert allocatable(name) == {
        "cpu": cpu,
        "memory": memory,
        "pods": pods,
        "ephemeral-storage": storage,
        **devices,
    }


SETTINGS = {
    "maxPods leaves reserved memory alone": (
        {"kubelet": {"maxPods": 110}},
        {"pods": "110", "memory": "6903Mi"},
    ),
    "unless told otherwise": (
        {"kubelet": {"maxPods": 110}, "reserveMemoryFor": "MaxPods"},
        {"memory": "6012Mi"},
    ),
    "podsPerCore caps pods": ({"kubelet": {"podsPerCore": 5}}, {"pods": "10"}),
    "reserved ENIs hold no pods": ({"reservedENIs": 1}, {"pods": "20", "memory": "6903Mi"}),
    "all ENIs reserved": ({"reservedENIs": 3}, {"pods": "0"}),
    "a partial kubeReserved keeps the other defaults": (
        {"kubelet": {"kubeReserved": {"memory": "1Gi", "pid": "100"}}},
        {"cpu": "1930m", "memory": "6453Mi"},
    ),
    "systemReserved adds": ({"kubelet": {"systemReserved": {"cpu": "100m"}}}, {"cpu": "1830m"}),
    "only hard eviction counts": (
        {
            "kubelet": {
                "evictionHard": {"memory.available": "500Mi"},
                "evictionSoft": {"memory.available": "1Gi"},
            }
        },
        {"memory": "6503Mi"},
    ),
    "100% turns a signal off": (
        {"kubelet": {"evictionHard": {"memory.available": "100%"}}},
        {"memory": "7003Mi"},
    ),
    "hugepages come off memory": (
        {"capacity": {"hugepages-2Mi": "512Mi"}},
        {"memory": "6391Mi", "hugepages-2Mi": "512Mi"},
    ),
    "no VM overhead": ({"vmMemoryOverhead": "0%"}, {"memory": "7518Mi"}),
    "nothing falls below zero": ({"kubelet": {"kubeReserved": {"memory": "1Ti"}}}, {"memory": "0"}),
}


@pytest.mark.parametrize(("node", "expected"), SETTINGS.values(), ids=SETTINGS)
def test_settings_on_an_m5_large(node, expected):
    assert expected.items() <= allocatable("m5.large", **node).items()


MAX_110 = {"maxPods": 110}
ONLY_MEMORY = {"kubeReserved": {"memory": "1Gi"}}
ONLY_DISK_EVICTION = {"evictionHard": {"nodefs.available": "1Gi"}}

# The profile, its kubelet, what the node has, and what Karpenter assumes where that differs.
PROFILES = {
    "AL2 by default": ("AL2", {}, {"cpu": "1930m", "memory": "6903Mi", "pods": "29"}, {}),
    "AL2 drops the other reservations": (
        "AL2",
        ONLY_MEMORY,
        {"cpu": "2", "memory": "6453Mi"},
        {"cpu": "1930m"},
    ),
    "AL2 drops the other thresholds": ("AL2", ONLY_DISK_EVICTION, {"memory": "7003Mi"}, {"memory": "6903Mi"}),
    "AL2023 keeps them": (
        "AL2023",
        ONLY_DISK_EVICTION,
        {"memory": "6903Mi", "ephemeral-storage": "18Gi"},
        {},
    ),
    "bottlerocket#4472": ("Bottlerocket", MAX_110, {"memory": "6012Mi", "pods": "110"}, {}),
    "Bottlerocket has no podsPerCore": ("Bottlerocket", {"podsPerCore": 2}, {"pods": "29"}, {}),
    "Bottlerocket merges reservations": ("Bottlerocket", ONLY_MEMORY, {"cpu": "1930m"}, {}),
    "but not thresholds": ("Bottlerocket", ONLY_DISK_EVICTION, {"memory": "7003Mi"}, {"memory": "6903Mi"}),
    "Windows": (
        "Windows",
        {},
        {"memory": "6012Mi", "pods": "110", "vpc.amazonaws.com/PrivateIPv4Address": "9"},
        {},
    ),
    "Custom": ("Custom", MAX_110 | ONLY_DISK_EVICTION, {"memory": "6903Mi", "pods": "110"}, {}),
    "only the kubelet stops at zero": (
        "AL2023",
        {"systemReserved": {"cpu": "2"}},
        {"cpu": "0"},
        {"cpu": "-70m"},
    ),
}


@pytest.mark.parametrize(("profile", "kubelet", "real", "assumed"), PROFILES.values(), ids=PROFILES)
def test_profiles_on_an_m5_large(profile, kubelet, real, assumed):
    row = rows(report(pool(req(TYPE, "In", "m5.large"), node={"profile": profile, "kubelet": kubelet})))[
        "m5.large"
    ]
    assert real.items() <= row["allocatable"].items()
    assert (real | assumed).items() <= row["karpenterAllocatable"].items()


def on_other_cloud(profile, capacity, *, name="machine", version="1.34", **kubelet):
    spec = {
        "catalog": {"source": "InstanceCatalog", "name": "metal"},
        "node": {"profile": profile, "kubelet": kubelet},
    }
    cluster = cluster_of(pool(**spec), instance_catalog({"name": name, "capacity": capacity}))
    cluster.set_kubernetes_version(version)
    (row,) = analysis_of(cluster).reports["general"].to_json()["capacity"]
    assert "karpenterAllocatable" not in row
    return row["allocatable"]


@pytest.mark.parametrize(
    ("profile", "cpu", "memory", "options", "expected"),
    [
        ("GKE", 4, "16Gi", {}, {"cpu": "3920m", "memory": f"{16384 - 2663 - 100}Mi", "pods": "110"}),
        ("GKE", 1, "900Mi", {}, {"cpu": "940m", "memory": "545Mi"}),
        ("GKE", 2, "4Gi", {"name": "e2-medium"}, {"cpu": "940m", "ephemeral-storage": "47060071478"}),
        ("AKS", 8, "32Gi", {"maxPods": 30}, {"cpu": "7820m", "memory": f"{32768 - 650 - 100}Mi"}),
        ("AKS", 2, "4Gi", {}, {"cpu": "1900m", "memory": f"{4096 - 1024 - 100}Mi"}),
        ("AKS", 64, "8Gi", {"version": "1.28"}, {"cpu": "63260m", "memory": f"{8192 - 1843 - 750}Mi"}),
        ("None", 2, "4Gi", {}, {"cpu": "2", "memory": "4Gi", "pods": "110"}),
        ("None", 2, "4Gi", {"systemReserved": {"memory": "1Gi"}}, {"cpu": "2", "memory": "3Gi"}),
    ],
)
def test_other_clouds(profile, cpu, memory, options, expected):
    assert expected.items() <= on_other_cloud(profile, {"cpu": cpu, "memory": memory}, **options).items()


@pytest.mark.parametrize(("profile", "warned"), [("AL2", True), ("Windows", True), ("AL2023", False)])
def test_a_partial_kube_reserved_is_an_alarm_where_the_image_drops_the_rest(
    profile, warned
):  # karpenter#1518
    def status(**reserved):
        return report(
            pool(
                req(TYPE, "In", "m5.large"), node={"profile": profile, "kubelet": {"kubeReserved": reserved}}
            )
        )

    partial = status(memory="1Gi")
    assert alarms(partial) == ["PartialKubeReserved"] * warned
    assert all("70m of cpu" in finding["message"] for finding in findings(partial, "PartialKubeReserved"))
    assert alarms(status(memory="1Gi", cpu="70m", **{"ephemeral-storage": "1Gi"})) == []


def test_reserved_memory_that_ignores_max_pods():  # provider-aws#8497
    def status(**node):
        return report(pool(req(TYPE, "In", "m5.24xlarge"), node={"kubelet": MAX_110, **node}))

    def reserved(result):
        row = rows(result)["m5.24xlarge"]
        return str(
            Quantity(row["capacity"]["memory"]) - Quantity(row["allocatable"]["memory"]) - Quantity("100Mi")
        )

    (finding,) = findings(status(), "ReservationIgnoresMaxPods")
    assert (reserved(status()), finding["severity"]) == ("8362Mi", "Info")
    assert "reserves 8362Mi for 737 pods and runs at most 110" in finding["message"]
    for other in (status(reserveMemoryFor="MaxPods"), status(profile="Bottlerocket")):
        assert (reserved(other), findings(other, "ReservationIgnoresMaxPods")) == ("1465Mi", [])


@given(st.integers(0, 9999), st.integers(0, 2**46))
def test_percentages_round_as_the_kubelets_floats_do(hundredths, capacity):
    def float32(number):
        return struct.unpack("f", struct.pack("f", number))[0]

    text = f"{hundredths / 100:.2f}"
    assert withheld_bytes(f"{text}%", capacity) == int(capacity * float32(float32(float(text)) / 100))


def test_real_nodes_given_their_capacity(reference_data):
    nodes = json.loads((reference_data / "real-nodes.json").read_text())
    assert {node["profile"] for node in nodes} == {"AL2", "AL2023", "GKE", "AKS before 1.29"}
    for node in nodes:
        name, profile = node["instanceType"], node["profile"].split()[0]
        if profile.startswith("AL"):
            ours = allocatable(name, profile=profile, capacity=node["capacity"], kubelet=node["kubelet"])
        else:
            ours = on_other_cloud(profile, node["capacity"], name=name, version="1.28")
        for resource, amount in node["allocatable"].items():
            real, error = (
                Quantity(amount).milli_value,
                abs((Quantity(ours[resource]) - Quantity(amount)).milli_value),
            )
            if profile != "GKE" or resource != "memory":
                assert error == 0, (name, resource)
            else:
                assert error <= real / 1000, (name, resource)
