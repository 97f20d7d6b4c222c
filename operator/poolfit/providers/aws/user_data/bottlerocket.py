"""Bottlerocket's TOML."""

import re
import tomllib
from typing import Any

from poolfit.instances.profiles import MIB
from poolfit.providers.aws.user_data.model import BOTTLEROCKET_SIGNALS
from poolfit.providers.aws.user_data.reading import Invalid, Reading, mapping_at
from poolfit.providers.aws.user_data.values import read_setting

FIELDS = {
    "max_pods": "max-pods",
    "kube_reserved": "kube-reserved",
    "system_reserved": "system-reserved",
    "eviction_hard": "eviction-hard",
    "reserved_cpus": "reserved-cpus",
}
# tomllib's time and memory grow with the square of a key's length.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+){50}""")
_SETTINGS = re.compile(r"""^[ \t]*+\[{0,2}[ \t]*+["']?settings["']?[ \t]*+[.\]=]""")
_PAGE_SIZE = re.compile(r"([0-9]{1,9})([KMGkmg])i?")


def looks_like_bottlerocket(text: str) -> bool:
    """The first line that says anything opens the settings."""
    lines = (line for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#"))
    return bool(_SETTINGS.match(next(lines, "")))


def read_bottlerocket(reading: Reading, text: str) -> None:
    document = _document(text)
    reading.format = "Bottlerocket"
    kubernetes = mapping_at(document, "settings", "kubernetes")
    for name, spelling in FIELDS.items():
        if spelling in kubernetes:
            value = read_setting(reading, name, spelling, kubernetes[spelling], BOTTLEROCKET_SIGNALS)
            if value is not None:
                reading.config[name] = value
    _read_boot_hugepages(reading, document)
    _read_hugepages(reading, document)
    _read_commands(reading, document)
    if _active(document, "bootstrap-containers"):
        reading.skip("a bootstrap container")
    hosts = mapping_at(document, "settings", "host-containers")
    if hosts.keys() - {"admin", "control"}:
        reading.skip("a host container")
    nvidia = mapping_at(document, "settings", "kubelet-device-plugins", "nvidia")
    if any(nvidia.get(f"device-{way}-strategy", "none") != "none" for way in ("sharing", "partitioning")):
        reading.skip("the sharing or partitioning of GPUs")


def _document(text: str) -> dict[str, Any]:
    if _LONG_KEY.search(text):
        raise Invalid("is nested too deeply")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        line = re.search(r"\(at line ([0-9]+), column [0-9]+\)$", str(error))
        where = f", at line {line[1]}" if line else ""
        raise Invalid(f"is not the TOML that Bottlerocket takes{where}") from None


def _active(document: dict[str, Any], table: str) -> list[dict[str, Any]]:
    entries = mapping_at(document, "settings", table).values()
    return [entry for entry in entries if isinstance(entry, dict) and entry.get("mode") != "off"]


def _read_commands(reading: Reading, document: dict[str, Any]) -> None:
    for entry in _active(document, "bootstrap-commands"):
        commands = entry.get("commands")
        for command in commands if isinstance(commands, list) else [commands]:
            match command:
                case ["apiclient", "ephemeral-storage", "init"]:
                    pass
                case ["apiclient", "ephemeral-storage", "bind", *directories]:
                    reading.raid0 |= not directories or "/var/lib/kubelet" in directories
                case _:
                    reading.skip("a bootstrap command")


def _read_boot_hugepages(reading: Reading, document: dict[str, Any]) -> None:
    boot = mapping_at(document, "settings", "boot")
    if boot.get("reboot-to-reconcile") is not True:
        return  # the kernel has started by the time that they are read
    for table in ("kernel", "kernel-parameters"):
        parameters = mapping_at(document, "settings", "boot", table)
        if parameters.keys() & {"mem", "maxcpus", "nr_cpus", "nosmt", "crashkernel"}:
            reading.skip("a kernel parameter that changes the cpus or the memory")
        sizes = parameters.get("hugepagesz", parameters.get("default_hugepagesz", ["2M"]))
        match sizes, parameters.get("hugepages"):
            case _, None:
                pass
            case [size], [count]:
                reading.set_hugepages(_page_size(size), count)
            case _:
                reading.skip("a setting of huge pages")


def _read_hugepages(reading: Reading, document: dict[str, Any]) -> None:
    sysctl = mapping_at(document, "settings", "kernel", "sysctl")
    for key in ("vm.nr_hugepages", "vm/nr_hugepages"):
        if key in sysctl:
            reading.set_hugepages(2 * MIB, sysctl[key])
    if isinstance(sysctl.get("vm"), dict) and "nr_hugepages" in sysctl["vm"]:  # the key, unquoted
        reading.set_hugepages(2 * MIB, sysctl["vm"]["nr_hugepages"])
    for size, pool in mapping_at(document, "settings", "kernel", "hugepages", "static").items():
        if isinstance(pool, dict):
            reading.set_hugepages(_page_size(size), pool.get("count"))


def _page_size(text: object) -> int | None:
    match = _PAGE_SIZE.fullmatch(text) if isinstance(text, str) else None
    return int(match[1]) << 10 * (1 + "KMG".index(match[2].upper())) if match else None
