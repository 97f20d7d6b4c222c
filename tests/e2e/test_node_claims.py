"""NodeClaims, their Events and Nodes as the operator and a snapshot see them, and what people then read."""

import json

from tests.builders import FAMILY, TYPE, findings, karpenter_pool, node_class, ready_node, replica, req
from tests.clusters import healthy_karpenter_cluster
from tests.e2e.api import EVENTS, checked, eventually, run_poolfit
from tests.launches import DENIED, NO_STOCK, failed_claim, launched_claim, no_capacity


def alarms(api, code):
    return [finding["message"] for finding in findings(api.status(), code)]


def told(api):
    events = checked(
        api.http.get(EVENTS, params={"fieldSelector": "reason=WorkloadBlocked,involvedObject.kind=Pod"})
    )
    return {event["involvedObject"]["name"]: DENIED in event["message"] for event in events["items"]}


def test_a_failed_launch_shows_on_the_pool_and_the_oldest_pod_until_a_claim_is_launched(
    api, karpenter, operator, tmp_path
):
    api.create(karpenter_pool(req(TYPE, "In", "m5.large")), node_class())
    eventually(lambda: len(api.list("NodePool")), 1)
    api.create(*(replica(index=n, on="") for n in range(3)), failed_claim())
    eventually(lambda: [DENIED in message for message in alarms(api, "LaunchFailed")], [True])
    eventually(lambda: told(api), {"web-5d4f-0": True})
    assert operator.metric("poolfit_workloads_blocked", cause="LaunchFailed") == 1
    api.delete("Pod", "web-5d4f-0")
    eventually(lambda: told(api), {"web-5d4f-0": True, "web-5d4f-1": True})

    api.delete("NodeClaim", "general-x7k2p")
    event = no_capacity()
    event["involvedObject"]["namespace"] = ""
    api.create(event)
    eventually(lambda: [NO_STOCK in message for message in alarms(api, "LaunchFailed")], [True])
    snapshot = tmp_path / "snapshot.json"
    snapshot.write_text(run_poolfit("snapshot", "--kubeconfig", api.plane.admin_kubeconfig).stdout)
    (item,) = json.loads(run_poolfit("explain", "--pending", "-f", snapshot, "-o", "json").stdout)["items"]
    assert (item["verdict"], item["cause"]) == ("Blocked", "LaunchFailed")

    api.create(launched_claim())
    eventually(lambda: (alarms(api, "LaunchFailed"), api.status()["usage"]["nodes"]), ([], 1))
    assert operator.metric("poolfit_workloads_blocked") is None


def test_a_broad_pool_is_described_in_under_300_lines(api, karpenter, operator):
    families = ("c5", "c6i", "m6i", "m7i", "r5", "r6i", "c7i", "r7i")
    nodes = (ready_node(f"of-{family}", f"{family}.large", labels={FAMILY: family}) for family in families)
    api.create(*healthy_karpenter_cluster(), *nodes)
    eventually(
        lambda: [pool.get("status", {}).get("usage", {}).get("nodes") for pool in api.list("NodePool")], [10]
    )
    status = api.status()
    assert (
        status["instanceTypes"]["matching"] == len(status["capacity"]) + status["omitted"]["capacity"] > 500
    )
    described = api.plane.kubectl("describe", "pf", "general")
    assert len(described.splitlines()) < 300
    assert [family for family in families if f"{family}.large" not in described] == []
