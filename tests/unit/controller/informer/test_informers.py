from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from poolfit.cluster.state import ClusterState
from poolfit.controller.informer.informers import Informers
from poolfit.controller.instruments import Instruments
from poolfit.kube.errors import ApiError
from poolfit.kube.retry import Backoff
from tests.coroutines import in_a_loop


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(Backoff, "seconds_after", lambda *_: 0)


def informers_with(instruments):
    settings = SimpleNamespace(max_watch_lag_seconds=30, resync_interval_seconds=600)
    return Informers(None, ClusterState(), instruments, lambda: None, settings)


def failing(*statuses):
    return AsyncMock(side_effect=[*(ApiError(status, f"failed: {status}") for status in statuses), "answer"])


@in_a_loop
async def test_an_outage_is_retried_for_as_long_as_it_lasts_and_each_failure_is_counted():
    instruments = Instruments()
    informers = informers_with(instruments)
    assert await informers.persist("read", failing(*[None, 429, 503] * 10)) == "answer"
    assert instruments.registry.get_sample_value("poolfit_errors_total", {"stage": "read"}) == 30


@in_a_loop
async def test_at_start_up_the_first_refusal_is_final():
    informers = informers_with(Instruments())
    with pytest.raises(ApiError, match="403"):
        await informers.persist("read", failing(503, 403))


@in_a_loop
async def test_later_only_a_run_of_refusals_is_final():
    informers = informers_with(Instruments())
    informers.has_started = True
    assert await informers.persist("read", failing(*[403, 403, 503] * 10)) == "answer"
    with pytest.raises(ApiError, match="403"):
        await informers.persist("read", failing(*[403] * 20))
