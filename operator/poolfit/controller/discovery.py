"""Creates and deletes the NodePools that stand for Karpenter's pools and for managed node groups."""

import logging
from collections.abc import Awaitable
from http import HTTPStatus

from poolfit.cluster.discovery import DiscoveryPlan
from poolfit.cluster.kinds import NODE_POOL
from poolfit.cluster.records.pools import Pool
from poolfit.controller.informer.store import Store
from poolfit.controller.instruments import Instruments
from poolfit.controller.leader import LeaderApi
from poolfit.kube.client import Json
from poolfit.kube.errors import AccessError, status_of

log = logging.getLogger(__name__)


class PoolDiscovery:
    """It never updates a pool, so neither a user's object nor a user's edit can be overwritten."""

    def __init__(self, api: LeaderApi, pools: Store, instruments: Instruments) -> None:
        self._api = api
        self._pools = pools
        self._instruments = instruments

    async def apply(self, plan: DiscoveryPlan) -> bool:
        """Returns whether it all succeeded."""
        results = [await self._attempt("delete", pool.name, self._delete(pool)) for pool in plan.obsolete]
        for manifest in plan.missing:
            results.append(
                await self._attempt("create", manifest["metadata"]["name"], self._create(manifest))
            )
        return all(results)

    async def _create(self, manifest: Json) -> None:
        query = {"fieldManager": "poolfit-discovery"}
        self._pools.observe(await self._api.request("POST", NODE_POOL.path, query=query, body=manifest))

    async def _delete(self, pool: Pool) -> None:
        # Only the very object that was judged: someone may have made it their own since.
        options = {"preconditions": {"uid": pool.uid, "resourceVersion": pool.resource_version}}
        await self._api.request("DELETE", f"{NODE_POOL.path}/{pool.name}", body=options)

    async def _attempt(self, verb: str, name: str, action: Awaitable[None]) -> bool:
        try:
            await action
        except AccessError as error:
            is_race = status_of(error) in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND)
            if not is_race:
                self._instruments.errors.labels("discover").inc()
                log.error("could not %s NodePool/%s: %s", verb, name, error)
            return False
        log.info("%sd NodePool/%s", verb, name)
        return True
