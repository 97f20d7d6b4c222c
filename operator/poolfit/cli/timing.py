"""The options that say when a replacement of Nodes starts, and how long each takes."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import median_high
from typing import Annotated

import typer

from poolfit.cluster.kinds import NODE_CLAIM
from poolfit.cluster.state import ClusterState
from poolfit.quantities.durations import seconds_of
from poolfit.simulator.disruption.timeline import Timing

_STARTUP, _DRAIN = 120, 60
_LAST_YEAR = 9000


def _seconds(text: str) -> int:
    if not re.fullmatch("([0-9]{1,6}[hms]){1,3}", text):
        raise typer.BadParameter(f"{text!r} is not a duration, such as 90s or 5m")
    return seconds_of(text)


def _moment(text: str) -> int:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = None
    if not moment or not 2000 <= moment.year < _LAST_YEAR:
        raise typer.BadParameter(f"{text!r} is not a time, such as 2027-01-04T09:00Z")
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


At = Annotated[
    int | None,
    typer.Option(
        "--at",
        parser=_moment,
        metavar="TIME",
        help="When Nodes begin to be replaced, in UTC unless TIME has an offset. By default now.",
    ),
]
NodeStartup = Annotated[
    int | None,
    typer.Option(
        parser=_seconds,
        metavar="DURATION",
        help="How long a new node takes to initialize. By default measured from NodeClaims, else 2m.",
    ),
]
NodeDrain = Annotated[
    int | None,
    typer.Option(parser=_seconds, metavar="DURATION", help="How long a Node takes to drain. By default 1m."),
]


@dataclass(frozen=True, slots=True)
class TimingOptions:
    at: int | None
    startup: int | None
    drain: int | None

    def timing(self, state: ClusterState) -> Timing:
        by_pool = defaultdict(list)
        for claim in state.records(NODE_CLAIM).values():
            if claim.startup_seconds is not None and self.startup is None:
                by_pool[claim.pool].append(claim.startup_seconds)
        return Timing(
            self.at or int(datetime.now(UTC).timestamp()),
            _STARTUP if self.startup is None else self.startup,
            _DRAIN if self.drain is None else self.drain,
            {pool: median_high(seconds) for pool, seconds in by_pool.items()},
        )
