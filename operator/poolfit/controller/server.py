"""/metrics, /healthz and /readyz on one port."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CollectorRegistry, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

log = logging.getLogger(__name__)


class CannotListen(Exception):
    pass


@dataclass(frozen=True)
class _Snapshot(Collector):
    """Metrics that are already collected, for an encoder that wants a collector."""

    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


@asynccontextmanager
async def serving(
    host: str, port: int, registry: CollectorRegistry, not_ready: Callable[[], str | None]
) -> AsyncIterator[None]:
    async def metrics(request: web.Request) -> web.Response:
        # Collected here, where nothing can change meanwhile; only the slow encoding goes to a thread.
        snapshot = _Snapshot(list(registry.collect()))
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(
            body=await asyncio.to_thread(encode, snapshot), headers={"Content-Type": content_type}
        )

    async def healthz(_: web.Request) -> web.Response:
        # A task that dies ends the process, so an event loop that answers is a live operator.
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        reason = not_ready()
        return web.Response(text=f"{reason or 'ok'}\n", status=503 if reason else 200)

    @web.middleware
    async def closing(request: web.Request, handler: Handler) -> web.StreamResponse:
        """kopf, as it stops, would wait for the task of a connection that is kept alive."""
        response = await handler(request)
        response.force_close()
        return response

    app = web.Application(middlewares=[closing])
    app.add_routes([web.get("/metrics", metrics), web.get("/healthz", healthz), web.get("/readyz", readyz)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        site = web.TCPSite(runner, host, port)
        try:
            await site.start()
        except OSError as error:
            raise CannotListen(f"cannot listen on {host}:{port}: {error}; choose another --listen") from error
        log.info("serving /metrics, /healthz and /readyz at %s", site.name)
        yield
    finally:
        await runner.cleanup()
