"""What shapes a node from outside its pool, through the operator."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from devtools.control_plane import OPERATOR
from devtools.processes import LOOPBACK
from poolfit.sources.karpenter_metrics import PRICE
from tests.builders import (
    TYPE,
    aws_node,
    karpenter_pod,
    karpenter_pool,
    node_class,
    overlay,
    pending,
    pool,
    ready_node,
    req,
    rows,
)
from tests.e2e.api import eventually, forbidden, run_poolfit
from tests.e2e.convergence import assert_converges

C5 = req(TYPE, "In", "c5.large")


def codes(api):
    if not api.list("NodePool"):
        return None
    return [(finding["code"], finding["severity"]) for finding in api.status().get("findings", ())]


def row(api):
    return rows(api.status())["c5.large"]


def test_user_data_overlays_the_cni_and_karpenters_settings_are_followed(api, karpenter, operator):
    eviction = '[settings.kubernetes.eviction-hard]\n"memory.available" = "5%"'
    api.create(
        karpenter_pool(C5), node_class("bottlerocket@latest", userData=eviction), pending(memory="3048Mi")
    )
    eventually(lambda: codes(api), [("LaunchLoopRisk", "Error")])
    api.replace_spec(node_class("bottlerocket@latest", userData="#!/bin/bash\nyum update"))
    eventually(lambda: codes(api), [("InvalidUserData", "Error")])
    api.delete("Pod", "web")

    api.replace_spec(node_class("bottlerocket@latest", kubelet={"maxPods": 110}))
    eventually(lambda: codes(api), [("MaxPodsExceedsAddresses", "Info")])
    api.create(aws_node())
    eventually(lambda: codes(api), [("MaxPodsExceedsAddresses", "Warning")])
    api.replace_spec(aws_node(ENABLE_PREFIX_DELEGATION="true"))
    eventually(lambda: codes(api), [])
    api.replace_spec(node_class("bottlerocket@latest"))
    eventually(lambda: codes(api), [("PrefixDelegationUnused", "Info")])

    api.create(pending(__fuse=1))
    eventually(lambda: operator.metric("poolfit_cluster_findings", code="WorkloadFitsNowhere"), 1)
    api.create(overlay(capacity={"example.com/fuse": "9"}, priceAdjustment="-20%"))
    eventually(lambda: operator.metric("poolfit_cluster_findings"), None)
    assert row(api)["hourlyPrice"]["onDemand"] == "0.068"

    api.create(
        karpenter_pod(RESERVED_ENIS="1", FEATURE_GATES="NodeOverlay=false"), ready_node("a", "c5.large")
    )
    eventually(
        lambda: (row(api)["karpenterAllocatable"]["pods"], api.status()["cost"]["hourly"]), ("20", "0.085")
    )
    assert operator.metric("poolfit_nodepool_hourly_cost", part="total") == 0.085
    assert_converges(api)
    api.delete("Pod", "karpenter-1")
    eventually(lambda: api.status()["cost"]["hourly"], "0.068")


def test_overlays_that_may_not_be_read_are_an_assumption(api, karpenter, start_operator, tmp_path):
    api.create(karpenter_pool(C5), node_class())
    with forbidden(api, "nodeoverlays"):
        start_operator()
        snapshot = run_poolfit("snapshot", "--kubeconfig", api.plane.kubeconfig(OPERATOR))
        eventually(lambda: codes(api), [("AssumptionMade", "Info")])
    assert "nodeoverlays.karpenter.sh" in api.status()["findings"][0]["message"]
    (tmp_path / "snapshot.json").write_text(snapshot.stdout, encoding="utf-8")
    assert "NodeOverlays may not be read" in run_poolfit("check", "-f", tmp_path).stdout


@pytest.fixture
def karpenters_metrics():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(server.status)
            self.end_headers()
            if server.requests % 2 == 0:  # the other replica has no prices
                labels = 'instance_type="c5.large",zone="us-east-1a",capacity_type="on-demand"'
                self.wfile.write(f"{PRICE}{{{labels}}} 0.07\n".encode())

    with HTTPServer((LOOPBACK, 0), Handler) as server:
        server.status, server.requests = 200, 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_live_prices_fall_back_while_their_source_is_down(api, start_operator, karpenters_metrics):
    api.create(pool(C5, catalog={"region": "us-east-1"}))
    url = f"http://{LOOPBACK}:{karpenters_metrics.server_port}/metrics"
    flags = "--karpenter-metrics", url, "--karpenter-setting", "RESERVED_ENIS=1"
    operator = start_operator(*flags, "--karpenter-metrics-interval", "1")
    assert (row(api)["hourlyPrice"]["onDemand"], row(api)["allocatable"]["pods"]) == ("0.07", "20")
    karpenters_metrics.status = 503
    eventually(lambda: row(api)["hourlyPrice"]["source"], "Listed")
    assert any("HTTP status 503" in finding["message"] for finding in api.status()["findings"])
    assert (operator.probe("/readyz"), operator.metric("poolfit_errors_total", stage="prices") > 0) == (
        200,
        True,
    )
    karpenters_metrics.status = 200
    eventually(lambda: row(api)["hourlyPrice"]["source"], "Karpenter")
    assert_converges(api, flags=flags)
