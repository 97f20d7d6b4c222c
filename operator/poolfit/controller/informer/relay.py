"""Carries kopf's requests over poolfit's own client.

kopf thereby shares credentials that renew themselves, and never meets the 401, 403 or 404 that would
stop it. Its own lists are slow and never report a deletion, so when it asks for one poolfit lists instead,
and kopf gets an empty list of the same version to watch from.
"""

import asyncio
from collections.abc import Callable
from http import HTTPStatus

import aiohttp
import kopf

from poolfit.controller.informer.informers import Informers, Reflector
from poolfit.kube.client import ApiError, KubeApi
from poolfit.kube.credentials import AccessError

_NO_OBJECT = "metadata.name=_"  # no valid name


class Relay:
    """Answers kopf's requests."""

    def __init__(self, api: KubeApi, informers: Informers, on_refusal: Callable[[AccessError], None]) -> None:
        self._api = api
        self._informers = informers
        self._on_refusal = on_refusal
        self._reflectors = {kind.path: reflector for kind, reflector in informers.reflectors.items()}

    def session(self) -> kopf.AiohttpSession:
        # The session itself connects to nothing, so its server is only a name in kopf's log.
        session = aiohttp.ClientSession(middlewares=[self._relay])
        return kopf.AiohttpSession(server="http://kubernetes.invalid", aiohttp_session=session)

    async def _relay(self, request: aiohttp.ClientRequest, _: object) -> aiohttp.ClientResponse:
        url, persist = request.url, self._informers.persist
        if request.method != "GET":
            raise RuntimeError(f"kopf must only read, and tried {request.method} {url.path}")
        try:
            if (reflector := self._reflectors.get(url.path)) is None:
                return await persist(f"read {url.path}", lambda: self._whole(url.path, {}))
            if "watch" in url.query:
                return await persist(f"watch {url.path}", lambda: self._watch(reflector, dict(url.query)))
            version = await self._informers.version_to_watch_from(reflector)
            return await persist(f"list {url.path}", lambda: self._empty_list(reflector, version))
        except AccessError as refusal:
            self._on_refusal(refusal)
            return await asyncio.Future[aiohttp.ClientResponse]()  # never: the operator is ending

    async def _whole(self, path: str, query: dict[str, object]) -> aiohttp.ClientResponse:
        """With its body read, so that a connection that breaks half way is retried here."""
        with self._api.reaching():
            response = await self._api.open("GET", path, query=query)
            await response.read()
        return response

    async def _empty_list(self, reflector: Reflector, version: int) -> aiohttp.ClientResponse:
        query = {"fieldSelector": _NO_OBJECT, "resourceVersion": version, "resourceVersionMatch": "Exact"}
        try:
            return await self._whole(reflector.store.kind.path_in("default"), query)
        except ApiError as error:
            if error.status in (
                HTTPStatus.GONE,
                HTTPStatus.GATEWAY_TIMEOUT,
            ):  # too old, or after a restore too new
                raise aiohttp.ClientConnectionError(str(error)) from error  # makes kopf start again
            raise

    async def _watch(self, reflector: Reflector, query: dict[str, object]) -> aiohttp.ClientResponse:
        reflector.watching = False
        response = await self._api.open("GET", reflector.store.kind.path, query=query, is_stream=True)
        reflector.watching = True
        return response
