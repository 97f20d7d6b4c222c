"""Splits the work on a change to many pools into short passes, so that another pool's edit need not wait."""

import time
from collections.abc import Mapping

from poolfit.cluster.view import InvalidView, PoolView

PASS_SECONDS = 0.4
# More are themselves a large change, such as to a node class.
_MOST_FIRST = 5


class Turns:
    """Only a pool that was postponed last time is postponed again, so a whole pass always comes."""

    def __init__(self) -> None:
        self.postponed: frozenset[str] = frozenset()
        self._own: dict[str, object] = {}
        self._may_wait: set[str] = set()
        self._end: float | None = None

    def begin(self, views: Mapping[str, PoolView | InvalidView], *, whole: bool) -> None:
        valid = ((name, view) for name, view in views.items() if isinstance(view, PoolView))
        own: dict[str, object] = {name: (v.inputs, v.totals.nodes, v.acknowledged) for name, v in valid}
        edited = {name for name in own if own[name] != self._own.get(name)}
        first = edited if len(edited) <= _MOST_FIRST else set()
        self._own, self._end = own, None
        self._may_wait = set() if whole else set(self.postponed or own) - first

    def postpone(self, pool: str) -> bool:
        """The time counts from the first that may wait, so each pass takes at least one of those."""
        if pool not in self._may_wait:
            return False
        if self._end is None:
            self._end = time.monotonic() + PASS_SECONDS
            return False
        return time.monotonic() > self._end
