"""Plain JSON requests to the Kubernetes API, with credentials that renew themselves."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any

import aiohttp
import orjson
from pydantic import TypeAdapter
from typing_extensions import TypedDict

from poolfit.api import GROUP
from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import WATCHED
from poolfit.kube.errors import AccessError, ApiError
from poolfit.kube.kubeconfig import Target
from poolfit.kube.retry import patiently
from poolfit.kube.session import Login, log_in

PAGE_SIZE = 250
REQUEST_SECONDS = 30
CONNECT_SECONDS = 5
# Loading again picks up a rotated token file and reruns an exec plugin.
CREDENTIAL_LIFETIME_SECONDS = 300
METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"
_MOST_PAGES, _LARGEST_PAGE = 200, 1000
_LONGEST_WAIT_SECONDS, _RENEWAL_RETRY_SECONDS = 30, 5

Json = dict[str, Any]
Parse = Callable[[bytes], Any]


class _Identity(TypedDict, total=False):
    name: str
    namespace: str
    resourceVersion: str


class _Item(TypedDict):
    metadata: _Identity


class _MetadataList(TypedDict):
    """Most of an object's metadata is its managedFields, and to build those would take most of the time."""

    metadata: Json
    items: list[_Item] | None


_parse_metadata = TypeAdapter(_MetadataList).validate_json


@dataclass(frozen=True, slots=True)
class Page:
    """One page of a list."""

    items: list[Json]
    version: int
    """The resourceVersion of the snapshot that all pages of the list come from."""
    remaining: int | None = None


class KubeApi:
    def __init__(self, target: Target, request_seconds: float = REQUEST_SECONDS) -> None:
        self.target, self.request_seconds = target, request_seconds
        self._logins: list[Login] = []
        self._expiry = self._next_renewal = 0.0
        self._why_not_renewed = ""
        self._renewal = asyncio.Lock()

    async def close(self) -> None:
        for login in self._logins:
            await login.session.close()

    @asynccontextmanager
    async def open(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Json | None = None,
        content_type: str = "application/json",
        accept: str = "application/json",
        seconds: float | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A successful response. A 401 renews the credentials once. Raises AccessError."""
        limits = aiohttp.ClientTimeout(total=seconds or self.request_seconds, sock_connect=CONNECT_SECONDS)
        headers, data = {"Accept": accept, "Content-Type": content_type}, body and orjson.dumps(body)
        for may_renew in (True, False):
            login = await self._login()
            url = login.server + path
            try:
                async with login.session.request(
                    method, url, params=query, data=data, headers=headers, timeout=limits
                ) as response:
                    if response.ok:
                        yield response
                        return
                    content = await response.read()
            except (aiohttp.ClientError, TimeoutError) as error:
                cause = str(error) or "no answer in time"
                raise ApiError(None, f"cannot reach the cluster at {login.server}: {cause}") from error
            if response.status != HTTPStatus.UNAUTHORIZED or not may_renew:
                break
            if login is self._logins[-1]:  # else another request has renewed them already
                self._expiry = 0
        wait = response.headers.get("Retry-After", "")
        retry_after = min(int(wait), _LONGEST_WAIT_SECONDS) if wait.isdecimal() and len(wait) < 9 else 0
        raise ApiError(response.status, _refusal(method, path, response.status, content), retry_after)

    async def request(self, method: str, path: str, *, parse: Parse = orjson.loads, **options: Any) -> Json:
        """As `open`, with the body read and parsed."""
        async with self.open(method, path, **options) as response:
            document = _json_object(await response.read(), parse)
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

    async def pages(
        self,
        kind: Kind[Any],
        namespace: str | None = None,
        *,
        cached: bool = False,
        metadata_only: bool = False,
    ) -> AsyncIterator[Page]:
        """One consistent list. If it raises, 410 included, the caller starts again.

        A cached one spares etcd, and may be a moment behind it.
        """
        request = partial(self.request, "GET", kind.path_in(namespace))
        if metadata_only:
            request = partial(request, accept=METADATA.format("List"), parse=_parse_metadata)
        # With version 0 the server would ignore the limit.
        query: Json = {"resourceVersion": 1, "resourceVersionMatch": "NotOlderThan"} if cached else {}
        while True:
            page = await patiently(partial(request, query={"limit": PAGE_SIZE} | query | kind.selectors))
            metadata, items = page["metadata"], page["items"] or []
            remaining = metadata.get("remainingItemCount")
            yield Page(items, int(metadata["resourceVersion"]), remaining)
            items.clear()  # the caller's loop would hold them while the next page is parsed
            if not metadata.get("continue"):
                return
            # A page costs the server more the longer the list is, so a long list gets larger ones.
            size = max(PAGE_SIZE, min((remaining or 0) // _MOST_PAGES, _LARGEST_PAGE))
            query = {"continue": metadata["continue"], "limit": size}

    async def _login(self) -> Login:
        async with self._renewal:
            if time.time() >= max(self._expiry, self._next_renewal):
                await self._renew()
            if not self._expiry:  # refused, with none to take their place
                raise ApiError(None, self._why_not_renewed)
            return self._logins[-1]

    async def _renew(self) -> None:
        """After the first time a failure is an outage, as of an identity provider, and the old ones stay."""
        try:
            self._logins.append(login := await log_in(self.target))
        except AccessError as error:
            if not self._logins:
                raise
            self._why_not_renewed, self._next_renewal = str(error), time.time() + _RENEWAL_RETRY_SECONDS
            return
        latest = time.time() + CREDENTIAL_LIFETIME_SECONDS
        self._expiry = min(latest, login.expiry.timestamp()) if login.expiry else latest
        if len(self._logins) > 2:  # the one before stays open for the requests that are on their way
            await self._logins.pop(0).session.close()


def _json_object(content: bytes, parse: Parse = orjson.loads) -> Json | None:
    try:
        document = parse(content)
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
