"""Splits the work on a change to many pools into short passes, so that another pool's edit need not wait."""

import time
from collections.abc import Mapping

from poolfit.cluster.view import InvalidView, PoolView

PASS_SECONDS = 0.4


class Turns:
    """Only a pool that was postponed last time is postponed again, so a whole pass always comes."""

    def __init__(self) -> None:
        self.postponed: frozenset[str] = frozenset()
        self._inputs: dict[str, object] = {}
        self._may_wait: set[str] = set()
        self._end: float | None = None

    def begin(self, views: Mapping[str, PoolView | InvalidView]) -> None:
        inputs: dict[str, object] = {n: v.inputs for n, v in views.items() if isinstance(v, PoolView)}
        unedited = {name for name in self.postponed if inputs.get(name) == self._inputs.get(name)}
        self._inputs, self._may_wait, self._end = inputs, unedited if self.postponed else set(inputs), None

    def postpone(self, pool: str) -> bool:
        """The time counts from the first that may wait, so each pass takes at least one of those."""
        if pool not in self._may_wait:
            return False
        if self._end is None:
            self._end = time.monotonic() + PASS_SECONDS
            return False
        return time.monotonic() > self._end
