import asyncio
from unittest.mock import Mock

import pytest

from poolfit.controller.leader import LeaderApi, Leadership
from poolfit.controller.settings import LeaseSettings
from poolfit.kube.errors import ApiError
from tests.coroutines import in_a_loop, until
from tests.e2e.api import EVENTS, LEASE, checked
from tests.e2e.proxy import HANG

LONG, SHORT = LeaseSettings("poolfit", "poolfit", 600), LeaseSettings("poolfit", "poolfit", 2)


@pytest.fixture(autouse=True)
def no_lease_is_left(api):
    api.http.delete(LEASE)
    yield
    api.http.delete(LEASE)


def stored(api):
    return checked(api.http.get(LEASE))["spec"]


class Replica(Leadership):
    def __init__(self, kube, lease=LONG):
        self.on_change, self.on_error = Mock(), Mock()
        super().__init__(kube, lease, self.on_change)

    async def tries(self):
        await self.contend(self.on_error)
        return self.is_leading

    async def wins(self):
        async with asyncio.timeout(20):
            while not await self.tries():  # noqa: ASYNC110
                await asyncio.sleep(0.05)


@in_a_loop
async def test_with_no_lease_the_only_replica_leads_and_asks_nobody(connect, api):
    async with connect() as kube:
        only = Replica(kube, None)
        assert await only.tries()
        assert "major" in await LeaderApi(kube, only).request("GET", "/version")
        assert api.http.get(LEASE).status_code == 404


@in_a_loop
async def test_one_of_several_replicas_leads_and_losing_the_race_is_no_error(connect):
    async with connect() as kube:
        replicas = [Replica(kube) for _ in range(4)]
        for _ in range(2):
            assert sum(await asyncio.gather(*(replica.tries() for replica in replicas))) == 1
        assert not any(replica.on_error.called for replica in replicas)


@in_a_loop
async def test_a_renewal_moves_the_lease_on_and_starts_no_new_term(connect, api):
    async with connect() as kube:
        leader = Replica(kube)
        assert await leader.tries()
        before = stored(api)
        assert await leader.tries()
        assert {name for name, value in stored(api).items() if value != before[name]} == {"renewTime"}
        assert leader.term == 1
        leader.on_change.assert_called_once()


@in_a_loop
async def test_a_released_lease_is_taken_at_once(connect, api):
    async with connect() as kube:
        first, second = Replica(kube), Replica(kube)
        assert await first.tries()
        assert not await second.tries()
        await first.release()
        assert not first.is_leading
        assert await second.tries()
        assert stored(api)["leaseTransitions"] == 1


@in_a_loop
async def test_a_lease_that_is_not_renewed_passes_on_only_after_its_holder_has_stopped_leading(connect):
    async with connect() as kube:
        first, second = Replica(kube, SHORT), Replica(kube, SHORT)
        await first.wins()
        await second.wins()
        assert not first.is_leading


@in_a_loop
async def test_a_leader_whose_lease_was_taken_stands_down_and_does_not_release_it(connect, api):
    async with connect() as kube:
        contending, stopping, holder = Replica(kube), Replica(kube), Replica(kube)
        for replica in (contending, stopping, holder):
            api.http.delete(LEASE)
            assert await replica.tries()
        before = stored(api)
        assert not await contending.tries()
        await stopping.release()
        assert stored(api) == before


@in_a_loop
async def test_a_leader_outlasts_a_failed_renewal(connect, proxy):
    async with connect() as kube:
        leader = Replica(kube)
        assert await leader.tries()
        proxy.faults["lease"] = 503
        assert await leader.tries()
        leader.on_error.assert_called_once()


@in_a_loop
async def test_a_leader_that_gets_no_answer_stops_leading_and_comes_back_in_a_new_term(connect, proxy):
    async with connect() as kube:
        leader = Replica(kube, SHORT)
        await leader.wins()
        proxy.faults["lease"] = HANG
        contending = asyncio.create_task(leader.keep_contending(leader.on_error))
        await until(lambda: leader.on_error.call_count >= 2 and not leader.is_leading)
        proxy.faults.clear()
        await until(lambda: leader.term == 2)
        contending.cancel()


@in_a_loop
async def test_no_write_starts_without_the_lease_or_is_waited_for_beyond_it(connect, proxy):
    async with connect() as kube:
        replica = Replica(kube, SHORT)
        writes = LeaderApi(kube, replica)
        proxy.faults["other"] = HANG
        with pytest.raises(ApiError, match="the Lease may have passed on"):
            await writes.request("POST", EVENTS, body={})
        await replica.wins()
        assert proxy.failed["other"] == 0
        with pytest.raises(ApiError, match="the Lease may have passed on"):
            await writes.request("POST", EVENTS, body={})
        assert proxy.failed["other"] == 1


@in_a_loop
async def test_a_lapse_in_the_middle_of_a_renewal_starts_a_new_term(connect):
    async with connect() as kube:
        leader, find = Replica(kube), kube.find
        assert await leader.tries()

        async def find_too_late(path):
            leader._deadline = 0
            return await find(path)

        kube.find = find_too_late
        assert await leader.tries()
        assert leader.term == 2
