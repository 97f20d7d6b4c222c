import asyncio
from unittest.mock import AsyncMock

import pytest

from poolfit.cluster.kinds import KARPENTER_POOL
from poolfit.cluster.state import ClusterState
from poolfit.controller.informer.informers import Informers
from poolfit.controller.instruments import Instruments
from poolfit.kube.errors import ApiError
from poolfit.kube.retry import Backoff
from tests.builders import karpenter_pool, node, pod, three_families
from tests.coroutines import in_a_loop, until


def informers_of(kube, cluster):
    return Informers(kube, cluster, Instruments(), lambda: None, 30)


@in_a_loop
async def test_the_first_lists_wait_out_an_outage_and_end_with_the_whole_cluster(connect, api, proxy):
    api.create(three_families(), node(), pod())
    cluster, check = ClusterState(), AsyncMock()
    async with connect() as kube:
        informers = informers_of(kube, cluster)
        proxy.faults["all"] = 503
        barrier = asyncio.create_task(informers.first_lists(check))
        await until(lambda: "failed with 503" in informers.problem())

        proxy.faults = {"list": 503}
        await until(lambda: proxy.failed["list"])
        assert "are being listed" in informers.problem()
        assert not barrier.done()

        proxy.faults.clear()
        await barrier
        assert set(cluster.pools) == {"general"}
        assert set(cluster.pods) == {"default/web"}
        check.assert_awaited_once()
        assert "are not being watched" in informers.problem()


@in_a_loop
async def test_a_refusal_ends_the_first_lists_and_later_only_a_run_of_them_is_final(
    connect, proxy, monkeypatch
):
    monkeypatch.setattr(Backoff, "seconds_after", lambda *_: 0)
    refusal, outage = ApiError(403, "refused"), ApiError(503, "down")
    async with connect() as kube, asyncio.timeout(20):
        informers = informers_of(kube, ClusterState())
        proxy.faults["list"] = 403
        with pytest.raises(ApiError, match="403"):
            await informers.first_lists(AsyncMock())
        assert proxy.failed["list"] == 1

        proxy.faults.clear()
        await informers.first_lists(AsyncMock())
        restarts = AsyncMock(side_effect=[*[refusal, refusal, outage] * 10, "answer"])
        assert await informers.persist("read", restarts) == "answer"
        with pytest.raises(ApiError, match="refused"):
            await informers.persist("read", AsyncMock(side_effect=[*[refusal] * 20, "answer"]))


@in_a_loop
async def test_a_kind_whose_crd_is_absent_is_empty_and_holds_nothing_up(connect, api, karpenter_crds):
    async def listed():
        cluster = ClusterState()
        async with connect() as kube, asyncio.timeout(20):
            await informers_of(kube, cluster).first_lists(AsyncMock())
        return set(cluster.records(KARPENTER_POOL))

    assert await listed() == set()
    karpenter_crds.install()
    api.create(karpenter_pool())
    assert await listed() == {"general"}
