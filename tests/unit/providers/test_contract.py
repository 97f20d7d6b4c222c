"""What holds for every provider."""

import json

import pytest

from poolfit.providers.registry import PROVIDERS
from poolfit.quantities import Quantity
from tests.builders import (
    TYPE,
    alarms,
    claiming,
    condition,
    daemon_of,
    deployment,
    findings,
    ready_node,
    req,
    rows,
    zonal_volume,
)
from tests.clouds import AUTO, AZURE, CLOUDS, EC2, GCP, imported, machine_types
from tests.commands import output_of, pool_status, poolfit, saved
from tests.placement import bound
from tests.verdicts import item_of, unready, verdict_of, web

every_cloud = pytest.mark.parametrize("cloud", CLOUDS.values(), ids=CLOUDS)


def cluster(cloud, *more, min_values=3, **spec):
    requirements = req(TYPE, "In", *cloud.types), req(cloud.family_key, "Exists", minValues=min_values)
    return [cloud.pool(*requirements), cloud.node_class(**spec), *cloud.catalogs(), *more]


def verdict(cloud, workload, *more, **spec):
    return verdict_of(item_of(cluster(cloud, workload, *more, min_values=1, **spec), "deploy/web"))


def test_every_provider_is_held_to_it():
    assert {provider.node_class.kind for provider in PROVIDERS} == CLOUDS.keys()


@every_cloud
def test_an_empty_pool_has_its_types_and_no_alarm(cloud):
    status = pool_status(cluster(cloud))
    assert (tuple(rows(status)), alarms(status)) == (cloud.types, [])
    assert condition(status, "MinValuesSatisfied")["status"] == "True"
    for row in status["capacity"]:
        figures = [Quantity(row[name]["memory"]) for name in ("allocatable", "capacity", "advertised")]
        assert figures == sorted(set(figures))
        assert Quantity(row["allocatable"]["memory"]) <= Quantity(row["expectedAllocatable"]["memory"])


@every_cloud
def test_a_daemon_set_that_breaks_min_values_fails_diff(cloud, tmp_path):
    change = saved(tmp_path, daemon_of("3500Mi"))
    (error,) = (
        f
        for f in output_of("diff", cluster(cloud), "--with", change)["newFindings"]
        if f["severity"] == "Error"
    )
    assert (error["code"], error["key"]) == ("MinValuesUnsatisfied", cloud.family_key)


@every_cloud
def test_explain_goes_by_size_and_by_the_providers_labels(cloud):
    assert verdict(cloud, deployment(requests={"memory": "10Gi"})) == "NeedsNode"
    own = {"karpenter.sh/nodepool": "general"}
    assert verdict(cloud, deployment(requests={"memory": "16Gi"}, nodeSelector=own)) == "Blocked Size general"
    selecting = own | {cloud.family_key: "none"}
    assert verdict(cloud, deployment(nodeSelector=selecting)) == "Blocked Selector general"


@every_cloud
def test_the_class_sizes_the_disk(cloud):
    hungry = deployment(requests={"ephemeral-storage": "90Gi" if cloud is GCP else "150Gi"})
    item = item_of(cluster(cloud, hungry, min_values=1), "deploy/web")
    assert (item["cause"], cloud is EC2 or next(iter(cloud.disk_of_200)) in item["reason"]) == ("Size", True)
    assert verdict(cloud, hungry, **cloud.disk_of_200) == "NeedsNode"


@every_cloud
@pytest.mark.parametrize(("is_sold", "expected"), [(True, "NeedsNode"), (False, "Blocked Volume general")])
def test_a_zonal_volume_is_read_by_its_drivers_key(cloud, is_sold, expected):
    volume = zonal_volume(cloud.zone if is_sold else "elsewhere", key=cloud.disk_zone_key)
    assert verdict(cloud, deployment(**claiming()), volume) == expected


@every_cloud
def test_kubelet_config_gives_the_allocatable(cloud):
    row = rows(pool_status(cluster(cloud)))[cloud.types[1]]
    result = poolfit(
        *("kubelet-config", "general", "--instance-type", cloud.types[1], "-f", "-", "-o", "json"),
        stdin=json.dumps(cluster(cloud)),
    )
    kubelet = json.loads(result.stdout)
    withheld = Quantity(kubelet["kubeReserved"]["memory"]) + Quantity(
        kubelet["evictionHard"]["memory.available"]
    )
    assert Quantity(row["capacity"]["memory"]) - withheld == Quantity(row["allocatable"]["memory"])
    assert str(kubelet["maxPods"]) == row["allocatable"]["pods"]


@every_cloud
def test_a_node_is_preferred_to_the_model(cloud):
    place = {"topology.kubernetes.io/zone": cloud.zone}
    node = ready_node(instance_type=cloud.types[1], labels=place)
    del node["metadata"]["labels"]["topology.kubernetes.io/region"]
    status = pool_status(cluster(cloud, node))
    row = rows(status)[cloud.types[1]]
    assert (row["source"], row["allocatable"]["memory"]) == ("Observed", "7155392Ki")
    assert cloud.zone.startswith(status["resolved"]["region"])


@every_cloud
def test_a_snapshot_keeps_the_report_and_the_name_of_an_unknown_field(cloud):
    given = cluster(cloud, novelty="secret", **cloud.disk_of_200)
    snapshot, status = output_of("snapshot", given), pool_status(given)
    assert (pool_status([snapshot]), "secret" in json.dumps(snapshot)) == (status, False)
    assert any("spec.novelty" in finding["message"] for finding in findings(status, "AssumptionMade"))


@every_cloud
def test_a_class_that_is_not_ready_stops_the_pool(cloud):
    given = [cloud.pool(), unready(cloud.node_class()), *cloud.catalogs()]
    selecting = web(nodeSelector={"karpenter.sh/nodepool": "general"})
    assert verdict_of(item_of([*given, selecting])) == "Blocked PoolNotReady general"


@every_cloud
def test_a_broken_class_is_named_with_its_field(cloud):
    field = next(iter(cloud.disk_of_200))
    result = poolfit("check", "-f", "-", stdin=json.dumps(cluster(cloud, **{field: "big"})))
    assert (result.exit_code, f"{cloud.kind}/default: spec.{field}" in result.stderr) == (2, True)


@pytest.mark.parametrize("api_version", ["karpenter.sh/v1", "poolfit.dev/v1alpha1"])
def test_an_unknown_providers_class_is_not_modelled_as_anothers(api_version):
    pool = EC2.pool() | {"apiVersion": api_version}
    pool["spec"]["template"]["spec"]["nodeClassRef"] |= {"group": "example.com", "kind": "EC2NodeClass"}
    given = [pool, EC2.node_class(), ready_node(), web(cpu="9")]
    status = pool_status(given)
    assert (status["resolved"]["catalog"], status["resolved"]["profile"]) == ("Nodes", "None")
    assert (list(rows(status)), "cost" in status, item_of(given)["verdict"]) == (
        ["m5.large"],
        False,
        "Unknown",
    )


@pytest.mark.parametrize(
    ("cloud", "spec", "name", "most"),
    [
        (AZURE, {"maxPods": 10}, "pods", "10"),
        (AZURE, {"osDiskSizeGB": 30}, "ephemeral-storage", "30Gi"),
        (GCP, {"kubeletConfiguration": {"systemReserved": {"memory": "4Gi"}}}, "memory", "4Gi"),
    ],
)
def test_with_no_catalog_an_edited_class_still_sizes_the_next_node(tmp_path, cloud, spec, name, most):
    disk = {"ephemeral-storage": "120Gi"}
    given = [cloud.pool(), ready_node(instance_type=cloud.types[1], capacity=disk, allocatable=disk)]
    before, after = (rows(pool_status([*given, cloud.node_class(**s)]))[cloud.types[1]] for s in ({}, spec))
    assert (before["source"], after["source"]) == ("Observed", "Modelled")
    assert Quantity(after["allocatable"][name]) <= Quantity(most) < Quantity(before["allocatable"][name])
    change = saved(tmp_path, cloud.node_class(**spec))
    assert output_of("diff", [*given, cloud.node_class()], "--with", change)["pools"]


def test_types_that_are_unknown_are_not_said_to_match_nothing():
    pool = AZURE.pool()
    pool["spec"]["template"]["spec"]["nodeClassRef"] |= {"group": "example.com", "kind": "OtherNodeClass"}
    assert pool_status([pool])["summary"] == "No type judged"


@pytest.mark.parametrize(
    ("cloud", "driver", "expected"),
    [
        (AUTO, "ebs.csi.aws.com", "Unknown"),
        (AUTO, "ebs.csi.eks.amazonaws.com", "NeedsNode"),
        (EC2, "ebs.csi.aws.com", "NeedsNode"),
    ],
)
def test_auto_modes_nodes_lack_the_older_ebs_driver(cloud, driver, expected):
    assert verdict(cloud, deployment(**claiming()), *bound("data", driver=driver)).split()[0] == expected


@pytest.mark.parametrize(
    ("is_on", "tolerations", "expected"),
    [(True, [], "Unknown"), (True, [{"operator": "Exists"}], "NeedsNode"), (False, [], "NeedsNode")],
)
def test_a_taint_that_the_class_puts_on_gpu_nodes_is_never_a_yes(is_on, tolerations, expected):
    gpus = [{"guestAcceleratorType": "nvidia-l4", "guestAcceleratorCount": 1}]
    catalog = imported(machine_types("g2-standard-4", 4, 16384, accelerators=gpus))
    given = [GCP.pool(), GCP.node_class(autoGPUTaint=is_on), catalog, web(tolerations=tolerations)]
    assert item_of(given)["verdict"] == expected
