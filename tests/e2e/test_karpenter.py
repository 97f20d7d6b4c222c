"""The operator with no configuration: Karpenter's objects and node groups come and go."""

import json

import pytest

from tests.builders import (
    TYPE,
    daemon_set,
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
from tests.clouds import AUTO, AZURE, GCP
from tests.clusters import healthy_karpenter_cluster
from tests.e2e.api import eventually, run_poolfit
from tests.fields import columns

M5 = req(TYPE, "In", "m5.large")
EKS = {"eks.amazonaws.com/nodegroup": "web"}


def names(api):
    return [entry["metadata"]["name"] for entry in api.list("NodePool")]


def memory(api, name="general"):
    eventually(lambda: name in names(api), True)
    return rows(api.status(name))["m5.large"]["allocatable"]["memory"]


def test_a_cluster_with_only_karpenters_objects(api, karpenter, start_operator):
    created = api.create(karpenter_pool(M5), node_class("bottlerocket@latest", kubelet={"maxPods": 110}))
    offline = run_poolfit("report", "--kubeconfig", api.plane.admin_kubeconfig, "-o", "json")
    operator = start_operator()
    assert columns(api.plane.kubectl("get", "pf", "-o", "wide")) == {
        "NAME": "general",
        "READY": "True",
        "MINVALUES": "True",
        "TYPES": "1",
        "USABLE": "1",
        "NODES": "0",
        "DAEMON-CPU": "0",
        "DAEMON-MEMORY": "0",
        "FREE-CPU": "0",
        "FREE-MEMORY": "0",
        "PROFILE": "Bottlerocket",
        "REGION": "us-east-1",
        "SUMMARY": "OK",
    }
    assert (
        memory(api)
        == rows(json.loads(offline.stdout)["pools"][0])["m5.large"]["allocatable"]["memory"]
        == "6012Mi"
    )
    assert [api.get("KarpenterNodePool", "general"), api.get("EC2NodeClass", "default")] == created

    api.replace_spec(node_class(userData="#" * 200_000))  # one event that is longer than any line buffer
    eventually(lambda: memory(api), "6903Mi")
    api.patch("NodePool", "general", {"spec": {"node": {"vmMemoryOverhead": "0%"}}})
    api.replace_spec(karpenter_pool(req(TYPE, "In", "m5.large", "c5.large")))
    eventually(lambda: (memory(api), len(rows(api.status()))), ("7518Mi", 2))

    api.delete("NodePool", "general")
    eventually(lambda: memory(api), "6903Mi")
    api.delete("KarpenterNodePool", "general")
    eventually(lambda: names(api), [])
    eventually(lambda: operator.metric("poolfit_nodepool_ready"), None)
    assert ("Warning", "InvalidSpec") not in api.events()
    assert operator.metric("poolfit_errors_total") == 0


def test_karpenter_is_installed_and_removed_while_the_operator_runs(api, start_operator, karpenter_crds):
    operator = start_operator()
    for _ in range(2):
        karpenter_crds.install()
        api.create(node_class(), karpenter_pool(M5))
        assert memory(api) == "6903Mi"
        karpenter_crds.remove()
        eventually(lambda: names(api), [])
        eventually(lambda: operator.probe("/readyz"), 200)
    assert '"ERROR"' not in operator.log


def test_a_restart_of_the_api_server_is_not_taken_for_karpenters_removal(
    plane, api, karpenter, start_operator
):
    api.create(node_class(), karpenter_pool(M5))
    operator = start_operator()
    uid = api.get("NodePool", "general")["metadata"]["uid"]
    plane.api_server.kill()
    plane.start_api_server()
    api.replace_spec(node_class(kubelet={"kubeReserved": {"memory": "1Gi"}}))
    eventually(lambda: memory(api), "6453Mi")
    eventually(lambda: operator.probe("/readyz"), 200)
    assert (api.get("NodePool", "general")["metadata"]["uid"], api.events()) == (uid, [])


def test_a_healthy_cluster_with_real_daemon_pods_raises_no_alarm(
    api, karpenter, start_operator, controllers, scheduler
):
    # With rows asked for, it also lists every DaemonSet.
    operator = start_operator("--usage-interval", "0", "--status-capacity-rows", "1")
    api.create(*healthy_karpenter_cluster())
    eventually(lambda: names(api), ["general"])
    eventually(lambda: api.status()["usage"]["daemonRequests"]["pods"], "21")
    status = api.status()
    assert (status["summary"], {entry["status"] for entry in status["conditions"]}) == ("OK", {"True"})
    assert {
        row["source"] for row in status["daemonSetOverhead"]["daemonSets"] if row["name"] == "aws-node"
    } == {"Pod"}
    drift = operator.metric(
        "poolfit_instance_type_allocatable_drift", instance_type="m5.large", resource="memory"
    )
    assert drift == 7155392 * 2**10 - 6903 * 2**20


def test_a_daemon_with_no_room_on_a_packed_node(api, operator, controllers, scheduler):
    api.create(pool(M5), ready_node(), pod(requests={"cpu": "1900m"}), daemon_set(requests={"cpu": "100m"}))
    eventually(lambda: api.verdict("DaemonSetsFit"), "False")
    assert "node-1 is short by 70m of cpu" in findings(api.status(), "DaemonSetPodPending")[0]["message"]
    api.delete("Pod", "web")
    eventually(lambda: api.verdict("DaemonSetsFit"), "True")


def test_a_node_group_is_discovered_beside_a_users_pool_of_its_name(api, operator):
    (mine,) = api.create(pool(M5, name="web"))
    api.create(ready_node(group=EKS, image="Amazon Linux 2023.6"))
    assert (memory(api, "web-eks"), api.status("web-eks")["resolved"]["profile"]) == ("7155392Ki", "AL2023")
    api.delete("Node", "node-1")
    eventually(lambda: api.status("web-eks")["usage"]["nodes"], 0)
    assert memory(api, "web-eks") == "7155392Ki"  # by what its status has kept of the Node
    api.delete("NodePool", "web-eks")
    api.create(pool(M5, name="later"))
    assert (api.verdict("Ready", "later"), names(api)) == ("True", ["later", "web"])
    assert api.get("NodePool", "web")["spec"] == mine["spec"]


def test_discovery_can_be_turned_off(api, karpenter, start_operator):
    api.create(karpenter_pool(M5), ready_node(group=EKS))
    start_operator("--no-discovery")
    assert names(api) == []


def test_a_pool_waits_for_its_instance_catalog_and_follows_it(api, operator):
    def catalog(memory):
        return instance_catalog({"name": "m5.large", "capacity": {"cpu": 2, "memory": memory}})

    api.create(pool(catalog={"source": "InstanceCatalog", "name": "metal"}))
    assert api.verdict("Ready") == "False"
    api.create(catalog("8Gi"))
    eventually(lambda: api.verdict("Ready"), "True")
    api.replace_spec(catalog("9Gi"))
    eventually(lambda: memory(api), "9Gi")


@pytest.mark.parametrize("cloud", [AUTO, AZURE, GCP], ids=lambda cloud: cloud.kind)
def test_another_providers_pool_gets_its_capacity_and_a_min_values_verdict(api, karpenter, operator, cloud):
    requirements = req(TYPE, "In", *cloud.types), req(cloud.family_key, "Exists", minValues=3)
    api.create(cloud.pool(*requirements), cloud.node_class())
    eventually(lambda: names(api), ["general"])
    assert api.verdict("MinValuesSatisfied") == ("Unknown" if cloud.listing else "True")
    api.create(*cloud.catalogs())
    eventually(lambda: (tuple(rows(api.status())), api.verdict("MinValuesSatisfied")), (cloud.types, "True"))
    before = api.status()["capacity"][0]["capacity"]["ephemeral-storage"]
    api.replace_spec(cloud.node_class(**cloud.disk_of_200))
    eventually(lambda: api.status()["capacity"][0]["capacity"]["ephemeral-storage"] != before, True)
    api.create(daemon_set(requests={"memory": "3500Mi"}))
    eventually(lambda: api.verdict("MinValuesSatisfied"), "False")
    assert operator.metric("poolfit_errors_total") == 0


def test_cluster_autoscalers_status_makes_a_pending_pod_unknown(api, operator):
    def errors():
        return operator.metric("poolfit_cluster_findings", code="WorkloadFitsNowhere", severity="Error")

    status = "nodeGroups:\n- {name: eks-big-1, health: {cloudProviderTarget: 0, maxSize: 4}}"
    metadata = {"name": "cluster-autoscaler-status", "namespace": "default"}
    api.create(pool(M5), pod(on="", requests={"cpu": "8"}))
    eventually(errors, 1)
    api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"status": status}})
    eventually(lambda: not errors(), True)
    api.delete("ConfigMap", "cluster-autoscaler-status")
    eventually(errors, 1)
