"""The peer for CPU per event: kopf, tuned as poolfit tunes it, with a handler that only counts."""

import asyncio
import logging
import sys

import kopf
from prometheus_client import Counter, start_http_server

from poolfit.controller.informer.handlers import tuned_settings
from poolfit.sources.memory import collect_for_listing, collect_for_watching

if __name__ == "__main__":
    server, certificate, token, port = sys.argv[1:]
    events = Counter("events", "Pod events.")

    @kopf.on.login()
    async def login(**_):
        return kopf.ConnectionInfo(server=server, ca_path=certificate, token=token)

    @kopf.on.event("v1", "pods")
    async def count(**_):
        events.inc()

    settings = tuned_settings()
    settings.watching.initial_streaming, settings.watching.chunk_size = False, 250  # it lists by itself
    logging.basicConfig(level=logging.WARNING)
    start_http_server(int(port), addr="127.0.0.1")
    collect_for_listing()
    collect_for_watching()
    asyncio.run(kopf.operator(settings=settings, standalone=True, clusterwide=True))
