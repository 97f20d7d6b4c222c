"""Keeps Karpenter's prices current in the state."""

import asyncio
import logging
from collections.abc import Callable
from typing import NoReturn

from poolfit.cluster.state import ClusterState
from poolfit.controller.instruments import Instruments
from poolfit.sources.karpenter_metrics import live_prices

log = logging.getLogger(__name__)


class PriceFollower:
    def __init__(
        self, location: str, cluster: ClusterState, instruments: Instruments, on_change: Callable[[], None]
    ) -> None:
        self._location = location
        self._cluster = cluster
        self._errors = instruments.errors.labels("prices")
        self._on_change = on_change

    async def refresh(self) -> None:
        """A failure drops the last prices, because they say what is available and that soon changes."""
        prices = await live_prices(self._location)
        if isinstance(prices, str):
            self._errors.inc()
            if prices != self._cluster.live_prices:
                log.warning("%s", prices)
        self._cluster.set_live_prices(prices)
        self._on_change()

    async def run(self, interval_seconds: float) -> NoReturn:
        while True:
            await asyncio.sleep(interval_seconds)
            await self.refresh()
