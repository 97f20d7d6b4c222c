import asyncio
from contextlib import asynccontextmanager

import pytest

from poolfit.cluster.kinds import NODE_POOL
from poolfit.cluster.state import ClusterState
from poolfit.controller.informer.store import Store
from poolfit.controller.instruments import Instruments
from poolfit.controller.leader import LeaderApi, Leadership
from poolfit.controller.publish.writer import StatusWriter
from poolfit.kube.errors import ApiError
from tests.builders import analyse, condition, daemon_of, node, pod, three_families
from tests.coroutines import in_a_loop

TOO_LARGE = daemon_of("5Gi")
IDLE, BUSY = [node()], [node(), pod(requests={"cpu": "1"})]


class Writing:
    """A writer of the pool `general`. No watch runs: it hears of others' changes only from `catch_up`."""

    def __init__(self, api, kube, usage_interval):
        self._api, self._cluster, instruments = api, ClusterState(), Instruments()
        self._pools = Store(NODE_POOL, self._cluster, lambda: None)
        writes = LeaderApi(kube, Leadership(kube, None, lambda: None))
        self._writer = StatusWriter(writes, self._pools, instruments, usage_interval)
        self.metric = instruments.registry.get_sample_value
        self.catch_up()

    def catch_up(self):
        self._manifest = self._api.get("NodePool", "general")
        self._pools.observe(self._manifest)

    async def publish(self, *others):
        return await self._writer.publish(self._cluster.pools["general"], analyse(self._manifest, *others))


@pytest.fixture
def start(api, connect):
    api.create(three_families())

    @asynccontextmanager
    async def started(usage_interval=600):
        async with connect() as kube:
            yield Writing(api, kube, usage_interval)

    return started


def requested_cpu(api):
    return api.status()["usage"]["workloadRequests"]["cpu"]


def min_values_events(api):
    return {reason: kind for kind, reason in api.events() if "MinValues" in reason}


@in_a_loop
async def test_a_status_is_written_only_when_it_differs_even_after_a_restart(start, api, proxy):
    for _ in range(2):
        async with start(usage_interval=0) as writing:
            assert await writing.publish() is None
            assert await writing.publish() is None
    assert len(proxy.statuses) == 1
    assert condition(api.status(), "MinValuesSatisfied")["status"] == "True"


@in_a_loop
async def test_a_change_of_usage_alone_is_held_back_and_goes_out_with_any_other_change(start, api):
    async with start() as writing:
        await writing.publish(*IDLE)
        assert await writing.publish(*BUSY) > 0
        api.patch("NodePool", "general", {"metadata": {"annotations": {"no": "matter"}}})
        writing.catch_up()
        assert await writing.publish(*BUSY) > 0
        assert requested_cpu(api) == "0"

        assert await writing.publish(*BUSY, TOO_LARGE) is None
        assert requested_cpu(api) == "1"
        assert writing.metric("poolfit_status_writes_total") == 2


@in_a_loop
async def test_usage_is_written_once_the_wait_that_was_asked_for_is_over(start, api):
    async with start(usage_interval=2) as writing:
        await writing.publish(*IDLE)
        if wait := await writing.publish(*BUSY):  # on a busy machine it may be over already
            await asyncio.sleep(wait)
            assert await writing.publish(*BUSY) is None
        assert requested_cpu(api) == "1"


@in_a_loop
async def test_a_status_that_another_has_changed_is_put_right_while_usage_is_held_back(start, api):
    async with start() as writing:
        await writing.publish()
        written = api.status()
        api.patch("NodePool", "general/status", {"status": {"capacity": []}})
        writing.catch_up()
        assert await writing.publish() is None
        assert api.status() == written


@in_a_loop
async def test_a_pool_that_was_edited_or_deleted_meanwhile_is_a_retry_and_not_an_error(start, api):
    async with start() as writing:
        edited = api.patch("NodePool", "general", {"spec": {"limits": {"cpu": "10"}}})
        assert await writing.publish() > 0
        assert api.get("NodePool", "general") == edited
        assert api.events() == []

        writing.catch_up()
        assert await writing.publish() is None
        assert api.get("NodePool", "general")["status"]["observedGeneration"] == 2

        api.delete("NodePool", "general")
        assert await writing.publish(TOO_LARGE) > 0


@in_a_loop
async def test_a_failed_write_is_an_error_and_a_failed_event_is_only_counted(start, api, proxy):
    async with start() as writing:
        proxy.faults = {"write": 500}
        with pytest.raises(ApiError, match="500"):
            await writing.publish(TOO_LARGE)

        proxy.faults = {"other": 500}
        assert await writing.publish(TOO_LARGE) is None
        assert condition(api.status(), "MinValuesSatisfied")["status"] == "False"
        assert writing.metric("poolfit_errors_total", {"stage": "record"}) == len(api.status()["findings"])


@in_a_loop
async def test_a_finding_has_one_event_when_it_comes_and_one_when_it_goes(start, api):
    async with start(usage_interval=0) as writing:
        await writing.publish(TOO_LARGE, *IDLE)
        assert min_values_events(api) == {"MinValuesUnsatisfied": "Warning"}
        before = api.events()
        await writing.publish(TOO_LARGE, *BUSY)
        assert api.events() == before

        await writing.publish(*BUSY)
        assert min_values_events(api) == {
            "MinValuesUnsatisfied": "Warning",
            "MinValuesUnsatisfiedCleared": "Normal",
        }
