"""A loopback proxy in front of the real API server, which fails requests on demand and records the writes."""

import asyncio
import json
import ssl
import threading
from collections import Counter

import aiohttp
from aiohttp import web

from devtools.processes import LOOPBACK, free_port

HANG, HANG_AFTER, CUT = "hang", "hang once it has been carried out", "cut"


def verb_of(request):
    if "/leases" in request.path:
        return "lease"
    if "timeoutSeconds" in request.query or request.query.get("limit") == "1":
        return "lag check"
    if "watch" in request.query:
        return "watch"
    if "limit" in request.query:
        return "next page" if "continue" in request.query else "list"
    return "write" if request.path.endswith("/status") else "other"


def serving_tls(plane):
    """With the API server's own certificate, which is valid for loopback."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(plane.certificate, plane.folder / "apiserver.key")
    return context


class Proxy:
    def __init__(self, plane):
        self.url = f"https://{LOOPBACK}:{free_port()}"
        self.faults = {}
        """By verb, or "all": a status code or one of the words above."""
        self.failed = Counter()
        self.statuses = []
        """Each that was passed on to the server, with its pool's name."""
        self.requests = []
        """The verb, path and query of each."""
        self.seconds_per_event = {}
        """By path, for watches that are to fall behind."""
        self.forget_history = set()
        """The paths whose next watch is told that its version is too old."""
        self.minor_version = None
        """What /version is to say instead."""
        self.hook = None
        """Awaited with each request. What it returns, unless None, is the answer."""
        self._plane = plane
        self._streams = set()
        self._silent = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._run(self._start())
        return self

    def __exit__(self, *_):
        self._run(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut_watches(self):
        for transport in list(self._streams):
            self._loop.call_soon_threadsafe(transport.abort)

    def silence_watches(self):
        """Those that are open stay open, and carry nothing more."""
        self._silent |= set(self._streams)

    def _run(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    async def _start(self):
        connector = aiohttp.TCPConnector(
            ssl=ssl.create_default_context(cafile=self._plane.certificate), limit=0
        )
        self._session = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        port = int(self.url.rpartition(":")[2])
        await web.TCPSite(self._runner, LOOPBACK, port, ssl_context=serving_tls(self._plane)).start()

    async def _stop(self):
        await self._runner.cleanup()
        await self._session.close()

    async def _handle(self, request):
        verb, transport = verb_of(request), request.transport
        self.requests.append((verb, request.path, dict(request.query)))
        if self.hook and (answer := await self.hook(request)) is not None:
            return answer
        fault = self.faults.get(verb) or self.faults.get("all")
        if fault not in (None, HANG_AFTER):
            self.failed[verb] += 1
        if isinstance(fault, int):
            body = {"kind": "Status", "code": fault, "message": "a fault from the proxy"}
            return web.json_response(body, status=fault, headers={"Retry-After": "1"})
        if verb == "watch" and request.path in self.forget_history:
            self.forget_history.remove(request.path)
            return web.json_response({"type": "ERROR", "object": {"kind": "Status", "code": 410}})
        if fault == HANG:
            await asyncio.Future()
        try:
            if fault != CUT:
                return await self._forward(request, verb, withhold=fault == HANG_AFTER)
        except (aiohttp.ClientError, ConnectionError):
            pass
        finally:
            self._streams.discard(transport)
        transport.abort()
        return web.Response()

    async def _forward(self, request, verb, *, withhold):
        body = await request.read()
        if verb == "write" and "apply" in request.content_type:
            self.statuses.append((json.loads(body)["metadata"]["name"], json.loads(body)["status"]))
        headers = {
            name: request.headers[name]
            for name in ("Authorization", "Content-Type", "Accept")
            if name in request.headers
        }
        url = self._plane.url + request.path
        async with self._session.request(
            request.method, url, params=request.query, data=body or None, headers=headers
        ) as answer:
            if withhold:
                self.failed[verb] += 1
                await asyncio.Future()
            if request.path == "/version" and self.minor_version:
                return web.json_response(await answer.json() | {"minor": self.minor_version})
            response = web.StreamResponse(status=answer.status, headers={"Content-Type": "application/json"})
            await response.prepare(request)
            if verb == "watch":
                self._streams.add(request.transport)
            async for chunk in answer.content.iter_any():
                for part in chunk.splitlines(keepends=True) if "watch" in request.query else [chunk]:
                    if "watch" in request.query:
                        await asyncio.sleep(self.seconds_per_event.get(request.path, 0))
                    if request.transport not in self._silent:
                        await response.write(part)
            if request.transport in self._silent:
                await asyncio.Future()
            return response
