"""The kopf side: event handlers, and settings that keep kopf light and off others' objects."""

import asyncio
import logging
import os
from collections.abc import Callable
from typing import Any, NoReturn

import kopf
from kopf._core.reactor.inventory import ResourceMemories, ResourceMemory

from poolfit.controller.informer.informers import Informers, Reflector
from poolfit.controller.informer.relay import Relay
from poolfit.controller.instruments import Instruments
from poolfit.kube.client import KubeApi

log = logging.getLogger(__name__)

# The server sends a bookmark each minute, so a watch that is silent for longer is dead.
SILENCE_SECONDS = 70


class Watcher:
    """Runs kopf, whose handlers put each event into its kind's store."""

    def __init__(self, api: KubeApi, informers: Informers, instruments: Instruments) -> None:
        self._failures: asyncio.Queue[Exception] = asyncio.Queue()
        self._stop = asyncio.Event()
        self._kopf: asyncio.Task[None] | None = None
        self._registry = registry = kopf.OperatorRegistry()
        for kind, reflector in informers.reflectors.items():
            if not kind.optional:
                _register_handler(registry, reflector, instruments)

        @kopf.on.login(registry=registry)
        async def login(**_: Any) -> kopf.AiohttpSession:
            return Relay(api, informers, self._failures.put_nowait).session()

        # When one watcher fails, kopf gets this far and can then hang for good instead of returning.
        @kopf.on.cleanup(registry=registry)
        async def cleanup(**_: Any) -> None:
            self._report_end()

    async def run(self, on_started: Callable[[], None]) -> NoReturn:
        """Raises when the watches end. Cancelling this leaves kopf running until `stop`."""
        # Without this kopf looks the uid up in passwd, where a container's may be missing.
        os.environ.setdefault("POD_ID", "poolfit")
        started = asyncio.Event()
        self._kopf = asyncio.create_task(
            kopf.operator(
                registry=self._registry,
                settings=tuned_settings(),
                memories=NoMemories(),
                standalone=True,
                clusterwide=True,
                ready_flag=started,
                stop_flag=self._stop,
            )
        )
        self._kopf.add_done_callback(lambda _: self._report_end())
        self._kopf.add_done_callback(lambda _: started.set())
        await started.wait()
        await asyncio.sleep(0)  # the last step of kopf's start-up follows the flag
        on_started()
        raise await self._failures.get()

    async def stop(self) -> None:
        self._stop.set()
        if self._kopf:
            await asyncio.gather(self._kopf, return_exceptions=True)

    def _report_end(self) -> None:
        self._failures.put_nowait(RuntimeError("kopf has stopped watching; its log above says why"))


def _register_handler(
    registry: kopf.OperatorRegistry, reflector: Reflector, instruments: Instruments
) -> None:
    kind = reflector.store.kind
    events = instruments.events.labels(kind.title)

    # Only on.event, and only returning None: anything else makes kopf write to the object.
    @kopf.on.event(
        group=kind.group,
        version=kind.version,
        plural=kind.plural,
        id=kind.plural,
        registry=registry,
    )
    async def on_event(event: kopf.RawEvent, **_: Any) -> None:
        events.inc()
        try:
            reflector.store.observe(event["object"], deleted=event["type"] == "DELETED")
        except Exception:  # kopf would drop it, and the state would be wrong in silence
            instruments.errors.labels("event").inc()
            log.exception("could not apply an event on %s", kind.plural)


class NoMemories(ResourceMemories):
    """kopf keeps a record of each object until it sees the deletion, so for ever if it misses that.

    Event handlers have no use for one. `kopf.operator` takes this class, but kopf does not export it.
    """

    async def recall(self, raw_body: kopf.RawBody, **options: Any) -> ResourceMemory:
        options["ephemeral"] = True
        return await super().recall(raw_body, **options)


class _NoDiffBase(kopf.DiffBaseStorage):
    """kopf otherwise deep-copies and diffs every object, though event handlers never see the result."""

    def build(self, **_: Any) -> None:  # type: ignore[override]
        return None

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


def tuned_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    # With the default name, kopf would strip the finalizer of any other kopf operator.
    settings.persistence.finalizer = "poolfit.dev/never-set"
    settings.persistence.diffbase_storage = _NoDiffBase()
    settings.posting.enabled = False
    settings.scanning.disabled = True  # the kinds are fixed, so CRDs need not be watched
    settings.watching.inactivity_timeout = SILENCE_SECONDS
    settings.queueing.idle_timeout = 0.01  # each idle worker holds a whole object
    # The relay does the timing out and the retrying.
    settings.networking.request_timeout = None
    settings.networking.error_backoffs = ()
    return settings
