"""Writes a pool's status, and Events about it."""

import logging
import time
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from poolfit.api import API_VERSION
from poolfit.api.v1alpha1.status import PoolReport
from poolfit.cluster.kinds import NODE_POOL
from poolfit.cluster.records.pools import Pool
from poolfit.controller.informer.store import Store
from poolfit.controller.instruments import Instruments
from poolfit.controller.leader import LeaderApi
from poolfit.controller.publish.events import Notice, events_path, notices, pool_event, timestamp
from poolfit.controller.publish.status import (
    STALE,
    Status,
    changed_fields,
    conditions_by_type,
    status_document,
)
from poolfit.kube.client import Json
from poolfit.kube.errors import AccessError, ApiError

log = logging.getLogger(__name__)

_SECONDS_AFTER_CONFLICT = 1
_USAGE = {"usage", "cost"}  # these move with every pod


class StatusWriter:
    """Writes only what differs, and holds back a change of usage alone."""

    def __init__(
        self,
        api: LeaderApi,
        pools: Store,
        instruments: Instruments,
        usage_interval_seconds: float,
        capacity_rows: int = 0,
    ) -> None:
        self._api = api
        self._pools = pools
        self._instruments = instruments
        self._usage_interval = usage_interval_seconds
        self._capacity_rows = capacity_rows
        self._usage_due: dict[str, float] = {}
        # A version of each pool, and what its status is known to say but for usage.
        self._stored: dict[str, tuple[str, PoolReport]] = {}

    def forget(self, pool: str) -> None:
        self._usage_due.pop(pool, None)
        self._stored.pop(pool, None)

    async def publish(self, pool: Pool, report: PoolReport) -> float | None:
        """Write the status if it differs. Returns the seconds after which to try again, if it still does."""
        wait = self._usage_due.get(pool.name, 0) - time.monotonic()
        verdicts = report.model_copy(update=dict.fromkeys(_USAGE))
        if wait > 0 and self._stored.get(pool.name) == (pool.resource_version, verdicts):
            return wait  # at most usage differs, and that spares building the document
        now, stored = timestamp(), pool.status
        spec = pool.spec and pool.spec.model_dump(mode="json", exclude_unset=True)
        document = status_document(report, stored, now, self._capacity_rows, spec)
        changed = changed_fields(document, stored)
        if changed <= _USAGE:
            self._stored[pool.name] = pool.resource_version, verdicts
        if not changed:
            return None
        if changed <= _USAGE and wait > 0:
            return wait
        try:
            written = await self._apply(pool, document, stored)
        except ApiError as error:
            if error.status not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                raise
            # The watch may be far behind, and then the status must still be able to say so.
            query = {"fieldSelector": f"metadata.name={pool.name}"}
            for manifest in (await self._api.request("GET", NODE_POOL.path, query=query))["items"]:
                self._pools.observe(manifest)
            return _SECONDS_AFTER_CONFLICT
        self._usage_due[pool.name] = time.monotonic() + self._usage_interval
        self._stored[pool.name] = written["metadata"]["resourceVersion"], verdicts
        self._instruments.status_writes.inc()
        log.debug("NodePool/%s: wrote %s", pool.name, ", ".join(sorted(changed)))
        # The next comparison must not wait for the watch to echo this write.
        self._pools.observe(written)
        for notice in notices(stored, document, report):
            await self._record(pool, notice, now)
        return None

    async def _apply(self, pool: Pool, status: Status, stored: Mapping[str, Any]) -> Json:
        # The version keeps a status off an edited pool, or off a new one with the same name.
        metadata = {"name": pool.name, "resourceVersion": pool.resource_version}
        path, stays_stale = f"{NODE_POOL.path}/{pool.name}/status", STALE in conditions_by_type(status)
        # Applying fails on a condition with no type, and leaves a Stale that a backup tool has put back.
        sound = [c for name, c in conditions_by_type(stored).items() if name != STALE or stays_stale]
        if stored.get("conditions", sound) != sound:
            patch = {"metadata": metadata, "status": {"conditions": sound}}
            mended = await self._api.request(
                "PATCH", path, body=patch, content_type="application/merge-patch+json"
            )
            metadata["resourceVersion"] = mended["metadata"]["resourceVersion"]
        return await self._api.request(
            "PATCH",
            path,
            query={"fieldManager": "poolfit", "force": "true"},
            body={
                "apiVersion": API_VERSION,
                "kind": NODE_POOL.kind,
                "metadata": metadata,
                "status": status,
            },
            content_type="application/apply-patch+yaml",
        )

    async def _record(self, pool: Pool, notice: Notice, now: str) -> None:
        level = logging.WARNING if notice.type == "Warning" else logging.INFO
        log.log(level, "NodePool/%s: %s: %s", pool.name, notice.reason, notice.message)
        try:
            await self._api.request("POST", events_path(), body=pool_event(pool, notice, now))
        except AccessError as error:  # Events are best effort, as everywhere in Kubernetes
            self._instruments.errors.labels("record").inc()
            log.warning("could not record an Event for NodePool/%s: %s", pool.name, error)
