"""One setting of the kubelet's, refused where the kubelet would refuse it."""

import re
from collections.abc import Callable, Collection
from typing import Any

from poolfit.instances.eviction import withheld_bytes
from poolfit.providers.aws.user_data.model import LARGEST_AMOUNT, MAPS, RESERVED_KEYS, SIGNALS
from poolfit.providers.aws.user_data.reading import Invalid, Reading, has_variable
from poolfit.quantities import Quantity

_CPU_RANGE = re.compile(r"([0-9]{1,4})(?:-([0-9]{1,4}))?")


def read_setting(
    reading: Reading, name: str, spelling: str, value: object, signals: Collection[str] = SIGNALS
) -> Any:
    """The value for a field of KubeletValues, or None if it cannot be told. Messages use `spelling`."""
    if name not in MAPS or has_variable(value):
        return _checked(reading, spelling, value, _cpu_set_size if name == "reserved_cpus" else _count)
    keys, check = (signals, _threshold) if name == "eviction_hard" else (RESERVED_KEYS, _amount)
    if not isinstance(value, dict):
        raise Invalid(f"sets {spelling} to something other than a mapping")
    if not all(key in keys for key in value):
        raise Invalid(f"gives {spelling} a key other than {', '.join(keys)}")
    entries = {key: _checked(reading, f"{spelling}.{key}", entry, check) for key, entry in value.items()}
    return {key: entry for key, entry in entries.items() if entry is not None}


def _checked(reading: Reading, spelling: str, value: object, check: Callable[[object], object]) -> object:
    if value is None or has_variable(value):
        reading.skip(f"a {'null' if value is None else 'variable'} in {spelling}")
        return None
    try:
        return check(value)
    except ValueError:  # whose message may quote the value
        raise Invalid(f"sets {spelling} to something other than {_EXPECTED[check]}") from None


def _count(value: object) -> int:
    if type(value) is not int or not 0 <= value < 2**31:
        raise ValueError
    return value


def _amount(value: object) -> str:
    if not isinstance(value, str) or not 0 <= Quantity(value).milli_value <= LARGEST_AMOUNT:
        raise ValueError
    return value.strip()


def _threshold(value: object) -> str:
    if isinstance(value, str) and value.endswith("%"):
        withheld_bytes(value, 0)
        return value
    if Quantity(amount := _amount(value)).value <= 0:
        raise ValueError
    return amount


def _cpu_set_size(value: object) -> int:
    if not isinstance(value, str):
        raise ValueError
    cpus = 0  # one bit each, as ranges may overlap
    for part in value.split(",") if value else ():
        if not (match := _CPU_RANGE.fullmatch(part.strip())):
            raise ValueError
        first, last = int(match[1]), int(match[2] or match[1])
        if last < first:
            raise ValueError
        cpus |= (2 << last) - (1 << first)
    return cpus.bit_count()


_EXPECTED: dict[Callable[[object], object], str] = {
    _count: "a whole number that is not negative",
    _amount: 'a quantity as a string, such as "1" or "500Mi"',
    _threshold: 'a positive quantity or a percentage as a string, such as "500Mi" or "5%"',
    _cpu_set_size: 'a set of cpus as a string, such as "0-1,4"',
}
