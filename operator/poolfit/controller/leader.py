"""Which replica may write: the one that holds a Lease, and only for less long than the others wait."""

import asyncio
import contextlib
import datetime
import logging
import math
import secrets
import socket
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from poolfit.controller.settings import LeaseSettings
from poolfit.kube.client import Json, KubeApi
from poolfit.kube.errors import AccessError, ApiError, status_of

log = logging.getLogger(__name__)

# Of the Lease's duration. The rest covers a write on its way, and clocks that run at different speeds.
_TRUSTED_SHARE = 2 / 3
_TRIES_PER_DURATION = 7


class Leadership:
    """With no Lease, the only replica always leads."""

    def __init__(self, api: KubeApi, lease: LeaseSettings | None, on_change: Callable[[], None]) -> None:
        self._api = api
        self._lease = lease
        self._on_change = on_change
        self._identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self._deadline = -math.inf if lease else math.inf
        self._seen: tuple[str, float] = ("", 0.0)  # a version of the Lease, and when we first saw it
        self._was_leading = False
        self.term = 0
        """Moves each time that it starts to lead."""

    @property
    def is_leading(self) -> bool:
        return self.seconds_left > 0

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    async def keep_contending(self, on_error: Callable[[], None]) -> None:
        while self._lease:
            await asyncio.sleep(self._lease.seconds / _TRIES_PER_DURATION)
            await self.contend(on_error)

    async def contend(self, on_error: Callable[[], None]) -> None:
        if self._lease is None:
            return
        try:
            async with asyncio.timeout(self._lease.seconds / 3):
                await self._try(self._lease)
        except (AccessError, TimeoutError) as error:
            if status_of(error) != HTTPStatus.CONFLICT:
                on_error()
                log.warning("could not read or renew the Lease: %s", str(error) or "no answer in time")
        if self._was_leading and not self.is_leading:
            log.warning("no longer leading")
        self._was_leading = self.is_leading

    async def release(self) -> None:
        """So that the other replica need not wait. Only once nothing writes any more."""
        was_leading, self._deadline = self.is_leading, -math.inf
        if self._lease and was_leading:
            with contextlib.suppress(AccessError, TimeoutError):
                async with asyncio.timeout(2):
                    stored = await self._api.request(
                        "GET", path := f"{_collection(self._lease)}/{self._lease.name}"
                    )
                    if stored["spec"].pop("holderIdentity", None) == self._identity:
                        await self._api.request("PUT", path, body=stored)

    async def _try(self, lease: LeaseSettings) -> None:
        path = f"{_collection(lease)}/{lease.name}"
        stored = await self._api.find(path)
        start = time.monotonic()  # after the read and before the write, which errs on the safe side for both
        if stored is None:
            body = {"metadata": {"name": lease.name}, "spec": self._claim(lease, {})}
            await self._api.request("POST", _collection(lease), body=body)
        else:
            spec, version = stored.get("spec", {}), stored["metadata"]["resourceVersion"]
            if version != self._seen[0]:
                self._seen = version, start
            # By our own clock alone: the time that the holder wrote may be from a clock that is off.
            is_held = start - self._seen[1] < spec.get("leaseDurationSeconds", lease.seconds)
            if is_held and spec.get("holderIdentity") not in (None, "", self._identity):
                self._deadline = -math.inf
                return
            await self._api.request("PUT", path, body=stored | {"spec": self._claim(lease, spec)})
        # Asked only now, because the old deadline may have passed while the requests were under way.
        had_lapsed, self._deadline = not self.is_leading, start + lease.seconds * _TRUSTED_SHARE
        if had_lapsed:
            self.term += 1
            log.info("leading as %s", self._identity)
            self._on_change()

    def _claim(self, lease: LeaseSettings, spec: Json) -> Json:
        now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        claim = spec | {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": lease.seconds,
            "renewTime": now,
        }
        if spec.get("holderIdentity") != self._identity:
            claim |= {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        return claim


class LeaderApi:
    """For writes. None starts, or is waited for, past the deadline."""

    def __init__(self, api: KubeApi, leadership: Leadership) -> None:
        self._api = api
        self._leadership = leadership

    async def request(self, method: str, path: str, **options: Any) -> Json:
        left = self._leadership.seconds_left
        if left > 0:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(None if left == math.inf else left):
                    return await self._api.request(method, path, **options)
        raise ApiError(None, f"gave up on {method} {path}, because the Lease may have passed on")


def _collection(lease: LeaseSettings) -> str:
    return f"/apis/coordination.k8s.io/v1/namespaces/{quote(lease.namespace, safe='')}/leases"
