"""The kopf operator: its login and its handlers. kopf does all the listing and watching.

Every handler of a watch is `on.event` and returns None, since anything else makes kopf write to the objects.
"""

import asyncio
import copy
import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import kopf

from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import DAEMON_SET, NODE_POOL, POD
from poolfit.controller.admission import ADMITTED, Admission
from poolfit.controller.kopf_settings import RETRY_SECONDS, tune
from poolfit.controller.settings import AdmissionSettings
from poolfit.kube.errors import AccessError
from poolfit.kube.kubeconfig import Target
from poolfit.kube.session import log_in

# A kubelet takes up to a minute to bring a renewed Secret into the pod.
_CERTIFICATE_CHECK_SECONDS = 2
STOP_AGAIN_SECONDS = 0.5


class Webhook(NamedTuple):
    settings: AdmissionSettings
    admission: Admission


@dataclass(frozen=True, slots=True)
class Memo:
    """What kopf hands to each handler."""

    target: Target
    request_seconds: float
    on_event: Callable[[Kind[Any], kopf.RawEvent], None]
    on_login: Callable[[], None]
    on_stop: Callable[[], None]
    webhook: Webhook | None


@kopf.on.startup()
async def configure(settings: kopf.OperatorSettings, memo: Any, **_: Any) -> None:
    tune(settings)
    settings.networking.request_timeout = memo.request_seconds
    if memo.webhook:  # the chart registers it with the API server
        given = memo.webhook.settings
        settings.admission.server = kopf.WebhookServer(
            addr=given.host or None,
            port=given.port,
            certfile=given.certificate,
            pkeyfile=given.key,
            file_check_interval=_CERTIFICATE_CHECK_SECONDS,
        )


@kopf.on.login()
async def login(memo: Any, **_: Any) -> kopf.AiohttpSession:
    """kopf calls it again on a 401, and when the credentials expire."""
    await asyncio.sleep(0.2)  # or a token that stays refused would be loaded in a busy loop
    memo.on_login()
    try:
        found = await log_in(memo.target)
    except AccessError as error:
        raise kopf.TemporaryError(str(error), delay=RETRY_SECONDS) from error
    return kopf.AiohttpSession(server=found.server, aiohttp_session=found.session, expiration=found.expiry)


@kopf.on.event("v1", "pods")
async def on_pod(event: kopf.RawEvent, memo: Any, **_: Any) -> None:
    """Its requests count on its node, or, while it is Pending, against every pool."""
    memo.on_event(POD, event)


@kopf.on.event("apps", "v1", "daemonsets")
async def on_daemon_set(event: kopf.RawEvent, memo: Any, **_: Any) -> None:
    """It takes room on every instance type that it selects, and so may break a pool's minValues."""
    memo.on_event(DAEMON_SET, event)


@kopf.on.event("poolfit.dev", "v1alpha1", "nodepools")
async def on_node_pool(event: kopf.RawEvent, memo: Any, **_: Any) -> None:
    """Its status gets the capacity and the findings."""
    memo.on_event(NODE_POOL, event)


async def on_other_kind(event: kopf.RawEvent, memo: Any, param: Any = None, **_: Any) -> None:
    """Nodes, Karpenter's objects and the rest, for each of which `run_kopf` registers it."""
    memo.on_event(param, event)


async def warn(warnings: list[str], memo: Any, param: Any = None, **given: Any) -> None:
    """The validating handler, which `run_kopf` registers for each kind. It denies nothing."""
    old, new = (given[side] and dict(given[side]) for side in ("old", "new"))
    warnings += await memo.webhook.admission.warnings(param, old, new)


@kopf.on.cleanup()
async def stop(memo: Any, **_: Any) -> None:
    memo.on_stop()
    await stop_watchers()  # when one of them fails, kopf 1.45 leaves the others running, and then never ends


async def stop_watchers() -> None:
    """One that is cancelled just as its watch ends takes no notice, so each is cancelled until it stops."""
    while watchers := [task for task in asyncio.all_tasks() if task.get_name().startswith("watcher for ")]:
        for task in watchers:
            task.cancel()
        await asyncio.wait(watchers, timeout=STOP_AGAIN_SECONDS)


async def run_kopf(kinds: Collection[Kind[Any]], memo: Memo, stop_flag: asyncio.Event) -> None:
    """As it ends, kopf cancels every task that is younger than itself."""
    # A kind that is not served or not allowed would stop kopf, so each start has a registry of its own.
    registry = copy.deepcopy(kopf.get_default_registry())
    for kind in set(kinds) - {POD, DAEMON_SET, NODE_POOL}:
        register = kopf.on.event(kind.api_version, kind.plural, id=kind.name, param=kind, registry=registry)
        register(on_other_kind)
    for kind in ADMITTED if memo.webhook else ():
        operations: list[kopf.Operation] = ["CREATE", "UPDATE", "DELETE"]
        kopf.on.validate(
            kind.api_version, kind.plural, id="warn", operations=operations, param=kind, registry=registry
        )(warn)
    # Without this kopf looks the uid up in passwd, where a container's may be missing.
    os.environ.setdefault("POD_ID", "poolfit")
    await kopf.operator(registry=registry, memo=memo, stop_flag=stop_flag, standalone=True, clusterwide=True)
