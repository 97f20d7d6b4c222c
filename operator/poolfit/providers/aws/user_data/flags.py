"""The kubelet's command line."""

import shlex
from collections.abc import Iterator

from poolfit.providers.aws.user_data.model import MAPS
from poolfit.providers.aws.user_data.reading import Invalid, Reading, has_variable, put, whole_number
from poolfit.providers.aws.user_data.values import read_setting
from poolfit.quantities import CPU

_FIELDS = {
    "--max-pods": "max_pods",
    "--pods-per-core": "pods_per_core",
    "--kube-reserved": "kube_reserved",
    "--system-reserved": "system_reserved",
    "--eviction-hard": "eviction_hard",
    "--reserved-cpus": "reserved_cpus",
}
_CGROUPS = {"--kube-reserved-cgroup": "kube", "--system-reserved-cgroup": "system"}
_UNMODELLED = (
    "--config",
    "--config-dir",
    "--root-dir",
    "--experimental-allocatable-ignore-eviction",
    "--local-storage-capacity-isolation",
)


def read_flags(reading: Reading, line: str) -> None:
    """systemd splits the line much as a shell does."""
    if has_variable(line):
        reading.skip("a variable in the kubelet's flags")
    try:
        words = shlex.split(line)
    except ValueError:
        reading.skip("kubelet flags with an unclosed quote")
        return
    for flag, value in _flags(words):
        if flag in _UNMODELLED:
            reading.skip(f"the kubelet's {flag}")
        elif flag in _CGROUPS and not value:
            reading.cleared_cgroups.add(_CGROUPS[flag])
        elif flag in _FIELDS and not has_variable(value):
            name = _FIELDS[flag]
            put(reading.flags, name, read_setting(reading, name, flag, _typed(flag, value)))


def _flags(words: list[str]) -> Iterator[tuple[str, str]]:
    rest = iter(words)
    for word in rest:
        flag, equals, value = word.partition("=")
        flag = flag.replace("_", "-")  # the kubelet takes either
        if not equals and (flag in _FIELDS or flag in _CGROUPS):
            if (following := next(rest, None)) is None:
                raise Invalid(f"gives {flag} no value")
            value = following
        yield flag, value


def _typed(flag: str, value: str) -> object:
    """As a configuration file would have it."""
    name = _FIELDS[flag]
    if name not in MAPS:
        number = None if name == "reserved_cpus" else whole_number(value)
        return value if number is None else number
    sign, nothing = ("<", {"memory.available": "0%"}) if name == "eviction_hard" else ("=", {CPU: "0"})
    pairs = [pair.partition(sign) for pair in value.split(",") if pair]
    if not all(found for _, found, _ in pairs):
        raise Invalid(f"sets {flag} to something other than a list of key{sign}value")
    # An empty flag still replaces the default, which an empty map would not say.
    return {key.strip(): entry.strip() for key, _, entry in pairs} or nothing
