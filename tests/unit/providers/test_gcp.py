import pytest

from poolfit.cluster.records.catalogs import read_catalog
from poolfit.quantities import Quantity
from tests.builders import deployment
from tests.clouds import GCP, imported, machine_types
from tests.commands import pool_status
from tests.verdicts import item_of

PREFIX = "karpenter.k8s.gcp/instance-"
GIB = 2**30
L4S = machine_types(
    "g2-standard-24",
    24,
    98304,
    accelerators=[{"guestAcceleratorType": "nvidia-l4", "guestAcceleratorCount": 2}],
)
WITH_SSDS = machine_types("c3-standard-8-lssd", 8, 32768, bundledLocalSsds={"partitionCount": 2})


def row_of(records, **spec):
    (row,) = pool_status([GCP.pool(), GCP.node_class(**spec), imported(records)])["capacity"]
    return row


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (machine_types("n2d-standard-8", 8, 32768), ("n2d", "standard", "8", "2", None, "amd64")),
        (machine_types("e2-medium", 2, 4096), ("e2", "medium", "medium", "2", None, "amd64")),
        (machine_types("t2a-standard-4", 4, 16384), ("t2a", "standard", "4", "2", None, "arm64")),
        (WITH_SSDS, ("c3", "standard", "8", "3", None, "amd64")),
        (L4S, ("g2", "standard", "24", "2", "1", "amd64")),
    ],
)
def test_labels(records, expected):
    (offered,) = read_catalog(imported(records)).types
    keys = (
        *(PREFIX + name for name in ("family", "shape", "size", "generation", "gpu-count")),
        "kubernetes.io/arch",
    )
    assert tuple(map(offered.instance_type.labels.get, keys)) == expected


def test_the_node_that_boots_and_the_one_that_is_believed_in():
    row = row_of(machine_types("n2-standard-8", 8, 32768))
    assert row["karpenterAllocatable"] == {
        "cpu": "7810m",  # 100m of it for kube-proxy
        "memory": str(32 * GIB - 2233382993 - (1024 + 819 + 819 + 983 + 100) * 2**20),
        "pods": "110",
        "ephemeral-storage": "49Gi",
    }
    assert (row["allocatable"]["cpu"], row["allocatable"]["ephemeral-storage"]) == ("7910m", "47060071478")


def test_the_kubelets_settings_replace_single_keys():
    kubelet = {"podsPerCore": 10, "kubeReserved": {"memory": "1Gi"}, "systemReserved": {"cpu": "40m"}}
    row = row_of(machine_types("e2-small", 2, 2048), kubeletConfiguration=kubelet)
    assert [row["allocatable"][name] for name in ("cpu", "memory", "pods")] == ["900m", "790Mi", "20"]
    assert row["karpenterAllocatable"]["cpu"] == "800m"


@pytest.mark.parametrize(
    ("disks", "believed"),
    [
        ([], 750 - 75 - 75),
        ([{"boot": True, "sizeGiB": 30}], 30 - 15 - 3),
        ([{"boot": True, "sizeGiB": 30}, {"category": "local-ssd", "sizeGiB": 375}], 375 - 50 - 37),
    ],
)
def test_storage_is_on_local_ssds_or_else_the_boot_disk(disks, believed):
    row = row_of(WITH_SSDS, disks=disks)
    real, theirs = (
        Quantity(row[side]["ephemeral-storage"]).value for side in ("allocatable", "karpenterAllocatable")
    )
    assert (theirs, 0 < theirs - real < 12 * GIB) == (believed * GIB, True)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (
            {
                "requests": {"nvidia.com/gpu": 1},
                "nodeSelector": {"cloud.google.com/gke-accelerator": "nvidia-l4"},
            },
            "NeedsNode",
        ),
        ({"requests": {"nvidia.com/gpu": 2}}, "Blocked"),
        ({"nodeSelector": {"disk-type.gke.io/pd-ssd": "true"}}, "Unknown"),
    ],
)
def test_karpenter_counts_one_gpu_and_disk_types_are_not_known(spec, expected):
    workload = deployment(**spec)
    resources = workload["spec"]["template"]["spec"]["containers"][0]["resources"]
    resources["limits"] = resources["requests"]
    assert (
        item_of([GCP.pool(), GCP.node_class(), imported(L4S), workload], "deploy/web")["verdict"] == expected
    )
