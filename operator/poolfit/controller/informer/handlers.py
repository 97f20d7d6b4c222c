"""kopf's side of a watch: the event handler, and the few things that kopf must be kept from doing.

All of it is kopf's public API, and `tests/e2e/controller/test_handlers.py` fails if kopf changes under it.

- kopf does not list. It handles each object of a list as an event, which costs several times what our list
  does, and never reports what was deleted meanwhile. So its watch is opened at the version of our list.
- Each run of kopf has one watch of one kind. kopf looks for a CRD only as it starts, unless it may watch all
  CRDs, and stops altogether on a 403 or 404. It would also resume a watch across a restore of etcd.
- A run ends after a number of events. kopf keeps 900 bytes for each object that it has seen.
"""

import asyncio
import os
from collections.abc import Callable
from typing import Any

import aiohttp
import kopf

from poolfit.cluster.kind import Kind
from poolfit.controller.informer.tasks import stopped
from poolfit.kube.client import KubeApi
from poolfit.kube.errors import ApiError
from poolfit.kube.watches import open_watch

# The server sends a bookmark each minute, so a watch that is silent for longer is dead.
SILENCE_SECONDS = 70
EVENTS_PER_RUN = 10_000
# How long kopf may go without a request before its watch is open. Nothing is published meanwhile.
_IDLE_SECONDS = 5


class KopfWatch:
    """One run of kopf, whose requests go over poolfit's client and so share its credentials."""

    def __init__(
        self,
        api: KubeApi,
        kind: Kind[Any],
        since: int,
        on_open: Callable[[], None],
        on_event: Callable[[kopf.RawEvent], None],
    ) -> None:
        self._api = api
        self._kind = kind
        self._since = since
        self._on_open = on_open
        self._on_event = on_event
        self._events = 0
        self._open_requests = 0
        self._alarm: asyncio.TimerHandle | None = None
        self._callers: set[asyncio.Task[Any]] = set()
        self._stream: aiohttp.ClientResponse | None = None
        self._ended: asyncio.Future[None] = asyncio.Future()

    @property
    def is_spent(self) -> bool:
        """Whether it ended by choice, with nothing wrong."""
        return self._events >= EVENTS_PER_RUN

    async def run(self, restore_signal_handlers: Callable[[], None]) -> None:
        """Returns once the watch has ended and its events are handled. Raises AccessError."""
        # Without this kopf looks the uid up in passwd, where a container's may be missing.
        os.environ.setdefault("POD_ID", "poolfit")
        async with aiohttp.ClientSession(middlewares=[self._relay]) as session:
            # Not kopf.operator, which on its way out cancels every task that is younger than itself.
            tasks = await kopf.spawn_tasks(
                registry=self._registry(session), settings=tuned_settings(), standalone=True, clusterwide=True
            )
            restore_signal_handlers()
            self._count_request(0)
            try:
                await asyncio.wait([self._ended, *tasks], return_when=asyncio.FIRST_COMPLETED)
            finally:
                outcomes = await stopped(tasks)
                await stopped(self._callers)  # kopf leaves some of these waiting, or holding its records
                if self._alarm:
                    self._alarm.cancel()
                if self._stream:
                    self._stream.close()
        if not self._ended.done():  # as on an ERROR event
            causes = (str(outcome) for outcome in outcomes if isinstance(outcome, Exception))
            raise ApiError(None, f"kopf stopped watching {self._kind.name}: {next(causes, 'see its log')}")
        self._ended.result()

    def _registry(self, session: aiohttp.ClientSession) -> kopf.OperatorRegistry:
        registry, kind = kopf.OperatorRegistry(), self._kind

        @kopf.on.login(registry=registry)
        async def login(**_: Any) -> kopf.AiohttpSession:
            # The session itself connects to nothing, so its server is only a name in kopf's log.
            return kopf.AiohttpSession(server="http://kubernetes.invalid", aiohttp_session=session)

        # Only on.event, and only returning None: anything else makes kopf write to the object.
        @kopf.on.event(group=kind.group, version=kind.version, plural=kind.plural, registry=registry)
        async def on_event(event: kopf.RawEvent, **_: Any) -> None:
            self._on_event(event)
            self._events += 1
            if self._events == EVENTS_PER_RUN and self._stream:
                # Not by close(), which raises one shared error whose traceback would hold every run.
                self._stream.content.set_exception(aiohttp.ClientConnectionError("the run is over"))

        return registry

    async def _relay(self, request: aiohttp.ClientRequest, _: object) -> aiohttp.ClientResponse:
        """Answers kopf's request, or else ends the run and leaves the request waiting to be cancelled."""
        url, is_for_objects = request.url, request.url.path == self._kind.path
        self._callers.update(filter(None, [asyncio.current_task()]))
        self._count_request(1)
        try:
            if request.method != "GET" or is_for_objects != ("watch" in url.query):
                raise RuntimeError(f"kopf must only discover and watch, and tried {request.method} {url}")
            if not is_for_objects:
                with self._api.reaching():
                    response = await self._api.open("GET", url.path)
                    await response.read()  # here, so that a connection that breaks is our error
                return response
            if self._stream is None:
                self._stream = await open_watch(self._api, self._kind, self._since)
                self._on_open()
                return self._stream
            self._end(None)
        except Exception as error:
            self._end(error)
        finally:
            self._count_request(-1)
        return await asyncio.Future[aiohttp.ClientResponse]()

    def _count_request(self, step: int) -> None:
        """kopf would wait for ever for a kind that discovery did not list, as while a server starts."""
        self._open_requests += step
        if self._alarm:
            self._alarm.cancel()
        if not self._open_requests and self._stream is None:
            error = ApiError(None, f"kopf did not start to watch {self._kind.name}")
            self._alarm = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._end, error)

    def _end(self, error: Exception | None) -> None:
        if self._ended.done():
            return
        if error:
            self._ended.set_exception(error)
        else:
            self._ended.set_result(None)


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
    settings.scanning.disabled = True
    settings.watching.initial_streaming = True
    settings.watching.inactivity_timeout = SILENCE_SECONDS
    settings.queueing.idle_timeout = 0.01  # each idle worker holds a whole object
    settings.queueing.exit_timeout = 60  # so that no event is dropped at the end of a run
    settings.process.ultimate_exiting_timeout = None  # else it kills the process some time after a run
    # Our client does the timing out, and the reflector the retrying.
    settings.networking.request_timeout = None
    settings.networking.error_backoffs = ()
    return settings
