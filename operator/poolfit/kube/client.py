"""Plain JSON requests to the Kubernetes API, with the checks and timeouts that the client leaves out."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from itertools import count
from typing import Any

import aiohttp
import orjson

from poolfit.api import GROUP
from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import WATCHED
from poolfit.kube.connection import Connection
from poolfit.kube.credentials import Target
from poolfit.kube.errors import ApiError, status_of
from poolfit.kube.retry import Backoff, retrying

PAGE_SIZE = 250
REQUEST_SECONDS = 30
CONNECT_SECONDS = 5
_MOST_PAGES, _LARGEST_PAGE = 200, 1000
_LONGEST_WAIT_SECONDS = 30
_TRIES_PER_PAGE, _LONGEST_PAGE_WAIT_SECONDS = 10, 2
_HEAD_START_SECONDS = 0.001

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Page:
    """One page of a list."""

    items: list[Json]
    version: int
    """The resourceVersion of the snapshot that all pages of the list come from."""
    remaining: int | None = None


class KubeApi:
    """One cluster's API, with credentials that renew themselves."""

    def __init__(self, target: Target, request_seconds: float = REQUEST_SECONDS) -> None:
        self._request_seconds = request_seconds
        self._target = target
        self._connections: list[Connection] = []
        self._expiry = 0.0
        self._renewal = asyncio.Lock()

    async def close(self) -> None:
        for connection in self._connections:
            await connection.close()

    async def open(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, object] | None = None,
        body: Json | None = None,
        content_type: str = "application/json",
        accept: str = "application/json",
        seconds: float | None = None,
        is_stream: bool = False,
    ) -> aiohttp.ClientResponse:
        """A successful response whose body is still to be read. A 401 renews the credentials once.

        A stream must start within the request timeout, and may then last for ever.
        """
        total = seconds or (None if is_stream else self._request_seconds)
        limits = aiohttp.ClientTimeout(total=total, sock_connect=CONNECT_SECONDS)
        headers = {"Accept": accept, "Content-Type": content_type}
        for may_renew in (True, False):
            connection = await self._connection()
            with self.reaching():
                async with asyncio.timeout(self._request_seconds):
                    response = await connection.send(method, path, query or {}, headers, body, limits)
                if response.ok:
                    return response
                content = await response.read()
            if response.status != HTTPStatus.UNAUTHORIZED or not may_renew:
                break
            if connection is self._connections[-1]:  # else another request has renewed them already
                self._expiry = 0
        wait = response.headers.get("Retry-After", "")
        retry_after = min(int(wait), _LONGEST_WAIT_SECONDS) if wait.isdecimal() and len(wait) < 9 else 0
        raise ApiError(response.status, _refusal(method, path, response.status, content), retry_after)

    async def request(self, method: str, path: str, **options: Any) -> Json:
        """As `open`, with the body read and parsed."""
        with self.reaching():
            async with await self.open(method, path, **options) as response:
                document = _json_object(await response.read())
        if document is None:
            raise ApiError(response.status, f"the answer to {method} {path} is not Kubernetes JSON")
        return document

    async def kubernetes_version(self) -> str:
        version = await self.request("GET", "/version", seconds=CONNECT_SECONDS)
        return f"{version['major']}.{version['minor'].rstrip('+')}"

    async def find(self, path: str) -> Json | None:
        """None where the server has no such thing."""
        try:
            return await self.request("GET", path)
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return None

    async def serves(self, kind: Kind[Any]) -> bool:
        """By discovery, which needs no permission."""
        group = await self.find(f"/apis/{kind.api_version}")
        return group is not None and any(entry["name"] == kind.plural for entry in group["resources"])

    async def is_discoverable(self, kind: Kind[Any]) -> bool:
        """For a client that starts from the list of groups, in which a new CRD appears a little later."""
        groups = (await self.request("GET", "/apis"))["groups"]
        versions = {version["groupVersion"] for group in groups for version in group["versions"]}
        return kind.api_version in versions and await self.serves(kind)

    async def pages(
        self, kind: Kind[Any], namespace: str | None = None, *, cached: bool = False, size: int = PAGE_SIZE
    ) -> AsyncIterator[Page]:
        """One consistent list. If it raises, 410 included, the caller starts again.

        A cached one spares etcd, and may be a moment behind it.
        """
        path, query = kind.path_in(namespace), {"limit": size} | kind.selectors
        # With version 0 the server would ignore the limit.
        start = {"resourceVersion": 1, "resourceVersionMatch": "NotOlderThan"} if cached else {}
        coming: asyncio.Task[Json] | None = asyncio.create_task(self._page(path, query | start))
        try:
            while coming:
                page = await coming
                metadata, items, coming = page["metadata"], page["items"] or [], None
                remaining = metadata.get("remainingItemCount")
                if token := metadata.get("continue"):
                    # A page costs the server more the longer the list is, so a long list gets larger ones.
                    size = max(size, min((remaining or 0) // _MOST_PAGES, _LARGEST_PAGE))
                    query |= {"continue": token, "limit": size}
                    coming = asyncio.create_task(self._page(path, dict(query)))
                    await asyncio.sleep(_HEAD_START_SECONDS)  # so that the server works meanwhile
                yield Page(items, int(metadata["resourceVersion"]), remaining)
                items.clear()  # the caller's loop would hold them while the next page is parsed
        finally:
            if coming:
                coming.cancel()

    async def _page(self, path: str, query: Mapping[str, object]) -> Json:
        """A server that is busy is waited for, since starting the list again would only add to its load."""
        tries = count(1)
        return await retrying(
            partial(self.request, "GET", path, query=query),
            lambda error: status_of(error) == HTTPStatus.TOO_MANY_REQUESTS and next(tries) < _TRIES_PER_PAGE,
            Backoff(_LONGEST_PAGE_WAIT_SECONDS),
        )

    @contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, TimeoutError) as error:
            host, cause = self._connections[-1].host, str(error) or "no answer in time"
            raise ApiError(None, f"cannot reach the cluster at {host}: {cause}") from error

    async def _connection(self) -> Connection:
        async with self._renewal:
            if time.monotonic() >= self._expiry:
                self._connections.append(await Connection.to(self._target))
                self._expiry = time.monotonic() + self._connections[-1].lifetime_seconds
                # The one before stays open for the requests that are on their way, and any for its watches.
                for old in [connection for connection in self._connections[:-2] if not connection.is_in_use]:
                    self._connections.remove(old)
                    await old.close()
            return self._connections[-1]


def _json_object(content: bytes) -> Json | None:
    try:
        document = orjson.loads(content)
    except ValueError:
        return None
    return document if isinstance(document, dict) else None


def _refusal(method: str, path: str, status: int, content: bytes) -> str:
    ours = {kind.path: kind.crd for kind in WATCHED if kind.group == GROUP}
    if status == HTTPStatus.NOT_FOUND and path in ours:
        return f"the cluster has no CRD {ours[path]}; install the chart, or `kubectl apply -f deploy/crds`"
    said = (_json_object(content) or {}).get("message", "no reason given")
    advice = {401: "; log in again or renew the token", 403: "; grant that permission"}.get(status, "")
    return f"{method} {path} failed with {status}: {said}{advice}"
