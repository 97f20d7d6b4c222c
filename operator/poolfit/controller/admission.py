"""Answers the API server's admission requests with warnings, or else quickly with none."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import (
    DAEMON_SET,
    INSTANCE_CATALOG,
    KARPENTER_POOL,
    NODE_POOL,
    POD,
    SHAPING_NODES,
    TEMPLATES,
)
from poolfit.cluster.state import ClusterState
from poolfit.controller.held_nodes import HeldNodes
from poolfit.controller.instruments import Instruments
from poolfit.controller.publish.status import shortened
from poolfit.pods.workloads import template_path
from poolfit.pools.model import PoolModel
from poolfit.schema import InvalidObject, Manifest, entries_at, field_at
from poolfit.simulator.demand import PlanError
from poolfit.whatif.warnings import Watch, of_change, of_workload

log = logging.getLogger(__name__)

ADMITTED: tuple[Kind[Any], ...] = (POD, *TEMPLATES, DAEMON_SET, KARPENTER_POOL, NODE_POOL)

# The API server waits for 2 seconds.
_ANSWER_SECONDS = 1.7
_WORK_SECONDS = 1.2
_TURN_SECONDS = 0.5
_POLL_SECONDS = 0.02
# For the watch to bring a pool that the same `kubectl apply` has just made.
_ECHO_SECONDS = 0.03
_MOST_WARNINGS, _LONGEST_WARNING = 2, 600
# A manifest has none of these, and `diff` takes an object that has them for one that is already stored.
_SET_BY_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields")


def shaping_objects(cluster: ClusterState) -> object:
    """Equal for two moments if the same pools, classes and DaemonSets were there."""
    others = (kind for kind in (*SHAPING_NODES, INSTANCE_CATALOG) if kind is not NODE_POOL)
    pools = {(pool.uid, pool.generation) for pool in cluster.pools.values()}
    return pools, [dict(cluster.records(kind)) for kind in others]


class Admission:
    def __init__(
        self,
        cluster: ClusterState,
        instruments: Instruments,
        held_nodes: HeldNodes,
        not_ready: Callable[[], str | None],
        last_models: Callable[[], tuple[object, Mapping[str, PoolModel]] | None],
    ) -> None:
        """`last_models` come with the `shaping_objects` that they were made from."""
        self._cluster, self._held_nodes = cluster, held_nodes
        self._not_ready, self._last_models = not_ready, last_models
        self._answers, self._errors = instruments.admissions, instruments.errors.labels("admission")
        self._work: asyncio.Future[list[str] | None] | None = None

    async def warnings(self, kind: Kind[Any], old: Manifest | None, new: Manifest | None) -> list[str]:
        """It never raises, since kopf would then deny the request."""
        found: list[str] = []
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                result, found = await self._judge(kind, old, new)
        except TimeoutError:
            result = "busy"
        except (InvalidObject, PlanError):
            result = "skipped"
        except Exception:
            result = "failed"
            self._errors.inc()
            log.exception("could not judge a %s", kind.kind)
        self._answers.labels(result).inc()
        return [f"poolfit: {shortened(line, _LONGEST_WARNING)}" for line in found[:_MOST_WARNINGS]]

    async def _judge(
        self, kind: Kind[Any], old: Manifest | None, new: Manifest | None
    ) -> tuple[str, list[str]]:
        body = new or old or {}
        metadata, start = body["metadata"], time.monotonic()
        is_owned = any(owner.get("controller") for owner in entries_at(metadata, "ownerReferences"))
        if is_owned or metadata.get("namespace") == "kube-system" or field_at(body, "spec", "nodeName"):
            return "skipped", []
        while (models := self._current_models()) is None or (self._work and not self._work.done()):
            if self._not_ready():
                return "stale", []
            if time.monotonic() - start > _TURN_SECONDS:
                return "busy", []
            await asyncio.sleep(_POLL_SECONDS)
        key = kind.key(metadata.get("namespace"), metadata.get("name") or metadata["generateName"])
        question = self._question(kind, key, old, new, models)
        # A thread cannot be cancelled, so the next request waits for it even if this one has given up.
        self._work = asyncio.create_task(self._compute(question, start))
        if not (found := await asyncio.shield(self._work)):
            return "busy" if found is None else "passed", []
        await asyncio.sleep(_ECHO_SECONDS)
        return ("stale", []) if self._current_models() is None else ("warned", found)

    def _current_models(self) -> Mapping[str, PoolModel] | None:
        last = None if self._not_ready() else self._last_models()
        return last[1] if last and last[0] == shaping_objects(self._cluster) else None

    def _question(
        self,
        kind: Kind[Any],
        key: str,
        old: Manifest | None,
        new: Manifest | None,
        models: Mapping[str, PoolModel],
    ) -> Callable[[Watch], list[str]]:
        """With all that it reads of the state, which moves on meanwhile."""
        cluster = self._cluster
        if not new or kind in SHAPING_NODES:
            return partial(of_change, cluster.copy(), models, (kind, key), new and _as_written(new))
        path = template_path(kind.kind)
        is_rolled_out = bool(old) and field_at(old, *path) != field_at(new, *path)
        templates = cluster.templates_for(kind, key, new)
        return partial(of_workload, cluster.last_view(), models, templates, is_rolled_out=is_rolled_out)

    async def _compute(self, question: Callable[[Watch], list[str]], start: float) -> list[str] | None:
        """None if it has run out of time."""

        def watch(*_progress: int) -> None:
            if time.monotonic() - start > _WORK_SECONDS:
                raise TimeoutError

        with self._held_nodes.paused(), suppress(TimeoutError):
            return await asyncio.to_thread(question, watch)
        return None


def _as_written(body: Manifest) -> Manifest:
    metadata = {name: value for name, value in body["metadata"].items() if name not in _SET_BY_SERVER}
    return {name: value for name, value in body.items() if name != "status"} | {"metadata": metadata}
