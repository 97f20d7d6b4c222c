"""Durations as Go writes them, such as 1h30m."""

import re
from fractions import Fraction

_SECONDS = {"h": 3600, "m": 60, "s": 1}
_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?)(h|m(?!s)|s)")


def seconds_of(duration: str) -> int:
    """Rounded down. Never, like any other word, is 0."""
    return int(sum(Fraction(amount) * _SECONDS[unit] for amount, unit in _PART.findall(duration)))
