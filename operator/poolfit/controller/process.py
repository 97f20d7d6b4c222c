"""The operator process: wires the parts together, supervises them, and ends cleanly."""

import asyncio
import logging
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable
from functools import partial

from prometheus_client import disable_created_metrics

from poolfit.cluster.kinds import NODE_POOL
from poolfit.cluster.state import ClusterState
from poolfit.controller.admission import Admission
from poolfit.controller.discovery import PoolDiscovery
from poolfit.controller.handlers import Webhook
from poolfit.controller.informer.informers import Informers
from poolfit.controller.instruments import Instruments
from poolfit.controller.leader import LeaderApi, Leadership
from poolfit.controller.permissions import check_permissions, keep_checking_permissions
from poolfit.controller.prices import PriceFollower
from poolfit.controller.publish.workload_events import WorkloadEvents
from poolfit.controller.publish.writer import StatusWriter
from poolfit.controller.reconcile import Reconciler
from poolfit.controller.server import CannotListen, serving
from poolfit.controller.settings import Settings
from poolfit.kube.client import KubeApi
from poolfit.kube.errors import AccessError
from poolfit.kube.kubeconfig import Target
from poolfit.providers.registry import load_catalogs
from poolfit.sources.memory import collect_for_listing, collect_for_watching

log = logging.getLogger(__name__)

_EXIT_SECONDS = 10
_POD_BATCH_SECONDS = 2
_POLL_SECONDS = 0.05
_SWITCH_SECONDS = 0.001


def run_operator(target: Target, settings: Settings) -> int:
    """Run until SIGTERM or SIGINT, or until a part fails. Returns the exit code."""
    disable_created_metrics()  # type: ignore[no-untyped-call]
    load_catalogs()
    collect_for_listing()
    if settings.admission:  # beside a busy thread, each step of an answer waits this long for the interpreter
        sys.setswitchinterval(_SWITCH_SECONDS)
    return asyncio.run(_Operator(target, settings).run())


class _Operator:
    def __init__(self, target: Target, settings: Settings) -> None:
        self._settings = settings
        self._wake = asyncio.Event()
        self._is_wake_planned = False
        self._stop = asyncio.Event()
        self._cluster = cluster = ClusterState()
        cluster.state_karpenter_settings(settings.karpenter_settings)
        cluster.state_region(settings.region)
        self._instruments = instruments = Instruments()
        self._api = api = KubeApi(target, settings.request_timeout_seconds)
        self._informers = Informers(api, cluster, instruments, self._on_change, settings)
        pools = self._informers.resyncs[NODE_POOL].store
        self._leadership = leadership = Leadership(api, settings.lease, self._wake.set)
        instruments.leader.set_function(lambda: leadership.is_leading)
        writes = LeaderApi(api, leadership)
        writer = StatusWriter(
            writes, pools, instruments, settings.usage_interval_seconds, settings.status_capacity_rows
        )
        self._events = events = WorkloadEvents(writes, cluster.pods, instruments)
        discovery = PoolDiscovery(writes, pools, instruments) if settings.discovery else None
        self._reconciler = Reconciler(cluster, writer, events, discovery, leadership, instruments, settings)

    async def run(self) -> int:
        self._handle_signals()
        exit_code = 1
        try:
            await self._work_until_stopped()
        except* (AccessError, CannotListen) as group:
            log.error("%s", _first_cause(group))
        except* Exception:
            log.exception("stopped by a failure")
        else:
            log.info("stopped")
            exit_code = 0
        await self._leadership.release()
        await self._api.close()
        return exit_code

    async def _work_until_stopped(self) -> None:
        settings = self._settings
        async with (
            serving(settings.host, settings.port, self._instruments.registry, self._not_ready),
            asyncio.TaskGroup() as tasks,
        ):
            work = tasks.create_task(self._work())
            await self._stop.wait()
            work.cancel()

    async def _work(self) -> None:
        informers, settings, has_synced = self._informers, self._settings, asyncio.Event()
        on_lease_error = self._instruments.errors.labels("lease").inc
        jobs: list[Callable[[], Awaitable[object]]] = [
            partial(self._reconciler.run, self._wake, informers.problem, informers.staleness),
            partial(self._reconciler.remedies.run, self._wake.set),
            partial(self._reconciler.held_nodes.run, self._wake.set),
            self._events.run,
            partial(self._leadership.keep_contending, on_lease_error),
            partial(keep_checking_permissions, self._api, informers, settings),
        ]
        prices = None
        if location := settings.karpenter_metrics:
            prices = PriceFollower(location, self._cluster, self._instruments, self._on_change)
            jobs.append(partial(prices.run, settings.karpenter_metrics_interval_seconds))
        # All before kopf, which as it stops cancels every task that is younger than itself.
        async with asyncio.TaskGroup() as tasks:
            for job in jobs:
                tasks.create_task(_after(has_synced, job))
            tasks.create_task(self._limit_the_exit())
            tasks.create_task(self._follow_the_cluster())
            await self._first_sync()
            await check_permissions(self._api, informers, settings)
            informers.has_started = True
            collect_for_watching()
            if prices:
                await prices.refresh()  # first, or each start would publish other verdicts for a moment
            await self._leadership.contend(on_lease_error)
            has_synced.set()

    async def _follow_the_cluster(self) -> None:
        reconciler, webhook = self._reconciler, None
        if listening := self._settings.admission:
            admission = Admission(
                self._cluster,
                self._instruments,
                reconciler.held_nodes,
                self._not_ready,
                lambda: reconciler.last_models,
            )
            webhook = Webhook(listening, admission)
        await self._informers.run(self._handle_signals, webhook)
        self._stop.set()

    async def _first_sync(self) -> None:
        while self._informers.problem():  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        counts = (f"{len(resync.store)} {kind.name}" for kind, resync in self._informers.resyncs.items())
        log.info("first sync complete: %s", ", ".join(counts))

    async def _limit_the_exit(self) -> None:
        """Nothing is left to save, so a library that hangs on its way out must not keep the process alive."""
        try:
            await asyncio.Future()
        finally:  # cancelled with the other tasks, by a signal or by a failure
            deadline = threading.Timer(_EXIT_SECONDS, os._exit, [0 if self._stop.is_set() else 1])
            deadline.daemon = True
            deadline.start()

    def _handle_signals(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stop.set)

    def _on_change(self) -> None:
        if self._cluster.discovery_is_stale:
            self._wake.set()
        elif self._cluster.has_changed and not self._is_wake_planned:
            # Pods change all the time, and a pass for each few would cost more than the events do.
            self._is_wake_planned = True
            seconds = min(_POD_BATCH_SECONDS, self._settings.usage_interval_seconds)
            asyncio.get_running_loop().call_later(seconds, self._wake_as_planned)

    def _wake_as_planned(self) -> None:
        self._is_wake_planned = False
        if self._cluster.has_changed:
            self._wake.set()

    def _not_ready(self) -> str | None:
        starting = None if self._reconciler.has_run else "the first reports are being computed"
        return self._informers.problem() or self._informers.staleness() or starting


async def _after(start: asyncio.Event, job: Callable[[], Awaitable[object]]) -> None:
    await start.wait()
    try:
        await job()
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and not task.cancelling():  # a TaskGroup would pass over that
            raise RuntimeError("a task was cancelled by another") from error
        raise


def _first_cause(error: BaseException) -> BaseException:
    return _first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
