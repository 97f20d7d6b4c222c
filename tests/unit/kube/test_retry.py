import asyncio

import pytest

from poolfit.kube.errors import AccessError, ApiError
from poolfit.kube.retry import Backoff, is_transient, retrying


def test_waits_double_up_to_the_longest_and_the_server_may_ask_for_more():
    backoff = Backoff()
    assert [backoff.seconds_after() for _ in range(6)] == [1, 2, 4, 8, 16, 16]
    assert Backoff(2).seconds_after(ApiError(429, "busy", retry_after=7)) == 7


def test_outages_and_overloads_are_transient_and_refusals_are_not():
    statuses = (None, 401, 403, 404, 408, 409, 410, 429, 500, 503)
    assert [s for s in statuses if is_transient(ApiError(s, ""))] == [None, 408, 410, 429, 500, 503]
    assert not is_transient(AccessError("there is no kubeconfig"))


def test_retrying_goes_on_until_an_answer_or_a_failure_that_is_final():
    def run(*statuses):
        left = list(statuses)

        async def attempt():
            if left:
                raise ApiError(left.pop(0), "failed")
            return "answer"

        return asyncio.run(retrying(attempt, is_transient, Backoff(0)))

    assert run(503, None, 429) == "answer"
    with pytest.raises(ApiError) as raised:
        run(503, 403, 503)
    assert raised.value.status == 403
