"""Faults that must come at one particular moment."""

import asyncio

import pytest
from aiohttp import web

from devtools.control_plane import OPERATOR
from tests.builders import karpenter_pool, pod
from tests.e2e.api import eventually, forbidden
from tests.e2e.convergence import assert_converges
from tests.e2e.proxy import verb_of


def is_kopfs_list_of_pods(request):
    return request.path == "/api/v1/pods" and request.query.get("limit") == "500"


@pytest.mark.parametrize("answer", [{"content_type": "text/html"}, {"status": 302}])
def test_a_sign_in_page_does_not_put_the_token_in_the_log(plane, small_cluster, proxy, start, answer):
    async def hook(request):
        if is_kopfs_list_of_pods(request):
            return web.Response(text="Please sign in", headers={"Location": str(request.rel_url)}, **answer)
        return None

    proxy.hook = hook
    operator = start(ready=False)
    eventually(lambda: "kopf has stopped" in operator.log, True)
    assert plane.tokens[OPERATOR] not in operator.log


def test_a_pod_that_goes_while_kopf_lists_is_not_counted(api, small_cluster, proxy, start):
    has_gone = asyncio.Event()

    async def hook(request):
        if is_kopfs_list_of_pods(request) and "continue" in request.query:
            await asyncio.to_thread(api.delete, "Pod", "web-500x")
            has_gone.set()
            await asyncio.sleep(3)
        elif request.path == "/api/v1/pods" and not is_kopfs_list_of_pods(request):
            await has_gone.wait()  # or our own list could be of a moment at which the pod was still there
        is_watch = request.path == "/api/v1/pods" and verb_of(request) == "watch"
        return web.json_response({"kind": "Status", "code": 429}, status=429) if is_watch else None

    api.create(*(pod(f"web-{index:03}", requests={"cpu": "1m"}) for index in range(510)))
    api.create(pod("web-500x", requests={"cpu": "1"}), pod("a-newest", requests={"cpu": "1m"}))
    proxy.hook = hook
    start("--request-timeout", "30")
    assert {status["usage"]["workloadRequests"]["cpu"] for _, status in proxy.statuses} == {"511m"}


def test_a_crd_comes_that_the_role_does_not_allow(api, small_cluster, karpenter_crds, start_operator):
    with forbidden(api, "nodeoverlays"):
        operator = start_operator()
        karpenter_crds.install("nodeoverlays")
        eventually(lambda: "going on without nodeoverlays" in operator.log, True, 45)


def test_a_crd_comes_whose_objects_cannot_be_listed(api, small_cluster, karpenter_crds, proxy, start):
    async def hook(request):
        failure = {"kind": "Status", "code": 500, "message": "conversion webhook failed"}
        is_theirs = request.path == "/apis/karpenter.sh/v1/nodepools"
        return web.json_response(failure, status=500) if is_theirs else None

    proxy.hook = hook
    operator = start()
    karpenter_crds.install("nodepools")
    api.create(karpenter_pool(name="theirs"))
    eventually(lambda: "conversion webhook failed" in operator.get("/readyz").text, True)
    proxy.hook = None
    eventually(lambda: len(api.list("NodePool")), 2)


def test_a_crd_goes_just_before_kopf_looks_for_it(api, small_cluster, karpenter_crds, proxy, start):
    async def hook(request):
        has_kopf_begun = any(path == "/api" for _, path, _ in proxy.requests)
        if has_kopf_begun and request.path == "/apis/karpenter.sh/v1alpha1":
            proxy.hook = None
            await asyncio.to_thread(karpenter_crds.remove)
            await asyncio.sleep(2)

    karpenter_crds.install("nodeoverlays")
    proxy.hook = hook
    operator = start()
    eventually(lambda: "nodeoverlays.karpenter.sh are no longer served" in operator.log, True)
    assert_converges(api)
