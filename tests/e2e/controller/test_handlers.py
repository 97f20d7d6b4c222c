"""What poolfit relies on in kopf, and what it works around. A failure here means that kopf has changed."""

import asyncio
import gc

import pytest

from poolfit.cluster.kinds import NODE_OVERLAY, POD
from poolfit.controller.informer import handlers
from poolfit.controller.informer.handlers import KopfWatch
from poolfit.kube.errors import ApiError
from poolfit.kube.watches import latest_version
from tests.builders import pod
from tests.coroutines import in_a_loop, until


def kept_by_kopf(class_name="ResourceMemory"):
    gc.collect()
    return sum(type(value).__name__ == class_name for value in gc.get_objects())


async def watching(kube):
    names, opened = [], asyncio.Event()
    since = await latest_version(kube, POD)
    watch = KopfWatch(
        kube, POD, since, opened.set, lambda event: names.append(event["object"]["metadata"]["name"])
    )
    run = asyncio.create_task(watch.run(lambda: None))
    await asyncio.wait_for(opened.wait(), 20)
    return watch, run, names


@in_a_loop
async def test_kopf_lists_nothing_and_writes_nothing_and_a_run_ends_with_its_watch(connect, api, proxy):
    api.create(pod("earlier"))
    async with connect() as kube:
        tasks = asyncio.all_tasks()
        watch, run, names = await watching(kube)
        (created,) = api.create(pod("later"))
        await until(lambda: names == ["later"])
        proxy.cut_watches()
        await asyncio.wait_for(run, 20)
        assert not watch.is_spent
        assert asyncio.all_tasks() == tasks
    assert [verb for verb, path, _ in proxy.requests if path == POD.path] == ["watch"]
    assert api.get("Pod", "later") == created


@in_a_loop
async def test_kopf_keeps_a_record_of_each_object_until_its_run_ends(connect, api, monkeypatch):
    monkeypatch.setattr(handlers, "EVENTS_PER_RUN", 6)
    before = kept_by_kopf()
    async with connect() as kube:
        watch, run, names = await watching(kube)
        api.create(*(pod(f"web-{index}") for index in range(5)))
        await until(lambda: len(names) == 5)
        assert kept_by_kopf() == before + 5
        api.create(pod("last"))
        await asyncio.wait_for(run, 20)
        assert watch.is_spent
        assert kept_by_kopf() == before


@in_a_loop
async def test_a_run_that_fails_as_it_starts_leaves_no_task_behind(connect, proxy):
    proxy.faults["all"] = 503
    async with connect() as kube:
        tasks = asyncio.all_tasks()
        with pytest.raises(ApiError, match="503"):
            await KopfWatch(kube, POD, 1, lambda: None, print).run(lambda: None)
        await until(lambda: asyncio.all_tasks() == tasks, 5)


@in_a_loop
async def test_a_run_ends_soon_if_discovery_does_not_list_its_kind(connect):
    async with connect() as kube:
        with pytest.raises(ApiError, match="did not start"):
            await asyncio.wait_for(
                KopfWatch(kube, NODE_OVERLAY, 1, lambda: None, print).run(lambda: None), 30
            )


@in_a_loop
async def test_runs_do_not_pile_up_in_memory(connect, api, monkeypatch):
    monkeypatch.setattr(handlers, "EVENTS_PER_RUN", 1)
    async with connect() as kube:
        left = []
        for index in range(12):
            _, run, _ = await watching(kube)
            api.create(pod(f"web-{index}"))
            await asyncio.wait_for(run, 20)
            left.append(kept_by_kopf("OperatorSettings"))
    assert left[-1] - left[0] <= 5  # each of the few pooled sockets may hold the run that opened it
