import asyncio
import threading
from functools import partial
from types import SimpleNamespace

import pytest

from poolfit.cluster.kinds import NODE_POOL
from poolfit.cluster.state import ClusterState
from poolfit.controller import held_nodes, reconcile, turns
from poolfit.controller.instruments import Instruments
from poolfit.controller.reconcile import Reconciler
from poolfit.kube.errors import ApiError
from poolfit.kube.retry import Backoff
from poolfit.pools.model import PoolAnalyzer
from tests.builders import address, daemon_of, node, pod, pool, three_families
from tests.coroutines import in_a_loop, until
from tests.settling import annotated, machine

SETTINGS = SimpleNamespace(
    all_instance_type_metrics=False, consolidation_interval_seconds=600, status_capacity_rows=0
)


@pytest.fixture(autouse=True)
def no_pause_between_passes(monkeypatch):
    monkeypatch.setattr(reconcile, "_COALESCE_SECONDS", 0)


class RecordingWriter:
    def __init__(self):
        self.published, self.forgotten, self.summaries = [], [], {}
        self.outcomes = {}
        """By pool, for its next writes: an error, or the seconds after which to come back."""

    async def publish(self, pool, report):
        self.published.append(pool.name)
        self.summaries[pool.name] = report.summary
        outcome = self.outcomes[pool.name].pop(0) if self.outcomes.get(pool.name) else None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def forget(self, pool):
        self.forgotten.append(pool)


class Running:
    """A reconciler of the pools `a` and `b`, which starts at the test's first `await`."""

    def __init__(self):
        self.cluster, self.writer, self._wake = ClusterState(), RecordingWriter(), asyncio.Event()
        self.leadership = SimpleNamespace(is_leading=True, term=0)
        self.problem, self.staleness, self.times_asked = None, None, 0
        instruments = Instruments()
        self.registry = instruments.registry
        self.put(three_families(name="a"), three_families(name="b"), node(pool="a"))
        self.followed = []
        events = SimpleNamespace(follow=self.followed.append)
        reconciler = Reconciler(
            self.cluster, self.writer, events, None, self.leadership, instruments, SETTINGS
        )
        self._search = partial(reconciler.held_nodes.run, self._wake.set)
        self._task = asyncio.create_task(reconciler.run(self._wake, self._ask, lambda: self.staleness))

    def start_searching(self):
        self._searching = asyncio.create_task(self._search())

    def held(self):
        labels = {"nodepool": "general", "cause": "DoNotDisrupt"}
        return self.registry.get_sample_value("poolfit_nodepool_held_hourly_cost", labels)

    def put(self, *manifests):
        for manifest in manifests:
            self.cluster.put(*address(manifest), manifest)
        self._wake.set()

    async def published(self):
        """The pools that were written since the last call, once a whole pass has seen the present state."""
        for _ in range(2):  # the first may have been under way
            await self._end_of_a_pass()
        names, self.writer.published = self.writer.published, []
        return names

    def pools_with_series(self):
        samples = (sample for family in self.registry.collect() for sample in family.samples)
        return {sample.labels["nodepool"] for sample in samples if "nodepool" in sample.labels}

    def errors(self):
        return self.registry.get_sample_value("poolfit_reconcile_errors_total")

    async def _end_of_a_pass(self):
        before = self._passes()
        self._wake.set()
        await until(lambda: self._task.result() if self._task.done() else self._passes() > before)

    def _passes(self):
        return self.registry.get_sample_value("poolfit_reconcile_duration_seconds_count")

    def _ask(self):
        self.times_asked += 1
        return self.problem


@in_a_loop
async def test_only_the_pools_that_have_changed_are_published():
    running = Running()
    assert await running.published() == ["a", "b"]
    assert await running.published() == []
    running.put(pod(requests={"cpu": "1"}))
    assert await running.published() == ["a"]
    running.put(three_families(name="b", limits={"cpu": "10"}))
    assert await running.published() == ["b"]


@in_a_loop
async def test_a_pool_is_visited_again_unprompted_when_the_writer_asks_for_it():
    running = Running()
    running.writer.outcomes["a"] = [0.01]
    await until(lambda: running.writer.published == ["a", "b", "a"])
    assert running.errors() == 0


@in_a_loop
async def test_a_failed_write_stops_no_other_pool_and_is_not_retried_before_its_time():
    running = Running()
    running.writer.outcomes["a"] = [ApiError(429, "busy", retry_after=600)]
    assert await running.published() == ["a", "b"]
    assert running.errors() == 1


@in_a_loop
async def test_a_failed_analysis_stops_no_other_pool(monkeypatch, caplog):
    model = PoolAnalyzer.model
    monkeypatch.setattr(
        PoolAnalyzer, "model", lambda self, view: 1 / 0 if view.pool.name == "a" else model(self, view)
    )
    assert await Running().published() == ["b"]
    assert "could not publish NodePool/a: division by zero" in caplog.text


@in_a_loop
async def test_retries_wait_ever_longer_until_a_success(monkeypatch):
    waits, seconds_after = [], Backoff.seconds_after
    monkeypatch.setattr(Backoff, "seconds_after", lambda *given: waits.append(seconds_after(*given)) or 0)
    running, outage = Running(), ApiError(503, "down")
    running.writer.outcomes["a"] = [outage, outage, outage, None, outage]
    await until(lambda: running.writer.published.count("a") == 4)
    assert waits == [1, 2, 4]
    running.put(pod(requests={"cpu": "1"}))
    await until(lambda: running.writer.published.count("a") == 6)
    assert waits == [1, 2, 4, 1]


@in_a_loop
async def test_a_deleted_pool_loses_its_series_and_is_forgotten():
    running = Running()
    await running.published()
    assert running.pools_with_series() == {"a", "b"}
    running.cluster.remove(NODE_POOL, "a")
    assert await running.published() == []
    assert running.pools_with_series() == {"b"}
    assert running.writer.forgotten == ["a"]


@in_a_loop
async def test_a_standby_publishes_nothing_and_then_everything_once_it_leads():
    running = Running()
    running.leadership.is_leading = False
    assert await running.published() == []
    assert running.pools_with_series() == set()
    running.leadership.is_leading, running.leadership.term = True, 1
    assert await running.published() == ["a", "b"]
    assert running.pools_with_series() == {"a", "b"}


@in_a_loop
async def test_nothing_is_published_while_there_is_a_problem():
    running = Running()
    for changed in (["a", "b"], ["a"]):  # before the first pass, and after it
        running.problem, running.times_asked = "pods are being listed", 0
        running.put(pod(requests={"cpu": str(len(changed))}))
        await until(lambda: running.times_asked > 3 or running.writer.published)
        assert running.writer.published == []
        running.problem = None
        assert await running.published() == changed


@in_a_loop
async def test_a_new_leader_with_discovery_off_goes_idle():
    running = Running()
    running.leadership.term = 1
    await running.published()
    await asyncio.sleep(0.2)  # for a pass that was already due
    passes = running._passes()
    await asyncio.sleep(0.2)
    assert running._passes() == passes


@in_a_loop
async def test_every_pool_is_published_when_it_goes_stale_and_when_that_ends_even_with_a_problem():
    running = Running()
    await running.published()
    running.problem, running.staleness = "pods are being listed", "the watch on pods is behind"
    running.put(pod())
    await until(lambda: running.writer.published == ["a", "b"])
    assert running.writer.summaries == {"a": "Stale: OK", "b": "Stale: OK"}
    running.problem = running.staleness = None
    assert await running.published() == ["a", "b", "a", "b"]
    assert running.writer.summaries == {"a": "OK", "b": "OK"}


@in_a_loop
async def test_a_slow_write_does_not_hold_up_another_pool():
    running, release = Running(), asyncio.Event()
    record = running.writer.publish

    async def publish(pool, report):
        if pool.name == "a":
            await release.wait()
        return await record(pool, report)

    running.writer.publish = publish
    await until(lambda: running.writer.published == ["b"])
    release.set()
    assert await running.published() == ["b", "a"]


@in_a_loop
async def test_a_pool_that_is_edited_does_not_wait_for_a_change_to_all_the_others(monkeypatch):
    monkeypatch.setattr(turns, "PASS_SECONDS", -1)
    running, names = Running(), [f"p{index}" for index in range(8)]
    running.put(*(three_families(name=name) for name in (*names, "z")))
    await until(lambda: len(running.writer.summaries) == 11)
    publish = running.writer.publish

    async def editing(pool, report):
        if pool.name == "a":
            running.put(three_families(name="z", limits={"cpu": "1"}))
        return await publish(pool, report)

    running.writer.publish = editing
    running.writer.published.clear()
    running.put(daemon_of("4Gi"))
    await until(lambda: "OK" not in running.writer.summaries.values())
    assert running.writer.published[:4] == ["a", "b", "z", "p0"]


@in_a_loop
async def test_a_pool_that_gains_a_node_with_that_change_is_in_its_first_pass(monkeypatch):
    monkeypatch.setattr(turns, "PASS_SECONDS", -1)
    running = Running()
    running.put(*(three_families(name=name) for name in "cdez"))
    await until(lambda: len(running.writer.summaries) == 6)
    running.writer.published.clear()
    running.put(daemon_of("4Gi"), node("second", pool="z"))
    await until(lambda: "OK" not in running.writer.summaries.values())
    assert running.writer.published[:3] == ["a", "z", "b"]


@in_a_loop
async def test_a_held_node_is_published_and_clears_with_its_cause_before_the_period_ends(monkeypatch):
    monkeypatch.setattr(held_nodes, "_LEAST_PAUSE_SECONDS", 0)
    monkeypatch.setattr(held_nodes, "_PAUSE_FACTOR", 0)
    running = Running()
    running.put(pool(), annotated(machine("idle")))
    running.start_searching()
    await until(lambda: running.held() == 0.096)
    running.put(machine("idle"))
    await until(lambda: running.held() is None)


@in_a_loop
async def test_other_findings_do_not_wait_for_the_search(monkeypatch):
    has_begun, may_end = threading.Event(), threading.Event()
    monkeypatch.setattr(
        held_nodes, "settlement_of", lambda *_: has_begun.set() or (may_end.wait(30) and None)
    )
    running = Running()
    running.start_searching()
    await until(has_begun.is_set)
    running.put(daemon_of("5Gi"))
    await until(lambda: running.writer.summaries["a"] == "instance-family: 2 of 3")
    may_end.set()
