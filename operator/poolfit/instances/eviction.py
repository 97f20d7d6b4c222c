"""Hard eviction thresholds, to the byte."""

import math
import re
from fractions import Fraction
from functools import lru_cache

from poolfit.quantities import Quantity
from poolfit.quantities.rounding import as_float32, as_float64

PERCENTAGE_PATTERN = r"^[0-9]{1,3}(\.[0-9]{1,9})?%$"


def parse_percentage(text: str) -> Fraction:
    """`7.5%` → 7.5."""
    if not re.fullmatch(PERCENTAGE_PATTERN, text) or Fraction(text[:-1]) > 100:
        raise ValueError(f"{text!r} is not a percentage between 0% and 100%")
    return Fraction(text[:-1])


@lru_cache(maxsize=1024)
def withheld_bytes(threshold: str, capacity_bytes: int) -> int:
    """What a threshold, an amount or a percentage, keeps out of allocatable."""
    if not threshold.endswith("%"):
        amount = Quantity(threshold).value
        if amount < 0:
            raise ValueError("must not be negative")
        return amount
    percent = parse_percentage(threshold)
    if percent == 100:
        return 0  # the kubelet's way to turn a signal off
    # The kubelet holds the share as a float32 and multiplies as a float64, so 10% is a little more than 1/10.
    share = as_float32(as_float32(percent) / 100)
    return math.floor(as_float64(share * capacity_bytes))
