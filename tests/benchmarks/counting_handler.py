"""The peer: a bare kopf operator with poolfit's settings, whose one handler only counts pods."""

import asyncio
import gc
import logging
import sys

import kopf
from prometheus_client import Counter, start_http_server

from poolfit.controller.kopf_settings import tune
from poolfit.sources.memory import collect_for_listing, collect_for_watching

if __name__ == "__main__":
    server, certificate, token, port = sys.argv[1:]
    events = Counter("events", "Pod events.")

    @kopf.on.startup()
    async def configure(settings, **_):
        tune(settings)

    @kopf.on.login()
    async def login(**_):
        return kopf.ConnectionInfo(server=server, ca_path=certificate, token=token)

    @kopf.on.event("v1", "pods")
    async def count(type, **_):
        events.inc()
        if type and gc.get_threshold() == listing:
            collect_for_watching()

    logging.basicConfig(level=logging.WARNING)
    start_http_server(int(port), addr="127.0.0.1")
    collect_for_listing()
    listing = gc.get_threshold()
    asyncio.run(kopf.operator(standalone=True, clusterwide=True))
