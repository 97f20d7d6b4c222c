"""Phrases that messages share."""

import re
from collections.abc import Iterable, Sequence

from poolfit.instances.prices import PER_DOLLAR, price_of
from poolfit.quantities import MILLI, format_amount, is_bytes

HOURS_A_MONTH = 730
# What the progress of a simulation counts.
PODS_PLACED, NODES_GONE = "(pods placed)", "(Nodes gone)"
_MIB = 2**20 * MILLI


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str], most: int = 5) -> str:
    """`a, b, c and 4 more`, so that a message stays short however large the pool is."""
    every = list(names)
    rest = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def readable(name: str, millis: int, *, round_up: bool = False) -> str:
    """An amount for people: from 1Mi up, bytes are rounded to whole Mi: down, but a shortfall up."""
    if is_bytes(name) and abs(millis) >= _MIB:
        return f"{-(-millis // _MIB) if round_up else millis // _MIB}Mi"
    text = format_amount(name, millis)
    return f"{text} bytes" if is_bytes(name) and millis and text[-1].isdigit() else text


def monthly(hourly: str | int | None) -> str:
    """From a decimal string of dollars, or from a price."""
    if hourly is None:
        return "-"
    price = price_of(hourly) if isinstance(hourly, str) else hourly
    return in_dollars(monthly_cents(price))


def monthly_cents(price: int) -> int:
    return (price * HOURS_A_MONTH * 100 + PER_DOLLAR // 2) // PER_DOLLAR


def in_dollars(cents: int) -> str:
    return f"${cents // 100:,}.{cents % 100:02}"


def sentence(phrase: str) -> str:
    """With a capital, unless it starts with the name of a resource, a label or a field."""
    return phrase if re.match(r"\S*[/.]\w", phrase) else phrase[:1].upper() + phrase[1:]


def unpriced_note(nodes: Sequence[str]) -> str:
    return f"The cost leaves out {counted(len(nodes), 'node')} with no price ({listed(nodes, most=3)})."


def duration(seconds: int) -> str:
    """In its two largest units, as in 2d5h, 1h30m or 45s."""
    amounts = (
        (seconds // 86_400, "d"),
        (seconds // 3600 % 24, "h"),
        (seconds // 60 % 60, "m"),
        (seconds % 60, "s"),
    )
    first = next((position for position, (amount, _) in enumerate(amounts) if amount), None)
    if first is None:
        return "0s"
    return "".join(f"{amount}{unit}" for amount, unit in amounts[first : first + 2] if amount)


def age(seconds: int) -> str:
    """In one unit, so that a message with it seldom changes."""
    unit = next(size for size in (86_400, 3600, 60, 0) if max(seconds, 0) >= size)
    return duration(seconds - seconds % unit) if unit else "under a minute"


def words_in(message: str) -> list[str]:
    """A name such as m7i-flex.large is one word."""
    return re.findall(r"\w[\w.-]*\w", message)
